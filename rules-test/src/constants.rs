//! Computed constants: the Rust function against the declared meaning, which is what proofs go by.

use fastrand::Rng;
use rules_dsl::RuleSet;
use rules_runtime::internal::{ExternConstant, Folder, Kind, Type, float, mask};
use rules_runtime::{Flags, Shape};

use crate::values::draw;

const TRIALS: usize = 2000;

/// Fails with the first operands on which the two differ, where the meaning is defined.
pub fn agree(set: &RuleSet, (name, function): ExternConstant) -> Result<(), String> {
    let info = &set.operator(name).and_then(|operator| set.declaration(operator)).expect("it was compiled").info;
    let (mut rng, mut folder) = (Rng::with_seed(0), Folder::default());
    for size in info.sizes().iter().cycle().take(TRIALS) {
        let bits_of = |ty: Type| ty.shape(Shape::scalar(size)).bits;
        let operands: Vec<u64> = info.operands.iter().map(|&ty| draw(&mut rng, ty.kind, bits_of(ty))).collect();
        let Some(meant) = folder.evaluate(info, Flags::NONE, size, 0, |index, _| Some(operands[index])) else {
            continue;
        };
        let computed = function(&operands, size) & mask(bits_of(info.result));
        let is_nan =
            |value: u64| info.result.kind == Kind::Float && float::decode(value, bits_of(info.result)).is_nan();
        if computed != meant && !(is_nan(computed) && is_nan(meant)) {
            return Err(format!(
                "at {size} bits, `{name}` of {operands:x?} is {computed:#x} in Rust, but {meant:#x} by its meaning"
            ));
        }
    }
    Ok(())
}
