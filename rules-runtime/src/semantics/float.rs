//! IEEE 754 values of 16, 32 and 64 bits, carried as `f64`.
//!
//! `f64` has more than twice the precision of the smaller formats, so a sum, product, quotient or root that is
//! computed in it and then rounded again is still rounded correctly. Only `fma` needs more care.

const HALF_INFINITY: u64 = 0x7c00;

/// The one NaN that arithmetic gives, so that results do not depend on the host.
pub fn nan(bits: u8) -> u64 {
    match bits {
        16 => 0x7e00,
        32 => 0x7fc0_0000,
        _ => 0x7ff8 << 48,
    }
}

/// The bits of positive infinity, if floats have that size.
#[inline]
pub(crate) fn infinity(bits: u8) -> Option<u64> {
    match bits {
        16 => Some(HALF_INFINITY),
        32 => Some(f32::INFINITY.to_bits().into()),
        64 => Some(f64::INFINITY.to_bits()),
        _ => None,
    }
}

/// The least positive float of `bits` bits that is not subnormal.
#[inline]
pub(crate) fn least_normal(bits: u8) -> f64 {
    match bits {
        16 => 1.0 / 16384.0,
        32 => f32::MIN_POSITIVE.into(),
        _ => f64::MIN_POSITIVE,
    }
}

/// The number that `value` holds at `bits` bits.
#[inline]
pub fn decode(value: u64, bits: u8) -> f64 {
    match bits {
        16 => decode_half(value),
        32 => f32::from_bits(value as u32).into(),
        _ => f64::from_bits(value),
    }
}

/// `number` at `bits` bits, rounded to nearest even.
#[inline]
pub fn encode(number: f64, bits: u8) -> u64 {
    match bits {
        _ if number.is_nan() => nan(bits),
        16 => encode_half(number),
        32 => (number as f32).to_bits().into(),
        _ => number.to_bits(),
    }
}

/// `number` at `bits` bits, rounded toward zero.
pub fn encode_toward_zero(number: f64, bits: u8) -> u64 {
    let nearest = encode(number, bits);
    nearest - u64::from(decode(nearest, bits).abs() > number.abs())
}

/// Whether `number` exists at `bits` bits.
pub fn is_exact(number: f64, bits: u8) -> bool {
    number.is_nan() || decode(encode(number, bits), bits) == number
}

/// `a * b + c`, rounded once.
pub(crate) fn fma(a: f64, b: f64, c: f64, bits: u8) -> u64 {
    if bits == 64 {
        return encode(libm::fma(a, b, c), bits);
    }
    // The product is exact. Rounding the sum to odd keeps what the second rounding needs to know.
    let product = a * b;
    let sum = product + c;
    let c_part = sum - product;
    let error = (product - (sum - c_part)) + (c - c_part);
    let odd = match error {
        _ if !sum.is_finite() || sum.to_bits() & 1 == 1 => sum,
        0.0 => sum,
        ..0.0 => sum.next_down(),
        _ => sum.next_up(),
    };
    encode(odd, bits)
}

fn decode_half(value: u64) -> f64 {
    let (exponent, fraction) = ((value >> 10 & 31) as i32, (value & 1023) as f64);
    let magnitude = match exponent {
        0 => libm::scalbn(fraction, -24),
        31 if fraction == 0.0 => f64::INFINITY,
        31 => f64::NAN,
        _ => libm::scalbn(1024.0 + fraction, exponent - 25),
    };
    if value & 0x8000 == 0 { magnitude } else { -magnitude }
}

fn encode_half(number: f64) -> u64 {
    let sign = u64::from(number.is_sign_negative()) << 15;
    let exponent = ((number.abs().to_bits() >> 52) as i32 - 1023).max(-14);
    if exponent > 15 {
        return sign | HALF_INFINITY;
    }
    // The leading bit of a normal number, and any carry from rounding, add themselves to the exponent field.
    let units = libm::scalbn(number.abs(), 10 - exponent).round_ties_even() as u64;
    sign | ((((exponent + 14) as u64) << 10) + units)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_half_survives_a_round_trip() {
        for value in 0..=0xffff {
            let number = decode(value, 16);
            assert_eq!(encode(number, 16), if number.is_nan() { nan(16) } else { value });
        }
    }

    #[test]
    fn halves_round_once_with_ties_to_even() {
        for value in 0..0x7bff {
            let middle = (decode(value, 16) + decode(value + 1, 16)) / 2.0;
            assert_eq!(encode(middle, 16), value + (value & 1));
            assert_eq!(encode(middle.next_up(), 16), value + 1);
            assert_eq!(encode(middle.next_down(), 16), value);
            assert_eq!(encode_toward_zero(-middle.next_up(), 16), 0x8000 | value);
        }
        assert_eq!(encode(65520.0, 16), HALF_INFINITY);
        assert_eq!(encode_toward_zero(1e30, 16), 0x7bff);
        assert_eq!(encode_toward_zero(f64::INFINITY, 16), HALF_INFINITY);
    }

    #[test]
    fn fma_does_not_round_twice() {
        // The product lies exactly between two floats, and the addend is too small for `f64` to keep.
        let (a, b) = (4097.0, 4097.0);
        assert_eq!(decode(fma(a, b, 1e-30, 32), 32), 16_785_410.0);
        assert_eq!(decode(fma(a, b, -1e-30, 32), 32), 16_785_408.0);
    }
}
