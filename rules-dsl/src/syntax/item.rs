//! Items, from pest's pairs.

use super::ast::*;
use super::{Fallible, Origin, Pair, Rule, next, past_limit};
use crate::limits;

/// The words that start an item.
pub const KEYWORDS: [&str; 12] = [
    "include",
    "option",
    "conflict",
    "opcode",
    "conversion",
    "constant",
    "condition",
    "let",
    "pass",
    "for",
    "if",
    "standalone",
];

/// How the item that starts `text` is written.
pub fn outline(text: &str) -> &'static str {
    match text.split(|c: char| !c.is_alphabetic()).next().unwrap_or_default() {
        "include" => "`include 'FILE'`",
        "option" => "`option NAME: TYPE = DEFAULT`",
        "conflict" => "`conflict 'OPTION EXPRESSION'`",
        "opcode" => "`opcode NAME(a: TYPE, …) -> TYPE = MEANING`",
        "conversion" => "`conversion NAME(a: TYPE) -> TYPE = MEANING`",
        "constant" => "`constant NAME(a: TYPE, …) -> TYPE extern = MEANING`",
        "condition" => "`condition NAME(x: TYPE) = TEST`",
        "let" => "`let NAME = VALUE` or `let NAME(x, …) = VALUE`",
        "pass" => "`pass NAME { … }` or `pass NAME once { … }`",
        "for" => "`for NAME in LIST { … }`",
        "if" => "`if TEST { … }`",
        _ => "a rule, `(search, replacement),`",
    }
}

impl Origin {
    pub(super) fn item(self, pair: Pair<'_>) -> Fallible<Item> {
        let (rule, mut span) = (pair.as_rule(), self.span(&pair));
        let mut parts = pair.into_inner();
        if rule == Rule::rules {
            let rules = self.expression(next(&mut parts))?;
            return Ok(Item { span: rules.span, kind: ItemKind::Rules(rules) });
        }
        if rule == Rule::standalone_word {
            return Ok(Item { span, kind: ItemKind::Standalone });
        }
        let keyword = next(&mut parts);
        let first = next(&mut parts);
        // Pest's span would run on over the blanks and comments that follow.
        span.end = self.span(&first).end;
        let kind = match rule {
            Rule::include => {
                let Name { text, span } = self.name(&first)?;
                ItemKind::Include(Name { text: text[1..text.len() - 1].into(), span }, None)
            }
            Rule::binding => {
                let formals = parts.peek().filter(|pair| pair.as_rule() == Rule::formals).and_then(|_| parts.next());
                let parameters = formals.map(|formals| self.names(formals)).transpose()?;
                ItemKind::Let(Let { name: self.name(&first)?, parameters, body: self.expression(next(&mut parts))? })
            }
            Rule::pass => {
                ItemKind::Pass(PassHead { name: self.title(first)?, runs_once: parts.next().is_some() }, Vec::new())
            }
            Rule::repeat => {
                let values = self.expression(next(&mut parts.skip(1)))?;
                span.end = values.span.end;
                ItemKind::For(self.target(first)?, values, Vec::new())
            }
            Rule::when => ItemKind::If(self.expression(first)?, Vec::new()),
            _ => {
                let name = self.title(first)?;
                let declaration = match rule {
                    Rule::conflict => Declaration::Conflict(name),
                    Rule::option => Declaration::Option(self.option(name, parts)?),
                    Rule::opcode => Declaration::Opcode(self.opcode(keyword.as_str(), name, parts)?),
                    _ => Declaration::Condition(self.condition(name, parts)?),
                };
                let _ = declaration.try_map(&mut |part| {
                    span.end = span.end.max(part.span.end);
                    Ok::<(), ()>(())
                });
                ItemKind::Declaration(declaration)
            }
        };
        Ok(Item { kind, span })
    }

    /// The name of something that is being declared. Quotes let a loop's values into it.
    fn title(self, pair: Pair<'_>) -> Fallible<Expression> {
        if pair.as_rule() == Rule::string {
            return self.expression(pair);
        }
        let Name { text, span } = self.name(&pair)?;
        Ok(Expression { kind: ExpressionKind::Text(text), span })
    }

