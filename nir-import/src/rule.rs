//! One rule, adapted so that it means here what it means in Mesa. `docs/mesa.md` lists the differences.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::mem::take;

use rules_dsl::internal::model::{self, Constant, NodeId, NodeKind, Operator};
use rules_dsl::internal::print::DecoratedName;
use rules_runtime::internal::{Kind, Lanes, mask, signed};

use crate::change::Change;
use crate::evaluate::Helpers;
use crate::guard;
use crate::python::Value;
use crate::term::{Term, take_conditions};

/// The condition that stands for a zero of either sign.
pub const EITHER_ZERO: &str = "is_either_zero";
/// The condition that keeps a conversion from matching at 1 bit.
pub const WIDE: &str = "is_wide";

/// Which constants a float zero in a search matches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Zeros {
    /// Both 0.0 and -0.0, as in Mesa 25.2.
    Either,
    /// Only the one that is written, as in newer Mesa.
    Signed,
}

/// How the `nir_search.c` of one version of Mesa behaves.
#[derive(Clone, Copy)]
pub struct Matcher {
    pub zeros: Zeros,
    /// Whether `~` fires on an instruction that must keep NaN, infinity or the sign of zero.
    pub inexact_ignores_preserve: bool,
}

pub struct Rule {
    pub line: Option<u32>,
    pub search: Term,
    pub replacement: Term,
    /// The option expression: first in C, then in our words.
    pub enabled: Option<String>,
    /// A test in C of what was matched, which no guard can make.
    pub when: Option<String>,
    pub guards: Vec<String>,
    /// The names by which guards know opcodes of the search, which are counted from the root.
    pub names: BTreeMap<usize, String>,
    /// Whether Mesa's own test of it is expected to fail.
    pub is_known_wrong: bool,
    pub changes: BTreeSet<Change>,
}

impl Rule {
    pub fn read(value: &Value, line: Option<u32>, matcher: Matcher, helpers: Helpers<'_>) -> Result<Rule, String> {
        if let Value::Fault(message) = value {
            return Err(message.clone());
        }
        let not_a_rule = || format!("a rule is `(search, replacement, …)`, and this is {}", value.describe());
        let Value::Tuple(parts) = value else { return Err(not_a_rule()) };
        let [search, replacement, extras @ ..] = &parts[..] else { return Err(not_a_rule()) };
        let (search, replacement) = (Term::read(search)?, Term::read(replacement)?);
        let mut rule = Rule {
            line,
            search,
            replacement,
            enabled: None,
            when: None,
            guards: Vec::new(),
            names: BTreeMap::new(),
            is_known_wrong: false,
            changes: BTreeSet::new(),
        };
        for extra in extras {
            let (slot, text) = match extra {
                Value::Text(text) => (&mut rule.enabled, text),
                Value::When(text) => (&mut rule.when, text),
                Value::TestStatus(status) => {
                    rule.is_known_wrong = status == "XFAIL";
                    continue;
                }
                _ => return Err(format!("a rule's condition is a string, and this is {}", extra.describe())),
            };
            if slot.replace(text.clone()).is_some() {
                return Err("a rule has one condition of each kind; join them with `&&`".to_owned());
            }
        }
        rule.enabled.take_if(|text| text.trim() == "true");
        rule.adapt_when(helpers);
        rule.adapt_search(matcher);
        rule.adapt_replacement();
        if matcher.zeros == Zeros::Either {
            rule.match_either_zero();
        }
        Ok(rule)
    }

    pub fn is_left_out(&self) -> bool {
        self.changes.contains(&Change::Impossible) || self.changes.contains(&Change::Refused)
    }

    fn adapt_when(&mut self, helpers: Helpers<'_>) {
        let mut variables = guard::Variables::new();
        self.search.walk(&mut |term| {
            let Term::Variable(word) = term else { return };
            let known = variables.entry(word.name.clone()).or_default();
            // These are no conditions: they give a constant its type in C.
            for kind in Kind::ALL {
                if word.mark == Some('#') && take_conditions(word, |condition| condition == kind.name()) {
                    *known = Some(kind);
                }
            }
        });
        if let Some(guard) = self.when.as_deref().and_then(|text| guard::test(text, &variables, helpers)) {
            self.when = None;
            self.guards.push(guard);
            self.changes.insert(Change::Guard);
        }
    }

    fn adapt_search(&mut self, matcher: Matcher) {
        let mut first_marks = HashMap::new();
        self.search.walk(&mut |term| match term {
            Term::Apply(word, _) => adapt_searched_opcode(word, matcher, &mut self.changes),
            Term::Variable(word) => {
                adapt_searched_variable(word, &mut self.changes);
                let marks = word.conditions.iter().cloned().chain([String::from_iter(word.mark), word.kind.clone()]);
                let marks: HashSet<String> = marks.filter(|mark| !mark.is_empty()).collect();
                if !marks.is_subset(first_marks.entry(word.name.clone()).or_insert_with(|| marks.clone())) {
                    self.changes.insert(Change::LaterMark);
                }
            }
            Term::Float(number) if number.is_nan() => drop(self.changes.insert(Change::NanLiteral)),
            _ => {}
        });
    }

    fn adapt_replacement(&mut self) {
        let mut sizes = HashMap::new();
        self.replacement.walk(&mut |term| match term {
            Term::Apply(word, _) => adapt_built_opcode(word, &mut self.changes),
            Term::Variable(word) if !word.bits.is_empty() => drop(sizes.insert(word.name.clone(), word.bits.clone())),
            _ => {}
        });
        self.search.walk(&mut |term| {
            if let Term::Variable(word) = term
                && let Some(bits) = sizes.remove(&word.name)
                && word.bits.is_empty()
            {
                word.bits = bits;
                self.changes.insert(Change::SizeMoved);
            }
        });
    }

