//! Times the library on shapes of input that make naive optimisers quadratic, at one size and at ten times that, and
//! counts the bytes that the IR and the driver take. `CORPUS=FILE.nir` adds that file's largest function.

use std::alloc::System;
use std::hint::black_box;
use std::time::Instant;

use nir_core::{Builder, Driver, Function, Op, Operand, Pass, Shape};
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

mod commutative {
    nir_core::rules! { file: "benches/commutative.rules" }
}

mod regrouping {
    nir_core::rules! { file: "benches/regrouping.rules" }
}

#[global_allocator]
static HEAP: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

const WORD: Shape = Shape::scalar(32);
const ROUNDS: usize = 3;

/// Adds about `n` instructions over two inputs, and returns the value to send out.
type Make = fn(&mut Builder, [Operand; 2], u32) -> Operand;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut options = nir_core::Options::default();
    options.fuse_ffma = true;
    let (library, commutative) = (options.passes()?, commutative::Options::default().passes()?);
    let regrouping = regrouping::Options::default().passes()?;
    let shapes: [(&str, Make, u32, &[Pass]); 9] = [
        ("one value, many uses", many_uses, 100_000, &library),
        ("chain of adds", adds, 100_000, &library),
        ("chain of constant adds", constant_adds, 100_000, &library),
        ("chain of negations", negations, 100_000, &library),
        ("chain of multiply-adds", multiply_adds, 100_000, &library),
        ("diamonds under a range query", diamonds, 100_000, &library),
        ("regrouping under a range query", regrouped, 100_000, &regrouping),
        ("blocks", blocks, 10_000, &library),
        ("16 commutative operations", near_misses, 10_000, &commutative),
    ];
    for (name, make, n, passes) in shapes {
        let function = build(make, n)?;
        let (small, large) = (seconds(&build(make, n / 10)?, passes)?, seconds(&function, passes)?);
        let (milliseconds, growth, bytes) = (large * 1e3, large / small, bytes_each(&function, passes)?);
        println!("{name:<30} n = {n:<7} {milliseconds:7.2} ms {growth:5.1} times n/10 {bytes:4} bytes an instruction");
    }
    if let Ok(path) = std::env::var("CORPUS") {
        let functions = nir_core::parse(&std::fs::read_to_string(&path)?).map_err(|error| format!("{path}:{error}"))?;
        let largest = functions.iter().max_by_key(|function| function.values().count()).ok_or("it has no function")?;
        let bytes = bytes_each(largest, &nir_core::Options::default().passes()?)?;
        println!("@{}: {} instructions, {bytes} bytes each", largest.name(), largest.values().count());
    }
    Ok(())
}

/// What a copy of the function and a new driver hold after a run, used or not, for each instruction. Neither shrinks.
fn bytes_each(function: &Function, passes: &[Pass]) -> Result<usize, nir_core::RewriteLoop> {
    let region = Region::new(HEAP);
    let (mut driver, mut copy) = (Driver::new(), function.clone());
    driver.run(&mut copy, passes)?;
    let change = region.change();
    Ok((change.bytes_allocated - change.bytes_deallocated) / function.values().count().max(1))
}

fn build(make: Make, n: u32) -> Result<Function, nir_core::VerifyError> {
    let mut builder = Builder::new("shape");
    let inputs = [0, 1].map(|slot| builder.input(slot, WORD));
    let result = make(&mut builder, inputs, n);
    builder.output(0, result);
    builder.finish()
}

fn seconds(function: &Function, passes: &[Pass]) -> Result<f64, nir_core::RewriteLoop> {
    let (mut driver, mut best) = (Driver::new(), f64::INFINITY);
    for _ in 0..ROUNDS {
        let mut copy = function.clone();
        let start = Instant::now();
        black_box(driver.run(&mut copy, passes)?);
        best = best.min(start.elapsed().as_secs_f64());
    }
    Ok(best)
}

