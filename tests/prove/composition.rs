//! Proved rules in a row, inside random contexts. The results that a program can have are found by trying every value
//! of each undefined instruction and every NaN, which shares nothing with the prover's witnesses.

use std::collections::BTreeSet;

use fastrand::Rng;
use nir_core::{Driver, Function, Instruction, Ir, Op, Opcode, Value};
use rayon::prelude::*;
use rules_prover::Verdict;
use rules_runtime::internal::{AnyOpcode, Folder, Kind, Role, float, mask};
use rules_runtime::{Flags, Observer, Rewrite};

use crate::prover_with_z3;
use crate::support;
use crate::support::values::draw;

const CANDIDATES: u64 = 300;
const PROGRAMS: u64 = 1500;
const TRIALS: usize = 12;
/// The most combinations of choices that are tried.
const COMBINATIONS: usize = 70_000;

/// The opcodes and constants of programs at one size.
struct Family {
    bits: u8,
    ops: &'static [Op],
    constants: &'static [u64],
}

const FAMILIES: [Family; 2] = {
    use Op::*;
    [
        Family {
            bits: 8,
            ops: &[udiv, umod, umod, iand, iand, ior, iadd, isub, imax, umin, ieq, ine, ult, bcsel],
            constants: &[0, 0, 1, 7, 0xff],
        },
        Family {
            bits: 16,
            ops: &[fmul, fadd, fneg, fabs, fmax, iand, ixor, ieq, feq, flt, bcsel],
            constants: &[0, 0x3c00, 0x8000, 0x7fff],
        },
    ]
};

#[derive(Clone, PartialEq)]
enum Term {
    Variable(usize, u8),
    Constant(u64, u8),
    Apply(Op, u8, Vec<Term>),
}

impl Family {
    /// A term of `bits` bits, whose leaves `leaf` makes.
    fn term(&self, rng: &mut Rng, bits: u8, depth: u8, leaf: &mut dyn FnMut(&mut Rng, u8) -> Term) -> Term {
        if depth == 0 {
            return leaf(rng, bits);
        }
        let is_logic = |op: Op| bits == 1 && matches!(op, Op::iand | Op::ior);
        let fits = |&&op: &&Op| is_logic(op) || (op.info().result.bits == Some(1)) == (bits == 1);
        let op = *rng.choice(self.ops.iter().filter(fits).collect::<Vec<_>>()).unwrap();
        let operands = op.info().operands.iter().map(|ty| {
            let below = rng.u8(..depth + 1).min(depth - 1);
            self.term(rng, if ty.bits == Some(1) || is_logic(op) { 1 } else { self.bits }, below, leaf)
        });
        Term::Apply(op, bits, operands.collect())
    }

    fn leaf(&self, rng: &mut Rng, bits: u8, variables: usize) -> Term {
        match rng.u8(..4) {
            _ if bits == 1 => Term::Variable(variables, 1),
            0 => Term::Constant(*rng.choice(self.constants).unwrap(), bits),
            _ => Term::Variable(rng.usize(..variables), bits),
        }
    }

    /// A search, and the same with one instruction cut out. So no chain of these has a loop.
    fn candidate(&self, rng: &mut Rng) -> [Term; 2] {
        let (bits, depth) = (if rng.u8(..3) == 0 { 1 } else { self.bits }, rng.u8(1..=3));
        let search = self.term(rng, bits, depth, &mut |rng, bits| self.leaf(rng, bits, 2));
        let instructions = search.parts().into_iter().filter(|part| matches!(part, Term::Apply(..)));
        let cut = rng.choice(instructions.collect::<Vec<_>>()).unwrap();
        let zero = Term::Constant(0, cut.bits());
        let kept = cut.parts().into_iter().skip(1).chain([&zero]).filter(|part| part.bits() == cut.bits());
        let kept = rng.choice(kept.collect::<Vec<_>>()).unwrap();
        let replacement = search.map(&mut |part| (part == cut).then(|| kept.clone()));
        [search, replacement]
    }
}

impl Term {
    fn bits(&self) -> u8 {
        let (Term::Variable(_, bits) | Term::Constant(_, bits) | Term::Apply(_, bits, _)) = *self;
        bits
    }

    fn parts(&self) -> Vec<&Term> {
        let Term::Apply(_, _, operands) = self else { return vec![self] };
        [self].into_iter().chain(operands.iter().flat_map(Term::parts)).collect()
    }

    fn map(&self, change: &mut dyn FnMut(&Term) -> Option<Term>) -> Term {
        change(self).unwrap_or_else(|| match self {
            Term::Apply(op, bits, operands) => {
                Term::Apply(*op, *bits, operands.iter().map(|term| term.map(change)).collect())
            }
            leaf => leaf.clone(),
        })
    }

