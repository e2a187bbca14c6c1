//! Generated selectors on the user's IR, against the interpreter and against the meanings of both sides.

use std::collections::HashMap;
use std::fmt::Write;

use rules_dsl::RuleSet;
use rules_dsl::internal::model::{Rule, SelectBlock};
use rules_dsl::internal::{Interpreter, opcode_like};
use rules_runtime::internal::{AnyIr, AnyOpcode, Declared, Description, Outline, TypeClass, word};
use rules_runtime::{
    Def, Emit, Ir, MachineInstruction, MachineOperand, NoRegister, Opcode, Other, Register, Rules, Selection, Selector,
    Value,
};

use crate::behaviour::{Behaviour, Event, Lane};
use crate::compare::{Blank, PROGRAMS, TRIALS, configurations, input, may_change_results, settings};
use crate::form::in_ssa_form;
use crate::memory::TestMemory;
use crate::simulator::{Simulator, Stop};

#[derive(PartialEq)]
enum Head {
    Machine(u16, Option<Register<Declared>>),
    Other(Option<u32>, Vec<(u32, Register<Declared>)>),
}

/// The instructions of one block.
#[derive(Default, PartialEq)]
struct Code(Vec<(Head, Vec<MachineOperand<Declared>>)>);

impl Emit<Declared> for Code {
    type Error = NoRegister;

    fn block(&mut self, _: u32) {}

    fn instruction(&mut self, instruction: &MachineInstruction<'_, Declared>) {
        self.0.push((Head::Machine(instruction.op, instruction.result), instruction.operands.to_vec()));
    }

    fn other(&mut self, other: &Other<'_, Declared>) -> Result<(), NoRegister> {
        self.0.push((Head::Other(other.instruction, other.results.to_vec()), other.operands.to_vec()));
        Ok(())
    }
}

/// Runs each `select` block on seeded random programs in your IR, under the default options and some random ones.
///
/// `blank` is as for [`compare`](crate::compare), but has only inputs that the targets have registers for.
///
/// # Panics
///
/// - If the generated code and the interpreter select different instructions.
/// - If those can give a result, trap or store as the program could not, by the meanings of the IR's opcodes and the
///   target's, though no inexact rule was chosen. A register's unknown bits are random.
/// - If no program could be selected.
#[track_caller]
pub fn compare_selection<I: AnyIr<Op: Opcode>, B: Blank<I, IS_TYPED>, const IS_TYPED: bool>(
    rules: &Rules<I>,
    blank: impl Fn() -> B,
) {
    let program = |set: &RuleSet, rules: &[Rule], seed: u64| {
        let index = seed as u32 as usize;
        let grow = || blank().__grow(set, rules.get(index % rules.len().max(1)), seed);
        (index < PROGRAMS.max(4 * rules.len())).then(grow).transpose()
    };
    if let Err(failure) = run::<I, B, IS_TYPED>(rules, usize::MAX, &program) {
        panic!("{failure}\n");
    }
}

/// Like [`compare_selection`], on programs of your own, such as what your lowerings leave, and under the default options.
///
/// Each program has one block.
#[track_caller]
pub fn compare_selection_on<I: Ir<Op: Opcode> + Clone>(rules: &Rules<I>, programs: &[I]) {
    let program = |_: &RuleSet, _: &[Rule], seed: u64| Ok(programs.get(seed as usize).cloned());
    if let Err(failure) = run::<I, I, false>(rules, 1, &program) {
        panic!("{failure}\n");
    }
}

/// Gives the program for a block's rules and a seed, whose low half counts from 0, until there are no more.
type Programs<'a, I> = &'a dyn Fn(&RuleSet, &[Rule], u64) -> Result<Option<I>, String>;

fn run<I: AnyIr<Op: Opcode>, B: Blank<I, IS_TYPED>, const IS_TYPED: bool>(
    rules: &Rules<I>,
    most_configurations: usize,
    programs: Programs<'_, I>,
) -> Result<(), String> {
    let (set, compiled) = (&crate::check(rules).into_result()?, Description::of(rules));
    // A prelude's options are for its own rules, unless these test some.
    let has_options = set.options.iter().any(|it| !it.in_prelude) || set.rules().any(|it| it.enabled.is_some());
    let mut outcome = Err("there is no `select` block".to_owned());
    for (configuration, options) in
        (0..).zip(configurations(set)).take(if has_options { most_configurations } else { 1 })
    {
        for (block, generated) in set.selects.iter().zip((compiled.selections)(&options, compiled.code)) {
            let opcode = |index: usize| opcode_like(&set.opcodes[index].info);
            let interpreter = Interpreter::over(set, &block.pass, &options, compiled.externs, &opcode);
            let interpreted = interpreter.map_err(|error| error.render(&set.sources, false))?.into_selection(block);
            let (mut simulator, rules) = (Simulator::of(set.clone(), block.target), &block.pass.rules);
            outcome = Err(String::new());
            for seed in configuration << 32.. {
                let Some(program) = programs(set, rules, seed)? else { break };
                let (mut selector, mut ours, mut theirs) = (Selector::new(), Code::default(), Code::default());
                if let Err(lack) = selector.run(&program, &generated, &mut ours) {
                    outcome = outcome.map_err(|_| format!("no program could be selected: {lack}"));
                    continue;
                }
                outcome = Ok(());
                let is_exact =
                    !selector.covers(&program, &generated).iter().any(|cover| may_change_results(&rules[cover.rule]));
                let failure = match selector.run(&program, &interpreted, &mut theirs) {
                    Ok(_) if ours == theirs && !is_exact => None,
                    Ok(_) if ours == theirs => difference::<I, B, IS_TYPED>(&program, &ours, &mut simulator, seed)?,
                    _ => Some(format!(
                        "the interpreter selects\n{}but the generated code differs",
                        theirs.text(&generated)
                    )),
                };
                if let Some(failure) = failure {
                    return Err(in_context(
                        &failure,
                        block,
                        &ours.text(&generated),
                        Outline::new(&program, "f", &set.names),
                    ) + &settings(set, &options));
                }
            }
            outcome.clone()?;
        }
    }
    outcome
}

