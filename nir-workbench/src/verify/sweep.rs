//! Finding the values of the first function that those of the second refine, from the inputs upward.

use std::cell::Cell;
use std::collections::{BTreeSet, HashMap};

use rules_runtime::Flags;
use rules_runtime::internal::Kind as TypeKind;

use super::Verifier;
use super::graph::{Graph, Id, Kind, Node};
use super::window::{Proof, Window};

/// How many values of the first function are tried for one of the second.
const CANDIDATES: usize = 2;
/// How many levels below one side of a pair are searched for values that the other could read.
const NEAR_LEVELS: usize = 4;
/// How many levels of each side are changed to that end.
const SIMPLER_LEVELS: usize = 7;
const NEW_LEVELS: usize = 3;
/// How many pairs may wait on one another's proofs.
const NESTING: usize = 64;
/// After so many proofs that the solver gives up, no more pairs are tried. Those above a failed one fail too, and slowly.
const PATIENCE: usize = 3;

pub struct Sweep<'a> {
    verifier: &'a Verifier<'a>,
    pub graph: Graph,
    /// For each node of the two functions, the one that stands for it.
    pub merged: Vec<Id>,
    /// The first function's nodes, by a digest of their samples.
    similar: HashMap<u64, Vec<Id>>,
    /// The negations that stand for a value whose own negation refines their operand.
    opposites: BTreeSet<Id>,
    proofs: HashMap<(Id, Id), bool>,
    nesting: usize,
    /// How many proofs the solver has given up.
    given_up: Cell<usize>,
}

impl<'a> Sweep<'a> {
    /// The nodes from `first_new` on are those that only the second function has.
    pub fn new(verifier: &'a Verifier<'a>, graph: Graph, first_new: usize) -> Self {
        let merged = Vec::from_iter((0..first_new).map(Id));
        let mut similar = HashMap::<_, Vec<Id>>::new();
        merged.iter().for_each(|&id| similar.entry(graph.signature(id)).or_default().push(id));
        let mut sweep = Sweep {
            verifier,
            graph,
            merged,
            similar,
            opposites: BTreeSet::new(),
            proofs: HashMap::new(),
            nesting: 0,
            given_up: Cell::new(0),
        };
        for index in first_new..sweep.graph.nodes.len() {
            let new = sweep.with_operands(Id(index), |sweep, operand| sweep.merged[operand.0]);
            let is_own = new.0 >= first_new && !matches!(sweep.graph.nodes[new.0].kind, Kind::Constant(_));
            let found = is_own.then(|| sweep.in_old_terms(new, &|_| true)).flatten();
            sweep.merged.push(found.unwrap_or(new));
        }
        sweep
    }

    /// Whether an instruction lacks a `keep_` flag of the one that it stands for. Proofs take the second function's
    /// floats to be IEEE 754's, so they would not see the results that it gains.
    pub fn has_lost_flags(&self, first_new: usize) -> bool {
        let kept = Flags::KEEP_SZ | Flags::KEEP_NAN | Flags::KEEP_INF;
        self.graph.later_demands.iter().any(|(new, &flags)| {
            let old = self.merged[new.0];
            let is_old = old.0 < first_new && self.graph.info(&self.graph.nodes[old.0]).is_some();
            is_old && self.graph.demands[old.0].without(flags).intersects(kept)
        })
    }

    fn with_operands(&mut self, id: Id, mut change: impl FnMut(&mut Self, Id) -> Id) -> Id {
        let node = self.graph.nodes[id.0].clone();
        let operands = Vec::from_iter(node.operands.iter().map(|&operand| change(self, operand)));
        if let [operand] = operands[..]
            && self.opposites.contains(&operand)
            && self.graph.nodes[operand.0].kind == node.kind
        {
            return self.graph.nodes[operand.0].operands[0];
        }
        self.graph.add(Node { operands, ..node }, None)
    }

    /// A value of the first function that `new` refines, or the negation of one: rules move signs along whole chains,
    /// which then share nothing else.
    fn in_old_terms(&mut self, new: Id, is_wanted: &dyn Fn(Id) -> bool) -> Option<Id> {
        self.refined_by(new, is_wanted).or_else(|| {
            let (negation, own) = (self.verifier.negation()?, self.graph.info(&self.graph.nodes[new.0])?);
            (own.result.kind == TypeKind::Float && own.name != negation.name).then_some(())?;
            let negated = self.graph.negated(negation, new);
            let old = self.refined_by(negated, is_wanted)?;
            let opposite = self.graph.negated(negation, old);
            self.opposites.extend((self.graph.nodes[opposite.0].operands == [old]).then_some(opposite));
            Some(opposite)
        })
    }

