//! All the results that a lane can have on given inputs, for tests that a rewrite has added none.

use super::{Bits, Facts, instruction};
use crate::ir::{Operand, Value};
use crate::semantics::{Flags, Folder, Kind, OpInfo, Role, SizeVariables, float, mask};

/// Covers every result that one lane can have. Below an undefined result or a NaN, it may cover some more.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Possible {
    facts: Facts,
    size: u8,
    /// Where the instruction itself has a choice: it may give any value that has these bits set.
    required_bits: Option<u64>,
}

impl Possible {
    /// One value of `size` bits.
    pub fn only(value: u64, size: u8) -> Possible {
        Possible { facts: Facts::constant(value, size), size, required_bits: None }
    }

    /// Any value of `size` bits.
    pub fn any(size: u8) -> Possible {
        Possible { facts: Facts::unknown(size), size, required_bits: None }
    }

    /// The value, if there is only one.
    pub fn value(self) -> Option<u64> {
        self.facts.bits.value()
    }

    /// Whether it covers `value`.
    pub fn admits(self, value: u64) -> bool {
        self.facts.admits(value, self.size)
    }

    /// One result, made from `random`, where the instruction itself has a choice.
    #[must_use]
    pub fn pick(self, random: u64) -> Possible {
        self.required_bits.map_or(self, |set| Possible::only(set | random & mask(self.size), self.size))
    }

    /// Of lane `lane` of an instruction. `sizes` are its size variables.
    pub fn of(
        info: &OpInfo,
        flags: Flags,
        sizes: impl Into<SizeVariables>,
        lane: u8,
        operand: impl Fn(usize, u8) -> Possible,
    ) -> Possible {
        let sizes = sizes.into();
        if info.role == Role::Gather {
            return operand(lane.into(), 0);
        }
        let bits = sizes.of(info.result);
        let operand = &operand;
        let reads = || {
            info.operands.iter().enumerate().flat_map(move |(index, ty)| {
                let lanes = ty.lanes_read(lane);
                lanes.map(move |at| (ty, operand(index, at)))
            })
        };
        let Some(value) = Folder::default().evaluate(info, flags, sizes, lane, |index, at| operand(index, at).value())
        else {
            let input = |index: u16, at: Option<u8>| {
                let at = at.unwrap_or(lane);
                // Each lane stands for a value of its own: nothing is known to be equal.
                (operand(index.into(), at).facts, Operand::scalar(Value(u32::from(index) << 8 | u32::from(at))))
            };
            let is_undefined = info.has_meaning() && reads().all(|(_, read)| read.value().is_some());
            let facts = if is_undefined {
                Facts::unknown(bits)
            } else {
                instruction::facts(info, flags, sizes, &mut Vec::new(), input)
            };
            return Possible { facts, size: bits, required_bits: is_undefined.then_some(0) };
        };
        let is_nan = |lane: Possible| lane.value().is_some_and(|value| float::decode(value, lane.size).is_nan());
        let only = Possible::only(value, bits);
        match (info.role, info.result.kind) {
            (Role::Compute, Kind::Float) if is_nan(only) => {
                let facts = Facts { bits: Bits::unknown(bits), ..only.facts };
                Possible { facts, size: bits, required_bits: Some(float::nan(bits)) }
            }
            // An opcode such as `pack_half_2x16` hands on the bits of a NaN that it has made.
            (Role::Compute, Kind::Int | Kind::Uint)
                if reads().any(|(ty, read)| ty.kind == Kind::Float && is_nan(read)) =>
            {
                Possible { facts: Facts::unknown(bits), ..only }
            }
            _ => only,
        }
    }
}
