//! `opt`: each function after the rules.

use std::io::{self, Write};
use std::path::PathBuf;

use cranelift_rules::Optimiser;

use super::{Status, files, optimise, verify};

pub fn run(paths: &[PathBuf], out: &mut impl Write) -> io::Result<Status> {
    let mut optimiser = Optimiser::default();
    files::for_each(paths, |file| {
        let mut status = Status::Success;
        for entry @ (function, _) in &file.functions {
            if let Err(errors) = verify(function) {
                status = files::unreadable(&format!("{}: the verifier rejects it:\n{errors}", file.place_of(entry)));
                continue;
            }
            match optimise(&mut optimiser, function) {
                Ok(function) => writeln!(out, "{function}")?,
                Err(message) => {
                    eprintln!("error: {}: {message}", file.place_of(entry));
                    status = status.max(Status::Failure);
                }
            }
        }
        Ok(status)
    })
}
