//! The command line of nir-rules.
//!
//! ```sh
//! nir-rules opt examples/tile.spv --diff
//! ```

mod commands;
mod files;
mod lsp;
mod output;

use std::process::ExitCode;

use clap::Parser;

use crate::commands::Command;
use crate::output::diagnostics;
use crate::output::failure::Failure;

fn main() -> ExitCode {
    if let Err(error) = files::interrupt::watch() {
        return Failure::Error(format!("cannot watch for Ctrl-C: {error}")).report();
    }
    let command = match Command::try_parse() {
        Ok(command) => command,
        // Help and the version are output too, which may fail.
        Err(message) => {
            let status = ExitCode::from(message.exit_code() as u8);
            return message.print().map_or_else(|error| Failure::from(error).report(), |()| status);
        }
    };
    let status = commands::run(command).map_or_else(|failure| failure.report(), |()| ExitCode::SUCCESS);
    diagnostics::point_to_explanations();
    status
}
