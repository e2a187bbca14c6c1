//! One checked rule.

use std::ops::{Deref, DerefMut};

use rules_runtime::internal::{
    ANY_LANES, ClassOf, Formula, Kind, Lanes, Literal, Size, Sizes, TypeClass, WideBits, Word,
};
use rules_runtime::{Flags, Swizzle};

use super::{ClassId, Loss, NodeId, NodeRange, Operator, OptionTest, Origin, Selected, SetModel};
use crate::source::Span;

/// A rewrite.
#[derive(Clone, Debug)]
pub struct Rule(pub(crate) RuleModel);

/// What a [`Rule`] holds. It is a type of its own so that users see none of it.
#[derive(Clone, Debug)]
pub struct RuleModel {
    /// Where it is written.
    pub origin: Origin,
    /// The nodes of its search, replacement and guards.
    pub terms: Terms,
    /// The root of its replacement.
    pub replacement: NodeId,
    /// What must hold of the variables.
    pub guards: Vec<Guard>,
    /// What else a matcher must check, once all slots are filled.
    pub requirements: Vec<Requirement>,
    /// What must hold of the options.
    pub enabled: Option<OptionTest>,
    /// Whether a `~` marks it.
    pub inexact: bool,
    /// Set if that is by `contract` or `reassoc`, which waive less than `~`.
    pub rounding: Option<Rounding>,
    /// Whether it is a lowering that changes rounding, yet fires whatever the flags.
    pub approximate: bool,
    /// The worst error that it may have.
    pub bound: Option<Loss>,
    /// The lints that its author allows, each with its place.
    pub allowed: Vec<(String, Span)>,
    /// Set for a rule of a `select` block.
    pub selected: Option<Box<Selected>>,
}

/// A mark that lets a rule round differently, and that only `exact` blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Rounding {
    /// It may drop a rounding, and may not regroup.
    Contract,
    /// It may also regroup.
    Reassoc,
}

impl Rounding {
    /// How it is written.
    pub fn name(self) -> &'static str {
        if self == Rounding::Contract { "contract" } else { "reassoc" }
    }

    pub(crate) fn named(name: &str) -> Option<Rounding> {
        [Rounding::Contract, Rounding::Reassoc].into_iter().find(|mark| mark.name() == name)
    }
}

impl Deref for Rule {
    type Target = RuleModel;

    fn deref(&self) -> &RuleModel {
        &self.0
    }
}

impl DerefMut for Rule {
    fn deref_mut(&mut self) -> &mut RuleModel {
        &mut self.0
    }
}

/// A `where` clause.
#[derive(Clone, Debug)]
pub struct Guard {
    /// The root of its term.
    pub root: NodeId,
    /// The term, with the slots of variables as its inputs.
    pub formula: Formula,
    /// Whether a matcher computes it. If not, it is what a [`Requirement::Call`] guarantees.
    pub is_computed: bool,
}

/// A check that no single node of a search makes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Requirement {
    /// A later use of a named match is that very value.
    Same(NodeId, NodeId),
    /// Two nodes that have one size variable have one size.
    SameSize(NodeId, NodeId),
    /// Their types are of one class too.
    SameClass(NodeId, NodeId),
    /// The node's type is of this class.
    Class(NodeId, TypeClass),
    /// The condition with this index is not found to hold of the node.
    Not(NodeId, usize),
    /// A condition of several values, which is written in Rust, holds or does not.
    Call {
        /// An index into [`SetModel::opcodes`].
        condition: usize,
        /// Its operands.
        slots: Vec<usize>,
        /// Whether it must not hold.
        is_negated: bool,
    },
    /// An opcode of the replacement exists at the matched sizes. The formula has no input.
    Legal(Formula),
    /// The node is the state that memory has at the root, where the replacement will read it.
    CurrentMemory(NodeId),
    /// The node is a write that the replacement leaves out, and nothing else sees.
    Unobserved(NodeId),
}

