//! Presents a trace to people.

#![forbid(unsafe_code)]

pub mod show;
