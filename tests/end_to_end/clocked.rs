//! The clocked engine: the hand-over, schedules, instrumentation and language runtimes.

use crate::round_trip::Case;
use crate::sandbox::{Sandbox, TOOL_ERROR, recording};
use std::collections::HashSet;

const HANDED_OVER: &str = "continues in the clocked engine";

fn with_scenario(program: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.compile(&format!("tests/programs/{program}.c"), &[]);
    sandbox
}

#[test]
fn only_a_process_that_must_is_handed_over() {
    for (scenario, expected) in
        [("timer_in_loop", 1), ("generated_time_stamp", 1), ("brief_spinning", 1), ("places_to_watch", 0)]
    {
        let sandbox = with_scenario("clock");
        sandbox.record(&["sh", "-c", &format!("./program {scenario}; true")]).success();
        assert_eq!(sandbox.on_trace(&["show"]).success().matches(HANDED_OVER).count(), expected, "{scenario}");
    }
}

#[test]
fn the_schedule_lists_each_preemption() {
    let sandbox = with_scenario("clock");
    sandbox.run(&recording(&["--engine", "clocked"], &["./program", "spinning_threads"])).success();
    let schedule = sandbox.on_trace(&["show", "--schedule"]).success();
    let threads: HashSet<_> = schedule.lines().map(|line| line.split_whitespace().nth(1).unwrap()).collect();
    assert_eq!(threads.len(), 2, "{schedule}");
    assert!(schedule.matches("preempted a thread at 0x").count() >= 10, "{schedule}");
    assert!(!schedule.contains("mmap"), "{schedule}");
}

#[test]
fn an_instruction_that_can_not_be_translated_is_named() {
    let sandbox = with_scenario("clock");
    sandbox.record(&["./program", "untranslatable"]).assert_failure(TOOL_ERROR, "000, whose bytes begin 48 cb");
}

/// Returns how many different outputs there were.
fn stress(program: &str, scenario: &str) -> usize {
    let sandbox = with_scenario(program);
    let outputs = (0..200).map(|seed| {
        let options = ["--engine", "clocked", "--time-slice", "40", "--seed", &seed.to_string()];
        let recorded = sandbox.run(&recording(&options, &["./program", scenario])).success();
        assert_eq!(sandbox.on_trace(&["replay"]).success(), recorded, "seed {seed}");
        std::fs::remove_dir_all(sandbox.trace()).unwrap();
        recorded
    });
    outputs.collect::<HashSet<_>>().len()
}

#[test]
fn tiny_slices_with_a_data_race() {
    assert!(stress("clock", "data_race") > 150);
}

#[test]
fn tiny_slices_with_spinning_threads() {
    assert!(stress("clock", "spinning_threads") > 150);
}

#[test]
fn tiny_slices_with_spinning_processes() {
    assert!(stress("clock", "spinning_processes") > 150);
}

#[test]
fn tiny_slices_with_a_mutex() {
    assert!(stress("threads", "mutex") > 150);
}

#[test]
fn tiny_slices_with_a_condition() {
    assert_eq!(stress("threads", "condition"), 1);
}

#[test]
fn a_replay_stops_at_addresses_accesses_and_moments() {
    let sandbox = with_scenario("clock");
    let printed = sandbox.record(&["./program", "places_to_watch"]).success();
    let [_, function, cell, thread_local, ..] = printed.split_whitespace().collect::<Vec<_>>()[..] else { panic!() };
    let reports = |options: &[&str]| {
        let replayed = sandbox.on_trace(&[&["replay"], options].concat());
        assert_eq!((replayed.status, &replayed.stdout), (0, &printed), "{}", replayed.stderr);
        replayed.stderr.lines().map(String::from).collect::<Vec<_>>()
    };

    let calls = reports(&["--break", function]);
    assert_eq!(calls.len(), 60);
    assert!(calls.iter().enumerate().all(|(round, line)| line.contains(&format!(" rdi={round:#x} "))), "{calls:#?}");
    for call in [&calls[0], &calls[41]] {
        assert_eq!(reports(&["--at", call.split(' ').nth(2).unwrap()]), std::slice::from_ref(call));
    }

    let accesses = reports(&["--watch", &format!("{cell}+1")]);
    let accesses: Vec<_> = accesses.iter().map(|line| line.splitn(6, ' ').last().unwrap()).collect();
    assert_eq!(accesses[accesses.len() - 4..][..3], [&format!("writes 8 bytes at {cell}"); 3]);
    assert!(accesses.last().unwrap().starts_with("reads 160 bytes"), "{accesses:#?}");
    let accesses = reports(&["--watch", &format!("{thread_local}+8")]);
    assert!(accesses.last().unwrap().ends_with(&format!("writes 8 bytes at {thread_local}")), "{accesses:#?}");
}

const PYTHON_THREADS: &str = "import threading
log = []
def count(name):
    for n in range(600000):
        if n % 50000 == 0: log.append(name)
threads = [threading.Thread(target=count, args=(name,)) for name in 'abc']
for action in 'start', 'join': [getattr(thread, action)() for thread in threads]
print('~', ''.join(log)); print(len(log))";

round_trips! {
    exceptions_and_openmp: Case::compiled("tests/programs/exceptions.cc")
        .built_with(&["-fopenmp", "-lstdc++"]).prints("3000\n"),
    python_threads: Case::python(PYTHON_THREADS).prints("36\n"),
}

#[test]
#[ignore = "needs Node"]
fn node_with_workers() {
    let script =
        "const work = 'let sum = 0; for (let i = 0; i < 3e7; i++) sum += Math.random(); console.log(\"~\", sum)';
        new (require('worker_threads').Worker)(work, {eval: true}).on('exit', () => console.log('ok')); eval(work)";
    Case::command(&["node", "-e", script]).prints("ok\n").round_trip(&[]);
}

#[test]
#[ignore = "needs a JDK"]
fn java() {
    let script = r#"echo 'class A { static int n; public static void main(String[] a) {
        java.util.stream.IntStream.range(0, 3000000).parallel().forEach(i -> n += ("" + i).length());
        System.out.println("~ " + n + "\nok"); } }' > A.java; java A.java"#;
    Case::bash(script).prints("ok\n").round_trip(&[]);
}

#[test]
#[ignore = "needs Go"]
fn go() {
    let script = r#"echo 'package main; import ("fmt"; "runtime"; "time"); var n int
        func main() { go func() { for { n++ } }(); time.Sleep(3e7); runtime.GC(); fmt.Println("~", n); fmt.Println("ok") }
        ' > a.go; go run a.go"#;
    Case::bash(script).prints("ok\n").round_trip(&[]);
}
