//! What the macro emits for a pass. The bulk is in byte strings, which rustc reads far faster than as many tokens.

use super::build::Build;
use super::checks::Match;
use super::replacement::Step;
use crate::facts::Region;
use crate::graph::Class;
use crate::ir::{AnyIr, Operand, STATE_OPERANDS, Value};

/// Little-endian `u16`s.
#[derive(Clone, Copy, Debug)]
pub struct Table(pub &'static [u8]);

/// Numbers that are read in order. Each takes seven bits a byte, low first, and the top bit says that more follow.
#[derive(Clone, Copy, Debug)]
pub struct Varints(pub &'static [u8]);

impl Varints {
    /// Appends a number to the bytes of a list.
    pub fn encode(mut number: usize, bytes: &mut Vec<u8>) {
        while number >= 0x80 {
            bytes.push(number as u8 | 0x80);
            number >>= 7;
        }
        bytes.push(number as u8);
    }

    #[inline]
    pub(crate) fn take(&mut self) -> usize {
        let (mut number, mut shift) = (0, 0);
        loop {
            let byte = *self.0.split_off_first().expect("generated lists are whole");
            number |= usize::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return number;
            }
            shift += 7;
        }
    }

    /// Takes a count, and that many things.
    pub(crate) fn take_list<T>(&mut self, mut take: impl FnMut(&mut Varints) -> T) -> Vec<T> {
        (0..self.take()).map(|_| take(self)).collect()
    }
}

/// Where one opcode's transitions are. The default leads to state 0, whatever the operands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Transitions {
    /// The start of its part of [`Automaton::targets`].
    pub targets: u32,
    /// For each operand, the start of its filter in [`Automaton::filters`].
    pub filters: [u32; STATE_OPERANDS],
    /// For each operand, the distance in `targets` between consecutive filter values. The last is 1.
    pub strides: [u32; STATE_OPERANDS],
}

/// A bottom-up tree automaton.
#[derive(Debug)]
pub struct Automaton<Op: 'static> {
    /// The opcodes that some pattern mentions.
    pub opcodes: &'static [Op],
    /// For each of those, the fields of its [`Transitions`].
    pub transitions: Varints,
    /// Maps from an operand's class to the few cases that one operand of one opcode tells apart.
    pub filters: Table,
    /// The state for each combination of filter values.
    pub targets: Table,
    /// The list of states, each as its class and the link of its first candidate rule.
    pub states: Varints,
    /// The list of links, each as a rule and the earlier link that follows it. They count from 1, and 0 is none. Lists
    /// of candidates that end alike share those links.
    pub links: Varints,
    /// For each class, the height of the tallest inner subpattern that its values may match.
    pub heights: Table,
    /// The classes of constants.
    pub constants: ConstantClasses,
}

/// The classes of constants.
#[derive(Clone, Copy, Debug)]
pub struct ConstantClasses {
    /// The sizes and values that have a class of their own.
    pub own: &'static [(u8, u64, Class)],
    /// That of any other whose lanes agree, by its region.
    pub others: [Class; Region::ALL.len()],
    /// That of one whose lanes differ.
    pub mixed: Class,
}

/// A generated search.
pub type SearchFn<I> = fn(&mut Match<'_, I>) -> bool;
/// A quick test of a root, which is true wherever some search matches.
pub type Precheck<I> = fn(&I, Value) -> bool;

/// The generated code for one type of IR.
pub struct Code<I: AnyIr + 'static> {
    /// The searches.
    pub searches: &'static [SearchFn<I>],
    /// The tests in front of searches.
    pub prechecks: &'static [Precheck<I>],
    /// Runs the `builder` with a number.
    pub build: fn(u32, &mut Build<'_, I>, &[Operand]) -> Operand,
}

/// The data that the rules of all passes refer to by number.
pub struct Shared<Op: 'static> {
    /// The steps of replacements.
    pub steps: &'static [Step<Op>],
    /// The files that rules come from.
    pub files: &'static [&'static str],
    /// The value of each option expression, given the values of the options.
    pub enabled: fn(&[i64]) -> Vec<bool>,
    /// One lane of a computed constant.
    pub compute: fn(u32, &[u8], &[u128]) -> u128,
}

/// The tables of one pass.
pub struct Compiled<Op: 'static> {
    /// The pass's name.
    pub name: &'static str,
    /// What its rules refer to.
    pub shared: &'static Shared<Op>,
    /// The list of rules, in file order. Each is: its option expression; its search; its precheck, counted from 1;
    /// whether its first two operands must be one value; the sizes of its root; whether it is inexact; its ordinal,
    /// file and line; the list of matched slots, each with the flags that are inherited from it; and the list of its
    /// steps.
    pub rules: Varints,
    /// The filter in front of the rules. Those whose root is a constant are not in it: they have matched no slot.
    pub automaton: Automaton<Op>,
    /// Whether the rules leave alone what they have built.
    pub runs_once: bool,
    /// Whether some search may look at the flags of an instruction.
    pub reads_flags: bool,
    /// The height of the tallest search pattern.
    pub depth: u32,
    /// How many slots the largest search needs.
    pub slots: usize,
}
