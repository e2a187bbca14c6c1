//! `nir-rules completions`.

use clap::Command;
use clap::builder::PossibleValuesParser;
use clap_complete::Shell;

use crate::files;
use crate::output::failure::Outcome;

#[derive(clap::Args)]
pub struct Arguments {
    /// The shell
    shell: Shell,
}

pub fn run(arguments: &Arguments, command: Command) -> Outcome {
    // `explain` itself takes any word, so that it can answer a near miss.
    let codes = PossibleValuesParser::new(rules_ide::codes::all());
    let mut command =
        command.mut_subcommand("explain", |explain| explain.mut_arg("code", |code| code.value_parser(codes)));
    // The generator panics where a write fails.
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut command, "nir-rules", &mut script);
    // For bash it spells the hyphen of our name in two ways, so that no command's arguments would be completed.
    let script = String::from_utf8_lossy(&script).replace("nir__subcmd__rules", "nir__rules");
    files::print(|out| out.write_all(script.as_bytes()))
}
