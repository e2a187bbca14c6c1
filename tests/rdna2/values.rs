//! The passes keep a strict function's values in the evaluator, and what is selected then has those in the simulator.

use std::collections::BTreeSet;

use nir_core::{Function, Op, Opcode, Shape};
use rules_runtime::internal::AnyOpcode;

use crate::support::random::{self, Generator, Style};
use crate::support::values::{difference, known_difference};
use crate::{SET, assembly, lowered, support};

fn assert_values_are_kept(
    functions: impl Iterator<Item = Function>,
    differ: fn(&Function, &Function, u64, u64) -> Option<String>,
) {
    let checked = (0..).zip(functions).map(|(seed, function)| {
        let lowered = lowered(&function);
        differ(&function, &lowered, seed, 8).inspect(|difference| panic!("values differ: {difference}"));
        lowered
    });
    rules_test::compare_selection_on(&nir_rdna2::RULES, &Vec::from_iter(checked.filter(|it| it.blocks().len() == 1)));
}

/// A function of one instruction for each opcode that has a meaning, at each of its sizes.
fn single_instructions(seed: u64, strict: bool) -> impl Iterator<Item = Function> {
    let ops = Op::ALL.iter().filter(|op| op.info().has_meaning());
    ops.flat_map(|&op| op.info().sizes().iter().map(move |bits| (op, bits))).map(move |(op, bits)| {
        let mut generator = Generator::new(seed, Style { strict, ..Style::default() });
        let shared = Shape::vector(bits, 1 + seed as u8 % 2);
        let inputs = Vec::from_iter(op.info().operands.iter().map(|ty| generator.input(ty.kind, ty.shape(shared))));
        let flags = if strict { nir_core::Flags::STRICT } else { nir_core::Flags::NONE };
        let made = generator.apply(flags, op, &inputs);
        generator.output(made);
        generator.builder.finish().unwrap()
    })
}

#[test]
fn each_opcode_keeps_its_values_at_each_size() {
    assert_values_are_kept((0..2).flat_map(|seed| single_instructions(seed, true)), difference);
}

#[test]
fn strict_random_functions_keep_their_values() {
    let style = |seed: u64| Style {
        strict: true,
        control_flow: seed.is_multiple_of(4),
        rules: [None, Some(&*SET), Some(&*support::LIBRARY)][seed as usize % 3],
        ..Style::default()
    };
    assert_values_are_kept((0..600).map(|seed| random::program(seed, style(seed))), known_difference);
}

#[test]
fn programs_in_the_shape_of_each_rule_keep_their_values() {
    let sizes = ["1", "1", "8", "8x2", "16", "16", "16x2", "32", "32", "32x3", "64", "64"];
    let inputs = sizes.iter().enumerate().map(|(slot, size)| format!("%{slot}:{size} = input {slot}\n"));
    let outputs = (0..sizes.len()).map(|slot| format!("output {slot}, %{slot}\n"));
    let blank = support::function(&format!("func @f {{\n{}}}", String::from_iter(inputs.chain(outputs))));
    rules_test::compare_selection(&nir_rdna2::RULES, || blank.clone());
}

/// The opcodes that are left as pseudo-instructions, with `@64` if they came from an instruction of that size.
fn pseudo_instructions(strict: bool) -> BTreeSet<String> {
    let left = single_instructions(0, strict).flat_map(|function| {
        let is_wide = function.values().any(|value| nir_core::Ir::shape(&function, value).bits == 64);
        let text = assembly(&function);
        let names = text.lines().filter_map(|line| line.split_once("pseudo ")?.1.split(' ').next());
        Vec::from_iter(names.map(|name| format!("{name}{}", if is_wide { "@64" } else { "" })))
    });
    left.collect()
}

#[test]
fn only_what_the_manual_lists_is_left_as_a_pseudo_instruction() {
    let (loose, strict) = (pseudo_instructions(false), pseudo_instructions(true));
    let joined = |names: &mut dyn Iterator<Item = &String>| Vec::from_iter(names.map(String::as_str)).join(" ");
    assert_eq!(
        joined(&mut loose.iter().filter(|name| !name.ends_with("@64"))),
        "e4m3fn2f e4m3fn_dot4_fadd e4m3fn_e5m2_dot4_fadd e5m22f e5m2_dot4_fadd f2e4m3fn f2e4m3fn_sat f2e4m3fn_satfn \
         f2e5m2 f2e5m2_sat fmul_rtz idiv imod irem udiv umod"
    );
    assert_eq!(joined(&mut strict.difference(&loose)), "fcos fdiv fpow fsin");
    assert_eq!(
        joined(&mut loose.iter().filter(|name| name.ends_with("@64"))).replace("@64", ""),
        "f2f16 f2f16_rtz f2i64 f2u64 fcos fcos_normalized_2_pi fdiv fexp2 flog2 fpow frcp frsq fsin fsin_normalized_2_pi fsqrt high i2f16 i2f32 i2f64 idiv imod \
         imul_high irem low pair u2f16 u2f32 u2f64 udiv umod umul_high"
    );
}

#[test]
fn a_quotient_that_feeds_a_step_is_exact_where_it_can_be() {
    let text =
        "func @f {\n %0:32 = input 0\n %1:32 = input 1\n %2:32 = fdiv %0, %1\n %3:32 = ffloor %2\n output 0, %3\n}";
    let function = lowered(&support::function(text));
    assert!(function.ops().all(|op| op != Op::fdiv));
    let whole = (1..100).flat_map(|b| [1, 3, 41, -7].map(|quotient| ((quotient * b) as f32, b as f32)));
    for (a, b) in whole.chain([(1.0, 0.0), (f32::INFINITY, 2.0), (-0.0, 3.0), (1.0, f32::INFINITY)]) {
        let trace = nir_core::evaluate(&function, 1, |slot, _, _| [a, b][slot as usize].to_bits().into());
        assert_eq!(trace.events[0].lanes, [Some((a / b).floor().to_bits().into())], "{a} / {b}");
    }
}
