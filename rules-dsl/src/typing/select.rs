//! The replacement of a `select` rule: which class each part is in, and the steps that build it.

use rules_runtime::internal::{
    Access, Chain, ClassKind, ClassOf, Clause, Formula, Kind, MachineStep, SelectRule, Size, Term, TypeClass,
};

use super::lower::Lowering;
use crate::diagnostic::Diagnostic;
use crate::model::{Machine, NodeId, NodeKind, RuleSet, Selected, TargetDecl, Terms};
use crate::syntax::Fallible;

/// A replacement as a tree.
#[derive(PartialEq)]
enum Part {
    Leaf(u16, u8),
    Constant(Formula, u8),
    Form(u16, Vec<Part>),
    Instruction(u16, Vec<Part>),
    /// There is nothing to build.
    Nothing,
}

/// What a rule's tuple says beside its terms.
pub(super) struct Written<'a> {
    pub target: usize,
    pub goal: Option<u8>,
    pub replacement: NodeId,
    pub effects: &'a [NodeId],
    pub has_guards: bool,
    pub is_inexact: bool,
}

struct Checker<'a> {
    set: &'a RuleSet,
    terms: &'a mut Terms,
    target: &'a TargetDecl,
    /// The size of all formulas so far.
    total: &'a mut usize,
    is_constant: Vec<bool>,
    leaves: Vec<(NodeId, u8)>,
    constants: Vec<(NodeId, u8, Formula)>,
}

pub(super) fn check(set: &RuleSet, terms: &mut Terms, written: &Written<'_>, total: &mut usize) -> Fallible<Selected> {
    let (target, is_constant) = (&set.targets[written.target], set.constant_variables(terms));
    let mut checker = Checker { set, terms, target, total, is_constant, leaves: Vec::new(), constants: Vec::new() };
    checker.check_search()?;
    let mut parts: Vec<Part> = written.effects.iter().map(|&effect| checker.effect(effect)).collect::<Fallible<_>>()?;
    let (goal, root) = checker.root(written)?;
    if let Some(&effect) = written.effects.first().filter(|_| !matches!(root, Part::Instruction(..))) {
        return checker.refuse(
            effect,
            "a list of instructions ends with the one that gives the result".to_owned(),
            None,
        );
    }
    parts.push(root);
    let (mut steps, mut built) = (Vec::new(), Vec::new());
    let cost = parts.iter().map(|part| flatten(set, target, part, &mut steps, &mut built)).sum();
    let mut leaves: Vec<(u16, u8)> = Vec::new();
    for step in &steps {
        if let MachineStep::Leaf(slot, class) = *step {
            leaves.extend((!leaves.contains(&(slot, class))).then_some((slot, class)));
        }
    }
    let absorbed = checker.absorbed();
    let traps =
        |&id: &NodeId| checker.info(id).is_some_and(|it| it.form.faults || it.clause(Clause::Traps).next().is_some());
    let has_effect = |id: &&NodeId| traps(id) || checker.info(**id).is_some_and(|it| it.form.access != Access::None);
    if let Some(&id) =
        absorbed.iter().find(has_effect).filter(|_| goal.is_some_and(|it| target.registers_of(it).is_none()))
    {
        let help = "write a rule for each opcode that takes such an operand";
        return checker.refuse(
            id,
            "an operand is built where it is used, so it cannot hold an effect".to_owned(),
            Some(help),
        );
    }
    let data = SelectRule {
        goal: goal.unwrap_or(target.classes.len() as u8),
        cost,
        size: absorbed.len().min(u8::MAX.into()) as u8,
        sunk: absorbed.iter().copied().skip(1).filter(traps).map(|id| id.index() as u16).collect(),
        chain: checker.chain(written, &leaves, goal)?,
        leaves: leaves.into(),
        steps: steps.into(),
        is_inexact: written.is_inexact,
    };
    let Checker { leaves, constants, .. } = checker;
    Ok(Selected {
        target: written.target,
        number: 0,
        data,
        written_goal: written.goal,
        effects: written.effects.to_vec(),
        leaves,
        constants,
    })
}

