//! The two sides of a rule, as terms.

use rules_dsl::internal::Instance;
use rules_dsl::internal::model::{Apply, NodeId, NodeKind, Test};
use rules_runtime::Flags;
use rules_runtime::internal::Primitive::*;
use rules_runtime::internal::{Access, Formula, Kind, OpInfo, Role, SizeVariables, Type};
use rustc_hash::FxHashMap;

use super::conditions::{is_read_as_float, on_one_lane};
use super::freedom::{Freedom, domains, freedoms, gives_any_nan, inner_floats, passes_on};
use super::waivers::{Waiver, waivers};
use super::witness::{Call, Free, Unknowns, open_lane};
use super::{Claim, Comparison, Lane, Relaxation, TERMS, Value};
use crate::graph::{FALSE, Graph, TRUE, Term};
use crate::instance::{input_index, is_memory, is_value, slot_variable, trace_lane};
use crate::verdict::Doubt;

/// Which results an instruction has.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Results {
    /// The one that the folder picks.
    Folded,
    /// All that its opcode allows, which the analyses cover.
    Possible,
    /// Those, and what the rule's marks allow.
    Waived,
}

pub(super) struct Builder<'a> {
    pub instance: &'a Instance<'a>,
    pub claim: Claim,
    waivers: Vec<Waiver>,
    pub freedoms: Vec<Freedom>,
    done: FxHashMap<(NodeId, u8, Results), Value>,
    /// The choice of each instruction of the search (`true`) or the replacement. Equal subterms are one instruction.
    choices: FxHashMap<(bool, Call), Term>,
    unknowns: Unknowns,
    /// An input that says whether instructions with equal operands are one, as they are if two variables match one value.
    is_merged: Option<Term>,
    /// Whether the search has a minimum or maximum over a float that may be undefined.
    clamps_a_choice: bool,
}

/// The claim of a rule whose opcodes all have meanings.
pub fn claim(instance: &Instance<'_>, relaxation: Relaxation) -> Result<Claim, Doubt> {
    let (claim, waivers) = (Claim::over_variables(instance, relaxation.mode), waivers(instance, relaxation));
    let (freedoms, (done, choices, unknowns, is_merged)) = (freedoms(instance, &waivers), Default::default());
    let mut builder =
        Builder { instance, claim, waivers, freedoms, done, choices, unknowns, is_merged, clamps_a_choice: false };
    builder.assume().ok_or(Doubt::TooLarge)?;
    if builder.conditions_round_toward_zero() {
        return Err(Doubt::GuardRounds);
    }
    // Over the reals only the values are compared, so the effects need a lane of their own.
    let of_effects = (relaxation.over_reals && builder.has_effects()).then_some(None);
    for lane in (0..instance.lanes).map(Some).chain(of_effects) {
        let lane = builder.lane(lane, relaxation.over_reals).ok_or(Doubt::TooLarge)?;
        builder.claim.lanes.push(lane);
    }
    if builder.claim.reads_memory_by_choice() {
        return Err(Doubt::Choices);
    }
    // `fmin` and `fmax` make a number of a NaN. If the search does that to a choice, a witness may copy the
    // replacement's choices, so these must count as real numbers.
    if builder.clamps_a_choice {
        builder.claim.float_choices.clear();
    }
    Ok(builder.claim)
}

