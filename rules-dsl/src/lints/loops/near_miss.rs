//! How a program would have to change, for a rule to match one of the instructions that a run of it came to.
//!
//! This is unification, with the program's inputs and free constants as the unknowns.

use rules_runtime::internal::{AnyIr, AnyOpcode};
use rules_runtime::{Def, Operand, Value};

use super::explore::Explorer;
use super::instantiate::{SketchBuilder, Variation, usual_instance};
use super::sketch::{Part, Sketch};
use super::stage::{RuleId, Stage};
use crate::instance::constant_meets;
use crate::lints::places;
use crate::model::{ClassId, NodeId, NodeKind, Rule, RuleNode};

/// How many pairs one comparison may look at.
const STEPS: usize = 128;
/// How many instructions deep a value is followed, to fold or to copy it.
const DEPTH: usize = 4;

/// A sketch, and the function that the driver has left of its program.
pub struct Outcome<'r, 'a, I> {
    pub sketch: &'r Sketch<'a>,
    /// The part for each of the program's values.
    pub origins: &'r [Value],
    pub ir: &'r I,
}

impl<I> Outcome<'_, '_, I> {
    fn part(&self, value: Value) -> Option<&Part> {
        Some(&self.sketch.parts[self.origins.get(value.index())?.index()].1)
    }
}

/// One change to the program. Its values are those of the function after the run, not parts of the sketch.
#[derive(Clone, Copy)]
enum Change {
    /// An input becomes this node of the search.
    Build(Value, NodeId),
    /// An input becomes another value.
    Identify(Value, Operand),
    /// An input becomes a constant.
    Fold(Value),
    /// A free constant gets these bits.
    Fix(Value, u128),
    /// An input or a free constant must meet the demands on a variable.
    MeetDemands,
    /// The driver folded this constant from free ones, and it has the wrong value. The right value and its size may be
    /// known, but not which free constants fold to it, so the explorer has to try some.
    Refold(Option<(u64, u8)>),
}

/// What it takes for a rule to match.
#[derive(Default)]
pub struct NearMiss {
    changes: Vec<Change>,
    /// Variables, with what each has matched.
    bindings: Vec<(usize, Operand)>,
    /// Size classes, with the size that each has met.
    sizes: Vec<(ClassId, u8)>,
    steps: usize,
}

struct Comparison<'r, 'a, 's, I: AnyIr> {
    stage: &'r Stage<'a, 's, I>,
    outcome: &'r Outcome<'r, 'a, I>,
    id: RuleId,
    rule: &'a Rule,
    miss: &'r mut NearMiss,
}

impl NearMiss {
    /// Compares a rule with the instruction `root`, and returns whether changes could make it match.
    pub fn find<'a, I: AnyIr>(
        &mut self,
        stage: &Stage<'a, '_, I>,
        outcome: &Outcome<'_, 'a, I>,
        id: RuleId,
        root: Value,
        swapped: bool,
    ) -> bool {
        self.rewind((0, 0, 0));
        self.steps = 0;
        let read = Operand::whole(root, outcome.ir.shape(root).lanes);
        let mut comparison = Comparison { stage, outcome, id, rule: stage.rule(id), miss: self };
        comparison.has_size(NodeId::ROOT, root) && comparison.operands(NodeId::ROOT, read, swapped)
    }

    fn rewind(&mut self, (changes, bindings, sizes): (usize, usize, usize)) {
        self.changes.truncate(changes);
        self.bindings.truncate(bindings);
        self.sizes.truncate(sizes);
    }

    pub fn changes_program(&self) -> bool {
        self.changes.iter().any(|change| !matches!(change, Change::Refold(_)))
    }

    /// Whether a folded constant is in the way, and if so what it should be, if that is known.
    pub fn refolds(&self) -> Option<Option<(u64, u8)>> {
        self.changes.iter().find_map(|change| if let Change::Refold(wanted) = change { Some(*wanted) } else { None })
    }
}

