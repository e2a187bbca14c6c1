//! Terms for the search's choices, with which it gives what the replacement gives.
//!
//! All of this is guesswork: any term is a possible choice, so a bad guess can cost a proof, and never gives one.

use rules_dsl::internal::model::Operator;
use rules_runtime::internal::Primitive::{self, *};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Claim, Comparison, Lane, TERMS, Value};
use crate::bits::{is_float_size, mask};
use crate::graph::{Expr, FALSE, Graph, Laws, TRUE, Term};
use crate::query::Query;
use crate::search::simplest;

/// The most witnesses of one lane.
const WITNESSES: usize = 32;
/// The most zeros whose signs are tried in every combination, and the most results that are varied one by one.
const VARIED: usize = 6;

/// One step of an opcode's meaning, most often its result, with the lanes that it reads of each operand.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Call {
    pub operator: Operator,
    pub commutes: bool,
    /// An index into the terms of the meaning.
    pub step: usize,
    pub bits: u8,
    pub operands: Vec<Vec<Term>>,
}

/// An instruction that has a choice.
pub struct Free {
    pub input: Term,
    /// The input, or that of an instruction that it is merged with.
    pub choice: Term,
    pub call: Call,
    /// The same, where every instruction below gives what the folder picks.
    pub folded: Call,
    /// Its result where nothing is chosen.
    pub unchosen: Term,
    /// Its result.
    pub bits: Term,
    /// Whether it is a float that may be undefined, and so be a NaN that reaches the root.
    pub may_be_no_number: bool,
}

/// The instructions with a choice, and the zeros with a free sign, that one lane reads.
#[derive(Default)]
pub struct Unknowns {
    /// Each comes after those that it reads.
    pub in_search: Vec<Free>,
    in_replacement: Vec<Free>,
    pub signs: Vec<Term>,
}

impl Unknowns {
    pub fn side(&mut self, is_in_search: bool) -> &mut Vec<Free> {
        if is_in_search { &mut self.in_search } else { &mut self.in_replacement }
    }
}

/// A choice of the search.
pub struct Choice {
    input: Term,
    is_sign: bool,
    /// Three likely values: what the same instruction gives in the replacement, what would make the search give the
    /// replacement's result, and what the constant folder gives.
    guesses: [Term; 3],
}

/// What is put in the place of one choice.
#[derive(Clone, Copy)]
pub enum Pick {
    Term(Term),
    Constant(u128),
}

/// One for each choice of a lane.
pub type Witness = Vec<Pick>;

impl Call {
    /// A test that the two have equal operands, or `None` if their opcodes or sizes differ.
    pub fn equals(&self, other: &Call, graph: &mut Graph) -> Option<Term> {
        let sizes = |call: &Call| call.operands.iter().map(|lanes| graph.bits(lanes[0])).collect::<Vec<u8>>();
        if (self.operator, self.step, self.bits, sizes(self)) != (other.operator, other.step, other.bits, sizes(other))
        {
            return None;
        }
        let mut theirs = other.operands.clone();
        let mut orders = Vec::new();
        for _ in 0..=u8::from(self.commutes) {
            let pairs = self.operands.iter().flatten().zip(theirs.iter().flatten()).filter(|(a, b)| a != b);
            let tests: Vec<Term> = pairs.map(|(&a, &b)| graph.apply(Equal, &[a, b])).collect();
            orders.push(graph.all(tests));
            theirs.swap(0, usize::from(self.commutes));
        }
        Some(if orders.contains(&TRUE) { TRUE } else { graph.any(orders) })
    }
}

/// A lane with its first witness.
pub fn open_lane(graph: &mut Graph, open: Comparison, replacement: Value, read: Unknowns, over_reals: bool) -> Lane {
    let Unknowns { in_search, in_replacement, signs } = &read;
    let unflipped: FxHashMap<Term, Term> = signs.iter().map(|&sign| (sign, FALSE)).collect();
    let (mut folded, mut copying) = (unflipped.clone(), unflipped);
    for free in in_search {
        let unchosen = graph.substitute(free.unchosen, &mut folded);
        folded.insert(free.input, unchosen);
    }
    let aims = if in_search.is_empty() {
        FxHashMap::default()
    } else {
        aims(graph, open.search.bits, replacement.bits, &mut folded)
    };
    let mut choices = Vec::new();
    for free in in_search {
        let aim = aims.get(&free.input).copied().unwrap_or(folded[&free.input]);
        let mut copy = aim;
        for twin in in_replacement.iter().rev() {
            let is_same_term = (free.unchosen == twin.unchosen).then_some(TRUE);
            let Some(is_twin) = is_same_term.or_else(|| free.call.equals(&twin.call, graph)) else { continue };
            let is_twin = graph.substitute(is_twin, &mut copying);
            copy = graph.select(is_twin, twin.bits, copy);
        }
        // A search that may be NaN has no real value, and the rule need not hold.
        if over_reals && free.may_be_no_number {
            copy = graph.float(f64::NAN, free.call.bits);
        }
        copying.insert(free.input, copy);
        choices.push(Choice { input: free.input, is_sign: false, guesses: [copy, aim, folded[&free.input]] });
    }
    choices.extend(signs.iter().map(|&input| Choice { input, is_sign: true, guesses: [FALSE; 3] }));
    let mut lane = Lane { replacement, open, witnessed: Vec::new(), failure: TRUE, choices };
    lane.add_witness(graph, &lane.guess(0));
    lane
}

