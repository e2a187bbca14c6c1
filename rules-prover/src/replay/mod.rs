//! Checking a counterexample in the evaluator, and putting it into words.

mod effects;
mod evaluator;
mod machine;

use rules_dsl::internal::model::{FloatMode, NodeId};
use rules_dsl::internal::{Instance, WILDCARD};
use rules_runtime::internal::{Kind, TypeClass};

use crate::bits::float;
use crate::claim::{Claim, Lane, Relaxation, claim, is_made_as_float};
use crate::instance::{class, enumeration, input_index, is_memory, is_value};
use crate::reals::{Breach, Liberties, RealClaim};
use crate::verdict::{Absence, Pick, Refutation, Value};
use evaluator::{Evaluator, Outcome};

/// `None` unless the conditions hold, the claim fails, and the evaluator too finds that the replacement does what the
/// search cannot.
pub fn replay(instance: &Instance<'_>, mode: FloatMode, assignment: &[u128]) -> Option<Refutation> {
    let mut claim = claim(instance, Relaxation { mode, ..Relaxation::default() })
        .ok()
        .filter(|claim| claim.inputs.len() == assignment.len())?;
    let breach = breach(instance, &mut claim, assignment);
    let (graph, terms, all) = (&claim.graph, &instance.rule.terms, claim.graph.terms().collect::<Vec<_>>());
    let (values, is_float) = (graph.values(&all, assignment), graph.read_as_float(&claim.cone()));
    let mut evaluator = Evaluator::new(instance, &claim, assignment, &values);
    let (roots, mut size) = ([NodeId::ROOT, instance.rule.replacement], instance.bits(NodeId::ROOT));
    let read = is_value(instance, NodeId::ROOT).then_some(size);
    let results = |root: NodeId| (0..instance.lanes).map(|lane| evaluator.read(root, lane, read)).collect();
    let mut sides: [Vec<Outcome>; 2] = roots.map(results).map(|lanes: Option<_>| lanes.unwrap_or_default());
    let mut effects = effects::compare(instance, &mut evaluator)?;
    if let Some(address) = claim.memory.compared_at {
        (sides, size) = (effects.compare_bytes(&evaluator, &sides, values[address.index()] as u64), 8);
    }
    let [search, replacement] = &mut sides;
    for (search, replacement) in search.iter().zip(&mut *replacement) {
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
        let differs = !search.is_undefined && (replacement.is_undefined || !is_same);
        values[lane.failure.index()] == 1 && (effects.is_wrong || differs && !effects.traps[1])
    };
    let is_shown = claim.conditions.iter().all(|condition| values[condition.test.index()] == 1)
        && claim.lanes.iter().zip(search.iter().zip(&*replacement)).any(fails);

    let gives_float =
        roots.iter().any(|&root| is_made_as_float(instance, root)) || is_float[claim.lanes[0].search().bits.index()];
    let kind = if gives_float { Kind::Float } else { result_kind(instance, NodeId::ROOT) };
    let [search, replacement] = [0, 1].map(|side| {
        let lanes = sides[side].iter().map(|lane| (!lane.is_undefined).then_some(lane.bits));
        let result = Value { bits: size, ..value(instance, NodeId::ROOT, kind, lanes.collect()) };
        match class(instance, NodeId::ROOT) {
            _ if effects.traps[side] => Value { lanes: vec![None], absence: Absence::Trap, ..result },
            Some(TypeClass::Nothing) => Value { lanes: vec![None], absence: Absence::Nothing, ..result },
            _ => result,
        }
    });
    let picks = evaluator.picks.iter().map(|&(node, bits, is_undefined)| {
        let kind = if terms.nodes[node].apply().is_some() { result_kind(instance, node) } else { kind };
        Pick { node, is_undefined, value: value(instance, node, kind, vec![Some(bits)]) }
    });
    let classes = || terms.classes.iter().zip(instance.sizes.iter().copied());
    let open = classes().find(|(class, _)| class.sizes.single().is_none());
    let bits = open.or(classes().find(|&(_, bits)| bits > 1)).map_or(1, |(_, bits)| bits);
    let (inputs, picks) = (inputs(instance, &claim, &evaluator, &values, &is_float), picks.collect());
    let notes = [
        Vec::from_iter(breach),
        effects.notes,
        machine::describe_registers(instance, &evaluator),
        effects::describe_memory(instance, &evaluator),
    ]
    .concat();
    is_shown.then_some(Refutation {
        bits,
        mode,
        inputs,
        search,
        replacement,
        picks,
        notes,
        size_remedy: None,
        liberty_remedy: None,
        guard_remedy: None,
        deviation: None,
    })
}

