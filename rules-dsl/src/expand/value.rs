//! What expressions evaluate to. Each value keeps the place where it is written.

use std::fmt;
use std::rc::Rc;

use crate::diagnostic::Diagnostic;
use crate::limits;
use crate::model::Constant;
use crate::source::Span;
use crate::syntax::ast::{Clause, Number};
use crate::syntax::{Fallible, too_deep, word};

#[derive(Clone, Debug)]
pub struct Value {
    pub kind: ValueKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ValueKind {
    Number(Number),
    Bool(bool),
    /// A string, or a name that nothing binds and so stands for itself.
    Text(Rc<str>),
    Tuple(Rc<Sequence>),
    List(Rc<Sequence>),
    Clause(Clause, Rc<Sequence>),
    /// `bit_size(x)`, which only a match can answer.
    BitSize(Rc<str>),
}

/// Shared, so that a `let` costs its size once. The totals bound what a walk of the whole tree will cost.
#[derive(Debug)]
pub struct Sequence {
    pub items: Vec<Value>,
    nodes: usize,
    depth: usize,
}

impl Sequence {
    pub fn new(items: Vec<Value>, span: Span) -> Fallible<Rc<Sequence>> {
        let nodes = items.iter().fold(1_usize, |nodes, item| nodes.saturating_add(item.nodes()));
        let depth = 1 + items.iter().filter_map(Value::sequence).map(|inner| inner.depth).max().unwrap_or(0);
        if depth > limits::NESTING { Err(too_deep(span)) } else { Ok(Rc::new(Sequence { items, nodes, depth })) }
    }
}

impl Value {
    pub(super) fn sequence(&self) -> Option<&Sequence> {
        match &self.kind {
            ValueKind::Tuple(inner) | ValueKind::List(inner) | ValueKind::Clause(_, inner) => Some(inner),
            _ => None,
        }
    }

    /// How many values a walk of this one meets.
    pub fn nodes(&self) -> usize {
        self.sequence().map_or(1, |inner| inner.nodes)
    }

    pub fn items(&self) -> Fallible<&[Value]> {
        match &self.kind {
            ValueKind::Tuple(inner) | ValueKind::List(inner) => Ok(&inner.items),
            _ => Err(self.is_not("a list or a tuple")),
        }
    }

    pub fn text(&self) -> Fallible<&str> {
        match &self.kind {
            ValueKind::Text(text) => Ok(text),
            _ => Err(self.is_not("a string")),
        }
    }

    /// The text, if it can name something.
    pub fn name(&self) -> Fallible<&str> {
        self.text().ok().filter(|text| word::is_name(text)).ok_or_else(|| self.is_not("a name"))
    }

    pub fn int(&self) -> Fallible<i128> {
        match self.kind {
            ValueKind::Number(Number::Int(value)) => Ok(value),
            ValueKind::Number(Number::Wide(_)) => Err(self.is_not("an integer below 2 ** 127")),
            _ => Err(self.is_not("an integer")),
        }
    }

    /// Python's truth, but for strings: a misspelt name would pass as one.
    pub fn truth(&self) -> Fallible<bool> {
        match &self.kind {
            ValueKind::Bool(value) => Ok(*value),
            ValueKind::Number(Number::Int(value)) => Ok(*value != 0),
            _ => Err(self.is_not("`True` or `False`")),
        }
    }

    pub fn is_not(&self, expected: &str) -> Box<Diagnostic> {
        Box::new(Diagnostic::error("wrong-value", self.span, format!("expected {expected}, found `{}`", self.brief())))
    }

    /// The value as it would be written, cut short if that is long.
    pub fn brief(&self) -> String {
        const LONGEST: usize = 60;
        struct Bounded(String);
        impl fmt::Write for Bounded {
            fn write_str(&mut self, text: &str) -> fmt::Result {
                self.0.push_str(&text[..text.floor_char_boundary(LONGEST)]);
                if self.0.len() < LONGEST { Ok(()) } else { Err(fmt::Error) }
            }
        }
        let mut out = Bounded(String::new());
        if fmt::write(&mut out, format_args!("{self}")).is_err() {
            out.0.push('…');
        }
        out.0
    }

    /// Python's `==`.
    pub fn equals(&self, other: &Value) -> bool {
        match (&self.kind, &other.kind) {
            (ValueKind::Number(a), ValueKind::Number(b)) => match (a, b) {
                (Number::Float(_), _) | (_, Number::Float(_)) => a.as_float() == b.as_float(),
                _ => a == b,
            },
            (ValueKind::Bool(a), ValueKind::Bool(b)) => a == b,
            (ValueKind::Text(a), ValueKind::Text(b)) | (ValueKind::BitSize(a), ValueKind::BitSize(b)) => a == b,
            (ValueKind::Tuple(a), ValueKind::Tuple(b)) | (ValueKind::List(a), ValueKind::List(b)) => {
                a.items.len() == b.items.len() && a.items.iter().zip(&b.items).all(|(a, b)| a.equals(b))
            }
            _ => false,
        }
    }
}

impl Number {
    pub(crate) fn as_float(self) -> f64 {
        match self {
            Number::Int(value) => value as f64,
            Number::Wide(value) => value as f64,
            Number::Float(value) => value,
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (open, inner, close) = match &self.kind {
            ValueKind::Number(Number::Int(value)) => return write!(f, "{value}"),
            ValueKind::Number(Number::Wide(value)) => return write!(f, "{value:#x}"),
            ValueKind::Number(Number::Float(value)) => return Constant::Float(*value).fmt(f),
            ValueKind::Bool(value) => return Constant::Bool(*value).fmt(f),
            ValueKind::Text(text) => return write!(f, "'{text}'"),
            ValueKind::BitSize(variable) => return write!(f, "bit_size({variable})"),
            ValueKind::Tuple(inner) => ("(", inner, ")"),
            ValueKind::List(inner) => ("[", inner, "]"),
            ValueKind::Clause(Clause::Named, inner) => {
                return write!(f, "{} := {}", inner.items[0].text().unwrap_or_default(), inner.items[1]);
            }
            ValueKind::Clause(Clause::Where, inner) => ("where ", inner, ""),
            ValueKind::Clause(Clause::Within, inner) => ("within ", inner, ""),
            ValueKind::Clause(Clause::Allow, inner) => ("allow ", inner, ""),
        };
        f.write_str(open)?;
        for (index, item) in inner.items.iter().enumerate() {
            write!(f, "{}{item}", if index == 0 { "" } else { ", " })?;
        }
        f.write_str(close)
    }
}
