//! Computed constants: the Rust function against the declared meaning, which is what proofs go by.

use fastrand::Rng;
use rules_dsl::RuleSet;
use rules_runtime::Flags;
use rules_runtime::internal::{ExternConstant, Folder, Kind, SizeVariables, float, word};

use crate::values::draw_word;

const TRIALS: usize = 2000;

/// Fails with the first operands on which the two differ, where the meaning is defined.
pub fn agree(set: &RuleSet, (name, function): ExternConstant) -> Result<(), String> {
    let info = &set.operator(name).and_then(|operator| set.declaration(operator)).expect("it was compiled").info;
    let (mut rng, mut folder) = (Rng::with_seed(0), Folder::default());
    for _ in 0..TRIALS {
        let mut sizes = SizeVariables::from(0);
        for variable in 0..info.form.size_variables {
            sizes.0[usize::from(variable)] = rng.choice(Vec::from_iter(info.sizes_of(variable).iter())).unwrap_or(32);
        }
        let operands: Vec<u128> = info.operands.iter().map(|&ty| draw_word(&mut rng, ty.kind, sizes.of(ty))).collect();
        let Some(meant) = folder.evaluate(info, Flags::NONE, sizes, 0, |index, _| Some(operands[index])) else {
            continue;
        };
        let (bits, variables) = (sizes.of(info.result), &sizes.0[..info.form.size_variables.into()]);
        let computed = function(variables, &operands) & word::mask(bits);
        let is_nan = |value: u128| info.result.kind == Kind::Float && float::decode(value as u64, bits).is_nan();
        if computed != meant && !(is_nan(computed) && is_nan(meant)) {
            let sizes = variables.iter().map(u8::to_string).collect::<Vec<_>>().join(" and ");
            return Err(format!(
                "at {sizes} bits, `{name}` of {operands:x?} is {computed:#x} in Rust, but {meant:#x} by its meaning"
            ));
        }
    }
    Ok(())
}
