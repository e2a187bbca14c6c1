//! What `nsz`, `nnan` and `ninf` excuse.
//!
//! Each speaks of the float operands and the float result of its own instruction, and of nothing else. `nnan` and
//! `ninf` make the instruction undefined where one of those is NaN or infinite, which does not spread to its users.
//! `nsz` lets a zero among them have either sign.

use rules_dsl::RuleSet;
use rules_dsl::internal::Instance;
use rules_dsl::internal::model::{Constant, NodeId, NodeKind, Rule};
use rules_runtime::Flags;
use rules_runtime::internal::Primitive::*;
use rules_runtime::internal::{Kind, OpInfo, Role, Size, Term};

use super::{Relaxation, passes_on};
use crate::bits::is_float_size;
use crate::graph::reads_float;

/// For each node of a search.
#[derive(Clone, Copy, Default)]
pub struct Waiver {
    pub flags: Flags,
    /// Whether the instruction gives a float, or passes one on.
    pub gives_float: bool,
    /// Whether a zero here may change its sign, and the root could tell.
    pub may_flip: bool,
}

/// Whether a node is a float literal, or an opcode with a float result.
pub fn is_made_as_float(instance: &Instance<'_>, node: NodeId) -> bool {
    match &instance.rule.terms.nodes[node].kind {
        NodeKind::Apply(apply) => instance.set.signature(apply.operator).result.kind == Kind::Float,
        kind => matches!(kind, NodeKind::Constant(Constant::Float(_))),
    }
}

/// Whether it makes sense to read a rule over the reals. It does not if the replacement gives a float where the search
/// shows no sign of one: `a + 0` of integers is no real number, whatever marks it has.
pub fn has_real_reading(set: &RuleSet, rule: &Rule) -> bool {
    let terms = &rule.terms;
    let readers = terms.search().iter().filter_map(|node| node.apply());
    let operands = readers.flat_map(|apply| apply.operands.clone().zip(set.signature(apply.operator).operands));
    let floats: Vec<usize> =
        operands.filter(|(_, ty)| ty.kind == Kind::Float).filter_map(|(id, _)| terms.nodes[id].variable()).collect();
    let gives_float = |root: NodeId| {
        let mut sources = vec![root];
        std::iter::from_fn(|| {
            Some(match &terms.nodes[sources.pop()?].kind {
                NodeKind::Apply(apply) => {
                    let info = &set.declaration(apply.operator)?.info;
                    let passed = apply.operands.clone().enumerate().filter(|&(index, _)| passes_on(info, index));
                    sources.extend(passed.map(|(_, operand)| operand));
                    info.result.kind == Kind::Float
                }
                NodeKind::Variable { index, made_as, .. } => floats.contains(index) || *made_as == Some(Kind::Float),
                kind => matches!(kind, NodeKind::Constant(Constant::Float(_))),
            })
        })
        .any(|is_float| is_float)
    };
    gives_float(NodeId::ROOT) || !gives_float(rule.replacement)
}

/// Whether the signs of zero operands can change no more than the sign of a zero result.
fn keeps_zeros_small(info: &OpInfo) -> bool {
    info.meaning.iter().flat_map(|meaning| meaning.terms.iter()).all(|term| match *term {
        Term::Apply(FloatDiv | Pow, ..) => false,
        Term::Apply(primitive, from, ..) => primitive == Select || reads_float(primitive, 0) || from == Size::Fixed(1),
        _ => true,
    })
}

pub fn waivers(instance: &Instance<'_>, relaxation: Relaxation) -> Vec<Waiver> {
    let search = instance.rule.terms.search();
    let mut waivers = vec![Waiver::default(); search.len()];
    let mut is_read_as_float = vec![false; search.len()];
    let mut sign_is_unseen = vec![false; search.len()];
    is_read_as_float[NodeId::ROOT] = is_made_as_float(instance, instance.rule.replacement);
    for (id, node) in NodeId::enumerate(search) {
        let Some(apply) = node.apply() else { continue };
        let (info, _) = instance.opcode(id, apply);
        let is_passed_on = |index: usize| info.role.is_copy() || info.role == Role::Select && index > 0;
        let mut passed = apply.operands.clone().enumerate().filter(|&(index, _)| is_passed_on(index));
        let passes_float = passed.any(|(_, operand)| is_read_as_float[id] || is_made_as_float(instance, operand));
        let gives_float = info.result.kind == Kind::Float || passes_float && is_float_size(instance.bits(id));
        let flags =
            apply.waives | if id == NodeId::ROOT || relaxation.everywhere { relaxation.added } else { Flags::NONE };
        let waives_sign = flags.intersects(Flags::KEEP_SZ);
        let frees_result = waives_sign && gives_float;
        // The root's zero is dealt with where the two sides are compared.
        let may_flip = waivers[id].may_flip || frees_result && id > NodeId::ROOT && !sign_is_unseen[id];
        waivers[id] = Waiver { flags, gives_float, may_flip };
        let hides_signs = keeps_zeros_small(info) && (frees_result || sign_is_unseen[id] || instance.bits(id) == 1);
        for (index, (operand, ty)) in apply.operands.clone().zip(info.operands.iter()).enumerate() {
            is_read_as_float[operand] = ty.kind == Kind::Float || gives_float && is_passed_on(index);
            sign_is_unseen[operand] = hides_signs && is_read_as_float[operand];
            let bits = instance.bits(operand);
            let is_no_zero = matches!(search[operand].kind, NodeKind::Constant(constant) if constant.at(bits) << (65 - bits.clamp(2, 64)) != 0);
            waivers[operand].may_flip = waives_sign && ty.kind == Kind::Float && !hides_signs && !is_no_zero;
        }
    }
    waivers
}
