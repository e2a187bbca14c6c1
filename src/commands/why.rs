//! `nir-rules why`.

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use nir_workbench::{Answer, CaseGroup, Declared, Inquiry, Opcodes, RuleLine, Target, counted, rule_place};
use rules_dsl::RuleSet;
use rules_runtime::internal::Printable;
use serde_json::{Value, json};

use crate::files::corpus::Corpus;
use crate::files::rules::{LIBRARY, load_rules, with_opcodes};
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
    let targets = &place.targets(set, arguments.with.as_deref()).map_err(Failure::error)?;
    let inquiry = Inquiry::new(opcodes, set, targets, &corpus.settings, corpus.exact);
    let inquiry = inquiry.map_err(|error| Failure::configuration(error, Some(set)))?;
    let mut answer = Answer::default();
    let walked = corpus.each_function(
        opcodes,
        |driver, shader, mut function| {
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
    if !place.file.exists() && place.is_in(&LIBRARY) {
        return Ok(Cow::Borrowed(&LIBRARY));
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
            let passes = expanded.map(|target| &self.set.passes[target.pass].name).unique().format(" and ");
            let text = self.set.sources.text(span).split_whitespace().format(" ");
            lines.push(format!("{} (pass {passes}): {text}", rule_place(self.set, span)));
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
        [String::new(), head].into_iter().chain(instructions).chain(reasons).collect()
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
        let members = json!({
            "outcome": if case.reasons.is_empty() { "fired" } else { "missed" },
            "pass": self.set.passes[target.pass].name,
            "with": target.rule.origin.loop_values.as_deref(),
            "count": count,
            "shader": shader,
            "function": function,
            "root": case.name,
            "instructions": case.instructions,
            "reasons": reasons.collect::<Value>(),
        });
        place(target.rule.origin.span, sources, members)
    }
}
