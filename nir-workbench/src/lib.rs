//! Runs rewrite rules on shaders, and tells what they did, what they missed and which rules could be added.
//!
//! ```
//! let text = "func @f {\n %0:32 = input 0\n %1:32 = ineg %0\n %2:32 = ineg %1\n output 0, %2\n}";
//! let mut function = nir_core::parse(text)?.remove(0);
//! let optimiser = nir_workbench::Optimiser::new(None, &[], &["fuse_ffma".to_owned()])?;
//! optimiser.run(&mut nir_core::Driver::new(), &mut function, None)?;
//! assert_eq!(function.cost(), 0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | question | start at |
//! |---|---|
//! | What do these rules and options make of a function? | [`Optimiser`] |
//! | Which rewrites did they make? | [`Trace`] |
//! | Which instructions does a target get? | [`Assembly`]; with the rules that won, [`Backend`] |
//! | How often does each rule fire? | [`Firings`], [`rule_counts`] |
//! | Why did this rule not fire? | [`Inquiry`] |
//! | Which rules would save more? | [`suggest()`] |
//! | What does a change do to many shaders? | [`Comparison`], [`Tally`] |
//! | Does the result do what the input did? | [`Verifier`], [`StepCheck`] |
//! | Can these rules loop, or hide each other? | [`lint()`] |
//!
//! Each works on [`Nir`], or on the opcodes that a rule file has [`Declared`]. Reading shaders and printing answers are left to the caller.

mod assembly;
mod backend;
mod coverage;
mod lint;
mod listing;
mod opcodes;
mod optimiser;
mod parse;
mod report;
mod suggest;
mod trace;
mod verify;
mod why;

pub use assembly::Assembly;
pub use backend::{Backend, Bid, CoveredValue, RunError, Winner, select_block};
pub use coverage::{Firings, RuleCount, rule_counts};
pub use lint::lint;
pub use listing::{Listed, counted, rule_place};
pub use opcodes::{Declared, Nir, Opcodes};
pub use optimiser::{
    ConfigurationError, Optimiser, changed_settings, option_name, option_values, select_passes, with_passes,
};
pub use report::{
    Base, Change, Comparison, Measured, NamedChange, OneSided, Program, ProgramGroup, ProgramId, RuleChange, RuleUse,
    Side, Statistics, Summary, Tally, Unsettled,
};
pub use suggest::{Flaw, Request, SuggestError, Suggestion, Suggestions, suggest};
pub use trace::{Trace, TracedRewrite};
pub use verify::{Difference, Refinement, StepCheck, StepFault, Steps, Unknowns, Verifier};
pub use why::{Answer, Case, CaseGroup, Inquiry, Reason, RuleLine, RuleLineError, Target};
