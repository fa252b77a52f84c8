//! Sending, handling and waiting for signals.

use crate::notation::*;

calls! {
    13 RT_SIGACTION(SIGNAL, sigaction(Read), sigaction(Write), SIZE);
    14 RT_SIGPROCMASK(Value(Format::MaskChange), sigset(Read), sigset(Write), SIZE);
    15 RT_SIGRETURN() support: Performed;
    34 PAUSE() waits: Maybe;
    62 KILL(INT, SIGNAL);
    // Unlike the others it accepts a smaller set, and writes only that much.
    127 RT_SIGPENDING(Buffer(Write, Count { arg: 1, unit: 1 }, Shape::SignalSet), SIZE);
    128 RT_SIGTIMEDWAIT(sigset(Read), siginfo(Write), timespec(Read), SIZE) waits: Maybe;
    129 RT_SIGQUEUEINFO(INT, SIGNAL, siginfo(Read));
    130 RT_SIGSUSPEND(sigset(Read), SIZE) waits: Maybe;
    131 SIGALTSTACK(signal_stack(Read), signal_stack(Write));
    200 TKILL(INT, SIGNAL);
    // It writes what the interrupted call would have written.
    219 RESTART_SYSCALL() waits: Maybe, support: Compared;
    234 TGKILL(INT, INT, SIGNAL);
    282 SIGNALFD(FD, sigset(Read), SIZE) returns: Returns::Descriptor;
    289 SIGNALFD4(FD, sigset(Read), SIZE, STATUS_FLAGS) returns: Returns::Descriptor;
    297 RT_TGSIGQUEUEINFO(INT, INT, SIGNAL, siginfo(Read));
    424 PIDFD_SEND_SIGNAL(FD, SIGNAL, siginfo(Read), HEX);
}
