//! Sockets.

use crate::Arg;
use crate::notation::*;

const FAMILY: Arg = Value(Format::Family);
const TYPE: Arg = Value(Format::SocketType);
const LEVEL: Arg = Value(Format::SocketLevel);
const OPTION: Arg = Value(Format::SocketOption);

const fn address_given(arg: u8) -> Arg {
    Buffer(Read, Count { arg, unit: 1 }, Shape::SocketAddress)
}

const fn address_filled(arg: u8) -> Arg {
    Buffer(Write, Pointed { arg }, Shape::SocketAddress)
}

calls! {
    41 SOCKET(FAMILY, TYPE, INT) returns: Returns::Descriptor;
    42 CONNECT(FD, address_given(2), INT) waits: OnDescriptor;
    43 ACCEPT(FD, address_filled(2), int(Update)) returns: Returns::Descriptor, waits: OnDescriptor;
    44 SENDTO(FD, given(2), SIZE, MSG_FLAGS, address_given(5), INT) waits: OnDescriptor;
    45 RECVFROM(FD, filled(2, Shape::Bytes), SIZE, MSG_FLAGS, address_filled(5), int(Update)) waits: OnDescriptor;
    46 SENDMSG(FD, Message(Read), MSG_FLAGS) waits: OnDescriptor;
    47 RECVMSG(FD, Message(Write), MSG_FLAGS) waits: OnDescriptor;
    48 SHUTDOWN(FD, INT);
    49 BIND(FD, address_given(2), INT);
    50 LISTEN(FD, INT);
    51 GETSOCKNAME(FD, address_filled(2), int(Update));
    52 GETPEERNAME(FD, address_filled(2), int(Update));
    // The descriptors are written before the sockets are made, which can still fail.
    53 SOCKETPAIR(FAMILY, TYPE, INT, int_pair(Update));
    54 SETSOCKOPT(FD, LEVEL, OPTION, Buffer(Read, Count { arg: 4, unit: 1 }, Shape::Ints), INT);
    55 GETSOCKOPT(FD, LEVEL, OPTION, Buffer(Write, Pointed { arg: 4 }, Shape::Ints), int(Update));
    288 ACCEPT4(FD, address_filled(2), int(Update), STATUS_FLAGS) returns: Returns::Descriptor, waits: OnDescriptor;
    299 RECVMMSG(FD, Messages { access: Write, count: 2 }, INT, MSG_FLAGS, timespec(Update)) waits: OnDescriptor;
    307 SENDMMSG(FD, Messages { access: Read, count: 2 }, INT, MSG_FLAGS) waits: OnDescriptor;
}
