//! A user's function in the text form, as far as its adapter shows it.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

use super::print::{is_hidden, is_next_result, is_value};
use super::{AnyIr, Def, Keyword, Layout, Printable, Printer, Value};
use crate::semantics::DeclaredNames;

/// An adapter does not name the instructions that the rule file leaves out.
const UNKNOWN: &str = "unknown";

/// Any function, with words for what its adapter does not name. `Display` gives the text form.
///
/// No adapter tells from which block a phi's operand comes, and one that gives only the dominator tree has a jump from
/// each block to those that it dominates. The driver asks for no more, so it does with the text what it does with the IR.
pub struct Outline<'a, I> {
    ir: &'a I,
    name: &'a str,
    names: &'a DeclaredNames,
    /// The instructions and the successors of each block.
    blocks: Vec<(Vec<Value>, Vec<usize>)>,
    /// Where it is not the usual one for the instruction's [`Def`].
    keywords: BTreeMap<Value, Keyword<'a>>,
    is_read: Vec<bool>,
}

impl<'a, I: AnyIr> Outline<'a, I> {
    /// That of `ir`, whose rule file has these `names`.
    pub fn new(ir: &'a I, name: &'a str, names: &'a DeclaredNames) -> Self {
        let mut layout = Layout::default();
        ir.control_flow(&mut layout);
        let (blocks, mut is_read) = (layout.into_graph(), vec![false; ir.value_count()]);
        for operand in blocks.iter().flat_map(|(values, _)| values).flat_map(|&value| ir.each_operand(value)) {
            is_read[operand.value.index()] = true;
        }
        let mut outline = Outline { ir, name, names, blocks, keywords: BTreeMap::new(), is_read };
        outline.name_instructions();
        outline
    }

    fn name_instructions(&mut self) {
        let (ir, mut inputs, mut outputs) = (self.ir, 0, 0);
        let is_typed = ir.dialect().is_typed();
        let mut blocks = std::mem::take(&mut self.blocks);
        for (values, successors) in &mut blocks {
            values.retain(|&value| !is_typed || !is_hidden(ir, value));
            let mut idle = Vec::new();
            for (position, &value) in values.iter().enumerate() {
                let is_last = values[position..].array_windows().all(|&[a, b]| is_next_result(ir, a, b));
                // Unlike an effect, an output leaves memory alone, which is all the same where the function ends.
                let is_output = !self.has_result(value)
                    && if is_typed {
                        position + 1 == values.len() && successors.is_empty()
                    } else {
                        ir.def(value) == Def::Effect
                    };
                let count = ir.operand_count(value) as u32;
                let keyword = match ir.def(value) {
                    Def::Opaque if ir.is_parameter(value) => Keyword::Input(take(&mut inputs, 1)),
                    Def::Branch if is_last && !successors.is_empty() => Keyword::Branch(successors.clone()),
                    Def::Effect if is_output && count == 0 && !is_typed => {
                        idle.push(value);
                        continue;
                    }
                    Def::Effect | Def::Branch if is_output && count > 0 => Keyword::Output(take(&mut outputs, count)),
                    _ => continue,
                };
                self.keywords.insert(value, keyword);
            }
            idle.sort_unstable();
            values.retain(|value| idle.binary_search(value).is_err());
        }
        self.blocks = blocks;
    }
}

/// Takes `count` slots, and gives the first.
fn take(next: &mut u32, count: u32) -> u32 {
    std::mem::replace(next, *next + count)
}

impl<I: AnyIr> Printable for Outline<'_, I> {
    type Ir = I;

    fn ir(&self) -> &I {
        self.ir
    }

    fn name(&self) -> &str {
        self.name
    }

    fn declared_names(&self) -> &DeclaredNames {
        self.names
    }

    fn block_values(&self) -> impl ExactSizeIterator<Item = &[Value]> {
        self.blocks.iter().map(|(values, _)| &values[..])
    }

    fn keyword(&self, value: Value) -> Keyword<'_> {
        self.keywords.get(&value).cloned().unwrap_or_else(|| match self.ir.def(value) {
            Def::Phi => Keyword::Phi(Vec::new()),
            Def::Branch => Keyword::Branch(Vec::new()),
            Def::Effect => Keyword::Effect(UNKNOWN.into()),
            _ => Keyword::Opaque(UNKNOWN.into()),
        })
    }

    fn has_result(&self, value: Value) -> bool {
        match self.ir.def(value) {
            Def::Effect | Def::Branch if !self.ir.dialect().is_typed() => self.is_read[value.index()],
            _ => is_value(self.ir, value),
        }
    }

    fn implied_targets(&self, block: usize) -> &[usize] {
        &self.blocks[block].1
    }
}

impl<I: AnyIr> Display for Outline<'_, I> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Printer::write(self, f)
    }
}
