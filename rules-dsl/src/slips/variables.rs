//! `accidental-variable`: a name in a search that was meant as a value, and matches anything.

use rules_runtime::internal::{ClassOf, TypeClass};

use crate::diagnostic::{Diagnostic, nearest_name};
use crate::expand::{Names, literal_named};
use crate::model::{NodeId, NodeKind, RuleNode, RuleSet, Terms};
use crate::resolve::WILDCARD;

/// Words for values that the language has no literal for.
const NO_VALUE: [&str; 5] = ["none", "null", "nil", "undef", "undefined"];
/// Words for numbers. They are also fair names for a variable that the rule goes on to use.
const NUMBERS: [&str; 8] = ["zero", "one", "two", "half", "ones", "all_ones", "minus_one", "neg_one"];

struct Variable<'a> {
    name: &'a str,
    /// The first is in the search.
    occurrences: Vec<&'a RuleNode>,
}

/// The diagnosis of one variable: why it is suspect, what to do, and what to write in its place if that is known.
struct Slip {
    cause: String,
    help: String,
    meant: Option<String>,
}

impl Slip {
    fn new(cause: impl Into<String>, help: impl Into<String>) -> Slip {
        Slip { cause: cause.into(), help: help.into(), meant: None }
    }

    fn misspelling_of(meant: &str, cause: impl Into<String>) -> Slip {
        Slip { meant: Some(meant.to_owned()), ..Slip::new(cause, format!("did you mean `{meant}`?")) }
    }
}

/// Checks a rule. `replacement_end` is the node at which its guards start.
pub fn check(set: &RuleSet, names: &Names, terms: &Terms, replacement_end: usize, found: &mut Vec<Diagnostic>) {
    let mut variables: Vec<Variable<'_>> =
        terms.variables.iter().map(|variable| Variable { name: &variable.name, occurrences: Vec::new() }).collect();
    // A `#`, a condition, a swizzle or a guard shows that the author knows it for a variable.
    let mut is_deliberate = vec![false; variables.len()];
    for (id, node) in NodeId::enumerate(&terms.nodes) {
        let measured = if let NodeKind::BitSize(of) = node.kind { &terms.nodes[of] } else { node };
        let Some(index) = measured.variable() else { continue };
        variables[index].occurrences.push(node);
        is_deliberate[index] |= !matches!(node.kind, NodeKind::Variable { constant: false, .. })
            || !node.conditions.is_empty()
            || !node.decorations.negated.is_empty()
            || node.swizzle.is_some()
            || id.index() >= replacement_end && literal_named(variables[index].name).is_none();
    }
    found.extend(variables.iter().filter_map(|it| Some(it.warning(set, it.misspelt_member(set, names)?))));
    let has_lower_case = variables.iter().any(|variable| variable.name.starts_with(char::is_lowercase));
    for (variable, _) in variables.iter().zip(is_deliberate).filter(|(_, is_deliberate)| !is_deliberate) {
        let slip = variable
            .misspelt_binding(names)
            .or_else(|| variable.literal())
            .or_else(|| variable.other_meaning(set, names, has_lower_case));
        found.extend(slip.map(|slip| variable.warning(set, slip)));
    }
}

