//! Checks the table against itself, and against other people's descriptions of the kernel.

mod consistency;
mod numbers;
mod prototypes;
mod sizes;
mod source;

use syscall_table::Call;

/// Every row with a label: the call's name, and the operation's after it if there is one.
fn rows() -> impl Iterator<Item = (String, &'static Call)> {
    syscall_table::all().flat_map(|call| {
        let operations = syscall_table::operations(call.number);
        [(call.name.into(), call)]
            .into_iter()
            .chain(operations.map(|(_, name, row)| (format!("{} {name}", row.name), row)))
    })
}
