//! Times generated code on one thread.
//!
//! `CORPUS=FILE.nir` gives the functions; without it they are seeded random programs. `RULES=FILE.rules` compiles
//! that file's first pass, and measures it in place of the library.

#[path = "../tests/support/mod.rs"]
mod support;

use std::hint::black_box;
use std::time::{Duration, Instant};

use nir_core::{Driver, Function, Ir, Pass};
use rules_runtime::{Emit, MachineInstruction, NoRegister, Other, Selector, Target};
use support::random::{self, Style};

mod chosen {
    nir_core::rules! { file: option_env!("RULES"), passes: 1 }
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
    println!("{} functions, {} ALU instructions", functions.len(), alu_count(&functions));

    let mut driver = Driver::new();
    let mut optimised = Vec::new();
    for function in &functions {
        let mut function = function.clone();
        driver.run(&mut function, &passes)?;
        // Through the text form, so that, like any input, it has no dead instructions in its arenas.
        optimised.extend(nir_core::parse(&function.to_string())?);
    }
    let mut run = |passes: &[Pass], function: &mut Function| drop(black_box(driver.run(function, passes)));
    time("whole loop", &functions, alu_count(&functions), |function| run(&passes, function));
    time("idle pass", &optimised, alu_count(&optimised), |function| run(&passes[main..=main], function));
    time("bare walk", &functions, alu_count(&functions), |function| bare_walk(function));
    time_selection(&functions)?;
    let cost = |functions: &[Function]| functions.iter().map(Function::cost).sum::<usize>();
    println!("cost {} -> {}", cost(&functions), cost(&optimised));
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
    time("rdna2 passes", functions, count, |function| drop(black_box(driver.run(function, &passes))));
    time("rdna2 select", &lowered, count, |function| drop(black_box(selector.run(function, &selection, &mut Discard))));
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

/// Each function is copied, untimed, just before its run, so that it is in cache as it would be inside a compiler.
fn time(label: &str, functions: &[Function], count: usize, mut pass: impl FnMut(&mut Function)) {
    let mut timed = |function: &Function| {
        let mut copy = function.clone();
        let start = Instant::now();
        pass(&mut copy);
        start.elapsed()
    };
    let best = (0..ROUNDS).map(|_| functions.iter().map(&mut timed).sum::<Duration>()).min().unwrap_or_default();
    let nanoseconds = best.as_secs_f64() * 1e9;
    println!("{label:<14} {:8.1} ns/ALU  {:8.3} ms", nanoseconds / count.max(1) as f64, nanoseconds / 1e6);
}

/// The floor for any pass: reads every instruction, and the instruction behind each of its operands.
fn bare_walk(function: &Function) {
    let reads = function.values().flat_map(|value| function.each_operand(value));
    black_box(reads.fold(0_u32, |sum, operand| sum.wrapping_add(function.shape(operand.value).bits.into())));
}
