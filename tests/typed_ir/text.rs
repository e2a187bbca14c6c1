//! The command line's own IR must do with a function's text what the driver does with the function.

use std::marker::PhantomData;

use nir_workbench::{Declared, Opcodes, Optimiser};
use rules_dsl::RuleSet;
use rules_dsl::internal::{Interpreter, opcode_like};
use rules_runtime::internal::{Externs, Outline};
use rules_runtime::{Driver, Opcode, Typed};

use crate::ir::{Function, View};

/// The set without the rules that need a function in Rust.
pub fn interpretable(set: &RuleSet, settings: &[String]) -> RuleSet {
    let (mut kept, opcodes) = (set.clone(), Declared::of(set).unwrap());
    let mut alone = set.clone();
    kept.passes[0].rules.retain(|rule| {
        alone.passes[0].rules = vec![rule.clone()];
        Optimiser::interpreting(opcodes, &alone, &[], settings).unwrap().left_out().next().is_none()
    });
    kept
}

/// `set` is [`interpretable`].
pub fn assert_same_from_text<Op: Opcode>(set: &RuleSet, settings: &[String], mut function: Function) {
    let mut typed = Typed::read(View::<Op>(&mut function, PhantomData));
    let (opcodes, text) = (Declared::of(set).unwrap(), Outline::new(&typed, "f", &set.names).to_string());
    let reread = |text: &str| opcodes.parse(text).unwrap_or_else(|error| panic!("{error}\n{text}")).remove(0);
    let mut own = reread(&text);
    assert_eq!(own.to_string(), text);

    let options = set.option_values(settings.iter().map(String::as_str)).unwrap();
    let opcode = |index: usize| opcode_like(&set.opcodes[index].info);
    let pass = Interpreter::over(set, &set.passes[0], &options, Externs::of_conditions(&[]), &opcode).unwrap();
    Driver::new().run(&mut typed, &[pass]).unwrap();
    Optimiser::interpreting(opcodes, set, &[], settings).unwrap().run(&mut Driver::new(), &mut own, None).unwrap();
    // Slots are numbered anew where an input is dropped.
    let without_slots =
        |text: String| text.lines().map(|line| line.split("input").next().unwrap()).collect::<Vec<_>>().join("\n");
    let expected = Outline::new(&typed, "f", &set.names).to_string();
    assert_eq!(without_slots(own.to_string()), without_slots(expected), "{text}");
    assert_eq!(reread(&own.to_string()).to_string(), own.to_string());
}

/// An IR of 8-bit vectors that tells only its dominator tree: the entry, and two blocks below it.
mod vectors {
    use rules_runtime::{Def, Flags, Ir, Layout, Operand, Shape, Swizzle, Value};

    rules_macro::rules! { ir: Program, rules: { opcode copy(a: int) -> int = a opcode neg(a: int) -> int = ("$sub", 0, a) } }

    /// Each instruction with its number of lanes.
    pub struct Program(Vec<(Def<Op>, u8, Vec<Operand>)>);

    impl Ir for Program {
        type Op = Op;

        fn value_count(&self) -> usize {
            self.0.len()
        }

        fn layout(&self, layout: &mut Layout) {
            layout.block(7, 0, (0..3).map(Value));
            layout.block(3, 1, (3..5).map(Value));
            layout.block(5, 1, (5..7).map(Value));
        }

        fn def(&self, value: Value) -> Def<Op> {
            self.0[value.index()].0
        }

        fn shape(&self, value: Value) -> Shape {
            Shape::vector(8, self.0[value.index()].1)
        }

        fn operand_count(&self, value: Value) -> usize {
            self.0[value.index()].2.len()
        }

        fn operand(&self, value: Value, index: usize) -> Operand {
            self.0[value.index()].2[index]
        }

        fn constant(&self, _: Value, lane: u8) -> u64 {
            lane.into()
        }

        fn set_operand(&mut self, _: Value, _: usize, _: Operand) {
            unreachable!("printing changes nothing")
        }

        fn add_op(&mut self, _: Op, _: Shape, _: Flags, _: &[Operand]) -> Value {
            unreachable!("printing changes nothing")
        }

        fn add_constant(&mut self, _: u8, _: &[u64]) -> Value {
            unreachable!("printing changes nothing")
        }

        fn set_block(&mut self, _: u32, _: &[Value]) {
            unreachable!("printing changes nothing")
        }
    }

    #[test]
    fn blocks_and_swizzles_read_back() {
        let whole = |id| Operand::whole(Value(id), 2);
        let program = Program(vec![
            (Def::Opaque, 2, vec![]),
            (Def::Constant, 2, vec![]),
            (Def::Branch, 0, vec![whole(0)]),
            (Def::Effect, 2, vec![whole(1)]),
            (Def::Op(Op::neg), 2, vec![whole(3).then(Swizzle::new(&[1, 0]))]),
            (Def::Phi, 2, vec![whole(0), whole(4)]),
            (Def::Effect, 0, vec![whole(5)]),
        ]);
        let text = rules_test::text(&RULES, &program);
        let expected = "func @f {\nb0:\n  %0:8x2 = input 0\n  %1:8x2 = const 0x0, 0x1\n  branch %0, b1, b2\n\
            b1:\n  %2:8x2 = effect unknown %1\n  %3:8x2 = neg %2.yx\n  return\n\
            b2:\n  %4:8x2 = phi %0, %3\n  output 0, %4\n  return\n}\n";
        assert_eq!(text, expected);
        let set = crate::support::rules("opcode neg(a: int) -> int");
        let read = nir_workbench::Opcodes::parse(nir_workbench::Declared::of(&set).unwrap(), &text).unwrap();
        assert_eq!(read[0].to_string(), text);
    }
}
