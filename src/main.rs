//! The command line: one module for each subcommand.

use clap::{Parser, Subcommand};
use std::process::ExitCode;

/// The status for the tool's own errors, as `env` and `timeout` use it.
const TOOL_ERROR: u8 = 125;

#[derive(Parser)]
#[command(version, about)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {}

fn main() -> ExitCode {
    let _ = Arguments::try_parse();
    ExitCode::from(TOOL_ERROR)
}
