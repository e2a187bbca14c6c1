//! Writing the result back: each block gets its survivors, with new instructions where those that they replace were.

use super::graph::{Graph, LIVE, SEEN};
use super::{Driver, Run};
use crate::arena;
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
            while let Some((position, value)) = new.next_if(|&(at, _)| at < extent.end) {
                keep_live(graph, &layout.order[start..position as usize], block);
                start = position as usize;
                stack.push(value);
                place_after_operands(self.ir, graph, stack, block);
            }
            keep_live(graph, &layout.order[start..extent.end as usize], block);
            self.ir.set_block(extent.id, block);
            start = extent.end as usize;
        }
    }
}

/// Adds the live ones of `originals` to `block`. Which those are is hard to predict, so no branch depends on it.
#[inline]
fn keep_live(graph: &Graph, originals: &[Value], block: &mut Vec<Value>) {
    let mut length = block.len();
    arena::reserve(block, originals.len());
    block.resize(length + originals.len(), Value(0));
    for &value in originals {
        block[length] = value;
        length += usize::from(graph.has(value, LIVE));
    }
    block.truncate(length);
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
