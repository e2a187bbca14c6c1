//! `nir-rules import`.
//!
//! Python runs the file and records its passes. Each rule is then adapted where Mesa's matcher and ours differ, what
//! the rules need is declared, and the text is checked like any other.

mod c;
mod change;
mod declarations;
mod document;
mod grammar;
mod guard;
mod options;
mod python;
mod rule;
mod summary;
mod term;
mod tree;

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use rules_dsl::{Disk, Files, Severity};

use self::document::{Document, place};
use self::rule::Zeros;
use crate::files::Inputs;
use crate::output::diagnostics::{self, Format};
use crate::output::failure::{Failure, Outcome, show_error};

/// What diagnostics call the text before it is written.
const DRAFT: &str = "<imported>";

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
    let Arguments { file, output, .. } = arguments;
    let whole_path = readable(file)?;
    let nir_directory = match &arguments.import_path {
        Some(directory) => readable(&directory.join(tree::OPCODES_FILE))?.parent().map(Path::to_owned),
        None => tree::nir_directory(&whole_path),
    };
    let inputs = Inputs::default().files([file]).files(nir_directory.iter().flat_map(|it| tree::files(it)));
    // What else the file reads is known only once it has run. A clash that is plain now spares that run.
    inputs.check(output.as_deref())?;
    let record = python::run(file, nir_directory.as_deref(), &arguments.arguments)?.map_err(exception_failure)?;
    let output = inputs.files(&record.inputs).output(output.as_deref())?;
    let zeros = arguments.zeros.unwrap_or_else(|| tree::zeros(nir_directory.as_deref(), &record));
    let mut document = Document::new(&record, file, zeros).map_err(|faults| {
        faults
            .iter()
            .for_each(|fault| show_error(&format!("{}: {}", place(file.display(), fault.line), fault.message)));
        Failure::Findings
    })?;
    check(&mut document, arguments, nir_directory.is_some())?;
    let mut draft = document.draft(DRAFT);
    crate::commands::check::lint(&mut draft.checked).map_err(|error| Failure::cannot("lint", file, &error))?;
    document.find_single_sweeps(&draft);
    output.write(|out| out.write_all(document.text().0.as_bytes()))?;
    Ok(summary::write(&mut io::stderr(), &document)?)
}

fn exception_failure(exception: python::Exception) -> Failure {
    let file = Path::new(&exception.file);
    if exception.is_undecodable
        && let Err(error) = Disk::default().read(file)
    {
        return Failure::cannot("read", file, &error);
    }
    show_error(&format!("{}: {}", place(file.display(), exception.line), exception.message));
    Failure::Findings
}

/// Makes the adaptations that need checked rules, and shows what is refused.
fn check(document: &mut Document<'_>, arguments: &Arguments, knows_opcodes: bool) -> Outcome {
    let draft = document.draft(DRAFT);
    document.narrow_searches(&draft);
    let mut outcome = Ok(());
    for mut refusal in document.leave_out_refused(&draft, &arguments.file, arguments.skip_refused) {
        if refusal.code == "unknown-opcode" && !knows_opcodes {
            refusal
                .notes
                .push(format!("a new opcode needs Mesa's `{}`; name its directory with `-p`", tree::OPCODES_FILE));
        }
        if refusal.severity == Severity::Error {
            outcome = Err(Failure::Findings);
        }
        diagnostics::show(&refusal, &draft.checked.set.sources, Format::Text)?;
    }
    outcome.inspect_err(|_| show_error("nothing is written; `--skip-refused` keeps such rules as comments"))
}

/// The canonical path of a file that can be read.
fn readable(path: &Path) -> Outcome<PathBuf> {
    let whole = File::open(path).and_then(|mut file| file.read(&mut [0])).and_then(|_| path.canonicalize());
    whole.map_err(|error| Failure::cannot("read", path, &error))
}
