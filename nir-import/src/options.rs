//! C expressions to option expressions, and the options that those need.
//!
//! C's declarations are out of reach, so an option gets its type from how it is used. A test that fits no type becomes
//! one boolean option, which the user sets to that test's value.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt::{self, Display, Formatter};

use crate::c::{Expression, Kind};
use crate::grammar::one_line;

/// Mesa's `gl_shader_stage` in order, from 0.
const STAGES: &str = "VERTEX TESS_CTRL TESS_EVAL GEOMETRY FRAGMENT COMPUTE TASK MESH \
                      RAYGEN ANY_HIT CLOSEST_HIT MISS INTERSECTION CALLABLE KERNEL";

enum Type {
    Bool,
    Int,
    Enum(BTreeSet<String>),
    Flags(BTreeSet<String>),
}

struct Declaration {
    /// The C that it stands for.
    source: String,
    ty: Type,
}

#[derive(Default)]
pub struct Options {
    declarations: BTreeMap<String, Declaration>,
    /// By the C without its spaces.
    names: HashMap<String, String>,
    /// The names of the parameters of passes.
    parameters: BTreeSet<String>,
}

impl Options {
    /// A number or boolean is declared even if no rule reads it. Of a pointer, what rules read through it is.
    pub fn add_parameter(&mut self, c_type: &str, name: &str) {
        self.parameters.insert(name.to_owned());
        let ty = match c_type.split_whitespace().last().unwrap_or_default() {
            _ if c_type.contains('*') => return,
            "bool" => Type::Bool,
            number if number == "unsigned" || number.trim_start_matches('u').starts_with("int") => Type::Int,
            _ => return,
        };
        self.declare(name, ty);
    }

    /// The name and C of each option whose name is not the one it has in C.
    pub fn others(&self) -> impl Iterator<Item = (&str, &str)> {
        let all = self.declarations.iter().map(|(name, declaration)| (&**name, &*declaration.source));
        all.filter(|(name, source)| source.trim_start_matches("options->") != *name)
    }

    pub fn count(&self) -> usize {
        self.declarations.len()
    }

    /// The option expression that holds where the C is true.
    pub fn truth(&mut self, expression: &Expression<'_>) -> String {
        let typed = match &expression.kind {
            Kind::Name if matches!(expression.text, "true" | "false") => Some(expression.text.to_owned()),
            Kind::Number => integer(expression).map(|value| value.to_string()),
            Kind::Brackets(inner) => Some(format!("({})", self.truth(inner))),
            Kind::Prefix("!", operand) => Some(format!("!{}", self.truth(operand))),
            Kind::Infix(operator, sides) => self.infix(operator, sides),
            Kind::Choice(parts) => {
                let [test, then, otherwise] = parts.each_ref().map(|part| self.truth(part));
                Some(format!("(({test}) && ({then}) || !({test}) && ({otherwise}))"))
            }
            _ => None,
        };
        typed.unwrap_or_else(|| self.declare(expression.text, Type::Bool).expect("any option is a truth value"))
    }

