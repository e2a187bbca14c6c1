//! `nir-rules import`.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;

use nir_import::{MesaFile, Settings, Zeros};

use crate::files::python::{PythonOptions, record, show};
use crate::files::{Inputs, STANDARD};
use crate::output::failure::Outcome;

#[derive(clap::Args)]
pub struct Arguments {
    /// The rule file. It is executed by `python3`, so import only what you trust
    #[arg(value_name = "FILE.py")]
    file: PathBuf,
    /// Write to this file; `-` is standard output
    #[arg(short, long, value_name = "OUT.rules")]
    output: Option<PathBuf>,
    #[command(flatten)]
    python: PythonOptions,
    /// Which constants a float zero in a search matches [default: as in the file's own Mesa]
    #[arg(long, value_enum)]
    zeros: Option<Zeros>,
    /// Keep rules that `check` refuses as comments, and go on. This is the default
    #[arg(long)]
    skip_refused: bool,
    /// Write nothing if `check` refuses a rule
    #[arg(long, conflicts_with = "skip_refused")]
    strict: bool,
    /// Arguments for the file, besides its import path and its outputs, which are supplied
    #[arg(last = true, value_name = "ARGUMENT")]
    arguments: Vec<OsString>,
}

pub fn run(arguments: &Arguments) -> Outcome {
    let PythonOptions { import_path, meanings } = &arguments.python;
    let file = MesaFile::open(&arguments.file, import_path.as_deref())?;
    let inputs = Inputs::default().files(file.inputs()).files(meanings);
    // What else the file reads is known only once it has run. A clash that is plain now spares that run.
    inputs.check(arguments.output.as_deref())?;
    let record = record(&file, &arguments.arguments)?;
    let output = inputs.files(&record.inputs).output(arguments.output.as_deref())?;
    let (zeros, meanings, skips_refused) = (arguments.zeros, meanings.as_deref(), !arguments.strict);
    let settings = Settings { prelude: &STANDARD, zeros, meanings, skips_refused, lint: nir_workbench::lint };
    let import = file.convert(&record, &settings)?;
    show(&import.refusals)?;
    output.write(|out| out.write_all(import.text.as_bytes()))?;
    Ok(io::stderr().write_all(import.summary.as_bytes())?)
}
