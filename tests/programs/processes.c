// The ways to start, replace and end a process.
#include "scenario.h"
#include <linux/sched.h>
#include <sched.h>
#include <spawn.h>

static _Noreturn void *become_greeter(UNUSED void *argument)
{
    execl(program, program, "greeter", NULL);
    fail("exec", __LINE__);
}

SCENARIO(greeter) { SHOW(getpid()), SHOW(random_word()); }

SCENARIO(fork_tree)
{
    uint64_t inherited = random_word();
    pid_t children[4];
    for (int i = 0; i < 4; i++)
        children[i] = IN_CHILD(_exit(reap(IN_CHILD(SHOW(inherited ^ random_word()); _exit(i))) + 1));
    for (int i = 0; i < 4; i++)
        CHECK(reap(children[i]) == i + 1);
}

SCENARIO(vfork_shares_memory)
{
    static volatile pid_t seen;
    pid_t child = vfork();
    if (child == 0) {
        seen = getpid();
        _exit(7);
    }
    CHECK(seen == child && reap(child) == 7);
}

SCENARIO(vfork_then_exec)
{
    pid_t child = vfork();
    if (child == 0)
        become_greeter(NULL);
    CHECK(reap(child) == 0);
}

SCENARIO(posix_spawn)
{
    pid_t child;
    char *arguments[] = {program, "greeter", NULL};
    CHECK(posix_spawn(&child, "./absent", NULL, NULL, arguments, environ) == ENOENT);
    CHECK(posix_spawn(&child, program, NULL, NULL, arguments, environ) == 0 && reap(child) == 0);
}

static int store_pid(void *place)
{
    *(pid_t *)place = getpid();
    return 5;
}

SCENARIO(clone)
{
    char *stack = (char *)map(16 * PAGE, MAP_PRIVATE, -1) + 16 * PAGE;
    pid_t stored = 0, reported = 0;
    pid_t child = clone(store_pid, stack, CLONE_PARENT_SETTID | SIGCHLD, &stored, &reported);
    CHECK(reap(child) == 5 && reported == child && stored == 0);
    child = clone(store_pid, stack, CLONE_VM | SIGCHLD, &stored);
    CHECK(reap(child) == 5 && stored == child);
}

SCENARIO(clone3)
{
    int handle = -1;
    pid_t own = 0;
    struct clone_args arguments = {
        .flags = CLONE_PIDFD | CLONE_CHILD_SETTID,
        .pidfd = (uintptr_t)&handle,
        .child_tid = (uintptr_t)&own,
        .exit_signal = SIGCHLD,
    };
    pid_t child = syscall(SYS_clone3, &arguments, sizeof arguments);
    // Container profiles hide this call.
    if (child < 0 && errno == ENOSYS)
        return;
    if (child == 0)
        _exit(own == getpid() ? 6 : 1);
    siginfo_t info;
    CHECK(waitid(P_PIDFD, handle, &info, WEXITED) == 0 && info.si_pid == child && info.si_status == 6);
}

SCENARIO(exec_from_thread)
{
    start(sleep_forever, NULL), start(become_greeter, NULL);
    sleep_forever(NULL);
}

SCENARIO(exec_with_threads)
{
    start(sleep_forever, NULL);
    become_greeter(NULL);
}

SCENARIO(failed_exec)
{
    close(file_with("text", "not a program"));
    FAILS(execl("./absent", "absent", NULL), ENOENT);
    FAILS(execl("./text", "text", NULL), EACCES);
    CHECK(chmod("text", 0700) == 0);
    FAILS(execl("./text", "text", NULL), ENOEXEC);
    SHOW(random_word());
}

SCENARIO(stop_and_continue)
{
    int status;
    pid_t child = IN_CHILD(raise(SIGSTOP); _exit(3));
    CHECK(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status) && WSTOPSIG(status) == SIGSTOP);
    CHECK(kill(child, SIGCONT) == 0 && reap(child) == 3);
}

static void kill_when_ready(void *(*occupation)(void *))
{
    int ready[2];
    CHECK(pipe(ready) == 0);
    pid_t child = IN_CHILD(SHOW(random_word()); close(ready[1]); occupation(NULL));
    close(ready[1]);
    CHECK(read(ready[0], &(char){0}, 1) == 0);
    usleep(10000);
    CHECK(kill(child, SIGKILL) == 0 && reap(child) == 128 + SIGKILL);
}

static _Noreturn void *spin(UNUSED void *argument)
{
    for (;;)
        ;
}

static _Noreturn void *call_forever(UNUSED void *argument)
{
    for (;;)
        random_word();
}

SCENARIO(kill_sleeping_child) { kill_when_ready(sleep_forever); }
SCENARIO(kill_spinning_child) { kill_when_ready(spin); }
SCENARIO(kill_calling_child) { kill_when_ready(call_forever); }

static void *write_to(void *address)
{
    SHOW(random_word());
    *(volatile char *)address = 1;
    return NULL;
}

static int descend(volatile char *above)
{
    volatile char frame[512] = {*above};
    return *above ? 0 : descend(frame) + frame[1];
}

SCENARIO(segfault) { write_to(NULL); }
SCENARIO(segfault_in_thread) { join(start(write_to, NULL)); }
SCENARIO(illegal_instruction) { __builtin_trap(); }
SCENARIO(killed) { raise(SIGKILL); }

SCENARIO(aborted)
{
    fprintf(stderr, "giving up in process %d\n", getpid());
    abort();
}

SCENARIO(stack_overflow)
{
    CHECK(setrlimit(RLIMIT_STACK, &(struct rlimit){1 << 20, 1 << 20}) == 0);
    descend(&(char){0});
}
