//! Operations on a process's own settings, and on other processes.

use crate::notation::*;

variants! {
    ARCH_PRCTL {
        0x1001 ARCH_SET_GS(OP, ADDRESS) support: Performed;
        0x1002 ARCH_SET_FS(OP, ADDRESS) support: Performed;
        0x1003 ARCH_GET_FS(OP, long(Write));
        0x1004 ARCH_GET_GS(OP, long(Write));
        0x1011 ARCH_GET_CPUID(OP) support: INVALID;
        0x1012 ARCH_SET_CPUID(OP, INT) support: INVALID;
        0x1021 ARCH_GET_XCOMP_SUPP(OP, ADDRESS) support: INVALID;
        0x1022 ARCH_GET_XCOMP_PERM(OP, ADDRESS) support: INVALID;
        0x1023 ARCH_REQ_XCOMP_PERM(OP, INT) support: INVALID;
        0x2003 ARCH_MAP_VDSO_64(OP, ADDRESS) support: INVALID;
        0x4002 ARCH_ENABLE_TAGGED_ADDR(OP, INT) support: INVALID;
        0x5001 ARCH_SHSTK_ENABLE(OP, HEX) support: INVALID;
        0x5005 ARCH_SHSTK_STATUS(OP, ADDRESS) support: INVALID;
    }
    MADVISE {
        0 MADV_NORMAL(ADDRESS, SIZE, OP) support: Performed;
        1 MADV_RANDOM(ADDRESS, SIZE, OP) support: Performed;
        2 MADV_SEQUENTIAL(ADDRESS, SIZE, OP) support: Performed;
        3 MADV_WILLNEED(ADDRESS, SIZE, OP) support: Performed;
        4 MADV_DONTNEED(ADDRESS, SIZE, OP) support: Performed;
        8 MADV_FREE(ADDRESS, SIZE, OP) support: Performed;
        9 MADV_REMOVE(ADDRESS, SIZE, OP) support: Performed;
        10 MADV_DONTFORK(ADDRESS, SIZE, OP) support: Performed;
        11 MADV_DOFORK(ADDRESS, SIZE, OP) support: Performed;
        12 MADV_MERGEABLE(ADDRESS, SIZE, OP) support: Performed;
        13 MADV_UNMERGEABLE(ADDRESS, SIZE, OP) support: Performed;
        14 MADV_HUGEPAGE(ADDRESS, SIZE, OP) support: Performed;
        15 MADV_NOHUGEPAGE(ADDRESS, SIZE, OP) support: Performed;
        16 MADV_DONTDUMP(ADDRESS, SIZE, OP) support: Performed;
        17 MADV_DODUMP(ADDRESS, SIZE, OP) support: Performed;
        18 MADV_WIPEONFORK(ADDRESS, SIZE, OP) support: Performed;
        19 MADV_KEEPONFORK(ADDRESS, SIZE, OP) support: Performed;
        20 MADV_COLD(ADDRESS, SIZE, OP) support: Performed;
        21 MADV_PAGEOUT(ADDRESS, SIZE, OP) support: Performed;
        22 MADV_POPULATE_READ(ADDRESS, SIZE, OP) support: Performed;
        23 MADV_POPULATE_WRITE(ADDRESS, SIZE, OP) support: Performed;
        24 MADV_DONTNEED_LOCKED(ADDRESS, SIZE, OP) support: Performed;
        25 MADV_COLLAPSE(ADDRESS, SIZE, OP) support: Performed;
        100 MADV_HWPOISON(ADDRESS, SIZE, OP) support: INVALID;
        101 MADV_SOFT_OFFLINE(ADDRESS, SIZE, OP) support: INVALID;
        // Guards fault without showing in the mappings, and the kernel that replays may lack them.
        102 MADV_GUARD_INSTALL(ADDRESS, SIZE, OP) support: INVALID;
        103 MADV_GUARD_REMOVE(ADDRESS, SIZE, OP) support: INVALID;
    }
    // Where the kernel insists that the remaining arguments are zero, it uses them.
    PRCTL {
        1 PR_SET_PDEATHSIG(OP, SIGNAL);
        2 PR_GET_PDEATHSIG(OP, int(Write));
        3 PR_GET_DUMPABLE(OP);
        4 PR_SET_DUMPABLE(OP, INT);
        7 PR_GET_KEEPCAPS(OP);
        8 PR_SET_KEEPCAPS(OP, INT);
        13 PR_GET_TIMING(OP);
        14 PR_SET_TIMING(OP, INT);
        15 PR_SET_NAME(OP, Text);
        16 PR_GET_NAME(OP, Buffer(Write, Fixed(16), Shape::Text));
        21 PR_GET_SECCOMP(OP);
        22 PR_SET_SECCOMP(OP, INT, ADDRESS);
        23 PR_CAPBSET_READ(OP, INT);
        24 PR_CAPBSET_DROP(OP, INT);
        25 PR_GET_TSC(OP, int(Write));
        26 PR_SET_TSC(OP, INT) support: INVALID;
        27 PR_GET_SECUREBITS(OP);
        28 PR_SET_SECUREBITS(OP, HEX);
        29 PR_SET_TIMERSLACK(OP, SIZE);
        30 PR_GET_TIMERSLACK(OP);
        31 PR_TASK_PERF_EVENTS_DISABLE(OP);
        32 PR_TASK_PERF_EVENTS_ENABLE(OP);
        33 PR_MCE_KILL(OP, INT, INT, HEX, HEX);
        34 PR_MCE_KILL_GET(OP, HEX, HEX, HEX, HEX);
        35 PR_SET_MM(OP, INT, HEX, HEX, HEX) support: INVALID;
        36 PR_SET_CHILD_SUBREAPER(OP, INT);
        37 PR_GET_CHILD_SUBREAPER(OP, int(Write));
        38 PR_SET_NO_NEW_PRIVS(OP, INT, HEX, HEX, HEX);
        39 PR_GET_NO_NEW_PRIVS(OP, HEX, HEX, HEX, HEX);
        40 PR_GET_TID_ADDRESS(OP, long(Write));
        41 PR_SET_THP_DISABLE(OP, INT, HEX, HEX, HEX);
        42 PR_GET_THP_DISABLE(OP, HEX, HEX, HEX, HEX);
        47 PR_CAP_AMBIENT(OP, INT, INT, HEX, HEX);
        52 PR_GET_SPECULATION_CTRL(OP, INT, HEX, HEX, HEX);
        53 PR_SET_SPECULATION_CTRL(OP, INT, HEX, HEX, HEX);
        55 PR_SET_TAGGED_ADDR_CTRL(OP, HEX, HEX, HEX, HEX);
        56 PR_GET_TAGGED_ADDR_CTRL(OP, HEX, HEX, HEX, HEX);
        57 PR_SET_IO_FLUSHER(OP, INT, HEX, HEX, HEX);
        58 PR_GET_IO_FLUSHER(OP, HEX, HEX, HEX, HEX);
        59 PR_SET_SYSCALL_USER_DISPATCH(OP, INT, ADDRESS, SIZE, ADDRESS) support: INVALID;
        65 PR_SET_MDWE(OP, HEX, HEX, HEX, HEX) support: INVALID;
        66 PR_GET_MDWE(OP, HEX, HEX, HEX, HEX);
        67 PR_SET_MEMORY_MERGE(OP, INT, HEX, HEX, HEX);
        68 PR_GET_MEMORY_MERGE(OP, HEX, HEX, HEX, HEX);
        0x41555856 PR_GET_AUXV(OP, filled(2, Shape::Opaque), SIZE, HEX, HEX);
        0x53564d41 PR_SET_VMA(OP, INT, ADDRESS, SIZE, Text);
        0x59616d61 PR_SET_PTRACER(OP, INT);
    }
    PTRACE {
        0 PTRACE_TRACEME(OP);
        1 PTRACE_PEEKTEXT(OP, INT, ADDRESS, long(Write));
        2 PTRACE_PEEKDATA(OP, INT, ADDRESS, long(Write));
        3 PTRACE_PEEKUSER(OP, INT, HEX, long(Write));
        4 PTRACE_POKETEXT(OP, INT, ADDRESS, HEX);
        5 PTRACE_POKEDATA(OP, INT, ADDRESS, HEX);
        6 PTRACE_POKEUSER(OP, INT, HEX, HEX);
        7 PTRACE_CONT(OP, INT, UNUSED, SIGNAL);
        8 PTRACE_KILL(OP, INT);
        9 PTRACE_SINGLESTEP(OP, INT, UNUSED, SIGNAL);
        12 PTRACE_GETREGS(OP, INT, UNUSED, opaque(Write, 216));
        13 PTRACE_SETREGS(OP, INT, UNUSED, opaque(Read, 216));
        14 PTRACE_GETFPREGS(OP, INT, UNUSED, opaque(Write, 512));
        15 PTRACE_SETFPREGS(OP, INT, UNUSED, opaque(Read, 512));
        16 PTRACE_ATTACH(OP, INT);
        17 PTRACE_DETACH(OP, INT, UNUSED, SIGNAL);
        24 PTRACE_SYSCALL(OP, INT, UNUSED, SIGNAL);
        0x4200 PTRACE_SETOPTIONS(OP, INT, UNUSED, HEX);
        0x4201 PTRACE_GETEVENTMSG(OP, INT, UNUSED, long(Write));
        0x4202 PTRACE_GETSIGINFO(OP, INT, UNUSED, siginfo(Write));
        0x4203 PTRACE_SETSIGINFO(OP, INT, UNUSED, siginfo(Read));
        0x4204 PTRACE_GETREGSET(OP, INT, HEX, ADDRESS) support: Compared;
        0x4206 PTRACE_SEIZE(OP, INT, HEX, HEX);
        0x4207 PTRACE_INTERRUPT(OP, INT);
        0x4208 PTRACE_LISTEN(OP, INT);
        0x420a PTRACE_GETSIGMASK(OP, INT, SIZE, sigset(Write));
        0x420b PTRACE_SETSIGMASK(OP, INT, SIZE, sigset(Read));
        0x420e PTRACE_GET_SYSCALL_INFO(OP, INT, SIZE, filled(2, Shape::Opaque));
    }
    SECCOMP {
        0 SECCOMP_SET_MODE_STRICT(OP, HEX, ADDRESS);
        1 SECCOMP_SET_MODE_FILTER(OP, HEX, opaque(Read, 16));
        2 SECCOMP_GET_ACTION_AVAIL(OP, HEX, int(Read));
        3 SECCOMP_GET_NOTIF_SIZES(OP, HEX, opaque(Write, 6));
    }
}
