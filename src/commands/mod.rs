//! One module for each command: its arguments, its calls to the libraries, and what it prints.

mod check;
mod completions;
mod coverage;
mod eval;
mod expand;
mod explain;
mod fmt;
mod import;
mod opt;
mod prove;
pub mod prover_options;
mod report;
mod suggest;
mod trace;
mod verify;
mod why;

use clap::{CommandFactory, Parser};

use crate::lsp;
use crate::output::failure::Outcome;

/// Checks rewrite rules, and runs them on shaders.
///
/// Exits with 0 for success, 1 for findings, and 2 for wrong usage or input that cannot be read.
#[derive(Parser)]
#[command(version)]
pub enum Command {
    /// Convert a Mesa rule file. The file is a Python program, and is executed
    Import(import::Arguments),
    /// Report every error and lint of rule files
    Check(check::Arguments),
    /// Prove rules, or show inputs on which they are wrong
    Prove(prove::Arguments),
    /// Optimise the functions of shaders
    Opt(opt::Arguments),
    /// Prove that each function of a shader does what it did before, or show inputs on which it differs
    Verify(verify::Arguments),
    /// Run the functions of a shader on given inputs
    Eval(eval::Arguments),
    /// Compare two configurations over shaders
    Report(report::Arguments),
    /// Lay out rule files
    Fmt(fmt::Arguments),
    /// Show a file's rules after loops and `let`, its generated Rust, or its automaton
    Expand(expand::Arguments),
    /// Explain the code of an error or warning, with a wrong and a right example
    Explain(explain::Arguments),
    /// Serve an editor, on standard input and output
    Lsp(lsp::Arguments),
    /// Print the script that completes these commands in a shell
    Completions(completions::Arguments),
    /// Show where a rule nearly fired, and what kept it from firing
    Why(why::Arguments),
    /// Count how often each rule fires over shaders
    Coverage(coverage::Arguments),
    /// Find, prove and rank rules for what optimisation leaves in shaders
    Suggest(suggest::Arguments),
}

pub fn run(command: Command) -> Outcome {
    match command {
        Command::Import(arguments) => import::run(&arguments),
        Command::Check(arguments) => check::run(&arguments),
        Command::Prove(arguments) => prove::run(&arguments),
        Command::Opt(arguments) => opt::run(&arguments),
        Command::Verify(arguments) => verify::run(&arguments),
        Command::Eval(arguments) => eval::run(&arguments),
        Command::Report(arguments) => report::run(&arguments),
        Command::Fmt(arguments) => fmt::run(&arguments),
        Command::Expand(arguments) => expand::run(&arguments),
        Command::Explain(arguments) => explain::run(&arguments),
        Command::Lsp(arguments) => lsp::run(arguments),
        Command::Completions(arguments) => completions::run(&arguments, Command::command()),
        Command::Why(arguments) => why::run(&arguments),
        Command::Coverage(arguments) => coverage::run(&arguments),
        Command::Suggest(arguments) => suggest::run(&arguments),
    }
}
