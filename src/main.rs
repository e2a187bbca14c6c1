//! The command line of nir-rules.
//!
//! ```sh
//! nir-rules opt examples/tile.spv --diff
//! ```

mod batch;
mod check;
mod completions;
mod corpus;
mod coverage;
mod diagnostics;
mod diff;
mod expand;
mod explain;
mod failure;
mod files;
mod fmt;
mod github;
mod ide;
mod import;
mod interrupt;
mod library;
mod listing;
mod lsp;
mod opt;
mod optimiser;
mod prove;
mod report;
mod suggest;
mod trace;
mod walk;
mod why;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

/// Checks rewrite rules, and runs them on shaders.
///
/// Exits with 0 for success, 1 for findings, and 2 for wrong usage or input that cannot be read.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Convert a Mesa rule file. The file is a Python program, and is executed
    Import(import::Arguments),
    /// Report every error and lint of rule files
    Check(check::Arguments),
    /// Prove rules, or show inputs on which they are wrong
    Prove(prove::Arguments),
    /// Optimise the functions of shaders
    Opt(opt::Arguments),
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

fn main() -> ExitCode {
    if let Err(error) = interrupt::watch() {
        return failure::Failure::Error(format!("cannot watch for Ctrl-C: {error}")).report();
    }
    let arguments = match Arguments::try_parse() {
        Ok(arguments) => arguments,
        // Help and the version are output too, which may fail.
        Err(message) => {
            let status = ExitCode::from(message.exit_code() as u8);
            return message.print().map_or_else(|error| failure::Failure::from(error).report(), |()| status);
        }
    };
    let outcome = match arguments.command {
        Command::Import(arguments) => import::run(&arguments),
        Command::Check(arguments) => check::run(&arguments),
        Command::Prove(arguments) => prove::run(&arguments),
        Command::Opt(arguments) => opt::run(&arguments),
        Command::Report(arguments) => report::run(&arguments),
        Command::Fmt(arguments) => fmt::run(&arguments),
        Command::Expand(arguments) => expand::run(&arguments),
        Command::Explain(arguments) => explain::run(&arguments),
        Command::Lsp(arguments) => lsp::run(arguments),
        Command::Completions(arguments) => completions::run(&arguments, Arguments::command()),
        Command::Why(arguments) => why::run(&arguments),
        Command::Coverage(arguments) => coverage::run(&arguments),
        Command::Suggest(arguments) => suggest::run(&arguments),
    };
    let status = outcome.map_or_else(|failure| failure.report(), |()| ExitCode::SUCCESS);
    diagnostics::point_to_explanations();
    status
}
