//! Telling the driver of a function.

use cranelift_codegen::entity::{EntityRef, EntitySet, SecondaryMap};
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{Block, DataFlowGraph, Endianness, Function, Inst, InstructionData, Opcode, Value, types};
use rules_runtime::{Flags, Instruction, Opcode as _, Reader, Unknown, ValueType};

use super::{Numbers, value_type};
use crate::rules::{self, Op, attributes::order};

pub(super) fn describe(function: &Function, numbers: Numbers, reader: &mut Reader<Op>) {
    let (dfg, layout) = (&function.dfg, &function.layout);
    let (parts, opaque) = (parts_of_wide_constants(function), blocks_with_unknown_arguments(function));
    let (mut operands, mut results) = (Vec::new(), Vec::new());
    let typed = |&value: &Value| (numbers.of(value), value_type(dfg.value_type(value)));
    reader.reserve(dfg.num_blocks(), dfg.num_insts(), numbers.blocks as usize + dfg.num_values());
    for block in layout.blocks() {
        reader.block(block.as_u32(), function.block_successors(block).map(Block::as_u32));
        for (value, ty) in dfg.block_params(block).iter().map(typed) {
            if opaque.contains(block) { reader.parameter(value, ty) } else { reader.phi(None, value, ty) }
        }
        for inst in layout.block_insts(block).filter(|&inst| !parts.contains(inst)) {
            let (id, data) = (numbers.of(inst), &dfg.insts[inst]);
            results.clear();
            results.extend(dfg.inst_results(inst).iter().map(typed));
            let is_wide =
                || matches!(dfg.inst_args(inst), &[part, ..] if parts.contains(dfg.value_def(part).unwrap_inst()));
            if let Some(bits) = constant(dfg, inst).or_else(|| wide_constant(dfg, inst).filter(|_| is_wide())) {
                reader.constant(id, results[0].0, results[0].1, bits);
                continue;
            }
            operands.clear();
            dfg.inst_values(inst).for_each(|value| operands.push(numbers.of(value)));
            if let Some((op, attributes, count)) = declared(dfg, inst, &results) {
                let (attributes, operands, results) = (&attributes[..count], &operands[..], &results[..]);
                reader.instruction(id, Instruction { op, flags: Flags::NONE, attributes, operands, results });
                continue;
            }
            if data.opcode() == Opcode::Brif {
                let (id, op, flags) = (block.as_u32(), Op::truth, Flags::NONE);
                let (operands, results) = (&[std::mem::replace(&mut operands[0], id)], &[(id, rules::types::truth)]);
                reader.instruction(id, Instruction { op, flags, attributes: &[id.into()], operands, results });
            }
            reader.unknown(id, effect(dfg, data), &operands, &results);
            for call in data.branch_destination(&dfg.jump_tables, &dfg.exception_tables) {
                let phis = dfg.block_params(call.block(&dfg.value_lists)).iter();
                let given = phis.zip(call.args(&dfg.value_lists)).filter_map(|(&phi, it)| Some((phi, it.as_value()?)));
                given.for_each(|(phi, value)| reader.incoming(numbers.of(phi), numbers.of(value)));
            }
        }
    }
}

/// The entry, and the targets of a `try_call`, whose arguments may be its results or an exception's payload.
fn blocks_with_unknown_arguments(function: &Function) -> EntitySet<Block> {
    let calls = function.dfg.exception_tables.values().flat_map(|table| table.all_branches());
    set_of(calls.map(|call| call.block(&function.dfg.value_lists)).chain(function.layout.entry_block()))
}

/// The bits of a constant's lanes, if they are all alike.
#[inline]
pub(super) fn constant(dfg: &DataFlowGraph, inst: Inst) -> Option<u128> {
    Some(match dfg.insts[inst] {
        InstructionData::UnaryImm { imm, .. } => (imm.bits() as u64).into(),
        InstructionData::UnaryIeee16 { imm, .. } => imm.bits().into(),
        InstructionData::UnaryIeee32 { imm, .. } => imm.bits().into(),
        InstructionData::UnaryIeee64 { imm, .. } => imm.bits().into(),
        InstructionData::UnaryConst { constant_handle, .. } => {
            let size = dfg.value_type(dfg.first_result(inst)).lane_type().bytes() as usize;
            let mut lanes = dfg.constants.get(constant_handle).as_slice().chunks(size);
            let first = lanes.next().filter(|&first| lanes.all(|lane| lane == first))?;
            first.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte))
        }
        _ => return None,
    })
}

/// The bits of an instruction that makes an `i128` of `iconst.i64`s.
pub(super) fn wide_constant(dfg: &DataFlowGraph, inst: Inst) -> Option<u128> {
    let half = |&arg: &Value| constant(dfg, dfg.value_def(arg).inst().filter(|_| dfg.value_type(arg) == types::I64)?);
    match &dfg.insts[inst] {
        InstructionData::Unary { opcode: Opcode::Uextend, arg } => half(arg),
        InstructionData::Unary { opcode: Opcode::Sextend, arg } => Some(half(arg)? as i64 as u128),
        InstructionData::Binary { opcode: Opcode::Iconcat, args: [low, high] } => Some(half(low)? | half(high)? << 64),
        _ => None,
    }
}

