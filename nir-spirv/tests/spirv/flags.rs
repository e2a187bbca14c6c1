//! Decorations and execution modes, to NIR's flags and back.

use nir_spirv::Module;

use crate::tools::{Listing, Shader, body, compile, disassemble, instructions, optimised, settled};

const SUM: &str = "%s = OpFAdd %float %x %f2; %t = OpFAdd %float %s %f3; OpStore %to_float %t";

fn text(module: &Module) -> String {
    module.functions().unwrap()[0].to_string()
}

#[test]
fn no_contraction_stops_inexact_rules_and_is_inherited() {
    body(SUM).optimised().has("OpFAdd %float %x %float_5");
    let decorations = "OpDecorate %t NoContraction";
    Shader { decorations, ..body(SUM) }.optimised().has("%t = OpFAdd %float %s %float_3; OpDecorate %t NoContraction");
    let negated = body("%n = OpFNegate %float %y; %t = OpFAdd %float %x %n; OpStore %to_float %t");
    let listing = Shader { decorations, ..negated }.optimised();
    let id = listing.0.lines().find_map(|line| line.strip_suffix(" = OpFSub %float %x %y")).unwrap();
    listing.has(&format!("OpDecorate {id} NoContraction")).counts("NoContraction", 1);
}

#[test]
fn an_exact_module_gets_only_exact_rules_and_no_decoration() {
    let mut module = body(&format!("{SUM}; %same = OpFMul %float %y %f1; OpStore %to_float %same")).assemble();
    module.set_exact(true);
    module.optimise().unwrap();
    Listing(disassemble(&module)).has("%t = OpFAdd %float %s %float_3; OpStore %to_float %y").lacks("NoContraction");
}

#[test]
fn a_merged_instruction_has_the_demands_of_either_and_the_promises_of_both() {
    let twice = body(
        "%p = OpFMul %float %x %y; %q = OpFMul %float %y %x; OpStore %to_float %p; OpStore %to_float %q
        %i = OpIAdd %uint %a %b; %j = OpIAdd %uint %a %b; OpStore %to_uint %i; OpStore %to_uint %j",
    );
    let decorations = "OpDecorate %p RelaxedPrecision; OpDecorate %q NoContraction
        OpDecorate %i NoSignedWrap; OpDecorate %i NoUnsignedWrap; OpDecorate %j NoUnsignedWrap";
    let shader = Shader { decorations, ..twice };
    assert!(text(&shader.assemble()).contains("nsw nuw iadd"));
    shader
        .optimised()
        .has("OpDecorate %p NoContraction; OpDecorate %i NoUnsignedWrap")
        .lacks("Relaxed; NoSignedWrap; %q; %j");
}

#[test]
fn relaxed_precision_stays_on_what_survives_and_never_spreads() {
    let shader = body(
        "%low = OpFMul %float %x %y; %same = OpFMul %float %low %f1; %clamped = OpExtInst %float %glsl FClamp %same %f0 %f1
        %s = OpFNegate %float %x; %t = OpFAdd %float %y %s
        %part = OpCompositeExtract %float %v 1; %whole = OpCompositeExtract %float %v 1
        %n = OpExtInst %v4float %glsl Normalize %v; %m = OpExtInst %v4float %glsl Normalize %v
        OpStore %to_float %clamped; OpStore %to_float %t; OpStore %to_float %part; OpStore %to_float %whole
        OpStore %to_v4float %n; OpStore %to_v4float %m",
    );
    let decorations =
        ["low", "same", "clamped", "s", "part", "n"].map(|id| format!("OpDecorate %{id} RelaxedPrecision;")).concat();
    Shader { decorations: &decorations, ..shader }
        .optimised()
        .has("%low RelaxedPrecision; %clamped RelaxedPrecision; %n RelaxedPrecision; OpStore %to_v4float %m")
        .counts("RelaxedPrecision", 3);
}

