//! The rules are proved, the adapter is faithful, and Cranelift itself agrees with the results.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::data_value::DataValue;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I16, I32, I64};
use cranelift_codegen::ir::{AbiParam, Block, Function, InstBuilder, Opcode, Type, UserFuncName, Value};
use cranelift_codegen::settings::{self, Flags};
use cranelift_codegen::verify_function;
use cranelift_interpreter::environment::FunctionStore;
use cranelift_interpreter::interpreter::{Interpreter, InterpreterState};
use cranelift_interpreter::step::ControlFlow;
use cranelift_rules::rules::RULES;
use cranelift_rules::{Adapter, Optimiser};
use fastrand::Rng;

const TYPES: [Type; 8] = [I8, I8, I16, I16, I32, I32, I64, I64];

/// A function from `TYPES` to `TYPES`, with an entry that is still empty.
fn start() -> (Function, Block) {
    let mut function = Function::new();
    function.name = UserFuncName::testcase("f");
    function.signature.params = TYPES.map(AbiParam::new).into();
    function.signature.returns = TYPES.map(AbiParam::new).into();
    let entry = block(&mut function, &TYPES);
    function.layout.append_block(entry);
    (function, entry)
}

fn block(function: &mut Function, parameters: &[Type]) -> Block {
    let block = function.dfg.make_block();
    parameters.iter().for_each(|&ty| _ = function.dfg.append_block_param(block, ty));
    block
}

#[test]
fn every_rule_is_proved() {
    let proofs = rules_test::prove(&RULES);
    assert!(proofs.proved >= 50 && proofs.unproved == 0, "{proofs:?}");
}

#[test]
fn the_adapter_agrees_with_the_interpreter() {
    rules_test::compare(&RULES, || {
        let (mut function, entry) = start();
        let parameters = function.dfg.block_params(entry).to_vec();
        FuncCursor::new(&mut function).at_bottom(entry).ins().return_(&parameters);
        Adapter::new(function)
    });
}

struct Generator<'a> {
    rng: Rng,
    cursor: FuncCursor<'a>,
    /// The values that dominate the cursor.
    values: Vec<Value>,
}

impl Generator<'_> {
    /// Mostly a recent value, so that operands repeat and patterns form.
    fn pick(&mut self, ty: Type) -> Value {
        if self.rng.u8(..5) == 0 {
            let number = [0, 0, 1, 2, 4, u64::MAX, self.rng.u64(..)][self.rng.usize(..7)];
            return self.cursor.ins().iconst(ty, (number & u64::MAX >> (64 - ty.bits())) as i64);
        }
        let fitting = self.values.iter().rev().filter(|&&value| self.cursor.func.dfg.value_type(value) == ty);
        *self.rng.choice(fitting.take(3).collect::<Vec<_>>()).unwrap()
    }

    fn instruction(&mut self) {
        use Opcode::*;
        let [ty, other] = [(); 2].map(|()| TYPES[self.rng.usize(..TYPES.len())]);
        let ([a, b, c], byte, foreign) = ([(); 3].map(|()| self.pick(ty)), self.pick(I8), self.pick(other));
        let binary =
            [Iadd, Isub, Imul, Umulhi, Smulhi, Band, Bor, Bxor, Umin, Umax, Smin, Smax, Ishl, Ushr, Sshr, Rotl, Rotr];
        let (choice, ins) = (self.rng.u8(..16), self.cursor.ins());
        let result = |(inst, dfg): (_, &mut cranelift_codegen::ir::DataFlowGraph)| dfg.first_result(inst);
        self.values.push(match choice {
            0..=2 => result(ins.Unary(self.rng.choice([Ineg, Bnot, Bitrev, Popcnt, Clz, Ctz, Iabs]).unwrap(), ty, a)),
            3 | 4 => ins.icmp(*self.rng.choice(IntCC::all()).unwrap(), a, b),
            5 => ins.select(byte, a, b),
            6 => ins.bitselect(a, b, c),
            7 | 8 if other.bits() < ty.bits() => {
                result(ins.Unary(self.rng.choice([Uextend, Sextend]).unwrap(), ty, foreign))
            }
            7 | 8 if other.bits() > ty.bits() => ins.ireduce(ty, foreign),
            // The rules know none of these: a count of another size, and two results.
            9 => ins.ishl(a, foreign),
            10 => ins.uadd_overflow(a, b).0,
            _ => result(ins.Binary(self.rng.choice(binary).unwrap(), ty, a, b)),
        });
    }

    /// Some instructions, and then a value of each of `TYPES`.
    fn straight_line(&mut self) -> Vec<Value> {
        (0..self.rng.usize(5..40)).for_each(|_| self.instruction());
        TYPES.map(|ty| self.pick(ty)).into()
    }

    fn enter(&mut self, block: Block, dominating: usize) {
        self.cursor.insert_block(block);
        self.values.truncate(dominating);
        self.values.extend(self.cursor.func.dfg.block_params(block));
    }

    fn jump(&mut self, target: Block) {
        let arguments: Vec<_> = self.straight_line().into_iter().map(Into::into).collect();
        self.cursor.ins().jump(target, &arguments);
    }
}

