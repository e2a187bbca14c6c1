//! A checked rule set: what typing gives, and all later stages read.

mod id;
mod option;
mod rule;

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use rules_runtime::Flags;
use rules_runtime::internal::{Formula, Kind, OpInfo, Primitive, Sizes, Term, Type};
use rustc_hash::FxHashMap;

use crate::source::{Sources, Span};
pub use id::{ClassId, NodeId, NodeRange};
pub use option::{OptionDecl, OptionExpr, OptionOperator, OptionTest};
pub use rule::{Apply, Constant, Guard, NodeKind, Rule, RuleModel, RuleNode, SizeClass, Terms, Variable};

/// Where a rule or declaration is written.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Origin {
    /// Its text.
    pub span: Span,
    /// The values of the loops around it, such as `s = 16, op = 'iadd'`.
    pub loop_values: Option<Arc<str>>,
}

/// Declarations and passes. Those of the prelude come first; a later one hides an earlier one of its name.
#[derive(Clone, Debug, Default)]
pub struct RuleSet {
    /// The files that were read, the prelude's included.
    pub sources: Sources,
    pub(crate) model: SetModel,
}

/// What a [`RuleSet`] holds. It is a type of its own so that users see none of it.
#[derive(Clone, Debug, Default)]
pub struct SetModel {
    /// The opcodes, each size of a conversion on its own.
    pub opcodes: Vec<OpcodeDecl>,
    /// The conversions of any destination size.
    pub conversions: Vec<Conversion>,
    /// The options.
    pub options: Vec<OptionDecl>,
    /// The combinations of options that are refused.
    pub conflicts: Vec<OptionTest>,
    /// The conditions, each type of an overloaded one on its own.
    pub conditions: Vec<Condition>,
    /// The file's own passes, in order. There is at least one.
    pub passes: Vec<Pass>,
    /// The name and place of each `let` that nothing uses.
    pub unused_lets: Vec<(String, Span)>,
    pub(crate) operators: FxHashMap<String, Operator>,
}

impl Deref for RuleSet {
    type Target = SetModel;

    fn deref(&self) -> &SetModel {
        &self.model
    }
}

impl DerefMut for RuleSet {
    fn deref_mut(&mut self) -> &mut SetModel {
        &mut self.model
    }
}

/// An opcode.
#[derive(Clone, Debug)]
pub struct OpcodeDecl {
    /// Its signature and meaning.
    pub info: OpInfo,
    /// Whether it is a `constant`: no IR has it, and it is computed as a rule fires.
    pub is_constant: bool,
    /// Whether a Rust function computes it.
    pub is_extern: bool,
    /// The names of its operands.
    pub parameters: Vec<String>,
    /// Its declaration.
    pub origin: Origin,
    /// Whether the prelude declares it.
    pub in_prelude: bool,
}

/// A family of opcodes that differ in the size of their result, such as `b2f`.
#[derive(Clone, Debug)]
pub struct Conversion {
    /// The family as an opcode. In its formulas, `Size::Of(1)` is the size of the result.
    pub generic: OpcodeDecl,
    /// Its opcodes, as indices into [`SetModel::opcodes`].
    pub members: Vec<usize>,
}

/// What a tuple applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Operator {
    /// An index into [`SetModel::opcodes`].
    Opcode(usize),
    /// An index into [`SetModel::conversions`].
    Conversion(usize),
    /// Only in meanings, conditions and guards.
    Primitive(Primitive),
}

/// What sizing needs to know of an [`Operator`].
#[derive(Clone, Copy, Debug)]
pub struct Signature<'a> {
    /// Its name.
    pub name: &'a str,
    /// The types of its operands.
    pub operands: &'a [Type],
    /// The type of its result.
    pub result: Type,
    /// Whether the size of the result is free of the operands'.
    pub converts: bool,
    /// Whether the first two operands can change places.
    pub commutative: bool,
}

impl Signature<'_> {
    /// Of an application and its operands, the node that has the size of the unsized types.
    pub fn shared_size_node(&self, node: NodeId, apply: &Apply) -> NodeId {
        apply.operands.clone().zip(self.operands).find(|(_, ty)| ty.bits.is_none()).map_or(node, |(operand, _)| operand)
    }
}

/// A condition, for operands of one type.
#[derive(Clone, Debug)]
pub struct Condition {
    /// Its name.
    pub name: String,
    /// How it reads its operand.
    pub kind: Kind,
    /// The sizes at which it can hold.
    pub sizes: Sizes,
    /// How it is decided.
    pub test: Test,
    /// Its declaration.
    pub origin: Origin,
    /// Whether the prelude declares it.
    pub in_prelude: bool,
}

/// How a condition is decided. Its formulas, of type `F`, take one lane of the operand.
#[derive(Clone, Debug)]
pub enum Test<F = Formula> {
    /// The operand is a constant, and this is true of every lane read.
    EveryLane(F),
    /// The operand is a constant, and this is true of some lane read.
    AnyLane(F),
    /// The analyses show that this is true of every lane read.
    Known(F),
    /// The instruction has this flag.
    Flag(Flags),
    /// A Rust function decides.
    Extern(Extern<F>),
}

/// A condition that is written in Rust.
#[derive(Clone, Debug)]
pub struct Extern<F = Formula> {
    /// The name of the function.
    pub function: String,
    /// Whether it looks at uses.
    pub asks_about_uses: bool,
    /// The options whose values it is given, as indices into [`SetModel::options`].
    pub options: Vec<usize>,
    /// What is true of every lane read wherever it holds.
    pub guarantees: Option<F>,
    /// All that users can see of the value wherever it holds.
    pub observes: Option<F>,
}

