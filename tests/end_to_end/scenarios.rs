//! The scenarios of the C programs in `tests/programs`.

use crate::round_trip::Case;
use libc::{SIGABRT, SIGILL, SIGKILL, SIGSEGV};

/// Lists the scenarios of one program. Those that do more than print "ok" say so with the methods of [`Case`].
macro_rules! scenarios {
    ($program:ident: $($name:ident $(.$method:ident($argument:expr))*,)*) => {
        mod $program {
            use super::*;

            round_trips! {
                $($name: Case::scenario(stringify!($program), stringify!($name))$(.$method($argument))*,)*
            }
        }
    };
}

scenarios! { entropy:
    clocks,
    time_stamp_counter,
    counter_in_a_loop,
    processor_identity,
    segment_limit,
    hardware_random,
    special_instructions_keep_signal_state,
    kernel_random,
    auxiliary_vector,
    layout,
    identity,
    uninitialised_stack,
    registers_survive_system_calls,
}

scenarios! { processes:
    fork_tree,
    vfork_shares_memory,
    vfork_then_exec.prints("ok\nok\n"),
    posix_spawn.prints("ok\nok\n"),
    clone,
    clone3,
    exec_from_thread,
    exec_with_threads,
    failed_exec,
    stop_and_continue,
    kill_sleeping_child,
    kill_spinning_child,
    kill_calling_child,
    segfault.dies_of(SIGSEGV),
    segfault_in_thread.dies_of(SIGSEGV),
    illegal_instruction.dies_of(SIGILL),
    killed.dies_of(SIGKILL),
    aborted.dies_of(SIGABRT).complains("giving up"),
    stack_overflow.dies_of(SIGSEGV),
}

scenarios! { threads:
    interleaving,
    mutex,
    condition,
    condition_timeout,
    detached,
    main_exits_first,
    exit_with_threads_blocked,
    robust_mutex,
    cancel,
    fork_with_threads,
    spin_on_flag,
    priority_inheritance,
}

scenarios! { signals:
    every_number,
    masks,
    longjmp_from_alternate_stack,
    longjmp_from_blocked_call,
    restarted_call,
    interrupted_call,
    ignored_signal_interrupts_nothing,
    temporary_masks,
    sigwait,
    signalfd,
    real_time_queue,
    directed_at_thread,
    taken_by_unblocked_thread,
    broken_pipe,
    handler_edits_context,
    handler_repairs_fault,
    nested_handlers,
    timer_ends_busy_loop,
    timer_during_quick_calls,
}

scenarios! { descriptors:
    bad_pointers,
    vectors,
    large_transfer,
    ignored_signal_shortens_no_transfer,
    passing_descriptors,
    message_batches,
    connection,
    readiness,
    counters,
    directories,
    every_number_is_free,
    redirected_output.complains("into stderr"),
    sendfile.prints("moved\nok\n"),
    splice.prints("moved\nok\n"),
    copy_file_range.prints("moved\nok\n"),
}

scenarios! { memory:
    private_file,
    shared_file,
    truncated_file,
    shared_across_fork,
    system_v,
    memory_file,
    remap,
    file_mapping_grows,
    advice,
    heap_end,
    private_file_follows_writes,
    read_only_view_follows_writes,
    sparse_file,
    own_code,
    generated_code,
}

scenarios! { unusual:
    unknown_call,
    unknown_requests,
    process_name,
    seccomp_error,
    seccomp_trap,
    output_at_end_of_mapping,
    signal_to_the_group.launched_by(r#"setsid --wait "$@""#),
}

scenarios! { clock:
    timer_in_loop,
    data_race,
    spinning_threads,
    spinning_processes,
    rewritten_code,
    code_rewrites_its_next_instruction,
    generated_time_stamp,
    remapped_code,
    code_with_a_writable_alias,
    more_code_than_the_cache_holds,
    faults_show_the_programs_state,
    other_stacks,
    wide_registers_survive_switches,
}

const STATIC: &[&str] = &["-static", "-s"];
const ADDRESS_SANITIZER: &[&str] = &["-fsanitize=address"];

round_trips! {
    static_clocks: Case::scenario("entropy", "clocks").built_with(STATIC),
    static_time_stamp_counter: Case::scenario("entropy", "time_stamp_counter").built_with(STATIC),
    static_threads: Case::scenario("threads", "mutex").built_with(STATIC),
    static_pie: Case::scenario("entropy", "layout").built_with(&["-static-pie"]),
    fixed_address: Case::scenario("entropy", "layout").built_with(&["-no-pie"]),
    address_sanitizer: Case::scenario("threads", "mutex").built_with(ADDRESS_SANITIZER),
    address_sanitizer_report: Case::scenario("memory", "heap_overflow")
        .built_with(ADDRESS_SANITIZER).prints("").complains("heap-buffer-overflow").exits(1),
    leak_sanitizer: Case::scenario("memory", "leak")
        .built_with(ADDRESS_SANITIZER).complains("byte(s) leaked in").exits(1),
    snapshot_of_shadow_memory: Case::scenario("threads", "spin_on_flag").built_with(ADDRESS_SANITIZER),
    undefined_sanitizer: Case::scenario("entropy", "clocks").built_with(&["-fsanitize=undefined"]),
    splice_into_pipe: Case::scenario("descriptors", "splice").launched_by(r#""$@" | cat"#).prints("moved\nok\n"),
}
