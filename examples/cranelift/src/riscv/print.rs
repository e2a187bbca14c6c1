//! An allocated function as text for the GNU assembler, which lengthens the branches that need it.
//!
//! A trap is a jump to the end of the function, where `t6` gets the trap's code before an illegal instruction.

use std::collections::BTreeSet;
use std::fmt::{Display, Write};

use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::ir::{self, ArgumentPurpose, ExternalName, Function, GlobalValueData, TrapCode};
use regalloc2::{Allocation, Block, Edit, Function as _, Inst, InstOrEdit, Output, PRegSet};
use rules_runtime::{MachineOperand, Register};

use super::code::{Code, Frame, Kind, Place, part};
use super::convention::{self, CALLEE_SAVED, IN_REGISTERS, NAMES, STACK_ALIGNMENT, WORD, stack_argument};
use super::{Assembly, Unsupported};
use crate::rules::Selection;
use crate::rules::rv64::{Op, Target};

/// The greatest immediate of 12 bits.
const MAX_IMMEDIATE: i64 = 2047;

/// The symbol for a function's name: `sum` for `%sum`, and `u0.7` for `u0:7`.
pub fn symbol(name: impl Display) -> String {
    let name = name.to_string();
    let name =
        name.strip_prefix('%').unwrap_or(&name).replace(|it: char| !it.is_ascii_alphanumeric() && it != '_', ".");
    if name.starts_with(|it: char| it.is_ascii_alphabetic() || it == '_') { name } else { format!("${name}") }
}

struct Printer<'a> {
    function: &'a Function,
    code: &'a Code,
    allocation: &'a Output,
    selection: &'a Selection<Target>,
    symbol: String,
    /// The registers at the top of the frame.
    saved: Vec<&'static str>,
    frame_bytes: u32,
    /// For each block, the first from there on that does more than jump.
    targets: Vec<Block>,
    traps: BTreeSet<u64>,
    assembly: Assembly,
}

pub fn function(
    function: &Function,
    code: &Code,
    allocation: &Output,
    selection: &Selection<Target>,
) -> Result<Assembly, Unsupported> {
    let moved = allocation.edits.iter().map(|(_, Edit::Move { to, .. })| to);
    let mut used = PRegSet::empty();
    allocation.allocs.iter().chain(moved).filter_map(|it| it.as_reg()).for_each(|register| used.add(register));
    used.intersect_from(CALLEE_SAVED);
    let calls = code.instructions.iter().any(|it| matches!(it.kind, Kind::Call(_)));
    let saved = Vec::from_iter(calls.then_some("ra").into_iter().chain(used.into_iter().map(|it| NAMES[it.hw_enc()])));
    let words = (allocation.num_spillslots + saved.len()) as u32;
    let mut printer = Printer {
        function,
        code,
        allocation,
        selection,
        symbol: symbol(&function.name),
        saved,
        frame_bytes: (code.slot_bytes + WORD * words).next_multiple_of(STACK_ALIGNMENT),
        targets: thread_jumps(code, allocation),
        traps: BTreeSet::new(),
        assembly: Assembly { text: String::new(), references: Vec::new() },
    };
    printer.all()?;
    Ok(printer.assembly)
}

fn thread_jumps(code: &Code, allocation: &Output) -> Vec<Block> {
    let is_empty = |block: Block| {
        let first = allocation.block_insts_and_edits(code, block).next();
        matches!(first, Some(InstOrEdit::Inst(inst)) if matches!(code.instructions[inst.index()].kind, Kind::Jump))
    };
    let (mut targets, mut path) = (vec![None; code.num_blocks()], Vec::new());
    for mut block in (0..code.num_blocks()).map(Block::new) {
        // A block is its own target while it is on the path, which ends a loop of empty blocks.
        while targets[block.index()].is_none() {
            targets[block.index()] = Some(block);
            path.push(block);
            block = if is_empty(block) { code.block_succs(block)[0] } else { block };
        }
        path.drain(..).for_each(|passed| targets[passed.index()] = targets[block.index()]);
    }
    targets.into_iter().flatten().collect()
}

fn name(allocation: Allocation) -> &'static str {
    NAMES[allocation.as_reg().expect("each operand asks for a register").hw_enc()]
}

