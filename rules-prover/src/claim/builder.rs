//! The two sides of a rule and its conditions, as terms.

use rules_dsl::internal::model::{Apply, NodeId, NodeKind, Test};
use rules_dsl::internal::{Instance, lane_test};
use rules_runtime::Flags;
use rules_runtime::internal::Primitive::*;
use rules_runtime::internal::{Formula, Kind, OpInfo, Role, SizeVariables, Term as FormulaTerm, mask};
use rustc_hash::FxHashMap;

use super::freedom::{Freedom, domains, freedoms, gives_any_nan, inner_floats, passes_on};
use super::waivers::{Waiver, waivers};
use super::witness::{Call, Free, Unknowns, open_lane};
use super::{Claim, Comparison, Condition, Lane, Relaxation, TERMS, Value};
use crate::graph::{Expr, FALSE, Graph, Laws, TRUE, Term};
use crate::instance::{input_index, trace_lane};

/// Which results an instruction has.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Results {
    /// The one that the folder picks.
    Folded,
    /// All that its opcode allows, which the analyses cover.
    Possible,
    /// Those, and what the rule's marks allow.
    Waived,
}

struct Builder<'a> {
    instance: &'a Instance<'a>,
    claim: Claim,
    waivers: Vec<Waiver>,
    freedoms: Vec<Freedom>,
    done: FxHashMap<(NodeId, u8, Results), Value>,
    /// The choice of each instruction of the search (`true`) or the replacement. Equal subterms are one instruction.
    choices: FxHashMap<(bool, Call), Term>,
    unknowns: Unknowns,
    /// An input that says whether instructions with equal operands are one, as they are if two variables match one value.
    is_merged: Option<Term>,
    /// Whether the search has a minimum or maximum over a float that may be undefined.
    clamps_a_choice: bool,
}

/// `None` if the rule is too large. Its opcodes all have meanings.
pub fn claim(instance: &Instance<'_>, relaxation: Relaxation) -> Option<Claim> {
    let waivers = waivers(instance, relaxation);
    let claim = Claim {
        graph: Graph::new(Laws::Verbatim),
        inputs: Vec::new(),
        variable_inputs: 0,
        conditions: Vec::new(),
        lanes: Vec::new(),
        chosen: FxHashMap::default(),
        float_choices: Vec::new(),
        undefined: Vec::new(),
    };
    let (freedoms, (done, choices, unknowns, is_merged)) = (freedoms(instance, &waivers), Default::default());
    let mut builder =
        Builder { instance, claim, waivers, freedoms, done, choices, unknowns, is_merged, clamps_a_choice: false };
    for (index, variable) in instance.rule.terms.variables.iter().enumerate() {
        (0..instance.variable_shape(index).lanes).for_each(|_| _ = builder.input(instance.bits(variable.first)));
    }
    builder.claim.variable_inputs = builder.claim.inputs.len();
    builder.claim.conditions = builder.conditions(Results::Folded)?;
    instance.rule.guards.iter().for_each(|guard| builder.guard(&guard.formula));
    for lane in 0..instance.lanes {
        let lane = builder.lane(lane, relaxation.over_reals)?;
        builder.claim.lanes.push(lane);
    }
    // `fmin` and `fmax` make a number of a NaN. If the search does that to a choice, a witness may copy the
    // replacement's choices, so these must count as real numbers.
    if builder.clamps_a_choice {
        builder.claim.float_choices.clear();
    }
    Some(builder.claim)
}

