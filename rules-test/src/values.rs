//! Random values.

use fastrand::Rng;
use rules_runtime::internal::Kind;
use rules_runtime::internal::{float, mask};

/// A value of that kind: often one at an edge, or one that rules care for.
pub fn draw(rng: &mut Rng, kind: Kind, bits: u8) -> u64 {
    const FLOATS: [f64; 12] = [0.0, 0.0, 1.0, 1.0, 0.5, 2.0, 1.5, 3.0, 4.0, 255.0, f64::INFINITY, f64::NAN];
    let (all, size) = (mask(bits), u64::from(bits));
    let value = match (kind, rng.u8(..10)) {
        (Kind::Bool, half) => all * u64::from(half < 5),
        (Kind::Float, choice) if bits >= 16 => {
            let magnitude = match choice {
                0..=5 => FLOATS[rng.usize(..FLOATS.len())],
                6 => rng.f64(),
                7 => rng.f64() * 300.0,
                8 => float::decode([1, float::encode(f64::INFINITY, bits) - 1][rng.usize(..2)], bits),
                _ => float::decode(rng.u64(..) & all >> 1, bits),
            };
            float::encode(if rng.u8(..3) == 0 { -magnitude } else { magnitude }, bits)
        }
        (_, 0 | 1) => [0, 1, 2, all, all - 1, all >> 1, (all >> 1) + 1, size - 1, size, size + 1][rng.usize(..10)],
        (_, 2) => rng.u64(..4),
        (_, 3) => rng.u64(..34),
        (_, 4) => 1 << rng.u8(..bits),
        (_, 5) => (1_u64 << rng.u8(..bits)).wrapping_neg(),
        (_, 6) => mask(rng.u8(1..=bits)) << (rng.u8(..bits) * rng.u8(..2)),
        (_, 7) => mask(8 * rng.u8(1..=2)) << (8 * rng.u8(..4)),
        (_, 8) => (rng.u64(..) & all) >> rng.u8(..bits),
        _ => rng.u64(..),
    };
    value & all
}

/// The same at any size, 128 bits included.
pub fn draw_word(rng: &mut Rng, kind: Kind, bits: u8) -> u128 {
    let low = draw(rng, kind, bits.min(64));
    match (bits > 64).then(|| rng.u8(..4)) {
        None | Some(0) => low.into(),
        Some(1) => low as i64 as u128,
        Some(2) => u128::from(low) << rng.u8(..128),
        Some(_) => u128::from(draw(rng, kind, 64)) << 64 | u128::from(low),
    }
}
