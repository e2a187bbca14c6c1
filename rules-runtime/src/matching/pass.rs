//! A compiled pass under one set of options.

use std::collections::HashMap;

use super::checks::Match;
use super::compiled::{Compiled, Precheck, SearchFn, Table, Transitions, Varints};
use super::constants::Classifier;
use super::matcher::{Finder, PassData, RuleData, State};
use super::replacement::Replacement;
use crate::graph::Class;
use crate::ir::{Ir, STATE_OPERANDS, Value};
use crate::semantics::{Flags, Opcode};

/// What is needed to try a rule.
struct Candidate<I: Ir> {
    precheck: Option<Precheck<I>>,
    search: SearchFn<I>,
    rule: u32,
    root_sizes: u8,
    /// Whether its first two operands must be one value.
    needs_same_operands: bool,
    is_last: bool,
}

impl<I: Ir> Candidate<I> {
    #[inline]
    fn may_match(&self, ir: &I, root: Value, bits: u8) -> bool {
        self.root_sizes & bits != 0 && self.precheck.is_none_or(|precheck| precheck(ir, root))
    }
}

/// One opcode's part of the automaton.
#[derive(Clone, Copy)]
struct OpTable {
    filters: [&'static [[u8; 2]]; STATE_OPERANDS],
    strides: [u32; STATE_OPERANDS - 1],
    /// The start of its part of [`Pass::targets`]; 0 if no search has the opcode.
    targets: u32,
}

impl OpTable {
    fn new(Table(filters): Table, at: Transitions) -> OpTable {
        OpTable {
            filters: at.filters.map(|start| &filters.as_chunks().0[start as usize..]),
            strides: std::array::from_fn(|index| at.strides[index]),
            targets: at.targets,
        }
    }
}

/// A compiled pass with its options resolved. Make it once, and run it on many functions.
pub struct Pass<I: Ir + 'static> {
    compiled: &'static Compiled<I>,
    data: PassData<'static, I::Op>,
    constants: Classifier,
    tables: Vec<OpTable>,
    /// For each transition, the class and the number of a list, so that one read gives the state.
    targets: Vec<(Class, u16)>,
    /// Where each list starts in `candidates`, counted from 1. List 0 is empty.
    lists: Vec<u32>,
    /// The lists up to this one have only rules whose first two operands are one value, such as `a + a`, which every sum would try.
    last_same_operands_list: u32,
    /// The enabled rules of each state, one list after another.
    candidates: Vec<Candidate<I>>,
}

impl<I: Ir> Compiled<I> {
    /// The pass under the options with these values.
    pub fn with_options(&'static self, options: &[i64]) -> Pass<I> {
        let Compiled { name, runs_once, depth, slots, shared, .. } = *self;
        let (rules, compute) = (Vec::new(), Box::new(shared.compute));
        let mut pass = Pass {
            compiled: self,
            data: PassData { name, runs_once, depth, slots, options: options.to_vec(), rules, compute },
            constants: Classifier::new(self.automaton.constants),
            tables: Vec::new(),
            targets: Vec::new(),
            lists: vec![0],
            last_same_operands_list: 0,
            candidates: Vec::new(),
        };
        let enabled = (shared.enabled)(options);
        let by_number = { self.rules }.take_list(|numbers| pass.read_rule(numbers, &enabled));
        pass.read_states(&by_number);
        pass.read_tables();
        pass
    }
}

impl<I: Ir> Pass<I> {
    /// Adds the next rule, if it is enabled.
    fn read_rule(&mut self, numbers: &mut Varints, enabled: &[bool]) -> Option<Candidate<I>> {
        let shared = self.compiled.shared;
        let [test, search, precheck, needs_same_operands, root_sizes, is_inexact, ordinal, file, line] =
            std::array::from_fn(|_| numbers.take());
        let inherits =
            numbers.take_list(|numbers| (numbers.take() as u16, Flags::from_bits_retain(numbers.take() as u8)));
        let steps = numbers.take_list(|numbers| shared.steps[numbers.take()]);
        enabled[test].then(|| {
            let replacement = Replacement { inherits, steps, is_inexact: is_inexact != 0 };
            self.data.rules.push(RuleData { replacement, ordinal, file: shared.files[file].into(), line: line as u32 });
            Candidate {
                precheck: precheck.checked_sub(1).map(|index| shared.prechecks[index]),
                search: shared.searches[search],
                rule: self.data.rules.len() as u32 - 1,
                root_sizes: root_sizes as u8,
                needs_same_operands: needs_same_operands != 0,
                is_last: false,
            }
        })
    }

