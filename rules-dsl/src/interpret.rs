//! A plain interpreter of rules: no automaton and no generated code. It runs files that were not compiled in, and it
//! is the oracle that generated code is tested against.

use std::cell::RefCell;

use rules_runtime::internal::{
    AnyIr, AnyOpcode, Attempt, Class, Declared, ExternCondition, Externs, Finder, Match, Objection, OpInfo, PassData,
    RuleData, STATE_OPERANDS, State, Step, choice_bit,
};
use rules_runtime::{Build, Def, Opcode, Operand, Selection};

use crate::diagnostic::Diagnostic;
use crate::model::{
    Condition, Extern, NodeId, NodeKind, Pass, Requirement, Rule, RuleNode, RuleSet, SelectBlock, Test,
};
use crate::source::Span;

/// One pass of a rule set, under one set of options.
pub struct Interpreter<'a, I: AnyIr> {
    set: &'a RuleSet,
    pass: &'a Pass,
    /// Its enabled rules, as the driver sees them.
    pub data: PassData<'a, I::Op>,
    externs: Externs<'a, I>,
    /// The answer of a condition that `externs` lacks. Only the lints run rules that have one.
    pub(crate) missing_externs_hold: bool,
    /// Whether the finder of [`Interpreter::with_finder`] is asked at constants, even if no rule has one as its root.
    pub visits_constants: bool,
    /// Why each enabled rule that cannot run is left out.
    pub left_out: Vec<Diagnostic>,
    rules: Vec<Prepared<'a, I::Op>>,
    /// For each of the IR's opcodes, the rules that have it at their root.
    by_root: Vec<Vec<u32>>,
    /// The rules whose root is a constant.
    at_constants: Vec<u32>,
    /// For each of the IR's opcodes, whether some search has it below its root.
    is_inner: Vec<bool>,
}

struct Prepared<'a, Op> {
    rule: &'a Rule,
    /// The nodes of the search, each before its operands.
    order: Vec<NodeId>,
    /// For each node of the search, the opcodes that it matches.
    opcodes: Vec<Vec<Op>>,
    /// For each node of the search, the choices of operand order that decide what it is matched against.
    conflicts: Vec<u64>,
    /// For each commutative node, its own choice; else 0.
    choice: Vec<u64>,
    /// For each variable, its first occurrence in `order` that has no swizzle, or else its first.
    binder: Vec<NodeId>,
}

impl<'a, I: AnyIr<Op: Opcode>> Interpreter<'a, I> {
    /// Prepares the rules that `options` enable. `conditions` are those that are written in Rust.
    ///
    /// The set's opcodes are the IR's where name and signature agree. It is an error if an enabled rule could match,
    /// and needs an opcode or a function that is missing.
    pub fn new(
        set: &'a RuleSet,
        pass: &'a Pass,
        options: &[i64],
        conditions: &'a [ExternCondition<I>],
    ) -> Result<Self, Box<Diagnostic>> {
        let opcode = |index: usize| opcode_like(&set.opcodes[index].info);
        Interpreter::over(set, pass, options, Externs::of_conditions(conditions), &opcode)
    }
}

impl<'a, I: AnyIr> Interpreter<'a, I> {
    /// Like [`Interpreter::new`], with all Rust functions, and with `opcode` to give the IR's form of the set's opcodes.
    pub fn over(
        set: &'a RuleSet,
        pass: &'a Pass,
        options: &[i64],
        externs: Externs<'a, I>,
        opcode: &impl Fn(usize) -> Option<I::Op>,
    ) -> Result<Self, Box<Diagnostic>> {
        let interpreter = Interpreter::leaving_out(set, pass, options, externs, opcode);
        interpreter.left_out.first().cloned().map_or(Ok(interpreter), |fault| Err(Box::new(fault)))
    }

    /// Like [`Interpreter::over`], but a rule that cannot run is [left out](Self::left_out).
    pub fn leaving_out(
        set: &'a RuleSet,
        pass: &'a Pass,
        options: &[i64],
        externs: Externs<'a, I>,
        opcode: &impl Fn(usize) -> Option<I::Op>,
    ) -> Self {
        let mut interpreter = Interpreter::without_rules(set, pass, options, externs);
        let enabled = |rule: &&Rule| rule.can_fire() && rule.enabled.as_ref().is_none_or(|test| test.holds(options));
        for rule in pass.rules.iter().filter(enabled) {
            let fault = match interpreter.require_externs(rule) {
                Ok(()) => interpreter.add(rule, opcode).err(),
                Err(fault) => (!matches!(rule.bind(set, opcode), Ok(None))).then_some(fault),
            };
            interpreter.left_out.extend(fault.map(|fault| *fault));
        }
        interpreter
    }

