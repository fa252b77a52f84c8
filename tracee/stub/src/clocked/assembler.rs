//! Encodes the few instructions that translations are made of. None changes the flags unless it says so.
//!
//! Addresses are those of the window, which every instruction in the cache can reach.

use crate::kernel::address_of;
use crate::memory;
use crate::state::control;
use core::mem::offset_of;
use stub_abi::layout::{CODE, Symbols};

pub const RAX: u8 = 0;
pub const RCX: u8 = 1;
pub const EQUAL: u8 = 4;
pub const NOT_EQUAL: u8 = 5;
pub const JUMP_LENGTH: u32 = 5;

const REX_W: u8 = 0x48;
const MOV_STORE: u8 = 0x89;
const MOV_LOAD: u8 = 0x8b;
const LEA: u8 = 0x8d;
const JRCXZ: u8 = 0xe3;

pub struct Assembler {
    next: u32,
}

/// Makes the jump whose distance is at `field` lead to `target`.
pub fn link(field: u32, target: u32) {
    memory::store(field.into(), &target.wrapping_sub(field + 4).to_le_bytes());
}

const fn modrm(mode: u8, reg: u8, rm: u8) -> u8 {
    mode << 6 | (reg & 7) << 3 | rm & 7
}

impl Assembler {
    pub fn at(address: u32) -> Self {
        Self { next: address }
    }

    pub fn here(&self) -> u32 {
        self.next
    }

    #[inline(always)]
    pub fn put(&mut self, bytes: &[u8]) {
        memory::store(self.next.into(), bytes);
        self.next += bytes.len() as u32;
    }

    /// An instruction with a rip-relative operand, and then `immediate`.
    #[inline(always)]
    fn on_memory(&mut self, opcode: &[u8], reg: u8, address: u64, immediate: &[u8]) {
        self.put(opcode);
        self.put(&[modrm(0, reg, 5)]);
        self.put(&(address as u32).wrapping_sub(self.next + 4 + immediate.len() as u32).to_le_bytes());
        self.put(immediate);
    }

    /// `mov [address], register`, for the first eight.
    pub fn store(&mut self, address: u64, register: u8) {
        self.on_memory(&[REX_W, MOV_STORE], register, address, &[]);
    }

    /// `mov register, [address]`, for the first eight.
    pub fn load(&mut self, register: u8, address: u64) {
        self.on_memory(&[REX_W, MOV_LOAD], register, address, &[]);
    }

    /// `mov dword [address], value`
    pub fn store_constant(&mut self, address: u64, value: u32) {
        self.on_memory(&[0xc7], 0, address, &value.to_le_bytes());
    }

    /// `mov register, value`
    pub fn set(&mut self, register: u8, value: u64) {
        self.put(&[REX_W | register >> 3, 0xb8 | register & 7]);
        self.put(&value.to_le_bytes());
    }

    /// `push value`
    pub fn push_constant(&mut self, value: i32) {
        self.put(&[0x68]);
        self.put(&value.to_le_bytes());
    }

    /// `push [address]`
    pub fn push_from(&mut self, address: u64) {
        self.on_memory(&[0xff], 6, address, &[]);
    }

    /// `pop rax`
    pub fn pop_rax(&mut self) {
        self.put(&[0x58 | RAX]);
    }

    /// `lea rsp, [rsp + step]`
    pub fn move_stack(&mut self, step: u32) {
        self.put(&[REX_W, LEA, modrm(2, 4, 4), modrm(0, 4, 4)]);
        self.put(&step.to_le_bytes());
    }

    /// `mov rax, operand`. `operand` is the ModRM byte of another instruction and what follows it, `rex` its REX bits.
    pub fn load_rax(&mut self, rex: u8, operand: &[u8]) {
        self.with_operand(MOV_LOAD, RAX, rex, operand);
    }

    /// `lea rcx, operand`, likewise.
    pub fn address_to_rcx(&mut self, rex: u8, operand: &[u8]) {
        self.with_operand(LEA, RCX, rex, operand);
    }

    /// `lea rcx, [rsp - 8]`
    pub fn address_below_stack_to_rcx(&mut self) {
        self.address_to_rcx(0, &[modrm(1, 0, 4), modrm(0, 4, 4), -8i8 as u8]);
    }

