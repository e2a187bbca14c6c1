//! From `FILE:LINE` to the rules that are asked about, and the rule set in which they run.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use nir_core::Op;
use rules_dsl::model::Rule;
use rules_dsl::{RuleSet, SourceFile, Span, opcode_like};

use crate::files;
use crate::library::LIBRARY;
use crate::optimiser::load_rules;
use crate::output::failure::{Failure, Outcome};

#[derive(Clone)]
pub struct Place {
    file: PathBuf,
    line: usize,
}

/// One expanded rule of those at the place.
pub struct Target<'a> {
    /// The index of its pass.
    pub pass: usize,
    /// Its index in that pass.
    pub ordinal: usize,
    pub rule: &'a Rule,
    /// The nodes of its search, each before its operands.
    pub order: Vec<usize>,
    /// For each node of its search, the opcodes that it matches.
    pub opcodes: Vec<Vec<Op>>,
}

impl FromStr for Place {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Place, Self::Err> {
        let parts = text.rsplit_once(':').and_then(|(file, line)| Some((file.into(), line.parse().ok()?)));
        parts.map(|(file, line)| Place { file, line }).ok_or("give a file and a line, as in `floats.rules:12`")
    }
}

impl Place {
    pub fn rule_set(&self, given: Option<&Path>) -> Outcome<Cow<'static, RuleSet>> {
        if let Some(root) = given {
            return load_rules(root).map(Cow::Owned);
        }
        // A trace names the library's files, which need not be on this disk.
        if !self.file.exists() && LIBRARY.sources.files().any(|file| self.names(file)) {
            return Ok(Cow::Borrowed(&LIBRARY));
        }
        load_rules(&self.includer().unwrap_or_else(|| self.file.clone())).map(Cow::Owned)
    }

    /// The nearest `X.rules` that includes the file from under `X/`.
    fn includer(&self) -> Option<PathBuf> {
        let includes = |root: &PathBuf| {
            root.is_file()
                && files::read_rules(root).is_ok_and(|checked| checked.set.sources.files().any(|file| self.names(file)))
        };
        let whole = self.file.canonicalize().ok()?;
        // The path as it was given comes first, so that messages keep its spelling.
        let folders = self.file.ancestors().skip(1).chain(whole.ancestors().skip(1));
        folders.filter(|folder| folder.file_name().is_some()).map(|it| it.with_added_extension("rules")).find(includes)
    }

    fn names(&self, file: &SourceFile) -> bool {
        match self.file.canonicalize() {
            Ok(whole) => file.path.canonicalize().is_ok_and(|path| path == whole),
            Err(_) => self.file.file_name().is_some() && file.path.ends_with(&self.file),
        }
    }

    /// The rules that span the line, or else those that take a term from a `let` there.
    pub fn targets<'a>(&self, set: &'a RuleSet, with: Option<&str>) -> Outcome<Vec<Target<'a>>> {
        let (name, line) = (self.file.display(), self.line);
        let file = match set.sources.files().filter(|file| self.names(file)).collect::<Vec<_>>()[..] {
            [] => return Err(Failure::Error(format!("the rules that run do not include `{name}`"))),
            [first, second, ..] if first.path != second.path => {
                let (first, second) = (first.path.display(), second.path.display());
                return Err(Failure::Error(format!("`{name}` may be `{first}` or `{second}`")));
            }
            [file, ..] => file,
        };
        let lines = |span: Span| {
            (set.sources.file(span.file).path == file.path).then(|| file.line(span.start)..=file.line(span.end))
        };
        let has_line = |span: Span| lines(span).is_some_and(|lines| lines.contains(&line));
        let mut targets = targets_where(set, |rule| has_line(rule.origin.span));
        if targets.is_empty() {
            targets = targets_where(set, |rule| rule.terms.nodes.iter().any(|node| has_line(node.span)));
        }
        if targets.is_empty() {
            let starts = set.rules().filter_map(|rule| Some(*lines(rule.origin.span)?.start()));
            let nearest = starts.min_by_key(|&start| (start.abs_diff(line), start < line));
            let hint = nearest.map_or(String::new(), |start| format!("; the nearest is on line {start}"));
            return Err(Failure::Error(format!("there is no rule on line {line} of `{name}`{hint}")));
        }
        let Some(with) = with else { return Ok(targets) };
        let values = |target: &Target<'a>| target.rule.origin.loop_values.as_deref().unwrap_or("no loop values");
        let first = values(&targets[0]);
        let words =
            |text| str::split(text, [' ', '\'', '"', '=', ',']).filter(|word| !word.is_empty()).collect::<Vec<_>>();
        let wanted = words(with);
        targets
            .retain(|target| wanted.is_empty() || words(values(target)).windows(wanted.len()).any(|it| it == wanted));
        if targets.is_empty() {
            return Err(Failure::Error(format!("no turn of that rule has `{with}`; the first has {first}")));
        }
        Ok(targets)
    }
}

fn targets_where<'a>(set: &'a RuleSet, is_wanted: impl Fn(&Rule) -> bool) -> Vec<Target<'a>> {
    let mut targets = Vec::new();
    for (pass, rules) in set.passes.iter().map(|pass| &pass.rules).enumerate() {
        for (ordinal, rule) in rules.iter().enumerate().filter(|(_, rule)| is_wanted(rule)) {
            let opcodes = rule.terms.search().iter().map(|node| {
                let members = node.apply().into_iter().flat_map(|apply| set.members(&apply.operator));
                members.filter_map(|&index| opcode_like(&set.opcodes[index].info)).collect()
            });
            let order = rule.terms.preorder(0).collect();
            targets.push(Target { pass, ordinal, rule, order, opcodes: opcodes.collect() });
        }
    }
    targets
}
