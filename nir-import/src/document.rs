//! A whole recorded file as a `.rules` file.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt::Write;
use std::path::Path;

use rules_dsl::internal::print::RuleText;
use rules_dsl::{Checked, Diagnostic, Embedded, Severity, Span};

use crate::c;
use crate::change::Change;
use crate::declarations::Declarations;
use crate::error::{Fault, place};
use crate::grammar::{is_identifier, one_line};
use crate::opcodes::Definition;
use crate::options::Options;
use crate::python::Record;
use crate::rule::{Matcher, Rule};

/// What diagnostics call the text before it is written.
const DRAFT_NAME: &str = "<imported>";
/// The line before the user's meanings.
const MEANINGS_HEAD: &str = "# From the file of meanings.";

pub struct Document<'a> {
    /// The name of the Python file.
    source: String,
    pub passes: Vec<(&'a str, Vec<Rule>)>,
    pub options: Options,
    pub declarations: Declarations<'a>,
}

/// A document as text, and what `check` makes of that.
pub struct Draft {
    text: String,
    pub checked: Checked,
    /// For each line that holds a rule, the indices of its pass and of the rule there.
    rules_by_line: HashMap<usize, (usize, usize)>,
}

impl Draft {
    fn rule_at(&self, span: Span) -> Option<(usize, usize)> {
        self.rules_by_line.get(&self.checked.set.sources.location(span).line).copied()
    }
}

impl<'a> Document<'a> {
    pub fn new(
        record: &'a Record,
        file: &Path,
        declarations: Declarations<'a>,
        matcher: Matcher,
    ) -> Result<Self, Vec<Fault>> {
        let source = one_line(&file.file_name().unwrap_or_default().to_string_lossy());
        let (options, helpers) = (Options::default(), declarations.helpers());
        let mut document = Document { source, passes: Vec::new(), options, declarations };
        let (mut faults, mut names) = (Vec::new(), HashSet::new());
        let mut fault = |line, message| faults.push(Fault { file: file.to_owned(), line, message });
        if record.passes.is_empty() {
            fault(None, "it makes no `nir_algebraic.AlgebraicPass`".to_owned());
        }
        for pass in &record.passes {
            let mut c_names = pass.parameters.iter().map(|(_, name)| name).chain([&pass.name]);
            if let Some(name) = c_names.find(|name| !is_identifier(name)) {
                fault(pass.line, format!("`{}` is no name in C", one_line(name)));
            } else if !names.insert(&pass.name) {
                fault(pass.line, format!("there is already a pass `{}`", pass.name));
            }
            pass.parameters.iter().for_each(|(c_type, name)| document.options.add_parameter(c_type, name));
            let mut rules = Vec::new();
            for (index, recorded) in pass.rules.iter().enumerate() {
                match Rule::read(&recorded.value, recorded.line, matcher, helpers)
                    .and_then(|rule| document.declare_for(rule))
                {
                    Ok(rule) => rules.push(rule),
                    Err(message) if recorded.line.is_some() => fault(recorded.line, message),
                    Err(message) => fault(pass.line, format!("in rule {}, {message}", index + 1)),
                }
            }
            document.passes.push((&pass.name, rules));
        }
        if faults.is_empty() { Ok(document) } else { Err(faults) }
    }

    fn declare_for(&mut self, mut rule: Rule) -> Result<Rule, String> {
        rule.enabled = rule.enabled.map(|text| c::parse(&text).map(|test| self.options.truth(&test))).transpose()?;
        self.declarations.header.adapt(&mut rule, self.declarations.prelude);
        self.declarations.add(&mut rule);
        Ok(rule)
    }

    /// Checks the text as it is so far.
    pub fn draft(&self) -> Draft {
        let (text, rules_by_line) = self.text();
        let checked =
            rules_dsl::check(&Embedded(&[(DRAFT_NAME, &text)]), DRAFT_NAME.as_ref(), Some(self.declarations.prelude));
        Draft { checked: checked.expect("the file is in memory"), text, rules_by_line }
    }

    /// What is wrong in the file of meanings, now that it sees the tree's opcodes.
    pub fn faults_of_meanings(&self, draft: &Draft) -> Vec<Fault> {
        let (Some(meanings), sources) = (self.declarations.meanings, &draft.checked.set.sources) else {
            return Vec::new();
        };
        let head = 1 + draft.text.lines().position(|line| line == MEANINGS_HEAD).expect("it was written");
        let line = |span: Span| sources.location(span).line.checked_sub(head).filter(|_| draft.rule_at(span).is_none());
        let errors = draft.checked.errors().filter_map(|error| Some(meanings.fault(line(error.span)?, &error.message)));
        let rules = draft.checked.set.rules().filter_map(|rule| line(rule.origin.span));
        errors.chain(rules.map(|line| meanings.fault(line, "a file of meanings has no rules"))).collect()
    }

    /// Leaves its signature alone to each opcode whose meaning has an error, and tells whether there was one.
    pub fn drop_refused_meanings(&mut self, draft: &Draft) -> bool {
        let (lines, mut has_dropped) = (Vec::from_iter(draft.text.lines()), false);
        for error in draft.checked.errors() {
            let line = lines.get(draft.checked.set.sources.location(error.span).line - 1).unwrap_or(&"");
            let is_there = |it: &&mut Definition| it.signature.as_ref().is_some_and(|text| line.starts_with(text));
            if let Some(definition) = self.declarations.opcodes.values_mut().find(is_there) {
                has_dropped |= definition.meaning.take().is_some();
                definition.obstacle = Some(format!("`check` refuses its meaning: {}", error.message));
            }
        }
        has_dropped
    }

