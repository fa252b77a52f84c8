//! Stops come in bursts, and waking an idle processor costs more than handling one. So the tracer polls for a moment
//! after each stop, as long as that takes no time from anyone else.

use std::time::{Duration, Instant};

const POLL_FOR: Duration = Duration::from_micros(300);
const LOOK_EVERY: Duration = Duration::from_millis(2);

pub struct Polling {
    last_stop: Instant,
    last_look: Instant,
    processors: usize,
    is_free: bool,
}

impl Polling {
    pub fn new() -> Self {
        let processors = std::thread::available_parallelism().map_or(1, usize::from);
        Self { last_stop: Instant::now(), last_look: Instant::now(), processors, is_free: processors > 1 }
    }

    pub fn note_stop(&mut self) {
        self.last_stop = Instant::now();
    }

    pub fn deadline(&mut self) -> Instant {
        if self.last_stop.saturating_duration_since(self.last_look) >= LOOK_EVERY {
            self.last_look = self.last_stop;
            self.is_free = runnable_threads().is_some_and(|runnable| runnable <= self.processors);
        }
        if self.is_free { self.last_stop + POLL_FOR } else { self.last_stop }
    }
}

/// In the whole machine, the caller among them.
fn runnable_threads() -> Option<usize> {
    let load = std::fs::read_to_string("/proc/loadavg").ok()?;
    load.split([' ', '/']).nth(3)?.parse().ok()
}
