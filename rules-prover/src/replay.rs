//! Running both sides of a rule in the evaluator that folds constants, which knows nothing of the prover's terms.

use rules_dsl::internal::model::{Apply, NodeId, NodeKind};
use rules_dsl::internal::{Instance, demanded_flags};
use rules_runtime::internal::{Folder, Kind, Role, float, mask};
use rustc_hash::FxHashMap;

use crate::claim::{Lane, Relaxation, claim, gives_any_nan, inner_floats, is_made_as_float, passes_on};
use crate::instance::{input_index, trace_lane};
use crate::verdict::{Pick, Refutation, Value};

/// What one lane of a node gives.
#[derive(Clone, Copy)]
struct Outcome {
    bits: u64,
    /// Whether it may be any bits instead. Only moves and selections hand that on, and the same for NaN.
    is_undefined: bool,
    is_any_nan: bool,
}

struct Evaluator<'a> {
    instance: &'a Instance<'a>,
    assignment: &'a [u64],
    /// What the counterexample has the replacement's instructions give. That counts only where they can.
    wanted: FxHashMap<(NodeId, u8), u64>,
    /// The instructions that took such a value, and whether that is because they are undefined.
    picks: Vec<(NodeId, u64, bool)>,
    folder: Folder,
    done: FxHashMap<(NodeId, u8), Outcome>,
}

/// `None` unless the conditions hold, the claim fails, and the evaluator too finds a result of the replacement that
/// the search does not give.
pub fn replay(instance: &Instance<'_>, assignment: &[u64]) -> Option<Refutation> {
    let claim = claim(instance, Relaxation::default()).filter(|claim| claim.inputs.len() == assignment.len())?;
    let (graph, terms, all) = (&claim.graph, &instance.rule.terms, claim.graph.terms().collect::<Vec<_>>());
    let (values, is_float) = (graph.values(&all, assignment), graph.read_as_float(&claim.cone()));
    let wanted = claim.chosen.iter().map(|(&place, bits)| (place, values[bits.index()])).collect();
    let (picks, folder, done) = Default::default();
    let mut evaluator = Evaluator { instance, assignment, wanted, picks, folder, done };
    let (roots, size) = ([NodeId::ROOT, instance.rule.replacement], instance.bits(NodeId::ROOT));
    let results = |root: NodeId| (0..instance.lanes).map(|lane| evaluator.lane(root, lane)).collect();
    let [search, mut replacement]: [Vec<Outcome>; 2] =
        roots.map(results).map(|lanes: Option<_>| lanes.unwrap_or_default());
    for (search, replacement) in search.iter().zip(&mut replacement) {
        if replacement.is_any_nan && !search.is_any_nan && replacement.bits == search.bits {
            replacement.bits ^= 1 << (size - 1);
        }
        if replacement.is_any_nan && !search.is_any_nan && float::decode(search.bits, size).is_nan() {
            evaluator.picks.push((instance.rule.replacement, replacement.bits, false));
        }
    }
    let fails = |(lane, (search, replacement)): (&Lane, (&Outcome, &Outcome))| {
        let is_same =
            search.bits == replacement.bits || search.is_any_nan && float::decode(replacement.bits, size).is_nan();
        values[lane.failure.index()] == 1 && !search.is_undefined && (replacement.is_undefined || !is_same)
    };
    let is_shown = claim.conditions.iter().all(|condition| values[condition.test.index()] == 1)
        && claim.lanes.iter().zip(search.iter().zip(&replacement)).any(fails);

    let gives_float =
        roots.iter().any(|&root| is_made_as_float(instance, root)) || is_float[claim.lanes[0].search().bits.index()];
    let kind = if gives_float {
        Kind::Float
    } else {
        instance.opcode(NodeId::ROOT, terms.nodes[NodeId::ROOT].apply()?).0.result.kind
    };
    let [search, replacement] = [search, replacement].map(|lanes| Value {
        kind,
        bits: size,
        lanes: lanes.iter().map(|lane| (!lane.is_undefined).then_some(lane.bits)).collect(),
    });
    let inputs = terms.variables.iter().enumerate().map(|(index, variable)| {
        let places = (0..instance.variable_shape(index).lanes).map(|lane| input_index(instance, index, lane));
        let is_float = places.clone().any(|place| is_float[claim.inputs[place].index()]);
        let kind = if is_float { Kind::Float } else { instance.set.read_as(terms, variable.first) };
        let lanes = places.map(|place| Some(assignment[place])).collect();
        (variable.name.clone(), Value { kind, bits: instance.bits(variable.first), lanes })
    });
    let picks = evaluator.picks.iter().map(|&(node, bits, is_undefined)| {
        let kind = terms.nodes[node].apply().map_or(kind, |apply| instance.opcode(node, apply).0.result.kind);
        Pick { node, is_undefined, value: Value { kind, bits: instance.bits(node), lanes: vec![Some(bits)] } }
    });
    let classes = || terms.classes.iter().zip(instance.sizes.iter().copied());
    let open = classes().find(|(class, _)| class.sizes.single().is_none());
    let bits = open.or(classes().find(|&(_, bits)| bits > 1)).map_or(1, |(_, bits)| bits);
    let (inputs, picks) = (inputs.collect(), picks.collect());
    is_shown.then_some(Refutation { bits, inputs, search, replacement, picks, size_remedy: None, liberty_remedy: None })
}

