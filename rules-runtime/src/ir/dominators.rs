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
        let mut children = vec![Vec::new(); count];
        let (reached, unreached): (Vec<usize>, Vec<usize>) = (1..count).partition(|&block| parents[block].is_some());
        reached.into_iter().chain(unreached).for_each(|block| children[parents[block].unwrap_or(0)].push(block));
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
    let mut predecessors = vec![Vec::new(); count];
    (0..count).for_each(|block| successors(block).for_each(|successor| predecessors[successor].push(block)));
    let (mut numbers, mut blocks, mut parents) = (vec![NONE; predecessors.len()], Vec::new(), Vec::new());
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
        let reached = predecessors[blocks[vertex]].iter().map(|block| numbers[*block]);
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
