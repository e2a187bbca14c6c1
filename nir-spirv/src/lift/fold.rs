//! Compound functions of constants.
//!
//! The steps of a formula can overflow or cancel where the function does not: the squares in `normalize(vec2(3e19))`,
//! or the difference in `sinh(1e-8)`. So the result is computed in double precision, and rounded once.

use nir_core::{Operand, Shape};
use rspirv::spirv::GlslStd450Op as Glsl;
use rules_runtime::internal::float;

use super::Lifter;
use crate::forms::Code;

impl Lifter<'_> {
    /// `None` unless the operands, which are floats of `bits` bits, are constants and the result is finite.
    pub(super) fn fold_compound(&mut self, code: Code, operands: &[Operand], bits: u8) -> Option<Operand> {
        let constants = operands.iter().map(|&operand| self.lanes_of(operand)).collect::<Option<Vec<_>>>()?;
        let numbers: Vec<_> = constants.iter().map(|lanes| lanes.map(|lane| float::decode(lane, bits))).collect();
        // Within the range of single precision, no formula has enough factors to overflow or underflow a double.
        let is_in_range = |x: &f64| !x.is_finite() || *x == 0.0 || (*x as f32).is_finite() && *x as f32 != 0.0;
        numbers.as_flattened().iter().all(is_in_range).then_some(())?;
        let (lanes, results) = match (transcendental(code), &numbers[..]) {
            (Some(function), [x]) => (operands[0].swizzle.count(), x.map(function)),
            _ => {
                let widen = |(operand, lanes): (&Operand, &[f64; _])| {
                    self.constant(Shape::vector(64, operand.swizzle.count()), lanes.map(f64::to_bits))
                };
                let doubles: Vec<Operand> = operands.iter().zip(&numbers).map(widen).collect();
                let value = self.folding_steps().formula(code, &doubles)?;
                if self.builder.shape(value.value).bits == 1 {
                    return Some(value);
                }
                (value.swizzle.count(), self.lanes_of(value)?.map(f64::from_bits))
            }
        };
        let rounded = std::array::from_fn(|at| if at < lanes.into() { float::encode(results[at], bits) } else { 0 });
        let is_finite = rounded.iter().all(|&lane| float::decode(lane, bits).is_finite());
        is_finite.then(|| self.constant(Shape::vector(bits, lanes), rounded))
    }
}

fn transcendental(code: Code) -> Option<fn(f64) -> f64> {
    Some(match code {
        Code::Glsl(Glsl::Exp) => libm::exp,
        Code::Glsl(Glsl::Log) => libm::log,
        Code::Glsl(Glsl::Tan) => libm::tan,
        Code::Glsl(Glsl::Sinh) => libm::sinh,
        Code::Glsl(Glsl::Cosh) => libm::cosh,
        Code::Glsl(Glsl::Tanh) => libm::tanh,
        _ => return None,
    })
}
