//! The rule files of nir-rules, as text.

/// The path and text of each `.rules` file, sorted. A path is as in the checkout, such as `rules/library.rules`.
pub static FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/files.rs"));