/// Adds the steps of a part, and gives their cost. Equal instructions are built once.
fn flatten<'a>(
    set: &RuleSet,
    target: &TargetDecl,
    part: &'a Part,
    steps: &mut Vec<MachineStep>,
    built: &mut Vec<&'a Part>,
) -> u32 {
    let (&Part::Form(op, ref operands) | &Part::Instruction(op, ref operands)) = part else {
        steps.extend(match part {
            Part::Leaf(slot, class) => Some(MachineStep::Leaf(*slot, *class)),
            Part::Constant(formula, class) => Some(MachineStep::Constant(formula.clone(), *class)),
            _ => None,
        });
        return 0;
    };
    if let Some(earlier) = built.iter().position(|&known| known == part) {
        steps.push(MachineStep::Earlier(earlier as u16));
        return 0;
    }
    let is_form = matches!(part, Part::Form(..));
    steps.push(if is_form { MachineStep::Form(op) } else { MachineStep::Open });
    let below: u32 = operands.iter().map(|operand| flatten(set, target, operand, steps, built)).sum();
    if !is_form {
        steps.push(MachineStep::Close(op));
        built.push(part);
    }
    below
        + set.opcodes[target.opcodes[&*target.info.opcodes[usize::from(op)].name]]
            .machine
            .as_ref()
            .map_or(0, |it| it.cost)
}

impl<'a> Checker<'a> {
    fn refuse<T>(&self, id: NodeId, message: String, help: Option<&str>) -> Fallible<T> {
        let error = Diagnostic::error("wrong-class", self.terms.nodes[id].head, message);
        Err(Box::new(help.into_iter().fold(error, Diagnostic::help)))
    }

