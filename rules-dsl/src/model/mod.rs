//! A checked rule set: what typing gives, and all later stages read.

mod id;
mod loss;
mod mode;
mod option;
mod rule;
mod select;

use std::fmt::{self, Display};
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use rules_runtime::Flags;
use rules_runtime::internal::{DeclaredNames, Dialect, Formula, Kind, OpInfo, Primitive, Sizes, Term, Type, TypeClass};
use rustc_hash::FxHashMap;

use crate::source::{Sources, Span};
pub use id::{ClassId, NodeId, NodeRange};
pub use loss::Loss;
pub use mode::{FloatMode, ModeDecl, ModeKind};
pub use option::{OptionDecl, OptionExpr, OptionOperator, OptionTest};
pub use rule::{
    Apply, Constant, Decorations, Guard, NodeKind, Requirement, Rounding, Rule, RuleModel, RuleNode, SizeClass, Terms,
    Variable,
};
pub use select::{Machine, SelectBlock, Selected, TargetDecl};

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
    /// The float modes in which rules must hold too.
    pub modes: Vec<ModeDecl>,
    /// The conditions, each type of an overloaded one on its own.
    pub conditions: Vec<Condition>,
    /// The file's own passes, in order. There is at least one.
    pub passes: Vec<Pass>,
    /// The targets.
    pub targets: Vec<TargetDecl>,
    /// The file's own `select` blocks.
    pub selects: Vec<SelectBlock>,
    /// The name and place of each `let` that nothing uses.
    pub unused_lets: Vec<(String, Span)>,
    /// What holds of the IR as a whole.
    pub dialect: Dialect,
    /// The IR's own types, attributes and flags.
    pub names: DeclaredNames,
    /// The name and place of each `type` and `attribute`.
    pub type_origins: Vec<(String, Span)>,
    /// The sizes that the IR has.
    pub sizes: KindSizes,
    /// The sizes that signatures give to operands and results, as `bool1` and `float` do.
    pub(crate) signature_sizes: Vec<u8>,
    pub(crate) operators: FxHashMap<String, Operator>,
    /// The first opcode of each declaration that is variadic or has several results, by the declared name.
    pub(crate) families: FxHashMap<String, usize>,
}

/// The sizes of each kind of type.
#[derive(Clone, Copy, Debug)]
pub struct KindSizes {
    /// Of `int` and `uint`.
    pub int: Sizes,
    /// Of `float`.
    pub float: Sizes,
    /// Of `bool`.
    pub bool: Sizes,
}

impl Default for KindSizes {
    fn default() -> Self {
        KindSizes { int: Kind::Int.sizes(), float: Kind::Float.sizes(), bool: Kind::Bool.sizes() }
    }
}

impl KindSizes {
    /// Those of one kind.
    pub fn of(&self, kind: Kind) -> Sizes {
        match kind {
            Kind::Int | Kind::Uint => self.int,
            Kind::Float => self.float,
            Kind::Bool => self.bool,
        }
    }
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
    /// Whether no IR has it: it is a `constant`, a `builder`, a condition of several values, or a target's.
    pub is_constant: bool,
    /// Whether a Rust function computes it.
    pub is_extern: bool,
    /// Whether it is a `builder`.
    pub is_builder: bool,
    /// Its function, if it is a condition of several values that is written in Rust. Its meaning is what that guarantees.
    pub condition: Option<Extern>,
    /// Set for an opcode or form of a target.
    pub machine: Option<Machine>,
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
    /// Whether the first two operands can change places.
    pub commutative: bool,
}

impl Signature<'_> {
    /// Of an application and its operands, the node that has the size of a size variable.
    pub fn size_node(&self, variable: u16, node: NodeId, apply: &Apply) -> NodeId {
        let has_it = |(_, ty): &(NodeId, &Type)| ty.bits.is_none() && u16::from(ty.variable) == variable;
        apply.operands.clone().zip(self.operands).find(has_it).map_or(node, |(operand, _)| operand)
    }

    /// Whether an operand of this type has the size of the result.
    pub fn has_result_size(&self, operand: &Type) -> bool {
        operand.bits.is_none() && self.result.bits.is_none() && operand.variable == self.result.variable
    }
}