impl Variable<'_> {
    /// Whether the rule throws the value away, as it would a literal.
    fn is_dropped(&self) -> bool {
        self.occurrences.len() == 1
    }

    /// In the place of an enum, a name that the rule never reads, and that is in quotes or spelt nearly like a member.
    fn misspelt_member(&self, set: &RuleSet, names: &Names) -> Option<Slip> {
        let [node] = self.occurrences[..] else { return None };
        let ClassOf::Fixed(TypeClass::Enum(index)) = node.type_class else { return None };
        let (attribute, members) = &set.names.enums[usize::from(index)];
        let cause = format!("`{attribute}` has no such member");
        let is_quoted = names.unbound(node.head).is_none();
        let nearest = nearest_name(self.name, members.iter().map(String::as_str));
        match nearest.filter(|member| is_quoted || self.name.len() > 2 || member.eq_ignore_ascii_case(self.name)) {
            _ if self.name == WILDCARD || self.name == attribute || !node.conditions.is_empty() => None,
            _ if !node.decorations.negated.is_empty() => None,
            Some(member) => Some(Slip::misspelling_of(member, cause)),
            None => is_quoted.then(|| Slip::new(cause, "to match every member, write `_`")),
        }
    }

    fn misspelt_binding(&self, names: &Names) -> Option<Slip> {
        let similar = self.occurrences.iter().find_map(|node| names.unbound(node.head)?.similar.as_deref())?;
        let stem = |name: &str| name.trim_end_matches(|c: char| c.is_ascii_digit() || c == 's').to_owned();
        // Such as `x` and `x1`, or `width` and `widths`.
        let is_of_a_series = stem(self.name) == stem(similar);
        let is_slip = if self.is_dropped() {
            !is_of_a_series || stem(self.name).len() > 1
        } else {
            let is_close = strsim::osa_distance(&self.name.to_lowercase(), &similar.to_lowercase()) <= 1;
            self.name.len() >= 4 && is_close && !is_of_a_series && names.number(similar).is_some()
        };
        is_slip.then(|| Slip::misspelling_of(similar, "no `let` or loop binds this name"))
    }

    fn literal(&self) -> Option<Slip> {
        if let Some(literal) = literal_named(self.name) {
            return Some(Slip::misspelling_of(literal, "this is no literal"));
        }
        let is_among = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(self.name));
        if is_among(&NO_VALUE) {
            return Some(Slip::new("there is no such literal", "write the number, or name the variable otherwise"));
        }
        (is_among(&NUMBERS) && (self.is_dropped() || is_among(&["zero"]))).then(|| self.undefined_constant())
    }

    fn undefined_constant(&self) -> Slip {
        Slip::new("no `let` gives this a value", format!("write the number, or define it: `let {} = …`", self.name))
    }

    fn other_meaning(&self, set: &RuleSet, names: &Names, has_lower_case: bool) -> Option<Slip> {
        let (name, head) = (self.name, self.occurrences[0].head);
        let written = set.sources.text(head);
        if written.contains('+') && written.split('+').map(str::trim).collect::<String>() == name {
            return Some(Slip::new("`+` joins the names", "to match a sum, write a term: `('OPCODE', a, b)`"));
        }
        let is_upper_case = name.chars().filter(char::is_ascii_uppercase).count() >= 3 && name == name.to_uppercase();
        if is_upper_case && (name.ends_with("_MAX") || name.ends_with("_MIN") || has_lower_case && self.is_dropped()) {
            return Some(self.undefined_constant());
        }
        if !self.is_dropped() || name.len() == 1 {
            return None;
        }
        if let Some(binding) = names.number(name).filter(|binding| binding.file == head.file) {
            let line = set.sources.location(binding).line;
            return Some(match names.unbound(head) {
                Some(_) => Slip::new(
                    format!("the `{name}` of line {line} is not visible here"),
                    "move the rule into that block, or name the variable otherwise",
                ),
                None => Slip::new(
                    format!("in quotes, this is not the `{name}` of line {line}"),
                    "remove the quotes, or name the variable otherwise",
                ),
            });
        }
        let is_quoted_opcode = names.unbound(head).is_none() && set.operator(name).is_some();
        is_quoted_opcode.then(|| {
            Slip::new("an opcode comes first in a tuple of its own", format!("to match it, write `('{name}', …)`"))
        })
    }

    fn warning(&self, set: &RuleSet, Slip { cause, help, meant }: Slip) -> Diagnostic {
        let (name, head) = (self.name, self.occurrences[0].head);
        let message = format!("`{name}` is a variable here, and matches any value");
        let warning = Diagnostic::warning("accidental-variable", head, message).label(head, cause).help(help);
        let mut places: Vec<_> = self.occurrences.iter().map(|node| node.head).collect();
        places.sort();
        places.dedup();
        let is_written_out = places.iter().all(|&place| set.sources.text(place).trim_matches(['\'', '"']) == name);
        match meant.filter(|_| is_written_out) {
            Some(meant) => places.into_iter().fold(warning, |warning, place| warning.edit(place, &meant)),
            None => warning,
        }
    }
}