    fn in_rule(&self) -> String {
        match self {
            Term::Variable(index, bits) => format!("'v{index}@{bits}'"),
            Term::Constant(value, bits) => format!("'{value}@{bits}'"),
            Term::Apply(op, _, operands) => {
                format!("('{}', {})", op.name(), operands.iter().map(Term::in_rule).collect::<Vec<_>>().join(", "))
            }
        }
    }

    /// Adds the lines that compute it, each once, and returns the number of its own.
    fn in_program(&self, lines: &mut Vec<String>) -> usize {
        let line = match self {
            Term::Variable(index, bits) => format!("{bits} = input {index}"),
            Term::Constant(value, bits) => format!("{bits} = const {value:#x}"),
            Term::Apply(op, bits, operands) => {
                let operands: Vec<String> =
                    operands.iter().map(|term| format!("%{}", term.in_program(lines))).collect();
                format!("{bits} = {} {}", op.name(), operands.join(", "))
            }
        };
        lines.iter().position(|other| *other == line).unwrap_or_else(|| {
            lines.push(line);
            lines.len() - 1
        })
    }

    fn program(&self) -> Function {
        let mut lines = Vec::new();
        let root = self.in_program(&mut lines);
        let body: String = lines.iter().enumerate().map(|(number, line)| format!("%{number}:{line}\n")).collect();
        support::function(&format!("func @f {{\n{body}output 0, %{root}\n}}"))
    }
}

/// Adds what the function can give from the instruction at `next` on. `None` if there are too many combinations.
fn results(
    function: &Function,
    next: &[Value],
    inputs: &[u64],
    values: &mut [u64],
    room: usize,
    found: &mut BTreeSet<u64>,
) -> Option<()> {
    let (&value, rest) = next.split_first()?;
    let (bits, read) =
        (function.shape(value).bits, |index: usize, _| values[function.operand(value, index).value.index()]);
    let possible: Vec<u64> = match function.instruction(value) {
        Instruction::Input(slot) => vec![inputs[slot as usize] & mask(bits)],
        Instruction::Constant(lanes) => vec![lanes[0]],
        Instruction::Op(op) => {
            let (info, mut folder) = (op.info(), Folder::default());
            let size = function.shape(info.shared(value, |index| function.operand(value, index).value)).bits;
            let (result, is_nan) = (folder.fold(info, size, 0, read)?, |&bits: &u64| float::decode(bits, 16).is_nan());
            match folder.is_defined(info, Flags::NONE, size, 0, read) {
                false => (0..=mask(bits)).collect(),
                true if info.result.kind == Kind::Float && info.role == Role::Compute && is_nan(&result) => {
                    (0x7c01..=0x7fff).flat_map(|nan| [nan, nan | 0x8000]).collect()
                }
                true => vec![result],
            }
        }
        _ => return Some(_ = found.insert(read(0, 0))),
    };
    let room = Some(room / possible.len()).filter(|&room| room > 0)?;
    possible.into_iter().try_for_each(|result| {
        values[value.index()] = result;
        results(function, rest, inputs, values, room, found)
    })
}

fn all_results(function: &Function, inputs: &[u64]) -> Option<BTreeSet<u64>> {
    let (order, mut found): (Vec<Value>, _) = (function.values().collect(), BTreeSet::new());
    results(function, &order, inputs, &mut vec![0; function.value_count()], COMBINATIONS, &mut found).map(|()| found)
}

struct Rewrites(usize);

impl Observer<Function> for Rewrites {
    fn allows(&mut self, _: &Function, _: &Rewrite<'_>) -> bool {
        self.0 += 1;
        true
    }
}

/// A rule is judged on its own root. Where an undefined instruction below that has a user outside the search too, the
/// two need not agree afterwards.
fn shares_an_undefined_result(function: &Function) -> bool {
    let is_partial =
        |value: Value| matches!(function.instruction(value), Instruction::Op(op) if !op.info().domains.is_empty());
    let read = function.values().flat_map(|value| function.each_operand(value).map(|operand| operand.value));
    let read: Vec<Value> = read.filter(|&value| is_partial(value)).collect();
    read.len() != BTreeSet::from_iter(read.iter().map(|value| value.index())).len()
}

