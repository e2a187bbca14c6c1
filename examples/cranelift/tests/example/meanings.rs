//! Each declared meaning of RISC-V's instructions against QEMU, on values at the edges.

use cranelift_rules::riscv::Compiler;
use cranelift_rules::riscv::qemu::{self, Call, Ending};
use cranelift_rules::rules::RULES;
use cranelift_rules::rules::rv64::{Class, Op, Target};
use rules_runtime::{MachineOperand, Register};
use rules_test::{Simulator, Stop};

use crate::riscv::options;

type Operands = Vec<MachineOperand<Target>>;

#[rustfmt::skip]
const EDGES: [i64; 18] = [
    0, 1, -1, 7, 31, 32, 63, 64, 0x80, 0x8000, 0x7fff_ffff, 0x8000_0000, 0xffff_ffff, 1 << 32, -1 << 31, i64::MIN, i64::MAX,
    0x0123_4567_89ab_cdef,
];
const ACCESSES: [Op; 11] = [Op::lb, Op::lbu, Op::lh, Op::lhu, Op::lw, Op::lwu, Op::ld, Op::sb, Op::sh, Op::sw, Op::sd];
/// Where the simulator has the word that an access reaches.
const ADDRESS: u64 = 0x1000;
const TRAP: u8 = 5;

/// `a0`, `a1` or the result `a2`.
fn x(index: u32) -> Register<Target> {
    Register { index, class: Class::x }
}

/// Each way to fill in operands. Their registers are `a0` and `a1` in turn.
fn fillings(machine: &Simulator, op: Op) -> Vec<Operands> {
    let mut registers = [0, 1].into_iter().cycle();
    machine.operand_classes::<Target>(op).into_iter().fold(vec![Vec::new()], |all, class| {
        let immediates =
            |values: &[i64]| values.iter().map(|&it| vec![MachineOperand::Immediate(class, it as u64)]).collect();
        let forms = Op::ALL.iter().filter(|&&form| machine.result_class::<Target>(form) == Some(class));
        let choices: Vec<Operands> = match class {
            Class::x | Class::sx | Class::zx => vec![vec![MachineOperand::Register(x(registers.next().unwrap()))]],
            Class::comparison => {
                forms.map(|&it| [vec![MachineOperand::Form(it)], fillings(machine, it).remove(0)].concat()).collect()
            }
            Class::imm12 if op == Op::trap_if => immediates(&[TRAP.into()]),
            Class::imm12 => immediates(&[0, 1, -1, 2047, -2048]),
            Class::imm32 => immediates(&[0, 2048, 0x7fff_f800, i32::MAX.into(), i32::MIN.into()]),
            Class::imm20 => immediates(&[0, 1, 0x7ffff, 0x80000, 0xfffff]),
            Class::imm6 => immediates(&[0, 1, 31, 32, 63]),
            Class::imm5 => immediates(&[0, 1, 31]),
        };
        all.iter().flat_map(|first| choices.iter().map(move |next| [&first[..], next].concat())).collect()
    })
}

/// What `a2` gets from `a0` and `a1`. For an access, the base's argument is the word in memory, and a store gives that back.
fn simulate(machine: &mut Simulator, op: Op, operands: &Operands, arguments: [u64; 2]) -> Ending {
    (0..).zip(arguments).for_each(|(index, bits)| machine.set(x(index), bits.into()));
    let result = machine.result_class::<Target>(op).map(|_| x(2));
    machine.set(x(2), 0);
    let access = access(op, operands);
    if let Some((base, offset)) = access {
        let word = [
            MachineOperand::Register(base),
            MachineOperand::Register(x(3)),
            MachineOperand::Immediate(Class::imm12, 0),
        ];
        machine.set(x(3), ADDRESS.into());
        machine.run(Op::sd, None, &word).unwrap();
        machine.set(base, ADDRESS.wrapping_sub(offset as u64).into());
    }
    match machine.run(op, result, operands) {
        Ok(()) if access.is_some() && result.is_none() => {
            Ending::Returns(vec![u64::from_le_bytes(std::array::from_fn(|at| machine.byte(ADDRESS + at as u64)))])
        }
        Ok(()) => Ending::Returns(vec![machine.get(x(2)) as u64]),
        Err(Stop::Trap) => Ending::Traps(TRAP),
        Err(stop) => panic!("{op:?}: {stop:?}"),
    }
}

fn access(op: Op, operands: &Operands) -> Option<(Register<Target>, i64)> {
    let [.., MachineOperand::Register(base), MachineOperand::Immediate(_, offset)] = operands[..] else { return None };
    ACCESSES.contains(&op).then_some((base, offset as i64))
}

#[test]
#[ignore = "needs QEMU and binutils for RISC-V"]
fn each_meaning_is_what_qemu_computes() {
    let (mut machine, selection) = (Simulator::new(&RULES, "rv64"), options(true).select_lower().unwrap());
    let (mut text, mut calls, mut expected) =
        (Compiler::new(&options(true)).preamble(), Vec::<Call>::new(), Vec::new());
    for &op in Op::ALL {
        let result = machine.result_class::<Target>(op);
        for (number, operands) in
            fillings(&machine, op).iter().enumerate().filter(|_| result != Some(Class::comparison))
        {
            let line =
                selection.assembly(op, result.map(|_| x(2)), operands, |it| format!("a{}", it.index)).to_string();
            let body = match access(op, operands) {
                Some((Register { index, .. }, offset)) => {
                    let read_back = if result.is_none() { "ld a2, 0(sp)" } else { "" };
                    let base = format!("li a{index}, {offset}; sub a{index}, sp, a{index}");
                    format!("addi sp, sp, -16; sd a{index}, 0(sp); {base}; {line}; {read_back}; addi sp, sp, 16")
                }
                None if op == Op::trap_if => format!("{line}f"),
                None => line.clone(),
            };
            text += &format!("{op:?}.{number}: {body}; mv a0, a2; ret\n{TRAP}: li t6, {TRAP}; unimp\n");
            let reads_both = operands.contains(&MachineOperand::Register(x(1)));
            for (a, b) in EDGES
                .iter()
                .flat_map(|&a| EDGES[..if reads_both { EDGES.len() } else { 1 }].iter().map(move |&b| (a, b)))
            {
                // QEMU 7.2 is wrong where a word of zeros has other bits above it. No rule gives it one.
                let a = if op == Op::ctzw { a as i32 as u64 } else { a as u64 };
                calls.push((format!("{op:?}.{number}"), vec![a, b as u64]));
                expected
                    .push((format!("`{line}` of {a:#x}, {b:#x}"), simulate(&mut machine, op, operands, [a, b as u64])));
            }
        }
    }
    assert!(calls.len() > 20_000, "{}", calls.len());
    for (mut ending, (case, declared)) in qemu::run(&text, &calls, 1).unwrap().into_iter().zip(expected) {
        if let Ending::Returns(registers) = &mut ending {
            registers.truncate(1);
        }
        assert_eq!(ending, declared, "{case}");
    }
}
