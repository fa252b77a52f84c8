#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Engine {
    /// Run natively, and translate a process only once it has to be interrupted between system calls
    Auto,
    /// Translate all code from the start
    Clocked,
}
