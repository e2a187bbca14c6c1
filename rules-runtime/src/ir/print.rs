//! The printer of the text form, which `docs/text-form.md` describes.
//!
//! A typed function is printed from the driver's view of it. So this hides the states of memory, writes attributes in
//! square brackets, and joins the results of one instruction on one line.

use std::borrow::Cow;
use std::fmt::{self, Display, Formatter};

use super::{AnyIr, Def, Operand, Swizzle, Value};
use crate::semantics::{AnyOpcode, DeclaredNames, Family, Kind, MAX_LANES, OpInfo, TypeClass, signed};

/// What an instruction is called that is neither an opcode's nor a constant. Blocks are given by number.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Keyword<'a> {
    /// The input in this slot.
    Input(u32),
    /// An output for each operand, from this slot on.
    Output(u32),
    /// A phi, with the block of each operand if those are known.
    Phi(Vec<usize>),
    /// A value of this name, of which nothing is known.
    Opaque(Cow<'a, str>),
    /// An effect of this name.
    Effect(Cow<'a, str>),
    /// A jump to one of these blocks.
    Jump(Vec<usize>),
    /// A choice among these blocks. Without any, it may trap or leave, and does not end its block.
    Branch(Vec<usize>),
}

impl Keyword<'_> {
    /// Whether the text form has a use of its own for a word. An opcode of that name is written with `[]`.
    #[inline]
    pub fn is_reserved(word: &str) -> bool {
        matches!(word, "const" | "input" | "output" | "phi" | "opaque" | "effect" | "jump" | "branch" | "return")
    }

    /// The instruction with these operands, and without its results.
    pub fn with(&self, operands: &[impl Display]) -> impl Display {
        fmt::from_fn(move |f| write_keyword(self, operands.iter(), f))
    }
}

/// A function, with all that the text form shows and the driver need not know.
pub trait Printable {
    /// The driver's view.
    type Ir: AnyIr;

    /// The driver's view of this function.
    fn ir(&self) -> &Self::Ir;

    /// The name, without its `@`.
    fn name(&self) -> &str;

    /// The names of types, attributes and flags.
    fn declared_names(&self) -> &DeclaredNames;

    /// The instructions of each block, the entry first.
    fn block_values(&self) -> impl ExactSizeIterator<Item = &[Value]>;

    /// What an instruction is called that is neither an opcode's nor a constant.
    fn keyword(&self, value: Value) -> Keyword<'_>;

    /// Whether an instruction gives a value of the IR.
    fn has_result(&self, value: Value) -> bool;

    /// Where control goes from a block whose last instruction does not say.
    fn implied_targets(&self, _block: usize) -> &[usize] {
        &[]
    }
}

/// Prints a function, or parts of it.
pub struct Printer<'a, F> {
    function: &'a F,
    /// The number that each value is printed with, unless that is its id.
    numbers: Option<Vec<Option<u32>>>,
}

impl<'a, F: Printable> Printer<'a, F> {
    /// One that names each value by its id.
    pub fn new(function: &'a F) -> Self {
        Printer { function, numbers: None }
    }

    /// One that numbers the values in order.
    pub fn in_order(function: &'a F) -> Self {
        let mut numbers = vec![None; function.ir().value_count()];
        let results = function.block_values().flatten().filter(|&&value| function.has_result(value));
        results.zip(0..).for_each(|(value, number)| numbers[value.index()] = Some(number));
        Printer { function, numbers: Some(numbers) }
    }

    /// What `Display` of a function should do: with `{:#}` each value keeps its id.
    pub fn write(function: &'a F, f: &mut Formatter<'_>) -> fmt::Result {
        if f.alternate() { Printer::new(function) } else { Printer::in_order(function) }.fmt(f)
    }

    fn value(&self, value: Value) -> impl Display {
        let number = self.numbers.as_ref().map_or(Some(value.0), |numbers| *numbers.get(value.index())?);
        fmt::from_fn(move |f| match number {
            Some(number) => write!(f, "%{number}"),
            None => write!(f, "%undefined{}", value.0),
        })
    }

    /// An operand such as `%2.yx`. One that reads all of its value in order has no swizzle.
    pub fn operand(&self, Operand { value, swizzle }: Operand) -> impl Display {
        let is_whole = swizzle == Swizzle::identity(self.function.ir().shape(value).lanes.clamp(1, MAX_LANES as u8));
        fmt::from_fn(move |f| {
            self.value(value).fmt(f)?;
            if is_whole { Ok(()) } else { write!(f, ".{swizzle}") }
        })
    }

