/* One flat, read-only image that begins with the table of symbols. The build script defines CODE. */
ENTRY(stub_start)
SECTIONS {
    . = CODE;
    .image : {
        KEEP(*(.stub_symbols))
        *(.text .text.*)
        *(.rodata .rodata.* .data.rel.ro .data.rel.ro.* .got .got.*)
    }
    .writable : { *(.data .data.* .bss .bss.*) }
    ASSERT(SIZEOF(.writable) == 0, "the stub's code is shared between processes, so it can have no variables")
    /DISCARD/ : { *(.eh_frame .eh_frame_hdr .gcc_except_table* .note* .comment) }
}
