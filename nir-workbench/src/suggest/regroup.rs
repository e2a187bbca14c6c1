//! Other groupings of a shape that cost as much as it does.
//!
//! They gain nothing alone. But `(v * s) * 3` as `v * (s * 3)` shares a product with the other lanes of `v`, and
//! `(x + 1) * 3` as `x * 3 + 3` lets a factor in `x` take in the 3. Only a trial on the corpus can tell.

use itertools::Itertools;
use nir_core::Op as NirOp;
use rules_runtime::internal::Folder;

use super::opcode::{Op, Table};
use super::samples::Samples;
use super::term::Term;

/// A term that seems to equal a shape, and the variables whose uses decide whether it is the better one. Those
/// conditions also keep a rule from undoing itself.
pub struct Regrouping<'a> {
    pub term: Term<'a>,
    /// The leaves of the new inner instruction. Nothing shares that unless they have other uses.
    pub shared: Vec<Term<'a>>,
    /// The leaf that has left the inner instruction.
    pub used_once: Vec<Term<'a>>,
}

/// The regroupings of a shape of instructions with two operands, whose leaves are distinct unknowns.
pub fn find<'a>(shape: &Term<'a>, table: &'a Table<'a>) -> Vec<Regrouping<'a>> {
    let is_plain =
        |part: &Term| part.bits() == shape.bits() && (part.unknown().is_some() || part.operands().len() == 2);
    if !shape.parts().all(is_plain) || !shape.parts().all_unique() {
        return Vec::new();
    }
    let folder = &mut Folder::default();
    let Some(samples) = Samples::new(shape, folder) else { return Vec::new() };
    let mut is_as_good = |term: &Term<'a>| {
        term.cost() <= shape.cost() && slow_count(term) <= slow_count(shape) && samples.agree(term, folder)
    };
    // `(a - b) - c` is `a - (b + c)`.
    let inverses = [(NirOp::fsub, NirOp::fadd), (NirOp::fdiv, NirOp::fmul), (NirOp::isub, NirOp::iadd)];
    let inverses = inverses.into_iter().filter(|&(own, _)| shape.ops().any(|op| op.is(own)));
    let ops = shape.ops().chain(inverses.filter_map(|(_, other)| table.find(other))).unique().collect_vec();

    let mut found = Vec::new();
    for [inner, outer] in orders(shape.operands()) {
        for [moved, kept] in orders(inner.operands()) {
            if shape.cost() == 2 && outer.op().is_none() {
                let pairs = applications(&ops, kept, outer);
                let terms = pairs.iter().flat_map(|pair| applications(&ops, moved, pair));
                let term = terms.filter(&mut is_as_good).min_by_key(Term::weight);
                let (shared, used_once) = (vec![kept.clone(), outer.clone()], vec![moved.clone()]);
                found.extend(term.map(|term| Regrouping { term, shared, used_once }));
            }
        }
        let spread = matches!(outer, Term::Constant(..)).then(|| distributed(shape, inner, outer)).flatten();
        let spread = spread.filter(&mut is_as_good);
        found.extend(spread.map(|term| Regrouping { term, shared: Vec::new(), used_once: Vec::new() }));
    }
    found
}

fn slow_count(term: &Term<'_>) -> usize {
    term.parts().filter(|part| part.op().is_some_and(|op| op.is_slow()) && !part.folds()).count()
}

/// Both orders of two operands, and none of any other number.
fn orders<'t, 'a>(operands: &'t [Term<'a>]) -> Vec<[&'t Term<'a>; 2]> {
    if let [a, b] = operands { vec![[a, b], [b, a]] } else { Vec::new() }
}

/// Each opcode on the two terms, in either order.
fn applications<'a>(ops: &[Op<'a>], a: &Term<'a>, b: &Term<'a>) -> Vec<Term<'a>> {
    let apply =
        |(&op, operands): (&Op<'a>, [&Term<'a>; 2])| Term::Apply(op, a.bits(), operands.map(Term::clone).into());
    ops.iter().cartesian_product([[a, b], [b, a]]).map(apply).collect()
}

/// `inner` with the shape's own opcode applied to each operand and `constant`. An operand that has that opcode and a
/// constant already takes in the new one.
fn distributed<'a>(shape: &Term<'a>, inner: &Term<'a>, constant: &Term<'a>) -> Option<Term<'a>> {
    let (op, bits) = (shape.op()?, shape.bits());
    let with_constant = |term: &Term<'a>| Term::Apply(op, bits, vec![term.clone(), constant.clone()]);
    let operands = inner.operands().iter().map(|operand| match operand.operands() {
        [value, own @ Term::Constant(..)] if operand.op() == Some(op) => {
            Term::Apply(op, bits, vec![value.clone(), with_constant(own)])
        }
        _ => with_constant(operand),
    });
    Some(Term::Apply(inner.op()?, bits, operands.collect()))
}
