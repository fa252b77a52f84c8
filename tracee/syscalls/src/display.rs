//! What arguments mean to a reader. Recording and replay don't depend on it, [`Shape::Bytes`] aside.

/// How `show` prints a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Signed, of 32 bits.
    Int,
    /// Signed, of 64 bits.
    Long,
    Size,
    Hex,
    Address,
    Descriptor,
    /// A descriptor or `AT_FDCWD`.
    Directory,
    /// Selects a variant of the call, and is printed as that variant's name.
    Operation,
    /// The kernel ignores it, but uses a later argument.
    Unused,
    Mode,
    /// A mode that counts only if the open flags before it create a file.
    CreationMode,
    Signal,
    AccessMode,
    AtFlags,
    Clock,
    CloneFlags,
    DescriptorFlags,
    Family,
    FutexOperation,
    LockOperation,
    MapFlags,
    MaskChange,
    MessageFlags,
    OpenFlags,
    Protection,
    RandomFlags,
    RemapFlags,
    Resource,
    SocketLevel,
    /// Its meaning depends on the level before it.
    SocketOption,
    SocketType,
    /// Open flags without an access mode.
    StatusFlags,
    UnlinkFlags,
    WaitOptions,
    Whence,
}

/// How `show` prints a buffer. One that holds several structures is printed as a list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// Data whose meaning is the program's business. Of what the kernel reads, only a prefix is stored.
    Bytes,
    /// A structure without a printer of its own.
    Opaque,
    /// A path or a name, which ends at a NUL if there is one.
    Text,
    Ints,
    Longs,
    CloneArgs,
    BitSet,
    EpollEvent,
    FileLock,
    Limit,
    PollRequest,
    SignalAction,
    SignalInfo,
    SignalSet,
    SignalStack,
    SocketAddress,
    Stat,
    Statx,
    SystemName,
    Timespec,
    Timeval,
    WaitStatus,
    WindowSize,
}