impl<I: AnyIr> Comparison<'_, '_, '_, I> {
    fn change(&mut self, change: Change) -> bool {
        self.miss.changes.push(change);
        true
    }

    fn has_size(&mut self, id: NodeId, value: Value) -> bool {
        let (class, bits) = (self.rule.terms.nodes[id].class, self.outcome.ir.shape(value).bits);
        self.miss.sizes.push((class, bits));
        self.miss.steps += 1;
        self.miss.steps < STEPS && self.rule.terms.classes[class].sizes.contains(bits)
    }

    fn operands(&mut self, id: NodeId, read: Operand, swapped: bool) -> bool {
        let ir = self.outcome.ir;
        let Def::Op(op) = ir.def(read.value) else { return false };
        self.rule.terms.nodes[id].operands().zip(op.info().operands.iter()).zip(places(swapped)).all(
            |((node, ty), place)| {
                let operand = ir.operand(read.value, place);
                self.node(node, if ty.lanes.is_none() { operand.then(read.swizzle) } else { operand })
            },
        )
    }

    fn node(&mut self, id: NodeId, read: Operand) -> bool {
        let (node, ir, value) = (&self.rule.terms.nodes[id], self.outcome.ir, read.value);
        if !self.has_size(id, value) {
            return false;
        }
        match (&node.kind, ir.def(value)) {
            (NodeKind::Variable { .. }, _) => self.variable(node, read),
            (_, Def::Opaque) => self.change(Change::Build(value, id)),
            (NodeKind::Constant(constant), _) => self.becomes(value, constant.word_at(ir.shape(value).bits)),
            (NodeKind::Apply(_), Def::Op(op)) if self.stage.interpreter.opcodes(self.id, id).contains(&op) => {
                let before = (self.miss.changes.len(), self.miss.bindings.len(), self.miss.sizes.len());
                self.operands(id, read, false) || {
                    self.miss.rewind(before);
                    op.info().commutative && self.operands(id, read, true)
                }
            }
            _ => false,
        }
    }

    /// Makes a value the constant `wanted`.
    fn becomes(&mut self, value: Value, wanted: u128) -> bool {
        let ir = self.outcome.ir;
        match (ir.def(value), self.outcome.part(value)) {
            (Def::Constant, _) if ir.word(value, 0).into() == wanted => true,
            (Def::Constant, Some(Part::Free { .. })) => self.change(Change::Fix(value, wanted)),
            (Def::Constant, Some(_)) => false,
            _ => self.folds(value, DEPTH) && self.change(Change::Refold(Some((wanted as u64, ir.shape(value).bits)))),
        }
    }

    /// Makes a value some constant.
    fn folds(&mut self, value: Value, depth: usize) -> bool {
        let ir = self.outcome.ir;
        self.miss.steps += 1;
        match ir.def(value) {
            Def::Constant => true,
            Def::Opaque => self.change(Change::Fold(value)),
            Def::Op(op) if depth > 0 && self.miss.steps < STEPS && op.info().has_meaning() => {
                ir.each_operand(value).all(|read| self.folds(read.value, depth - 1))
            }
            _ => false,
        }
    }

    fn variable(&mut self, node: &RuleNode, read: Operand) -> bool {
        let NodeKind::Variable { index, constant, made_as } = node.kind else { return false };
        let (set, ir, value) = (self.stage.set, self.outcome.ir, read.value);
        match self.miss.bindings.iter().copied().find(|binding| binding.0 == index) {
            Some((_, earlier)) if !self.same(earlier, read, DEPTH) => return false,
            Some(_) => {}
            None if node.swizzle.is_some() => {
                self.miss.bindings.push((index, Operand::whole(value, ir.shape(value).lanes)))
            }
            None => self.miss.bindings.push((index, read)),
        }
        if !constant && made_as.is_none() && node.conditions.is_empty() {
            return true;
        }
        match ir.def(value) {
            Def::Op(op) => {
                let constant = constant || node.conditions.iter().any(|&index| set.conditions[index].needs_constant());
                made_as.is_none_or(|kind| op.info().result.kind.resembles(kind))
                    && (!constant || self.folds(value, DEPTH))
            }
            Def::Constant if made_as.is_some() => false,
            Def::Constant if constant_meets(set, &node.conditions, ir.shape(value).bits, ir.constant(value, 0)) => true,
            _ => match self.outcome.part(value) {
                Some(Part::Literal(_)) => false,
                Some(_) => self.change(Change::MeetDemands),
                None => self.change(Change::Refold(None)),
            },
        }
    }

    /// Makes two values one.
    fn same(&mut self, a: Operand, b: Operand, depth: usize) -> bool {
        let ir = self.outcome.ir;
        self.miss.steps += 1;
        match (ir.def(a.value), ir.def(b.value)) {
            _ if a.value == b.value => true,
            (_, Def::Opaque) => self.change(Change::Identify(b.value, a)),
            (Def::Opaque, _) => self.change(Change::Identify(a.value, b)),
            (Def::Constant, Def::Constant) => {
                self.becomes(b.value, ir.word(a.value, 0).into()) || self.becomes(a.value, ir.word(b.value, 0).into())
            }
            (Def::Op(ours), Def::Op(theirs)) if ours == theirs && depth > 0 && self.miss.steps < STEPS => {
                ir.each_operand(a.value).zip(ir.each_operand(b.value)).all(|(a, b)| self.same(a, b, depth - 1))
            }
            _ => false,
        }
    }
}

