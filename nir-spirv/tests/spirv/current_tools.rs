//! Extensions and checks that the SPIR-V tools have only from 2026 on. `scripts/test` installs those, where it can.

use crate::tools::{
    Listing, Shader, assemble, body, compile, disassemble, optimised, rewritten, settled, validate, validate_for,
};

const UNTYPED: &str = r#"OpCapability UntypedPointersKHR; OpExtension "SPV_KHR_untyped_pointers""#;
const FLOAT_CONTROLS: &str = r#"OpCapability FloatControls2; OpExtension "SPV_KHR_float_controls2""#;
const MODES: &str = "%none = OpConstant %uint 0; %fast = OpConstant %uint 0x7000f
    %inf = OpConstant %uint 0x7f800000; %nan = OpConstant %uint 0x7fc00000; %mask = OpConstant %uint 0x7fffffff";
const FAST: &str = "OpExecutionModeId %main FPFastMathDefault %float %fast";

fn with_modes<'a>(modes: &'a str, decorations: &'a str, text: &'a str) -> Shader<'a> {
    Shader { capabilities: FLOAT_CONTROLS, declarations: MODES, modes, decorations, ..body(text) }
}

impl Listing {
    /// The fast-math mode that decorates the one instruction that has `part` in its line.
    #[track_caller]
    fn mode_of(&self, part: &str) -> Option<&str> {
        let line = self.counts(part, 1).0.lines().find(|line| line.contains(part)).unwrap();
        let start = format!("OpDecorate {} FPFastMathMode ", line.split(' ').next().unwrap());
        self.0.lines().find_map(|line| line.strip_prefix(&start))
    }

    #[track_caller]
    fn keeps_nan_in(&self, part: &str) -> &Self {
        assert!(self.mode_of(part).is_some_and(|mode| !mode.contains("NotNaN")), "`{part}` in\n{}", self.0);
        self
    }
}

#[test]
#[ignore = "needs the SPIR-V tools of 2026"]
fn an_untyped_variable_stays_first_in_its_block() {
    let text = format!(
        r#"OpCapability Shader; OpCapability Linkage; {UNTYPED}; OpMemoryModel Logical GLSL450
        %float = OpTypeFloat 32; %v2 = OpTypeVector %float 2; %one = OpConstant %float 1
        %pointer = OpTypeUntypedPointerKHR Function; %signature = OpTypeFunction %float %v2
        %f = OpFunction %float None %signature; %p = OpFunctionParameter %v2; %entry = OpLabel
        %cell = OpUntypedVariableKHR %pointer Function %float; %x = OpCompositeExtract %float %p 0
        %y = OpFMul %float %x %one; OpStore %cell %y; %z = OpLoad %float %cell; OpReturnValue %z; OpFunctionEnd"#
    );
    let result = settled(&assemble(&text.replace(';', "\n")));
    validate_for("spv1.5", &result);
    Listing(disassemble(&result)).lacks("OpFMul");
}

#[test]
#[ignore = "needs the SPIR-V tools of 2026"]
fn no_index_of_any_access_chain_becomes_a_bad_constant() {
    for chain in [
        "OpUntypedAccessChainKHR %pointer %block %buffer %zero %i",
        "OpUntypedInBoundsAccessChainKHR %pointer %block %buffer %zero %i",
        "OpUntypedPtrAccessChainKHR %pointer %block %buffer %zero %zero %i",
        "OpUntypedPtrAccessChainKHR %pointer %block %buffer %one_again %zero %zero",
    ] {
        let text = format!(
            r#"OpCapability Shader; OpCapability VariablePointers; {UNTYPED}; OpMemoryModel Logical GLSL450
            OpEntryPoint GLCompute %main "main" %buffer; OpExecutionMode %main LocalSize 1 1 1
            OpDecorate %array ArrayStride 4; OpDecorate %block Block; OpMemberDecorate %block 0 Offset 0
            OpDecorate %buffer DescriptorSet 0; OpDecorate %buffer Binding 0; OpDecorate %pointer ArrayStride 4
            %void = OpTypeVoid; %signature = OpTypeFunction %void; %int = OpTypeInt 32 1
            %zero = OpConstant %int 0; %one = OpConstant %int 1; %array = OpTypeRuntimeArray %int
            %block = OpTypeStruct %array; %pointer = OpTypeUntypedPointerKHR StorageBuffer
            %buffer = OpUntypedVariableKHR %pointer StorageBuffer %block
            %main = OpFunction %void None %signature; %entry = OpLabel; %i = OpISub %int %zero %one
            %one_again = OpIAdd %int %zero %one; %p = {chain}; OpStore %p %one; OpReturn; OpFunctionEnd"#
        );
        let module = assemble(&text.replace(';', "\n"));
        validate(&module);
        Listing(disassemble(&optimised(&module))).lacks("OpISub; OpIAdd");
    }
}

