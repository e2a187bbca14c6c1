//! The tables of a compiled pass under one set of options. They depend on the opcodes alone, and not on the IR's type.

use std::collections::HashMap;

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

/// The number of each list, by its first rule and the number of the rest.
type Tails = HashMap<(u32, u32), u32>;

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
        let is_at_constant =
            |candidate: Candidate| tables.data.rules[candidate.rule as usize].replacement.inherits.is_empty();
        let at_constants: Vec<usize> =
            (0..by_number.len()).filter(|&rule| by_number[rule].is_some_and(is_at_constant)).collect();
        let mut tails = Tails::new();
        tables.read_states(&by_number, &mut tails);
        tables.read_tables();
        tables.constant_list = tables.link(&at_constants, &by_number, &mut tails);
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

    fn read_states(&mut self, by_number: &[Option<Candidate>], tails: &mut Tails) {
        let mut rules = Vec::new();
        let spans = { self.compiled.automaton.states }.take_list(|numbers| {
            let (class, start) = (numbers.take() as Class, rules.len());
            rules.extend((0..numbers.take()).map(|_| numbers.take()).filter(|&rule| by_number[rule].is_some()));
            (class, start..rules.len())
        });
        let mut states: Vec<(Class, u16)> = spans.iter().map(|(class, _)| (*class, 0)).collect();
        let mut numbers: HashMap<&[usize], u16> = HashMap::with_capacity(spans.len());
        let needs_same_operands =
            |&rule: &usize| by_number[rule].as_ref().is_some_and(|candidate| candidate.needs_same_operands);
        let mut lists = Vec::new();
        for all_need_same in [true, false] {
            self.last_same_operands_list = lists.len() as u32;
            for ((_, number), (_, span)) in states.iter_mut().zip(&spans) {
                let list = &rules[span.clone()];
                if !list.is_empty() && list.iter().all(needs_same_operands) == all_need_same {
                    *number = *numbers.entry(list).or_insert_with(|| {
                        lists.push(list);
                        lists.len() as u16
                    });
                }
            }
        }
        self.candidates.resize(1 + lists.len(), Candidate::default());
        for (number, list) in (1..).zip(lists) {
            let next = self.link(&list[1..], by_number, tails);
            self.candidates[number] = Candidate { next, ..by_number[list[0]].expect("lists have only enabled rules") };
        }
        let targets = self.compiled.automaton.targets.0.as_chunks().0.iter();
        self.targets = targets.map(|&state| states[usize::from(u16::from_le_bytes(state))]).collect();
    }

    /// The number of a list of these rules. Lists that end alike share their ends, so that few cache lines hold them all.
    fn link(&mut self, rules: &[usize], by_number: &[Option<Candidate>], tails: &mut Tails) -> u32 {
        rules.iter().filter_map(|&rule| by_number[rule]).rfold(0, |next, candidate| {
            *tails.entry((candidate.rule, next)).or_insert_with(|| {
                self.candidates.push(Candidate { next, ..candidate });
                self.candidates.len() as u32 - 1
            })
        })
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
