//! Runs the rules on `.clif` files: to test them, or beside Cranelift's own optimiser.

mod commands;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Parser, ValueEnum};
use cranelift_rules::rules::Options;

use commands::emulator::Emulator;
use commands::interpreter::Interpreter;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Extension {
    Zba,
    Zbb,
    Zbs,
}

#[derive(Args)]
struct Processor {
    /// Extensions of RV64IM to leave unused
    #[arg(long, value_delimiter = ',', value_name = "EXTENSIONS")]
    without: Vec<Extension>,
}

impl Processor {
    fn options(&self) -> Options {
        let has = |extension| !self.without.contains(&extension);
        let mut options = Options::default();
        [options.has_zba, options.has_zbb, options.has_zbs] = [Extension::Zba, Extension::Zbb, Extension::Zbs].map(has);
        options
    }
}

/// Runs proved peephole rules and a proved instruction selector on Cranelift's text form.
#[derive(Parser)]
enum Command {
    /// Runs the rules and the verifier on each function, and then the `; run:` lines in Cranelift's interpreter
    #[command(mut_arg("without", |without| without.requires("riscv64")))]
    Test {
        /// Run them under QEMU instead, compiled for RISC-V
        #[arg(long)]
        riscv64: bool,
        #[command(flatten)]
        processor: Processor,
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
    /// Prints each function as assembly for RISC-V, after the rules
    Asm {
        #[command(flatten)]
        processor: Processor,
        /// `.clif` files, or folders to search for them
        #[arg(required = true)]
        paths: Vec<PathBuf>,
    },
    /// Counts the instructions of our back end for RISC-V and of Cranelift's, and times their selection
    Bench {
        #[command(flatten)]
        processor: Processor,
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
        Command::Test { riscv64: true, processor, verbose, paths } => match Emulator::new(&processor.options()) {
            Ok(mut emulator) => commands::test::run(&paths, &mut emulator, verbose, &mut out),
            Err(error) => Ok(commands::unreadable(&error.to_string())),
        },
        Command::Test { verbose, paths, .. } => commands::test::run(&paths, &mut Interpreter, verbose, &mut out),
        Command::Asm { processor, paths } => commands::assemble::run(&paths, &processor.options(), &mut out),
        Command::Bench { processor, rounds, paths } => {
            commands::bench::run(&paths, &processor.options(), rounds, &mut out)
        }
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
