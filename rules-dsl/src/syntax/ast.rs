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
    Declaration(Box<Declaration<Expression>>),
    Let(Let),
    /// The file does without the prelude.
    Standalone,
    Pass(PassHead, Vec<Item>),
    For(Target, Expression, Vec<Item>),
    If(Expression, Vec<Item>),
    /// The opcodes that a `select` block needs no rule for.
    Omit(Expression),
    /// A rule, or a list of them.
    Rules(Expression),
}

#[derive(Debug)]
pub struct PassHead {
    pub name: Expression,
    pub kind: BlockKind,
}

#[derive(Debug)]
pub enum BlockKind {
    Pass {
        runs_once: bool,
    },
    Target,
    /// With the name of its target.
    Select(Expression),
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
    Mode { name: T, sizes: Option<T>, test: Option<T> },
    Opcode(OpcodeDeclaration<T>),
    Condition(ConditionDeclaration<T>),
    Ir(IrDeclaration<T>),
    Class(ClassDeclaration<T>),
}

/// A target's `register`, `operand` or `immediate`.
#[derive(Debug)]
pub struct ClassDeclaration<T> {
    pub word: Name,
    pub name: T,
    pub ty: T,
    /// `holds`, `at`, `=`, `where` or `limit`, and what follows it.
    pub clauses: Vec<(Name, T)>,
}

/// What a file says of its IR, beside the opcodes.
#[derive(Debug)]
pub enum IrDeclaration<T> {
    /// The word after `ir`.
    Trait(Name),
    /// The kind, and its list.
    Sizes(Name, T),
    /// The name, and the size.
    Type(T, T),
    /// The name, the word `enum`, and the members.
    Attribute(T, Name, Vec<Name>),
    /// The name, the opcode, and the promise.
    Flag(T, T, T),
}

#[derive(Debug)]
pub struct OptionDeclaration<T> {
    pub name: T,
    pub kind: Name,
    pub members: Vec<Name>,
    pub default: Option<T>,
}

/// The word that starts an [`OpcodeDeclaration`]. A condition of several values is declared as one too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OpcodeWord {
    Opcode,
    Conversion,
    Constant,
    Builder,
    Condition,
    Form,
}

#[derive(Debug)]
pub struct OpcodeDeclaration<T> {
    pub word: OpcodeWord,
    pub name: T,
    pub attributes: Vec<Parameter<T>>,
    pub parameters: Vec<Parameter<T>>,
    /// Once a variadic opcode is expanded, which of its declarations this is, and how many there are.
    pub arity: Option<(u8, u8)>,
    pub results: Results<T>,
    pub properties: Vec<Name>,
    /// `reads` or `writes`, and whether `or traps` follows.
    pub access: Option<(Name, bool)>,
    pub meaning: Option<T>,
    /// `defined`, `nsw`, `nuw`, `traps` or `legal`, and what follows `where`.
    pub domains: Vec<(Name, T)>,
    /// These two are for a target's opcodes and forms.
    pub cost: Option<T>,
    pub syntax: Option<T>,
}

#[derive(Debug)]
pub enum Results<T> {
    None,
    One(T),
    Several(Vec<Parameter<T>>),
}

#[derive(Debug)]
pub struct Parameter<T> {
    pub name: Name,
    pub ty: Option<T>,
    pub is_variadic: bool,
}

#[derive(Debug)]
pub struct ConditionDeclaration<T> {
    pub name: T,
    pub parameters: Vec<Parameter<T>>,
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
    /// `name := term`.
    Named(Name, Box<Expression>),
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
    Within,
    /// As a value, `name := term` has the name and the term.
    Named,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Int(i128),
    /// An integer from 2^127 on. It can be a literal of a rule, but no operator takes it.
    Wide(u128),
    Float(f64),
}

