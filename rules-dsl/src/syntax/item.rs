//! Items, from the syntax tree.

use super::ast::*;
use super::{AstBuilder, Fallible, SyntaxKind, SyntaxNode, next, past_limit};
use crate::limits;

/// The words that start an item.
pub const KEYWORDS: [&str; 26] = [
    "include",
    "option",
    "conflict",
    "mode",
    "opcode",
    "conversion",
    "constant",
    "condition",
    "let",
    "pass",
    "for",
    "if",
    "standalone",
    "ir",
    "sizes",
    "type",
    "attribute",
    "flag",
    "builder",
    "target",
    "select",
    "register",
    "operand",
    "immediate",
    "form",
    "omit",
];

/// How the item that starts `text` is written.
pub fn outline(text: &str) -> &'static str {
    match text.split(|c: char| !c.is_alphabetic()).next().unwrap_or_default() {
        "include" => "`include 'FILE'`",
        "option" => "`option NAME: TYPE = DEFAULT`",
        "conflict" => "`conflict 'OPTION EXPRESSION'`",
        "mode" => "`mode flush_to_zero at SIZES where 'OPTION EXPRESSION'`",
        "opcode" => "`opcode NAME(a: TYPE, …) -> TYPE = MEANING`",
        "conversion" => "`conversion NAME(a: TYPE) -> TYPE = MEANING`",
        "constant" => "`constant NAME(a: TYPE, …) -> TYPE extern = MEANING`",
        "condition" => "`condition NAME(x: TYPE) = TEST`",
        "builder" => "`builder NAME(a: TYPE, …) -> TYPE = MEANING`",
        "ir" => "`ir typed`, `ir untyped` or `ir poison`",
        "sizes" => "`sizes int = [SIZE, …]`",
        "type" => "`type NAME: SIZE`",
        "attribute" => "`attribute NAME: enum(MEMBER, …)`",
        "flag" => "`flag NAME on OPCODE where PROMISE`",
        "target" => "`target NAME { … }`",
        "select" => "`select NAME to TARGET { … }`",
        "register" => "`register NAME: SIZE holds low_bits`",
        "operand" => "`operand NAME: SIZE = [CLASS, …]`",
        "immediate" => "`immediate NAME: TYPE where TEST`",
        "form" => "`form NAME(a: CLASS, …) -> OPERAND = MEANING`",
        "omit" => "`omit ['OPCODE', …]`",
        "let" => "`let NAME = VALUE` or `let NAME(x, …) = VALUE`",
        "pass" => "`pass NAME { … }` or `pass NAME once { … }`",
        "for" => "`for NAME in LIST { … }`",
        "if" => "`if TEST { … }`",
        _ => "a rule, `(search, replacement),`",
    }
}

