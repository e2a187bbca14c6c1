//! The subset construction: finds every class and state that some program can reach.

use std::hash::Hash;

use rules_runtime::internal::Sizes;
use rules_runtime::internal::{Class, Formula, Region, STATE_OPERANDS, Transitions};
use rustc_hash::FxHashMap;

use super::Automaton;
use super::items::{ANY, CONSTANT, ItemId, Items};
use crate::model::RuleSet;

/// Numbers things in the order in which they turn up, as long as `u16` can.
struct Numbering<T> {
    list: Vec<T>,
    numbers: FxHashMap<T, u16>,
}

impl<T: Clone + Eq + Hash + Default> Numbering<T> {
    /// Number 0 is the default value.
    fn new() -> Self {
        Numbering { list: vec![T::default()], numbers: [(T::default(), 0)].into_iter().collect() }
    }

    fn number(&mut self, thing: T) -> Option<u16> {
        if let Some(&number) = self.numbers.get(&thing) {
            return Some(number);
        }
        let number = u16::try_from(self.list.len()).ok()?;
        self.numbers.insert(thing.clone(), number);
        self.list.push(thing);
        Some(number)
    }
}

/// One bit for each item of one opcode.
type Bits = Vec<u64>;

/// What one operand of one opcode makes of classes. Commutative operands share one.
struct Filter {
    /// Each case is the items of a class that this operand cares for.
    cases: Numbering<Vec<ItemId>>,
    /// The case of each class so far.
    by_class: Vec<u16>,
}

struct OpcodeTable {
    opcode: usize,
    commutative: bool,
    items: Vec<(ItemId, [ItemId; STATE_OPERANDS])>,
    filters: [usize; STATE_OPERANDS],
    /// For each operand and each of its cases, the items whose operand that case satisfies.
    accepts: [Vec<Bits>; STATE_OPERANDS],
    /// The state for each combination of the cases in `accepts`, the last operand varying fastest.
    targets: Vec<u16>,
    states: FxHashMap<Bits, u16>,
}

struct Construction<'a> {
    items: &'a Items,
    classes: Numbering<Vec<ItemId>>,
    states: Numbering<(Class, Vec<u32>)>,
    filters: Vec<Filter>,
    /// For each item, the filters that care for it.
    watchers: Vec<Vec<usize>>,
    /// How many more table entries there may be.
    room: usize,
    /// For each opcode, the entries that it has taken.
    costs: Vec<usize>,
}

/// The automaton, or if it needs more than `budget` table entries, how many each opcode had asked for by then.
pub fn construct(set: &RuleSet, items: &Items, budget: usize) -> Result<Automaton, Vec<usize>> {
    let (classes, states, watchers) = (Numbering::new(), Numbering::new(), vec![Vec::new(); items.rules.len()]);
    let costs = vec![0; set.opcodes.len()];
    let mut construction = Construction { items, classes, states, filters: Vec::new(), watchers, room: budget, costs };
    let mut tables = construction.tables(set);
    let Some(mut automaton) = construction.explore(set, &mut tables) else {
        for table in &tables {
            construction.costs[table.opcode] +=
                construction.cases(table).iter().product::<usize>() - table.targets.len();
        }
        return Err(construction.costs);
    };
    construction.lay_out(tables, &mut automaton);
    Ok(automaton)
}

