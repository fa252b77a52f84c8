//! Instructions whose results a recording must store.

/// The general-purpose register that an instruction writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Destination {
    /// In the processor's order: 0 for rax, 1 for rcx, up to 15.
    pub register: u8,
    /// 2, 4 or 8.
    pub bytes: u8,
}

/// An instruction whose result is not a function of the process's state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Special {
    Cpuid,
    Rdtsc,
    Rdtscp,
    Xgetbv,
    Rdrand(Destination),
    Rdseed(Destination),
    Rdpid(Destination),
    /// With the register that holds the selector. Linux keeps the number of the processor in a segment's limit.
    Lsl(Destination, u8),
}

impl Special {
    /// The form in which traces store it and trampolines pass it to the stub.
    #[inline]
    pub fn to_bits(self) -> u32 {
        let with = |kind: u32, to: Destination| kind | u32::from(to.register) << 4 | u32::from(to.bytes) << 8;
        match self {
            Self::Cpuid => 0,
            Self::Rdtsc => 1,
            Self::Rdtscp => 2,
            Self::Xgetbv => 3,
            Self::Rdrand(to) => with(4, to),
            Self::Rdseed(to) => with(5, to),
            Self::Rdpid(to) => with(6, to),
            Self::Lsl(to, selector) => with(7, to) | u32::from(selector) << 12,
        }
    }

    #[inline]
    pub fn from_bits(bits: u32) -> Option<Self> {
        let to = Destination { register: (bits >> 4 & 15) as u8, bytes: (bits >> 8 & 15) as u8 };
        Some(match (bits & 15, bits >> 8) {
            (0, 0) => Self::Cpuid,
            (1, 0) => Self::Rdtsc,
            (2, 0) => Self::Rdtscp,
            (3, 0) => Self::Xgetbv,
            (4, 2 | 4 | 8) => Self::Rdrand(to),
            (5, 2 | 4 | 8) => Self::Rdseed(to),
            (6, 2 | 4 | 8) => Self::Rdpid(to),
            (7, rest @ ..0x100) if matches!(to.bytes, 2 | 4 | 8) => Self::Lsl(to, (rest >> 4) as u8),
            _ => return None,
        })
    }

    pub fn mnemonic(self) -> &'static str {
        match self {
            Self::Cpuid => "cpuid",
            Self::Rdtsc => "rdtsc",
            Self::Rdtscp => "rdtscp",
            Self::Xgetbv => "xgetbv",
            Self::Rdrand(_) => "rdrand",
            Self::Rdseed(_) => "rdseed",
            Self::Rdpid(_) => "rdpid",
            Self::Lsl(..) => "lsl",
        }
    }
}