    /// The type of a value: `32x2`, or in a typed IR `f32x2`.
    pub fn type_of(&self, value: Value) -> impl Display {
        let ir = self.function.ir();
        fmt::from_fn(move |f| match ir.dialect().is_typed() {
            true => self.function.declared_names().display(ir.value_type(value)).fmt(f),
            false => ir.shape(value).fmt(f),
        })
    }

    /// A constant that stands for an attribute, which is declared to be of this kind.
    pub fn attribute(&self, constant: Value, kind: Kind) -> impl Display {
        let ir = self.function.ir();
        let (number, bits) = (ir.constant(constant, 0), ir.shape(constant).bits);
        let member = match ir.value_type(constant).class() {
            TypeClass::Enum(index) => self.function.declared_names().enums[usize::from(index)].1.get(number as usize),
            _ => None,
        };
        fmt::from_fn(move |f| match (member, kind) {
            (Some(member), _) => f.write_str(member),
            (_, Kind::Int) => signed(number, bits).fmt(f),
            (_, Kind::Uint | Kind::Bool) if number <= u16::MAX.into() => number.fmt(f),
            _ => write!(f, "{number:#x}"),
        })
    }

    /// The operands of an instruction that are values of the IR.
    pub fn shown_operands(&self, value: Value) -> impl Iterator<Item = Operand> {
        let ir = self.function.ir();
        ir.each_operand(value).filter(move |operand| is_value(ir, operand.value))
    }

    /// The instructions of a block as the IR has them, each as the values that stand for it.
    pub fn lines<'v>(&self, block: &'v [Value]) -> impl Iterator<Item = &'v [Value]> {
        let ir = self.function.ir();
        let is_typed = ir.dialect().is_typed();
        let is_joined = move |&a: &Value, &b: &Value| {
            // The unknown state of memory that an effect leaves stands between it and its results.
            is_typed && (is_next_result(ir, a, b) || ir.def(a) == Def::Effect && !is_hidden(ir, a) && is_hidden(ir, b))
        };
        block.chunk_by(is_joined).filter(move |line| !is_typed || !is_hidden(ir, line[0]))
    }

    /// One of those, with `operands` in place of its own, and without indentation or line end.
    pub fn line(&self, line: &[Value], operands: impl Iterator<Item: Display>, f: &mut Formatter<'_>) -> fmt::Result {
        let (ir, value) = (self.function.ir(), line[0]);
        self.results(line, f)?;
        match ir.def(value) {
            Def::Op(op) => {
                let (info, flags) = (op.info(), ir.flags(value));
                if !flags.is_empty() {
                    self.function.declared_names().flag_names(flags).try_for_each(|flag| write!(f, "{flag} "))?;
                }
                f.write_str(info.declared_name())?;
                if info.form.attributes != 0 || Keyword::is_reserved(info.declared_name()) {
                    self.attributes(value, info, f)?;
                }
                items(f, operands)
            }
            Def::Constant => {
                let lanes = (0..ir.shape(value).lanes).map(|lane| -> u128 { ir.word(value, lane).into() });
                list(f, "const", lanes.map(|lane| fmt::from_fn(move |f| write!(f, "{lane:#x}"))))
            }
            _ => write_keyword(&self.function.keyword(value), operands, f),
        }
    }

    fn attributes(&self, value: Value, info: &OpInfo, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str("[")?;
        for index in 0..usize::from(info.form.attributes) {
            let place = info.value_count() + index;
            let attribute = self.attribute(self.function.ir().operand(value, place).value, info.operands[place].kind);
            write!(f, "{}{attribute}", if index == 0 { "" } else { ", " })?;
        }
        f.write_str("]")
    }

    fn results(&self, line: &[Value], f: &mut Formatter<'_>) -> fmt::Result {
        let (ir, mut is_first) = (self.function.ir(), true);
        let mut write = |result: Option<Value>| {
            if !std::mem::take(&mut is_first) {
                f.write_str(", ")?;
            }
            let Some(result) = result else { return f.write_str("_") };
            self.value(result).fmt(f)?;
            f.write_str(":")?;
            self.type_of(result).fmt(f)
        };
        if let Some((_, _, count)) = result_of(ir, line[0]) {
            let has_index = |value: Value, index| result_of(ir, value).is_some_and(|(_, own, _)| own == index);
            (0..count).try_for_each(|index| write(line.iter().copied().find(|&it| has_index(it, index))))?;
        } else {
            line.iter().filter(|&&value| self.function.has_result(value)).try_for_each(|&value| write(Some(value)))?;
        }
        if is_first { Ok(()) } else { f.write_str(" = ") }
    }

    /// Whether an instruction names the blocks that control goes to.
    pub fn ends_block(&self, value: Value) -> bool {
        matches!(self.function.ir().def(value), Def::Effect | Def::Branch)
            && matches!(self.function.keyword(value), Keyword::Jump(to) | Keyword::Branch(to) if !to.is_empty())
    }
}

