// Calls that a recorder does not know, or that get in its way.
#include "scenario.h"
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>

SCENARIO(unknown_call)
{
    FAILS(syscall(1000, 1, 2, 3), ENOSYS);
    FAILS(syscall(-1), ENOSYS);
}

SCENARIO(unknown_requests)
{
    long argument = 7;
    FAILS(ioctl(file_with("data", ""), _IOR('~', 0x7e, long), &argument), ENOTTY);
    FAILS(prctl(0x7e7e, &argument, 0, 0, 0), EINVAL);
    CHECK(argument == 7);
}

SCENARIO(process_name)
{
    char name[16];
    CHECK(prctl(PR_SET_NAME, "renamed") == 0 && prctl(PR_GET_NAME, name) == 0 && !strcmp(name, "renamed"));
}

static void filter(int call, unsigned verdict)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, verdict),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules}) == 0);
}

SCENARIO(seccomp_error)
{
    filter(SYS_getppid, SECCOMP_RET_ERRNO | EACCES);
    for (int i = 0; i < 100; i++)
        FAILS(syscall(SYS_getppid), EACCES);
}

static void answer(int, siginfo_t *info, void *context)
{
    ((ucontext_t *)context)->uc_mcontext.gregs[REG_RAX] = info->si_syscall + 1;
}

SCENARIO(seccomp_trap)
{
    handle(SIGSYS, answer, 0), filter(SYS_getppid, SECCOMP_RET_TRAP);
    for (int i = 0; i < 100; i++)
        CHECK(syscall(SYS_getppid) == SYS_getppid + 1);
}

// Version 1 of the structure is half as long as the newest, and here ends with its mapping.
SCENARIO(output_at_end_of_mapping)
{
    char *page = map(2 * PAGE, MAP_PRIVATE, -1);
    munmap(page + PAGE, PAGE);
    uint32_t header[2] = {0x19980330, 0}, *sets = memset(page + PAGE - 12, 0x55, 12);
    CHECK(syscall(SYS_capget, header, sets) == 0 && sets[2] != 0x55555555);
}

SCENARIO(signal_to_the_group)
{
    signal(SIGABRT, SIG_IGN), signal(SIGRTMIN, SIG_IGN);
    CHECK(kill(0, SIGABRT) == 0 && kill(0, SIGRTMIN) == 0);
}

// A recording does not see this write, so its replay takes another path.
SCENARIO(unrecorded_change)
{
    volatile char changed = 0;
    CHECK(pwrite(open("/proc/self/mem", O_WRONLY), "x", 1, (off_t)&changed) == 1);
    changed ? getpid() : getppid();
}

// Makes a call through the stub's own gate, as a forged trace could.
SCENARIO(call_through_the_stub)
{
    const uint64_t *symbols = (void *)0x70000000, own_call_done = symbols[8];
    long result = SYS_mkdir;
    __asm__ volatile("call *%3" : "+a"(result) : "D"(getenv("TARGET")), "S"(0700), "r"(own_call_done - 2) : "rcx", "r11", "memory");
    CHECK(result == 0);
}