    pub(crate) fn without_rules(set: &'a RuleSet, pass: &'a Pass, options: &[i64], externs: Externs<'a, I>) -> Self {
        let constants = externs.constants;
        let compute = Box::new(move |function, sizes: &[u8], operands: &[u128]| {
            let info = &set.function(function).info;
            // Rust goes first, as in generated code: the two may differ on NaNs, and where the meaning is undefined.
            let in_rust = constants.iter().find(|(name, _)| *name == info.name).map(|(_, rust)| rust(sizes, operands));
            let by_meaning = || info.meaning.as_ref().map(|meaning| meaning.compute(sizes, operands));
            in_rust.or_else(by_meaning).expect("a rule is added only if its constants can be computed")
        });
        let (name, runs_once, depth, slots) = (&pass.name, pass.runs_once, pass.depth(), pass.slots());
        Interpreter {
            set,
            pass,
            data: PassData {
                name,
                runs_once,
                reads_flags: true,
                depth,
                slots,
                options: options.to_vec(),
                rules: Vec::new(),
                compute,
            },
            externs,
            at_constants: Vec::new(),
            missing_externs_hold: false,
            visits_constants: false,
            left_out: Vec::new(),
            rules: Vec::new(),
            by_root: Vec::new(),
            is_inner: Vec::new(),
        }
    }

    /// Gives a rule the next number, unless it cannot match. `opcode` gives the IR's form of the set's opcodes.
    pub(crate) fn add(
        &mut self,
        rule: &'a Rule,
        opcode: &impl Fn(usize) -> Option<I::Op>,
    ) -> Result<bool, Box<Diagnostic>> {
        let Some(replacement) = rule.bind(self.set, opcode)? else { return Ok(false) };
        for step in replacement.steps.iter() {
            let (function, is_given) = match *step {
                Step::Compute(computation, _) => {
                    let constant = self.set.function(computation.function);
                    let in_rust = self.externs.constants.iter().any(|(name, _)| *name == constant.info.name);
                    (constant, in_rust || constant.info.has_meaning())
                }
                Step::Call(builder, ..) => {
                    let builder = self.set.function(builder);
                    (builder, self.externs.builders.iter().any(|(name, _)| *name == builder.info.name))
                }
                _ => continue,
            };
            if !is_given {
                return Err(only_compiled(&function.info.name, rule.origin.span, function.origin.span));
            }
        }
        let prepared = prepare(self.set, rule, opcode);
        let count = prepared.opcodes.iter().flatten().map(|op| op.number() + 1).fold(self.by_root.len(), usize::max);
        self.by_root.resize(count, Vec::new());
        self.is_inner.resize(count, false);
        prepared.opcodes[0].iter().for_each(|op| self.by_root[op.number()].push(self.rules.len() as u32));
        prepared.opcodes[1..].iter().flatten().for_each(|op| self.is_inner[op.number()] = true);
        self.at_constants.extend(rule.terms.nodes[NodeId::ROOT].apply().is_none().then_some(self.rules.len() as u32));
        self.rules.push(prepared);
        let ordinal = self.pass.rules.element_offset(rule).expect("each rule is of this pass");
        let source = self.set.sources.file(rule.origin.span.file);
        let (file, line) = (source.path.to_string_lossy(), source.shown_line(rule.origin.span.start) as u32);
        self.data.rules.push(RuleData { replacement, ordinal, file, line });
        Ok(true)
    }

    /// The selection of the `select` block whose pass this is.
    pub fn into_selection(self, block: &SelectBlock) -> Selection<Declared, Self> {
        let (target, enabled) =
            (self.set.targets[block.target].info.clone(), Vec::from_iter(self.data.rules.iter().map(|it| it.ordinal)));
        Selection::__with(self, target, block.data().into(), &enabled)
    }

    /// The numbers of the rules that have `op` at their root.
    pub(crate) fn rooted_at(&self, op: I::Op) -> &[u32] {
        self.by_root.get(op.number()).map_or(&[], Vec::as_slice)
    }

    /// The numbers of the rules whose root could be such an instruction.
    pub(crate) fn candidates(&self, root: Def<I::Op>) -> &[u32] {
        match root {
            Def::Op(op) => self.rooted_at(op),
            Def::Constant => &self.at_constants,
            _ => &[],
        }
    }

