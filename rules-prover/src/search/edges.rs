//! The values at which rules tend to go wrong.

use std::sync::LazyLock;

use fastrand::Rng;

use crate::bits::{float, is_float_size, mask};

/// The likeliest few, simplest first.
pub fn simplest(bits: u8, is_float: bool) -> Vec<u128> {
    let (ones, sign) = (mask(bits), 1 << (bits - 1));
    if !is_float {
        let size = u128::from(bits);
        return [0, 1, 2, 3, 4, 8, 16, size - 1, size, ones, ones - 1, sign, sign - 1, 0xff]
            .map(|value| value & ones)
            .into();
    }
    let infinity = float::encode(f64::INFINITY, bits);
    let numbers =
        [0.0, 1.0, -1.0, 2.0, -2.0, 0.5, -0.5, 3.0, 1.5, 4.0, -0.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
    numbers
        .into_iter()
        .map(|number| float::encode(number, bits))
        .chain([1, infinity - 1, sign | (infinity - 1)])
        .collect()
}

/// Some thousand values of a size: powers of two and their neighbours, runs of ones, and the limits of floats.
pub fn edge_values(bits: u8, is_float: bool) -> &'static [u128] {
    static ALL: LazyLock<[[Vec<u128>; 2]; 8]> = LazyLock::new(|| {
        std::array::from_fn(|log| {
            [false, true].map(|is_float| {
                let bits = 1 << log;
                let mut values = if is_float && is_float_size(bits) { float_edges(bits) } else { integer_edges(bits) };
                values.iter_mut().for_each(|value| *value &= mask(bits));
                values.sort_unstable();
                values.dedup();
                values
            })
        })
    });
    &ALL[bits.ilog2() as usize][usize::from(is_float)]
}

fn integer_edges(bits: u8) -> Vec<u128> {
    let mut values: Vec<u128> =
        (0..=66).chain([0x5555, 0x0f0f, 0x00ff].map(|pattern| u128::MAX / 0xffff * pattern)).collect();
    for high in 0..bits {
        values.extend([(1 << high) - 1, 1 << high, (1 << high) + 1]);
        values.extend((0..high).step_by(4).flat_map(|low| [1 << high | 1 << low, mask(high + 1) >> low << low]));
    }
    values.iter().flat_map(|&value| [value, !value, value.wrapping_neg()]).collect()
}

fn float_edges(bits: u8) -> Vec<u128> {
    let exponents = [
        -1074, -1022, -149, -126, -53, -25, -24, -14, -11, 7, 8, 10, 11, 15, 16, 23, 24, 31, 32, 52, 53, 63, 64, 127,
        128,
    ];
    let powers = exponents.into_iter().map(|exponent| libm::scalbn(1.0, exponent));
    let numbers = (0..=20).map(|quarters| f64::from(quarters) / 4.0).chain(powers);
    let numbers = numbers.chain([0.1, 1.0 / 3.0, 127.0, 255.0, 65504.0, 65520.0, 65535.0, f64::INFINITY, f64::NAN]);
    let near =
        numbers.map(|number| float::encode(number, bits)).flat_map(|value| [value.wrapping_sub(1), value, value + 1]);
    near.flat_map(|value| [value, value ^ 1 << (bits - 1)]).collect()
}

/// A value that is a likely one, an edge, a moderate number or any bits.
pub fn draw(rng: &mut Rng, bits: u8, is_float: bool) -> u128 {
    let is_float = is_float_size(bits) && if rng.u8(..16) == 0 { !is_float } else { is_float };
    let pick = |rng: &mut Rng, values: &[u128]| values[rng.usize(..values.len())];
    let width = bits.max(64);
    let any = |rng: &mut Rng| if width == 64 { rng.u64(..).into() } else { rng.u128(..) };
    mask(bits)
        & match rng.u8(..10) {
            0..3 => {
                let values = simplest(bits, is_float);
                pick(rng, &values)
            }
            3..5 => pick(rng, edge_values(bits, is_float)),
            5 if is_float => float::encode(f64::from(rng.i8(-40..=40)) / 4.0, bits),
            6 | 7 if is_float => float::encode(libm::scalbn(rng.f64() - 0.5, rng.i32(-4..12)), bits),
            5 => rng.u64(..=u64::from(bits) + 1).into(),
            6 => any(rng) >> rng.u8(width - bits..width),
            7 => any(rng) << rng.u8(..bits),
            _ => any(rng),
        }
}
