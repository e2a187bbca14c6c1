//! Telling a typed IR what the driver has made of it.

use std::collections::BTreeMap;

use super::function::{Body, Node, Typed, part};
use super::{NewInstruction, TypedIr};
use crate::ir::{Def, Value};
use crate::semantics::{Access, AnyOpcode, Family, Flags, OpInfo, Opcode, TypeClass, ValueType};

impl<T: TypedIr> Typed<T> {
    /// Makes the changes in the IR, and gives it back, with whether there were any.
    pub fn write(mut self) -> (T, bool) {
        let changed = self.write_changes();
        (self.ir, changed)
    }

    /// After this, only the room of the tables is of any use.
    pub(crate) fn write_changes(&mut self) -> bool {
        let Typed { ir, body, original_operands, .. } = self;
        let (blocks, values) = (std::mem::take(&mut body.blocks), std::mem::take(&mut body.values));
        let (shared, flags, operands, attributes, made) = Default::default();
        let mut writer = Writer { ir, body, shared, flags, changed: false, operands, attributes, made };
        for block in &blocks {
            let values = part(&values, &block.values);
            values.iter().for_each(|&value| writer.recognise(value));
            let described = part(&writer.body.instructions, &block.instructions);
            if !writer.instructions(values).eq(described.iter().copied().map(Some)) {
                writer.refill(block.id, values);
            }
        }
        let all = blocks.iter().flat_map(|block| part(&values, &block.values));
        all.for_each(|&value| writer.update(value, original_operands));
        (writer.body.blocks, writer.body.values) = (blocks, values);
        writer.changed
    }
}

struct Writer<'a, T: TypedIr> {
    ir: &'a mut T,
    body: &'a mut Body<T::Op>,
    /// The results of this block's new instructions that have several, by their first opcode, flags and operands.
    shared: BTreeMap<(usize, u16, Vec<Value>), Vec<u32>>,
    /// The new flags of instructions. Each of several results may have been merged with another duplicate.
    flags: BTreeMap<u32, Flags>,
    changed: bool,
    /// The IR's operands, attributes and results of the instruction in hand.
    operands: Vec<u32>,
    attributes: Vec<u64>,
    made: Vec<u32>,
}