    /// `movzx ecx, cx; movzx ecx, byte [table + rcx]`
    pub fn look_up_cx(&mut self, table: u32) {
        self.put(&[0x0f, 0xb7, modrm(3, RCX, RCX), 0x0f, 0xb6, modrm(2, RCX, RCX)]);
        self.put(&table.to_le_bytes());
    }

    fn with_operand(&mut self, opcode: u8, register: u8, rex: u8, operand: &[u8]) {
        self.put(&[REX_W | rex & 3, opcode, modrm(operand[0] >> 6, register, operand[0])]);
        self.put(&operand[1..]);
    }

    /// `mov rax, [rax]`
    pub fn follow_rax(&mut self) {
        self.load_rax(0, &[modrm(0, 0, RAX)]);
    }

    /// `jmp target`. Returns the address of its distance.
    pub fn jump(&mut self, target: u32) -> u32 {
        self.put(&[0xe9]);
        self.distance_to(target)
    }

    /// `jcc target`. Returns the address of its distance.
    pub fn branch(&mut self, condition: u8, target: u32) -> u32 {
        self.put(&[0x0f, 0x80 | condition]);
        self.distance_to(target)
    }

    /// `jmp short` over so many bytes.
    pub fn skip(&mut self, bytes: u8) {
        self.put(&[0xeb, bytes]);
    }

    /// `jrcxz target`. Returns where it is, so that it can be written again once its target is known.
    pub fn branch_if_rcx_is_zero(&mut self, target: u32) -> u32 {
        self.put(&[JRCXZ, target.wrapping_sub(self.next + 2) as u8]);
        self.next - 2
    }

    /// `sub dword [address], 1`, which sets the flags.
    pub fn decrement(&mut self, address: u64) {
        self.on_memory(&[0x83], 5, address, &[1]);
    }

    /// `mov ecx, [address]; lea ecx, [rcx - 1]; mov [address], ecx`
    pub fn decrement_through_rcx(&mut self, address: u64) {
        self.on_memory(&[MOV_LOAD], RCX, address, &[]);
        self.put(&[LEA, modrm(1, RCX, RCX), -1i8 as u8]);
        self.on_memory(&[MOV_STORE], RCX, address, &[]);
    }

    /// `cmp dword [address], value`, which sets the flags.
    pub fn compare(&mut self, address: u64, value: u32) {
        self.on_memory(&[0x81], 7, address, &value.to_le_bytes());
    }

    /// `cmp qword [address], value`, which sets the flags.
    pub fn compare_wide(&mut self, address: u64, value: i32) {
        self.on_memory(&[REX_W, 0x81], 7, address, &value.to_le_bytes());
    }

    /// `movzx eax, ax; jmp [table + 8 * rax]`
    pub fn dispatch(&mut self, table: u32) {
        self.put(&[0x0f, 0xb7, modrm(3, RAX, RAX), 0xff, modrm(0, 4, 4), modrm(3, RAX, 5)]);
        self.put(&table.to_le_bytes());
    }

    /// `lahf; seto al`
    pub fn flags_to_rax(&mut self) {
        self.put(&[0x9f, 0x0f, 0x90, modrm(3, 0, RAX)]);
    }

    /// `add al, 0x7f; sahf`
    pub fn flags_from_rax(&mut self) {
        self.put(&[0x04, 0x7f, 0x9e]);
    }

    /// `cmp [rcx + offset], value`, for one or four bytes. It sets the flags.
    pub fn compare_at_rcx(&mut self, offset: u8, value: &[u8]) {
        self.put(&[if value.len() == 1 { 0x80 } else { 0x81 }, modrm(1, 7, RCX), offset]);
        self.put(value);
    }

    /// As a trampoline does for a `syscall`.
    pub fn enter_stub_for_call(&mut self, resume: u64) {
        self.set(RCX, resume);
        self.jump(gate(offset_of!(Symbols, syscall_entry)));
    }

    pub fn enter_stub(&mut self, entry: u32) {
        self.store_constant(address_of(&control().entry), entry);
        self.jump(gate(offset_of!(Symbols, general_entry)));
    }

    fn distance_to(&mut self, target: u32) -> u32 {
        link(self.next, target);
        self.next += 4;
        self.next - 4
    }
}

pub fn gate(offset: usize) -> u32 {
    *crate::state::at(CODE.start + offset as u64)
}
