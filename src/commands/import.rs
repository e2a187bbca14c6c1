//! `nir-rules import`.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use nir_import::{Error, MesaFile, Record, Refusals, Settings, Zeros};

use crate::files::interrupt::{Guarded, run_guarded};
use crate::files::{Inputs, STANDARD};
use crate::output::diagnostics::{self, FindingFormat};
use crate::output::failure::{Failure, Outcome, show_error};

#[derive(clap::Args)]
pub struct Arguments {
    /// The rule file. It is executed by `python3`, so import only what you trust
    #[arg(value_name = "FILE.py")]
    file: PathBuf,
    /// Write to this file; `-` is standard output
    #[arg(short, long, value_name = "OUT.rules")]
    output: Option<PathBuf>,
    /// Mesa's `src/compiler/nir`, for the signatures of opcodes [default: found from the file]
    #[arg(short = 'p', long, value_name = "DIRECTORY")]
    import_path: Option<PathBuf>,
    /// Which constants a float zero in a search matches [default: as in the file's own Mesa]
    #[arg(long, value_enum)]
    zeros: Option<Zeros>,
    /// Keep rules that `check` refuses as comments, and go on
    #[arg(long)]
    skip_refused: bool,
    /// Arguments for the file, besides its import path and its outputs, which are supplied
    #[arg(last = true, value_name = "ARGUMENT")]
    arguments: Vec<OsString>,
}

pub fn run(arguments: &Arguments) -> Outcome {
    let file = MesaFile::open(&arguments.file, arguments.import_path.as_deref())?;
    let inputs = Inputs::default().files(file.inputs());
    // What else the file reads is known only once it has run. A clash that is plain now spares that run.
    inputs.check(arguments.output.as_deref())?;
    let record = record(&file, &arguments.arguments)?;
    let output = inputs.files(&record.inputs).output(arguments.output.as_deref())?;
    let Arguments { zeros, skip_refused: skips_refused, .. } = *arguments;
    let import =
        file.convert(&record, &Settings { prelude: &STANDARD, zeros, skips_refused, lint: nir_workbench::lint })?;
    show(&import.refusals)?;
    output.write(|out| out.write_all(import.text.as_bytes()))?;
    Ok(io::stderr().write_all(import.summary.as_bytes())?)
}

/// Runs the file, so that an interruption leaves neither Python nor its folder behind.
fn record(file: &MesaFile, arguments: &[OsString]) -> Outcome<Record> {
    let scratch =
        Guarded::new(tempfile::tempdir).map_err(|error| Failure::cannot("write in", &std::env::temp_dir(), &error))?;
    let mut python = scratch.with(|scratch| file.recorder(scratch.path()))?;
    let status = run_guarded(python.args(arguments))
        .map_err(|error| Failure::cannot("run", Path::new(python.get_program()), &error))?;
    let folder = scratch.with(|scratch| scratch.path().to_owned());
    Ok(file.read_record(&folder, status)?)
}

fn show(Refusals { diagnostics, sources }: &Refusals) -> io::Result<()> {
    diagnostics.iter().try_for_each(|refusal| diagnostics::show(refusal, sources, FindingFormat::Text))
}

/// Faults of the file are shown at once.
impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        match error {
            Error::Faults(faults) => faults.iter().for_each(|fault| show_error(&fault.to_string())),
            Error::Refused(refusals) => match show(&refusals) {
                Ok(()) => show_error("nothing is written; `--skip-refused` keeps such rules as comments"),
                Err(error) => return error.into(),
            },
            Error::Io { .. } | Error::Unfinished(..) => return Failure::error(error),
        }
        Failure::Findings
    }
}
