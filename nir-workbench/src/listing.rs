//! Instructions, places and counts as text, for messages. Values are named as `opt --diff` names them; constants are numbers.

use itertools::Itertools;
use rules_dsl::{RuleSet, Span};
use rules_runtime::internal::{AnyIr, AnyOpcode, Keyword, Kind, Printable, Printer, TypeClass, float, signed};
use rules_runtime::{Def, Operand, Value};

/// A function that has a text form.
pub trait Listed: AnyIr + Printable<Ir = Self> {}

impl<F: AnyIr + Printable<Ir = F>> Listed for F {}

/// The lines of the arithmetic among `values`: each once, in the order of their first mention.
pub fn instructions(function: &impl Listed, values: impl Iterator<Item = Value>) -> Vec<String> {
    let arithmetic = values.unique().filter(|&value| matches!(function.def(value), Def::Op(_)));
    arithmetic.map(|value| instruction(function, value)).collect()
}

/// The lines of what a search has matched, given the root last. That alone may be a constant.
pub fn matched(function: &impl Listed, values: impl Iterator<Item = Value>) -> Vec<String> {
    let values = values.collect_vec();
    match values[..] {
        [root] if function.def(root) == Def::Constant => vec![instruction(function, root)],
        _ => instructions(function, values.into_iter()),
    }
}

/// The lines of what a cover stands for, the root last. That alone may be a constant, or have no opcode.
pub fn covered(function: &impl Listed, inner: impl Iterator<Item = Value>, root: Value) -> Vec<String> {
    let mut lines = instructions(function, inner);
    lines.push(instruction(function, root));
    lines
}

/// The line of a constant or of arithmetic, such as `%5:32 = fmul %3.x, 0.5`.
pub fn instruction(function: &impl Listed, value: Value) -> String {
    let types =
        if let Def::Op(op) = function.def(value) { &op.info().operands[..op.info().value_count()] } else { &[] };
    let operands = || function.each_operand(value).zip(types).map(|(read, ty)| operand(function, read, ty.kind));
    std::fmt::from_fn(|f| Printer::new(function).line(&[value], operands(), f)).to_string()
}

/// The word for what makes a value: its opcode, `const`, `input` and so on.
pub fn maker(function: &impl Listed, value: Value) -> String {
    match function.def(value) {
        Def::Op(op) => op.info().name.to_string(),
        Def::Constant => "const".to_owned(),
        _ => match function.keyword(value) {
            Keyword::Input(_) => "input".to_owned(),
            Keyword::Phi(_) => "phi".to_owned(),
            Keyword::Opaque(name) | Keyword::Effect(name) => name.into_owned(),
            _ => "opaque".to_owned(),
        },
    }
}

/// An operand that is read as a `kind`. In a typed function it may be an attribute, or a state of memory.
pub fn operand(function: &impl Listed, read: Operand, kind: Kind) -> String {
    let (ty, printer) = (function.value_type(read.value), Printer::new(function));
    match (function.def(read.value), TypeClass::of(ty)) {
        (_, class) if class.is_attribute() => printer.attribute(read.value, kind).to_string(),
        (Def::Op(_), TypeClass::Memory) => format!("the memory after `{}`", instruction(function, read.value)),
        (_, TypeClass::Memory) => "an unknown state of memory".to_owned(),
        (Def::Op(_), TypeClass::Nothing) => format!("`{}`", instruction(function, read.value)),
        (Def::Constant, _) => {
            let kind = if ty.is_float() { Kind::Float } else { kind };
            let lane = |lane| wide_number(function.word(read.value, lane).into(), ty.bits(), kind);
            let numbers = read.swizzle.lanes().map(lane).join(", ");
            if read.swizzle.count() == 1 { numbers } else { format!("({numbers})") }
        }
        _ => printer.operand(read).to_string(),
    }
}

/// What a message calls an instruction: its value, or its opcode if it gives none.
pub fn name(function: &impl Listed, value: Value) -> String {
    if function.has_result(value) { format!("%{}", value.0) } else { format!("`{}`", maker(function, value)) }
}

/// A value that an instruction gives, read as its opcode's result.
pub fn result(function: &impl Listed, value: Value, of: Value) -> String {
    let kind = if let Def::Op(op) = function.def(of) { op.info().result.kind } else { Kind::Uint };
    operand(function, Operand::whole(value, function.shape(value).lanes), kind)
}

fn wide_number(lane: u128, bits: u8, kind: Kind) -> String {
    match bits {
        ..=64 => number(lane as u64, bits, kind),
        _ if (lane as i128).unsigned_abs() <= LARGEST_DECIMAL.into() => (lane as i128).to_string(),
        _ => format!("{lane:#x}"),
    }
}

/// Larger integers are shown in hex.
const LARGEST_DECIMAL: u64 = 1024;

/// One lane of a constant, in the fewest digits that tell it from all others of its size.
pub fn number(lane: u64, bits: u8, kind: Kind) -> String {
    match (kind, bits) {
        (_, 1) => if lane == 0 { "False" } else { "True" }.to_owned(),
        (Kind::Float, 64) => format!("{:?}", f64::from_bits(lane)),
        (Kind::Float, 16 | 32) => format!("{:?}", float::decode(lane, bits) as f32),
        _ if signed(lane, bits).unsigned_abs() <= LARGEST_DECIMAL => signed(lane, bits).to_string(),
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
