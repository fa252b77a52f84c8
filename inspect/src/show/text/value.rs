//! Arguments that are plain numbers.

use super::{pointer, signal, symbols};
use crate::show::step::Invocation;
use syscall_table::Format;

/// None for an argument that means nothing in this call.
pub fn argument(call: &Invocation, index: usize, format: Format) -> Option<String> {
    let value = call.args[index];
    let (int, bits) = (value as i32, value as u32);
    let previous = call.args[index.saturating_sub(1)] as i32;
    let operation = || syscall_table::operation(call.number, &call.args).map(String::from);
    let creates = previous & libc::O_CREAT != 0 || previous & libc::O_TMPFILE == libc::O_TMPFILE;
    Some(match format {
        Format::Unused => return None,
        Format::CreationMode if !creates => return None,
        Format::Directory if int == libc::AT_FDCWD => "AT_FDCWD".into(),
        Format::Int | Format::Descriptor | Format::Directory => int.to_string(),
        Format::Long => value.cast_signed().to_string(),
        Format::Size => value.to_string(),
        Format::Hex => hex(value),
        Format::Address => pointer(value),
        Format::Operation => operation().unwrap_or_else(|| hex(bits.into())),
        Format::Mode | Format::CreationMode => mode(bits),
        Format::Signal => signal::name(int),
        Format::AccessMode => symbols::ACCESS_MODES.flags(bits),
        Format::AtFlags => symbols::AT_FLAGS.flags(bits),
        Format::Clock => symbols::CLOCKS.name(int),
        Format::CloneFlags => clone_flags(bits),
        Format::DescriptorFlags => symbols::DESCRIPTOR_FLAGS.flags(bits),
        Format::Family => symbols::FAMILIES.name(int),
        Format::FutexOperation => match operation() {
            Some(name) => symbols::FUTEX_FLAGS.after(name, bits & !libc::FUTEX_CMD_MASK.cast_unsigned()),
            None => hex(bits.into()),
        },
        Format::LockOperation => symbols::LOCK_OPERATIONS.flags(bits),
        Format::MapFlags => symbols::MAP_FLAGS.flags(bits),
        Format::MaskChange => symbols::MASK_CHANGES.name(int),
        Format::MessageFlags => symbols::MESSAGE_FLAGS.flags(bits),
        Format::OpenFlags => open_flags(bits),
        Format::Protection => symbols::PROTECTIONS.flags(bits),
        Format::RandomFlags => symbols::RANDOM_FLAGS.flags(bits),
        Format::RemapFlags => symbols::REMAP_FLAGS.flags(bits),
        Format::Resource => symbols::RESOURCES.name(int),
        Format::SocketLevel => symbols::SOCKET_LEVELS.name(int),
        Format::SocketOption => match previous {
            libc::SOL_SOCKET => symbols::SOCKET_OPTIONS.name(int),
            libc::SOL_TCP => symbols::TCP_OPTIONS.name(int),
            _ => int.to_string(),
        },
        Format::SocketType => symbols::SOCKET_FLAGS.after(symbols::SOCKET_TYPES.name(int & 0xf), bits & !0xf),
        Format::StatusFlags => symbols::OPEN_FLAGS.flags(bits),
        Format::UnlinkFlags => symbols::UNLINK_FLAGS.flags(bits),
        Format::WaitOptions => symbols::WAIT_OPTIONS.flags(bits),
        Format::Whence => symbols::WHENCES.name(int),
    })
}

pub fn hex(value: u64) -> String {
    if value == 0 { "0".into() } else { format!("{value:#x}") }
}

pub fn mode(mode: u32) -> String {
    match symbols::FILE_TYPES.find((mode & libc::S_IFMT).into()) {
        Some(kind) => format!("{kind}|0{:03o}", mode & !libc::S_IFMT),
        None => format!("0{mode:03o}"),
    }
}

pub fn open_flags(bits: u32) -> String {
    let mode = bits & libc::O_ACCMODE.cast_unsigned();
    symbols::OPEN_FLAGS.after(symbols::OPEN_MODES.name(mode.cast_signed()), bits - mode)
}

/// The low byte is the signal that the parent gets when the child ends.
fn clone_flags(bits: u32) -> String {
    match bits as u8 {
        0 => symbols::CLONE_FLAGS.flags(bits),
        number => symbols::CLONE_FLAGS.after(signal::name(number.into()), bits & !0xff),
    }
}
