//! What takes the space in a trace.

use super::{Error, text};
use bytesize::ByteSize;
use std::cmp::Reverse;
use std::collections::HashMap;
use std::io::{self, Write};
use trace::record::{self, MAX_RECORD, Record};
use trace::{Origin, StreamId, Trace, printable};

/// The rows of a table that get a line of their own.
const LARGEST: usize = 20;

#[derive(Default)]
struct Usage {
    bytes: u64,
    count: u64,
}

type Kinds = HashMap<&'static str, Usage>;

pub fn print(trace: &Trace, out: &mut impl Write) -> Result<(), Error> {
    let (mut kinds, mut streams) = (Kinds::new(), Vec::new());
    for (id, stream) in (0..).map(StreamId).zip(trace.streams()) {
        let count = measure(trace, id, &mut kinds)?;
        let bytes = trace.chunks(id).iter().map(|chunk| chunk.stored_size as u64).sum();
        let program = match &stream.origin {
            Origin::Exec { program, .. } => printable(program),
            Origin::Fork => "(fork)".into(),
        };
        streams.push((format!("{}: pid {} {program}", id.0, stream.pid.0), Usage { bytes, count }));
    }
    let files = trace.files().iter().map(|file| (printable(&file.path), Usage { bytes: file.size, count: 1 }));

    writeln!(out, "command    {}", text::command(b"", &trace.header().command))?;
    match trace.end() {
        Some((status, at)) => writeln!(out, "outcome    {} after {} s", text::status(status), text::seconds(at))?,
        None => writeln!(out, "outcome    cut short")?,
    }
    writeln!(out, "processes  {}", trace.processes().len())?;
    table(out, ["compressed", "events", "stream"], streams)?;
    let kinds = kinds.into_iter().map(|(name, usage)| (name.into(), usage));
    table(out, ["uncompressed", "count", "call or record"], kinds.collect())?;
    Ok(table(out, ["size", "count", "stored file"], files.collect())?)
}

/// Adds a stream's records to their kinds, and returns the number of its positions.
fn measure(trace: &Trace, stream: StreamId, kinds: &mut Kinds) -> Result<u64, Error> {
    let (mut records, mut scratch) = (trace.records(stream), vec![0; MAX_RECORD]);
    let (mut open_calls, mut slot, mut positions) = (HashMap::new(), 0, 0);
    while let Some(record) = records.next_record()? {
        positions += u64::from(record.is_position());
        // What a call brings with it counts as part of the call.
        let (own_kind, call) = (kind(&record), open_calls.get(&slot).copied());
        let whole = call.filter(|_| !record.is_position() && !is_bookkeeping(&record));
        let usage = kinds.entry(whole.unwrap_or(own_kind)).or_default();
        usage.bytes += record::encode(&record, &mut scratch) as u64;
        usage.count += u64::from(whole.is_none());
        match record {
            Record::Call { .. } => _ = open_calls.insert(slot, own_kind),
            Record::Return { .. } => _ = open_calls.remove(&slot),
            Record::Switch { slot: next, .. } => slot = next,
            _ => {}
        }
    }
    Ok(positions)
}

fn is_bookkeeping(record: &Record) -> bool {
    matches!(record, Record::Time { .. } | Record::Switch { .. } | Record::Turn { .. } | Record::Yield { .. })
}

fn kind(record: &Record) -> &'static str {
    match record {
        Record::Call { number, args, .. } => {
            syscall_table::lookup(*number, args).map_or("(unknown call)", |row| row.name)
        }
        Record::Instruction { special, .. } => special.mnemonic(),
        Record::Fault { .. } => "(faults)",
        Record::Time { .. } => "(time)",
        Record::Switch { .. } | Record::Turn { .. } | Record::Yield { .. } | Record::Moment { .. } => "(scheduling)",
        Record::Memory { .. } => "(memory outside calls)",
        Record::Registers { .. } | Record::Vectors { .. } => "(registers)",
        Record::Event { .. } => "(mappings, patches, signals)",
        _ => "(other)",
    }
}

fn table(out: &mut impl Write, [size, count, name]: [&str; 3], mut rows: Vec<(String, Usage)>) -> io::Result<()> {
    let sum = |rows: &[(String, Usage)]| Usage {
        bytes: rows.iter().fold(0, |sum, (_, usage)| usage.bytes.saturating_add(sum)),
        count: rows.iter().map(|(_, usage)| usage.count).sum(),
    };
    rows.sort_by(|(a, of_a), (b, of_b)| (Reverse(of_a.bytes), a).cmp(&(Reverse(of_b.bytes), b)));
    let total = sum(&rows);
    if rows.len() > LARGEST {
        let rest = rows.split_off(LARGEST);
        rows.push((format!("{} more", rest.len()), sum(&rest)));
    }
    rows.push(("total".into(), total));
    writeln!(out, "\n{size:>12} {count:>10}  {name}")?;
    rows.iter().try_for_each(|(name, usage)| {
        writeln!(out, "{:>12} {:>10}  {name}", ByteSize(usage.bytes).to_string(), usage.count)
    })
}
