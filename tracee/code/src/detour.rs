//! Redirects one site through a trampoline.
//!
//! A plan is encoded as if the site and the trampoline both lay at address zero, and placed by adjusting fields.

use crate::instruction::{JUMP_LENGTH, decode_exactly, is_harmless, is_movable, is_site, special};
use iced_x86::{Code, Encoder, Instruction, MemoryOperand, Register};
use std::ops::Range;
use trace_record::Special;

pub const TRAMPOLINE_SIZE: usize = 128;

/// The addresses, below 2 GB, of four 8-byte slots through which trampolines reach the stub.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gates {
    /// Holds the address that handles a system call. It gets the address after the `syscall` in rcx.
    pub syscall_entry: u32,
    /// Holds the address that handles a special instruction.
    pub instruction_entry: u32,
    /// Receives the address after the special instruction.
    pub resume: u32,
    /// Receives its `Special::to_bits`, in four bytes.
    pub instruction: u32,
}

/// How to patch a site, wherever it and its trampoline are.
#[derive(Clone, Debug)]
pub struct Detour {
    special: Option<Special>,
    /// Where the redirected instruction is in the site's code.
    instruction: Range<usize>,
    /// The site's code, with a trap on a special instruction.
    trapping: Vec<u8>,
    route: Option<Route>,
}

#[derive(Clone, Debug)]
struct Route {
    /// Replaces as few instructions as hold it.
    jump: Template,
    trampoline: Template,
}

impl Detour {
    /// None unless `code` consists of whole instructions, of which one is `syscall` or special.
    pub fn plan(code: &[u8], gates: Gates) -> Option<Self> {
        let instructions = decode_exactly(code, 0)?;
        let (lead, rest) = instructions.split_at(instructions.iter().position(is_site)?);
        let (site, tail) = rest.split_first()?;
        let (special, instruction) = (special(site), site.ip() as usize..site.next_ip() as usize);
        let mut trapping = code.to_vec();
        if special.is_some() {
            trapping[instruction.start] = trap()?;
        }
        let route = match (lead, tail) {
            ([], _) if special.is_some() && tail.iter().all(is_harmless) => Route::with_tail(site, tail, gates),
            (_, []) => lead.iter().all(is_movable).then(|| Route::with_lead(lead, site, gates)).flatten(),
            _ => return None,
        };
        Some(Self { special, instruction, trapping, route })
    }

    /// None for `syscall`.
    pub fn special(&self) -> Option<Special> {
        self.special
    }

    pub fn instruction(&self) -> Range<usize> {
        self.instruction.clone()
    }

    pub fn can_jump(&self) -> bool {
        self.route.is_some()
    }

    /// What replaces the code at `address`. None if it can't jump to the given trampoline.
    ///
    /// The rest of a lead stays, so a branch into it still arrives at the site, where seccomp or the trap catches it.
    pub fn patched(&self, address: u64, trampoline: Option<u64>) -> Option<Vec<u8>> {
        let mut code = self.trapping.clone();
        if let Some(trampoline) = trampoline {
            self.route.as_ref()?.jump.place(&mut code, address, trampoline)?;
        }
        Some(code)
    }

    /// What goes at `trampoline` for the code at `address`. None if something is out of its reach.
    pub fn trampoline(&self, address: u64, trampoline: u64) -> Option<[u8; TRAMPOLINE_SIZE]> {
        let mut code = [0; TRAMPOLINE_SIZE];
        self.route.as_ref()?.trampoline.place(&mut code, trampoline, address)?;
        Some(code)
    }

    /// The offset in the site's code of the instruction for which one in the trampoline stands.
    /// Those after the lead all stand for the redirected instruction, which has not run yet.
    pub fn original_offset(&self, offset_in_trampoline: usize) -> Option<usize> {
        let origins = &self.route.as_ref()?.trampoline.origins;
        origins.iter().find(|&&(moved, _)| moved == offset_in_trampoline).map(|&(_, original)| original)
    }
}

impl Route {
    fn with_lead(lead: &[Instruction], site: &Instruction, gates: Gates) -> Option<Self> {
        let last_displaced = lead.iter().find(|any| any.next_ip() >= JUMP_LENGTH as u64)?;
        let mut jump = Template::default();
        jump.push(Instruction::with_branch(Code::Jmp_rel32_64, 0).ok()?, &lead[0])?;

        let mut trampoline = Template::default();
        for original in lead {
            let mut moved = *original;
            moved.as_near_branch();
            trampoline.push(moved, original)?;
        }
        trampoline.push_exit(site, gates)?;
        Some(Self {
            jump: jump.padded(last_displaced.next_ip() as usize)?,
            trampoline: trampoline.padded(TRAMPOLINE_SIZE)?,
        })
    }

