//! What the stub and its tracer agree on: fixed addresses, shared memory, and the requests between them.
//!
//! A traced program can scribble on all of this memory, so the tracer bounds every index and length that it reads.

#![no_std]

mod baton;
mod clock;
mod control;
mod feed;
mod futex;
pub mod layout;
mod log;
mod request;
mod turn;

pub use baton::*;
pub use clock::*;
pub use control::*;
pub use feed::*;
pub use futex::*;
pub use log::*;
pub use request::*;
pub use turn::*;
