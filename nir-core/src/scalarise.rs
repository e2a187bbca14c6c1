//! A function as a scalar back end has it: one instruction for each lane.

use rules_runtime::internal::{AnyOpcode, Role};
use rules_runtime::{Flags, Ir, Opcode, Operand, Shape, Swizzle, Value};

use crate::builder::whole;
use crate::{Block, Builder, Function, Instruction, Op};

/// The opcodes that make a vector, the narrowest first.
const GATHERS: [Op; 6] = [Op::vec2, Op::vec3, Op::vec4, Op::vec5, Op::vec8, Op::vec16];

/// The reductions that compare lanes: the stem of their names, that of the test, and what joins the tests.
const COMPARISONS: [(&str, &str, Op); 4] = [
    ("all_fequal", "feq", Op::iand),
    ("any_fnequal", "fneu", Op::ior),
    ("all_iequal", "ieq", Op::iand),
    ("any_inequal", "ine", Op::ior),
];

impl Function {
    /// A copy in which lane-wise arithmetic, dot products, reductions and phis are scalar, with the flags that they had.
    /// Constants are folded, duplicates merged, and the lanes that nothing reads dropped.
    ///
    /// A dot product becomes a chain of `ffma`, as in Mesa, unless it is `exact` or has a `keep_` flag. No other result
    /// changes. Inputs, outputs, unknown operations, and opcodes such as `pack_half_2x16` keep their vectors.
    ///
    /// ```
    /// let text = "func @f {\n %0:32x4 = input 0\n %1:32x4 = fmul %0, %0\n output 0, %1.xy\n}";
    /// assert_eq!(nir_core::parse(text)?[0].scalarised().cost(), 2);
    /// # Ok::<(), nir_core::ParseError>(())
    /// ```
    #[must_use]
    pub fn scalarised(&self) -> Function {
        let mut builder = Builder::new(self.name());
        self.blocks().skip(1).for_each(|_| _ = builder.add_block());
        let lanes = vec![(Block(0), Vec::new()); self.value_count()];
        let mut scalariser = Scalariser { source: self, builder, lanes };
        for &(block, _) in &self.dominator_order {
            scalariser.builder.switch_to(block);
            for &value in self.values_in(block) {
                scalariser.lanes[value.index()] = (block, scalariser.split(value));
            }
        }
        self.values().for_each(|value| scalariser.connect_phis(value));
        self.blocks().for_each(|block| scalariser.end_block(block));
        let mut function = scalariser.builder.finish().expect("each lane is defined where its vector was");
        function.clean_up();
        function
    }
}

struct Scalariser<'a> {
    source: &'a Function,
    builder: Builder,
    /// For each value of the source, its block, and what stands for each of its lanes.
    lanes: Vec<(Block, Vec<Operand>)>,
}

impl Scalariser<'_> {
    fn read(&self, operand: Operand) -> Vec<Operand> {
        operand.swizzle.lanes().map(|lane| self.lanes[operand.value.index()].1[usize::from(lane)]).collect()
    }

    fn gather(&mut self, scalars: &[Operand]) -> Operand {
        if let [scalar] = *scalars {
            return scalar;
        }
        let fitting = GATHERS.into_iter().find(|op| op.info().operands.len() >= scalars.len());
        let op = fitting.expect("no value has more than 16 lanes");
        let padded: Vec<Operand> = scalars.iter().copied().cycle().take(op.info().operands.len()).collect();
        Operand::whole(self.builder.op(op, &padded).value, scalars.len() as u8)
    }

    /// Appends what stands for an instruction, and returns its lanes.
    fn split(&mut self, value: Value) -> Vec<Operand> {
        let (instruction, shape, flags) =
            (self.source.instruction(value), self.source.shape(value), self.source.flags(value));
        let scalar = Shape::scalar(shape.bits);
        let op = match instruction {
            Instruction::Op(op) => Some(op),
            Instruction::Constant(lanes) => {
                return lanes.iter().map(|&lane| self.builder.constant(shape.bits, &[lane])).collect();
            }
            Instruction::Phi(_) => return (0..shape.lanes).map(|_| self.builder.phi(scalar)).collect(),
            Instruction::Jump(_) | Instruction::Branch(..) => return Vec::new(),
            Instruction::Input(_) | Instruction::Output(_) | Instruction::Opaque(_) | Instruction::Effect(_) => None,
        };
        let operands: Vec<Vec<Operand>> = self.source.operands(value).iter().map(|&it| self.read(it)).collect();
        if let Some(op) = op {
            let info = op.info();
            if matches!(info.role, Role::Move | Role::Gather) {
                return operands.concat();
            }
            if let Some(result) = (Reducer { builder: &mut self.builder, flags }).reduce(op, &operands) {
                return vec![result; shape.lanes.into()];
            }
            if info.result.lanes.is_none() {
                let at_lane = |lane: usize| {
                    let typed = info.operands.iter().zip(&operands);
                    let read: Vec<Operand> =
                        typed.map(|(ty, all)| if ty.lanes.is_some() { self.gather(all) } else { all[lane] }).collect();
                    Operand::scalar(self.builder.append(instruction, scalar, flags, &read))
                };
                return (0..shape.lanes.into()).map(at_lane).collect();
            }
        }
        let gathered = |scalars: &Vec<Operand>| {
            let vector = self.gather(scalars);
            if op.is_some() { vector } else { self.builder.unswizzled(vector) }
        };
        let vectors: Vec<Operand> = operands.iter().map(gathered).collect();
        let result = whole(self.builder.append(instruction, shape, flags, &vectors), shape);
        (0..shape.lanes).map(|lane| result.then(Swizzle::new(&[lane]))).collect()
    }

    fn connect_phis(&mut self, value: Value) {
        let Instruction::Phi(blocks) = self.source.instruction(value) else { return };
        for (lane, phi) in self.lanes[value.index()].1.clone().into_iter().enumerate() {
            let arrival = |(&block, operand): (&Block, Operand)| {
                // A `mov` goes where the vector was defined: a predecessor that is never reached may not see that.
                let (home, lanes) = &mut self.lanes[operand.value.index()];
                self.builder.switch_to(*home);
                (block, self.builder.unswizzled(lanes[lane]).value)
            };
            let incoming: Vec<_> = blocks.iter().zip(self.source.each_operand(value)).map(arrival).collect();
            self.builder.set_incoming(phi.value, &incoming);
        }
    }

    fn end_block(&mut self, block: Block) {
        let Some(&last) = self.source.values_in(block).last() else { return };
        self.builder.switch_to(block);
        match self.source.instruction(last) {
            Instruction::Jump(target) => self.builder.jump(target),
            Instruction::Branch(taken, other) => {
                self.builder.branch(self.read(self.source.operand(last, 0))[0], taken, other)
            }
            _ => {}
        }
    }
}

