//! The library's integer rules in the languages of ISLE and egg, for the build scripts.

mod egg;
mod isle;
mod programs;
mod script;
mod subset;

pub use egg::to_egg;
pub use isle::{Isle, to_isle};
pub use programs::random_programs;
pub use script::Script;
pub use subset::{PRELUDE, Subset};
