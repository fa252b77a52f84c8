// Sending, blocking, awaiting and handling signals.
#include "scenario.h"
#include <poll.h>
#include <setjmp.h>
#include <sys/signalfd.h>

static volatile sig_atomic_t caught;
static siginfo_t last;
static pid_t catcher;
static int ends[2];

static void count(int, siginfo_t *info, void *) { caught++, last = *info, catcher = gettid(); }

static sigset_t change_mask(int how, int number)
{
    sigset_t set;
    sigemptyset(&set), sigaddset(&set, number);
    CHECK(sigprocmask(how, &set, NULL) == 0);
    return set;
}

static int is_blocked(int number)
{
    sigset_t mask;
    sigprocmask(SIG_BLOCK, NULL, &mask);
    return sigismember(&mask, number);
}

static void tick_every(int microseconds)
{
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, microseconds}, {0, microseconds}}, NULL) == 0);
}

SCENARIO(every_number)
{
    for (int number = 1; number <= SIGRTMAX; number++) {
        if (number == SIGKILL || number == SIGSTOP || (number > SIGSYS && number < SIGRTMIN))
            continue;
        handle(number, count, 0);
        CHECK(kill(getpid(), number) == 0 && last.si_signo == number && last.si_pid == getpid());
    }
}

SCENARIO(masks)
{
    sigset_t pending;
    handle(SIGUSR1, count, SA_RESETHAND);
    change_mask(SIG_BLOCK, SIGUSR1);
    raise(SIGUSR1), raise(SIGUSR1);
    CHECK(!caught && sigpending(&pending) == 0 && sigismember(&pending, SIGUSR1));
    change_mask(SIG_UNBLOCK, SIGUSR1);
    CHECK(caught == 1 && signal(SIGUSR1, SIG_IGN) == SIG_DFL);
}

static sigjmp_buf escape;

static void escape_from_alternate_stack(int, siginfo_t *, void *)
{
    stack_t stack;
    CHECK(sigaltstack(NULL, &stack) == 0 && stack.ss_flags == SS_ONSTACK);
    SHOW(&stack);
    siglongjmp(escape, 1);
}

SCENARIO(longjmp_from_alternate_stack)
{
    CHECK(sigaltstack(&(stack_t){.ss_sp = map(16 * PAGE, MAP_PRIVATE, -1), .ss_size = 16 * PAGE}, NULL) == 0);
    handle(SIGSEGV, escape_from_alternate_stack, SA_ONSTACK);
    for (caught = 0; caught < 3; caught++)
        if (!sigsetjmp(escape, 1))
            __asm__ volatile("xor %%esp, %%esp; push %%rax" ::: "memory");
    CHECK(!is_blocked(SIGSEGV));
}

static void jump_out(int, siginfo_t *, void *) { siglongjmp(escape, 1); }

SCENARIO(longjmp_from_blocked_call)
{
    CHECK(pipe(ends) == 0);
    handle(SIGALRM, jump_out, 0);
    for (caught = 0; caught < 50; caught++)
        if (!sigsetjmp(escape, 1)) {
            ualarm(1000, 0);
            CHECK(read(ends[0], &(char){0}, 1) > 1);
        }
}

static void feed_on_third_tick(int, siginfo_t *, void *)
{
    if (++caught % 3 == 0)
        CHECK(write(ends[1], "x", 1) == 1);
}

SCENARIO(restarted_call)
{
    CHECK(pipe(ends) == 0);
    handle(SIGALRM, feed_on_third_tick, SA_RESTART), tick_every(2000);
    for (int i = 1; i <= 30; i++)
        CHECK(read(ends[0], &(char){0}, 1) == 1 && caught >= 3 * i);
    tick_every(0);
}

SCENARIO(interrupted_call)
{
    struct timespec left;
    CHECK(pipe(ends) == 0);
    handle(SIGALRM, count, 0), tick_every(2000);
    for (int i = 0; i < 50; i++)
        FAILS(read(ends[0], &(char){0}, 1), EINTR);
    FAILS(nanosleep(&(struct timespec){.tv_sec = 100}, &left), EINTR);
    tick_every(0);
    CHECK(left.tv_sec > 0);
    SHOW(left.tv_nsec), SHOW(caught);
}

SCENARIO(ignored_signal_interrupts_nothing)
{
    signal(SIGALRM, SIG_IGN), tick_every(2000);
    CHECK(usleep(30000) == 0 && poll(NULL, 0, 30) == 0);
}

SCENARIO(temporary_masks)
{
    sigset_t none;
    sigemptyset(&none);
    handle(SIGALRM, count, 0), change_mask(SIG_BLOCK, SIGALRM);
    ualarm(2000, 0);
    FAILS(sigsuspend(&none), EINTR);
    CHECK(caught == 1 && is_blocked(SIGALRM));
    raise(SIGALRM);
    FAILS(ppoll(NULL, 0, NULL, &none), EINTR);
    ualarm(2000, 0);
    FAILS(pselect(0, NULL, NULL, NULL, NULL, &none), EINTR);
    CHECK(caught == 3 && is_blocked(SIGALRM));
}

