//! A trace may come from anyone, so no record may crash `show` or reach the terminal unescaped.

use crate::build::{ROOT, Recording, Stream};
use inspect::show::{Filter, View};
use proptest::collection::vec;
use proptest::prelude::*;
use syscall_table::nr;
use trace::{Event, StreamId};

/// Where the memory is, so that pointers among the arguments and in the memory often hit it.
const ADDRESS: u64 = 0x1000;

fn word() -> impl Strategy<Value = u64> {
    prop_oneof![3 => Just(ADDRESS), 3 => 0..40u64, 1 => Just(u64::MAX), 1 => any::<u64>()]
}

fn memory() -> impl Strategy<Value = Vec<u8>> {
    (vec(word(), 0..50), 0..8usize).prop_map(|(values, cut)| {
        let mut bytes = crate::build::words(&values);
        bytes.truncate(bytes.len().saturating_sub(cut));
        bytes
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_call_is_one_clean_line(args in vec(word(), 6), read in memory(), written in memory(), result in word()) {
        let stream = syscall_table::all().fold(Stream::new(ROOT), |stream, row| {
            stream.call(row.number, &args).reads(ADDRESS, &read).writes(ADDRESS, &written).returns(result as i64)
        });
        let lines = Recording::new(stream.event(Event::Signal { info: read })).show(View::Events(Filter::default()));
        prop_assert_eq!(lines.len(), syscall_table::all().count() + 1);
        prop_assert_eq!(lines.iter().find(|line| line.contains(char::is_control)), None);
    }
}

#[test]
fn stray_records_and_impossible_streams_are_passed_over() {
    let stream = Stream::new(ROOT).returns(1).writes(ADDRESS, b"x");
    let stream = stream.event(Event::Fork { child: StreamId(0) }).event(Event::Exec { next: StreamId(9) });
    assert_eq!(Recording::new(stream.call(nr::GETPID, &[]).returns(100)).texts(Filter::default()), ["getpid() = 100"]);
}
