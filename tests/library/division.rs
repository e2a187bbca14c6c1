//! `lower_idiv_const`, against the evaluator's own division.

use fastrand::Rng;
use nir_core::{Builder, Function, Op, Shape, evaluate};
use rules_runtime::internal::Kind;
use rules_runtime::internal::mask;

use crate::support::values::draw;
use crate::support::{library_passes, optimised};

const DIVISIONS: [Op; 5] = [Op::udiv, Op::umod, Op::idiv, Op::irem, Op::imod];

/// Checks all five opcodes, with one divisor for each lane.
fn assert_divides(bits: u8, divisors: &[u64], dividends: impl Iterator<Item = u64>) {
    let mut builder = Builder::new("f");
    let dividend = builder.input(0, Shape::vector(bits, divisors.len() as u8));
    let divisor = builder.constant(bits, divisors);
    for (slot, op) in (0..).zip(DIVISIONS) {
        let result = builder.op(op, &[dividend, divisor]);
        builder.output(slot, result);
    }
    let before = builder.finish().unwrap();
    let after = optimised(&before, &library_passes(&["lower_idiv_const"]));
    assert!(after.ops().all(|op| !DIVISIONS.contains(&op)), "{after}");
    for dividend in dividends.map(|dividend| dividend & mask(bits)) {
        let results = |function: &Function| {
            evaluate(function, 1, |_, _, _| dividend).events.into_iter().flat_map(|event| event.lanes)
        };
        for (wanted, got) in results(&before).zip(results(&after)) {
            assert!(
                wanted.is_none() || wanted == got,
                "{dividend:#x} gives {got:x?}, not {wanted:x?}, in\n{before}{after}"
            );
        }
    }
}

/// A reciprocal's error grows with the dividend, and shows first on either side of the last multiple of the divisor.
fn hardest_dividends(bits: u8, divisor: u64) -> impl Iterator<Item = u64> {
    let (all, half) = (mask(bits), 1 << (bits - 1));
    let magnitude = divisor.min(divisor.wrapping_neg() & all).max(1);
    let last_multiples = [all - all % divisor.max(1), half - half % magnitude, (half - 1) - (half - 1) % magnitude];
    let points = last_multiples.into_iter().chain([0, half, divisor]).flat_map(|point| [point, point.wrapping_neg()]);
    points.flat_map(|point| [point.wrapping_sub(1), point, point.wrapping_add(1)])
}

#[test]
fn every_byte_is_divided_by_every_byte() {
    (0..256).for_each(|divisor| assert_divides(8, &[divisor], 0..256));
    (0..2).for_each(|divisor| assert_divides(1, &[divisor], 0..2));
}

#[test]
fn wider_divisors_are_right_on_their_hardest_dividends() {
    let mut rng = Rng::with_seed(0);
    for bits in [16, 32, 64] {
        let near_powers = (0..bits).flat_map(|power| [-1, 0, 1].map(|step| (1_u64 << power).wrapping_add_signed(step)));
        let random: Vec<u64> = (0..60).map(|index| rng.u64(..) >> (64 - bits + index % 2 * rng.u8(..bits))).collect();
        for divisor in
            near_powers.chain(0..30).chain([641, 1000, 6700417]).flat_map(|x| [x, x.wrapping_neg()]).chain(random)
        {
            let divisor = divisor & mask(bits);
            assert_divides(bits, &[divisor], hardest_dividends(bits, divisor));
        }
    }
}

#[test]
fn each_lane_may_have_its_own_divisor() {
    let mut rng = Rng::with_seed(0);
    for bits in [8, 16, 32, 64] {
        for _ in 0..40 {
            let divisors = [(); 4].map(|()| draw(&mut rng, Kind::Int, bits));
            assert_divides(bits, &divisors, divisors.iter().flat_map(|&divisor| hardest_dividends(bits, divisor)));
        }
    }
}

/// Folding a reciprocal makes many short-lived instructions, which the driver must not take for a loop.
#[test]
fn a_function_of_nothing_but_divisions_settles() {
    let mut builder = Builder::new("f");
    let mut value = builder.input(0, Shape::vector(64, 1));
    for index in 0..3000 {
        let divisor = builder.constant(64, &[1_000_000 - index]);
        value = builder.op(Op::imod, &[value, divisor]);
    }
    builder.output(0, value);
    let after = optimised(&builder.finish().unwrap(), &library_passes(&["lower_idiv_const"]));
    assert!(after.ops().all(|op| !DIVISIONS.contains(&op)));
}

#[test]
fn an_unsigned_quotient_takes_two_or_three_instructions() {
    let passes = library_passes(&["lower_idiv_const"]);
    let cost = |divisor| optimised(&crate::expression::function(&format!("(udiv a {divisor})")), &passes).cost();
    assert_eq!([3, 7, 8, 10].map(cost), [2, 3, 1, 2]);
}
