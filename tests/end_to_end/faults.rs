//! Bad input, damaged traces and recordings that end early.

use crate::sandbox::{Outcome, Running, Sandbox, TOOL_ERROR, eventually, recording, repository_file};
use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::time::Duration;

#[test]
fn programs_that_can_not_start_get_the_shells_statuses() {
    Sandbox::new().record(&["./absent"]).assert_failure(127, "absent");
    Sandbox::new().record(&["absent-from-path"]).assert_failure(127, "absent-from-path");
    let sandbox = Sandbox::new();
    fs::write(sandbox.work().join("notes"), "").unwrap();
    sandbox.record(&["./notes"]).assert_failure(126, "notes");
    assert!(!sandbox.trace().exists());
}

#[test]
fn a_32_bit_program_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.run(&["as", "--32", "-o", "old.o", &repository_file("tests/programs/exit32.s")]).success();
    sandbox.run(&["ld", "-m", "elf_i386", "-o", "old", "old.o"]).success();
    sandbox.record(&["./old"]).assert_failure(TOOL_ERROR, "32-bit");
}

#[test]
fn a_setuid_program_is_explained() {
    const NOBODY: u32 = 65534;
    let sandbox = Sandbox::new();
    let program = sandbox.work().join("privileged");
    sandbox.run(&["cp", "/bin/true", "privileged"]).success();
    if fs::metadata(&program).unwrap().uid() == 0 {
        chown(&program, Some(NOBODY), None).unwrap();
    }
    fs::set_permissions(&program, Permissions::from_mode(0o4755)).unwrap();
    let recorded = sandbox.record(&["./privileged"]);
    assert!(recorded.stderr.contains("setuid"), "{recorded:#?}");
}

#[test]
fn a_trace_is_never_overwritten() {
    let sandbox = Sandbox::new();
    sandbox.record(&["echo", "first"]).success();
    sandbox.record(&["touch", "ran"]).assert_failure(TOOL_ERROR, "trace");
    assert!(!sandbox.work().join("ran").exists());
    assert_eq!(sandbox.on_trace(&["replay"]).success(), "first\n");
}

#[test]
fn other_files_are_not_taken_for_traces() {
    let sandbox = Sandbox::new();
    let notes = sandbox.work().join("folder/notes");
    fs::create_dir(notes.parent().unwrap()).unwrap();
    fs::write(&notes, "mine").unwrap();
    for path in ["./folder", "./folder/notes"] {
        for subcommand in ["replay", "show", "remove"] {
            sandbox.tool(&[subcommand, path]).assert_failure(TOOL_ERROR, "folder");
        }
        sandbox.tool(&["record", "-o", path, "true"]).assert_failure(TOOL_ERROR, "folder");
    }
    sandbox.tool(&["replay", "./absent"]).assert_failure(TOOL_ERROR, "absent");
    assert_eq!(fs::read_to_string(notes).unwrap(), "mine");
}

#[track_caller]
fn assert_stops_early(replayed: &Outcome, printed: &str) {
    replayed.assert_failure(TOOL_ERROR, "rr-like:");
    assert!(printed.starts_with(&replayed.stdout), "{replayed:#?}");
}

/// Damages each file of a trace in turn. Replay must refuse it or be unaffected.
fn survives(damage: fn(&mut Vec<u8>)) {
    let sandbox = Sandbox::new();
    let printed = sandbox.record(&["sh", "-c", "date +%N; echo $$"]).success();
    let mut refusals = 0;
    for file in sandbox.run(&["find", sandbox.trace().to_str().unwrap(), "-type", "f", "-size", "+0"]).success().lines()
    {
        // Moved aside, because it may be a link into the store.
        let intact = sandbox.work().join("intact");
        fs::rename(file, &intact).unwrap();
        let mut bytes = fs::read(&intact).unwrap();
        damage(&mut bytes);
        fs::write(file, bytes).unwrap();
        let replayed = sandbox.on_trace(&["replay"]);
        if (replayed.status, &replayed.stdout) != (0, &printed) {
            assert_stops_early(&replayed, &printed);
            refusals += 1;
        }
        let shown = sandbox.on_trace(&["show"]);
        assert!([0, TOOL_ERROR].contains(&shown.status), "{file}: {}", shown.stderr);
        fs::rename(&intact, file).unwrap();
    }
    assert!(refusals > 0);
}

#[test]
fn a_flipped_bit_is_noticed() {
    survives(|bytes| {
        let middle = bytes.len() / 2;
        bytes[middle] ^= 4;
    });
}

#[test]
fn truncation_is_noticed() {
    survives(|bytes| bytes.truncate(bytes.len() / 2));
    survives(Vec::clear);
}

