//! A module's words, and the checks at the border. All that comes after them indexes an instruction's required
//! operands freely.

use std::ops::Range;

use rspirv::spirv::{Capability, GlslStd450Op, MAGIC_NUMBER, Op};
use rustc_hash::FxHashMap;

use crate::error::{Error, invalid};
use crate::instruction::{Id, Instruction, Mention, instructions, string};

pub const HEADER_WORDS: usize = 5;
pub const BOUND_WORD: usize = 3;
/// The specification's universal limit.
pub const MAX_BOUND: u32 = 0x3f_ffff;
pub const GLSL_SET: &str = "GLSL.std.450";
const MAX_WORDS: usize = 1 << 28;

/// The sets of extended instructions whose operands are all ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Set {
    Glsl,
    NonSemantic,
}

#[derive(Clone, Debug)]
pub struct Binary {
    pub words: Vec<u32>,
    /// The words of each function, from `OpFunction` through `OpFunctionEnd`.
    pub functions: Vec<Range<usize>>,
    /// For each id, the offset of its instruction; 0 if no known one defines it.
    definitions: Vec<u32>,
    sets: FxHashMap<Id, Set>,
    /// The first import of `GLSL.std.450`.
    pub glsl_set: Option<Id>,
}

impl Binary {
    pub fn new(words: Vec<u32>) -> Result<Binary, Error> {
        check_header(&words)?;
        let definitions = vec![0; words[BOUND_WORD] as usize];
        let mut binary =
            Binary { words, functions: Vec::new(), definitions, sets: FxHashMap::default(), glsl_set: None };
        let mut function_start = None;
        let mut offset = HEADER_WORDS;
        while offset < binary.words.len() {
            let instruction = binary.checked_instruction(offset)?;
            let (op, result, end) = (instruction.op, instruction.result(), instruction.end());
            match (op, function_start) {
                (Op::Function, None) => function_start = Some(offset),
                (Op::FunctionEnd, Some(start)) => {
                    binary.functions.push(start..end);
                    function_start = None;
                }
                (Op::Function, Some(_)) => return Err(invalid(offset, "a function begins inside another")),
                (Op::FunctionEnd | Op::Label, None) => {
                    return Err(invalid(offset, format!("{} stands outside any function", instruction.name())));
                }
                (Op::ExtInstImport, _) => {
                    let set = set_named(&string(instruction.operands()).collect::<Vec<_>>());
                    binary.sets.extend(result.zip(set));
                    binary.glsl_set = binary.glsl_set.or(result.filter(|_| set == Some(Set::Glsl)));
                }
                _ => {}
            }
            if let Some(id) = result {
                binary.definitions[id as usize] = offset as u32;
            }
            offset = end;
        }
        if function_start.is_some() {
            return Err(invalid(offset, "the module is cut off inside a function"));
        }
        binary.check_complete()?;
        Ok(binary)
    }

