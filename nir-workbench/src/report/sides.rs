//! Running the sides of a comparison on the functions of a shader.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use nir_core::Driver;
use rayon::prelude::*;
use rules_runtime::internal::{AnyIr, Printable};

use super::program::{Measured, Program, ProgramId, RuleUse};
use crate::backend::{Backend, RunError};
use crate::opcodes::Opcodes;
use crate::optimiser::Optimiser;

/// One configuration of a comparison.
pub struct Side<'a, O: Opcodes> {
    /// Names the side in an error.
    pub label: String,
    /// Its passes.
    pub optimiser: Optimiser<'a, O>,
    /// What selects instructions after them, if the comparison is for a target.
    pub backend: Option<Backend<'a, O>>,
    /// Whether inexact rules are off.
    pub is_exact: bool,
}

/// What the new sides are measured against.
pub enum Base<'a, O: Opcodes> {
    /// The functions as they are. For a target, the first new side selects their instructions.
    Input,
    /// Another configuration.
    Optimised(Box<Side<'a, O>>),
    /// An earlier run. The caller fills in [`Program::before`].
    Saved,
}

/// A base, and the configurations that are compared with it.
pub struct Comparison<'a, O: Opcodes> {
    /// What the functions are over, on all sides.
    pub opcodes: O,
    /// Gives [`Program::before`].
    pub base: Base<'a, O>,
    /// Gives [`Program::after`].
    pub new: Vec<Side<'a, O>>,
    /// Whether the base's results have their text.
    pub keeps_base_text: bool,
    /// Whether the results of the new sides have theirs.
    pub keeps_new_text: bool,
}

/// The rules of one side reach no fixed point on a program, or its target cannot hold a value.
#[derive(Debug, thiserror::Error)]
#[error("{program}, on {side}: {error}")]
pub struct Unsettled {
    /// The program.
    pub program: ProgramId,
    /// The label of the side.
    pub side: String,
    /// Which of the two it is.
    pub error: RunError,
}

impl<'a, O: Opcodes + 'a> Comparison<'a, O> {
    /// Runs all sides on the functions of one shader, in the current pool of `rayon`. Calls `progress` after each.
    pub fn run(
        &self,
        shader: &str,
        functions: Vec<O::Function>,
        progress: impl Fn() + Sync,
    ) -> (Vec<Program>, Vec<Unsettled>) {
        let mut seen = HashMap::new();
        let id = |function| {
            let name = O::Function::name(function);
            let occurrence = *seen.entry(name).and_modify(|count| *count += 1).or_insert(1);
            ProgramId { file: shader.to_owned(), name: name.to_owned(), occurrence }
        };
        let ids: Vec<ProgramId> = functions.iter().map(id).collect();
        let results = functions.into_par_iter().zip(ids).map_init(Driver::new, |driver, (function, id)| {
            let mut loops = Vec::new();
            let program = self.program(id, &function, driver, &mut loops);
            progress();
            (program, loops)
        });
        let (programs, loops): (Vec<_>, Vec<_>) = results.unzip();
        (programs, loops.into_iter().flatten().collect())
    }

    fn program(&self, id: ProgramId, input: &O::Function, driver: &mut Driver, loops: &mut Vec<Unsettled>) -> Program {
        let mut measure = |label: &str, side: &Side<'a, O>, runs_passes: bool, keeps_text: bool| {
            let mut function = input.clone();
            *driver = std::mem::take(driver).exact(side.is_exact);
            let settled = if runs_passes { side.optimiser.run(driver, &mut function, None) } else { Ok(false) };
            let measured = settled.map_err(RunError::from).and_then(|_| self.measure(side, &function, keeps_text));
            measured.map_err(|error| loops.push(Unsettled { program: id.clone(), side: label.to_owned(), error })).ok()
        };
        let before = match &self.base {
            Base::Input => self.new.first().and_then(|side| measure("the base", side, false, self.keeps_base_text)),
            Base::Optimised(side) => measure(&side.label, side, true, self.keeps_base_text),
            Base::Saved => None,
        };
        let after = self.new.iter().map(|side| measure(&side.label, side, true, self.keeps_new_text)).collect();
        Program { id, input_values: input.value_count(), before, after }
    }

    fn measure(&self, side: &Side<'a, O>, function: &O::Function, keeps_text: bool) -> Result<Measured, RunError> {
        let mut covers = BTreeMap::<String, RuleUse>::new();
        let Some(backend) = &side.backend else {
            // Values keep their numbers, so that an instruction that no rule touched reads the same on both sides.
            let text = if keeps_text { format!("{function:#}") } else { String::new() };
            return Ok(Measured { cost: self.opcodes.cost(function) as u32, covers, text });
        };
        let (assembly, rules) = backend.assemble_counting(function, side.is_exact)?;
        for (rule, count) in rules.into_iter().counts() {
            let ((text, cost), count) = (backend.describe(rule), count as u32);
            let used = covers.entry(text).or_default();
            (used.count, used.cost) = (used.count + count, used.cost.saturating_add(cost.saturating_mul(count)));
        }
        let text = if keeps_text { assembly.text } else { String::new() };
        Ok(Measured { cost: assembly.cost.try_into().unwrap_or(u32::MAX), covers, text })
    }
}
