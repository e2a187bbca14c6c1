//! Running the sides of a comparison on the functions of a shader.

use std::collections::HashMap;

use nir_core::{Driver, RewriteLoop};
use rayon::prelude::*;
use rules_runtime::internal::{AnyIr, Printable};

use super::program::{Measured, Program, ProgramId};
use crate::opcodes::Opcodes;
use crate::optimiser::Optimiser;

/// One configuration of a comparison.
pub struct Side<'a, O: Opcodes> {
    /// Names the side in an error.
    pub label: String,
    /// Its passes.
    pub optimiser: Optimiser<'a, O>,
    /// Whether inexact rules are off.
    pub is_exact: bool,
}

/// What the new sides are measured against.
pub enum Base<'a, O: Opcodes> {
    /// The functions as they are.
    Input,
    /// Another configuration.
    Optimised(Side<'a, O>),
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

/// The rules of one side reach no fixed point on a program.
#[derive(Debug, thiserror::Error)]
#[error("{program}, on {side}: {error}")]
pub struct Unsettled {
    /// The program.
    pub program: ProgramId,
    /// The label of the side.
    pub side: String,
    /// The rules that go on firing.
    pub error: RewriteLoop,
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
        let mut run = |side: &Side<'a, O>, keeps_text: bool| {
            let mut function = input.clone();
            *driver = std::mem::take(driver).exact(side.is_exact);
            let settled = side.optimiser.run(driver, &mut function, None);
            settled
                .map_err(|error| loops.push(Unsettled { program: id.clone(), side: side.label.clone(), error }))
                .ok()?;
            Some(self.measure(&function, keeps_text))
        };
        let before = match &self.base {
            Base::Input => Some(self.measure(input, self.keeps_base_text)),
            Base::Optimised(side) => run(side, self.keeps_base_text),
            Base::Saved => None,
        };
        let after = self.new.iter().map(|side| run(side, self.keeps_new_text)).collect();
        Program { id, input_values: input.value_count(), before, after }
    }

    fn measure(&self, function: &O::Function, keeps_text: bool) -> Measured {
        // Values keep their numbers, so that an instruction that no rule touched reads the same on both sides.
        Measured {
            cost: self.opcodes.cost(function) as u32,
            text: if keeps_text { format!("{function:#}") } else { String::new() },
        }
    }
}
