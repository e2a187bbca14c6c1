//! Small expression trees over opcodes that work lane by lane.

use std::cmp::Ordering;

use itertools::Itertools;
use rules_runtime::internal::{Folder, Kind, Role, float};

use super::opcode::{MAX_OPERANDS, Op};

/// The `u8` of each variant is the size of its value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Term<'a> {
    /// Any value. Variables and constants are numbered together.
    Variable(usize, u8),
    /// Any constant.
    Constant(usize, u8),
    Literal(u64, u8),
    Apply(Op<'a>, u8, Vec<Term<'a>>),
}

/// The weight of a leaf. Weights decide between terms of one cost.
pub const LEAF_WEIGHT: u32 = 2;
/// Arithmetic on constants leaves no instruction, but a plain leaf is simpler.
const FOLDED_WEIGHT: u32 = LEAF_WEIGHT + 1;
const OP_WEIGHT: u32 = 2;
const SLOW_WEIGHT: u32 = 3 * OP_WEIGHT;
/// Hardware takes several steps for `flrp`, which would otherwise seem a cheaper `a * b + c`.
const FLRP_WEIGHT: u32 = 4 * OP_WEIGHT;

/// Cost counts every opcode as one, but hardware does not.
pub fn weight_of(op: Op<'_>) -> u32 {
    match op {
        _ if op.is(nir_core::Op::flrp) => FLRP_WEIGHT,
        _ if op.is_slow() => SLOW_WEIGHT,
        _ => OP_WEIGHT,
    }
}

impl<'a> Term<'a> {
    pub fn bits(&self) -> u8 {
        let (Term::Variable(_, bits) | Term::Constant(_, bits) | Term::Literal(_, bits) | Term::Apply(_, bits, _)) =
            self;
        *bits
    }

    pub fn op(&self) -> Option<Op<'a>> {
        if let Term::Apply(op, ..) = self { Some(*op) } else { None }
    }

    pub fn operands(&self) -> &[Self] {
        if let Term::Apply(_, _, operands) = self { operands } else { &[] }
    }

    /// The number of a variable or constant.
    pub fn unknown(&self) -> Option<usize> {
        if let Term::Variable(index, _) | Term::Constant(index, _) = self { Some(*index) } else { None }
    }

    /// The term and all below it, each before its operands.
    pub fn parts(&self) -> impl Iterator<Item = &Self> {
        let mut stack = vec![self];
        std::iter::from_fn(move || stack.pop().inspect(|term| stack.extend(term.operands().iter().rev())))
    }

    pub fn ops(&self) -> impl Iterator<Item = Op<'a>> {
        self.parts().filter_map(Term::op)
    }

    /// How many instructions have the opcode.
    pub fn count(&self, op: Op<'a>) -> usize {
        self.parts().filter(|part| part.op() == Some(op) && !part.folds()).count()
    }

    /// Whether it is arithmetic on constants, which leaves no instruction.
    pub fn folds(&self) -> bool {
        self.op().is_some() && !self.parts().any(|part| matches!(part, Term::Variable(..)))
    }

    /// The [cost](crate::Opcodes::cost) of its instructions, once constants are folded and duplicates merged.
    pub fn cost(&self) -> usize {
        self.parts().filter(|part| part.op().is_some_and(|op| !op.is_free) && !part.folds()).unique().count()
    }

    pub fn weight(&self) -> u32 {
        match self {
            Term::Apply(..) if self.folds() => FOLDED_WEIGHT,
            Term::Apply(op, _, operands) => weight_of(op) + operands.iter().map(Term::weight).sum::<u32>(),
            _ => LEAF_WEIGHT,
        }
    }

    pub fn map_leaves(&self, change: &mut impl FnMut(&Self) -> Self) -> Self {
        let Term::Apply(op, bits, operands) = self else { return change(self) };
        Term::Apply(op, *bits, operands.iter().map(|operand| operand.map_leaves(change)).collect())
    }

    /// The same, with its unknowns numbered from 0 as they occur.
    pub fn renumbered(&self) -> Self {
        let mut seen = Vec::new();
        let mut number = |old: usize| {
            seen.iter().position(|&other| other == old).unwrap_or_else(|| {
                seen.push(old);
                seen.len() - 1
            })
        };
        self.map_leaves(&mut |leaf| match *leaf {
            Term::Variable(old, bits) => Term::Variable(number(old), bits),
            Term::Constant(old, bits) => Term::Constant(number(old), bits),
            _ => leaf.clone(),
        })
    }

    /// An order for commutative operands. It is blind to which unknown a leaf is.
    pub fn compare_forms(&self, other: &Self) -> Ordering {
        let rank = |term: &Term| match term {
            Term::Apply(op, ..) => (0, op.index),
            Term::Variable(..) => (1, 0),
            Term::Constant(..) | Term::Literal(..) => (2, 0),
        };
        let below = self.operands().iter().zip(other.operands()).map(|(a, b)| a.compare_forms(b));
        below.fold(rank(self).cmp(&rank(other)), Ordering::then)
    }

    /// `None` where it is undefined.
    pub fn evaluate(&self, folder: &mut Folder, unknowns: &[u64]) -> Option<u64> {
        match self {
            Term::Variable(index, _) | Term::Constant(index, _) => Some(unknowns[*index]),
            Term::Literal(value, _) => Some(*value),
            Term::Apply(op, bits, operands) => {
                let (mut values, mut sizes) = ([0; MAX_OPERANDS], [0; MAX_OPERANDS]);
                for (index, operand) in operands.iter().enumerate() {
                    (values[index], sizes[index]) = (operand.evaluate(folder, unknowns)?, operand.bits());
                }
                op.fold(folder, op.sizes(*bits, sizes), values)
            }
        }
    }

    /// Whether it gives a float. Of a selection, that is a guess from what it selects.
    pub fn gives_float(&self) -> bool {
        let is_compared_as_float = |branch: &Self| {
            let mut readers = self.parts().filter(|part| part.op().is_some_and(|op| op.info.role != Role::Select));
            readers.any(|reader| reader.typed_operands(false).any(|(operand, is_float)| is_float && operand == branch))
        };
        match self {
            Term::Apply(op, _, operands) if op.info.role == Role::Select => {
                operands[1..].iter().any(|branch| branch.gives_float() || is_compared_as_float(branch))
            }
            Term::Apply(op, ..) => op.info.result.kind == Kind::Float,
            Term::Literal(value, bits) => *bits >= 16 && (1e-3..1e6).contains(&float::decode(*value, *bits).abs()),
            Term::Variable(..) | Term::Constant(..) => false,
        }
    }

    /// Each operand and whether it is read as a float, given whether this term is.
    pub fn typed_operands(&self, is_float: bool) -> impl Iterator<Item = (&Self, bool)> {
        self.operands().iter().enumerate().filter_map(move |(index, operand)| {
            let op = self.op()?;
            let is_passed_on = op.info.role == Role::Select && index > 0;
            Some((operand, if is_passed_on { is_float } else { op.operands[index].kind == Kind::Float }))
        })
    }

    /// Like [`Term::parts`], with whether each is read as a float.
    pub fn typed_parts(&self) -> impl Iterator<Item = (&Self, bool)> {
        let mut stack = vec![(self, self.gives_float())];
        std::iter::from_fn(move || stack.pop().inspect(|&(term, is_float)| stack.extend(term.typed_operands(is_float))))
    }
}
