//! The tree of processes.

use super::{Error, text};
use std::collections::HashMap;
use std::io::Write;
use trace::{Origin, RecordedId, Trace};

/// Deeper processes are indented no further, or a long chain would print a square of spaces.
const MAX_DEPTH: usize = 64;

#[derive(Clone, Default)]
struct Node {
    children: Vec<usize>,
    /// One for each exec.
    commands: Vec<String>,
}

pub fn print(trace: &Trace, out: &mut impl Write) -> Result<(), Error> {
    let (roots, nodes) = forest(trace);
    // For each ancestor, the children that are still to be printed.
    let mut levels = vec![&roots[..]];
    while let Some(siblings) = levels.last_mut() {
        let Some(&index) = siblings.split_off_first() else {
            levels.pop();
            continue;
        };
        let (process, node) = (&trace.processes()[index], &nodes[index]);
        let commands = if node.commands.is_empty() { "(fork)".into() } else { node.commands.join(" → ") };
        let end = match process.exit {
            Some((status, at)) => {
                format!("{} after {} s", text::status(status), text::seconds(at.saturating_sub(process.info.started)))
            }
            None => "still running".into(),
        };
        writeln!(out, "{}{} {commands}  [{end}]", branches(&levels[1..]), process.info.pid.0)?;
        levels.push(&node.children);
    }
    Ok(())
}

fn branches(levels: &[&[usize]]) -> String {
    let Some((own, outer)) = levels.split_last() else { return String::new() };
    let outer = outer.iter().take(MAX_DEPTH).map(|rest| if rest.is_empty() { "   " } else { "│  " });
    outer.chain([if own.is_empty() { "└─ " } else { "├─ " }]).collect()
}

/// The processes without a parent, and a node for each process.
fn forest(trace: &Trace) -> (Vec<usize>, Vec<Node>) {
    let processes = trace.processes();
    let (mut roots, mut nodes) = (Vec::new(), vec![Node::default(); processes.len()]);
    let mut with_pid: HashMap<RecordedId, Vec<usize>> = HashMap::new();
    for (index, process) in processes.iter().enumerate() {
        match process.info.parent.and_then(|pid| with_pid.get(&pid)?.last()) {
            Some(&parent) => nodes[parent].children.push(index),
            None => roots.push(index),
        }
        with_pid.entry(process.info.pid).or_default().push(index);
    }
    for (id, stream) in (0..).zip(trace.streams()) {
        // Pids can repeat: the stream belongs to the last such process that began before it.
        if let Origin::Exec { program, arguments } = &stream.origin
            && let Some(namesakes) = with_pid.get(&stream.pid)
            && let Some(&owner) = namesakes.iter().rfind(|&&index| processes[index].info.stream.0 <= id)
        {
            nodes[owner].commands.push(text::command(program, arguments));
        }
    }
    (roots, nodes)
}
