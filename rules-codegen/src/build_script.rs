//! The way in from `build.rs`.

use std::ffi::OsStr;
use std::path::Path;
use std::{fmt, fs};

use proc_macro2::Span;

use crate::arguments::Arguments;
use crate::invocation::Invocation;
use crate::pretty;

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
/// script again when a rule file changes.
pub fn build(arguments: &str, output: impl AsRef<Path>) -> Result<(), BuildError> {
    let refuse = |error: syn::Error| BuildError(format!("error: {error}"));
    let arguments: Arguments = syn::parse_str(arguments).map_err(refuse)?;
    let Invocation { mut tokens, errors, needs, sources, read, .. } =
        Invocation::new(&arguments, None).map_err(refuse)?;
    arguments.variable.iter().try_for_each(|name| watch("rerun-if-env-changed", name.as_ref()))?;
    read.iter().try_for_each(|path| watch("rerun-if-changed", path.as_ref()))?;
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

fn watch(instruction: &str, name: &OsStr) -> Result<(), BuildError> {
    // Cargo would take what follows a line break for another instruction.
    let Some(name) = name.to_str().filter(|name| !name.contains(['\n', '\r'])) else {
        return Err(BuildError(format!("error: Cargo cannot watch anything with the name {name:?}")));
    };
    println!("cargo::{instruction}={name}");
    Ok(())
}
