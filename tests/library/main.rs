//! The rule library: what it promises under each option, and that every rule earns its place.

#[path = "../support/mod.rs"]
mod support;

mod division;
mod expression;
mod firing;
mod floats;
mod fusion;
mod idioms;
mod inserts;
mod lowerings;
mod options;
mod ranges;
mod regrouping;