    fn refined_by(&mut self, new: Id, is_wanted: &dyn Fn(Id) -> bool) -> Option<Id> {
        let similar = self.similar.get(&self.graph.signature(new))?;
        // Where a rewrite has dropped several steps, the last of them is what the users read.
        let candidates = similar.iter().rev().copied().filter(|&old| is_wanted(old) && self.graph.may_refine(old, new));
        Vec::from_iter(candidates.take(CANDIDATES)).into_iter().find(|&old| self.proves(old, new))
    }

    /// A window over two nodes, once each reads as much as it can of what the other does.
    pub fn window(&mut self, mut old: Id, mut new: Id) -> Window {
        if old != new {
            old = self.with_simpler_operands(old, &self.below(new), SIMPLER_LEVELS);
            new = if old == new { new } else { self.reading(&self.below(old), new, NEW_LEVELS) };
        }
        Window::between(&self.graph, old, new)
    }

    fn below(&self, root: Id) -> BTreeSet<Id> {
        let mut near = BTreeSet::new();
        for _ in 0..NEAR_LEVELS {
            let users = near.iter().chain([&root]);
            near.extend(Vec::from_iter(users.flat_map(|id| &self.graph.nodes[id.0].operands).copied()));
        }
        near
    }

    /// `old`, with a constant or an operand in the place of each instruction below it that may give one, as `x * 0`
    /// may. That only chooses among its results. What is `shared` with the second function stays.
    fn with_simpler_operands(&mut self, old: Id, shared: &BTreeSet<Id>, levels: usize) -> Id {
        let node = self.graph.nodes[old.0].clone();
        if levels == 0 || self.graph.info(&node).is_none() {
            return old;
        }
        let operands = node.operands.iter().map(|&operand| {
            if shared.contains(&operand) || self.graph.info(&self.graph.nodes[operand.0]).is_none() {
                return operand;
            }
            let own = self.with_simpler_operands(operand, shared, levels - 1);
            let mut simpler = self.graph.nodes[own.0].operands.clone();
            simpler.retain(|&it| self.graph.signature(it) == self.graph.signature(own));
            simpler.extend(self.graph.usual_constant(own));
            let is_allowed = |&it: &Id| {
                self.graph.may_refine(own, it)
                    && matches!(
                        self.prove(Window::between(&self.graph, own, it)),
                        Proof::Found | Proof::FoundWithLiberties
                    )
            };
            simpler.into_iter().rev().find(is_allowed).unwrap_or(own)
        });
        let operands = operands.collect();
        self.graph.add(Node { operands, ..node }, Some(self.graph.demands[old.0]))
    }

    fn prove(&self, window: Window) -> Proof {
        if self.given_up.get() == PATIENCE {
            return Proof::Open(String::new());
        }
        let proof = self.verifier.prove(&self.graph, window, false);
        self.given_up.update(|count| count + usize::from(matches!(proof, Proof::GaveUp(_))));
        proof
    }

    /// `new`, reading what is `near` wherever the first function has a value twice, or with both signs.
    fn reading(&mut self, near: &BTreeSet<Id>, new: Id, levels: usize) -> Id {
        if levels == 0 || near.contains(&new) || self.graph.info(&self.graph.nodes[new.0]).is_none() {
            return new;
        }
        self.with_operands(new, |sweep, operand| {
            let is_leaf = near.contains(&operand) || sweep.graph.nodes[operand.0].operands.is_empty();
            let found = if is_leaf { Some(operand) } else { sweep.in_old_terms(operand, &|old| near.contains(&old)) };
            found.unwrap_or_else(|| sweep.reading(near, operand, levels - 1))
        })
    }

    pub fn proves(&mut self, old: Id, new: Id) -> bool {
        if old == new || self.nesting == NESTING {
            return old == new;
        }
        if let Some(&known) = self.proofs.get(&(old, new)) {
            return known;
        }
        self.nesting += 1;
        let [first, second] = [old, new].map(|id| self.graph.nodes[id.0].clone());
        let holds = match first.kind {
            Kind::Unknown(_) if first.kind == second.kind && first.operands.len() == second.operands.len() => {
                first.operands.into_iter().zip(second.operands).all(|(old, new)| self.proves(old, new))
            }
            _ => {
                let window = self.window(old, new);
                let window_old = window.old;
                match self.prove(window) {
                    Proof::Found if window_old == old => true,
                    Proof::Found | Proof::FoundWithLiberties => {
                        self.graph.loosely_matched.insert(old);
                        true
                    }
                    _ => false,
                }
            }
        };
        self.nesting -= 1;
        self.proofs.insert((old, new), holds);
        holds
    }
}