impl Builder<'_> {
    fn input(&mut self, bits: u8) -> Term {
        let input = self.claim.graph.intern(Expr::Input(self.claim.inputs.len()), bits);
        self.claim.inputs.push(input);
        input
    }

    fn lane(&mut self, lane: u8, over_reals: bool) -> Option<Lane> {
        self.done.retain(|&(_, _, results), _| results == Results::Folded);
        let replacement = self.value(self.instance.rule.replacement, lane, Results::Waived)?;
        let search = self.value(NodeId::ROOT, lane, Results::Waived)?;
        let agrees = self.allows(search, replacement);
        let mut needs = vec![self.claim.graph.not(agrees)];
        // The conditions hold whatever is chosen, so a choice that breaks one shows that the rule does not fire.
        if !self.unknowns.in_search.is_empty() {
            let folded = self.claim.assumptions();
            let tests = self.conditions(Results::Possible)?.into_iter().map(|condition| condition.test);
            needs.extend(tests.filter(|test| !folded.contains(test)));
        }
        let open = Comparison { search, differs: self.claim.graph.all(needs) };
        let lane = open_lane(&mut self.claim.graph, open, replacement, std::mem::take(&mut self.unknowns), over_reals);
        (self.claim.graph.len() <= TERMS).then_some(lane)
    }

    /// Whether all that `replacement` may be, `search` may be too, as far as the root's users can tell.
    fn allows(&mut self, search: Value, replacement: Value) -> Term {
        let (&Instance { set, rule, .. }, graph) = (self.instance, &mut self.claim.graph);
        let sides = [search.bits, replacement.bits];
        let mut ways = Vec::new();
        if search.is_arithmetic != FALSE {
            let same = graph.same_float(search.bits, replacement.bits);
            ways.push(graph.all([search.is_arithmetic, same]));
        }
        if search.is_arithmetic != TRUE {
            let is_nan = if replacement.is_arithmetic == FALSE { FALSE } else { graph.is_nan(replacement.bits) };
            let is_any_nan = graph.all([replacement.is_arithmetic, is_nan]);
            let needs = [graph.apply(Equal, &sides), graph.not(is_any_nan)];
            ways.push(graph.all(needs));
        }
        let root = self.waivers[NodeId::ROOT];
        if root.gives_float && root.flags.intersects(Flags::KEEP_SZ) {
            ways.push(graph.apply(FloatEqual, &sides));
        }
        for &condition in &rule.terms.nodes[NodeId::ROOT].conditions {
            let Test::Extern(test) = &set.conditions[condition].test else { continue };
            if let Some(observes) = &test.observes {
                let seen = sides.map(|side| on_one_lane(graph, observes, side));
                ways.push(graph.apply(Equal, &seen));
            }
        }
        let needs = [graph.not(replacement.is_undefined), graph.any(ways)];
        let matches = graph.all(needs);
        graph.any([search.is_undefined, matches])
    }

    fn conditions(&mut self, results: Results) -> Option<Vec<Condition>> {
        let (&Instance { set, rule, .. }, mut conditions) = (self.instance, Vec::new());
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
            for &lane in lanes.iter().filter(|_| is_boolean && self.instance.bits(id) > 1) {
                let either = [0, mask(64)].map(|value| graph.with_constant(Equal, lane, value));
                conditions.push(Condition { test: graph.any(either), subject: Some(lane) });
            }
            if results == Results::Folded {
                self.repeated_lanes(id, &mut conditions)?;
            }
        }
        Some(conditions)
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

    fn guard(&mut self, guard: &Formula) {
        let (instance, Claim { graph, inputs, conditions, .. }) = (self.instance, &mut self.claim);
        let variable = |slot: u16| {
            let index = instance.rule.terms.variables.iter().position(|variable| variable.slot == usize::from(slot));
            index.expect("a guard reads only variables")
        };
        let width = |step: &FormulaTerm| {
            if let FormulaTerm::Input(slot, None, _) = *step {
                instance.variable_shape(variable(slot)).lanes
            } else {
                1
            }
        };
        for lane in 0..guard.terms.iter().map(width).max().unwrap_or(1) {
            let input = |slot: u16, at: Option<u8>| inputs[input_index(instance, variable(slot), at.unwrap_or(lane))];
            let test = graph.inline(guard, |slot| instance.bits(NodeId::new(slot.into())), input);
            conditions.push(Condition { test, subject: None });
        }
    }

    /// One lane of a node, as its user reads it.
    fn value(&mut self, id: NodeId, lane: u8, results: Results) -> Option<Value> {
        if let Some(&value) = self.done.get(&(id, lane, results)) {
            return Some(value);
        }
        let (instance, terms) = (self.instance, &self.instance.rule.terms);
        let mut constant = |value: u64| fixed(self.claim.graph.constant(value, instance.bits(id)));
        let mut value = match &terms.nodes[id].kind {
            NodeKind::Constant(literal) => constant(literal.at(instance.bits(id))),
            NodeKind::BitSize(of) => constant(instance.bits(*of).into()),
            NodeKind::Apply(apply) => self.instruction(id, apply, lane, results)?,
            NodeKind::Variable { index, .. } => {
                fixed(self.claim.inputs[input_index(instance, *index, trace_lane(instance, id, lane).own)])
            }
        };
        if results == Results::Waived && self.waivers.get(id.index()).is_some_and(|waiver| waiver.may_flip) {
            let (flips, graph) = (self.input(1), &mut self.claim.graph);
            let (is_zero, negated) = (graph.is_zero(value.bits), graph.apply(FloatNeg, &[value.bits]));
            let is_flipped = graph.all([flips, is_zero]);
            value.bits = graph.select(is_flipped, negated, value.bits);
            self.unknowns.signs.push(flips);
        }
        self.done.insert((id, lane, results), value);
        (self.claim.graph.len() <= TERMS).then_some(value)
    }

    /// The lanes that an instruction reads of each operand.
    fn operands(&mut self, id: NodeId, apply: &Apply, lane: u8, results: Results) -> Option<Vec<Vec<Value>>> {
        let (info, read) = (self.instance.opcode(id, apply).0, trace_lane(self.instance, id, lane));
        let of_operand = |(operand, ty): (NodeId, &rules_runtime::internal::Type)| {
            let lanes = ty.lanes_read(read.operands);
            lanes.map(|lane| self.value(operand, lane, results)).collect()
        };
        apply.operands.clone().zip(info.operands.iter()).map(of_operand).collect()
    }

    fn instruction(&mut self, id: NodeId, apply: &Apply, lane: u8, results: Results) -> Option<Value> {
        let (info, sizes) = self.instance.opcode(id, apply);
        let operands = self.operands(id, apply, lane, results)?;
        let input = |index: u16, at: Option<u8>| {
            let lanes = &operands[usize::from(index)];
            lanes[usize::from(at.unwrap_or(0)).min(lanes.len() - 1)].bits
        };
        let (meaning, graph) = (info.meaning.as_ref()?, &mut self.claim.graph);
        let result = usize::from(trace_lane(self.instance, id, lane).own).min(meaning.results.len() - 1);
        let steps = graph.inline_steps(meaning, |variable| sizes.bits(variable), input);
        let bits = steps[usize::from(meaning.results[result])];
        let domains: Vec<Term> = domains(self.instance, id, info)
            .map(|domain| graph.inline(domain, |variable| sizes.bits(variable), input))
            .collect();
        let is_defined = graph.all(domains);
        let is_defined = graph.fold_if_constant(is_defined);
        let is_outside = graph.not(is_defined);
        if results == Results::Folded {
            if self.instance.rule.terms.is_searched(id) && is_outside != FALSE {
                self.claim.undefined.push((id, is_outside));
            }
            return Some(fixed(bits));
        }
        let passed = match info.role {
            Role::Move | Role::Gather => operands[result][0],
            Role::Select if passes_on(info, 1) => picked(graph, meaning, sizes, &operands),
            _ => Value { is_arithmetic: if gives_any_nan(info) { TRUE } else { FALSE }, ..fixed(bits) },
        };
        let waiver = self.waivers.get(id.index()).filter(|_| results == Results::Waived);
        let is_waived = waiver.map_or(FALSE, |&waiver| is_waived(graph, waiver, info, &operands, bits));
        let mut value = Value { bits, is_undefined: graph.any([passed.is_undefined, is_outside, is_waived]), ..passed };
        let (freedom, inner_floats) = (self.freedoms[id], inner_floats(info));
        if !freedom.has_choice && inner_floats.is_empty() {
            return Some(value);
        }
        let both = [operands, self.operands(id, apply, lane, Results::Folded)?];
        let both = both.map(|all| Vec::from_iter(all.iter().map(|lanes| lanes.iter().map(|lane| lane.bits).collect())));
        let calls = |step: usize, bits: u8| {
            both.clone().map(|operands| Call {
                operator: apply.operator,
                commutes: info.commutative,
                step,
                bits,
                operands,
            })
        };
        let mut chosen: FxHashMap<Term, Term> = both[0].iter().flatten().map(|&operand| (operand, operand)).collect();
        for step in inner_floats {
            let float = Value { is_arithmetic: TRUE, ..fixed(self.claim.graph.substitute(steps[step], &mut chosen)) };
            let calls = calls(step, self.claim.graph.bits(float.bits));
            chosen.insert(steps[step], self.choose(id, float, calls, true));
        }
        value.bits = self.claim.graph.substitute(bits, &mut chosen);
        if freedom.has_choice {
            value.is_arithmetic = if freedom.nan_bits_matter { value.is_arithmetic } else { FALSE };
            let calls = calls(meaning.results[result].into(), self.instance.bits(id));
            value = fixed(self.choose(id, value, calls, info.result.kind == Kind::Float));
        }
        if !self.instance.rule.terms.is_searched(id) {
            self.claim.chosen.insert((id, lane), value.bits);
        }
        Some(value)
    }

    /// The bits of a value, replaced by a choice where it is undefined or any NaN.
    ///
    /// `call` is its instruction. `folded` is the same with no choices below it, so that equal subterms have equal keys.
    fn choose(&mut self, id: NodeId, value: Value, [call, folded]: [Call; 2], is_float: bool) -> Term {
        let is_nan_free = value.is_arithmetic != FALSE;
        if value.is_undefined == FALSE && !is_nan_free {
            return value.bits;
        }
        let is_in_search = self.instance.rule.terms.is_searched(id);
        let key = (is_in_search, folded.clone());
        let input = self.choices.get(&key).copied().unwrap_or_else(|| self.input(call.bits));
        self.choices.insert(key, input);
        let known = self.unknowns.side(is_in_search).iter().find(|free| free.input == input).map(|free| free.choice);
        let choice = known.unwrap_or_else(|| self.shared_with_twins(input, &folded, is_in_search));

        let graph = &mut self.claim.graph;
        let both_nan = if is_nan_free { [value.bits, choice].map(|float| graph.is_nan(float)) } else { [FALSE; 2] };
        let is_other_nan = graph.all([value.is_arithmetic].into_iter().chain(both_nan));
        let is_chosen = graph.any([value.is_undefined, is_other_nan]);
        let bits = graph.select(is_chosen, choice, value.bits);
        if known.is_none() {
            let (is_any_float, is_clamped) = (is_float && value.is_undefined != FALSE, self.freedoms[id].is_clamped);
            let may_be_no_number = is_any_float && !is_clamped;
            self.clamps_a_choice |= is_any_float && is_clamped && is_in_search;
            self.claim.float_choices.extend((may_be_no_number && !is_in_search).then_some(input));
            let side = self.unknowns.side(is_in_search);
            side.push(Free { input, choice, call, folded, unchosen: value.bits, bits, may_be_no_number });
        }
        bits
    }

    /// `input`, except where an earlier instruction of that side has the same operands: the two may be one
    /// instruction, and then share the earlier one's choice.
    fn shared_with_twins(&mut self, input: Term, folded: &Call, is_in_search: bool) -> Term {
        let (side, graph) = (self.unknowns.side(is_in_search), &mut self.claim.graph);
        let twins = side.iter().rev().filter_map(|free| Some((folded.equals(&free.folded, graph)?, free.choice)));
        twins.collect::<Vec<_>>().into_iter().fold(input, |choice, (is_equal, theirs)| {
            let is_merged = self.is_merged.unwrap_or_else(|| self.input(1));
            self.is_merged = Some(is_merged);
            let is_one = self.claim.graph.all([is_merged, is_equal]);
            self.claim.graph.select(is_one, theirs, choice)
        })
    }
}

