//! Operations on futexes and System V objects.

use crate::Arg;
use crate::notation::*;

const FUTEX_OP: Arg = Value(Format::FutexOperation);

variants! {
    // A futex is its address, so the word is no buffer: it can't be swapped for a copy.
    FUTEX {
        0 FUTEX_WAIT(ADDRESS, FUTEX_OP, INT, timespec(Read)) waits: Maybe;
        1 FUTEX_WAKE(ADDRESS, FUTEX_OP, INT);
        3 FUTEX_REQUEUE(ADDRESS, FUTEX_OP, INT, INT, ADDRESS);
        4 FUTEX_CMP_REQUEUE(ADDRESS, FUTEX_OP, INT, INT, ADDRESS, INT);
        5 FUTEX_WAKE_OP(ADDRESS, FUTEX_OP, INT, INT, int(Update), HEX);
        6 FUTEX_LOCK_PI(ADDRESS, FUTEX_OP, UNUSED, timespec(Read)) waits: Maybe;
        7 FUTEX_UNLOCK_PI(ADDRESS, FUTEX_OP);
        8 FUTEX_TRYLOCK_PI(ADDRESS, FUTEX_OP);
        9 FUTEX_WAIT_BITSET(ADDRESS, FUTEX_OP, INT, timespec(Read), UNUSED, HEX) waits: Maybe;
        10 FUTEX_WAKE_BITSET(ADDRESS, FUTEX_OP, INT, UNUSED, UNUSED, HEX);
        11 FUTEX_WAIT_REQUEUE_PI(ADDRESS, FUTEX_OP, INT, ADDRESS, ADDRESS) support: ABSENT;
        12 FUTEX_CMP_REQUEUE_PI(ADDRESS, FUTEX_OP, INT, INT, ADDRESS, INT) support: ABSENT;
        13 FUTEX_LOCK_PI2(ADDRESS, FUTEX_OP, UNUSED, timespec(Read)) waits: Maybe;
    }
    MSGCTL {
        0 IPC_RMID(INT, OP);
        1 IPC_SET(INT, OP, opaque(Read, 120));
        2 IPC_STAT(INT, OP, opaque(Write, 120));
        3 IPC_INFO(INT, OP, opaque(Write, 32));
        11 MSG_STAT(INT, OP, opaque(Write, 120));
        12 MSG_INFO(INT, OP, opaque(Write, 32));
        13 MSG_STAT_ANY(INT, OP, opaque(Write, 120));
    }
    SEMCTL {
        0 IPC_RMID(INT, INT, OP);
        1 IPC_SET(INT, INT, OP, opaque(Read, 104));
        2 IPC_STAT(INT, INT, OP, opaque(Write, 104));
        3 IPC_INFO(INT, INT, OP, opaque(Write, 40));
        11 GETPID(INT, INT, OP);
        12 GETVAL(INT, INT, OP);
        // Only the kernel knows how many semaphores the set has.
        13 GETALL(INT, INT, OP, ADDRESS) support: Compared;
        14 GETNCNT(INT, INT, OP);
        15 GETZCNT(INT, INT, OP);
        16 SETVAL(INT, INT, OP, INT);
        17 SETALL(INT, INT, OP, ADDRESS);
        18 SEM_STAT(INT, INT, OP, opaque(Write, 104));
        19 SEM_INFO(INT, INT, OP, opaque(Write, 40));
        20 SEM_STAT_ANY(INT, INT, OP, opaque(Write, 104));
    }
    SHMCTL {
        0 IPC_RMID(INT, OP);
        1 IPC_SET(INT, OP, opaque(Read, 112));
        2 IPC_STAT(INT, OP, opaque(Write, 112));
        3 IPC_INFO(INT, OP, opaque(Write, 72));
        11 SHM_LOCK(INT, OP);
        12 SHM_UNLOCK(INT, OP);
        13 SHM_STAT(INT, OP, opaque(Write, 112));
        14 SHM_INFO(INT, OP, opaque(Write, 48));
        15 SHM_STAT_ANY(INT, OP, opaque(Write, 112));
    }
}
