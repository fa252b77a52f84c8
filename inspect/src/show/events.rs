//! Prints steps as lines. A call takes one line, or two if something else is printed while it lasts.

use super::step::{Step, What};
use super::text::{self, call};
use super::timeline::Timeline;
use super::{Error, Filter};
use itertools::Itertools;
use std::io::{self, Write};
use std::iter;
use trace::{Trace, printable};

pub fn print(trace: &Trace, filter: &Filter, out: &mut impl Write) -> Result<(), Error> {
    let mut timeline = Timeline::new(trace, filter.streams(trace)?.into_iter(), filter.schedule);
    let mut steps = iter::from_fn(|| timeline.next_step().transpose()).filter_ok(|step| filter.admits(step)).peekable();
    while let Some(step) = steps.next().transpose()? {
        let text = match &step.what {
            What::CallBegins(begun) => {
                let ends_it = |next: &Step| (next.stream, next.position) == (step.stream, step.position);
                match steps.next_if(|next| next.as_ref().is_ok_and(ends_it)) {
                    Some(Ok(Step { what: What::CallEnds(ended), .. })) => call::whole(&ended),
                    _ => call::unfinished(begun),
                }
            }
            // Its beginning was left out, since it was not yet known to fail.
            What::CallEnds(ended) if filter.failed => call::whole(ended),
            What::CallEnds(ended) => call::resumed(ended),
            What::Instruction(special, values) => text::instruction(*special, values),
            What::Fault { signal, pc } => format!("--- {} raised at {pc:#x} ---", text::signal::name((*signal).into())),
            What::Interrupted { ticks, pc } => format!("--- interrupted at {pc:#x} after {ticks} ticks ---"),
            What::HandedOver => "--- continues in the clocked engine ---".into(),
            What::Runs { after, preempted: None } => format!("runs after event {after}"),
            What::Runs { after, preempted: Some((ticks, pc)) } => {
                format!("runs after event {after}, which preempted a thread at {pc:#x} after {ticks} ticks")
            }
            What::Turn { domain, number } => format!("has turn {number} on shared memory {domain}"),
            What::Signal(info) => format!("--- {} ---", text::signal::delivery(info)),
            What::Exit(status) => format!("+++ {} +++", text::status(*status)),
            What::Abandoned(reason) => format!("+++ recording abandoned: {} +++", printable(reason.as_bytes())),
            What::Starts(_) => continue,
        };
        line(&step, &text, out)?;
    }
    Ok(())
}

fn line(step: &Step, text: &str, out: &mut impl Write) -> io::Result<()> {
    let id = match step.position {
        Some(position) => format!("{}:{position}", step.stream.0),
        None => format!("{}:-", step.stream.0),
    };
    writeln!(out, "{:>8} {}/{} {id:<7} {text}", text::seconds(step.time), step.thread.pid.0, step.thread.tid.0)
}
