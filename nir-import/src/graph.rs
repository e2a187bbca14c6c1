//! Primitives at known sizes: built with constants folded, run on numbers, and written as the terms of a rule file.

use std::collections::HashMap;

use rules_dsl::internal::model::Constant;
use rules_dsl::internal::print::application;
use rules_runtime::internal::Primitive::{self, *};
use rules_runtime::internal::{Formula, Kind, Literal, Size, Term, Type, float, mask, signed};

/// Nodes in one written term, and how deep they may nest.
const MAX_WRITTEN: (usize, usize) = (8192, 100);

/// The index of a term.
pub type Step = u16;

#[derive(Default)]
pub struct Graph {
    terms: Vec<Term>,
    places: HashMap<Term, Step>,
}

fn fixed(size: Size) -> u8 {
    size.bits(|_| unreachable!("a graph has only fixed sizes"))
}

impl Graph {
    pub fn terms(&self) -> &[Term] {
        &self.terms
    }

    fn add(&mut self, term: Term) -> Step {
        *self.places.entry(term).or_insert_with(|| {
            self.terms.push(term);
            Step::try_from(self.terms.len() - 1).expect("the evaluator stops long before")
        })
    }

    pub fn input(&mut self, index: usize, lane: Option<u8>, bits: u8) -> Step {
        self.add(Term::Input(index as u16, lane, Size::Fixed(bits)))
    }

    pub fn constant(&mut self, value: u64, bits: u8) -> Step {
        self.add(Term::Constant(Literal::Bits(value & mask(bits)), Size::Fixed(bits)))
    }

    pub fn bits(&self, step: Step) -> u8 {
        fixed(self.terms[usize::from(step)].size())
    }

    pub fn value(&self, step: Step) -> Option<u64> {
        if let Term::Constant(Literal::Bits(value), _) = self.terms[usize::from(step)] { Some(value) } else { None }
    }

    fn applied(&self, step: Step) -> Option<(Primitive, &[Step])> {
        let Term::Apply(primitive, _, _, operands) = &self.terms[usize::from(step)] else { return None };
        Some((*primitive, &operands[..primitive.operands().len()]))
    }

    /// The conversion that made a step of something smaller, and its operand.
    pub fn widened(&self, step: Step) -> Option<(Primitive, Step)> {
        let (primitive, operands) = self.applied(step)?;
        (primitive.is_conversion() && self.bits(operands[0]) < self.bits(step)).then_some((primitive, operands[0]))
    }

    /// An unsigned bound, which spares most tests of a shift's count.
    pub fn at_most(&self, step: Step) -> u64 {
        let all = mask(self.bits(step));
        let of = |operand: Step| self.value(operand).unwrap_or(mask(self.bits(operand)));
        match self.applied(step) {
            Some((And, &[a, b])) => of(a).min(of(b)),
            Some((UnsignedRem, &[_, b])) => of(b).saturating_sub(1),
            Some((Mul, &[a, b])) => self.at_most(a).saturating_mul(of(b)).min(all),
            Some((ZeroExtend, &[a])) => self.at_most(a).min(all),
            _ => of(step),
        }
    }

    pub fn not(&mut self, step: Step) -> Step {
        self.with_constant(Xor, step, u64::MAX)
    }

    pub fn with_constant(&mut self, primitive: Primitive, step: Step, value: u64) -> Step {
        let constant = self.constant(value, self.bits(step));
        self.apply(primitive, &[step, constant])
    }

    /// Any primitive but a conversion.
    pub fn apply(&mut self, primitive: Primitive, operands: &[Step]) -> Step {
        let shared = self.bits(operands[usize::from(primitive == Select)]);
        self.build(primitive, primitive.result().bits.unwrap_or(shared), operands)
    }

    /// A primitive whose result has `to` bits.
    pub fn build(&mut self, primitive: Primitive, to: u8, operands: &[Step]) -> Step {
        let from = self.bits(operands[usize::from(primitive == Select)]);
        let padded: [Step; 3] = std::array::from_fn(|index| *operands.get(index).unwrap_or(&operands[0]));
        if let [Some(a), Some(b), Some(c)] = padded.map(|step| self.value(step)) {
            return self.constant(primitive.apply(from, to, [a, b, c]), to);
        }
        let simpler = match primitive.is_conversion() {
            true => self.simpler_conversion(primitive, to, operands[0]),
            false => self.identity(primitive, padded).or_else(|| self.narrowed(primitive, operands)),
        };
        simpler.unwrap_or_else(|| self.add(Term::Apply(primitive, Size::Fixed(from), Size::Fixed(to), padded)))
    }