impl Evaluator<'_> {
    /// `None` for an opcode without a meaning.
    fn lane(&mut self, id: NodeId, lane: u8) -> Option<Outcome> {
        if let Some(&result) = self.done.get(&(id, lane)) {
            return Some(result);
        }
        let (instance, terms) = (self.instance, &self.instance.rule.terms);
        let fixed = |bits: u64| Outcome { bits, is_undefined: false, is_any_nan: false };
        let mut result = match &terms.nodes[id].kind {
            NodeKind::Apply(apply) => self.instruction(id, apply, lane)?,
            NodeKind::Variable { index, .. } => {
                fixed(self.assignment[input_index(instance, *index, trace_lane(instance, id, lane).own)])
            }
            NodeKind::Constant(constant) => fixed(constant.at(instance.bits(id))),
            NodeKind::BitSize(of) => fixed(u64::from(instance.bits(*of)) & mask(instance.bits(id))),
        };
        if let Some((&wanted, apply)) = self.wanted.get(&(id, lane)).zip(terms.nodes[id].apply()) {
            // The folder has one NaN for the inside of a meaning, so there the claim is taken at its word.
            let has_inner_nan = wanted != result.bits && !inner_floats(instance.opcode(id, apply).0).is_empty();
            let is_other_nan = result.is_any_nan && float::decode(wanted, instance.bits(id)).is_nan();
            if result.is_undefined || is_other_nan || has_inner_nan {
                self.picks.push((id, wanted, result.is_undefined));
                result = fixed(wanted);
            }
        }
        self.done.insert((id, lane), result);
        Some(result)
    }

    fn instruction(&mut self, id: NodeId, apply: &Apply, lane: u8) -> Option<Outcome> {
        let ((info, size), read) = (self.instance.opcode(id, apply), trace_lane(self.instance, id, lane));
        let own = read.own.min(info.result.lanes.unwrap_or(1) - 1);
        let mut operands: Vec<Vec<Outcome>> = Vec::new();
        for (operand, ty) in apply.operands.clone().zip(info.operands.iter()) {
            let lanes = ty.lanes_read(read.operands);
            operands.push(lanes.map(|lane| self.lane(operand, lane)).collect::<Option<_>>()?);
        }
        let operand = |index: usize, lane: u8| operands[index][usize::from(lane).min(operands[index].len() - 1)].bits;
        let bits = self.folder.fold(info, size, own, operand)?;
        let promised = demanded_flags(self.instance.set, &self.instance.rule.terms.nodes[id].conditions);
        let passed = match info.role {
            Role::Move | Role::Gather => operands[usize::from(own)][0],
            Role::Select if passes_on(info, 1) => {
                let picks_first = self.folder.fold(info, size, 0, |index, _| [operand(0, 0), 1, 0][index])? == 1;
                operands[if picks_first { 1 } else { 2 }][0]
            }
            _ => Outcome {
                bits,
                is_undefined: !self.folder.is_defined(info, promised, size, own, operand),
                is_any_nan: gives_any_nan(info) && float::decode(bits, self.instance.bits(id)).is_nan(),
            },
        };
        Some(Outcome { bits, ..passed })
    }
}
