//! The cheapest cover of one rule's search by the other rules.
//!
//! What the search's leaves cost is unknown, so a cover may read only those that the rule reads, and starts from the
//! classes in which it does. A shared inner value only makes such a cover cheaper, unless it can be built only once.

use rules_runtime::internal::{ClassKind, ClassSet, Edge, MachineStep, SelectRule, TypeTable};
use rustc_hash::FxHashMap;

use super::{Block, selected};
use crate::lints::hidden::{COMPARISONS, Cover, implies};
use crate::model::{NodeId, Rule};

/// A node of the search, and a class.
type Leaf = (NodeId, u8);

/// A cover of a node of the search.
#[derive(Clone, Default)]
pub struct Tiling {
    /// Without that of its leaves.
    pub cost: u32,
    /// The numbers of its rules.
    pub rules: Vec<usize>,
    /// The rule's leaves that it pays for.
    leaves: Vec<Leaf>,
}

/// For each class, and then for an instruction without a result, the cheapest cover.
type Labels = Vec<Option<Tiling>>;

/// One rule at one combination of sizes, and what the others make of its search.
pub struct Rivals<'a> {
    block: &'a Block<'a>,
    rule: &'a Rule,
    data: &'a SelectRule,
    /// The other chain rules that apply wherever it does.
    chains: Vec<&'a Rule>,
    labels: FxHashMap<NodeId, Labels>,
    /// The covers of the root by one rule in the rule's own class that win a tie.
    wins_ties: Vec<Tiling>,
}

impl<'a> Rivals<'a> {
    /// `None` if the rule does not apply at these sizes.
    pub fn new(block: &'a Block<'a>, rule: &'a Rule) -> Option<Self> {
        let (data, labels, wins_ties) = (&selected(rule).data, FxHashMap::default(), Vec::new());
        let mut rivals = Rivals { block, rule, data, chains: Vec::new(), labels, wins_ties };
        rivals.chains = block.chains.iter().copied().take(COMPARISONS).filter(|it| rivals.is_usable(it)).collect();
        let mut ends = rivals.leaves().chain(block.goal(rule).map(|goal| (NodeId::ROOT, goal)));
        ends.all(|(node, class)| !block.types(rule, node, Some(class)).is_empty()).then_some(rivals)
    }

    /// A cover that is always preferred to the rule.
    pub fn winner(mut self) -> Option<Tiling> {
        // Each instruction has its own allowance of limited immediates, so to spread them over several may be cheaper.
        let instructions = self.data.steps.iter().filter(|step| **step == MachineStep::Open).count();
        if instructions != 1 && self.leaves().filter(|&(_, class)| self.may_be_limited(class)).count() > 1 {
            return None;
        }
        let best = self.label(NodeId::ROOT).swap_remove(self.data.goal.into());
        let is_sound = |tiling: &Tiling| {
            let count = |leaf: &Leaf| tiling.leaves.iter().filter(|other| *other == leaf).count();
            tiling.leaves.iter().all(|&leaf| count(&leaf) == 1 || self.is_free_if_shared(leaf))
        };
        let ties = self.wins_ties.iter().filter(|tiling| tiling.cost <= self.data.cost).cloned();
        best.filter(|best| best.cost < self.data.cost).into_iter().chain(ties).find(is_sound)
    }