impl<'a, I: AnyIr> Explorer<'a, '_, I> {
    /// The sketch with the changes made.
    pub(super) fn apply_changes(
        &mut self,
        outcome: &Outcome<'_, 'a, I>,
        id: RuleId,
        miss: &NearMiss,
        variation: Variation,
    ) -> Option<Sketch<'a>> {
        let (rule, mut sketch) = (self.stage.rule(id), outcome.sketch.clone());
        let mut instance = usual_instance(self.stage.set, rule)?;
        let mut bindings = vec![None; rule.terms.variables.len()];
        miss.sizes.iter().for_each(|&(class, bits)| instance.sizes[class] = bits);
        for &(variable, read) in &miss.bindings {
            bindings[variable] = self.copy(outcome, &mut sketch, read, DEPTH);
        }
        for &change in &miss.changes {
            let part = |value: Value| outcome.origins.get(value.index()).copied();
            let (input, read) = match change {
                Change::Build(input, node) => {
                    let Some(&Part::Input(kind)) = outcome.part(input) else { return None };
                    instance.lanes = outcome.ir.shape(input).lanes;
                    let builder = &mut SketchBuilder { sketch: &mut sketch, variation };
                    (input, instance.build_node(builder, &mut bindings, node, instance.lanes, kind)?)
                }
                Change::Identify(input, read) => (input, self.copy(outcome, &mut sketch, read, DEPTH)?),
                Change::Fold(input) => {
                    sketch.make_constant(part(input)?);
                    continue;
                }
                Change::Fix(constant, bits) => {
                    *sketch.part_mut(part(constant)?) = Part::Literal(bits);
                    continue;
                }
                Change::MeetDemands | Change::Refold(_) => continue,
            };
            let input = sketch.resolve(Operand::scalar(part(input)?)).value;
            if matches!(sketch.part_mut(input), Part::Input(_)) {
                sketch.identify(input, read);
            }
        }
        self.meet_demands(&mut sketch, &instance, &bindings, variation);
        Some(sketch)
    }

    /// Translates an operand of the function into one of the sketch. Instructions that the run made are copied in.
    fn copy(
        &self,
        outcome: &Outcome<'_, 'a, I>,
        sketch: &mut Sketch<'a>,
        read: Operand,
        depth: usize,
    ) -> Option<Operand> {
        let (ir, value) = (outcome.ir, read.value);
        if let Some(&part) = outcome.origins.get(value.index()) {
            return Some(Operand { value: part, ..read });
        }
        let part = match ir.def(value) {
            Def::Constant => Part::Literal(ir.word(value, 0).into()),
            Def::Op(op) if depth > 0 => {
                let operands = ir.each_operand(value).map(|read| self.copy(outcome, sketch, read, depth - 1));
                let operands = operands.collect::<Option<_>>()?;
                Part::Op { opcode: *self.stage.declarations.get(&op.number())?, flags: ir.flags(value), operands }
            }
            _ => return None,
        };
        Some(sketch.add(ir.shape(value), part).then(read.swizzle))
    }
}
