//! Seeded random programs, with vectors, swizzles, branches, loops and opaque operations.
//!
//! The bits of a NaN that arithmetic makes are not fixed, so a float result never reaches an opcode that reads bits.

use fastrand::Rng;
use nir_core::{Builder, Flags, Function, Op, Opcode, Operand, Shape, Swizzle};
use rules_dsl::RuleSet;
use rules_runtime::internal::{AnyOpcode, Kind, Role, Sizes};

use super::values::draw;

const COMMON: &[Op] = {
    use Op::*;
    &[
        iadd, iadd, isub, imul, iand, iand, ior, ixor, inot, ineg, iabs, imin, imax, umin, umax, ishl, ishr, ushr,
        udiv, umod, idiv, ieq, ine, ilt, ige, ult, uge, bcsel, bcsel, fadd, fadd, fadd, fsub, fmul, fmul, fmul, fneg,
        fneg, fabs, fsat, fmin, fmax, ffloor, ffma, fdiv, fsqrt, flt, fge, feq, fneu, b2f32, b2i32, i2f32, u2u16,
        u2u32, i2i64, mov, vec2, vec3, vec4, fdot3,
    ]
};

/// What kind of program to make.
#[derive(Clone, Copy)]
pub struct Style<'a> {
    /// Every instruction has all of `exact` and the `keep_` flags, so that no value may change. Else flags are random.
    pub strict: bool,
    /// Values may have several lanes.
    pub vectors: bool,
    /// There may be branches and loops.
    pub control_flow: bool,
    /// About how many expressions to make.
    pub size: usize,
    /// Half of the expressions are shaped after the searches of these rules.
    pub rules: Option<&'a RuleSet>,
}

impl Default for Style<'_> {
    fn default() -> Self {
        Style { strict: false, vectors: true, control_flow: true, size: 24, rules: None }
    }
}

/// A value that later instructions may read.
#[derive(Clone, Copy)]
pub struct Made {
    pub operand: Operand,
    /// Whether float arithmetic may have made it.
    pub is_float: bool,
    /// Whether some instruction reads it, so that it needs no output to stay alive.
    pub is_read: bool,
}

/// A function that is being made.
pub struct Generator<'a> {
    pub rng: Rng,
    pub builder: Builder,
    pub style: Style<'a>,
    /// The values that dominate the current place.
    visible: Vec<Made>,
    slots: u32,
    /// The sizes that this program prefers, so that its values fit together.
    favourite_bits: [u8; 2],
}

/// The program for a seed.
pub fn program(seed: u64, style: Style<'_>) -> Function {
    let mut generator = Generator::new(seed, style);
    generator.region(style.size, 0);
    generator.builder.finish().unwrap()
}

impl<'a> Generator<'a> {
    pub fn new(seed: u64, style: Style<'a>) -> Self {
        let mut rng = Rng::with_seed(seed);
        let favourite_bits = [32, [1, 8, 16, 32, 32, 64][rng.usize(..6)]];
        Generator {
            rng,
            builder: Builder::new(&format!("f{seed}")),
            style,
            visible: Vec::new(),
            slots: 0,
            favourite_bits,
        }
    }

    pub fn pick_bits(&mut self, sizes: Sizes) -> u8 {
        let favourite = self.favourite_bits[self.rng.usize(..2)];
        if sizes.contains(favourite) { favourite } else { self.rng.choice(sizes.iter().collect::<Vec<_>>()).unwrap() }
    }

    pub fn pick_lanes(&mut self) -> u8 {
        if self.style.vectors { [1, 1, 1, 2, 2, 3, 4, 4, 16][self.rng.usize(..9)] } else { 1 }
    }

    /// Flags for an instruction. Those that are not strict lack `forbidden`, as a rule.
    pub fn flags(&mut self, forbidden: Flags) -> Flags {
        let choices = [Flags::EXACT, Flags::KEEP_SZ, Flags::KEEP_INF, Flags::KEEP_NAN, Flags::NSW, Flags::NUW];
        let random = choices.get(self.rng.usize(..40)).copied().unwrap_or_default();
        if self.style.strict {
            Flags::STRICT | random
        } else if self.rng.u8(..4) == 0 {
            random
        } else {
            random.without(forbidden)
        }
    }

    fn slot(&mut self, is_float: bool) -> u32 {
        self.slots += 1;
        2 * self.slots + u32::from(is_float)
    }