impl Requirement {
    /// Whether it is about types or names alone. Those are checked first, since guards and conditions count on them.
    pub fn is_structural(&self) -> bool {
        use Requirement::{Class, Legal, Same, SameClass, SameSize};
        matches!(self, Same(..) | SameSize(..) | SameClass(..) | Class(..) | Legal(_))
    }

    /// The slots that decide it.
    pub fn slots(&self) -> Vec<usize> {
        use rules_runtime::internal::Term;
        match self {
            Requirement::Same(a, b) | Requirement::SameSize(a, b) | Requirement::SameClass(a, b) => {
                vec![a.index(), b.index()]
            }
            Requirement::Class(node, _)
            | Requirement::Not(node, _)
            | Requirement::CurrentMemory(node)
            | Requirement::Unobserved(node) => vec![node.index()],
            Requirement::Call { slots, .. } => slots.clone(),
            Requirement::Legal(test) => {
                let slot = |term: &Term| match *term {
                    Term::Constant(Literal::BitSize(Size::Of(slot)), _) => Some(usize::from(slot)),
                    _ => None,
                };
                test.terms.iter().filter_map(slot).collect()
            }
        }
    }
}

/// What few nodes have.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Decorations {
    /// In a typed IR, the class that `@` gives it, or that it has as the member of an enum.
    pub class: Option<TypeClass>,
    /// The name in its `@T`, and the first node of the search that has that name.
    pub size_variable: Option<(String, NodeId)>,
    /// In the replacement of a `select` rule, the target's class that `@` gives it.
    pub target_class: Option<u8>,
    /// The conditions that a `!` stands before, as indices into [`SetModel::conditions`].
    pub negated: Vec<usize>,
    /// Whether it is the root of a guard, and a `!` stands before it.
    pub is_negated: bool,
    /// The name that `:=` gives it, or by which it is used again.
    pub name: Option<String>,
    /// In a later use of a named match, the node of the search that it repeats.
    pub copy_of: Option<NodeId>,
}

/// A search, whose root is node 0, and the terms that are built over its variables.
#[derive(Clone, Debug)]
pub struct Terms {
    /// A node's operands are consecutive, and come after it.
    pub nodes: Vec<RuleNode>,
    /// How many of the nodes belong to the search. They come first.
    pub search_len: usize,
    /// The variables.
    pub variables: Vec<Variable>,
    /// The sets of nodes that share a size.
    pub classes: Vec<SizeClass>,
    /// Bit `n` is set if the terms can be built for a root of `n` lanes.
    pub root_lanes: u32,
}

/// An opcode with its operands, a variable or a literal.
#[derive(Clone, Debug)]
pub struct RuleNode {
    /// What it is.
    pub kind: NodeKind,
    /// All of its text.
    pub span: Span,
    /// Its text without its operands.
    pub head: Span,
    /// The size that `@` gives it.
    pub bits: Option<u8>,
    /// The swizzle that follows it.
    pub swizzle: Option<Swizzle>,
    /// Its conditions, as indices into [`super::SetModel::conditions`].
    pub conditions: Vec<usize>,
    /// Its other marks.
    pub decorations: Decorations,
    /// The node that it is an operand of.
    pub user: Option<NodeId>,
    /// The class of its type, outside guards and computed constants. Without types it is that of integers.
    pub type_class: ClassOf,
    /// The size of its value.
    pub class: ClassId,
    /// How many lanes its user reads of it.
    pub lanes: Lanes,
}

/// What a node is.
#[derive(Clone, Debug, PartialEq)]
pub enum NodeKind {
    /// An opcode, conversion or primitive with its operands.
    Apply(Apply),
    /// An occurrence of a variable.
    Variable {
        /// An index into [`Terms::variables`].
        index: usize,
        /// Whether it is marked `#`.
        constant: bool,
        /// The kind that `@` gives it.
        made_as: Option<Kind>,
    },
    /// A number, `True` or `False`.
    Constant(Constant),
    /// The number of bits of this node of the search.
    BitSize(NodeId),
}

