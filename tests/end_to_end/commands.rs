//! The subcommands and their options.

use crate::round_trip::Case;
use crate::sandbox::{Sandbox, TOOL_ERROR};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, Instant};

/// Two shells below a third. Each prints its pid, and the second fails.
const FAMILY: &[&str] = &["sh", "-c", "sh -c 'echo $$'; sh -c 'echo $$; exit 37'; echo $$"];

#[test]
fn the_seed_decides_the_thread_order() {
    let order = |seed| Case::scenario("threads", "interleaving").round_trip(&["--seed", seed]);
    let first = order("1");
    assert_eq!(order("1"), first);
    assert!(["2", "3", "4"].into_iter().any(|seed| order(seed) != first));
}

#[test]
fn one_process_replays_alone() {
    let sandbox = Sandbox::new();
    let pids = sandbox.record(FAMILY).success();
    let second = pids.lines().nth(1).unwrap();
    let replayed = sandbox.on_trace(&["replay", "--process", second]);
    assert_eq!((replayed.status, replayed.stdout.trim()), (37, second));
    sandbox.on_trace(&["replay", "--process", "99999999"]).assert_failure(TOOL_ERROR, "99999999");
}

#[test]
fn realtime_replay_keeps_pauses() {
    let sandbox = Sandbox::new();
    sandbox.record(&["sh", "-c", "echo before; sleep 1; echo after"]).success();
    let start = Instant::now();
    assert_eq!(sandbox.on_trace(&["replay", "--realtime"]).success(), "before\nafter\n");
    assert!(start.elapsed() >= Duration::from_millis(900));
}

#[test]
fn record_names_the_daemon_that_it_waits_for() {
    let sandbox = Sandbox::new();
    let recorded = sandbox.record(&["sh", "-c", "setsid sleep 3 & sleep 0.5; exit 3"]);
    recorded.assert_failure(3, "sleep");
    assert!(recorded.stderr.to_lowercase().contains("waiting"), "{recorded:#?}");
    assert_eq!(sandbox.on_trace(&["replay"]).status, 3);
}

#[test]
fn show_prints_calls_processes_and_a_summary() {
    let sandbox = Sandbox::new();
    let pids = sandbox.record(FAMILY).success();
    let second = pids.lines().nth(1).unwrap();
    let events = sandbox.on_trace(&["show"]).success();
    assert!(events.contains(&format!("write(1, \"{second}\\n\"")) && events.contains("exit_group(37)"), "{events}");
    let tree = sandbox.on_trace(&["show", "--processes"]).success();
    assert!(pids.lines().all(|pid| tree.contains(pid)), "{tree}");
    assert!(tree.lines().any(|line| line.contains(second) && line.contains("37")), "{tree}");
    let summary = sandbox.on_trace(&["show", "--summary"]).success();
    assert!(summary.contains("libc"), "{summary}");
}

#[test]
fn unnamed_traces_are_numbered_listed_and_removed() {
    let sandbox = Sandbox::new();
    sandbox.tool(&["replay"]).assert_failure(TOOL_ERROR, "rr-like:");
    for word in ["older", "newer"] {
        sandbox.tool(&["record", "echo", word]).success();
    }
    let names = || -> Vec<String> {
        let listing = sandbox.tool(&["list"]).success();
        listing.split_whitespace().filter(|word| word.contains("echo-")).map(str::to_owned).collect()
    };
    let mut listed = names();
    listed.sort();
    assert_eq!(listed.len(), 2);
    assert_eq!(sandbox.tool(&["replay"]).success(), "newer\n");
    sandbox.tool(&["remove", &listed[1]]).success();
    assert_eq!(names(), listed[..1]);
    assert_eq!(sandbox.tool(&["replay"]).success(), "older\n");
}

#[test]
fn a_trace_is_private_and_needs_nothing_else() {
    let sandbox = Sandbox::new();
    sandbox.compile("tests/programs/entropy.c", &[]);
    let printed = sandbox.record(&["./program", "kernel_random"]).success();
    assert_eq!(fs::metadata(sandbox.trace()).unwrap().permissions().mode() & 0o777, 0o700);
    fs::write(sandbox.work().join("program"), "rebuilt in place").unwrap();

    let elsewhere = Sandbox::new();
    elsewhere.run(&["cp", "-r", sandbox.trace().to_str().unwrap(), elsewhere.trace().to_str().unwrap()]).success();
    drop(sandbox);
    for _ in 0..2 {
        assert_eq!(elsewhere.on_trace(&["replay"]).success(), printed);
    }
}

#[test]
fn replay_leaves_existing_files_alone() {
    let sandbox = Sandbox::new();
    sandbox.record(&["sh", "-c", "echo recorded > written; touch removed; rm removed"]).success();
    let files = ["written", "removed"].map(|name| sandbox.work().join(name));
    files.iter().for_each(|file| fs::write(file, "mine").unwrap());
    sandbox.on_trace(&["replay"]).success();
    assert_eq!(files.map(|file| fs::read_to_string(file).unwrap()), ["mine", "mine"]);
}
