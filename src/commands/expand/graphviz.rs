//! Automata in Graphviz's language: one graph, with a cluster for each pass and `select` block.

use std::collections::BTreeMap;
use std::io::{self, Write};

use itertools::Itertools;
use rules_dsl::RuleSet;
use rules_dsl::internal::model::NodeId;
use rules_runtime::internal::Class;

use super::automaton::PassAutomaton;
use crate::files::printable;

/// How many lines of a node are shown, and how many characters of each.
const LINES: usize = 12;
const COLUMNS: usize = 200;

pub fn write(out: &mut dyn Write, set: &RuleSet) -> io::Result<()> {
    writeln!(out, "digraph automaton {{\n  rankdir=LR\n  node [fontname=monospace]")?;
    for (number, pass) in set.blocks().enumerate() {
        writeln!(out, "  subgraph cluster_{number} {{\n    label={}", label([set.heading(number)]))?;
        write_pass(out, set, &PassAutomaton::new(set, pass), number)?;
        writeln!(out, "  }}")?;
    }
    writeln!(out, "}}")
}

/// A state is a box with its candidates. A class is an oval, with a dashed edge from each state that has it.
fn write_pass(out: &mut dyn Write, set: &RuleSet, built: &PassAutomaton<'_>, pass: usize) -> io::Result<()> {
    let automaton = &built.automaton;
    let mut classes: BTreeMap<Class, Vec<String>> = BTreeMap::new();
    let mut opcodes: BTreeMap<usize, Vec<&str>> = BTreeMap::new();
    let mut edges: BTreeMap<(Class, usize), Vec<usize>> = BTreeMap::new();
    for (opcode, transitions) in &automaton.opcodes {
        for (state, causes) in built.states_of(transitions) {
            opcodes.entry(state).or_default().push(&set.opcodes[*opcode].info.name);
            causes.into_iter().for_each(|(operand, class)| edges.entry((class, state)).or_default().push(operand + 1));
        }
    }
    let constants = automaton.constants.iter().map(|&(bits, value, class)| (class, format!("{value:#x}@{bits}")));
    let [other, fraction, large, negative] = automaton.other_constants;
    let floats = [
        (fraction, "other floats between 0 and 1"),
        (large, "other floats from 1"),
        (negative, "other negative floats"),
    ];
    let others =
        [(other, "other constants")].into_iter().chain(floats.into_iter().filter(|&(class, _)| class != other));
    let others = others.chain([(automaton.mixed_constant, "constants of mixed lanes")]);
    for (class, text) in
        constants.chain(others.map(|(class, text)| (class, text.to_owned()))).filter(|(class, _)| *class != 0)
    {
        classes.entry(class).or_default().push(text);
    }
    for (state, names) in opcodes {
        let (class, candidates) = &automaton.states[state];
        let rules = candidates.iter().map(|&rule| built.rules[rule as usize]);
        let rules = rules.map(|rule| format!("{}  {}", rule.display_node(set, NodeId::ROOT), super::origin(set, rule)));
        let title = format!("state {state}: {}", names.join(", "));
        writeln!(out, "    p{pass}s{state} [shape=box, label={}]", label([title].into_iter().chain(rules)))?;
        if *class != 0 {
            classes.entry(*class).or_default();
            writeln!(out, "    p{pass}s{state} -> p{pass}c{class} [style=dashed]")?;
        }
    }
    for (class, members) in classes {
        writeln!(out, "    p{pass}c{class} [label={}]", label([format!("class {class}")].into_iter().chain(members)))?;
    }
    edges.into_iter().try_for_each(|((class, state), operands)| {
        writeln!(out, "    p{pass}c{class} -> p{pass}s{state} [label=\"{}\"]", operands.iter().unique().join(", "))
    })
}

/// Lines as a quoted string, each flush left. In a label, Graphviz gives a meaning to `\` and to `&`.
fn label(lines: impl IntoIterator<Item = String>) -> String {
    let mut lines = lines.into_iter();
    let mut shown: Vec<String> = lines.by_ref().take(LINES).collect();
    shown.extend(Some(lines.count()).filter(|&more| more > 0).map(|more| format!("and {more} more")));
    let escape = |line: &String| {
        let cut = line.char_indices().nth(COLUMNS).map_or(line.clone(), |(end, _)| format!("{}…", &line[..end]));
        printable(&cut).replace('\\', r"\\").replace('"', "\\\"").replace('&', "&amp;") + r"\l"
    };
    format!("\"{}\"", shown.iter().map(escape).join(""))
}
