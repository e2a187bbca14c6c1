//! The text form, which `docs/text-form.md` describes.

mod names;
mod parse;
mod print;

pub use parse::{ParseError, parse};
