//! Times each tool on one set of programs.

use std::collections::HashSet;
use std::time::Instant;

use anyhow::Result;
use nir_core::{Driver, Function, Pass};
use rules_runtime::{Matcher, Observer, Rewrite};
use with_egg::Egg;
use with_isle::Sweep;
use with_scalar_ir::Program;

use crate::check;
use crate::matchers::Isle;

const ROUNDS: usize = 40;

type Tool<'a> = Box<dyn FnMut(&mut Function) + 'a>;

/// The rule of each rewrite.
struct Fired(Vec<usize>);

impl Observer<Function> for Fired {
    fn allows(&mut self, _: &Function, rewrite: &Rewrite<'_>) -> bool {
        self.0.push(rewrite.rule);
        true
    }
}

/// Checks our results and ISLE's, and prints their rows.
pub fn compare_matchers(pass: &Pass, functions: &[Function]) -> Result<()> {
    let (mut fired, mut optimised) = (Fired(Vec::new()), Vec::new());
    for mut function in functions.iter().cloned() {
        Driver::new().run_observed(&mut function, std::slice::from_ref(pass), &mut fired)?;
        // Through the text form, so that, like any input, it has no dead instructions in its arenas.
        optimised.extend(nir_core::parse(&function.to_string())?);
    }
    let (count, rules) = (instructions(functions), fired.0.iter().collect::<HashSet<_>>().len());
    println!("{count} ALU instructions, {} rewrites by {rules} rules", fired.0.len());

    let (isle, nothing, mut sweep) = (Isle::new(pass), Isle::without_rules(pass), Sweep::default());
    let mut tools = [driven(pass), driven(&isle), Box::new(|function| sweep.run(function)), driven(&nothing)];
    let [ours, by_isle, by_sweep, _] = tools.each_mut().map(|tool| {
        let mut results = functions.to_vec();
        results.iter_mut().for_each(tool);
        results
    });
    check::same_text(&ours, &by_isle)?;
    check::same_on_scalar_ir(functions, &ours)?;
    check::same_values("nir-rules", functions, &ours)?;
    check::same_values("ISLE", functions, &by_sweep)?;

    let (whole, idle) = (time(&mut tools, functions), time(&mut tools, &optimised));
    println!("{:<20} {:>10} {:>10} {:>10} {:>10}", "ns/ALU", "ALU left", "whole loop", "idle pass", "matching");
    print_row("nir-rules", &ours, &[whole[0], idle[0], idle[0] - idle[3]]);
    print_row("on a ScalarIr", &ours, &[whole[4], idle[4]]);
    print_row("ISLE, in our driver", &by_isle, &[whole[1], idle[1], idle[1] - idle[3]]);
    print_row("ISLE, on its own", &by_sweep, &[whole[2], idle[2]]);
    Ok(())
}

/// Checks egg's results, and prints its row. It runs once.
pub fn time_egg(egg: &Egg, functions: &[Function]) -> Result<()> {
    let start = Instant::now();
    let (results, saturated): (Vec<_>, Vec<_>) = functions.iter().map(|function| egg.optimise(function)).unzip();
    let nanoseconds = start.elapsed().as_secs_f64() * 1e9 / instructions(functions) as f64;
    check::same_values("egg", functions, &results)?;
    print_row("egg", &results, &[nanoseconds]);
    println!("egg saturated {} functions", saturated.iter().filter(|&&is_saturated| is_saturated).count());
    Ok(())
}

fn print_row(tool: &str, results: &[Function], times: &[f64]) {
    let times: String = times.iter().map(|time| format!(" {time:>10.1}")).collect();
    println!("{tool:<20} {:>10}{times}", instructions(results));
}

fn driven(matcher: &impl Matcher<Function>) -> Tool<'_> {
    let (mut driver, passes) = (Driver::new(), std::slice::from_ref(matcher));
    Box::new(move |function| _ = driver.run(function, passes).expect("the rules reached a fixed point before"))
}

fn instructions(functions: &[Function]) -> usize {
    functions.iter().map(|function| function.ops().count()).sum()
}

/// One run of a tool on all programs, in seconds. The time holds the room that a program's arenas gain.
fn round<P: Clone>(programs: &[P], mut tool: impl FnMut(&mut P)) -> f64 {
    let timed = programs.iter().cloned().map(|mut copy| {
        let start = Instant::now();
        tool(&mut copy);
        start.elapsed().as_secs_f64()
    });
    timed.sum()
}

/// Each tool's best round, and last that of nir-rules on a `ScalarIr`, in nanoseconds an instruction. They take turns,
/// since a machine's speed drifts.
fn time(tools: &mut [Tool<'_>; 4], functions: &[Function]) -> [f64; 5] {
    let (mut driver, passes) = (Driver::new(), [with_scalar_ir::pass()]);
    let (programs, mut best) = (Vec::from_iter(functions.iter().map(Program::of)), [f64::INFINITY; 5]);
    for _ in 0..ROUNDS {
        for (tool, best) in tools.iter_mut().zip(&mut best) {
            *best = best.min(round(functions, tool));
        }
        best[4] = best[4].min(round(&programs, |program| _ = driver.run(program, &passes)));
    }
    best.map(|seconds| seconds * 1e9 / instructions(functions).max(1) as f64)
}