impl<T> OpcodeDeclaration<T> {
    /// One that has only its name.
    pub fn new(word: OpcodeWord, name: T) -> Self {
        let (attributes, parameters, arity, properties, access, meaning, domains) = Default::default();
        let (results, cost, syntax) = (Results::None, None, None);
        OpcodeDeclaration {
            word,
            name,
            attributes,
            parameters,
            arity,
            results,
            properties,
            access,
            meaning,
            domains,
            cost,
            syntax,
        }
    }
}

impl<T> Declaration<T> {
    /// The same declaration with `f` applied to each of its expressions.
    pub fn try_map<U, E>(&self, f: &mut impl FnMut(&T) -> Result<U, E>) -> Result<Declaration<U>, E> {
        Ok(match self {
            Declaration::Mode { name, sizes, test } => Declaration::Mode {
                name: f(name)?,
                sizes: sizes.as_ref().map(&mut *f).transpose()?,
                test: test.as_ref().map(&mut *f).transpose()?,
            },
            Declaration::Conflict(expression) => Declaration::Conflict(f(expression)?),
            Declaration::Ir(declaration) => Declaration::Ir(match declaration {
                IrDeclaration::Trait(word) => IrDeclaration::Trait(word.clone()),
                IrDeclaration::Sizes(kind, list) => IrDeclaration::Sizes(kind.clone(), f(list)?),
                IrDeclaration::Type(name, size) => IrDeclaration::Type(f(name)?, f(size)?),
                IrDeclaration::Attribute(name, kind, members) => {
                    IrDeclaration::Attribute(f(name)?, kind.clone(), members.clone())
                }
                IrDeclaration::Flag(name, opcode, test) => IrDeclaration::Flag(f(name)?, f(opcode)?, f(test)?),
            }),
            Declaration::Option(option) => Declaration::Option(OptionDeclaration {
                name: f(&option.name)?,
                kind: option.kind.clone(),
                members: option.members.clone(),
                default: option.default.as_ref().map(f).transpose()?,
            }),
            Declaration::Opcode(opcode) => Declaration::Opcode(OpcodeDeclaration {
                word: opcode.word,
                name: f(&opcode.name)?,
                attributes: map_parameters(&opcode.attributes, f)?,
                parameters: map_parameters(&opcode.parameters, f)?,
                arity: opcode.arity,
                results: match &opcode.results {
                    Results::None => Results::None,
                    Results::One(ty) => Results::One(f(ty)?),
                    Results::Several(results) => Results::Several(map_parameters(results, f)?),
                },
                properties: opcode.properties.clone(),
                access: opcode.access.clone(),
                meaning: opcode.meaning.as_ref().map(&mut *f).transpose()?,
                domains: map_clauses(&opcode.domains, f)?,
                cost: opcode.cost.as_ref().map(&mut *f).transpose()?,
                syntax: opcode.syntax.as_ref().map(&mut *f).transpose()?,
            }),
            Declaration::Class(class) => Declaration::Class(ClassDeclaration {
                word: class.word.clone(),
                name: f(&class.name)?,
                ty: f(&class.ty)?,
                clauses: map_clauses(&class.clauses, f)?,
            }),
            Declaration::Condition(condition) => Declaration::Condition(ConditionDeclaration {
                name: f(&condition.name)?,
                parameters: map_parameters(&condition.parameters, f)?,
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

fn map_parameters<T, U, E>(
    all: &[Parameter<T>],
    f: &mut impl FnMut(&T) -> Result<U, E>,
) -> Result<Vec<Parameter<U>>, E> {
    let map = |Parameter { name, ty, is_variadic }: &Parameter<T>| {
        Ok(Parameter { name: name.clone(), ty: ty.as_ref().map(&mut *f).transpose()?, is_variadic: *is_variadic })
    };
    all.iter().map(map).collect()
}

fn map_clauses<T, U, E>(clauses: &[(Name, T)], f: &mut impl FnMut(&T) -> Result<U, E>) -> Result<Vec<(Name, U)>, E> {
    clauses.iter().map(|(word, term)| Ok((word.clone(), f(term)?))).collect()
}
