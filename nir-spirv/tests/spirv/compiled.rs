//! Shaders from glslang: each result is valid, and a compute shader gives the same bits on lavapipe.

use nir_core::Options;
use nir_spirv::{Growth, Module};

use crate::tools::{Listing, compile, disassemble, optimised, rewritten, validate};
use crate::{generate, vulkan};

pub const ROW_WORDS: usize = 128;
const INTEGERS: &str = include_str!("shaders/integers.comp");
const FLOATS: &str = include_str!("shaders/floats.comp");
const SIZES: &str = include_str!("shaders/sizes.comp");
const CONTROL: &str = include_str!("shaders/control.comp");
pub const SURFACE: &str = include_str!("shaders/surface.frag");

pub fn compute(source: &str, version: u64) -> Module {
    let source = format!("#version 450\n{}{source}", include_str!("shaders/prelude.glsl"));
    compile("in.comp", &source, &["--target-env", &format!("spirv1.{version}")])
}

pub fn inputs() -> Vec<u32> {
    let mut rng = fastrand::Rng::with_seed(7);
    let words = [0, 1, 2, 31, 32, 33, 255, 0xffff, 0x7fff_ffff, 0x8000_0000, u32::MAX];
    let floats = [0.0, -0.0, 1.0, -1.0, 0.5, -0.25, 3.0];
    let word = |index| match (index % ROW_WORDS, rng.bool()) {
        (0..4, true) => words[rng.usize(..words.len())],
        (0..4, false) => rng.u32(..),
        (4..8, true) => f32::to_bits(floats[rng.usize(..floats.len())]),
        (4..8, false) => (rng.f32() * 200.0 - 100.0).to_bits(),
        _ => 0,
    };
    (0..64 * ROW_WORDS).map(word).collect()
}

#[track_caller]
fn assert_same_results(before: &Module, others: &[Module], what: &str) {
    let inputs = inputs();
    let expected = vulkan::run(before, &inputs);
    assert!(expected != inputs, "{what} writes nothing");
    for (other, module) in others.iter().enumerate() {
        let found = vulkan::run(module, &inputs);
        if let Some(at) = (0..inputs.len()).find(|&at| found[at] != expected[at]) {
            let (index, row) = (at % ROW_WORDS - 8, &inputs[at - at % ROW_WORDS..][..8]);
            panic!(
                "result {index} of module {other} is {:#x}, not {:#x}, on {row:x?} in {what}",
                found[at], expected[at]
            );
        }
    }
}

#[test]
fn written_shaders_shrink_and_give_the_same_bits() {
    for (source, version) in [(INTEGERS, 0), (FLOATS, 3), (SIZES, 4), (CONTROL, 6)] {
        let before = compute(source, version);
        let after = optimised(&before);
        assert!(after.arithmetic_count() < before.arithmetic_count(), "{source}");
        assert_same_results(&before, &[after], source);
    }
}

/// `SPIRV_SEEDS=FIRST..END` runs others.
#[test]
fn generated_shaders_give_the_same_bits() {
    let seeds = std::env::var("SPIRV_SEEDS").unwrap_or("0..7".to_owned());
    let (first, end) = seeds.split_once("..").unwrap();
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        let source = generate::shader(seed);
        let before = compute(&source, seed % 7);
        let after = optimised(&before);
        assert!(after.arithmetic_count() < before.arithmetic_count(), "seed {seed}:\n{source}");
        assert_same_results(&before, &[after], &format!("seed {seed}:\n{source}"));
    }
}

#[test]
fn the_library_s_lowerings_can_be_written() {
    let lowered = |module: &Module, is_set: &dyn Fn(&str) -> bool| {
        let (mut options, mut result) = (Options::default(), module.clone());
        Options::NAMES.iter().filter(|name| is_set(name)).for_each(|name| options.set(name).unwrap());
        result.optimise_with(&options.passes().unwrap(), Growth::Allowed, None).unwrap();
        validate(&result);
        result
    };
    let most = |name: &str| name.starts_with("lower_") && !["lower_negate", "lower_ffloor"].contains(&name);
    let others = |name: &str| name.starts_with("has_") || ["lower_negate", "lower_ffloor", "fuse_ffma"].contains(&name);
    let integers = compute(INTEGERS, 3);
    assert_same_results(&integers, &[lowered(&integers, &most), lowered(&integers, &others)], INTEGERS);
    for module in [compute(FLOATS, 3), compute(SIZES, 3)] {
        assert!(lowered(&module, &most).arithmetic_count() > lowered(&module, &others).arithmetic_count());
    }
}

#[test]
fn opcodes_that_spirv_lacks_are_written_as_their_meanings() {
    let source = "void main() { uint a = ROW.words.x, b = ROW.words.y;
        put(a + b); put(a - b); put(a * b); put(a | b); put(a ^ b); put(uint64_t(a) * 5ul); put(ROW.words & ROW.words.yzwx); }";
    // Each rule keeps the value, and hides that behind opcodes that have no instruction.
    let rules = "pass main once {
        (('iadd@32', a, '#b'), ('iadd3', a, b, 0)),
        (('isub@32', a, b), ('bcsel', ('ieq', ('usub_borrow', a, b), 0), ('usub_sat', a, b), ('ineg', ('uabs_usub', a, b)))),
        (('imul@32', a, b), ('unpack_64_2x32_split_x', ('umul_2x32_64', a, b))),
        (('ior@32', a, b), ('uror', ('bitfield_select', ('urol', a, b), -1, ('urol', b, b)), b)),
        (('ixor@32', a, b), ('iadd', ('ixor', a, b), ('isub', ('ufind_msb', ('u2u64', a)), ('isub', 31, ('uclz', a))))),
        (('iand@32', a, b), ('b32csel', ('ieq32', a, b), a, ('iand', a, b))),
    }";
    let before = compute(source, 5);
    let after = rewritten(&before, rules).unwrap();
    assert!(after.arithmetic_count() > before.arithmetic_count() + 20);
    assert_same_results(&before, &[after], source);
}

