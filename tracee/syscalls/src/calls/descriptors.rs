//! Moving data through descriptors, waiting for them, copying and closing them.

use crate::Arg;
use crate::notation::*;

const POLL_REQUESTS: Arg = Buffer(Update, Count { arg: 1, unit: 8 }, Shape::PollRequest);
const FD_SET: Arg = Buffer(Update, Bits { arg: 0 }, Shape::BitSet);
const EPOLL_EVENTS: Arg = Buffer(Write, Returned { arg: 2, unit: 12 }, Shape::EpollEvent);
const SCATTERED: Arg = Vectors { access: Write, count: 2 };
const GATHERED: Arg = Vectors { access: Read, count: 2 };

calls! {
    0 READ(FD, filled(2, Shape::Bytes), SIZE) waits: OnDescriptor;
    1 WRITE(FD, given(2), SIZE) waits: OnDescriptor;
    3 CLOSE(FD);
    7 POLL(POLL_REQUESTS, INT, INT) waits: Maybe;
    8 LSEEK(FD, LONG, Value(Format::Whence));
    16 IOCTL(FD, OP, HEX) waits: Maybe, support: Compared;
    17 PREAD64(FD, filled(2, Shape::Bytes), SIZE, LONG) waits: OnDescriptor;
    18 PWRITE64(FD, given(2), SIZE, LONG) waits: OnDescriptor;
    19 READV(FD, SCATTERED, INT) waits: OnDescriptor;
    20 WRITEV(FD, GATHERED, INT) waits: OnDescriptor;
    22 PIPE(int_pair(Write));
    23 SELECT(INT, FD_SET, FD_SET, FD_SET, timeval(Update)) waits: Maybe;
    32 DUP(FD) returns: Returns::Descriptor;
    33 DUP2(FD, FD) returns: Returns::Descriptor;
    40 SENDFILE(FD, FD, long(Update), SIZE) waits: Maybe;
    72 FCNTL(FD, OP, HEX) support: Compared;
    73 FLOCK(FD, Value(Format::LockOperation)) waits: Maybe;
    74 FSYNC(FD);
    75 FDATASYNC(FD);
    187 READAHEAD(FD, LONG, SIZE);
    213 EPOLL_CREATE(INT) returns: Returns::Descriptor;
    221 FADVISE64(FD, LONG, SIZE, INT);
    232 EPOLL_WAIT(FD, EPOLL_EVENTS, INT, INT) waits: Maybe;
    233 EPOLL_CTL(FD, OP, FD, ADDRESS);
    270 PSELECT6(INT, FD_SET, FD_SET, FD_SET, timespec(Update), opaque(Read, 16)) waits: Maybe;
    271 PPOLL(POLL_REQUESTS, INT, timespec(Update), sigset(Read), SIZE) waits: Maybe;
    275 SPLICE(FD, long(Update), FD, long(Update), SIZE, HEX) waits: Maybe;
    276 TEE(FD, FD, SIZE, HEX) waits: Maybe;
    277 SYNC_FILE_RANGE(FD, LONG, LONG, HEX);
    // Whether it reads or writes the buffers depends on which end of the pipe it is given.
    278 VMSPLICE(FD, ADDRESS, SIZE, HEX) waits: Maybe, support: Compared;
    281 EPOLL_PWAIT(FD, EPOLL_EVENTS, INT, INT, sigset(Read), SIZE) waits: Maybe;
    284 EVENTFD(INT) returns: Returns::Descriptor;
    290 EVENTFD2(INT, STATUS_FLAGS) returns: Returns::Descriptor;
    291 EPOLL_CREATE1(STATUS_FLAGS) returns: Returns::Descriptor;
    292 DUP3(FD, FD, STATUS_FLAGS) returns: Returns::Descriptor;
    293 PIPE2(int_pair(Write), STATUS_FLAGS);
    // The fifth argument is the high half of the offset on 32-bit machines.
    295 PREADV(FD, SCATTERED, INT, LONG, UNUSED) waits: OnDescriptor;
    296 PWRITEV(FD, GATHERED, INT, LONG, UNUSED) waits: OnDescriptor;
    326 COPY_FILE_RANGE(FD, long(Update), FD, long(Update), SIZE, HEX);
    327 PREADV2(FD, SCATTERED, INT, LONG, UNUSED, HEX) waits: OnDescriptor;
    328 PWRITEV2(FD, GATHERED, INT, LONG, UNUSED, HEX) waits: OnDescriptor;
    436 CLOSE_RANGE(FD, FD, HEX);
    441 EPOLL_PWAIT2(FD, EPOLL_EVENTS, INT, timespec(Read), sigset(Read), SIZE) waits: Maybe;
    451 CACHESTAT(FD, opaque(Read, 16), opaque(Write, 40), HEX);

    // With these the kernel writes to memory between calls.
    206 IO_SETUP(INT, ADDRESS) support: ABSENT;
    207 IO_DESTROY(HEX) support: ABSENT;
    208 IO_GETEVENTS(HEX, LONG, LONG, ADDRESS, ADDRESS) waits: Maybe, support: ABSENT;
    209 IO_SUBMIT(HEX, LONG, ADDRESS) support: ABSENT;
    210 IO_CANCEL(HEX, ADDRESS, ADDRESS) support: ABSENT;
    333 IO_PGETEVENTS(HEX, LONG, LONG, ADDRESS, ADDRESS, ADDRESS) waits: Maybe, support: ABSENT;
    425 IO_URING_SETUP(INT, ADDRESS) support: ABSENT;
    426 IO_URING_ENTER(FD, INT, INT, HEX, ADDRESS, SIZE) support: ABSENT;
    427 IO_URING_REGISTER(FD, INT, ADDRESS, INT) support: ABSENT;
}
