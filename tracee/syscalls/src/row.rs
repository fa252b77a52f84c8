//! What a row can say. "Read" and "write" are what the *kernel* does to the program's memory.

use crate::{Format, Shape};

#[derive(Clone, Copy, Debug)]
pub struct Call {
    pub number: u32,
    pub name: &'static str,
    pub args: &'static [Arg],
    pub returns: Returns,
    pub waits: Waits,
    pub support: Support,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arg {
    /// The kernel does not follow it as a pointer.
    Value(Format),
    /// A NUL-terminated string that the kernel reads.
    Text,
    /// A NULL-terminated array of such strings.
    TextList,
    /// A null pointer is always allowed, and stands for no memory.
    Buffer(Access, Size, Shape),
    /// An array of `iovec`, counted by the argument with index `count`. The result says how many bytes were moved.
    Vectors { access: Access, count: u8 },
    /// A `msghdr`. The result says how many bytes were moved.
    Message(Access),
    /// An array of `mmsghdr`, counted by the argument with index `count`. The result says how many were moved.
    Messages { access: Access, count: u8 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    /// Written only by a call that succeeds.
    Write,
    /// Read and written, or written also by a call that fails.
    Update,
}

/// `arg` is the index of another argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    Fixed(u16),
    /// `arg` items of `unit` bytes.
    Count {
        arg: u8,
        unit: u16,
    },
    /// Room for `arg` items of `unit` bytes, of which as many are used as the result says.
    Returned {
        arg: u8,
        unit: u16,
    },
    /// As `Returned` in bytes, after a header of `head` bytes.
    ReturnedAfter {
        arg: u8,
        head: u16,
    },
    /// `arg` points to a 32-bit length, which the kernel updates. The smaller of the two values counts.
    Pointed {
        arg: u8,
    },
    /// `arg` bits, in whole 64-bit words.
    Bits {
        arg: u8,
    },
    /// One byte for each page of `arg` bytes.
    Pages {
        arg: u8,
    },
    /// A header of `head` bytes, then as many items of `unit` bytes as its 32-bit field at `field` says before the call.
    Described {
        head: u16,
        field: u16,
        unit: u16,
    },
    /// The size that the ioctl request in `arg` encodes.
    Encoded {
        arg: u8,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Waits {
    /// It returns without anything else in the process having to run.
    Never,
    /// It may wait, unless the descriptor in its first argument is a regular file or a directory.
    OnDescriptor,
    /// It may wait for another thread, another process or the clock.
    Maybe,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Support {
    /// The row describes all its effects on the process. Replay takes them from the trace.
    Emulated,
    /// It changes the address space or the registers, so replay has to do something too.
    Performed,
    /// The row can't describe what it writes. The recorder finds out by comparing memory.
    Compared,
    /// It can't be recorded. The program gets this error number, as from a kernel without the facility.
    Refused(u16),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Returns {
    Number,
    Address,
    /// A descriptor that was not open before, or that now refers to something else.
    Descriptor,
    Never,
}
