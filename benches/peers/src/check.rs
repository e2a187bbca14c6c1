//! Checks that the results are right.

use anyhow::{Result, ensure};
use fastrand::Rng;
use nir_core::{Driver, Function, Shape, evaluate};
use with_scalar_ir::Program;

const RUNS: u64 = 16;

/// Fails unless both print the same.
pub fn same_text(ours: &[Function], theirs: &[Function]) -> Result<()> {
    for (ours, theirs) in ours.iter().zip(theirs) {
        ensure!(ours.to_string() == theirs.to_string(), "the matchers disagree:\n{ours}\n{theirs}");
    }
    Ok(())
}

/// Fails unless the rules leave the same opcodes in a `ScalarIr` as in `results`.
pub fn same_on_scalar_ir(originals: &[Function], results: &[Function]) -> Result<()> {
    let (mut driver, passes) = (Driver::new(), [with_scalar_ir::pass()]);
    for (original, result) in originals.iter().zip(results) {
        let mut program = Program::of(original);
        driver.run(&mut program, &passes)?;
        ensure!(program.ops().eq(result.ops()), "the two IRs end differently:\n{original}\n{result}");
    }
    Ok(())
}

/// Fails unless each result computes the same bits as its original, wherever that is defined.
pub fn same_values(tool: &str, originals: &[Function], results: &[Function]) -> Result<()> {
    let mut compared = 0;
    for (original, result) in originals.iter().zip(results) {
        for run in 0..RUNS {
            let (wanted, found) = (outputs(original, run), outputs(result, run));
            let agree = wanted.iter().zip(&found).all(|(wanted, found)| wanted.is_none() || wanted == found);
            ensure!(agree && wanted.len() == found.len(), "{tool} changed what this computes:\n{original}\n{result}");
            compared += wanted.iter().flatten().count();
        }
    }
    ensure!(compared > 0, "no output of the programs is defined");
    Ok(())
}

fn outputs(function: &Function, run: u64) -> Vec<Option<u64>> {
    let input = |slot: u32, shape: Shape, _| {
        let mut rng = Rng::with_seed(run << 32 | u64::from(slot));
        // Small numbers make comparisons come out both ways.
        if rng.bool() && shape.bits > 1 { rng.i64(-2..4) as u64 } else { rng.u64(..) }
    };
    evaluate(function, 1, input).events.into_iter().flat_map(|event| event.lanes).collect()
}