/// An operator with its operands.
#[derive(Clone, Debug, PartialEq)]
pub struct Apply {
    /// The operator.
    pub operator: Operator,
    /// Its operands.
    pub operands: NodeRange,
    /// The `keep_` flags that `nsz`, `nnan` and `ninf` forbid here.
    pub waives: Flags,
    /// The flags that `!` and the names of flags give it in a replacement.
    pub adds: Flags,
    /// Whether its `exact` flag neither blocks the rule nor passes to the replacement.
    pub ignores_exact: bool,
}

impl Apply {
    /// One without marks.
    pub fn new(operator: Operator, operands: NodeRange) -> Apply {
        Apply { operator, operands, waives: Flags::NONE, adds: Flags::NONE, ignores_exact: false }
    }
}

/// A literal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Constant {
    /// Bits, sign-extended to 64. At 128 bits the sign extends further.
    Int(u64),
    /// In an IR that has 128 bits, a number that `Int` cannot hold.
    Wide(u128),
    /// In a guard, the value of the option with this index.
    Option(u16),
    /// A float.
    Float(f64),
    /// `True` or `False`.
    Bool(bool),
}

/// A variable of the search.
#[derive(Clone, Debug)]
pub struct Variable {
    /// Its name.
    pub name: String,
    /// Its first occurrence.
    pub first: NodeId,
    /// Where the matcher leaves it: its first occurrence without a swizzle, or else a slot past the search's.
    pub slot: usize,
    /// How many lanes it has.
    pub lanes: Lanes,
}

/// Nodes that share a size.
#[derive(Clone, Debug)]
pub struct SizeClass {
    /// The number of bits, if an opcode or an `@` fixes it; else the slot of a matched value that has this size.
    pub size: Size,
    /// The sizes that the search's opcodes allow, which a matcher need not check.
    pub implied: Sizes,
    /// The sizes at which the search can match.
    pub matched: Sizes,
    /// The sizes at which the search can match and the rest can be built.
    pub sizes: Sizes,
    /// Its first node.
    pub first: NodeId,
}

impl Constant {
    /// The literal as formulas and replacements hold it.
    pub fn literal(self) -> Literal {
        match self {
            Constant::Int(bits) => Literal::Bits(bits),
            Constant::Wide(bits) => Literal::Wide(WideBits(bits)),
            Constant::Option(index) => Literal::Option(index),
            Constant::Float(number) => Literal::Float(number.to_bits()),
            Constant::Bool(value) => Literal::Bits(value.into()),
        }
    }

    /// Its bits at a size, rounded if it is a float. Of 128 bits, these are the low 64.
    pub fn at(self, bits: u8) -> u64 {
        self.word_at::<u128>(bits).low()
    }

    /// All its bits at a size.
    pub fn word_at<W: Word>(self, bits: u8) -> W {
        self.literal().at(bits, |_| bits)
    }
}

impl NodeKind {
    pub(crate) fn apply(&self) -> Option<&Apply> {
        if let NodeKind::Apply(apply) = self { Some(apply) } else { None }
    }

    pub(crate) fn operands(&self) -> NodeRange {
        self.apply().map_or(NodeRange::default(), |apply| apply.operands.clone())
    }

    pub(crate) fn variable(&self) -> Option<usize> {
        if let NodeKind::Variable { index, .. } = *self { Some(index) } else { None }
    }
}

impl RuleNode {
    /// The node as an application.
    pub fn apply(&self) -> Option<&Apply> {
        self.kind.apply()
    }

    /// Its operands, if it has any.
    pub fn operands(&self) -> NodeRange {
        self.kind.operands()
    }

    /// The node of the search that it repeats, or whose size it is or has.
    pub fn refers_to(&self) -> Option<NodeId> {
        let sized_by = self.decorations.size_variable.as_ref().map(|&(_, first)| first);
        if let NodeKind::BitSize(node) = self.kind { Some(node) } else { self.decorations.copy_of.or(sized_by) }
    }

    /// The index of the variable, if it is one.
    pub fn variable(&self) -> Option<usize> {
        self.kind.variable()
    }
}

