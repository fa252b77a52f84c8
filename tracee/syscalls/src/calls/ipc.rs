//! Futexes, System V IPC and message queues.

use crate::Arg;
use crate::notation::*;

const SEMAPHORE_CHANGES: Arg = Buffer(Read, Count { arg: 2, unit: 6 }, Shape::Opaque);

calls! {
    202 FUTEX(ADDRESS, Value(Format::FutexOperation), INT, HEX, ADDRESS, HEX) support: ABSENT;
    273 SET_ROBUST_LIST(ADDRESS, SIZE);
    274 GET_ROBUST_LIST(INT, long(Write), long(Write));
    449 FUTEX_WAITV(ADDRESS, INT, HEX, ADDRESS, CLOCK) support: ABSENT;
    454 FUTEX_WAKE(ADDRESS, HEX, INT, HEX) support: ABSENT;
    455 FUTEX_WAIT(ADDRESS, HEX, HEX, HEX, ADDRESS, CLOCK) support: ABSENT;
    456 FUTEX_REQUEUE(ADDRESS, HEX, INT, INT) support: ABSENT;

    29 SHMGET(HEX, SIZE, MODE);
    30 SHMAT(INT, ADDRESS, HEX) returns: Returns::Address, support: Performed;
    31 SHMCTL(INT, OP, ADDRESS) support: Compared;
    64 SEMGET(HEX, INT, MODE);
    65 SEMOP(INT, SEMAPHORE_CHANGES, SIZE) waits: Maybe;
    66 SEMCTL(INT, INT, OP, HEX) support: Compared;
    67 SHMDT(ADDRESS) support: Performed;
    68 MSGGET(HEX, MODE);
    // The message's type; its text follows.
    69 MSGSND(INT, long(Read), SIZE, HEX) waits: Maybe;
    70 MSGRCV(INT, Buffer(Write, ReturnedAfter { arg: 2, head: 8 }, Shape::Bytes), SIZE, LONG, HEX) waits: Maybe;
    71 MSGCTL(INT, OP, ADDRESS) support: Compared;
    220 SEMTIMEDOP(INT, SEMAPHORE_CHANGES, SIZE, timespec(Read)) waits: Maybe;

    240 MQ_OPEN(Text, OPEN_FLAGS, Value(Format::CreationMode), opaque(Read, 64)) returns: Returns::Descriptor;
    241 MQ_UNLINK(Text);
    242 MQ_TIMEDSEND(FD, given(2), SIZE, INT, timespec(Read)) waits: Maybe;
    243 MQ_TIMEDRECEIVE(FD, filled(2, Shape::Bytes), SIZE, int(Write), timespec(Read)) waits: Maybe;
    244 MQ_NOTIFY(FD, sigevent(Read));
    245 MQ_GETSETATTR(FD, opaque(Read, 64), opaque(Write, 64));
}
