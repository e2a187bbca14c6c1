//! Times generated code on one thread.
//!
//! `CORPUS=FILE.nir` gives the functions; without it they are seeded random programs. `RULES=FILE.rules` compiles
//! that file's first pass, and measures it in place of the library.

#[path = "../tests/support/mod.rs"]
mod support;

use std::hint::black_box;
use std::io::{self, Write};
use std::time::{Duration, Instant};

use nir_core::{Def, Driver, Flags, Function, Ir, Op, Operand, Pass};
use rules_runtime::internal::{AnyOpcode, Kind};
use rules_runtime::{Emit, MachineInstruction, NoRegister, Other, Selector, Target};
use support::random::{self, Style};

mod chosen {
    nir_core::rules! { file: option_env!("RULES"), passes: 1 }
}

mod none {
    nir_core::rules! { rules: {} }
}

const ROUNDS: usize = 15;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let functions = match std::env::var("CORPUS") {
        Ok(path) => {
            let text = std::fs::read_to_string(&path).map_err(|error| format!("cannot read `{path}`: {error}"))?;
            nir_core::parse(&text).map_err(|error| format!("{path}:{error}"))?
        }
        Err(_) => (0..1000)
            .map(|seed| random::program(seed, Style { vectors: false, size: 60, ..Style::default() }))
            .collect(),
    };
    let passes = match option_env!("RULES") {
        Some(_) => chosen::Options::default().passes()?,
        None => nir_core::Options::default().passes()?,
    };
    let main = passes.iter().position(|pass| pass.name() == "main").unwrap_or(0);
    writeln!(io::stdout(), "{} functions, {} ALU instructions", functions.len(), alu_count(&functions))?;

    let mut driver = Driver::new();
    let mut optimised = Vec::new();
    for function in &functions {
        let mut function = function.clone();
        driver.run(&mut function, &passes)?;
        // Through the text form, so that, like any input, it has no dead instructions in its arenas.
        optimised.extend(nir_core::parse(&function.to_string())?);
    }
    let mut run = |passes: &[Pass], function: &mut Function| drop(black_box(driver.run(function, passes)));
    time("whole loop", &functions, alu_count(&functions), |function| run(&passes, function))?;
    time("idle pass", &optimised, alu_count(&optimised), |function| run(&passes[main..=main], function))?;
    let without_rules = none::Options::default().passes()?;
    let mut clean_up = |function: &mut Function| drop(black_box(driver.run(function, &without_rules)));
    time("idle, no rules", &optimised, alu_count(&optimised), &mut clean_up)?;
    report("after one edit", &optimised, alu_count(&optimised), |it| one_edit(&mut driver, it, &passes[main]))?;
    time("bare walk", &functions, alu_count(&functions), |function| bare_walk(function))?;
    time_selection(&functions)?;
    let cost = |functions: &[Function]| functions.iter().map(Function::cost).sum::<usize>();
    writeln!(io::stdout(), "cost {} -> {}", cost(&functions), cost(&optimised))?;
    Ok(())
}

/// Selection for RDNA 2 alone, on what its passes leave. Its time too is for each ALU instruction of the input.
fn time_selection(functions: &[Function]) -> Result<(), Box<dyn std::error::Error>> {
    let (passes, selection) = (nir_rdna2::passes(&nir_rdna2::options())?, nir_rdna2::selection());
    let (mut driver, mut selector, mut lowered) = (Driver::new(), Selector::new(), Vec::new());
    for function in functions {
        lowered.extend(nir_core::parse(&support::optimised(function, &passes).to_string())?);
    }
    let count = alu_count(functions);
    time("rdna2 passes", functions, count, |function| drop(black_box(driver.run(function, &passes))))?;
    time("rdna2 select", &lowered, count, |function| {
        drop(black_box(selector.run(function, &selection, &mut Discard)))
    })?;
    Ok(())
}

struct Discard;

impl<T: Target> Emit<T> for Discard {
    type Error = NoRegister;

    fn block(&mut self, _: u32) {}

    fn instruction(&mut self, instruction: &MachineInstruction<'_, T>) {
        black_box(instruction);
    }

    fn other(&mut self, other: &Other<'_, T>) -> Result<(), NoRegister> {
        black_box(other);
        Ok(())
    }
}

fn alu_count(functions: &[Function]) -> usize {
    functions.iter().map(|function| function.ops().count()).sum()
}

/// The time that it takes to negate an operand of the middle instruction, and to run the pass again.
fn one_edit(driver: &mut Driver, function: &mut Function, pass: &Pass) -> Duration {
    let ops = function.values().filter_map(|it| if let Def::Op(op) = function.def(it) { Some((it, op)) } else { None });
    let Some((user, op)) = { ops }.nth(function.ops().count() / 2) else { return Duration::ZERO };
    let read = function.operand(user, 0);
    let (shape, negation) =
        (function.shape(read.value), if op.info().operands[0].kind == Kind::Float { Op::fneg } else { Op::inot });
    let mut tracked = driver.track(function, pass).expect("the pass settled before");
    let start = Instant::now();
    black_box(tracked.edit(|editor| {
        let value = editor.add_op(user, negation, shape, Flags::NONE, &[Operand::whole(read.value, shape.lanes)]);
        editor.set_operand(user, 0, Operand { value, ..read });
    }))
    .expect("the pass settles");
    start.elapsed()
}

fn time(label: &str, functions: &[Function], count: usize, mut pass: impl FnMut(&mut Function)) -> io::Result<()> {
    report(label, functions, count, |function| {
        let start = Instant::now();
        pass(function);
        start.elapsed()
    })
}

/// Each function is copied, untimed, just before its run, so that it is in cache as it would be inside a compiler.
fn report(
    label: &str,
    functions: &[Function],
    count: usize,
    mut timed: impl FnMut(&mut Function) -> Duration,
) -> io::Result<()> {
    let round = |_| functions.iter().map(|function| timed(&mut function.clone())).sum::<Duration>();
    let best = (0..ROUNDS).map(round).min().unwrap_or_default();
    let nanoseconds = best.as_secs_f64() * 1e9;
    writeln!(io::stdout(), "{label:<14} {:8.1} ns/ALU  {:8.3} ms", nanoseconds / count.max(1) as f64, nanoseconds / 1e6)
}

/// The floor for any pass: reads every instruction, and the instruction behind each of its operands.
fn bare_walk(function: &Function) {
    let reads = function.values().flat_map(|value| function.each_operand(value));
    black_box(reads.fold(0_u32, |sum, operand| sum.wrapping_add(function.shape(operand.value).bits.into())));
}
