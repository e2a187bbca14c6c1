//! Runs the rules on `.clif` files: to test them, or beside Cranelift's own optimiser.

mod commands;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

use commands::interpreter::Interpreter;

/// Runs proved peephole rules on Cranelift's text form.
#[derive(Parser)]
enum Command {
    /// Runs the rules and the verifier on each function, and then the `; run:` lines in Cranelift's interpreter
    Test {
        /// Name each line that is skipped
        #[arg(long)]
        verbose: bool,
        /// `.clif` files, or folders to search for them
        #[arg(required = true)]
        paths: Vec<PathBuf>,
    },
    /// Counts the instructions that the rules and Cranelift's e-graph pass leave, and times both
    Compare {
        /// How often each function is timed. The least time counts
        #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
        rounds: u32,
        /// `.clif` files, or folders to search for them
        #[arg(required = true)]
        paths: Vec<PathBuf>,
    },
    /// Prints each function after the rules
    Opt {
        /// `.clif` files, or folders to search for them
        #[arg(required = true)]
        paths: Vec<PathBuf>,
    },
}

fn main() -> ExitCode {
    let mut out = std::io::stdout().lock();
    let outcome = match Command::parse() {
        Command::Test { verbose, paths } => commands::test::run(&paths, &Interpreter, verbose, &mut out),
        Command::Compare { rounds, paths } => commands::compare::run(&paths, rounds, &mut out),
        Command::Opt { paths } => commands::opt::run(&paths, &mut out),
    };
    let status = outcome.unwrap_or_else(|error| {
        if error.kind() != std::io::ErrorKind::BrokenPipe {
            eprintln!("error: cannot write the output: {error}");
        }
        commands::Status::Unreadable
    });
    ExitCode::from(status as u8)
}
