//! Comparing a rule with one instruction. Unlike a matcher, this goes on after a check has failed, and looks for the
//! order of commutative operands in which the least is wrong.

use nir_core::{Function, Instruction, Op, Opcode, Operand, Value};
use rules_dsl::model::{Apply, NodeId, NodeKind};
use rules_dsl::{Interpreter, RuleSet};
use rules_runtime::Type;
use rules_runtime::internal::{Match, Objection};

use super::target::Target;

/// The distances that are looked for in turn, each with the steps that it may take. The last is only for an
/// instruction that has the opcode of the rule's root.
const ROUNDS: [(u32, u32); 4] = [(0, 100_000), (5, 2_000), (16, 2_000), (1 << 20, 500)];

/// A check of a search.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Check {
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
    /// With its index in the rule.
    Guard(usize),
    Safeguard(Objection),
}

#[derive(Clone, Copy, Debug)]
pub struct Fault {
    pub check: Check,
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

pub struct Probe<'a, 's, 'f> {
    set: &'a RuleSet,
    pass: &'a Interpreter<'a, Function>,
    target: &'a Target<'a>,
    search: &'s mut Match<'f, Function>,
    /// Whether a node's slot has been filled.
    is_reached: Vec<bool>,
    faults: Vec<Fault>,
    /// Only a smaller distance is of interest.
    bound: u32,
    steps_left: u32,
    best: Option<Comparison>,
}

impl Check {
    /// How far a failure puts an instruction from the rule.
    pub fn weight(self) -> u32 {
        match self {
            Check::Opcode => 4,
            Check::Literal | Check::Same(_) | Check::Constant | Check::MadeAs | Check::Lanes => 3,
            Check::Condition(_) | Check::Guard(_) => 2,
            Check::Size | Check::Flags | Check::Safeguard(_) => 1,
        }
    }
}

impl<'a, 's, 'f> Probe<'a, 's, 'f> {
    /// Leaves the search as it was. With `whole_only`, nothing but a match is looked for.
    pub fn compare(
        set: &'a RuleSet,
        pass: &'a Interpreter<'a, Function>,
        target: &'a Target<'a>,
        search: &'s mut Match<'f, Function>,
        whole_only: bool,
    ) -> Option<Comparison> {
        let mut is_reached = vec![false; target.rule.terms.search_len];
        is_reached[0] = true;
        let root = search.ir().instruction(search.slot(0).value);
        let has_root = target.opcodes[0].iter().any(|&op| root == Instruction::Op(op));
        let rounds = &ROUNDS[..if whole_only { 1 } else { ROUNDS.len() - usize::from(!has_root) }];
        let mut probe =
            Probe { set, pass, target, search, is_reached, faults: Vec::new(), bound: 0, steps_left: 0, best: None };
        rounds.iter().find_map(|&(distance, steps)| {
            (probe.bound, probe.steps_left) = (distance + 1, steps);
            probe.visit_from(0, 0);
            probe.best.take()
        })
    }

    fn fail(&mut self, check: Check, node: NodeId) {
        self.faults.push(Fault { check, node });
    }

    /// The weight of the faults from `first` on. What a literal misses by is less if it at least meets a constant.
    fn weight_from(&self, first: usize) -> u32 {
        let extra = |&Fault { check, node }: &Fault| match check {
            Check::Literal => !self.search.constant(node),
            Check::Opcode => node == 0,
            _ => false,
        };
        self.faults[first..].iter().map(|fault| fault.check.weight() + u32::from(extra(fault))).sum()
    }

    /// Compares the nodes from `order[next]` on.
    fn visit_from(&mut self, next: usize, mut distance: u32) {
        let (target, faults_before) = (self.target, self.faults.len());
        let mut rest = target.order.iter().copied().enumerate().skip(next);
        while distance < self.bound && self.steps_left > 0 {
            self.steps_left -= 1;
            let Some((position, id)) = rest.next() else {
                self.finish(distance);
                break;
            };
            let (node, first_fault) = (&target.rule.terms.nodes[id], self.faults.len());
            let entered = if self.is_reached[id] { self.compare_node(id) } else { None };
            self.is_reached[node.operands()].fill(entered.is_some());
            distance += u32::from(self.is_reached[id] && node.apply().is_some() && entered.is_none());
            // What lies below a wrong opcode is missing too.
            let is_missing = !self.is_reached[id] && node.variable().is_none();
            distance += self.weight_from(first_fault) + if is_missing { Check::Opcode.weight() } else { 0 };
            if entered.is_some_and(|op| op.info().commutative) {
                for _ in 0..2 {
                    self.visit_from(position + 1, distance);
                    self.search.swap(node.operands().start);
                }
                break;
            }
        }
        self.faults.truncate(faults_before);
    }

