use crate::engine::Engine;
use anyhow::{Context, Result, bail};
use replayer::{Moment, Probe, Report, Settings};
use std::ops::Range;
use std::path::PathBuf;
use trace::{RecordedId, StreamId, Trace};

/// Make a recorded run happen again, and print its output
#[derive(clap::Args)]
pub struct Options {
    /// The trace [default: the latest]
    trace: Option<PathBuf>,
    /// Only this process; `show --processes` lists them
    #[arg(long, value_name = "PID")]
    process: Option<u32>,
    /// How the program's code runs
    #[arg(long, value_enum, default_value_t = Engine::Auto)]
    engine: Engine,
    /// Keep the recorded pace
    #[arg(long)]
    realtime: bool,
    /// Report the registers each time that the instruction at this address is reached
    #[arg(long = "break", value_name = "ADDRESS", value_parser = number)]
    addresses: Vec<u64>,
    /// Report each instruction that reads or writes this memory
    #[arg(long, value_name = "ADDRESS+LENGTH", value_parser = memory)]
    watch: Vec<Range<u64>>,
    /// Report the registers at this moment, as another report names it
    #[arg(long, value_name = "STREAM:EVENT:TICKS:PC", value_parser = moment)]
    at: Option<(StreamId, Moment)>,
}

pub fn run(options: Options) -> Result<u8> {
    let trace = Trace::open(&trace::catalog::resolve(options.trace)?)?;
    let (process, clocked) = (options.process.map(RecordedId), options.engine == Engine::Clocked);
    let is_reporting = options.at.is_some() || !options.addresses.is_empty() || !options.watch.is_empty();
    let mut report =
        Report { moment: options.at, addresses: options.addresses, memory: options.watch, out: std::io::stderr() };
    let probe = is_reporting.then_some(&mut report as &mut dyn Probe);
    Ok(replayer::replay(&trace, Settings { process, realtime: options.realtime, clocked }, probe)?.code())
}

fn number(text: &str) -> Result<u64> {
    clap_num::maybe_hex(text).map_err(anyhow::Error::msg)
}

fn memory(text: &str) -> Result<Range<u64>> {
    let (address, length) = text.split_once('+').context("give an address and a length, as in 0x404040+8")?;
    Ok(number(address)?..number(address)?.saturating_add(number(length)?))
}

fn moment(text: &str) -> Result<(StreamId, Moment)> {
    let [stream, event, ticks, pc] = text.split(':').map(number).collect::<Result<Vec<_>>>()?[..] else {
        bail!("give four numbers, as in 0:57:1200:0x401136");
    };
    Ok((StreamId(stream.try_into()?), Moment { event, ticks, pc }))
}
