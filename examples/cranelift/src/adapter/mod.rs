//! A Cranelift function as the driver sees it.
//!
//! Most instructions are shown as they are. Two are not:
//!
//! - A `brif` reads its condition through the opcode `truth`, which Cranelift lacks, so that rules can simplify what is
//!   only tested. Each block has one number for such an instruction and its result, below all of Cranelift's own.
//! - Cranelift has no constant of 128 bits. The instructions that spell one are shown as a single constant.

mod read;
mod select;
mod write;

use std::borrow::BorrowMut;

use cranelift_codegen::entity::EntityRef;
use cranelift_codegen::ir::{Block, Function, Inst, Type, Value, types};
use rules_runtime::{NewInstruction, Reader, TypedIr, ValueType};

use crate::rules::{self, Op};
pub(crate) use select::SlotOffsets;

/// A function while it is rewritten. `F` is `&mut Function`, or `Function` to own it.
pub struct Adapter<F = Function> {
    function: F,
    numbers: Numbers,
    /// Set if it is for a selector.
    slots: Option<SlotOffsets>,
}

impl<F: BorrowMut<Function>> Adapter<F> {
    /// Takes a function that the verifier accepts, and resolves its aliases.
    pub fn new(mut function: F) -> Adapter<F> {
        let dfg = &mut function.borrow_mut().dfg;
        dfg.resolve_all_aliases();
        Adapter { numbers: Numbers { blocks: dfg.num_blocks() as u32 }, function, slots: None }
    }

    /// With the opcodes that a selector sees. Nothing is written back, so aliases stay.
    pub(crate) fn for_selection(function: F, slots: SlotOffsets) -> Adapter<F> {
        let numbers = Numbers { blocks: function.borrow().dfg.num_blocks() as u32 };
        Adapter { function, numbers, slots: Some(slots) }
    }

    /// The instruction that the driver knows by this number, if Cranelift has it.
    pub(crate) fn inst(&self, number: u32) -> Option<Inst> {
        self.numbers.entity(number)
    }

    /// The function.
    pub fn function(&self) -> &Function {
        self.function.borrow()
    }

    /// Gives the function back.
    pub fn into_function(self) -> F {
        self.function
    }
}

/// The driver's numbers for instructions and values. The first are those of each block's `truth`.
#[derive(Clone, Copy)]
struct Numbers {
    blocks: u32,
}

impl Numbers {
    fn of(self, entity: impl EntityRef) -> u32 {
        self.blocks + entity.index() as u32
    }

    /// `None` for a `truth`.
    fn entity<E: EntityRef>(self, number: u32) -> Option<E> {
        number.checked_sub(self.blocks).map(|index| E::new(index as usize))
    }

    /// For a `truth`, this is the `brif` that holds its operand.
    fn inst(self, function: &Function, number: u32) -> Inst {
        self.entity(number).or_else(|| function.layout.last_inst(Block::from_u32(number))).expect("a block has an end")
    }

    /// For a `truth`, this is its operand.
    fn value(self, function: &Function, number: u32) -> Value {
        self.entity(number).unwrap_or_else(|| function.dfg.inst_args(self.inst(function, number))[0])
    }
}

fn value_type(ty: Type) -> ValueType {
    let lane = match ty.lane_type() {
        _ if ty.is_dynamic_vector() => return ValueType::OTHER,
        types::F128 => rules::types::quad,
        lane if lane.is_float() => ValueType::float(lane.bits() as u8),
        lane => ValueType::int(lane.bits() as u8),
    };
    lane.vector(ty.lane_count() as u16)
}

fn cranelift_type(ty: ValueType) -> Type {
    let lane = match ty.bits() {
        128 if !ty.is_int() => Some(types::F128),
        16 if ty.is_float() => Some(types::F16),
        32 if ty.is_float() => Some(types::F32),
        64 if ty.is_float() => Some(types::F64),
        bits => Type::int(bits.into()),
    };
    lane.and_then(|lane| lane.by(ty.lanes().into())).expect("rules build only at the declared sizes")
}

impl<F: BorrowMut<Function>> TypedIr for Adapter<F> {
    type Op = Op;

    fn describe(&self, reader: &mut Reader<Op>) {
        match &self.slots {
            Some(slots) => select::describe(self.function(), self.numbers, slots, reader),
            None => read::describe(self.function(), self.numbers, reader),
        }
    }

    fn clear_block(&mut self, block: u32) {
        let layout = &mut self.function.borrow_mut().layout;
        while let Some(inst) = layout.first_inst(Block::from_u32(block)) {
            layout.remove_inst(inst);
        }
    }

    fn keep(&mut self, block: u32, instruction: u32) {
        if let Some(inst) = self.numbers.entity(instruction) {
            write::keep(self.function.borrow_mut(), Block::from_u32(block), inst);
        }
    }

    fn append(&mut self, block: u32, new: &NewInstruction<'_, Op>, results: &mut Vec<u32>) {
        if new.op == Op::truth {
            return results.push(new.operands[0]);
        }
        let (function, numbers) = (self.function.borrow_mut(), self.numbers);
        let operands: Vec<Value> = new.operands.iter().map(|&number| numbers.value(function, number)).collect();
        let inst = write::append(function, Block::from_u32(block), new, &operands);
        let location = new.replaces.and_then(|old| numbers.entity(old)).map(|old: Inst| function.srclocs[old]);
        if let Some(location) = location.filter(|location| !location.is_default()) {
            function.srclocs[inst] = location;
        }
        results.extend(function.dfg.inst_results(inst).iter().map(|&result| numbers.of(result)));
    }

    fn append_constant(&mut self, block: u32, ty: ValueType, bits: u128) -> u32 {
        self.numbers.of(write::constant(self.function.borrow_mut(), Block::from_u32(block), cranelift_type(ty), bits))
    }

    fn set_operands(&mut self, instruction: u32, operands: &[u32]) {
        let (function, numbers) = (self.function.borrow_mut(), self.numbers);
        let values: Vec<Value> = operands.iter().map(|&number| numbers.value(function, number)).collect();
        // A `truth` has only the first operand of its `brif`.
        let (inst, mut values) = (numbers.inst(function, instruction), values.into_iter());
        function.dfg.map_inst_values(inst, |old| values.next().unwrap_or(old));
    }
}
