//! What a rule claims at one instance, as terms.

use rules_dsl::model::{Apply, NodeId, NodeKind, Test};
use rules_runtime::internal::Primitive::*;
use rules_runtime::internal::{Formula, Term as Step, mask};
use rules_runtime::{Flags, Kind, OpInfo, Role};
use rustc_hash::FxHashMap;

use crate::graph::{FALSE, Graph, Laws, Node, TRUE, Term};
use crate::instance::Sized;
use crate::waivers::{Added, Waiver, is_made_as_float, waivers};

/// The most terms of one instance.
const TERMS: usize = 100_000;
/// The most zeros whose signs are tried in every combination.
const FREE_SIGNS: usize = 6;

pub struct Claim {
    pub graph: Graph,
    /// Each lane of each variable.
    pub inputs: Vec<Term>,
    /// What the conditions, guards and types promise.
    pub conditions: Vec<Term>,
    /// One for each lane of the root.
    pub lanes: Vec<Lane>,
    /// Whether `nsz` excuses more than the failures allow for, so that none of them refutes the rule.
    pub is_too_strict: bool,
}

#[derive(Clone, Copy)]
pub struct Lane {
    pub search: Value,
    pub replacement: Value,
    /// True where the search is defined, and the replacement is undefined or differs.
    pub failure: Term,
}

#[derive(Clone, Copy)]
pub struct Value {
    pub bits: Term,
    pub defined: Term,
}

struct Builder<'a> {
    sized: Sized<'a>,
    graph: Graph,
    inputs: Vec<Term>,
    waivers: Vec<Waiver>,
    done: FxHashMap<(NodeId, u8), Value>,
    /// The lanes of nodes whose zeros change sign.
    flipped: Vec<(NodeId, u8)>,
    is_too_strict: bool,
}

impl Claim {
    /// `None` if the rule is too large. Its opcodes all have meanings.
    pub fn new(sized: Sized<'_>, added: Added) -> Option<Claim> {
        let (mut graph, mut inputs) = (Graph::new(Laws::Verbatim), Vec::new());
        for (index, variable) in sized.rule.terms.variables.iter().enumerate() {
            for _ in 0..sized.variable_lanes(index) {
                inputs.push(graph.intern(Node::Input(inputs.len()), sized.bits(variable.first)));
            }
        }
        let (waivers, (done, flipped)) = (waivers(sized, added), Default::default());
        let mut builder = Builder { sized, graph, inputs, waivers, done, flipped, is_too_strict: false };
        let mut conditions = Vec::new();
        for node in 0..sized.rule.terms.search_len {
            builder.conditions(node, &mut conditions)?;
        }
        sized.rule.guards.iter().for_each(|guard| builder.guard(&guard.formula, &mut conditions));
        let lanes = (0..sized.instance.lanes).map(|lane| builder.lane(lane)).collect::<Option<_>>()?;
        let Builder { graph, inputs, is_too_strict, .. } = builder;
        Some(Claim { graph, inputs, conditions, lanes, is_too_strict })
    }
}