fn in_context(failure: &str, block: &SelectBlock, code: &str, program: impl std::fmt::Display) -> String {
    format!("{failure}, as `{}` selects\n{code}The program was\n{program}", block.pass.name)
}

fn difference<I: AnyIr, B: Blank<I, IS_TYPED>, const IS_TYPED: bool>(
    program: &I,
    code: &Code,
    simulator: &mut Simulator,
    seed: u64,
) -> Result<Option<String>, String> {
    let order = in_ssa_form(program)?;
    Ok((0..TRIALS).find_map(|trial| {
        let has_holes = trial + 1 == TRIALS;
        let expected = Behaviour::of(
            program,
            &order,
            &|value, lane| input::<I, B, IS_TYPED>(program, value, lane, seed, trial),
            has_holes,
        );
        simulator.memory = TestMemory::new(has_holes);
        let difference = expected.difference(&code.behaviour(program, &order, &expected, simulator))?;
        Some(format!("a rule, a meaning or the selector is wrong: {difference}"))
    }))
}

impl Code {
    fn text<M>(&self, selection: &Selection<Declared, M>) -> String {
        let name = |register: Register<Declared>| format!("r{}", register.index);
        self.0.iter().fold(String::new(), |mut text, (head, operands)| {
            _ = match head {
                Head::Machine(op, result) => writeln!(text, "  {}", selection.assembly(*op, *result, operands, name)),
                Head::Other(_, results) => {
                    let operands =
                        selection.split(operands).map(|operand| selection.operand_text(operand, name).to_string());
                    let results = Vec::from_iter(results.iter().map(|&(_, register)| name(register)));
                    writeln!(text, "  [{}] = other [{}]", results.join(", "), Vec::from_iter(operands).join(", "))
                }
            };
            text
        })
    }

    /// What no rule covers runs on the values that it has in `expected`.
    fn behaviour(
        &self,
        ir: &impl AnyIr,
        order: &[Value],
        expected: &Behaviour,
        simulator: &mut Simulator,
    ) -> Behaviour {
        let instructions: HashMap<u32, Value> =
            order.iter().rev().filter_map(|&it| Some((ir.origin(it).0?, it))).collect();
        let values: HashMap<u32, Value> = order.iter().filter_map(|&it| Some((ir.origin(it).1?, it))).collect();
        let mut behaviour = Behaviour::default();
        let ending = self.0.iter().try_for_each(|(head, operands)| {
            let (instruction, results) = match head {
                Head::Machine(op, result) => return simulator.run(*op, *result, operands).map_err(Event::from),
                Head::Other(instruction, results) => (instruction.map(|id| instructions[&id]), results),
            };
            match instruction.map(|value| (value, ir.def(value))) {
                Some((value, Def::Effect | Def::Branch)) => {
                    let shown =
                        ir.each_operand(value).filter(|read| TypeClass::of(ir.value_type(read.value)).is_value());
                    let (sizes, mut entries) = (
                        shown.flat_map(|read| read.swizzle.lanes().map(move |_| ir.shape(read.value).bits)),
                        operands.iter(),
                    );
                    let read = sizes.map(|bits| Ok(Lane::Bits(simulator.operand(&mut entries)? & word::mask(bits))));
                    behaviour.reads(read.collect::<Result<_, Stop>>()?, &simulator.memory);
                }
                Some((value, Def::Op(op))) => _ = expected.run(ir, value, op.info(), &mut simulator.memory)?,
                _ => {}
            }
            for lanes in results.chunk_by(|a, b| a.0 == b.0) {
                let value = values[&lanes[0].0];
                for (index, &(_, register)) in lanes.iter().enumerate() {
                    let known = expected.values[value.index()].get(index).and_then(|lane| lane.bits());
                    simulator.hold(register, known.unwrap_or(0), ir.shape(value).bits);
                }
            }
            Ok(())
        });
        behaviour.events.extend(ending.err().map(|end| (end, simulator.memory.changed_bytes())));
        behaviour
    }
}
