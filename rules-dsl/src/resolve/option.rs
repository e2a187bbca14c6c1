//! `option` and `conflict` declarations, and the types of option expressions.

use std::borrow::Cow;

use rules_runtime::internal::{Members, OptionType};

use super::{Resolver, exact_span, fail, malformed, piece_span};
use crate::diagnostic::Diagnostic;
use crate::expand::{Value, ValueKind};
use crate::model::{OptionDecl, OptionExpr, OptionOperator, OptionTest, Origin};
use crate::source::Span;
use crate::syntax::ast::{Number, OptionDeclaration};
use crate::syntax::option::{self, OptionAst};
use crate::syntax::word::Piece;
use crate::syntax::{Fallible, parse_number, past_limit};

/// One bit of an `i64` each.
const MAX_FLAGS: usize = 63;

fn members(ty: &OptionType) -> &[Cow<'static, str>] {
    match ty {
        OptionType::Enum(members) | OptionType::Flags(members) => members,
        OptionType::Bool | OptionType::Int => &[],
    }
}

fn member_value(ty: &OptionType, name: &str) -> Option<i64> {
    let index = members(ty).iter().position(|member| member == name)?;
    Some(if matches!(ty, OptionType::Flags(_)) { 1 << index } else { index as i64 })
}

fn describe(ty: &OptionType) -> String {
    match ty {
        OptionType::Bool => "a boolean".to_owned(),
        OptionType::Int => "an integer".to_owned(),
        OptionType::Enum(members) => format!("the enum of `{}`", members[0]),
        OptionType::Flags(members) => format!("the flag set of `{}`", members[0]),
    }
}

fn default_value(ty: &OptionType, value: &Value) -> Fallible<i64> {
    let parsed = match (ty, &value.kind) {
        (OptionType::Bool, ValueKind::Bool(truth)) => Some((*truth).into()),
        (OptionType::Int, ValueKind::Number(Number::Int(number))) => i64::try_from(*number).ok(),
        (OptionType::Flags(_), ValueKind::List(list)) => {
            return list.items.iter().try_fold(0, |set, member| Ok(set | default_value(ty, member)?));
        }
        (_, ValueKind::Text(text)) => ty.parse("", Some(text)).ok(),
        _ => None,
    };
    parsed.ok_or_else(|| value.is_not(&ty.to_string()))
}

impl Resolver<'_> {
    pub(super) fn declare_option(&mut self, option: &OptionDeclaration<Value>, origin: &Origin) -> Fallible<()> {
        let name = option.name.name()?;
        if let Some(first) =
            self.set.option(name).map(|index| &self.set.options[index]).filter(|first| !first.in_prelude)
        {
            return Err(Box::new(Diagnostic::duplicate("option", name, option.name.span, first.origin.span)));
        }
        super::require_distinct("member", &option.members)?;
        let members: Members = option.members.iter().map(|member| Cow::Owned(member.text.to_string())).collect();
        let ty = match (&*option.kind.text, members.len()) {
            ("bool", 0) => OptionType::Bool,
            ("int", 0) => OptionType::Int,
            ("enum", 1..) => OptionType::Enum(members),
            ("flags", 1..=MAX_FLAGS) => OptionType::Flags(members),
            ("flags", 1..) => {
                return Err(past_limit(option.kind.span, format!("a flag set has at most {MAX_FLAGS} members")));
            }
            _ => {
                return fail(
                    "option-type",
                    option.kind.span,
                    "an option is `bool`, `int`, `enum(a, …)` or `flags(a, …)`",
                );
            }
        };
        let default = option.default.as_ref().map_or(Ok(0), |value| default_value(&ty, value))?;
        self.set.options.push(OptionDecl {
            name: name.to_owned(),
            ty,
            default,
            origin: origin.clone(),
            in_prelude: false,
        });
        Ok(())
    }

    pub(super) fn declare_conflict(&mut self, test: &Value) -> Fallible<()> {
        let conflict = self.option_test(test)?;
        self.set.conflicts.push(conflict);
        Ok(())
    }

    pub(super) fn option_named(&self, name: &str, span: Span, exact: Option<Span>) -> Fallible<usize> {
        self.set.option(name).ok_or_else(|| {
            let error = Diagnostic::error("unknown-option", span, format!("unknown option `{name}`"));
            Box::new(error.suggest(name, exact, self.set.options.iter().map(|option| &*option.name)))
        })
    }

    /// Reads an option expression that is used as a truth value.
    pub(super) fn option_test(&self, string: &Value) -> Fallible<OptionTest> {
        let text = match string.kind {
            ValueKind::Bool(true) => "true",
            ValueKind::Bool(false) => "false",
            _ => string.text()?,
        };
        let expected = "a C expression such as `options->has_x && !options->lower_y`";
        let parsed = option::parse(text).map_err(|offset| malformed(&self.set.sources, string, offset, expected))?;
        let expression = OptionTyper { resolver: self, string }.truth(&parsed, Piece { text, offset: 0 })?;
        Ok(OptionTest { expression, text: text.to_owned(), span: string.span })
    }
}

