//! Which rules can lead back to which, going by opcodes alone.
//!
//! An instruction is rewritten once, so a pass that never settles has an endless chain of instructions, each built to
//! replace the one before. Some rule in that chain thus builds an opcode that leads back to its own root. Only such
//! rules need to be explored.

use std::collections::{BTreeSet, VecDeque};

use rules_runtime::Def;
use rules_runtime::internal::{AnyIr, AnyOpcode, Role};
use rustc_hash::FxHashMap;

use super::stage::{RuleId, Stage};
use crate::lints::pairings;
use crate::model::{NodeId, NodeKind, Rule, RuleSet};

/// How many levels below the root [`may_feed`] compares.
const COMPARED_DEPTH: usize = 3;

/// The graph from root opcodes to the opcodes that their rules build. Opcodes go by their index in the IR.
pub struct Feeds {
    /// For each rule, the opcodes that it builds.
    pub builds: Vec<BTreeSet<usize>>,
    /// For each opcode, the root opcodes of the rules that build it.
    built_from: FxHashMap<usize, BTreeSet<usize>>,
    /// For each rule, how many more nodes its replacement has than its search.
    pub growth: Vec<isize>,
}

/// For each opcode that leads to a goal, how many rewrites that takes.
pub type Distances = FxHashMap<usize, usize>;

/// Stands for a constant among opcodes.
const CONSTANT: usize = usize::MAX;

/// The opcodes that the root of a rule can have.
pub fn roots<I: AnyIr>(stage: &Stage<'_, '_, I>, id: RuleId) -> Vec<usize> {
    match stage.interpreter.opcodes(id, NodeId::ROOT) {
        [] => vec![CONSTANT],
        opcodes => opcodes.iter().map(|op| op.number()).collect(),
    }
}

impl Feeds {
    pub fn new<I: AnyIr>(stage: &Stage<'_, '_, I>) -> Feeds {
        let mut feeds = Feeds { builds: Vec::new(), built_from: FxHashMap::default(), growth: Vec::new() };
        let moves = stage.opcodes.iter().flatten().find(|op| op.info().role == Role::Move).map(|op| op.number());
        let has_constant_roots = !stage.interpreter.candidates(Def::Constant).is_empty();
        for (entry, id) in stage.rules.iter().zip(0..) {
            let terms = &entry.rule.terms;
            let nodes = || terms.preorder(entry.rule.replacement).map(|node| &terms.nodes[node]);
            let members = nodes().filter_map(|node| node.apply()).flat_map(|apply| stage.set.members(&apply.operator));
            let mut builds: BTreeSet<_> = members.filter_map(|&member| Some(stage.opcodes[member]?.number())).collect();
            // The driver adds a move where a replacement is some lanes of a value.
            builds.extend(moves);
            // What is built may be a constant, or fold to one.
            builds.extend(has_constant_roots.then_some(CONSTANT));
            for &built in &builds {
                feeds.built_from.entry(built).or_default().extend(roots(stage, id));
            }
            feeds.builds.push(builds);
            feeds.growth.push(nodes().count() as isize - terms.search_len as isize);
        }
        feeds
    }

    pub fn distances_to(&self, goals: &[usize], work: &mut usize) -> Distances {
        let mut queue: VecDeque<(usize, usize)> = goals.iter().map(|&goal| (goal, 0)).collect();
        let mut distances: Distances = queue.iter().copied().collect();
        while let Some((built, distance)) = queue.pop_front() {
            for &root in self.built_from.get(&built).into_iter().flatten() {
                *work += 1;
                distances.entry(root).or_insert_with(|| {
                    queue.push_back((root, distance + 1));
                    distance + 1
                });
            }
        }
        distances
    }

    /// How many more rewrites it takes from what a rule builds to the goal.
    pub fn distance(&self, rule: RuleId, distances: &Distances) -> Option<usize> {
        self.builds[rule as usize].iter().filter_map(|built| distances.get(built)).copied().min()
    }
}

/// Whether part of what `builder` builds has no opcode or literal that is at odds with the search of `rule`.
pub fn may_feed(set: &RuleSet, builder: &Rule, rule: &Rule) -> bool {
    let mut built = builder.terms.preorder(builder.replacement);
    built.any(|node| {
        builder.terms.nodes[node].apply().is_some() && agree(set, (builder, node), (rule, NodeId::ROOT), COMPARED_DEPTH)
    })
}

fn agree(set: &RuleSet, (builder, built): (&Rule, NodeId), (rule, sought): (&Rule, NodeId), depth: usize) -> bool {
    match (&builder.terms.nodes[built].kind, &rule.terms.nodes[sought].kind) {
        (NodeKind::Apply(ours), NodeKind::Apply(theirs)) => {
            let operands_agree = |(built, sought)| agree(set, (builder, built), (rule, sought), depth - 1);
            set.members(&ours.operator).iter().any(|member| set.members(&theirs.operator).contains(member))
                && (depth == 0 || pairings(set, ours, theirs).any(|mut pairs| pairs.all(operands_agree)))
        }
        (NodeKind::Constant(ours), NodeKind::Constant(theirs)) => ours.at(32) == theirs.at(32),
        (NodeKind::Constant(_), NodeKind::Apply(_)) => false,
        _ => true,
    }
}
