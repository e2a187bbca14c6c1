//! Unrolls loops, includes and `let`s into a flat list of declarations and rules.

mod comparisons;
mod evaluate;
mod names;
mod operators;
mod value;
mod variadic;

use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::diagnostic::{Diagnostic, Findings};
use crate::limits;
use crate::load::Parsed;
use crate::model::{Origin, Pass};
use crate::source::{FileId, Span};
use crate::syntax::ast::{BlockKind, Declaration, Expression, Item, ItemKind, Let, Name, OpcodeWord, PassHead, Target};
use crate::syntax::{Fallible, past_limit, too_deep};
pub use evaluate::BUILT_INS;
use evaluate::{Evaluator, Lets, Scope};
pub use names::{Names, literal_named};
pub use value::{Sequence, Value, ValueKind};

/// The pass of the rules that stand in no `pass` block.
pub const DEFAULT_PASS: &str = "main";

#[derive(Default)]
pub struct Expanded {
    pub declarations: Vec<(Declaration<Value>, Origin)>,
    pub passes: Vec<Pass<(Value, Origin)>>,
    pub targets: Vec<ExpandedTarget>,
    pub selects: Vec<ExpandedSelect>,
    pub unused_lets: Vec<Name>,
    pub names: Names,
    pub is_standalone: bool,
}

/// All `target` blocks of one name.
pub struct ExpandedTarget {
    pub name: String,
    pub origin: Origin,
    /// Its classes, opcodes and forms. Any other declaration in it is the file's.
    pub declarations: Vec<(Declaration<Value>, Origin)>,
}

/// All `select` blocks of one name.
pub struct ExpandedSelect {
    pub pass: Pass<(Value, Origin)>,
    pub target: Value,
    pub origin: Origin,
    pub omitted: Vec<(Value, Origin)>,
}

/// The block that an item stands in, by its index in [`Expanded`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    Top,
    Pass(usize),
    Target(usize),
    Select(usize),
}

fn misplaced<T>(span: Span, message: &str) -> Fallible<T> {
    Err(Box::new(Diagnostic::error("misplaced-item", span, message)))
}

pub fn expand(parsed: &Parsed, findings: &mut Findings) -> Expanded {
    let (evaluator, out, iterations, included, declared, lets) = Default::default();
    let mut expander = Expander {
        parsed,
        findings,
        evaluator,
        out,
        iterations,
        included,
        declared,
        lets,
        depth: 0,
        rules: 0,
        stopped: false,
    };
    expander.block(&parsed.files[&parsed.root], &Scope::default(), Place::Top);
    let Expander { mut out, lets, evaluator, stopped, .. } = expander;
    if stopped {
        // The one error says enough; checking what was made before it would only take long.
        return Expanded::default();
    }
    out.unused_lets = lets.into_values().filter(|name| !evaluator.used.contains(&name.span)).collect();
    out.unused_lets.sort_by_key(|name| name.span);
    evaluator.comparisons.warnings(&evaluator.names).for_each(|warning| findings.push(warning));
    out.names = evaluator.names;
    out
}

struct Expander<'a> {
    parsed: &'a Parsed,
    findings: &'a mut Findings,
    evaluator: Evaluator,
    out: Expanded,
    /// For each enclosing loop, the values of it and of the loops around it, such as `s = 16, op = 'iadd'`.
    iterations: Vec<Arc<str>>,
    /// A file's items count once for each pass and iteration of a loop, however many files include it.
    included: FxHashSet<(FileId, Place, Option<Arc<str>>)>,
    declared: FxHashSet<(Origin, Option<usize>)>,
    lets: FxHashMap<Span, Name>,
    depth: usize,
    rules: usize,
    /// A limit on the whole file was passed.
    stopped: bool,
}

impl<'a> Expander<'a> {
    fn origin(&self, span: Span) -> Origin {
        Origin { span, loop_values: self.iterations.last().cloned() }
    }

    fn block(&mut self, items: &'a [Item], outer: &Scope<'_>, place: Place) {
        let mut lets = Lets::default();
        self.gather_lets(items, &mut lets, &mut FxHashSet::default());
        self.items(items, &Scope { outer: Some(outer), values: &[], lets: Some(&lets) }, place);
    }

    fn gather_lets(&mut self, items: &'a [Item], lets: &mut Lets<'a>, seen: &mut FxHashSet<FileId>) {
        for item in items {
            // If this exhausts the budget, the next `spend` in `Self::item` reports it.
            let _ = self.evaluator.spend(1, item.span);
            match &item.kind {
                ItemKind::Let(binding @ Let { name, .. }) => {
                    self.lets.insert(name.span, name.clone());
                    self.evaluator.names.add_bound(name);
                    if let Some((first, _)) = lets.insert(&name.text, (binding, OnceCell::new())) {
                        self.findings.push(Diagnostic::duplicate("`let`", &name.text, name.span, first.name.span));
                    }
                }
                ItemKind::Include(_, Some(file)) if seen.insert(*file) => {
                    self.gather_lets(&self.parsed.files[file], lets, seen);
                }
                _ => {}
            }
        }
    }

