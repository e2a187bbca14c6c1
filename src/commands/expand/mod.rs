//! `nir-rules expand`.

mod automaton;
mod graphviz;

use std::io::{self, Write};
use std::path::PathBuf;

use clap::ValueEnum;
use itertools::Itertools;
use nir_workbench::{rule_place, select_passes};
use rules_codegen::internal::Target;
use rules_dsl::RuleSet;
use rules_dsl::internal::model::Rule;
use rules_dsl::internal::plan::Plan;
use syn::parse_quote;

use crate::files::rules::load_rules;
use crate::files::{self, Inputs};
use crate::output::diagnostics::{self, FindingFormat};
use crate::output::failure::{Failure, Outcome};

#[derive(clap::Args)]
pub struct Arguments {
    /// The `.rules` file
    file: PathBuf,
    /// What to show
    #[arg(long, value_enum, default_value_t)]
    to: View,
    /// Show only this pass or `select` block; if repeated, these in that order
    #[arg(long = "pass", value_name = "NAME")]
    passes: Vec<String>,
    /// Write to this file; `-` is standard output
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum View {
    /// Each rule after loops and `let`, with the place that it comes from
    #[default]
    Rules,
    /// How each rule is matched and built: its checks in order, and its steps
    Plan,
    /// The code that the macro generates
    Rust,
    /// The figures of each pass's automaton
    Automaton,
    /// Each pass's automaton as a graph for Graphviz
    Dot,
}

pub fn run(arguments: &Arguments) -> Outcome {
    let mut set = load_rules(&arguments.file)?;
    if !arguments.passes.is_empty() {
        select_passes(|| Ok(set.blocks().collect()), &arguments.passes, |pass| &pass.name).map_err(Failure::error)?;
        let place = |name: &str| arguments.passes.iter().position(|wanted| wanted == name);
        set.passes.retain(|pass| place(&pass.name).is_some());
        set.passes.sort_by_key(|pass| place(&pass.name));
        set.selects.retain(|block| place(&block.pass.name).is_some());
        set.selects.sort_by_key(|block| place(&block.pass.name));
    }
    let output = Inputs::default().rules([&set]).output(arguments.output.as_deref())?;
    match arguments.to {
        View::Rules => output.write(|out| write_rules(out, &set)),
        View::Plan => output.write(|out| write!(out, "{}", Plan::new(&set, &set).display(&set))),
        View::Rust => rust(&set).and_then(|code| output.write(|out| out.write_all(code.as_bytes()))),
        View::Automaton => output.write(|out| automaton::write_figures(out, &set)),
        View::Dot => output.write(|out| graphviz::write(out, &set)),
    }
}

/// The file and line of a rule, and the values of its loops.
fn origin(set: &RuleSet, rule: &Rule) -> String {
    let turn = rule.origin.loop_values.as_ref().map(|values| format!(", with {values}")).unwrap_or_default();
    files::printable(&(rule_place(set, rule.origin.span) + &turn))
}

fn write_rules(out: &mut dyn Write, set: &RuleSet) -> io::Result<()> {
    for (index, pass) in set.blocks().enumerate() {
        let once = if pass.runs_once { " once" } else { "" };
        writeln!(out, "{}{}{once} {{", if index == 0 { "" } else { "\n" }, set.heading(index))?;
        let block = index.checked_sub(set.passes.len()).map(|index| &set.selects[index]);
        if let Some(block) = block.filter(|block| !block.omitted.is_empty()) {
            let entries = block.omitted.iter().map(|&(opcode, sizes)| {
                let size = sizes.single().map(|bits| format!("@{bits}"));
                format!("'{}{}'", set.opcodes[opcode].info.spelling(), size.unwrap_or_default())
            });
            writeln!(out, "  omit [{}]", entries.unique().format(", "))?;
        }
        for rule in &pass.rules {
            let price = rule.selected.as_ref().map(|selected| format!("; {}", set.price(selected)));
            writeln!(out, "  {},  # {}{}", rule.display(set), origin(set, rule), price.unwrap_or_default())?;
        }
        writeln!(out, "}}")?;
    }
    Ok(())
}

fn rust(set: &RuleSet) -> Outcome<String> {
    let (code, errors) = rules_dsl::internal::on_deep_stack(|| {
        let generated = rules_codegen::internal::generate(set, &target(set));
        (generated.pretty(), generated.errors)
    })?;
    errors.iter().try_for_each(|error| diagnostics::show(error, &set.sources, FindingFormat::Text))?;
    if errors.is_empty() { Ok(code) } else { Err(Failure::Findings) }
}

/// NIR; or, if the file declares opcodes, an IR named `Ir` that takes the generated enum.
fn target(set: &RuleSet) -> Target {
    let mut target = Target::new(parse_quote!(crate::Ir));
    target.conditions = Some(parse_quote!(crate::conditions));
    if set.opcodes.iter().all(|opcode| opcode.in_prelude || opcode.is_constant) {
        target.ir = parse_quote!(nir_core::Function);
        target.runtime = parse_quote!(nir_core::__prelude::runtime);
        target.opcodes = Some(parse_quote!(nir_core::Op));
        target.prelude_conditions = Some(parse_quote!(nir_core::__prelude::conditions));
        let has_own = set.conditions.iter().any(|own| !own.in_prelude) || set.opcodes.iter().any(|own| own.is_extern);
        target.conditions.take_if(|_| !has_own);
    }
    target
}
