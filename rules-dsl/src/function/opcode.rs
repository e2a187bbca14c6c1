//! The opcodes of a rule set, as the driver takes them.

use std::borrow::Cow;
use std::fmt::{self, Debug, Formatter};

use rules_runtime::internal::{
    AnyOpcode, Family, FloatRole, Form, Formula, Kind, OpInfo, Role, Size, Term, Transfer, Type,
};

use crate::model::{Operator, RuleSet};

/// An opcode of a rule set.
#[derive(Clone, Copy, Eq)]
pub struct Op<'a> {
    /// Its index among the set's.
    index: usize,
    info: &'a OpInfo,
}

const BITS: Type = Type::new(Kind::Uint, None, None);

/// A swizzle may need a move, so a set that declares none has this one.
static MOVE: OpInfo = OpInfo {
    name: Cow::Borrowed("mov"),
    operands: Cow::Borrowed(&[BITS]),
    result: BITS,
    commutative: false,
    associative: false,
    role: Role::Move,
    float_role: FloatRole::Other,
    transfer: Transfer::NONE,
    meaning: Some(Formula::new(&[Term::Input(0, None, Size::Of(0))], &[0])),
    domains: Cow::Borrowed(&[]),
    clauses: Cow::Borrowed(&[]),
    form: Form::PLAIN,
};

impl<'a> Op<'a> {
    /// The one with this index, unless that is no instruction's, or a later one hides it.
    pub fn at(set: &'a RuleSet, index: usize) -> Option<Self> {
        Op::named(set, &set.opcodes.get(index)?.info.name).filter(|op| op.index == index)
    }

    fn named(set: &'a RuleSet, name: &str) -> Option<Self> {
        let Operator::Opcode(index) = set.operator(name)? else { return None };
        (!set.opcodes[index].is_constant).then(|| Op { index, info: &set.opcodes[index].info })
    }

    /// The one that has the name and signature of an opcode of any set.
    pub fn like(set: &'a RuleSet, declared: &OpInfo) -> Option<Self> {
        Op::named(set, &declared.name).filter(|op| op.info.has_signature_of(declared))
    }

    /// The first that comes from the declaration of this name. The text form knows no other.
    pub fn declared(set: &'a RuleSet, name: &str) -> Option<Self> {
        let first = set.families.get(name).and_then(|&first| Op::at(set, first));
        let plain = || Op::named(set, name).filter(|op| op.info.form.family == Family::Single);
        let implicit = || (name == MOVE.name && !set.dialect.is_typed()).then(|| Op::moving(set));
        first.or_else(plain).or_else(|| implicit().filter(|op| op.info.name == name))
    }

    /// The one that follows this by `offset` in its [`Family`].
    pub fn sibling(self, set: &'a RuleSet, offset: usize) -> Self {
        if offset == 0 { self } else { Op { index: self.index + offset, info: &set.opcodes[self.index + offset].info } }
    }

    /// The one that copies its operand.
    pub fn moving(set: &'a RuleSet) -> Self {
        let mut moves = (0..set.opcodes.len()).filter(|&index| set.opcodes[index].info.role == Role::Move);
        moves.find_map(|index| Op::at(set, index)).unwrap_or(Op { index: set.opcodes.len(), info: &MOVE })
    }
}

impl PartialEq for Op<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.index == other.index
    }
}

impl Debug for Op<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&self.info.name)
    }
}

impl AnyOpcode for Op<'_> {
    /// It depends on the set, so the function tells.
    const MOVE: Option<Self> = None;

    fn number(self) -> usize {
        self.index
    }

    fn info<'a>(self) -> &'a OpInfo
    where
        Self: 'a,
    {
        self.info
    }
}
