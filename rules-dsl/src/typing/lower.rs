//! Terms to formulas: each opcode's meaning is inlined, until only primitives are left.

use rules_runtime::internal::{Access, Formula, Literal, MAX_SIZE_VARIABLES, Primitive, Size, Term};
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

/// An opcode's formula, with another size in the place of each size variable.
pub fn with_sizes(formula: &Formula, of_variable: impl Fn(u16) -> Size) -> Formula {
    let size = |size: Size| if let Size::Of(variable) = size { of_variable(variable) } else { size };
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
        self.check_access()?;
        Ok(Formula { results: results?, terms: self.out.into() })
    }

    /// Only an opcode that is declared to can load or store, and a typed vector has no lanes that a guard could read.
    fn check_access(&self) -> Fallible<()> {
        let root = &self.terms.nodes[NodeId::ROOT];
        let opcode = root.apply().filter(|_| self.defines_opcode).and_then(|it| self.set.declaration(it.operator));
        let access = opcode.map_or(Access::None, |opcode| opcode.info.form.access);
        let problem = self.out.iter().find_map(|term| match *term {
            Term::Apply(Primitive::Load | Primitive::Store, ..) if opcode.is_none() => {
                Some("a guard or a condition cannot compute what reads or writes memory")
            }
            Term::Apply(Primitive::Load, ..) if access == Access::None => {
                Some("only an opcode that `reads memory` can load")
            }
            Term::Apply(Primitive::Store, ..) if access != Access::Writes => {
                Some("only an opcode that `writes memory` can store")
            }
            Term::Input(_, Some(1..), _) if opcode.is_none() && self.set.dialect.is_typed() => {
                Some("a guard cannot read one lane of a typed vector")
            }
            _ => None,
        });
        problem.map_or(Ok(()), |problem| Err(Box::new(Diagnostic::error("signature", root.head, problem))))
    }

    /// In an opcode's formula, `Size::Of` numbers a size variable. Elsewhere it numbers a slot of the search.
    fn size(&self, node: NodeId) -> Size {
        match (self.terms.size(node), self.terms.nodes[NodeId::ROOT].apply()) {
            (Size::Of(slot), Some(root)) if self.defines_opcode => {
                let signature = self.set.signature(root.operator);
                Size::Of(
                    slot.checked_sub(1)
                        .map_or(signature.result, |at| signature.operands[usize::from(at)])
                        .variable
                        .into(),
                )
            }
            (size, _) => size,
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
            NodeKind::BitSize(of) => self.add(Term::Constant(Literal::BitSize(self.size(*of)), self.size(id)))?,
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
        let sizes: [Size; MAX_SIZE_VARIABLES] =
            std::array::from_fn(|variable| self.size(signature.size_node(variable as u16, id, apply)));
        if let Operator::Primitive(primitive) = apply.operator {
            let mut operands = [0; 3];
            for (step, operand) in operands.iter_mut().zip(apply.operands.clone()) {
                *step = self.lane(operand, lane)?;
            }
            return self.add(Term::Apply(primitive, sizes[0], self.size(id), operands));
        }
        let Some(meaning) = self.set.declaration(apply.operator).and_then(|opcode| opcode.info.meaning.as_ref()) else {
            let message = format!("`{}` has no meaning, so it cannot be computed", signature.name);
            return Err(Box::new(Diagnostic::error("no-meaning", self.terms.nodes[id].head, message)));
        };
        let size = |size: Size| if let Size::Of(variable) = size { sizes[usize::from(variable)] } else { size };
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
