//! Covers of small random graphs by random rules, against a search of all covers.

use std::collections::BTreeSet;
use std::fmt::Write;

use fastrand::Rng;
use rules_dsl::internal::Interpreter;
use rules_runtime::Selector;

use crate::listing::Listing;
use crate::support;

/// Name and number of operands. Only the first is commutative.
const OPCODES: [(&str, usize); 3] = [("iadd", 2), ("isub", 2), ("ineg", 1)];
/// Two classes of registers, and one of operands. Inputs and outputs are in the first.
const CLASSES: [&str; 3] = ["r", "s", "m"];
const OPERAND: usize = 2;

enum Pattern {
    Leaf(usize),
    Apply(usize, Vec<Pattern>),
}

struct Rule {
    pattern: Pattern,
    goal: usize,
    cost: u64,
}

/// Each node is an opcode with earlier nodes, or an input.
type Graph = Vec<Option<(usize, Vec<usize>)>>;

/// A node that is wanted in a class.
type Need = (usize, usize);

fn pattern(rng: &mut Rng, classes: &[usize], depth: u32) -> Pattern {
    let op = rng.usize(..OPCODES.len());
    let operand = |_| {
        if depth > 0 && rng.bool() {
            pattern(rng, classes, depth - 1)
        } else {
            Pattern::Leaf(*rng.choice(classes).unwrap())
        }
    };
    Pattern::Apply(op, (0..OPCODES[op].1).map(operand).collect())
}

fn rules(rng: &mut Rng, classes: &[usize]) -> Vec<Rule> {
    let plain =
        (0..OPCODES.len()).map(|op| (Pattern::Apply(op, (0..OPCODES[op].1).map(|_| Pattern::Leaf(0)).collect()), 0));
    let chains = [(0, 1), (1, 0), (0, OPERAND)].map(|(from, to)| (Pattern::Leaf(from), to));
    let others = Vec::from_iter((0..12).map(|_| (pattern(rng, classes, 2), *rng.choice(classes).unwrap())));
    let all = plain.chain(chains).chain(others);
    all.map(|(pattern, goal)| Rule { pattern, goal, cost: if goal == OPERAND { rng.u64(..2) } else { rng.u64(1..6) } })
        .collect()
}

fn text_of(pattern: &Pattern, leaves: &mut Vec<usize>) -> String {
    match pattern {
        Pattern::Leaf(class) => {
            leaves.push(*class);
            format!("'v{}@32'", leaves.len())
        }
        Pattern::Apply(op, operands) => {
            format!(
                "('{}', {})",
                OPCODES[*op].0,
                Vec::from_iter(operands.iter().map(|it| text_of(it, leaves))).join(", ")
            )
        }
    }
}

/// Each rule has an opcode of its own.
fn rule_file(rules: &[Rule]) -> String {
    let (mut opcodes, mut tuples) = (String::new(), String::new());
    for (index, Rule { pattern, goal, cost }) in rules.iter().enumerate() {
        let mut leaves = Vec::new();
        let (search, word) = (text_of(pattern, &mut leaves), if *goal == OPERAND { "form" } else { "opcode" });
        let parameters =
            Vec::from_iter(leaves.iter().zip(1..).map(|(&class, at)| format!("v{at}: {}", CLASSES[class])));
        let arguments = String::from_iter((1..=leaves.len()).map(|at| format!(", 'v{at}'")));
        writeln!(opcodes, "{word} i{index}({}) -> {} cost {cost}", parameters.join(", "), CLASSES[*goal]).unwrap();
        writeln!(tuples, "({search}, ('i{index}'{arguments})),").unwrap();
    }
    let classes = "register r: 32\nregister s: 32\noperand m: 32\nimmediate any: 32\nopcode li(c: any) -> r";
    format!("target t {{\n{classes}\n{opcodes}}}\nselect all to t {{\nomit '*'\n('#c', ('li', c)),\n{tuples}}}")
}

/// Every list of leaves with which a pattern matches.
fn matches(graph: &Graph, node: usize, pattern: &Pattern) -> Vec<Vec<Need>> {
    let (op, patterns) = match pattern {
        Pattern::Leaf(class) => return vec![vec![(node, *class)]],
        Pattern::Apply(op, patterns) => (*op, patterns),
    };
    let Some((_, operands)) = graph[node].as_ref().filter(|(own, _)| *own == op) else { return Vec::new() };
    let orders = [Some(operands.clone()), (op == 0).then(|| operands.iter().rev().copied().collect())];
    let product = |order: Vec<usize>| {
        order.into_iter().zip(patterns).fold(vec![Vec::new()], |all: Vec<Vec<Need>>, (operand, pattern)| {
            let own = matches(graph, operand, pattern);
            all.iter().flat_map(|first| own.iter().map(move |rest| [&first[..], rest].concat())).collect()
        })
    };
    orders.into_iter().flatten().flat_map(product).collect()
}

