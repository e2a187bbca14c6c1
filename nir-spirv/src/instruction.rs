//! One instruction, seen through the grammar.

use std::iter;
use std::sync::LazyLock;

use rspirv::grammar::{self, OperandKind, OperandQuantifier};
use rspirv::spirv::{MemoryAccess, Op};

/// An instruction's first word has its word count above its opcode.
const COUNT_SHIFT: u32 = 16;
const OPCODE_MASK: u32 = (1 << COUNT_SHIFT) - 1;

pub type Id = u32;

type Grammar = &'static grammar::Instruction<'static>;

/// The grammar by opcode, since `rspirv` finds an entry by searching.
static GRAMMAR: LazyLock<Vec<Option<Grammar>>> = LazyLock::new(|| {
    let entries = || grammar::INSTRUCTION_TABLE.iter();
    let mut table = vec![None; entries().map(|entry| entry.opcode as usize + 1).max().unwrap_or(0)];
    entries().for_each(|entry| table[entry.opcode as usize] = Some(entry));
    table
});

/// How sure it is that a word is an id.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mention {
    Certain,
    /// The grammar does not say. The word must stay as it is, and so must an id of that number.
    Possible,
}

#[derive(Clone, Copy)]
pub struct Instruction<'a> {
    /// In words from the start of the module.
    pub offset: usize,
    pub words: &'a [u32],
    /// `Nop` where the opcode is unknown.
    pub op: Op,
    grammar: Option<Grammar>,
}

impl<'a> Instruction<'a> {
    /// The instruction at `offset`, whose word count must fit.
    pub fn at(module: &'a [u32], offset: usize) -> Self {
        let first = module[offset] as usize;
        let grammar = GRAMMAR.get(first & OPCODE_MASK as usize).copied().flatten();
        let op = grammar.map_or(Op::Nop, |grammar| grammar.opcode);
        Instruction { offset, words: &module[offset..][..first >> COUNT_SHIFT], op, grammar }
    }

    pub fn end(self) -> usize {
        self.offset + self.words.len()
    }

    pub fn is_known(self) -> bool {
        self.grammar.is_some()
    }

    pub fn name(self) -> String {
        self.grammar
            .map_or_else(|| format!("Op{}", self.words[0] & OPCODE_MASK), |grammar| format!("Op{}", grammar.opname))
    }

    fn has(self, index: usize, kind: OperandKind) -> bool {
        self.grammar.and_then(|grammar| grammar.operands.get(index)).is_some_and(|operand| operand.kind == kind)
    }

    /// Whether it declares a variable, typed or not. Those must start their block.
    pub fn is_variable(self) -> bool {
        self.has(0, OperandKind::IdResultType) && self.has(2, OperandKind::StorageClass)
    }

    pub fn result_type(self) -> Option<Id> {
        self.has(0, OperandKind::IdResultType).then(|| self.words[1])
    }

    pub fn result_index(self) -> Option<usize> {
        (0..2).find(|&index| self.has(index, OperandKind::IdResult)).map(|index| index + 1)
    }

    pub fn result(self) -> Option<Id> {
        self.result_index().map(|index| self.words[index])
    }

    /// The words after the opcode, the result type and the result.
    pub fn operands(self) -> &'a [u32] {
        &self.words[self.result_index().unwrap_or(0) + 1..]
    }

    /// Tells `visit` the index of each word, but the result, that is or may be an id. Fails if operands are missing.
    ///
    /// The grammar has all operands of an extended instruction as ids, which `set_has_only_ids` must confirm.
    pub fn walk(
        self,
        set_has_only_ids: impl Fn(Id) -> bool,
        mut visit: impl FnMut(usize, Mention),
    ) -> Result<(), &'static str> {
        use OperandKind::*;
        let (words, mut at, mut rest) = (self.words, 1, Some(Mention::Possible));
        'operands: for operand in self.grammar.map_or(&[][..], |grammar| grammar.operands) {
            if at == words.len() && operand.quantifier == OperandQuantifier::One {
                return Err("has too few operands");
            }
            while at < words.len() {
                let (index, word) = (at, words[at]);
                at += 1;
                match operand.kind {
                    IdResultType | IdRef | IdScope | IdMemorySemantics | PairIdRefIdRef => {
                        visit(index, Mention::Certain)
                    }
                    PairIdRefLiteralInteger => {
                        visit(index, Mention::Certain);
                        at += 1;
                    }
                    LiteralString => {
                        let last = words[index..].iter().position(|word| word.to_le_bytes().contains(&0));
                        at += last.ok_or("has a string with no end")?;
                    }
                    MemoryAccess => {
                        at += usize::from(word & self::MemoryAccess::ALIGNED.bits() != 0);
                        break 'operands;
                    }
                    LiteralExtInstInteger if !set_has_only_ids(words[index - 1]) => break 'operands,
                    LiteralSpecConstantOpInteger | TensorAddressingOperands | TensorOperands => break 'operands,
                    ImageOperands => {
                        rest = Some(Mention::Certain);
                        break 'operands;
                    }
                    // A switch's targets are found with the width of its selector.
                    Decoration
                    | ExecutionMode
                    | LoopControl
                    | LiteralContextDependentNumber
                    | PairLiteralIntegerIdRef => {
                        rest = matches!(self.op, Op::DecorateId | Op::ExecutionModeId).then_some(Mention::Possible);
                        break 'operands;
                    }
                    _ => {}
                }
                if operand.quantifier != OperandQuantifier::ZeroOrMore {
                    break;
                }
            }
        }
        if at > words.len() {
            return Err("has too few operands");
        }
        if let Some(mention) = rest {
            (at..words.len()).for_each(|index| visit(index, mention));
        }
        Ok(())
    }
}

/// The instructions of `words` from `start`. Their word counts must be sound.
pub fn instructions(words: &[u32], start: usize) -> impl Iterator<Item = Instruction<'_>> + Clone {
    let at = move |offset: usize| (offset < words.len()).then(|| Instruction::at(words, offset));
    iter::successors(at(start), move |instruction| at(instruction.end()))
}

/// The bytes of the string that `words` begin with.
pub fn string(words: &[u32]) -> impl Iterator<Item = u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0)
}

pub fn encode(out: &mut Vec<u32>, op: Op, parts: &[&[u32]]) {
    let count = 1 + parts.iter().map(|part| part.len() as u32).sum::<u32>();
    out.push(count << COUNT_SHIFT | op as u32);
    parts.iter().for_each(|part| out.extend_from_slice(part));
}
