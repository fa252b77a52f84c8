//! A temporary home in which commands run under a time limit.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use tempfile::{NamedTempFile, TempDir};

pub const RR_LIKE: &str = env!("CARGO_BIN_EXE_rr-like");
pub const TOOL_ERROR: i32 = 125;
pub const TIME_LIMIT: Duration = Duration::from_secs(60);

pub struct Sandbox {
    home: TempDir,
}

impl Sandbox {
    pub fn new() -> Self {
        let sandbox = Self { home: TempDir::new().unwrap() };
        fs::create_dir(sandbox.work()).unwrap();
        sandbox
    }

    /// The working directory of every command.
    pub fn work(&self) -> PathBuf {
        self.home.path().join("work")
    }

    /// Where [`Self::record`] puts its trace.
    pub fn trace(&self) -> PathBuf {
        self.home.path().join("trace")
    }

    pub fn empty_work(&self) {
        fs::remove_dir_all(self.work()).unwrap();
        fs::create_dir(self.work()).unwrap();
    }

    pub fn command(&self, words: &[&str]) -> Command {
        let mut command = Command::new(words[0]);
        command.args(&words[1..]).current_dir(self.work()).env_clear();
        command.env("HOME", self.home.path()).env("XDG_DATA_HOME", self.home.path().join("data"));
        // The leak checker attaches with ptrace, which a traced process can't allow.
        command.envs([("PATH", "/usr/local/bin:/usr/bin:/bin"), ("TERM", "dumb")]);
        command
    }

    pub fn run(&self, words: &[&str]) -> Outcome {
        Running::start(self.command(words), "").finish()
    }

    pub fn tool(&self, arguments: &[&str]) -> Outcome {
        self.run(&[&[RR_LIKE], arguments].concat())
    }

    pub fn record(&self, words: &[&str]) -> Outcome {
        self.run(&recording(&[], words))
    }

    /// Runs a subcommand on the trace.
    pub fn on_trace(&self, arguments: &[&str]) -> Outcome {
        self.tool(&[arguments, &[TRACE]].concat())
    }

    /// Builds `./program` from a file of this repository.
    pub fn compile(&self, source: &str, flags: &[&str]) {
        let standard = if source.ends_with(".c") { "-std=gnu2x" } else { "-std=c++17" };
        let source = repository_file(source);
        self.run(
            &[&["gcc", standard, "-O1", "-Wall", "-Wextra", "-Werror", "-pthread", "-o", "program", &source], flags]
                .concat(),
        )
        .success();
    }
}

/// The trace, seen from the working directory.
const TRACE: &str = "../trace";

/// The command that records `words` into the sandbox's trace.
pub fn recording<'a>(options: &[&'a str], words: &[&'a str]) -> Vec<&'a str> {
    [&[RR_LIKE, "record", "-o", TRACE], options, &["--"], words].concat()
}

pub fn repository_file(path: &str) -> String {
    format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))
}

#[track_caller]
pub fn eventually<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + TIME_LIMIT;
    loop {
        if let Some(result) = attempt() {
            return result;
        }
        assert!(Instant::now() < deadline, "timed out waiting for {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// A command whose output goes to files, so that no descendant can keep a test waiting. Killed when dropped.
pub struct Running {
    child: Child,
    description: String,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Running {
    pub fn start(mut command: Command, input: &str) -> Self {
        let (stdout, stderr) = (NamedTempFile::new().unwrap(), NamedTempFile::new().unwrap());
        command.stdin(Stdio::piped()).stdout(File::create(&stdout).unwrap()).stderr(File::create(&stderr).unwrap());
        let mut child = command.spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        Self { child, description: format!("{:?}", command.get_args()), stdout, stderr }
    }

    pub fn printed(&self) -> String {
        text(self.stdout.path())
    }

    pub fn kill(&mut self) {
        self.child.kill().unwrap();
    }

    pub fn finish(&mut self) -> Outcome {
        let status = eventually(&self.description, || self.child.try_wait().unwrap());
        let status = status.code().or(status.signal().map(|signal| 128 + signal)).unwrap();
        Outcome { status, stdout: self.printed(), stderr: text(self.stderr.path()) }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
        if std::thread::panicking() {
            eprintln!("{} printed:\n{}{}", self.description, self.printed(), text(self.stderr.path()));
        }
    }
}

fn text(path: &Path) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned()
}

#[derive(Debug, PartialEq)]
pub struct Outcome {
    /// As a shell reports it.
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    /// Its stdout, if it succeeded.
    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!(self.status, 0, "{self:#?}");
        self.stdout
    }

    #[track_caller]
    pub fn assert_failure(&self, status: i32, mention: &str) {
        assert!(self.status == status && self.stderr.contains(mention), "expected {status} and {mention:?}: {self:#?}");
    }

    /// Without the tool's own words.
    pub fn of_program(&self) -> Self {
        Self { status: self.status, stdout: self.stdout.clone(), stderr: without_lines(&self.stderr, "rr-like:") }
    }
}

pub fn without_lines(text: &str, prefix: &str) -> String {
    text.split_inclusive('\n').filter(|line| !line.starts_with(prefix)).collect()
}