struct OptionTyper<'a> {
    resolver: &'a Resolver<'a>,
    string: &'a Value,
}

type Typed<'a> = (OptionExpr, &'a OptionType);

static BOOL: OptionType = OptionType::Bool;
static INT: OptionType = OptionType::Int;

fn binary(operator: OptionOperator, left: OptionExpr, right: OptionExpr) -> OptionExpr {
    OptionExpr::Binary(operator, Box::new([left, right]))
}

impl<'a> OptionTyper<'a> {
    fn span(&self, piece: Piece<'_>) -> Span {
        piece_span(&self.resolver.set.sources, self.string, piece)
    }

    fn truth(&self, ast: &OptionAst<'_>, place: Piece<'_>) -> Fallible<OptionExpr> {
        match self.typed(ast, None)? {
            (_, OptionType::Enum(_)) => {
                fail("option-type", self.span(place), "an enum is no truth value; compare it with `==`")
            }
            (expression, _) => Ok(expression),
        }
    }

    /// The type of the first option that a side names, which tells whose members the other side names.
    fn first_option(&self, ast: &OptionAst<'_>) -> Option<&'a OptionType> {
        let set = &self.resolver.set;
        match ast {
            OptionAst::Option(name) | OptionAst::Name(name) => {
                set.option(name.text).map(|index| &set.options[index].ty)
            }
            OptionAst::Number(_) => None,
            OptionAst::Prefix(_, operand) => self.first_option(operand),
            OptionAst::Infix(_, sides) => sides.iter().find_map(|side| self.first_option(side)),
        }
    }

    fn typed(&self, ast: &OptionAst<'_>, context: Option<&'a OptionType>) -> Fallible<Typed<'a>> {
        match *ast {
            OptionAst::Number(piece) => {
                match parse_number(piece.text.trim_end_matches(['u', 'U', 'l', 'L']), self.span(piece))? {
                    Number::Int(value) if value <= i64::MAX.into() => Ok((OptionExpr::Constant(value as i64), &INT)),
                    _ => fail("option-type", self.span(piece), "a number here is an integer that fits in 63 bits"),
                }
            }
            OptionAst::Option(name) => self.option(name),
            OptionAst::Name(name) => self.name(name, context),
            OptionAst::Prefix(operator, ref operand) if operator.text == "!" => {
                Ok((binary(OptionOperator::Equal, self.truth(operand, operator)?, OptionExpr::Constant(0)), &BOOL))
            }
            OptionAst::Prefix(operator, ref operand) => match (operator.text, self.typed(operand, context)?) {
                ("-", (operand, OptionType::Int)) => {
                    Ok((binary(OptionOperator::Subtract, OptionExpr::Constant(0), operand), &INT))
                }
                ("~", (operand, ty @ (OptionType::Int | OptionType::Flags(_)))) => {
                    Ok((binary(OptionOperator::BitXor, operand, OptionExpr::Constant(-1)), ty))
                }
                (_, (_, ty)) => fail(
                    "option-type",
                    self.span(operator),
                    format!("`{}` does not take {}", operator.text, describe(ty)),
                ),
            },
            OptionAst::Infix(operator, ref sides) if matches!(operator.text, "&&" | "||") => {
                let junction = if operator.text == "&&" { OptionOperator::And } else { OptionOperator::Or };
                Ok((binary(junction, self.truth(&sides[0], operator)?, self.truth(&sides[1], operator)?), &BOOL))
            }
            OptionAst::Infix(operator, ref sides) => {
                let context = self.first_option(ast).or(context);
                self.infix(operator, self.typed(&sides[0], context)?, self.typed(&sides[1], context)?)
            }
        }
    }