impl<T: TypedIr> Writer<'_, T> {
    fn is_new(&self, value: Value) -> bool {
        self.body.node(value).anchor.is_some()
    }

    /// Whether a new node is more than the driver's way to hold an attribute, or the lack of a result.
    fn is_instruction(node: &Node<T::Op>) -> bool {
        node.def != Def::Constant || node.ty.class().is_value()
    }

    /// Takes a new node for the original in whose place it stands, if the IR could not tell them apart. That is so of a
    /// load which a rule has only found not to depend on the last store.
    fn recognise(&mut self, value: Value) {
        let new @ &Node { def: Def::Op(op), anchor: Some(anchor), .. } = self.body.node(value) else { return };
        let old = self.body.node(anchor);
        let visible = |value: Value| self.body.operands_of(value).split_last().map(|(_, operands)| operands);
        if op.info().form.access == Access::Reads
            && (new.def, new.ty, new.flags, visible(value)) == (old.def, old.ty, old.flags, visible(anchor))
        {
            self.body.nodes[value.index()] = old.clone();
            // Were it taken twice, the IR would have one instruction in two places.
            self.body.nodes[anchor.index()].def = Def::Opaque;
        }
    }

    /// The IR's instruction for each run of nodes that are one, or `None` where it is new.
    fn instructions(&self, values: &[Value]) -> impl Iterator<Item = Option<u32>> {
        let mut last = None;
        values.iter().filter_map(move |&value| match self.body.node(value) {
            node if self.is_new(value) => Self::is_instruction(node).then_some(None),
            node => node.instruction.filter(|&own| last.replace(own) != Some(own)).map(Some),
        })
    }

    fn refill(&mut self, block: u32, values: &[Value]) {
        self.changed = true;
        self.ir.clear_block(block);
        self.shared.clear();
        let mut last = None;
        for &value in values {
            let node = self.body.node(value);
            let made = match node.def {
                _ if !self.is_new(value) => {
                    let kept = node.instruction.filter(|&own| last.replace(own) != Some(own));
                    kept.into_iter().for_each(|instruction| self.ir.keep(block, instruction));
                    continue;
                }
                Def::Op(op) => self.append(block, value, op),
                _ if Self::is_instruction(node) => {
                    Some(self.ir.append_constant(block, node.ty, self.body.bits_of(value)))
                }
                _ => continue,
            };
            self.body.nodes[value.index()].value = made;
        }
    }

    /// Gives the IR's value for a new node, if it has one.
    fn append(&mut self, block: u32, value: Value, op: T::Op) -> Option<u32> {
        let (info, &Node { ty, flags, instruction: replaces, .. }) = (op.info(), self.body.node(value));
        let all = self.body.operands_of(value);
        let several: Vec<ValueType>;
        let (first, result, types) = match info.form.family {
            Family::Results(index, count) => {
                let family = &T::Op::ALL[op.index() - usize::from(index)..][..count.into()];
                several = family.iter().map(|op| self.result_type(op.info(), value)).collect();
                (family[0], index.into(), &several[..])
            }
            Family::Arities(index, _) => (T::Op::ALL[op.index() - usize::from(index)], 0, &[ty][..]),
            Family::Single => (op, 0, &[ty][..]),
        };
        let results: &[ValueType] = if ty.class().is_value() { types } else { &[] };
        let key = (results.len() > 1).then(|| (first.index(), Flags::bits(&flags), all.to_vec()));
        if let Some(made) = key.as_ref().and_then(|key| self.shared.get(key)) {
            return Some(made[result]);
        }
        let (operands, rest) = all.split_at(info.value_count());
        let (ir, body, attributes, made) = (&mut *self.ir, &*self.body, &mut self.attributes, &mut self.made);
        attributes.clear();
        attributes.extend(rest[..info.form.attributes.into()].iter().map(|&constant| body.bits_of(constant) as u64));
        let operands = ir_values(body, operands, &mut self.operands);
        made.clear();
        ir.append(block, &NewInstruction { op: first, flags, attributes, operands, results, replaces }, made);
        assert!(
            made.len() == results.len(),
            "`append` pushed {} results for {first:?}, which has {}",
            made.len(),
            results.len()
        );
        self.shared.extend(key.map(|key| (key, made.clone())));
        made.get(result).copied()
    }

    /// The type of one result of the instruction that `sibling` is another result of. Its operands tell.
    fn result_type(&self, info: &OpInfo, sibling: Value) -> ValueType {
        let (result, operands) = (info.result, self.body.operands_of(sibling));
        let types = || info.operands.iter().zip(operands).map(|(declared, &it)| (declared, self.body.node(it).ty));
        let sizes = info.size_variables(0, |index| self.body.node(operands[index]).ty.bits());
        let like =
            types().find(|(declared, _)| (declared.class, declared.variable) == (TypeClass::Any, result.variable));
        let class = like.filter(|_| result.class == TypeClass::Any).map_or(result.class, |(_, own)| own.class());
        let lanes = types().find(|(declared, _)| declared.lanes.is_none()).map_or(1, |(_, own)| own.lanes());
        ValueType::new(class, sizes.of(result), result.lanes.map_or(lanes, u16::from))
    }

    fn update(&mut self, value: Value, original_operands: &[Value]) {
        let node = self.body.node(value);
        let Some(instruction) = node.instruction.filter(|_| !self.is_new(value)) else { return };
        let all = self.body.operands_of(value);
        let operands = if let Def::Op(op) = node.def { &all[..op.info().value_count()] } else { all };
        // A node that was recognised is a new operand to the driver, but not to the IR.
        let originals = || operands.iter().zip(&original_operands[node.operands.start as usize..]);
        let differ = |(&new, &old): (&Value, &Value)| self.body.node(new).value != self.body.node(old).value;
        let has_new_operands = node.has_new_operands && originals().any(differ);
        if has_new_operands {
            self.ir.set_operands(instruction, ir_values(self.body, operands, &mut self.operands));
        }
        if node.has_new_flags {
            let flags = self.flags.entry(instruction).and_modify(|own| *own = own.merged(node.flags));
            self.ir.set_flags(instruction, *flags.or_insert(node.flags));
        }
        self.changed |= node.has_new_flags || has_new_operands;
    }
}

/// The IR's values for some nodes, in the room of `numbers`.
fn ir_values<'a, Op: Copy>(body: &Body<Op>, nodes: &[Value], numbers: &'a mut Vec<u32>) -> &'a [u32] {
    numbers.clear();
    numbers.extend(nodes.iter().map(|&node| body.node(node).value.expect("an operand is made before its user")));
    numbers
}
