//! Writing the result back: each block gets its survivors, with new instructions where those that they replace were.

use super::{Driver, Run};
use crate::graph::{Graph, Marks};
use crate::ir::{AnyIr, Value, arena, each_read};
use crate::matching::Matcher;

#[derive(Debug, Default)]
pub(super) struct Scratch {
    /// The live new instructions, by position.
    new: Vec<(u32, Value)>,
    /// One block at a time. It has room for the whole function.
    block: Vec<Value>,
    stack: Vec<Value>,
}

impl<I: AnyIr, M: Matcher<I>> Run<'_, I, M> {
    pub(super) fn write_back(&mut self) {
        let Driver { graph, layout, schedule: Scratch { new, block, stack }, .. } = &mut *self.driver;
        let made = (graph.first_new as u32..graph.values.len() as u32).map(Value);
        new.extend(
            made.filter(|&value| graph.has(value, Marks::LIVE)).map(|value| (graph.info(value).position, value)),
        );
        // They are in two or three sorted runs, which this sort merges.
        new.sort_by_key(|&(position, _)| position);
        let most = layout.order.len() + new.len();
        if block.len() < most {
            *block = vec![Value(0); most + arena::room(most)];
        }
        let mut new = new.drain(..).peekable();
        let mut start = 0;
        for extent in &layout.blocks {
            let mut length = 0;
            while let Some((position, value)) = new.next_if(|&(at, _)| at < extent.end) {
                length = keep_live(graph, &layout.order[start..position as usize], block, length);
                start = position as usize;
                length = place_after_operands(self.ir, graph, value, stack, block, length);
            }
            length = keep_live(graph, &layout.order[start..extent.end as usize], block, length);
            self.ir.set_block(extent.id, &block[..length]);
            start = extent.end as usize;
        }
    }
}

/// Adds the live ones of `originals` to `block[..length]`, and gives the new length. Which those are is hard to predict,
/// so no branch depends on it.
#[inline]
fn keep_live(graph: &Graph, originals: &[Value], block: &mut [Value], mut length: usize) -> usize {
    let values = &graph.values[..];
    for &value in originals {
        block[length] = value;
        length += usize::from(values[value.index()].marks.contains(Marks::LIVE));
    }
    length
}

/// New instructions of one position can have been made in any order, so each is preceded by those that it reads.
#[inline]
fn place_after_operands<I: AnyIr>(
    ir: &I,
    graph: &mut Graph,
    mut value: Value,
    waiting: &mut Vec<Value>,
    block: &mut [Value],
    mut length: usize,
) -> usize {
    loop {
        let is_unplaced = |value: Value| value.index() >= graph.first_new && !graph.has(value, Marks::SEEN);
        let mut first_unplaced = None;
        each_read(ir, value, |_, operand| first_unplaced = first_unplaced.or(is_unplaced(operand).then_some(operand)));
        if let Some(operand) = first_unplaced {
            waiting.push(std::mem::replace(&mut value, operand));
            continue;
        }
        if is_unplaced(value) {
            block[length] = value;
            length += 1;
        }
        graph.info_mut(value).marks |= Marks::SEEN;
        let Some(user) = waiting.pop() else { return length };
        value = user;
    }
}
