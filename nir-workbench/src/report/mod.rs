//! Two configurations over many shaders, in the terms of Mesa's shader-db: a *program* is one function, which a change
//! *helps* or *hurts*.

mod program;
mod sides;
mod statistics;
mod summary;

pub use program::{Measured, Program, ProgramId, RuleUse};
pub use sides::{Base, Comparison, Side, Unsettled};
pub use statistics::Statistics;
pub use summary::{Change, NamedChange, OneSided, ProgramGroup, RuleChange, Summary, Tally};
