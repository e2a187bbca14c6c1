//! `nir-rules fmt`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use rules_dsl::{Disk, Files};
use rules_ide::{Diagnosed, changed_lines, format};

use crate::files;
use crate::output::diagnostics::{self, FindingFormat};
use crate::output::failure::{Failure, Outcome};

#[derive(clap::Args)]
pub struct Arguments {
    /// The `.rules` files. With `-`, standard input is formatted to standard output
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Write nothing; show what would change, and fail if anything would
    #[arg(long)]
    check: bool,
}

pub fn run(arguments: &Arguments) -> Outcome {
    let mut gravest = Ok(());
    for path in &arguments.files {
        match format_file(path, arguments.check) {
            Err(Failure::ClosedPipe) => return Err(Failure::ClosedPipe),
            outcome => outcome.unwrap_or_else(|failure| failure.record(&mut gravest)),
        }
    }
    gravest
}

fn format_file(path: &Path, only_checks: bool) -> Outcome {
    let file = Some(path).filter(|path| *path != Path::new("-"));
    let text = file.map_or_else(|| Disk::read_stream(io::stdin()), |file| Disk::default().read(file));
    let text = text.map_err(|error| Failure::cannot("read", path, &error))?;
    match format(path, &text).map_err(|error| Failure::cannot("format", path, &error))? {
        Err(Diagnosed { sources, diagnostics: errors }) => {
            errors.iter().try_for_each(|error| diagnostics::show(error, &sources, FindingFormat::Text))?;
            Err(Failure::Findings)
        }
        Ok(formatted) if formatted == text && (only_checks || file.is_some()) => Ok(()),
        Ok(formatted) if only_checks => {
            files::print(|out| write_changes(out, path, &text, &formatted))?;
            Err(Failure::Findings)
        }
        Ok(formatted) if file.is_some() => files::replace(path, |out| out.write_all(formatted.as_bytes())),
        Ok(formatted) => files::print(|out| out.write_all(formatted.as_bytes())),
    }
}

fn write_changes(out: &mut dyn Write, path: &Path, before: &str, after: &str) -> io::Result<()> {
    let [old, new] = [before, after].map(|text| text.lines().collect::<Vec<_>>());
    for hunk in changed_lines(before, after) {
        writeln!(out, "{}:{}: not formatted", files::shown(path), hunk.before.start + 1)?;
        for (mark, lines, range) in [('-', &old, hunk.before), ('+', &new, hunk.after)] {
            let mut lines = lines[range.start as usize..range.end as usize].iter();
            lines.try_for_each(|line| writeln!(out, "{mark}{}", files::printable(line)))?;
        }
    }
    Ok(())
}