fn many_uses(builder: &mut Builder, [x, y]: [Operand; 2], n: u32) -> Operand {
    let product = builder.op(Op::fmul, &[x, y]);
    for slot in 2..n + 2 {
        let addend = builder.input(slot, WORD);
        let sum = builder.op(Op::fadd, &[product, addend]);
        builder.output(slot, sum);
    }
    x
}

fn adds(builder: &mut Builder, [x, y]: [Operand; 2], n: u32) -> Operand {
    (0..n).fold(x, |sum, _| builder.op(Op::iadd, &[sum, y]))
}

fn constant_adds(builder: &mut Builder, [x, _]: [Operand; 2], n: u32) -> Operand {
    (0..n).fold(x, |sum, step| {
        let step = builder.constant(32, &[step.into()]);
        builder.op(Op::iadd, &[sum, step])
    })
}

fn negations(builder: &mut Builder, [x, _]: [Operand; 2], n: u32) -> Operand {
    (0..n).fold(x, |value, _| builder.op(Op::fneg, &[value]))
}

fn multiply_adds(builder: &mut Builder, [x, y]: [Operand; 2], n: u32) -> Operand {
    (0..n / 2).fold(x, |value, _| {
        let product = builder.op(Op::fmul, &[value, y]);
        builder.op(Op::fadd, &[product, x])
    })
}

fn diamonds(builder: &mut Builder, [x, _]: [Operand; 2], n: u32) -> Operand {
    let start = builder.op(Op::fsat, &[x]);
    (0..n / 4).fold(start, |value, _| {
        let sides = [Op::fsqrt, Op::fsin].map(|op| builder.op(op, &[value]));
        let joined = builder.op(Op::fmax, &sides);
        builder.op(Op::fabs, &[joined])
    })
}

/// Each `v * s + v * t` becomes `v * (s + t)`, which moves the range of all that follows it by a rounding.
fn regrouped(builder: &mut Builder, [x, y]: [Operand; 2], n: u32) -> Operand {
    let weights = [(x, 0.3_f32), (y, 0.700_02)].map(|(input, most)| {
        let (unit, most) = (builder.op(Op::fsat, &[input]), builder.constant(32, &[most.to_bits().into()]));
        builder.op(Op::fmin, &[unit, most])
    });
    let start = builder.op(Op::fsat, &[x]);
    let end = (0..n / 3).fold(start, |value, _| {
        let terms = weights.map(|weight| builder.op(Op::fmul, &[value, weight]));
        builder.op(Op::fadd, &terms)
    });
    let limit = builder.constant(32, &[1e9_f32.to_bits().into()]);
    builder.op(Op::fmin, &[end, limit])
}

fn blocks(builder: &mut Builder, [x, y]: [Operand; 2], n: u32) -> Operand {
    (0..n / 3).fold(x, |value, _| {
        let [taken, other, join] = [(); 3].map(|()| builder.add_block());
        let is_less = builder.op(Op::ult, &[value, y]);
        builder.branch(is_less, taken, other);
        let incoming = [(taken, Op::iadd), (other, Op::ixor)].map(|(block, op)| {
            builder.switch_to(block);
            let same_everywhere = builder.op(Op::imul, &[x, y]);
            let next = builder.op(op, &[value, same_everywhere]);
            builder.jump(join);
            (block, next.value)
        });
        builder.switch_to(join);
        let phi = builder.phi(WORD);
        builder.set_incoming(phi.value, &incoming);
        phi
    })
}

/// Every order of operands fits the shape of `commutative.rules`, and only its last check fails.
fn near_misses(builder: &mut Builder, [x, y]: [Operand; 2], n: u32) -> Operand {
    (0..n).fold(x, |chain, slot| {
        let factor = builder.input(slot + 2, WORD);
        let term = builder.op(Op::iand, &[factor, x]);
        let chain = builder.op(Op::ixor, &[term, chain]);
        let difference = builder.op(Op::isub, &[chain, y]);
        builder.output(slot + 2, difference);
        chain
    })
}
