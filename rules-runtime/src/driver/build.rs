//! Building a replacement, and putting it in the place of the root.

use super::Run;
use crate::ir::{AnyIr, Operand, Value};
use crate::matching::{Computation, Matcher, Replacement, Step};
use crate::semantics::{AnyOpcode, Flags, Literal, MAX_LANES, MAX_OPERANDS, Shape, Size, mask};

/// Constants that only computations read. On the stack they have the highest ids, which no instruction has.
#[derive(Default)]
struct Intermediates(Vec<[u64; MAX_LANES]>);

impl Intermediates {
    fn add(&mut self, lanes: [u64; MAX_LANES]) -> Value {
        self.0.push(lanes);
        Value(!(self.0.len() as u32 - 1))
    }

    fn lane(&self, value: Value, lane: u8) -> Option<u64> {
        self.0.get(!value.0 as usize).map(|lanes| lanes[lane as usize])
    }
}

/// The one of `ops` whose result has `bits` bits.
pub(super) fn conversion<Op: AnyOpcode>(ops: [Option<Op>; 5], bits: u8) -> Op {
    let op = ops.into_iter().flatten().find(|op| op.info().result.bits == Some(bits));
    op.expect("a rule matches only at sizes where it can be built")
}

impl<I: AnyIr, M: Matcher<I>> Run<'_, I, M> {
    /// Replaces `root`, whose match is in the slots. The new instructions are left pending.
    pub(super) fn build(&mut self, root: Value, replacement: &Replacement<I::Op>) {
        let matched = replacement.inherits.iter().map(|&(slot, passed)| self.ir.flags(self.slot(slot).value) & passed);
        let flags = matched.fold(Flags::NONE, Flags::union);
        let (first_pending, root_lanes) = (self.driver.pending.len(), self.ir.shape(root).lanes);
        let mut stack = std::mem::take(&mut self.driver.operand_stack);
        let mut intermediates = Intermediates::default();
        for step in replacement.steps.iter() {
            let top = stack.len().wrapping_sub(1);
            match *step {
                Step::Slot(slot) => stack.push(self.slot(slot)),
                Step::Constant(literal, size) => {
                    let constant = self.add_constant(root, self.bits(size), &[self.literal(literal, size)]);
                    stack.push(Operand::scalar(constant));
                }
                Step::Number(literal, size) => {
                    stack.push(Operand::scalar(intermediates.add([self.literal(literal, size); MAX_LANES])))
                }
                Step::Build(op, size, lanes) => {
                    self.build_op(root, op, Shape::vector(self.bits(size), lanes.count(root_lanes)), flags, &mut stack)
                }
                Step::Convert(ops, size, lanes) => {
                    let bits = self.bits(size);
                    self.build_op(
                        root,
                        conversion(ops, bits),
                        Shape::vector(bits, lanes.count(root_lanes)),
                        flags,
                        &mut stack,
                    );
                }
                Step::Compute(computation, size, lanes) => self.compute(
                    root,
                    computation,
                    Shape::vector(self.bits(size), lanes.count(root_lanes)),
                    &mut stack,
                    &mut intermediates,
                ),
                Step::Flag(added) => self.ir.set_flags(stack[top].value, flags | added),
                Step::Swizzle(swizzle) => stack[top] = stack[top].then(swizzle),
            }
        }
        let result = stack[0].fit(root_lanes);
        stack.clear();
        self.driver.operand_stack = stack;
        self.replace_with_read(root, result, flags, first_pending);
    }

    fn build_op(&mut self, root: Value, op: I::Op, shape: Shape, flags: Flags, stack: &mut Vec<Operand>) {
        let types = &op.info().operands;
        let first = stack.len() - types.len();
        for (operand, ty) in stack[first..].iter_mut().zip(types.iter()) {
            *operand = operand.fit(ty.shape(shape).lanes);
        }
        let value = self.ir.add_op(op, shape, flags, &stack[first..]);
        self.adopt(value, root);
        stack.truncate(first);
        stack.push(Operand::whole(value, shape.lanes));
    }

    fn compute(
        &mut self,
        root: Value,
        computation: Computation,
        shape: Shape,
        stack: &mut Vec<Operand>,
        intermediates: &mut Intermediates,
    ) {
        let (first, sizes) = (stack.len() - computation.operands as usize, [self.bits(computation.shared), shape.bits]);
        let (mut lanes, mut inputs) = ([0; MAX_LANES], [0; MAX_OPERANDS]);
        for lane in 0..shape.lanes {
            for (input, operand) in inputs.iter_mut().zip(&stack[first..]) {
                let lane = operand.fit(shape.lanes).swizzle.lane(lane);
                *input =
                    intermediates.lane(operand.value, lane).unwrap_or_else(|| self.ir.constant(operand.value, lane));
            }
            let result =
                (self.matcher.data().compute)(computation.function, sizes, &inputs[..computation.operands.into()]);
            lanes[lane as usize] = result & mask(shape.bits);
        }
        let value = match computation.is_built {
            true => self.add_constant(root, shape.bits, &lanes[..shape.lanes.into()]),
            false => intermediates.add(lanes),
        };
        stack.truncate(first);
        stack.push(Operand::whole(value, shape.lanes));
    }

    /// Makes a constant for the replacement of `anchor`, and leaves it pending.
    pub(super) fn add_constant(&mut self, anchor: Value, bits: u8, lanes: &[u64]) -> Value {
        let constant = self.ir.add_constant(bits, lanes);
        self.adopt(constant, anchor);
        constant
    }

    fn literal(&self, literal: Literal, size: Size) -> u64 {
        literal.at(self.bits(size), |slot| self.bits(Size::Of(slot)))
    }

    pub(super) fn slot(&self, slot: u16) -> Operand {
        self.driver.slots.operands[slot as usize]
    }

    pub(super) fn bits(&self, size: Size) -> u8 {
        size.bits(|slot| self.ir.shape(self.slot(slot).value).bits)
    }

    /// Enters an instruction that was made for the replacement of `anchor`, and leaves it pending.
    pub(super) fn adopt(&mut self, value: Value, anchor: Value) {
        self.driver.graph.adopt(self.ir, value, anchor);
        self.driver.budget.descend(value, anchor);
        self.driver.pending.push(value);
    }

    pub(super) fn is_whole(&self, read: Operand) -> bool {
        read == Operand::whole(read.value, self.ir.shape(read.value).lanes)
    }

    /// Replaces `old` by the lanes that `read` takes. What is pending from `first_pending` on was made for it.
    pub(super) fn replace_with_read(&mut self, old: Value, read: Operand, flags: Flags, first_pending: usize) {
        let mut new = read.value;
        if !self.is_whole(read) {
            let op = I::Op::MOVE.expect("an IR with vectors declares an opcode that moves");
            new = self.ir.add_op(op, self.ir.shape(old), flags, &[read]);
            self.adopt(new, old);
        }
        // Users that `replace` leaves pending come after the new instructions, and those in the order of their making.
        self.replace(old, new);
        self.driver.pending[first_pending..].reverse();
    }

    /// Hands all uses of `old` to `new`. After the sweep, which would have reached them, the users are left pending.
    #[inline]
    pub(super) fn replace(&mut self, old: Value, new: Value) {
        let graph = &mut self.driver.graph;
        if graph.uses_are_final {
            let mut link = graph.first_use(self.ir, old);
            while let Some((found, next)) = graph.use_at(link) {
                let swizzle = self.ir.operand(found.user, found.index).swizzle;
                self.ir.set_operand(found.user, found.index, Operand { value: new, swizzle });
                graph.users.link(new, found.user, found.index);
                self.driver.pending.push(found.user);
                link = next;
            }
        }
        graph.forward(self.ir, old, new);
    }
}
