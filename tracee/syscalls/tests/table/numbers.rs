//! The numbers of calls and of their operations.

use crate::source;
use std::collections::HashMap;
use syscall_table::{all, by_name, nr, operations};
use syscalls::x86_64::Sysno;

#[test]
fn every_call_of_the_syscalls_crate_has_a_row_with_its_name_and_number() {
    for call in Sysno::iter() {
        assert_eq!(by_name(call.name()).map(|row| row.number), Some(call.id() as u32), "{call}");
    }
}

#[test]
fn only_the_newest_calls_are_unknown_to_the_syscalls_crate() {
    let unknown =
        all().filter(|row| row.number <= Sysno::last().id() as u32 && Sysno::new(row.number as usize).is_none());
    assert_eq!(unknown.map(|row| row.name).collect::<Vec<_>>(), [""; 0]);
}

/// The constants of the kernel's headers, by name.
fn kernel_constants() -> HashMap<String, u32> {
    let modules = ["general", "ioctl", "landlock", "net", "prctl", "ptrace"];
    let text = modules.map(|module| source::read("linux_raw_sys", &format!("src/x86_64/{module}.rs"))).concat();
    let constant = |line: &str| {
        let (name, value) = line.strip_prefix("pub const ")?.strip_suffix(';')?.split_once(": u32 = ")?;
        Some((name.into(), value.parse().ok()?))
    };
    text.lines().filter_map(constant).collect()
}

#[test]
fn operations_have_the_values_of_the_kernel_headers() {
    let (constants, mut compared) = (kernel_constants(), 0);
    for call in all() {
        for (key, name, _) in operations(call.number) {
            let Some(&expected) = constants.get(name) else { continue };
            // The high half of a socket option's key is its level.
            let value = if matches!(call.number, nr::GETSOCKOPT | nr::SETSOCKOPT) { key & 0xffff } else { key };
            assert_eq!(value, expected, "{name}");
            compared += 1;
        }
    }
    // The crate lacks some headers, such as those of System V IPC, keys and quotas.
    assert!(compared >= 250, "only {compared} operations were compared");
}
