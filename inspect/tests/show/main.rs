//! Builds small traces record by record, and checks what `show` prints for them.

mod arguments;
mod build;
mod malformed;
mod order;
mod views;