/// The least cost below `bound` of all that is pending. Each entry has the classes of its node that wait for it. A
/// register is built once, and an operand wherever it is used.
fn cheapest(
    graph: &Graph,
    rules: &[Rule],
    pending: &[(Need, u8)],
    built: &BTreeSet<Need>,
    mut bound: u64,
) -> Option<u64> {
    let Some((&(need @ (node, class), waiting), rest)) = pending.split_last() else { return Some(0) };
    if waiting >> class & 1 == 1 {
        return None;
    }
    if built.contains(&need) || graph[node].is_none() && class == 0 {
        return cheapest(graph, rules, rest, built, bound);
    }
    let (built, mut best) =
        (BTreeSet::from_iter(built.iter().copied().chain((class != OPERAND).then_some(need))), None);
    for rule in rules.iter().filter(|rule| rule.goal == class) {
        for leaves in matches(graph, node, &rule.pattern) {
            let leaves = leaves.into_iter().map(|leaf| (leaf, if leaf.0 == node { waiting | 1 << class } else { 0 }));
            let pending = Vec::from_iter(rest.iter().copied().chain(leaves));
            if let Some(below) =
                (rule.cost < bound).then(|| cheapest(graph, rules, &pending, &built, bound - rule.cost)).flatten()
            {
                bound = rule.cost + below;
                best = Some(bound);
            }
        }
    }
    best
}

fn graph(rng: &mut Rng, size: usize, is_shared: bool) -> Graph {
    fn add(graph: &mut Graph, rng: &mut Rng, size: usize, is_shared: bool) -> usize {
        if size == 0 && is_shared && !graph.is_empty() && rng.bool() {
            return rng.usize(..graph.len());
        }
        let node = (size > 0).then(|| {
            let (op, left) = (rng.usize(..OPCODES.len()), rng.usize(..size));
            let sizes = if OPCODES[op].1 == 1 { vec![size - 1] } else { vec![left, size - 1 - left] };
            (op, sizes.into_iter().map(|size| add(graph, rng, size, is_shared)).collect())
        });
        graph.push(node);
        graph.len() - 1
    }
    let mut graph = Graph::new();
    add(&mut graph, rng, size, is_shared);
    graph
}

fn function(graph: &Graph) -> nir_core::Function {
    let lines = graph.iter().enumerate().map(|(index, node)| match node {
        None => format!("%{index}:32 = input {index}\n"),
        Some((op, operands)) => {
            format!(
                "%{index}:32 = {} {}\n",
                OPCODES[*op].0,
                Vec::from_iter(operands.iter().map(|it| format!("%{it}"))).join(", ")
            )
        }
    });
    support::function(&format!("func @f {{\n{}output 0, %{}\n}}", String::from_iter(lines), graph.len() - 1))
}

/// Calls `judge` with each graph, the rules, and the selector's cost, which no order of the rules changes.
fn for_random_graphs(is_shared: bool, classes: &[usize], mut judge: impl FnMut(&Graph, &[Rule], u64)) {
    for seed in 0..30 {
        let mut rng = Rng::with_seed(seed);
        let mut rules = rules(&mut rng, classes);
        let sets = [(); 2].map(|()| {
            rng.shuffle(&mut rules);
            support::rules(&rule_file(&rules))
        });
        let selections = sets.each_ref().map(|set| {
            let options = set.option_values([]).unwrap();
            Interpreter::new(set, &set.selects[0].pass, &options, &[]).unwrap().into_selection(&set.selects[0])
        });
        for size in (1..=6).cycle().take(36) {
            let graph = graph(&mut rng, size, is_shared);
            let costs = selections
                .each_ref()
                .map(|it| Selector::new().run(&function(&graph), it, &mut Listing::new(it)).unwrap());
            assert!(is_shared || costs[0] == costs[1], "{}\n{}", rule_file(&rules), function(&graph));
            judge(&graph, &rules, costs[1]);
        }
    }
}

fn optimum(graph: &Graph, rules: &[Rule], root: usize) -> u64 {
    cheapest(graph, rules, &[((root, 0), 0)], &BTreeSet::new(), u64::MAX).unwrap()
}

#[test]
fn a_tree_gets_its_cheapest_cover_in_any_order_of_the_rules() {
    for_random_graphs(false, &[0, 1, OPERAND], |graph, rules, cost| {
        assert_eq!(cost, optimum(graph, rules, graph.len() - 1), "{}\n{}", rule_file(rules), function(graph));
    });
}

#[test]
fn a_graph_costs_no_more_than_its_trees() {
    for_random_graphs(true, &[0, OPERAND], |graph, rules, cost| {
        let uses =
            |node: usize| graph.iter().flatten().flat_map(|(_, operands)| operands).filter(|&&it| it == node).count();
        let of_tree = |root: usize| {
            // Each use of a shared value is an input of its own.
            let mut cut = graph.clone();
            for node in 0..graph.len() {
                for at in 0..graph[node].as_ref().map_or(0, |(_, operands)| operands.len()) {
                    let (fresh, operand) = (cut.len(), &mut cut[node].as_mut().unwrap().1[at]);
                    *operand = if uses(*operand) > 1 { fresh } else { *operand };
                    cut.push(None);
                }
            }
            optimum(&cut, rules, root)
        };
        let (best, trees) = (
            optimum(graph, rules, graph.len() - 1),
            (0..graph.len()).filter(|&node| uses(node) != 1).map(of_tree).sum(),
        );
        assert!(
            (best..=trees).contains(&cost),
            "{cost} is not in {best}..={trees}\n{}\n{}",
            rule_file(rules),
            function(graph)
        );
    });
}

/// A shared value may be wanted in several classes, which only a search of all covers weighs rightly.
#[test]
fn graphs_come_close_to_their_cheapest_covers() {
    let (mut total, mut least) = (0, 0);
    for_random_graphs(true, &[0, 1, OPERAND], |graph, rules, cost| {
        let best = optimum(graph, rules, graph.len() - 1);
        assert!(best <= cost);
        (total, least) = (total + cost, least + best);
    });
    assert!(total * 100 <= least * 103, "{total} against {least}");
}
