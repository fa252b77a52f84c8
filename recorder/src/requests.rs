//! Answers a thread that has stopped at a system call.

use crate::mappings::Wanted;
use crate::space::Stopped;
use anyhow::{Result, bail};
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{RngCore, SeedableRng};
use std::sync::atomic::Ordering::SeqCst;
use stub_abi::{CHANCE_WORDS, Request};
use tracee::Ask;

impl Stopped<'_> {
    pub fn called(&mut self) -> Result<()> {
        let registers = self.tid.registers()?;
        let Ask::Request(request) = registers.ask()? else {
            self.patch_call(registers.0.rip)?;
            return self.tid.divert_call(registers);
        };
        let arguments @ [first, second, third, ..] = registers.arguments();
        let mut answer = false;
        match request {
            Request::Attach => return self.tools.stub.attach(self.tid, registers, &self.space.control),
            Request::Panic => return Err(self.tid.panic_of_stub(arguments)),
            Request::Untranslatable => return Err(self.tid.untranslatable(first)),
            Request::Region => self.tid.describe_region(first, &self.space.control)?,
            Request::Started => self.started(first)?,
            Request::Deliver => self.deliver(first)?,
            Request::Chance => self.refill_chance(),
            Request::Share => answer = self.share(&Wanted::new(arguments))?,
            Request::Mapped | Request::MappedShared => {
                self.mapped(&Wanted::new(arguments), request == Request::MappedShared)?
            }
            Request::Executable => self.became_executable(first, second, third != 0)?,
            Request::WillChange => answer = self.will_change(first)?,
            Request::Changed => self.changed(first, second, third)?,
            Request::WillCompare => {
                self.tools.notices.compared(first, [second, third]);
                self.take_digests()?;
            }
            Request::Compare => self.record_changes(first != 0)?,
            Request::Refused => self.tools.notices.refused(first, [second, third]),
            _ => bail!("the program has overwritten the memory of rr-like"),
        }
        self.tid.answer(registers, answer.into())
    }

    /// Each stream draws from a sequence of its own, so that processes don't disturb each other's schedules.
    fn refill_chance(&mut self) {
        let generator = self.space.generator.get_or_insert_with(|| {
            let mut generator = ChaCha8Rng::seed_from_u64(self.tools.seed);
            generator.set_stream(self.space.stream.id.0.into());
            generator.into()
        });
        let turn = &self.space.control.turn;
        turn.chance.iter().for_each(|word| word.store(generator.next_u32(), SeqCst));
        turn.chance_left.store(CHANCE_WORDS as u32, SeqCst);
    }
}
