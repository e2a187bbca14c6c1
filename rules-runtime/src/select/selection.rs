//! The rules of a `select` block, under one set of options.

use std::borrow::Cow;
use std::marker::PhantomData;

use super::nodes::Label;
use super::paths::Paths;
use super::target::{ClassKind, ClassSet, TargetInfo};
use super::type_table::TypeTable;
use crate::matching::CompiledPass;
use crate::semantics::{Formula, Sizes, TypeClass, ValueType};

/// One step of building a rule's instructions. Operands gather on a stack.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum MachineStep {
    /// Starts the operands of an instruction.
    Open,
    /// Ends them, and builds one with this opcode. Its result, if it has one, is the next operand.
    Close(u16),
    /// An operand form, whose own operands follow.
    Form(u16),
    /// The value in this slot, in this class.
    Leaf(u16, u8),
    /// A constant that is computed from the slots, as an immediate of this class.
    Constant(Formula, u8),
    /// The result of the rule's instruction with this number.
    Earlier(u16),
}

/// What a rule asks, if its search is only a variable. It then takes a value from one class to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Chain {
    /// The sizes of the value.
    pub sizes: Sizes,
    /// Whether the value must be a float, or must not.
    pub is_float: Option<bool>,
}

/// What is needed of a rule once it has matched.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SelectRule {
    /// The class of its result. Without one, the number of classes.
    pub goal: u8,
    /// That of its own instructions.
    pub cost: u32,
    /// How many instructions and constants it matches. Of two covers that cost the same, the larger is taken.
    pub size: u8,
    /// Each value that it needs, by its slot and class.
    pub leaves: Cow<'static, [(u16, u8)]>,
    /// The slots of the instructions below the root that may trap, and that it takes over.
    pub sunk: Cow<'static, [u16]>,
    /// How it is built.
    pub steps: Cow<'static, [MachineStep]>,
    /// Set for a chain rule.
    pub chain: Option<Chain>,
    /// Whether it is marked `~`.
    pub is_inexact: bool,
}

/// A `select` block with its options resolved. Make it once, and run it on many functions.
///
/// The macro's `Options` has a method `select_NAME` for each block. `M` finds the matches.
pub struct Selection<T, M> {
    pub(super) finder: M,
    pub(super) target: TargetInfo,
    pub(super) rules: Cow<'static, [SelectRule]>,
    /// For each size, one for floats after one for all else. The last is for what no class holds.
    types: Vec<Paths>,
    /// The labels of a node that no rule has matched yet.
    pub(super) blank: Vec<Label>,
    pub(super) registers: ClassSet,
    /// The immediates that a class of operands includes. Only those have labels.
    pub(super) included_immediates: ClassSet,
    /// The immediate of which an instruction has at most so many.
    pub(super) limited: Option<(u8, u8)>,
    /// For each rule, how many of the constants that it computes may be of that class.
    pub(super) computed_limited: Vec<u8>,
    marker: PhantomData<T>,
}

impl<T, Op, S> Selection<T, CompiledPass<Op, S>> {
    /// For generated code. It may change in any release.
    #[doc(hidden)]
    pub fn __new(pass: CompiledPass<Op, S>, target: TargetInfo, rules: Cow<'static, [SelectRule]>) -> Self {
        let enabled = Vec::from_iter(pass.ordinals());
        Self::__with(pass, target, rules, &enabled)
    }
}

impl<T, M> Selection<T, M> {
    /// `enabled` are the numbers of the rules that the options leave. It may change in any release.
    #[doc(hidden)]
    pub fn __with(finder: M, target: TargetInfo, rules: Cow<'static, [SelectRule]>, enabled: &[usize]) -> Self {
        let types = (0..8).flat_map(|log| [ValueType::int(1 << log), ValueType::float(1 << log)]);
        let table = |ty| TypeTable::new(&target, enabled.iter().map(|&number| (number, &rules[number])), ty);
        let types = types.map(table).chain([TypeTable::default()]).map(|table| Paths::new(&target, table)).collect();
        let (mut registers, mut immediates, mut included, mut limited) = (0, 0, 0, None);
        for (index, class) in (0..).zip(target.classes.iter()) {
            included |= class.includes;
            match class.kind {
                ClassKind::Register(_) => registers |= 1 << index,
                ClassKind::Immediate(_, limit) => {
                    immediates |= 1 << index;
                    limited = limited.or(limit.map(|limit| (index, limit)));
                }
                ClassKind::Operand => {}
            }
        }
        let included_immediates = immediates & included;
        let may_be_limited = |step: &&MachineStep| match (step, limited) {
            (&&MachineStep::Constant(_, class), Some((limited, _))) => {
                target.members(class).any(|(it, _)| it == limited)
            }
            _ => false,
        };
        let count = |rule: &SelectRule| rule.steps.iter().filter(may_be_limited).count().try_into().unwrap_or(u8::MAX);
        let computed_limited = rules.iter().map(count).collect();
        Selection {
            finder,
            blank: vec![Label::NONE; target.classes.len() + 1],
            target,
            rules,
            types,
            registers,
            included_immediates,
            limited,
            computed_limited,
            marker: PhantomData,
        }
    }

    /// The index of a type's table.
    #[inline]
    pub(super) fn table_index(&self, ty: ValueType) -> u8 {
        match ty.bits().checked_ilog2() {
            Some(log) if ty.lanes() == 1 && TypeClass::of(ty).is_value() => 2 * log as u8 + u8::from(ty.is_float()),
            _ => self.unheld_table(),
        }
    }

    /// That of what no class holds.
    #[inline]
    pub(super) fn unheld_table(&self) -> u8 {
        self.types.len() as u8 - 1
    }

    #[inline]
    pub(super) fn table(&self, index: u8) -> &Paths {
        &self.types[usize::from(index)]
    }
}
