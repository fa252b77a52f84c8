//! The ways into the stub, out of it, and into the kernel. `Symbols` describes each label.

use crate::kernel::Args;
use crate::state::State;
use core::arch::global_asm;
use core::mem::offset_of;
use stub_abi::layout::{CONTROL, GLOBAL, PRIVATE, STATE, frame_of};
use stub_abi::{ABORTED, Control, Frame, Slot, entry};
use syscall_table::nr;

unsafe extern "C" {
    /// Takes the registers of a `syscall`, the address of `Seat::signal_pending` in r11, and where to go on in r12.
    pub fn stub_program_call();
    pub fn stub_clone(number: u64, args: &Args, signal_pending: u64) -> i64;
    pub fn stub_leave() -> !;
    /// Goes on at the address in rax without a look for signals, since the thread is at no position.
    pub fn stub_resume() -> !;
    pub fn stub_own_call(number: u64, args: &Args) -> i64;
    pub fn stub_request(number: u64, args: &Args) -> i64;
    pub fn stub_can_read(address: u64) -> bool;
    pub fn stub_can_write(address: u64) -> bool;
    /// What a new thread returns to from `clone`, with its frame on top of the stack.
    pub fn stub_thread_start();
}

global_asm!(
    r#"
.pushsection .stub_symbols, "a"
    .quad stub_syscall_entry, stub_general_entry, stub_start, stub_leave_check, stub_leave_end
    .quad stub_program_call_check, stub_program_call_done, stub_program_call_aborted
    .quad stub_own_call_done, stub_request_done, stub_can_read, stub_probe_failed, stub_inject, stub_inject_done
0:  mov al, {shmat}
    syscall
    jmp r12
    .org 0b + 8
.popsection

.macro move_registers save
    .set .Lplace, 0
    .irp register, rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
        .if .Lplace != {rsp}
            .if \save
                mov [rsp + .Lplace], \register
            .else
                mov \register, [rsp + .Lplace]
            .endif
        .endif
        .set .Lplace, .Lplace + 8
    .endr
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
        .if \save
            movaps [rsp + {xmm} + 16 * \n], xmm\n
        .else
            movaps xmm\n, [rsp + {xmm} + 16 * \n]
        .endif
    .endr
.endm

# Moves to the current thread's frame, and saves the flags and the stack pointer there.
.macro switch_stack
    mov [{saved_stack}], rsp
    mov rsp, [{current}]
    lea rsp, [rsp + {rflags} + 8]
    pushfq
    lea rsp, [rsp - {rflags}]
.endm

.macro return_to_program
    mov dword ptr [{in_program}], 1
    mov eax, [rsp + {rflags}]
    test eax, {unusual_flags}
    jnz 3f
    # popfq is slow. The addition overflows if the overflow flag was set, and sahf leaves that flag alone.
    xchg al, ah
    and al, 8
    add al, 0x7f
    sahf
2:  move_registers 0
    mov rsp, [rsp + {rsp}]
    jmp [{resume}]
3:  push rax
    popfq
    jmp 2b
.endm

# The program may have set the direction flag, or turned alignment checks on.
.macro plain_flags
    push {initial_flags}
    popfq
.endm

.macro load_arguments
    mov rax, rdi
    mov rdi, [rsi]
    mov rdx, [rsi + 16]
    mov r10, [rsi + 24]
    mov r8, [rsi + 32]
    mov r9, [rsi + 40]
    mov rsi, [rsi + 8]
.endm

.text
.globl stub_clone, stub_leave, stub_resume
.globl stub_start, stub_program_call, stub_own_call, stub_request, stub_can_read, stub_can_write, stub_thread_start

stub_general_entry:
    switch_stack
    move_registers 1
    mov rcx, [{resume}]
    mov esi, [{entry}]
    jmp 1f

.balign 64
stub_syscall_entry:
    switch_stack
    mov r11, [rsp + {rflags}]
    move_registers 1
    mov esi, {syscall}
1:  mov [rsp + {rip}], rcx
    mov rax, [{saved_stack}]
    mov [rsp + {rsp}], rax
    mov dword ptr [{in_program}], 0
    test dword ptr [rsp + {rflags}], {unusual_flags}
    jz 6f
    plain_flags
6:  mov rdi, rsp
    # It never returns, so a call would unbalance the prediction of the program's returns.
    push rax
    jmp {enter}

stub_leave:
    mov rsp, [{current}]
    mov rax, [rsp + {rip}]
    cmp dword ptr [{is_clocked}], 0
    jne 4f
5:  mov [{resume}], rax
stub_leave_check:
    mov rsp, [{current}]
    mov rax, [rsp + {signal_pending}]
    cmp dword ptr [rax], 0
    jne stub_leave_end
    return_to_program
stub_leave_end:
    mov dword ptr [{in_program}], 0
    mov rdi, rsp
    plain_flags
    call {deliver}
    jmp stub_leave
4:  mov rdi, rsp
    call {resume_clocked}
    jmp 5b

stub_resume:
    mov [{resume}], rax
    mov rsp, [{current}]
    return_to_program

stub_thread_start:
    mov rdi, rsp
    call {thread_start}
    jmp stub_leave

stub_start:
    mov eax, {shmat}
    mov rdi, r13
    mov esi, {control}
    xor edx, edx
    syscall
    mov eax, {shmat}
    mov rdi, r14
    mov esi, {global}
    syscall
    mov eax, {mmap}
    mov edi, {private}
    mov esi, {private_size}
    mov edx, {read_write}
    mov r10d, {private_flags}
    mov r8, -1
    xor r9d, r9d
    syscall
    mov esp, {first_frame}
    mov rdi, rsp
    call {start}
    jmp stub_leave

stub_clone:
    mov r11, rdx
    load_arguments
    # The child has another stack, and needs none of the caller's registers.
    mov [{saved_register}], r12
    lea r12, [rip + 1f]
    jmp stub_program_call
1:  mov r12, [{saved_register}]
    ret

stub_program_call:
stub_program_call_check:
    cmp dword ptr [r11], 0
    jne stub_program_call_aborted
    syscall
stub_program_call_done:
    jmp r12
stub_program_call_aborted:
    mov rax, {aborted}
    jmp r12

stub_own_call:
    load_arguments
    syscall
stub_own_call_done:
    ret

stub_request:
    load_arguments
    syscall
stub_request_done:
    ret

stub_inject:
    syscall
    mov rdi, rax
    syscall
stub_inject_done:
    ud2

stub_can_read:
    cmp byte ptr [rdi], 0
    mov eax, 1
    ret
stub_can_write:
    or byte ptr [rdi], 0
    mov eax, 1
    ret
stub_probe_failed:
    xor eax, eax
    ret
"#,
    enter = sym crate::enter,
    resume_clocked = sym crate::clocked::resume,
    is_clocked = const CONTROL + offset_of!(Control, clock.is_on) as u64,
    start = sym crate::start,
    deliver = sym crate::record::deliver_signal,
    thread_start = sym crate::record::thread_start,
    current = const STATE + offset_of!(State, current) as u64,
    saved_stack = const STATE + offset_of!(State, saved_stack) as u64,
    saved_register = const STATE + offset_of!(State, saved_register) as u64,
    resume = const CONTROL + offset_of!(Control, resume) as u64,
    entry = const CONTROL + offset_of!(Control, entry) as u64,
    in_program = const CONTROL + offset_of!(Control, in_program) as u64,
    rsp = const 8 * Frame::RSP,
    rip = const 8 * Frame::RIP,
    rflags = const 8 * Frame::RFLAGS,
    xmm = const offset_of!(Frame, xmm),
    signal_pending = const offset_of!(Frame, signal_pending),
    unusual_flags = const !(crate::special::ARITHMETIC_FLAGS | crate::record::INITIAL_FLAGS) as i32,
    initial_flags = const crate::record::INITIAL_FLAGS,
    syscall = const entry::SYSCALL,
    aborted = const ABORTED,
    shmat = const nr::SHMAT,
    mmap = const nr::MMAP,
    control = const CONTROL,
    global = const GLOBAL,
    private = const PRIVATE.start,
    private_size = const PRIVATE.end - PRIVATE.start,
    read_write = const crate::mappings::READ_WRITE,
    private_flags = const crate::mappings::FRESH_PAGES,
    first_frame = const frame_of(Slot(0)),
);
