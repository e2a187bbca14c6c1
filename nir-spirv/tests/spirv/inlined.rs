//! Functions with their calls inlined: the evaluator gets from them what lavapipe gets from the module.

use nir_core::{Ending, Function, evaluate};
use nir_spirv::Module;

use crate::compiled::{ROW_WORDS, SURFACE, compute, inputs};
use crate::tools::{Listing, Shader, assemble, body, compile, compile_main};
use crate::{generate, vulkan};

const CALLS: &str = include_str!("shaders/calls.comp");

/// The shader with a row's words and floats made from one number, which `seed` gives.
fn seeded(source: &str, seed: &str) -> Module {
    let source = source.replace("ROW.words", "words").replace("ROW.floats", "floats").replace("void main", "void run");
    let main = format!(
        "void main() {{
            uint seed = {seed};
            words = uvec4(seed, seed * 2654435761u >> 3, seed >> 7, ~seed * 40503u);
            floats = vec4(words & 255u) * 0.25 - 16.0;
            run();
        }}"
    );
    compute(&format!("layout(constant_id = 0) const uint SEED = 0u; uvec4 words; vec4 floats;\n{source}{main}"), 3)
}

fn only_function(module: &Module) -> Function {
    let [function] = module.inlined_functions().unwrap().try_into().unwrap();
    function
}

fn listing(module: &Module) -> Listing {
    Listing(only_function(module).scalarised().to_string())
}

#[track_caller]
fn assert_values_of_driver(source: &str) {
    let rows = vulkan::run(&seeded(source, "ROW.words.x"), &inputs());
    let inlined = only_function(&seeded(source, "SEED"));
    for function in [inlined.scalarised(), inlined] {
        for row in rows.chunks(ROW_WORDS) {
            let trace = evaluate(&function, 10_000, |_, _, _| row[0].into());
            // The only effects that are left are the stores of results, whose operands are a pointer and a word.
            let mut results: Vec<u32> = trace.events.iter().map(|store| store.lanes[1].unwrap() as u32).collect();
            assert!(trace.ending == Ending::Returned && !results.is_empty(), "{function}");
            results.resize(ROW_WORDS - 8, 0);
            // A driver may give a float zero either sign.
            let unsigned =
                |words: &[u32]| Vec::from_iter(words.iter().map(|&word| if word << 1 == 0 { 0 } else { word }));
            assert_eq!(unsigned(&results), unsigned(&row[8..]), "on {:#x} in\n{source}\n{function}", row[0]);
        }
    }
}

#[test]
fn calls_give_the_values_that_a_driver_gives() {
    assert_values_of_driver(CALLS);
}

#[test]
fn generated_shaders_give_the_values_that_a_driver_gives() {
    (0..4).for_each(|seed| assert_values_of_driver(&generate::shader(seed)));
}

const BUFFER: &str = "layout(binding = 0) buffer B { float x, y; vec4 v; int i; };";

#[test]
fn a_callee_counts_once_for_each_call_and_not_by_itself() {
    let module = compile_main(&format!(
        "{BUFFER} float square(float a) {{ return a * a; }} float twice(float a) {{ return square(square(a)); }}
        void main() {{ x = twice(x) + square(y); }}"
    ));
    assert_eq!(module.functions().unwrap().len(), 3);
    listing(&module).has("func @main").counts("fmul", 3).lacks("OpFunctionCall; OpVariable; jump");
}

#[test]
fn each_entry_point_and_export_is_a_function_and_no_other_is() {
    let function = |name, body| {
        format!("%{name} = OpFunction %void None %type; %{name}_0 = OpLabel; {body}; OpReturn; OpFunctionEnd;")
    };
    let text = format!(
        r#"OpCapability Shader; OpCapability Linkage; OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %one "one"; OpEntryPoint Vertex %one "one"; OpEntryPoint GLCompute %two "two"
        OpName %shared "shared"; OpName %state "state"; OpDecorate %shared LinkageAttributes "shared" Export
        %void = OpTypeVoid; %type = OpTypeFunction %void; %int = OpTypeInt 32 0; %zero = OpConstant %int 0
        %pointer = OpTypePointer Private %int; %state = OpVariable %pointer Private; {}{}{}{}"#,
        function("one", "%a = OpFunctionCall %void %shared"),
        function("two", "%b = OpFunctionCall %void %shared"),
        function("shared", "OpStore %state %zero"),
        function("uncalled", "OpStore %state %zero"),
    );
    let functions = assemble(&text.replace(';', "\n")).inlined_functions().unwrap();
    let stores: Vec<_> = functions.iter().map(|it| (it.name(), it.to_string().contains("OpStore.state"))).collect();
    // Whoever calls an export may read a private variable afterwards.
    assert_eq!(stores, [("one", false), ("two", false), ("shared", true)]);
}

#[test]
fn a_copy_keeps_its_decorations() {
    let module = compile_main(&format!(
        "{BUFFER} float square(float a) {{ precise float r = a * a; return r; }}
        void main() {{ x = square(x) + square(y); }}"
    ));
    listing(&module).counts("exact keep_sz keep_inf keep_nan fmul", 2).has("= fadd");
}

