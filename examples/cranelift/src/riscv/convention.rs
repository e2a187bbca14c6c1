//! Registers and the stack.
//!
//! Arguments and saved registers are as in the standard convention, whatever a signature asks for. Results go where
//! arguments do: eight in `a0` to `a7`, and the rest at the bottom of the caller's frame. Above those a frame has its
//! slots, then its spills, and last the registers that it saves.

use cranelift_codegen::ir::{ArgumentPurpose, Function, Signature};
use regalloc2::{MachineEnv, PReg, PRegSet, RegClass};

use super::Unsupported;
use crate::adapter::SlotOffsets;

pub const NAMES: [&str; 32] = [
    "zero", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "s0", "s1", "a0", "a1", "a2", "a3", "a4", "a5", "a6", "a7", "s2",
    "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11", "t3", "t4", "t5", "t6",
];

pub const WORD: u32 = 8;
pub const STACK_ALIGNMENT: u32 = 16;
/// How many arguments or results are in registers.
pub const IN_REGISTERS: usize = 8;
/// With this much, every offset in a frame fits in 32 bits.
const MAX_SLOT_BYTES: u64 = 1 << 30;

const fn register(number: usize) -> PReg {
    PReg::new(number, RegClass::Int)
}

/// The registers that have a bit in `numbers`.
const fn set(mut numbers: u32) -> PRegSet {
    let mut set = PRegSet::empty();
    while numbers != 0 {
        set = set.with(register(numbers.trailing_zeros() as usize));
        numbers &= numbers - 1;
    }
    set
}

/// `t0` to `t2`, `a0` to `a7`, `t3` and `t4`. The printer keeps `t5` and `t6` for itself.
pub const CALLER_SAVED: PRegSet = set(0b111 << 5 | 0xff << 10 | 0b11 << 28);
/// `s0` to `s11`.
pub const CALLEE_SAVED: PRegSet = set(0b11 << 8 | 0x3ff << 18);

/// The register of one of the first arguments or results.
pub fn argument(index: usize) -> PReg {
    register(10 + index)
}

/// The offset of one of the others, from the caller's stack pointer.
pub fn stack_argument(index: usize) -> u32 {
    WORD * (index - IN_REGISTERS) as u32
}

pub fn allocatable() -> MachineEnv {
    MachineEnv {
        preferred_regs_by_class: [CALLER_SAVED, PRegSet::empty(), PRegSet::empty()],
        non_preferred_regs_by_class: [CALLEE_SAVED, PRegSet::empty(), PRegSet::empty()],
        scratch_by_class: [None; 3],
        fixed_stack_slots: Vec::new(),
    }
}

/// The offset of each slot, and the end of the last.
pub fn lay_out_slots(function: &Function) -> Result<(SlotOffsets, u32), Unsupported> {
    let has_structure =
        |it: &Signature| it.params.iter().any(|it| matches!(it.purpose, ArgumentPurpose::StructArgument(_)));
    if function.dfg.signatures.values().chain([&function.signature]).any(has_structure) {
        return Err(Unsupported::Feature("structures as arguments"));
    }
    if function.layout.entry_block().is_none() {
        return Err(Unsupported::Feature("functions without blocks"));
    }
    let passed = function.dfg.signatures.values().map(|it| it.params.len().max(it.returns.len()));
    let (mut offsets, mut end) = (SlotOffsets::new(), stack_argument(passed.fold(IN_REGISTERS, usize::max)));
    for slot in function.sized_stack_slots.values() {
        if u32::from(slot.align_shift) > STACK_ALIGNMENT.ilog2() {
            return Err(Unsupported::Feature("slots that are aligned to more than 16 bytes"));
        }
        let start = end.next_multiple_of(WORD.max(1 << slot.align_shift));
        if u64::from(start) + u64::from(slot.size) > MAX_SLOT_BYTES {
            return Err(Unsupported::Feature("frames of more than 1 GiB"));
        }
        offsets.push(start);
        end = start + slot.size;
    }
    Ok((offsets, end.next_multiple_of(WORD)))
}