    /// Returns the opcode whose operands have been put in the slots of the node's, if any.
    fn compare_node(&mut self, id: NodeId) -> Option<Op> {
        let (terms, faults_before) = (&self.target.rule.terms, self.faults.len());
        let (node, mut entered) = (&terms.nodes[id], None);
        let has_size = self.search.sized(id, terms.classes[node.class].sizes.0);
        match &node.kind {
            NodeKind::Apply(apply) => entered = self.enter(id, apply),
            NodeKind::Variable { index, constant, made_as } => {
                let is_earlier = |&other: &NodeId| {
                    let earlier = &terms.nodes[other];
                    self.is_reached[other] && earlier.variable() == Some(*index) && earlier.swizzle.is_none()
                };
                let earlier = self.target.order.iter().copied().take_while(|&other| other != id).find(is_earlier);
                match earlier.filter(|&other| node.swizzle.is_none() && !self.search.same(id, other)) {
                    Some(other) => self.fail(Check::Same(other), id),
                    None if *constant && !self.search.constant(id) => self.fail(Check::Constant, id),
                    None if made_as.is_some_and(|kind| !self.search.typed(id, kind)) => self.fail(Check::MadeAs, id),
                    None => {}
                }
            }
            NodeKind::Constant(constant) if self.search.int(id, constant.at(self.search.bits(id))) => {}
            NodeKind::Constant(_) | NodeKind::BitSize(_) => self.fail(Check::Literal, id),
        }
        if self.faults.len() > faults_before {
            return entered;
        }
        if !has_size {
            let shares_it = |fault: &Fault| fault.check == Check::Size && terms.nodes[fault.node].class == node.class;
            if !self.faults.iter().any(shares_it) {
                self.fail(Check::Size, id);
            }
        }
        if node.apply().is_some_and(|apply| !self.search.lacks(id, self.target.rule.forbidden(apply))) {
            self.fail(Check::Flags, id);
        }
        for &index in node.conditions.iter().filter(|_| has_size) {
            if !self.pass.holds(&self.set.conditions[index], id, self.search) {
                self.fail(Check::Condition(index), id);
            }
        }
        entered
    }

    /// Another opcode is entered too, if it has the same operands, for all the rest may be right.
    fn enter(&mut self, id: NodeId, apply: &Apply) -> Option<Op> {
        let found = match self.search.ir().instruction(self.search.slot(id).value) {
            Instruction::Op(op) => Some(op),
            _ => None,
        };
        let is_right = found.is_some_and(|op| self.target.opcodes[id].contains(&op));
        if !is_right {
            self.fail(Check::Opcode, id);
        }
        let wanted = self.set.signature(apply.operator).operands;
        let op = found.filter(|op| is_right || is_like(&op.info().operands, wanted))?;
        let is_entered = match self.target.rule.terms.nodes[id].swizzle {
            Some(swizzle) => self.search.swizzled_op(id, &[op], swizzle, apply.operands.start),
            None => id == 0 || self.search.op(id, op, apply.operands.start),
        };
        if is_right && !is_entered {
            self.fail(Check::Lanes, id);
        }
        is_entered.then_some(op)
    }

    fn finish(&mut self, distance: u32) {
        let faults_before = self.faults.len();
        // These need every variable, at its size.
        if self.faults.iter().all(|fault| matches!(fault.check, Check::Flags | Check::Condition(_))) {
            self.compare_whole();
        }
        let distance = distance + self.weight_from(faults_before);
        let nodes = self.target.rule.terms.search();
        let is_right = |id: usize| !self.faults.iter().any(|fault| fault.node == id && fault.check == Check::Opcode);
        let shares_an_opcode =
            (0..nodes.len()).any(|id| self.is_reached[id] && nodes[id].apply().is_some() && is_right(id));
        if distance < self.bound && shares_an_opcode {
            let found = (0..nodes.len()).map(|id| self.is_reached[id].then(|| self.search.slot(id))).collect();
            self.best = Some(Comparison { distance, faults: self.faults.clone(), found });
            self.bound = distance;
        }
    }

    fn compare_whole(&mut self) {
        let (rule, terms) = (self.target.rule, &self.target.rule.terms);
        let search = &mut *self.search;
        let mut swizzled_only = terms.variables.iter().filter(|variable| variable.slot >= terms.search_len);
        let too_short =
            swizzled_only.find(|variable| !search.bind_whole(variable.first, variable.slot, variable.lanes));
        let other_lanes = |id: &NodeId| {
            let read = terms.nodes[*id].variable().zip(terms.nodes[*id].swizzle);
            read.is_some_and(|(index, swizzle)| !search.same_swizzled(*id, terms.variables[index].slot, swizzle))
        };
        let wrong_width = (!search.root_lanes(terms.root_lanes)).then_some(0);
        if let Some(id) =
            wrong_width.or(too_short.map(|it| it.first)).or_else(|| (0..terms.search_len).find(other_lanes))
        {
            return self.fail(Check::Lanes, id);
        }
        for (index, guard) in rule.guards.iter().enumerate() {
            if !self.search.guard(&guard.formula) {
                self.fail(Check::Guard(index), guard.root);
            }
        }
        if self.faults.is_empty()
            && let Some(objection) = self.pass.objection(rule, self.search)
        {
            self.fail(Check::Safeguard(objection), 0);
        }
    }
}

fn is_like(found: &[Type], wanted: &[Type]) -> bool {
    found.len() == wanted.len() && found.iter().zip(wanted).all(|(a, b)| a.kind.resembles(b.kind) && a.lanes == b.lanes)
}

impl Comparison {
    /// The instructions that stand for the search's opcodes, the root last.
    pub fn instructions<'a>(&'a self, target: &'a Target<'_>) -> impl Iterator<Item = Value> + 'a {
        let nodes = target.rule.terms.search().iter().zip(&self.found).rev();
        nodes.filter_map(|(node, found)| Some(found.filter(|_| node.apply().is_some())?.value))
    }
}
