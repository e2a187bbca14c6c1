//! Instructions, places and counts as text, for messages. Values are named as `opt --diff` names them; constants are numbers.

use itertools::Itertools;
use nir_core::{Function, Instruction, Ir, Operand, Value};
use rules_dsl::{RuleSet, Span};
use rules_runtime::internal::{AnyOpcode, Kind};
use rules_runtime::internal::{float, signed};

/// The lines of the arithmetic among `values`, such as `%5:32 = fmul %3.x, 0.5`: each once, in the order of their first
/// mention.
pub fn instructions(function: &Function, values: impl Iterator<Item = Value>) -> Vec<String> {
    let line = |value: Value| {
        let Instruction::Op(op) = function.instruction(value) else { return None };
        let typed = function.each_operand(value).zip(op.info().operands.iter());
        let operands = typed.map(|(read, ty)| operand(function, read, ty.kind)).collect_vec();
        Some(function.display_instruction(value, &operands).to_string())
    };
    values.unique().filter_map(line).collect()
}

/// The word for what makes a value: its opcode, `const`, `input` and so on.
pub fn maker(function: &Function, value: Value) -> String {
    match function.instruction(value) {
        Instruction::Op(op) => op.info().name.to_string(),
        Instruction::Constant(_) => "const".to_owned(),
        Instruction::Input(_) => "input".to_owned(),
        Instruction::Phi(_) => "phi".to_owned(),
        Instruction::Opaque(name) | Instruction::Effect(name) => name.to_owned(),
        _ => "opaque".to_owned(),
    }
}

/// An operand that is read as a `kind`.
pub fn operand(function: &Function, read: Operand, kind: Kind) -> String {
    let shape = function.shape(read.value);
    if let Instruction::Constant(lanes) = function.instruction(read.value) {
        let numbers = read.swizzle.lanes().map(|lane| number(lanes[usize::from(lane)], shape.bits, kind)).join(", ");
        return if read.swizzle.count() == 1 { numbers } else { format!("({numbers})") };
    }
    function.display_operand(read).to_string()
}

/// A value that an instruction gives, read as its opcode's result.
pub fn result(function: &Function, value: Value, of: Value) -> String {
    let kind = if let Instruction::Op(op) = function.instruction(of) { op.info().result.kind } else { Kind::Uint };
    operand(function, Operand::whole(value, function.shape(value).lanes), kind)
}

/// One lane of a constant, in the fewest digits that tell it from all others of its size.
pub fn number(lane: u64, bits: u8, kind: Kind) -> String {
    match (kind, bits) {
        (_, 1) => if lane == 0 { "False" } else { "True" }.to_owned(),
        (Kind::Float, 64) => format!("{:?}", f64::from_bits(lane)),
        (Kind::Float, _) => format!("{:?}", float::decode(lane, bits) as f32),
        _ if signed(lane, bits).unsigned_abs() <= 1024 => signed(lane, bits).to_string(),
        _ => format!("{lane:#x}"),
    }
}

/// `file:line`.
pub fn rule_place(set: &RuleSet, span: Span) -> String {
    let location = set.sources.location(span);
    format!("{}:{}", location.path.display(), location.line)
}

/// `1 rule`, `2 rules`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
