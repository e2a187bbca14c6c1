//! What is carried through, and what it keeps alive.

use nir_spirv::Module;

use crate::tools::{Listing, Shader, assemble, body, disassemble, instructions, optimised, settled};

const UNKNOWN: u32 = 0xfff0;

/// Gives each instruction of one opcode another.
fn with_opcode(module: &Module, from: u32, to: u32) -> Module {
    let swap = |it: &[u32]| [&[if it[0] & 0xffff == from { it[0] - from + to } else { it[0] }], &it[1..]].concat();
    let words = instructions(module).into_iter().flat_map(swap);
    Module::from_words(&module.words()[..5].iter().copied().chain(words).collect::<Vec<_>>()).unwrap()
}

/// Optimises a shader while the opcode `op` is unknown.
fn while_unknown(op: u32, shader: Shader<'_>) -> Listing {
    let result = with_opcode(&settled(&with_opcode(&shader.assemble(), op, UNKNOWN)), UNKNOWN, op);
    crate::tools::validate(&result);
    Listing(disassemble(&result))
}

#[test]
fn what_an_unknown_instruction_may_read_stays_alive() {
    let shader = body(
        "%idle = OpIAdd %uint %a %u0; OpStore %cell %idle; %loaded = OpLoad %uint %cell; %lane = OpCompositeExtract %float %v 2
        %bits = OpBitcast %uint %lane; %unknown = OpUMod %uint %loaded %bits; %other = OpUMod %uint %idle %u4
        %after = OpIMul %uint %unknown %u1; OpStore %to_uint %after; %gone = OpIMul %uint %b %u1; OpStore %to_uint %gone",
    );
    while_unknown(137, Shader { variables: "%cell = OpVariable %local_uint Function", ..shader })
        .has("%idle = OpIAdd; %loaded = OpLoad; %bits = OpBitcast; %other = OpUMod; OpStore %to_uint %b");
}

#[test]
fn a_phi_that_must_stay_keeps_its_id() {
    let shader = body(
        "%test = OpULessThan %bool %a %b; OpSelectionMerge %join None; OpBranchConditional %test %then %join
        %then = OpLabel; %same = OpIAdd %uint %a %u0; %unknown = OpUMod %uint %a %b; OpBranch %join
        %join = OpLabel; %one = OpPhi %uint %a %entry %same %then; %two = OpPhi %uint %b %entry %unknown %then
        %r = OpUMod %uint %one %two; OpStore %to_uint %r",
    );
    while_unknown(137, shader).has("%one = OpCopyObject %uint %a; %two = OpPhi %uint %b");
}

#[test]
fn a_function_in_which_an_unknown_instruction_branches_is_left_alone() {
    let shader = body("%s = OpIAdd %uint %a %u0; OpBranch %next; %next = OpLabel; OpStore %to_uint %s");
    while_unknown(249, shader).has("%s = OpIAdd");
    while_unknown(253, shader).lacks("OpIAdd");
}

#[test]
fn specialisation_constants_are_never_folded() {
    let declarations = "%size = OpSpecConstant %uint 1; %derived = OpSpecConstantOp %uint IAdd %size %u0";
    let shader = body(
        "%p = OpIMul %uint %a %size; %q = OpIMul %uint %derived %u4; %s = OpIAdd %uint %p %q; OpStore %to_uint %s",
    );
    Shader { declarations, decorations: "OpDecorate %size SpecId 0", ..shader }
        .optimised()
        .has("%p = OpIMul; OpShiftLeftLogical; OpSpecConstantOp; SpecId 0");
}

#[test]
fn other_decorations_keep_their_instruction() {
    let shader = body(
        "%index = OpIAdd %uint %a %u0; %copy = OpCopyObject %uint %a; %plain = OpCopyObject %uint %a; %grouped = OpFMul %float %x %f1
        OpStore %to_uint %index; OpStore %to_uint %copy; OpStore %to_uint %plain; OpStore %to_float %grouped",
    );
    let decorations = "OpDecorate %index NonUniform; OpDecorate %copy NonUniform
        OpDecorate %group NoContraction; %group = OpDecorationGroup; OpGroupDecorate %group %grouped";
    Shader { capabilities: "OpCapability ShaderNonUniform", decorations, ..shader }
        .optimised()
        .has("OpStore %to_uint %index; OpStore %to_uint %copy; OpStore %to_uint %a; %grouped = OpFMul")
        .counts("NonUniform\n", 3);
}

