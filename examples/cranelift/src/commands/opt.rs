//! `opt`: each function after the rules.

use std::io::{self, Write};
use std::path::PathBuf;

use cranelift_codegen::ir::Function;
use cranelift_rules::Optimiser;

use super::{Status, files, optimise, verify};

pub fn run(paths: &[PathBuf], out: &mut impl Write) -> io::Result<Status> {
    print_each(paths, out, |function| Ok(format!("{function}\n")))
}

/// Prints the text that `show` makes of each function after the rules, or else reports why there is none.
pub fn print_each(
    paths: &[PathBuf],
    out: &mut impl Write,
    mut show: impl FnMut(Function) -> Result<String, String>,
) -> io::Result<Status> {
    let mut optimiser = Optimiser::default();
    files::for_each(paths, |file| {
        let mut status = Status::Success;
        for entry @ (function, _) in &file.functions {
            if let Err(errors) = verify(function) {
                status = files::unreadable(&format!("{}: the verifier rejects it:\n{errors}", file.place_of(entry)));
                continue;
            }
            match optimise(&mut optimiser, function).and_then(&mut show) {
                Ok(text) => write!(out, "{text}")?,
                Err(message) => {
                    eprintln!("error: {}: {message}", file.place_of(entry));
                    status = status.max(Status::Failure);
                }
            }
        }
        Ok(status)
    })
}
