//! What the stub asks of the tracer. A request is a system call that the seccomp filter stops: its number says what
//! is wanted, and it has up to six arguments and a result like any other.

macro_rules! requests {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(u64)]
        pub enum Request { $($(#[$doc])* $name,)* }

        impl Request {
            pub fn from_number(number: u64) -> Option<Self> {
                [$(Self::$name),*].get(number as usize).copied()
            }
        }
    };
}

requests! {
    /// The stub is set up after an exec. `(heap)`
    Started,
    /// A new process wants its own control segment in place of its parent's. `(stream, during replay)`
    Attach,
    /// The stub has met a state that it can't handle. `(line, file, length of file)`
    Panic,
    /// Describe the mapping at this address in `Control::clock`. `(address)`
    Region,
    /// The clocked engine can't run an instruction. `(address)`
    Untranslatable,
    /// The log is full.
    Drain,

    /// Deliver the pending signal to the program, whose registers are in a [`Frame`]. `(frame)`
    Deliver,
    /// Refill `Turn::chance`.
    Chance,
    /// Shared memory is about to be recorded: put the process in its domain. Returns whether there is one.
    /// `(address, length, protection, flags, fd, offset)`
    Share,
    /// Record that mapping. The arguments are those of `Share`.
    MappedShared,
    /// The same for a mapping of a file that nobody changes.
    Mapped,
    /// Memory has become executable. `(address, length, whether it is writable too)`
    Executable,
    /// A watched file is about to change: put the process in its domain. Returns whether there is one. `(fd)`
    WillChange,
    /// Record the file's length and a range of its content. `(fd, offset, length)`
    Changed,
    /// A call follows whose effect on memory is unknown. `(number, first argument, second argument)`
    WillCompare,
    /// Record what that call changed. `(whether it may have changed anything)`
    Compare,
    /// A facility was refused. `(number, first argument, second argument)`
    Refused,

    /// The feed is empty, or begins with a record for the tracer. Returns an [`answer`].
    Feed,
    /// The program is not where the feed's first record says. `(frame, entry)`
    Astray,
    /// Memory differs from what the feed's first record says.
    Mismatch,
    /// A call that replay performs has failed. `(number, result)`
    Failed,
    /// The thread is at the tick that `Watch` names, or before an instruction that may be of interest.
    /// `(frame, ticks, whether it is the latter, fs, gs)`
    Stop,
    /// A turn in a domain has ended while some process waits.
    Yielded,
}

/// Results of `Request::Feed`.
pub mod answer {
    pub const GO_ON: i64 = 0;
    /// Plus the number of the stream that the child is to replay.
    pub const FORK: i64 = 1;
}

/// In the place of a descriptor in `Request::Share`: the mapping comes from `shmat`, and `offset` is the segment's id.
pub const SYSTEM_V_SEGMENT: u64 = -2i64 as u64;

/// In the same place: an existing mapping has grown, and `offset` is its old length.
pub const GROWN_MAPPING: u64 = -3i64 as u64;

/// The kernel's `ERESTARTNOINTR`, as the result of a call that gave way to a signal before it began.
pub const ABORTED: i64 = -513;

/// A thread's registers while it is in the stub.
#[repr(C, align(16))]
#[derive(Clone, Copy)]
pub struct Frame {
    /// In the order of `Record::Registers`.
    pub registers: [u64; Frame::REGISTERS],
    /// The number of the call that the thread is in, or -1.
    pub call: u64,
    /// The address of the thread's `Seat::signal_pending`.
    pub signal_pending: u64,
    pub xmm: [[u8; 16]; 16],
}

impl Frame {
    pub const REGISTERS: usize = 18;
    pub const RAX: usize = 0;
    pub const RCX: usize = 1;
    pub const RDX: usize = 2;
    pub const RBX: usize = 3;
    pub const RSP: usize = 4;
    pub const R11: usize = 11;
    pub const RIP: usize = 16;
    pub const RFLAGS: usize = 17;
    /// rdi, rsi, rdx, r10, r8, r9.
    pub const ARGUMENTS: [usize; 6] = [7, 6, 2, 10, 8, 9];
}

/// The part of an XSAVE area that traces hold: x87, SSE, AVX and AVX-512.
pub const VECTOR_AREA_SIZE: usize = 2688;

/// `CLONE_FILES | CLONE_PTRACE | CLONE_PARENT | SIGCHLD`: replayed processes are the tracer's children, and share files.
pub const REPLAY_FORK_FLAGS: u64 = 0x400 | 0x2000 | 0x8000 | 17;

/// What replay passes on to `madvise`: DONTNEED, REMOVE, DONTFORK, DOFORK, HUGEPAGE, WIPEONFORK and KEEPONFORK.
pub const REPLAYED_ADVICE: [u64; 7] = [4, 9, 10, 11, 14, 18, 19];