#[test]
fn floats_are_carried_under_a_mode_that_the_folder_does_not_model() {
    let shader =
        body("%q = OpFDiv %float %f1 %f3; OpStore %to_float %q; %i = OpIAdd %uint %u1 %u4; OpStore %to_uint %i");
    for (mode, width, folds) in [
        ("RoundingModeRTZ", 32, false),
        ("DenormFlushToZero", 32, false),
        ("RoundingModeRTZ", 64, true),
        ("RoundingModeRTE", 32, true),
        ("DenormPreserve", 32, true),
    ] {
        let (capabilities, modes) = (format!("OpCapability {mode}"), format!("OpExecutionMode %main {mode} {width}"));
        let listing = Shader { capabilities: &capabilities, modes: &modes, ..shader }.optimised();
        listing.counts("OpFDiv", usize::from(!folds)).has("OpStore %to_uint %uint_5");
    }
}

#[test]
fn floats_that_must_keep_subnormals_are_shown_as_exact() {
    let shader = body("%r = OpExtInst %float %glsl Sqrt %x; %p = OpFMul %float %r %f2; OpStore %to_float %p");
    for (width, exact) in [(32, 2), (64, 0)] {
        let modes = format!("OpExecutionMode %main DenormPreserve {width}");
        let module = Shader { capabilities: "OpCapability DenormPreserve", modes: &modes, ..shader }.assemble();
        assert_eq!(text(&module).matches("= exact f").count(), exact);
        Listing(disassemble(&optimised(&module))).lacks("NoContraction");
    }
}

#[test]
fn an_invariant_result_keeps_its_expression() {
    for (declaration, target, products) in [
        ("", "gl_Position", 1),
        ("invariant gl_Position;", "gl_Position", 2),
        ("layout(location = 0) invariant out vec4 place;", "place", 2),
    ] {
        let source = format!(
            "#version 450\nlayout(location = 0) in vec4 a; layout(location = 1) in vec4 b; layout(location = 2) in vec4 c;
            {declaration} void main() {{ int one = 1; {target} = a * b + a * c; gl_PointSize = gl_VertexIndex * one; }}"
        );
        let module = compile("in.vert", &source, &[]);
        assert_eq!(text(&module).contains("exact fadd"), products == 2);
        Listing(disassemble(&optimised(&module))).counts("OpFMul", products).lacks("OpIMul; NoContraction");
    }
}

#[test]
fn zeros_infinities_and_nan_are_preserved_on_request() {
    let shader =
        body("%s = OpFAdd %float %x %f0; %p = OpFMul %float %s %f0; %q = OpFMul %float %p %f1; OpStore %to_float %q");
    shader.optimised().has("OpStore %to_float %float_0");
    let (capabilities, modes) =
        ("OpCapability SignedZeroInfNanPreserve", "OpExecutionMode %main SignedZeroInfNanPreserve 32");
    Shader { capabilities, modes, ..shader }.optimised().has("OpFAdd; OpStore %to_float %p").lacks("NoContraction");
}

/// Older tools lack `SPV_KHR_float_controls2`, so its words are put in by number.
fn with_fast_math(shader: Shader<'_>, default: Option<u32>, decorated: Option<u32>) -> Module {
    let declarations = format!("%900 = OpConstant %uint {}", default.unwrap_or(0));
    let modes = default.map_or(shader.modes, |_| "OpExecutionModeId %main LocalSizeId %float %900 %900");
    let decorations = decorated.map_or(String::new(), |mode| format!("OpDecorate %t Location {mode}"));
    let module = Shader { declarations: &declarations, modes, decorations: &decorations, ..shader }.assemble();
    let mut words = module.words()[..5].to_vec();
    for instruction in instructions(&module) {
        match *instruction {
            [0x6_014b, entry, _, ty, mode, _] => words.extend([0x5_014b, entry, 6028, ty, mode]),
            [0x4_0047, id, 30, mode] => words.extend([0x4_0047, id, 40, mode]),
            _ => words.extend(instruction),
        }
    }
    Module::from_words(&words).unwrap()
}

