//! `nir-rules why`.

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use nir_workbench::{
    Answer, CaseGroup, Declared, Inquiry, Opcodes, RuleLine, Target, counted, rule_place, select_block, with_passes,
};
use rules_dsl::RuleSet;
use rules_runtime::internal::Printable;
use serde_json::{Value, json};

use crate::files::corpus::Corpus;
use crate::files::rules::{self, LIBRARY, RDNA2, load_rules, with_opcodes};
use crate::files::{self, printable};
use crate::output::diagnostics::{Format, place};
use crate::output::failure::{Failure, Outcome};

#[derive(clap::Args)]
pub struct Arguments {
    /// Any line of the rule
    #[arg(value_name = "FILE.rules:LINE", value_parser = parse_line)]
    place: RuleLine,
    #[command(flatten)]
    corpus: Corpus,
    /// Run the passes of this file, which includes the rule's [default: `X.rules`, if it includes the rule's file
    /// from under `X/`; else the rule's file]
    #[arg(long, value_name = "FILE")]
    rules: Option<PathBuf>,
    /// Run only this pass; if repeated, these in that order
    #[arg(long = "pass", value_name = "NAME", conflicts_with = "target")]
    passes: Vec<String>,
    /// Ask about selection for this target. Without `--rules` it is `rdna2`, whose built-in passes run first
    #[arg(long, value_name = "NAME")]
    target: Option<String>,
    /// Of a rule in a loop, only the turns whose values have this text, such as "op = 'iadd'"
    #[arg(long, value_name = "TEXT")]
    with: Option<String>,
    /// How many kinds of miss to show
    #[arg(long, value_name = "N", default_value_t = 5)]
    top: usize,
    /// How to print the answer
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

fn parse_line(text: &str) -> Result<RuleLine, &'static str> {
    let parts = text.rsplit_once(':').and_then(|(file, line)| Some((file.into(), line.parse().ok()?)));
    parts.map(|(file, line)| RuleLine { file, line }).ok_or("give a file and a line, as in `floats.rules:12`")
}

pub fn run(arguments: &Arguments) -> Outcome {
    let set = &*rule_set(&arguments.place, arguments.rules.as_deref())?;
    with_opcodes!(Declared::of(set), |opcodes| run_over(opcodes, set, arguments))
}

fn run_over(opcodes: impl Opcodes, set: &RuleSet, arguments: &Arguments) -> Outcome {
    let Arguments { place, corpus, .. } = arguments;
    let mut target = arguments.target.as_deref().or(std::ptr::eq(set, &*RDNA2).then_some("rdna2"));
    place.targets(set, arguments.with.as_deref()).map_err(Failure::error)?;
    let set = &*with_passes(set, &arguments.passes).map_err(Failure::error)?;
    let targets = place.targets(set, arguments.with.as_deref());
    let mut targets = targets.map_err(|_| Failure::error("that rule is in no pass that `--pass` names"))?;
    let (mut settings, mut earlier) = (corpus.settings.clone(), None);
    if let Some(name) = target.filter(|_| arguments.rules.is_none()) {
        rules::require_built_in(name)?;
        let with_target = nir_rdna2::SETTINGS.iter().map(|&it| it.to_owned()).chain(settings.clone()).collect_vec();
        // A file without the block is the library, or stands in for it. A lowering would find nothing left by itself.
        (earlier, settings) = match (set.selects.is_empty(), targets.iter().any(|it| it.rule.selected.is_some())) {
            (true, _) => (None, with_target),
            (false, true) => (Some(rules::optimiser(opcodes, None, target, &[], &settings)?), Vec::new()),
            (false, false) => (Some(rules::optimiser(opcodes, None, None, &[], &with_target)?), Vec::new()),
        };
        target.take_if(|_| set.selects.is_empty());
    }
    if let Some(name) = target {
        let block = select_block(set, name).map_err(Failure::error)?;
        targets.retain(|it| it.pass < set.passes.len() || std::ptr::eq(set.block(it.pass), &block.pass));
        if targets.is_empty() {
            return Err(Failure::Error(format!(
                "that rule is not in `{}`, which selects for `{name}`",
                block.pass.name
            )));
        }
    }
    let targets = &targets;
    let inquiry = Inquiry::new(opcodes, set, targets, &settings, corpus.exact);
    let inquiry = inquiry.map_err(|error| Failure::configuration(error, Some(set)))?;
    rules::warn_of_left_out(inquiry.left_out(), set)?;
    let mut answer = Answer::default();
    let walked = corpus.each_function(
        opcodes,
        |driver, shader, mut function| {
            earlier.iter().try_for_each(|passes| passes.run(driver, &mut function, None).map(drop))?;
            inquiry.run(driver, &mut function).map(|cases| (shader.name.clone(), function.name().to_owned(), cases))
        },
        |(shader, function, cases)| answer.add(&shader, &function, cases),
    )?;
    let printer = Printer { set, targets, answer };
    files::print(|out| match arguments.format {
        Format::Json => printer.write_json(out, walked.functions, arguments.top),
        Format::Text => printer.write_text(out, walked.functions, arguments.top),
    })?;
    walked.outcome
}