    fn match_either_zero(&mut self) {
        let mut taken = HashSet::new();
        self.search.walk(&mut |term| {
            if let Term::Variable(word) = term {
                taken.insert(word.name.clone());
            }
        });
        let numbered = (2..).map(|number| format!("zero{number}"));
        let mut names = std::iter::once("zero".to_owned()).chain(numbered).filter(|name| !taken.contains(name));
        self.search.walk(&mut |term| {
            if matches!(term, Term::Float(0.0)) {
                let (name, conditions) = (names.next().expect("numbers do not run out"), vec![EITHER_ZERO.to_owned()]);
                *term = Term::Variable(DecoratedName { mark: Some('#'), name, conditions, ..DecoratedName::default() });
                self.changes.insert(Change::EitherZero);
            }
        });
    }

    /// Adapts the search by what `checked`, this rule after sizing, shows of its sizes and lanes.
    pub fn narrow_search(&mut self, checked: &model::Rule, set: &model::RuleSet) {
        let terms = &checked.terms;
        let swizzles_root = terms.search().iter().any(|node| node.swizzle.is_some() && node.lanes == Lanes::Root);
        let mut nodes = terms.preorder(NodeId::ROOT).map(|node| &terms.nodes[node]);
        let mut narrowed = HashSet::new();
        self.search.walk(&mut |term| {
            let Some(node) = nodes.next() else { return };
            let sizes = terms.classes[node.class].sizes;
            match (term, &node.kind) {
                (Term::Apply(word, _), NodeKind::Apply(apply)) => {
                    // In Mesa a conversion of any size does not match at 1 bit.
                    let is_conversion = matches!(apply.operator, Operator::Conversion(_));
                    if is_conversion && sizes.contains(1) && narrowed.insert(node.class) {
                        word.conditions.push(WIDE.to_owned());
                        self.changes.insert(Change::WideConversion);
                    }
                    // Mesa matches `'op.y'` only at a scalar root, where `'op'` is `'op.x'`. Ours may be a vector, so
                    // that must be said.
                    let is_vector = set.signature(apply.operator).result.is_vector();
                    if swizzles_root && is_vector && node.lanes == Lanes::Root && word.swizzle.is_empty() {
                        word.swizzle.push('x');
                    }
                }
                // Python's integers have no size, so a mask such as `0xffffffff << 4` counts on the matcher to cut it.
                (Term::Literal(text), &NodeKind::Constant(Constant::Int(value))) => {
                    let is_cut = |&bits: &u8| value & mask(bits) != value && signed(value, bits) as u64 != value;
                    if let Some(bits) = sizes.iter().next_back().filter(is_cut) {
                        *text = format!("{:#x}", value & mask(bits));
                        self.changes.insert(Change::Truncated);
                    }
                }
                _ => {}
            }
        });
    }
}

fn is_preserve(condition: &str) -> bool {
    matches!(condition, "preserve_sz" | "preserve_nan_inf" | "preserve_nan_inf_sz")
}

/// Newer Mesa must be told how many lanes to build, which we infer.
fn is_lane_count(condition: &str) -> bool {
    matches!(condition, "vec1" | "vec2" | "vec3" | "vec4")
}

fn adapt_searched_opcode(word: &mut DecoratedName, matcher: Matcher, changes: &mut BTreeSet<Change>) {
    take_conditions(word, |condition| condition == "many-comm-expr");
    let has_ignored_condition = take_conditions(word, |condition| is_preserve(condition) || is_lane_count(condition));
    if word.mark.take_if(|mark| *mark == '!').is_some() || has_ignored_condition {
        changes.insert(Change::NoEffect);
    }
    if matcher.inexact_ignores_preserve && word.mark.take_if(|mark| *mark == '~').is_some() {
        word.conditions.insert(0, "reassoc".to_owned());
        changes.insert(Change::Reassoc);
    }
}

fn adapt_searched_variable(word: &mut DecoratedName, changes: &mut BTreeSet<Change>) {
    if !take(&mut word.swizzle).is_empty() {
        changes.insert(Change::NoEffect);
    }
    if word.kind.is_empty() && take_conditions(word, |condition| condition == "is_created_as_float") {
        word.kind = "float".to_owned();
    }
    match (&*word.kind, &*word.bits) {
        ("bool", "" | "1") => {
            (word.kind, word.bits) = (String::new(), "1".to_owned());
            changes.insert(Change::AnyBool);
        }
        ("bool", _) => drop(changes.insert(Change::MadeAsBool)),
        _ => {}
    }
}

fn adapt_built_opcode(word: &mut DecoratedName, changes: &mut BTreeSet<Change>) {
    take_conditions(word, is_lane_count);
    let both = take_conditions(word, |condition| condition == "preserve_nan_inf_sz");
    let keeps_sz = take_conditions(word, |condition| condition == "preserve_sz") || both;
    let keeps_nan_inf = take_conditions(word, |condition| condition == "preserve_nan_inf") || both;
    if word.mark.take_if(|mark| *mark == '~').is_some() | !take(&mut word.conditions).is_empty() {
        changes.insert(Change::NoEffect);
    }
    let kept = [("keep_sz", keeps_sz), ("keep_nan", keeps_nan_inf), ("keep_inf", keeps_nan_inf)];
    word.conditions.extend(kept.into_iter().filter(|&(_, is_kept)| is_kept).map(|(flag, _)| flag.to_owned()));
}
