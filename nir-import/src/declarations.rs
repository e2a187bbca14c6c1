//! The opcodes and conditions that a file uses, and that the prelude lacks or has with another meaning.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display, Formatter};
use std::io;

use rules_dsl::RuleSet;
use rules_dsl::internal::{MARKERS, on_deep_stack};

use crate::change::Change;
use crate::conditions::Header;
use crate::evaluate::Helpers;
use crate::grammar::one_line;
use crate::meanings::Meanings;
use crate::opcodes::{Definition, Family};
use crate::python::Record;
use crate::rule::{EITHER_ZERO, Rule, WIDE};
use crate::term::Term;

/// Conditions that adapted rules use, each with the rest of its declaration.
const HELPERS: [(&str, &str); 2] =
    [(EITHER_ZERO, "(x: float) = ('feq', x, 0.0)"), (WIDE, "(x) = known ('ine', bit_size(x), '1@32')")];

/// A condition that the user implements.
#[derive(Default)]
pub struct External {
    /// Mesa gives an opcode's condition the instruction, and nearly all look at its uses.
    asks_about_uses: bool,
    /// Its C, if the rule file has that.
    pub source: Option<String>,
}

pub struct Declarations<'a> {
    pub prelude: &'a RuleSet,
    record: &'a Record,
    pub header: Header,
    pub meanings: Option<&'a Meanings>,
    used_opcodes: BTreeSet<String>,
    /// Those of the tree that rules use, unless the file of meanings has them.
    pub opcodes: BTreeMap<&'a str, Definition>,
    pub conditions: BTreeMap<String, External>,
    /// The conditions that have a meaning, each with the rest of its declaration.
    defined_conditions: BTreeMap<String, String>,
}

impl<'a> Declarations<'a> {
    pub fn new(prelude: &'a RuleSet, record: &'a Record, header: Header, meanings: Option<&'a Meanings>) -> Self {
        let (used_opcodes, opcodes, conditions, defined_conditions) = Default::default();
        Declarations { prelude, record, header, meanings, used_opcodes, opcodes, conditions, defined_conditions }
    }

    pub fn helpers(&self) -> Helpers<'a> {
        Helpers { functions: &self.record.functions, meanings: self.meanings.map(|meanings| &meanings.set) }
    }

    /// Declares what a rule needs, and turns its `when(…)` into a condition.
    pub fn add(&mut self, rule: &mut Rule) {
        if let (Some(source), Term::Apply(root, _)) = (rule.when.take(), &mut rule.search) {
            // The function finds the variables from the root, so each search needs its own.
            let name = format!("when_{}", self.conditions.values().filter(|known| known.source.is_some()).count() + 1);
            self.conditions.insert(name.clone(), External { asks_about_uses: false, source: Some(one_line(&source)) });
            root.conditions.push(name);
            rule.changes.insert(Change::When);
        }
        for (side, has_conditions) in [(&mut rule.search, true), (&mut rule.replacement, false)] {
            side.walk(&mut |term| {
                let on_opcode = matches!(term, Term::Apply(..));
                let (Term::Apply(word, _) | Term::Variable(word)) = term else { return };
                self.used_opcodes.extend(on_opcode.then(|| word.name.clone()));
                word.conditions.iter().filter(|_| has_conditions).for_each(|name| self.add_condition(name, on_opcode));
            });
        }
    }

    /// Runs the C of each opcode that the added rules use.
    pub fn define_opcodes(&mut self) -> io::Result<()> {
        let (prelude, helpers) = (self.prelude, self.helpers());
        let families = self.used_opcodes.iter().filter_map(|name| Family::of(name, &self.record.opcodes));
        let is_given =
            |family: &Family<'_>| self.meanings.is_some_and(|it| family.names().any(|name| it.has_opcode(name)));
        let families = BTreeMap::from_iter(families.filter(|it| !is_given(it)).map(|family| (family.name, family)));
        let define = |(name, family): (&'a str, Family<'_>)| (name, family.define(prelude, helpers));
        self.opcodes = on_deep_stack(|| families.into_iter().map(define).collect())?;
        Ok(())
    }

    pub fn differences(&self) -> impl Iterator<Item = String> {
        self.opcodes.values().filter_map(|definition| definition.difference.clone())
    }

    fn add_condition(&mut self, name: &str, on_opcode: bool) {
        if self.meanings.is_some_and(|it| it.has_condition(name)) || MARKERS.iter().any(|(marker, _)| *marker == name) {
            return;
        }
        let helper = HELPERS.iter().find(|(helper, _)| *helper == name).map(|&(_, rest)| rest.to_owned());
        if let Some(rest) = helper.or_else(|| self.header.declaration(name)) {
            self.defined_conditions.insert(name.to_owned(), rest);
        } else if !self.prelude.conditions.iter().any(|standard| standard.name == name) {
            let external = self.conditions.entry(name.to_owned()).or_default();
            external.asks_about_uses |= on_opcode && external.source.is_none();
        }
    }
}

impl Display for Declarations<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for Definition { signature, meaning, difference, .. } in self.opcodes.values() {
            let Some(signature) = signature else { continue };
            difference.iter().try_for_each(|difference| writeln!(f, "# In this tree {difference}."))?;
            writeln!(f, "{signature}{}", meaning.as_deref().unwrap_or_default())?;
        }
        self.defined_conditions.iter().try_for_each(|(name, rest)| writeln!(f, "condition {name}{rest}"))?;
        for (name, External { asks_about_uses, source }) in &self.conditions {
            let comment = source.as_ref().map(|source| format!("  # {source}")).unwrap_or_default();
            writeln!(f, "condition {name}(x) = extern{}{comment}", if *asks_about_uses { " uses" } else { "" })?;
        }
        Ok(())
    }
}