/// The `iconst`s that only serve to spell a constant of 128 bits in their own block.
fn parts_of_wide_constants(function: &Function) -> EntitySet<Inst> {
    let (dfg, layout) = (&function.dfg, &function.layout);
    let insts = || layout.blocks().flat_map(|block| layout.block_insts(block));
    let wide: Vec<Inst> = insts().filter(|&inst| wide_constant(dfg, inst).is_some()).collect();
    let mut uses = SecondaryMap::<Value, u32>::new();
    insts().take_while(|_| !wide.is_empty()).flat_map(|inst| dfg.inst_values(inst)).for_each(|value| uses[value] += 1);
    let part = |&value: &Value| dfg.value_def(value).unwrap_inst();
    let is_own = |inst, value: &Value| uses[*value] == 1 && layout.inst_block(part(value)) == layout.inst_block(inst);
    let whole = wide.iter().filter(|&&inst| dfg.inst_args(inst).iter().all(|value| is_own(inst, value)));
    set_of(whole.flat_map(|&inst| dfg.inst_args(inst)).map(part))
}

fn set_of<E: EntityRef>(entities: impl Iterator<Item = E>) -> EntitySet<E> {
    let mut set = EntitySet::new();
    set.extend(entities);
    set
}

/// The opcode that the rules have for an instruction, with its attributes and their number. The reader tests the types.
pub(super) fn declared(dfg: &DataFlowGraph, inst: Inst, results: &[(u32, ValueType)]) -> Option<(Op, [u64; 3], usize)> {
    let (data, result) = (&dfg.insts[inst], results.first().map_or(ValueType::OTHER, |&(_, ty)| ty));
    let compare = |scalar: Op, test: Option<usize>| match result.lanes() {
        1 => Some((scalar, [test? as u64, 0, 0], 1)),
        lanes => Some((Op::from_name(&format!("{}_x{lanes}", scalar.name()))?, [test? as u64, 0, 0], 1)),
    };
    let op = || Op::from_ir(data.opcode(), result.bits());
    match *data {
        InstructionData::IntCompare { cond, .. } => compare(Op::icmp, IntCC::all().iter().position(|&it| it == cond)),
        InstructionData::FloatCompare { cond, .. } => {
            compare(Op::fcmp, FloatCC::all().iter().position(|&it| it == cond))
        }
        InstructionData::Load { opcode, flags, offset, .. } | InstructionData::Store { opcode, flags, offset, .. } => {
            let own = dfg.mem_flags[flags];
            let op = match opcode {
                Opcode::Load if own.notrap() && own.readonly() => Op::load_readonly,
                Opcode::Load if own.notrap() => Op::load_notrap,
                Opcode::Load => Op::load,
                Opcode::Store if own.notrap() => Op::store_notrap,
                Opcode::Store => Op::store,
                // Each of these is a selector's opcode too, so `from_ir` cannot choose.
                Opcode::Uload8 => Op::uload8,
                Opcode::Sload8 => Op::sload8,
                Opcode::Uload16 => Op::uload16,
                Opcode::Sload16 => Op::sload16,
                Opcode::Uload32 => Op::uload32,
                Opcode::Sload32 => Op::sload32,
                Opcode::Istore8 => Op::istore8,
                Opcode::Istore16 => Op::istore16,
                Opcode::Istore32 => Op::istore32,
                _ => return None,
            };
            let order = match own.explicit_endianness() {
                None => order::native,
                Some(Endianness::Little) => order::little,
                Some(Endianness::Big) => order::big,
            };
            Some((op, [flags.as_u32().into(), order, i32::from(offset) as u64], 3))
        }
        InstructionData::LoadNoOffset { opcode: Opcode::Bitcast, .. } => {
            Some((if result.is_int() { Op::float_to_bits } else { Op::bits_to_float }, [0; 3], 0))
        }
        InstructionData::StackAddr { stack_slot, offset, .. } => {
            Some((Op::stack_addr, [stack_slot.as_u32().into(), i32::from(offset) as u64, 0], 2))
        }
        InstructionData::CondTrap { code, .. } | InstructionData::IntAddTrap { code, .. } => {
            Some((op()?, [code.as_raw().get().into(), 0, 0], 1))
        }
        InstructionData::Brif { .. } => None,
        _ => Some((op()?, [0; 3], 0)),
    }
}

pub(super) fn effect(dfg: &DataFlowGraph, data: &InstructionData) -> Unknown {
    let opcode = data.opcode();
    let may_fault = opcode.can_load() && !data.memflags_data(dfg).is_some_and(|flags| flags.notrap());
    match () {
        () if opcode.is_call() || opcode.can_store() || opcode.other_side_effects() => Unknown::Effect,
        () if opcode.is_terminator() || opcode.can_trap() || may_fault => Unknown::Branch,
        () => Unknown::Opaque,
    }
}