/// How many programs had two rewrites or more, and how many inputs gave those several results; or one that went wrong.
fn chain(family: &Family, rules: &[[Term; 2]]) -> Result<(usize, usize), String> {
    let text: String =
        rules.iter().map(|[search, new]| format!("({}, {}),\n", search.in_rule(), new.in_rule())).collect();
    let set = support::rules(&text);
    let (passes, mut chains, mut with_choices) = (support::interpreters(&set, &[]), 0, 0);
    for seed in 0..PROGRAMS {
        let rng = &mut Rng::with_seed(seed);
        let small = |rng: &mut Rng, bits: u8| {
            let depth = rng.u8(..2);
            family.term(rng, bits, depth, &mut |rng, bits| family.leaf(rng, bits, 3))
        };
        // One search is put into a variable of another, and that into a context.
        let mut term = small(rng, family.bits);
        for _ in 0..2 {
            let mut bound = [small(rng, family.bits), small(rng, family.bits), small(rng, 1)];
            let place = if term.bits() == 1 { 2 } else { rng.usize(..2) };
            bound[place] = term;
            let [search, _] = rng.choice(rules).unwrap();
            term = search
                .map(&mut |part| if let Term::Variable(index, _) = part { Some(bound[*index].clone()) } else { None });
        }
        let (mut hole, depth) = (Some(term), rng.u8(..3));
        let bits = hole.as_ref().unwrap().bits();
        let context = family.term(rng, bits, depth, &mut |rng, bits| {
            hole.take_if(|term| term.bits() == bits).unwrap_or_else(|| small(rng, bits))
        });
        let (before, mut rewrites) = (context.program(), Rewrites(0));
        let mut after = before.clone();
        Driver::new().run_observed(&mut after, &passes, &mut rewrites).unwrap();
        if rewrites.0 < 2 || shares_an_undefined_result(&before) {
            continue;
        }
        chains += 1;
        for _ in 0..TRIALS {
            let kind = if family.bits == 16 { Kind::Float } else { Kind::Uint };
            let inputs = [(); 4].map(|()| if rng.u8(..3) == 0 { 0 } else { draw(rng, kind, family.bits) });
            let Some((allowed, got)) =
                all_results(&before, &inputs).and_then(|all| Some((all, all_results(&after, &inputs)?)))
            else {
                continue;
            };
            with_choices += usize::from(allowed.len() > 1);
            if let Some(wrong) = got.difference(&allowed).next() {
                return Err(format!("on {inputs:x?}, only the second can give {wrong:#x}:\n{before}{after}"));
            }
        }
    }
    Ok((chains, with_choices))
}

#[test]
#[ignore = "needs Z3 on the PATH; scripts/test runs it"]
fn two_proved_rules_in_a_row_refine_the_original() {
    let prover = prover_with_z3();
    for family in &FAMILIES {
        let proved = |seed: u64| {
            let sides @ [search, replacement] = &family.candidate(&mut Rng::with_seed(seed));
            let set =
                support::check(&format!("({}, {}),", search.in_rule(), replacement.in_rule())).into_result().ok()?;
            (prover.prove(&set, set.rules().next()?) == Verdict::Proved).then(|| sides.clone())
        };
        let rules: Vec<[Term; 2]> = (0..CANDIDATES).into_par_iter().filter_map(proved).collect();
        let (chains, with_choices) = chain(family, &rules).unwrap_or_else(|failure| panic!("{failure}"));
        assert!(rules.len() > 15 && chains > 200 && with_choices > 30, "{} {chains} {with_choices}", rules.len());
    }
}

/// These would be proved if an undefined result spread to its users, and if all NaNs were equal wherever a side is a float.
#[test]
fn a_rule_that_does_not_compose_is_noticed() {
    let [x, y] = [0, 1].map(|index| Term::Variable(index, 8));
    let is_zero = |op, term: Term| Term::Apply(op, 1, vec![term, Term::Constant(0, 8)]);
    let divides = is_zero(Op::ieq, Term::Apply(Op::umod, 8, vec![x.clone(), y.clone()]));
    let guarded = Term::Apply(Op::iand, 1, vec![is_zero(Op::ine, y.clone()), divides.clone()]);
    let select = |first: Term| Term::Apply(Op::bcsel, 8, vec![Term::Variable(2, 1), first, y.clone()]);
    let harmless = [select(Term::Apply(Op::iadd, 8, vec![x.clone(), Term::Constant(0, 8)])), select(x)];
    assert!(chain(&FAMILIES[0], &[[guarded, divides], harmless]).is_err());

    let x = Term::Variable(0, 16);
    let flipped = Term::Apply(Op::ixor, 16, vec![x.clone(), Term::Constant(0x8000, 16)]);
    assert!(chain(&FAMILIES[1], &[[flipped, Term::Apply(Op::fneg, 16, vec![x])]]).is_err());
}