impl Test {
    /// The formula, if it asks only about the operand's size. [`Condition::sizes`] then has the whole answer.
    pub fn of_size_alone(&self) -> Option<&Formula> {
        match self {
            Test::Known(test) if !test.terms.iter().any(|term| matches!(term, Term::Input(..))) => Some(test),
            _ => None,
        }
    }
}

impl Condition {
    /// Whether only a constant can meet it.
    pub fn needs_constant(&self) -> bool {
        matches!(self.test, Test::EveryLane(_) | Test::AnyLane(_))
    }

    /// Whether it looks at uses.
    pub fn asks_about_uses(&self) -> bool {
        matches!(self.test, Test::Extern(Extern { asks_about_uses: true, .. }))
    }
}

/// Rules that run together, to a fixed point. `R` is a rule as one stage has it.
#[derive(Clone, Debug)]
pub struct Pass<R = Rule> {
    /// Its name.
    pub name: String,
    /// Whether its rules leave alone what they have built.
    pub runs_once: bool,
    /// Its rules, in the order in which they are tried.
    pub rules: Vec<R>,
}

impl Pass {
    /// The height of the tallest search.
    pub fn depth(&self) -> u32 {
        self.rules.iter().map(|rule| rule.terms.height(NodeId::ROOT)).max().unwrap_or(0)
    }

    /// How many slots the largest search needs.
    pub fn slots(&self) -> usize {
        self.rules.iter().map(|rule| rule.terms.slots()).max().unwrap_or(0)
    }
}

impl RuleSet {
    /// The declarations alone, for another file to add to.
    pub(crate) fn as_prelude(&self) -> RuleSet {
        let mut set = SetModel { passes: Vec::new(), unused_lets: Vec::new(), ..self.model.clone() };
        let generics = set.conversions.iter_mut().map(|conversion| &mut conversion.generic);
        set.opcodes.iter_mut().chain(generics).for_each(|opcode| opcode.in_prelude = true);
        set.options.iter_mut().for_each(|option| option.in_prelude = true);
        set.conditions.iter_mut().for_each(|condition| condition.in_prelude = true);
        RuleSet { sources: self.sources.clone(), model: set }
    }

    /// Every rule of every pass.
    pub fn rules(&self) -> impl Iterator<Item = &Rule> {
        self.passes.iter().flat_map(|pass| &pass.rules)
    }
}

impl SetModel {
    /// The opcode or conversion of that name.
    pub fn operator(&self, name: &str) -> Option<Operator> {
        self.operators.get(name).copied()
    }

    /// The declaration of an operator that is no primitive.
    pub fn declaration(&self, operator: Operator) -> Option<&OpcodeDecl> {
        match operator {
            Operator::Opcode(index) => Some(&self.opcodes[index]),
            Operator::Conversion(index) => Some(&self.conversions[index].generic),
            Operator::Primitive(_) => None,
        }
    }

    /// The opcodes that an operator stands for, as indices into [`SetModel::opcodes`].
    pub fn members<'a>(&'a self, operator: &'a Operator) -> &'a [usize] {
        match operator {
            Operator::Opcode(index) => std::slice::from_ref(index),
            Operator::Conversion(index) => &self.conversions[*index].members,
            Operator::Primitive(_) => &[],
        }
    }

    /// The number by which a replacement names an opcode or conversion that it computes.
    pub fn function_number(&self, operator: Operator) -> u32 {
        match operator {
            Operator::Opcode(index) => index as u32,
            Operator::Conversion(index) => (self.opcodes.len() + index) as u32,
            Operator::Primitive(_) => unreachable!("no replacement has a primitive"),
        }
    }

    /// The declaration behind [`SetModel::function_number`].
    pub fn function(&self, number: u32) -> &OpcodeDecl {
        let number = number as usize;
        self.opcodes.get(number).unwrap_or_else(|| &self.conversions[number - self.opcodes.len()].generic)
    }

    /// For each variable of a search, whether one of its occurrences asks for a constant.
    pub fn constant_variables(&self, terms: &Terms) -> Vec<bool> {
        let mut is_constant = vec![false; terms.variables.len()];
        for node in terms.search() {
            if let NodeKind::Variable { index, constant, .. } = node.kind {
                is_constant[index] |=
                    constant || node.conditions.iter().any(|&index| self.conditions[index].needs_constant());
            }
        }
        is_constant
    }

    /// How a node of the search is read by its user. The root has none, and counts as bits.
    pub fn read_as(&self, terms: &Terms, node: NodeId) -> Kind {
        let user = terms.search().iter().filter_map(RuleNode::apply).find(|user| user.operands.contains(node));
        user.map_or(Kind::Uint, |user| self.signature(user.operator).operands[user.operands.offset_of(node)].kind)
    }

    /// The signature of an operator.
    pub fn signature(&self, operator: Operator) -> Signature<'_> {
        let (info, converts) = match operator {
            Operator::Opcode(index) => (&self.opcodes[index].info, false),
            Operator::Conversion(index) => (&self.conversions[index].generic.info, true),
            Operator::Primitive(primitive) => {
                let (name, operands, result) = (primitive.name(), primitive.operands(), primitive.result());
                return Signature { name, operands, result, converts: primitive.is_conversion(), commutative: false };
            }
        };
        Signature {
            name: &info.name,
            operands: &info.operands,
            result: info.result,
            converts,
            commutative: info.commutative,
        }
    }
}
