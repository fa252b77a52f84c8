//! Processes and threads: their lives, identities, limits and scheduling.

use crate::Arg;
use crate::notation::*;

const WAIT_OPTIONS: Arg = Value(Format::WaitOptions);
const RESOURCE: Arg = Value(Format::Resource);

calls! {
    56 CLONE(Value(Format::CloneFlags), ADDRESS, ADDRESS, ADDRESS, ADDRESS) support: Performed;
    57 FORK() support: Performed;
    58 VFORK() support: Performed;
    59 EXECVE(Text, TextList, TextList) support: Performed;
    60 EXIT(INT) returns: Returns::Never, support: Performed;
    231 EXIT_GROUP(INT) returns: Returns::Never, support: Performed;
    322 EXECVEAT(DIR, Text, TextList, TextList, AT_FLAGS) support: Performed;
    435 CLONE3(Buffer(Read, Count { arg: 1, unit: 1 }, Shape::CloneArgs), SIZE) support: Performed;

    // With WNOHANG these can succeed and write nothing.
    61 WAIT4(INT, Buffer(Update, Fixed(4), Shape::WaitStatus), WAIT_OPTIONS, rusage(Update)) waits: Maybe;
    247 WAITID(INT, INT, siginfo(Update), WAIT_OPTIONS, rusage(Update)) waits: Maybe;

    101 PTRACE(OP, INT, ADDRESS, HEX) support: Compared;
    135 PERSONALITY(HEX);
    157 PRCTL(OP, HEX, HEX, HEX, HEX) support: Compared;
    158 ARCH_PRCTL(OP, HEX) support: INVALID;
    218 SET_TID_ADDRESS(ADDRESS);
    272 UNSHARE(Value(Format::CloneFlags));
    308 SETNS(FD, Value(Format::CloneFlags));
    312 KCMP(INT, INT, INT, HEX, HEX);
    317 SECCOMP(OP, HEX, ADDRESS) support: Compared;
    434 PIDFD_OPEN(INT, HEX) returns: Returns::Descriptor;
    438 PIDFD_GETFD(FD, FD, HEX) returns: Returns::Descriptor;
    470 LISTNS(opaque(Read, 32), Buffer(Write, Returned { arg: 2, unit: 8 }, Shape::Longs), SIZE, HEX);

    39 GETPID();
    102 GETUID();
    104 GETGID();
    105 SETUID(INT);
    106 SETGID(INT);
    107 GETEUID();
    108 GETEGID();
    109 SETPGID(INT, INT);
    110 GETPPID();
    111 GETPGRP();
    112 SETSID();
    113 SETREUID(INT, INT);
    114 SETREGID(INT, INT);
    115 GETGROUPS(INT, Buffer(Write, Returned { arg: 0, unit: 4 }, Shape::Ints));
    116 SETGROUPS(INT, Buffer(Read, Count { arg: 0, unit: 4 }, Shape::Ints));
    117 SETRESUID(INT, INT, INT);
    118 GETRESUID(int(Write), int(Write), int(Write));
    119 SETRESGID(INT, INT, INT);
    120 GETRESGID(int(Write), int(Write), int(Write));
    121 GETPGID(INT);
    122 SETFSUID(INT);
    123 SETFSGID(INT);
    124 GETSID(INT);
    // The header gets the kernel's version if its own is unknown. Version 1 has only half of the data.
    125 CAPGET(opaque(Update, 8), opaque(Update, 24));
    126 CAPSET(opaque(Update, 8), opaque(Read, 12));
    186 GETTID();

    97 GETRLIMIT(RESOURCE, rlimit(Write));
    98 GETRUSAGE(INT, rusage(Write));
    100 TIMES(Buffer(Write, Fixed(32), Shape::Longs));
    160 SETRLIMIT(RESOURCE, rlimit(Read));
    302 PRLIMIT64(INT, RESOURCE, rlimit(Read), rlimit(Write));

    // It is called to let another thread run.
    24 SCHED_YIELD() waits: Maybe;
    140 GETPRIORITY(INT, INT);
    141 SETPRIORITY(INT, INT, INT);
    142 SCHED_SETPARAM(INT, int(Read));
    143 SCHED_GETPARAM(INT, int(Write));
    144 SCHED_SETSCHEDULER(INT, INT, int(Read));
    145 SCHED_GETSCHEDULER(INT);
    146 SCHED_GET_PRIORITY_MAX(INT);
    147 SCHED_GET_PRIORITY_MIN(INT);
    148 SCHED_RR_GET_INTERVAL(INT, timespec(Write));
    203 SCHED_SETAFFINITY(INT, SIZE, Buffer(Read, Count { arg: 1, unit: 1 }, Shape::BitSet));
    204 SCHED_GETAFFINITY(INT, SIZE, filled(1, Shape::BitSet));
    251 IOPRIO_SET(INT, INT, HEX);
    252 IOPRIO_GET(INT, INT);
    309 GETCPU(int(Write), int(Write), UNUSED);
    // E2BIG comes with the kernel's size in the first field.
    314 SCHED_SETATTR(INT, opaque(Update, 48), HEX);
    315 SCHED_GETATTR(INT, sized(Update, 2), SIZE, HEX);

    154 MODIFY_LDT(INT, ADDRESS, SIZE) support: ABSENT;
    205 SET_THREAD_AREA(ADDRESS) support: ABSENT;
    211 GET_THREAD_AREA(ADDRESS) support: ABSENT;
    334 RSEQ(ADDRESS, SIZE, HEX, HEX) support: ABSENT;
    471 RSEQ_SLICE_YIELD() support: ABSENT;
}
