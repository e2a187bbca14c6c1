//! The tables of a compiled pass under one set of options. They depend on the opcodes alone, and not on the IR's type.

use super::compiled::{Compiled, Table, Transitions, Varints};
use super::constants::Classifier;
use super::matcher::{Mention, PassData, RuleData, State};
use super::replacement::Replacement;
use crate::graph::Class;
use crate::ir::STATE_OPERANDS;
use crate::semantics::{Flags, Opcode};

/// What is needed to try a rule.
#[derive(Clone, Copy, Default)]
pub(super) struct Candidate {
    /// Counted from 1; 0 for none.
    pub precheck: u32,
    pub search: u32,
    pub rule: u32,
    pub root_sizes: u8,
    /// Whether its first two operands must be one value.
    needs_same_operands: bool,
    /// The rest of its list; 0 for none.
    pub next: u32,
}

/// One opcode's part of the automaton.
#[derive(Clone, Copy)]
struct OpTable {
    filters: [&'static [[u8; 2]]; STATE_OPERANDS],
    strides: [u32; STATE_OPERANDS - 1],
    /// The start of its part of [`Tables::targets`].
    targets: u32,
    mention: Mention,
}

impl OpTable {
    fn new(Table(filters): Table, at: Transitions) -> OpTable {
        OpTable {
            filters: at.filters.map(|start| &filters.as_chunks().0[start as usize..]),
            strides: std::array::from_fn(|index| at.strides[index]),
            targets: at.targets,
            mention: Mention::Nowhere,
        }
    }
}

pub(super) struct Tables<Op: 'static> {
    compiled: &'static Compiled<Op>,
    pub data: PassData<'static, Op>,
    pub constants: Classifier,
    /// The list of the rules whose root is a constant.
    pub constant_list: u32,
    tables: Vec<OpTable>,
    /// For each transition, the class and the number of a list, so that one read gives the state.
    targets: Vec<(Class, u16)>,
    /// The lists up to this one have only rules whose first two operands are one value, such as `a + a`, which every sum would try.
    pub last_same_operands_list: u32,
    /// Linked lists of enabled rules. A list's number is the index of its head, which saves a read where most lists end.
    pub candidates: Vec<Candidate>,
}

impl<Op: Opcode> Tables<Op> {
    pub fn new(compiled: &'static Compiled<Op>, options: &[i64]) -> Self {
        let Compiled { name, runs_once, reads_flags, depth, slots, shared, .. } = *compiled;
        let (rules, compute) = (Vec::new(), Box::new(shared.compute));
        let mut tables = Tables {
            compiled,
            data: PassData { name, runs_once, reads_flags, depth, slots, options: options.to_vec(), rules, compute },
            constants: Classifier::new(compiled.automaton.constants),
            constant_list: 0,
            tables: Vec::new(),
            targets: Vec::new(),
            last_same_operands_list: 0,
            candidates: vec![Candidate::default()],
        };
        let enabled = (shared.enabled)(options);
        let by_number = { compiled.rules }.take_list(|numbers| tables.read_rule(numbers, &enabled));
        tables.read_states(&by_number);
        tables.read_tables();
        for candidate in by_number.into_iter().flatten().rev() {
            if tables.data.rules[candidate.rule as usize].replacement.inherits.is_empty() {
                tables.candidates.push(Candidate { next: tables.constant_list, ..candidate });
                tables.constant_list = tables.candidates.len() as u32 - 1;
            }
        }
        tables
    }

    #[inline(always)]
    pub fn mention(&self, op: Op) -> Mention {
        self.tables[op.index()].mention
    }

    #[inline(always)]
    pub fn state(&self, op: Op, operands: [Class; STATE_OPERANDS]) -> State {
        let table = &self.tables[op.index()];
        let [a, b, c] =
            std::array::from_fn(|index| u32::from(u16::from_le_bytes(table.filters[index][operands[index] as usize])));
        let (class, list) = self.targets[(table.targets + a * table.strides[0] + b * table.strides[1] + c) as usize];
        State { class, candidates: list.into() }
    }

    #[inline(always)]
    pub fn height(&self, class: Class) -> u32 {
        u16::from_le_bytes(self.compiled.automaton.heights.0.as_chunks().0[usize::from(class)]).into()
    }

