// Threads and what they synchronise with.
#include "scenario.h"
#include <sched.h>
#include <semaphore.h>

enum { WORKERS = 4, ROUNDS = 50 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t everyone;
static char order[WORKERS * ROUNDS + 1];
static atomic_int turns;
static sem_t done;

static void run_workers(void *(*body)(void *))
{
    pthread_t workers[WORKERS];
    pthread_barrier_init(&everyone, NULL, WORKERS);
    for (intptr_t i = 0; i < WORKERS; i++)
        workers[i] = start(body, (void *)i);
    for (intptr_t i = 0; i < WORKERS; i++)
        CHECK(join(workers[i]) == (void *)i);
    CHECK(strlen(order) == WORKERS * ROUNDS);
    printf("~ %s\n", order);
}

static void *yield_between_turns(void *name)
{
    for (int i = 0; i < ROUNDS; i++, sched_yield())
        order[turns++] = 'a' + (intptr_t)name;
    return name;
}

static void *contend(void *name)
{
    pthread_barrier_wait(&everyone);
    for (int i = 0; i < ROUNDS; i++) {
        pthread_mutex_lock(&lock);
        int turn = turns;
        usleep(random_word() % 50);
        order[turn] = 'a' + (intptr_t)name, turns = turn + 1;
        pthread_mutex_unlock(&lock);
    }
    return name;
}

static void *take_turns(void *name)
{
    pthread_mutex_lock(&lock);
    for (int i = 0; i < ROUNDS; i++) {
        while (turns % WORKERS != (intptr_t)name)
            pthread_cond_wait(&changed, &lock);
        order[turns++] = 'a' + (intptr_t)name;
        pthread_cond_broadcast(&changed);
    }
    pthread_mutex_unlock(&lock);
    return name;
}

SCENARIO(interleaving) { run_workers(yield_between_turns); }
SCENARIO(mutex) { run_workers(contend); }
SCENARIO(condition) { run_workers(take_turns); }

static void *time_out(UNUSED void *argument)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    long nanoseconds = deadline.tv_nsec + 20000000;
    deadline.tv_sec += nanoseconds / 1000000000, deadline.tv_nsec = nanoseconds % 1000000000;
    pthread_mutex_lock(&lock);
    CHECK(pthread_cond_timedwait(&changed, &lock, &deadline) == ETIMEDOUT);
    pthread_mutex_unlock(&lock);
    return NULL;
}

SCENARIO(condition_timeout)
{
    pthread_t other = start(time_out, NULL);
    time_out(NULL), join(other);
}

static void *report(UNUSED void *argument)
{
    SHOW(gettid());
    sem_post(&done);
    return NULL;
}

SCENARIO(detached)
{
    sem_init(&done, 0, 0);
    for (int i = 0; i < 100; i++)
        CHECK(pthread_detach(start(report, NULL)) == 0 && sem_wait(&done) == 0);
}

static void *outlive(void *main_thread)
{
    join((pthread_t)main_thread);
    SHOW(random_word()), puts("ok");
    return NULL;
}

SCENARIO(main_exits_first)
{
    start(outlive, (void *)pthread_self());
    pthread_exit(NULL);
}

SCENARIO(exit_with_threads_blocked)
{
    start(sleep_forever, NULL), start(sleep_forever, NULL);
    usleep(5000);
}

static void *die_holding_lock(UNUSED void *argument)
{
    pthread_mutex_lock(&lock);
    sem_post(&done);
    usleep(10000);
    return NULL;
}

SCENARIO(robust_mutex)
{
    pthread_mutexattr_t robust;
    pthread_mutexattr_init(&robust), pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&lock, &robust), sem_init(&done, 0, 0);
    pthread_t owner = start(die_holding_lock, NULL);
    sem_wait(&done);
    CHECK(pthread_mutex_lock(&lock) == EOWNERDEAD && pthread_mutex_consistent(&lock) == 0);
    join(owner);
}

static void count_turn(UNUSED void *argument) { turns++; }

static void *read_with_cleanup(void *ends)
{
    pthread_cleanup_push(count_turn, NULL);
    while (read(*(int *)ends, &(char){0}, 1) == 1)
        ;
    pthread_cleanup_pop(0);
    return NULL;
}

SCENARIO(cancel)
{
    int ends[2];
    CHECK(pipe(ends) == 0 && write(ends[1], order, sizeof order) == sizeof order);
    pthread_t reader = start(read_with_cleanup, ends);
    usleep(20000);
    CHECK(pthread_cancel(reader) == 0 && join(reader) == PTHREAD_CANCELED && turns == 1);
}

static void *fork_workers(UNUSED void *argument)
{
    CHECK(reap(IN_CHILD(run_workers(contend))) == 0);
    return NULL;
}

SCENARIO(fork_with_threads)
{
    start(sleep_forever, NULL);
    fork_workers(NULL), join(start(fork_workers, NULL));
}

static void *raise_flag_later(UNUSED void *argument)
{
    usleep(5000);
    turns = 1;
    return NULL;
}

SCENARIO(spin_on_flag)
{
    pthread_t other = start(raise_flag_later, NULL);
    uint64_t spins = 0;
    while (!turns)
        spins++;
    join(other), SHOW(spins);
}

SCENARIO(priority_inheritance)
{
    pthread_mutexattr_t inheriting;
    pthread_mutexattr_init(&inheriting), pthread_mutexattr_setprotocol(&inheriting, PTHREAD_PRIO_INHERIT);
    CHECK(pthread_mutex_init(&lock, &inheriting) == 0);
    run_workers(contend);
}
