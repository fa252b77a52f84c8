//! Socket options that don't keep to their buffer. A key has the level in its high half and the option in its low.

use crate::Arg;
use crate::notation::*;

const LEVEL: Arg = Value(Format::SocketLevel);

variants! {
    GETSOCKOPT {
        // Its length counts instructions, not bytes.
        0x0001_001a SO_GET_FILTER(FD, LEVEL, OP, ADDRESS, ADDRESS) support: Compared;
        // It maps pages.
        0x0006_0023 TCP_ZEROCOPY_RECEIVE(FD, LEVEL, OP, ADDRESS, ADDRESS) support: NO_SUCH_OPTION;
        0x011c_0002 MPTCP_TCPINFO(FD, LEVEL, OP, ADDRESS, ADDRESS) support: Compared;
        0x011c_0004 MPTCP_FULL_INFO(FD, LEVEL, OP, ADDRESS, ADDRESS) support: Compared;
    }
    // These return the old counters through a pointer in their buffer.
    SETSOCKOPT {
        0x0000_0040 IPT_SO_SET_REPLACE(FD, LEVEL, OP, ADDRESS, INT) support: Compared;
        0x0029_0040 IP6T_SO_SET_REPLACE(FD, LEVEL, OP, ADDRESS, INT) support: Compared;
    }
}