    fn names(self, pair: Pair<'_>) -> Fallible<Vec<Name>> {
        pair.into_inner().map(|name| self.name(&name)).collect()
    }

    pub(super) fn target(self, pair: Pair<'_>) -> Fallible<Target> {
        if pair.as_rule() == Rule::name {
            return Ok(Target::Name(self.name(&pair)?));
        }
        let span = self.span(&pair);
        let mut targets: Vec<Target> = pair.into_inner().map(|part| self.target(part)).collect::<Fallible<_>>()?;
        Ok(if targets.len() == 1 { targets.remove(0) } else { Target::Tuple(targets, span) })
    }

    fn parameter(self, pair: Pair<'_>) -> Fallible<Parameter<Expression>> {
        let mut parts = pair.into_inner();
        Ok(Parameter { name: self.name(&next(&mut parts))?, ty: parts.next().map(|ty| self.title(ty)).transpose()? })
    }

    fn option<'a>(
        self,
        name: Expression,
        mut parts: impl Iterator<Item = Pair<'a>>,
    ) -> Fallible<OptionDeclaration<Expression>> {
        let kind = self.name(&next(&mut parts))?;
        let mut option = OptionDeclaration { name, kind, members: Vec::new(), default: None };
        for part in parts {
            match part.as_rule() {
                Rule::members if part.clone().into_inner().len() > limits::MEMBERS => {
                    return Err(past_limit(
                        option.kind.span,
                        format!("an option has at most {} members", limits::MEMBERS),
                    ));
                }
                Rule::members => option.members = self.names(part)?,
                _ => option.default = Some(self.expression(part)?),
            }
        }
        Ok(option)
    }

    fn opcode<'a>(
        self,
        keyword: &str,
        name: Expression,
        mut parts: impl Iterator<Item = Pair<'a>>,
    ) -> Fallible<OpcodeDeclaration<Expression>> {
        let parameters = next(&mut parts).into_inner().map(|part| self.parameter(part)).collect::<Fallible<_>>()?;
        let result = self.title(next(&mut parts))?;
        let (properties, meaning, domains) = Default::default();
        let (is_conversion, is_constant) = (keyword == "conversion", keyword == "constant");
        let mut opcode =
            OpcodeDeclaration { is_conversion, is_constant, name, parameters, result, properties, meaning, domains };
        for part in parts {
            match part.as_rule() {
                Rule::property => opcode.properties.push(self.name(&part)?),
                Rule::domain => {
                    let mut words = part.into_inner();
                    opcode.domains.push((self.name(&next(&mut words))?, self.expression(next(&mut words.skip(1)))?));
                }
                _ => opcode.meaning = Some(self.expression(part)?),
            }
        }
        Ok(opcode)
    }

    fn condition<'a>(
        self,
        name: Expression,
        mut parts: impl Iterator<Item = Pair<'a>>,
    ) -> Fallible<ConditionDeclaration<Expression>> {
        let parameter = self.parameter(next(&mut parts))?;
        let first = next(&mut parts);
        let body = match first.as_rule() {
            Rule::external => self.external(first)?,
            Rule::flag => ConditionBody::Flag(self.name(&next(&mut first.into_inner().skip(1)))?),
            Rule::quantifier => ConditionBody::Term(Some(self.name(&first)?), self.expression(next(&mut parts))?),
            _ => ConditionBody::Term(None, self.expression(first)?),
        };
        Ok(ConditionDeclaration { name, parameter, body })
    }

    fn external(self, pair: Pair<'_>) -> Fallible<ConditionBody<Expression>> {
        let (mut function, mut asks_about_uses, mut options, mut promises) = (None, false, Vec::new(), Vec::new());
        let mut parts = pair.into_inner();
        while let Some(part) = parts.next() {
            match part.as_rule() {
                Rule::string => function = Some(self.expression(part)?),
                Rule::uses_word => asks_about_uses = true,
                Rule::name => options.push(self.name(&part)?),
                Rule::promise_word => promises.push((self.name(&part)?, self.expression(next(&mut parts))?)),
                _ => {}
            }
        }
        Ok(ConditionBody::Extern { function, asks_about_uses, options, promises })
    }
}
