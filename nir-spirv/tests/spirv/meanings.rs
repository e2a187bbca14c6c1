//! Where SPIR-V and NIR differ.

use nir_spirv::Error;

use crate::tools::{Listing, Shader, body, compile, disassemble, optimised, rewritten};

#[test]
fn a_shift_keeps_its_mask_and_gains_none() {
    body(
        "%plain = OpShiftLeftLogical %uint %a %b; %count = OpBitwiseAnd %uint %b %u31; %masked = OpShiftLeftLogical %uint %a %count
        %bit = OpShiftLeftLogical %uint %u1 %a; %product = OpIMul %uint %b %bit
        OpStore %to_uint %plain; OpStore %to_uint %masked; OpStore %to_uint %product",
    )
    .optimised()
    .has("%plain = OpShiftLeftLogical %uint %a %b; %masked = OpShiftLeftLogical %uint %a %count; OpShiftLeftLogical %uint %b %a")
    .counts("OpBitwiseAnd", 1);
}

#[test]
fn each_remainder_takes_its_own_sign() {
    let declarations = "%int = OpTypeInt 32 1; %minus = OpConstant %int -7; %fminus = OpConstant %float -7";
    for (op, result) in [("OpSRem", "%uint_4294967293"), ("OpSMod", "%uint_1")] {
        let text = format!("%r = {op} %uint %minus %u4; OpStore %to_uint %r");
        Shader { declarations, ..body(&text) }.optimised().has(&format!("OpStore %to_uint {result}"));
    }
    for (op, result) in [("OpFRem", "%float_n1"), ("OpFMod", "%float_2")] {
        let text = format!("%r = {op} %float %fminus %f3; OpStore %to_float %r");
        Shader { declarations, ..body(&text) }.optimised().has(&format!("OpStore %to_float {result}"));
    }
}

#[test]
fn only_unordered_comparisons_hold_of_nan() {
    let tests = ["Equal", "NotEqual", "LessThan", "GreaterThan", "LessThanEqual", "GreaterThanEqual"];
    for (family, truths) in [("Ord", 0), ("Unord", 6)] {
        let compare = |a, b| {
            tests.map(|test| format!("%{test} = OpF{family}{test} %bool {a} {b}; OpStore %to_bool %{test};")).concat()
        };
        let declarations = "%nan = OpConstant %float 0x1.8p+128";
        Shader { declarations, ..body(&compare("%f1", "%nan")) }.optimised().counts("OpStore %to_bool %true", truths);
        let listing = body(&compare("%f1", "%f2")).optimised();
        let stored: Vec<bool> =
            listing.0.lines().filter_map(|it| Some(it.strip_prefix("OpStore %to_bool ")? == "%true")).collect();
        assert_eq!(stored, [false, true, true, false, true, false]);
    }
    body("%less = OpFOrdLessThan %bool %x %y; %not = OpLogicalNot %bool %less; OpStore %to_bool %not")
        .optimised()
        .lacks("OpFOrdGreater");
}

#[test]
fn a_minimum_that_must_skip_nan_is_nmin() {
    body(
        "%f = OpExtInst %float %glsl FMin %x %f2; %n = OpExtInst %float %glsl NMax %y %f2; OpStore %to_float %f; OpStore %to_float %n
        %p = OpFOrdLessThan %bool %x %f3; %q = OpFOrdLessThan %bool %y %f3; %either = OpLogicalOr %bool %p %q; OpStore %to_bool %either",
    )
    .optimised()
    .has("%f = OpExtInst %float %glsl FMin; %n = OpExtInst %float %glsl NMax; NMin %x %y");
}

#[test]
fn a_clamp_is_made_only_of_bounds_that_are_in_order() {
    let clamp = |low, high| {
        let text = format!(
            "%m = OpExtInst %uint %glsl UMax %a {low}; %n = OpExtInst %uint %glsl UMin %m {high}; OpStore %to_uint %n"
        );
        body(&text).optimised()
    };
    clamp("%u4", "%u31").has("%n = OpExtInst %uint %glsl UClamp %a %uint_4 %uint_31");
    clamp("%u31", "%u4").lacks("UClamp");
    clamp("%u4", "%b").lacks("UClamp");
    body("%c = OpExtInst %float %glsl FClamp %x %y %f2; OpStore %to_float %c").optimised().has("FClamp %x %y %float_2");
}