/// Spells out an opcode that makes one number of whole vectors, in the order that its meaning has.
struct Reducer<'a> {
    builder: &'a mut Builder,
    flags: Flags,
}

impl Reducer<'_> {
    /// `None` if the opcode is no such reduction.
    fn reduce(&mut self, op: Op, operands: &[Vec<Operand>]) -> Option<Operand> {
        let stem = op.name().trim_end_matches("_replicated").trim_end_matches(|c: char| c.is_ascii_digit());
        let may_fuse = !self.flags.intersects(Flags::STRICT);
        Some(match (stem, operands) {
            ("fdot", [a, b]) => self.dot(a, b, may_fuse),
            ("bfdot", [a, b]) => {
                let [a, b] =
                    [a, b].map(|lanes| lanes.iter().map(|&lane| self.op(Op::bf2f, &[lane])).collect::<Vec<_>>());
                let sum = self.dot(&a, &b, may_fuse);
                self.op(Op::f2bf, &[sum])
            }
            ("fdph", [a, b]) if may_fuse => self.fused_sum(a, &b[..3], b[3]),
            ("fdph", [a, b]) => {
                let terms = [self.pairwise(Op::fmul, a, b), vec![b[3]]].concat();
                self.join(Op::fadd, terms)
            }
            ("fsum", [a]) => self.join(Op::fadd, a.iter().copied()),
            ("fall_equal" | "fany_nequal", [a, b]) => {
                let truth = self.compare(if stem == "fall_equal" { "all_fequal" } else { "any_fnequal" }, a, b)?;
                self.op(Op::b2f32, &[truth])
            }
            (_, [a, b]) => self.compare(stem.strip_prefix('b')?, a, b)?,
            _ => return None,
        })
    }

    /// `name` is such as `all_fequal`, or `32all_fequal` for a boolean of 32 bits.
    fn compare(&mut self, name: &str, a: &[Operand], b: &[Operand]) -> Option<Operand> {
        let (size, test, join) =
            COMPARISONS.into_iter().find_map(|(stem, test, join)| Some((name.strip_suffix(stem)?, test, join)))?;
        let tests = self.pairwise(Op::from_name(&format!("{test}{size}"))?, a, b);
        Some(self.join(join, tests))
    }

    fn dot(&mut self, a: &[Operand], b: &[Operand], may_fuse: bool) -> Operand {
        if may_fuse {
            let last = a.len() - 1;
            let product = self.op(Op::fmul, &[a[last], b[last]]);
            return self.fused_sum(&a[..last], &b[..last], product);
        }
        let products = self.pairwise(Op::fmul, a, b);
        self.join(Op::fadd, products.into_iter().rev())
    }

    /// Adds the products to `start`, from the last lane.
    fn fused_sum(&mut self, a: &[Operand], b: &[Operand], start: Operand) -> Operand {
        a.iter().zip(b).rev().fold(start, |sum, (&a, &b)| self.op(Op::ffma, &[a, b, sum]))
    }

    fn pairwise(&mut self, op: Op, a: &[Operand], b: &[Operand]) -> Vec<Operand> {
        a.iter().zip(b).map(|(&a, &b)| self.op(op, &[a, b])).collect()
    }

    fn join(&mut self, op: Op, terms: impl IntoIterator<Item = Operand>) -> Operand {
        terms.into_iter().reduce(|sum, term| self.op(op, &[sum, term])).expect("a vector has lanes")
    }

    fn op(&mut self, op: Op, operands: &[Operand]) -> Operand {
        self.builder.op_with(self.flags, op, operands)
    }
}