fn opposite(comparison: Op) -> Op {
    let pairs = [(Op::beq, Op::bne), (Op::blt, Op::bge), (Op::bltu, Op::bgeu)];
    let found = pairs.into_iter().flat_map(|(a, b)| [(a, b), (b, a)]).find(|&(own, _)| own == comparison);
    found.expect("these are all the forms").1
}

impl Printer<'_> {
    fn line(&mut self, line: impl Display) {
        writeln!(self.assembly.text, "\t{line}").expect("an instruction has its operands");
    }

    fn label(&self, block: Block) -> String {
        format!(".L{}.{}", self.symbol, self.targets[block.index()].index())
    }

    fn all(&mut self) -> Result<(), Unsupported> {
        self.assembly.text = format!("\t.globl {0}\n{0}:\n", self.symbol);
        self.add_to_stack_pointer(-i64::from(self.frame_bytes));
        if let Some(limit) = self.function.stack_limit {
            let (limit, trap) = (self.global(limit)?, self.trap(TrapCode::STACK_OVERFLOW.as_raw().get().into()));
            self.line(format_args!("bltu sp, {limit}, {trap}"));
        }
        self.saved_registers("sd");
        let mut positions = SecondaryMap::new();
        self.function.layout.blocks().zip(0..).for_each(|(block, position)| positions[block] = position);
        let all = (0..self.targets.len()).map(Block::new);
        let mut order = Vec::from_iter(all.filter(|&block| self.targets[block.index()] == block));
        order.sort_by_key(|block| positions[self.code.blocks[block.index()].origin]);
        for (at, &block) in order.iter().enumerate() {
            self.assembly.text += &format!("{}:\n", self.label(block));
            for step in self.allocation.block_insts_and_edits(self.code, block) {
                match step {
                    InstOrEdit::Inst(inst) => self.instruction(inst, block, order.get(at + 1).copied()),
                    InstOrEdit::Edit(&Edit::Move { from, to }) => self.copy(from, to),
                }
            }
        }
        for code in std::mem::take(&mut self.traps) {
            self.assembly.text += &format!("{code}:\n\tli t6, {code}\n\tunimp\n");
        }
        Ok(())
    }

    /// Works out a global value at the entry, and gives its register.
    fn global(&mut self, value: ir::GlobalValue) -> Result<&'static str, Unsupported> {
        let lacking = Unsupported::Feature("stack limits that are not loaded through the context");
        match self.function.global_values[value] {
            GlobalValueData::VMContext => {
                let index = self.function.signature.special_param_index(ArgumentPurpose::VMContext);
                Ok(NAMES[convention::argument(index.filter(|&it| it < IN_REGISTERS).ok_or(lacking)?).hw_enc()])
            }
            GlobalValueData::Load { base, offset, .. } => {
                let base = self.global(base)?;
                self.access("ld", "t5", base, offset.into());
                Ok("t5")
            }
            _ => Err(lacking),
        }
    }

    /// The label of the trap with this code.
    fn trap(&mut self, code: u64) -> String {
        self.traps.insert(code);
        format!("{code}f")
    }

    fn add_to_stack_pointer(&mut self, bytes: i64) {
        match bytes.abs() {
            0 => {}
            1..=MAX_IMMEDIATE => self.line(format_args!("addi sp, sp, {bytes}")),
            _ => self.line(format_args!("li t6, {bytes}; add sp, sp, t6")),
        }
    }

    fn access(&mut self, op: &str, register: &str, base: &str, offset: i64) {
        match offset.abs() {
            0..=MAX_IMMEDIATE => self.line(format_args!("{op} {register}, {offset}({base})")),
            _ => self.line(format_args!("li t6, {offset}; add t6, t6, {base}; {op} {register}, 0(t6)")),
        }
    }

    fn saved_registers(&mut self, op: &str) {
        for index in 0..self.saved.len() {
            self.access(op, self.saved[index], "sp", (self.frame_bytes - WORD * (index as u32 + 1)).into());
        }
    }

    fn copy(&mut self, from: Allocation, to: Allocation) {
        let offset = |slot: regalloc2::SpillSlot| i64::from(self.code.slot_bytes + WORD * slot.index() as u32);
        match (from.as_stack().map(offset), to.as_stack().map(offset)) {
            (Some(offset), _) => self.access("ld", name(to), "sp", offset),
            (_, Some(offset)) => self.access("sd", name(from), "sp", offset),
            _ => self.line(format_args!("mv {}, {}", name(to), name(from))),
        }
    }

    fn reference(&mut self, callee: ir::FuncRef) -> String {
        let own = match &self.function.dfg.ext_funcs[callee].name {
            ExternalName::User(name) => symbol(&self.function.params.user_named_funcs()[*name]),
            other => symbol(other.display(None)),
        };
        self.assembly.references.push(own.clone());
        own
    }

    /// `next` is the block that is printed after this instruction's.
    fn instruction(&mut self, inst: Inst, block: Block, next: Option<Block>) {
        let (code, selection, allocations) = (self.code, self.selection, self.allocation.inst_allocs(inst));
        let own = &code.instructions[inst.index()];
        let (entries, successors) = (part(&code.entries, &own.entries), code.block_succs(block));
        let register = |register: Register<Target>| match code.places[register.index as usize] {
            Place::Fixed(name) => name,
            Place::Virtual(own) => {
                let index = code.inst_operands(inst).iter().position(|operand| operand.vreg() == own);
                name(allocations[index.expect("each register of an instruction is an operand")])
            }
        };
        let first = || name(allocations[0]);
        let offset = |frame, index| {
            i64::from(stack_argument(index) + if let Frame::Caller = frame { self.frame_bytes } else { 0 })
        };
        match (own.kind, entries) {
            (Kind::Machine(Op::trap_if, _), &[ref test @ .., MachineOperand::Immediate(_, code)]) => {
                let trap = self.trap(code);
                self.line(format_args!("{}, {trap}", selection.operand_text(test, register)));
            }
            (Kind::Machine(op, result), _) => self.line(selection.assembly(op, result, entries, register)),
            (Kind::Copy(from), _) => self.line(format_args!("mv {}, {from}", first())),
            (Kind::Entry, _) => {}
            (Kind::Receive(frame, index), _) => self.access("ld", first(), "sp", offset(frame, index)),
            (Kind::Pass(frame, index), _) => self.access("sd", first(), "sp", offset(frame, index)),
            (Kind::Call(None), _) => self.line(format_args!("jalr {}", first())),
            (Kind::Call(Some(callee)), _) => {
                let callee = self.reference(callee);
                self.line(format_args!("call {callee}"));
            }
            (Kind::Address(callee), _) => {
                let callee = self.reference(callee);
                self.line(format_args!("lla {}, {callee}", first()));
            }
            (Kind::Jump, _) => self.jump(successors[0], next),
            (Kind::Branch, &[MachineOperand::Form(test), ref compared @ ..]) => {
                let is_turned = Some(self.targets[successors[0].index()]) == next;
                let (test, taken) = if is_turned { (opposite(test), 1) } else { (test, 0) };
                let (test, label) = (selection.assembly(test, None, compared, register), self.label(successors[taken]));
                self.line(format_args!("{test}, {label}"));
                self.jump(successors[1 - taken], next);
            }
            (Kind::Table, &[MachineOperand::Register(index)]) => {
                let (index, count, default) = (register(index), successors.len() - 1, self.label(successors[0]));
                self.line(format_args!("li t6, {count}; bgeu {index}, t6, {default}"));
                self.line(format_args!("slli t5, {index}, 2; auipc t6, 0; add t6, t6, t5; jr 12(t6)"));
                successors[1..].iter().for_each(|&target| self.jump(target, None));
            }
            (Kind::Branch | Kind::Table, _) => unreachable!("`wants` has named the class"),
            (Kind::Return, _) => {
                self.saved_registers("ld");
                self.add_to_stack_pointer(self.frame_bytes.into());
                self.line("ret");
            }
            (Kind::Trap(code), _) => {
                let trap = self.trap(code.as_raw().get().into());
                self.line(format_args!("j {trap}"));
            }
        }
    }

    fn jump(&mut self, target: Block, next: Option<Block>) {
        if Some(self.targets[target.index()]) != next {
            self.line(format_args!("j {}", self.label(target)));
        }
    }
}
