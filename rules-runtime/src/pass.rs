//! A compiled pass: the tables and functions that the macro emits, and their use under one set of options.

use std::collections::HashMap;

use crate::ir::Ir;
use crate::matcher::{Class, Matcher, RulePlace, STATE_OPERANDS, State};
use crate::opcode::Opcode;
use crate::replacement::Replacement;
use crate::search::Search;

/// Little-endian `u16`s in a byte string, which rustc reads far faster than an array of as many tokens.
#[derive(Clone, Copy, Debug)]
pub struct Table(pub &'static [u8]);

impl Table {
    #[inline]
    fn get(self, index: usize) -> u16 {
        u16::from_le_bytes(self.0.as_chunks().0[index])
    }

    fn iter(self) -> impl Iterator<Item = u16> {
        self.0.as_chunks().0.iter().map(|bytes| u16::from_le_bytes(*bytes))
    }
}

/// Where one opcode's transitions are. The default leads to state 0, whatever the operands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Transitions {
    /// The start of its part of [`Automaton::targets`].
    pub targets: u32,
    /// For each operand, the start of its filter in [`Automaton::filters`].
    pub filters: [u32; STATE_OPERANDS],
    /// For each operand, the distance in `targets` between consecutive filter values.
    pub strides: [u32; STATE_OPERANDS],
}

/// A bottom-up tree automaton.
#[derive(Debug)]
pub struct Automaton<Op: 'static> {
    /// The opcodes that some pattern mentions.
    pub opcodes: &'static [(Op, Transitions)],
    /// Maps from an operand's class to the few cases that one operand of one opcode tells apart.
    pub filters: Table,
    /// The state for each combination of filter values.
    pub targets: Table,
    /// For each state: its class, then its number of candidate rules and each of those, in two halves, low first.
    pub states: Table,
    /// The class of a constant, given the value of its lanes if they all agree.
    pub constant_class: fn(u8, Option<u64>) -> Class,
}

/// One rule: its search, its replacement, the sizes of its root, its option expression, its ordinal, its file and its line.
#[derive(Debug)]
pub struct Rule<I: Ir>(
    pub fn(&mut Search<'_, I>) -> bool,
    pub &'static Replacement<I::Op>,
    pub u8,
    pub u32,
    pub u32,
    pub u16,
    pub u32,
);

/// All that is generated for one pass.
pub struct Compiled<I: Ir + 'static> {
    /// The pass's name.
    pub name: &'static str,
    /// The files that its rules come from.
    pub files: &'static [&'static str],
    /// The rules, in file order.
    pub rules: &'static [Rule<I>],
    /// The filter in front of the rules.
    pub automaton: Automaton<I::Op>,
    /// The value of each option expression, given the values of the options.
    pub enabled: fn(&[i64]) -> Vec<bool>,
    /// One lane of a computed constant.
    pub compute: fn(u32, [u8; 2], &[u64]) -> u64,
    /// Whether the rules leave alone what they have built.
    pub runs_once: bool,
    /// The height of the tallest search pattern.
    pub depth: u32,
    /// How many slots the largest search needs.
    pub slots: usize,
}

struct Candidate<I: Ir> {
    search: fn(&mut Search<'_, I>) -> bool,
    rule: u32,
    root_sizes: u8,
    is_last: bool,
}

/// A compiled pass with its options resolved. Make it once, and run it on many functions.
pub struct Pass<I: Ir + 'static> {
    compiled: &'static Compiled<I>,
    options: Vec<i64>,
    transitions: Vec<Transitions>,
    states: Vec<State>,
    /// The enabled rules of each state, one list after another. [`State::candidates`] counts from 1.
    candidates: Vec<Candidate<I>>,
}

impl<I: Ir> Pass<I> {
    #[doc(hidden)]
    pub fn new(compiled: &'static Compiled<I>, options: &[i64]) -> Self {
        let mut transitions = vec![Transitions::default(); I::Op::ALL.len()];
        for &(op, entry) in compiled.automaton.opcodes {
            transitions[op.index()] = entry;
        }
        let enabled = (compiled.enabled)(options);
        let (mut states, mut candidates) = (Vec::new(), Vec::new());
        let mut lists: HashMap<Vec<u32>, u32> = HashMap::from([(Vec::new(), 0)]);
        let mut words = compiled.automaton.states.iter();
        while let (Some(class), Some(low), Some(high)) = (words.next(), words.next(), words.next()) {
            let rules = (0..join(low, high)).filter_map(|_| Some(join(words.next()?, words.next()?)));
            let rules: Vec<u32> = rules.filter(|&rule| enabled[compiled.rules[rule as usize].3 as usize]).collect();
            let list = lists.entry(rules).or_insert_with_key(|rules| {
                let start = candidates.len() as u32 + 1;
                candidates.extend(rules.iter().map(|&rule| {
                    let Rule(search, _, root_sizes, ..) = compiled.rules[rule as usize];
                    Candidate { search, rule, root_sizes, is_last: rules.last() == Some(&rule) }
                }));
                start
            });
            states.push(State { class, candidates: *list });
        }
        Pass { compiled, options: options.to_vec(), transitions, states, candidates }
    }
}

fn join(low: u16, high: u16) -> u32 {
    u32::from(high) << 16 | u32::from(low)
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
        (self.compiled.automaton.constant_class)(bits, value)
    }

    #[inline]
    fn state(&self, op: I::Op, operands: [Class; STATE_OPERANDS]) -> State {
        let (automaton, entry) = (&self.compiled.automaton, &self.transitions[op.index()]);
        let mut target = entry.targets as usize;
        for (index, class) in operands.into_iter().enumerate() {
            let case = automaton.filters.get(entry.filters[index] as usize + class as usize);
            target += case as usize * entry.strides[index] as usize;
        }
        self.states[automaton.targets.get(target) as usize]
    }

    #[inline]
    fn find(&self, candidates: u32, search: &mut Search<'_, I>) -> Option<u32> {
        let bits = search.bits(0);
        for candidate in &self.candidates[candidates as usize - 1..] {
            if candidate.root_sizes & bits != 0 && (candidate.search)(search) {
                return Some(candidate.rule);
            }
            if candidate.is_last {
                break;
            }
        }
        None
    }

    fn replacement(&self, rule: u32) -> &Replacement<I::Op> {
        self.compiled.rules[rule as usize].1
    }

    fn compute(&self, function: u32, sizes: [u8; 2], operands: &[u64]) -> u64 {
        (self.compiled.compute)(function, sizes, operands)
    }

    fn ordinal(&self, rule: u32) -> usize {
        self.compiled.rules[rule as usize].4 as usize
    }

    fn place(&self, rule: u32) -> RulePlace {
        let Rule(.., file, line) = self.compiled.rules[rule as usize];
        RulePlace { file: self.compiled.files[file as usize].to_owned(), line }
    }
}
