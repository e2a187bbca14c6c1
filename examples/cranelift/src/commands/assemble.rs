//! `asm`: each function as assembly for RISC-V, after the rules.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::PathBuf;

use cranelift_rules::riscv::{Compiler, symbol};
use cranelift_rules::rules::Options;

use super::{Status, opt};

pub fn run(paths: &[PathBuf], options: &Options, out: &mut impl Write) -> io::Result<Status> {
    let (mut compiler, mut symbols) = (Compiler::new(options), HashSet::new());
    write!(out, "{}", compiler.preamble())?;
    opt::print_each(paths, out, |mut function| match symbols.insert(symbol(&function.name)) {
        true => compiler.compile(&mut function).map(|it| format!("\n{}", it.text)).map_err(|error| error.to_string()),
        false => Err("an earlier function has its name".to_owned()),
    })
}
