//! The address space.

use crate::Arg;
use crate::notation::*;

const LOCAL_WRITTEN: Arg = Vectors { access: Write, count: 2 };
const LOCAL_READ: Arg = Vectors { access: Read, count: 2 };
const REMOTE_VECTORS: Arg = Buffer(Read, Count { arg: 4, unit: 16 }, Shape::Opaque);

calls! {
    9 MMAP(ADDRESS, SIZE, PROTECTION, Value(Format::MapFlags), FD, HEX) returns: Returns::Address, support: Performed;
    10 MPROTECT(ADDRESS, SIZE, PROTECTION) support: Performed;
    11 MUNMAP(ADDRESS, SIZE) support: Performed;
    12 BRK(ADDRESS) returns: Returns::Address, support: Performed;
    25 MREMAP(ADDRESS, SIZE, SIZE, Value(Format::RemapFlags), ADDRESS) returns: Returns::Address, support: Performed;
    26 MSYNC(ADDRESS, SIZE, HEX);
    27 MINCORE(ADDRESS, SIZE, Buffer(Update, Pages { arg: 1 }, Shape::Bytes));
    28 MADVISE(ADDRESS, SIZE, OP) support: Performed;
    149 MLOCK(ADDRESS, SIZE);
    150 MUNLOCK(ADDRESS, SIZE);
    151 MLOCKALL(HEX);
    152 MUNLOCKALL();
    237 MBIND(ADDRESS, SIZE, INT, ADDRESS, SIZE, HEX);
    238 SET_MEMPOLICY(INT, ADDRESS, SIZE);
    // The mask has one bit fewer than the third argument says, which can be a whole word fewer.
    239 GET_MEMPOLICY(ADDRESS, ADDRESS, SIZE, ADDRESS, HEX) support: Compared;
    256 MIGRATE_PAGES(INT, SIZE, ADDRESS, ADDRESS);
    279 MOVE_PAGES(INT, SIZE, ADDRESS, ADDRESS, Buffer(Update, Count { arg: 1, unit: 4 }, Shape::Ints), HEX);
    310 PROCESS_VM_READV(INT, LOCAL_WRITTEN, SIZE, REMOTE_VECTORS, SIZE, HEX);
    // The target may be the caller.
    311 PROCESS_VM_WRITEV(INT, LOCAL_READ, SIZE, REMOTE_VECTORS, SIZE, HEX) support: Compared;
    324 MEMBARRIER(INT, HEX, INT);
    325 MLOCK2(ADDRESS, SIZE, HEX);
    448 PROCESS_MRELEASE(FD, HEX);
    450 SET_MEMPOLICY_HOME_NODE(ADDRESS, SIZE, SIZE, HEX);

    134 USELIB(Text) support: ABSENT;
    216 REMAP_FILE_PAGES(ADDRESS, SIZE, PROTECTION, SIZE, HEX) support: ABSENT;
    323 USERFAULTFD(HEX) support: ABSENT;
    329 PKEY_MPROTECT(ADDRESS, SIZE, PROTECTION, INT) support: ABSENT;
    330 PKEY_ALLOC(HEX, HEX) support: ABSENT;
    331 PKEY_FREE(INT) support: ABSENT;
    440 PROCESS_MADVISE(FD, ADDRESS, SIZE, INT, HEX) support: ABSENT;
    447 MEMFD_SECRET(HEX) support: ABSENT;
    453 MAP_SHADOW_STACK(ADDRESS, SIZE, HEX) support: ABSENT;
    462 MSEAL(ADDRESS, SIZE, HEX) support: ABSENT;
}
