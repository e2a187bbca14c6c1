//! The back end for RISC-V: what it selects, and what that computes under QEMU.

use std::num::NonZero;

use cranelift_codegen::data_value::DataValue;
use cranelift_codegen::ir::{Function, TrapCode, UserFuncName};
use cranelift_interpreter::step::CraneliftTrap;
use cranelift_rules::riscv::Compiler;
use cranelift_rules::riscv::qemu::{self, Ending};
use cranelift_rules::rules::Options;
use fastrand::Rng;

use crate::command::{run, run_on};
use crate::parse;
use crate::random::{draw, interpret, random_function, seeds};

/// With all extensions, or none.
pub fn options(is_extended: bool) -> Options {
    let mut options = Options::default();
    [options.has_zba, options.has_zbb, options.has_zbs] = [is_extended; 3];
    options
}

/// The mnemonics for the body of a function of `v0: i64` and `v1: i32`.
fn mnemonics(body: &str, is_extended: bool) -> Result<String, String> {
    let (slot, body) = (if body.contains("ss0") { "ss0 = explicit_slot 16" } else { "" }, body.replace("; ", "\n"));
    let mut function =
        parse(&format!("function %f(i64, i32) -> i64 {{\n{slot}\nblock0(v0: i64, v1: i32):\n{body}\n}}"));
    let text = Compiler::new(&options(is_extended)).compile(&mut function).map_err(|error| error.to_string())?.text;
    let lines = text.lines().skip(1).filter_map(|line| line.strip_prefix('\t')?.split(' ').next());
    Ok(Vec::from_iter(lines).join(" "))
}

#[test]
fn instructions_are_fused() {
    let indexed =
        "v2 = uextend.i64 v1; v3 = iconst.i32 3; v4 = ishl v2, v3; v5 = iadd v4, v0; v6 = load.i64 v5+8; return v6";
    let branch = "v2 = iconst.i64 0; v3 = icmp slt v0, v2; v4 = uextend.i32 v3; brif v4, block1, block2; \
                  block1:; return v0; block2:; v5 = bnot v0; return v5";
    let slot = "v2 = stack_addr.i64 ss0+4; store v1, v2+4; v3 = load.i32 v2+4; v4 = uextend.i64 v3; return v4";
    for (body, base, extended) in [
        (indexed, "slli srli slli add ld ret", "sh3add.uw ld ret"),
        (branch, "bge ret xori ret", "bge ret xori ret"),
        (slot, "addi sw lwu addi ret", "addi sw lwu addi ret"),
        ("v2 = iconst.i64 0x100_0000_0000; v3 = bor v0, v2; return v3", "li slli or ret", "bseti ret"),
        ("v2 = iadd v1, v1; v3 = sextend.i64 v2; return v3", "addw ret", "addw ret"),
    ] {
        assert_eq!([false, true].map(|is_extended| mnemonics(body, is_extended).unwrap()), [base, extended], "{body}");
    }
}

#[test]
fn what_is_out_of_reach_is_named() {
    for (body, message) in [
        ("v2 = bitcast.f64 v0; v3 = fneg v2; v4 = bitcast.i64 v3; return v4", "no register for a float of 64 bits"),
        ("v2 = uextend.i128 v0; brif v2, block1, block1; block1:; return v0", "no register for a value of 128 bits"),
        ("v2 = load.i64 big v0; return v2", "big-endian"),
        ("fence; return v0", "lacks `fence`"),
    ] {
        assert!(mnemonics(body, true).is_err_and(|error| error.contains(message)), "{body}");
    }
}

/// Calls each function with each list of its arguments, with and without the extensions.
fn agrees_with_the_interpreter(cases: &[(Function, Vec<Vec<DataValue>>)]) -> [usize; 2] {
    let (mut rng, mut calls, mut expected) = (Rng::with_seed(0), Vec::new(), Vec::new());
    for (index, (function, lists)) in cases.iter().enumerate() {
        for arguments in lists {
            let mut under_random_bits = |value: &DataValue| {
                let mut bytes = rng.u64(..).to_le_bytes();
                value.write_to_slice_le(&mut bytes);
                u64::from_le_bytes(bytes)
            };
            calls.push((format!("f{index}"), arguments.iter().map(&mut under_random_bits).collect()));
            expected.push((function, arguments, interpret(function, arguments)));
        }
    }
    for is_extended in [false, true] {
        let mut compiler = Compiler::new(&options(is_extended));
        let text = cases.iter().enumerate().fold(compiler.preamble(), |text, (index, (function, _))| {
            let mut function = Function { name: UserFuncName::testcase(format!("f{index}")), ..function.clone() };
            text + &compiler.compile(&mut function).unwrap_or_else(|error| panic!("{error}\n{function}")).text
        });
        let endings = qemu::run(&text, &calls, cases[0].0.signature.returns.len()).unwrap();
        for (ending, (function, arguments, expected)) in endings.into_iter().zip(&expected) {
            let masks = function.signature.returns.iter().map(|it| u64::MAX >> (64 - it.value_type.bits()));
            let found = match ending {
                Ending::Returns(all) => {
                    Ok(masks.zip(all).map(|(mask, it)| u128::from(it & mask).to_le_bytes()).collect())
                }
                Ending::Traps(code) => {
                    Err(CraneliftTrap::User(TrapCode::from_raw(NonZero::new(code).unwrap())).to_string())
                }
                Ending::Dies(how) => Err(how),
            };
            assert_eq!(found, *expected, "extended: {is_extended}, {arguments:?}\n{function}");
        }
    }
    let returns = expected.iter().filter(|(.., outcome)| outcome.is_ok()).count();
    [returns, expected.len() - returns]
}

