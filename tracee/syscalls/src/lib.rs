//! One row for each x86-64 system call: its arguments, the memory that the kernel reads and writes, whether it may
//! block, and how far it is supported. The stub, the recorder, the replayer and `show` all read it.

#![no_std]

mod row;

pub use row::*;
