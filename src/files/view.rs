//! What is done to a shader before any rule sees it.

use std::path::Path;

use nir_core::Function;
use nir_spirv::Module;
use nir_workbench::{Nir, Opcodes};

use super::{Contents, shown, spirv_message};
use crate::output::failure::{Failure, Outcome};

/// By default, the functions are taken as the file has them.
#[derive(Clone, Copy, Default, PartialEq, Eq, clap::Args)]
pub struct View {
    /// Read each entry point of a SPIR-V module as one function, with its calls inlined
    #[arg(long)]
    inline: bool,
    /// Inline, and split vector arithmetic into one instruction for each lane, as a scalar back end does
    #[arg(long, alias = "scalarize")]
    scalarise: bool,
    /// Keep only each function's arithmetic, as one block; all else becomes inputs and outputs
    #[arg(long)]
    straight_line: bool,
}

impl View {
    /// The flags that make a difference, without their dashes.
    pub fn flags(self) -> Vec<String> {
        let all = [
            (self.inline && !self.scalarise, "inline"),
            (self.scalarise, "scalarise"),
            (self.straight_line, "straight-line"),
        ];
        all.into_iter().filter(|&(is_set, _)| is_set).map(|(_, name)| name.to_owned()).collect()
    }

    /// The functions of a shader file.
    pub fn read<O: Opcodes>(self, opcodes: O, path: &Path) -> Outcome<Vec<O::Function>> {
        let functions = if self.scalarise || self.straight_line {
            match Contents::read(Nir, path).map_err(|failure| self.with_cause(failure, opcodes, path))? {
                Contents::Text(functions) => functions,
                Contents::Spirv(module) => self.lift(&module, path)?,
            }
        } else {
            match Contents::read(opcodes, path)? {
                Contents::Text(functions) => return Ok(functions),
                Contents::Spirv(module) => self.lift(&module, path)?,
            }
        };
        let converted = functions.into_iter().map(|function| opcodes.convert(self.reshape(function)));
        converted.collect::<Result<_, _>>().map_err(|cause| Failure::Error(format!("{}: {cause}", shown(path))))
    }

    fn lift(self, module: &Module, path: &Path) -> Outcome<Vec<Function>> {
        let lifted = if self.inline || self.scalarise { module.inlined_functions() } else { module.functions() };
        lifted.map_err(|error| Failure::Error(spirv_message(path, &error)))
    }

    fn reshape(self, function: Function) -> Function {
        let function = if self.scalarise { function.scalarised() } else { function };
        if self.straight_line { function.straight_line() } else { function }
    }

    /// Says why a text was refused, if it is fine over the rules' own opcodes. A pipe cannot be read again.
    fn with_cause(self, failure: Failure, opcodes: impl Opcodes, path: &Path) -> Failure {
        match failure {
            Failure::Error(message) if path.is_file() && Contents::read(opcodes, path).is_ok() => {
                let flag = if self.scalarise { "scalarise" } else { "straight-line" };
                Failure::Error(format!("{message}; `--{flag}` takes only NIR's opcodes"))
            }
            failure => failure,
        }
    }
}
