//! Clocks, sleeps and timers.

use crate::notation::*;

calls! {
    35 NANOSLEEP(timespec(Read), timespec(Update)) waits: Maybe;
    36 GETITIMER(INT, timeval_pair(Write));
    37 ALARM(INT);
    38 SETITIMER(INT, timeval_pair(Read), timeval_pair(Write));
    96 GETTIMEOFDAY(timeval(Write), int_pair(Write));
    159 ADJTIMEX(timex(Update));
    164 SETTIMEOFDAY(timeval(Read), int_pair(Read));
    201 TIME(long(Write));
    222 TIMER_CREATE(CLOCK, sigevent(Read), int(Update));
    223 TIMER_SETTIME(INT, HEX, timespec_pair(Read), timespec_pair(Write));
    224 TIMER_GETTIME(INT, timespec_pair(Write));
    225 TIMER_GETOVERRUN(INT);
    226 TIMER_DELETE(INT);
    227 CLOCK_SETTIME(CLOCK, timespec(Read));
    228 CLOCK_GETTIME(CLOCK, timespec(Write));
    229 CLOCK_GETRES(CLOCK, timespec(Write));
    230 CLOCK_NANOSLEEP(CLOCK, HEX, timespec(Read), timespec(Update)) waits: Maybe;
    283 TIMERFD_CREATE(CLOCK, STATUS_FLAGS) returns: Returns::Descriptor;
    286 TIMERFD_SETTIME(FD, HEX, timespec_pair(Read), timespec_pair(Write));
    287 TIMERFD_GETTIME(FD, timespec_pair(Write));
    305 CLOCK_ADJTIME(CLOCK, timex(Update));
}
