//! The command line of nir-rules.

mod batch;
mod check;
mod diagnostics;
mod diff;
mod failure;
mod files;
mod import;
mod listing;
mod opt;
mod optimiser;
mod prove;
mod report;
mod trace;
mod walk;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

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
}

fn main() -> ExitCode {
    let outcome = match Arguments::parse().command {
        Command::Import(arguments) => import::run(&arguments),
        Command::Check(arguments) => check::run(&arguments),
        Command::Prove(arguments) => prove::run(&arguments),
        Command::Opt(arguments) => opt::run(&arguments),
        Command::Report(arguments) => report::run(&arguments),
    };
    outcome.map_or_else(|failure| failure.report(), |()| ExitCode::SUCCESS)
}
