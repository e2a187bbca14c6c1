//! From a SPIR-V function to a NIR one.
//!
//! Every id that a block defines gets a value, so that the driver sees all uses and drops what is dead. One that is no
//! scalar or vector is an opaque value of an arbitrary shape, which arithmetic never reads.

mod arithmetic;
mod carry;
mod compound;
mod control;
mod fold;
mod matrices;
mod members;
mod memory;
mod moves;
mod origin;
mod values;

use nir_core::{Block, Builder, Flags, Function, Operand, Value};
use rspirv::spirv::{FPFastMathMode, Op};
use rules_runtime::internal::Folder;
use rustc_hash::FxHashMap;

pub use origin::{Carried, Incoming, Origin, Record};

use crate::body::Body;
use crate::declarations::Declarations;
use crate::error::{Error, invalid};
use crate::float_controls::{LIBERTIES, spelt_out};
use crate::instruction::{Id, Instruction};
use crate::numeric::Class;
use crate::variables::Variables;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// The function is never written back, so NIR's meanings alone count, compound instructions are taken apart,
    /// and line numbers are left out.
    Show,
    Rewrite,
    /// The same, and what the library would only respell (`1 / x` as `frcp`) is read that way, so that it keeps its id.
    RewriteWithLibrary,
}

pub struct Lifter<'a> {
    body: &'a Body<'a>,
    declarations: &'a Declarations<'a>,
    purpose: Purpose,
    builder: Builder,
    folder: Folder,
    record: Record,
    /// The index of the block in hand.
    block: usize,
    values: FxHashMap<Id, Operand>,
    /// Each value that others may be merged with, and its block.
    known: FxHashMap<values::Key, (Operand, usize)>,
    /// The members of the matrices and other aggregates that were put together from those.
    members: FxHashMap<Value, Vec<Operand>>,
    memory: memory::Memory,
    control: control::Control,
    /// What the float instructions demand that no compiler marks `NoContraction`, though a `precise` value reads them.
    unmarked_demands: Flags,
    /// For each opcode, the class of its first result that is `RelaxedPrecision`.
    relaxed_classes: FxHashMap<nir_core::Op, Class>,
}

pub fn lift<'a>(body: &'a Body<'a>, purpose: Purpose) -> Result<(Function, Record), Error> {
    let declarations = body.declarations;
    let mut builder = Builder::new(&body.name());
    let block = |index| {
        let is_reached = body.dominators.is_reached(index);
        is_reached.then(|| if index == 0 { builder.current_block() } else { builder.add_block() })
    };
    let blocks = (0..body.blocks.len()).map(block).collect();
    let ids = body.binary.range(body.range.clone()).filter_map(Instruction::result);
    let decorations = ids.map(|id| declarations.decorations(id));
    let is_precise = !declarations.floats.uses_fast_math && decorations.clone().any(|it| it.no_contraction);
    let modes = decorations.take_while(|_| declarations.floats.uses_fast_math).filter_map(|it| it.fast_math);
    let common_mode = modes.map(spelt_out).fold(FPFastMathMode::all(), FPFastMathMode::intersection);
    let (copies, defined_loads, origins) = Default::default();
    let mut lifter = Lifter {
        body,
        declarations,
        purpose,
        builder,
        folder: Folder::default(),
        record: Record { blocks, copies, exact_liberties: LIBERTIES, common_mode, defined_loads, origins },
        block: 0,
        values: FxHashMap::default(),
        known: FxHashMap::default(),
        members: FxHashMap::default(),
        memory: memory::Memory::new(Variables::new(body)),
        control: control::Control::new(body),
        unmarked_demands: if is_precise { Flags::KEEP_SZ | Flags::KEEP_INF } else { Flags::NONE },
        relaxed_classes: FxHashMap::default(),
    };
    for (block, depth) in body.order() {
        lifter.visit(block, depth)?;
    }
    lifter.connect_blocks()?;
    let malformed = |error| invalid(body.range.start, format!("function @{} is not well formed: {error}", body.name()));
    Ok((lifter.builder.finish().map_err(malformed)?, lifter.record))
}

impl Lifter<'_> {
    fn visit(&mut self, block: usize, depth: usize) -> Result<(), Error> {
        self.block = block;
        self.builder.switch_to(self.nir_block(block));
        self.memory.enter(depth);
        self.add_phis();
        for instruction in self.body.instructions(block) {
            match instruction.op {
                Op::Phi => {}
                Op::Line | Op::NoLine | Op::SelectionMerge | Op::LoopMerge if self.purpose == Purpose::Show => {}
                _ if instruction.offset == self.body.blocks[block].exit => self.leave(instruction)?,
                _ if self.access_variable(instruction)? => {}
                _ => {
                    let mut value = self.dissolve(instruction)?;
                    if value.is_none() && self.purpose == Purpose::Show {
                        value = self.matrix_operation(instruction)?;
                    }
                    if value.is_none() {
                        value = self.aggregate_operation(instruction)?;
                    }
                    if value.is_none() {
                        value = self.carry(instruction)?;
                    }
                    self.values.extend(instruction.result().zip(value));
                }
            }
        }
        Ok(())
    }

    /// The value of an instruction that NIR can express.
    fn dissolve(&mut self, instruction: Instruction<'_>) -> Result<Option<Operand>, Error> {
        let Some((id, ty)) = instruction.result().zip(instruction.result_type()) else { return Ok(None) };
        let Some(numeric) = self.declarations.numeric(ty).filter(|_| self.body.may_dissolve(id)) else {
            return Ok(None);
        };
        if instruction.op == Op::Undef {
            return Ok(Some(self.undefined(ty)));
        }
        match self.movement(instruction, id, numeric)? {
            Some(value) => Ok(Some(value)),
            None => self.arithmetic(instruction, id, numeric),
        }
    }

    fn nir_block(&self, index: usize) -> Block {
        self.record.blocks[index].expect("only blocks that are reached are lifted")
    }
}
