//! Operations on keys, the kernel's log and other parts of the machine.

use crate::notation::*;

variants! {
    BPF {
        0 BPF_MAP_CREATE(OP, ADDRESS, SIZE) returns: Returns::Descriptor, support: Compared;
        5 BPF_PROG_LOAD(OP, ADDRESS, SIZE) returns: Returns::Descriptor, support: Compared;
        7 BPF_OBJ_GET(OP, ADDRESS, SIZE) returns: Returns::Descriptor, support: Compared;
        13 BPF_PROG_GET_FD_BY_ID(OP, ADDRESS, SIZE) returns: Returns::Descriptor, support: Compared;
        14 BPF_MAP_GET_FD_BY_ID(OP, ADDRESS, SIZE) returns: Returns::Descriptor, support: Compared;
        18 BPF_BTF_LOAD(OP, ADDRESS, SIZE) returns: Returns::Descriptor, support: Compared;
        28 BPF_LINK_CREATE(OP, ADDRESS, SIZE) returns: Returns::Descriptor, support: Compared;
    }
    GET_MEMPOLICY {
        0 WITHOUT_MASK(int(Write), ADDRESS, SIZE, ADDRESS, HEX);
    }
    KEYCTL {
        0 KEYCTL_GET_KEYRING_ID(OP, INT, INT);
        1 KEYCTL_JOIN_SESSION_KEYRING(OP, Text);
        2 KEYCTL_UPDATE(OP, INT, given(3), SIZE);
        3 KEYCTL_REVOKE(OP, INT);
        4 KEYCTL_CHOWN(OP, INT, INT, INT);
        5 KEYCTL_SETPERM(OP, INT, HEX);
        6 KEYCTL_DESCRIBE(OP, INT, filled(3, Shape::Text), SIZE);
        7 KEYCTL_CLEAR(OP, INT);
        8 KEYCTL_LINK(OP, INT, INT);
        9 KEYCTL_UNLINK(OP, INT, INT);
        10 KEYCTL_SEARCH(OP, INT, Text, Text, INT);
        11 KEYCTL_READ(OP, INT, filled(3, Shape::Bytes), SIZE);
        14 KEYCTL_SET_REQKEY_KEYRING(OP, INT);
        15 KEYCTL_SET_TIMEOUT(OP, INT, INT);
        17 KEYCTL_GET_SECURITY(OP, INT, filled(3, Shape::Text), SIZE);
        18 KEYCTL_SESSION_TO_PARENT(OP);
        21 KEYCTL_INVALIDATE(OP, INT);
        22 KEYCTL_GET_PERSISTENT(OP, INT, INT);
        31 KEYCTL_CAPABILITIES(OP, sized(Write, 2), SIZE);
    }
    // These return a number, not a descriptor.
    LANDLOCK_CREATE_RULESET {
        1 LANDLOCK_CREATE_RULESET_VERSION(ADDRESS, SIZE, OP);
        2 LANDLOCK_CREATE_RULESET_ERRATA(ADDRESS, SIZE, OP);
    }
    SYSLOG {
        2 SYSLOG_ACTION_READ(OP, filled(2, Shape::Bytes), INT) waits: Maybe;
        3 SYSLOG_ACTION_READ_ALL(OP, filled(2, Shape::Bytes), INT);
        4 SYSLOG_ACTION_READ_CLEAR(OP, filled(2, Shape::Bytes), INT);
    }
}
