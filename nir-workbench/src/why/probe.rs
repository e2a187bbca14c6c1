//! Running the plan of a search at one instruction. Unlike a matcher, this goes on after a check has failed, and looks
//! for the order of commutative operands in which the least is wrong.

use rules_dsl::RuleSet;
use rules_dsl::internal::Interpreter;
use rules_dsl::internal::model::{NodeId, NodeKind, Requirement, RuleNode};
use rules_dsl::internal::plan::{Check, CheckKind};
use rules_runtime::internal::{AnyIr, AnyOpcode, Match, Objection, Type, TypeClass};
use rules_runtime::{Def, Operand, Swizzle};

use super::target::Target;

/// The distances that are looked for in turn, each with the number of checks that it may run. The last is only for an
/// instruction that has the opcode of the rule's root.
const ROUNDS: [(u32, u32); 4] = [(0, 200_000), (5, 4_000), (16, 4_000), (1 << 20, 1_000)];

/// The way in which a check fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Mismatch {
    Opcode,
    Literal,
    /// The variable is what it is at this other node.
    Same(NodeId),
    Constant,
    MadeAs,
    Lanes,
    Size,
    Flags,
    /// With its index in the rule set.
    Condition(usize),
    /// That condition is written in Rust, and cannot be asked.
    Unasked(usize),
    Guard,
    /// With its index among the rule's, and whether it is about types or names.
    Requirement(usize, bool),
    Safeguard(Objection),
}

#[derive(Clone, Copy, Debug)]
pub struct Fault {
    pub mismatch: Mismatch,
    pub node: NodeId,
}

/// The best that a rule does at an instruction.
#[derive(Clone)]
pub struct Comparison {
    pub distance: u32,
    pub faults: Vec<Fault>,
    /// What each node of the search stands for, if the comparison got that far.
    pub found: Vec<Option<Operand>>,
}

pub struct Probe<'a, 'p, 's, 'f, F: AnyIr> {
    set: &'a RuleSet,
    pass: &'a Interpreter<'p, F>,
    target: &'a Target<'a>,
    search: &'s mut Match<'f, F>,
    /// For each node, the opcode whose operands have been put in the slots of the node's.
    entered: Vec<Option<F::Op>>,
    faults: Vec<Fault>,
    /// Only a smaller distance is of interest.
    bound: u32,
    steps_left: u32,
    best: Option<Comparison>,
}

impl Mismatch {
    /// Whether the instructions have another form than the search, so that other checks of the node mean nothing.
    fn is_structural(self) -> bool {
        self.weight() >= Mismatch::Literal.weight()
    }

    /// How far it puts an instruction from the rule: the less of the rule would have to change, the nearer.
    pub fn weight(self) -> u32 {
        match self {
            Mismatch::Opcode => 4,
            Mismatch::Literal | Mismatch::Same(_) | Mismatch::Constant | Mismatch::MadeAs | Mismatch::Lanes => 3,
            Mismatch::Condition(_) | Mismatch::Unasked(_) | Mismatch::Guard | Mismatch::Requirement(..) => 2,
            Mismatch::Size | Mismatch::Flags | Mismatch::Safeguard(_) => 1,
        }
    }
}

impl<'a, 'p, 's, 'f, F: AnyIr> Probe<'a, 'p, 's, 'f, F> {
    /// Leaves the search as it was. With `whole_only`, nothing but a match is looked for.
    pub fn compare(
        set: &'a RuleSet,
        pass: &'a Interpreter<'p, F>,
        target: &'a Target<'a>,
        search: &'s mut Match<'f, F>,
        whole_only: bool,
    ) -> Option<Comparison> {
        // A search that starts at a constant is near no other instruction, nor an attribute, and the other way round.
        let is_constant = search.constant(0);
        if is_constant == target.rule.terms.nodes[NodeId::ROOT].apply().is_some()
            || is_constant && !search.class(0, TypeClass::Any)
        {
            return None;
        }
        let (entered, faults) = (vec![None; target.users.len()], Vec::new());
        let mut probe = Probe { set, pass, target, search, entered, faults, bound: 0, steps_left: 0, best: None };
        let root = target.plan.segments[0].checks.first().map(|check| &check.kind);
        let has_root = matches!(root, Some(CheckKind::Opcode(opcodes, ..)) if probe.has_opcode(NodeId::ROOT, opcodes));
        let rounds = &ROUNDS[..if whole_only { 1 } else { ROUNDS.len() - usize::from(!has_root) }];
        rounds.iter().find_map(|&(distance, steps)| {
            (probe.bound, probe.steps_left) = (distance + 1, steps);
            probe.run_from(0, 0);
            probe.best.take()
        })
    }

