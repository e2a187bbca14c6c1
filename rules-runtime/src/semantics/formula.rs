//! Straight-line programs over primitives: the compiled form of meanings, conditions and guards.

use std::borrow::Cow;

use super::float;
use super::primitive::Primitive;
use super::types::mask;

/// A bit size that may not be known until the formula runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Size {
    /// This many bits.
    Fixed(u8),
    /// In a rule, the size of that slot. In an opcode or condition, 0 is the size of the unsized operands.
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

/// A constant that takes its size from its place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Literal {
    /// These bits, truncated.
    Bits(u64),
    /// The `f64` with these bits, rounded.
    Float(u64),
    /// The number of bits in that size.
    BitSize(Size),
}

impl Literal {
    /// The constant at `bits` bits.
    #[inline]
    pub fn at(self, bits: u8, size_of: impl FnOnce(u16) -> u8) -> u64 {
        mask(bits)
            & match self {
                Literal::Bits(value) => value,
                Literal::Float(number) => float::encode(f64::from_bits(number), bits),
                Literal::BitSize(size) => size.bits(size_of).into(),
            }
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

    /// An opcode's meaning on scalars, given the size of its unsized operands and that of its result.
    pub fn compute(&self, sizes: [u8; 2], operands: &[u64]) -> u64 {
        self.run(&mut Vec::new(), |index| sizes[index as usize], |index, _| operands[index as usize])
    }

    /// Runs every step, leaves their values in `values`, and returns the first result.
    #[inline]
    pub fn run(
        &self,
        values: &mut Vec<u64>,
        size_of: impl Fn(u16) -> u8,
        mut input: impl FnMut(u16, Option<u8>) -> u64,
    ) -> u64 {
        values.clear();
        for &term in self.terms.iter() {
            let value = match term {
                Term::Input(index, lane, _) => input(index, lane),
                Term::Constant(literal, size) => literal.at(size.bits(&size_of), &size_of),
                Term::Apply(primitive, from, to, [a, b, c]) => {
                    let operands = [values[a as usize], values[b as usize], values[c as usize]];
                    primitive.apply(from.bits(&size_of), to.bits(&size_of), operands)
                }
            };
            values.push(value);
        }
        values[self.results[0] as usize]
    }
}