    fn read_states(&mut self, by_number: &[Option<Candidate<I>>]) {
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
        for all_need_same in [true, false] {
            self.last_same_operands_list = self.lists.len() as u32 - 1;
            for ((_, number), (_, span)) in states.iter_mut().zip(&spans) {
                let list = &rules[span.clone()];
                if !list.is_empty() && list.iter().all(needs_same_operands) == all_need_same {
                    *number = *numbers.entry(list).or_insert_with(|| self.add_list(list, by_number));
                }
            }
        }
        let targets = self.compiled.automaton.targets.0.as_chunks().0.iter();
        self.targets = targets.map(|&state| states[usize::from(u16::from_le_bytes(state))]).collect();
    }

    fn add_list(&mut self, rules: &[usize], by_number: &[Option<Candidate<I>>]) -> u16 {
        self.lists.push(self.candidates.len() as u32 + 1);
        self.candidates.extend(
            rules.iter().filter_map(|rule| {
                Some(Candidate { is_last: rules.last() == Some(rule), ..*by_number[*rule].as_ref()? })
            }),
        );
        (self.lists.len() - 1) as u16
    }

    /// Goes on from one candidate to the end of its list, and gives 0 if none passes its quick tests.
    #[inline]
    fn first_that_may_match(&self, mut candidates: u32, ir: &I, root: Value) -> u32 {
        let bits = ir.shape(root).bits;
        loop {
            let candidate = &self.candidates[candidates as usize - 1];
            if candidate.may_match(ir, root, bits) {
                return candidates;
            }
            if candidate.is_last {
                return 0;
            }
            candidates += 1;
        }
    }

    fn read_tables(&mut self) {
        let automaton = &self.compiled.automaton;
        let table = |at: Transitions| OpTable::new(automaton.filters, at);
        self.tables = vec![table(Transitions::default()); I::Op::ALL.len()];
        let mut numbers = automaton.transitions;
        for op in automaton.opcodes {
            let targets = numbers.take() as u32;
            let [filters, strides] = [(); 2].map(|()| std::array::from_fn(|_| numbers.take() as u32));
            self.tables[op.index()] = table(Transitions { targets, filters, strides });
        }
    }
}

impl<I: Ir> Finder<I> for Pass<I> {
    #[inline]
    fn data(&self) -> &PassData<'_, I::Op> {
        &self.data
    }

    #[inline]
    fn constant_class(&self, bits: u8, value: Option<u64>) -> Class {
        self.constants.class(bits, value)
    }

    #[inline(always)]
    fn state(&self, op: I::Op, operands: [Class; STATE_OPERANDS]) -> State {
        let table = &self.tables[op.index()];
        if table.targets == 0 {
            return State::default();
        }
        let [a, b, c] =
            std::array::from_fn(|index| u32::from(u16::from_le_bytes(table.filters[index][operands[index] as usize])));
        let (class, list) = self.targets[(table.targets + a * table.strides[0] + b * table.strides[1] + c) as usize];
        State { class, candidates: list.into() }
    }

    #[inline(always)]
    fn narrow(&self, list: u32, ir: &I, root: Value) -> u32 {
        let [first, second, _] = ir.first_operands(root).values;
        if list <= std::hint::select_unpredictable(first == second, 0, self.last_same_operands_list) {
            return 0;
        }
        self.first_that_may_match(self.lists[list as usize], ir, root)
    }

    #[inline]
    fn find(&self, mut candidates: u32, search: &mut Match<'_, I>) -> Option<u32> {
        while candidates != 0 {
            let candidate = &self.candidates[candidates as usize - 1];
            if (candidate.search)(search) && search.accepts(&self.data.rules[candidate.rule as usize].replacement) {
                return Some(candidate.rule);
            }
            candidates = if candidate.is_last {
                0
            } else {
                self.first_that_may_match(candidates + 1, search.0.ir, search.0.root)
            };
        }
        None
    }
}
