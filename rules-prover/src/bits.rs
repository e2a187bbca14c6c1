//! A lane of any size, up to 128 bits, as the prover holds it.

pub use rules_runtime::internal::word::{mask, signed};
use rules_runtime::internal::{Kind, Primitive, Word};

/// As [`Primitive::apply`].
#[inline]
pub fn apply(primitive: Primitive, from: u8, to: u8, operands: [u128; 3]) -> u128 {
    u128::apply(primitive, from, to, operands)
}

/// Whether some float has that size.
pub fn is_float_size(bits: u8) -> bool {
    Kind::Float.sizes().contains(bits)
}

/// Between floats and their bits.
pub mod float {
    use rules_runtime::internal::float;
    pub use rules_runtime::internal::float::is_exact;

    pub fn decode(value: u128, bits: u8) -> f64 {
        float::decode(value as u64, bits)
    }

    pub fn encode(number: f64, bits: u8) -> u128 {
        float::encode(number, bits).into()
    }
}
