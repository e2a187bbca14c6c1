//! One search as checks in order, with choices between the two orders of commutative operands.
//!
//! Each check comes as early as its slots allow, the cheap ones first. It names the choices that decide what it sees,
//! its *conflict set*, so that backtracking can jump over the choices that cannot make it pass.

use rules_runtime::internal::{Formula, Kind, MachineStep, Samples, Sizes, choice_bit, holds_without_facts};
use rules_runtime::{Flags, Swizzle};

use crate::model::{Apply, ClassId, Constant, NodeId, NodeKind, Requirement, Rule, RuleSet, Terms, Test};

/// How one search is matched.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SearchPlan {
    /// There is one more than there are choices.
    pub segments: Vec<Segment>,
}

/// The checks up to the next choice.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Segment {
    /// They run in order.
    pub checks: Vec<Check>,
    /// The segments after this are tried again with this slot and the next exchanged.
    pub choice: Option<NodeId>,
}

/// A test of one slot.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Check {
    /// The slot.
    pub slot: NodeId,
    /// What must hold.
    pub kind: CheckKind,
    /// The conflict set, with a [`choice_bit`] for each segment whose choice is in it.
    pub conflicts: u64,
}

/// What a check asks of its slot.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum CheckKind {
    /// It holds one of these opcodes, read through this swizzle if there is one. Its operands go into the slots from the
    /// last field on.
    Opcode(Vec<usize>, Option<Swizzle>, NodeId),
    /// Its instruction has none of these flags.
    Lacks(Flags),
    /// It is this integer, truncated.
    Int(u64),
    /// It is this integer, which `Int` cannot hold.
    Wide(u128),
    /// It is the float that has these bits at 16, 32 and 64 bits.
    Float([u64; 3]),
    /// It is a constant.
    Constant,
    /// An opcode with a result of this kind made it.
    MadeAs(Kind),
    /// It reads what this other slot reads.
    Same(NodeId),
    /// It has one of these sizes.
    Sizes(Sizes),
    /// The bit for the root's number of lanes is in this set.
    RootLanes(u32),
    /// Its value has this many lanes, which go into that slot. This binds a variable that has only swizzled occurrences.
    BindWhole(u8, usize),
    /// It reads this swizzle of what that slot reads.
    SameSwizzled(Swizzle, usize),
    /// A condition holds of it.
    Condition {
        /// An index into [`conditions`](crate::model::SetModel::conditions).
        index: usize,
        /// Set for a `known` condition that fails where the analyses know nothing, which is quick to tell. It is false
        /// of these floats.
        failing: Option<Samples>,
    },
    /// The rule's guard with this index holds, whose formula this is.
    Guard(usize, Formula),
    /// One of the rule's requirements is met.
    Requirement(Requirement),
    /// Always passes, and has the driver match the rule again once the counts of uses are final.
    AwaitUses,
    /// Always fails, and gives a selector the match of the rule with this index, which has so many slots.
    Offer(usize, usize),
}

impl SearchPlan {
    /// The checks that are left once those of [`SearchPlan::root_checks`] have passed.
    pub fn new(set: &RuleSet, rule: &Rule, has_opcode: &dyn Fn(usize) -> bool) -> SearchPlan {
        let terms = &rule.terms;
        let mut planner = Planner {
            set,
            rule,
            terms,
            has_opcode,
            done: Vec::new(),
            current: Vec::new(),
            conflicts: vec![0; terms.slots()],
            first_filled: vec![None; terms.variables.len()],
            is_size_checked: ClassId::enumerate(&terms.classes)
                .map(|(class, _)| class == terms.nodes[NodeId::ROOT].class)
                .collect(),
        };
        planner.node(NodeId::ROOT);
        planner.operands(NodeId::ROOT);
        planner.conditions_on_uses(NodeId::ROOT);
        planner.lanes();
        rule.requirements.iter().filter(|it| it.is_structural()).for_each(|it| planner.require(it));
        planner.conditions_on_values();
        planner.guards();
        rule.requirements.iter().filter(|it| !it.is_structural()).for_each(|it| planner.require(it));
        if let Some(selected) = &rule.selected {
            let kind = CheckKind::Offer(selected.number, terms.search_len);
            planner.current.push(Check { slot: NodeId::ROOT, kind, conflicts: u64::MAX });
        } else if rule.asks_about_uses(set) {
            planner.check(NodeId::ROOT, CheckKind::AwaitUses);
        }
        planner.done.push(Segment { checks: planner.current, choice: None });
        SearchPlan { segments: planner.done }
    }

    /// Whether a check may look at an instruction's flags, as any function in Rust may.
    pub(super) fn reads_flags(&self, set: &RuleSet) -> bool {
        self.segments.iter().flat_map(|segment| &segment.checks).any(|check| match check.kind {
            CheckKind::Lacks(_) | CheckKind::Requirement(Requirement::Call { .. }) => true,
            CheckKind::Condition { index, .. } | CheckKind::Requirement(Requirement::Not(_, index)) => {
                matches!(set.conditions[index].test, Test::Flag(_) | Test::Extern(_))
            }
            _ => false,
        })
    }

