//! The command line: one module for each subcommand.

mod engine;
mod list;
mod record;
mod remove;
mod replay;
mod show;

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
enum Command {
    Record(record::Options),
    Replay(replay::Options),
    Show(show::Options),
    List(list::Options),
    Remove(remove::Options),
}

fn main() -> ExitCode {
    let arguments = match Arguments::try_parse() {
        Ok(arguments) => arguments,
        Err(usage) => {
            let _ = usage.print();
            return ExitCode::from(if usage.use_stderr() { TOOL_ERROR } else { 0 });
        }
    };
    let outcome = match arguments.command {
        Command::Record(options) => record::run(options),
        Command::Replay(options) => replay::run(options),
        Command::Show(options) => show::run(options),
        Command::List(options) => list::run(options),
        Command::Remove(options) => remove::run(options),
    };
    ExitCode::from(outcome.unwrap_or_else(|error| {
        eprintln!("rr-like: {error:#}");
        TOOL_ERROR
    }))
}
