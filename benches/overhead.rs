//! Times plain runs, recordings and replays, and prints their ratios as a Markdown table.
//!
//! `cargo bench --bench overhead -- [FILTER] [--scale N] [--runs N] [--engine clocked]`

use anyhow::{Context, Result, ensure};
use clap::Parser;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use wait_timeout::ChildExt;

const RR_LIKE: &str = env!("CARGO_BIN_EXE_rr-like");
const PROGRAMS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/programs");
const TIME_LIMIT: Duration = Duration::from_secs(600);

/// Its commands find their size in `$N`, and leave the directory as they found it.
struct Workload {
    name: &'static str,
    size: u32,
    setup: &'static str,
    command: &'static [&'static str],
}

const INTERPRET: &str = "import os
counts = {}
for n in range(int(os.environ['N'])):
    key = n * n % 4093
    counts[key] = counts.get(key, 0) + 1
print(len(counts))";

const DATABASE: &str = "import os, sqlite3
db = sqlite3.connect('log.db')
db.executescript('pragma synchronous=off; create table log(id integer primary key, line)')
for n in range(int(os.environ['N'])):
    with db: db.execute('insert into log(line) values (?)', ('entry %d ' % n * 8,))
os.unlink('log.db')";

const NUMBERS: &str = r#"awk "BEGIN { srand(1); while (n++ < $N) print int(rand() * 30000) * 7919 }" > numbers"#;

const QUERY: &str = "import os, sqlite3
sqlite3.connect(':memory:').executescript('''
create table t as with recursive c(n) as (select 1 union all select n + 1 from c where n < %s)
    select n, hex(n * 7919 %% 100003) word from c;
create index by_word on t(word);
select count(distinct word), sum(length(word)) from t''' % os.environ['N'])";

const SOURCES: &str = r#"for unit in $(seq $N); do
    echo '#include <stdlib.h>' > $unit.c
    for f in $(seq 20); do
        echo "long sum$f(char **s) { long t = $f; while (*s) t += t / $f + atol(*s++); return t; }" >> $unit.c
    done
    echo "all: $unit.o" >> Makefile
done"#;

const WORKLOADS: &[Workload] = &[
    Workload { name: "true", size: 1, setup: "", command: &["true"] },
    Workload { name: "compress", size: 600_000, setup: NUMBERS, command: &["sh", "-c", "xz -3 -T1 < numbers | cksum"] },
    Workload { name: "gzip", size: 600_000, setup: NUMBERS, command: &["sh", "-c", "gzip < numbers | cksum"] },
    Workload { name: "start_python", size: 1, setup: "", command: &["/usr/bin/python3", "-c", "pass"] },
    Workload { name: "query", size: 400_000, setup: "", command: &["/usr/bin/python3", "-c", QUERY] },
    Workload {
        name: "compile",
        size: 40,
        setup: SOURCES,
        command: &["sh", "-c", "cat *.c | awk '{ sub(/sum/, \"sum\" NR \"_\") } 1' | gcc -O2 -S -xc - -o /dev/null"],
    },
    Workload { name: "interpret", size: 5_000_000, setup: "", command: &["/usr/bin/python3", "-c", INTERPRET] },
    Workload {
        name: "copy_tree",
        size: 100,
        setup: "for d in $(seq $N); do mkdir -p tree/$d; seq ${d}00000 ${d}15000 | split -l 250 - tree/$d/; done",
        command: &["sh", "-c", "cp -r tree twin && rm -r twin"],
    },
    Workload {
        name: "small_calls",
        size: 500_000,
        setup: r#"gcc -O2 -Wall -Wextra -Werror "$PROGRAMS/small_calls.c""#,
        command: &["sh", "-c", "exec ./a.out $N"],
    },
    Workload { name: "database", size: 10_000, setup: "", command: &["/usr/bin/python3", "-c", DATABASE] },
    Workload {
        name: "build",
        size: 40,
        setup: SOURCES,
        command: &["sh", "-c", "make -s -j$(nproc) CFLAGS=-O2 && rm *.o"],
    },
    Workload { name: "spawn", size: 500, setup: "", command: &["sh", "-c", "for n in $(seq $N); do /bin/true; done"] },
    Workload {
        name: "ping_pong",
        size: 50_000,
        setup: r#"gcc -O2 -Wall -Wextra -Werror -pthread "$PROGRAMS/ping_pong.c""#,
        command: &["sh", "-c", "exec ./a.out $N"],
    },
];

