//! What compiled Rust expects from a C library and a runtime.

use crate::kernel::request;
use core::arch::global_asm;
use core::panic::PanicInfo;
use stub_abi::Request;

#[panic_handler]
fn panic(info: &PanicInfo) -> ! {
    let (file, line) = info.location().map_or(("", 0), |location| (location.file(), location.line()));
    loop {
        request(Request::Panic, [line.into(), file.as_ptr() as u64, file.len() as u64]);
    }
}

// Only SSE2: the stub saves no wider registers.
global_asm!(
    r#"
.globl memmove, memcpy, memset, memcmp, bcmp, rust_eh_personality
memmove:
    mov rax, rdi
    sub rax, rsi
    lea rcx, [rax + rdx]
    lea r8, [rdx + rdx]
    cmp rcx, r8
    jae memcpy
    test rax, rax
    mov rax, rdi
    mov rcx, rdx
    js 4f
1:  sub rdx, 1
    jb 5f
    movzx ecx, byte ptr [rsi + rdx]
    mov [rdi + rdx], cl
    jmp 1b

memcpy:
    mov rax, rdi
    cmp rdx, 16
    jb 2f
    cmp rdx, 512
    ja 4f
    xor ecx, ecx
    sub rdx, 16
1:  movups xmm0, [rsi + rcx]
    movups [rdi + rcx], xmm0
    add rcx, 16
    cmp rcx, rdx
    jb 1b
    movups xmm0, [rsi + rdx]
    movups [rdi + rdx], xmm0
    ret
2:  cmp edx, 4
    jb 3f
    sub edx, 4
    mov ecx, [rsi + rdx]
    mov [rdi + rdx], ecx
    jmp 2b
3:  sub edx, 1
    jb 5f
    movzx ecx, byte ptr [rsi + rdx]
    mov [rdi + rdx], cl
    jmp 3b
4:  mov rcx, rdx
    rep movsb
5:  ret

memset:
    mov r8, rdi
    mov eax, esi
    mov rcx, rdx
    rep stosb
    mov rax, r8
    ret

memcmp:
bcmp:
    xor ecx, ecx
1:  lea r8, [rcx + 8]
    cmp r8, rdx
    ja 2f
    mov rax, [rdi + rcx]
    cmp rax, [rsi + rcx]
    jne 2f
    mov rcx, r8
    jmp 1b
2:  xor eax, eax
    cmp rcx, rdx
    je 3f
    movzx eax, byte ptr [rdi + rcx]
    movzx r8d, byte ptr [rsi + rcx]
    inc rcx
    sub eax, r8d
    je 2b
3:  ret

rust_eh_personality:
    ud2
"#
);
