//! The order in which the driver visits a function.

use std::ops::Range;

use super::dominators::Dominators;
use super::operand::Value;

/// Collects a function's blocks. An IR tells of all of them through one of the two methods.
///
/// Within a block, each instruction comes after its operands, unless it is a phi.
#[derive(Debug, Default)]
pub struct Layout {
    /// The instructions, each after all that dominate it.
    pub(crate) order: Vec<Value>,
    pub(crate) blocks: Vec<Block>,
    /// The path in the dominator tree to the last block, as indices into `blocks`.
    open: Vec<usize>,
    flow: Flow,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Block {
    pub id: u32,
    /// The position after the block's last instruction.
    pub end: u32,
    /// The position after the last instruction that the block dominates.
    dominated_end: u32,
    /// In the dominator tree.
    depth: u32,
}

/// Blocks whose dominators have yet to be found.
#[derive(Debug, Default)]
struct Flow {
    /// Each block's id, and its parts of `values` and `successors`.
    blocks: Vec<(u32, Range<usize>, Range<usize>)>,
    values: Vec<Value>,
    successors: Vec<u32>,
}

impl Flow {
    /// From the id of a successor to its index in `blocks`.
    fn indices(&self) -> impl Fn(&u32) -> usize + use<> {
        let mut indices: Vec<(u32, usize)> = self.blocks.iter().map(|block| block.0).zip(0..).collect();
        indices.sort_unstable();
        move |id| match indices.binary_search_by_key(id, |&(id, _)| id) {
            Ok(found) => indices[found].1,
            Err(_) => panic!("block {id} is a successor, but is not in the layout"),
        }
    }
}

impl Layout {
    /// Adds a block, with the ids of those that it can jump to. The entry comes first, the others in any order.
    ///
    /// A block that is never reached may read values of those that are, and of such blocks added before it.
    pub fn block_with_successors(
        &mut self,
        id: u32,
        values: impl IntoIterator<Item = Value>,
        successors: impl IntoIterator<Item = u32>,
    ) {
        let flow = &mut self.flow;
        let (first_value, first_successor) = (flow.values.len(), flow.successors.len());
        flow.values.extend(values);
        flow.successors.extend(successors);
        flow.blocks.push((id, first_value..flow.values.len(), first_successor..flow.successors.len()));
    }

    /// Adds a block at `depth` in the dominator tree. Call it in a preorder of that tree, the entry at depth 0.
    ///
    /// This is the quicker way, for an IR that has one block or knows its dominators.
    #[inline]
    pub fn block(&mut self, id: u32, depth: usize, values: impl IntoIterator<Item = Value>) {
        while self.open.len() > depth
            && let Some(closed) = self.open.pop()
        {
            self.blocks[closed].dominated_end = self.order.len() as u32;
        }
        self.order.extend(values);
        let depth = self.open.len() as u32;
        self.open.push(self.blocks.len());
        self.blocks.push(Block { id, end: self.order.len() as u32, dominated_end: u32::MAX, depth });
    }

    /// Forgets all blocks, and takes those that `tell` adds.
    #[inline]
    pub fn fill(&mut self, tell: impl FnOnce(&mut Layout)) {
        self.order.clear();
        self.blocks.clear();
        self.open.clear();
        tell(self);
        if !self.flow.blocks.is_empty() {
            self.order_by_dominance();
        }
    }

    fn order_by_dominance(&mut self) {
        let mut flow = std::mem::take(&mut self.flow);
        let index_of = flow.indices();
        let successors = |block: usize| flow.successors[flow.blocks[block].2.clone()].iter().map(&index_of);
        for &(block, depth) in Dominators::new(flow.blocks.len(), successors).preorder() {
            let (id, values, _) = &flow.blocks[block];
            self.block(*id, depth, flow.values[values.clone()].iter().copied());
        }
        flow.blocks.clear();
        flow.values.clear();
        flow.successors.clear();
        self.flow = flow;
    }

    /// Each block's id and instructions, after those of the blocks that dominate it.
    pub fn blocks(&self) -> impl Iterator<Item = (u32, &[Value])> {
        let starts = [0].into_iter().chain(self.blocks.iter().map(|block| block.end));
        self.blocks.iter().zip(starts).map(|(block, start)| (block.id, &self.order[start as usize..block.end as usize]))
    }

    /// Each block that was added outside [`Layout::fill`], with its instructions and the indices of its successors.
    /// Where those were not told, its children in the dominator tree stand for them.
    pub(super) fn into_graph(self) -> Vec<(Vec<Value>, Vec<usize>)> {
        let (flow, index_of) = (&self.flow, self.flow.indices());
        let told = flow.blocks.iter().map(|(_, values, successors)| {
            (flow.values[values.clone()].to_vec(), flow.successors[successors.clone()].iter().map(&index_of).collect())
        });
        let mut graph: Vec<_> = self.blocks().map(|(_, values)| (values.to_vec(), Vec::new())).chain(told).collect();
        let mut path: Vec<usize> = Vec::new();
        for (index, block) in self.blocks.iter().enumerate() {
            path.truncate(block.depth as usize);
            path.last().into_iter().for_each(|&parent| graph[parent].1.push(index));
            path.push(index);
        }
        graph
    }

    /// Whether every path to position `later` passes position `earlier`.
    #[inline]
    pub(crate) fn dominates(&self, earlier: u32, later: u32) -> bool {
        earlier <= later && later < self.blocks[self.blocks.partition_point(|b| b.end <= earlier)].dominated_end
    }
}