    fn identity(&mut self, primitive: Primitive, [a, b, c]: [Step; 3]) -> Option<Step> {
        let ones = Some(mask(self.bits(b)));
        Some(match (primitive, self.value(a), self.value(b)) {
            (Select, Some(0), _) => c,
            (Select, Some(_), _) => b,
            (Select, ..) if b == c => b,
            (Select, _, Some(1)) if ones == Some(1) => self.apply(Or, &[a, c]),
            (Select, ..) if ones == Some(1) && self.value(c) == Some(0) => self.apply(And, &[a, b]),
            // `if (test) x += y` would have `x` twice, and a loop of those is too large to write out.
            (Select, ..)
                if let Some((sum @ (Add | Or | Xor), &[x, y])) = self.applied(b)
                    && x == c =>
            {
                let zero = self.constant(0, self.bits(y));
                let addend = self.apply(Select, &[a, y, zero]);
                self.apply(sum, &[x, addend])
            }
            (Add | Mul | And | Or | Xor | Equal, Some(_), None) => self.apply(primitive, &[b, a]),
            (Add | Sub | Or | Xor | ShiftLeft | UnsignedShiftRight | SignedShiftRight, _, Some(0)) => a,
            (And, _, Some(0)) => b,
            (And, _, all) if all == ones => a,
            (Or, _, all) if all == ones => b,
            (Xor, ..) => return self.applied(a).filter(|(inner, its)| *inner == Xor && its[1] == b).map(|it| it.1[0]),
            _ => return None,
        })
    }

    fn simpler_conversion(&mut self, primitive: Primitive, to: u8, operand: Step) -> Option<Step> {
        let from = self.bits(operand);
        if from == to && matches!(primitive, ZeroExtend | SignExtend | FloatToFloat) {
            return Some(operand);
        }
        // C widens small integers, and cuts the result. The low bits of these need no more than those of the operands.
        if let Some((last @ (Add | Sub | Mul | And | Or | Xor), &[a, b])) = self.applied(operand)
            && (primitive == ZeroExtend && to < from)
            && [a, b].iter().any(|&step| self.value(step).is_some() || self.widened(step).is_some())
        {
            let operands = [a, b].map(|step| self.build(ZeroExtend, to, &[step]));
            return Some(self.apply(last, &operands));
        }
        let (inner, narrow) = self.widened(operand)?;
        let direct = match (primitive, inner) {
            (ZeroExtend | SignExtend, ZeroExtend) | (SignExtend, SignExtend) => inner,
            (ZeroExtend, SignExtend) if to < from => inner,
            (FloatToFloat | FloatToFloatTowardZero | FloatToSigned | FloatToUnsigned, FloatToFloat) => primitive,
            _ => return None,
        };
        Some(self.build(direct, to, &[narrow]))
    }

    /// C widens floats freely. What does not round is the same at the size that they had, and cheaper to prove.
    fn narrowed(&mut self, primitive: Primitive, operands: &[Step]) -> Option<Step> {
        let compares = matches!(primitive, FloatEqual | FloatLess | FloatLessEqual);
        let is_exact =
            matches!(primitive, FloatNeg | FloatAbs | FloatMin | FloatMax | Floor | Ceil | Trunc | RoundEven);
        let narrow = |step: Step| Some(self.widened(step).filter(|(inner, _)| *inner == FloatToFloat)?.1);
        let (wide, bits) = (self.bits(operands[0]), self.bits(operands.iter().find_map(|&step| narrow(step))?));
        let fits = |&step: &Step| match self.value(step) {
            Some(value) => float::is_exact(float::decode(value, wide), bits),
            None => narrow(step).is_some_and(|step| self.bits(step) == bits),
        };
        if !(compares || is_exact) || !operands.iter().all(fits) {
            return None;
        }
        let operands = Vec::from_iter(operands.iter().map(|&step| self.build(FloatToFloat, bits, &[step])));
        let result = self.apply(primitive, &operands);
        Some(if compares { result } else { self.build(FloatToFloat, wide, &[result]) })
    }

    /// The results of a declared formula, whose size variable has `shared` bits.
    pub fn inline(
        &mut self,
        formula: &Formula,
        shared: u8,
        mut input: impl FnMut(&mut Graph, usize, Option<u8>) -> Step,
    ) -> Vec<Step> {
        let mut steps: Vec<Step> = Vec::new();
        for &term in formula.terms.iter() {
            let bits = term.size().bits(|_| shared);
            steps.push(match term {
                Term::Input(index, lane, _) => input(self, index.into(), lane),
                Term::Constant(literal, _) => self.constant(literal.at(bits, |_| shared), bits),
                Term::Apply(primitive, _, _, operands) => {
                    let operands = operands.map(|operand| steps[usize::from(operand)]);
                    self.build(primitive, bits, &operands[..primitive.operands().len()])
                }
            });
        }
        formula.results.iter().map(|&result| steps[usize::from(result)]).collect()
    }

    /// All steps, to be run on numbers.
    pub fn formula(&self) -> Formula {
        Formula { terms: self.terms.clone().into(), results: vec![0].into() }
    }
}

/// Writes steps as terms.
///
/// A step is *unsized* if it has the size of an opcode's unsized operands because it is computed from them. It is
/// written without a size, so that the terms for several sizes come out the same, and need to be written only once.
pub struct Writer<'a> {
    graph: &'a Graph,
    input: &'a dyn Fn(usize, Option<u8>) -> String,
    is_unsized: Vec<bool>,
    /// The nodes and the depth of each step as a tree.
    extent: Vec<(usize, usize)>,
}