#[test]
fn a_fragment_shader_keeps_what_is_not_arithmetic() {
    let before = compile("in.frag", SURFACE, &["--target-env", "vulkan1.1"]);
    Listing(disassemble(&optimised(&before)))
        .counts("Normalize", 2)
        .counts("NonUniform\n", disassemble(&before).matches("NonUniform\n").count())
        .counts("OpGroupNonUniformFAdd", 2)
        .counts("OpMatrixTimesVector", 1)
        .has("OpFwidth; OpKill; OpFConvert; FClamp; OpVectorTimesScalar; RelaxedPrecision")
        .lacks("Function\n%sum; OpName %sum; Pow; OpIMul; OpCapability Float16");
}

#[test]
fn debug_information_is_carried() {
    for (flag, mark) in [("-g", "OpLine"), ("-gVS", " DebugLine ")] {
        let before = compile("in.frag", SURFACE, &["--target-env", "vulkan1.2", flag]);
        let after = optimised(&before);
        assert!(after.arithmetic_count() < before.arithmetic_count());
        let marks = disassemble(&before).matches(mark).count();
        assert!(marks > 8, "{}", disassemble(&before));
        Listing(disassemble(&after)).counts(mark, marks);
    }
}

#[test]
fn either_byte_order_is_read_and_kept() {
    let little = compile("in.frag", SURFACE, &["--target-env", "vulkan1.1"]).to_bytes();
    let swapped = |bytes: &[u8]| bytes.chunks(4).flat_map(|word| word.iter().rev().copied()).collect::<Vec<u8>>();
    let result = nir_spirv::optimise(&little).unwrap();
    assert!(result != little && nir_spirv::optimise(&swapped(&little)).unwrap() == swapped(&result));
}

#[test]
fn functions_read_back_from_the_text_form() {
    let functions = compute(CONTROL, 3).functions().unwrap();
    let names: Vec<&str> = functions.iter().map(|function| function.name()).filter(|name| *name != "put").collect();
    assert_eq!(names, ["main", "bump", "first_set"]);
    for text in functions.iter().map(ToString::to_string) {
        assert_eq!(nir_core::parse(&text).unwrap()[0].to_string(), text);
    }
}

/// Both what is shown and what is folded are held against the driver.
#[test]
fn compound_instructions_have_the_right_steps() {
    let calls = [
        "round(a * 3.0)",
        "radians(a)",
        "degrees(b)",
        "exp(a)",
        "log(c)",
        "tan(b)",
        "sinh(a)",
        "cosh(a)",
        "tanh(a)",
        "step(a, b)",
        "smoothstep(-c, c, a)",
        "vec4(length(a), distance(a, b), length(a.y), isinf(a.x))",
        "normalize(a)",
        "cross(a.xyz, b.xyz).xyzz",
        "faceforward(a, b, c)",
        "faceforward(a, -b, c)",
        "reflect(a, normalize(b))",
        "refract(normalize(a), normalize(b), 0.5)",
        "refract(normalize(a), normalize(b), 9.0)",
    ];
    let products =
        ["m * c", "c * m", "(m * transpose(m) * 0.5)[2]", "outerProduct(a, b)[1]", "(m * mat4(2.0))[3][1].xxxx"];
    let shader = |calls: &[&str]| {
        let stores = calls.iter().enumerate().flat_map(|(index, call)| {
            (0..4)
                .map(move |lane| format!("rows[0].results[{}] = floatBitsToUint(({call})[{lane}]);", 4 * index + lane))
        });
        let start = "vec4 a = vec4(0.3, -1.2, 0.9, 2.1), b = vec4(0.7, 0.2, -0.4, 1.1), c = vec4(1.5, 0.25, 4.0, 3.0);";
        // What is shown folds no product, so after these it has the steps of each function.
        let start = format!("{start} a *= 1.0; b *= 1.0; c *= 1.0;");
        compute(&format!("void main() {{ {start} mat4 m = mat4(a, b, c, a.wzyx); {} }}", stores.collect::<String>()), 3)
    };
    let all = [&calls[..], &products].concat();
    let module = shader(&all);
    let expected = &vulkan::run(&module, &[0; ROW_WORDS])[8..];
    let trace = nir_core::evaluate(&module.functions().unwrap()[0], 1, |_, _, _| 0);
    // A store to the rows reads an address and a value.
    let stores: Vec<_> = trace.events.iter().filter(|event| event.lanes.len() == 2).collect();
    assert_eq!(stores.len(), 4 * all.len());
    let assert_close = |found: u32, index: usize| {
        let [found, expected] = [found, expected[index]].map(f32::from_bits);
        let is_close = (found - expected).abs() <= 1e-3 * expected.abs().max(1.0);
        assert!(is_close, "{}: {found}, not {expected}", all[index / 4]);
    };
    stores.into_iter().enumerate().for_each(|(index, event)| assert_close(event.lanes[1].unwrap() as u32, index));
    let folded = optimised(&shader(&calls));
    assert_eq!(folded.arithmetic_count(), 0);
    let found = &vulkan::run(&folded, &[0; ROW_WORDS])[8..];
    (0..4 * calls.len()).for_each(|index| assert_close(found[index], index));
}
