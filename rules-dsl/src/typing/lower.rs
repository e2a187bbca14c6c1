//! Terms to formulas: each opcode's meaning is inlined, until only primitives are left.

use rules_runtime::internal::{Formula, Literal, Size, Term};
use rustc_hash::FxHashMap;

use crate::diagnostic::Diagnostic;
use crate::limits;
use crate::model::{Apply, NodeId, NodeKind, Operator, RuleSet, Terms};
use crate::syntax::{Fallible, past_limit};

pub struct Lowering<'a> {
    set: &'a RuleSet,
    terms: &'a Terms,
    /// Whether inputs and sizes are an opcode's operands and sizes, and not slots.
    defines_opcode: bool,
    out: Vec<Term>,
    /// The index in `out` of each term, so that equal terms are shared.
    places: FxHashMap<Term, u16>,
    /// The index in `out` of each lane of a node that has been lowered.
    done: FxHashMap<(NodeId, Option<u8>), u16>,
}

/// `term` with each of its sizes replaced.
fn resize(term: Term, size: impl Fn(Size) -> Size) -> Term {
    match term {
        Term::Input(index, lane, own) => Term::Input(index, lane, size(own)),
        Term::Constant(Literal::BitSize(of), own) => Term::Constant(Literal::BitSize(size(of)), size(own)),
        Term::Constant(literal, own) => Term::Constant(literal, size(own)),
        Term::Apply(primitive, from, to, operands) => Term::Apply(primitive, size(from), size(to), operands),
    }
}

/// A conversion's formula, for one size of its result.
pub fn with_result_size(formula: &Formula, bits: u8) -> Formula {
    let size = |size: Size| if size == Size::Of(1) { Size::Fixed(bits) } else { size };
    Formula { terms: formula.terms.iter().map(|&term| resize(term, size)).collect(), results: formula.results.clone() }
}

impl<'a> Lowering<'a> {
    /// For a guard or a condition.
    pub fn of_rule(set: &'a RuleSet, terms: &'a Terms) -> Self {
        let (out, places, done) = Default::default();
        Lowering { set, terms, defines_opcode: false, out, places, done }
    }

    /// For the meaning or domain of the opcode that is the search's root.
    pub fn of_opcode(set: &'a RuleSet, terms: &'a Terms) -> Self {
        Lowering { defines_opcode: true, ..Lowering::of_rule(set, terms) }
    }

    /// The formula with these lanes of these nodes as its results. `total` counts the steps of all formulas.
    pub fn finish(mut self, results: &[(NodeId, Option<u8>)], total: &mut usize) -> Fallible<Formula> {
        if *total > limits::EXPANSION_STEPS {
            let message = format!("all meanings and guards come to more than {} primitives", limits::EXPANSION_STEPS);
            return Err(past_limit(self.terms.nodes[NodeId::ROOT].head, message));
        }
        let results = results.iter().map(|&(node, lane)| self.lane(node, lane)).collect::<Fallible<_>>();
        *total += self.out.len();
        Ok(Formula { results: results?, terms: self.out.into() })
    }

    /// In an opcode's formula, `Size::Of(0)` is the size of its unsized operands and `Size::Of(1)` that of a
    /// conversion's result. Elsewhere the number is a slot of the search.
    fn size(&self, node: NodeId) -> Size {
        let is_conversion =
            self.terms.nodes[NodeId::ROOT].apply().is_some_and(|root| matches!(root.operator, Operator::Conversion(_)));
        match self.terms.size(node) {
            Size::Of(slot) if self.defines_opcode => Size::Of((is_conversion && slot == 0).into()),
            size => size,
        }
    }

    fn add(&mut self, term: Term) -> Fallible<u16> {
        if self.out.len() > limits::RULE_NODES {
            return Err(past_limit(
                self.terms.nodes[NodeId::ROOT].head,
                format!("this comes to more than {} primitives", limits::RULE_NODES),
            ));
        }
        Ok(*self.places.entry(term).or_insert_with(|| {
            self.out.push(term);
            self.out.len() as u16 - 1
        }))
    }

    /// The step that gives one lane of a node, as its user reads it. `None` stands for whichever lane the
    /// formula is being run on.
    fn lane(&mut self, id: NodeId, lane: Option<u8>) -> Fallible<u16> {
        if let Some(&step) = self.done.get(&(id, lane)) {
            return Ok(step);
        }
        let node = &self.terms.nodes[id];
        let own = node.swizzle.map_or(lane, |swizzle| Some(swizzle.lane(lane.unwrap_or(0).min(swizzle.count() - 1))));
        let step = match &node.kind {
            NodeKind::Apply(apply) => self.apply(id, apply, own)?,
            NodeKind::Constant(constant) => self.add(Term::Constant(constant.literal(), self.size(id)))?,
            NodeKind::BitSize(index) => self
                .add(Term::Constant(Literal::BitSize(self.size(self.terms.variables[*index].first)), self.size(id)))?,
            NodeKind::Variable { index, .. } => {
                let variable = &self.terms.variables[*index];
                let input = variable.slot - usize::from(self.defines_opcode);
                self.add(Term::Input(
                    input as u16,
                    if variable.lanes.fixed() == Some(1) { Some(0) } else { own },
                    self.size(id),
                ))?
            }
        };
        self.done.insert((id, lane), step);
        Ok(step)
    }

    fn apply(&mut self, id: NodeId, apply: &Apply, lane: Option<u8>) -> Fallible<u16> {
        let signature = self.set.signature(apply.operator);
        let (shared, result) = (self.size(signature.shared_size_node(id, apply)), self.size(id));
        if let Operator::Primitive(primitive) = apply.operator {
            let mut operands = [0; 3];
            for (step, operand) in operands.iter_mut().zip(apply.operands.clone()) {
                *step = self.lane(operand, lane)?;
            }
            return self.add(Term::Apply(primitive, shared, result, operands));
        }
        let Some(meaning) = self.set.declaration(apply.operator).and_then(|opcode| opcode.info.meaning.as_ref()) else {
            let message = format!("`{}` has no meaning, so it cannot be computed", signature.name);
            return Err(Box::new(Diagnostic::error("no-meaning", self.terms.nodes[id].head, message)));
        };
        let size = |size: Size| match size {
            Size::Of(0) => shared,
            Size::Of(_) => result,
            Size::Fixed(_) => size,
        };
        let mut steps: Vec<u16> = Vec::with_capacity(meaning.terms.len());
        for &term in meaning.terms.iter() {
            steps.push(match resize(term, size) {
                Term::Input(index, at, _) => self.lane(apply.operands.at(index.into()), at.or(lane))?,
                Term::Apply(primitive, from, to, mut operands) => {
                    operands[..primitive.operands().len()].iter_mut().for_each(|step| *step = steps[*step as usize]);
                    self.add(Term::Apply(primitive, from, to, operands))?
                }
                constant => self.add(constant)?,
            });
        }
        let wanted = usize::from(lane.unwrap_or(0)).min(meaning.results.len() - 1);
        Ok(steps[meaning.results[wanted] as usize])
    }
}