    fn leaves(&self) -> impl Iterator<Item = Leaf> + use<'a> {
        self.data.leaves.iter().map(|&(slot, class)| (NodeId::new(slot.into()), class))
    }

    /// Whether another rule is switched on wherever this one is.
    fn is_usable(&self, other: &Rule) -> bool {
        selected(other).number != selected(self.rule).number
            && (self.rule.inexact || !other.inexact)
            && implies(self.block.solver, self.rule, &[other])
            // A constant that a rule computes cannot be loaded, and may push a leaf's out of the instruction.
            && !(self.leaves().any(|(_, class)| self.may_be_limited(class))
                && selected(other).constants.iter().any(|&(_, class, _)| self.may_be_limited(class)))
    }

    /// Whether a member of a class may have an immediate of which an instruction takes only so many.
    fn may_be_limited(&self, class: u8) -> bool {
        let target = self.block.target;
        let is_limited = |kind: &ClassKind| matches!(kind, ClassKind::Immediate(_, Some(_)));
        match &target.class(class).kind {
            // Its forms may have one too.
            ClassKind::Operand => target.info.classes.iter().any(|class| is_limited(&class.kind)),
            kind => is_limited(kind),
        }
    }

    /// A table for each type that a node may have where the rule applies.
    fn tables(&self, node: NodeId) -> Vec<TypeTable> {
        let own = self.leaves().find(|&(leaf, _)| leaf == node).map(|(_, class)| class);
        let class = if node == NodeId::ROOT { self.block.goal(self.rule) } else { own };
        let types = self.block.types(self.rule, node, class).into_iter();
        let is_float = self.data.chain.and_then(|chain| chain.is_float);
        let types = types.filter(|ty| is_float.is_none_or(|it| it == ty.is_float()));
        types.map(|ty| self.block.table(&self.chains, ty)).collect()
    }

    /// Whether a value that has a register of any class is in this one at no cost.
    fn is_free_if_shared(&self, (node, class): Leaf) -> bool {
        self.tables(node).into_iter().all(|mut table| {
            table.edges.retain(|edge| edge.cost == 0);
            let registers = (0..).zip(self.block.target.info.classes.iter()).filter(|(_, it)| it.is_register());
            let possible = table.default.iter().fold(self.block.given & table.holders, |all, it| all | 1 << it);
            let mut holders = registers.filter(|&(index, _)| possible >> index & 1 == 1);
            holders.all(|(index, _)| table.reachable(index) >> class & 1 == 1)
        })
    }

    fn labels(&mut self, node: NodeId) -> &mut Labels {
        if !self.labels.contains_key(&node) {
            let labels = self.label(node);
            self.labels.insert(node, labels);
        }
        self.labels.get_mut(&node).expect("it was just labelled")
    }

    fn label(&mut self, node: NodeId) -> Labels {
        let (block, rule, tables) = (self.block, self.rule, self.tables(node));
        let classes = block.target.classes.len();
        let holders = tables.iter().map(|table| table.holders).reduce(|a, b| a & b).unwrap_or(0) | 1 << classes;
        let mut labels: Labels = vec![None; classes + 1];
        for leaf in self.leaves().filter(|&(leaf, _)| leaf == node) {
            labels[usize::from(leaf.1)] = Some(Tiling { leaves: vec![leaf], ..Tiling::default() });
        }
        for (class, range) in (0..).zip(&block.ranges).filter(|&(class, _)| !self.may_be_limited(class)) {
            if range.is_some_and(|range| Cover::implies_condition(block.set, rule, node, range)) {
                labels[usize::from(class)] = Some(Tiling::default());
            }
        }
        if self.data.chain.is_none() {
            self.add_matches(node, holders, &mut labels);
        }
        let key = |edge: &Edge| (edge.from, edge.to, edge.rule);
        let is_everywhere = |edge: &&Edge| tables.iter().all(|it| it.edges.iter().any(|other| key(other) == key(edge)));
        let edges: Vec<&Edge> = tables.iter().take(1).flat_map(|table| &table.edges).filter(is_everywhere).collect();
        while edges.iter().fold(false, |is_changed, edge| {
            let new = labels[usize::from(edge.from)].as_ref().map(|from| from.along(edge));
            new.is_some_and(|new| improve(&mut labels[usize::from(edge.to)], new)) | is_changed
        }) {}
        // Of equal ways between two classes, the first is taken.
        if let Some(leaf) = self.leaves().next().filter(|_| self.data.chain.is_some()) {
            let is_earlier = |edge: &Edge| edge.rule.is_none_or(|it| (it as usize) < selected(rule).number);
            let rivals = edges.iter().filter(|it| (it.from, it.to) == (leaf.1, self.data.goal) && is_earlier(it));
            self.wins_ties.extend(rivals.map(|edge| Tiling::default().along(edge)));
        }
        if node != NodeId::ROOT && block.is_unique(rule, node) {
            let is_dear = |&class: &usize| !self.is_free_if_shared((node, class as u8));
            (0..classes).filter(is_dear).for_each(|class| labels[class] = None);
        }
        labels
    }

    fn add_matches(&mut self, node: NodeId, holders: ClassSet, labels: &mut Labels) {
        let (block, rule) = (self.block, self.rule);
        let opcode = rule.terms.nodes[node].apply().and_then(|apply| block.set.members(&apply.operator).first());
        for &other in block.by_root.get(&opcode.copied()).into_iter().flatten().take(COMPARISONS) {
            let (theirs, matches) = (selected(other), Cover::all_at(block.set, other, rule, node));
            if matches.is_empty() || holders >> theirs.data.goal & 1 == 0 || !self.is_usable(other) {
                continue;
            }
            for counterparts in matches {
                let at = |slot: u16| counterparts[usize::from(slot)];
                let can_sink =
                    |&slot: &u16| node == NodeId::ROOT && self.data.sunk.contains(&(at(slot).index() as u16));
                let leaf = |&(slot, class): &(u16, u8)| (rule.terms.matched(at(slot)).unwrap_or(at(slot)), class);
                let leaves: Vec<Leaf> = theirs.data.leaves.iter().map(leaf).collect();
                let can_sink = theirs.data.sunk.iter().all(can_sink);
                let own = Tiling { cost: theirs.data.cost, rules: vec![theirs.number], leaves: Vec::new() };
                let add = |sum: Tiling, &(leaf, class): &Leaf| {
                    Some(sum.plus(self.labels(leaf)[usize::from(class)].as_ref()?))
                };
                let Some(tiling) = leaves.iter().try_fold(own, add).filter(|_| can_sink) else { continue };
                // The forms and immediates of operands count towards the size of a match.
                let is_matched_too = |leaf: Leaf| block.target.class(leaf.1).is_register() || leaves.contains(&leaf);
                if (node, theirs.data.goal) == (NodeId::ROOT, self.data.goal)
                    && (theirs.data.size, selected(rule).number) > (self.data.size, theirs.number)
                    && self.leaves().all(is_matched_too)
                {
                    self.wins_ties.push(tiling.clone());
                }
                improve(&mut labels[usize::from(theirs.data.goal)], tiling);
            }
        }
    }
}

impl Tiling {
    fn plus(mut self, other: &Tiling) -> Tiling {
        self.cost = self.cost.saturating_add(other.cost);
        self.rules.extend(&other.rules);
        self.leaves.extend(&other.leaves);
        self
    }

    fn along(&self, edge: &Edge) -> Tiling {
        Tiling { cost: edge.cost, rules: Vec::from_iter(edge.rule.map(|it| it as usize)), leaves: Vec::new() }
            .plus(self)
    }
}

/// Returns whether the new cover is the better one.
fn improve(label: &mut Option<Tiling>, new: Tiling) -> bool {
    let is_better = label.as_ref().is_none_or(|old| (new.cost, new.leaves.len()) < (old.cost, old.leaves.len()));
    if is_better {
        *label = Some(new);
    }
    is_better
}
