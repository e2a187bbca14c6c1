//! How far a GPU may stray from IEEE 754, by "Precision and Operation of SPIR-V Instructions" in the Vulkan
//! specification and "Relaxed Precision" in that of SPIR-V. A CPU stays within the same bounds.

use super::FloatRange;

/// The error of a quotient, in units in the last place.
pub(super) const DIVISION_ULPS: f64 = 2.5;
/// A root is the reciprocal of an inverse root, which is off by 2. The rest covers the product of the two errors.
pub(super) const ROOT_ULPS: f64 = DIVISION_ULPS + 2.0 + 0.5;

/// Who computes a formula.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Precision {
    /// The matcher, which runs conditions and guards by IEEE 754.
    Ieee,
    /// The machine that runs the program.
    Hardware,
    /// The same, where 32 bits may be as few as 16.
    Relaxed,
}

/// The coarsest floats in which an operation may run.
#[derive(Clone, Copy, Debug)]
pub(super) struct Format {
    fraction_bits: u32,
    least_normal: f64,
    greatest: f64,
    /// The absolute error of a sine or cosine, from -π to π.
    pub sine_error: f64,
}

const HALF: Format =
    Format { fraction_bits: 10, least_normal: 1.0 / 16384.0, greatest: 65504.0, sine_error: 1.0 / 128.0 };
/// Its range may end below 2^14.
const RELAXED: Format = Format { greatest: 16376.0, ..HALF };
const SINGLE: Format = Format {
    fraction_bits: 23,
    least_normal: f32::MIN_POSITIVE as f64,
    greatest: f32::MAX as f64,
    sine_error: 1.0 / 2048.0,
};

impl Precision {
    /// `None` where results are those of IEEE 754. Doubles need only be as precise as singles.
    #[inline]
    pub fn format(self, size: u8) -> Option<Format> {
        match (self, size) {
            (Precision::Ieee, _) => None,
            (Precision::Relaxed, 32) => Some(RELAXED),
            (_, 16) => Some(HALF),
            _ => Some(SINGLE),
        }
    }
}

impl Format {
    /// The range after rounding. "Correctly rounded" allows either neighbour, and a subnormal may become zero.
    #[inline]
    pub fn rounded(self, range: FloatRange) -> FloatRange {
        let excess = (1 << (f64::MANTISSA_DIGITS - 1 - self.fraction_bits)) - 1;
        let down = |magnitude: f64| match magnitude.min(self.greatest) {
            magnitude if magnitude < self.least_normal => 0.0,
            magnitude => f64::from_bits(magnitude.to_bits() & !excess),
        };
        let up = |magnitude: f64| match magnitude {
            0.0 => 0.0,
            _ if magnitude > self.greatest => f64::INFINITY,
            _ => f64::from_bits((magnitude.max(self.least_normal).to_bits() + excess) & !excess),
        };
        range.with_magnitudes(down, up)
    }

    /// The range of a result that may be off by `ulps`, before rounding.
    pub fn off_by(self, ulps: f64, range: FloatRange) -> FloatRange {
        let error = ulps / f64::from(1_u32 << self.fraction_bits);
        range.with_magnitudes(|magnitude| magnitude * (1.0 - error), |magnitude| magnitude * (1.0 + error))
    }

    /// Whether the error of a quotient is bounded: the divisor and its reciprocal must both be normal.
    pub fn bounds_division_by(self, magnitude: FloatRange) -> bool {
        magnitude.low >= self.least_normal && magnitude.high <= self.least_normal.recip()
    }
}
