//! What an `opcode` declaration says, and the constant folder that follows from it.

use std::borrow::Cow;
use std::fmt::Debug;

use super::flags::Flags;
use super::float_role::FloatRole;
use super::formula::Formula;
use super::types::{MAX_LANES, Sizes, Type};

/// The most operands that an opcode can have.
pub const MAX_OPERANDS: usize = 16;

/// What the driver needs of an opcode. Unlike an [`Opcode`], it may borrow a declaration that was read at run time.
pub trait AnyOpcode: Copy + Eq + Debug + Send + Sync {
    /// The opcode that copies its operand. An IR with vectors needs one, to apply a swizzle.
    const MOVE: Option<Self>;

    /// A small number that no other opcode of the IR has.
    fn number(self) -> usize;

    /// The opcode's declaration.
    fn info<'a>(self) -> &'a OpInfo
    where
        Self: 'a;

    /// Whether its role is to move or to gather.
    fn is_copy(self) -> bool {
        self.info().role.is_copy()
    }
}

/// An IR's opcodes. Only the `Op` that the macro defines implements this.
pub trait Opcode: AnyOpcode + 'static {
    /// Every opcode, in the order of [`Opcode::index`].
    const ALL: &'static [Self];

    /// The opcode's place in [`Opcode::ALL`].
    #[inline]
    fn index(self) -> usize {
        self.number()
    }

    /// The opcode's name in rule files.
    fn name(self) -> &'static str {
        &self.info().name
    }

    /// The opcode of that name.
    fn from_name(name: &str) -> Option<Self>;

    /// Whether the signature allows operands and a result of these sizes.
    fn takes(self, operands: impl ExactSizeIterator<Item = u8>, result: u8) -> bool {
        let (info, mut shared) = (self.info(), None);
        operands.len() == info.operands.len()
            && info.operands.iter().zip(operands).chain([(&info.result, result)]).all(|(ty, bits)| {
                ty.sizes().contains(bits) && (ty.bits.is_some() || *shared.get_or_insert(bits) == bits)
            })
    }
}

/// What the driver must know of an opcode beside its signature.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// Computes something.
    Compute,
    /// Passes on its second or third operand, as its first decides. The other may be undefined.
    Select,
    /// Passes on its operand.
    Move,
    /// Makes a vector whose lanes are its operands.
    Gather,
}

impl Role {
    /// Whether it only rearranges lanes.
    pub fn is_copy(self) -> bool {
        matches!(self, Role::Move | Role::Gather)
    }
}

/// An opcode's declaration.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct OpInfo {
    /// The name in rule files and in the text form.
    pub name: Cow<'static, str>,
    /// The types of the operands.
    pub operands: Cow<'static, [Type]>,
    /// The type of the result.
    pub result: Type,
    /// Whether the first two operands can change places.
    pub commutative: bool,
    /// Whether it is declared associative. For floats that holds only over the reals.
    pub associative: bool,
    /// Whether it only passes operands on.
    pub role: Role,
    /// What it is to the safeguards on inexact rules.
    pub float_role: FloatRole,
    /// What it computes, unless it has a signature alone.
    pub meaning: Option<Formula>,
    /// What must hold for the result to be defined: always (no flag), or where the instruction has that flag.
    pub domains: Cow<'static, [(Flags, Formula)]>,
}

impl OpInfo {
    /// The sizes that the unsized operands and result can share.
    pub fn sizes(&self) -> Sizes {
        let types = self.operands.iter().chain([&self.result]);
        types.filter(|ty| ty.bits.is_none()).fold(Sizes::ALL, |sizes, ty| sizes & ty.sizes())
    }

    /// Of an instruction's operands and result, the one that has the size of the unsized types: the first such operand,
    /// as `operand` gives it, or else the result.
    #[inline]
    pub fn shared<T>(&self, result: T, operand: impl FnOnce(usize) -> T) -> T {
        self.operands.iter().position(|ty| ty.bits.is_none()).map_or(result, operand)
    }

    /// Whether both take and give the same types, and agree on whether operands commute.
    pub fn has_signature_of(&self, other: &OpInfo) -> bool {
        self.operands == other.operands && self.result == other.result && self.commutative == other.commutative
    }

    /// Whether the opcode can be folded.
    pub fn has_meaning(&self) -> bool {
        self.meaning.is_some()
    }
}

/// Computes opcodes on constants. It holds only scratch space.
#[derive(Debug, Default)]
pub struct Folder {
    values: Vec<u64>,
}

impl Folder {
    /// Lane `lane` of the result, or `None` for an opcode that has a signature alone.
    ///
    /// `size` is that of the unsized types, and `operand(index, lane)` gives the operands' bits. Outside the
    /// opcode's domain the result is some fixed value: see [`Folder::is_defined`].
    pub fn fold(&mut self, info: &OpInfo, size: u8, lane: u8, operand: impl Fn(usize, u8) -> u64) -> Option<u64> {
        let meaning = info.meaning.as_ref()?;
        let first = self.run(meaning, size, lane, operand);
        Some(if info.result.lanes.is_none() { first } else { self.values[meaning.results[lane as usize] as usize] })
    }

    /// Whether that lane is defined, for an instruction with `flags`.
    pub fn is_defined(
        &mut self,
        info: &OpInfo,
        flags: Flags,
        size: u8,
        lane: u8,
        operand: impl Fn(usize, u8) -> u64,
    ) -> bool {
        let mut domains = info.domains.iter().filter(|(flag, _)| flags & *flag == *flag);
        domains.all(|(_, domain)| self.run(domain, size, lane, &operand) != 0)
    }

    /// Like [`Folder::fold`], but `None` where the result is undefined, or an operand that it reads is not known. A
    /// selection reads only the operand that it picks.
    pub fn evaluate(
        &mut self,
        info: &OpInfo,
        flags: Flags,
        size: u8,
        lane: u8,
        operand: impl Fn(usize, u8) -> Option<u64>,
    ) -> Option<u64> {
        match info.role {
            Role::Gather => return operand(lane.into(), 0),
            Role::Select if info.domains.is_empty() => {
                let selector = operand(0, lane)?;
                let picks_first = self.fold(info, size, lane, |index, _| [selector, 1, 0][index])? == 1;
                return operand(if picks_first { 1 } else { 2 }, lane);
            }
            Role::Compute | Role::Move | Role::Select => {}
        }
        let mut bits = [[0; MAX_LANES]; MAX_OPERANDS];
        for (index, ty) in info.operands.iter().enumerate() {
            for at in ty.lanes_read(lane) {
                bits[index][at as usize] = operand(index, at)?;
            }
        }
        let operand = |index: usize, lane: u8| bits[index][lane as usize];
        let is_defined = self.is_defined(info, flags, size, lane, operand);
        self.fold(info, size, lane, operand).filter(|_| is_defined)
    }

    fn run(&mut self, formula: &Formula, size: u8, lane: u8, operand: impl Fn(usize, u8) -> u64) -> u64 {
        formula.run(&mut self.values, |_| size, |index, at| operand(index.into(), at.unwrap_or(lane)))
    }
}
