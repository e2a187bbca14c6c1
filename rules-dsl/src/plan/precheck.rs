//! The quick test for a search that names a variable twice near its root, which no tree automaton can make.

use rules_runtime::internal::{REPEAT_LEVELS, STATE_OPERANDS};

use crate::model::{NodeId, NodeRange, Rule, RuleSet};

/// Two places, under different operands of the root, that must read the same value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Precheck(pub [Place; 2]);

/// Where in an instruction a variable of a search can be, in any order of commutative operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    /// The operands of the root that it can be, or stand under.
    pub outer: OperandSet,
    /// For each level below those, the operands that lead to it. The sets past its own level are empty.
    pub inner: [OperandSet; REPEAT_LEVELS],
}

impl Place {
    /// How many levels it is below the root's operands.
    pub fn depth(self) -> usize {
        self.inner.iter().filter(|set| !set.is_empty()).count()
    }

    /// Its inner sets as the runtime reads them: three bits each, the highest level in the lowest.
    pub fn path(self) -> u16 {
        self.inner.into_iter().rfold(0, |path, set| path << STATE_OPERANDS | u16::from(set.bits()))
    }
}

/// Some of an instruction's first operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct OperandSet(u8);

bitflags::bitflags! {
    impl OperandSet: u8 {
        /// Operand 0.
        const FIRST = 1;
        /// Operand 1.
        const SECOND = 1 << 1;
        /// Operand 2.
        const THIRD = 1 << 2;
    }
}

impl OperandSet {
    const COMMUTATIVE: OperandSet = OperandSet::FIRST.union(OperandSet::SECOND);
}

/// A variable near the root.
struct Occurrence {
    variable: usize,
    /// The root's operand that it is, or stands under.
    branch: NodeId,
    place: Place,
}

impl Precheck {
    /// The test of the two occurrences that are nearest to the root, if there are any.
    pub(super) fn of(set: &RuleSet, rule: &Rule) -> Option<Precheck> {
        let nodes = &rule.terms.nodes;
        // Each operand of a node, with the operands of an instruction that it can match.
        let operands = |id: NodeId| {
            let apply = nodes[id].apply().filter(|_| nodes[id].swizzle.is_none());
            let commutes = apply.is_some_and(|apply| set.signature(apply.operator).commutative);
            let operands = apply.map_or(NodeRange::default(), |apply| apply.operands.clone()).take(STATE_OPERANDS);
            operands.zip(OperandSet::all().iter()).map(move |(operand, own)| {
                (operand, if commutes && OperandSet::COMMUTATIVE.contains(own) { OperandSet::COMMUTATIVE } else { own })
            })
        };
        let mut occurrences = Vec::new();
        for (branch, outer) in operands(NodeId::ROOT) {
            let mut open = vec![(branch, Place { outer, inner: [OperandSet::empty(); REPEAT_LEVELS] })];
            let mut next = 0;
            while let Some(&(id, place)) = open.get(next) {
                let variable = nodes[id].variable().filter(|_| nodes[id].swizzle.is_none());
                occurrences.extend(variable.map(|variable| Occurrence { variable, branch, place }));
                for (operand, set) in operands(id).filter(|_| place.depth() < REPEAT_LEVELS) {
                    let mut inner = place.inner;
                    inner[place.depth()] = set;
                    open.push((operand, Place { outer, inner }));
                }
                next += 1;
            }
        }
        let pairs = occurrences.iter().flat_map(|first| occurrences.iter().map(move |second| (first, second)));
        let pairs = pairs.filter(|(first, second)| first.variable == second.variable && first.branch != second.branch);
        let places = pairs.map(|(first, second)| [first.place, second.place]);
        let deepest = |[first, second]: &[Place; 2]| first.depth().max(second.depth()).max(1);
        places.min_by_key(|places| (deepest(places), places.map(|place| (place.depth(), place.inner)))).map(Precheck)
    }

    /// Whether it asks for the root's first two operands to be one value, as in `a + a`.
    pub(super) fn needs_same_operands(self) -> bool {
        self.0.iter().all(|place| OperandSet::COMMUTATIVE.contains(place.outer) && place.depth() == 0)
    }
}