impl<F: Printable> Display for Printer<'_, F> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let has_labels = self.function.block_values().len() > 1;
        writeln!(f, "func @{} {{", self.function.name())?;
        for (block, values) in self.function.block_values().enumerate() {
            if has_labels {
                writeln!(f, "b{block}:")?;
            }
            let mut last = None;
            for line in self.lines(values) {
                f.write_str("  ")?;
                self.line(line, self.shown_operands(line[0]).map(|operand| self.operand(operand)), f)?;
                f.write_str("\n")?;
                last = Some(line[0]);
            }
            match self.function.implied_targets(block) {
                _ if !has_labels || last.is_some_and(|last| self.ends_block(last)) => {}
                [] => f.write_str("  return\n")?,
                targets => list(f, "  jump", labels(targets)).and_then(|()| f.write_str("\n"))?,
            }
        }
        writeln!(f, "}}")
    }
}

fn write_keyword(keyword: &Keyword<'_>, operands: impl Iterator<Item: Display>, f: &mut Formatter<'_>) -> fmt::Result {
    match keyword {
        Keyword::Input(slot) => write!(f, "input {slot}"),
        Keyword::Output(first) => operands.zip(0..).try_for_each(|(operand, index)| {
            write!(f, "{}output {}, {operand}", if index == 0 { "" } else { "\n  " }, first + index)
        }),
        Keyword::Phi(blocks) if blocks.is_empty() => list(f, "phi", operands),
        Keyword::Phi(blocks) => {
            let pairs = labels(blocks).zip(operands);
            list(f, "phi", pairs.map(|(label, operand)| fmt::from_fn(move |f| write!(f, "{label}: {operand}"))))
        }
        Keyword::Opaque(name) => list(f, format_args!("opaque {name}"), operands),
        Keyword::Effect(name) => list(f, format_args!("effect {name}"), operands),
        Keyword::Jump(targets) => list(f, "jump", labels(targets)),
        Keyword::Branch(targets) => {
            let words = operands.map(|operand| operand.to_string()).chain(labels(targets).map(|it| it.to_string()));
            list(f, "branch", words)
        }
    }
}

fn labels(blocks: &[usize]) -> impl Iterator<Item: Display> {
    blocks.iter().map(|block| fmt::from_fn(move |f| write!(f, "b{block}")))
}

fn list(f: &mut Formatter<'_>, head: impl Display, all: impl Iterator<Item: Display>) -> fmt::Result {
    write!(f, "{head}")?;
    items(f, all)
}

fn items(f: &mut Formatter<'_>, all: impl Iterator<Item: Display>) -> fmt::Result {
    all.enumerate().try_for_each(|(index, item)| {
        f.write_str(if index == 0 { " " } else { ", " })?;
        item.fmt(f)
    })
}

/// Whether the IR itself has the value, and not only the driver.
pub(super) fn is_value<I: AnyIr>(ir: &I, value: Value) -> bool {
    !ir.dialect().is_typed() || ir.value_type(value).class().is_value()
}

/// Whether an instruction of a typed function is only an attribute, an unknown state of memory, or a reader of a state.
pub(super) fn is_hidden<I: AnyIr>(ir: &I, value: Value) -> bool {
    match (ir.def(value), ir.operand_count(value)) {
        (Def::Constant, _) => !is_value(ir, value),
        (Def::Effect, 0) => ir.value_type(value).class() == TypeClass::Memory,
        (Def::Effect, _) => !is_value(ir, ir.operand(value, 0).value),
        _ => false,
    }
}

/// For one result of several: the number of the first one's opcode, its own index, and how many there are.
fn result_of<I: AnyIr>(ir: &I, value: Value) -> Option<(usize, u8, u8)> {
    let Def::Op(op) = ir.def(value) else { return None };
    let Family::Results(index, count) = op.info().form.family else { return None };
    Some((op.number() - usize::from(index), index, count))
}

/// Whether `next` is a further result of the instruction that `value` belongs to.
pub(super) fn is_next_result<I: AnyIr>(ir: &I, value: Value, next: Value) -> bool {
    match (result_of(ir, value), result_of(ir, next)) {
        (Some((family, index, _)), Some((next_family, next_index, _))) => {
            (family, ir.flags(value)) == (next_family, ir.flags(next))
                && index < next_index
                && ir.each_operand(value).eq(ir.each_operand(next))
        }
        // The results of an unknown instruction follow it, and read it.
        _ => ir.def(next) == Def::Opaque && ir.each_operand(next).any(|operand| !is_value(ir, operand.value)),
    }
}