    fn infix(
        &self,
        operator: Piece<'_>,
        (left, left_type): Typed<'a>,
        (right, right_type): Typed<'a>,
    ) -> Fallible<Typed<'a>> {
        use OptionOperator::*;
        use OptionType::{Bool, Enum, Flags, Int};
        // C compares flag sets and booleans with 0.
        let is_zero = |side: &OptionExpr, ty: &OptionType| *side == OptionExpr::Constant(0) && *ty == Int;
        let ty = match (left_type, right_type) {
            _ if left_type == right_type => Some(left_type),
            (Bool | Flags(_), _) if is_zero(&right, right_type) => Some(left_type),
            (_, Bool | Flags(_)) if is_zero(&left, left_type) => Some(right_type),
            _ => None,
        };
        Ok(match (operator.text, ty) {
            ("==", Some(_)) => (binary(Equal, left, right), &BOOL),
            ("!=", Some(_)) => (binary(NotEqual, left, right), &BOOL),
            ("<", Some(Int | Enum(_))) => (binary(Less, left, right), &BOOL),
            (">", Some(Int | Enum(_))) => (binary(Less, right, left), &BOOL),
            ("<=", Some(Int | Enum(_))) => (binary(LessOrEqual, left, right), &BOOL),
            (">=", Some(Int | Enum(_))) => (binary(LessOrEqual, right, left), &BOOL),
            ("&", Some(ty @ (Bool | Int | Flags(_)))) => (binary(BitAnd, left, right), ty),
            ("|", Some(ty @ (Bool | Int | Flags(_)))) => (binary(BitOr, left, right), ty),
            ("^", Some(ty @ (Bool | Int | Flags(_)))) => (binary(BitXor, left, right), ty),
            ("+", Some(Int)) => (binary(Add, left, right), &INT),
            ("-", Some(Int)) => (binary(Subtract, left, right), &INT),
            (text, _) => {
                let message = format!("`{text}` does not take {} and {}", describe(left_type), describe(right_type));
                return fail("option-type", self.span(operator), message);
            }
        })
    }

    fn option(&self, name: Piece<'_>) -> Fallible<Typed<'a>> {
        let set = &self.resolver.set;
        let index =
            self.resolver.option_named(name.text, self.span(name), exact_span(&set.sources, self.string, name))?;
        Ok((OptionExpr::Option(index), &set.options[index].ty))
    }

    fn name(&self, name: Piece<'_>, context: Option<&'a OptionType>) -> Fallible<Typed<'a>> {
        let set = &self.resolver.set;
        let member_of = |ty: &'a OptionType| Some((OptionExpr::Constant(member_value(ty, name.text)?), ty));
        if let Some(member) = context.and_then(member_of) {
            return Ok(member);
        }
        if let Some(truth) = ["false", "true", "False", "True"].iter().position(|word| *word == name.text) {
            return Ok((OptionExpr::Constant(truth as i64 % 2), &BOOL));
        }
        self.option(name).or_else(|error| {
            if let Some(member) = set.options.iter().rev().find_map(|option| member_of(&option.ty)) {
                return Ok(member);
            }
            let Some(ty) = context.filter(|ty| !members(ty).is_empty()) else { return Err(error) };
            let error = Diagnostic::error(
                "unknown-option",
                error.span,
                format!("{} has no member `{}`", describe(ty), name.text),
            );
            let exact = exact_span(&set.sources, self.string, name);
            Err(Box::new(error.suggest(name.text, exact, members(ty).iter().map(|member| &**member))))
        })
    }
}
