//! LLVM's assembler takes all that can be printed. It checks mnemonics, modifiers, literals and the constant bus.

use std::collections::BTreeSet;
use std::process::Command;

use nir_rdna2::{Op, Target};
use rules_dsl::internal::model::Machine;
use rules_runtime::internal::ClassKind;
use rules_runtime::{MachineOperand, Register, Target as _};

use crate::support::random::{self, Style};
use crate::{SELECTION, SET, assembly};

/// A listing's instructions, with a real register for each virtual one.
fn with_registers(listing: &str) -> impl Iterator<Item = String> {
    let instructions = listing.lines().map(str::trim).filter(|line| line.starts_with("v_") || line.starts_with("s_"));
    instructions.map(|line| {
        let mut parts = line.split('%');
        let head = parts.next().unwrap().to_owned();
        parts.fold(head, |text, part| {
            let (class, rest) = part.split_at(part.find(|c: char| c.is_ascii_digit()).unwrap());
            let (number, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()));
            match (class, number.parse::<u32>().unwrap() % 100) {
                ("vv", number) => format!("{text}v[{}:{}]{rest}", 2 * number, 2 * number + 1),
                (_, number) => format!("{text}{class}{number}{rest}"),
            }
        })
    })
}

/// What the assembler says is wrong.
fn errors(lines: impl Iterator<Item = String>) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, String::from_iter(lines.map(|line| line + "\n"))).unwrap();
    let mut command = Command::new("llvm-mc-19");
    let output = command.args(["-triple=amdgcn", "-mcpu=gfx1030", "-show-encoding"]).arg(file.path()).output().unwrap();
    assert_eq!(output.status.success(), output.stderr.is_empty());
    String::from_utf8(output.stderr).unwrap()
}

fn machine(op: Op) -> &'static Machine {
    SET.opcodes[SET.targets[0].opcodes[SELECTION.op_name(op)]].machine.as_ref().unwrap()
}

fn register(class: u8, index: u32) -> Register<Target> {
    Register { index, class: Target::__class(class) }
}

/// Each kind of operand that a class takes: registers first, then the constants at the ends of each range, then forms.
fn members(class: u8, index: u32) -> Vec<Vec<MachineOperand<Target>>> {
    let floats = |bits| {
        let numbers = [0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0, 0.5 / std::f64::consts::PI];
        numbers.map(|number| rules_runtime::internal::float::encode(number, bits)).to_vec()
    };
    let plain = SET.targets[0].info.members(class).flat_map(|(own, info)| {
        let constants = match (&info.kind, &*info.name) {
            (ClassKind::Register(_), _) => return vec![MachineOperand::Register(register(own, index))],
            (ClassKind::Operand, _) => vec![],
            (_, "small") => vec![0, -1_i64 as u64, -16_i64 as u64, 64],
            (_, "literal") => vec![65, 0xffef],
            _ => floats(info.bits),
        };
        Vec::from_iter(constants.into_iter().map(|bits| MachineOperand::Immediate(Target::__class(own), bits)))
    });
    let forms = Op::ALL.iter().filter(|&&op| machine(op).is_form && machine(op).result == Some(class)).map(|&op| {
        let operands = machine(op).operands.iter().map(|&class| MachineOperand::Register(register(class, index)));
        Vec::from_iter([MachineOperand::Form(op)].into_iter().chain(operands))
    });
    plain.map(|operand| vec![operand]).chain(forms).collect()
}

#[test]
#[ignore = "needs llvm-mc-19 on the PATH; scripts/test runs it"]
fn each_opcode_is_taken_with_each_pair_of_operands_that_has_one_literal() {
    let mut lines = BTreeSet::new();
    for &op in Op::ALL.iter().filter(|&&op| !machine(op).is_form) {
        let choices = Vec::from_iter(machine(op).operands.iter().zip(1..).map(|(&class, index)| members(class, index)));
        let each = || choices.iter().enumerate().flat_map(|(place, all)| all.iter().map(move |it| (place, it)));
        for (one, other) in each().flat_map(|one| each().map(move |other| (one, other))) {
            let chosen =
                |place: usize| [one, other].iter().find(|it| it.0 == place).map_or(&choices[place][0], |it| it.1);
            let operands = Vec::from_iter((0..choices.len()).flat_map(chosen).copied());
            let literal = |it: &_| {
                if let MachineOperand::Immediate(nir_rdna2::Class::literal, bits) = *it { Some(bits) } else { None }
            };
            if BTreeSet::from_iter(operands.iter().filter_map(literal)).len() < 2 {
                let name = |it: Register<Target>| format!("%{}{}", SELECTION.class_name(it.class), it.index);
                let line = SELECTION.assembly(op, machine(op).result.map(|it| register(it, 0)), &operands, name);
                lines.extend(with_registers(&line.to_string()));
            }
        }
    }
    assert!(lines.len() > 10_000 && lines.contains("v_fma_f32 v0, -|v1|, v2, v3 clamp mul:2"));
    assert_eq!(errors(lines.into_iter()), "");
}

#[test]
#[ignore = "needs llvm-mc-19 on the PATH; scripts/test runs it"]
fn what_is_selected_for_random_functions_is_taken() {
    let style = |seed: u64| Style { rules: (seed.is_multiple_of(2)).then_some(&*SET), ..Style::default() };
    let functions = Vec::from_iter((0..200).map(|seed| random::program(seed, style(seed))));
    // Without the passes, instructions keep several constants.
    let bare = |it| nir_workbench::Assembly::new(it, &SELECTION, &mut rules_runtime::Selector::new()).unwrap().text;
    let text = String::from_iter(functions.iter().map(|function| assembly(function) + &bare(function)));
    assert!(with_registers(&text).count() > 10_000);
    assert_eq!(errors(with_registers(&text)), "");
}

#[test]
#[ignore = "needs llvm-mc-19 on the PATH; scripts/test runs it"]
fn the_assembler_refuses_a_second_literal() {
    assert!(errors(with_registers("v_fma_f32 %v0, 65, 66, %v1")).contains("literal"));
}
