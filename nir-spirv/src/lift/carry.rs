//! The instructions that NIR does not know, which are *carried*: opaque to the rules, and written back as they were.

use std::fmt::Write;

use nir_core::{Operand, Shape};
use rspirv::spirv::Op;

use super::values::Key;
use super::{Carried, Lifter, Origin, Purpose};
use crate::classes::{Freedom, freedom, is_access_chain};
use crate::error::Error;
use crate::instruction::Instruction;

/// How many of the operands that have no value are spelt in an instruction's name.
const NAMED_OPERANDS: usize = 4;

/// A carried instruction that is not yet appended.
pub struct Draft {
    pub name: String,
    pub carried: Carried,
    pub operands: Vec<Operand>,
}

impl Lifter<'_> {
    pub(super) fn carry(&mut self, instruction: Instruction<'_>) -> Result<Option<Operand>, Error> {
        let draft = self.draft(instruction)?;
        let shape = instruction.result().map(|_| self.shape_of_type(instruction.result_type().unwrap_or(0)));
        let (freedom, memory) = match instruction.op {
            Op::Load => self.load_freedom(instruction),
            _ => (freedom(self.body.binary, instruction), None),
        };
        if is_access_chain(instruction.op) {
            self.memory.note_chain(instruction.words[2], instruction.words[3]);
        }
        if freedom == Freedom::Keep && !matches!(instruction.op, Op::Line | Op::NoLine) {
            self.memory.may_have_changed();
        }
        let Some((id, shape)) = instruction.result().zip(shape).filter(|_| freedom != Freedom::Keep) else {
            return Ok(self.append_effect(draft, shape));
        };
        let decorations = self.declarations.decorations(id);
        Ok(if self.body.is_pinned(id) {
            self.append_effect(draft, Some(shape))
        } else if freedom == Freedom::Drop || decorations.has_others || self.gives_image(instruction) {
            Some(self.append_opaque(draft, shape))
        } else {
            let mut words = draft.carried.words.clone();
            draft.carried.reads.iter().map(|&(index, _)| index).chain([2]).for_each(|index| words[index] = 0);
            // An operand's class is not in its value, and tells `OpBitcast`s and the like apart.
            words.extend(draft.carried.reads.iter().map(|&(_, ty)| ty));
            let key = Key::Carried(words, draft.operands.clone(), decorations, memory);
            let merged = self.once(key, |this| this.append_opaque(draft, shape));
            if instruction.op == Op::Load && memory.is_none() {
                self.record.defined_loads.insert(merged.value);
            }
            Some(merged)
        })
    }

    /// Drivers want these next to their uses.
    fn gives_image(&self, instruction: Instruction<'_>) -> bool {
        let ty = instruction.result_type().and_then(|ty| self.body.binary.definition(ty));
        ty.is_some_and(|ty| matches!(ty.op, Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage))
    }

    pub(super) fn draft(&mut self, instruction: Instruction<'_>) -> Result<Draft, Error> {
        let (binary, words) = (self.body.binary, instruction.words);
        let first = words.len() - instruction.operands().len();
        let ids = binary.id_operands(instruction);
        let (mut name, mut unnamed) = match binary.glsl_op(instruction) {
            Some(op) => (format!("{op:?}"), first + 2..words.len()),
            None if instruction.op == Op::Variable => {
                (format!("OpVariable.{}", self.declarations.name(words[2])), 0..0)
            }
            None => (instruction.name(), first..words.len()),
        };
        unnamed.end = unnamed.end.min(unnamed.start + NAMED_OPERANDS);
        let (mut reads, mut operands) = (Vec::new(), Vec::new());
        for &index in &ids {
            let (id, ty) = (words[index], binary.type_of(words[index]).unwrap_or(0));
            // Some operands must be constants, or even certain ones.
            if self.body.defines(id) || self.purpose == Purpose::Show && self.declarations.numeric(ty).is_some() {
                operands.push(self.value(instruction, id, ty)?);
                reads.push((index, ty));
            }
        }
        for index in unnamed.filter(|index| reads.binary_search_by_key(index, |read| read.0).is_err()) {
            let is_id = ids.binary_search(&index).is_ok();
            let part = if is_id { self.declarations.name(words[index]) } else { words[index].to_string() };
            write!(name, ".{part}").expect("a string takes any text");
        }
        Ok(Draft { name, carried: Carried { words: words.to_vec(), reads }, operands })
    }

    pub(super) fn append_opaque(&mut self, draft: Draft, shape: Shape) -> Operand {
        let value = self.builder.opaque(&draft.name, shape, &draft.operands);
        self.set_origin(value.value, Origin::Carried(draft.carried));
        value
    }

    pub(super) fn append_effect(&mut self, draft: Draft, shape: Option<Shape>) -> Option<Operand> {
        let value = self.builder.effect(&draft.name, shape, &draft.operands);
        self.set_origin(self.last_value(), Origin::Carried(draft.carried));
        value
    }
}