    /// Only the size checker can tell the sizes of conversions and literals, and which nodes have the root's lanes.
    pub fn narrow_searches(&mut self, draft: &Draft) {
        for checked in draft.checked.set.rules() {
            let (pass, index) = draft.rule_at(checked.origin.span).expect("each rule has a line of its own");
            let rule = &mut self.passes[pass].1[index];
            rule.narrow_search(checked, &draft.checked.set);
            self.declarations.add(rule);
        }
    }

    /// Notes the rules that would rewrite their own result without end. They count on Mesa's single sweep.
    pub fn find_single_sweeps(&mut self, draft: &Draft) {
        let loops = draft.checked.diagnostics.iter().filter(|warning| warning.code == "rewrite-loop");
        for warning in loops.filter(|warning| warning.labels.iter().all(|(step, _)| *step == warning.span)) {
            let (pass, index) = draft.rule_at(warning.span).expect("each rule has a line of its own");
            self.passes[pass].1[index].changes.insert(Change::OwnResult);
        }
    }

    /// The errors of the draft, each with its place in the Python file. One whose rule is left out is only a warning.
    pub fn leave_out_refused(&mut self, draft: &Draft, file: &Path, all: bool) -> Vec<Diagnostic> {
        let mut errors: Vec<Diagnostic> = draft.checked.errors().cloned().collect();
        for error in &mut errors {
            let Some((pass, index)) = draft.rule_at(error.span) else { continue };
            let rule = &mut self.passes[pass].1[index];
            error.notes.push(format!("imported from {}", place(file.display(), rule.line)));
            // Mesa does not check that a size is legal. Such a rule never fires there, so nothing is lost.
            let change =
                if error.code == "size-illegal" { Some(Change::Impossible) } else { all.then_some(Change::Refused) };
            if let Some(change) = change {
                rule.changes.insert(change);
                error.severity = Severity::Warning;
                error.notes.push("the rule is kept as a comment".to_owned());
            }
        }
        errors
    }

    pub fn rules(&self) -> impl Iterator<Item = &Rule> {
        self.passes.iter().flat_map(|(_, rules)| rules)
    }

    /// How many rules each change touches.
    pub fn changes(&self) -> BTreeMap<Change, usize> {
        let mut counts = BTreeMap::new();
        self.rules().flat_map(|rule| &rule.changes).for_each(|&change| *counts.entry(change).or_default() += 1);
        counts
    }

    /// The text, and the rule on each of its lines.
    pub fn text(&self) -> (String, HashMap<usize, (usize, usize)>) {
        let mut head = format!("# Imported from {} by nir-rules {}.\n", self.source, env!("CARGO_PKG_VERSION"));
        for (tag, sentence) in self.changes().keys().map(|change| change.wording()) {
            writeln!(head, "# [{tag}] {sentence}.").expect("a string takes any text");
        }
        let meanings = self.declarations.meanings.map(|it| format!("{MEANINGS_HEAD}\n{}\n", it.text.trim_end()));
        let sections = [head, self.options.to_string(), self.declarations.to_string(), meanings.unwrap_or_default()];
        let mut lines: Vec<String> = Vec::new();
        for section in sections.iter().filter(|section| !section.is_empty()) {
            lines.extend(section.split('\n').map(str::to_owned));
        }
        let mut rules_by_line = HashMap::new();
        for (pass, (name, rules)) in self.passes.iter().enumerate() {
            let once = if rules.iter().any(|rule| rule.changes.contains(&Change::OwnResult)) { " once" } else { "" };
            lines.push(format!("pass {name}{once} {{"));
            for (index, rule) in rules.iter().enumerate() {
                lines.push(self.line(rule));
                rules_by_line.insert(lines.len(), (pass, index));
            }
            lines.extend(["}".to_owned(), String::new()]);
        }
        (lines.join("\n"), rules_by_line)
    }

    /// For each line of a draft, that of the Python file. A rule from another module has the line of its pass.
    pub fn python_lines(&self, draft: &Draft, record: &Record) -> Vec<u32> {
        let line = |&(pass, index): &(usize, usize)| self.passes[pass].1[index].line.or(record.passes[pass].line);
        let count = draft.checked.set.sources.file(draft.checked.root).line_count();
        (1..=count).map(|own| draft.rules_by_line.get(&own).and_then(line).unwrap_or(1)).collect()
    }

    fn line(&self, rule: &Rule) -> String {
        let comment = if rule.is_left_out() { "# " } else { "" };
        let text = RuleText {
            search: rule.search.named(&rule.names, &mut 0),
            replacement: rule.replacement.to_string(),
            enabled: rule.enabled.as_deref(),
            guards: rule.guards.clone(),
            allowed: Vec::from_iter(rule.is_known_wrong.then_some("refuted")),
            ..RuleText::default()
        };
        let tags: String = rule.changes.iter().map(|change| format!(" [{}]", change.wording().0)).collect();
        format!("  {comment}{text},  # {}{tags}", place(&self.source, rule.line))
    }
}
