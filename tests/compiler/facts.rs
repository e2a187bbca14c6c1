//! The analyses against every result that an instruction can have, for each opcode on seeded operands.

use std::cell::Cell;
use std::f64::consts::PI;

use fastrand::Rng;
use nir_core::{Builder, Driver, Flags, Function, Op, Opcode, Operand, Shape};
use rules_dsl::internal::Interpreter;
use rules_runtime::Facts;
use rules_runtime::internal::{AnyOpcode, ExternCondition, Folder, Kind, Role, float, mask};

use crate::support::rules;
use crate::support::values::draw;

thread_local!(static PROBED: Cell<Option<Facts>> = const { Cell::new(None) });

const PROBE: &[ExternCondition<Function>] = &[("probed", |search, operands, _| {
    PROBED.set(Some(search.facts(operands[0])));
    false
})];

/// An instruction each of whose operands is one of two constants, which the analyses cannot tell apart.
struct Case {
    op: Op,
    flags: Flags,
    size: u8,
    /// For each operand, the lanes of both constants.
    operands: Vec<[Vec<u64>; 2]>,
}

impl Case {
    fn draw(rng: &mut Rng, op: Op, flags: Flags, size: u8) -> Case {
        // Few operands that are drawn freely leave the analyses anything to claim.
        let is_small = rng.bool();
        let mut number = |kind: Kind, bits: u8| match kind {
            Kind::Float if is_small => float::encode(rng.f64() * [1.0, 3.0, 300.0, -2.0][rng.usize(..4)], bits),
            Kind::Int | Kind::Uint if is_small => rng.u64(..300) >> rng.u8(..8) & mask(bits),
            _ => draw(rng, kind, bits),
        };
        let operands = op.info().operands.iter().map(|ty| {
            let Shape { bits, lanes } = ty.shape(Shape::scalar(size));
            [(); 2].map(|()| (0..lanes).map(|_| number(ty.kind, bits)).collect())
        });
        Case { op, flags, size, operands: operands.collect() }
    }

    fn result(&self) -> Shape {
        self.op.info().result.shape(Shape::scalar(self.size))
    }

