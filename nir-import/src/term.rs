//! A search or replacement: read as Mesa spells it, and written as we do.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

use rules_dsl::internal::model::Constant;
use rules_dsl::internal::print::{self, DecoratedName};

use crate::grammar::{self, Rule};
use crate::python::Value;

pub enum Term {
    Apply(DecoratedName, Vec<Term>),
    Variable(DecoratedName),
    Float(f64),
    /// Any other literal, as it is written.
    Literal(String),
}

fn read_name(text: &str, what: &str) -> Result<DecoratedName, String> {
    let mut word = DecoratedName::default();
    for pair in grammar::parse(Rule::word, text, what)?.flatten() {
        let piece = pair.as_str();
        match pair.as_rule() {
            Rule::mark => word.mark = piece.chars().next(),
            Rule::title | Rule::literal => word.name = piece.to_owned(),
            Rule::kind => word.kind = piece.to_owned(),
            Rule::bits => word.bits = piece.to_owned(),
            Rule::condition => word.conditions.push(piece.to_owned()),
            Rule::swizzle => word.swizzle = piece.chars().map(lane).collect(),
            _ => {}
        }
    }
    Ok(word)
}

/// Removes the conditions that `test` picks, and tells whether there were any.
pub fn take_conditions(word: &mut DecoratedName, test: impl Fn(&str) -> bool) -> bool {
    word.conditions.extract_if(.., |condition| test(condition)).count() > 0
}

/// Mesa has a second name for each of the first four lanes.
fn lane(letter: char) -> char {
    "abcd".find(letter).map_or(letter, |index| ['x', 'y', 'z', 'w'][index])
}

impl Term {
    pub fn read(value: &Value) -> Result<Term, String> {
        match value {
            Value::Tuple(items) if items.len() > 1 => {
                let Value::Text(head) = &items[0] else {
                    return Err(format!("a term starts with an opcode, and this is {}", items[0].describe()));
                };
                Ok(Term::Apply(
                    read_name(head, "an opcode")?,
                    items[1..].iter().map(Term::read).collect::<Result<_, _>>()?,
                ))
            }
            Value::IgnoreExact(inner) => {
                let mut term = Term::read(inner)?;
                if let Term::Apply(word, _) = &mut term {
                    word.conditions.push("ignore_exact".to_owned());
                }
                Ok(term)
            }
            Value::Text(text) => read_name(text, "a variable").map(Term::Variable),
            Value::Float(bits) => Ok(Term::Float(f64::from_bits(*bits))),
            Value::Int(hex) => {
                let small = i16::from_str_radix(&hex.replace("0x", ""), 16).ok().filter(|n| n.unsigned_abs() < 255);
                Ok(Term::Literal(small.map_or_else(|| hex.clone(), |number| number.to_string())))
            }
            Value::Bool(truth) => Ok(Term::Literal(Constant::Bool(*truth).to_string())),
            _ => Err(format!("a term is a tuple, a string or a number, and this is {}", value.describe())),
        }
    }

    /// Its text, with `names` for some of its opcodes. Those are counted from `next`, each before its operands.
    pub fn named(&self, names: &BTreeMap<usize, String>, next: &mut usize) -> String {
        let Term::Apply(word, operands) = self else { return self.to_string() };
        let name = names.get(next).map(|name| format!("{name} := ")).unwrap_or_default();
        *next += 1;
        let operands = Vec::from_iter(operands.iter().map(|operand| operand.named(names, next)));
        format!("{name}{}", print::application(word, operands.iter()))
    }

    /// Visits every term, each before its operands.
    pub fn walk(&mut self, visit: &mut impl FnMut(&mut Term)) {
        visit(self);
        if let Term::Apply(_, operands) = self {
            operands.iter_mut().for_each(|operand| operand.walk(visit));
        }
    }
}

impl Display for Term {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Term::Apply(word, operands) => print::application(word, operands.iter()).fmt(f),
            // A longer name may be a keyword.
            Term::Variable(word) => match word.to_string() {
                letter if letter.len() == 1 => f.write_str(&letter),
                text => write!(f, "'{text}'"),
            },
            Term::Float(number) if !number.is_finite() => {
                let sign = if number.is_sign_negative() { "-" } else { "" };
                write!(f, "{sign}float('{}')", if number.is_nan() { "nan" } else { "inf" })
            }
            Term::Float(number) => write!(f, "{number:?}"),
            Term::Literal(text) => f.write_str(text),
        }
    }
}