/// A condition, for operands of one type.
#[derive(Clone, Debug)]
pub struct Condition {
    /// Its name.
    pub name: String,
    /// How it reads its operand.
    pub kind: Kind,
    /// The class of its operand's type.
    pub class: TypeClass,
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
    /// The set without its rules, as a prelude for others.
    pub fn declarations(&self) -> RuleSet {
        let mut declarations = self.clone();
        (declarations.passes, declarations.selects) = Default::default();
        declarations
    }

    /// The declarations alone, for another file to add to.
    pub(crate) fn as_prelude(&self) -> RuleSet {
        let mut set =
            SetModel { passes: Vec::new(), selects: Vec::new(), unused_lets: Vec::new(), ..self.model.clone() };
        let generics = set.conversions.iter_mut().map(|conversion| &mut conversion.generic);
        set.opcodes.iter_mut().chain(generics).for_each(|opcode| opcode.in_prelude = true);
        set.options.iter_mut().for_each(|option| option.in_prelude = true);
        set.conditions.iter_mut().for_each(|condition| condition.in_prelude = true);
        RuleSet { sources: self.sources.clone(), model: set }
    }

    /// Every rule of every pass and `select` block.
    pub fn rules(&self) -> impl Iterator<Item = &Rule> {
        self.blocks().flat_map(|pass| &pass.rules)
    }
}

impl SetModel {
    /// The passes, and then the names and rules of the `select` blocks.
    pub fn blocks(&self) -> impl Iterator<Item = &Pass> {
        self.passes.iter().chain(self.selects.iter().map(|block| &block.pass))
    }

    /// What an operator has as a target's opcode or form.
    pub fn machine(&self, operator: Operator) -> Option<&Machine> {
        self.declaration(operator)?.machine.as_ref()
    }

    /// Whether some opcodes are a prelude's.
    pub fn has_prelude(&self) -> bool {
        self.opcodes.iter().any(|opcode| opcode.in_prelude)
    }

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
        self.read_as_type(terms, node).map_or(Kind::Uint, |ty| ty.kind)
    }

    /// The type that a node's user declares for it, unless it is a root.
    pub fn read_as_type(&self, terms: &Terms, node: NodeId) -> Option<Type> {
        let user = terms.nodes[terms.nodes[node].user?].apply()?;
        Some(self.signature(user.operator).operands[user.operands.offset_of(node)])
    }

    /// The signature of an operator.
    pub fn signature(&self, operator: Operator) -> Signature<'_> {
        let info = match operator {
            Operator::Opcode(index) => &self.opcodes[index].info,
            Operator::Conversion(index) => &self.conversions[index].generic.info,
            Operator::Primitive(primitive) => {
                let result = Type { variable: primitive.is_conversion().into(), ..primitive.result() };
                return Signature {
                    name: primitive.name(),
                    operands: primitive.operands(),
                    result,
                    commutative: false,
                };
            }
        };
        Signature {
            name: info.spelling(),
            operands: &info.operands,
            result: info.result,
            commutative: info.commutative,
        }
    }

    /// The operands of an application, in the order in which a rule writes them.
    pub fn written_operands(&self, apply: &Apply) -> Vec<NodeId> {
        match self.declaration(apply.operator) {
            Some(opcode) => opcode.info.written_order().map(|index| apply.operands.at(index)).collect(),
            None => apply.operands.clone().collect(),
        }
    }

    /// The sizes that values of the IR can have.
    pub fn value_sizes(&self) -> Sizes {
        let named = self.names.types.iter().map(|&(_, bits)| bits);
        let has = |kind: Kind| self.sizes.of(kind) != kind.sizes() || kind == Kind::Int;
        Kind::ALL
            .into_iter()
            .filter(|&kind| has(kind))
            .flat_map(|kind| self.sizes.of(kind).iter())
            .chain(named.chain(self.signature_sizes.iter().copied()))
            .collect()
    }

    /// The sizes that a rule can name: those, and the usual ones, which attributes and meanings may have in any IR.
    pub fn all_sizes(&self) -> Sizes {
        Sizes(Sizes::ALL.0 | self.value_sizes().0)
    }

    /// A type as a signature spells it, but for its size variable.
    pub fn display_type(&self, ty: Type) -> impl Display {
        fmt::from_fn(move |f| match self.names.of_class(ty.class) {
            Some(name) if ty.is_vector() => write!(f, "{name}x{}", ty.lanes.unwrap_or(1)),
            Some(name) => f.write_str(name),
            None if ty.class.is_attribute() => Type { lanes: None, ..ty }.fmt(f),
            None => ty.fmt(f),
        })
    }
}
