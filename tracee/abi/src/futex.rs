use core::sync::atomic::AtomicU32;

/// Wakes whoever sleeps on a word of shared memory. The stub and the tracer make system calls in different ways.
pub type Wake = fn(&AtomicU32);