    fn name(&self, class: u8) -> &'a str {
        &self.target.class(class).name
    }

    fn info(&self, id: NodeId) -> Option<&'a rules_runtime::internal::OpInfo> {
        Some(&self.set.declaration(self.terms.nodes[id].apply()?.operator)?.info)
    }

    fn machine(&self, id: NodeId) -> Option<&'a Machine> {
        self.set.declaration(self.terms.nodes[id].apply()?.operator)?.machine.as_ref()
    }

    fn check_search(&self) -> Fallible<()> {
        for (id, node) in NodeId::enumerate(&self.terms.nodes) {
            if node.swizzle.is_some() || self.info(id).is_some_and(|info| info.types().any(|ty| ty.is_vector())) {
                let error = Diagnostic::error("lanes-conflict", node.head, "instructions are selected lane by lane");
                return Err(Box::new(error.help("lower an opcode that reads or gives a vector before selection")));
            }
            let writes = self.info(id).is_some_and(|info| info.form.access == Access::Writes);
            if writes && id != NodeId::ROOT && self.terms.is_searched(id) {
                let error = Diagnostic::error("effect-order", node.head, "only the root of a `select` rule can write");
                return Err(Box::new(error.help("forward or drop stores in a pass, before selection")));
            }
        }
        Ok(())
    }

    /// The instructions and constants of the search that the replacement stands for, the root first.
    fn absorbed(&self) -> Vec<NodeId> {
        let reused: Vec<NodeId> = self.leaves.iter().filter_map(|&(leaf, _)| self.terms.matched(leaf)).collect();
        let (mut absorbed, mut pending) = (Vec::new(), vec![NodeId::ROOT]);
        while let Some(id) = pending.pop() {
            let node = &self.terms.nodes[id];
            let is_open = node.variable().is_some_and(|index| !self.is_constant[index]);
            if !is_open && !reused.contains(&id) && node.decorations.copy_of.is_none() {
                absorbed.push(id);
                pending.extend(node.operands());
            }
        }
        absorbed
    }

    fn effect(&mut self, id: NodeId) -> Fallible<Part> {
        match self.machine(id) {
            Some(machine)
                if machine.result.is_none() && self.info(id).is_some_and(|it| it.form.access == Access::None) =>
            {
                self.apply(id, machine)
            }
            _ => self.refuse(
                id,
                "only an instruction that traps, and has no result, stands before another".to_owned(),
                None,
            ),
        }
    }

    /// The class that the rule gives, unless its search has no result, and its replacement.
    fn root(&mut self, written: &Written<'_>) -> Fallible<(Option<u8>, Part)> {
        let (id, target, machine) = (written.replacement, self.target, self.machine(written.replacement));
        let (root, own) = (&self.terms.nodes[NodeId::ROOT], &self.terms.nodes[id]);
        if let ClassOf::Fixed(wanted @ (TypeClass::Memory | TypeClass::Nothing)) = root.type_class {
            let of_match = self.terms.matched(id).map(|matched| self.terms.nodes[matched].type_class);
            let given =
                self.info(id).filter(|_| machine.is_some()).map(|info| info.result.class).or(own.decorations.class);
            if written.goal.is_some() || given.map(ClassOf::Fixed).or(of_match) != Some(ClassOf::Fixed(wanted)) {
                let what = if wanted == TypeClass::Memory { "writes memory" } else { "has no result" };
                return self.refuse(id, format!("the search {what}, and so must its replacement"), None);
            }
            self.terms.nodes[id].type_class = ClassOf::Fixed(wanted);
            return Ok((None, machine.map_or(Ok(Part::Nothing), |machine| self.apply(id, machine))?));
        }
        let mut whole = (0..target.classes.len() as u8).filter(|&class| target.registers_of(class) == Some(class));
        let only = whole.next().filter(|_| whole.next().is_none());
        let widen = |class: u8| target.registers_of(class).unwrap_or(class);
        let natural = machine.and_then(|it| it.result).or(own.decorations.target_class.map(widen)).or(only);
        let Some(goal) = written.goal.or(natural) else {
            if let Some(info) = self.info(id).filter(|_| own.decorations.copy_of.is_none()) {
                let name = info.spelling();
                let why = machine.map_or(format!("is no opcode of `{}`", target.name), |_| {
                    "has no result, but the search has".to_owned()
                });
                return self.refuse(id, format!("`{name}` {why}"), None);
            }
            let help = "put the name of a class around it, as in `('x', a)`";
            return self.refuse(id, "nothing tells in which class this rule gives its value".to_owned(), Some(help));
        };
        if matches!(target.class(goal).kind, ClassKind::Immediate(..)) {
            return self.refuse(
                id,
                format!("a rule gives a register or an operand, but `{}` is an immediate", self.name(goal)),
                None,
            );
        }
        self.restrict(NodeId::ROOT, goal)?;
        Ok((Some(goal), self.part(id, widen(goal))?))
    }

    /// A rule applies only at the sizes that a class holds.
    fn restrict(&mut self, id: NodeId, class: u8) -> Fallible<()> {
        if let (ClassOf::Fixed(own), Some(kind)) = (self.terms.nodes[id].type_class, self.target.class(class).ty)
            && own != TypeClass::Any
            && (own == TypeClass::Float) != (kind == Kind::Float)
        {
            let (is, holds) = if kind == Kind::Float { ("no", "only") } else { ("a", "no") };
            return self.refuse(
                id,
                format!("this is {is} float, but `{}` holds {holds} floats", self.name(class)),
                None,
            );
        }
        let (own, held) = (&mut self.terms.classes[self.terms.nodes[id].class], self.target.class(class).sizes);
        let had = std::mem::replace(&mut own.sizes, held);
        own.sizes = had & held;
        match own.sizes.is_empty() && !had.is_empty() {
            true => self.refuse(id, format!("this has {had} bits, but `{}` holds {held}", self.name(class)), None),
            false => Ok(()),
        }
    }

    /// A node where a member of `wanted` must stand.
    fn part(&mut self, id: NodeId, wanted: u8) -> Fallible<Part> {
        let (target, wanted_name) = (self.target, self.name(wanted));
        if let Some(machine) = self.machine(id) {
            return match machine.result {
                _ if self.terms.nodes[id].decorations.target_class.is_some() => {
                    self.refuse(id, "only at the root can a class stand around an opcode or a form".to_owned(), None)
                }
                Some(class) if target.includes(wanted, class) => self.apply(id, machine),
                Some(class) => {
                    self.refuse(id, format!("this gives `{}`, but `{wanted_name}` is needed", self.name(class)), None)
                }
                None => self.refuse(id, format!("this has no result, but `{wanted_name}` is needed"), None),
            };
        }
        let class = self.terms.nodes[id].decorations.target_class.unwrap_or(wanted);
        if !target.includes(wanted, class) {
            return self.refuse(
                id,
                format!("`{wanted_name}` is needed here, and does not include `{}`", self.name(class)),
                None,
            );
        }
        let is_immediate = matches!(target.class(class).kind, ClassKind::Immediate(..));
        let is_value = |&matched: &NodeId| match self.terms.nodes[matched] {
            ref node if matched == NodeId::ROOT => node.variable().is_some_and(|index| !self.is_constant[index]),
            ref node => !matches!(node.type_class, ClassOf::Fixed(class) if !class.is_value()),
        };
        let Some(matched) = self.terms.matched(id).filter(is_value).filter(|_| !is_immediate) else {
            return self.constant(id, class);
        };
        self.terms.nodes[id].type_class = self.terms.nodes[matched].type_class;
        self.restrict(id, class)?;
        self.leaves.push((id, class));
        Ok(Part::Leaf(matched.index() as u16, class))
    }

    fn constant(&mut self, id: NodeId, class: u8) -> Fallible<Part> {
        let (name, has_immediates) = (self.name(class), self.target.immediates(class).next().is_some());
        for inner in self.terms.preorder(id) {
            let node = &self.terms.nodes[inner];
            if node.decorations.copy_of.is_some() || node.variable().is_some_and(|index| !self.is_constant[index]) {
                let matched = self.terms.matched(inner).unwrap_or(inner);
                let variable = self.terms.name_of(matched);
                let (message, help) = match self.info(id).filter(|_| inner != id) {
                    Some(info) if !has_immediates => (
                        format!("`{}` is no opcode of `{}`", info.spelling(), self.target.name),
                        "a replacement has the target's opcodes, and computes only on constants".to_owned(),
                    ),
                    _ => (
                        format!("`{variable}` may be in a register, but an immediate of `{name}` is needed"),
                        format!("match only a constant, as with `'#{variable}({name})'`"),
                    ),
                };
                return self.refuse(if has_immediates { inner } else { id }, message, Some(&help));
            }
        }
        if !has_immediates {
            let help = "load it with one of the target's opcodes, or let an `operand` include an immediate";
            return self.refuse(id, format!("this is a constant, but `{name}` has no immediates"), Some(help));
        }
        let formula = Lowering::of_rule(self.set, self.terms).finish(&[(id, None)], self.total)?;
        self.constants.push((id, class, formula.clone()));
        Ok(Part::Constant(formula, class))
    }

    fn apply(&mut self, id: NodeId, machine: &Machine) -> Fallible<Part> {
        let mut operands = self.terms.nodes[id].operands();
        let parts = machine.operands.iter().zip(operands.by_ref()).map(|(&class, operand)| self.part(operand, class));
        let parts: Vec<Part> = parts.collect::<Fallible<_>>()?;
        if let Some(state) = operands.next() {
            let memory = ClassOf::Fixed(TypeClass::Memory);
            if self.terms.matched(state).is_none_or(|matched| self.terms.nodes[matched].type_class != memory) {
                return self.refuse(
                    state,
                    "the last operand of this opcode is the search's state of memory".to_owned(),
                    None,
                );
            }
            self.terms.nodes[state].type_class = memory;
        }
        if machine.is_form {
            return Ok(Part::Form(machine.index, parts));
        }
        self.check_limit(id, &parts)?;
        Ok(Part::Instruction(machine.index, parts))
    }

    /// A selector can put a matched constant into a register, but not one that the rule computes.
    fn check_limit(&self, id: NodeId, operands: &[Part]) -> Fallible<()> {
        let (mut pending, mut limited): (Vec<&Part>, Vec<&Formula>) = (operands.iter().collect(), Vec::new());
        while let Some(part) = pending.pop() {
            match part {
                Part::Form(_, operands) => pending.extend(operands),
                Part::Constant(formula, class) if !limited.contains(&formula) => {
                    let ranges = self.target.immediates(*class).filter_map(|(_, it)| match &it.kind {
                        ClassKind::Immediate(range, limit) => Some((range, limit, &it.name)),
                        _ => None,
                    });
                    let mut possible =
                        ranges.take_while(|&(range, limit, _)| limit.is_some() || !surely_fits(formula, range));
                    let Some((_, &Some(limit), name)) = possible.find(|(_, limit, _)| limit.is_some()) else {
                        continue;
                    };
                    limited.push(formula);
                    if limited.len() > limit.into() {
                        let help = "load one into a register, or name a narrower immediate, as in `('inline', TERM)`";
                        return self.refuse(id, format!("this may have more than {limit} of `{name}`"), Some(help));
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn chain(&self, written: &Written<'_>, leaves: &[(u16, u8)], goal: Option<u8>) -> Fallible<Option<Chain>> {
        let root = &self.terms.nodes[NodeId::ROOT];
        let NodeKind::Variable { index, made_as, .. } = root.kind else { return Ok(None) };
        if self.is_constant[index] {
            return Ok(None);
        }
        let is_float = root.decorations.class.map(|class| class == TypeClass::Float);
        let asks_more = written.has_guards
            || made_as.is_some()
            || !root.conditions.is_empty()
            || !root.decorations.negated.is_empty();
        if asks_more || matches!(root.decorations.class, Some(TypeClass::Named(_))) {
            let message = "a rule whose search is only a variable can ask for a size, `@int` or `@float`, and options";
            return self.refuse(NodeId::ROOT, message.to_owned(), None);
        }
        match leaves {
            &[(_, from)] if Some(from) != goal => {
                Ok(Some(Chain { sizes: self.terms.classes[root.class].sizes, is_float }))
            }
            _ => self.refuse(NodeId::ROOT, "this rule must take its value from one class to another".to_owned(), None),
        }
    }
}

/// Whether a constant that reads nothing of the match is in a range.
fn surely_fits(constant: &Formula, range: &Formula) -> bool {
    let is_closed = |term: &Term| !matches!(term, Term::Input(..)) && matches!(term.size(), Size::Fixed(_));
    constant.terms.iter().all(is_closed) && {
        let size = constant.terms[usize::from(constant.results[0])].size().bits(|_| 64);
        range.compute(&[size], &[constant.run(&mut Vec::new(), |_| size, |_, _| 0)]) != 0
    }
}
