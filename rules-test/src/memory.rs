//! The memory of a function that is being run.

use std::collections::{BTreeMap, BTreeSet};

use rules_runtime::internal::{Access, Folder, OpInfo, SizeVariables, Word};

use crate::simulator::Stop;

#[derive(Debug, Default)]
pub struct TestMemory {
    pub folder: Folder<u128>,
    /// The state that the last store gave.
    pub state: u128,
    /// The addresses of all stores.
    written: BTreeSet<u64>,
    /// Whether it allows no access at some addresses.
    has_holes: bool,
}

impl TestMemory {
    pub fn new(has_holes: bool) -> TestMemory {
        TestMemory { has_holes, ..TestMemory::default() }
    }

    pub fn byte(&self, address: u64) -> u8 {
        self.folder.memory.byte(self.state.low(), address)
    }

    /// The bytes that differ from those at the start.
    pub fn changed_bytes(&self) -> BTreeMap<u64, u8> {
        let changed = self.written.iter().filter(|&&address| self.byte(address) != self.folder.memory.byte(0, address));
        changed.map(|&address| (address, self.byte(address))).collect()
    }

    /// Runs a meaning, with its accesses.
    pub fn fold(
        &mut self,
        info: &OpInfo,
        sizes: SizeVariables,
        lane: u8,
        operand: impl Fn(usize, u8) -> u128,
    ) -> Result<u128, Stop> {
        self.folder.memory.accesses.clear();
        let result = self.folder.fold(info, sizes, lane, operand).ok_or(Stop::NoMeaning)?;
        let accesses = self.folder.memory.accesses.iter();
        let mut bytes = accesses.flat_map(|&(first, count, _)| (0..count).map(move |at| first.wrapping_add(at.into())));
        if self.has_holes && bytes.clone().any(|address| address % 61 == 33) {
            return Err(if info.form.faults { Stop::Trap } else { Stop::Crash });
        }
        if info.form.access == Access::Writes {
            self.state = result;
            self.written.extend(&mut bytes);
        }
        Ok(result)
    }
}
