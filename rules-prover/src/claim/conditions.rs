//! What is known wherever a rule fires: its conditions, its guards and the types of its variables.

use rules_dsl::internal::model::{NodeId, NodeKind, Test};
use rules_dsl::internal::{Instance, lane_test};
use rules_runtime::Flags;
use rules_runtime::internal::Primitive::*;
use rules_runtime::internal::{Formula, Kind, Literal, OptionType, Term as FormulaTerm};

use super::builder::{Builder, Results};
use super::{Condition, lanes_computed, promised};
use crate::graph::{Graph, Term, reads_float};
use crate::instance::{enumeration, input_index, slot_variable};
use crate::modes::follows_rounding;

impl Builder<'_> {
    /// Gives the claim all of its conditions.
    pub(super) fn assume(&mut self) -> Option<()> {
        self.claim.conditions = self.conditions(Results::Folded)?;
        self.instance.rule.guards.iter().for_each(|guard| self.guard(&guard.formula));
        self.variables();
        self.assume_no_wrap()?;
        self.assume_no_earlier_trap()
    }

    /// Without poison, `nsw` and `nuw` state a fact: a program in which they wrap has no meaning, as in SPIR-V.
    fn assume_no_wrap(&mut self) -> Option<()> {
        let (instance, terms) = (self.instance, &self.instance.rule.terms);
        let applied = terms.search_nodes().filter_map(|(id, node)| Some((id, node.apply()?)));
        for (id, apply) in applied.filter(|_| !instance.set.dialect.has_poison) {
            let ((info, sizes), flags) =
                (instance.opcode(id, apply), promised(instance, id) & (Flags::NSW | Flags::NUW));
            // What was chosen as the program ran need not be what the folder picks.
            let is_chosen = |below: NodeId| {
                let only_wraps = |apply| {
                    instance
                        .opcode(below, apply)
                        .0
                        .domains
                        .iter()
                        .all(|(flag, _)| flag.intersects(Flags::NSW | Flags::NUW))
                };
                let is_integer = |apply| instance.opcode(below, apply).0.types().all(|ty| ty.kind != Kind::Float);
                terms.nodes[below].apply().is_some_and(|apply| !only_wraps(apply) || !is_integer(apply))
            };
            if terms.preorder(id).skip(1).any(is_chosen) {
                continue;
            }
            for (_, promise) in info.domains.iter().filter(|(flag, _)| flags.intersects(*flag)) {
                for lane in lanes_computed(instance, id) {
                    let operands = self.operands(id, apply, lane, Results::Folded)?;
                    let is_kept = self.claim.run(promise, sizes, &operands).result;
                    self.assume_that(is_kept);
                }
            }
        }
        Some(())
    }

    pub(super) fn assume_that(&mut self, test: Term) {
        self.claim.conditions.push(Condition { test, subject: None });
    }

    /// Those that stand on the nodes of the search.
    pub(super) fn conditions(&mut self, results: Results) -> Option<Vec<Condition>> {
        let (&Instance { set, rule, .. }, mut conditions) = (self.instance, Vec::new());
        let is_constant = set.constant_variables(&rule.terms);
        for (id, node) in rule.terms.search_nodes() {
            let is_boolean = matches!(node.kind, NodeKind::Variable { made_as: Some(Kind::Bool), .. });
            // Folding every node also notes where each is undefined.
            if results != Results::Folded && node.conditions.is_empty() {
                continue;
            }
            let lanes = (0..self.instance.lanes_read(id)).map(|lane| Some(self.value(id, lane, results)?.bits));
            let (lanes, graph): (Vec<Term>, _) = (lanes.collect::<Option<_>>()?, &mut self.claim.graph);
            for condition in node.conditions.iter().map(|&index| &set.conditions[index]) {
                let Some(formula) = lane_test(condition) else { continue };
                let of_lane = |&lane: &Term| Condition { test: on_one_lane(graph, formula, lane), subject: Some(lane) };
                let mut tests: Vec<Condition> = lanes.iter().map(of_lane).collect();
                if matches!(condition.test, Test::AnyLane(_)) {
                    tests = vec![Condition { test: graph.any(tests.iter().map(|lane| lane.test)), subject: None }];
                }
                conditions.extend(tests);
            }
            // That a condition is not found to hold tells something only of a constant, where it is decided.
            let negated = node.decorations.negated.iter().filter(|_| node.variable().is_some_and(|at| is_constant[at]));
            for condition in negated.map(|&index| &set.conditions[index]) {
                let (Test::EveryLane(formula) | Test::AnyLane(formula)) = &condition.test else { continue };
                if condition.sizes.contains(self.instance.bits(id)) {
                    let tests: Vec<Term> = lanes.iter().map(|&lane| on_one_lane(graph, formula, lane)).collect();
                    let holds = if let Test::AnyLane(_) = condition.test { graph.any(tests) } else { graph.all(tests) };
                    conditions.push(Condition { test: graph.not(holds), subject: None });
                }
            }
            for &lane in lanes.iter().filter(|_| is_boolean && self.instance.bits(id) > 1) {
                let either = [0, u128::MAX].map(|value| graph.with_constant(Equal, lane, value));
                conditions.push(Condition { test: graph.any(either), subject: Some(lane) });
            }
            // An opcode has flushed its float result already.
            for &lane in
                lanes.iter().filter(|_| matches!(node.kind, NodeKind::Variable { made_as: Some(Kind::Float), .. }))
            {
                let flushed = graph.flush(lane);
                conditions.extend(
                    (flushed != lane).then(|| Condition { test: graph.apply(Equal, &[lane, flushed]), subject: None }),
                );
            }
            if results == Results::Folded {
                self.repeated_lanes(id, &mut conditions)?;
            }
        }
        Some(conditions)
    }

    /// Whether the mode would change what a guard or a condition computes. A matcher always rounds to nearest.
    pub(super) fn conditions_round_toward_zero(&self) -> bool {
        let &Instance { set, rule, .. } = self.instance;
        let tests = rule
            .terms
            .search()
            .iter()
            .flat_map(|node| &node.conditions)
            .filter_map(|&at| lane_test(&set.conditions[at]));
        let mut steps =
            tests.chain(rule.guards.iter().map(|guard| &guard.formula)).flat_map(|formula| formula.terms.iter());
        !self.claim.graph.mode.toward_zero.is_empty()
            && steps.any(|step| matches!(*step, FormulaTerm::Apply(it, ..) if follows_rounding(it)))
    }

    /// Where a swizzle reads one lane of an instruction twice, it reads one lane of each operand twice.
    fn repeated_lanes(&mut self, id: NodeId, conditions: &mut Vec<Condition>) -> Option<()> {
        let nodes = &self.instance.rule.terms.nodes;
        let (Some(swizzle), Some(apply)) = (nodes[id].swizzle, nodes[id].apply()) else { return Some(()) };
        let operands = apply.operands.clone().zip(self.instance.set.signature(apply.operator).operands);
        for (operand, _) in operands.filter(|(_, ty)| ty.lanes.is_none()) {
            for at in 0..swizzle.count() {
                if let Some(first) = (0..at).find(|&first| swizzle.lane(first) == swizzle.lane(at)) {
                    let [a, b] = [first, at].map(|lane| self.value(operand, lane, Results::Folded));
                    let test = self.claim.graph.apply(Equal, &[a?.bits, b?.bits]);
                    conditions.push(Condition { test, subject: None });
                }
            }
        }
        Some(())
    }

    /// An attribute is one of its members, and a typed constant has the same bits in all lanes.
    fn variables(&mut self) {
        let (instance, terms) = (self.instance, &self.instance.rule.terms);
        for (index, is_constant) in instance.set.constant_variables(terms).into_iter().enumerate() {
            let first = self.claim.inputs[input_index(instance, index, 0)];
            if let Some((_, members)) = enumeration(instance, terms.variables[index].first) {
                let is_member = is_below(&mut self.claim.graph, first, members.len());
                self.assume_that(is_member);
            }
            for lane in
                (1..instance.variable_shape(index).lanes).filter(|_| is_constant && instance.set.dialect.is_typed())
            {
                let is_same =
                    self.claim.graph.apply(Equal, &[first, self.claim.inputs[input_index(instance, index, lane)]]);
                self.assume_that(is_same);
            }
        }
    }

    fn guard(&mut self, guard: &Formula) {
        let instance = self.instance;
        let variable = |slot: u16| slot_variable(instance, slot);
        let width = |step: &FormulaTerm| match *step {
            FormulaTerm::Input(slot, None, _) => instance.variable_shape(variable(slot)).lanes,
            _ => 1,
        };
        let size_of = |slot: u16| instance.bits(NodeId::new(slot.into()));
        for lane in 0..guard.terms.iter().map(width).max().unwrap_or(1) {
            let mut steps = Vec::new();
            for &step in guard.terms.iter() {
                steps.push(match step {
                    FormulaTerm::Constant(Literal::Option(index), size) => {
                        self.option(index.into(), size.bits(size_of))
                    }
                    _ => self.claim.graph.inline_step(step, &steps, size_of, |slot, at| {
                        self.claim.inputs[input_index(instance, variable(slot), at.unwrap_or(lane))]
                    }),
                });
            }
            self.assume_that(steps[usize::from(guard.results[0])]);
        }
    }

    /// An option may have any value of its type.
    fn option(&mut self, index: usize, bits: u8) -> Term {
        let known = self.claim.options.iter().find(|&&(option, _)| option == index).map(|&(_, input)| input);
        let input = known.unwrap_or_else(|| {
            let input = self.claim.input(64);
            let count = match &self.instance.set.options[index].ty {
                OptionType::Bool => Some(2),
                OptionType::Enum(members) => Some(members.len()),
                OptionType::Flags(members) => 1_usize.checked_shl(members.len() as u32),
                OptionType::Int => None,
            };
            let is_legal = count.map(|count| is_below(&mut self.claim.graph, input, count));
            is_legal.into_iter().for_each(|test| self.assume_that(test));
            self.claim.options.push((index, input));
            input
        });
        self.claim.graph.build(SignExtend, bits, &[input])
    }
}

/// Whether a term is less than a count, which its size may not hold.
pub(super) fn is_below(graph: &mut Graph, term: Term, count: usize) -> Term {
    let last = graph.constant(count as u128 - 1, graph.bits(term));
    let is_above = graph.apply(UnsignedLess, &[last, term]);
    graph.not(is_above)
}

pub(super) fn on_one_lane(graph: &mut Graph, formula: &Formula, lane: Term) -> Term {
    let bits = graph.bits(lane);
    graph.inline(formula, |_| bits, |_, _| lane)
}

/// Whether only float primitives read the input of a formula.
pub(super) fn is_read_as_float(formula: &Formula) -> bool {
    let is_input = |step: u16| matches!(formula.terms[usize::from(step)], FormulaTerm::Input(..));
    let reads_no_bits = |step: &FormulaTerm| match *step {
        FormulaTerm::Apply(it, _, _, read) => {
            (0..it.operands().len()).all(|at| reads_float(it, at) || !is_input(read[at]))
        }
        _ => true,
    };
    formula.terms.iter().all(reads_no_bits) && !is_input(formula.results[0])
}