#[test]
fn a_product_with_a_matrix_is_fused_unless_it_is_precise() {
    let product = |qualifier| {
        let main = format!("void main() {{ {qualifier} vec2 r = mat2(v) * vec2(x, y); v.xy = r; }}");
        listing(&compile_main(&format!("{BUFFER} {main}")))
    };
    product("").counts("ffma", 2).counts("fmul", 2).lacks("fadd");
    product("precise").counts("fmul", 4).counts("fadd", 2).lacks("ffma");
}

#[test]
fn an_array_stays_in_memory_if_it_is_large_or_an_index_is_not_constant() {
    let array = |length, index| {
        let main = format!("void main() {{ float a[{length}]; a[0] = x; a[1] = y; x = a[{index}]; }}");
        listing(&compile_main(&format!("{BUFFER} {main}")))
    };
    array(64, "1").lacks("OpVariable");
    array(65, "1").has("OpVariable.a");
    array(2, "i").has("OpVariable.a").counts("OpStore", 3);
}

#[test]
fn debug_information_and_a_callee_that_never_returns_keep_nothing_in_memory() {
    let source = "#version 450
        layout(location = 0) in float x; layout(location = 0) out float y;
        float quit() { discard; return 1.0; } float square(float a) { return a * a; }
        void main() { float sum = square(x); if (sum > 2.0) sum += quit(); y = sum; }";
    for flags in [&[][..], &["-gV"]] {
        listing(&compile("in.frag", source, flags)).has("OpKill; fmul").lacks("OpVariable; OpExtInst; fadd");
    }
}

#[test]
fn memory_is_copied_as_a_value() {
    let shader = body("OpStore %from %a; OpCopyMemory %to %from; %r = OpLoad %uint %to; OpStore %to_uint %r Volatile");
    let variables = "%from = OpVariable %local_uint Function; %to = OpVariable %local_uint Function";
    listing(&Shader { variables, ..shader }.assemble()).lacks("OpCopyMemory; OpVariable.from").counts("OpStore", 1);
}

/// Functions `%f0` to `%f{last}`, each with the body that `calls` gives for its number. `%f0` is the entry point.
fn call_graph(last: usize, calls: impl Fn(usize) -> Vec<String>) -> Module {
    let mut text = r#"OpCapability Shader; OpMemoryModel Logical GLSL450; OpEntryPoint GLCompute %f0 "main"
        OpName %f1 "first"; OpName %entry1 "start"; OpName %call0_0 "nothing"; %void = OpTypeVoid; %type = OpTypeFunction %void; %bool = OpTypeBool; %true = OpConstantTrue %bool;"#
        .to_owned();
    for number in 0..=last {
        text += &format!("%f{number} = OpFunction %void None %type; %entry{number} = OpLabel;");
        for (index, callee) in calls(number).into_iter().enumerate() {
            text += &format!("%call{number}_{index} = OpFunctionCall %void {callee};");
        }
        text += "OpReturn; OpFunctionEnd;";
    }
    assemble(&text.replace(';', "\n"))
}

#[test]
fn recursion_a_wrong_call_and_too_much_growth_are_refused() {
    let error = |module: Module| module.inlined_functions().unwrap_err().to_string();
    let cycle = error(call_graph(2, |number| vec![format!("%f{}", number % 2 + 1)]));
    assert!(cycle.ends_with("@first is recursive, so it cannot be inlined"), "{cycle}");
    let extra = error(call_graph(1, |number| vec!["%f1 %true".to_owned(); 1 - number]));
    assert!(extra.ends_with("@first takes 0 arguments, not 1"), "{extra}");
    let doubling = error(call_graph(60, |number| vec![format!("%f{}", number + 1); if number < 60 { 2 } else { 0 }]));
    assert!(doubling.contains("inlining @main would grow the module by more than 4194304 words"), "{doubling}");
}

#[test]
fn calls_may_nest_deeply() {
    const DEPTH: usize = 20_000;
    let module = call_graph(DEPTH, |number| vec![format!("%f{}", number + 1); usize::from(number < DEPTH)]);
    assert_eq!(only_function(&module).to_string(), "func @main {\n}\n");
}

/// `SPIRV_MUTANTS=N` runs more.
#[test]
fn a_damaged_module_is_inlined_or_refused() {
    let mutants = std::env::var("SPIRV_MUTANTS").map_or(400, |count| count.parse().unwrap());
    let (mut rng, mut inlined) = (fastrand::Rng::with_seed(1), 0);
    let modules = [compute(CALLS, 4), compile("in.frag", SURFACE, &["--target-env", "vulkan1.2"])];
    for turn in 0..mutants {
        let mut words = modules[turn % 2].words().to_vec();
        let at = rng.usize(5..words.len());
        words[at] = [rng.u32(..words[3]), words[at] ^ 1 << rng.u32(..8), words[at - 1]][rng.usize(..3)];
        if let Ok(functions) = Module::from_words(&words).and_then(|module| module.inlined_functions()) {
            functions.iter().for_each(|function| function.scalarised().straight_line().verify().unwrap());
            inlined += 1;
        }
    }
    assert!(inlined > mutants / 10 && inlined < mutants, "{inlined}");
}
