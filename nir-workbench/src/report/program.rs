//! What a report knows of one function.

use std::collections::BTreeMap;
use std::fmt;

use rules_dsl::internal::printable;
use serde::{Deserialize, Serialize};

/// What tells a program from all others.
#[derive(Clone, Debug)]
pub struct ProgramId {
    /// The name of its shader.
    pub file: String,
    /// The name of its function.
    pub name: String,
    /// Counts the functions of that name in the file, from 1.
    pub occurrence: u32,
}

impl ProgramId {
    /// The name, with the occurrence if it is not the first.
    pub fn numbered_name(&self) -> String {
        if self.occurrence == 1 { self.name.clone() } else { format!("{}#{}", self.name, self.occurrence) }
    }
}

impl fmt::Display for ProgramId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} @{}", printable(&self.file), printable(&self.numbered_name()))
    }
}

/// What one `select` rule adds to a program.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct RuleUse {
    /// How often it wins.
    pub count: u32,
    /// What its own instructions cost in all.
    pub cost: u32,
}

/// A program as one side leaves it.
pub struct Measured {
    /// By [`Opcodes::cost`](crate::Opcodes::cost), or for a target by [`Assembly::cost`](crate::Assembly::cost).
    pub cost: u32,
    /// For a target, the `select` rules that were built, each by its text.
    pub covers: BTreeMap<String, RuleUse>,
    /// Empty unless the comparison keeps it.
    pub text: String,
}

/// A function on all sides. A side is `None` if it lacks the program, or if its rules do not settle there.
pub struct Program {
    /// Which program it is.
    pub id: ProgramId,
    /// The values of the input are numbered below this; rules made the others.
    pub input_values: usize,
    /// What the base makes of it.
    pub before: Option<Measured>,
    /// What each new side makes of it.
    pub after: Vec<Option<Measured>>,
}

impl Program {
    /// Its cost in the base, and on the new side with this index.
    pub fn costs(&self, side: usize) -> [Option<u32>; 2] {
        [&self.before, &self.after[side]].map(|measured| measured.as_ref().map(|measured| measured.cost))
    }
}
