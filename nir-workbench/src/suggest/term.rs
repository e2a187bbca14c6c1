//! Small expression trees over opcodes that work lane by lane.

use std::cmp::Ordering;

use itertools::Itertools;
use nir_core::{Flags, Op, Opcode};
use rules_runtime::internal::{AnyOpcode, Folder, Kind, Role, float};

/// The `u8` of each variant is the size of its value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    /// Any value. Variables and constants are numbered together.
    Variable(usize, u8),
    /// Any constant.
    Constant(usize, u8),
    Literal(u64, u8),
    Apply(Op, u8, Vec<Term>),
}

/// Whether an opcode may be part of a term.
pub fn is_plain(op: Op) -> bool {
    let info = op.info();
    let is_by_lane = info.operands.iter().chain([&info.result]).all(|ty| ty.lanes.is_none());
    is_by_lane && info.has_meaning() && info.role != Role::Move && (1..=3).contains(&info.operands.len())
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
pub fn weight_of(op: Op) -> u32 {
    match op {
        Op::flrp => FLRP_WEIGHT,
        _ if is_slow(op) => SLOW_WEIGHT,
        _ => OP_WEIGHT,
    }
}

pub fn is_logic(op: Op) -> bool {
    matches!(op, Op::iand | Op::ior | Op::ixor | Op::inot)
}

pub fn is_slow(op: Op) -> bool {
    use Op::*;
    matches!(op, fdiv | fpow | fmod | frem | udiv | idiv | umod | imod | irem)
}

/// `None` where it is undefined. `size` is that of the unsized types.
pub fn fold(folder: &mut Folder, op: Op, size: u8, operands: [u64; 3]) -> Option<u64> {
    folder.evaluate(op.info(), Flags::NONE, size, 0, |index, _| Some(operands[index]))
}

impl Term {
    pub fn bits(&self) -> u8 {
        let (Term::Variable(_, bits) | Term::Constant(_, bits) | Term::Literal(_, bits) | Term::Apply(_, bits, _)) =
            self;
        *bits
    }

    pub fn op(&self) -> Option<Op> {
        if let Term::Apply(op, ..) = self { Some(*op) } else { None }
    }

    pub fn operands(&self) -> &[Term] {
        if let Term::Apply(_, _, operands) = self { operands } else { &[] }
    }

    /// The number of a variable or constant.
    pub fn unknown(&self) -> Option<usize> {
        if let Term::Variable(index, _) | Term::Constant(index, _) = self { Some(*index) } else { None }
    }

    /// The term and all below it, each before its operands.
    pub fn parts(&self) -> impl Iterator<Item = &Term> {
        let mut stack = vec![self];
        std::iter::from_fn(move || stack.pop().inspect(|term| stack.extend(term.operands().iter().rev())))
    }

    pub fn ops(&self) -> impl Iterator<Item = Op> {
        self.parts().filter_map(Term::op)
    }

    /// How many instructions have the opcode.
    pub fn count(&self, op: Op) -> usize {
        self.parts().filter(|part| part.op() == Some(op) && !part.folds()).count()
    }

    /// Whether it is arithmetic on constants, which leaves no instruction.
    pub fn folds(&self) -> bool {
        self.op().is_some() && !self.parts().any(|part| matches!(part, Term::Variable(..)))
    }

    /// The [cost](nir_core::Function::cost) of its instructions, once constants are folded and duplicates merged.
    pub fn cost(&self) -> usize {
        self.parts().filter(|part| part.op().is_some_and(|op| !op.is_free()) && !part.folds()).unique().count()
    }

    pub fn weight(&self) -> u32 {
        match self {
            Term::Apply(..) if self.folds() => FOLDED_WEIGHT,
            Term::Apply(op, _, operands) => weight_of(*op) + operands.iter().map(Term::weight).sum::<u32>(),
            _ => LEAF_WEIGHT,
        }
    }

    pub fn map_leaves(&self, change: &mut impl FnMut(&Term) -> Term) -> Term {
        let Term::Apply(op, bits, operands) = self else { return change(self) };
        Term::Apply(*op, *bits, operands.iter().map(|operand| operand.map_leaves(change)).collect())
    }

    /// The same, with its unknowns numbered from 0 as they occur.
    pub fn renumbered(&self) -> Term {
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
    pub fn compare_forms(&self, other: &Term) -> Ordering {
        let rank = |term: &Term| match term {
            Term::Apply(op, ..) => (0, op.index()),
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
                let mut values = [0; 3];
                for (value, operand) in values.iter_mut().zip(operands) {
                    *value = operand.evaluate(folder, unknowns)?;
                }
                fold(folder, *op, op.info().shared(*bits, |index| operands[index].bits()), values)
            }
        }
    }

    /// Whether it gives a float. Of a selection, that is a guess from what it selects.
    pub fn gives_float(&self) -> bool {
        let is_compared_as_float = |branch: &Term| {
            let mut readers = self.parts().filter(|part| part.op().is_some_and(|op| op.info().role != Role::Select));
            readers.any(|reader| reader.typed_operands(false).any(|(operand, is_float)| is_float && operand == branch))
        };
        match self {
            Term::Apply(op, _, operands) if op.info().role == Role::Select => {
                operands[1..].iter().any(|branch| branch.gives_float() || is_compared_as_float(branch))
            }
            Term::Apply(op, ..) => op.info().result.kind == Kind::Float,
            Term::Literal(value, bits) => *bits >= 16 && (1e-3..1e6).contains(&float::decode(*value, *bits).abs()),
            Term::Variable(..) | Term::Constant(..) => false,
        }
    }

    /// Each operand and whether it is read as a float, given whether this term is.
    pub fn typed_operands(&self, is_float: bool) -> impl Iterator<Item = (&Term, bool)> {
        self.operands().iter().enumerate().filter_map(move |(index, operand)| {
            let info = self.op()?.info();
            let is_passed_on = info.role == Role::Select && index > 0;
            Some((operand, if is_passed_on { is_float } else { info.operands[index].kind == Kind::Float }))
        })
    }

    /// Like [`Term::parts`], with whether each is read as a float.
    pub fn typed_parts(&self) -> impl Iterator<Item = (&Term, bool)> {
        let mut stack = vec![(self, self.gives_float())];
        std::iter::from_fn(move || stack.pop().inspect(|&(term, is_float)| stack.extend(term.typed_operands(is_float))))
    }
}