    /// Adds the next rule, if it is enabled.
    fn read_rule(&mut self, numbers: &mut Varints, enabled: &[bool]) -> Option<Candidate> {
        let shared = self.compiled.shared;
        let [test, search, precheck, needs_same_operands, root_sizes, is_inexact, ordinal, file, line] =
            std::array::from_fn(|_| numbers.take());
        let inherits =
            numbers.take_list(|numbers| (numbers.take() as u16, Flags::from_bits_retain(numbers.take() as u16)));
        let steps = numbers.take_list(|numbers| shared.steps[numbers.take()]);
        enabled[test].then(|| {
            let replacement = Replacement { inherits, steps, is_inexact: is_inexact != 0 };
            self.data.rules.push(RuleData { replacement, ordinal, file: shared.files[file].into(), line: line as u32 });
            Candidate {
                precheck: precheck as u32,
                search: search as u32,
                rule: self.data.rules.len() as u32 - 1,
                root_sizes: root_sizes as u8,
                needs_same_operands: needs_same_operands != 0,
                next: 0,
            }
        })
    }

    fn read_states(&mut self, by_number: &[Option<Candidate>]) {
        let automaton = &self.compiled.automaton;
        let mut numbers = automaton.links;
        let count = numbers.take();
        // The enabled links, with whether all the rest of their list needs equal operands. The first ends each list.
        let (mut enabled, mut of_link) = (Vec::with_capacity(1 + count), Vec::with_capacity(1 + count));
        enabled.push((Candidate::default(), true));
        of_link.push(0);
        for _ in 0..count {
            let (candidate, next) = (by_number[numbers.take()], of_link[numbers.take()]);
            of_link.push(candidate.map_or(next, |candidate| {
                let all_need_same = candidate.needs_same_operands && enabled[next].1;
                enabled.push((Candidate { next: next as u32, ..candidate }, all_need_same));
                enabled.len() - 1
            }));
        }
        let states = { automaton.states }.take_list(|numbers| (numbers.take() as Class, of_link[numbers.take()]));
        // A copy of each list's head comes before all links, so that the numbers of lists are small.
        let mut lists = vec![0; enabled.len()];
        self.candidates.reserve(2 * enabled.len());
        for all_need_same in [true, false] {
            self.last_same_operands_list = self.candidates.len() as u32 - 1;
            for &(_, head) in &states {
                if head != 0 && lists[head] == 0 && enabled[head].1 == all_need_same {
                    lists[head] = self.candidates.len() as u16;
                    self.candidates.push(enabled[head].0);
                }
            }
        }
        let heads = self.candidates.len() as u32 - 1;
        self.candidates.extend(enabled[1..].iter().map(|&(candidate, _)| candidate));
        for candidate in self.candidates.iter_mut().filter(|candidate| candidate.next != 0) {
            candidate.next += heads;
        }
        let states = Vec::from_iter(states.into_iter().map(|(class, head)| (class, lists[head])));
        let targets = automaton.targets.0.as_chunks().0.iter();
        self.targets = targets.map(|&state| states[usize::from(u16::from_le_bytes(state))]).collect();
    }

    fn read_tables(&mut self) {
        let automaton = &self.compiled.automaton;
        let table = |at: Transitions| OpTable::new(automaton.filters, at);
        self.tables = vec![table(Transitions::default()); Op::ALL.len()];
        let (mut numbers, mut starts) = (automaton.transitions, Vec::new());
        for op in automaton.opcodes {
            let targets = numbers.take() as u32;
            let [filters, strides] = [(); 2].map(|()| std::array::from_fn(|_| numbers.take() as u32));
            self.tables[op.index()] = table(Transitions { targets, filters, strides });
            starts.push((targets as usize, op.index()));
        }
        // The opcodes' parts of `targets` follow each other.
        let ends = starts.iter().skip(1).map(|&(start, _)| start).chain([self.targets.len()]);
        for (&(start, op), end) in starts.iter().zip(ends) {
            let is_root = self.targets[start..end].iter().any(|&(_, list)| list != 0);
            self.tables[op].mention = if is_root { Mention::AtRoot } else { Mention::Inside };
        }
    }
}