fn fixed(bits: Term) -> Value {
    Value { bits, is_undefined: FALSE, is_arithmetic: FALSE }
}

/// The operand that a selection picks, but for its bits.
fn picked(graph: &mut Graph, meaning: &Formula, sizes: SizeVariables, operands: &[Vec<Value>]) -> Value {
    let [selector, first, second] = [0, 1, 2].map(|index| operands[index][0]);
    let bits = graph.bits(first.bits);
    let probe = [selector.bits, graph.constant(1, bits), graph.constant(0, bits)];
    let picked = graph.inline(meaning, |variable| sizes.bits(variable), |index, _| probe[usize::from(index)]);
    let picks_first = graph.apply(Equal, &[picked, probe[1]]);
    Value {
        is_undefined: graph.select(picks_first, first.is_undefined, second.is_undefined),
        is_arithmetic: graph.select(picks_first, first.is_arithmetic, second.is_arithmetic),
        ..first
    }
}

/// Where `nnan` or `ninf` makes an instruction undefined.
fn is_waived(graph: &mut Graph, waiver: Waiver, info: &OpInfo, operands: &[Vec<Value>], result: Term) -> Term {
    let is_read = |index: usize| info.operands[index].kind == Kind::Float && (info.role != Role::Select || index == 0);
    let read = (0..operands.len()).filter(|&index| is_read(index)).flat_map(|index| &operands[index]);
    let mut cases = Vec::new();
    for float in read.map(|operand| operand.bits).chain(waiver.gives_float.then_some(result)) {
        cases.push(if waiver.flags.intersects(Flags::KEEP_NAN) { graph.is_nan(float) } else { FALSE });
        cases.push(if waiver.flags.intersects(Flags::KEEP_INF) { graph.is_infinite(float) } else { FALSE });
    }
    graph.any(cases)
}

fn on_one_lane(graph: &mut Graph, formula: &Formula, lane: Term) -> Term {
    let bits = graph.bits(lane);
    graph.inline(formula, |_| bits, |_, _| lane)
}
