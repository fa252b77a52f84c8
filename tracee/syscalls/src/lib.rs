//! One row for each x86-64 system call: its arguments, the memory that the kernel reads and writes, whether it may
//! block, and how far it is supported. The stub, the recorder, the replayer and `show` all read it.
//!
//! The stub's build script compiles this crate with plain `rustc`, so it has no dependencies and no features.

#![no_std]

mod calls;
mod display;
mod notation;
mod row;
mod variants;

pub use calls::nr;
pub use display::{Format, Shape};
pub use row::*;

/// The row for a call with these arguments, or none if the number is unknown.
#[inline]
pub fn lookup(number: u32, args: &[u64; 6]) -> Option<&'static Call> {
    variants::select(number, args).map(|variant| &variant.call).or_else(|| calls::by_number(number))
}

/// The name of what a multiplexed call does with these arguments, such as `TCGETS` for an `ioctl`.
pub fn operation(number: u32, args: &[u64; 6]) -> Option<&'static str> {
    variants::select(number, args).map(|variant| variant.name)
}

/// One row for each call, by ascending number. That of a multiplexed call stands for its unlisted operations.
pub fn all() -> impl Iterator<Item = &'static Call> {
    (0..calls::LIMIT as u32).filter_map(calls::by_number)
}

/// The listed operations of a multiplexed call, each with the value that selects it and its name.
pub fn operations(number: u32) -> impl Iterator<Item = (u32, &'static str, &'static Call)> {
    let listed = variants::of(number, &[0; 6]).map_or(&[][..], |(listed, _)| listed);
    listed.iter().map(|variant| (variant.key, variant.name, &variant.call))
}

/// The row of the call with this name, in any letter case.
pub fn by_name(name: &str) -> Option<&'static Call> {
    all().find(|call| call.name.eq_ignore_ascii_case(name))
}