    pub fn remember(&mut self, operand: Operand, is_float: bool) -> Made {
        self.visible.push(Made { operand, is_float, is_read: false });
        self.visible[self.visible.len() - 1]
    }

    pub fn output(&mut self, made: Made) {
        let slot = self.slot(made.is_float);
        self.builder.output(slot, made.operand);
    }

    /// A new input.
    pub fn input(&mut self, kind: Kind, shape: Shape) -> Made {
        let slot = self.slot(kind == Kind::Float);
        let operand = self.builder.input(slot, shape);
        self.remember(operand, false)
    }

    /// A constant with these lanes, which is sometimes read out of a wider one.
    pub fn constant(&mut self, bits: u8, lanes: &[u64]) -> Made {
        let operand = if self.style.vectors && lanes.len() < 16 && self.rng.u8(..4) == 0 {
            let padded = [&[draw(&mut self.rng, Kind::Uint, bits)], lanes].concat();
            self.builder.constant(bits, &padded).then(Swizzle::new(&(1..=lanes.len() as u8).collect::<Vec<_>>()))
        } else {
            self.builder.constant(bits, lanes)
        };
        Made { operand, is_float: false, is_read: true }
    }

    /// An operand that can be read as `kind`: an earlier value, an input or a constant. `None` takes any kind.
    pub fn operand(&mut self, kind: Option<Kind>, shape: Shape) -> Made {
        let drawn_as = kind.unwrap_or(Kind::Uint);
        if self.rng.u8(..5) == 0 || drawn_as == Kind::Bool && shape.bits > 1 {
            let first = draw(&mut self.rng, drawn_as, shape.bits);
            let lane = |_| if self.rng.u8(..4) == 0 { draw(&mut self.rng, drawn_as, shape.bits) } else { first };
            let lanes: Vec<u64> = (0..shape.lanes).map(lane).collect();
            return self.constant(shape.bits, &lanes);
        }
        let fits = |made: &Made| {
            self.builder.shape(made.operand.value).bits == shape.bits
                && (!made.is_float || kind.is_none_or(|kind| kind == Kind::Float))
        };
        let recent = self.visible.iter().enumerate().rev().take(64).filter(|(_, made)| fits(made));
        let Some((index, _)) = recent.clone().nth(self.rng.usize(..4)) else { return self.input(drawn_as, shape) };
        self.visible[index].is_read = true;
        let made = self.visible[index];
        let has = made.operand.swizzle.count();
        if has == shape.lanes && self.rng.u8(..4) != 0 {
            return made;
        }
        let lanes: Vec<u8> = (0..shape.lanes).map(|_| self.rng.u8(..has)).collect();
        Made { operand: made.operand.then(Swizzle::new(&lanes)), ..made }
    }

    /// An instruction over operands that are made already.
    pub fn apply(&mut self, flags: Flags, op: Op, operands: &[Made]) -> Made {
        let reads: Vec<Operand> = operands.iter().map(|made| made.operand).collect();
        let passes_on = op.info().role != Role::Compute && operands.iter().any(|made| made.is_float);
        let operand = self.builder.op_with(flags, op, &reads);
        Made { operand, is_float: passes_on || op.info().result.kind == Kind::Float, is_read: false }
    }

    /// An instruction over random operands, whose unsized and per-lane types have the shape `shared`.
    pub fn instruction(&mut self, op: Op, shared: Shape) -> Made {
        let (info, may_pass_floats) = (op.info(), shared.bits >= 16 && self.rng.bool());
        let operand = |ty: &rules_runtime::internal::Type| {
            let is_passed_on = info.role != Role::Compute && ty.kind == Kind::Uint && may_pass_floats;
            self.operand(Some(ty.kind).filter(|_| !is_passed_on), ty.shape(shared))
        };
        let operands: Vec<Made> = info.operands.iter().map(operand).collect();
        let flags = self.flags(Flags::NONE);
        self.apply(flags, op, &operands)
    }

    fn expression(&mut self) {
        let rules = self.style.rules.filter(|_| self.rng.bool());
        let pass = rules.and_then(|set| self.rng.choice(&set.passes));
        let rule = pass.and_then(|pass| self.rng.choice(&pass.rules));
        let made = rules.zip(rule).and_then(|(set, rule)| self.instance(set, rule)).or_else(|| {
            let ops = if self.rng.u8(..8) == 0 { Op::ALL } else { COMMON };
            let op = *self.rng.choice(ops).unwrap();
            let is_scalar = op.info().operands.iter().chain([&op.info().result]).all(|ty| !ty.is_vector());
            let shared = Shape::vector(self.pick_bits(op.info().sizes()), self.pick_lanes());
            (op.info().has_meaning() && (is_scalar || self.style.vectors)).then(|| self.instruction(op, shared))
        });
        self.visible.extend(made);
    }