    /// The opcodes that one node of a rule's search matches.
    pub(crate) fn opcodes(&self, rule: u32, node: NodeId) -> &[I::Op] {
        &self.rules[rule as usize].opcodes[node]
    }

    /// Whether a rule matches, given that it has the opcode of the root.
    pub(crate) fn matches(&self, rule: u32, search: &mut Match<'_, I>) -> bool {
        let prepared = &self.rules[rule as usize];
        search.root_lanes(prepared.rule.terms.root_lanes)
            && self.match_from(prepared, 0, search).is_ok()
            && search.accepts(&self.data.rules[rule as usize].replacement)
    }

    /// The number of the first rule that matches.
    pub fn first_match(&self, search: &mut Match<'_, I>) -> Option<u32> {
        let candidates = self.candidates(search.ir().def(search.slot(0).value));
        candidates.iter().copied().find(|&rule| self.matches(rule, search))
    }

    /// This pass, with `find` asked at every instruction for the number of the rule that fires.
    pub fn with_finder(&self, find: impl FnMut(&mut Match<'_, I>) -> Option<u32>) -> impl Finder<I> {
        WithFinder { interpreter: self, find: RefCell::new(find) }
    }

    /// Why an enabled rule, whose search has matched, does not fire.
    pub fn objection(&self, rule: &Rule, search: &mut Match<'_, I>) -> Option<Objection> {
        let number = self.rules.iter().position(|prepared| rule.inexact && std::ptr::eq(prepared.rule, rule))?;
        search.objection(&self.data.rules[number].replacement)
    }

    /// Whether a condition is written in Rust, and its function was not given.
    pub fn lacks(&self, condition: &Condition) -> bool {
        matches!(&condition.test, Test::Extern(test) if self.function(test).is_none())
    }

    fn function(&self, test: &Extern) -> Option<&'a ExternCondition<I>> {
        self.externs.conditions.iter().find(|(name, _)| *name == test.function)
    }

    fn require_externs(&self, rule: &Rule) -> Result<(), Box<Diagnostic>> {
        for node in rule.terms.search() {
            for condition in
                node.conditions.iter().chain(&node.decorations.negated).map(|&index| &self.set.conditions[index])
            {
                if self.lacks(condition) {
                    return Err(only_compiled(&condition.name, node.head, condition.origin.span));
                }
            }
        }
        for requirement in &rule.requirements {
            let Requirement::Call { condition, .. } = requirement else { continue };
            let declared = &self.set.opcodes[*condition];
            if declared.condition.as_ref().and_then(|test| self.function(test)).is_none() {
                return Err(only_compiled(&declared.info.name, rule.origin.span, declared.origin.span));
            }
        }
        Ok(())
    }

    /// Matches the nodes from `order[next]` on.
    fn match_from(&self, prepared: &Prepared<'_, I::Op>, next: usize, search: &mut Match<'_, I>) -> Attempt {
        for (position, &id) in prepared.order.iter().enumerate().skip(next) {
            let node = &prepared.rule.terms.nodes[id];
            self.match_node(prepared, id, node, search)?;
            if prepared.choice[id] != 0 {
                let rest = |search: &mut Match<'_, I>| self.match_from(prepared, position + 1, search);
                return search.either(node.operands().at(0).index(), prepared.choice[id], rest);
            }
        }
        self.match_whole(prepared, search)
    }

    fn match_node(
        &self,
        prepared: &Prepared<'_, I::Op>,
        id: NodeId,
        node: &RuleNode,
        search: &mut Match<'_, I>,
    ) -> Attempt {
        let (rule, conflicts) = (prepared.rule, prepared.conflicts[id]);
        require(search.sized(id.index(), rule.terms.classes[node.class].sizes.0), conflicts)?;
        let fits = match &node.kind {
            NodeKind::Apply(apply) => {
                let (opcodes, first) = (&prepared.opcodes[id], apply.operands.at(0));
                let found = match node.swizzle {
                    Some(swizzle) => search.swizzled_op(id.index(), opcodes, swizzle, first.index()),
                    None => id == NodeId::ROOT || search.any_op(id.index(), opcodes, first.index()),
                };
                found && search.lacks(id.index(), rule.forbidden(apply))
            }
            NodeKind::Constant(constant) => search.wide(id.index(), constant.word_at(search.bits(id.index()))),
            NodeKind::Variable { index, constant, made_as } => {
                let binder = prepared.binder[*index];
                require(
                    node.swizzle.is_some() || search.same(id.index(), binder.index()),
                    conflicts | prepared.conflicts[binder],
                )?;
                (!constant || search.constant(id.index())) && made_as.is_none_or(|kind| search.typed(id.index(), kind))
            }
            NodeKind::BitSize(_) => false,
        };
        let mut conditions = node.conditions.iter().map(|&index| &self.set.conditions[index]);
        require(fits && conditions.all(|condition| self.holds(condition, id.index(), search)), conflicts)
    }

