//! Which instructions of a rule need a choice. Most do not: their result is fixed, or no user can tell one NaN from
//! another, or only moves and selections lie between them and the root.

use rules_dsl::internal::model::{NodeId, Operator, Test};
use rules_dsl::internal::{Instance, demanded_flags};
use rules_runtime::Flags;
use rules_runtime::internal::Primitive::*;
use rules_runtime::internal::{Formula, Kind, OpInfo, Role, Term};
use rustc_hash::FxHashSet;

use super::waivers::Waiver;
use super::{UNDEFINING, extended_goal};
use crate::graph::{is_float_arithmetic, reads_float};

#[derive(Clone, Copy, Default)]
pub struct Freedom {
    /// Whether its value reaches the root unchanged, or not at all.
    is_passed_to_root: bool,
    /// Whether it can matter which NaN it is.
    pub nan_bits_matter: bool,
    pub has_choice: bool,
    /// Whether a minimum or maximum lies between it and the root, which makes a number of a NaN.
    pub is_clamped: bool,
}

impl Freedom {
    /// Of a value that a target's instruction reads at another size.
    const READ_AS_BITS: Freedom =
        Freedom { is_passed_to_root: false, nan_bits_matter: true, has_choice: false, is_clamped: false };
}

/// Whether it is float arithmetic, whose NaN may have any sign and payload.
pub fn gives_any_nan(info: &OpInfo) -> bool {
    info.result.kind == Kind::Float && info.role == Role::Compute
}

/// Whether an opcode hands this operand on, and does not look at it. A domain may speak of any operand.
pub fn passes_on(info: &OpInfo, operand: usize) -> bool {
    info.role.is_copy() || info.role == Role::Select && operand > 0 && info.domains.is_empty()
}

/// The flags that a node's instruction surely has: those that the search demands, or the replacement sets.
pub fn promised(instance: &Instance<'_>, node: NodeId) -> Flags {
    let node = &instance.rule.terms.nodes[node];
    demanded_flags(instance.set, &node.conditions) | node.apply().map_or(Flags::NONE, |apply| apply.adds)
}

/// What must hold for a node's instruction to be defined.
pub fn domains<'a>(
    instance: &Instance<'_>,
    node: NodeId,
    info: &'a OpInfo,
) -> impl Iterator<Item = &'a Formula> + use<'a> {
    info.domains_under(promised(instance, node))
}

/// For each step of a formula, whether it can matter which NaN that is. In a float result it does not.
fn nan_bits_matter(formula: &Formula, gives_float: bool) -> Vec<bool> {
    let mut matter = vec![false; formula.terms.len()];
    formula.results.iter().for_each(|&result| matter[usize::from(result)] = !gives_float);
    for (step, term) in formula.terms.iter().enumerate().rev() {
        let Term::Apply(primitive, _, _, operands) = *term else { continue };
        let hands_on = matches!(primitive, Select | FloatNeg | FloatAbs);
        for at in 0..primitive.operands().len() {
            matter[usize::from(operands[at])] |= if hands_on { matter[step] } else { !reads_float(primitive, at) };
        }
    }
    matter
}

fn tells_nans_apart(formula: &Formula, operand: usize, gives_float: bool) -> bool {
    let is_operand = |term: &Term| matches!(*term, Term::Input(index, ..) if usize::from(index) == operand);
    formula.terms.iter().zip(nan_bits_matter(formula, gives_float)).any(|(term, matter)| matter && is_operand(term))
}

/// The steps of a meaning that compute a float whose bits it then reads, as `pack_half_2x16` does. A NaN there
/// may have any sign and payload.
pub fn inner_floats(info: &OpInfo) -> Vec<usize> {
    let Some(meaning) = info.meaning.as_ref().filter(|_| info.role == Role::Compute) else { return Vec::new() };
    let is_arithmetic = |term: Term| matches!(term, Term::Apply(primitive, ..) if is_float_arithmetic(primitive));
    let matter = nan_bits_matter(meaning, gives_any_nan(info));
    (0..matter.len()).filter(|&step| matter[step] && is_arithmetic(meaning.terms[step])).collect()
}

