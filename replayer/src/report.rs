//! The simplest probe: it writes a line for each hit.

use crate::{Hit, Interest, Moment, Probe, Reason};
use anyhow::Result;
use std::io::Write;
use trace::StreamId;

pub struct Report<W> {
    pub moment: Option<(StreamId, Moment)>,
    /// These two hold in every stream.
    pub addresses: Vec<u64>,
    pub memory: Vec<std::ops::Range<u64>>,
    pub out: W,
}

impl<W: Write> Probe for Report<W> {
    fn interest(&mut self, stream: StreamId) -> Interest {
        let moment = self.moment.filter(|&(meant, _)| meant == stream).map(|(_, moment)| moment);
        Interest { moment, addresses: self.addresses.clone(), memory: self.memory.clone() }
    }

    fn hit(&mut self, hit: &Hit) -> Result<()> {
        const NAMES: &str = "rax rcx rdx rbx rsp rbp rsi rdi r8 r9 r10 r11 r12 r13 r14 r15";
        let Moment { event, ticks, pc } = hit.moment;
        for reason in hit.reasons {
            let what = match reason {
                Reason::Moment | Reason::Address => {
                    let registers =
                        NAMES.split(' ').zip(hit.registers).map(|(name, value)| format!("{name}={value:#x}"));
                    format!("has {}", registers.collect::<Vec<_>>().join(" "))
                }
                Reason::Access(access) => {
                    let (verb, length) =
                        (if access.is_write { "writes" } else { "reads" }, access.range.end - access.range.start);
                    format!("{verb} {length} bytes at {:#x}", access.range.start)
                }
            };
            self.out.write_all(
                format!("rr-like: at {}:{event}:{ticks}:{pc:#x} thread {} {what}\n", hit.stream.0, hit.thread.0)
                    .as_bytes(),
            )?;
        }
        Ok(())
    }
}
