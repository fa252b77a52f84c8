//! An empty, confined process with the stub in it. Each stream that begins with an exec runs in a fork of it.

use anyhow::{Context, Result, bail, ensure};
use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::sync::atomic::Ordering::SeqCst;
use stub_abi::layout::{PAGE, THREAD_AREAS, WINDOW};
use stub_abi::{Control, REPLAY_FORK_FLAGS, REPLAYED_ADVICE};
use syscall_table::nr;
use tracee::{Filter, Launch, Region, Registers, Segment, Stop, Stub, Test, Tid, Verdict, Waiter};

/// A page of the stub's that it does not use, for the arguments of injected calls.
pub const NOTEPAD: u64 = THREAD_AREAS - PAGE;
const END_OF_USER_MEMORY: u64 = (1 << 47) - PAGE;
const ARCH_SET_GS: u64 = 0x1001;
const ARCH_SET_FS: u64 = 0x1002;

pub struct Zygote {
    pub tid: Tid,
    /// Set while it waits to be told to fork.
    pub idle: Option<Registers>,
    _control: Segment<Control>,
}

impl Zygote {
    /// `socket` is the only descriptor that it keeps.
    pub fn launch(socket: impl AsFd) -> Result<Launch> {
        Launch::start(&[c"/proc/self/exe".into()], false, || {
            // Out of the reach of the terminal's signals.
            let _ = nix::unistd::setsid();
            let _ = fcntl(socket, FcntlArg::F_SETFD(FdFlag::empty()));
        })
    }

    pub fn prepare(launch: &Launch, socket: BorrowedFd, stub: &mut Stub, waiter: &mut Waiter) -> Result<Self> {
        let tid = launch.tid;
        loop {
            match waiter.wait_for(tid)? {
                Stop::Exec => break,
                Stop::Ended(_) => bail!("cannot start a process: {}", launch.failure()?),
                _ => tid.resume(0)?,
            }
        }
        let (control, regions) = (stub.new_control()?, Region::all_of(tid)?);
        stub.start(tid, tid.registers()?, &control)?;
        ensure!(waiter.finish_errand(tid)? == Stop::Call, "cannot attach shared memory; are the limits on memory low?");
        let registers = tid.registers()?;

        let socket = socket.as_raw_fd() as u64;
        let mut orders = vec![
            (nr::CLOSE_RANGE, [0, socket - 1, 0, 0, 0, 0]),
            (nr::CLOSE_RANGE, [socket + 1, u32::MAX.into(), 0, 0, 0, 0]),
            (nr::MUNMAP, [0, WINDOW.start, 0, 0, 0, 0]),
        ];
        let program = confinement().words();
        tid.write_words(NOTEPAD, &[&[program.len() as u64, NOTEPAD + 16], &program[..]].concat())?;
        orders.push((
            nr::SECCOMP,
            [libc::SECCOMP_SET_MODE_FILTER.into(), libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW, NOTEPAD, 0, 0, 0],
        ));
        let mut vdso = regions.iter().filter(|region| region.belongs_to_vdso()).map(|region| region.range.clone());
        let first = vdso.next().unwrap_or(END_OF_USER_MEMORY - PAGE..END_OF_USER_MEMORY);
        let vdso = first.start..vdso.next_back().map_or(first.end, |last| last.end);
        let essential = orders.len() + 2;
        // The vdso comes last and on its own, because some kernels seal it.
        let above = [WINDOW.end..vdso.start, vdso.end.min(END_OF_USER_MEMORY - PAGE)..END_OF_USER_MEMORY, vdso];
        orders.extend(above.map(|range| (nr::MUNMAP, [range.start, range.end - range.start, 0, 0, 0, 0])));
        control.give_orders(&orders);
        tid.answer(registers, 0)?;
        ensure!(waiter.finish_errand(tid)? == Stop::Call, "cannot empty a process");
        control.order_count.store(essential as u32, SeqCst);
        crate::process::check_orders(&control).context("cannot confine the replay")?;
        Ok(Self { tid, idle: Some(tid.registers()?), _control: control })
    }
}

/// A trace can hold any code. With these calls it can touch nothing but its own memory and the trace's files.
fn confinement() -> Filter {
    let with = |number, argument, value| vec![Test::call(number), Test::argument(argument, value)];
    let any =
        [nr::MMAP, nr::MUNMAP, nr::MPROTECT, nr::MREMAP, nr::RECVMSG, nr::CLOSE].map(|number| vec![Test::call(number)]);
    let segments = [ARCH_SET_FS, ARCH_SET_GS].map(|operation| with(nr::ARCH_PRCTL, 0, operation));
    let advice = REPLAYED_ADVICE.map(|advice| with(nr::MADVISE, 2, advice));
    let limits = [nr::GETRLIMIT, nr::SETRLIMIT].map(|number| with(number, 0, libc::RLIMIT_STACK.into()));
    let allowed =
        segments.into_iter().chain(any).chain(advice).chain(limits).chain([with(nr::CLONE, 0, REPLAY_FORK_FLAGS)]);
    Filter::new(allowed.map(|tests| (tests, Verdict::Allow)))
}
