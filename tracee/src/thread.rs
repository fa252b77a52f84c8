//! One traced thread, as ptrace and /proc show it. Signals are numbers, because nix has no real-time ones.

use crate::Registers;
use nix::errno::Errno;
use nix::sys::ptrace;
use nix::sys::uio::{RemoteIoVec, process_vm_readv, process_vm_writev};
use nix::unistd::Pid;
use std::fs::File;
use std::io::{self, IoSlice, IoSliceMut};
use std::path::PathBuf;
use std::ptr;
use stub_abi::VECTOR_AREA_SIZE;

/// A real thread of this run, as opposed to a `RecordedId`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Tid(pub i32);

/// A `siginfo_t`.
#[derive(Clone, Copy)]
#[repr(C, align(8))]
pub struct SignalInfo(pub [u8; 128]);

impl SignalInfo {
    pub fn signal(&self) -> i32 {
        i32::from_le_bytes(self.field(0))
    }

    pub fn code(&self) -> i32 {
        i32::from_le_bytes(self.field(8))
    }

    pub fn sender(&self) -> Tid {
        Tid(i32::from_le_bytes(self.field(16)))
    }

    pub fn address(&self) -> u64 {
        u64::from_le_bytes(self.field(16))
    }

    /// For a fault whose address is that of its instruction.
    pub fn move_address(&mut self, from: u64, to: u64) {
        if self.address() == from {
            self.0[16..24].copy_from_slice(&to.to_le_bytes());
        }
    }

    /// Whether the thread's own instruction raised it.
    pub fn is_fault(&self) -> bool {
        use libc::{SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP};
        matches!(self.signal(), SIGILL | SIGTRAP | SIGBUS | SIGFPE | SIGSEGV) && self.code() > 0
    }

    fn field<const N: usize>(&self, offset: usize) -> [u8; N] {
        std::array::from_fn(|index| self.0[offset + index])
    }
}

impl Tid {
    pub(crate) fn pid(self) -> Pid {
        Pid::from_raw(self.0)
    }

    pub fn proc(self, entry: &str) -> PathBuf {
        format!("/proc/{}/{entry}", self.0).into()
    }

    /// Zero for no signal.
    pub fn resume(self, signal: i32) -> nix::Result<()> {
        self.command(libc::PTRACE_CONT, signal)
    }

    pub fn step(self, signal: i32) -> nix::Result<()> {
        self.command(libc::PTRACE_SINGLESTEP, signal)
    }

    /// Leaves it stopped until a SIGCONT comes.
    pub fn listen(self) -> nix::Result<()> {
        self.command(libc::PTRACE_LISTEN, 0)
    }

    pub fn interrupt(self) -> nix::Result<()> {
        ptrace::interrupt(self.pid())
    }

    /// False once it has been killed, which can happen in any stop.
    pub fn is_stopped(self) -> bool {
        ptrace::getevent(self.pid()).is_ok()
    }

    /// The child of a fork, or the thread that called exec.
    pub fn other_party(self) -> nix::Result<Tid> {
        ptrace::getevent(self.pid()).map(|tid| Tid(tid as i32))
    }

    pub fn send(self, signal: i32) -> nix::Result<()> {
        // SAFETY: no memory is involved.
        Errno::result(unsafe { libc::syscall(libc::SYS_tkill, self.0, signal) }).map(drop)
    }

    pub fn send_to_process(self, signal: i32) -> nix::Result<()> {
        // SAFETY: no memory is involved.
        Errno::result(unsafe { libc::kill(self.0, signal) }).map(drop)
    }

    pub fn registers(self) -> nix::Result<Registers> {
        ptrace::getregs(self.pid()).map(Registers)
    }

    pub fn set_registers(self, registers: &Registers) -> nix::Result<()> {
        ptrace::setregs(self.pid(), registers.0)
    }

    /// The beginning of its XSAVE area, marked as holding only the components that traces do.
    pub fn vectors(self) -> nix::Result<Vec<u8>> {
        const NT_X86_XSTATE: usize = 0x202;
        const COMPONENTS_IN_USE: std::ops::Range<usize> = 512..520;
        let mut area = vec![0u8; VECTOR_AREA_SIZE];
        let mut vector = libc::iovec { iov_base: area.as_mut_ptr().cast(), iov_len: area.len() };
        // SAFETY: the request fills the buffer that the vector describes.
        unsafe { self.transfer(libc::PTRACE_GETREGSET, NT_X86_XSTATE, &mut vector) }?;
        area[COMPONENTS_IN_USE][1..].fill(0);
        area.truncate(vector.iov_len);
        Ok(area)
    }

