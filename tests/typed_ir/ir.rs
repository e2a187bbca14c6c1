//! A small typed IR with a text form, and a borrowed view of it for the driver.
//!
//! Statements are parted by `;`. In `r:i32 = load/flag #4 p:ptr`, `#4` is an attribute, and `p` a parameter, since no
//! statement defines it. A constant stands where it is read, as `7:i32`. `block 1 2` starts a block with those
//! successors. Beside the declared opcodes there are `phi`, `peek` (which may read memory), `call`, `br` and `ret`.

use std::marker::PhantomData;

use rules_runtime::internal::{DeclaredNames, TypeClass};
use rules_runtime::{Flags, Instruction, NewInstruction, Opcode, Reader, TypedIr, Unknown, ValueType};

#[derive(Clone, Default)]
pub struct Function {
    /// The successors and the instructions of each.
    blocks: Vec<(Vec<u32>, Vec<u32>)>,
    instructions: Vec<Statement>,
    /// A constant is named by its number, and what a rule has built has no name.
    values: Vec<(String, ValueType)>,
}

#[derive(Clone, Default)]
struct Statement {
    name: String,
    flags: Flags,
    attributes: Vec<u64>,
    operands: Vec<u32>,
    results: Vec<u32>,
    constant: Option<u128>,
}

fn number(text: &str) -> Option<u128> {
    match text.strip_prefix("0x") {
        Some(digits) => u128::from_str_radix(digits, 16).ok(),
        None => text.parse::<i128>().ok().map(|number| number as u128),
    }
}

fn value_type(text: &str, names: &DeclaredNames) -> ValueType {
    if let Some(index) = names.types.iter().position(|(name, _)| name == text) {
        return TypeClass::Named(index as u8).sized(names.types[index].1);
    }
    let (bits, lanes) = text[1..].split_once('x').unwrap_or((&text[1..], "1"));
    let scalar = if text.starts_with('f') { ValueType::float } else { ValueType::int };
    scalar(bits.parse().unwrap()).vector(lanes.parse().unwrap())
}

fn declared_name(op: impl Opcode) -> &'static str {
    op.name().split(['.', '/']).next().unwrap()
}

fn opcode<Op: Opcode>(name: &str) -> Option<Op> {
    Op::ALL.iter().copied().find(|&op| declared_name(op) == name)
}

impl Function {
    pub fn parse(text: &str, names: &DeclaredNames) -> Function {
        let mut function = Function::default();
        function.blocks.extend((!text.starts_with("block")).then(Default::default));
        for statement in text.split(';') {
            let (results, rest) = statement.split_once('=').unwrap_or(("", statement));
            let mut words = rest.split_whitespace();
            let mut head = words.next().unwrap().split('/');
            let name = head.next().unwrap().to_owned();
            if name == "block" {
                function.blocks.push((words.map(|id| id.parse().unwrap()).collect(), Vec::new()));
                continue;
            }
            let flags = head.map(|flag| names.flag(flag).unwrap()).collect();
            let mut new = Statement { name, flags, ..Statement::default() };
            for word in words {
                let member = |text| names.enums.iter().find_map(|(_, all)| all.iter().position(|it| it == text));
                match word.strip_prefix('#') {
                    Some(text) => new.attributes.push(number(text).unwrap_or_else(|| member(text).unwrap() as _) as _),
                    None => new.operands.push(function.value(word, names)),
                }
            }
            new.results = results.split_whitespace().map(|word| function.value(word, names)).collect();
            function.add(function.blocks.len() as u32 - 1, new);
        }
        function
    }

    fn value(&mut self, word: &str, names: &DeclaredNames) -> u32 {
        let (name, ty) = word.split_once(':').map_or((word, None), |(name, ty)| (name, Some(value_type(ty, names))));
        if let Some(bits) = number(name) {
            return self.add_constant(self.blocks.len() as u32 - 1, ty.unwrap(), bits);
        }
        let known = self.values.iter().position(|(known, _)| known == name);
        known.map_or_else(|| self.add_value(name.to_owned(), ty.expect(name)), |index| index as u32)
    }

    fn add_value(&mut self, name: String, ty: ValueType) -> u32 {
        self.values.push((name, ty));
        self.values.len() as u32 - 1
    }

    fn add_constant(&mut self, block: u32, ty: ValueType, bits: u128) -> u32 {
        let bits = bits & u128::MAX >> (128 - ty.bits());
        let digits = if bits < 1000 { bits.to_string() } else { format!("{bits:#x}") };
        let value = self.add_value(digits, ty);
        self.add(block, Statement { results: vec![value], constant: Some(bits), ..Statement::default() });
        value
    }

    fn add(&mut self, block: u32, statement: Statement) {
        self.blocks[block as usize].1.push(self.instructions.len() as u32);
        self.instructions.push(statement);
    }

