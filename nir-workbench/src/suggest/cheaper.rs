//! Where to look for a cheaper equivalent of a shape.

use itertools::Itertools;
use nir_core::Op as NirOp;
use rules_runtime::internal::Folder;
use rules_runtime::internal::{float, mask};

use super::enumerate::{FOLDED_PENALTY, Leaf, NEW_LEAF_PENALTY, Space};
use super::opcode::{Op, Table};
use super::samples::{Samples, ValueType};
use super::term::{LEAF_WEIGHT, Term};

/// Up to this cost any opcode is tried. Beyond it, only the shape's own, with each unknown read once.
const WIDE_COST: usize = 2;

/// A term that costs less than the shape and seems to equal it. For a shape of one instruction, a lighter one will do.
pub fn find<'a>(shape: &Term<'a>, table: &'a Table<'a>, vocabulary: &[Op<'a>]) -> Option<Term<'a>> {
    let folder = &mut Folder::default();
    let samples = Samples::new(shape, folder)?;
    let (cost, essential) = (shape.cost(), samples.essential(shape, folder));
    let typed = || shape.typed_parts().map(|(part, is_float)| (part, ValueType { bits: part.bits(), is_float }));
    let types = typed().map(|(_, ty)| ty).chain(samples.unknowns.iter().map(|(_, ty)| *ty)).unique().collect_vec();
    let unknowns = samples.unknowns.iter().zip(0..).filter(|(_, index)| essential >> index & 1 == 1);
    let literals = typed().filter(|(part, _)| matches!(part, Term::Literal(..))).map(|(part, ty)| (part.clone(), ty));
    let own_leaves = unknowns.map(|(leaf, _)| leaf.clone()).chain(literals).unique().collect_vec();

    let mut extra = free_terms(&own_leaves, table);
    extra.extend(types.iter().flat_map(|&ty| usual_literals(ty).map(|value| (Term::Literal(value, ty.bits), ty))));
    if essential == 0 {
        extra.push((Term::Literal(samples.outputs[0], samples.result.bits), samples.result));
    }
    let own_leaves = own_leaves.into_iter().map(|(term, ty)| Leaf { term, ty, penalty: 0 }).collect_vec();
    let extra = extra.into_iter().map(|(term, ty)| Leaf {
        penalty: if term.folds() { FOLDED_PENALTY } else { NEW_LEAF_PENALTY },
        term,
        ty,
    });
    let extra = extra.collect_vec();
    // A term that costs less may weigh a little more, as with one more `fneg`.
    let weight_bound = shape.weight() + if cost <= 1 { 0 } else { 2 * LEAF_WEIGHT };
    let unwanted = shape.ops().filter(|&op| !op.is_free && !vocabulary.contains(&op));
    let limited_ops = unwanted.map(|op| (op, shape.count(op))).collect_vec();
    let negation = table.find(NirOp::fneg).filter(|op| op.is_free);
    let wide = Space {
        negation,
        leaves: [&own_leaves[..], &extra].concat(),
        ops: shape.ops().chain(vocabulary.iter().copied()).unique().collect(),
        limited_ops: limited_ops.clone(),
        types: types.clone(),
        reads_once: false,
        most_cost: if cost <= 1 { cost } else { WIDE_COST.min(cost - 1) },
        weight_bound,
    };
    wide.find(&samples, essential, folder).or_else(|| {
        let parts_of_ffma = shape.ops().filter(|&op| op.is(NirOp::ffma)).flat_map(|_| [NirOp::fmul, NirOp::fadd]);
        let parts_of_ffma = parts_of_ffma.filter_map(|part| table.find(part));
        let (ops, most_cost) = (shape.ops().chain(parts_of_ffma).unique().collect(), cost.saturating_sub(1));
        // Two constants of a long shape may meet, as in `((a * 2) * b * c) * 3`.
        let joins_constants = |leaf: &Leaf<'a>| leaf.term.folds() && leaf.term.operands().len() == 2;
        let leaves = own_leaves.into_iter().chain(extra.into_iter().filter(joins_constants)).collect();
        let narrow = Space { leaves, ops, limited_ops, negation, types, reads_once: true, most_cost, weight_bound };
        (most_cost > WIDE_COST).then(|| narrow.find(&samples, essential, folder))?
    })
}

fn usual_literals(ValueType { bits, is_float }: ValueType) -> [u64; 3] {
    if is_float { [0.0, 1.0, -1.0].map(|number| float::encode(number, bits)) } else { [0, 1, mask(bits)] }
}

/// The terms that take no instruction: a sign on a float, and one step of arithmetic on constants.
fn free_terms<'a>(leaves: &[(Term<'a>, ValueType)], table: &'a Table<'a>) -> Vec<(Term<'a>, ValueType)> {
    use NirOp::*;
    let mut terms = Vec::new();
    for (leaf, ty) in leaves {
        let (unary, binary): (&[NirOp], &[NirOp]) = match (leaf, ty.is_float) {
            (Term::Constant(..), true) => (&[fneg, frcp], &[fadd, fsub, fmul, fdiv]),
            (Term::Constant(..), false) if ty.bits > 1 => (&[ineg, inot], &[iadd, isub, imul, iand, ior, ixor, ishl]),
            (Term::Variable(..), true) => (&[fneg, fabs], &[]),
            _ => continue,
        };
        let mut add = |like: NirOp, operands: &[&Term<'a>]| {
            let is_free = |op: &Op<'_>| op.is_free || matches!(leaf, Term::Constant(..));
            let fits = |op: &Op<'_>| op.operands.len() == operands.len() && op.takes(ty.bits, [ty.bits; 3]);
            let op = table.find(like).filter(is_free).filter(fits);
            terms.extend(op.map(|op| (Term::Apply(op, ty.bits, operands.iter().copied().cloned().collect()), *ty)));
        };
        unary.iter().for_each(|&op| add(op, &[leaf]));
        let others =
            leaves.iter().filter(|(other, its)| its == ty && other != leaf && !matches!(other, Term::Variable(..)));
        for (&op, (other, _)) in binary.iter().cartesian_product(others) {
            add(op, &[leaf, other]);
            if matches!(other, Term::Literal(..)) {
                add(op, &[other, leaf]);
            }
        }
    }
    terms
}
