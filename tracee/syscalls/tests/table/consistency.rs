//! What the users of the table take for granted.

use crate::rows;
use syscall_table::{Access, Arg, Format, Size, Support, Waits, lookup, nr, operation};

#[test]
fn sizes_refer_to_arguments_of_the_right_kind() {
    for (label, row) in rows() {
        assert!(row.args.len() <= 6, "{label}");
        let kind = |index: u8| row.args.get(usize::from(index));
        let is_number = |index| matches!(kind(index), Some(Arg::Value(Format::Int | Format::Size)));
        for &arg in row.args {
            let is_sound = match arg {
                Arg::Value(_) | Arg::Text | Arg::TextList | Arg::Message(_) => true,
                Arg::Vectors { count, .. } | Arg::Messages { count, .. } => is_number(count),
                Arg::Buffer(access, size, _) => match size {
                    Size::Fixed(bytes) => bytes > 0,
                    Size::Count { arg, .. } | Size::Bits { arg } | Size::Pages { arg } => is_number(arg),
                    Size::Returned { arg, .. } | Size::ReturnedAfter { arg, .. } => {
                        is_number(arg) && access == Access::Write
                    }
                    Size::Pointed { arg } => matches!(kind(arg), Some(Arg::Buffer(Access::Update, Size::Fixed(4), _))),
                    Size::Described { head, field, .. } => field + 4 <= head,
                    Size::Encoded { arg } => kind(arg) == Some(&Arg::Value(Format::Operation)),
                },
            };
            assert!(is_sound, "{label}: {arg:?}");
        }
    }
}

#[test]
fn a_call_that_waits_on_a_descriptor_has_it_first() {
    for (label, row) in rows().filter(|(_, row)| row.waits == Waits::OnDescriptor) {
        assert_eq!(row.args[0], Arg::Value(Format::Descriptor), "{label}");
    }
}

#[test]
fn arguments_select_the_operation() {
    let name = |number, [a, b, c]: [i32; 3]| operation(number, &[a as u64, b as u64, c as u64, 0, 0, 0]);
    assert_eq!(name(nr::FUTEX, [0, libc::FUTEX_WAIT | libc::FUTEX_PRIVATE_FLAG, 0]), Some("FUTEX_WAIT"));
    assert_eq!(name(nr::GETSOCKOPT, [3, libc::SOL_SOCKET, libc::SO_GET_FILTER]), Some("SO_GET_FILTER"));
    assert_eq!(name(nr::GETSOCKOPT, [3, libc::SOL_TCP, libc::SO_GET_FILTER]), None);
    assert_eq!(name(nr::QUOTACTL, [libc::QCMD(libc::Q_GETFMT, 1), 0, 0]), Some("Q_GETFMT"));
    // musl passes the request as an int, so it arrives with its sign extended.
    assert_eq!(name(nr::IOCTL, [3, libc::TIOCGPTN as i32, 0]), Some("TIOCGPTN"));
}

#[test]
fn what_is_not_listed_is_never_taken_for_harmless() {
    assert!(lookup(400, &[0; 6]).is_none() && lookup(u32::MAX, &[0; 6]).is_none());
    for number in [nr::IOCTL, nr::FCNTL, nr::PRCTL, nr::PTRACE, nr::KEYCTL, nr::SHMCTL] {
        assert_eq!(lookup(number, &[0x7777; 6]).unwrap().support, Support::Compared, "call {number}");
    }
}

#[test]
fn the_manual_names_everything_that_is_refused() {
    let manual = include_str!("../../../../docs/system-calls.md");
    let names: Vec<_> = manual.split('`').skip(1).step_by(2).collect();
    for (label, _) in rows().filter(|(_, row)| matches!(row.support, Support::Refused(_))) {
        let own = label.split(' ').next_back().unwrap();
        let covers = |name: &&str| name.strip_suffix('*').map_or(*name == own, |prefix| own.starts_with(prefix));
        assert!(names.iter().any(covers), "{label}");
    }
}
