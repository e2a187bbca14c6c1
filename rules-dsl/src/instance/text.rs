//! Operands as the text form of shaders has them, for the messages that show a program.
//!
//! `nir-core` prints whole functions, but it depends on this crate, and knows only its own opcodes.

use rules_runtime::{Operand, Shape, Swizzle, Value};

/// Operands such as `%1, %2.yx`. One that reads all of its value in order has no swizzle.
pub fn operands_text(operands: &[Operand], shape_of: impl Fn(Value) -> Option<Shape>) -> String {
    let text = |&Operand { value, swizzle }: &Operand| match shape_of(value) {
        Some(shape) if swizzle == Swizzle::identity(shape.lanes) => format!("%{}", value.0),
        _ => format!("%{}.{swizzle}", value.0),
    };
    operands.iter().map(text).collect::<Vec<_>>().join(", ")
}