    /// The stub comes back to the trampoline, which runs the tail.
    fn with_tail(site: &Instruction, tail: &[Instruction], gates: Gates) -> Option<Self> {
        let end = tail.last().unwrap_or(site).next_ip();
        let mut jump = Template::default();
        jump.push(Instruction::with_branch(Code::Jmp_rel32_64, 0).ok()?, site)?;

        let mut trampoline = Template::default();
        trampoline.push_exit(site, gates)?;
        let resume = trampoline.code.len() as u64;
        for (_, field) in &mut trampoline.fields {
            if let Field::Absolute { shift, .. } = *field {
                *field = Field::Own { offset: resume, shift };
            }
        }
        tail.iter().try_for_each(|original| trampoline.push(*original, original))?;
        trampoline.push(Instruction::with_branch(Code::Jmp_rel32_64, end).ok()?, tail.last().unwrap_or(site))?;
        Some(Self { jump: jump.padded(end as usize)?, trampoline: trampoline.padded(TRAMPOLINE_SIZE)? })
    }
}

/// Code that refers to a partner: a site to its trampoline, or the reverse.
#[derive(Clone, Debug, Default)]
struct Template {
    code: Vec<u8>,
    /// The offsets of the four-byte fields that depend on addresses.
    fields: Vec<(usize, Field)>,
    /// The offset of each instruction, and that of its original.
    origins: Vec<(usize, usize)>,
}

#[derive(Clone, Copy, Debug)]
enum Field {
    Relative,
    /// Half of the address that lies `offset` bytes into the partner.
    Absolute {
        offset: u64,
        shift: u32,
    },
    /// The same, in the code itself.
    Own {
        offset: u64,
        shift: u32,
    },
}

impl Template {
    fn push(&mut self, instruction: Instruction, original: &Instruction) -> Option<()> {
        let start = self.code.len();
        let mut encoder = Encoder::new(64);
        let length = encoder.encode(&instruction, start as u64).ok()?;
        if instruction.is_ip_rel_memory_operand() {
            self.fields.push((start + encoder.get_constant_offsets().displacement_offset(), Field::Relative));
        } else if instruction.is_jcc_near() || instruction.is_jmp_near() {
            self.fields.push((start + length - 4, Field::Relative));
        }
        self.origins.push((start, original.ip() as usize));
        self.code.extend(encoder.take_buffer());
        Some(())
    }

    /// Enters the stub without touching flags, the stack or a register that `site` would keep.
    fn push_exit(&mut self, site: &Instruction, gates: Gates) -> Option<()> {
        let slot = |address: u32, offset: u64| MemoryOperand::with_displ(u64::from(address) + offset, 8);
        let store = |slot: MemoryOperand, value: u32| Instruction::with2(Code::Mov_rm32_imm32, slot, value).ok();
        let entry = if let Some(special) = special(site) {
            for half in 0..2 {
                self.push(store(slot(gates.resume, 4 * u64::from(half)), 0)?, site)?;
                self.fields.push((self.code.len() - 4, Field::Absolute { offset: site.next_ip(), shift: 32 * half }));
            }
            self.push(store(slot(gates.instruction, 0), special.to_bits())?, site)?;
            gates.instruction_entry
        } else {
            let resume = MemoryOperand::with_base_displ(Register::RIP, site.next_ip() as i64);
            self.push(Instruction::with2(Code::Lea_r64_m, Register::RCX, resume).ok()?, site)?;
            gates.syscall_entry
        };
        self.push(Instruction::with1(Code::Jmp_rm64, slot(entry, 0)).ok()?, site)
    }

    fn padded(mut self, length: usize) -> Option<Self> {
        let padding = length.checked_sub(self.code.len())?;
        self.code.extend(std::iter::repeat_n(trap()?, padding));
        Some(self)
    }

    /// Writes the code to the start of `out`, as it must be at `address`.
    fn place(&self, out: &mut [u8], address: u64, partner: u64) -> Option<()> {
        out[..self.code.len()].copy_from_slice(&self.code);
        for &(at, field) in &self.fields {
            let bytes = out[at..].first_chunk_mut()?;
            *bytes = match field {
                Field::Relative => {
                    let distance =
                        (partner.wrapping_sub(address) as i64).checked_add(i32::from_le_bytes(*bytes).into())?;
                    i32::try_from(distance).ok()?.to_le_bytes()
                }
                Field::Absolute { offset, shift } => ((partner.wrapping_add(offset) >> shift) as u32).to_le_bytes(),
                Field::Own { offset, shift } => ((address.wrapping_add(offset) >> shift) as u32).to_le_bytes(),
            };
        }
        Some(())
    }
}

fn trap() -> Option<u8> {
    let mut encoder = Encoder::new(64);
    encoder.encode(&Instruction::with(Code::Int3), 0).ok()?;
    encoder.take_buffer().pop()
}
