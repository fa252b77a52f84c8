//! Compares each row with the C prototype that the ptrace-syscalls crate declares.

use crate::{sizes, source};
use std::collections::BTreeSet;
use syscall_table::{Access, Arg, Call, Format, Size, Support};

/// The differences in which the table is right, by kind. Each is a call, or a call and an argument's index.
const EXPLAINED: &[(&str, &str)] = &[
    // The crate follows libc's wrapper, which hides an argument of the kernel's.
    ("count", "epoll_pwait epoll_pwait2 getcpu ppoll preadv preadv2 pwritev pwritev2 waitid"),
    // It has an argument that the kernel lacks.
    ("count", "mseal rt_sigreturn"),
    // The wrapper also hides that the kernel stores the remaining time.
    ("direction", "ppoll.2"),
    // The prototype lacks a `const`.
    ("direction", "cachestat.1 clone3.0 getxattrat.4 mount_setattr.3 mq_open.3 open_by_handle_at.1 open_tree_attr.3"),
    ("direction", "openat2.2 pidfd_send_signal.2 rt_sigqueueinfo.2 rt_sigsuspend.0 rt_tgsigqueueinfo.3 semop.1"),
    ("direction", "semtimedop.1"),
    ("not followed", "epoll_ctl.3 init_module.0 kexec_load.2 move_pages.2 reboot.3"),
    // It names a range of the address space.
    ("not followed", "mbind.0 mincore.0 msync.0"),
    // The kernel writes there when the thread exits, not during the call.
    ("not followed", "set_robust_list.0 set_tid_address.0"),
    // It points to an array of two.
    ("size", "futimesat.2 pipe.0 pipe2.0 utimensat.2 utimes.1"),
];

/// The types of the parameters, for each declaration `name(a: T, ...) / ... for [x86_64: N, ...]`.
fn prototypes() -> Vec<(&'static Call, Vec<String>)> {
    let text = source::read("ptrace_syscalls", "src/syscalls.rs");
    let code = text.split_once("gen_syscalls! {").unwrap().1.lines().map(|line| line.split("//").next().unwrap());
    let code = code.collect::<Vec<_>>().join(" ");
    let pieces: Vec<_> = code.split(" for [").collect();
    let prototype = |pair: &[&str]| {
        let (head, rest) = pair[0].split_once('(')?;
        let architectures = pair[1].split_once(']')?.0;
        let name = head.split_whitespace().last()?;
        let row = syscall_table::by_name(name).filter(|_| architectures.contains("x86_64"))?;
        let parameters = rest.split_once(')')?.0.split(',').filter_map(|parameter| parameter.split_once(':'));
        Some((row, parameters.map(|(_, kind)| kind.trim().into()).collect()))
    };
    pieces.windows(2).filter_map(prototype).collect()
}

/// What is at odds between an argument and its declared type.
fn difference(row: &Call, arg: Arg, declared: &str) -> Option<&'static str> {
    let (is_mutable, is_pointer) = (declared.starts_with("*mut"), declared.starts_with('*'));
    let access = match arg {
        Arg::Value(Format::Unused) => return None,
        // A row that claims to describe all effects must not hide a pointer through which the kernel writes.
        Arg::Value(_) if is_mutable && row.support == Support::Emulated => return Some("not followed"),
        Arg::Value(_) => return None,
        Arg::Text | Arg::TextList => Access::Read,
        Arg::Buffer(access, ..) => access,
        // The kernel reads the array or header, whichever way the data goes.
        Arg::Vectors { .. } | Arg::Message(_) | Arg::Messages { .. } => {
            return (!is_pointer).then_some("not a pointer");
        }
    };
    let pointee = declared.split_whitespace().last().and_then(sizes::of_type);
    match (arg, pointee) {
        _ if !is_pointer => Some("not a pointer"),
        _ if is_mutable == (access == Access::Read) => Some("direction"),
        (Arg::Buffer(_, Size::Fixed(bytes), _), Some(size)) if usize::from(bytes) != size => Some("size"),
        (Arg::Buffer(_, Size::Count { unit, .. } | Size::Returned { unit, .. }, _), Some(size))
            if unit != 1 && usize::from(unit) != size =>
        {
            Some("size")
        }
        _ => None,
    }
}

#[test]
fn counts_directions_and_sizes_agree() {
    let (prototypes, mut found) = (prototypes(), BTreeSet::new());
    assert!(prototypes.len() > 300, "only {} declarations were understood", prototypes.len());
    for (row, parameters) in prototypes {
        if row.args.len() != parameters.len() {
            found.insert(("count", row.name.to_string()));
        }
        for (index, (&arg, declared)) in row.args.iter().zip(&parameters).enumerate() {
            found.extend(difference(row, arg, declared).map(|kind| (kind, format!("{}.{index}", row.name))));
        }
    }
    let explained = EXPLAINED.iter().flat_map(|&(kind, places)| places.split(' ').map(move |at| (kind, at.into())));
    let explained: BTreeSet<_> = explained.collect();
    let (new, gone): (Vec<_>, Vec<_>) = found.symmetric_difference(&explained).partition(|one| found.contains(one));
    assert!(new.is_empty() && gone.is_empty(), "unexplained: {new:?}\nno longer different: {gone:?}");
}
