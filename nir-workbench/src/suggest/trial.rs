//! Trying rules on the corpus, at the end of the pass that they are meant for.

use std::io;

use nir_core::Driver;
use rayon::prelude::*;
use rules_dsl::{Checked, Embedded, RuleSet};

use super::candidate::Candidate;
use super::opcode::Table;
use crate::lint::lint;
use crate::opcodes::Opcodes;
use crate::optimiser::interpreters;

const FILE: &str = "<suggested>";

pub struct Trial<'a, O: Opcodes> {
    opcodes: O,
    base: &'a RuleSet,
    /// The base without its rules, which are slow to copy.
    declarations: RuleSet,
    /// The index of the pass.
    pass: usize,
    options: &'a [i64],
    /// Whether inexact rules are off, so that an inexact candidate saves nothing.
    is_exact: bool,
    inputs: Vec<O::Function>,
}

/// The corpus under some rules.
pub struct Results<F> {
    /// Each function after the pass.
    pub functions: Vec<F>,
    /// Its cost after the last pass.
    pub costs: Vec<usize>,
}

impl<F> Results<F> {
    pub fn cost(&self) -> usize {
        self.costs.iter().sum()
    }
}

impl<'a, O: Opcodes> Trial<'a, O> {
    pub fn new(
        opcodes: O,
        base: &'a RuleSet,
        pass: usize,
        options: &'a [i64],
        is_exact: bool,
        inputs: Vec<O::Function>,
    ) -> Self {
        let mut declarations = base.clone();
        declarations.passes.clear();
        Trial { opcodes, base, declarations, pass, options, is_exact, inputs }
    }

    /// The candidates as a file of their own, unless that has an error.
    pub fn alone(&self, candidates: &[&Candidate<'_>]) -> Option<Checked> {
        let text: String = candidates.iter().map(|candidate| format!("{candidate}\n")).collect();
        let checked = rules_dsl::check(&Embedded(&[(FILE, &text)]), FILE.as_ref(), Some(&self.declarations)).ok()?;
        Some(checked).filter(|checked| checked.errors().next().is_none())
    }

    /// The base with the candidates added. A prelude keeps its numbering, so the base's rules mean the same there.
    fn added(&self, candidates: &[&Candidate<'_>]) -> Option<Checked> {
        let mut checked = self.alone(candidates)?;
        let own = std::mem::replace(&mut checked.set.passes, self.base.passes.clone());
        checked.set.passes[self.pass].rules.extend(own.into_iter().flat_map(|pass| pass.rules));
        Some(checked)
    }

    fn driver(&self) -> Driver {
        Driver::new().exact(self.is_exact)
    }

    /// `None` if the rules do not settle on one of these inputs.
    fn run_on(&self, candidates: &[&Candidate<'_>], inputs: &[&O::Function]) -> Option<Results<O::Function>> {
        let checked = self.added(candidates)?;
        let passes = interpreters(self.opcodes, &checked.set, &[], self.options).ok()?;
        let (until, after) = passes.split_at(self.pass + 1);
        let run = |driver: &mut Driver, &input: &&O::Function| {
            let mut function = input.clone();
            driver.run(&mut function, until).ok()?;
            let mut finished = function.clone();
            driver.run(&mut finished, after).ok()?;
            Some((function, self.opcodes.cost(&finished)))
        };
        let results: Option<Vec<_>> = inputs.par_iter().map_init(|| self.driver(), run).collect();
        let (functions, costs) = results?.into_iter().unzip();
        Some(Results { functions, costs })
    }

    pub fn run(&self, candidates: &[&Candidate<'_>]) -> Option<Results<O::Function>> {
        self.run_on(candidates, &Vec::from_iter(&self.inputs))
    }

    /// What one more candidate saves in the functions where it matches. `None` if it then does not settle.
    ///
    /// It goes on from the `results`, which is far quicker than from the inputs. So this is an estimate: in a whole run
    /// the candidate may fire before another rule does.
    pub fn saving<'c>(
        &self,
        table: &'c Table<'c>,
        kept: &[&Candidate<'c>],
        results: &Results<O::Function>,
        candidate: &Candidate<'c>,
    ) -> Option<usize> {
        let Some(checked) = self.alone(&[candidate]) else { return Some(0) };
        let Ok(pass) = interpreters(self.opcodes, &checked.set, &[], self.options) else { return Some(0) };
        let (ops, mut driver) = (Vec::from_iter(candidate.search.ops()), self.driver());
        let matches = |&index: &usize| {
            let function = &results.functions[index];
            let has_ops = ops.iter().all(|&wanted| table.ops_in(function).any(|op| op == wanted));
            has_ops && driver.run(&mut function.clone(), &pass) != Ok(false)
        };
        let affected: Vec<usize> = (0..self.inputs.len()).filter(matches).collect();
        if affected.is_empty() {
            return Some(0);
        }
        let before: usize = affected.iter().map(|&index| results.costs[index]).sum();
        let functions = Vec::from_iter(affected.iter().map(|&index| &results.functions[index]));
        Some(before.saturating_sub(self.run_on(&[kept, &[candidate]].concat(), &functions)?.cost()))
    }

    /// Whether the lint finds a loop through one of the candidates, under any options.
    pub fn has_loop(&self, candidates: &[&Candidate<'_>]) -> io::Result<bool> {
        let Some(mut checked) = self.added(candidates) else { return Ok(false) };
        checked.set.passes = vec![checked.set.passes.swap_remove(self.pass)];
        lint(&mut checked)?;
        let loops = checked.diagnostics.iter().filter(|diagnostic| diagnostic.code == "rewrite-loop");
        let mut steps = loops.flat_map(|found| &found.labels);
        Ok(steps.any(|(span, _)| checked.set.sources.file(span.file).path.as_os_str() == FILE))
    }
}
