//! The text form, which `docs/text-form.md` describes.

pub mod names;
mod parse;
mod print;
pub mod words;

pub use parse::parse;
pub use words::ParseError;
