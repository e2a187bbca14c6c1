//! What a report knows of one function, and of the two sides.

use std::fmt;

use serde::Serialize;

use super::arguments::Sweep;
use crate::files::printable;

/// What is compared, in words.
#[derive(Serialize)]
pub struct Heading {
    pub base: String,
    pub new: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sweep: Option<Sweep>,
}

/// What tells a program from all others.
#[derive(Clone)]
pub struct Id {
    pub file: String,
    pub name: String,
    /// Counts the functions of that name in the file, from 1.
    pub occurrence: u32,
}

impl Id {
    /// The name, with the occurrence if it is not the first.
    pub fn numbered_name(&self) -> String {
        if self.occurrence == 1 { self.name.clone() } else { format!("{}#{}", self.name, self.occurrence) }
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} @{}", printable(&self.file), printable(&self.numbered_name()))
    }
}

/// A program as one side leaves it.
pub struct Measured {
    pub cost: u32,
    /// Empty if the report shows no text.
    pub text: String,
}

/// A side is `None` if it lacks the program, or if its rules do not settle there.
pub struct Program {
    pub id: Id,
    /// The values of the input are numbered below this; rules made the others.
    pub input_values: usize,
    pub before: Option<Measured>,
    /// One for each value of a sweep, or else just one.
    pub after: Vec<Option<Measured>>,
}

pub fn cost(side: &Option<Measured>) -> Option<u32> {
    side.as_ref().map(|measured| measured.cost)
}
