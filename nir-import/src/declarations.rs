//! The opcodes and conditions that a file uses, and that the prelude lacks.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

use rules_dsl::RuleSet;
use rules_dsl::internal::model::Operator;

use crate::change::Change;
use crate::grammar::one_line;
use crate::python::Signature;
use crate::rule::{EITHER_ZERO, Rule, WIDE};
use crate::term::Term;

/// Conditions that adapted rules use, each with the rest of its declaration.
const HELPERS: [(&str, &str); 2] =
    [(EITHER_ZERO, "(x: float) = ('feq', x, 0.0)"), (WIDE, "(x) = known ('ine', bit_size(x), '1@32')")];

/// Words among an opcode's conditions that are part of the language.
const MARKERS: [&str; 6] = ["nsz", "nnan", "ninf", "contract", "reassoc", "ignore_exact"];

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
    mesa_opcodes: &'a BTreeMap<String, Signature>,
    pub opcodes: BTreeMap<&'a str, &'a Signature>,
    pub conditions: BTreeMap<String, External>,
    helpers: BTreeMap<&'static str, &'static str>,
}

impl<'a> Declarations<'a> {
    pub fn new(prelude: &'a RuleSet, mesa_opcodes: &'a BTreeMap<String, Signature>) -> Self {
        let (opcodes, conditions, helpers) = Default::default();
        Declarations { prelude, mesa_opcodes, opcodes, conditions, helpers }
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
        for side in [&mut rule.search, &mut rule.replacement] {
            side.walk(&mut |term| match term {
                Term::Apply(word, _) => {
                    self.add_opcode(&word.name);
                    word.conditions.iter().for_each(|name| self.add_condition(name, true));
                }
                Term::Variable(word) => word.conditions.iter().for_each(|name| self.add_condition(name, false)),
                _ => {}
            });
        }
    }

    fn add_opcode(&mut self, name: &str) {
        let Some((name, signature)) = self.mesa_opcodes.get_key_value(name) else { return };
        let standard = self.prelude.operator(name).filter(|operator| matches!(operator, Operator::Opcode(_)));
        let standard = standard.map(|operator| self.prelude.signature(operator)).map(|standard| Signature {
            operands: standard.operands.iter().map(ToString::to_string).collect(),
            result: standard.result.to_string(),
            commutative: standard.commutative,
        });
        if standard.as_ref() != Some(signature) {
            self.opcodes.insert(name, signature);
        }
    }

    fn add_condition(&mut self, name: &str, on_opcode: bool) {
        if let Some(&(name, rest)) = HELPERS.iter().find(|(helper, _)| *helper == name) {
            self.helpers.insert(name, rest);
        } else if !MARKERS.contains(&name) && !self.prelude.conditions.iter().any(|standard| standard.name == name) {
            let external = self.conditions.entry(name.to_owned()).or_default();
            external.asks_about_uses |= on_opcode && external.source.is_none();
        }
    }
}

impl Display for Declarations<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (name, Signature { operands, result, commutative }) in &self.opcodes {
            let operands = operands.iter().enumerate().map(|(index, ty)| format!("src{index}: {}", one_line(ty)));
            let property = if *commutative { " commutative" } else { "" };
            writeln!(f, "opcode {name}({}) -> {}{property}", Vec::from_iter(operands).join(", "), one_line(result))?;
        }
        self.helpers.iter().try_for_each(|(name, rest)| writeln!(f, "condition {name}{rest}"))?;
        for (name, External { asks_about_uses, source }) in &self.conditions {
            let comment = source.as_ref().map(|source| format!("  # {source}")).unwrap_or_default();
            writeln!(f, "condition {name}(x) = extern{}{comment}", if *asks_about_uses { " uses" } else { "" })?;
        }
        Ok(())
    }
}