/// The rules among which the one in question runs.
fn rule_set(place: &RuleLine, given: Option<&Path>) -> Outcome<Cow<'static, RuleSet>> {
    if let Some(root) = given {
        return load_rules(root).map(Cow::Owned);
    }
    // A trace names the library's files, which need not be on this disk.
    if !place.file.exists()
        && let Some(built_in) = [&LIBRARY, &RDNA2].into_iter().find(|set| place.is_in(set))
    {
        return Ok(Cow::Borrowed(built_in));
    }
    load_rules(&includer(place).unwrap_or_else(|| place.file.clone())).map(Cow::Owned)
}

/// The nearest `X.rules` that includes the file from under `X/`.
fn includer(place: &RuleLine) -> Option<PathBuf> {
    let includes = |root: &PathBuf| {
        root.is_file()
            && files::read_rules(root, &Default::default(), files::Purpose::Run).is_ok_and(|it| place.is_in(&it.set))
    };
    let whole = place.file.canonicalize().ok()?;
    // The path as it was given comes first, so that messages keep its spelling.
    let folders = place.file.ancestors().skip(1).chain(whole.ancestors().skip(1));
    folders.filter(|folder| folder.file_name().is_some()).map(|it| it.with_added_extension("rules")).find(includes)
}

struct Printer<'a> {
    set: &'a RuleSet,
    targets: &'a [Target<'a>],
    answer: Answer,
}

impl Printer<'_> {
    fn write_text(&self, out: &mut dyn Write, functions: u64, top: usize) -> io::Result<()> {
        let (fired, missed) = self.answer.ranked();
        let mut lines = Vec::new();
        for (span, expanded) in
            &self.targets.iter().sorted_by_key(|it| it.rule.origin.span).chunk_by(|it| it.rule.origin.span)
        {
            let headings = expanded.map(|target| self.set.heading(target.pass)).unique().join(" and ");
            let passes = headings.replace(" and pass ", " and ");
            let text = self.set.sources.text(span).split_whitespace().format(" ");
            lines.push(format!("{} ({passes}): {text}", rule_place(self.set, span)));
        }
        let functions = counted(functions, "function");
        lines.push(match fired.iter().map(|group| group.count).sum() {
            0 => format!("It did not fire in {functions}."),
            count => format!("It fired {} in {functions}.", counted(count, "time")),
        });
        fired.iter().take(top).for_each(|group| lines.extend(self.lines("Fired", group)));
        missed.iter().take(top).for_each(|group| lines.extend(self.lines("Missed", group)));
        if missed.is_empty() {
            lines.push(format!("No {}instruction comes near it.", if fired.is_empty() { "" } else { "other " }));
        } else if missed.len() > top {
            let rest = counted((missed.len() - top) as u64, "more kind");
            lines.extend([String::new(), format!("`--top` shows {rest} of miss.")]);
        }
        lines.iter().try_for_each(|line| writeln!(out, "{}", printable(line)))
    }

    fn lines(&self, verb: &str, CaseGroup { count, shader, function, case, .. }: &CaseGroup) -> Vec<String> {
        let mut head = format!("{verb} at {} in @{function} of {shader}", case.name);
        head.extend(self.targets[case.target].rule.origin.loop_values.iter().map(|values| format!(", with {values}")));
        head.extend((*count > 1).then(|| format!(", and at {} more like it", count - 1)));
        let reasons = case.reasons.iter().enumerate().map(|(index, reason)| {
            format!("  {}{}: {}", if index == 0 { "" } else { "also " }, reason.kind, reason.message)
        });
        let instructions = case.instructions.iter().map(|line| format!("    {line}"));
        let won = match (case.winner, case.cost) {
            (Some((span, cost)), _) => Some((rule_place(self.set, span), cost)),
            (None, cost @ Some(_)) if case.reasons.is_empty() => Some(("this rule".to_owned(), cost)),
            _ => None,
        };
        let won = won
            .map(|(rule, cost)| cost.iter().fold(format!("  won: {rule}"), |it, cost| format!("{it}, at cost {cost}")));
        [String::new(), head].into_iter().chain(instructions).chain(reasons).chain(won).collect()
    }

    fn write_json(&self, out: &mut dyn Write, functions: u64, top: usize) -> io::Result<()> {
        let (fired, missed) = self.answer.ranked();
        let [times, misses] = [&fired, &missed].map(|groups| groups.iter().map(|group| group.count).sum::<u64>());
        writeln!(out, "{}", json!({ "outcome": "summary", "functions": functions, "fired": times, "missed": misses }))?;
        fired.iter().take(top).chain(missed.iter().take(top)).try_for_each(|it| writeln!(out, "{}", self.record(it)))
    }

    fn record(&self, CaseGroup { count, shader, function, case, .. }: &CaseGroup) -> Value {
        let (target, sources) = (&self.targets[case.target], &self.set.sources);
        let reasons =
            case.reasons.iter().map(|it| place(it.span, sources, json!({ "kind": it.kind, "message": it.message })));
        let mut members = json!({
            "outcome": if case.reasons.is_empty() { "fired" } else { "missed" },
            "pass": self.set.block(target.pass).name,
            "with": target.rule.origin.loop_values.as_deref(),
            "count": count,
            "shader": shader,
            "function": function,
            "root": case.name,
            "instructions": case.instructions,
            "reasons": reasons.collect::<Value>(),
        });
        if target.rule.selected.is_some() {
            members["cost"] = json!(case.cost);
            members["winner"] = json!(case.winner.map(|(span, cost)| place(span, sources, json!({ "cost": cost }))));
        }
        place(target.rule.origin.span, sources, members)
    }
}
