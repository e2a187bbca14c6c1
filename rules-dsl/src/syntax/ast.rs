//! A rule file as it is written.

use std::rc::Rc;

use crate::source::{FileId, Span};

/// An identifier and its place.
#[derive(Clone, Debug)]
pub struct Name {
    pub text: Rc<str>,
    pub span: Span,
}

#[derive(Debug)]
pub struct Item {
    pub kind: ItemKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum ItemKind {
    /// The loader fills in the file, if it can be read.
    Include(Name, Option<FileId>),
    Declaration(Declaration<Expression>),
    Let(Let),
    /// The file does without the prelude.
    Standalone,
    Pass(PassHead, Vec<Item>),
    For(Target, Expression, Vec<Item>),
    If(Expression, Vec<Item>),
    /// A rule, or a list of them.
    Rules(Expression),
}

#[derive(Debug)]
pub struct PassHead {
    pub name: Expression,
    pub runs_once: bool,
}

#[derive(Debug)]
pub struct Let {
    pub name: Name,
    pub parameters: Option<Vec<Name>>,
    pub body: Expression,
}

/// `T` is an expression before expansion, and a value after.
#[derive(Debug)]
pub enum Declaration<T> {
    Option(OptionDeclaration<T>),
    Conflict(T),
    Opcode(OpcodeDeclaration<T>),
    Condition(ConditionDeclaration<T>),
}

#[derive(Debug)]
pub struct OptionDeclaration<T> {
    pub name: T,
    pub kind: Name,
    pub members: Vec<Name>,
    pub default: Option<T>,
}

#[derive(Debug)]
pub struct OpcodeDeclaration<T> {
    pub is_conversion: bool,
    pub is_constant: bool,
    pub name: T,
    pub parameters: Vec<Parameter<T>>,
    pub result: T,
    pub properties: Vec<Name>,
    pub meaning: Option<T>,
    /// `defined`, `nsw` or `nuw`, and what follows `where`.
    pub domains: Vec<(Name, T)>,
}

#[derive(Debug)]
pub struct Parameter<T> {
    pub name: Name,
    pub ty: Option<T>,
}

#[derive(Debug)]
pub struct ConditionDeclaration<T> {
    pub name: T,
    pub parameter: Parameter<T>,
    pub body: ConditionBody<T>,
}

#[derive(Debug)]
pub enum ConditionBody<T> {
    /// The word is `any` or `known`.
    Term(Option<Name>, T),
    Flag(Name),
    Extern {
        function: Option<T>,
        asks_about_uses: bool,
        options: Vec<Name>,
        promises: Vec<(Name, T)>,
    },
}

/// The names that a loop binds.
#[derive(Debug)]
pub enum Target {
    Name(Name),
    Tuple(Vec<Target>, Span),
}

#[derive(Debug)]
pub struct Expression {
    pub kind: ExpressionKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum ExpressionKind {
    Number(Number),
    Name(Rc<str>),
    /// A string without braces, or the bare name of a declaration.
    Text(Rc<str>),
    Interpolated(Vec<Expression>),
    Tuple(Vec<Expression>),
    List(Vec<Expression>),
    Comprehension(Box<Expression>, Vec<Generator>),
    Splice(Box<Expression>),
    Clause(Clause, Box<Expression>),
    Call(Name, Vec<Expression>),
    Prefix(Name, Box<Expression>),
    /// Indexing is the operator `[]`.
    Infix(Name, Box<[Expression; 2]>),
    /// The condition, then the two values.
    Choice(Box<[Expression; 3]>),
}

#[derive(Debug)]
pub struct Generator {
    pub target: Target,
    pub values: Expression,
    pub filter: Option<Expression>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clause {
    Where,
    Allow,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Int(i128),
    Float(f64),
}

impl<T> Declaration<T> {
    /// The same declaration with `f` applied to each of its expressions.
    pub fn try_map<U, E>(&self, f: &mut impl FnMut(&T) -> Result<U, E>) -> Result<Declaration<U>, E> {
        Ok(match self {
            Declaration::Conflict(expression) => Declaration::Conflict(f(expression)?),
            Declaration::Option(option) => Declaration::Option(OptionDeclaration {
                name: f(&option.name)?,
                kind: option.kind.clone(),
                members: option.members.clone(),
                default: option.default.as_ref().map(f).transpose()?,
            }),
            Declaration::Opcode(opcode) => Declaration::Opcode(OpcodeDeclaration {
                is_conversion: opcode.is_conversion,
                is_constant: opcode.is_constant,
                name: f(&opcode.name)?,
                parameters: opcode.parameters.iter().map(|parameter| parameter.try_map(f)).collect::<Result<_, E>>()?,
                result: f(&opcode.result)?,
                properties: opcode.properties.clone(),
                meaning: opcode.meaning.as_ref().map(&mut *f).transpose()?,
                domains: map_clauses(&opcode.domains, f)?,
            }),
            Declaration::Condition(condition) => Declaration::Condition(ConditionDeclaration {
                name: f(&condition.name)?,
                parameter: condition.parameter.try_map(f)?,
                body: match &condition.body {
                    ConditionBody::Term(word, term) => ConditionBody::Term(word.clone(), f(term)?),
                    ConditionBody::Flag(flag) => ConditionBody::Flag(flag.clone()),
                    ConditionBody::Extern { function, asks_about_uses, options, promises } => ConditionBody::Extern {
                        function: function.as_ref().map(&mut *f).transpose()?,
                        asks_about_uses: *asks_about_uses,
                        options: options.clone(),
                        promises: map_clauses(promises, f)?,
                    },
                },
            }),
        })
    }
}

impl<T> Parameter<T> {
    fn try_map<U, E>(&self, f: &mut impl FnMut(&T) -> Result<U, E>) -> Result<Parameter<U>, E> {
        Ok(Parameter { name: self.name.clone(), ty: self.ty.as_ref().map(f).transpose()? })
    }
}

fn map_clauses<T, U, E>(clauses: &[(Name, T)], f: &mut impl FnMut(&T) -> Result<U, E>) -> Result<Vec<(Name, U)>, E> {
    clauses.iter().map(|(word, term)| Ok((word.clone(), f(term)?))).collect()
}
