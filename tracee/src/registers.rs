//! A stopped thread's general registers.

use stub_abi::Frame;

#[derive(Clone, Copy)]
pub struct Registers(pub libc::user_regs_struct);

impl Registers {
    /// The number of the call at which seccomp has stopped the thread.
    pub fn call(&self) -> u64 {
        self.0.orig_rax
    }

    pub fn arguments(&self) -> [u64; 6] {
        let words = self.words();
        Frame::ARGUMENTS.map(|index| words[index])
    }

    pub fn set_arguments(&mut self, arguments: &[u64]) {
        let mut words = self.words();
        Frame::ARGUMENTS.iter().zip(arguments).for_each(|(&index, &value)| words[index] = value);
        self.set_words(words);
    }

    /// The kernel then neither makes nor restarts the call that the thread is in.
    pub fn leave_call(&mut self) {
        self.0.orig_rax = u64::MAX;
    }

    /// In the order of a [`Frame`].
    pub fn words(mut self) -> [u64; Frame::REGISTERS] {
        self.places().map(|place| *place)
    }

    pub fn set_words(&mut self, words: [u64; Frame::REGISTERS]) {
        self.places().into_iter().zip(words).for_each(|(place, word)| *place = word);
    }

    #[rustfmt::skip]
    fn places(&mut self) -> [&mut u64; Frame::REGISTERS] {
        let libc::user_regs_struct {
            rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15, rip, eflags, ..
        } = &mut self.0;
        [rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15, rip, eflags]
    }
}