#[test]
fn a_rewrite_that_would_add_an_instruction_is_refused_and_the_others_are_made() {
    body(
        "%n = OpFNegate %float %x; %p = OpFMul %float %n %y; %one = OpFMul %float %p %f1; %w = OpVectorTimesScalar %v4float %v %n
        OpStore %to_float %one; OpStore %to_v4float %w",
    )
    .optimised()
    .has("OpStore %to_float %p; %w = OpVectorTimesScalar %v4float %v %n")
    .counts("OpFNegate", 1);
}

#[test]
fn a_result_takes_the_signedness_that_saves_a_bitcast() {
    let shader = body("%i = OpBitcast %int %a; %s = OpIAdd %int %i %b; %u = OpBitcast %uint %s; OpStore %to_uint %u");
    Shader { declarations: "%int = OpTypeInt 32 1", ..shader }
        .optimised()
        .has("%s = OpIAdd %uint %a %b")
        .lacks("OpBitcast");
}

#[test]
fn what_cannot_be_written_is_an_error() {
    let module = body("%s = OpIAdd %uint %a %b; OpStore %to_uint %s").assemble();
    for (replacement, problem) in [
        ("('u2u32', ('ushr', ('umul_2x32_64', a, b), 5))", "it needs the capability Int64, which the module lacks"),
        ("('frexp_exp', a)", "it has nothing for `frexp_exp` on 32 bits"),
    ] {
        let error = rewritten(&module, &format!("(('iadd@32', a, b), {replacement}),")).unwrap_err();
        assert_eq!(error.to_string(), format!("in @main, the result cannot be written as SPIR-V: {problem}"));
    }
    let error = rewritten(&module, "(('iadd', a, b), ('isub', a, b)), (('isub', a, b), ('iadd', a, b)),").unwrap_err();
    assert!(matches!(error, Error::Unsettled { .. }), "{error}");
}

#[test]
fn a_rule_that_writing_undoes_is_applied_once() {
    let module = body("%p = OpFMul %float %x %y; OpStore %to_float %p").assemble();
    assert_eq!(rewritten(&module, "(('fmul@32', a, b), ('fmulz', a, b)),").unwrap().arithmetic_count(), 5);
}

#[test]
fn compound_instructions_are_shown_in_steps_and_written_whole() {
    let shader = body(
        "%m = OpOuterProduct %matrix %v %v; %t = OpTranspose %matrix %m; %p = OpMatrixTimesMatrix %matrix %m %t
        %w = OpMatrixTimesVector %v4float %p %v; %n = OpExtInst %v4float %glsl Normalize %w; OpStore %to_v4float %n",
    );
    let shader = Shader { declarations: "%matrix = OpTypeMatrix %v4float 4", ..shader };
    // Four products, then five times four products and three sums, then a dot product, a root and a quotient.
    assert_eq!(shader.assemble().functions().unwrap()[0].cost(), 4 + 5 * 7 + 3);
    shader.optimised().has("OpOuterProduct; OpMatrixTimesMatrix; OpMatrixTimesVector; Normalize").lacks("OpFMul");
}

#[test]
fn an_index_that_folds_to_a_negative_number_is_no_constant() {
    let source = "#version 450\nlayout(binding = 0) buffer B { float f[32]; };
        void main() { int k = 0; if (k > 0) f[k + 2] = f[k - 1]; }";
    Listing(disassemble(&optimised(&compile("in.comp", source, &[]))))
        .has("OpCopyObject %int %int_n1; %int_0 %int_2")
        .counts("OpCopyObject", 1);
}

#[test]
fn an_integer_never_passes_through_a_float() {
    body(
        "%k = OpFOrdLessThan %bool %x %y; %fa = OpBitcast %float %a; %fb = OpBitcast %float %b
        %f = OpSelect %float %k %fa %fb; OpStore %to_float %f; %u = OpSelect %uint %k %a %b; OpStore %to_uint %u",
    )
    .optimised()
    .has("OpSelect %uint")
    .lacks("OpSelect %float");
    body(
        "%k = OpIEqual %bool %a %b; %s = OpSelect %uint %k %u1 %u4; %f = OpBitcast %float %s; OpStore %to_float %f
        %p = OpIMul %uint %s %a; OpStore %to_uint %p",
    )
    .optimised()
    .lacks("OpSelect %float");
}