#[test]
fn fast_math_modes_map_to_flags_and_back() {
    const ALL: u32 = 0x7_000f;
    const CONTRACT: u32 = 0x1_0000;
    for (default, decorated, flags, sums) in [
        (Some(ALL), None, "= fadd", 1),
        (Some(0), None, "= exact keep_sz keep_inf keep_nan fadd", 2),
        (Some(ALL), Some(CONTRACT | 7), "= exact fadd", 2),
        (None, Some(ALL - 1), "= keep_nan fadd", 2),
        (None, Some(ALL), "= fadd", 1),
    ] {
        let module = with_fast_math(body(SUM), default, decorated);
        assert!(text(&module).contains(flags), "{}", text(&module));
        assert_eq!(settled(&module).arithmetic_count(), sums);
    }
    // The difference that replaces the sum may do no more than the sum might, and is never `NoContraction`.
    let negated = body("%n = OpFNegate %float %y; %t = OpFAdd %float %x %n; OpStore %to_float %t");
    for (default, decorated, expected) in
        [(ALL, Some(CONTRACT | 4), vec![[40, CONTRACT | 4]]), (CONTRACT, None, vec![])]
    {
        let result = settled(&with_fast_math(negated, Some(default), decorated));
        let decorations: Vec<_> =
            instructions(&result).into_iter().filter(|it| it[0] as u16 == 71).map(|it| &it[2..]).collect();
        assert!(result.arithmetic_count() == 1 && decorations == expected, "{decorations:x?}");
    }
}

#[test]
fn a_merged_duplicate_assumes_no_more_than_either() {
    let (capabilities, modes) =
        ("OpCapability SignedZeroInfNanPreserve", "OpExecutionMode %main SignedZeroInfNanPreserve 32");
    let twice = body("%t = OpFMul %float %x %y; %u = OpFMul %float %x %y; OpStore %to_float %t; OpStore %to_float %u");
    let module = settled(&with_fast_math(Shader { capabilities, modes, ..twice }, None, Some(0x7_000f)));
    let modes = instructions(&module).into_iter().filter(|it| matches!(it, [0x4_0047, _, 40, _]));
    assert_eq!((module.arithmetic_count(), modes.map(|it| it[3]).collect()), (1, vec![0x7_0008]));
}

#[test]
fn relaxed_integers_of_either_signedness_stay_apart() {
    Shader {
        declarations: "%int = OpTypeInt 32 1",
        decorations: "OpDecorate %s RelaxedPrecision; OpDecorate %u RelaxedPrecision",
        ..body(
            "%s = OpIAdd %int %a %b; %u = OpIAdd %uint %a %b; OpStore %to_uint %u
            %f = OpConvertSToF %float %s; OpStore %to_float %f",
        )
    }
    .optimised()
    .has("%s = OpIAdd %int; OpStore %to_uint %u; OpDecorate %u RelaxedPrecision");
}

#[test]
fn a_precise_interpolation_keeps_its_four_steps() {
    let source = "#version 450\nlayout(binding = 0) buffer B { float f[4]; };
        void main() { float a = f[0], b = f[1], t = f[2]; precise float mixed = a * (1.0 - t) + b * t; f[3] = mixed; }";
    let module = optimised(&compile("in.comp", source, &[]));
    Listing(disassemble(&module))
        .counts("NoContraction", 4)
        .has("OpFSub")
        .lacks("FMix; OpFNegate; OpVariable %_ptr_Function");
}

#[test]
fn no_contraction_counts_through_a_group() {
    Shader {
        declarations: "%int = OpTypeInt 32 1",
        decorations: "OpDecorate %group NoContraction; %group = OpDecorationGroup; OpGroupDecorate %group %p",
        ..body(
            "%i = OpConvertFToS %int %x; %f = OpConvertSToF %float %i; %p = OpFMul %float %f %y; OpStore %to_float %p",
        )
    }
    .optimised()
    .lacks("Trunc");
}
