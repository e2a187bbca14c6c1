//! Finding the rule that fires at an instruction: the automaton's tables, the checks that searches are made of, and the
//! data of replacements. Nothing here changes the IR.

mod checks;
mod compiled;
mod constants;
mod described;
mod matcher;
mod options;
mod pass;
mod repeats;
mod replacement;
mod safeguards;
mod search;

pub use checks::{Attempt, Match, choice_bit};
pub use compiled::{Automaton, Compiled, ConstantClasses, Shared, Table, Transitions, Varints};
pub use described::{Description, Rules};
pub use matcher::{Finder, Matcher, PassData, RuleData, RulePlace, State};
pub use options::{Members, OptionError, OptionType};
pub use pass::Pass;
pub use repeats::repeats;
pub use replacement::{Computation, ExternConstant, Replacement, Step};
pub use safeguards::Objection;
pub(crate) use search::Slots;
pub use search::{ExternCondition, Search};
