//! The shaders that a question is asked of.

use std::fmt::Display;
use std::path::PathBuf;

use nir_core::Driver;
use nir_workbench::Opcodes;
use rayon::prelude::*;
use rules_runtime::internal::Printable;

use crate::files::batch::{Batch, Jobs};
use crate::files::walk::{self, Shader};
use crate::files::{Inputs, View};
use crate::output::failure::{Failure, Outcome};

#[derive(clap::Args)]
pub struct Corpus {
    /// Shaders, or folders of them
    #[arg(required = true, value_name = "SHADER")]
    paths: Vec<PathBuf>,
    /// Set an option; a boolean without a value is switched on
    #[arg(long = "set", value_name = "OPTION[=VALUE]")]
    pub settings: Vec<String>,
    /// Switch all inexact (`~`) rules off
    #[arg(long)]
    pub exact: bool,
    #[command(flatten)]
    view: View,
    #[command(flatten)]
    pub jobs: Jobs,
}

/// How a walk over a corpus went.
pub struct Walked {
    /// How many functions gave a result.
    pub functions: u64,
    /// The gravest failure, which has been shown.
    pub outcome: Outcome,
}

impl Corpus {
    pub fn inputs(&self) -> Inputs<'_> {
        Inputs::default().shaders(&self.paths)
    }

    /// Does `work` for each function on all cores, and hands the results to `take` in order. A file that cannot be
    /// read or a function that `work` fails on is reported, and the others are still done.
    pub fn each_function<O: Opcodes, T: Send, E: Display>(
        &self,
        opcodes: O,
        work: impl Fn(&mut Driver, &Shader, O::Function) -> Result<T, E> + Sync,
        mut take: impl FnMut(T),
    ) -> Outcome<Walked> {
        let mut batch = Batch::new(&self.jobs)?;
        batch.show_progress(walk::in_name_order(&self.paths));
        let on_file = |shader: Shader| {
            let on_function = |driver: &mut Driver, function: O::Function| {
                batch.count_function();
                let name = function.name().to_owned();
                work(driver, &shader, function)
                    .map_err(|fault| Failure::Finding(format!("{}: in @{name}, {fault}", shader.path.display())))
            };
            let driver = || Driver::new().exact(self.exact);
            Ok(self.view.read(opcodes, &shader.path)?.into_par_iter().map_init(driver, on_function).collect::<Vec<_>>())
        };
        let (mut functions, mut outcome) = (0, Ok(()));
        batch.run(walk::in_name_order(&self.paths), on_file, |results| {
            for result in results.unwrap_or_else(|failure| vec![Err(failure)]) {
                functions += u64::from(result.is_ok());
                result.map_or_else(|failure| batch.record(failure, &mut outcome), &mut take);
            }
            Ok(())
        })?;
        match outcome {
            // An answer about nothing would only mislead, and replace a file that had one.
            Err(failure) if functions == 0 => Err(failure),
            outcome => Ok(Walked { functions, outcome }),
        }
    }
}