impl Variable {
    /// Of a variable that is only ever swizzled, how far its swizzles reach.
    pub fn swizzled_lanes(&self) -> u8 {
        self.lanes.fixed().expect("the swizzles fix the number of lanes")
    }
}

impl Terms {
    /// The node of the search whose value a node is, if it is a variable or a named match.
    pub fn matched(&self, id: NodeId) -> Option<NodeId> {
        let node = &self.nodes[id];
        node.decorations.copy_of.or(node.variable().map(|index| self.variables[index].first))
    }

    /// The `root_lanes` that allows every count from 1 to 16.
    pub const ANY_LANES: u32 = ANY_LANES;

    /// The nodes of the search.
    pub fn search(&self) -> &[RuleNode] {
        &self.nodes[..self.search_len]
    }

    /// The nodes of the search, with their ids.
    pub fn search_nodes(&self) -> impl DoubleEndedIterator<Item = (NodeId, &RuleNode)> + Clone {
        NodeId::enumerate(self.search())
    }

    /// Whether a node belongs to the search.
    pub fn is_searched(&self, node: NodeId) -> bool {
        node.index() < self.search_len
    }

    /// The ids of the search's nodes.
    pub fn search_ids(&self) -> NodeRange {
        NodeRange::new(0..self.search_len)
    }

    /// The size of a node's value.
    pub fn size(&self, node: NodeId) -> Size {
        self.classes[self.nodes[node].class].size
    }

    /// What `bit_size` calls a node of the search.
    pub fn name_of(&self, id: NodeId) -> &str {
        let (node, Decorations { size_variable, name, .. }) = (&self.nodes[id], &self.nodes[id].decorations);
        let variable = node.variable().map(|index| &self.variables[index].name);
        size_variable.as_ref().map(|(name, _)| name).or(name.as_ref()).or(variable).map_or("", String::as_str)
    }

    /// How many slots a matcher needs.
    pub fn slots(&self) -> usize {
        self.variables.iter().map(|variable| variable.slot + 1).fold(self.search_len, usize::max)
    }

    /// The nodes of the tree at `root`, each before its operands.
    pub fn preorder(&self, root: NodeId) -> impl Iterator<Item = NodeId> {
        let mut stack = vec![root];
        std::iter::from_fn(move || stack.pop().inspect(|&node| stack.extend(self.nodes[node].operands().rev())))
    }

    /// How many operators lie on the longest path down from `root`.
    pub fn height(&self, root: NodeId) -> u32 {
        self.nodes[root].operands().map(|operand| 1 + self.height(operand)).max().unwrap_or(0)
    }
}

impl RuleModel {
    /// The rule without its option expression.
    pub fn always_enabled(&self) -> Rule {
        Rule(RuleModel { enabled: None, ..self.clone() })
    }

    /// Whether some sizes and some number of lanes let it match and be built.
    pub fn can_fire(&self) -> bool {
        self.terms.root_lanes != 0 && self.terms.classes.iter().all(|class| !class.sizes.is_empty())
    }

    /// Whether a condition looks at uses, so that the rule must wait until those are final.
    pub fn asks_about_uses(&self, set: &SetModel) -> bool {
        let mut conditions =
            self.terms.search().iter().flat_map(|node| node.conditions.iter().chain(&node.decorations.negated));
        let asks = |requirement: &Requirement| match requirement {
            Requirement::Call { condition, .. } => {
                set.opcodes[*condition].condition.iter().any(|it| it.asks_about_uses)
            }
            _ => false,
        };
        conditions.any(|&index| set.conditions[index].asks_about_uses()) || self.requirements.iter().any(asks)
    }

    /// The flags that keep an instruction from matching `apply`.
    pub fn forbidden(&self, apply: &Apply) -> Flags {
        let strict = match self.rounding {
            Some(_) => Flags::EXACT,
            None if self.inexact => Flags::STRICT,
            None => Flags::NONE,
        };
        apply.waives | if apply.ignores_exact { strict.without(Flags::EXACT) } else { strict }
    }
}