impl Builder<'_> {
    /// Without a lane, it compares the effects alone.
    fn lane(&mut self, lane: Option<u8>, over_reals: bool) -> Option<Lane> {
        self.done.retain(|&(_, _, results), _| results == Results::Folded);
        let built = self.instance.rule.replacement;
        let bits = is_value(self.instance, NodeId::ROOT).then(|| self.instance.bits(NodeId::ROOT));
        let mut side =
            |root| lane.map_or(Some(Value::fixed(FALSE)), |lane| self.read(root, lane, bits, Results::Waived));
        let mut sides = [side(built)?, side(NodeId::ROOT)?];
        let mut adds_write = FALSE;
        if lane.is_some() && is_memory(self.instance, NodeId::ROOT) {
            (sides, adds_write) = self.claim.at_any_address(sides);
        }
        let [replacement, search] = sides;
        let needs =
            [if lane.is_some() { self.allows(search, replacement) } else { TRUE }, self.claim.graph.not(adds_write)];
        let agrees = self.claim.graph.all(needs);
        let agrees = self.with_effects(agrees)?;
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
                let seen = sides.map(|side| {
                    let side = if is_read_as_float(observes) { graph.flush(side) } else { side };
                    on_one_lane(graph, observes, side)
                });
                ways.push(graph.apply(Equal, &seen));
            }
        }
        let needs = [graph.not(replacement.is_undefined), graph.any(ways)];
        let matches = graph.all(needs);
        graph.any([search.is_undefined, matches])
    }

    /// One lane of a node, as its user reads it.
    pub(super) fn value(&mut self, id: NodeId, lane: u8, results: Results) -> Option<Value> {
        if let Some(&value) = self.done.get(&(id, lane, results)) {
            return Some(value);
        }
        let (instance, terms) = (self.instance, &self.instance.rule.terms);
        if let Some(formula) = instance.rule.immediate(id) {
            let input = |slot, _| self.claim.inputs[input_index(instance, slot_variable(instance, slot), 0)];
            return Some(Value::fixed(self.claim.graph.inline(
                formula,
                |slot| instance.bits(NodeId::new(slot.into())),
                input,
            )));
        }
        let mut constant = |value: u128| Value::fixed(self.claim.graph.constant(value, instance.bits(id)));
        let mut value = match &terms.nodes[id].kind {
            NodeKind::Constant(literal) => constant(literal.word_at(instance.bits(id))),
            NodeKind::BitSize(of) => constant(instance.bits(*of).into()),
            NodeKind::Apply(apply) => self.instruction(id, apply, lane, results)?,
            NodeKind::Variable { index, .. } if is_memory(instance, id) => constant(*index as u128),
            NodeKind::Variable { index, .. } => {
                let place = input_index(instance, *index, trace_lane(instance, id, lane).own);
                Value { is_undefined: self.claim.poison[place], ..Value::fixed(self.claim.inputs[place]) }
            }
        };
        if results == Results::Waived && self.waivers.get(id.index()).is_some_and(|waiver| waiver.may_flip) {
            let (flips, graph) = (self.claim.input(1), &mut self.claim.graph);
            let (is_zero, negated) = (graph.is_zero(value.bits), graph.apply(FloatNeg, &[value.bits]));
            let is_flipped = graph.all([flips, is_zero]);
            value.bits = graph.select(is_flipped, negated, value.bits);
            self.unknowns.signs.push(flips);
        }
        self.done.insert((id, lane, results), value);
        (self.claim.graph.len() <= TERMS).then_some(value)
    }

    /// The lanes that an instruction reads of each operand. `lane` is that of those without a fixed width.
    pub(super) fn operands(
        &mut self,
        id: NodeId,
        apply: &Apply,
        lane: u8,
        results: Results,
    ) -> Option<Vec<Vec<Value>>> {
        let info = self.instance.opcode(id, apply).0;
        let of_operand = |(operand, ty): (NodeId, &Type)| {
            let read = |lane: u8| {
                let value = self.read(operand, lane, ty.bits, results)?;
                Some(Value {
                    bits: if ty.kind == Kind::Float { self.claim.graph.flush(value.bits) } else { value.bits },
                    ..value
                })
            };
            ty.lanes_read(lane).map(read).collect()
        };
        apply.operands.clone().zip(info.operands.iter()).map(of_operand).collect()
    }

    fn instruction(&mut self, id: NodeId, apply: &Apply, lane: u8, results: Results) -> Option<Value> {
        let ((info, sizes), read) = (self.instance.opcode(id, apply), trace_lane(self.instance, id, lane));
        let (operands, meaning) = (self.operands(id, apply, read.operands, results)?, info.meaning.as_ref()?);
        let result = usize::from(read.own).min(meaning.results.len() - 1);
        let run = self.claim.run(meaning, sizes, &operands);
        let (steps, bits) = (&run.steps, run.steps[usize::from(meaning.results[result])]);
        let bits = if info.result.kind == Kind::Float { self.claim.graph.flush(bits) } else { bits };
        let domains: Vec<Term> =
            domains(self.instance, id, info).map(|domain| self.claim.run(domain, sizes, &operands).result).collect();
        let (graph, has_poison) = (&mut self.claim.graph, self.instance.set.dialect.has_poison);
        let is_defined = graph.all(domains);
        let is_defined = graph.fold_if_constant(is_defined);
        let is_outside = graph.not(is_defined);
        if results == Results::Folded && self.instance.rule.terms.is_searched(id) && is_outside != FALSE {
            self.claim.undefined.push((id, is_outside));
        }
        if results == Results::Folded && (!has_poison || info.role == Role::Freeze) {
            return Some(Value::fixed(bits));
        }
        let passed = match info.role {
            Role::Move | Role::Gather => operands[result][0],
            Role::Select if passes_on(info, 1) => picked(graph, meaning, sizes, &operands),
            // What is stored may be poison, but memory as a whole is not.
            _ if info.form.access == Access::Writes => Value::fixed(bits),
            _ => Value {
                bits,
                is_undefined: run.reads_poison,
                is_arithmetic: if gives_any_nan(info) { TRUE } else { FALSE },
            },
        };
        let waiver = self.waivers.get(id.index()).filter(|_| results == Results::Waived);
        let is_waived = waiver.map_or(FALSE, |&waiver| is_waived(graph, waiver, info, &operands, bits));
        let mut value = Value { bits, is_undefined: graph.any([passed.is_undefined, is_outside, is_waived]), ..passed };
        let (freedom, inner_floats) = (self.freedoms[id], inner_floats(info));
        if results == Results::Folded || !freedom.has_choice && inner_floats.is_empty() {
            return Some(value);
        }
        let both = [operands, self.operands(id, apply, read.operands, Results::Folded)?];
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
            let float =
                Value { is_arithmetic: TRUE, ..Value::fixed(self.claim.graph.substitute(steps[step], &mut chosen)) };
            let calls = calls(step, self.claim.graph.bits(float.bits));
            chosen.insert(steps[step], self.choose(id, float, calls, true));
        }
        value.bits = self.claim.graph.substitute(bits, &mut chosen);
        if freedom.has_choice {
            value.is_arithmetic = if freedom.nan_bits_matter { value.is_arithmetic } else { FALSE };
            let calls = calls(meaning.results[result].into(), self.instance.bits(id));
            let spreads = has_poison && info.role != Role::Freeze;
            let (is_undefined, is_poison) =
                if spreads { (FALSE, value.is_undefined) } else { (value.is_undefined, FALSE) };
            let bits = self.choose(id, Value { is_undefined, ..value }, calls, info.result.kind == Kind::Float);
            value = Value { is_undefined: is_poison, ..Value::fixed(bits) };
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
        let input = self.choices.get(&key).copied().unwrap_or_else(|| self.claim.input(call.bits));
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
            let is_merged = self.is_merged.unwrap_or_else(|| self.claim.input(1));
            self.is_merged = Some(is_merged);
            let is_one = self.claim.graph.all([is_merged, is_equal]);
            self.claim.graph.select(is_one, theirs, choice)
        })
    }
}

/// The operand that a selection picks, but for its bits.
fn picked(graph: &mut Graph, meaning: &Formula, sizes: SizeVariables, operands: &[Vec<Value>]) -> Value {
    let [selector, first, second] = [0, 1, 2].map(|index| operands[index][0]);
    let bits = graph.bits(first.bits);
    let probe = [selector.bits, graph.constant(1, bits), graph.constant(0, bits)];
    let picked = graph.inline(meaning, |variable| sizes.bits(variable), |index, _| probe[usize::from(index)]);
    let picks_first = graph.apply(Equal, &[picked, probe[1]]);
    let is_undefined = graph.select(picks_first, first.is_undefined, second.is_undefined);
    Value {
        is_undefined: graph.any([selector.is_undefined, is_undefined]),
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
