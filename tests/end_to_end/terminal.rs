//! Interactive use, on a pseudo-terminal.

use crate::sandbox::{Sandbox, TIME_LIMIT, recording};
use rexpect::session::{PtySession, spawn_command};

const SHELL: &[&str] = &["env", "PS1=ready>", "bash", "--norc", "--noediting", "-i"];
/// Prints in capitals, so that its answers differ from an echo of the input.
const SHOUT: &[&str] = &["sed", "-u", r"s/.*/\U&/"];

struct Terminal(PtySession);

impl Terminal {
    fn with_shell(sandbox: &Sandbox, words: &[&str]) -> Self {
        let mut terminal = Self(spawn_command(sandbox.command(words), Some(TIME_LIMIT.as_millis() as u64)).unwrap());
        terminal.expect("ready>");
        terminal
    }

    #[track_caller]
    fn expect(&mut self, text: &str) {
        self.0.exp_string(text).unwrap();
    }

    #[track_caller]
    fn enter(&mut self, line: &str, answer: &str) {
        self.0.send_line(line).unwrap();
        self.expect(answer);
    }

    /// Starts a job that shouts, suspends and resumes it, interrupts it, and leaves the shell.
    fn control_job(&mut self, words: &[&str]) {
        let quoted: Vec<_> = words.iter().map(|word| format!("'{word}'")).collect();
        self.enter(&format!("{}\nfirst", quoted.join(" ")), "FIRST");
        self.0.send_control('z').unwrap();
        self.expect("Stopped");
        self.expect("ready>");
        self.enter("fg\nsecond", "SECOND");
        self.0.send_control('c').unwrap();
        self.expect("ready>");
        self.enter("echo status=$?; exit 5", "status=130");
        self.0.exp_eof().unwrap();
    }
}

#[test]
fn job_control_without_the_recorder() {
    Terminal::with_shell(&Sandbox::new(), SHELL).control_job(SHOUT);
}

#[test]
fn job_control_of_the_recorder() {
    for options in [&[][..], &["--no-fast-path"]] {
        let sandbox = Sandbox::new();
        Terminal::with_shell(&sandbox, SHELL).control_job(&recording(options, SHOUT));
        let replayed = sandbox.on_trace(&["replay"]);
        assert_eq!((replayed.status, replayed.stdout.as_str()), (130, "FIRST\nSECOND\n"), "{replayed:#?}");
    }
}

#[test]
fn job_control_inside_a_recording() {
    for options in [&[][..], &["--no-fast-path"]] {
        let sandbox = Sandbox::new();
        Terminal::with_shell(&sandbox, &recording(options, SHELL)).control_job(SHOUT);
        let replayed = sandbox.on_trace(&["replay"]);
        let printed = [&replayed.stdout[..], &replayed.stderr].concat();
        assert!(
            ["FIRST", "Stopped", "SECOND", "status=130"].iter().all(|text| printed.contains(text)),
            "{replayed:#?}"
        );
        assert_eq!(replayed.status, 5);
    }
}
