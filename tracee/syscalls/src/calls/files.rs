//! Files by name, their attributes, and file systems.

use crate::Arg;
use crate::notation::*;

const CREATION_MODE: Arg = Value(Format::CreationMode);
const ACCESS_MODE: Arg = Value(Format::AccessMode);

calls! {
    // Opening a FIFO waits for its other end.
    2 OPEN(Text, OPEN_FLAGS, CREATION_MODE) returns: Returns::Descriptor, waits: Maybe;
    85 CREAT(Text, MODE) returns: Returns::Descriptor, waits: Maybe;
    257 OPENAT(DIR, Text, OPEN_FLAGS, CREATION_MODE) returns: Returns::Descriptor, waits: Maybe;
    304 OPEN_BY_HANDLE_AT(DIR, file_handle(Read), OPEN_FLAGS) returns: Returns::Descriptor, waits: Maybe;
    437 OPENAT2(DIR, Text, sized(Read, 3), SIZE) returns: Returns::Descriptor, waits: Maybe;

    4 STAT(Text, stat(Write));
    5 FSTAT(FD, stat(Write));
    6 LSTAT(Text, stat(Write));
    21 ACCESS(Text, ACCESS_MODE);
    76 TRUNCATE(Text, LONG);
    77 FTRUNCATE(FD, LONG);
    78 GETDENTS(FD, filled(2, Shape::Opaque), SIZE);
    79 GETCWD(filled(1, Shape::Text), SIZE);
    80 CHDIR(Text);
    81 FCHDIR(FD);
    82 RENAME(Text, Text);
    83 MKDIR(Text, MODE);
    84 RMDIR(Text);
    86 LINK(Text, Text);
    87 UNLINK(Text);
    88 SYMLINK(Text, Text);
    89 READLINK(Text, filled(2, Shape::Text), SIZE);
    90 CHMOD(Text, MODE);
    91 FCHMOD(FD, MODE);
    92 CHOWN(Text, INT, INT);
    93 FCHOWN(FD, INT, INT);
    94 LCHOWN(Text, INT, INT);
    95 UMASK(MODE);
    132 UTIME(Text, Buffer(Read, Fixed(16), Shape::Longs));
    133 MKNOD(Text, MODE, HEX);
    217 GETDENTS64(FD, filled(2, Shape::Opaque), SIZE);
    235 UTIMES(Text, timeval_pair(Read));
    258 MKDIRAT(DIR, Text, MODE);
    259 MKNODAT(DIR, Text, MODE, HEX);
    260 FCHOWNAT(DIR, Text, INT, INT, AT_FLAGS);
    261 FUTIMESAT(DIR, Text, timeval_pair(Read));
    262 NEWFSTATAT(DIR, Text, stat(Write), AT_FLAGS);
    263 UNLINKAT(DIR, Text, Value(Format::UnlinkFlags));
    264 RENAMEAT(DIR, Text, DIR, Text);
    265 LINKAT(DIR, Text, DIR, Text, AT_FLAGS);
    266 SYMLINKAT(Text, DIR, Text);
    267 READLINKAT(DIR, Text, filled(3, Shape::Text), SIZE);
    268 FCHMODAT(DIR, Text, MODE);
    269 FACCESSAT(DIR, Text, ACCESS_MODE);
    280 UTIMENSAT(DIR, Text, timespec_pair(Read), AT_FLAGS);
    285 FALLOCATE(FD, HEX, LONG, LONG);
    303 NAME_TO_HANDLE_AT(DIR, Text, file_handle(Update), int(Update), AT_FLAGS);
    316 RENAMEAT2(DIR, Text, DIR, Text, HEX);
    319 MEMFD_CREATE(Text, HEX) returns: Returns::Descriptor;
    332 STATX(DIR, Text, AT_FLAGS, HEX, Buffer(Write, Fixed(256), Shape::Statx));
    439 FACCESSAT2(DIR, Text, ACCESS_MODE, AT_FLAGS);
    452 FCHMODAT2(DIR, Text, MODE, AT_FLAGS);
    468 FILE_GETATTR(DIR, Text, sized(Write, 3), SIZE, AT_FLAGS);
    469 FILE_SETATTR(DIR, Text, sized(Read, 3), SIZE, AT_FLAGS);

    188 SETXATTR(Text, Text, given(3), SIZE, HEX);
    189 LSETXATTR(Text, Text, given(3), SIZE, HEX);
    190 FSETXATTR(FD, Text, given(3), SIZE, HEX);
    191 GETXATTR(Text, Text, filled(3, Shape::Bytes), SIZE);
    192 LGETXATTR(Text, Text, filled(3, Shape::Bytes), SIZE);
    193 FGETXATTR(FD, Text, filled(3, Shape::Bytes), SIZE);
    194 LISTXATTR(Text, filled(2, Shape::Bytes), SIZE);
    195 LLISTXATTR(Text, filled(2, Shape::Bytes), SIZE);
    196 FLISTXATTR(FD, filled(2, Shape::Bytes), SIZE);
    197 REMOVEXATTR(Text, Text);
    198 LREMOVEXATTR(Text, Text);
    199 FREMOVEXATTR(FD, Text);
    463 SETXATTRAT(DIR, Text, AT_FLAGS, Text, sized(Read, 5), SIZE);
    464 GETXATTRAT(DIR, Text, AT_FLAGS, Text, sized(Read, 5), SIZE) support: Compared;
    465 LISTXATTRAT(DIR, Text, AT_FLAGS, filled(4, Shape::Bytes), SIZE);
    466 REMOVEXATTRAT(DIR, Text, AT_FLAGS, Text);

    253 INOTIFY_INIT() returns: Returns::Descriptor;
    254 INOTIFY_ADD_WATCH(FD, Text, HEX);
    255 INOTIFY_RM_WATCH(FD, INT);
    294 INOTIFY_INIT1(STATUS_FLAGS) returns: Returns::Descriptor;
    300 FANOTIFY_INIT(HEX, OPEN_FLAGS) returns: Returns::Descriptor;
    301 FANOTIFY_MARK(FD, HEX, HEX, DIR, Text);

    136 USTAT(HEX, opaque(Write, 32));
    137 STATFS(Text, statfs(Write));
    138 FSTATFS(FD, statfs(Write));
    139 SYSFS(INT, HEX, HEX) support: Compared;
    155 PIVOT_ROOT(Text, Text);
    161 CHROOT(Text);
    162 SYNC();
    165 MOUNT(Text, Text, Text, HEX, ADDRESS);
    166 UMOUNT2(Text, HEX);
    179 QUOTACTL(HEX, Text, INT, ADDRESS) support: Compared;
    306 SYNCFS(FD);
    428 OPEN_TREE(DIR, Text, HEX) returns: Returns::Descriptor;
    429 MOVE_MOUNT(DIR, Text, DIR, Text, HEX);
    430 FSOPEN(Text, HEX) returns: Returns::Descriptor;
    431 FSCONFIG(FD, INT, Text, ADDRESS, INT);
    432 FSMOUNT(FD, HEX, HEX) returns: Returns::Descriptor;
    433 FSPICK(DIR, Text, HEX) returns: Returns::Descriptor;
    442 MOUNT_SETATTR(DIR, Text, AT_FLAGS, sized(Read, 4), SIZE);
    443 QUOTACTL_FD(FD, HEX, INT, ADDRESS) support: Compared;
    457 STATMOUNT(opaque(Read, 24), sized(Update, 2), SIZE, HEX);
    458 LISTMOUNT(opaque(Read, 24), Buffer(Write, Returned { arg: 2, unit: 8 }, Shape::Longs), SIZE, HEX);
    467 OPEN_TREE_ATTR(DIR, Text, HEX, sized(Read, 4), SIZE) returns: Returns::Descriptor;
}
