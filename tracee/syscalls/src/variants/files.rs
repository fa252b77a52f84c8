//! Operations on descriptors and file systems, other than `ioctl`.

use crate::notation::*;

variants! {
    FCNTL {
        0 F_DUPFD(FD, OP, FD) returns: Returns::Descriptor;
        1 F_GETFD(FD, OP);
        2 F_SETFD(FD, OP, Value(Format::DescriptorFlags));
        3 F_GETFL(FD, OP);
        4 F_SETFL(FD, OP, OPEN_FLAGS);
        5 F_GETLK(FD, OP, flock(Update));
        6 F_SETLK(FD, OP, flock(Read));
        7 F_SETLKW(FD, OP, flock(Read)) waits: Maybe;
        8 F_SETOWN(FD, OP, INT);
        9 F_GETOWN(FD, OP);
        10 F_SETSIG(FD, OP, SIGNAL);
        11 F_GETSIG(FD, OP);
        15 F_SETOWN_EX(FD, OP, int_pair(Read));
        16 F_GETOWN_EX(FD, OP, int_pair(Write));
        17 F_GETOWNER_UIDS(FD, OP, int_pair(Write));
        36 F_OFD_GETLK(FD, OP, flock(Update));
        37 F_OFD_SETLK(FD, OP, flock(Read));
        38 F_OFD_SETLKW(FD, OP, flock(Read)) waits: Maybe;
        1024 F_SETLEASE(FD, OP, INT);
        1025 F_GETLEASE(FD, OP);
        1026 F_NOTIFY(FD, OP, HEX);
        1027 F_DUPFD_QUERY(FD, OP, FD);
        1028 F_CREATED_QUERY(FD, OP);
        1030 F_DUPFD_CLOEXEC(FD, OP, FD) returns: Returns::Descriptor;
        1031 F_SETPIPE_SZ(FD, OP, INT);
        1032 F_GETPIPE_SZ(FD, OP);
        1033 F_ADD_SEALS(FD, OP, HEX);
        1034 F_GET_SEALS(FD, OP);
        1035 F_GET_RW_HINT(FD, OP, long(Write));
        1036 F_SET_RW_HINT(FD, OP, long(Read));
    }
    EPOLL_CTL {
        1 EPOLL_CTL_ADD(FD, OP, FD, epoll_event(Read));
        2 EPOLL_CTL_DEL(FD, OP, FD);
        3 EPOLL_CTL_MOD(FD, OP, FD, epoll_event(Read));
    }
    NAME_TO_HANDLE_AT {
        1 AT_HANDLE_MNT_ID_UNIQUE(DIR, Text, file_handle(Update), long(Update), AT_FLAGS);
    }
    QUOTACTL {
        0x800001 Q_SYNC(OP, Text);
        0x800002 Q_QUOTAON(OP, Text, INT, Text);
        0x800003 Q_QUOTAOFF(OP, Text);
        0x800004 Q_GETFMT(OP, Text, UNUSED, int(Write));
        0x800005 Q_GETINFO(OP, Text, UNUSED, opaque(Write, 24));
        0x800006 Q_SETINFO(OP, Text, UNUSED, opaque(Read, 24));
        0x800007 Q_GETQUOTA(OP, Text, INT, opaque(Write, 72));
        0x800008 Q_SETQUOTA(OP, Text, INT, opaque(Read, 72));
        0x800009 Q_GETNEXTQUOTA(OP, Text, INT, opaque(Write, 72));
    }
    SYSFS {
        1 INDEX_OF_TYPE(INT, Text);
        3 COUNT_OF_TYPES(INT);
    }
}
