//! From `FILE:LINE` to the rules that are asked about.

use std::path::PathBuf;

use rules_dsl::internal::model::{NodeId, Rule};
use rules_dsl::internal::plan::SearchPlan;
use rules_dsl::{RuleSet, SourceFile, Span};

/// Any line of a rule.
#[derive(Clone)]
pub struct RuleLine {
    /// A path on disk, or else the last parts of the path of a file that is built in.
    pub file: PathBuf,
    /// Counted from 1.
    pub line: usize,
}

/// Why a [`RuleLine`] leads to no rule.
#[derive(Debug, thiserror::Error)]
pub enum RuleLineError {
    /// The rule set lacks this file.
    #[error("the rules that run do not include `{0}`")]
    NotIncluded(PathBuf),
    /// The path, and two files of the rule set that both end in it.
    #[error("`{0}` may be `{1}` or `{2}`")]
    Ambiguous(PathBuf, PathBuf, PathBuf),
    /// No rule spans the line.
    #[error("there is no rule on line {line} of `{file}`{}", .nearest.map_or(String::new(), |it| format!("; the nearest is on line {it}")))]
    NoRule {
        /// The file that was asked for.
        file: PathBuf,
        /// The line that was asked for.
        line: usize,
        /// The nearest line on which a rule starts.
        nearest: Option<usize>,
    },
    /// No iteration of the rule's loops has the values.
    #[error("no turn of that rule has `{wanted}`; the first has {first}")]
    NoIteration {
        /// The values that were asked for.
        wanted: String,
        /// Those of the first iteration.
        first: String,
    },
}

/// One expanded rule of those on a [`RuleLine`].
pub struct Target<'a> {
    /// The index of its pass or `select` block. The blocks come after the passes.
    pub pass: usize,
    /// Its index in that pass.
    pub(super) ordinal: usize,
    /// The rule itself.
    pub rule: &'a Rule,
    /// The plan of its search, as generated code has it, after the checks of the root.
    pub(super) plan: SearchPlan,
    /// For each node of its search, the one that it is an operand of.
    pub(super) users: Vec<Option<NodeId>>,
}

impl RuleLine {
    /// Whether a rule set includes the file.
    pub fn is_in(&self, set: &RuleSet) -> bool {
        set.sources.files().any(|file| self.names(file))
    }

    fn names(&self, file: &SourceFile) -> bool {
        match self.file.canonicalize() {
            Ok(whole) => file.path.canonicalize().is_ok_and(|path| path == whole),
            Err(_) => self.file.file_name().is_some() && file.path.ends_with(&self.file),
        }
    }

    /// The rules that span the line, or else those that take a term from a `let` there. Of a rule in a loop,
    /// `with` keeps the iterations whose values have that text.
    pub fn targets<'a>(&self, set: &'a RuleSet, with: Option<&str>) -> Result<Vec<Target<'a>>, RuleLineError> {
        let line = self.line;
        let file = match set.sources.files().filter(|file| self.names(file)).collect::<Vec<_>>()[..] {
            [] => return Err(RuleLineError::NotIncluded(self.file.clone())),
            [first, second, ..] if first.path != second.path => {
                return Err(RuleLineError::Ambiguous(self.file.clone(), first.path.clone(), second.path.clone()));
            }
            [file, ..] => file,
        };
        let lines = |span: Span| {
            (set.sources.file(span.file).path == file.path)
                .then(|| file.shown_line(span.start)..=file.shown_line(span.end))
        };
        let has_line = |span: Span| lines(span).is_some_and(|lines| lines.contains(&line));
        let mut targets = targets_where(set, |rule| has_line(rule.origin.span));
        if targets.is_empty() {
            targets = targets_where(set, |rule| rule.terms.nodes.iter().any(|node| has_line(node.span)));
        }
        if targets.is_empty() {
            let starts = set.rules().filter_map(|rule| Some(*lines(rule.origin.span)?.start()));
            let nearest = starts.min_by_key(|&start| (start.abs_diff(line), start < line));
            return Err(RuleLineError::NoRule { file: self.file.clone(), line, nearest });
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
            return Err(RuleLineError::NoIteration { wanted: with.to_owned(), first: first.to_owned() });
        }
        Ok(targets)
    }
}

fn targets_where<'a>(set: &'a RuleSet, is_wanted: impl Fn(&Rule) -> bool) -> Vec<Target<'a>> {
    let mut targets = Vec::new();
    for (pass, rules) in set.blocks().map(|pass| &pass.rules).enumerate() {
        for (ordinal, rule) in rules.iter().enumerate().filter(|(_, rule)| is_wanted(rule)) {
            let mut plan = SearchPlan::new(set, rule, &|_| true);
            plan.segments[0].checks.splice(..0, SearchPlan::root_checks(set, rule, &|_| true));
            let user = |id| rule.terms.search_ids().find(|&user| rule.terms.nodes[user].operands().contains(id));
            targets.push(Target { pass, ordinal, rule, plan, users: rule.terms.search_ids().map(user).collect() });
        }
    }
    targets
}