    /// The checks that need every slot filled.
    fn match_whole(&self, prepared: &Prepared<'_, I::Op>, search: &mut Match<'_, I>) -> Attempt {
        let terms = &prepared.rule.terms;
        let conflicts_of = |node: &RuleNode| {
            let binder = node.variable().map(|index| prepared.binder[index]);
            binder.into_iter().chain(node.refers_to()).fold(0, |all, id| all | prepared.conflicts[id])
        };
        let meet = |search: &mut Match<'_, I>, is_structural: bool| {
            let of_slot = |slot: usize| prepared.conflicts.get(slot).copied().unwrap_or(u64::MAX);
            let mut requirements = prepared.rule.requirements.iter().filter(|it| it.is_structural() == is_structural);
            requirements.try_for_each(|requirement| {
                require(
                    self.meets(requirement, search),
                    requirement.slots().into_iter().map(of_slot).fold(0, |a, b| a | b),
                )
            })
        };
        meet(search, true)?;
        for (variable, &binder) in terms.variables.iter().zip(&prepared.binder) {
            if variable.slot >= terms.search_len {
                require(
                    search.bind_whole(binder.index(), variable.slot, variable.swizzled_lanes()),
                    prepared.conflicts[binder],
                )?;
            }
        }
        for (id, node) in terms.search_nodes() {
            if let (Some(index), Some(swizzle)) = (node.variable(), node.swizzle) {
                require(
                    search.same_swizzled(id.index(), terms.variables[index].slot, swizzle),
                    prepared.conflicts[id] | conflicts_of(node),
                )?;
            }
        }
        for guard in prepared.rule.guards.iter().filter(|guard| guard.is_computed) {
            let conflicts = terms.preorder(guard.root).fold(0, |all, id| all | conflicts_of(&terms.nodes[id]));
            let reads_options = guard.formula.reads_options();
            require(
                if reads_options { search.guard_with_options(&guard.formula) } else { search.guard(&guard.formula) },
                conflicts,
            )?;
        }
        meet(search, false)?;
        if let Some(selected) = &prepared.rule.selected {
            return require(search.offer(selected.number as u32, terms.search_len), u64::MAX);
        }
        if prepared.rule.asks_about_uses(self.set) {
            search.defer();
        }
        Ok(())
    }

    /// Whether a condition holds of the operand in a slot.
    pub fn holds(&self, condition: &Condition, slot: usize, search: &mut Match<'_, I>) -> bool {
        match &condition.test {
            Test::EveryLane(test) => search.all(slot, test),
            Test::AnyLane(test) => search.any(slot, test),
            Test::Known(test) => search.known(slot, test),
            Test::Flag(flag) => search.has(slot, *flag),
            Test::Extern(test) => self.call(test, &[slot], search),
        }
    }

    fn call(&self, test: &Extern, slots: &[usize], search: &mut Match<'_, I>) -> bool {
        let options: Vec<i64> = test.options.iter().map(|&index| search.options()[index]).collect();
        self.function(test).map_or(self.missing_externs_hold, |(_, function)| {
            search.test_many(slots, |search, operands| function(search, operands, &options))
        })
    }

    /// Whether a requirement is met by what is in the slots.
    pub fn meets(&self, requirement: &Requirement, search: &mut Match<'_, I>) -> bool {
        match *requirement {
            Requirement::Same(a, b) => search.same(a.index(), b.index()),
            Requirement::SameSize(a, b) => search.same_size(a.index(), b.index()),
            Requirement::SameClass(a, b) => search.same_class(a.index(), b.index()),
            Requirement::Class(node, class) => search.class(node.index(), class),
            Requirement::Not(node, index) => {
                let (condition, slot) = (&self.set.conditions[index], node.index());
                search.not(|search| search.sized(slot, condition.sizes.0) && self.holds(condition, slot, search))
            }
            Requirement::Call { condition, ref slots, is_negated } => {
                let test = self.set.opcodes[condition].condition.as_ref().expect("it is written in Rust");
                if is_negated {
                    search.not(|search| self.call(test, slots, search))
                } else {
                    self.call(test, slots, search)
                }
            }
            Requirement::Legal(ref test) => search.guard(test),
            Requirement::CurrentMemory(node) => search.is_current_memory(node.index()),
            Requirement::Unobserved(node) => search.is_unobserved(node.index()),
        }
    }
}

