//! Text to functions.

use rules_runtime::internal::Sizes;
use rules_runtime::{Flags, Ir, MAX_LANES, Opcode, Operand, Shape, Value};
use rustc_hash::FxHashMap;

use super::names::Names;
use super::words::{Lines, ParseError, Parsed, Words, expected, number, quoted, read_functions, split_operand};
use crate::Op;
use crate::builder::{Builder, whole};
use crate::function::{Block, Function, Instruction, NO_VALUE};

/// Reads and verifies every function of a text.
pub fn parse(text: &str) -> Result<Vec<Function>, ParseError> {
    read_functions(text, |name, header, lines| Reader::new(name).function(header, lines))
}

fn parse_shape(text: &str) -> Option<Shape> {
    let (bits, lanes) = text.split_once('x').unwrap_or((text, "1"));
    let shape = Shape::vector(bits.parse().ok()?, lanes.parse().ok()?);
    (Sizes::ALL.contains(shape.bits) && (1..=MAX_LANES as u8).contains(&shape.lanes)).then_some(shape)
}

struct Reader<'a> {
    builder: Builder,
    values: Names<'a>,
    labels: FxHashMap<&'a str, Block>,
    /// For each value, the first word of its line.
    places: Vec<&'a str>,
    /// Operands that name a value before its line: the user, the index and the word.
    early_operands: Vec<(Value, usize, &'a str)>,
    /// The phis, jumps and branches, each with the labels that it names.
    label_uses: Vec<(Value, Vec<&'a str>)>,
    has_ended_block: bool,
    operands: Vec<Operand>,
}

impl<'a> Reader<'a> {
    fn new(name: &str) -> Self {
        let (values, labels, places, early_operands, label_uses, operands) = Default::default();
        Reader {
            builder: Builder::new(name),
            values,
            labels,
            places,
            early_operands,
            label_uses,
            has_ended_block: false,
            operands,
        }
    }

    fn function(mut self, header: &'a str, lines: &mut Lines<'a>) -> Parsed<'a, Function> {
        for mut words in lines {
            let Some(first) = words.next() else { continue };
            match first.strip_suffix(':') {
                _ if first == "}" => return words.finish().and_then(|()| self.finish(header)),
                Some(label) if !label.starts_with('%') => self.start_block(label)?,
                _ if self.has_ended_block => return Err(expected("a label or `}` after the end of a block", first)),
                _ => self.instruction(first, &mut words)?,
            }
            words.finish()?;
            self.places.resize(self.builder.function.value_count(), first);
        }
        Err((header, "this function has no closing `}`".to_owned()))
    }

    fn start_block(&mut self, label: &'a str) -> Parsed<'a, ()> {
        if std::mem::take(&mut self.has_ended_block) {
            let block = self.builder.add_block();
            self.builder.switch_to(block);
        } else if !self.places.is_empty() || !self.labels.is_empty() {
            return Err((label, "the block before this one must end with `jump`, `branch` or `return`".to_owned()));
        }
        match self.labels.insert(label, self.builder.current_block()) {
            Some(_) => Err((label, format!("there is already a block {}", quoted(label)))),
            None => Ok(()),
        }
    }

    fn instruction(&mut self, first: &'a str, words: &mut Words<'a>) -> Parsed<'a, ()> {
        let (mut word, mut result, mut flags) = (first, None, Flags::NONE);
        if first.starts_with('%') {
            let definition = first.split_once(':').and_then(|(name, shape)| Some((name, parse_shape(shape)?)));
            let wrong = || {
                expected("`%NAME:BITS` or `%NAME:BITSxLANES`, with 1, 8, 16, 32 or 64 bits and 1 to 16 lanes", first)
            };
            result = Some(definition.filter(|(name, _)| name.len() > 1 && !name.contains('.')).ok_or_else(wrong)?);
            words.expect("`=`", |word| (word == "=").then_some(()))?;
            word = words.expect("an operation", Some)?;
            while let Some(flag) = Flags::named(word) {
                flags |= flag;
                word = words.expect("an opcode", Some)?;
            }
        }
        let shape = result.map_or(NO_VALUE, |(_, shape)| shape);
        let value = self.operation(word, shape, flags, words)?;
        match result.zip(value) {
            Some(((name, _), value)) if !self.values.define(name, value) => {
                Err((name, format!("{} is defined twice", quoted(name))))
            }
            _ => Ok(()),
        }
    }

    fn operation(
        &mut self,
        word: &'a str,
        shape: Shape,
        flags: Flags,
        words: &mut Words<'a>,
    ) -> Parsed<'a, Option<Value>> {
        let slot = |words: &mut Words<'a>| words.expect("the number of a slot", |word| word.parse().ok());
        let (mut lanes, mut labels, mut operands) = ([0; MAX_LANES], Vec::new(), Vec::new());
        let instruction = match (word, shape != NO_VALUE) {
            ("input", true) => Instruction::Input(slot(words)?),
            ("const", true) => {
                for lane in &mut lanes[..shape.lanes.into()] {
                    *lane = number(words.expect("a number for each lane", Some)?, shape.bits)? as u64;
                }
                Instruction::Constant(&lanes[..shape.lanes.into()])
            }
            ("phi", true) => {
                while let Some(label) = words.next() {
                    labels.push(label.strip_suffix(':').ok_or_else(|| expected("`BLOCK: VALUE`", label))?);
                    operands.push(words.expect("a value", Some)?);
                }
                Instruction::Phi(&[])
            }
            ("opaque", true) => Instruction::Opaque(words.expect("a name", Some)?),
            ("effect", _) => Instruction::Effect(words.expect("a name", Some)?),
            ("output", false) => Instruction::Output(slot(words)?),
            ("jump", false) => Instruction::Jump(Block(0)),
            ("branch", false) => Instruction::Branch(Block(0), Block(0)),
            ("return", false) => {
                self.has_ended_block = true;
                return Ok(None);
            }
            (_, true) => {
                Instruction::Op(Op::from_name(word).ok_or_else(|| (word, format!("unknown opcode {}", quoted(word))))?)
            }
            (_, false) => {
                return Err(expected("`%NAME:BITS = …`, `output`, `effect`, `jump`, `branch`, `return` or `}`", word));
            }
        };
        let (operand_count, label_count) = match instruction {
            Instruction::Op(_) | Instruction::Opaque(_) | Instruction::Effect(_) => {
                operands.extend(words.by_ref());
                (0, 0)
            }
            Instruction::Output(_) => (1, 0),
            Instruction::Jump(_) => (0, 1),
            Instruction::Branch(..) => (1, 2),
            _ => (0, 0),
        };
        (0..operand_count).try_for_each(|_| words.expect("a value", Some).map(|word| operands.push(word)))?;
        (0..label_count).try_for_each(|_| words.expect("a block", Some).map(|word| labels.push(word)))?;
        self.has_ended_block = label_count > 0;
        let value = self.append(instruction, shape, flags, &operands)?;
        if !labels.is_empty() {
            self.label_uses.push((value, labels));
        }
        Ok(Some(value))
    }

    fn append(
        &mut self,
        instruction: Instruction<'_>,
        shape: Shape,
        flags: Flags,
        words: &[&'a str],
    ) -> Parsed<'a, Value> {
        self.operands.clear();
        let mut early = Vec::new();
        for (index, word) in words.iter().enumerate() {
            let operand = match self.operand(word)? {
                Some(operand) if matches!(instruction, Instruction::Op(_) | Instruction::Phi(_)) => operand,
                Some(operand) => self.builder.unswizzled(operand),
                None => {
                    early.push((index, *word));
                    Operand::scalar(Value(0))
                }
            };
            self.operands.push(operand);
        }
        let value = self.builder.append(instruction, shape, flags, &self.operands);
        self.early_operands.extend(early.into_iter().map(|(index, word)| (value, index, word)));
        Ok(value)
    }

    /// `None` if the value is not defined yet.
    fn operand(&self, word: &'a str) -> Parsed<'a, Option<Operand>> {
        let (name, swizzle) = split_operand(word)?;
        let read = |value| {
            swizzle.map_or_else(|| whole(value, self.builder.shape(value)), |swizzle| Operand { value, swizzle })
        };
        Ok(self.values.get(name).map(read))
    }

    fn finish(mut self, header: &'a str) -> Parsed<'a, Function> {
        for &(user, index, word) in &self.early_operands {
            let operand = self.operand(word)?.ok_or_else(|| (word, format!("{} is not defined", quoted(word))))?;
            self.builder.function.set_operand(user, index, operand);
        }
        for (value, labels) in &self.label_uses {
            let block = |&label: &&'a str| {
                self.labels.get(label).copied().ok_or_else(|| (label, format!("there is no block {}", quoted(label))))
            };
            let blocks: Vec<Block> = labels.iter().map(block).collect::<Parsed<'a, _>>()?;
            let function = &mut self.builder.function;
            let operands = function.operands(*value).to_vec();
            let instruction = match (function.has_result(*value), &blocks[..]) {
                (false, &[target]) => Instruction::Jump(target),
                (false, &[taken, other]) => Instruction::Branch(taken, other),
                _ => Instruction::Phi(&blocks),
            };
            function.redefine(*value, instruction, &operands);
        }
        self.builder
            .finish()
            .map_err(|error| (error.value.map_or(header, |value| self.places[value.index()]), error.message))
    }
}
