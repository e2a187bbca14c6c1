//! `bench`: our back end for RISC-V beside Cranelift's.

use std::any::Any;
use std::cell::Cell;
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::{Function, UserFuncName};
use cranelift_codegen::isa::{self, OwnedTargetIsa};
use cranelift_codegen::settings::Configurable;
use cranelift_codegen::timing::{self, Pass, Profiler};
use cranelift_rules::riscv::{Compiler, qemu};
use cranelift_rules::rules::Options;

use super::compare::Cranelift;
use super::{Status, catch, files, unreadable, verify};

thread_local! {
    /// When Cranelift last started its pass `vcode_lower`, and when the allocation of registers after it.
    static STARTS: Cell<[Option<Instant>; 2]> = const { Cell::new([None; 2]) };
}

/// Cranelift has no function that only lowers, but it tells a profiler of each pass.
struct Stopwatch;

impl Profiler for Stopwatch {
    fn start_pass(&self, pass: Pass) -> Box<dyn Any> {
        match pass {
            Pass::vcode_lower => STARTS.set([Some(Instant::now()), None]),
            Pass::regalloc => STARTS.set([STARTS.get()[0], Some(Instant::now())]),
            _ => {}
        }
        Box::new(())
    }
}

struct Theirs {
    passes: Cranelift,
    isa: OwnedTargetIsa,
    allocator: regalloc2::Ctx,
}

impl Theirs {
    fn new(options: &Options) -> Theirs {
        let (passes, mut builder) = (Cranelift::new(), isa::lookup_by_name("riscv64").expect("it is compiled in"));
        for (name, has) in [("has_zba", options.has_zba), ("has_zbb", options.has_zbb), ("has_zbs", options.has_zbs)] {
            builder.set(name, &has.to_string()).expect("Cranelift has these");
        }
        let isa = builder.finish(passes.flags.clone()).expect("the settings agree");
        Theirs { passes, isa, allocator: regalloc2::Ctx::default() }
    }

    /// The number of instructions, the time from the function to virtual registers, and that of `vcode_lower` alone.
    fn compile(&mut self, function: &Function) -> Option<(u64, [Duration; 2])> {
        let context = &mut self.passes.context;
        context.func = function.clone();
        let start = Instant::now();
        context.flowgraph();
        let plane = &mut ControlPlane::default();
        let code =
            self.isa.compile_function(&context.func, &context.domtree, &mut self.allocator, false, plane).ok()?;
        let [lowering, end] = STARTS.get();
        Some((code.buffer.data().len() as u64 / 4, [end? - start, end? - lowering?]))
    }
}

pub fn run(paths: &[PathBuf], options: &Options, rounds: u32, out: &mut impl Write) -> io::Result<Status> {
    timing::set_thread_profiler(Box::new(Stopwatch));
    let (mut compiler, mut theirs) = (Compiler::new(options), Theirs::new(options));
    let (mut text, mut compared, mut left_out, mut before, mut their_count) = (compiler.preamble(), 0, 0, 0, 0);
    let mut times = [Duration::ZERO; 3];
    let status = files::for_each(paths, |file| {
        for (function, _) in &file.functions {
            let both = verify(function).and_then(|()| {
                catch(|| {
                    function.layout.entry_block()?;
                    let prepared = theirs.passes.prepare(function);
                    let mut function = theirs.passes.optimise(&prepared).0.clone();
                    // Functions of different files may have one name.
                    function.name = UserFuncName::testcase(format!("compared{compared}"));
                    Some((compiler.compile(&mut function).ok()?, theirs.compile(&function)?.0, function))
                })
                .inspect_err(|_| theirs = Theirs::new(options))
            });
            let Ok(Some((assembly, count, function))) = both else {
                left_out += 1;
                continue;
            };
            before += function.layout.blocks().flat_map(|block| function.layout.block_insts(block)).count();
            (compared, their_count) = (compared + 1, their_count + count);
            text += &assembly.text;
            // The sides take turns, so that a busy machine slows both.
            let mut least = [Duration::MAX; 3];
            for _ in 0..rounds {
                let (mut copy, start) = (function.clone(), Instant::now());
                compiler.select(&mut copy).expect("it was selected before");
                let ours = start.elapsed();
                let [whole, lowering] = theirs.compile(&function).expect("it was compiled before").1;
                least.iter_mut().zip([ours, whole, lowering]).for_each(|(least, time)| *least = time.min(*least));
            }
            times.iter_mut().zip(least).for_each(|(sum, time)| *sum += time);
        }
        Ok(Status::Success)
    })?;
    writeln!(out, "{compared} functions of {before} instructions; {left_out} left out, which either side refuses")?;
    if compared == 0 {
        return Ok(status);
    }
    let count = match qemu::count_instructions(&text) {
        Ok(count) => count,
        Err(error) => return Ok(unreadable(&error.to_string())),
    };
    let [ours, whole, lowering] = times.map(|time| time.as_secs_f64() * 1e3);
    writeln!(
        out,
        "instructions: ours {count}, Cranelift {their_count}, ratio {:.3}",
        count as f64 / their_count as f64
    )?;
    writeln!(out, "selection: ours {ours:.2} ms, Cranelift {whole:.2} ms, ratio {:.2}", ours / whole)?;
    writeln!(out, "against its pass `vcode_lower` alone: {lowering:.2} ms, ratio {:.2}", ours / lowering)?;
    Ok(status)
}
