//! Checking that one function refines another: each result that it can have is one that the other can have.
//!
//! Both are taken apart into lanes, in one graph. A few random inputs show which values of the two may be equal. From
//! the inputs upward, each such pair is then written as a small rule over what both share, and given to the prover. So
//! no proof is much larger than the rewrite that it checks.

mod graph;
mod read;
mod sample;
mod steps;
mod unknowns;
mod window;

use std::collections::HashMap;
use std::fmt::{self, Display, Formatter};

use rules_runtime::internal::{Keyword, Kind as TypeKind};

use crate::listing::Listed;
use graph::{Graph, Id, Kind, Node};
use read::{Observation, Side};
pub use steps::{StepCheck, StepFault, Steps};
pub use unknowns::Unknowns;
pub use window::Verifier;
use window::{Proof, Window};

/// How many values of the first function are tried for one of the second.
const CANDIDATES: usize = 2;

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
        let mut sweep =
            Sweep { verifier: self, merged: (0..first_new).map(Id).collect(), similar: HashMap::new(), graph };
        sweep.merge_from(first_new);
        let mut outcome = pairs().fold(Refinement::Verified, |outcome, (place, old, new)| match outcome {
            Refinement::Refuted(_) => outcome,
            _ => outcome.and(self.check(&sweep.graph, place, Window::between(&sweep.graph, old, sweep.merged[new.0]))),
        });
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
            Proof::Found => Refinement::Verified,
            Proof::Open(reason) => Refinement::Unverified(format!("{place} is not shown to be the same: {reason}")),
            Proof::Fails(inputs, results) => {
                let shown = inputs.iter().map(|&(input, bits)| (graph.name_of(input, 0), bits)).collect();
                Refinement::Refuted(Box::new(Difference { place, unknowns: graph.unknowns(inputs, 0), shown, results }))
            }
        }
    }
}

/// Puts values of the first function in the place of those of the second that refine them.
struct Sweep<'a> {
    verifier: &'a Verifier<'a>,
    graph: Graph,
    /// For each node of the two functions, the one that stands for it.
    merged: Vec<Id>,
    /// The first function's nodes, by a digest of their samples.
    similar: HashMap<u64, Vec<Id>>,
}

impl Sweep<'_> {
    fn merge_from(&mut self, first_new: usize) {
        (0..first_new).map(Id).for_each(|id| self.similar.entry(self.graph.signature(id)).or_default().push(id));
        for index in first_new..self.graph.nodes.len() {
            let node = &self.graph.nodes[index];
            let operands = node.operands.iter().map(|operand| self.merged[operand.0]).collect();
            let new = self.graph.add(Node { kind: node.kind.clone(), bits: node.bits, operands }, None);
            let found = (new.0 >= first_new).then(|| self.refined_by(new).or_else(|| self.opposite(new))).flatten();
            self.merged.push(found.unwrap_or(new));
        }
    }

    fn refined_by(&self, new: Id) -> Option<Id> {
        let similar = self.similar.get(&self.graph.signature(new))?;
        // Where a rewrite has dropped several steps, the last of them is what the users read.
        let mut candidates = similar.iter().rev().filter(|&&old| self.graph.may_refine(old, new)).take(CANDIDATES);
        candidates.find(|&&old| self.proves(old, new)).copied()
    }

    /// The negation of a value of the first function. Rules move signs along whole chains, which then share nothing else.
    fn opposite(&mut self, new: Id) -> Option<Id> {
        let (negation, own) = (self.verifier.negation()?, self.graph.info(&self.graph.nodes[new.0])?);
        (own.result.kind == TypeKind::Float && own.name != negation.name).then_some(())?;
        let negated = self.graph.negated(negation, new);
        let old = self.refined_by(negated)?;
        Some(self.graph.negated(negation, old))
    }

    fn proves(&self, old: Id, new: Id) -> bool {
        let [first, second] = [old, new].map(|id| &self.graph.nodes[id.0]);
        match (&first.kind, &second.kind) {
            _ if old == new => true,
            (Kind::Unknown(_), Kind::Unknown(_))
                if first.kind == second.kind && first.operands.len() == second.operands.len() =>
            {
                first.operands.iter().zip(&second.operands).all(|(&old, &new)| self.proves(old, new))
            }
            _ => {
                matches!(self.verifier.prove(&self.graph, Window::between(&self.graph, old, new), false), Proof::Found)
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
