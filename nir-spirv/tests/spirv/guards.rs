//! Rewrites that are right in NIR, and wrong in SPIR-V.

use nir_core::Options;
use nir_spirv::Growth;

use crate::tools::{Listing, Shader, body, compile_main, compiled, disassemble, rewritten, validate};

const INTERPOLATION: &str = "%s = OpFSub %float %f1 %y; %p = OpFMul %float %x %s; %q = OpFMul %float %f3 %y
    %r = OpFAdd %float %p %q; OpStore %to_float %r";
const INVERSE_ROOT: &str = "%s = OpExtInst %float %glsl Sqrt %x; %r = OpFDiv %float %f1 %s; OpStore %to_float %r";

#[test]
fn core_arithmetic_stays_under_the_mode_that_preserves_it() {
    let either = "%p = OpFOrdLessThan %bool %x %f3; %q = OpFOrdLessThan %bool %y %f3; %r = OpLogicalOr %bool %p %q
        OpStore %to_bool %r";
    let capabilities = "OpCapability SignedZeroInfNanPreserve";
    for (text, function) in [(INTERPOLATION, "FMix"), (INVERSE_ROOT, "InverseSqrt"), (either, "NMin")] {
        for (width, count) in [(32, 0), (64, 1)] {
            let modes = format!("OpExecutionMode %main SignedZeroInfNanPreserve {width}");
            Shader { capabilities, modes: &modes, ..body(text) }.optimised().counts(function, count);
        }
    }
}

#[test]
fn an_exact_module_gains_no_function_that_a_driver_may_round_in_its_own_way() {
    for text in [INTERPOLATION, INVERSE_ROOT] {
        let before = body(text).assemble();
        let mut after = before.clone();
        after.set_exact(true);
        after.optimise().unwrap();
        assert!(after.words() == before.words(), "{}", disassemble(&after));
    }
}

#[test]
fn no_rule_makes_floats_under_a_mode_that_is_not_modelled() {
    let rule = "(('ieq', ('iand', 'a@32', 0x7fffffff), 0), ('feq', a, 0.0)),";
    let shader = Shader {
        capabilities: "OpCapability DenormFlushToZero",
        declarations: "%mask = OpConstant %uint 0x7fffffff",
        ..body("%m = OpBitwiseAnd %uint %a %mask; %e = OpIEqual %bool %m %u0; OpStore %to_bool %e")
    };
    for (width, count) in [(32, 0), (64, 1)] {
        let modes = format!("OpExecutionMode %main DenormFlushToZero {width}");
        let result = rewritten(&Shader { modes: &modes, ..shader }.assemble(), rule).unwrap();
        Listing(disassemble(&result)).counts("OpFOrdEqual", count);
    }
}

#[test]
fn a_lowered_root_or_power_is_defined_at_zero() {
    let mut module =
        compile_main("layout(binding = 0) buffer B { float x, r, s; }; void main() { r = sqrt(x); s = pow(x, 2.2); }");
    let mut options = Options::default();
    ["lower_fsqrt", "lower_fpow"].into_iter().for_each(|name| options.set(name).unwrap());
    module.optimise_with(&options.passes().unwrap(), Growth::Allowed, None).unwrap();
    validate(&module);
    Listing(disassemble(&module))
        .has("InverseSqrt; Log2; Exp2")
        .lacks("glsl Sqrt; Pow")
        .counts("OpFOrdEqual", 2)
        .counts("OpSelect", 2);
}

#[test]
fn a_selection_becomes_logic_only_where_its_arm_cannot_be_poison() {
    for (arm, selections) in [
        ("(a >> n) == 0u", 1),
        ("a / n == 3u", 1),
        ("uint(x) == 3u", 1),
        ("x < 3.0", 1),
        ("bitfieldExtract(a, 0, int(n)) == 3u", 1),
        ("stored == 3u", 1),
        ("a == 3u", 0),
        ("((a >> 4) & n) == 3u", 0),
    ] {
        for choice in [format!("mix({arm}, true, n >= 32u)"), format!("mix(false, {arm}, n < 32u)")] {
            compiled(&format!(
                "layout(binding = 0) uniform U {{ uint a, n; float x; }}; layout(binding = 1) buffer B {{ uint stored; }};
                void main() {{ if ({choice}) stored = 1u; }}"
            ))
            .counts("OpSelect ", selections);
        }
    }
}

#[test]
fn a_selection_that_discards_no_poison_is_still_simplified() {
    let arm = "%s = OpShiftLeftLogical %uint %a %b; %c = OpULessThan %bool %s %b; %yes = OpIEqual %bool %a %a";
    for selection in ["%c %s %b", "%yes %s %b", "%c %s %s"] {
        body(&format!("{arm}; %r = OpSelect %uint {selection}; OpStore %to_uint %r")).optimised().lacks("OpSelect");
    }
}

#[test]
fn no_rule_turns_a_selection_of_poison_into_arithmetic() {
    let module = body(
        "%s = OpShiftLeftLogical %uint %a %b; %c = OpULessThan %bool %b %u31; %r = OpSelect %uint %c %s %u0
        OpStore %to_uint %r",
    );
    let result = rewritten(&module.assemble(), "(('bcsel', c, 'a@32', 0), ('imul', ('b2i32', c), a)),").unwrap();
    Listing(disassemble(&result)).has("%r = OpSelect").lacks("OpIMul");
}