#[test]
#[ignore = "needs QEMU and binutils for RISC-V"]
fn random_functions_compute_what_the_interpreter_does() {
    let case = |seed| {
        // With twelve, some arguments and results are on the stack.
        let (function, mut rng) = (random_function(seed, &["i8", "i16", "i32", "i64"].repeat(3)), Rng::with_seed(seed));
        let arguments = |_| function.signature.params.iter().map(|it| draw(&mut rng, it.value_type)).collect();
        let lists = (0..4).map(arguments).collect();
        (function, lists)
    };
    let [returns, traps] = agrees_with_the_interpreter(&Vec::from_iter(seeds(200).map(case)));
    assert!(returns > traps && traps > 0, "{returns} runs return, and {traps} trap");
}

#[test]
#[ignore = "needs QEMU and binutils for RISC-V"]
fn constants_of_any_value_are_built() {
    let case = |shift: u32| {
        let near = [1, -1, 0x7ff, 0x800, 0x7fff_f800, 0x7fff_ffff, 0x0123_4567_89ab_cdef_i64].map(|it| it << shift);
        let values = Vec::from_iter(near.into_iter().flat_map(|it| [it, it.wrapping_sub(1)]));
        let lines =
            String::from_iter(values.iter().enumerate().map(|(at, it)| format!("v{at} = iconst.i64 {it:#x}\n")));
        let names = Vec::from_iter((0..values.len()).map(|at| format!("v{at}"))).join(", ");
        let types = vec!["i64"; values.len()].join(", ");
        (parse(&format!("function %f() -> {types} {{\nblock0:\n{lines}return {names}\n}}")), vec![Vec::new()])
    };
    assert_eq!(agrees_with_the_interpreter(&Vec::from_iter((0..64).map(case))), [64, 0]);
}

#[test]
#[ignore = "needs QEMU and binutils for RISC-V"]
fn calls_tables_and_large_frames_run() {
    for processor in [&[][..], &["--without", "zba,zbb,zbs"]] {
        let (status, out, errors) = run(&[&["test", "--riscv64", "tests/riscv"], processor].concat());
        assert_eq!((status, out.lines().last(), &*errors), (0, Some("14 passed, 0 failed, 0 skipped"), ""), "{out}");
    }
}

#[test]
#[ignore = "needs QEMU and binutils for RISC-V"]
fn a_line_that_is_wrong_traps_crashes_or_hangs_fails_alone() {
    let text = "function %f(i32, i64) -> i64 {
        block0(v0: i32, v1: i64):
            br_table v0, block1, [block2, block3, block4]
        block1:
            return v1
        block2:
            jump block2
        block3:
            v2 = load.i64 v1
            return v2
        block4:
            v3 = udiv v1, v1
            return v3
        }
        ; run: %f(0, 0) == 0
        ; run: %f(1, 0) == 0
        ; run: %f(2, 0) == 0
        ; run: %f(2, 5) == 1
        ; run: %f(3, 5) == 6
        function %limited(i64 vmctx) -> i64 {
            gv0 = vmctx
            stack_limit = gv0
        block0(v0: i64):
            return v0
        }
        ; run: %limited(8) == 8
        ; run: %limited(-1) == -1
        function %float(f32) -> f32 {
        block0(v0: f32):
            return v0
        }
        ; run: %float(0.0) == 0.0";
    let (status, out, _) = run_on(&["test", "--riscv64"], text);
    for message in [
        "15: %f(0, 0): expected == 0, but it runs for more than 2 seconds",
        "16: %f(1, 0): expected == 0, but it crashes with a segmentation fault",
        "17: %f(2, 0): expected == 0, but it traps (int_divz)",
        "19: %f(3, 5): expected == 6, but it returns 5",
        "but it traps (stk_ovf)",
        "1 skipped: the target has no register for a float of 32 bits",
    ] {
        assert!(out.contains(message), "{message}\n{out}");
    }
    assert_eq!((status, out.lines().last()), (1, Some("2 passed, 5 failed, 1 skipped")));
}

#[test]
#[ignore = "needs QEMU and binutils for RISC-V"]
fn asm_prints_what_the_assembler_takes_and_bench_counts() {
    let (status, out, errors) = run(&["asm", "tests/riscv"]);
    assert_eq!((status, &*errors), (0, ""));
    let endings = qemu::run(&out, &[("factorial".to_owned(), vec![5])], 1).unwrap();
    assert!(matches!(&endings[..], [Ending::Returns(registers)] if registers[0] == 120), "{endings:?}");
    let text = "function %f(i64) -> i64 {\nblock0(v0: i64):\nv1 = imul v0, v0\nreturn v1\n}";
    let (status, out, _) = run_on(&["bench"], text);
    assert!(status == 0 && out.contains("instructions: ours 2, Cranelift 2"), "{out}");
    let (status, _, errors) = run_on(&["asm"], &text.replace("i64", "i128"));
    assert!(status == 1 && errors.contains("file.clif:1: %f: the target has no register"), "{errors}");
}
