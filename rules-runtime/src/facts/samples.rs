//! A quick way to tell that a test of a float is not known to be true, as most are not.
//!
//! The analyses cover every value that the facts allow. So if a range has one value of which a test is false, to run the
//! test on that range cannot give true.

use super::{Bits, Facts, FloatRange};
use crate::semantics::{Formula, Kind, Sizes, float, mask};

/// Each exists at every size, and none is zero or subnormal.
const NUMBERS: [f64; 4] = [f64::NEG_INFINITY, -0.5, 0.5, 1.5];
const NAN: u8 = 1 << NUMBERS.len();
const INFINITY: u8 = NAN << 1;

/// A set of a few floats: a bit for each of some numbers, then for NaN and for infinity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Samples(pub u8);

impl Samples {
    /// Those of which a test is false at each of these sizes. There are none unless all are sizes of floats.
    pub fn failing(test: &Formula, sizes: Sizes) -> Samples {
        let fails = |number: f64| {
            sizes.iter().all(|size| {
                Kind::Float.sizes().contains(size)
                    && test.run(&mut Vec::new(), |_| size, |_, _| float::encode(number, size)) == 0
            })
        };
        let all = NUMBERS.into_iter().chain([f64::NAN, f64::INFINITY]);
        Samples(all.rev().fold(0, |set, number| set << 1 | u8::from(fails(number))))
    }

    /// Whether the facts of a value of `size` bits allow one of these.
    #[inline]
    pub(super) fn meet(self, facts: &Facts, size: u8) -> bool {
        let FloatRange { low, high, may_be_nan, is_integral, .. } = facts.float;
        let has = |number: f64| (low <= number) & (number <= high) & (!is_integral | number.is_infinite());
        let numbers = NUMBERS.into_iter().rev().fold(0, |set, number| set << 1 | u8::from(has(number)));
        let allowed = numbers | (u8::from(may_be_nan) * NAN) | (u8::from(has(f64::INFINITY)) * INFINITY);
        let Bits { ones, max, sign_bits, .. } = facts.bits;
        allowed & self.0 != 0 && (ones, max, sign_bits) == (0, mask(size), 1)
    }
}