#[derive(Parser)]
struct Options {
    /// Run only the workloads whose names contain this.
    #[arg(default_value = "")]
    filter: String,
    /// Multiply the size of each workload.
    #[arg(long, default_value_t = 1.0)]
    scale: f64,
    /// Report the best of this many runs.
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// Record with this engine.
    #[arg(long, default_value = "auto")]
    engine: String,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<()> {
    let options = Options::parse();
    // `cargo test --all-targets` also starts this program, in the debug profile.
    if !options.bench {
        return Ok(());
    }
    println!("| workload | plain | record | replay | record / plain | replay / plain | trace | recorder's memory |");
    println!("|---|--:|--:|--:|--:|--:|--:|--:|");
    for workload in WORKLOADS.iter().filter(|workload| workload.name.contains(&options.filter)) {
        println!("{}", measure(workload, &options).context(workload.name)?);
    }
    Ok(())
}

fn measure(workload: &Workload, options: &Options) -> Result<String> {
    let home = tempfile::tempdir()?;
    let bench = Bench { home: home.path(), size: (f64::from(workload.size) * options.scale).ceil() as u64 };
    let record = [&[RR_LIKE, "record", "--engine", &options.engine, "-o", "trace", "--"], workload.command].concat();
    bench.time(&["sh", "-ec", workload.setup])?;
    // This run also fills the file store, so the timed ones are those of someone who has recorded before.
    let memory = bench.peak_kibibytes(&record)?;

    let mut best = [f64::INFINITY; 3];
    for _ in 0..options.runs {
        fs::remove_dir_all(home.path().join("trace"))?;
        for (best, words) in best.iter_mut().zip([workload.command, &record, &[RR_LIKE, "replay", "trace"]]) {
            *best = best.min(bench.time(words)?.as_secs_f64() * 1000.0);
        }
    }
    let [plain, record, replay] = best;
    Ok(format!(
        "| {} | {plain:.1} ms | {record:.1} ms | {replay:.1} ms | {:.2} | {:.2} | {} KiB | {:.1} MiB |",
        workload.name,
        record / plain,
        replay / plain,
        own_bytes(&home.path().join("trace"))? / 1024,
        memory as f64 / 1024.0,
    ))
}

struct Bench<'a> {
    home: &'a Path,
    size: u64,
}

impl Bench<'_> {
    fn command(&self, words: &[&str]) -> Command {
        let mut command = Command::new(words[0]);
        command.args(&words[1..]).current_dir(self.home).stdin(Stdio::null()).stdout(Stdio::null());
        command.env("HOME", self.home).env("XDG_DATA_HOME", self.home);
        // Cargo's library path would slow down every exec.
        command.env("N", self.size.to_string()).env("PROGRAMS", PROGRAMS).env_remove("LD_LIBRARY_PATH");
        command
    }

    fn time(&self, words: &[&str]) -> Result<Duration> {
        let start = Instant::now();
        let mut child = self.command(words).spawn()?;
        let status = child.wait_timeout(TIME_LIMIT)?;
        let elapsed = start.elapsed();
        finish(child, status)?;
        Ok(elapsed)
    }

    /// Sampled, because `getrusage` would include the recorded processes.
    fn peak_kibibytes(&self, words: &[&str]) -> Result<u64> {
        let start = Instant::now();
        let mut child = self.command(words).spawn()?;
        let (mut peak, mut status) = (0, None);
        while status.is_none() && start.elapsed() < TIME_LIMIT {
            let report = fs::read_to_string(format!("/proc/{}/status", child.id()))?;
            let field = report.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
            peak = field.map_or(Ok(peak), |field| field.trim().parse())?;
            status = child.wait_timeout(Duration::from_millis(1))?;
        }
        finish(child, status)?;
        Ok(peak)
    }
}

fn finish(mut child: Child, status: Option<ExitStatus>) -> Result<()> {
    child.kill()?;
    let status = status.context("a command ran out of time")?;
    ensure!(status.success(), "a command ended with {status}");
    Ok(())
}

/// The size of a trace, without the files that it shares with the store.
fn own_bytes(path: &Path) -> Result<u64> {
    let metadata = fs::symlink_metadata(path)?;
    if metadata.is_dir() {
        return fs::read_dir(path)?.map(|entry| own_bytes(&entry?.path())).sum();
    }
    Ok(if metadata.nlink() == 1 { metadata.len() } else { 0 })
}