/// A diamond, whose last block is followed by a loop of three turns.
fn random_function(seed: u64) -> Function {
    let (mut function, entry) = start();
    let [left, right, exit] = [(); 3].map(|()| block(&mut function, &[]));
    let (join, head) = (block(&mut function, &TYPES), block(&mut function, &TYPES));
    let turns = function.dfg.append_block_param(head, I32);
    let values = function.dfg.block_params(entry).to_vec();
    let mut generator =
        Generator { rng: Rng::with_seed(seed), cursor: FuncCursor::new(&mut function).at_bottom(entry), values };
    let test = generator.straight_line()[0];
    generator.cursor.ins().brif(test, left, &[], right, &[]);
    let dominating = generator.values.len();
    for side in [left, right] {
        generator.enter(side, dominating);
        generator.jump(join);
    }
    generator.enter(join, dominating);
    let arguments =
        |values: Vec<Value>, last: Value| values.into_iter().chain([last]).map(Into::into).collect::<Vec<_>>();
    let first = arguments(generator.straight_line(), generator.cursor.ins().iconst(I32, 3));
    generator.cursor.ins().jump(head, &first);
    generator.enter(head, usize::MAX);
    let (carried, one) = (generator.straight_line(), generator.cursor.ins().iconst(I32, 1));
    let left_to_go = generator.cursor.ins().isub(turns, one);
    generator.cursor.ins().brif(left_to_go, head, &arguments(carried, left_to_go), exit, &[]);
    generator.enter(exit, usize::MAX);
    let results = generator.straight_line();
    generator.cursor.ins().return_(&results);
    function
}

fn interpret(function: &Function, arguments: &[DataValue]) -> Vec<DataValue> {
    let mut store = FunctionStore::default();
    store.add("%f".to_owned(), function);
    match Interpreter::new(InterpreterState::default().with_function_store(store)).call_by_name("%f", arguments) {
        Ok(ControlFlow::Return(values)) => values.to_vec(),
        other => panic!("{other:?} from\n{function}"),
    }
}

#[test]
fn cranelift_accepts_the_results_and_computes_the_same() {
    let (mut optimiser, flags) = (Optimiser::default(), Flags::new(settings::builder()));
    let mut shifts_made = 0;
    for seed in 0..300 {
        let before = random_function(seed);
        let mut after = before.clone();
        assert!(optimiser.run(&mut after).unwrap());
        assert!(!optimiser.run(&mut after).unwrap());
        for function in [&before, &after] {
            verify_function(function, &flags).unwrap_or_else(|errors| panic!("{errors}\n{before}\n{after}"));
        }
        let insts = after.layout.blocks().flat_map(|block| after.layout.block_insts(block));
        let made = insts.filter(|&inst| !before.dfg.inst_is_valid(inst));
        shifts_made += made.filter(|&inst| after.dfg.insts[inst].opcode() == Opcode::Ishl).count();
        let mut rng = Rng::with_seed(seed);
        for _ in 0..4 {
            let mut draw = |ty: Type| DataValue::from_integer((rng.i64(..) >> rng.u8(..64)).into(), ty).unwrap();
            let arguments = TYPES.map(&mut draw);
            assert_eq!(
                interpret(&before, &arguments),
                interpret(&after, &arguments),
                "{arguments:?}\n{before}\n{after}"
            );
        }
    }
    assert!(shifts_made > 0, "no product became a shift");
}
