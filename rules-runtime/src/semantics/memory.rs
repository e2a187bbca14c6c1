//! Memory as a value, for running `$load` and `$store` on numbers. Bytes are little-endian.

use std::collections::BTreeMap;

use super::primitive::Primitive;
use super::word;

/// How many bytes a value of that size takes.
pub fn byte_count(bits: u8) -> u8 {
    bits.div_ceil(8)
}

/// One `$store`.
#[derive(Clone, Copy, Debug)]
struct Write {
    before: u64,
    address: u64,
    bits: u8,
    value: u128,
}

/// All states of memory in a run. A state is known by a number: one that `$store` gave, or else any.
#[derive(Debug, Default)]
pub struct Memory {
    writes: BTreeMap<u64, Write>,
    /// Bytes of the states that no store made, by state and address. The others are arbitrary, but fixed.
    pub initial: BTreeMap<(u64, u64), u8>,
    /// The address and the number of bytes of each load and store so far, and whether it is a store.
    pub accesses: Vec<(u64, u8, bool)>,
}

impl Memory {
    /// One byte of a state.
    pub fn byte(&self, mut state: u64, address: u64) -> u8 {
        while let Some(write) = self.writes.get(&state) {
            let offset = address.wrapping_sub(write.address);
            if offset < byte_count(write.bits).into() {
                return (write.value >> (8 * offset)) as u8;
            }
            state = write.before;
        }
        self.initial.get(&(state, address)).copied().unwrap_or((scramble(scramble(state) ^ address) >> 56) as u8)
    }

    /// Runs `$load` or `$store` on a value of `bits` bits.
    pub(super) fn access(&mut self, primitive: Primitive, bits: u8, [state, address, value]: [u128; 3]) -> u128 {
        let (state, address) = (state as u64, address as u64);
        self.accesses.push((address, byte_count(bits), primitive == Primitive::Store));
        if primitive == Primitive::Load {
            let bytes = (0..byte_count(bits)).rev().map(|at| self.byte(state, address.wrapping_add(at.into())));
            return bytes.fold(0, |loaded, byte| loaded << 8 | u128::from(byte)) & word::mask(bits);
        }
        let after = scramble(!(self.writes.len() as u64));
        self.writes.insert(after, Write { before: state, address, bits, value });
        after.into()
    }
}

/// A bijection, so no two stores give one state.
fn scramble(number: u64) -> u64 {
    (number ^ number >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}