    pub fn set_xmm(self, xmm: &[u8]) -> nix::Result<()> {
        let mut state = ptrace::getregset::<ptrace::regset::NT_PRFPREG>(self.pid())?;
        let words = xmm.as_chunks().0;
        state.xmm_space = std::array::from_fn(|index| u32::from_le_bytes(words[index]));
        ptrace::setregset::<ptrace::regset::NT_PRFPREG>(self.pid(), state)
    }

    pub fn signal_info(self) -> nix::Result<SignalInfo> {
        let mut info = SignalInfo([0; 128]);
        // SAFETY: the request writes a `siginfo_t`.
        unsafe { self.transfer(libc::PTRACE_GETSIGINFO, 0, &mut info) }.map(|()| info)
    }

    pub fn set_signal_info(self, mut info: SignalInfo) -> nix::Result<()> {
        // SAFETY: the request reads a `siginfo_t`.
        unsafe { self.transfer(libc::PTRACE_SETSIGINFO, 0, &mut info) }
    }

    /// In a call such as `ppoll` this is the mask that holds after the call.
    pub fn signal_mask(self) -> nix::Result<u64> {
        let mut mask = 0u64;
        // SAFETY: the request writes eight bytes.
        unsafe { self.transfer(libc::PTRACE_GETSIGMASK, size_of::<u64>(), &mut mask) }.map(|()| mask)
    }

    pub fn set_signal_mask(self, mut mask: u64) -> nix::Result<()> {
        // SAFETY: the request reads eight bytes.
        unsafe { self.transfer(libc::PTRACE_SETSIGMASK, size_of::<u64>(), &mut mask) }
    }

    pub fn read(self, address: u64, length: usize) -> nix::Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        let remote = [RemoteIoVec { base: address as usize, len: length }];
        let done = process_vm_readv(self.pid(), &mut [IoSliceMut::new(&mut bytes)], &remote)?;
        if done == length { Ok(bytes) } else { Err(Errno::EFAULT) }
    }

    pub fn read_words<const N: usize>(self, address: u64) -> nix::Result<[u64; N]> {
        let bytes = self.read(address, 8 * N)?;
        Ok(std::array::from_fn(|index| u64::from_le_bytes(bytes.as_chunks().0[index])))
    }

    pub fn write(self, address: u64, bytes: &[u8]) -> nix::Result<()> {
        let remote = [RemoteIoVec { base: address as usize, len: bytes.len() }];
        let done = process_vm_writev(self.pid(), &[IoSlice::new(bytes)], &remote)?;
        if done == bytes.len() { Ok(()) } else { Err(Errno::EFAULT) }
    }

    pub fn write_words(self, address: u64, words: &[u64]) -> nix::Result<()> {
        self.write(address, &words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>())
    }

    /// Replaces a word, even of code, and returns the old one.
    pub fn swap_word(self, address: u64, word: u64) -> nix::Result<u64> {
        let address = ptr::without_provenance_mut(address as usize);
        let old = ptrace::read(self.pid(), address)?;
        ptrace::write(self.pid(), address, word as i64).map(|()| old as u64)
    }

    /// The soft and the hard one.
    pub fn stack_limits(self) -> nix::Result<(u64, u64)> {
        let mut limits = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: the call writes only `limits`.
        match Errno::result(unsafe { libc::prlimit(self.0, libc::RLIMIT_STACK, ptr::null(), &mut limits) }) {
            // It has changed its user, and most likely still has the limits that it inherited.
            Err(Errno::EPERM) => nix::sys::resource::getrlimit(nix::sys::resource::Resource::RLIMIT_STACK),
            result => result.map(|_| (limits.rlim_cur, limits.rlim_max)),
        }
    }

    /// As far as the hard limit allows.
    pub fn limit_stack(self, size: u64) -> nix::Result<()> {
        let (_, hard) = self.stack_limits()?;
        let limits = libc::rlimit { rlim_cur: size.min(hard), rlim_max: hard };
        // SAFETY: the call only reads `limits`.
        Errno::result(unsafe { libc::prlimit(self.0, libc::RLIMIT_STACK, &limits, ptr::null_mut()) }).map(drop)
    }

    /// Its memory, whatever the protection.
    pub fn memory(self) -> io::Result<File> {
        File::options().read(true).write(true).open(self.proc("mem"))
    }

    fn command(self, request: u32, signal: i32) -> nix::Result<()> {
        // SAFETY: these requests take a number, not a pointer.
        Errno::result(unsafe { libc::ptrace(request, self.0, 0usize, signal as usize) }).map(drop)
    }

    /// # Safety
    /// The request must read or write nothing but a `T`.
    unsafe fn transfer<T>(self, request: u32, argument: usize, data: &mut T) -> nix::Result<()> {
        // SAFETY: by the caller's promise.
        Errno::result(unsafe { libc::ptrace(request, self.0, argument, ptr::from_mut(data)) }).map(drop)
    }
}
