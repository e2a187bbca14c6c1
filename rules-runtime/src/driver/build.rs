//! Building a replacement, and putting it in the place of the root.

use super::Run;
use crate::ir::{AnyIr, Def, Operand, Value};
use crate::matching::{Build, ClassOf, Computation, Conversions, Matcher, Replacement, Step, TypeOf};
use crate::semantics::{AnyOpcode, Flags, Lanes, Literal, MAX_LANES, MAX_OPERANDS, Size, ValueType, Word, word};

/// Constants that only computations read. On the stack they have the highest ids, which no instruction has.
#[derive(Default)]
struct Intermediates<W>(Vec<[W; MAX_LANES]>);

impl<W: Word> Intermediates<W> {
    fn add(&mut self, lanes: [W; MAX_LANES]) -> Value {
        self.0.push(lanes);
        Value(!(self.0.len() as u32 - 1))
    }

    fn lane(&self, value: Value, lane: u8) -> Option<W> {
        self.0.get(!value.0 as usize).map(|lanes| lanes[lane as usize])
    }
}

/// The one of `ops` whose result has `bits` bits.
pub(super) fn conversion<Op: AnyOpcode>(ops: Conversions<Op>, bits: u8) -> Op {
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
                Step::Constant(literal, ty) => {
                    let constant = self.add_constant(root, self.type_of(ty), &[self.literal(literal, ty.size)]);
                    stack.push(Operand::scalar(constant));
                }
                Step::Number(literal, size) => {
                    stack.push(Operand::scalar(intermediates.add([self.literal(literal, size); MAX_LANES])))
                }
                Step::Build(op, ty) => self.build_op(root, op, self.type_of(ty), flags, &mut stack),
                Step::Convert(ops, ty) => {
                    self.build_op(root, conversion(ops, self.bits(ty.size)), self.type_of(ty), flags, &mut stack)
                }
                Step::Compute(computation, ty) => {
                    self.compute(root, computation, self.type_of(ty), &mut stack, &mut intermediates)
                }
                Step::Retype(ty) => {
                    let bits = self.ir.word(stack[top].value, 0);
                    stack[top] = Operand::scalar(self.add_constant(root, self.type_of(ty), &[bits]));
                }
                Step::Call(builder, count, ty) => self.call(root, builder, count, self.type_of(ty), flags, &mut stack),
                Step::Flag(_) if self.ir.def(stack[top].value) == Def::Constant => {}
                Step::Flag(added) => self.ir.set_flags(stack[top].value, flags | added),
                Step::Swizzle(swizzle) => stack[top] = stack[top].then(swizzle),
            }
        }
        let result = stack[0].fit(root_lanes);
        stack.clear();
        self.driver.operand_stack = stack;
        if replacement.inherits.is_empty() {
            self.driver.unfolded.extend(&self.driver.pending[first_pending..]);
        }
        self.replace_with_read(root, result, flags, first_pending);
        if std::mem::take(&mut self.driver.may_have_unused) {
            self.driver.graph.drop_unused(self.ir, &self.driver.pending[first_pending..]);
        }
    }

    /// How many lanes an operand reads to read all of a value of this type.
    pub(super) fn lanes(&self, ty: ValueType) -> u8 {
        if self.ir.dialect().is_typed() { 1 } else { ty.lanes() as u8 }
    }

    #[inline(always)]
    fn type_of(&self, TypeOf { size, lanes, class }: TypeOf) -> ValueType {
        let class = match class {
            ClassOf::Fixed(class) => class,
            ClassOf::Slot(slot) => self.ir.value_type(self.slot(slot).value).class(),
        };
        let lanes = match lanes {
            Lanes::Root => self.ir.value_type(self.slot(0).value).lanes(),
            Lanes::Fixed(count) => count.into(),
        };
        ValueType::new(class, self.bits(size), lanes)
    }

    fn build_op(&mut self, root: Value, op: I::Op, ty: ValueType, flags: Flags, stack: &mut Vec<Operand>) {
        let types = &op.info().operands;
        let first = stack.len() - types.len();
        if !self.ir.dialect().is_typed() {
            for (operand, declared) in stack[first..].iter_mut().zip(types.iter()) {
                *operand = operand.fit(declared.lanes.unwrap_or(self.lanes(ty)));
            }
        }
        // Many rules compute with their constants. To fold that without building it saves 5% of the loop on long shaders.
        // A rule at a constant builds what must not fold.
        let is_constant = |value: Value| self.ir.def(value) == Def::Constant;
        let folds = stack[first..].iter().all(|it| is_constant(it.value)) && !is_constant(root) && !types.is_empty();
        let folded = if folds { self.folded(root, op, ty, |_, index| stack[first + index]) } else { None };
        let result = folded.unwrap_or_else(|| {
            let value = self.ir.make_op(op, ty, flags, &stack[first..]);
            self.adopt(value, root);
            Operand::whole(value, self.lanes(ty))
        });
        let is_unused = |operand: &Operand| self.driver.graph.info(operand.value).uses == 0;
        self.driver.may_have_unused |= folded.is_some() && stack[first..].iter().any(is_unused);
        stack.truncate(first);
        stack.push(result);
    }

    #[cold]
    fn call(&mut self, root: Value, builder: u32, count: u8, ty: ValueType, flags: Flags, stack: &mut Vec<Operand>) {
        let (first, lanes) = (stack.len() - usize::from(count), self.lanes(ty));
        stack[first..].iter_mut().for_each(|operand| *operand = operand.fit(lanes));
        let mut build = Build { ir: self.ir, ty, flags, made: Vec::new() };
        let result = self.matcher.build(builder, &mut build, &stack[first..]);
        let given = build.type_of(result);
        let is_right = if build.ir.dialect().is_typed() { given == ty } else { given.bits() == ty.bits() };
        assert!(is_right, "a builder gave {given:?} where its rule needs {ty:?}");
        build.made.into_iter().for_each(|value| self.adopt(value, root));
        self.driver.may_have_unused = true;
        stack.truncate(first);
        stack.push(result);
    }

    fn compute(
        &mut self,
        root: Value,
        computation: Computation,
        ty: ValueType,
        stack: &mut Vec<Operand>,
        intermediates: &mut Intermediates<I::Word>,
    ) {
        let (first, count) = (stack.len() - computation.operands as usize, self.lanes(ty));
        let sizes = computation.sizes.map(|size| self.bits(size));
        let (mut lanes, mut inputs) = ([I::Word::default(); MAX_LANES], [0; MAX_OPERANDS]);
        for lane in 0..count {
            for (input, operand) in inputs.iter_mut().zip(&stack[first..]) {
                let lane = operand.fit(count).swizzle.lane(lane);
                let bits = intermediates.lane(operand.value, lane).unwrap_or_else(|| self.ir.word(operand.value, lane));
                *input = bits.into();
            }
            let result =
                (self.matcher.data().compute)(computation.function, &sizes, &inputs[..computation.operands.into()]);
            lanes[lane as usize] = Word::truncate(result & word::mask(ty.bits()));
        }
        let value = match computation.is_built {
            true => self.add_constant(root, ty, &lanes[..count.into()]),
            false => intermediates.add(lanes),
        };
        stack.truncate(first);
        stack.push(Operand::whole(value, count));
    }

    /// A constant for the replacement of `anchor`. If it is new, it is left pending.
    pub(super) fn add_constant(&mut self, anchor: Value, ty: ValueType, lanes: &[I::Word]) -> Value {
        if let Some(constant) = self.existing_constant(anchor, ty, lanes) {
            return constant;
        }
        let constant = self.ir.make_constant(ty, lanes);
        self.adopt(constant, anchor);
        constant
    }

    fn literal(&self, literal: Literal, size: Size) -> I::Word {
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
        self.ir.place_at(value, anchor);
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
            let op = self.ir.move_opcode().expect("an IR with vectors declares an opcode that moves");
            new = self.ir.make_op(op, self.ir.value_type(old), flags, &[read]);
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