impl<'a> Writer<'a> {
    pub fn new(
        graph: &'a Graph,
        input: &'a dyn Fn(usize, Option<u8>) -> String,
        input_is_unsized: impl Fn(usize) -> bool,
    ) -> Self {
        let mut writer = Writer { graph, input, is_unsized: Vec::new(), extent: Vec::new() };
        for (step, term) in (0..).zip(&graph.terms) {
            let operands = graph.applied(step).map_or(&[][..], |(_, operands)| operands);
            let parts = operands.iter().map(|&operand| writer.extent[usize::from(operand)]);
            let extent = parts.fold((1_usize, 1), |all, part| (all.0.saturating_add(part.0), all.1.max(part.1 + 1)));
            writer.extent.push(extent);
            writer.is_unsized.push(match *term {
                Term::Input(index, ..) => input_is_unsized(index.into()),
                Term::Constant(..) => false,
                Term::Apply(primitive, ..) => {
                    let keeps_size = !primitive.is_conversion() && primitive.result().bits.is_none();
                    keeps_size && writer.shares_unsized(primitive, operands) == Some(true)
                }
            });
        }
        writer
    }

    /// Whether the operands that share a size are unsized; `None` if they are all constants.
    fn shares_unsized(&self, primitive: Primitive, operands: &[Step]) -> Option<bool> {
        let shared = operands.iter().zip(primitive.operands()).filter(|(_, ty)| ty.bits.is_none());
        let variables = shared.filter(|(step, _)| self.graph.value(**step).is_none());
        variables.map(|(&step, _)| self.is_unsized[usize::from(step)]).reduce(|all, one| all && one)
    }

    fn check(&self, step: Step) -> Result<(), String> {
        let (nodes, depth) = self.extent[usize::from(step)];
        let fits = nodes <= MAX_WRITTEN.0 && depth <= MAX_WRITTEN.1;
        if fits { Ok(()) } else { Err("it is too large as one term".to_owned()) }
    }

    /// A term for a place that has the size of the step.
    pub fn sized(&self, step: Step, kind: Kind) -> Result<String, String> {
        self.check(step).map(|()| self.fixed(step, kind))
    }

    /// A term for a place that may have other sizes too: those of the unsized operands, if it `is_shared`.
    pub fn any_size(&self, step: Step, kind: Kind, is_shared: bool) -> Result<String, String> {
        self.check(step)?;
        Ok(match self.graph.applied(step) {
            _ if self.graph.value(step).is_some() || is_shared && self.is_unsized[usize::from(step)] => {
                self.term(step, kind)
            }
            Some((last, &[operand])) if last.is_conversion() && [kind, Kind::Uint].contains(&last.result().kind) => {
                format!("('{}', {})", last.name(), self.term(operand, kind))
            }
            _ => format!("('{}', {})", ZeroExtend.name(), self.term(step, kind)),
        })
    }

    fn fixed(&self, step: Step, kind: Kind) -> String {
        let term = self.term(step, kind);
        match self.is_unsized[usize::from(step)] {
            true => format!("('{}@{}', {term})", ZeroExtend.name(), self.graph.bits(step)),
            false => term,
        }
    }

    /// `kind` is how its user reads it.
    fn term(&self, step: Step, kind: Kind) -> String {
        let bits = self.graph.bits(step);
        let Some((primitive, operands)) = self.graph.applied(step) else {
            return match self.graph.terms[usize::from(step)] {
                Term::Input(index, lane, _) => (self.input)(index.into(), lane),
                _ => literal(self.graph.value(step).expect("it is a constant"), bits, kind),
            };
        };
        let shares_unsized = self.shares_unsized(primitive, operands);
        let operand = |(&operand, ty): (&Step, &Type)| match self.graph.value(operand) {
            Some(value) if ty.bits.is_none() && shares_unsized.is_none() => {
                format!("'{value:#x}@{}'", self.graph.bits(operand))
            }
            _ if ty.bits.is_none() && shares_unsized == Some(true) => self.term(operand, ty.kind),
            _ => self.fixed(operand, ty.kind),
        };
        let size = if primitive.is_conversion() { format!("@{bits}") } else { String::new() };
        let operands = Vec::from_iter(operands.iter().zip(primitive.operands()).map(operand));
        application(primitive.name().to_owned() + &size, operands.iter()).to_string()
    }
}

fn literal(value: u64, bits: u8, kind: Kind) -> String {
    match signed(value, bits) {
        _ if kind == Kind::Float => crate::term::Term::Float(float::decode(value, bits)).to_string(),
        truth if bits == 1 && kind == Kind::Bool => Constant::Bool(truth != 0).to_string(),
        small @ -64..=64 => small.to_string(),
        _ => format!("{value:#x}"),
    }
}