/// Works back from the search's root: for each term that depends on a choice, a value with which the root might be
/// `wanted`. `folded` holds the choices, and gives the value of everything else meanwhile.
fn aims(graph: &mut Graph, root: Term, wanted: Term, folded: &mut FxHashMap<Term, Term>) -> FxHashMap<Term, Term> {
    let (cone, mut is_free) = (graph.cone(&[root]), FxHashSet::default());
    for &term in &cone {
        let is_choice = matches!(graph.node(term), Expr::Input(_)) && folded.get(&term).is_some_and(|&to| to != term);
        if is_choice || graph.operands(term).iter().any(|operand| is_free.contains(operand)) {
            is_free.insert(term);
        }
    }
    let mut aims = FxHashMap::from_iter([(root, wanted)]);
    for &term in cone.iter().rev() {
        let (Expr::Apply(primitive, operands), Some(&wanted)) = (graph.node(term), aims.get(&term)) else {
            continue;
        };
        let has_free_arm = primitive == Select && operands[1..].iter().any(|arm| is_free.contains(arm));
        for index in usize::from(has_free_arm)..primitive.operands().len() {
            if is_free.contains(&operands[index]) && !aims.contains_key(&operands[index]) {
                let others = operands.map(|operand| graph.substitute(operand, folded));
                aims.extend(invert(graph, primitive, others, index, wanted).map(|aim| (operands[index], aim)));
            }
        }
    }
    aims
}

/// A value for one operand, with which the primitive gives `wanted` if it can.
fn invert(graph: &mut Graph, primitive: Primitive, operands: [Term; 3], index: usize, wanted: Term) -> Option<Term> {
    let (other, bits) = (operands[usize::from(index == 0)], graph.bits(operands[index]));
    let mut extreme = |least: u128, greatest: u128| {
        let [least, greatest] = [least, greatest].map(|value| graph.constant(value, bits));
        if index == 0 { graph.select(wanted, least, greatest) } else { graph.select(wanted, greatest, least) }
    };
    Some(match (primitive, index) {
        (UnsignedLess, _) => extreme(0, mask(bits)),
        (SignedLess, _) => extreme(1 << (bits - 1), mask(bits) >> 1),
        (Select, 0) => graph.apply(Equal, &[wanted, other]),
        (Select | And | Or | UnsignedMin | UnsignedMax | SignedMin | SignedMax, _) => wanted,
        (FloatAbs | FloatMin | FloatMax | Floor | Ceil | Trunc | RoundEven, _) => wanted,
        (Add, _) => graph.apply(Sub, &[wanted, other]),
        (Sub, 0) => graph.apply(Add, &[wanted, other]),
        (Sub, _) => graph.apply(Sub, &[other, wanted]),
        (Xor, _) => graph.apply(Xor, &[wanted, other]),
        (ShiftLeft, 0) => graph.apply(UnsignedShiftRight, &[wanted, other]),
        (UnsignedShiftRight | SignedShiftRight, 0) => graph.apply(ShiftLeft, &[wanted, other]),
        (FloatNeg | Reverse, _) => graph.apply(primitive, &[wanted]),
        (ZeroExtend | SignExtend, _) => graph.build(ZeroExtend, bits, &[wanted]),
        (FloatToFloat | FloatToFloatTowardZero, _) => graph.build(FloatToFloat, bits, &[wanted]),
        (SignedToFloat, _) => graph.build(FloatToSigned, bits, &[wanted]),
        (UnsignedToFloat, _) => graph.build(FloatToUnsigned, bits, &[wanted]),
        (Equal, _) => {
            let different = graph.with_constant(Xor, other, 1);
            graph.select(wanted, other, different)
        }
        (FloatEqual | FloatLess | FloatLessEqual, _) => {
            let infinity = graph.float(if index == 0 { f64::NEG_INFINITY } else { f64::INFINITY }, bits);
            let nan = graph.float(f64::NAN, bits);
            graph.select(wanted, if primitive == FloatEqual { other } else { infinity }, nan)
        }
        _ => return None,
    })
}

impl Lane {
    fn guess(&self, which: usize) -> Witness {
        self.choices.iter().map(|choice| Pick::Term(choice.guesses[which])).collect()
    }