    fn infix(&mut self, operator: &str, sides: &[Expression<'_>; 2]) -> Option<String> {
        let [left, right] = sides;
        let is_equality = matches!(operator, "==" | "!=");
        let is_bitwise = matches!(operator, "&" | "|" | "^");
        let on_truths = (is_equality || is_bitwise) && sides.iter().all(|side| self.is_boolean(side));
        if matches!(operator, "&&" | "||") || on_truths {
            return Some(format!("{} {operator} {}", self.truth(left), self.truth(right)));
        }
        for (subject, other) in [(left, right), (right, left)] {
            if is_equality && (integer(other) == Some(0) || matches!(other.text, "NULL" | "false")) {
                return Some(format!("{} {operator} 0", self.truth(subject)));
            }
            let Some(members) = self.constants(other) else { continue };
            let written = one_line(other.text);
            if operator == "&" && self.is_value(subject) {
                return Some(format!("{} & {written}", self.declare(subject.text, Type::Flags(members))?));
            }
            if is_equality {
                return Some(format!("{} {operator} {written}", self.compared(subject, members)?));
            }
        }
        sides.iter().all(|side| self.is_number(side)).then(|| self.numbers(operator, sides)).flatten()
    }

    /// An enum, or a flag set under a mask, that is compared with `members`.
    fn compared(&mut self, subject: &Expression<'_>, mut members: BTreeSet<String>) -> Option<String> {
        match &subject.without_brackets().kind {
            Kind::Infix("&", sides) if self.is_value(&sides[0]) => {
                members.extend(self.constants(&sides[1])?);
                Some(format!("({} & {})", self.declare(sides[0].text, Type::Flags(members))?, one_line(sides[1].text)))
            }
            _ if self.is_value(subject) && members.len() == 1 => self.declare(subject.text, Type::Enum(members)),
            _ => None,
        }
    }

    fn numbers(&mut self, operator: &str, sides: &[Expression<'_>; 2]) -> Option<String> {
        if matches!(operator, "<<" | ">>" | "*" | "/" | "%") {
            return None;
        }
        Some(format!("{} {operator} {}", self.number(&sides[0])?, self.number(&sides[1])?))
    }

    fn number(&mut self, expression: &Expression<'_>) -> Option<String> {
        match &expression.kind {
            Kind::Number => integer(expression).map(|value| value.to_string()),
            Kind::Brackets(inner) => Some(format!("({})", self.number(inner)?)),
            Kind::Prefix(operator, operand) => Some(format!("{operator}{}", self.number(operand)?)),
            Kind::Infix(operator, sides) => self.numbers(operator, sides),
            _ => self.declare(expression.text, Type::Int),
        }
    }

    fn is_number(&self, expression: &Expression<'_>) -> bool {
        match &expression.kind {
            Kind::Number => integer(expression).is_some(),
            Kind::Brackets(inner) | Kind::Prefix("-" | "~", inner) => self.is_number(inner),
            Kind::Infix("+" | "-" | "&" | "|" | "^", sides) => sides.iter().all(|side| self.is_number(side)),
            _ => self.is_value(expression),
        }
    }

    /// Whether it can only be 0 or 1. Nearly all of Mesa's `options` are booleans.
    fn is_boolean(&self, expression: &Expression<'_>) -> bool {
        let Expression { text, kind } = expression.without_brackets();
        match kind {
            Kind::Prefix("!", _) | Kind::Infix("&&" | "||" | "==" | "!=" | "<" | "<=" | ">" | ">=", _) => true,
            Kind::Infix("&" | "|" | "^", sides) => sides.iter().all(|side| self.is_boolean(side)),
            _ if *text == "true" => true,
            _ => match self.names.get(&key(text)) {
                Some(name) => matches!(self.declarations[name].ty, Type::Bool),
                None => matches!(kind, Kind::Path) && text.starts_with("options"),
            },
        }
    }

    /// Whether it is something that a driver sets.
    fn is_value(&self, expression: &Expression<'_>) -> bool {
        match expression.kind {
            Kind::Path | Kind::Cast(..) | Kind::Call(..) | Kind::Opaque => true,
            Kind::Name => self.parameters.contains(expression.text),
            _ => false,
        }
    }

    /// The names in `A` or `(A | B)`.
    fn constants(&self, expression: &Expression<'_>) -> Option<BTreeSet<String>> {
        match &expression.kind {
            Kind::Name if !self.is_value(expression) && !matches!(expression.text, "true" | "false") => {
                Some([expression.text.to_owned()].into())
            }
            Kind::Brackets(inner) => self.constants(inner),
            Kind::Infix("|", sides) => Some(&self.constants(&sides[0])? | &self.constants(&sides[1])?),
            _ => None,
        }
    }

    /// How to write the option that stands for `source`, unless it is already used as another type.
    fn declare(&mut self, source: &str, ty: Type) -> Option<String> {
        let name = self.names.entry(key(source)).or_insert_with(|| {
            let stem = option_name(source);
            let numbered = (2..).map(|number| format!("{stem}_{number}"));
            let mut names = std::iter::once(stem.clone()).chain(numbered);
            names.find(|name| !self.declarations.contains_key(name)).expect("numbers do not run out")
        });
        let declared = self.declarations.entry(name.clone());
        match (&mut declared.or_insert(Declaration { source: one_line(source), ty: Type::Bool }).ty, ty) {
            (_, Type::Bool) | (Type::Int, Type::Int) => {}
            (Type::Enum(known), Type::Enum(more)) | (Type::Flags(known), Type::Flags(more)) => known.extend(more),
            (known @ Type::Bool, ty) => *known = ty,
            _ => return None,
        }
        Some(format!("options->{name}"))
    }
}

fn key(source: &str) -> String {
    source.split_whitespace().collect()
}

fn integer(expression: &Expression<'_>) -> Option<i64> {
    expression.integer()?.0.try_into().ok()
}

/// The names and numbers of some C, joined, less those that say nothing.
fn option_name(source: &str) -> String {
    let mut text = source.replace("info->float_controls_execution_mode", "").replace("->", " ");
    for (operator, word) in
        [("<<", "shl"), (">>", "shr"), ("<=", "le"), (">=", "ge"), ("==", "eq"), ("!=", "ne"), ("<", "lt"), (">", "gt")]
    {
        text = text.replace(operator, &format!(" {word} "));
    }
    let words: Vec<&str> =
        text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|w| !w.is_empty()).collect();
    let name = match &words[..] {
        ["options" | "info", rest @ ..] if !rest.is_empty() => rest.join("_"),
        all => all.join("_"),
    };
    if name.starts_with(|c: char| c.is_ascii_alphabetic()) { name } else { format!("value_{name}") }
}

impl Display for Options {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let list = |members: &BTreeSet<String>| Vec::from_iter(members.iter().map(String::as_str)).join(", ");
        let stages: Vec<String> = STAGES.split(' ').map(|stage| format!("MESA_SHADER_{stage}")).collect();
        let others: HashMap<&str, &str> = self.others().collect();
        for (name, declaration) in &self.declarations {
            write!(f, "option {name}: ")?;
            match &declaration.ty {
                Type::Bool => write!(f, "bool"),
                Type::Int => write!(f, "int"),
                Type::Flags(members) => write!(f, "flags({})", list(members)),
                Type::Enum(members) if members.iter().all(|member| stages.contains(member)) => {
                    write!(f, "enum({})", stages.join(", "))
                }
                Type::Enum(members) => write!(f, "enum(other_{name}, {})", list(members)),
            }?;
            others.get(&**name).map_or(Ok(()), |source| write!(f, "  # {source}"))?;
            writeln!(f)?;
        }
        crate::modes::write(f, |source| self.names.get(&key(source)).map(String::as_str))
    }
}
