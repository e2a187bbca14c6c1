//! `compare`: the rules beside Cranelift's e-graph pass.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use cranelift_codegen::Context;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::{Function, Opcode};
use cranelift_codegen::settings::{self, Configurable, Flags};
use cranelift_rules::Optimiser;

use super::{Status, catch, files, optimise, verify};

/// How many opcodes are listed, of those whose counts differ most.
const LISTED_OPCODES: usize = 12;

const CONSTANTS: [Opcode; 6] =
    [Opcode::Iconst, Opcode::F16const, Opcode::F32const, Opcode::F64const, Opcode::F128const, Opcode::Vconst];

/// The totals of one way to optimise.
#[derive(Default)]
struct Side {
    counts: HashMap<Opcode, usize>,
    time: Duration,
}

impl Side {
    fn add(&mut self, function: &Function) {
        for inst in function.layout.blocks().flat_map(|block| function.layout.block_insts(block)) {
            *self.counts.entry(function.dfg.insts[inst].opcode()).or_default() += 1;
        }
    }

    fn count(&self, opcode: Opcode) -> usize {
        self.counts.get(&opcode).copied().unwrap_or_default()
    }
}

/// Cranelift's passes, with tables that are reused as in a compiler.
pub struct Cranelift {
    pub context: Context,
    pub flags: Flags,
}

impl Cranelift {
    pub fn new() -> Cranelift {
        let mut flags = settings::builder();
        flags.set("opt_level", "speed").and(flags.set("enable_verifier", "false")).expect("Cranelift has these");
        Cranelift { context: Context::new(), flags: Flags::new(flags) }
    }

    /// What `Context::optimize` does before its e-graph pass. Both sides start from this.
    pub fn prepare(&mut self, function: &Function) -> Function {
        let Cranelift { context, flags } = self;
        context.func = function.clone();
        context.flowgraph();
        context.eliminate_unreachable_code(&*flags).expect("only the verifier fails");
        context.remove_constant_phis(&*flags).expect("only the verifier fails");
        context.func.dfg.resolve_all_aliases();
        context.func.clone()
    }

    /// The time includes the flow graph and the dominator tree, as ours does.
    pub fn optimise(&mut self, function: &Function) -> (&Function, Duration) {
        self.context.func = function.clone();
        let start = Instant::now();
        self.context.flowgraph();
        self.context.egraph_pass(&self.flags, &mut ControlPlane::default()).expect("only the verifier fails");
        (&self.context.func, start.elapsed())
    }
}

pub fn run(paths: &[PathBuf], rounds: u32, out: &mut impl Write) -> io::Result<Status> {
    let (mut optimiser, mut cranelift) = (Optimiser::default(), Cranelift::new());
    let [mut before, mut ours, mut theirs, mut both]: [Side; 4] = Default::default();
    let (mut compared, mut left_out) = (0, 0);
    let status = files::for_each(paths, |file| {
        let mut status = Status::Success;
        for entry @ (function, _) in &file.functions {
            if function.layout.entry_block().is_none() || verify(function).is_err() {
                left_out += 1;
                continue;
            }
            let function = cranelift.prepare(function);
            let optimised = match optimise(&mut optimiser, &function) {
                Ok(optimised) => optimised,
                Err(message) => {
                    eprintln!("error: {}: {message}", file.place_of(entry));
                    status = Status::Failure;
                    continue;
                }
            };
            let tried = [("", &function), (" after the rules", &optimised)];
            let panics = |(when, it)| Some((when, catch(|| _ = cranelift.optimise(it)).err()?));
            if let Some((when, panic)) = tried.into_iter().find_map(panics) {
                eprintln!("warning: {}: the e-graph pass panics{when}: {panic}", file.place_of(entry));
                (cranelift, left_out) = (Cranelift::new(), left_out + 1);
                continue;
            }
            compared += 1;
            before.add(&function);
            ours.add(&optimised);
            theirs.add(cranelift.optimise(&function).0);
            both.add(cranelift.optimise(&optimised).0);
            // The sides take turns, so that a busy machine slows both.
            let (mut our_time, mut their_time) = (Duration::MAX, Duration::MAX);
            for _ in 0..rounds {
                let (mut copy, start) = (function.clone(), Instant::now());
                optimiser.run(&mut copy).expect("the rules have settled on it before");
                our_time = our_time.min(start.elapsed());
                their_time = their_time.min(cranelift.optimise(&function).1);
            }
            (ours.time, theirs.time) = (ours.time + our_time, theirs.time + their_time);
        }
        Ok(status)
    })?;
    writeln!(out, "{compared} functions; {left_out} left out, which are empty or which Cranelift rejects\n")?;
    if compared > 0 {
        print([&before, &ours, &theirs, &both], out)?;
    }
    Ok(status)
}

fn print(sides @ [_, ours, theirs, _]: [&Side; 4], out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "{:<22}{:>10}{:>10}{:>10}{:>22}", "", "before", "rules", "e-graph", "rules, then e-graph")?;
    let mut row = |name: &str, count: &dyn Fn(&Side) -> usize| {
        let [before, ours, theirs, both] = sides.map(count);
        writeln!(out, "{name:<22}{before:>10}{ours:>10}{theirs:>10}{both:>22}")
    };
    let total = |side: &Side| side.counts.values().sum::<usize>();
    row("instructions", &total)?;
    row("without constants", &|side| total(side) - CONSTANTS.map(|opcode| side.count(opcode)).iter().sum::<usize>())?;
    let difference = |opcode: Opcode| ours.count(opcode).abs_diff(theirs.count(opcode));
    let mut opcodes: Vec<Opcode> = ours.counts.keys().chain(theirs.counts.keys()).copied().collect();
    opcodes.sort_by_key(|&opcode| (std::cmp::Reverse(difference(opcode)), opcode as u32));
    opcodes.dedup();
    for opcode in opcodes.into_iter().filter(|&opcode| difference(opcode) > 0).take(LISTED_OPCODES) {
        row(&format!("  {opcode}"), &|side| side.count(opcode))?;
    }
    let [ours, theirs] = [ours, theirs].map(|side| side.time.as_secs_f64() * 1e3);
    writeln!(out, "\ntime: rules {ours:.2} ms, e-graph {theirs:.2} ms, ratio {:.2}", ours / theirs)
}
