//! `nir-rules import`.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;

use nir_import::{MesaFile, Settings, Zeros};

use crate::files::python::{record, show};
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