    /// Makes `size` expressions, and sends most of the values that nothing reads to outputs.
    fn region(&mut self, size: usize, depth: u32) {
        let first = self.visible.len();
        for _ in 0..size {
            match self.rng.u8(..if self.style.control_flow && depth < 3 { 24 } else { 20 }) {
                0 => self.opaque(),
                20 | 21 => self.branches(size.min(16) / 4, depth),
                22 => self.counted_loop(size.min(16) / 3, depth),
                _ => self.expression(),
            }
        }
        for index in first..self.visible.len() {
            if !self.visible[index].is_read && self.rng.u8(..8) != 0 {
                self.output(self.visible[index]);
            }
        }
    }

    fn any_shape(&mut self) -> Shape {
        Shape::vector(self.pick_bits(Sizes::ALL), self.pick_lanes())
    }

    fn opaque(&mut self) {
        let shape = self.any_shape();
        let operand = self.operand(Some(Kind::Uint), shape).operand;
        let result = match self.rng.u8(..3) {
            0 => self.builder.effect("store", None, &[operand]),
            1 => self.builder.effect("atomic", Some(shape), &[operand]),
            _ => Some(self.builder.opaque("load", shape, &[operand])),
        };
        result.map(|operand| self.remember(operand, false));
    }

    /// A value for a phi.
    fn incoming(&mut self, is_float: bool, shape: Shape) -> (nir_core::Block, nir_core::Value) {
        let operand = self.operand(Some(if is_float { Kind::Float } else { Kind::Uint }), shape).operand;
        (self.builder.current_block(), self.builder.unswizzled(operand).value)
    }

    fn branches(&mut self, size: usize, depth: u32) {
        let [taken, other, join] = [(); 3].map(|()| self.builder.add_block());
        let (condition, shape) = (self.operand(Some(Kind::Bool), Shape::scalar(1)).operand, self.any_shape());
        self.builder.branch(condition, taken, other);
        let (outside, is_float) = (self.visible.len(), shape.bits >= 16 && self.rng.bool());
        // The same seed now and then, for duplicates in blocks that do not dominate each other.
        let first_rng = self.rng.clone();
        let incoming = [taken, other].map(|block| {
            if self.rng.u8(..3) == 0 {
                self.rng = first_rng.clone();
                self.rng.u8(..3);
            }
            self.builder.switch_to(block);
            self.region(size, depth + 1);
            let incoming = self.incoming(is_float, shape);
            self.builder.jump(join);
            self.visible.truncate(outside);
            incoming
        });
        self.builder.switch_to(join);
        let phi = self.builder.phi(shape);
        self.builder.set_incoming(phi.value, &incoming);
        self.remember(phi, is_float);
    }

    fn counted_loop(&mut self, size: usize, depth: u32) {
        let [body, exit] = [(); 2].map(|()| self.builder.add_block());
        let shape = self.any_shape();
        let is_float = shape.bits >= 16 && self.rng.bool();
        let (start, zero) = (self.incoming(is_float, shape), self.builder.constant(32, &[0]));
        self.builder.jump(body);
        self.builder.switch_to(body);
        let (counter, carried) = (self.builder.phi(Shape::scalar(32)), self.builder.phi(shape));
        self.remember(counter, false);
        self.remember(carried, is_float);
        self.region(size, depth + 1);
        let mut again = self.incoming(is_float, shape);
        if self.rng.u8(..3) == 0 {
            let ones =
                self.builder.constant(shape.bits, &vec![rules_runtime::internal::mask(shape.bits); shape.lanes.into()]);
            again.1 = self.builder.op(Op::iand, &[carried, ones]).value;
        }
        let (one, turns) = (self.builder.constant(32, &[1]), self.builder.constant(32, &[3]));
        let next = self.builder.op(Op::iadd, &[counter, one]);
        let more = self.builder.op(Op::ult, &[next, turns]);
        self.builder.branch(more, body, exit);
        self.builder.set_incoming(counter.value, &[(start.0, zero.value), (again.0, next.value)]);
        self.builder.set_incoming(carried.value, &[start, again]);
        self.builder.switch_to(exit);
    }
}
