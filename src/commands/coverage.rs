//! `nir-rules coverage`.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;

use clap::ValueEnum;
use itertools::Itertools;
use nir_workbench::{Declared, Firings, Opcodes, RuleCount, RunError, counted, option_values, rule_counts, rule_place};
use rules_dsl::RuleSet;
use rules_dsl::internal::model::Rule;
use serde_json::json;

use crate::files::corpus::Corpus;
use crate::files::printable;
use crate::files::rules::{self, LIBRARY, RDNA2, load_rules, with_opcodes};
use crate::output::diagnostics::place;
use crate::output::failure::{Failure, Outcome};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    corpus: Corpus,
    /// Count the rules of this file, not those of the library
    #[arg(long, value_name = "FILE")]
    rules: Option<PathBuf>,
    /// Run only this pass; if repeated, these in that order
    #[arg(long = "pass", value_name = "NAME")]
    passes: Vec<String>,
    /// Count the rules that select for this target too: `rdna2`, or one of `--rules`
    #[arg(long, value_name = "NAME")]
    target: Option<String>,
    /// Write to this file; `-` is standard output
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// How to print the counts
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Fail if a rule that the options enable never fires
    #[arg(long)]
    deny_unfired: bool,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Format {
    /// The rules that fired, the most frequent first, and then the others
    #[default]
    Text,
    /// One object for each expanded rule
    Json,
    /// A tracefile, for `genhtml`, editors and CI
    Lcov,
}

pub fn run(arguments: &Arguments) -> Outcome {
    let given = arguments.rules.as_deref().map(load_rules).transpose()?;
    with_opcodes!(given.as_ref().and_then(Declared::of), |opcodes| run_over(opcodes, given.as_ref(), arguments))
}

fn run_over(opcodes: impl Opcodes, given: Option<&RuleSet>, arguments: &Arguments) -> Outcome {
    let (corpus, target) = (&arguments.corpus, arguments.target.as_deref());
    let optimiser = rules::optimiser(opcodes, given, target, &arguments.passes, &corpus.settings)?;
    let backend = target.map(|target| rules::backend(opcodes, given, target, &corpus.settings)).transpose()?;
    let (set, settings) = match (given, target) {
        (None, Some(_)) => (&*RDNA2, &[][..]),
        _ => (given.unwrap_or_else(|| &LIBRARY), &corpus.settings[..]),
    };
    let options = option_values(set, settings).map_err(Failure::error)?;
    let mut rows = rule_counts(set, backend.as_ref().map(|backend| backend.block), &options, corpus.exact);
    let output = corpus.inputs().rules(given).output(arguments.output.as_deref())?;
    let walked = corpus.each_function(
        opcodes,
        |driver, _, mut function| {
            let mut firings = Firings::new(set);
            optimiser.run(driver, &mut function, Some(&mut firings))?;
            if let Some(backend) = &backend {
                firings.add_covers(&backend.assemble_counting(&function, corpus.exact)?.1);
            }
            Ok::<_, RunError>(firings)
        },
        |firings| firings.add_to(&mut rows),
    )?;
    let passes = &arguments.passes;
    rows.retain(|row| passes.is_empty() || row.rule.selected.is_some() || passes.iter().any(|it| it == row.pass));
    output.write(|out| match arguments.format {
        Format::Text => write_text(out, set, &rows, walked.functions),
        Format::Json => write_json(out, set, &rows),
        Format::Lcov => write_lcov(out, set, &rows),
    })?;
    walked.outcome?;
    let has_unfired = rows.iter().any(|row| row.is_enabled && row.count == 0);
    if arguments.deny_unfired && has_unfired { Err(Failure::Findings) } else { Ok(()) }
}

