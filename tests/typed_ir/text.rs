//! The command line's own IR must do with a function's text what the driver does with the function.

use std::marker::PhantomData;

use nir_workbench::{Declared, Opcodes, Optimiser};
use rules_dsl::RuleSet;
use rules_dsl::internal::{Interpreter, opcode_like};
use rules_runtime::internal::{Externs, Outline};
use rules_runtime::{Driver, Opcode, Typed};

use crate::ir::{Function, View};

/// The set without the rules that need a function in Rust.
pub fn interpretable(set: &RuleSet, settings: &[String]) -> RuleSet {
    let (mut kept, opcodes) = (set.clone(), Declared::of(set).unwrap());
    let mut alone = set.clone();
    kept.passes[0].rules.retain(|rule| {
        alone.passes[0].rules = vec![rule.clone()];
        Optimiser::interpreting(opcodes, &alone, None, settings).is_ok()
    });
    kept
}

/// `set` is [`interpretable`].
pub fn assert_same_from_text<Op: Opcode>(set: &RuleSet, settings: &[String], mut function: Function) {
    let mut typed = Typed::read(View::<Op>(&mut function, PhantomData));
    let (opcodes, text) = (Declared::of(set).unwrap(), Outline::new(&typed, "f", &set.names).to_string());
    let reread = |text: &str| opcodes.parse(text).unwrap_or_else(|error| panic!("{error}\n{text}")).remove(0);
    let mut own = reread(&text);
    assert_eq!(own.to_string(), text);

    let options = set.option_values(settings.iter().map(String::as_str)).unwrap();
    let opcode = |index: usize| opcode_like(&set.opcodes[index].info);
    let pass = Interpreter::over(set, &set.passes[0], &options, Externs::of_conditions(&[]), &opcode).unwrap();
    Driver::new().run(&mut typed, &[pass]).unwrap();
    Optimiser::interpreting(opcodes, set, None, settings).unwrap().run(&mut Driver::new(), &mut own, None).unwrap();
    // Slots are numbered anew where an input is dropped.
    let without_slots = |text: String| text.lines().map(|line| line.split("input").next().unwrap()).collect::<Vec<_>>().join("\n");
    let expected = Outline::new(&typed, "f", &set.names).to_string();
    assert_eq!(without_slots(own.to_string()), without_slots(expected), "{text}");
    assert_eq!(reread(&own.to_string()).to_string(), own.to_string());
}