impl AstBuilder {
    pub(super) fn item(self, node: SyntaxNode<'_>) -> Fallible<Item> {
        let (node_kind, mut span) = (node.kind(), self.span(node));
        let mut parts = node.children();
        if node_kind == SyntaxKind::rules {
            let rules = self.expression(next(&mut parts))?;
            return Ok(Item { span: rules.span, kind: ItemKind::Rules(rules) });
        }
        if node_kind == SyntaxKind::standalone_word {
            return Ok(Item { span, kind: ItemKind::Standalone });
        }
        let keyword = next(&mut parts);
        let first = next(&mut parts);
        // The node's span would run on over the blanks and comments that follow.
        span.end = self.span(first).end;
        let kind = match node_kind {
            SyntaxKind::include => {
                let Name { text, span } = self.name(first)?;
                ItemKind::Include(Name { text: text[1..text.len() - 1].into(), span }, None)
            }
            SyntaxKind::binding => {
                let formals =
                    parts.clone().next().filter(|node| node.kind() == SyntaxKind::formals).and_then(|_| parts.next());
                let parameters = formals.map(|formals| self.names(formals)).transpose()?;
                ItemKind::Let(Let { name: self.name(first)?, parameters, body: self.expression(next(&mut parts))? })
            }
            SyntaxKind::pass => {
                let kind = BlockKind::Pass { runs_once: parts.next().is_some() };
                ItemKind::Pass(PassHead { name: self.title(first)?, kind }, Vec::new())
            }
            SyntaxKind::machine => {
                ItemKind::Pass(PassHead { name: self.title(first)?, kind: BlockKind::Target }, Vec::new())
            }
            SyntaxKind::select => {
                let target = self.title(next(&mut parts.skip(1)))?;
                span.end = target.span.end;
                ItemKind::Pass(PassHead { name: self.title(first)?, kind: BlockKind::Select(target) }, Vec::new())
            }
            SyntaxKind::omit => ItemKind::Omit(self.expression(first)?),
            SyntaxKind::repeat => {
                let values = self.expression(next(&mut parts.skip(1)))?;
                span.end = values.span.end;
                ItemKind::For(self.target(first)?, values, Vec::new())
            }
            SyntaxKind::when => ItemKind::If(self.expression(first)?, Vec::new()),
            _ => {
                let name = self.title(first)?;
                let declaration = match node_kind {
                    SyntaxKind::conflict => Declaration::Conflict(name),
                    SyntaxKind::mode => {
                        let (mut sizes, mut test) = (None, None);
                        while let (Some(word), Some(value)) = (parts.next(), parts.next()) {
                            match word.kind() {
                                SyntaxKind::at_word => sizes = Some(self.expression(value)?),
                                _ => test = Some(self.title(value)?),
                            }
                        }
                        Declaration::Mode { name, sizes, test }
                    }
                    SyntaxKind::option => Declaration::Option(self.option(name, parts)?),
                    SyntaxKind::opcode => Declaration::Opcode(self.opcode(keyword.text(), name, parts)?),
                    SyntaxKind::condition => Declaration::Condition(self.condition(name, parts)?),
                    SyntaxKind::class => {
                        let (word, ty) = (self.name(keyword)?, self.expression(next(&mut parts))?);
                        let clause = |clause: SyntaxNode<'_>| {
                            let mut parts = clause.children();
                            Ok((self.name(next(&mut parts))?, self.expression(next(&mut parts))?))
                        };
                        Declaration::Class(ClassDeclaration {
                            word,
                            name,
                            ty,
                            clauses: parts.map(clause).collect::<Fallible<_>>()?,
                        })
                    }
                    _ => Declaration::Ir(self.ir(node_kind, first, parts)?),
                };
                if let Some(last) = node.children().next_back().filter(|it| it.kind() == SyntaxKind::members) {
                    span.end = self.span(last).end;
                }
                let _ = declaration.try_map(&mut |part| {
                    span.end = span.end.max(part.span.end);
                    Ok::<(), ()>(())
                });
                ItemKind::Declaration(Box::new(declaration))
            }
        };
        Ok(Item { kind, span })
    }

    /// The name of something that is being declared. Quotes let a loop's values into it.
    fn title(self, node: SyntaxNode<'_>) -> Fallible<Expression> {
        if node.kind() == SyntaxKind::string {
            return self.expression(node);
        }
        let Name { text, span } = self.name(node)?;
        Ok(Expression { kind: ExpressionKind::Text(text), span })
    }

    fn names(self, node: SyntaxNode<'_>) -> Fallible<Vec<Name>> {
        node.children().map(|name| self.name(name)).collect()
    }

    pub(super) fn target(self, node: SyntaxNode<'_>) -> Fallible<Target> {
        if node.kind() == SyntaxKind::name {
            return Ok(Target::Name(self.name(node)?));
        }
        let span = self.span(node);
        let mut targets: Vec<Target> = node.children().map(|part| self.target(part)).collect::<Fallible<_>>()?;
        Ok(if targets.len() == 1 { targets.remove(0) } else { Target::Tuple(targets, span) })
    }

    fn parameters(self, node: SyntaxNode<'_>) -> Fallible<Vec<Parameter<Expression>>> {
        let parameter = |node: SyntaxNode<'_>| {
            let mut parts = node.children().peekable();
            let is_variadic = parts.next_if(|part| part.kind() == SyntaxKind::variadic).is_some();
            let name = self.name(next(&mut parts))?;
            Ok(Parameter { name, ty: parts.next().map(|ty| self.title(ty)).transpose()?, is_variadic })
        };
        node.children().map(parameter).collect()
    }

    fn ir<'a>(
        self,
        kind: SyntaxKind,
        first: SyntaxNode<'a>,
        mut parts: impl Iterator<Item = SyntaxNode<'a>>,
    ) -> Fallible<IrDeclaration<Expression>> {
        Ok(match kind {
            SyntaxKind::ir => IrDeclaration::Trait(self.name(first)?),
            SyntaxKind::sizes => IrDeclaration::Sizes(self.name(first)?, self.expression(next(&mut parts))?),
            SyntaxKind::nominal => IrDeclaration::Type(self.title(first)?, self.expression(next(&mut parts))?),
            SyntaxKind::attribute => IrDeclaration::Attribute(
                self.title(first)?,
                self.name(next(&mut parts))?,
                self.names(next(&mut parts))?,
            ),
            _ => {
                let mut parts = parts.skip(1).step_by(2);
                IrDeclaration::Flag(
                    self.title(first)?,
                    self.title(next(&mut parts))?,
                    self.expression(next(&mut parts))?,
                )
            }
        })
    }

    fn option<'a>(
        self,
        name: Expression,
        mut parts: impl Iterator<Item = SyntaxNode<'a>>,
    ) -> Fallible<OptionDeclaration<Expression>> {
        let kind = self.name(next(&mut parts))?;
        let mut option = OptionDeclaration { name, kind, members: Vec::new(), default: None };
        for part in parts {
            match part.kind() {
                SyntaxKind::members if part.children().len() > limits::MEMBERS => {
                    return Err(past_limit(
                        option.kind.span,
                        format!("an option has at most {} members", limits::MEMBERS),
                    ));
                }
                SyntaxKind::members => option.members = self.names(part)?,
                _ => option.default = Some(self.expression(part)?),
            }
        }
        Ok(option)
    }

    fn opcode<'a>(
        self,
        keyword: &str,
        name: Expression,
        parts: impl Iterator<Item = SyntaxNode<'a>>,
    ) -> Fallible<OpcodeDeclaration<Expression>> {
        let word = match keyword {
            "conversion" => OpcodeWord::Conversion,
            "constant" => OpcodeWord::Constant,
            "builder" => OpcodeWord::Builder,
            "form" => OpcodeWord::Form,
            _ => OpcodeWord::Opcode,
        };
        let mut opcode = OpcodeDeclaration::new(word, name);
        let mut parts = parts.peekable();
        if let Some(list) = parts.next_if(|part| part.kind() == SyntaxKind::attributes) {
            opcode.attributes = self.parameters(next(&mut list.children()))?;
        }
        if let Some(list) = parts.next_if(|part| part.kind() == SyntaxKind::parameters) {
            opcode.parameters = self.parameters(list)?;
        }
        for part in parts {
            match part.kind() {
                SyntaxKind::result => opcode.results = Results::One(self.title(next(&mut part.children()))?),
                SyntaxKind::results => opcode.results = Results::Several(self.parameters(next(&mut part.children()))?),
                SyntaxKind::access => {
                    opcode.access = Some((self.name(next(&mut part.children()))?, part.children().len() > 2));
                }
                SyntaxKind::property => opcode.properties.push(self.name(part)?),
                SyntaxKind::detail => {
                    let mut words = part.children();
                    let place = if next(&mut words).text() == "cost" { &mut opcode.cost } else { &mut opcode.syntax };
                    *place = Some(self.expression(next(&mut words))?);
                }
                SyntaxKind::domain => {
                    let mut words = part.children();
                    opcode.domains.push((self.name(next(&mut words))?, self.expression(next(&mut words.skip(1)))?));
                }
                _ => opcode.meaning = Some(self.expression(part)?),
            }
        }
        Ok(opcode)
    }

    fn condition<'a>(
        self,
        name: Expression,
        mut parts: impl Iterator<Item = SyntaxNode<'a>>,
    ) -> Fallible<ConditionDeclaration<Expression>> {
        let parameters = self.parameters(next(&mut parts))?;
        let first = next(&mut parts);
        let body = match first.kind() {
            SyntaxKind::external => self.external(first)?,
            SyntaxKind::flag => ConditionBody::Flag(self.name(next(&mut first.children().skip(1)))?),
            SyntaxKind::quantifier => ConditionBody::Term(Some(self.name(first)?), self.expression(next(&mut parts))?),
            _ => ConditionBody::Term(None, self.expression(first)?),
        };
        Ok(ConditionDeclaration { name, parameters, body })
    }

    fn external(self, node: SyntaxNode<'_>) -> Fallible<ConditionBody<Expression>> {
        let (mut function, mut asks_about_uses, mut options, mut promises) = (None, false, Vec::new(), Vec::new());
        let mut parts = node.children();
        while let Some(part) = parts.next() {
            match part.kind() {
                SyntaxKind::string => function = Some(self.expression(part)?),
                SyntaxKind::uses_word => asks_about_uses = true,
                SyntaxKind::name => options.push(self.name(part)?),
                SyntaxKind::promise_word => promises.push((self.name(part)?, self.expression(next(&mut parts))?)),
                _ => {}
            }
        }
        Ok(ConditionBody::Extern { function, asks_about_uses, options, promises })
    }
}
