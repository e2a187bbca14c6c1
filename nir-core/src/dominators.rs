//! The dominator tree, by Lengauer and Tarjan's simple algorithm. The iterative one is quadratic on deep graphs.

use crate::function::{Block, Function};

const NONE: usize = usize::MAX;

/// A block that is never reached counts as a child of the entry.
pub struct Dominators {
    /// The blocks in preorder, with their depths.
    order: Vec<(Block, u32)>,
    /// For each block, the range of `order` that it dominates.
    ranges: Vec<(usize, usize)>,
    reached: Vec<bool>,
}

impl Dominators {
    pub fn new(function: &Function, predecessors: &[Vec<Block>]) -> Dominators {
        let parents = immediate_dominators(function, predecessors);
        let mut children = vec![Vec::new(); parents.len()];
        for block in function.blocks().skip(1) {
            children[parents[block.index()].map_or(0, Block::index)].push(block);
        }
        let (mut order, mut ranges) = (Vec::new(), vec![(0, 0); parents.len()]);
        let mut stack = vec![(Block(0), Some(0))];
        while let Some((block, depth)) = stack.pop() {
            let Some(depth) = depth else {
                ranges[block.index()].1 = order.len();
                continue;
            };
            ranges[block.index()].0 = order.len();
            order.push((block, depth));
            stack.push((block, None));
            stack.extend(children[block.index()].iter().rev().map(|&child| (child, Some(depth + 1))));
        }
        let reached = parents.iter().enumerate().map(|(index, parent)| index == 0 || parent.is_some()).collect();
        Dominators { order, ranges, reached }
    }

    pub fn dominates(&self, a: Block, b: Block) -> bool {
        let (start, end) = self.ranges[a.index()];
        (start..end).contains(&self.ranges[b.index()].0)
    }

    pub fn is_reached(&self, block: Block) -> bool {
        self.reached[block.index()]
    }

    pub fn into_order(self) -> Vec<(Block, u32)> {
        self.order
    }
}

/// All vectors here are indexed by depth-first number.
struct Forest {
    semi: Vec<usize>,
    ancestor: Vec<usize>,
    best: Vec<usize>,
    path: Vec<usize>,
}

impl Forest {
    /// The vertex of least semidominator on the linked path above `vertex`, which it compresses.
    fn evaluate(&mut self, vertex: usize) -> usize {
        let mut at = vertex;
        while self.ancestor[at] != NONE && self.ancestor[self.ancestor[at]] != NONE {
            self.path.push(at);
            at = self.ancestor[at];
        }
        while let Some(below) = self.path.pop() {
            let above = self.ancestor[below];
            if self.semi[self.best[above]] < self.semi[self.best[below]] {
                self.best[below] = self.best[above];
            }
            self.ancestor[below] = self.ancestor[above];
        }
        self.best[vertex]
    }
}

fn immediate_dominators(function: &Function, predecessors: &[Vec<Block>]) -> Vec<Option<Block>> {
    let (mut numbers, mut blocks, mut parents) = (vec![NONE; predecessors.len()], Vec::new(), Vec::new());
    let mut stack = vec![(Block(0), 0)];
    while let Some((block, parent)) = stack.pop() {
        if numbers[block.index()] == NONE {
            numbers[block.index()] = blocks.len();
            stack.extend(function.successors(block).map(|successor| (successor, blocks.len())));
            blocks.push(block);
            parents.push(parent);
        }
    }
    let count = blocks.len();
    let mut forest = Forest {
        semi: (0..count).collect(),
        ancestor: vec![NONE; count],
        best: (0..count).collect(),
        path: Vec::new(),
    };
    let (mut dominator, mut buckets) = (vec![0; count], vec![Vec::new(); count]);
    for vertex in (1..count).rev() {
        let reached = predecessors[blocks[vertex].index()].iter().map(|block| numbers[block.index()]);
        for predecessor in reached.filter(|&number| number != NONE) {
            let best = forest.evaluate(predecessor);
            forest.semi[vertex] = forest.semi[vertex].min(forest.semi[best]);
        }
        buckets[forest.semi[vertex]].push(vertex);
        forest.ancestor[vertex] = parents[vertex];
        for waiting in std::mem::take(&mut buckets[parents[vertex]]) {
            let best = forest.evaluate(waiting);
            dominator[waiting] = if forest.semi[best] < forest.semi[waiting] { best } else { parents[vertex] };
        }
    }
    let mut result = vec![None; predecessors.len()];
    for vertex in 1..count {
        if dominator[vertex] != forest.semi[vertex] {
            dominator[vertex] = dominator[dominator[vertex]];
        }
        result[blocks[vertex].index()] = Some(blocks[dominator[vertex]]);
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Builder, verify};

    fn reaches_without(function: &Function, target: Block, avoided: Block) -> bool {
        let (mut seen, mut stack) = (vec![avoided], vec![Block(0)]);
        while let Some(block) = stack.pop() {
            if !seen.contains(&block) {
                seen.push(block);
                stack.extend(function.successors(block));
            }
        }
        seen[1..].contains(&target)
    }

    #[test]
    fn agrees_with_the_definition_on_random_graphs() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let mut builder = Builder::new("f");
            let condition = builder.constant(1, &[0]);
            let others: Vec<Block> = (0..rng.usize(1..12)).map(|_| builder.add_block()).collect();
            for block in [Block(0)].into_iter().chain(others.clone()) {
                builder.switch_to(block);
                builder.branch(condition, *rng.choice(&others).unwrap(), *rng.choice(&others).unwrap());
            }
            let function = builder.finish().unwrap();
            let dominators = verify::verify(&function).unwrap();
            for b in function.blocks().filter(|&block| dominators.is_reached(block)) {
                for a in function.blocks() {
                    assert_eq!(
                        dominators.dominates(a, b),
                        !reaches_without(&function, b, a),
                        "{a:?} {b:?} in {function}"
                    );
                }
            }
        }
    }
}
