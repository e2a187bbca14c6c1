//! The classes that hold one type, and the ways between them.

use super::selection::{Chain, SelectRule};
use super::target::{ClassKind, ClassSet, TargetInfo, each};
use crate::semantics::ValueType;

/// A way from one class to another: a chain rule, or else an inclusion.
#[derive(Clone, Copy, Debug)]
pub struct Edge {
    /// The class that it reads.
    pub from: u8,
    /// The class that it gives.
    pub to: u8,
    /// That of its instructions.
    pub cost: u32,
    /// The number of its rule.
    pub rule: Option<u32>,
}

/// What a selector knows of one type.
#[derive(Clone, Debug, Default)]
pub struct TypeTable {
    /// As [`TargetInfo::default_class`].
    pub default: Option<u8>,
    /// The classes that hold it.
    pub holders: ClassSet,
    /// The ways between those, the preferred first.
    pub edges: Vec<Edge>,
}

impl TypeTable {
    /// `rules` are those that are enabled, each with its number.
    pub fn new<'a>(
        target: &TargetInfo,
        rules: impl Iterator<Item = (usize, &'a SelectRule)>,
        ty: ValueType,
    ) -> TypeTable {
        let classes = || (0..).zip(target.classes.iter());
        let holders = classes().fold(0, |all, (index, class)| all | ClassSet::from(class.holds(ty)) << index);
        let mut edges = Vec::new();
        for (to, class) in classes() {
            // A value that fills its register is extended in every way.
            let whole = match class.kind {
                ClassKind::Register(whole) if whole != to && class.bits == ty.bits() => Some(whole),
                _ => None,
            };
            let indirect =
                each(class.includes & holders).fold(0, |all, it| all | target.classes[usize::from(it)].includes);
            let inclusion = |from| Edge { from, to, cost: 0, rule: None };
            edges.extend(each(class.includes & !indirect).chain(whole).map(inclusion));
        }
        for (number, rule) in rules {
            let fits =
                |chain: Chain| chain.sizes.contains(ty.bits()) && chain.is_float.is_none_or(|it| it == ty.is_float());
            if rule.chain.is_some_and(fits) {
                edges.push(Edge { from: rule.leaves[0].1, to: rule.goal, cost: rule.cost, rule: Some(number as u32) });
            }
        }
        edges.retain(|edge| holders >> edge.from & holders >> edge.to & 1 == 1);
        edges.sort_by_key(|edge| (!target.classes[usize::from(edge.to)].is_register(), edge.cost));
        TypeTable { default: target.default_class(ty), holders, edges }
    }

    /// The classes that a value can be brought into, from this one.
    pub fn reachable(&self, class: u8) -> ClassSet {
        let step =
            |reached: ClassSet| self.edges.iter().fold(reached, |all, edge| all | (all >> edge.from & 1) << edge.to);
        self.edges.iter().fold(self.holders & 1 << class, |reached, _| step(reached))
    }
}
