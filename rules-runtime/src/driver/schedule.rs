//! Writing the result back: each block gets its survivors, with new instructions where those that they replace were.

use super::graph::{Graph, LIVE, SEEN};
use super::{Driver, Run};
use crate::ir::Ir;
use crate::matcher::Matcher;
use crate::operand::Value;

#[derive(Debug, Default)]
pub(super) struct Scratch {
    /// The live new instructions, by position.
    new: Vec<(u32, Value)>,
    block: Vec<Value>,
    stack: Vec<Value>,
}

impl<I: Ir, M: Matcher<I>> Run<'_, I, M> {
    pub(super) fn write_back(&mut self) {
        let Driver { graph, layout, schedule: Scratch { new, block, stack }, .. } = &mut *self.driver;
        let made = (graph.first_new as u32..graph.nodes.len() as u32).map(Value);
        new.extend(made.filter(|&value| graph.has(value, LIVE)).map(|value| (graph.node(value).position, value)));
        new.sort_unstable();
        let mut new = new.drain(..).peekable();
        let mut start = 0;
        for extent in &layout.blocks {
            block.clear();
            for position in start..extent.end {
                while let Some((_, value)) = new.next_if(|&(at, _)| at == position) {
                    stack.push(value);
                    place_after_operands(self.ir, graph, stack, block);
                }
                let original = layout.order[position as usize];
                if graph.has(original, LIVE) {
                    block.push(original);
                }
            }
            self.ir.set_block(extent.id, block);
            start = extent.end;
        }
    }
}

/// New instructions of one position can have been made in any order, so each is preceded by those that it reads.
fn place_after_operands<I: Ir>(ir: &I, graph: &mut Graph, stack: &mut Vec<Value>, block: &mut Vec<Value>) {
    while let Some(&value) = stack.last() {
        let is_unplaced = |value: Value| value.index() >= graph.first_new && !graph.has(value, SEEN);
        let mut operands = ir.each_operand(value).map(|operand| operand.value);
        if let Some(operand) = operands.find(|&operand| is_unplaced(operand)) {
            stack.push(operand);
            continue;
        }
        if is_unplaced(value) {
            block.push(value);
        }
        graph.node_mut(value).marks |= SEEN;
        stack.pop();
    }
}
