//! Straight-line programs over primitives: the compiled form of meanings, conditions and guards.

use std::borrow::Cow;

use super::float;
use super::primitive::Primitive;
use super::word::{self, Word};

/// A bit size that may not be known until the formula runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Size {
    /// This many bits.
    Fixed(u8),
    /// In a rule, the size of that slot. In an opcode or condition, that of the size variable with this number.
    Of(u16),
}

impl Size {
    /// The number of bits, given the size that each `Of` stands for.
    #[inline]
    pub fn bits(self, size_of: impl FnOnce(u16) -> u8) -> u8 {
        match self {
            Size::Fixed(bits) => bits,
            Size::Of(index) => size_of(index),
        }
    }
}

/// 128 bits, packed so that they make no [`Term`] larger.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(C, packed(4))]
pub struct WideBits(pub u128);

/// A constant that takes its size from its place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Literal {
    /// These bits, truncated or extended with their sign.
    Bits(u64),
    /// These bits, truncated.
    Wide(WideBits),
    /// The value of the option with this index, which [`Formula::with_options`] puts in its place.
    Option(u16),
    /// The `f64` with these bits, rounded.
    Float(u64),
    /// The number of bits in that size.
    BitSize(Size),
}

impl Literal {
    /// The constant at `bits` bits.
    #[inline]
    pub fn at<W: Word>(self, bits: u8, size_of: impl FnOnce(u16) -> u8) -> W {
        let value = match self {
            Literal::Bits(value) => value,
            Literal::Wide(WideBits(value)) => return W::truncate(value & word::mask(bits)),
            Literal::Float(number) => float::encode(f64::from_bits(number), bits),
            Literal::BitSize(size) => size.bits(size_of).into(),
            Literal::Option(_) => 0,
        };
        W::from_signed(value, bits)
    }
}

/// One step of a formula. It reads only earlier steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    /// An operand or slot, its lane (`None` for the lane in hand), and its size.
    Input(u16, Option<u8>, Size),
    /// A constant and its size.
    Constant(Literal, Size),
    /// A primitive, the size of its unsized operands, that of its result, and the steps that it reads.
    Apply(Primitive, Size, Size, [u16; 3]),
}

impl Term {
    /// The size of the step's value.
    pub fn size(self) -> Size {
        match self {
            Term::Input(_, _, size) | Term::Constant(_, size) | Term::Apply(_, _, size, _) => size,
        }
    }
}

/// A function from scalars to one scalar for each lane of its result.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Formula {
    /// The steps, in order.
    pub terms: Cow<'static, [Term]>,
    /// The step that gives each lane of the result.
    pub results: Cow<'static, [u16]>,
}

impl Formula {
    /// A formula in static data.
    pub const fn new(terms: &'static [Term], results: &'static [u16]) -> Formula {
        Formula { terms: Cow::Borrowed(terms), results: Cow::Borrowed(results) }
    }

    /// An opcode's meaning on scalars, given its size variables.
    pub fn compute(&self, sizes: &[u8], operands: &[u128]) -> u128 {
        let values = &mut Vec::with_capacity(self.terms.len());
        self.run(values, |index| sizes[index as usize], |index, _| operands[index as usize])
    }

    /// Whether it reads an option.
    pub fn reads_options(&self) -> bool {
        self.terms.iter().any(|term| matches!(term, Term::Constant(Literal::Option(_), _)))
    }

    /// The formula with the value of each option that it reads.
    #[must_use]
    pub fn with_options(&self, options: &[i64]) -> Formula {
        let term = |&term: &Term| match term {
            Term::Constant(Literal::Option(index), size) => {
                Term::Constant(Literal::Bits(options[usize::from(index)] as u64), size)
            }
            other => other,
        };
        Formula { terms: self.terms.iter().map(term).collect(), results: self.results.clone() }
    }

    /// Runs every step, leaves their values in `values`, and returns the first result.
    #[inline]
    pub fn run<W: Word>(
        &self,
        values: &mut Vec<W>,
        size_of: impl Fn(u16) -> u8,
        input: impl FnMut(u16, Option<u8>) -> W,
    ) -> W {
        self.run_with(values, size_of, input, W::apply)
    }

    /// The same, with `apply` for each primitive.
    #[inline]
    pub(super) fn run_with<W: Word>(
        &self,
        values: &mut Vec<W>,
        size_of: impl Fn(u16) -> u8,
        mut input: impl FnMut(u16, Option<u8>) -> W,
        mut apply: impl FnMut(Primitive, u8, u8, [W; 3]) -> W,
    ) -> W {
        values.clear();
        for &term in self.terms.iter() {
            let value = match term {
                Term::Input(index, lane, _) => input(index, lane),
                Term::Constant(literal, size) => literal.at(size.bits(&size_of), &size_of),
                Term::Apply(primitive, from, to, [a, b, c]) => {
                    let operands = [values[a as usize], values[b as usize], values[c as usize]];
                    apply(primitive, from.bits(&size_of), to.bits(&size_of), operands)
                }
            };
            values.push(value);
        }
        values[self.results[0] as usize]
    }
}
