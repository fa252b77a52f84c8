use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use trace_record::{Destination, MAX_HEAD, MAX_PAYLOAD, MAX_RECORD, Malformed, Record, Special, decode, encode};

/// Numbers of every encoded length, of both signs.
fn word() -> impl Strategy<Value = u64> {
    (any::<i64>(), 0..64).prop_map(|(value, shift)| (value >> shift) as u64)
}

fn one_of_each(words: [u64; 6], bytes: &[u8]) -> Vec<Record<'_>> {
    let [a, b, c, d, e, _] = words;
    let mut records = vec![
        Record::Moment { ticks: a, pc: b },
        Record::Fault { signal: a as u8, pc: b },
        Record::Input { address: a, length: b, check: c as u8, prefix: bytes },
        Record::Memory { address: a, bytes },
        Record::Return { value: a as i64 },
        Record::Output { channel: a as u8, offset: b, address: c, bytes },
        Record::Bypass { bytes },
        Record::Descriptor { fd: a as u32, mode: b as u32, device: c, inode: d, size: e },
        Record::Offset { offset: a },
        Record::Time { elapsed: a },
        Record::Switch { slot: a as u32, pid: b as u32, tid: c as u32 },
        Record::Spawn { slot: a as u32, stack: b, tls: c },
        Record::Registers { bytes },
        Record::Vectors { bytes },
        Record::Turn { domain: b as u32, number: a },
        Record::Yield { domain: a as u32 },
        Record::Event { bytes },
    ];
    records.extend((0..=6).map(|count| {
        let mut args = words;
        args[count..].fill(0);
        Record::Call { number: e as u32, count: count as u8, args }
    }));
    let to = Destination { register: e as u8 % 16, bytes: 2 << (d % 3) };
    let fixed = [Special::Cpuid, Special::Rdtsc, Special::Rdtscp, Special::Xgetbv];
    let specials = fixed.into_iter().chain([Special::Rdrand(to), Special::Rdseed(to), Special::Rdpid(to)]);
    records.extend(specials.map(|special| Record::Instruction { special, values: [a, b, c, d] }));
    records
}

fn encoded(record: &Record, room: usize) -> Vec<u8> {
    let mut buffer = vec![0xaa; room];
    let length = encode(record, &mut buffer);
    buffer.truncate(length);
    buffer
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn records_round_trip(words in [(); 6].map(|()| word()), bytes in vec(any::<u8>(), 0..200), after in vec(any::<u8>(), 0..12)) {
        for record in one_of_each(words, &bytes) {
            let stream = [encoded(&record, MAX_HEAD + bytes.len()), after.clone()].concat();
            prop_assert_eq!(decode(&stream), Ok((record, &after[..])));
        }
    }

    #[test]
    fn a_truncated_record_is_an_error(words in [(); 6].map(|()| word()), bytes in vec(any::<u8>(), 0..20)) {
        for record in one_of_each(words, &bytes) {
            let whole = encoded(&record, MAX_HEAD + bytes.len());
            for length in 0..whole.len() {
                prop_assert_eq!(decode(&whole[..length]), Err(Malformed));
            }
        }
    }

    #[test]
    fn garbage_is_an_error_or_a_sound_record(garbage in vec(any::<u8>(), 0..300)) {
        for start in 0..garbage.len() {
            if let Ok((record, rest)) = decode(&garbage[start..]) {
                prop_assert!(rest.len() < garbage.len() - start);
                let again = encoded(&record, MAX_HEAD + garbage.len());
                prop_assert_eq!(decode(&again), Ok((record, &[][..])));
            }
        }
    }
}

#[test]
fn the_largest_records_fit_and_larger_ones_are_refused() {
    let bytes = vec![7; MAX_PAYLOAD + 1];
    for record in one_of_each([1 << 63; 6], &bytes[1..]) {
        assert_eq!(decode(&encoded(&record, MAX_RECORD)), Ok((record, &[][..])));
    }
    assert_eq!(decode(&encoded(&Record::Bypass { bytes: &bytes }, MAX_RECORD)), Err(Malformed));
}
