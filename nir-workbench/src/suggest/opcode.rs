//! The opcodes that terms are made of.
//!
//! The search knows some things of NIR's opcodes, such as which are slow. They carry over to any opcode of the same meaning.

use std::hash::{Hash, Hasher};

use itertools::Itertools;
use nir_core::{Flags, Op as NirOp, Opcode as _};
use rules_dsl::RuleSet;
use rules_dsl::internal::opcode_like;
use rules_runtime::internal::{Access, AnyIr, AnyOpcode, Folder, OpInfo, Role, Size, SizeVariables, Type, TypeClass};
use rules_runtime::{Def, Value};
use rustc_hash::FxHashMap;

use crate::listing::Listed;
use crate::opcodes::Opcodes;

/// The most operands of an opcode in a term, with its attributes.
pub const MAX_OPERANDS: usize = 3;
/// The most combinations of members that an opcode's enums may have.
const MAX_VARIANTS: usize = 256;

pub type Op<'a> = &'a Opcode<'a>;

/// An opcode, with one member for each of its attributes that is an enum: `icmp[eq]` and `icmp[ne]` are two.
#[derive(Debug)]
pub struct Opcode<'a> {
    /// Its place in the [`Table`].
    pub index: usize,
    pub info: &'a OpInfo,
    /// For each of the declaration's operands, the member if it is an enum.
    pub members: Vec<Option<u64>>,
    /// The types of the others, which are its operands in a term.
    pub operands: Vec<Type>,
    /// NIR's opcode of the same meaning.
    pub like: Option<NirOp>,
    /// Whether the rule file declares it, and NIR lacks it.
    pub is_own: bool,
    pub is_free: bool,
}

/// The opcodes that may be part of a term.
pub struct Table<'a> {
    pub all: Vec<Opcode<'a>>,
    /// From the IR's number for an opcode to its entries.
    by_number: FxHashMap<usize, Vec<usize>>,
}

impl<'a> Table<'a> {
    pub fn new<O: Opcodes + 'a>(opcodes: O, set: &RuleSet) -> Self {
        let mut table = Table { all: Vec::new(), by_number: FxHashMap::default() };
        let ops = set.opcodes.iter().filter_map(|declared| opcodes.like(&declared.info));
        let ops = ops.sorted_by_key(|op| op.number()).dedup();
        for op in ops.filter(|op| is_plain(op.info(), set.dialect.is_typed())) {
            let info: &OpInfo = op.info();
            let choices = info.operands.iter().map(|ty| match ty.class {
                TypeClass::Enum(index) => (0..set.names.enums[usize::from(index)].1.len() as u64).map(Some).collect(),
                _ => vec![None],
            });
            let same = opcode_like::<NirOp>(info).filter(|nir| nir.info().meaning == info.meaning);
            let like = same.or_else(|| NirOp::ALL.iter().copied().find(|nir| nir.info().meaning == info.meaning));
            for members in choices.multi_cartesian_product().take(MAX_VARIANTS) {
                let operands =
                    info.operands.iter().copied().filter(|ty| !matches!(ty.class, TypeClass::Enum(_))).collect();
                let (index, is_own, is_free) = (table.all.len(), same.is_none(), opcodes.is_free(op));
                table.by_number.entry(op.number()).or_default().push(index);
                table.all.push(Opcode { index, info, members, operands, like, is_own, is_free });
            }
        }
        table
    }

    /// The opcode that means what one of NIR's does.
    pub fn find(&'a self, nir: NirOp) -> Option<Op<'a>> {
        self.all.iter().find(|op| op.like == Some(nir))
    }

    /// That of each instruction of a function.
    pub fn ops_in(&'a self, function: &impl Listed) -> impl Iterator<Item = Op<'a>> {
        function.block_values().flatten().filter_map(move |&value| self.of(function, value))
    }

    /// That of an instruction.
    pub fn of(&'a self, function: &impl AnyIr, value: Value) -> Option<Op<'a>> {
        let Def::Op(op) = function.def(value) else { return None };
        let has_member = |(index, member): (usize, &Option<u64>)| {
            member.is_none_or(|member| function.constant(function.operand(value, index).value, 0) == member)
        };
        let mut entries = self.by_number.get(&op.number())?.iter().map(|&index| &self.all[index]);
        entries.find(|entry| entry.members.iter().enumerate().all(has_member))
    }
}

/// Whether an opcode computes lane by lane, on few operands, and within 64 bits.
fn is_plain(info: &OpInfo, is_typed: bool) -> bool {
    let is_by_lane = info.types().all(|ty| ty.lanes.is_none() || is_typed && !ty.is_vector());
    let formulas =
        info.meaning.iter().chain(info.domains.iter().map(|it| &it.1)).chain(info.clauses.iter().map(|it| &it.1));
    let is_wide = formulas.flat_map(|formula| formula.terms.iter()).any(|term| term.size() == Size::Fixed(128));
    let computes = info.has_meaning() && info.role != Role::Move && info.form.access == Access::None;
    let has_operands = info.value_count() > 0 && info.operands.len() <= MAX_OPERANDS;
    is_by_lane && !is_wide && computes && has_operands && info.result.class.is_value()
}

impl Opcode<'_> {
    pub fn is(&self, nir: NirOp) -> bool {
        self.like == Some(nir)
    }

    pub fn is_logic(&self) -> bool {
        matches!(self.like, Some(NirOp::iand | NirOp::ior | NirOp::ixor | NirOp::inot))
    }

    pub fn is_slow(&self) -> bool {
        use NirOp::*;
        matches!(self.like, Some(fdiv | fpow | fmod | frem | udiv | idiv | umod | imod | irem))
    }

    /// Something for each of the declaration's operands: `member` for an enum, and else the next of `operands`.
    pub fn spread<T: Copy>(&self, operands: [T; MAX_OPERANDS], member: impl Fn(u64) -> T) -> [T; MAX_OPERANDS] {
        let (mut all, mut next) = (operands, 0);
        for (slot, own) in all.iter_mut().zip(&self.members) {
            *slot = own.map_or(operands[next], &member);
            next += usize::from(own.is_none());
        }
        all
    }

    /// The size variables where the result and the operands in a term have these sizes.
    pub fn sizes(&self, result: u8, operands: [u8; MAX_OPERANDS]) -> SizeVariables {
        let operands = self.spread(operands, |_| 0);
        self.info.size_variables(result, |index| operands[index])
    }

    /// Whether the declaration allows those.
    pub fn takes(&self, result: u8, operands: [u8; MAX_OPERANDS]) -> bool {
        let operands = self.spread(operands, |_| 0);
        let bits = |index: usize| self.members[index].and(self.info.operands[index].bits).unwrap_or(operands[index]);
        self.info.takes_sizes(result, bits)
    }

    /// `None` where it is undefined or traps.
    #[inline]
    pub fn fold(&self, folder: &mut Folder, sizes: SizeVariables, operands: [u64; MAX_OPERANDS]) -> Option<u64> {
        let operands = if self.info.form.attributes == 0 { operands } else { self.spread(operands, |member| member) };
        let traps = !self.info.clauses.is_empty() && folder.traps(self.info, sizes, 0, |index, _| operands[index]);
        folder.evaluate(self.info, Flags::NONE, sizes, 0, |index, _| Some(operands[index])).filter(|_| !traps)
    }
}

impl PartialEq for Opcode<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.index == other.index
    }
}

impl Eq for Opcode<'_> {}

impl Hash for Opcode<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.index.hash(state);
    }
}
