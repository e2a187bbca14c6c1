//! Finding rules for what optimisation leaves.
//!
//! A *shape* is a small expression that the corpus still has after the rules have run; `shapes` counts them. `cheaper`
//! looks for a term that agrees with a shape on samples, or else `regroup` for those of the same cost, and the two make
//! a `candidate` rule. `select` measures candidates in a `trial` on the corpus, and keeps those that save instructions,
//! have a `proof` and do not loop.

mod candidate;
mod cheaper;
mod enumerate;
mod opcode;
mod proof;
mod regroup;
mod samples;
mod select;
mod shapes;
mod term;
mod trial;
mod vocabulary;

use std::cmp::Reverse;
use std::io;
use std::num::NonZeroUsize;

use rules_dsl::RuleSet;
use rules_prover::Prover;

use crate::opcodes::Opcodes;
use crate::optimiser::{ConfigurationError, option_values, select_passes};
use opcode::Table;
pub use proof::Flaw;
use select::Selection;
use trial::Trial;
use vocabulary::Vocabulary;

/// The rules to add to, and how hard to look.
pub struct Request<'a> {
    /// The rules that there are.
    pub set: &'a RuleSet,
    /// The pass that the new rules are for. Without it, the one with most rules.
    pub pass: Option<&'a str>,
    /// Each is `OPTION[=VALUE]`.
    pub settings: &'a [String],
    /// Whether inexact rules are off.
    pub is_exact: bool,
    /// The most instructions of an expression that is looked at.
    pub size: u8,
    /// How many of the most frequent expressions of each size to try.
    pub shapes: usize,
    /// The fewest instructions that a rule must save.
    pub min_saved: NonZeroUsize,
    /// The most rules to give.
    pub top: usize,
}

/// What a search found.
pub struct Suggestions<'a> {
    /// The name of the pass at whose end the rules belong.
    pub pass: &'a str,
    /// In the order in which to add them, which is by what they save.
    pub rules: Vec<Suggestion>,
    /// How many expressions were tried.
    pub shapes: usize,
    /// The cost of the optimised corpus without the rules.
    pub cost_before: usize,
    /// Its cost with them.
    pub cost_after: usize,
    /// The flaw of each candidate that was dropped for one.
    pub dropped: Vec<Flaw>,
}

/// A proved rule.
pub struct Suggestion {
    /// Its line for a rule file.
    pub rule: String,
    /// Whether it is proved only over the reals.
    pub is_inexact: bool,
    /// How many more instructions the corpus has with all the other suggestions, and without this one.
    pub saved: usize,
    /// In how many functions.
    pub functions: usize,
}

/// Why a search could not be made.
#[derive(Debug, thiserror::Error)]
pub enum SuggestError {
    /// A setting or the name of the pass is wrong.
    #[error(transparent)]
    Configuration(#[from] ConfigurationError),
    /// The rules that there are do not run on the corpus, or do not reach a fixed point there.
    #[error("these rules cannot be interpreted")]
    BaseFails,
    /// The lint could not start its thread.
    #[error("cannot look for loops: {0}")]
    Lint(io::Error),
}

/// Finds, proves and ranks rules that make the unoptimised `corpus` end up cheaper. It uses the current pool of
/// `rayon`, and tells `progress` in a few words what it has just begun.
pub fn suggest<'a, O: Opcodes>(
    opcodes: O,
    request: &Request<'a>,
    corpus: Vec<O::Function>,
    prover: &Prover,
    progress: &(dyn Fn(String) + Sync),
) -> Result<Suggestions<'a>, SuggestError> {
    let set = request.set;
    let options = &option_values(set, request.settings)?;
    let wanted = request.pass.map(str::to_owned);
    let passes =
        select_passes(|| Ok(set.passes.iter().enumerate().collect()), wanted.as_slice(), |(_, pass)| &pass.name)?;
    let (pass, _) =
        passes.into_iter().min_by_key(|(_, pass)| Reverse(pass.rules.len())).ok_or(SuggestError::BaseFails)?;
    let table = &Table::new(opcodes, set);
    let (trial, vocabulary) =
        (&Trial::new(opcodes, set, pass, options, request.is_exact, corpus), &Vocabulary { set, table, pass, options });
    let results = trial.run(&[]).ok_or(SuggestError::BaseFails)?;
    let (cost_before, (kept, candidates, dropped)) = (results.cost(), Default::default());
    let mut selection = Selection { trial, prover, vocabulary, request, progress, kept, results, candidates, dropped };
    selection.search().map_err(SuggestError::Lint)?;
    Ok(Suggestions {
        pass: &set.passes[pass].name,
        rules: selection.ranked(),
        shapes: selection.candidates.len(),
        cost_before,
        cost_after: selection.results.cost(),
        dropped: selection.dropped.into_values().collect(),
    })
}
