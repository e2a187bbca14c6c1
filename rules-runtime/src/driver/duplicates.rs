//! A hash table of instructions, for merging those that compute the same.
//!
//! Nothing is removed when an instruction dies or changes: a lookup checks that an entry is still alive and equal.
//! An instruction that is the only reader of some value has no duplicate, so it is only noted at that value.

use crate::ir::{AnyIr, Value, mix};
use crate::semantics::AnyOpcode;

const SPARE_ENTRIES: usize = 8192;

#[derive(Clone, Copy, Debug, Default)]
struct Entry {
    /// Never 0, which marks a free entry.
    hash: u32,
    value: u32,
}

impl Entry {
    #[inline]
    fn hash(wide: u64) -> u32 {
        wide as u32 | 1 << 31
    }
}

#[derive(Debug, Default)]
pub(super) struct Duplicates {
    entries: Vec<Entry>,
    room: usize,
    /// The hashes of instructions that lost their entry to an equal one in a block that they do not dominate.
    displaced: Vec<u32>,
    /// The hashes that were looked up out of dominance order, when a displaced entry could matter again.
    revisited: Vec<u32>,
}

/// Both orders of the first two operands hash alike.
#[inline(always)]
pub(super) fn hash_op<I: AnyIr>(ir: &I, value: Value, op: I::Op) -> u64 {
    let first_three = ir.first_operands(value);
    if !first_three.is_whole() {
        return hash_wide_op(ir, value, op);
    }
    let [a, b, c] = [0, 1, 2].map(|index| first_three.key(index));
    let third = if first_three.count == 3 { c } else { 0 };
    mix(mix(a.min(b) << 24, a.max(b)), third << 24 ^ op.number() as u64)
}

#[inline(never)]
fn hash_wide_op<I: AnyIr>(ir: &I, value: Value, op: I::Op) -> u64 {
    let mut words =
        ir.each_operand(value).map(|operand| mix(u64::from(operand.value.0) << 32, operand.swizzle.packed()));
    let first_two = words.next().unwrap_or(0).wrapping_add(words.next().unwrap_or(0));
    mix(words.fold(first_two, |hash, word| hash.rotate_left(7).wrapping_add(word)), op.number() as u64)
}

impl Duplicates {
    pub fn reset(&mut self, instructions: usize) {
        self.entries.clear();
        // A sparse table makes a probe easy to predict, and a small one is cheap to clear.
        let entries = instructions + instructions.min(SPARE_ENTRIES);
        self.entries.resize(entries.next_power_of_two().max(16), Entry::default());
        self.room = self.entries.len() / 4 * 3;
        self.displaced.clear();
        self.revisited.clear();
    }

    pub fn note_displaced(&mut self, index: usize) {
        self.displaced.push(self.entries[index].hash);
    }

    #[inline]
    pub fn note_revisit(&mut self, hash: u64) {
        self.revisited.push(Entry::hash(hash));
    }

    /// Whether a lookup since the last call may have missed a duplicate.
    pub fn missed_some(&mut self) -> bool {
        self.displaced.sort_unstable();
        self.revisited.drain(..).any(|hash| self.displaced.binary_search(&hash).is_ok())
    }

    /// The live entry of another instruction that `is_equal` accepts, as its index and value. If there is none, `value`
    /// is entered.
    #[inline(always)]
    pub fn find_or_insert(
        &mut self,
        hash: u64,
        value: Value,
        is_live: impl Fn(Value) -> bool,
        is_equal: impl Fn(Value) -> bool,
    ) -> Option<(usize, Value)> {
        let hash = Entry::hash(hash);
        let mask = self.entries.len() - 1;
        let mut index = hash as usize & mask;
        // One instruction can be made and dropped again and again, so its dead entries must not pile up.
        let mut dead = None;
        loop {
            let entry = self.entries[index];
            if entry.hash == 0 {
                self.entries[dead.unwrap_or(index)] = Entry { hash, value: value.0 };
                self.room -= usize::from(dead.is_none());
                return None;
            }
            if entry.hash == hash {
                if entry.value == value.0 || !is_live(Value(entry.value)) {
                    dead = Some(index);
                } else if is_equal(Value(entry.value)) {
                    return Some((index, Value(entry.value)));
                }
            }
            index = (index + 1) & mask;
        }
    }

    /// Enters `value`, unless the table is full or some entry has its hash. The error is that entry, or else `value`.
    #[inline(always)]
    pub fn insert_if_unique(&mut self, hash: u64, value: Value) -> Result<(), Value> {
        let (hash, mask) = (Entry::hash(hash), self.entries.len() - 1);
        let mut index = hash as usize & mask;
        while self.entries[index].hash != 0 {
            if self.entries[index].hash == hash {
                return Err(Value(self.entries[index].value));
            }
            index = (index + 1) & mask;
        }
        self.room = self.room.checked_sub(1).ok_or(value)?;
        self.entries[index] = Entry { hash, value: value.0 };
        Ok(())
    }

    /// The first entry that has this hash.
    #[inline(always)]
    pub fn first(&self, hash: u64) -> Option<Value> {
        let (hash, mask) = (Entry::hash(hash), self.entries.len() - 1);
        let entries = (hash as usize..).map(|index| self.entries[index & mask]);
        entries.take_while(|entry| entry.hash != 0).find(|entry| entry.hash == hash).map(|entry| Value(entry.value))
    }

    pub fn overwrite(&mut self, index: usize, value: Value) {
        self.entries[index].value = value.0;
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.room == 0
    }

    /// Makes room, and forgets the dead.
    #[cold]
    pub fn rebuild(&mut self, is_live: impl Fn(Value) -> bool) {
        let old = std::mem::take(&mut self.entries);
        let kept = || old.iter().filter(|entry| entry.hash != 0 && is_live(Value(entry.value)));
        self.entries.resize((kept().count() * 2).next_power_of_two().max(old.len()), Entry::default());
        self.room = self.entries.len() / 4 * 3;
        for entry in kept() {
            self.find_or_insert(entry.hash.into(), Value(entry.value), |_| true, |_| false);
        }
    }
}