    /// The text, less the types of parameters. It panics if an instruction reads a value that is not yet defined.
    pub fn text<Op: Opcode>(&self, names: &DeclaredNames) -> String {
        let (mut values, mut statements, mut built) = (self.values.clone(), Vec::new(), 0);
        let mut defined: Vec<u32> = self.parameters().collect();
        for (successors, instructions) in &self.blocks {
            let start = successors.iter().fold("block".to_owned(), |text, id| format!("{text} {id}"));
            statements.extend((self.blocks.len() > 1).then_some(start));
            for own in instructions.iter().map(|&id| &self.instructions[id as usize]) {
                assert!(own.name == "phi" || own.operands.iter().all(|it| defined.contains(it)), "{statements:?}");
                defined.extend(&own.results);
                let mut words = Vec::new();
                for &result in &own.results {
                    let (name, ty) = &mut values[result as usize];
                    if name.is_empty() {
                        (*name, built) = (format!("n{built}"), built + 1);
                    }
                    words.push(format!("{name}:{}", names.display(*ty)));
                }
                if own.constant.is_some() {
                    values[own.results[0] as usize].0 = words.remove(0);
                    continue;
                }
                words.extend((!words.is_empty()).then(|| "=".to_owned()));
                words.push(names.flag_names(own.flags).fold(own.name.clone(), |head, flag| head + "/" + flag));
                words.extend((0..own.attributes.len()).map(|index| own.attribute::<Op>(index, names)));
                words.extend(own.operands.iter().map(|&operand| values[operand as usize].0.clone()));
                statements.push(words.join(" "));
            }
        }
        statements.join("; ")
    }

    fn parameters(&self) -> impl Iterator<Item = u32> {
        (0..self.values.len() as u32).filter(|value| self.instructions.iter().all(|it| !it.results.contains(value)))
    }
}

impl Statement {
    fn attribute<Op: Opcode>(&self, index: usize, names: &DeclaredNames) -> String {
        let (op, bits) = (opcode::<Op>(&self.name).unwrap(), self.attributes[index]);
        let member = match op.info().operands[op.info().value_count() + index].class {
            TypeClass::Enum(which) => names.enums[usize::from(which)].1.get(bits as usize),
            _ => None,
        };
        member.map_or(format!("#{bits}"), |member| format!("#{member}"))
    }
}

/// `Tag` is there only to make the type generic.
pub struct View<'a, Op, Tag = ()>(pub &'a mut Function, pub PhantomData<(Op, Tag)>);

impl<Op: Opcode, Tag> TypedIr for View<'_, Op, Tag> {
    type Op = Op;

    fn describe(&self, reader: &mut Reader<Op>) {
        let function = &*self.0;
        let typed = |value: u32| (value, function.values[value as usize].1);
        for (block, (successors, instructions)) in (0..).zip(&function.blocks) {
            reader.block(block, successors.iter().copied());
            function.parameters().filter(|_| block == 0).for_each(|value| reader.parameter(value, typed(value).1));
            for &id in instructions {
                let Statement { name, flags, attributes, operands, results, constant } =
                    &function.instructions[id as usize];
                let results = &Vec::from_iter(results.iter().copied().map(typed));
                match (&**name, constant) {
                    (_, &Some(bits)) => reader.constant(id, results[0].0, results[0].1, bits),
                    ("phi", _) => {
                        reader.phi(Some(id), results[0].0, results[0].1);
                        operands.iter().for_each(|&operand| reader.incoming(results[0].0, operand));
                    }
                    ("peek", _) => reader.unknown(id, Unknown::Opaque, operands, results),
                    ("br" | "ret", _) => reader.unknown(id, Unknown::Branch, operands, results),
                    ("call", _) => reader.unknown(id, Unknown::Effect, operands, results),
                    _ => {
                        let op = opcode(name).expect(name);
                        reader.instruction(id, Instruction { op, flags: *flags, attributes, operands, results });
                    }
                }
            }
        }
    }

    fn clear_block(&mut self, block: u32) {
        self.0.blocks[block as usize].1.clear();
    }

    fn keep(&mut self, block: u32, instruction: u32) {
        self.0.blocks[block as usize].1.push(instruction);
    }

    fn append(&mut self, block: u32, new: &NewInstruction<'_, Op>, results: &mut Vec<u32>) {
        results.extend(new.results.iter().map(|&ty| self.0.add_value(String::new(), ty)));
        let (name, attributes, operands) = (declared_name(new.op).into(), new.attributes.into(), new.operands.into());
        let (flags, results) = (new.flags, results.clone());
        self.0.add(block, Statement { name, flags, attributes, operands, results, constant: None });
    }

    fn append_constant(&mut self, block: u32, ty: ValueType, bits: u128) -> u32 {
        self.0.add_constant(block, ty, bits)
    }

    fn set_operands(&mut self, instruction: u32, operands: &[u32]) {
        self.0.instructions[instruction as usize].operands.copy_from_slice(operands);
    }

    fn set_flags(&mut self, instruction: u32, flags: Flags) {
        self.0.instructions[instruction as usize].flags = flags;
    }
}
