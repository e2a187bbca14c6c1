//! Telling a selector of a function.
//!
//! - A `brif` reads its condition through the opcode `taken`, which has the number that `truth` has elsewhere.
//! - An access is a `load_le`, a `store_le` or one of their kin. One that is big-endian is an unknown instruction.
//! - A `stack_addr` is the sum of a constant and of the stack pointer, which is the first parameter.

use cranelift_codegen::entity::PrimaryMap;
use cranelift_codegen::ir::{Block, Endianness, Function, InstructionData, Opcode, StackSlot, Value};
use rules_runtime::{Flags, Instruction, Reader, ValueType};

use super::read::{constant, declared, effect};
use super::{Numbers, value_type};
use crate::rules::{self, Op};

/// Where each slot is, from the stack pointer.
pub type SlotOffsets = PrimaryMap<StackSlot, u32>;

pub(super) fn describe(function: &Function, numbers: Numbers, slots: &SlotOffsets, reader: &mut Reader<Op>) {
    let (dfg, layout, flags) = (&function.dfg, &function.layout, Flags::NONE);
    let (mut operands, mut results) = (Vec::new(), Vec::new());
    let typed = |&value: &Value| (numbers.of(value), value_type(dfg.value_type(value)));
    let operand = |value: Value| numbers.of(dfg.resolve_aliases(value));
    let stack_pointer = numbers.blocks + dfg.num_values() as u32;
    let mut last_number = stack_pointer;
    reader.reserve(dfg.num_blocks(), dfg.num_insts(), stack_pointer as usize + 1);
    for block in layout.blocks() {
        reader.block(block.as_u32(), function.block_successors(block).map(Block::as_u32));
        if layout.entry_block() == Some(block) {
            reader.parameter(stack_pointer, ValueType::int(64));
        }
        // No rule looks through a phi.
        dfg.block_params(block).iter().map(typed).for_each(|(value, ty)| reader.parameter(value, ty));
        for inst in layout.block_insts(block) {
            let (id, data) = (numbers.of(inst), &dfg.insts[inst]);
            results.clear();
            dfg.inst_results(inst).iter().for_each(|value| results.push(typed(value)));
            if let Some(bits) = constant(dfg, inst) {
                reader.constant(id, results[0].0, results[0].1, bits);
                continue;
            }
            operands.clear();
            data.arguments(&dfg.value_lists).iter().for_each(|&value| operands.push(operand(value)));
            let known = match *data {
                InstructionData::Load { opcode, flags, offset, .. }
                | InstructionData::Store { opcode, flags, offset, .. } => {
                    let is_little = dfg.mem_flags[flags].explicit_endianness() != Some(Endianness::Big);
                    access(opcode)
                        .filter(|_| is_little)
                        .map(|op| (op, [flags.as_u32().into(), i32::from(offset) as u64, 0], 2))
                }
                InstructionData::StackAddr { stack_slot, offset, .. } => {
                    let distance = i64::from(slots[stack_slot]) + i64::from(offset);
                    last_number += 1;
                    reader.constant(id, last_number, ValueType::int(64), distance as u128);
                    operands.extend([stack_pointer, last_number]);
                    Some((Op::iadd, [0; 3], 0))
                }
                InstructionData::Brif { .. } => {
                    let (id, op) = (block.as_u32(), Op::taken);
                    let (operands, results) =
                        (&[std::mem::replace(&mut operands[0], id)], &[(id, rules::types::truth)]);
                    reader.instruction(id, Instruction { op, flags, attributes: &[], operands, results });
                    None
                }
                _ => declared(dfg, inst, &results),
            };
            if let Some((op, attributes, count)) = known {
                let (attributes, operands, results) = (&attributes[..count], &operands[..], &results[..]);
                reader.instruction(id, Instruction { op, flags, attributes, operands, results });
                continue;
            }
            for call in data.branch_destination(&dfg.jump_tables, &dfg.exception_tables) {
                operands.extend(call.args(&dfg.value_lists).filter_map(|it| it.as_value().map(operand)));
            }
            reader.unknown(id, effect(dfg, data), &operands, &results);
        }
    }
}

fn access(opcode: Opcode) -> Option<Op> {
    Some(match opcode {
        Opcode::Load => Op::load_le,
        Opcode::Uload8 => Op::uload8_le,
        Opcode::Sload8 => Op::sload8_le,
        Opcode::Uload16 => Op::uload16_le,
        Opcode::Sload16 => Op::sload16_le,
        Opcode::Uload32 => Op::uload32_le,
        Opcode::Sload32 => Op::sload32_le,
        Opcode::Store => Op::store_le,
        Opcode::Istore8 => Op::istore8_le,
        Opcode::Istore16 => Op::istore16_le,
        Opcode::Istore32 => Op::istore32_le,
        _ => return None,
    })
}