    fn items(&mut self, items: &'a [Item], scope: &Scope<'_>, place: Place) {
        self.depth += 1;
        for item in items {
            if self.stopped {
                break;
            }
            if let Err(error) = self.item(item, scope, place) {
                self.stopped |= self.evaluator.is_exhausted();
                let error = self.explain_unbound(*error);
                self.findings.push_in(error, item.span, self.iterations.last().map(|iteration| &**iteration));
            }
        }
        self.depth -= 1;
    }

    /// A value of the wrong type is often a name that was meant to be bound, as in `if lower_x { … }`.
    fn explain_unbound(&self, error: Diagnostic) -> Diagnostic {
        let names = &self.evaluator.names;
        let Some(unbound) = names.unbound(error.span).filter(|_| error.code == "wrong-value") else { return error };
        names.suggest_value(error.note(format!("no `let` or loop binds `{}`, so it stands for itself", unbound.name)))
    }

    fn item(&mut self, item: &'a Item, scope: &Scope<'_>, place: Place) -> Fallible<()> {
        self.evaluator.spend(1, item.span)?;
        if self.depth > 2 * limits::NESTING {
            return Err(too_deep(item.span));
        }
        match &item.kind {
            ItemKind::Include(_, Some(file)) => {
                if self.included.insert((*file, place, self.iterations.last().cloned())) {
                    self.items(&self.parsed.files[file], scope, place);
                }
            }
            ItemKind::Include(_, None) => {}
            ItemKind::Let(binding) => self.evaluator.refuse_cycle(binding, scope)?,
            ItemKind::Declaration(declaration) => self.declare(declaration, scope, item.span, place)?,
            ItemKind::Standalone => self.out.is_standalone = true,
            ItemKind::Pass(head, body) => {
                if place != Place::Top {
                    return Err(Box::new(Diagnostic::error("nested-pass", item.span, "a pass cannot hold another")));
                }
                let place = self.open(head, scope, item.span)?;
                self.block(body, scope, place);
            }
            ItemKind::Omit(list) => {
                let Place::Select(index) = place else {
                    return misplaced(item.span, "`omit` belongs in a `select` block");
                };
                let entry = (self.evaluator.evaluate(list, scope)?, self.origin(item.span));
                self.evaluator.spend(entry.0.nodes(), item.span)?;
                self.out.selects[index].omitted.push(entry);
            }
            ItemKind::For(target, values, body) => self.repeat(target, values, body, scope, place)?,
            ItemKind::If(test, body) => {
                let test = self.evaluator.evaluate(test, scope)?;
                let help = "`if` is decided as the file is expanded; an option goes on the rule, as `'options->NAME'`";
                if test.truth().map_err(|error| if test.text().is_ok() { error.help(help) } else { *error })? {
                    self.block(body, scope, place);
                }
            }
            ItemKind::Rules(rules) => {
                let rules = self.evaluator.evaluate(rules, scope)?;
                let place = match place {
                    Place::Top => Place::Pass(self.pass_named(DEFAULT_PASS, item.span)?),
                    Place::Target(_) => {
                        return misplaced(item.span, "a target has no rules; they belong in a `select` block");
                    }
                    place => place,
                };
                self.evaluator.spend(rules.nodes(), item.span)?;
                self.add_rules(&rules, item.span, place)?;
            }
        }
        Ok(())
    }

    fn repeat(
        &mut self,
        target: &Target,
        values: &Expression,
        body: &'a [Item],
        scope: &Scope<'_>,
        place: Place,
    ) -> Fallible<()> {
        /// What an iteration costs beside its items, in steps.
        const ITERATION: usize = 8;
        let list = self.evaluator.evaluate(values, scope)?;
        for value in list.items()? {
            if self.stopped {
                break;
            }
            let mut bound: Vec<(Rc<str>, Value)> = Vec::new();
            self.evaluator.bind(target, value, &mut bound)?;
            let own = bound.iter().map(|(name, value)| format!("{name} = {}", value.brief()));
            let iteration =
                self.iterations.last().map(ToString::to_string).into_iter().chain(own).collect::<Vec<_>>().join(", ");
            self.evaluator.spend(ITERATION + iteration.len() / 16, values.span)?;
            self.iterations.push(iteration.into());
            self.block(body, &scope.with_values(&bound), place);
            self.iterations.pop();
        }
        Ok(())
    }