    fn checked_instruction(&self, offset: usize) -> Result<Instruction<'_>, Error> {
        let (count, left) = (self.words[offset] as usize >> 16, self.words.len() - offset);
        if count == 0 {
            return Err(invalid(offset, "an instruction has a word count of zero"));
        }
        if count > left {
            return Err(invalid(offset, format!("the module is cut off: an instruction of {count} words has {left}")));
        }
        let instruction = Instruction::at(&self.words, offset);
        let is_out_of_range = |index: &usize| !(1..self.bound()).contains(&instruction.words[*index]);
        let mut out_of_range = None;
        let note = |index, mention| {
            out_of_range = out_of_range.or(Some(index).filter(|at| mention == Mention::Certain && is_out_of_range(at)))
        };
        let walked = instruction.walk(|set| self.sets.contains_key(&set), note);
        walked.map_err(|problem| invalid(offset, format!("{} {problem}", instruction.name())))?;
        if let Some(index) = instruction.result_index().filter(is_out_of_range).or(out_of_range) {
            let (id, name, bound) = (instruction.words[index], instruction.name(), self.bound());
            return Err(invalid(offset + index, format!("id {id} of {name} is out of range; the bound is {bound}")));
        }
        match instruction.result().and_then(|id| Some((id, self.definition(id)?.offset))) {
            Some((id, first)) => Err(invalid(offset, format!("id {id} is defined already, at word {first}"))),
            None => Ok(instruction),
        }
    }

    /// Finds a module that is cut off between two instructions, and ids that nothing defines.
    fn check_complete(&self) -> Result<(), Error> {
        let has = |test: &dyn Fn(Instruction<'_>) -> bool| self.globals().any(test);
        if !has(&|it| it.op == Op::MemoryModel) {
            return Err(invalid(self.words.len(), "the module ends with no OpMemoryModel; it may be cut off"));
        }
        let is_library =
            |it: Instruction<'_>| it.op == Op::Capability && it.operands()[0] == Capability::Linkage as u32;
        if !has(&|it| matches!(it.op, Op::EntryPoint | Op::GraphEntryPointARM) || is_library(it)) {
            return Err(invalid(self.words.len(), "the module ends with no OpEntryPoint; it may be cut off"));
        }
        let knows_all = self.all().all(Instruction::is_known);
        for instruction in self.all() {
            let mut missing = None;
            self.mentions(instruction, |index, mention| {
                let is_function = matches!((instruction.op, index), (Op::EntryPoint, 2) | (Op::FunctionCall, 3));
                let must_be_known = is_function || knows_all && mention == Mention::Certain;
                if must_be_known && self.definitions[instruction.words[index] as usize] == 0 {
                    missing.get_or_insert(index);
                }
            });
            if let Some(index) = missing {
                let (id, name) = (instruction.words[index], instruction.name());
                let problem = format!("id {id} of {name} is never defined; the module may be cut off");
                return Err(invalid(instruction.offset + index, problem));
            }
        }
        Ok(())
    }

    pub fn bound(&self) -> u32 {
        self.words[BOUND_WORD]
    }

    pub fn minor_version(&self) -> u8 {
        self.words[1].to_be_bytes()[2]
    }

    pub fn at(&self, offset: usize) -> Instruction<'_> {
        Instruction::at(&self.words, offset)
    }

    pub fn range(&self, range: Range<usize>) -> impl Iterator<Item = Instruction<'_>> + Clone {
        instructions(&self.words[..range.end], range.start)
    }

    pub fn all(&self) -> impl Iterator<Item = Instruction<'_>> {
        instructions(&self.words, HEADER_WORDS)
    }

    /// The instructions outside functions.
    pub fn globals(&self) -> impl Iterator<Item = Instruction<'_>> {
        let starts = [HEADER_WORDS].into_iter().chain(self.functions.iter().map(|function| function.end));
        let ends = self.functions.iter().map(|function| function.start).chain([self.words.len()]);
        starts.zip(ends).flat_map(|(start, end)| self.range(start..end))
    }

    pub fn definition(&self, id: Id) -> Option<Instruction<'_>> {
        self.definitions.get(id as usize).filter(|&&offset| offset != 0).map(|&offset| self.at(offset as usize))
    }

    /// The operands of the instruction that defines `id`, if its opcode is `op`.
    pub fn defined_by(&self, id: Id, op: Op) -> Option<&[u32]> {
        self.definition(id).filter(|definition| definition.op == op).map(Instruction::operands)
    }

    pub fn type_of(&self, id: Id) -> Option<Id> {
        self.definition(id).filter(|definition| definition.op != Op::Function)?.result_type()
    }

    /// Tells `visit` the index of each word of the instruction, but its result, that is or may be an id.
    pub fn mentions(&self, instruction: Instruction<'_>, visit: impl FnMut(usize, Mention)) {
        // An instruction that stands before the import of its set was checked as one of an unknown set.
        let is_imported =
            |set| self.sets.contains_key(&set) && (self.definitions[set as usize] as usize) < instruction.offset;
        instruction.walk(is_imported, visit).expect("each instruction was walked when the module was read");
    }

    /// The index of each of the instruction's operands that is certainly an id.
    pub fn id_operands(&self, instruction: Instruction<'_>) -> Vec<usize> {
        let (first, mut indices) = (instruction.words.len() - instruction.operands().len(), Vec::new());
        self.mentions(instruction, |index, mention| {
            indices.extend((mention == Mention::Certain && index >= first).then_some(index))
        });
        indices
    }

    pub fn glsl_op(&self, instruction: Instruction<'_>) -> Option<GlslStd450Op> {
        let is_glsl = instruction.op == Op::ExtInst && self.sets.get(&instruction.operands()[0]) == Some(&Set::Glsl);
        is_glsl.then(|| GlslStd450Op::from_u32(instruction.operands()[1]))?
    }
}

fn set_named(name: &[u8]) -> Option<Set> {
    if name == GLSL_SET.as_bytes() {
        Some(Set::Glsl)
    } else {
        name.starts_with(b"NonSemantic.").then_some(Set::NonSemantic)
    }
}

fn check_header(words: &[u32]) -> Result<(), Error> {
    if let Some(magic) = words.first().filter(|&&magic| magic != MAGIC_NUMBER) {
        return Err(invalid(
            0,
            format!("this is not SPIR-V: the magic number is {magic:#010x}, not {MAGIC_NUMBER:#010x}"),
        ));
    }
    let &[_, version, _, bound, _, ..] = words else {
        return Err(invalid(words.len(), "the module is cut off inside its header"));
    };
    if words.len() > MAX_WORDS {
        return Err(invalid(MAX_WORDS, "the module is larger than 1 GiB"));
    }
    if !matches!(version.to_be_bytes(), [0, 1, 0..=6, 0]) {
        return Err(invalid(1, format!("the version is {version:#010x}; SPIR-V 1.0 to 1.6 can be read")));
    }
    if !(1..=MAX_BOUND).contains(&bound) {
        return Err(invalid(BOUND_WORD, format!("the id bound is {bound}, but must be from 1 to {MAX_BOUND}")));
    }
    Ok(())
}
