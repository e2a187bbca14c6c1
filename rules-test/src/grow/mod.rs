//! Filling a blank function with random instructions through the trait, many in the shape of the rules' searches.

mod read_back;
pub mod typed;
pub mod untyped;

/// How often a constant is drawn until it meets its conditions.
const DRAWS: usize = 200;

const NOT_BLANK: &str = "a blank function has its inputs, and then effects that read them";