SCENARIO(sigwait)
{
    sigset_t set = change_mask(SIG_BLOCK, SIGCHLD);
    FAILS(sigtimedwait(&set, &last, &(struct timespec){.tv_nsec = 1000}), EAGAIN);
    pid_t child = IN_CHILD(_exit(4));
    CHECK(sigwaitinfo(&set, &last) == SIGCHLD && last.si_pid == child && last.si_status == 4);
}

SCENARIO(signalfd)
{
    struct signalfd_siginfo info;
    sigset_t set = change_mask(SIG_BLOCK, SIGUSR2);
    pid_t child = IN_CHILD(kill(getppid(), SIGUSR2));
    CHECK(read(signalfd(-1, &set, 0), &info, sizeof info) == sizeof info && (pid_t)info.ssi_pid == child);
}

static void expect_in_order(int, siginfo_t *info, void *) { CHECK(info->si_value.sival_int == caught++); }

SCENARIO(real_time_queue)
{
    handle(SIGRTMIN, expect_in_order, 0), change_mask(SIG_BLOCK, SIGRTMIN);
    for (int i = 0; i < 20; i++)
        CHECK(sigqueue(getpid(), SIGRTMIN, (union sigval){.sival_int = i}) == 0);
    change_mask(SIG_UNBLOCK, SIGRTMIN);
    CHECK(caught == 20);
}

static void *await_signal(UNUSED void *argument)
{
    while (!caught)
        usleep(1000);
    CHECK(catcher == gettid());
    return NULL;
}

SCENARIO(directed_at_thread)
{
    handle(SIGUSR1, count, 0);
    pthread_t target = start(await_signal, NULL);
    CHECK(pthread_kill(target, SIGUSR1) == 0);
    join(target);
}

SCENARIO(taken_by_unblocked_thread)
{
    handle(SIGUSR1, count, 0);
    pthread_t target = start(await_signal, NULL);
    change_mask(SIG_BLOCK, SIGUSR1), kill(getpid(), SIGUSR1), join(target);
}

SCENARIO(broken_pipe)
{
    CHECK(pipe(ends) == 0 && close(ends[0]) == 0);
    signal(SIGPIPE, SIG_DFL);
    CHECK(reap(IN_CHILD(CHECK(write(ends[1], "x", 1) > 1))) == 128 + SIGPIPE);
    handle(SIGPIPE, count, 0);
    for (int i = 1; i <= 100; i++) {
        FAILS(write(ends[1], "x", 1), EPIPE);
        CHECK(caught == i);
    }
}

static void skip_and_answer(int number, siginfo_t *, void *context)
{
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    SHOW(registers[REG_RIP]), SHOW(registers[REG_RSP]);
    registers[REG_RAX] = number;
    registers[REG_RIP] += number == SIGILL ? 2 : 0;
}

SCENARIO(handler_edits_context)
{
    int answer;
    handle(SIGILL, skip_and_answer, 0), handle(SIGTRAP, skip_and_answer, 0);
    __asm__ volatile("ud2" : "=a"(answer));
    CHECK(answer == SIGILL);
    __asm__ volatile("int3" : "=a"(answer));
    CHECK(answer == SIGTRAP);
}

static void unprotect(int, siginfo_t *info, void *) { caught++, mprotect(info->si_addr, PAGE, READ_WRITE); }

SCENARIO(handler_repairs_fault)
{
    char *page = map(PAGE, MAP_PRIVATE, -1);
    handle(SIGSEGV, unprotect, 0);
    for (int i = 1; i <= 3; i++) {
        mprotect(page, PAGE, PROT_NONE);
        CHECK(++*(volatile char *)page == i && caught == i);
    }
}

static void recurse(int number, siginfo_t *, void *)
{
    if (++caught < 5)
        raise(number);
    CHECK(caught == 5);
    SHOW(&number);
}

SCENARIO(nested_handlers) { handle(SIGUSR1, recurse, SA_NODEFER), raise(SIGUSR1), CHECK(caught == 5); }

SCENARIO(timer_ends_busy_loop)
{
    uint64_t spins = 0;
    handle(SIGALRM, count, 0), tick_every(5000);
    while (caught < 3)
        spins++;
    tick_every(0), SHOW(spins);
}

SCENARIO(timer_during_quick_calls)
{
    uint64_t sum = 0;
    handle(SIGALRM, count, SA_RESTART), tick_every(1000);
    while (caught < 100)
        sum += random_word();
    tick_every(0), SHOW(sum);
}
