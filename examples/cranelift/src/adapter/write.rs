//! Making the instructions that rules have built.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::immediates::{Ieee16, Ieee32, Ieee64};
use cranelift_codegen::ir::instructions::InstructionFormat as Format;
use cranelift_codegen::ir::{
    Block, Function, Inst, InstBuilder, InstructionData as Data, MemFlags, MemFlagsData, StackSlot, TrapCode, Type,
    Value, types,
};
use rules_runtime::NewInstruction;

use super::cranelift_type;
use super::read::wide_constant;
use crate::rules::Op;

/// Puts an instruction back, after the parts of a wide constant that the driver was not told of.
pub(super) fn keep(function: &mut Function, block: Block, inst: Inst) {
    let (dfg, layout) = (&function.stencil.dfg, &mut function.stencil.layout);
    for &part in wide_constant(dfg, inst).map_or(&[][..], |_| dfg.inst_args(inst)) {
        let part = dfg.value_def(part).unwrap_inst();
        if layout.inst_block(part).is_none() {
            layout.append_inst(part, block);
        }
    }
    layout.append_inst(inst, block);
}

pub(super) fn append(function: &mut Function, block: Block, new: &NewInstruction<'_, Op>, operands: &[Value]) -> Inst {
    let (opcode, dfg) = (new.op.to_ir(), &mut function.dfg);
    let trap_code = |code: u64| TrapCode::from_raw((code as u8).try_into().expect("a rule passes a trap code on"));
    let data = match (opcode.format(), new.attributes, operands) {
        (Format::Unary, [], &[arg]) => Data::Unary { opcode, arg },
        (Format::Binary, [], &[a, b]) => Data::Binary { opcode, args: [a, b] },
        (Format::Ternary, [], &[a, b, c]) => Data::Ternary { opcode, args: [a, b, c] },
        (Format::IntCompare, &[test], &[a, b]) => {
            Data::IntCompare { opcode, args: [a, b], cond: IntCC::all()[test as usize] }
        }
        (Format::FloatCompare, &[test], &[a, b]) => {
            Data::FloatCompare { opcode, args: [a, b], cond: FloatCC::all()[test as usize] }
        }
        (Format::Load, &[flags, .., offset], &[arg]) => {
            Data::Load { opcode, arg, flags: MemFlags::from_u32(flags as u32), offset: (offset as i32).into() }
        }
        (Format::Store, &[flags, .., offset], &[x, p]) => Data::Store {
            opcode,
            args: [x, p],
            flags: MemFlags::from_u32(flags as u32),
            offset: (offset as i32).into(),
        },
        (Format::LoadNoOffset, [], &[arg]) => {
            Data::LoadNoOffset { opcode, arg, flags: dfg.mem_flags.insert_unchecked(MemFlagsData::new()) }
        }
        (Format::StackAddr, &[slot, offset], []) => {
            Data::StackAddr { opcode, stack_slot: StackSlot::from_u32(slot as u32), offset: (offset as i32).into() }
        }
        (Format::CondTrap, &[code], &[arg]) => Data::CondTrap { opcode, arg, code: trap_code(code) },
        (Format::IntAddTrap, &[code], &[a, b]) => Data::IntAddTrap { opcode, args: [a, b], code: trap_code(code) },
        _ => unreachable!("the declaration of {:?} does not fit its format", new.op),
    };
    let controlling_type = match data.typevar_operand(&dfg.value_lists) {
        Some(operand) if opcode.constraints().use_typevar_operand() => dfg.value_type(operand),
        _ => new.results.first().map_or(types::INVALID, |&ty| cranelift_type(ty)),
    };
    let inst = dfg.make_inst(data);
    dfg.make_inst_results(inst, controlling_type);
    function.layout.append_inst(inst, block);
    inst
}

pub(super) fn constant(function: &mut Function, block: Block, ty: Type, bits: u128) -> Value {
    let mut cursor = FuncCursor::new(function).at_bottom(block);
    if ty.is_vector() || ty == types::F128 {
        let bytes = bits.to_le_bytes()[..ty.lane_type().bytes() as usize].repeat(ty.lane_count() as usize);
        let handle = cursor.func.dfg.constants.insert(bytes.into());
        return if ty.is_vector() { cursor.ins().vconst(ty, handle) } else { cursor.ins().f128const(handle) };
    }
    match ty {
        types::F16 => cursor.ins().f16const(Ieee16::with_bits(bits as u16)),
        types::F32 => cursor.ins().f32const(Ieee32::with_bits(bits as u32)),
        types::F64 => cursor.ins().f64const(Ieee64::with_bits(bits as u64)),
        types::I128 => {
            let low = cursor.ins().iconst(types::I64, bits as i64);
            if bits >> 64 == 0 {
                cursor.ins().uextend(ty, low)
            } else if bits == bits as i64 as u128 {
                cursor.ins().sextend(ty, low)
            } else {
                let high = cursor.ins().iconst(types::I64, (bits >> 64) as i64);
                cursor.ins().iconcat(low, high)
            }
        }
        _ => cursor.ins().iconst(ty, bits as i64),
    }
}
