//! The declared meanings give the values that AMD documents, and selection makes up for what they flush.

use nir_rdna2::{Class, Op, Target};
use rules_runtime::{Emit, MachineInstruction, MachineOperand, NoRegister, Other, Register, Selector};
use rules_test::Simulator;

use crate::{SELECTION, lowered, support};

fn simulator() -> Simulator {
    Simulator::new(&nir_rdna2::RULES, "rdna2")
}

#[test]
fn each_documented_value_is_that_of_the_meaning() {
    let mut simulator = simulator();
    let hex = |word: &str| u128::from_str_radix(word, 16).unwrap();
    for line in include_str!("meanings.txt").lines().filter(|line| line.starts_with("v_")) {
        let (instruction, expected) = line.split_once(" = ").unwrap();
        let mut words = instruction.split(' ');
        let name = words.next().unwrap();
        let op = *Op::ALL.iter().find(|&&op| SELECTION.op_name(op) == name).unwrap();
        let operands = Vec::from_iter((1..).zip(simulator.operand_classes::<Target>(op)).map(|(index, class)| {
            if class == Class::modifier {
                return MachineOperand::Form(Op::plain);
            }
            // A pair holds any source, and the opcode reads as many of its bits as it needs.
            let register = Register::<Target> { index, class: Class::vv };
            simulator.set(register, hex(words.next().unwrap()));
            MachineOperand::Register(register)
        }));
        let result = Register::<Target> { index: 0, class: simulator.result_class::<Target>(op).unwrap() };
        simulator.run(op, Some(result), &operands).unwrap();

        let is_half = name.trim_end_matches("_clamp").ends_with("16");
        let bits = if is_half { simulator.get(result) & 0xffff } else { simulator.get(result) };
        match expected {
            "nan" if is_half => assert!(bits & 0x7fff > 0x7c00, "{line}: {bits:x}"),
            "nan" => assert!(f32::from_bits(bits as u32).is_nan(), "{line}: {bits:x}"),
            _ => assert_eq!(format!("{bits:x}"), expected, "{line}"),
        }
    }
}

/// Runs a function of one input and one output as it is selected. `value` is the one, and then the other.
struct Run {
    simulator: Simulator,
    value: f32,
}

impl Emit<Target> for Run {
    type Error = NoRegister;

    fn block(&mut self, _: u32) {}

    fn instruction(&mut self, instruction: &MachineInstruction<'_, Target>) {
        self.simulator.run(instruction.op, instruction.result, instruction.operands).unwrap();
    }

    fn other(&mut self, other: &Other<'_, Target>) -> Result<(), NoRegister> {
        match (other.results, other.operands) {
            (&[(_, input)], []) => self.simulator.set(input, self.value.to_bits().into()),
            ([], &[MachineOperand::Register(output)]) => self.value = f32::from_bits(self.simulator.get(output) as u32),
            ([], []) => {}
            _ => panic!("a pseudo-instruction is left"),
        }
        Ok(())
    }
}

#[test]
fn an_exact_root_reciprocal_logarithm_or_power_keeps_subnormals() {
    let subnormals = (0..23).flat_map(|bit| [1 << bit, (2 << bit) - 1]).map(f32::from_bits);
    let give_subnormals = (0..250).flat_map(|step| [125.95 + step as f32 * 0.1, f32::MAX / (1.0 + step as f32 * 0.02)]);
    let others = [0.0, f32::MIN_POSITIVE, 0.3, 1.0, 7.0, f32::INFINITY, f32::NAN];
    let inputs = Vec::from_iter(subnormals.chain(give_subnormals).chain(others).flat_map(|it| [it, -it]));

    let mut run = Run { simulator: simulator(), value: 0.0 };
    for (op, most_ulps) in [("fsqrt", 0), ("frsq", 0), ("frcp", 1), ("flog2", 1), ("fexp2", 2)] {
        for (flags, is_all_exact) in [("exact", false), ("keep_sz", false), ("", true)] {
            let text = format!("func @f {{\n %0:32 = input 0\n %1:32 = {flags} {op} %0\n output 0, %1\n}}");
            let function = support::function(&text);
            let (selected, mut selector) = (lowered(&function), Selector::new().exact(is_all_exact));
            for &input in &inputs {
                let trace = nir_core::evaluate(&function, 1, |_, _, _| input.to_bits().into());
                let expected = f32::from_bits(trace.events[0].lanes[0].unwrap() as u32);
                run.value = input;
                selector.run(&selected, &SELECTION, &mut run).unwrap();
                let is_close = run.value.to_bits().abs_diff(expected.to_bits()) <= most_ulps;
                assert!(is_close || run.value.is_nan() && expected.is_nan(), "{flags} {op} {input:e}: {:e}", run.value);
            }
        }
    }
}