    pub fn add_witness(&mut self, graph: &mut Graph, witness: &Witness) {
        let mut copies = FxHashMap::default();
        for (choice, &pick) in self.choices.iter().zip(witness) {
            let term = match pick {
                Pick::Term(term) => term,
                Pick::Constant(value) => graph.constant(value, graph.bits(choice.input)),
            };
            copies.insert(choice.input, term);
        }
        let Comparison { search, differs } = self.open;
        let [bits, is_undefined, is_arithmetic, differs] =
            [search.bits, search.is_undefined, search.is_arithmetic, differs]
                .map(|term| graph.substitute(term, &mut copies));
        self.witnessed.push(Comparison { search: Value { bits, is_undefined, is_arithmetic }, differs });
        self.failure = graph.all([self.failure, differs]);
    }

    /// The likelier witnesses first. `pool` holds terms that depend on no choice of the search.
    fn candidates<'a>(&'a self, graph: &'a Graph, pool: &'a [Term]) -> impl Iterator<Item = Witness> {
        let places = move |is_sign: bool| {
            (0..self.choices.len()).filter(move |&at| self.choices[at].is_sign == is_sign).take(VARIED)
        };
        let guesses = if places(false).next().is_some() { 3 } else { 1 };
        let with_signs = (0..1 << places(true).count()).flat_map(move |flips: u128| {
            (0..guesses).map(move |which| {
                let mut witness = self.guess(which);
                places(true).enumerate().for_each(|(bit, at)| witness[at] = Pick::Constant(flips >> bit & 1));
                witness
            })
        });
        let with_one_changed = places(false).flat_map(move |at| {
            let bits = graph.bits(self.choices[at].input);
            let terms = pool.iter().filter(move |&&term| graph.bits(term) == bits).map(|&term| Pick::Term(term));
            let floats = if is_float_size(bits) { simplest(bits, true) } else { Vec::new() };
            terms.chain([floats, simplest(bits, false)].concat().into_iter().map(Pick::Constant)).map(move |pick| {
                let mut witness = self.guess(0);
                witness[at] = pick;
                witness
            })
        });
        with_signs.chain(with_one_changed)
    }
}

impl Claim {
    /// Whether the search has a choice of where it reads memory. A witness would then move the bytes that it finds.
    pub(super) fn reads_memory_by_choice(&self) -> bool {
        let places = Vec::from_iter(self.memory.cells.iter().flat_map(|cell| [cell.state, cell.address]));
        let cone = self.graph.cone(&places);
        self.lanes.iter().flat_map(|lane| &lane.choices).any(|choice| cone.binary_search(&choice.input).is_ok())
    }

    /// Whether the lane has room for another witness.
    pub fn takes_witness(&self, lane: usize) -> bool {
        self.lanes[lane].witnessed.len() < WITNESSES && self.graph.len() <= TERMS
    }

    /// A likely witness with which the sides agree on this assignment.
    pub fn guess_witness(&self, lane: usize, assignment: &[u128]) -> Option<Witness> {
        let (graph, lane) = (&self.graph, &self.lanes[lane]);
        let is_choice = |term: &Term| lane.choices.iter().any(|choice| choice.input == *term);
        let cone = graph.cone(&[lane.open.differs]);
        let inputs = graph.inputs(&cone).map(|(term, _)| term).filter(|term| !is_choice(term));
        let pool: Vec<Term> = [lane.replacement.bits].into_iter().chain(inputs).collect();
        let guesses = lane.choices.iter().flat_map(|choice| choice.guesses);
        let known = graph.values(&guesses.chain(pool.clone()).collect::<Vec<_>>(), assignment);
        let (mut tried, mut values) = (assignment.to_vec(), vec![0; graph.len()]);
        lane.candidates(graph, &pool).find(|witness| {
            for (choice, pick) in lane.choices.iter().zip(witness) {
                tried[graph.input_index(choice.input)] = match *pick {
                    Pick::Term(term) => known[term.index()],
                    Pick::Constant(value) => value,
                };
            }
            graph.evaluate(&cone, &tried, &mut values);
            values[lane.open.differs.index()] == 0
        })
    }

    /// The query whether any choices of the search make the sides agree on this assignment.
    pub fn agreement(&self, lane: usize, assignment: &[u128]) -> Query {
        let (lane, mut graph) = (&self.lanes[lane], Graph::in_mode(Laws::Verbatim, self.graph.mode));
        let mut copies = vec![None; self.graph.len()];
        for (&input, &value) in self.inputs.iter().zip(assignment) {
            if lane.choices.iter().all(|choice| choice.input != input) {
                copies[input.index()] = Some(graph.constant(value, self.graph.bits(input)));
            }
        }
        let differs = graph.copy(&self.graph, lane.open.differs, &mut copies);
        let agrees = graph.not(differs);
        Query::new(&graph, &[agrees], Laws::Ieee)
    }

    /// The search's choices in an example of [`Claim::agreement`].
    pub fn witness_in(&self, lane: usize, example: &[u128]) -> Witness {
        let choices = self.lanes[lane].choices.iter();
        choices.map(|choice| Pick::Constant(example[self.graph.input_index(choice.input)])).collect()
    }
}
