//! The dominator tree, by Lengauer and Tarjan's simple algorithm. The iterative one is quadratic on deep graphs.

const NONE: usize = usize::MAX;

/// The dominator tree of blocks that are numbered from 0, the entry. Those that are never reached count as the
/// entry's last children.
#[derive(Debug)]
pub struct Dominators {
    order: Vec<(usize, usize)>,
    /// For each block, the range of `order` that it dominates.
    ranges: Vec<(usize, usize)>,
    parents: Vec<Option<usize>>,
}

impl Dominators {
    /// The tree of `count` blocks, at least one.
    pub fn new<S: Iterator<Item = usize>>(count: usize, successors: impl Fn(usize) -> S) -> Dominators {
        let parents = immediate_dominators(count, successors);
        let mut children = Lists::new(count);
        for is_reached in [true, false] {
            let blocks = (1..count).filter(|&block| parents[block].is_some() == is_reached);
            blocks.for_each(|block| children.push(parents[block].unwrap_or(0), block));
        }
        let (mut order, mut ranges) = (Vec::with_capacity(count), vec![(0, 0); count]);
        let mut stack = Vec::with_capacity(2 * count);
        stack.push((0, Some(0)));
        while let Some((block, depth)) = stack.pop() {
            let Some(depth) = depth else {
                ranges[block].1 = order.len();
                continue;
            };
            ranges[block].0 = order.len();
            order.push((block, depth));
            stack.push((block, None));
            stack.extend(children.take(block).map(|child| (child, Some(depth + 1))));
        }
        Dominators { order, ranges, parents }
    }

    /// Whether every path to `b` passes `a`.
    pub fn dominates(&self, a: usize, b: usize) -> bool {
        let (start, end) = self.ranges[a];
        (start..end).contains(&self.ranges[b].0)
    }

    /// Whether some path leads to the block.
    pub fn is_reached(&self, block: usize) -> bool {
        block == 0 || self.parents[block].is_some()
    }

    /// The nearest block that dominates a reached block other than the entry.
    pub fn parent(&self, block: usize) -> Option<usize> {
        self.parents[block]
    }

    /// The blocks in preorder, with their depths.
    pub fn preorder(&self) -> &[(usize, usize)] {
        &self.order
    }
}

/// A list of blocks for each block, in two allocations.
struct Lists {
    last: Vec<usize>,
    /// Each with the place of the one before it in its list.
    entries: Vec<(usize, usize)>,
}

impl Lists {
    fn new(count: usize) -> Lists {
        Lists { last: vec![NONE; count], entries: Vec::with_capacity(2 * count) }
    }

    #[inline]
    fn push(&mut self, list: usize, block: usize) {
        self.entries.push((block, self.last[list]));
        self.last[list] = self.entries.len() - 1;
    }

    /// Empties a list, the last entry first.
    #[inline]
    fn take(&mut self, list: usize) -> impl Iterator<Item = usize> {
        let first = self.entries.get(std::mem::replace(&mut self.last[list], NONE));
        std::iter::successors(first, |&&(_, before)| self.entries.get(before)).map(|&(block, _)| block)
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

fn immediate_dominators<S: Iterator<Item = usize>>(
    count: usize,
    successors: impl Fn(usize) -> S,
) -> Vec<Option<usize>> {
    let (mut predecessors, mut numbers, mut result) = (Lists::new(count), vec![NONE; count], vec![None; count]);
    let (mut blocks, mut parents) = (Vec::with_capacity(count), Vec::with_capacity(count));
    let mut stack = Vec::with_capacity(count);
    stack.push((0, 0));
    while let Some((block, parent)) = stack.pop() {
        predecessors.push(block, parent);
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
    let (mut dominator, mut buckets) = (vec![0; count], Lists::new(count));
    for vertex in (1..count).rev() {
        for predecessor in predecessors.take(blocks[vertex]) {
            let best = forest.evaluate(predecessor);
            forest.semi[vertex] = forest.semi[vertex].min(forest.semi[best]);
        }
        buckets.push(forest.semi[vertex], vertex);
        forest.ancestor[vertex] = parents[vertex];
        for waiting in buckets.take(parents[vertex]) {
            let best = forest.evaluate(waiting);
            dominator[waiting] = if forest.semi[best] < forest.semi[waiting] { best } else { parents[vertex] };
        }
    }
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
    use super::*;

    fn reaches_without(graph: &[[usize; 2]], target: usize, avoided: usize) -> bool {
        let (mut seen, mut stack) = (vec![avoided], vec![0]);
        while let Some(block) = stack.pop() {
            if !seen.contains(&block) {
                seen.push(block);
                stack.extend(graph[block]);
            }
        }
        seen[1..].contains(&target)
    }

    #[test]
    fn agrees_with_the_definition_on_random_graphs() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let count = rng.usize(2..13);
            let graph: Vec<[usize; 2]> = (0..count).map(|_| [rng.usize(..count), rng.usize(..count)]).collect();
            let dominators = Dominators::new(count, |block| graph[block].into_iter());
            for b in (0..count).filter(|&block| dominators.is_reached(block)) {
                for a in 0..count {
                    assert_eq!(dominators.dominates(a, b), !reaches_without(&graph, b, a), "{a} {b} in {graph:?}");
                }
            }
            let reached = dominators.preorder().iter().map(|&(block, _)| dominators.is_reached(block));
            assert!(reached.rev().is_sorted(), "{graph:?}");
        }
    }
}
