//! The way in from `build.rs`.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fmt, fs};

use proc_macro2::Span;

use super::{Arguments, Invocation, crate_root};
use crate::rust::pretty;

/// Why rules were not compiled. Both `Display` and `Debug` give the errors as rustc would show them.
#[derive(Clone, PartialEq, Eq)]
pub struct BuildError(String);

impl fmt::Display for BuildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl fmt::Debug for BuildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the rules were not compiled\n{self}")
    }
}

impl std::error::Error for BuildError {}

/// Checks rules and writes formatted Rust to `output`, a path from Cargo's `OUT_DIR`.
///
/// `arguments` are those of the macro `rules!`, and the file defines what the macro would. Cargo is told to run the
/// script again when a rule file or a manifest changes, and shows each slip of the pen in the rules as a warning.
pub fn build(arguments: &str, output: impl AsRef<Path>) -> Result<(), BuildError> {
    let refuse = |error: syn::Error| BuildError(format!("error: {error}"));
    let arguments: Arguments = syn::parse_str(arguments).map_err(refuse)?;
    let Invocation { mut tokens, errors, warnings, needs, sources, read, .. } =
        Invocation::new(&arguments, None).map_err(refuse)?;
    arguments.variable.iter().try_for_each(|name| watch("rerun-if-env-changed", name.as_ref()))?;
    read.into_iter().chain(manifests()).try_for_each(|path| watch("rerun-if-changed", path.as_ref()))?;
    for warning in &warnings {
        // Cargo takes a warning a line at a time, and puts the word before each.
        let rendered = warning.render(&sources, false);
        rendered.trim_start_matches("warning").lines().for_each(|line| println!("cargo::warning={line}"));
    }
    if !errors.is_empty() {
        let rendered: Vec<String> = errors.iter().map(|error| error.render(&sources, false)).collect();
        return Err(BuildError(rendered.join("\n\n")));
    }
    let span = Span::call_site();
    tokens.extend(needs.iter().map(|need| need.assertion(&need.error.render(&sources, false), span, span)));
    let path = Path::new(&std::env::var_os("OUT_DIR").unwrap_or_default()).join(output);
    fs::write(&path, pretty(tokens))
        .map_err(|error| BuildError(format!("error: cannot write `{}`: {error}", path.display())))
}

/// The crate's manifest and its workspace's. The generated code names our crates as these do.
fn manifests() -> Vec<PathBuf> {
    let own = crate_root().join("Cargo.toml");
    let workspace = std::env::var_os("CARGO").and_then(|cargo| {
        let mut locate = Command::new(cargo);
        locate.args(["locate-project", "--workspace", "--message-format=plain", "--manifest-path"]).arg(&own);
        Some(PathBuf::from(String::from_utf8(locate.output().ok()?.stdout).ok()?.trim_end()))
    });
    let workspace = workspace.filter(|workspace| *workspace != own);
    // Cargo would run the script at every build for a file that is missing.
    [own].into_iter().chain(workspace).filter(|manifest| manifest.is_file()).collect()
}

fn watch(instruction: &str, name: &OsStr) -> Result<(), BuildError> {
    // Cargo would take what follows a line break for another instruction.
    let Some(name) = name.to_str().filter(|name| !name.contains(['\n', '\r'])) else {
        return Err(BuildError(format!("error: Cargo cannot watch anything with the name {name:?}")));
    };
    println!("cargo::{instruction}={name}");
    Ok(())
}
