//! The dominator tree, by Lengauer and Tarjan's simple algorithm. The iterative one is quadratic on deep graphs.

const NONE: usize = usize::MAX;

/// The dominators of blocks that are numbered from the entry, 0. A block that is never reached counts as its child.
pub struct Dominators {
    order: Vec<(usize, u32)>,
    /// For each block, the range of `order` that it dominates.
    ranges: Vec<(usize, usize)>,
    parents: Vec<Option<usize>>,
}

impl Dominators {
    /// The dominators of a graph of `count` blocks.
    pub fn new<S, P>(count: usize, successors: impl Fn(usize) -> S, predecessors: impl Fn(usize) -> P) -> Dominators
    where
        S: Iterator<Item = usize>,
        P: Iterator<Item = usize>,
    {
        let parents = immediate_dominators(count, successors, predecessors);
        let mut children = vec![Vec::new(); count];
        for block in 1..count {
            children[parents[block].unwrap_or(0)].push(block);
        }
        let (mut order, mut ranges) = (Vec::new(), vec![(0, 0); count]);
        let mut stack = vec![(0, Some(0))];
        while let Some((block, depth)) = stack.pop() {
            let Some(depth) = depth else {
                ranges[block].1 = order.len();
                continue;
            };
            ranges[block].0 = order.len();
            order.push((block, depth));
            stack.push((block, None));
            stack.extend(children[block].iter().rev().map(|&child| (child, Some(depth + 1))));
        }
        Dominators { order, ranges, parents }
    }

    /// Whether every path to `b` passes `a`.
    pub fn dominates(&self, a: usize, b: usize) -> bool {
        let (start, end) = self.ranges[a];
        (start..end).contains(&self.ranges[b].0)
    }

    /// The immediate dominator, unless the block is the entry or is never reached.
    pub fn parent(&self, block: usize) -> Option<usize> {
        self.parents[block]
    }

    /// Whether a path leads from the entry to `block`.
    pub fn is_reached(&self, block: usize) -> bool {
        block == 0 || self.parents[block].is_some()
    }

    /// The blocks in preorder, with their depths.
    pub fn order(&self) -> &[(usize, u32)] {
        &self.order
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

fn immediate_dominators<S: Iterator<Item = usize>, P: Iterator<Item = usize>>(
    block_count: usize,
    successors: impl Fn(usize) -> S,
    predecessors: impl Fn(usize) -> P,
) -> Vec<Option<usize>> {
    let (mut numbers, mut blocks, mut parents) = (vec![NONE; block_count], Vec::new(), Vec::new());
    let mut stack = vec![(0, 0)];
    while let Some((block, parent)) = stack.pop() {
        if numbers[block] == NONE {
            numbers[block] = blocks.len();
            stack.extend(successors(block).map(|successor| (successor, blocks.len())));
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
        let reached = predecessors(blocks[vertex]).map(|block| numbers[block]);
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
    let mut result = vec![None; block_count];
    for vertex in 1..count {
        if dominator[vertex] != forest.semi[vertex] {
            dominator[vertex] = dominator[dominator[vertex]];
        }
        result[blocks[vertex]] = Some(blocks[dominator[vertex]]);
    }
    result
}

#[cfg(test)]
mod tests {
    use crate::{Block, Builder, Function, verify};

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
            for b in function.blocks().filter(|&block| dominators.is_reached(block.index())) {
                for a in function.blocks() {
                    assert_eq!(
                        dominators.dominates(a.index(), b.index()),
                        !reaches_without(&function, b, a),
                        "{a:?} {b:?} in {function}"
                    );
                }
            }
        }
    }
}