/// How the rule breaks its mark `contract` or `reassoc`, if that is all that is wrong.
fn breach(instance: &Instance<'_>, claim: &mut Claim, assignment: &[u128]) -> Option<String> {
    let (mark, real) = (instance.rule.rounding?, RealClaim::new(claim));
    let (liberties, values) = (Liberties::new(mark, claim, &real), claim.graph.values(&claim.cone(), assignment));
    let lane = claim.lanes.iter().position(|lane| values[lane.failure.index()] == 1)?;
    let breach = liberties
        .breach(claim, &real, lane, &values)
        .filter(|_| !real.fails_beyond_rounding(claim, lane, assignment, &values))?;
    Some(match breach {
        Breach::Regroups => {
            "`contract` may drop a rounding, but this rule regroups: it rounds a result that the search lacks"
                .to_owned()
        }
        Breach::SpecialValue => {
            "its mark lets it round differently, and fire where NaN, infinity and the sign of zero must be kept"
                .to_owned()
        }
    })
}

fn result_kind(instance: &Instance<'_>, node: NodeId) -> Kind {
    instance.rule.terms.nodes[node].apply().map_or(Kind::Uint, |apply| instance.opcode(node, apply).0.result.kind)
}

fn value(instance: &Instance<'_>, node: NodeId, kind: Kind, lanes: Vec<Option<u128>>) -> Value {
    let member = enumeration(instance, node)
        .and_then(|(name, members)| Some(format!("{name}.{}", members.get(lanes[0]? as usize)?)));
    let absence = if instance.set.dialect.has_poison { Absence::Poison } else { Absence::Undefined };
    Value { kind, bits: instance.bits(node), lanes, absence, member }
}

/// The variables, and then the options that guards read. Where there are several `_`, they are numbered.
fn inputs(
    instance: &Instance<'_>,
    claim: &Claim,
    evaluator: &Evaluator<'_>,
    values: &[u128],
    is_float: &[bool],
) -> Vec<(String, Value)> {
    let (terms, mut inputs) = (&instance.rule.terms, Vec::new());
    let wildcards = |end: usize| terms.variables[..end].iter().filter(|variable| variable.name == WILDCARD).count();
    for (index, variable) in terms.variables.iter().enumerate().filter(|(_, it)| !is_memory(instance, it.first)) {
        let places = (0..instance.variable_shape(index).lanes).map(|lane| input_index(instance, index, lane));
        let is_float = places.clone().any(|place| is_float[claim.inputs[place].index()]);
        let kind = if is_float { Kind::Float } else { instance.set.read_as(terms, variable.first) };
        let lanes = places.map(|place| (!evaluator.poison[place]).then_some(values[claim.inputs[place].index()]));
        let name = match variable.name == WILDCARD && wildcards(terms.variables.len()) > 1 {
            true => format!("{WILDCARD}{}", wildcards(index + 1)),
            false => variable.name.clone(),
        };
        inputs.push((name, value(instance, variable.first, kind, lanes.collect())));
    }
    inputs.extend(claim.options.iter().map(|&(index, input)| {
        let lanes = vec![Some(values[input.index()])];
        let value = Value { kind: Kind::Int, bits: 64, lanes, absence: Absence::Undefined, member: None };
        (format!("options->{}", instance.set.options[index].name), value)
    }));
    inputs
}