    fn node(&self, id: NodeId) -> &'a RuleNode {
        &self.target.rule.terms.nodes[id]
    }

    /// Whether a node's slot has been filled.
    fn is_reached(&self, id: NodeId) -> bool {
        self.target.users[id].is_none_or(|user| self.entered[user].is_some())
    }

    fn opcode(&self, id: NodeId) -> Option<F::Op> {
        if let Def::Op(op) = self.search.ir().def(self.search.slot(id.index()).value) { Some(op) } else { None }
    }

    fn has_opcode(&self, id: NodeId, opcodes: &[usize]) -> bool {
        self.opcode(id)
            .is_some_and(|op| opcodes.iter().any(|&index| self.set.opcodes[index].info.name == op.info().name))
    }

    /// Runs the segments from this one on.
    fn run_from(&mut self, segment: usize, mut distance: u32) {
        let (planned, faults_before) = (&self.target.plan.segments[segment], self.faults.len());
        let is_near = planned.checks.iter().all(|check| {
            distance += self.run(check);
            self.steps_left = self.steps_left.saturating_sub(1);
            distance < self.bound && self.steps_left > 0
        });
        match planned.choice {
            _ if !is_near || distance >= self.bound => {}
            None => self.finish(distance),
            // The opcode that was found may not be the rule's.
            Some(slot)
                if self.target.users[slot]
                    .and_then(|user| self.entered[user])
                    .is_some_and(|op| op.info().commutative) =>
            {
                for _ in 0..2 {
                    self.run_from(segment + 1, distance);
                    self.search.swap(slot.index());
                }
            }
            Some(_) => self.run_from(segment + 1, distance),
        }
        self.faults.truncate(faults_before);
    }

    /// Notes the fault that a check finds, and gives what it adds to the distance.
    fn run(&mut self, Check { slot, kind, .. }: &Check) -> u32 {
        let id = *slot;
        if !self.is_reached(id) {
            self.entered[id] = None;
            // What lies below a wrong opcode is missing too.
            let is_missing =
                matches!(kind, CheckKind::Opcode(..) | CheckKind::Int(_) | CheckKind::Wide(_) | CheckKind::Float(_));
            return if is_missing { Mismatch::Opcode.weight() } else { 0 };
        }
        if !self.is_meaningful(id, kind) {
            return 0;
        }
        let Some(mismatch) = self.mismatch(id, kind) else { return 0 };
        let node = if let CheckKind::Guard(index, _) = kind { self.target.rule.guards[*index].root } else { id };
        self.faults.push(Fault { mismatch, node });
        // A miss is further off at the root, at an opcode that takes other operands, and at what is not even a constant.
        let aggravations = match (kind, mismatch) {
            (CheckKind::Opcode(..), _) => {
                [id == NodeId::ROOT && mismatch == Mismatch::Opcode, self.entered[id].is_none()]
            }
            (_, Mismatch::Literal) => [!self.search.constant(id.index()), false],
            _ => [false; 2],
        };
        mismatch.weight() + aggravations.map(u32::from).iter().sum::<u32>()
    }

    /// Whether the faults so far leave any sense in a check.
    fn is_meaningful(&self, id: NodeId, kind: &CheckKind) -> bool {
        let is_well_formed = !self.faults.iter().any(|fault| fault.node == id && fault.mismatch.is_structural());
        match kind {
            // These need every variable, at its size.
            CheckKind::Requirement(_)
            | CheckKind::RootLanes(_)
            | CheckKind::BindWhole(..)
            | CheckKind::SameSwizzled(..)
            | CheckKind::Guard(..) => {
                use Mismatch::{Condition, Flags, Guard, Requirement, Unasked};
                let is_harmless = |it: &Fault| {
                    matches!(it.mismatch, Flags | Condition(_) | Unasked(_) | Guard | Requirement(_, false))
                };
                self.faults.iter().all(is_harmless)
            }
            CheckKind::Sizes(_) => is_well_formed || self.entered[id].is_some(),
            CheckKind::Same(other) => is_well_formed && self.is_reached(*other),
            _ => is_well_formed,
        }
    }

    fn mismatch(&mut self, id: NodeId, kind: &CheckKind) -> Option<Mismatch> {
        let node = self.node(id);
        let search = &mut *self.search;
        let (holds, mismatch) = match *kind {
            CheckKind::Opcode(ref opcodes, swizzle, first) => return self.enter(id, opcodes, swizzle, first),
            CheckKind::Lacks(flags) => (search.lacks(id.index(), flags), Mismatch::Flags),
            CheckKind::Int(value) => (search.int(id.index(), value), Mismatch::Literal),
            CheckKind::Wide(value) => (search.wide(id.index(), value), Mismatch::Literal),
            CheckKind::Float([half, single, double]) => {
                (search.float(id.index(), half as u16, single as u32, double), Mismatch::Literal)
            }
            CheckKind::Constant => (search.constant(id.index()), Mismatch::Constant),
            CheckKind::MadeAs(kind) => (search.typed(id.index(), kind), Mismatch::MadeAs),
            CheckKind::Same(other) => (search.same(id.index(), other.index()), Mismatch::Same(other)),
            CheckKind::Sizes(sizes) => (search.sized(id.index(), sizes.0), Mismatch::Size),
            CheckKind::RootLanes(counts) => (search.root_lanes(counts), Mismatch::Lanes),
            CheckKind::BindWhole(lanes, home) => (search.bind_whole(id.index(), home, lanes), Mismatch::Lanes),
            CheckKind::SameSwizzled(swizzle, home) => {
                (search.same_swizzled(id.index(), home, swizzle), Mismatch::Lanes)
            }
            // The plan leaves the test for `#` to a condition that needs a constant anyway.
            CheckKind::Condition { .. }
                if matches!(node.kind, NodeKind::Variable { constant: true, .. }) && !search.constant(id.index()) =>
            {
                (false, Mismatch::Constant)
            }
            CheckKind::Condition { index, .. } | CheckKind::Requirement(Requirement::Not(_, index))
                if self.pass.lacks(&self.set.conditions[index]) =>
            {
                (false, Mismatch::Unasked(index))
            }
            CheckKind::Condition { index, .. } => {
                let has_size = search.sized(id.index(), self.target.rule.terms.classes[node.class].sizes.0);
                (
                    !has_size || self.pass.holds(&self.set.conditions[index], id.index(), search),
                    Mismatch::Condition(index),
                )
            }
            CheckKind::Guard(_, ref formula) => (search.guard_with_options(formula), Mismatch::Guard),
            CheckKind::Requirement(ref requirement) => {
                let index = self.target.rule.requirements.iter().position(|own| own == requirement)?;
                let is_met = !matches!(requirement, Requirement::Call { .. }) && self.pass.meets(requirement, search);
                (is_met, Mismatch::Requirement(index, requirement.is_structural()))
            }
            CheckKind::AwaitUses | CheckKind::Offer(..) => return None,
        };
        (!holds).then_some(mismatch)
    }

    /// Another opcode is entered too, if it has the same operands, for all the rest may be right.
    fn enter(&mut self, id: NodeId, opcodes: &[usize], swizzle: Option<Swizzle>, first: NodeId) -> Option<Mismatch> {
        let (is_right, wanted) = (self.has_opcode(id, opcodes), self.set.signature(self.node(id).apply()?.operator));
        let found = self.opcode(id).filter(|op| is_right || is_like(&op.info().operands, wanted.operands));
        self.entered[id] = found.filter(|&op| match swizzle {
            Some(swizzle) => self.search.swizzled_op(id.index(), &[op], swizzle, first.index()),
            None => id == NodeId::ROOT || self.search.op(id.index(), op, first.index()),
        });
        if is_right { self.entered[id].is_none().then_some(Mismatch::Lanes) } else { Some(Mismatch::Opcode) }
    }

    fn finish(&mut self, mut distance: u32) {
        if self.faults.is_empty()
            && self.target.rule.selected.is_none()
            && let Some(objection) = self.pass.objection(self.target.rule, self.search)
        {
            self.faults.push(Fault { mismatch: Mismatch::Safeguard(objection), node: NodeId::ROOT });
            distance += Mismatch::Safeguard(objection).weight();
        }
        let ids = || self.target.rule.terms.search_ids();
        let is_wrong = |id: NodeId| self.faults.iter().any(|it| it.node == id && it.mismatch == Mismatch::Opcode);
        let is_right_opcode = |id: NodeId| self.is_reached(id) && self.node(id).apply().is_some() && !is_wrong(id);
        if distance < self.bound && (self.node(NodeId::ROOT).apply().is_none() || ids().any(is_right_opcode)) {
            let found = ids().map(|id| self.is_reached(id).then(|| self.search.slot(id.index()))).collect();
            self.best = Some(Comparison { distance, faults: self.faults_as_written(), found });
            self.bound = distance;
        }
    }

    /// The faults in the order of the rule's text, which is not that of the plan. Of two occurrences of a variable that
    /// differ, the later one is at fault.
    fn faults_as_written(&self) -> Vec<Fault> {
        let position =
            |id: NodeId| self.target.rule.terms.preorder(NodeId::ROOT).take_while(|&node| node != id).count();
        let mut faults: Vec<Fault> = self.faults.iter().filter_map(|&fault| self.outside_copies(fault)).collect();
        for Fault { mismatch, node } in &mut faults {
            if let Mismatch::Same(other) = mismatch
                && position(*other) > position(*node)
            {
                std::mem::swap(other, node);
            }
        }
        faults.sort_by_cached_key(|fault| position(fault.node));
        faults.dedup_by_key(|fault| (fault.node, fault.mismatch));
        faults
    }

    /// A later use of a named match is matched as a copy of it, which the author did not write. So what fails there is
    /// that the two are different values, or else it fails in the original too.
    fn outside_copies(&self, fault: Fault) -> Option<Fault> {
        let use_of = |id: NodeId| {
            let path = std::iter::successors(Some(id), |&id| *self.target.users.get(id.index())?);
            path.filter_map(|id| Some((id, self.node(id).decorations.copy_of?))).last()
        };
        let other = if let Mismatch::Same(other) = fault.mismatch { use_of(other) } else { None };
        let Some((copy, original)) = use_of(fault.node).or(other).filter(|&(_, it)| self.is_reached(it)) else {
            return Some(fault);
        };
        if self.search.same(copy.index(), original.index()) {
            return use_of(fault.node).is_none().then_some(fault);
        }
        let index = self.target.rule.requirements.iter().position(|it| *it == Requirement::Same(copy, original));
        Some(index.map_or(fault, |index| Fault { mismatch: Mismatch::Requirement(index, true), node: copy }))
    }
}

fn is_like(found: &[Type], wanted: &[Type]) -> bool {
    let is_alike = |(a, b): (&Type, &Type)| {
        a.kind.resembles(b.kind)
            && a.lanes == b.lanes
            && (a.class == b.class || a.class.is_value() && b.class.is_value())
    };
    found.len() == wanted.len() && found.iter().zip(wanted).all(is_alike)
}