    fn declare(
        &mut self,
        declaration: &Declaration<Expression>,
        scope: &Scope<'_>,
        span: Span,
        place: Place,
    ) -> Fallible<()> {
        let (is_opcode, is_of_target) = match declaration {
            Declaration::Opcode(it) => {
                (it.word == OpcodeWord::Opcode, it.word == OpcodeWord::Form || it.cost.is_some() || it.syntax.is_some())
            }
            other => (false, matches!(other, Declaration::Class(_))),
        };
        let target = match place {
            Place::Target(index) => (is_opcode || is_of_target).then_some(index),
            _ if is_of_target => {
                return misplaced(span, "classes, forms, `cost` and `syntax` belong in a `target` block");
            }
            _ => None,
        };
        if self.declared.insert((self.origin(span), target)) {
            let of_targets: usize = self.out.targets.iter().map(|target| target.declarations.len()).sum();
            self.count(self.out.declarations.len() + of_targets, limits::DECLARATIONS, "declarations", span)?;
            let members = variadic::expand(declaration, scope, |part, scope| {
                let value = self.evaluator.evaluate(part, scope)?;
                self.evaluator.spend(value.nodes(), span).map(|()| value)
            })?;
            let origin = self.origin(span);
            let list = target.map_or(&mut self.out.declarations, |index| &mut self.out.targets[index].declarations);
            list.extend(members.into_iter().map(|member| (member, origin.clone())));
        }
        Ok(())
    }

    /// Blocks of the same name add to one another.
    fn open(&mut self, head: &PassHead, scope: &Scope<'_>, span: Span) -> Fallible<Place> {
        let (name, origin) = (self.evaluator.evaluate(&head.name, scope)?.name()?.to_owned(), self.origin(span));
        self.count(
            self.out.targets.len() + self.out.selects.len(),
            limits::PASSES,
            "targets and `select` blocks",
            span,
        )?;
        let Expanded { targets, selects, .. } = &mut self.out;
        Ok(match &head.kind {
            BlockKind::Pass { runs_once } => {
                let index = self.pass_named(&name, span)?;
                self.out.passes[index].runs_once |= runs_once;
                Place::Pass(index)
            }
            BlockKind::Target => Place::Target(targets.iter().position(|it| it.name == name).unwrap_or_else(|| {
                targets.push(ExpandedTarget { name, origin, declarations: Vec::new() });
                targets.len() - 1
            })),
            BlockKind::Select(target) => {
                let target = self.evaluator.evaluate(target, scope)?;
                let known = selects.iter().position(|it| it.pass.name == name);
                if let Some(first) = known.map(|index| &selects[index]).filter(|first| !first.target.equals(&target)) {
                    return Err(Box::new(Diagnostic::duplicate("`select` block", &name, span, first.origin.span)));
                }
                let pass = Pass { name, runs_once: false, rules: Vec::new() };
                selects.extend(known.is_none().then(|| ExpandedSelect { pass, target, origin, omitted: Vec::new() }));
                Place::Select(known.unwrap_or(selects.len() - 1))
            }
        })
    }

    fn pass_named(&mut self, name: &str, span: Span) -> Fallible<usize> {
        if let Some(index) = self.out.passes.iter().position(|pass| pass.name == name) {
            return Ok(index);
        }
        self.count(self.out.passes.len(), limits::PASSES, "passes", span)?;
        self.out.passes.push(Pass { name: name.to_owned(), runs_once: false, rules: Vec::new() });
        Ok(self.out.passes.len() - 1)
    }

    fn add_rules(&mut self, rules: &Value, item: Span, place: Place) -> Fallible<()> {
        if let ValueKind::List(list) = &rules.kind {
            return list.items.iter().try_for_each(|rules| self.add_rules(rules, item, place));
        }
        self.count(self.rules, limits::RULES, "rules", item)?;
        self.rules += 1;
        let origin = self.origin(if item.contains(rules.span) { rules.span } else { item });
        let pass = match place {
            Place::Select(index) => &mut self.out.selects[index].pass,
            Place::Pass(index) => &mut self.out.passes[index],
            Place::Top | Place::Target(_) => unreachable!("rules stand in a pass or a `select` block"),
        };
        pass.rules.push((rules.clone(), origin));
        Ok(())
    }

    fn count(&mut self, so_far: usize, limit: usize, what: &str, span: Span) -> Fallible<()> {
        self.stopped |= so_far >= limit;
        if so_far >= limit {
            Err(past_limit(span, format!("this expands to more than {limit} {what}")))
        } else {
            Ok(())
        }
    }
}
