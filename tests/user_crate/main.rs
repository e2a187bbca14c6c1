//! The rule compiler as a dependency: real crates, which Cargo builds from the packages.

mod adapters;
mod build_script;
mod cargo;
mod edits;
mod errors;
mod install;
mod packages;
#[path = "sources/program.rs"]
mod program;
mod slips;
mod strict;
mod tutorial;