/// The IR's opcode that has the name and signature of a declared one.
pub fn opcode_like<Op: Opcode>(declared: &OpInfo) -> Option<Op> {
    Op::from_name(&declared.name).filter(|op| op.info().has_signature_of(declared))
}

fn only_compiled(name: &str, used: Span, declared: Span) -> Box<Diagnostic> {
    let message = format!("`{name}` is written in Rust, so only compiled rules can use it");
    Box::new(Diagnostic::error("extern-condition", used, message).label(declared, "declared here"))
}

fn require(holds: bool, conflicts: u64) -> Attempt {
    if holds { Ok(()) } else { Err(conflicts) }
}

fn prepare<'a, Op: Clone>(set: &RuleSet, rule: &'a Rule, opcode: &impl Fn(usize) -> Option<Op>) -> Prepared<'a, Op> {
    let terms = &rule.terms;
    let order: Vec<NodeId> = terms.preorder(NodeId::ROOT).collect();
    let (mut conflicts, mut choice, mut choices) = (vec![0; terms.search_len], vec![0; terms.search_len], 0);
    for &id in &order {
        if terms.nodes[id].apply().is_some_and(|apply| set.signature(apply.operator).commutative) {
            choice[id] = choice_bit(choices);
            choices += 1;
        }
        terms.nodes[id].operands().for_each(|operand| conflicts[operand] = conflicts[id] | choice[id]);
    }
    let mut binder: Vec<Option<NodeId>> = vec![None; terms.variables.len()];
    for &id in &order {
        let Some(index) = terms.nodes[id].variable() else { continue };
        let is_swizzled = |id: NodeId| terms.nodes[id].swizzle.is_some();
        if binder[index].is_none_or(|first| is_swizzled(first) && !is_swizzled(id)) {
            binder[index] = Some(id);
        }
    }
    let members = |node: &RuleNode| {
        node.apply().iter().flat_map(|apply| set.members(&apply.operator)).filter_map(|&index| opcode(index)).collect()
    };
    let (opcodes, binder) = (terms.search().iter().map(members).collect(), binder.into_iter().flatten().collect());
    Prepared { rule, order, opcodes, conflicts, choice, binder }
}

impl<I: AnyIr> Finder<I> for Interpreter<'_, I> {
    fn data(&self) -> &PassData<'_, I::Op> {
        &self.data
    }

    fn constant_candidates(&self) -> u32 {
        (!self.at_constants.is_empty()).into()
    }

    fn build(&self, builder: u32, build: &mut Build<'_, I>, operands: &[Operand]) -> Operand {
        let found = self.externs.builders.iter().find(|(name, _)| *name == self.set.function(builder).info.name);
        found.expect("a rule is added only if its builders are given").1(build, operands)
    }

    fn state(&self, op: I::Op, _operands: [Class; STATE_OPERANDS]) -> State {
        let is_inner = self.is_inner.get(op.number()) == Some(&true);
        State { class: is_inner.into(), candidates: (!self.rooted_at(op).is_empty()).into() }
    }

    fn find(&self, _candidates: u32, search: &mut Match<'_, I>) -> Option<u32> {
        self.first_match(search)
    }
}

struct WithFinder<'a, I: AnyIr, F> {
    interpreter: &'a Interpreter<'a, I>,
    find: RefCell<F>,
}

impl<I: AnyIr, F: FnMut(&mut Match<'_, I>) -> Option<u32>> Finder<I> for WithFinder<'_, I, F> {
    fn data(&self) -> &PassData<'_, I::Op> {
        &self.interpreter.data
    }

    fn constant_candidates(&self) -> u32 {
        self.interpreter.constant_candidates() | u32::from(self.interpreter.visits_constants)
    }

    fn build(&self, builder: u32, build: &mut Build<'_, I>, operands: &[Operand]) -> Operand {
        self.interpreter.build(builder, build, operands)
    }

    fn state(&self, op: I::Op, operands: [Class; STATE_OPERANDS]) -> State {
        State { candidates: 1, ..self.interpreter.state(op, operands) }
    }

    fn find(&self, _candidates: u32, search: &mut Match<'_, I>) -> Option<u32> {
        self.find.borrow_mut()(search)
    }
}
