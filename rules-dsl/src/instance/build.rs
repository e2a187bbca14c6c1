//! Building the instructions that a search matches, in any IR.

use rules_runtime::internal::Kind;
use rules_runtime::{Flags, MAX_LANES, Operand, Shape, Swizzle};

use super::{Instance, demanded_flags};
use crate::model::{Apply, NodeId, NodeKind};

/// Adds instructions to a program for [`Instance::build`], and makes the choices that a search leaves open.
pub trait SearchBuilder {
    /// The IR's opcodes.
    type Op;

    /// The IR's form of one of the set's opcodes, if it has one.
    fn opcode(&self, index: usize) -> Option<Self::Op>;

    /// Adds a constant that has `value` in every lane.
    fn constant(&mut self, shape: Shape, value: u128) -> Operand;

    /// Chooses what a variable reads. It is asked once, and `kind` is how the first user reads it.
    fn variable(&mut self, index: usize, shape: Shape, kind: Kind) -> Operand;

    /// Whether the operands of the next instruction, which is commutative, change places.
    fn swaps_operands(&mut self) -> bool;

    /// Adds the instruction for `node`, with at least `flags`, unless the IR cannot hold it.
    fn instruction(
        &mut self,
        node: NodeId,
        op: Self::Op,
        shape: Shape,
        flags: Flags,
        operands: Vec<Operand>,
    ) -> Option<Operand>;
}

impl Instance<'_> {
    /// Builds the whole search and returns its root, unless the IR lacks something.
    pub fn build(&self, builder: &mut impl SearchBuilder) -> Option<Operand> {
        self.build_node(builder, &mut vec![None; self.rule.terms.variables.len()], NodeId::ROOT, self.lanes, Kind::Uint)
    }

    /// Builds the tree at `id`, for a user that reads `lanes` lanes of it as `kind`.
    ///
    /// `bindings` has what each variable reads. The builder fills the gaps, as far as the tree has those variables.
    pub fn build_node(
        &self,
        builder: &mut impl SearchBuilder,
        bindings: &mut [Option<Operand>],
        id: NodeId,
        lanes: u8,
        kind: Kind,
    ) -> Option<Operand> {
        let (node, bits) = (&self.rule.terms.nodes[id], self.bits(id));
        let whole = match node.kind {
            NodeKind::Constant(constant) => builder.constant(Shape::vector(bits, lanes), constant.word_at(bits)),
            NodeKind::Variable { index, .. } => {
                *bindings[index].get_or_insert_with(|| builder.variable(index, self.variable_shape(index), kind))
            }
            NodeKind::Apply(ref apply) => self.build_instruction(builder, bindings, id, apply, lanes)?,
            NodeKind::BitSize(_) => return None,
        };
        Some(node.swizzle.map_or(whole, |swizzle| whole.then(swizzle)).fit(lanes))
    }

    fn build_instruction(
        &self,
        builder: &mut impl SearchBuilder,
        bindings: &mut [Option<Operand>],
        id: NodeId,
        apply: &Apply,
        lanes: u8,
    ) -> Option<Operand> {
        let (node, index) = (&self.rule.terms.nodes[id], self.opcode_index(id, apply)?);
        let (op, info) = (builder.opcode(index)?, &self.set.opcodes[index].info);
        let read = node.swizzle.unwrap_or(Swizzle::identity(lanes));
        let mut operands = Vec::new();
        for (operand, ty) in apply.operands.clone().zip(info.operands.iter()) {
            operands.push(match ty.lanes {
                None => self.build_node(builder, bindings, operand, read.count(), ty.kind)?.then(inverse(read)),
                Some(fixed) => self.build_node(builder, bindings, operand, fixed, ty.kind)?,
            });
        }
        if info.commutative && builder.swaps_operands() {
            operands.swap(0, 1);
        }
        let shape = Shape::vector(self.bits(id), info.result.lanes.unwrap_or(read.reach()));
        builder.instruction(id, op, shape, demanded_flags(self.set, &node.conditions), operands)
    }
}

/// The swizzle that puts lanes where `read` will look for them. The lanes that it skips repeat the first.
///
/// In `('fadd.zy', a, b)`, `a` is the two lanes that are read, so the instruction's operand is `a.xyx`.
fn inverse(read: Swizzle) -> Swizzle {
    let mut positions = [0; MAX_LANES];
    read.lanes().zip(0..).for_each(|(lane, position)| positions[usize::from(lane)] = position);
    Swizzle::new(&positions[..read.reach().into()])
}
