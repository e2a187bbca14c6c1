//! Checking that one function refines another: each result that it can have is one that the other can have.
//!
//! Both are taken apart into lanes, in one graph. A few random inputs show which values of the two may be equal. From
//! the inputs upward, each such pair is then written as a small rule over what both share, and given to the prover. So
//! no proof is much larger than the rewrite that it checks.

mod graph;
mod read;
mod sample;
mod steps;
mod sweep;
mod unknowns;
mod window;

use std::fmt::{self, Display, Formatter};

use rules_runtime::internal::Keyword;

use crate::listing::Listed;
use graph::{Graph, Id};
use read::{Observation, Side};
pub use steps::{StepCheck, StepFault, Steps};
use sweep::Sweep;
pub use unknowns::Unknowns;
pub use window::Verifier;
use window::{Proof, Window};

/// The outcome of a check.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refinement {
    /// It is proved.
    Verified,
    /// There is neither a proof nor a counterexample, for this reason.
    Unverified(String),
    /// It is wrong.
    Refuted(Box<Difference>),
}

/// Inputs on which two functions differ.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference {
    /// What differs, such as "output 0".
    pub place: String,
    /// The inputs, and the seed of all else that is unknown.
    pub unknowns: Unknowns,
    /// The name and bits of each input, load or opaque value that the place depends on.
    pub shown: Vec<(String, u64)>,
    /// What the first function gives, and the second.
    pub results: [String; 2],
}

impl Refinement {
    /// `verified`, `unverified` or `refuted`.
    pub fn name(&self) -> &'static str {
        match self {
            Refinement::Verified => "verified",
            Refinement::Unverified(_) => "unverified",
            Refinement::Refuted(_) => "refuted",
        }
    }

    /// The graver of two, or of equals the first.
    #[must_use]
    pub fn and(self, other: Refinement) -> Refinement {
        match (&self, &other) {
            (Refinement::Verified, _) | (Refinement::Unverified(_), Refinement::Refuted(_)) => other,
            _ => self,
        }
    }
}

impl Display for Difference {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} was {}, and is now {}", self.place, self.results[0], self.results[1])?;
        self.shown.iter().try_for_each(|(name, bits)| write!(f, "\n  with {name} = {bits:#x}"))
    }
}

impl Verifier<'_> {
    /// Whether `after` refines `before`. They must have the same blocks, and in each the same effects.
    pub fn verify<F: Listed>(&self, before: &F, after: &F) -> Refinement {
        let mut graph = Graph::default();
        let old = Side::read(before, &mut graph, true);
        let first_new = graph.nodes.len();
        let new = Side::read(after, &mut graph, false);
        if let Some(difference) = old.differs_in_effects(&new) {
            return Refinement::Unverified(difference);
        }
        let pairs = || {
            let lanes = |(old, new): (&Observation, &Observation)| {
                Vec::from_iter((0..old.lanes.len()).map(|lane| (old.describe(lane), old.lanes[lane], new.lanes[lane])))
            };
            old.observations.iter().zip(&new.observations).flat_map(lanes)
        };
        if let Some(difference) = pairs().find_map(|(place, old, new)| graph.difference(place, old, new)) {
            return Refinement::Refuted(Box::new(difference));
        }
        let mut sweep = Sweep::new(self, graph, first_new);
        let is_open = |(place, old, new): (String, Id, Id)| {
            let window = sweep.window(old, sweep.merged[new.0]);
            match self.check(&sweep.graph, place.clone(), window) {
                // That window has fewer results on one side than its function, and more on the other.
                Refinement::Refuted(_) => {
                    Some(self.check(&sweep.graph, place, Window::between(&sweep.graph, old, new)))
                }
                outcome => Some(outcome),
            }
            .filter(|outcome| *outcome != Refinement::Verified)
        };
        // A proof that fails takes seconds, and what reads the same value would fail too.
        let mut outcome = pairs().find_map(is_open).unwrap_or(Refinement::Verified);
        if sweep.has_lost_flags(first_new) {
            outcome = outcome.and(Refinement::Unverified("an instruction has lost a `keep_` flag".to_owned()));
        }
        // Two phis were taken to be equal as they enter their loop. Each turn must keep them so.
        for (phi, later) in &new.back_edges {
            let Some((_, earlier)) = old.back_edges.iter().find(|(own, _)| *own == sweep.merged[phi.0]) else {
                continue;
            };
            let is_kept = |(&old, new): (&Id, &Id)| sweep.proves(old, sweep.merged[new.0]);
            if outcome == Refinement::Verified
                && (earlier.len() != later.len() || !earlier.iter().zip(later).all(is_kept))
            {
                outcome =
                    Refinement::Unverified("a value that goes round a loop is not shown to be the same".to_owned());
            }
        }
        outcome
    }

    /// A proof for what can be seen from outside, where a counterexample is worth looking for.
    fn check(&self, graph: &Graph, place: String, window: Window) -> Refinement {
        match self.prove(graph, window, true) {
            Proof::Found | Proof::FoundWithLiberties => Refinement::Verified,
            Proof::Open(reason) | Proof::GaveUp(reason) => {
                Refinement::Unverified(format!("{place} is not shown to be the same: {reason}"))
            }
            Proof::Fails(inputs, results) => {
                let shown = inputs.iter().map(|&(input, bits)| (graph.name_of(input, 0), bits)).collect();
                Refinement::Refuted(Box::new(Difference { place, unknowns: graph.unknowns(inputs, 0), shown, results }))
            }
        }
    }
}

impl Observation {
    fn describe(&self, lane: usize) -> String {
        let what = match &self.keyword {
            Keyword::Output(slot) => format!("output {slot}"),
            Keyword::Effect(name) => format!("what `{name}` reads in b{}", self.block),
            _ => format!("the branch of b{}", self.block),
        };
        if self.lanes.len() > 1 { format!("lane {lane} of {what}") } else { what }
    }
}