#[test]
fn foreign_contents_are_noticed() {
    survives(|bytes| bytes.fill(0xff));
}

fn is_alive(pid: &str) -> bool {
    fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

#[test]
fn a_killed_recorder_leaves_a_prefix_and_no_process() {
    // After the pids, the shell blocks: what it did last must reach the disk without any further event.
    let script = "sleep 100 & echo $! $$; wait";
    for options in [&[][..], &["--no-fast-path"]] {
        let sandbox = Sandbox::new();
        let mut recorder = Running::start(sandbox.command(&recording(options, &["sh", "-c", script])), "");
        let pids = eventually("the pids", || Some(recorder.printed()).filter(|printed| printed.ends_with('\n')));
        std::thread::sleep(Duration::from_secs(3));
        recorder.kill();
        recorder.finish();
        eventually("the processes to end", || (!pids.split_whitespace().any(is_alive)).then_some(()));
        let replayed = sandbox.on_trace(&["replay"]);
        assert_stops_early(&replayed, &pids);
        assert_eq!(replayed.stdout, pids);
    }
}

#[test]
fn a_full_disk_leaves_a_prefix() {
    let sandbox = Sandbox::new();
    sandbox.compile("tests/programs/descriptors.c", &[]);
    let limited = ["prlimit", "--fsize=33554432"];
    let recorded = sandbox.run(&[&limited, &recording(&[], &["./program", "much_random_data"])[..]].concat());
    recorded.assert_failure(TOOL_ERROR, "rr-like:");
    let replayed = sandbox.on_trace(&["replay"]);
    assert_stops_early(&replayed, &recorded.stdout);
    assert!(!replayed.stdout.is_empty());
}

#[test]
fn a_newer_trace_is_refused() {
    const VERSION_OFFSET: usize = 8;
    let sandbox = Sandbox::new();
    sandbox.record(&["true"]).success();
    let path = sandbox.trace().join("header");
    let mut header = fs::read(&path).unwrap();
    header[VERSION_OFFSET] += 1;
    fs::write(path, header).unwrap();
    sandbox.on_trace(&["replay"]).assert_failure(TOOL_ERROR, "newer");
}

#[test]
fn forbidden_ptrace_is_explained() {
    let sandbox = Sandbox::new();
    sandbox.compile("tests/programs/no_ptrace.c", &[]);
    let recorded = sandbox.run(&[&["./program"], &recording(&[], &["touch", "ran"])[..]].concat());
    recorded.assert_failure(TOOL_ERROR, "--cap-add=SYS_PTRACE");
    assert!(!sandbox.trace().exists() && !sandbox.work().join("ran").exists());
}

#[test]
fn a_divergence_names_the_event_and_both_calls() {
    let sandbox = Sandbox::new();
    sandbox.compile("tests/programs/unusual.c", &[]);
    sandbox.record(&["./program", "unrecorded_change"]).success();
    let shown = sandbox.on_trace(&["show", "--call", "getpid"]).success();
    let [_, thread, event, ..] = shown.split_whitespace().collect::<Vec<_>>()[..] else { panic!("{shown}") };
    let (pid, tid) = thread.split_once('/').unwrap();
    let replayed = sandbox.on_trace(&["replay"]);
    replayed.assert_failure(TOOL_ERROR, &format!("event {event}, in thread {tid} of process {pid}"));
    replayed.assert_failure(TOOL_ERROR, "expected getpid(), found getppid()");
    assert_eq!(replayed.stdout, "");
}

#[test]
fn replayed_code_is_confined() {
    let sandbox = Sandbox::new();
    let target = sandbox.work().join("made");
    sandbox.compile("tests/programs/unusual.c", &["-mno-red-zone"]);
    sandbox.record(&["env", &format!("TARGET={}", target.display()), "./program", "call_through_the_stub"]).success();
    fs::remove_dir(&target).unwrap();
    sandbox.on_trace(&["replay"]).assert_failure(TOOL_ERROR, "jumped into the code of rr-like");
    assert!(!target.exists());
}

#[test]
fn a_divergence_names_a_file_that_others_could_change() {
    let sandbox = Sandbox::new();
    sandbox.compile("tests/programs/memory.c", &[]);
    let mut recorder = Running::start(sandbox.command(&recording(&[], &["./program", "changed_from_outside"])), "");
    eventually("the mapping", || recorder.printed().contains("mapped").then_some(()));
    fs::File::options().write(true).open(sandbox.work().join("mailbox")).unwrap().write_all(b"1").unwrap();
    recorder.finish().success();
    sandbox.on_trace(&["replay"]).assert_failure(TOOL_ERROR, "/mailbox");
}
