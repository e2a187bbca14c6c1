//! The cheapest ways between the classes that hold one type, worked out once so that labelling need not search for them.

use super::nodes::{Label, NEVER, Way};
use super::target::{ClassSet, TargetInfo, each};
use super::type_table::{Edge, TypeTable};

/// The cheapest edges from some class to the class `to`.
#[derive(Clone, Copy, Debug)]
struct Path {
    to: u8,
    /// Their cost, and how the last of them gives its class.
    label: Label,
    /// Whether the operand stays the form or immediate that it was, since it passes through no register.
    keeps_form: bool,
}

/// A [`TypeTable`] as labelling reads it.
#[derive(Debug)]
pub(super) struct Paths {
    pub default: Option<u8>,
    pub holders: ClassSet,
    pub edges: Vec<Edge>,
    /// For each class, those that start at it.
    paths: Vec<Box<[Path]>>,
    /// The labels of a value that `Emit::other` defines.
    pub given: Vec<Label>,
}

impl Paths {
    pub fn new(target: &TargetInfo, TypeTable { default, holders, edges }: TypeTable) -> Paths {
        let paths = (0..target.classes.len() as u8).map(|from| paths_from(from, target, &edges)).collect();
        let table = Paths { default, holders, edges, paths, given: Vec::new() };
        let mut given = vec![Label::NONE; target.classes.len() + 1];
        if let Some(default) = default {
            given[usize::from(default)] = Label::GIVEN;
            table.pass_on(&mut given, 1 << default, 1 << default);
        }
        Paths { given, ..table }
    }

    /// Improves a node's labels by the paths from the classes in `sources`. Those in `kept` stay as they are.
    #[inline(always)]
    pub fn pass_on(&self, labels: &mut [Label], sources: ClassSet, kept: ClassSet) {
        for from in each(sources & self.holders) {
            let source = labels[usize::from(from)];
            for &Path { to, label, keeps_form } in &self.paths[usize::from(from)] {
                let (size, limited) = if keeps_form { (source.size, source.limited) } else { (0, 0) };
                let new = Label { cost: source.cost.saturating_add(label.cost), size, limited, ..label };
                let old = &mut labels[usize::from(to)];
                if new.rank() < old.rank() && kept >> to & 1 == 0 && new.cost != NEVER {
                    *old = new;
                }
            }
        }
    }
}

/// By Bellman and Ford.
fn paths_from(source: u8, target: &TargetInfo, edges: &[Edge]) -> Box<[Path]> {
    let mut paths: Vec<Option<Path>> = vec![None; target.classes.len()];
    paths[usize::from(source)] = Some(Path { to: source, label: Label::GIVEN, keeps_form: true });
    for edge in std::iter::repeat_n(edges, target.classes.len()).flatten() {
        let Some(before) = paths[usize::from(edge.from)] else { continue };
        let is_register = target.classes[usize::from(edge.from)].is_register();
        let (way, index) = match edge.rule {
            Some(rule) => (Way::Chain, rule),
            // A class of operands only names others, so building need not stop at it.
            None if !is_register && before.label.way == Way::Included => (Way::Included, before.label.index),
            None => (Way::Included, edge.from.into()),
        };
        let label = Label { cost: before.label.cost.saturating_add(edge.cost), way, index, ..Label::NONE };
        let path = &mut paths[usize::from(edge.to)];
        if path.is_none_or(|old| label.cost < old.label.cost) {
            *path = Some(Path { to: edge.to, label, keeps_form: before.keeps_form && !is_register });
        }
    }
    paths.into_iter().flatten().filter(|path| path.to != source).collect()
}