fn total(rows: &[&RuleCount<'_>]) -> u64 {
    rows.iter().map(|row| row.count).sum()
}

/// What the instructions of a `select` rule cost, in all the places where it won.
fn cost(row: &RuleCount<'_>) -> Option<u64> {
    Some(row.count * u64::from(row.rule.selected.as_ref()?.data.cost))
}

/// The rows in groups, in the order of their keys.
fn grouped<'r, 'a, K: Ord>(
    rows: impl IntoIterator<Item = &'r RuleCount<'a>>,
    key: impl Fn(&Rule) -> K,
) -> BTreeMap<K, Vec<&'r RuleCount<'a>>> {
    let mut groups = BTreeMap::<K, Vec<_>>::new();
    rows.into_iter().for_each(|row| groups.entry(key(row.rule)).or_default().push(row));
    groups
}

fn write_text(out: &mut dyn Write, set: &RuleSet, rows: &[RuleCount<'_>], functions: u64) -> io::Result<()> {
    let as_written = grouped(rows, |rule| rule.origin.span);
    let line = |rule: &Rule| {
        let text = set.sources.text(rule.origin.span).split_whitespace().join(" ");
        printable(&format!("{}  {text}", rule_place(set, rule.origin.span)))
    };
    writeln!(out, "Fired:")?;
    for expanded in
        as_written.values().filter(|expanded| total(expanded) > 0).sorted_by_key(|expanded| Reverse(total(expanded)))
    {
        let cost = expanded.iter().map(|row| cost(row)).sum::<Option<u64>>().map(|cost| format!("  # cost {cost}"));
        writeln!(out, "{:>8}  {}{}", total(expanded), line(expanded[0].rule), cost.unwrap_or_default())?;
    }
    let mut unfired = [0, 0];
    for (heading, is_enabled) in [("Never fired:", true), ("Switched off by the options:", false)] {
        writeln!(out, "\n{heading}")?;
        for expanded in as_written.values() {
            let never_fired =
                expanded.iter().filter(|row| row.count == 0 && row.is_enabled == is_enabled).collect_vec();
            unfired[usize::from(is_enabled)] += never_fired.len();
            let Some(first) = never_fired.first() else { continue };
            writeln!(out, "  {}", line(first.rule))?;
            let is_in_passes = !expanded.iter().map(|row| row.pass).all_equal();
            for row in never_fired.iter().filter(|_| never_fired.len() < expanded.len()) {
                let values = row.rule.origin.loop_values.iter().map(|values| format!("with {values}"));
                let pass = is_in_passes.then(|| format!("in pass {}", row.pass));
                writeln!(out, "      {}", printable(&values.chain(pass).join(" ")))?;
            }
        }
    }
    let (covers, rewrites): (Vec<_>, Vec<_>) = rows.iter().partition(|row| row.rule.selected.is_some());
    let ([off, never], mut work) = (unfired, counted(total(&rewrites), "rewrite"));
    if !covers.is_empty() {
        work += &format!(
            ", and {} at a cost of {},",
            counted(total(&covers), "cover"),
            rows.iter().filter_map(cost).sum::<u64>()
        );
    }
    writeln!(
        out,
        "\n{work} in {}. Of {} after loops, {} fired, {never} never did, and the options switch off {off}.",
        counted(functions, "function"),
        counted(rows.len() as u64, "rule"),
        rows.len() - never - off,
    )
}

fn write_json(out: &mut dyn Write, set: &RuleSet, rows: &[RuleCount<'_>]) -> io::Result<()> {
    rows.iter().try_for_each(|row @ RuleCount { pass, rule, is_enabled, count }| {
        let (with, text) = (rule.origin.loop_values.as_deref(), rule.display(set).to_string());
        let mut members = json!({ "pass": pass, "with": with, "rule": text, "enabled": is_enabled, "count": count });
        if let Some(cost) = cost(row) {
            members["cost"] = json!(cost);
        }
        writeln!(out, "{}", place(rule.origin.span, &set.sources, members))
    })
}

/// A line counts the rules that start on it. Where those are several, as in a loop, each is also a branch.
fn write_lcov(out: &mut dyn Write, set: &RuleSet, rows: &[RuleCount<'_>]) -> io::Result<()> {
    for (file, rows) in grouped(rows, |rule| rule.origin.span.file) {
        // The format has no escapes, and a path runs to the end of its line.
        writeln!(out, "TN:\nSF:{}", printable(&set.sources.file(file).path.to_string_lossy()))?;
        let lines = grouped(rows, |rule| set.sources.location(rule.origin.span).line);
        let (mut branches, mut branches_hit) = (0, 0);
        for (line, rules) in lines.iter().filter(|(_, rules)| rules.len() > 1) {
            let is_reached = total(rules) > 0;
            for (branch, row) in rules.iter().enumerate() {
                let taken = if is_reached { row.count.to_string() } else { "-".to_owned() };
                writeln!(out, "BRDA:{line},0,{branch},{taken}")?;
                (branches, branches_hit) = (branches + 1, branches_hit + usize::from(row.count > 0));
            }
        }
        writeln!(out, "BRF:{branches}\nBRH:{branches_hit}")?;
        lines.iter().try_for_each(|(line, rules)| writeln!(out, "DA:{line},{}", total(rules)))?;
        let hit = lines.values().filter(|rules| total(rules) > 0).count();
        writeln!(out, "LF:{}\nLH:{hit}\nend_of_record", lines.len())?;
    }
    Ok(())
}
