//! Damaged modules get an error that names a word, and never a panic.

use fastrand::Rng;
use nir_spirv::{Error, Module};

use crate::compiled::{SURFACE, compute};
use crate::tools::{body, compile, instructions};

fn outcome(words: &[u32]) -> Result<Module, Error> {
    let mut module = Module::from_words(words)?;
    module.functions()?;
    module.optimise().map(|()| module)
}

#[test]
fn each_fault_is_named_with_its_word() {
    let module = body("%s = OpIAdd %uint %a %b; OpStore %to_uint %s").assemble();
    let (words, end) = (module.words(), module.words().len());
    // The module ends with OpIAdd, OpStore, OpReturn and OpFunctionEnd.
    let (add, bound) = (end - 10, words[3]);
    for (at, word, expected_at, problem) in [
        (0, 0x1234_5678, 0, "this is not SPIR-V: the magic number is 0x12345678, not 0x07230203".to_owned()),
        (1, 0x1_0700, 1, "the version is 0x00010700; SPIR-V 1.0 to 1.6 can be read".to_owned()),
        (3, 4_000_000_000, 3, "the id bound is 4000000000, but must be from 1 to 4194303".to_owned()),
        (add, 128, add, "an instruction has a word count of zero".to_owned()),
        (add, 99 << 16 | 128, add, "the module is cut off: an instruction of 99 words has 10".to_owned()),
        (add, 4 << 16 | 128, add, "OpIAdd has too few operands".to_owned()),
        (add + 3, bound, add + 3, format!("id {bound} of OpIAdd is out of range; the bound is {bound}")),
        (add + 2, 0, add + 2, format!("id 0 of OpIAdd is out of range; the bound is {bound}")),
        (add + 2, words[add + 3], add, format!("id {} is defined already, at word {}", words[add + 3], add - 25)),
        (
            add + 3,
            words[add + 2],
            add,
            format!("OpIAdd reads id {}, which is not defined on every path to it", words[add + 2]),
        ),
        (end - 2, 1 << 16, end - 1, "the block before this has no terminator".to_owned()),
    ] {
        let mut damaged = words.to_vec();
        damaged[at] = word;
        assert_eq!(outcome(&damaged).unwrap_err().to_string(), format!("at word {expected_at}: {problem}"));
    }
}

#[test]
fn a_module_that_is_cut_off_anywhere_is_refused() {
    let bytes = compute("void main() { put(ROW.words.x); }", 0).to_bytes();
    for length in 0..bytes.len() {
        let error = Module::from_bytes(&bytes[..length]).expect_err(&format!("{length} bytes"));
        assert!(error.to_string().contains("cut off"), "{length} bytes: {error}");
    }
}

fn mutate(rng: &mut Rng, module: &Module) -> Vec<u32> {
    let bound = module.words()[3];
    let mut list: Vec<Vec<u32>> = instructions(module).into_iter().map(<[u32]>::to_vec).collect();
    let first_function = list.iter().position(|it| it[0] as u16 == 54).unwrap();
    for _ in 0..rng.u32(1..4) {
        let from = if rng.u32(..3) == 0 { 0 } else { first_function.min(list.len() - 1) };
        let (at, other) = (rng.usize(from..list.len()), list[rng.usize(from..list.len())].clone());
        let (index, length) = (rng.usize(..list[at].len()), list[at].len() as u32);
        match rng.u32(..12) {
            0 => drop(list.remove(at)),
            1 => list.swap(at, at.saturating_sub(rng.usize(1..9))),
            2 => list[at][index] ^= 1 << rng.u32(..32),
            3 => list[at][0] = length << 16 | other[0] & 0xffff,
            4 => list[at][0] = length << 16 | rng.u32(..420),
            5 if length > 1 => {
                list[at].pop();
                list[at][0] = list[at][0].wrapping_sub(1 << 16);
            }
            6 => {
                list[at].push(rng.u32(..bound));
                list[at][0] = list[at][0].wrapping_add(1 << 16);
            }
            7 => list[at][index] = rng.u32(..70),
            8 => list[at][index] = list[at][index].wrapping_add_signed(rng.i32(-3..4)),
            _ => list[at][index] = other.get(index).copied().unwrap_or(u32::MAX),
        }
    }
    [&module.words()[..5], &list.concat()].concat()
}

/// `SPIRV_MUTANTS=N` runs more.
#[test]
fn mutants_are_optimised_or_refused() {
    let count: u64 = std::env::var("SPIRV_MUTANTS").map_or(3000, |count| count.parse().unwrap());
    let modules = [
        compile("in.frag", SURFACE, &["--target-env", "vulkan1.2", "-g"]),
        compute(include_str!("shaders/control.comp"), 3),
        compute(include_str!("shaders/sizes.comp"), 5),
        crate::tools::settled(&compute(&crate::generate::shader(1), 4)),
        compute(include_str!("shaders/floats.comp"), 0),
    ];
    let (mut accepted, mut failed) = (0, Vec::new());
    for seed in 0..count {
        let words = mutate(&mut Rng::with_seed(seed), &modules[seed as usize % modules.len()]);
        match std::panic::catch_unwind(|| outcome(&words)) {
            Ok(Ok(_)) => accepted += 1,
            Ok(Err(Error::Invalid { word, .. })) if word <= words.len() => {}
            Ok(Err(error)) => failed.push((seed, error.to_string())),
            Err(_) => failed.push((seed, "a panic".to_owned())),
        }
    }
    assert!(failed.is_empty(), "{failed:#?}");
    assert!((count / 20..count * 19 / 20).contains(&accepted), "{accepted} of {count} are accepted");
}
