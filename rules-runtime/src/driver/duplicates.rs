//! A hash table of instructions, for merging those that compute the same.
//!
//! Nothing is removed when an instruction dies or changes: a lookup checks that an entry is still alive and equal.

use crate::operand::Value;

#[derive(Clone, Copy, Debug, Default)]
struct Entry {
    /// Never 0, which marks a free entry.
    hash: u32,
    value: u32,
}

#[derive(Debug, Default)]
pub(super) struct Duplicates {
    entries: Vec<Entry>,
    room: usize,
    /// An instruction lost its entry to an equal one in a block that it does not dominate.
    pub displaced: bool,
    /// An instruction was looked up out of dominance order, when a displaced entry could matter again.
    pub revisited: bool,
}

/// Adds `word` to a hash.
#[inline]
pub(super) fn mix(hash: u64, word: u64) -> u64 {
    let product = u128::from(hash ^ word) * 0x9e37_79b9_7f4a_7c15;
    (product >> 64) as u64 ^ product as u64
}

impl Duplicates {
    pub fn reset(&mut self, instructions: usize) {
        self.entries.clear();
        self.entries.resize((instructions + instructions / 2).next_power_of_two().max(16), Entry::default());
        self.room = self.entries.len() / 4 * 3;
        (self.displaced, self.revisited) = (false, false);
    }

    pub fn missed_some(&self) -> bool {
        self.displaced && self.revisited
    }

    /// The live entry that `is_equal` accepts, as its index and value. If there is none, `value` is entered.
    #[inline(always)]
    pub fn find_or_insert(
        &mut self,
        hash: u64,
        value: Value,
        is_live: impl Fn(Value) -> bool,
        is_equal: impl Fn(Value) -> bool,
    ) -> Option<(usize, Value)> {
        let hash = hash as u32 | 1 << 31;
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
                if !is_live(Value(entry.value)) {
                    dead = Some(index);
                } else if is_equal(Value(entry.value)) {
                    return Some((index, Value(entry.value)));
                }
            }
            index = (index + 1) & mask;
        }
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
