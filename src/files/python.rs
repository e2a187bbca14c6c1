//! Mesa's Python files, for every command that reads rules.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use nir_import::{Error, MesaFile, Record, Refusals, Settings};
use rules_dsl::Checked;

use super::STANDARD;
use super::interrupt::{Guarded, run_guarded};
use crate::output::diagnostics::{self, FindingFormat};
use crate::output::failure::{Failure, Outcome, show_error};

/// How to read a `.py` file.
#[derive(Clone, Default, clap::Args)]
pub struct PythonOptions {
    /// Mesa's `src/compiler/nir`, for the opcodes of a `.py` file [default: found from the file]
    #[arg(short = 'p', long, value_name = "DIRECTORY")]
    pub import_path: Option<PathBuf>,
    /// Declarations that give a meaning to the C conditions and opcodes of a `.py` file
    #[arg(long, value_name = "FILE.rules")]
    pub meanings: Option<PathBuf>,
}

/// What a command does with rules.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Prove,
    /// It runs them, or looks for loops, and so must know which passes of a `.py` file run only once.
    Run,
}

impl PythonOptions {
    /// The rules of a file, with each place a line of it.
    pub fn read(&self, path: &Path, purpose: Purpose) -> Outcome<Checked> {
        let file = MesaFile::open(path, self.import_path.as_deref())?;
        let lint = if purpose == Purpose::Run { nir_workbench::lint } else { |_: &mut Checked| Ok(()) };
        let meanings = self.meanings.as_deref();
        let settings = Settings { prelude: &STANDARD, zeros: None, meanings, skips_refused: true, lint };
        let (checked, differences) = file.check(&record(&file, &[])?, &settings)?;
        for difference in differences.iter().filter(|_| purpose == Purpose::Prove) {
            diagnostics::show_once(format!("note: in this tree {difference}"))?;
        }
        Ok(checked)
    }

    /// These options for an older version of the file `new`, which may be a copy outside of any tree.
    pub fn for_base(&self, base: &Path, new: &Path) -> PythonOptions {
        let tree_of = |path| MesaFile::open(path, None).ok()?.nir_directory().map(Path::to_owned);
        PythonOptions {
            import_path: tree_of(base).or(self.import_path.clone()).or_else(|| tree_of(new)),
            ..self.clone()
        }
    }
}

/// Runs the file, so that an interruption leaves neither Python nor its folder behind.
pub fn record(file: &MesaFile, arguments: &[OsString]) -> Outcome<Record> {
    let scratch =
        Guarded::new(tempfile::tempdir).map_err(|error| Failure::cannot("write in", &std::env::temp_dir(), &error))?;
    let mut python = scratch.with(|scratch| file.recorder(scratch.path()))?;
    let status = run_guarded(python.args(arguments))
        .map_err(|error| Failure::cannot("run", Path::new(python.get_program()), &error))?;
    let folder = scratch.with(|scratch| scratch.path().to_owned());
    Ok(file.read_record(&folder, status)?)
}

pub fn show(Refusals { diagnostics, sources }: &Refusals) -> io::Result<()> {
    diagnostics.iter().try_for_each(|refusal| diagnostics::show(refusal, sources, FindingFormat::Text))
}

/// Faults of the file are shown at once.
impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        match error {
            Error::Faults(faults) => faults.iter().for_each(|fault| show_error(&fault.to_string())),
            Error::Refused(refusals) => match show(&refusals) {
                Ok(()) => show_error("nothing is written; without `--strict` such rules are kept as comments"),
                Err(error) => return error.into(),
            },
            Error::Io { .. } | Error::Unfinished(..) => return Failure::error(error),
        }
        Failure::Findings
    }
}