/// The freedom of each node of the search and the replacement.
pub fn freedoms(instance: &Instance<'_>, waivers: &[Waiver]) -> Vec<Freedom> {
    let &Instance { set, rule, .. } = instance;
    let (terms, mut all) = (&rule.terms, vec![Freedom::default(); rule.terms.nodes.len()]);
    let is_observed_in_part = terms.nodes[NodeId::ROOT].conditions.iter().any(
        |&condition| matches!(&set.conditions[condition].test, Test::Extern(external) if external.observes.is_some()),
    );
    all[NodeId::ROOT] =
        Freedom { is_passed_to_root: !is_observed_in_part, nan_bits_matter: true, ..Freedom::default() };
    mark_side(instance, NodeId::ROOT, waivers, &mut all);
    let has_choice = |id: NodeId| {
        let has_inner_floats = |apply| !inner_floats(instance.opcode(id, apply).0).is_empty();
        all[id].has_choice || terms.nodes[id].apply().is_some_and(has_inner_floats)
    };
    // A witness must be able to name what the replacement gives.
    let needs_bits = is_observed_in_part || terms.search_ids().any(has_choice);
    let root_takes_any_nan = !is_observed_in_part
        && terms.nodes[NodeId::ROOT].apply().is_some_and(|apply| gives_any_nan(instance.opcode(NodeId::ROOT, apply).0));
    all[rule.replacement] =
        Freedom { is_passed_to_root: !needs_bits, nan_bits_matter: !root_takes_any_nan, ..Freedom::default() };
    if instance.bits(rule.replacement) != instance.bits(NodeId::ROOT) || extended_goal(instance).is_some() {
        all[rule.replacement] = Freedom::READ_AS_BITS;
    }
    let effects = rule.selected.iter().flat_map(|selected| &selected.effects);
    effects.chain([&rule.replacement]).for_each(|&root| mark_side(instance, root, waivers, &mut all));
    all
}

fn mark_side(instance: &Instance<'_>, root: NodeId, waivers: &[Waiver], all: &mut [Freedom]) {
    let terms = &instance.rule.terms;
    let instructions = || instance.rule.without_immediates(root).filter_map(|id| Some((id, terms.nodes[id].apply()?)));
    let mut with_choice: FxHashSet<Operator> = FxHashSet::default();
    for (id, apply) in instructions() {
        let (info, own) = (instance.opcode(id, apply).0, all[id]);
        let may_be_undefined = domains(instance, id, info).next().is_some()
            || waivers.get(id.index()).is_some_and(|waiver| waiver.flags.intersects(UNDEFINING));
        let (has_poison, is_any_nan) = (instance.set.dialect.has_poison, own.nan_bits_matter && gives_any_nan(info));
        if !own.is_passed_to_root && (may_be_undefined && !has_poison || is_any_nan)
            || has_poison && info.role == Role::Freeze
        {
            with_choice.insert(apply.operator);
            all[id].has_choice = true;
        }
        for (index, operand) in apply.operands.clone().enumerate() {
            let is_resized = info.operands[index].bits.is_some_and(|bits| bits != instance.bits(operand));
            all[operand] = if is_resized { Freedom::READ_AS_BITS } else { of_operand(info, index, own) };
        }
    }
    // Two nodes below the root may be one instruction, and then share its choice.
    for (id, apply) in instructions().skip(1) {
        all[id].has_choice |= all[id].is_passed_to_root && with_choice.contains(&apply.operator);
    }
}

/// The freedom of an operand, where its user has `own`.
fn of_operand(info: &OpInfo, index: usize, own: Freedom) -> Freedom {
    if passes_on(info, index) {
        return Freedom { has_choice: false, ..own };
    }
    let mut steps = info.meaning.iter().flat_map(|meaning| meaning.terms.iter());
    let is_clamped = own.is_clamped || steps.any(|step| matches!(step, Term::Apply(FloatMin | FloatMax, ..)));
    let nan_bits_matter = info.meaning.iter().any(|meaning| tells_nans_apart(meaning, index, gives_any_nan(info)))
        || info.domains.iter().any(|(_, domain)| tells_nans_apart(domain, index, false))
        || info.clauses.iter().any(|(_, test)| tells_nans_apart(test, index, false));
    Freedom { nan_bits_matter, is_clamped, ..Freedom::default() }
}
