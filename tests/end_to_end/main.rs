//! Real programs, recorded and replayed through the binary.

#[macro_use]
mod round_trip;
mod sandbox;

mod applications;
mod clocked;
mod commands;
mod faults;
mod scenarios;
mod terminal;
mod translator;
