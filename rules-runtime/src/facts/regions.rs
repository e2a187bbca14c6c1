//! A coarse sorting of constants, by which the automaton rules out conditions without computing them.

use std::hint::select_unpredictable;

use super::precision::Precision;
use super::{Bits, Facts, FloatRange};
use crate::ir::{Operand, Value};
use crate::semantics::{Formula, mask};

/// A set of constants of one size, by how they read as floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Region {
    /// Zeros, subnormals, infinities, NaN, and all that is too narrow for a float. Small integers are here.
    Other,
    /// Normal, and between 0 and 1.
    Fraction,
    /// Finite, and at least 1.
    Large,
    /// Normal and negative.
    Negative,
}

/// The bits of the least normal float, of 1, and of infinity.
#[inline]
fn landmarks(bits: u8) -> Option<[u64; 3]> {
    match bits {
        16 => Some([0x0400, 0x3c00, 0x7c00]),
        32 => Some([0x0080_0000, 0x3f80_0000, 0x7f80_0000]),
        64 => Some([0x0010 << 48, 0x3ff0 << 48, 0x7ff0 << 48]),
        _ => None,
    }
}

impl Region {
    /// Every region, in the order of their discriminants.
    pub const ALL: [Region; 4] = [Region::Other, Region::Fraction, Region::Large, Region::Negative];

    /// The region of a constant.
    #[inline]
    pub fn of(bits: u8, value: u64) -> Region {
        let magnitude = value & mask(bits) >> 1;
        let Some([normal, one, infinity]) = landmarks(bits) else { return Region::Other };
        let positive = select_unpredictable(magnitude < one, Region::Fraction, Region::Large);
        let if_normal = select_unpredictable(magnitude == value, positive, Region::Negative);
        select_unpredictable(magnitude.wrapping_sub(normal) < infinity - normal, if_normal, Region::Other)
    }

    /// False only if `test` is false of every constant of the region that has this size.
    pub fn may_meet(self, bits: u8, test: &Formula) -> bool {
        let Some([normal, one, infinity]) = landmarks(bits) else { return self == Region::Other };
        let (sign, low, high) = match self {
            Region::Other => return true,
            Region::Fraction => (0, normal, one - 1),
            Region::Large => (0, one, infinity - 1),
            Region::Negative => (1 << (bits - 1), normal, infinity - 1),
        };
        let [low, high] = [low, high].map(|magnitude| sign | magnitude);
        let float =
            FloatRange { is_integral: false, ..FloatRange::constant(low, bits).join(FloatRange::constant(high, bits)) };
        let facts = Facts { bits: Bits { ones: sign, ..Bits::at_most(high) }, float };
        super::run(test, Precision::Ieee, &mut Vec::new(), |_| bits, |_, _| (facts, Operand::scalar(Value(0))))
            .bits
            .possible
            != 0
    }
}