    /// What is known before a search starts: the automaton vouches for the root's opcode, and the list of candidates for
    /// its size.
    pub fn root_checks(set: &RuleSet, rule: &Rule, has_opcode: &dyn Fn(usize) -> bool) -> Vec<Check> {
        let root = &rule.terms.nodes[NodeId::ROOT];
        let opcode = root.apply().map(|apply| opcode_check(set, apply, None, has_opcode));
        let kinds = opcode.into_iter().chain([CheckKind::Sizes(rule.terms.classes[root.class].sizes)]);
        kinds.map(|kind| Check { slot: NodeId::ROOT, kind, conflicts: 0 }).collect()
    }
}

fn opcode_check(
    set: &RuleSet,
    apply: &Apply,
    swizzle: Option<Swizzle>,
    has_opcode: &dyn Fn(usize) -> bool,
) -> CheckKind {
    let opcodes = set.members(&apply.operator).iter().copied().filter(|&opcode| has_opcode(opcode));
    CheckKind::Opcode(opcodes.collect(), swizzle, apply.operands.at(0))
}

struct Planner<'a> {
    set: &'a RuleSet,
    rule: &'a Rule,
    terms: &'a Terms,
    has_opcode: &'a dyn Fn(usize) -> bool,
    done: Vec<Segment>,
    current: Vec<Check>,
    /// For each slot, the choices that decide what it holds.
    conflicts: Vec<u64>,
    /// For each variable, the first of its unswizzled occurrences whose slot is filled.
    first_filled: Vec<Option<NodeId>>,
    /// For each size class.
    is_size_checked: Vec<bool>,
}

