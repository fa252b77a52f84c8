//! The words in which rows are written.

pub use crate::Access::{Read, Update, Write};
pub use crate::Arg::{Buffer, Message, Messages, Text, TextList, Value, Vectors};
pub use crate::Size::{Bits, Count, Described, Fixed, Pages, Pointed, Returned, ReturnedAfter};
pub use crate::Support::{Compared, Performed, Refused};
pub use crate::Waits::{Maybe, OnDescriptor};
use crate::{Access, Arg, Call, Support, Waits};
pub use crate::{Format, Returns, Shape};

pub const ABSENT: Support = Refused(38); // ENOSYS
pub const INVALID: Support = Refused(22); // EINVAL
pub const NO_SUCH_OPTION: Support = Refused(92); // ENOPROTOOPT

pub const INT: Arg = Value(Format::Int);
pub const LONG: Arg = Value(Format::Long);
pub const SIZE: Arg = Value(Format::Size);
pub const HEX: Arg = Value(Format::Hex);
pub const ADDRESS: Arg = Value(Format::Address);
pub const FD: Arg = Value(Format::Descriptor);
pub const DIR: Arg = Value(Format::Directory);
pub const OP: Arg = Value(Format::Operation);
pub const UNUSED: Arg = Value(Format::Unused);
pub const MODE: Arg = Value(Format::Mode);
pub const SIGNAL: Arg = Value(Format::Signal);
pub const CLOCK: Arg = Value(Format::Clock);
pub const AT_FLAGS: Arg = Value(Format::AtFlags);
pub const OPEN_FLAGS: Arg = Value(Format::OpenFlags);
pub const STATUS_FLAGS: Arg = Value(Format::StatusFlags);
pub const MSG_FLAGS: Arg = Value(Format::MessageFlags);
pub const PROTECTION: Arg = Value(Format::Protection);

/// A structure of so many bytes that `show` doesn't decode.
pub const fn opaque(access: Access, bytes: u16) -> Arg {
    Buffer(access, Fixed(bytes), Shape::Opaque)
}

/// A structure whose size is the argument with index `arg`.
pub const fn sized(access: Access, arg: u8) -> Arg {
    Buffer(access, Count { arg, unit: 1 }, Shape::Opaque)
}

/// Data that the kernel reads, whose length is the argument with index `arg`.
pub const fn given(arg: u8) -> Arg {
    Buffer(Read, Count { arg, unit: 1 }, Shape::Bytes)
}

/// Room for as many bytes as the argument with index `arg` says. The result says how many were written.
pub const fn filled(arg: u8, shape: Shape) -> Arg {
    Buffer(Write, Returned { arg, unit: 1 }, shape)
}

pub const fn file_handle(access: Access) -> Arg {
    Buffer(access, Described { head: 8, field: 0, unit: 1 }, Shape::Opaque)
}

macro_rules! structures {
    ($($name:ident: $bytes:literal $shape:ident,)*) => {$(
        pub const fn $name(access: Access) -> Arg {
            Buffer(access, Fixed($bytes), Shape::$shape)
        }
    )*};
}

structures! {
    int: 4 Ints,
    int_pair: 8 Ints,
    long: 8 Longs,
    epoll_event: 12 EpollEvent,
    flock: 32 FileLock,
    ifreq: 40 Opaque,
    rlimit: 16 Limit,
    rusage: 144 Opaque,
    sigaction: 32 SignalAction,
    sigevent: 64 Opaque,
    siginfo: 128 SignalInfo,
    sigset: 8 SignalSet,
    signal_stack: 24 SignalStack,
    stat: 144 Stat,
    statfs: 120 Opaque,
    termios: 36 Opaque,
    timespec: 16 Timespec,
    timespec_pair: 32 Timespec,
    timeval: 16 Timeval,
    timeval_pair: 32 Timeval,
    timex: 208 Opaque,
    winsize: 8 WindowSize,
}

/// What a row says unless it says otherwise.
pub const fn plain(number: u32, name: &'static str, args: &'static [Arg]) -> Call {
    Call { number, name, args, returns: Returns::Number, waits: Waits::Never, support: Support::Emulated }
}

pub const fn lower_case<const N: usize>(name: &str) -> [u8; N] {
    let mut letters = [0; N];
    letters.copy_from_slice(name.as_bytes());
    letters.make_ascii_lowercase();
    letters
}

/// The kernel's name for the call whose constant in `nr` is `$call`.
macro_rules! name_of {
    ($call:ident) => {
        const {
            const LETTERS: &[u8; stringify!($call).len()] = &lower_case(stringify!($call));
            let Ok(name) = str::from_utf8(LETTERS) else { unreachable!() };
            name
        }
    };
}

/// Defines `ROWS` and `nr` from lines of the form `NUMBER NAME(ARGUMENTS) FIELD: VALUE, ...;`.
macro_rules! calls {
    ($($number:literal $call:ident($($arg:expr),*) $($field:ident: $value:expr),*;)*) => {
        pub mod nr {
            $(pub const $call: u32 = $number;)*
        }

        pub static ROWS: &[crate::Call] =
            &[$(crate::Call { $($field: $value,)* ..plain($number, name_of!($call), &[$($arg),*]) }),*];
    };
}

/// Defines the variants of each call from lines of the form `KEY NAME(ARGUMENTS) FIELD: VALUE, ...;`, in any order.
macro_rules! variants {
    ($($call:ident { $($key:literal $name:ident($($arg:expr),*) $($field:ident: $value:expr),*;)* })*) => {$(
        pub static $call: &[super::Variant] = &super::sorted([$(super::Variant {
            key: $key,
            name: stringify!($name),
            call: crate::Call { $($field: $value,)* ..plain(crate::nr::$call, name_of!($call), &[$($arg),*]) },
        }),*]);
    )*};
}

pub(crate) use {calls, name_of, variants};
