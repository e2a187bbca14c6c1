//! Options, and the expressions over them that switch rules on.

use rules_runtime::OptionError;
use rules_runtime::internal::OptionType;

use super::{Origin, SetModel};
use crate::source::Span;

/// An option.
#[derive(Clone, Debug)]
pub struct OptionDecl {
    /// Its name.
    pub name: String,
    /// Its type.
    pub ty: OptionType,
    /// Its value where nobody sets it.
    pub default: i64,
    /// Its declaration.
    pub origin: Origin,
    /// Whether the prelude declares it.
    pub in_prelude: bool,
}

/// An option expression that is used as a truth value.
#[derive(Clone, Debug)]
pub struct OptionTest {
    /// The expression.
    pub expression: OptionExpr,
    /// How it is written.
    pub text: String,
    /// Where it is written.
    pub span: Span,
}

impl OptionTest {
    /// Whether it is true, given the value of each option.
    pub fn holds(&self, options: &[i64]) -> bool {
        self.expression.evaluate(options) != 0
    }
}

/// An expression over options, with C's meaning: any value but 0 is true.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum OptionExpr {
    /// A number, a boolean or a member.
    Constant(i64),
    /// An index into [`SetModel::options`].
    Option(usize),
    /// An operator and its two sides.
    Binary(OptionOperator, Box<[OptionExpr; 2]>),
}

/// C's binary operators. `!`, `-`, `~`, `>` and `>=` are written with these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum OptionOperator {
    And,
    Or,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    BitAnd,
    BitOr,
    BitXor,
    Add,
    Subtract,
}

impl OptionExpr {
    /// The value, given the value of each option.
    pub fn evaluate(&self, options: &[i64]) -> i64 {
        let (operator, sides) = match self {
            OptionExpr::Constant(value) => return *value,
            OptionExpr::Option(index) => return options[*index],
            OptionExpr::Binary(operator, sides) => (operator, sides),
        };
        let (a, b) = (sides[0].evaluate(options), sides[1].evaluate(options));
        match operator {
            OptionOperator::And => (a != 0 && b != 0).into(),
            OptionOperator::Or => (a != 0 || b != 0).into(),
            OptionOperator::Equal => (a == b).into(),
            OptionOperator::NotEqual => (a != b).into(),
            OptionOperator::Less => (a < b).into(),
            OptionOperator::LessOrEqual => (a <= b).into(),
            OptionOperator::BitAnd => a & b,
            OptionOperator::BitOr => a | b,
            OptionOperator::BitXor => a ^ b,
            OptionOperator::Add => a.wrapping_add(b),
            OptionOperator::Subtract => a.wrapping_sub(b),
        }
    }
}

impl SetModel {
    /// The index of the option of that name.
    pub fn option(&self, name: &str) -> Option<usize> {
        self.options.iter().rposition(|option| option.name == name)
    }

    /// The value of each option, after settings of the form `NAME` or `NAME=VALUE`.
    pub fn option_values<'a>(&self, settings: impl IntoIterator<Item = &'a str>) -> Result<Vec<i64>, OptionError> {
        let mut values: Vec<i64> = self.options.iter().map(|option| option.default).collect();
        for setting in settings {
            let (name, text) = OptionType::split_setting(setting);
            let index = self.option(name).ok_or_else(|| OptionError::Unknown(name.to_owned()))?;
            values[index] = self.options[index].ty.parse(name, text)?;
        }
        match self.conflicts.iter().find(|conflict| conflict.holds(&values)) {
            Some(conflict) => Err(OptionError::Conflict(conflict.text.clone())),
            None => Ok(values),
        }
    }
}
