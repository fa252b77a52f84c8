//! Finds and redirects the instructions that a recording must see.