#[test]
#[ignore = "needs the SPIR-V tools of 2026"]
fn no_count_of_a_mesh_becomes_a_bad_constant() {
    let source = "#version 460\n#extension GL_EXT_mesh_shader : require
        layout(triangles, max_vertices = 3, max_primitives = 1) out;
        void main() { uint n = 6u; if (n <= 3u) SetMeshOutputsEXT(n, n - 1u); }";
    let module = compile("in.mesh", source, &["--target-env", "vulkan1.2"]);
    Listing(disassemble(&optimised(&module))).has("OpCopyObject %uint %uint_6; OpCopyObject %uint %uint_5");
}

#[test]
#[ignore = "needs the SPIR-V tools of 2026"]
fn a_move_comes_under_no_fast_math_flag_that_it_lacked() {
    let extracts = "%loose = OpCompositeExtract %float %v 0; %strict = OpCompositeExtract %float %v 0
        %same = OpIMul %uint %a %u1; OpStore %to_uint %same; OpStore %to_float %loose; OpStore %to_float %strict";
    let strict = "OpExecutionModeId %main FPFastMathDefault %float %none";
    with_modes(strict, "OpDecorate %loose FPFastMathMode NotNaN|NotInf|NSZ", extracts).optimised().lacks("NotNaN");
    with_modes(FAST, "OpDecorate %strict FPFastMathMode None", extracts).optimised().keeps_nan_in("OpCompositeExtract");
    with_modes(FAST, "", extracts).optimised().lacks("FPFastMathMode");

    let vectors = "%p = OpCompositeConstruct %v4float %x %y %x %y; %q = OpCompositeConstruct %v4float %x %y %x %y
        OpStore %to_v4float %p; OpStore %to_v4float %q";
    with_modes(FAST, "OpDecorate %q FPFastMathMode None", vectors).optimised().keeps_nan_in("OpCompositeConstruct");

    let branches = "OpStore %cell %x; %c = OpULessThan %bool %a %b; OpSelectionMerge %join None
        OpBranchConditional %c %then %join; %then = OpLabel; OpStore %cell %y; OpBranch %join
        %join = OpLabel; %held = OpLoad %float %cell; OpStore %to_float %held";
    let declarations = format!("{MODES}; %local_float = OpTypePointer Function %float");
    let shader = with_modes(FAST, "OpDecorate %held FPFastMathMode None", branches);
    Shader { declarations: &declarations, variables: "%cell = OpVariable %local_float Function", ..shader }
        .optimised()
        .keeps_nan_in("OpPhi");
}

#[test]
#[ignore = "needs the SPIR-V tools of 2026"]
fn integers_come_under_no_fast_math_flag() {
    let selection = "%c = OpLoad %bool %to_bool; %n = OpLogicalNot %bool %c; %u = OpSelect %uint %n %inf %nan
        %f = OpBitcast %float %u; OpStore %to_float %f";
    with_modes(FAST, "OpDecorate %f FPFastMathMode None", selection)
        .optimised()
        .lacks("OpSelect %float; OpLogicalNot")
        .keeps_nan_in("OpBitcast");

    let test = "%m = OpBitwiseAnd %uint %a %mask; %e = OpIEqual %bool %m %u0; OpStore %to_bool %e";
    let rule = "(('ieq', ('iand', 'a@32', 0x7fffffff), 0), ('feq', a, 0.0)),";
    Listing(disassemble(&rewritten(&with_modes(FAST, "", test).assemble(), rule).unwrap())).lacks("OpFOrdEqual");
}

#[test]
#[ignore = "needs the SPIR-V tools of 2026"]
fn arithmetic_comes_under_no_fast_math_flag_that_it_lacked() {
    let keeps_nan = "OpDecorate %t FPFastMathMode NotInf|NSZ|AllowRecip|AllowContract|AllowReassoc|AllowTransform";
    let clamp =
        "%t = OpExtInst %float %glsl FMax %x %f2; %r = OpExtInst %float %glsl FMin %t %f3; OpStore %to_float %r";
    with_modes(FAST, keeps_nan, clamp).optimised().keeps_nan_in("Clamp");

    // With no default, Vulkan allows everything.
    let comparison = "%n = OpFNegate %float %x; %t = OpFOrdLessThan %bool %n %f2; OpStore %to_bool %t";
    with_modes("", keeps_nan, comparison).optimised().lacks("OpFNegate").keeps_nan_in("OpFOrd");

    // The defaults of a conversion's two types add up.
    let conversions =
        "%d = OpFConvert %double %x; %t = OpFConvert %half %d; %r = OpFConvert %float %t; OpStore %to_float %r";
    let capabilities = format!("OpCapability Float16; OpCapability Float64; {FLOAT_CONTROLS}");
    let declarations = format!("{MODES}; %half = OpTypeFloat 16; %double = OpTypeFloat 64");
    let shader = with_modes(FAST, "OpDecorate %d FPFastMathMode None", conversions);
    Shader { capabilities: &capabilities, declarations: &declarations, ..shader }
        .optimised()
        .keeps_nan_in("OpFConvert %half %x");
}
