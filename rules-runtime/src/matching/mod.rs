//! Finding the rule that fires at an instruction: the automaton's tables, the checks that searches are made of, and the
//! data of replacements. Only a `builder` adds to the IR here.

mod build;
mod checks;
mod compiled;
mod constants;
mod externs;
mod matcher;
mod options;
mod pass;
mod repeats;
mod replacement;
mod safeguards;
mod search;
mod tables;

pub use build::{Build, ExternBuilder};
pub use checks::{ANY_LANES, Attempt, Match, choice_bit};
pub use compiled::{Automaton, Code, Compiled, ConstantClasses, Shared, Table, Transitions, Varints};
pub use externs::Externs;
pub use matcher::{Finder, Matcher, Mention, PassData, RuleData, RulePlace, State};
pub use options::{Members, OptionError, OptionType};
pub use pass::{CompiledPass, Pass, Searches};
pub use repeats::{REPEAT_LEVELS, repeats};
pub use replacement::{ClassOf, Computation, Conversions, ExternConstant, Replacement, Step, TypeOf};
pub use safeguards::Objection;
pub use search::{ExternCondition, Search};
pub(crate) use search::{Offer, Slots};
