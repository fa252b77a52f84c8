//! Presents a trace to people.
