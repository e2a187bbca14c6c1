//! Compound functions of constants.

use nir_core::{Instruction, Ir};
use nir_spirv::Module;
use rules_runtime::internal::float;

use crate::tools::{compile_main, optimised};

/// A shader that stores `call`, in which `v` is a variable, so that glslang does not fold it.
fn shader(ty: &str, value: &str, call: &str) -> Module {
    compile_main(&format!(
        "#extension GL_EXT_shader_explicit_arithmetic_types : require
        layout(binding = 0) buffer B {{ double r; }}; void main() {{ {ty} v = {ty}({value}); r = double({call}); }}"
    ))
}

fn stored(module: &Module) -> f64 {
    let function = &module.functions().unwrap()[0];
    let store = function.values().find(|&value| function.instruction(value) == Instruction::Effect("OpStore")).unwrap();
    let Instruction::Constant(lanes) = function.instruction(function.operand(store, 1).value) else {
        panic!("{function}")
    };
    float::decode(lanes[0], 64)
}

#[test]
fn a_compound_function_folds_to_its_precise_result() {
    for (ty, bits, value, call, expected) in [
        ("vec3", 32, "3e19, 4e19, 0", "normalize(v).x", 0.6),
        ("f16vec2", 16, "300, 400", "normalize(v).x", 0.6),
        ("vec2", 32, "3e-30, 4e-30", "length(v)", 5e-30),
        ("f16vec2", 16, "0.000091552734375, 0.0001220703125", "length(v)", 0.000152587890625),
        ("vec2", 32, "3e30, 4e30", "distance(v, -v)", 1e31),
        ("dvec2", 64, "3e-30lf, 4e-30lf", "length(v)", 5e-30),
        ("vec2", 32, "1e-30, 0", "faceforward(vec2(1), v, -v).x", 1.0),
        ("float", 32, "2e38", "smoothstep(-v, v, 0.0)", 0.5),
        ("float", 32, "1e-8", "sinh(v)", 1e-8),
        ("float", 32, "1e-30", "tanh(v)", 1e-30),
        ("float", 32, "100", "tanh(v)", 1.0),
        ("float16_t", 16, "0.0009765625", "sinh(v)", 0.0009765625),
        ("float", 32, "80", "exp(v)", 5.54062238439351e34),
        ("float16_t", 16, "10", "exp(v)", 22026.465794806718),
    ] {
        let found = stored(&optimised(&shader(ty, value, call)));
        // The operands were rounded too, so the last place may differ.
        let distance = float::encode(found, bits).abs_diff(float::encode(expected, bits));
        assert!(distance <= 1, "{call} of {ty}({value}) is {found}, not {expected}");
    }
}

#[test]
fn one_with_no_precise_result_is_not_folded() {
    for (ty, value, call) in [
        ("dvec2", "3e200lf, 4e200lf", "normalize(v).x"),
        ("dvec2", "3e-200lf, 4e-200lf", "length(v)"),
        ("vec2", "0", "normalize(v).x"),
        ("float", "100", "exp(v)"),
    ] {
        assert_ne!(optimised(&shader(ty, value, call)).arithmetic_count(), 0, "{call} of {ty}({value})");
    }
}