impl Construction<'_> {
    fn explore(&mut self, set: &RuleSet, tables: &mut [OpcodeTable]) -> Option<Automaton> {
        let automaton = self.classify_constants(set)?;
        let mut filtered = 0;
        while filtered < self.classes.list.len() {
            let known = self.classes.list.len();
            (filtered..known).try_for_each(|class| self.filter(class))?;
            // Before any work, so that an attempt that cannot fit ends soon.
            let growth = tables.iter().map(|table| self.cases(table).iter().product::<usize>() - table.targets.len());
            self.room = self.room.checked_sub(growth.fold(0, usize::saturating_add))?;
            tables.iter_mut().try_for_each(|table| self.extend(table))?;
            filtered = known;
        }
        Some(automaton)
    }

    /// How many cases each operand has by now.
    fn cases(&self, table: &OpcodeTable) -> [usize; STATE_OPERANDS] {
        table.filters.map(|filter| self.filters[filter].cases.list.len())
    }

    /// Operands that care for the same items share a filter.
    fn tables(&mut self, set: &RuleSet) -> Vec<OpcodeTable> {
        let mut known: FxHashMap<Vec<ItemId>, usize> = FxHashMap::default();
        let table = |(opcode, items): (usize, Vec<(ItemId, [ItemId; STATE_OPERANDS])>)| {
            let commutative = set.opcodes[opcode].info.commutative;
            let filters = std::array::from_fn(|index| {
                let places = if commutative && index < 2 { 0..2 } else { index..index + 1 };
                let mut cared_for: Vec<ItemId> =
                    items.iter().flat_map(|(_, operands)| &operands[places.clone()]).copied().collect();
                cared_for.retain(|&item| item != ANY);
                cared_for.sort_unstable();
                cared_for.dedup();
                *known.entry(cared_for).or_insert_with_key(|cared_for| {
                    cared_for.iter().for_each(|&item| self.watchers[item as usize].push(self.filters.len()));
                    self.filters.push(Filter { cases: Numbering::new(), by_class: Vec::new() });
                    self.filters.len() - 1
                })
            });
            let (accepts, targets, states) = Default::default();
            OpcodeTable { opcode, commutative, items, filters, accepts, targets, states }
        };
        self.items.by_opcode(set).into_iter().map(table).collect()
    }

    fn classify_constants(&mut self, set: &RuleSet) -> Option<Automaton> {
        let (by_constant, properties) = (self.items.by_constant(), self.items.properties(set));
        let mut class = |literals: &[ItemId], may_meet: &dyn Fn(Sizes, &Formula) -> bool| {
            let met = properties.iter().filter(|(_, sizes, test)| may_meet(*sizes, test)).map(|&(item, ..)| item);
            let mut items: Vec<ItemId> = literals.iter().copied().chain([CONSTANT]).chain(met).collect();
            items.retain(|&item| self.items.is_inner[item as usize]);
            items.sort_unstable();
            items.dedup();
            self.classes.number(items)
        };
        let mut automaton = Automaton::default();
        for (region, own) in Region::ALL.into_iter().zip(&mut automaton.other_constants) {
            *own = class(&[], &|sizes, test| sizes.iter().any(|bits| region.may_meet(bits, test)))?;
        }
        for (&(bits, value), literals) in &by_constant {
            let meets = |sizes: Sizes, test: &Formula| {
                sizes.contains(bits) && test.run(&mut Vec::new(), |_| bits, |_, _| u128::from(value)) == 1
            };
            automaton.constants.push((bits, value, class(literals, &meets)?));
        }
        automaton.mixed_constant = class(&by_constant.into_values().flatten().collect::<Vec<_>>(), &|_, _| true)?;
        Some(automaton)
    }

    /// Gives a new class its case in every filter.
    fn filter(&mut self, class: usize) -> Option<()> {
        let mut seen: Vec<(usize, ItemId)> = Vec::new();
        for &item in &self.classes.list[class] {
            seen.extend(self.watchers[item as usize].iter().map(|&filter| (filter, item)));
        }
        seen.sort_unstable();
        self.filters.iter_mut().for_each(|filter| filter.by_class.push(0));
        for group in seen.chunk_by(|a, b| a.0 == b.0) {
            let filter = &mut self.filters[group[0].0];
            filter.by_class[class] = filter.cases.number(group.iter().map(|&(_, item)| item).collect())?;
        }
        Some(())
    }

    /// Adds the transitions for the cases that are new.
    fn extend(&mut self, table: &mut OpcodeTable) -> Option<()> {
        let old = table.accepts.each_ref().map(Vec::len);
        let new = self.cases(table);
        if old == new {
            return Some(());
        }
        self.costs[table.opcode] += new.iter().product::<usize>() - table.targets.len();
        let words = table.items.len().div_ceil(64);
        for (index, accepts) in table.accepts.iter_mut().enumerate() {
            for case in &self.filters[table.filters[index]].cases.list[old[index]..] {
                let mut bits = vec![0; words];
                for (bit, (_, operands)) in table.items.iter().enumerate() {
                    bits[bit / 64] |=
                        u64::from(operands[index] == ANY || case.binary_search(&operands[index]).is_ok()) << (bit % 64);
                }
                accepts.push(bits);
            }
        }
        let (mut targets, mut matched) = (Vec::with_capacity(new.iter().product()), vec![0; words]);
        for (a, b, c) in (0..new[0]).flat_map(|a| (0..new[1]).flat_map(move |b| (0..new[2]).map(move |c| (a, b, c)))) {
            if a < old[0] && b < old[1] && c < old[2] {
                targets.push(table.targets[(a * old[1] + b) * old[2] + c]);
                continue;
            }
            if table.commutative && b < a {
                targets.push(targets[(b * new[1] + a) * new[2] + c]);
                continue;
            }
            let [first, second, third] = &table.accepts;
            for (word, matched) in matched.iter_mut().enumerate() {
                let swapped = if table.commutative { first[b][word] & second[a][word] } else { 0 };
                *matched = (first[a][word] & second[b][word] | swapped) & third[c][word];
            }
            targets.push(self.state(table, &matched)?);
        }
        table.targets = targets;
        Some(())
    }

    fn state(&mut self, table: &mut OpcodeTable, matched: &Bits) -> Option<u16> {
        if let Some(&state) = table.states.get(matched) {
            return Some(state);
        }
        let (mut inner, mut rules) = (Vec::new(), Vec::new());
        for (word, mut bits) in matched.iter().copied().enumerate() {
            while bits != 0 {
                let item = table.items[word * 64 + bits.trailing_zeros() as usize].0;
                inner.extend(self.items.is_inner[item as usize].then_some(item));
                rules.extend(&self.items.rules[item as usize]);
                bits &= bits - 1;
            }
        }
        rules.sort_unstable();
        let known_classes = self.classes.list.len();
        let class = self.classes.number(inner)?;
        let cost = rules.len() + (self.classes.list.len() - known_classes) * self.filters.len();
        self.costs[table.opcode] += cost;
        self.room = self.room.checked_sub(cost)?;
        let state = self.states.number((class, rules))?;
        table.states.insert(matched.clone(), state);
        Some(state)
    }

    fn lay_out(self, tables: Vec<OpcodeTable>, automaton: &mut Automaton) {
        automaton.filters = vec![0; self.classes.list.len()];
        automaton.targets = vec![0];
        let mut start = |filter: &Filter| {
            if filter.cases.list.len() == 1 {
                return 0;
            }
            automaton.filters.extend(&filter.by_class);
            (automaton.filters.len() - filter.by_class.len()) as u32
        };
        let starts: Vec<u32> = self.filters.iter().map(&mut start).collect();
        for table in tables {
            let [_, second, third] = table.accepts.each_ref().map(|cases| cases.len() as u32);
            let (targets, filters) = (automaton.targets.len() as u32, table.filters.map(|filter| starts[filter]));
            automaton
                .opcodes
                .push((table.opcode, Transitions { targets, filters, strides: [second * third, third, 1] }));
            automaton.targets.extend(table.targets);
        }
        let height = |class: &Vec<ItemId>| class.iter().map(|&item| self.items.heights[item as usize]).max();
        automaton.heights = self.classes.list.iter().map(|class| height(class).unwrap_or(0) as u16).collect();
        automaton.states = self.states.list;
    }
}
