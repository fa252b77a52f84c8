//! Finds the instructions that a recording must see, and plans their redirection. Pure functions on bytes.

mod candidates;
mod detour;
mod flow;
mod functions;
mod image;
mod instruction;
mod room;
mod survey;
mod vdso;

pub use candidates::is_plain;
pub use detour::{Detour, Gates, TRAMPOLINE_SIZE};
pub use survey::{SURVEY_VERSION, Site, Survey, survey};
pub use vdso::Vdso;
