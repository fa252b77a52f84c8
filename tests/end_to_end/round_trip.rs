//! The check that most tests share: record, delete the program and its files, replay, compare.

use crate::sandbox::{Outcome, Running, Sandbox, recording, without_lines};

/// Makes four tests of each case. `plain` tells a wrong expectation from a wrong recorder.
macro_rules! round_trips {
    ($($name:ident: $case:expr,)*) => {$(
        mod $name {
            use super::*;

            #[test]
            fn plain() {
                $case.run_plainly();
            }

            #[test]
            fn fast_path() {
                $case.round_trip(&[]);
            }

            #[test]
            fn no_fast_path() {
                $case.round_trip(&["--no-fast-path"]);
            }

            #[test]
            fn clocked() {
                $case.round_trip(&["--engine", "clocked"]);
            }
        }
    )*};
}

/// A command and what it must do. Lines of its output that start with `~` may vary from run to run.
#[derive(Default)]
pub struct Case {
    source: Option<String>,
    flags: &'static [&'static str],
    /// Runs the recorder, or the plain command, which follows as its arguments.
    launcher: Vec<&'static str>,
    command: Vec<&'static str>,
    input: &'static str,
    stdout: &'static str,
    stderr_mention: &'static str,
    status: i32,
}

impl Case {
    pub fn command(words: &[&'static str]) -> Self {
        Self { command: words.to_vec(), ..Self::default() }
    }

    pub fn bash(script: &'static str) -> Self {
        Self::command(&["bash", "-ec", script])
    }

    pub fn python(script: &'static str) -> Self {
        Self::command(&["/usr/bin/python3", "-c", script])
    }

    pub fn compiled(source: &str) -> Self {
        Self { source: Some(source.to_owned()), ..Self::command(&["./program"]) }
    }

    /// A scenario of a program in `tests/programs`.
    pub fn scenario(program: &str, name: &'static str) -> Self {
        Self {
            command: vec!["./program", name],
            stdout: "ok\n",
            ..Self::compiled(&format!("tests/programs/{program}.c"))
        }
    }

    pub fn built_with(self, flags: &'static [&'static str]) -> Self {
        Self { flags, ..self }
    }

    /// `script` prepares the surroundings, then runs `"$@"`.
    pub fn launched_by(self, script: &'static str) -> Self {
        Self { launcher: vec!["bash", "-o", "pipefail", "-ec", script, "launcher"], ..self }
    }

    pub fn reading(self, input: &'static str) -> Self {
        Self { input, ..self }
    }

    pub fn prints(self, stdout: &'static str) -> Self {
        Self { stdout, ..self }
    }

    pub fn complains(self, stderr_mention: &'static str) -> Self {
        Self { stderr_mention, ..self }
    }

    pub fn exits(self, status: i32) -> Self {
        Self { status, ..self }
    }

    pub fn dies_of(self, signal: i32) -> Self {
        self.prints("").exits(128 + signal)
    }

    pub fn run_plainly(&self) {
        self.run(&Sandbox::new(), &self.command);
    }

    /// Returns what the program printed.
    pub fn round_trip(&self, options: &[&str]) -> String {
        let sandbox = Sandbox::new();
        let recorded = self.run(&sandbox, &recording(options, &self.command));
        sandbox.empty_work();
        for engine in ["auto", "clocked"] {
            let replayed = sandbox.on_trace(&["replay", "--engine", engine]);
            assert_eq!(replayed.of_program(), recorded.of_program(), "the {engine} replay said: {}", replayed.stderr);
        }
        assert_eq!(sandbox.work().read_dir().unwrap().count(), 0, "replay created files");
        recorded.stdout
    }

    fn run(&self, sandbox: &Sandbox, words: &[&str]) -> Outcome {
        if let Some(source) = &self.source {
            sandbox.compile(source, self.flags);
        }
        let outcome = Running::start(sandbox.command(&[&self.launcher, words].concat()), self.input).finish();
        let stable = without_lines(&outcome.stdout, "~");
        assert_eq!((outcome.status, stable.as_str()), (self.status, self.stdout), "{outcome:#?}");
        assert!(outcome.stderr.contains(self.stderr_mention), "{outcome:#?}");
        outcome
    }
}
