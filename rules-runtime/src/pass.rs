//! A compiled pass under one set of options.

use std::collections::HashMap;

use crate::compiled::{Compiled, Numbers, Precheck, SearchFn, Table, Transitions};
use crate::constants::Classifier;
use crate::flags::Flags;
use crate::ir::Ir;
use crate::matcher::{Class, Matcher, RulePlace, STATE_OPERANDS, State};
use crate::opcode::Opcode;
use crate::operand::Value;
use crate::replacement::Replacement;
use crate::search::Search;

/// What is needed of a rule once it has matched.
struct Rule<I: Ir> {
    replacement: Replacement<I::Op>,
    ordinal: usize,
    file: &'static str,
    line: u32,
}

/// What is needed to try a rule.
struct Candidate<I: Ir> {
    precheck: Option<Precheck<I>>,
    search: SearchFn<I>,
    rule: u32,
    root_sizes: u8,
    /// Whether its first two operands must be one value.
    needs_twins: bool,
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
    options: Vec<i64>,
    /// The rules that the options enable.
    rules: Vec<Rule<I>>,
    constants: Classifier,
    tables: Vec<OpTable>,
    /// For each transition, the class and the number of a list, so that one read gives the state.
    targets: Vec<(Class, u16)>,
    /// Where each list starts in `candidates`, counted from 1. List 0 is empty.
    lists: Vec<u32>,
    /// The lists up to this one have only rules that need twins, such as `a + a`, which every sum would try.
    last_twin_list: u32,
    /// The enabled rules of each state, one list after another.
    candidates: Vec<Candidate<I>>,
}

impl<I: Ir> Pass<I> {
    #[doc(hidden)]
    pub fn new(compiled: &'static Compiled<I>, options: &[i64]) -> Self {
        let mut pass = Pass {
            compiled,
            options: options.to_vec(),
            rules: Vec::new(),
            constants: Classifier::new(compiled.automaton.constants),
            tables: Vec::new(),
            targets: Vec::new(),
            lists: vec![0],
            last_twin_list: 0,
            candidates: Vec::new(),
        };
        let enabled = (compiled.shared.enabled)(options);
        let by_number = { compiled.rules }.take_list(|numbers| pass.read_rule(numbers, &enabled));
        pass.read_states(&by_number);
        pass.read_tables();
        pass
    }

    /// Adds the next rule, if it is enabled.
    fn read_rule(&mut self, numbers: &mut Numbers, enabled: &[bool]) -> Option<Candidate<I>> {
        let shared = self.compiled.shared;
        let [test, search, precheck, needs_twins, root_sizes, is_inexact, ordinal, file, line] =
            std::array::from_fn(|_| numbers.take());
        let inherits = numbers.take_list(|numbers| (numbers.take() as u16, Flags::inherited(numbers.take() != 0)));
        let steps = numbers.take_list(|numbers| shared.steps[numbers.take()]);
        enabled[test].then(|| {
            let replacement = Replacement { inherits, steps, is_inexact: is_inexact != 0 };
            self.rules.push(Rule { replacement, ordinal, file: shared.files[file], line: line as u32 });
            Candidate {
                precheck: precheck.checked_sub(1).map(|index| shared.prechecks[index]),
                search: shared.searches[search],
                rule: self.rules.len() as u32 - 1,
                root_sizes: root_sizes as u8,
                needs_twins: needs_twins != 0,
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
        let needs_twins = |&rule: &usize| by_number[rule].as_ref().is_some_and(|candidate| candidate.needs_twins);
        for are_twins in [true, false] {
            self.last_twin_list = self.lists.len() as u32 - 1;
            for ((_, number), (_, span)) in states.iter_mut().zip(&spans) {
                let list = &rules[span.clone()];
                if !list.is_empty() && list.iter().all(needs_twins) == are_twins {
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

impl<I: Ir> Matcher<I> for Pass<I> {
    fn name(&self) -> &str {
        self.compiled.name
    }

    fn is_empty(&self) -> bool {
        self.candidates.is_empty()
    }

    fn runs_once(&self) -> bool {
        self.compiled.runs_once
    }

    fn depth(&self) -> u32 {
        self.compiled.depth
    }

    fn slots(&self) -> usize {
        self.compiled.slots
    }

    #[inline]
    fn options(&self) -> &[i64] {
        &self.options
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
        let [first, second, _] = ir.leading_operands(root).values;
        if list <= std::hint::select_unpredictable(first == second, 0, self.last_twin_list) {
            return 0;
        }
        self.first_that_may_match(self.lists[list as usize], ir, root)
    }

    #[inline]
    fn find(&self, mut candidates: u32, search: &mut Search<'_, I>) -> Option<u32> {
        while candidates != 0 {
            let candidate = &self.candidates[candidates as usize - 1];
            if (candidate.search)(search) && search.accepts(&self.rules[candidate.rule as usize].replacement) {
                return Some(candidate.rule);
            }
            candidates =
                if candidate.is_last { 0 } else { self.first_that_may_match(candidates + 1, search.ir, search.root) };
        }
        None
    }

    fn replacement(&self, rule: u32) -> &Replacement<I::Op> {
        &self.rules[rule as usize].replacement
    }

    fn compute(&self, function: u32, sizes: [u8; 2], operands: &[u64]) -> u64 {
        (self.compiled.shared.compute)(function, sizes, operands)
    }

    fn ordinal(&self, rule: u32) -> usize {
        self.rules[rule as usize].ordinal
    }

    fn place(&self, rule: u32) -> RulePlace {
        let Rule { file, line, .. } = self.rules[rule as usize];
        RulePlace { file: file.to_owned(), line }
    }
}
