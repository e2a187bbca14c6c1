//! Checks every file under `rules/`, even one that no pass includes.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;
use std::process::ExitCode;

use nir_library::FILES;
use rules_dsl::{Checked, Embedded};

fn main() -> io::Result<ExitCode> {
    println!("cargo::rerun-if-changed=build.rs");
    let standard = rules_dsl::check(&Embedded(FILES), "rules/standard.rules".as_ref(), None)?;
    // A file's errors come again with each file that includes it.
    let mut errors: BTreeSet<String> = rendered_errors(&standard).collect();
    for path in FILES.iter().map(|(path, _)| Path::new(path)) {
        if standard.set.sources.files().all(|file| file.path != path) {
            errors.extend(rendered_errors(&rules_dsl::check(&Embedded(FILES), path, Some(&standard.set))?));
        }
    }
    errors.iter().for_each(|error| eprintln!("{error}\n"));
    Ok(if errors.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn rendered_errors(checked: &Checked) -> impl Iterator<Item = String> {
    checked.errors().map(|error| error.render(&checked.set.sources, false))
}
