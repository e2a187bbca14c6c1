//! A function of one block as the trait shows it: plain data that can be compared, printed and evaluated.

use std::collections::HashMap;
use std::fmt;

use fastrand::Rng;
use rules_runtime::internal::{Mnemonic, Possible, operand_text};
use rules_runtime::{Def, Flags, Ir, Layout, Opcode, Operand, Shape, Value};

/// An instruction. Its operands name places in the listing.
#[derive(Debug, PartialEq, Eq)]
enum Line<Op> {
    Op(Op, Shape, Flags, Vec<Operand>),
    Constant(Shape, Vec<u64>),
    /// By its id in the IR, which no pass changes. Its shape is that with which it is read.
    Input(Value),
    Effect(Vec<Operand>),
}

#[derive(Debug, PartialEq, Eq)]
pub struct Listing<Op> {
    lines: Vec<Line<Op>>,
    /// Of each line that is read.
    shapes: Vec<Option<Shape>>,
}

/// The id and the instructions of the only block.
pub fn only_block(ir: &impl Ir) -> Result<(u32, Vec<Value>), String> {
    let mut layout = Layout::default();
    layout.fill(|layout| ir.layout(layout));
    match layout.blocks().collect::<Vec<_>>()[..] {
        [(id, values)] => Ok((id, values.to_vec())),
        ref blocks => Err(format!("`layout` gives {} blocks, where the function should have one", blocks.len())),
    }
}

impl<Op: Opcode> Listing<Op> {
    /// Fails if the function is not in SSA form.
    pub fn of<I: Ir<Op = Op>>(ir: &I) -> Result<Self, String> {
        let (mut listing, mut places) = (Listing { lines: Vec::new(), shapes: Vec::new() }, HashMap::new());
        for value in only_block(ir)?.1 {
            if value.index() >= ir.value_count() {
                return Err(format!("`layout` has {value:?}, but `value_count` is {}", ir.value_count()));
            }
            let mut operands = Vec::new();
            for operand in ir.each_operand(value) {
                let Some(&place) = places.get(&operand.value) else {
                    let read = operand.value;
                    let hint = "does it give the order that `set_block` was given?";
                    return Err(format!(
                        "{value:?} reads {read:?}, which `layout` does not have before it; {hint}\n{listing}"
                    ));
                };
                listing.shapes[place] = Some(ir.shape(operand.value));
                operands.push(Operand { value: Value(place as u32), ..operand });
            }
            if places.insert(value, listing.lines.len()).is_some() {
                return Err(format!("`layout` has {value:?} twice"));
            }
            listing.shapes.push(None);
            listing.lines.push(match ir.def(value) {
                Def::Op(op) => Line::Op(op, ir.shape(value), ir.flags(value), operands),
                Def::Constant => {
                    let shape = ir.shape(value);
                    Line::Constant(shape, (0..shape.lanes).map(|lane| ir.constant(value, lane)).collect())
                }
                Def::Effect | Def::Branch => Line::Effect(operands),
                _ => Line::Input(value),
            });
        }
        Ok(listing)
    }

    /// For every lane that effects read, all the results that it can have.
    pub fn possible_results(&self, input: impl Fn(Value, u8, u8) -> u64) -> Vec<Possible> {
        self.run(input, |possible| possible)
    }

    /// For every lane that effects read, one of its results. What is undefined or NaN gets random bits.
    pub fn some_results(&self, input: impl Fn(Value, u8, u8) -> u64, rng: &mut Rng) -> Vec<Possible> {
        self.run(input, |possible| possible.pick(rng.u64(..) >> if rng.bool() { 0 } else { rng.u8(..64) }))
    }

    fn run(&self, input: impl Fn(Value, u8, u8) -> u64, mut narrow: impl FnMut(Possible) -> Possible) -> Vec<Possible> {
        let (mut values, mut seen) = (Vec::<Vec<Possible>>::new(), Vec::new());
        for (line, shape) in self.lines.iter().zip(&self.shapes) {
            let read = |operand: Operand, lane: u8| values[operand.value.index()][operand.swizzle.lane(lane) as usize];
            let lanes = match (line, shape) {
                (Line::Op(op, shape, flags, operands), _) => {
                    let info = op.info();
                    let size = info.shared(None, |index| self.shapes[operands[index].value.index()]);
                    let size = size.unwrap_or(*shape).bits;
                    let lane = |lane| Possible::of(info, *flags, size, lane, |index, at| read(operands[index], at));
                    (0..shape.lanes).map(lane).map(&mut narrow).collect()
                }
                (Line::Constant(shape, lanes), _) => {
                    lanes.iter().map(|&lane| Possible::only(lane, shape.bits)).collect()
                }
                (Line::Input(id), Some(shape)) => {
                    (0..shape.lanes).map(|lane| Possible::only(input(*id, shape.bits, lane), shape.bits)).collect()
                }
                (Line::Input(_), None) => Vec::new(),
                (Line::Effect(operands), _) => {
                    seen.extend(operands.iter().flat_map(|operand| values[operand.value.index()].iter().copied()));
                    Vec::new()
                }
            };
            values.push(lanes);
        }
        seen
    }
}

impl<Op: Opcode> fmt::Display for Listing<Op> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for ((line, &read_as), place) in self.lines.iter().zip(&self.shapes).zip(0..) {
            let (mnemonic, shape, operands) = match line {
                Line::Op(op, shape, flags, reads) => (Mnemonic::Op(*flags, &op.info().name), Some(*shape), &reads[..]),
                Line::Constant(shape, lanes) => (Mnemonic::Constant(lanes), Some(*shape), &[][..]),
                Line::Input(id) => (Mnemonic::Input(id.0), read_as, &[][..]),
                Line::Effect(reads) => (Mnemonic::Effect("use"), None, &reads[..]),
            };
            let operands = operands.iter().map(|&read| operand_text(read, self.shapes[read.value.index()]));
            f.write_str("  ")?;
            mnemonic.write(f, shape.map(|shape| (place, shape)), operands)?;
            f.write_str("\n")?;
        }
        Ok(())
    }
}
