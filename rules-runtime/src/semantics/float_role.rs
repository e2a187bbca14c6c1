//! What an opcode is to the safeguards on inexact rules. It is read off the meaning, so it holds in any IR.

use super::formula::{Formula, Literal, Term};
use super::primitive::Primitive::{self, *};
use super::types::{Kind, Type};

/// How an opcode treats floats. The roles from [`FloatRole::Step`] on may demand something of their operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum FloatRole {
    /// None of the others.
    Other,
    /// Changes only the sign.
    Sign,
    /// Adds or subtracts its operands.
    Sum,
    /// Rounds to an integer, so that an error in the last place can become one of a whole unit.
    Step,
    /// Tests for NaN or infinity.
    Classification,
    /// Compares two operands. That is such a test if they are one value, or if one is infinite.
    Comparison,
    /// Takes a minimum or maximum, which removes NaN.
    Extreme,
}

impl FloatRole {
    /// The role of an opcode with this meaning and signature.
    pub fn of(meaning: &Formula, operands: &[Type], result: Type) -> FloatRole {
        let count = |wanted: &[Primitive]| primitives(meaning).filter(|used| wanted.contains(used)).count();
        let (all, signs) = (primitives(meaning).count(), count(&[FloatNeg, FloatAbs]));
        let compares_floats = count(&[FloatEqual, FloatLess, FloatLessEqual]) > 0;
        // The bits of a float can be tested as an integer's.
        let compares_bits = count(&[Equal, UnsignedLess, SignedLess]) > 0 && result.kind == Kind::Bool;
        if count(&[Floor, Ceil, Trunc, RoundEven, FloatToSigned, FloatToUnsigned]) > 0 {
            FloatRole::Step
        } else if result.kind == Kind::Bool && classifies(meaning) {
            FloatRole::Classification
        } else if operands.len() == 2
            && (compares_floats || compares_bits)
            && !primitives(meaning).any(Primitive::may_overflow)
        {
            FloatRole::Comparison
        } else if count(&[FloatMin, FloatMax]) > 0 {
            FloatRole::Extreme
        } else if count(&[FloatAdd]) > 0 && count(&[FloatAdd]) + signs == all {
            FloatRole::Sum
        } else if signs > 0 && signs == all {
            FloatRole::Sign
        } else {
            FloatRole::Other
        }
    }
}

fn primitives(meaning: &Formula) -> impl Iterator<Item = Primitive> {
    meaning.terms.iter().filter_map(|term| if let Term::Apply(primitive, ..) = *term { Some(primitive) } else { None })
}

/// Whether it compares a float with itself, or with an infinity.
fn classifies(meaning: &Formula) -> bool {
    let is_infinite = |step: u16| matches!(meaning.terms[step as usize], Term::Constant(Literal::Float(bits), _) if f64::from_bits(bits).is_infinite());
    meaning.terms.iter().any(|term| match *term {
        Term::Apply(FloatEqual | FloatLess | FloatLessEqual, _, _, [a, b, _]) => {
            a == b || is_infinite(a) || is_infinite(b)
        }
        _ => false,
    })
}