impl Planner<'_> {
    fn check(&mut self, slot: NodeId, kind: CheckKind) {
        self.compare(slot, slot.index(), kind);
    }

    /// Adds a check that reads a second slot.
    fn compare(&mut self, slot: NodeId, other: usize, kind: CheckKind) {
        self.current.push(Check { slot, kind, conflicts: self.conflicts[slot] | self.conflicts[other] });
    }

    /// Plans the operands of a node whose own checks have put them in their slots.
    fn operands(&mut self, id: NodeId) {
        let Some(apply) = self.terms.nodes[id].apply() else { return };
        let first = apply.operands.at(0);
        let mut conflicts = self.conflicts[id];
        if self.set.signature(apply.operator).commutative
            && !self.are_equal(first, first.next())
            && !self.cost_alike(first)
        {
            conflicts |= choice_bit(self.done.len());
            self.done.push(Segment { checks: std::mem::take(&mut self.current), choice: Some(first) });
        }
        apply.operands.clone().for_each(|operand| self.conflicts[operand] = conflicts);
        // Opcodes turn the wrong order away soonest.
        let (inner, leaves): (Vec<_>, Vec<_>) =
            apply.operands.clone().partition(|&operand| self.terms.nodes[operand].apply().is_some());
        inner.iter().chain(&leaves).for_each(|&operand| self.node(operand));
        apply.operands.clone().for_each(|operand| self.conditions_on_uses(operand));
        inner.into_iter().for_each(|operand| self.operands(operand));
    }

    /// Whether a `select` rule of one instruction only passes this operand and the next on, in one class. The other
    /// order would then cost the same.
    fn cost_alike(&self, first: NodeId) -> bool {
        let Some(selected) = self.rule.selected.as_ref().filter(|_| self.rule.guards.is_empty()) else { return false };
        let classes = |id: NodeId| {
            let node = &self.terms.nodes[id];
            let NodeKind::Variable { index, constant: false, made_as: None } = node.kind else { return None };
            let is_free = node.conditions.is_empty()
                && node.decorations == Default::default()
                && self.terms.search().iter().filter(|other| other.variable() == Some(index)).count() == 1;
            let own = selected.data.leaves.iter().filter(|(slot, _)| usize::from(*slot) == id.index());
            is_free.then(|| Vec::from_iter(own.map(|&(_, class)| class)))
        };
        selected.data.steps.iter().filter(|step| **step == MachineStep::Open).count() <= 1
            && classes(first).is_some_and(|own| Some(own) == classes(first.next()))
    }

    /// Whether two subpatterns are the same, so that their order cannot matter.
    fn are_equal(&self, a: NodeId, b: NodeId) -> bool {
        let (a, b) = (&self.terms.nodes[a], &self.terms.nodes[b]);
        let kinds_agree = match (&a.kind, &b.kind) {
            (NodeKind::Apply(a), NodeKind::Apply(b)) => {
                *a == Apply { operands: a.operands.clone(), ..*b }
                    && a.operands.clone().zip(b.operands.clone()).all(|(a, b)| self.are_equal(a, b))
            }
            // As floats, 0.0 and -0.0 are equal.
            (NodeKind::Constant(a), NodeKind::Constant(b)) => a.literal() == b.literal(),
            (a, b) => a == b,
        };
        kinds_agree
            && (a.bits, a.swizzle, &a.conditions, &a.decorations) == (b.bits, b.swizzle, &b.conditions, &b.decorations)
    }

    fn node(&mut self, id: NodeId) {
        let node = &self.terms.nodes[id];
        match node.kind {
            NodeKind::Apply(ref apply) => {
                if id != NodeId::ROOT || node.swizzle.is_some() {
                    self.check(id, opcode_check(self.set, apply, node.swizzle, self.has_opcode));
                }
                let forbidden = self.rule.forbidden(apply);
                if !forbidden.is_empty() {
                    self.check(id, CheckKind::Lacks(forbidden));
                }
            }
            NodeKind::Constant(constant @ Constant::Float(_)) => {
                self.check(id, CheckKind::Float([16, 32, 64].map(|bits| constant.at(bits))));
            }
            NodeKind::Constant(Constant::Wide(value)) => self.check(id, CheckKind::Wide(value)),
            NodeKind::Constant(constant) => self.check(id, CheckKind::Int(constant.at(64))),
            NodeKind::Variable { index, constant, made_as } => {
                let first = if node.swizzle.is_none() { *self.first_filled[index].get_or_insert(id) } else { id };
                if first != id {
                    self.compare(id, first.index(), CheckKind::Same(first));
                }
                if constant && !node.conditions.iter().any(|&index| self.set.conditions[index].needs_constant()) {
                    self.check(id, CheckKind::Constant);
                }
                if let Some(kind) = made_as {
                    self.check(id, CheckKind::MadeAs(kind));
                }
            }
            NodeKind::BitSize(_) => {}
        }
        let class = &self.terms.classes[node.class];
        if class.sizes != class.implied && !std::mem::replace(&mut self.is_size_checked[node.class], true) {
            self.check(id, CheckKind::Sizes(class.sizes));
        }
    }

    /// The root's number of lanes, and the swizzled variables.
    fn lanes(&mut self) {
        if self.terms.root_lanes != Terms::ANY_LANES && self.rule.selected.is_none() {
            self.check(NodeId::ROOT, CheckKind::RootLanes(self.terms.root_lanes));
        }
        let mut is_bound: Vec<bool> = self.first_filled.iter().map(Option::is_some).collect();
        for (id, node) in self.terms.search_nodes() {
            let (Some(index), Some(swizzle)) = (node.variable(), node.swizzle) else { continue };
            let variable = &self.terms.variables[index];
            if !std::mem::replace(&mut is_bound[index], true) {
                self.conflicts[variable.slot] = self.conflicts[id];
                self.check(id, CheckKind::BindWhole(variable.swizzled_lanes(), variable.slot));
            }
            self.compare(id, variable.slot, CheckKind::SameSwizzled(swizzle, variable.slot));
        }
    }

    /// Those that need the analyses come last.
    fn conditions_on_values(&mut self) {
        let (nodes, declared) = (self.terms.search_nodes(), &self.set.conditions);
        let mut conditions: Vec<(NodeId, usize)> = nodes
            .flat_map(|(id, node)| node.conditions.iter().map(move |&index| (id, index)))
            .filter(|&(_, index)| !declared[index].asks_about_uses() && declared[index].test.of_size_alone().is_none())
            .collect();
        conditions.sort_by_key(|&(_, index)| matches!(declared[index].test, Test::Known(_)));
        conditions.into_iter().for_each(|(id, index)| self.condition(id, index));
    }

    /// Uses often turn a search away, and counting them is cheap, so that does not wait for the rest of the pattern.
    fn conditions_on_uses(&mut self, id: NodeId) {
        let conditions = self.terms.nodes[id].conditions.iter().copied();
        let declared = &self.set.conditions;
        conditions.filter(|&index| declared[index].asks_about_uses()).for_each(|index| self.condition(id, index));
    }

    fn condition(&mut self, id: NodeId, index: usize) {
        let condition = &self.set.conditions[index];
        let failing = match &condition.test {
            Test::Known(test) if !holds_without_facts(test, condition.sizes) => {
                Some(Samples::failing(test, condition.sizes))
            }
            _ => None,
        };
        self.check(id, CheckKind::Condition { index, failing });
    }

    fn require(&mut self, requirement: &Requirement) {
        let slots = requirement.slots();
        let conflicts = slots.iter().fold(0, |all, &slot| all | self.conflicts[slot]);
        let slot =
            slots.first().filter(|&&slot| slot < self.terms.search_len).map_or(NodeId::ROOT, |&it| NodeId::new(it));
        self.current.push(Check { slot, kind: CheckKind::Requirement(requirement.clone()), conflicts });
    }

    fn guards(&mut self) {
        for (index, guard) in self.rule.guards.iter().enumerate().filter(|(_, guard)| guard.is_computed) {
            let slots = self.terms.preorder(guard.root).map(|id| &self.terms.nodes[id]).flat_map(|node| {
                let variable = node.variable().map(|index| self.terms.variables[index].slot);
                variable.into_iter().chain(node.refers_to().map(NodeId::index))
            });
            let conflicts = slots.fold(0, |all, slot| all | self.conflicts[slot]);
            self.current.push(Check {
                slot: NodeId::ROOT,
                kind: CheckKind::Guard(index, guard.formula.clone()),
                conflicts,
            });
        }
    }
}
