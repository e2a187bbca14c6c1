//! The rules are proved, the adapter is faithful, and Cranelift itself agrees with the results.

mod command;
mod meanings;
mod random;
mod rewrites;
mod riscv;

use cranelift_codegen::ir::Function;
use cranelift_codegen::settings::{self, Flags};
use cranelift_rules::rules::RULES;
use cranelift_rules::{Adapter, Optimiser};

fn parse(text: &str) -> Function {
    let function = cranelift_reader::parse_functions(text).unwrap_or_else(|error| panic!("{error}\n{text}")).remove(0);
    verify(&function);
    function
}

fn verify(function: &Function) {
    let outcome = cranelift_codegen::verify_function(function, &Flags::new(settings::builder()));
    outcome.unwrap_or_else(|errors| panic!("{errors}\n{function}"));
}

/// The function after the rules, which must be valid and settled.
fn optimise(optimiser: &mut Optimiser, before: &Function) -> Function {
    let mut after = before.clone();
    optimiser.run(&mut after).unwrap();
    verify(&after);
    let mut again = after.clone();
    assert!(!optimiser.run(&mut again).unwrap(), "a second run makes\n{again}of\n{after}which was\n{before}");
    after
}

#[test]
fn every_rule_is_proved() {
    let proofs = rules_test::prove(&RULES);
    assert!(proofs.proved >= 850 && proofs.inexact == 0 && proofs.unproved == 0, "{proofs:?}");
}

/// The instructions show `compare` which memory flags, stack slots and trap codes there are.
#[test]
fn the_adapter_agrees_with_the_interpreter() {
    let types = "i8 i8 i16 i32 i32 i64 i64 i128 f16 f32 f32 f64 f128 i8x16 i16x8 i32x4 i32x4 i64x2 f32x4 f64x2";
    let list = |entry: fn((usize, &str)) -> String| Vec::from_iter(types.split(' ').enumerate().map(entry)).join(", ");
    let (types, values) = (list(|(_, ty)| ty.to_owned()), list(|(index, _)| format!("v{index}")));
    let parameters = list(|(index, ty)| format!("v{index}: {ty}"));
    let blank = parse(&format!(
        "function %blank({types}) -> {types} {{
             ss0 = explicit_slot 16
         block0({parameters}):
             v100 = stack_addr.i64 ss0
             v101 = load.i8 notrap little v100
             store notrap big v101, v100
             v102 = load.i8 little v100
             v103 = load.i8 v100
             v104 = uadd_overflow_trap v3, v4, user1
             return {values}
         }}"
    ));
    rules_test::compare(&RULES, || Adapter::new(blank.clone()));
}