    fn facts(&self, probe: &[Interpreter<'_, Function>]) -> Facts {
        let mut builder = Builder::new("f");
        let operands =
            self.operands.iter().zip(self.op.info().operands.iter()).zip(0..).map(|((choices, ty), slot)| {
                let shape = ty.shape(Shape::scalar(self.size));
                let [a, b] = choices.each_ref().map(|lanes| builder.constant(shape.bits, lanes));
                let condition = builder.input(slot, Shape::vector(1, shape.lanes));
                builder.op(Op::bcsel, &[condition, a, b])
            });
        let operands: Vec<Operand> = operands.collect();
        let result = builder.op_with(self.flags, self.op, &operands);
        let reader = builder.op(Op::andg_ir3, &[result; 3]);
        builder.output(0, reader);
        Driver::new().run(&mut builder.finish().unwrap(), probe).unwrap();
        PROBED.take().unwrap()
    }

    /// The operands for one draw of the choices.
    fn pick(&self, rng: &mut Rng) -> Vec<&[u64]> {
        self.operands.iter().map(|choices| &*choices[rng.usize(..2)]).collect()
    }

    #[track_caller]
    fn assert_allows(&self, facts: Facts, operands: &[&[u64]], value: u64) {
        let (Facts { bits, float: range, .. }, size) = (facts, self.result().bits);
        let number = float::decode(value, size);
        let is_in_range = range.low.total_cmp(&number).is_le()
            && number.total_cmp(&range.high).is_le()
            && (number != 0.0 || range.may_be_zero)
            && (number == number.floor() || !range.is_integral);
        assert!(
            value & bits.ones == bits.ones
                && value & !bits.possible == 0
                && value <= bits.max
                && (size < 16 || if number.is_nan() { range.may_be_nan } else { is_in_range }),
            "{}{:?} at {} bits of {operands:x?} can be {value:#x}, which {facts:?} rules out",
            self.flags,
            self.op,
            self.size,
        );
    }
}

fn with_probe(test: impl FnOnce(&[Interpreter<'_, Function>])) {
    let set = rules("condition probed(x) = extern\n(('andg_ir3', 'a(probed)', b, c), a),");
    test(&[Interpreter::new(&set, &set.passes[0], &set.option_values([]).unwrap(), PROBE).unwrap()]);
}

/// The folder's result is one of the possible ones. So are any bits where it is undefined, and any NaN for its NaN.
#[test]
fn facts_cover_what_is_undefined_and_every_nan() {
    let (mut rng, mut folder) = (Rng::with_seed(1), Folder::default());
    let (mut undefined, mut nans, mut claims) = (0, 0, 0);
    with_probe(|probe| {
        let is_analysed = |op: &&Op| op.info().has_meaning() && op.info().role != Role::Move;
        for &op in Op::ALL.iter().filter(is_analysed) {
            let info = op.info();
            let sizes: Vec<u8> = if info.shared(false, |_| true) { info.sizes().iter().collect() } else { vec![32] };
            for _ in 0..if info.domains.is_empty() { 40 } else { 400 } {
                let flags = info.domains.iter().filter(|_| rng.bool()).fold(Flags::NONE, |all, (flag, _)| all | *flag);
                let size = sizes[rng.usize(..sizes.len())];
                let case = Case::draw(&mut rng, op, flags, size);
                let (facts, Shape { bits, lanes }) = (case.facts(probe), case.result());
                claims += usize::from(facts.bits.max < mask(bits) || !facts.float.may_be_nan);
                for _ in 0..8 {
                    let (operands, lane) = (case.pick(&mut rng), rng.u8(..lanes));
                    let read = |index: usize, lane: u8| operands[index][usize::from(lane) % operands[index].len()];
                    let folded = folder.fold(info, size, lane, read).unwrap();
                    case.assert_allows(facts, &operands, folded);
                    if !folder.is_defined(info, flags, size, lane, read) {
                        undefined += 1;
                        case.assert_allows(facts, &operands, rng.u64(..) & mask(bits));
                    } else if info.result.kind == Kind::Float && float::decode(folded, bits).is_nan() {
                        nans += 1;
                        let other = float::encode(f64::INFINITY, bits) | rng.u64(..) & mask(bits) | 1;
                        case.assert_allows(facts, &operands, other);
                    }
                }
            }
        }
    });
    assert!(undefined > 1000 && nans > 1000 && claims > 1000, "{undefined} undefined, {nans} NaN, {claims} claims");
}

/// The error that Vulkan's table of precision allows at `x` beyond rounding, in units in the last place and as a number.
fn allowed_error(op: Op, size: u8, x: f64) -> (f64, f64) {
    match op {
        Op::fdiv | Op::frcp => (2.5, 0.0),
        Op::frsq => (2.0, 0.0),
        Op::fsqrt => (4.5, 0.0),
        Op::fsin | Op::fcos if x.abs() > PI => (0.0, 100.0),
        Op::fsin | Op::fcos => (0.0, if size == 16 { 2_f64.powi(-7) } else { 2_f64.powi(-11) }),
        _ => (0.0, 0.0),
    }
}

/// Runs each operation in doubles, and tries the floats at both ends of its error. A relaxed one runs in halves.
#[test]
fn facts_cover_the_errors_of_a_gpu() {
    let (mut rng, mut folder, mut tried) = (Rng::with_seed(2), Folder::default(), 0);
    let ops =
        [Op::fadd, Op::fsub, Op::fmul, Op::ffma, Op::fdiv, Op::frcp, Op::fsqrt, Op::frsq, Op::fsin, Op::fcos, Op::fmin];
    with_probe(|probe| {
        for _ in 0..20_000 {
            let op = ops[rng.usize(..ops.len())];
            let (flags, size, runs_at) =
                [(Flags::NONE, 16, 16), (Flags::NONE, 32, 32), (Flags::NONE, 64, 32), (Flags::RELAXED, 32, 16)]
                    [rng.usize(..4)];
            let case = Case::draw(&mut rng, op, flags, size);
            let (facts, operands) = (case.facts(probe), case.pick(&mut rng));
            let narrowed = |number: f64| float::decode(float::encode(number, runs_at), runs_at);
            let read = |index: usize| {
                let number = float::decode(operands[index][0], size);
                if op == Op::fmin && flags == Flags::NONE { number } else { narrowed(number) }
            };
            let exact = f64::from_bits(folder.fold(op.info(), 64, 0, |index, _| read(index).to_bits()).unwrap());
            if op == Op::fmin || !exact.is_finite() || exact == 0.0 {
                case.assert_allows(facts, &operands, float::encode(exact, size));
                continue;
            }
            let below = float::encode(exact.abs(), runs_at) - u64::from(narrowed(exact).abs() > exact.abs());
            let neighbour = |magnitude: u64| float::decode(magnitude, runs_at).copysign(exact);
            let (ulps, absolute) = allowed_error(op, runs_at, read(0));
            let last_place = below.min(float::encode(f64::INFINITY, runs_at) - 2);
            let error = ulps * (neighbour(last_place + 1) - neighbour(last_place)).abs() + absolute;
            // No error is taken to change a sign, but that of a sine.
            let is_allowed = |end: &f64| (end - exact).abs() <= error && (absolute > 0.0 || end * exact > 0.0);
            let ends = [exact - error, exact + error].map(narrowed).into_iter().filter(is_allowed);
            // "Correctly rounded" is either neighbour of the true result.
            for end in ends.chain([below, below + u64::from(neighbour(below) != exact)].map(neighbour)) {
                tried += 1;
                case.assert_allows(facts, &operands, float::encode(end, size));
            }
        }
    });
    assert!(tried > 5000, "{tried}");
}
