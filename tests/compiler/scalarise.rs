//! Scalarised functions, and their arithmetic as one block.

use nir_core::{Def, Function, Instruction, Ir, Op, Opcode, Shape};
use rules_runtime::internal::AnyOpcode;

use crate::support::function;
use crate::support::random::{self, Generator, Style};
use crate::support::values::assert_same_values;

const STRICT: Style<'_> = Style { strict: true, vectors: true, control_flow: true, size: 24, rules: None };

/// The opcodes of the instructions that compute with a vector.
fn vector_ops(function: &Function) -> Vec<&'static str> {
    let has_vector = |&value: &_| {
        function.shape(value).lanes > 1 || function.each_operand(value).any(|operand| operand.swizzle.count() > 1)
    };
    let name = |value| match function.def(value) {
        Def::Op(op) if !op.is_copy() => Some(op.name()),
        Def::Phi => Some("phi"),
        _ => None,
    };
    function.values().filter(has_vector).filter_map(name).collect()
}

/// Those that have no scalar form.
fn keeps_vectors(name: &str) -> bool {
    ["pack_", "dot2_", "cube_amd", "mqsad_4x8", "64_32"].iter().any(|part| name.contains(part))
}

fn body(text: &str) -> Function {
    function(&format!("func @f {{\n{}\n}}", text.replace("; ", "\n")))
}

#[track_caller]
fn assert_is(found: &Function, expected: &str) {
    assert_eq!(found.to_string(), body(expected).to_string());
}

#[test]
fn random_programs_keep_their_values_and_lose_their_vectors() {
    for seed in 0..400 {
        let before = random::program(seed, STRICT);
        let after = before.scalarised();
        after.verify().unwrap();
        assert!(vector_ops(&after).into_iter().all(keeps_vectors), "{after}");
        assert_same_values(&before, &after, seed, 4);
        assert_eq!(after.scalarised().cost(), after.cost(), "{after}");
    }
}

#[test]
fn every_opcode_keeps_its_values_and_loses_its_vectors() {
    for (seed, &op) in (0..).zip(Op::ALL) {
        let mut generator = Generator::new(seed, STRICT);
        for lanes in [1, 3, 7] {
            let bits = generator.pick_bits(op.info().sizes());
            let made = generator.instruction(op, Shape::vector(bits, lanes));
            generator.output(made);
        }
        let before = generator.builder.finish().unwrap();
        let after = before.scalarised();
        assert!(vector_ops(&after).into_iter().all(keeps_vectors), "{after}");
        assert_same_values(&before, &after, seed, 12);
    }
}

#[test]
fn flags_stay_and_dead_lanes_go() {
    let before =
        body("%0:32x4 = input 0; %1:32x4 = nsw iadd %0, %0.wzyy; %2:32x4 = relaxed exact fsqrt %1; output 0, %2.z");
    assert_is(
        &before.scalarised(),
        "%0:32x4 = input 0; %1:32 = nsw iadd %0.z, %0.y; %2:32 = relaxed exact fsqrt %1; output 0, %2",
    );
}

#[test]
fn a_dot_product_is_fused_unless_a_flag_forbids_it() {
    let scalarised = |op| body(&format!("%0:32x4 = input 0; %1:32 = {op}; output 0, %1")).scalarised();
    assert_is(
        &scalarised("fdot2 %0.xy, %0.zw"),
        "%0:32x4 = input 0; %1:32 = fmul %0.y, %0.w; %2:32 = ffma %0.x, %0.z, %1; output 0, %2",
    );
    assert_is(
        &scalarised("fdph %0.xyz, %0.wzyx"),
        "%0:32x4 = input 0; %1:32 = ffma %0.z, %0.y, %0.x; %2:32 = ffma %0.y, %0.z, %1; %3:32 = ffma %0.x, %0.w, %2; output 0, %3",
    );
    assert!(scalarised("keep_sz fdot2 %0.xy, %0.zw").ops().eq([Op::fmul, Op::fmul, Op::fadd]));
}

#[test]
fn a_phi_may_take_lanes_from_a_block_that_is_never_reached() {
    let before = body(
        "entry:; jump first; first:; %0:32x2 = input 0; jump last; never:; jump last; \
        last:; %1:32x2 = phi first: %0, never: %0; %2:32 = iadd %1.x, %1.y; output 0, %2",
    );
    assert_same_values(&before, &before.scalarised(), 0, 4);
}

#[test]
fn a_straight_line_has_inputs_and_outputs_for_all_else() {
    let before = body(
        "entry:; %0:32 = input 0; %1:32 = relaxed fmul %0, %0; %2:1 = flt %1, %0; %dead:32 = fneg %0; branch %2, lit, done; \
        lit:; %3:32x2 = opaque texture %1; %unused:32 = opaque texture %dead; effect store %3; %4:32 = fsat %3.y; jump done; \
        done:; %5:32 = phi entry: %0, lit: %4; output 1, %5",
    );
    assert_is(
        &before.straight_line(),
        "%0:32 = input 0; %1:32 = fmul %0, %0; %2:1 = flt %1, %0; %3:32x2 = input 1; %4:32 = fsat %3.y; %5:32 = input 2; \
        output 1, %5; output 0, %1; output 2, %2; output 3, %4",
    );
}

#[test]
fn a_straight_line_has_all_the_arithmetic_and_nothing_else() {
    for seed in 0..100 {
        let before = random::program(seed, STRICT).scalarised();
        let after = before.straight_line();
        let is_plain = |value| {
            use Instruction::*;
            matches!(after.instruction(value), Op(_) | Constant(_) | Input(_) | Output(_))
        };
        assert!(after.blocks().len() == 1 && after.values().all(is_plain), "{after}");
        assert_eq!(after.cost(), before.cost());
    }
}