impl Builder<'_> {
    fn lane(&mut self, lane: u8) -> Option<Lane> {
        self.done.clear();
        let (search, replacement) = (self.value(0, lane)?, self.value(self.sized.rule.replacement, lane)?);
        let may_flip = |&(node, _): &(NodeId, u8)| self.waivers.get(node).is_some_and(|waiver| waiver.may_flip);
        let mut zeros: Vec<(NodeId, u8)> = self.done.keys().copied().filter(may_flip).collect();
        zeros.sort_unstable();
        self.is_too_strict |= zeros.len() > FREE_SIGNS;
        zeros.truncate(FREE_SIGNS);
        // The replacement may give what the search would with any signs of those zeros.
        let mut failures = Vec::new();
        for choice in (0..1 << zeros.len()).rev() {
            self.flipped =
                (0..zeros.len()).filter(|index| choice >> index & 1 == 1).map(|index| zeros[index]).collect();
            self.done.clear();
            let search = self.value(0, lane)?;
            let same = self.same(search.bits, replacement.bits);
            let agrees = self.graph.all([replacement.defined, same]);
            failures.extend([search.defined, self.graph.not(agrees)]);
        }
        Some(Lane { search, replacement, failure: self.graph.all(failures) })
    }

    /// Whether the root's users must take `b` for `a`.
    fn same(&mut self, a: Term, b: Term) -> Term {
        let (Sized { set, rule, .. }, graph) = (self.sized, &mut self.graph);
        let is_float = is_made_as_float(self.sized, 0) || is_made_as_float(self.sized, rule.replacement);
        let mut ways = vec![if is_float { graph.same_float(a, b) } else { graph.apply(Equal, &[a, b]) }];
        if self.waivers[0].gives_float && self.waivers[0].flags.intersects(Flags::KEEP_SZ) {
            ways.push(graph.apply(FloatEqual, &[a, b]));
        }
        for &condition in &rule.terms.nodes[0].conditions {
            let Test::Extern(test) = &set.conditions[condition].test else { continue };
            if let Some(observes) = &test.observes {
                let seen = [a, b].map(|side| on_one_lane(graph, observes, side));
                ways.push(graph.apply(Equal, &seen));
            }
        }
        graph.any(ways)
    }

    fn conditions(&mut self, id: NodeId, conditions: &mut Vec<Term>) -> Option<()> {
        let Sized { set, rule, .. } = self.sized;
        let node = &rule.terms.nodes[id];
        let lanes: Vec<Value> =
            (0..self.sized.lanes(node.lanes)).map(|lane| self.value(id, lane)).collect::<Option<_>>()?;
        for test in node.conditions.iter().map(|&index| &set.conditions[index].test) {
            let formula = match test {
                Test::EveryLane(formula) | Test::AnyLane(formula) | Test::Known(formula) => Some(formula),
                Test::Extern(external) => external.guarantees.as_ref(),
                Test::Flag(_) => None,
            };
            let Some(formula) = formula else { continue };
            // An analysis promises nothing of an undefined value.
            let of_lane = |lane: &Value| {
                let holds = on_one_lane(&mut self.graph, formula, lane.bits);
                self.graph.implies(lane.defined, holds)
            };
            let tests: Vec<Term> = lanes.iter().map(of_lane).collect();
            conditions.extend(if matches!(test, Test::AnyLane(_)) { vec![self.graph.any(tests)] } else { tests });
        }
        if matches!(node.kind, NodeKind::Variable { made_as: Some(Kind::Bool), .. }) && self.sized.bits(id) > 1 {
            for lane in &lanes {
                let either = [0, mask(64)].map(|value| self.graph.with_constant(Equal, lane.bits, value));
                conditions.push(self.graph.any(either));
            }
        }
        self.repeated_lanes(id, conditions)
    }

    /// Where a swizzle reads one lane of an instruction twice, it reads one lane of each operand twice.
    fn repeated_lanes(&mut self, id: NodeId, conditions: &mut Vec<Term>) -> Option<()> {
        let nodes = &self.sized.rule.terms.nodes;
        let (Some(swizzle), Some(apply)) = (nodes[id].swizzle, nodes[id].apply()) else { return Some(()) };
        let operands = apply.operands.clone().zip(self.sized.set.signature(apply.operator).operands);
        for (operand, _) in operands.filter(|(_, ty)| ty.lanes == 0) {
            for at in 0..swizzle.count() {
                if let Some(first) = (0..at).find(|&first| swizzle.lane(first) == swizzle.lane(at)) {
                    let pair = [self.value(operand, first)?.bits, self.value(operand, at)?.bits];
                    conditions.push(self.graph.apply(Equal, &pair));
                }
            }
        }
        Some(())
    }

    fn guard(&mut self, guard: &Formula, conditions: &mut Vec<Term>) {
        let (sized, inputs) = (self.sized, &self.inputs);
        let variable = |slot: u16| {
            let index = sized.rule.terms.variables.iter().position(|variable| variable.slot == usize::from(slot));
            index.expect("a guard reads only variables")
        };
        let width =
            |step: &Step| if let Step::Input(slot, None, _) = *step { sized.variable_lanes(variable(slot)) } else { 1 };
        for lane in 0..guard.terms.iter().map(width).max().unwrap_or(1) {
            let input = |slot: u16, at: Option<u8>| inputs[sized.input(variable(slot), at.unwrap_or(lane))];
            conditions.push(self.graph.inline(guard, 0, |slot| sized.bits(slot.into()), input));
        }
    }

    /// One lane of a node, as its user reads it.
    fn value(&mut self, id: NodeId, lane: u8) -> Option<Value> {
        if let Some(&value) = self.done.get(&(id, lane)) {
            return Some(value);
        }
        let (sized, terms) = (self.sized, &self.sized.rule.terms);
        let always = |bits: Term| Value { bits, defined: TRUE };
        let mut value = match &terms.nodes[id].kind {
            NodeKind::Apply(apply) => self.instruction(id, apply, lane)?,
            NodeKind::Variable { index, .. } => always(self.inputs[sized.input(*index, sized.read(id, lane).own)]),
            NodeKind::Constant(constant) => always(self.graph.constant(constant.at(sized.bits(id)), sized.bits(id))),
            NodeKind::BitSize(index) => {
                always(self.graph.constant(sized.bits(terms.variables[*index].first).into(), sized.bits(id)))
            }
        };
        if self.flipped.contains(&(id, lane)) {
            let (is_zero, negated) = (self.graph.is_zero(value.bits), self.graph.apply(FloatNeg, &[value.bits]));
            value.bits = self.graph.select(is_zero, negated, value.bits);
        }
        self.done.insert((id, lane), value);
        (self.graph.len() <= TERMS).then_some(value)
    }

    fn instruction(&mut self, id: NodeId, apply: &Apply, lane: u8) -> Option<Value> {
        let ((info, size), read) = (self.sized.opcode(id, apply), self.sized.read(id, lane));
        let mut operands: Vec<Vec<Value>> = Vec::new();
        for (operand, ty) in apply.operands.clone().zip(info.operands.iter()) {
            let lanes = if ty.lanes == 0 { read.operands..read.operands + 1 } else { 0..ty.lanes };
            operands.push(lanes.map(|lane| self.value(operand, lane)).collect::<Option<_>>()?);
        }
        let input = |index: u16, at: Option<u8>| {
            let lanes = &operands[usize::from(index)];
            lanes[usize::from(at.unwrap_or(0)).min(lanes.len() - 1)].bits
        };
        let meaning = info.meaning.as_ref()?;
        let result = usize::from(read.own).min(meaning.results.len() - 1);
        let bits = self.graph.inline(meaning, result, |_| size, input);
        let mut needs = match info.role {
            Role::Gather => vec![operands[result][0].defined],
            Role::Select if is_plain_selection(info) => {
                vec![operands[0][0].defined, self.picked_is_defined(meaning, size, &operands)]
            }
            _ => operands.iter().flatten().map(|operand| operand.defined).collect(),
        };
        let promised = promises(self.sized, id);
        let domains = info.domains.iter().filter(|(flag, _)| promised & *flag == *flag);
        needs.extend(domains.map(|(_, domain)| self.graph.inline(domain, 0, |_| size, input)));
        needs.extend(self.waivers.get(id).copied().map(|waiver| self.is_not_waived(waiver, info, &operands, bits)));
        Some(Value { bits, defined: self.graph.all(needs) })
    }

    fn picked_is_defined(&mut self, meaning: &Formula, size: u8, operands: &[Vec<Value>]) -> Term {
        let [selector, first, second] = [0, 1, 2].map(|index| operands[index][0]);
        let bits = self.graph.bits(first.bits);
        let probe = [selector.bits, self.graph.constant(1, bits), self.graph.constant(0, bits)];
        let picked = self.graph.inline(meaning, 0, |_| size, |index, _| probe[usize::from(index)]);
        let picks_first = self.graph.apply(Equal, &[picked, probe[1]]);
        self.graph.select(picks_first, first.defined, second.defined)
    }

    fn is_not_waived(&mut self, waiver: Waiver, info: &OpInfo, operands: &[Vec<Value>], result: Term) -> Term {
        let is_read =
            |index: usize| info.operands[index].kind == Kind::Float && (info.role != Role::Select || index == 0);
        let read = (0..operands.len()).filter(|&index| is_read(index)).flat_map(|index| &operands[index]);
        let mut cases = Vec::new();
        for float in read.map(|operand| operand.bits).chain(waiver.gives_float.then_some(result)) {
            cases.push(if waiver.flags.intersects(Flags::KEEP_NAN) { self.graph.is_nan(float) } else { FALSE });
            cases.push(if waiver.flags.intersects(Flags::KEEP_INF) { self.graph.is_infinite(float) } else { FALSE });
        }
        let is_waived = self.graph.any(cases);
        self.graph.not(is_waived)
    }
}

/// Whether an opcode needs only its selector and the operand that it picks. A domain may speak of the other too.
pub fn is_plain_selection(info: &OpInfo) -> bool {
    info.role == Role::Select && info.domains.is_empty()
}

/// The flags that a node's conditions demand of its instruction.
pub fn promises(sized: Sized<'_>, node: NodeId) -> Flags {
    let tests = sized.rule.terms.nodes[node].conditions.iter().map(|&index| &sized.set.conditions[index].test);
    tests.fold(Flags::NONE, |flags, test| if let Test::Flag(flag) = test { flags | *flag } else { flags })
}

fn on_one_lane(graph: &mut Graph, formula: &Formula, lane: Term) -> Term {
    let bits = graph.bits(lane);
    graph.inline(formula, 0, |_| bits, |_, _| lane)
}