#[test]
fn blocks_that_are_never_reached_keep_what_they_read() {
    let shader = body(
        "%s = OpIAdd %uint %a %u0; %t = OpIMul %uint %b %u1; %test = OpULessThan %bool %a %b
        OpSelectionMerge %join None; OpBranchConditional %test %then %join
        %then = OpLabel; OpStore %cell %b; OpBranch %join
        %never = OpLabel; OpStore %to_uint %s; OpBranch %join
        %join = OpLabel; %phi = OpPhi %uint %a %entry %b %then %t %never; %held = OpLoad %uint %cell
        %sum = OpIAdd %uint %phi %held; OpStore %to_uint %sum",
    );
    Shader { variables: "%cell = OpVariable %local_uint Function %u4", ..shader }
        .optimised()
        .has("%s = OpIAdd; %t = OpIMul; %t %never; OpPhi %uint %uint_4; OpUndef")
        .lacks("%cell");
}

#[test]
fn loads_merge_only_where_memory_cannot_have_changed() {
    body(
        "%p = OpLoad %uint %to_uint; %q = OpLoad %uint %to_uint; %zero = OpISub %uint %p %q; OpStore %to_uint %zero
        %r = OpLoad %uint %to_uint; %change = OpISub %uint %p %r; OpStore %to_uint %change",
    )
    .optimised()
    .has("OpStore %to_uint %uint_0; %change = OpISub %uint %p %r")
    .counts("Volatile", 5);
}

#[test]
fn a_switch_on_64_bits_finds_its_targets() {
    let shader = body(
        "%wide = OpUConvert %ulong %a; OpSelectionMerge %join None; OpSwitch %wide %join 1 %one 0x100000002 %two 3 %one
        %one = OpLabel; OpStore %cell %a; OpBranch %join; %two = OpLabel; OpStore %cell %b; OpBranch %join
        %join = OpLabel; %held = OpLoad %uint %cell; OpStore %to_uint %held",
    );
    let (capabilities, declarations) = ("OpCapability Int64", "%ulong = OpTypeInt 64 0");
    let shader = Shader { capabilities, declarations, variables: "%cell = OpVariable %local_uint Function", ..shader };
    shader.optimised().has("%a %one; %b %two; OpUndef").lacks("%cell");
}

#[test]
fn the_instruction_set_and_types_are_added_where_they_are_missing() {
    let module = assemble(
        &r#"OpCapability Shader; OpMemoryModel Logical GLSL450; OpEntryPoint GLCompute %main "main" %cell
        OpExecutionMode %main LocalSize 1 1 1; %void = OpTypeVoid; %signature = OpTypeFunction %void; %bool = OpTypeBool
        %uint = OpTypeInt 32 0; %nine = OpConstant %uint 9; %pointer = OpTypePointer Private %uint; %cell = OpVariable %pointer Private
        %main = OpFunction %void None %signature; %entry = OpLabel; %a = OpLoad %uint %cell
        %less = OpULessThan %bool %a %nine; %least = OpSelect %uint %less %a %nine; OpStore %cell %least; OpReturn; OpFunctionEnd"#
            .replace(';', "\n"),
    );
    Listing(disassemble(&optimised(&module))).has("OpExtInstImport \"GLSL.std.450\"; UMin");
}

#[test]
fn a_module_with_nothing_to_gain_is_unchanged() {
    let module = body(
        "%w = OpVectorTimesScalar %v4float %v %x; %d = OpDot %float %w %v; %r = OpFDiv %float %f1 %d
        %more = OpFOrdGreaterThan %bool %r %y; %s = OpSelect %float %more %f1 %f0; %u = OpCompositeInsert %v4float %s %w 2
        OpStore %to_v4float %u",
    )
    .assemble();
    assert!(optimised(&module).words() == module.words());
}
