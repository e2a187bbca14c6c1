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
use crate::syntax::ast::{Declaration, Expression, Item, ItemKind, Let, Name, Target};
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
    pub unused_lets: Vec<Name>,
    pub names: Names,
    pub is_standalone: bool,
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
    expander.block(&parsed.files[&parsed.root], &Scope::default(), None);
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
    included: FxHashSet<(FileId, Option<usize>, Option<Arc<str>>)>,
    declared: FxHashSet<Origin>,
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

    fn block(&mut self, items: &'a [Item], outer: &Scope<'_>, pass: Option<usize>) {
        let mut lets = Lets::default();
        self.gather_lets(items, &mut lets, &mut FxHashSet::default());
        self.items(items, &Scope { outer: Some(outer), values: &[], lets: Some(&lets) }, pass);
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

    fn items(&mut self, items: &'a [Item], scope: &Scope<'_>, pass: Option<usize>) {
        self.depth += 1;
        for item in items {
            if self.stopped {
                break;
            }
            if let Err(error) = self.item(item, scope, pass) {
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

    fn item(&mut self, item: &'a Item, scope: &Scope<'_>, pass: Option<usize>) -> Fallible<()> {
        self.evaluator.spend(1, item.span)?;
        if self.depth > 2 * limits::NESTING {
            return Err(too_deep(item.span));
        }
        match &item.kind {
            ItemKind::Include(_, Some(file)) => {
                if self.included.insert((*file, pass, self.iterations.last().cloned())) {
                    self.items(&self.parsed.files[file], scope, pass);
                }
            }
            ItemKind::Include(_, None) => {}
            ItemKind::Let(binding) => self.evaluator.refuse_cycle(binding, scope)?,
            ItemKind::Declaration(declaration) => self.declare(declaration, scope, item.span)?,
            ItemKind::Standalone => self.out.is_standalone = true,
            ItemKind::Pass(head, body) => {
                if pass.is_some() {
                    return Err(Box::new(Diagnostic::error("nested-pass", item.span, "a pass cannot hold another")));
                }
                let name = self.evaluator.evaluate(&head.name, scope)?;
                let pass = self.pass_named(name.name()?, item.span)?;
                self.out.passes[pass].runs_once |= head.runs_once;
                self.block(body, scope, Some(pass));
            }
            ItemKind::For(target, values, body) => self.repeat(target, values, body, scope, pass)?,
            ItemKind::If(test, body) => {
                let test = self.evaluator.evaluate(test, scope)?;
                let help = "`if` is decided as the file is expanded; an option goes on the rule, as `'options->NAME'`";
                if test.truth().map_err(|error| if test.text().is_ok() { error.help(help) } else { *error })? {
                    self.block(body, scope, pass);
                }
            }
            ItemKind::Rules(rules) => {
                let rules = self.evaluator.evaluate(rules, scope)?;
                let pass = pass.map_or_else(|| self.pass_named(DEFAULT_PASS, item.span), Ok)?;
                self.evaluator.spend(rules.nodes(), item.span)?;
                self.add_rules(&rules, item.span, pass)?;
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
        pass: Option<usize>,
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
            self.block(body, &scope.with_values(&bound), pass);
            self.iterations.pop();
        }
        Ok(())
    }

    fn declare(&mut self, declaration: &Declaration<Expression>, scope: &Scope<'_>, span: Span) -> Fallible<()> {
        if self.declared.insert(self.origin(span)) {
            self.count(self.out.declarations.len(), limits::DECLARATIONS, "declarations", span)?;
            let members = variadic::expand(declaration, scope, |part, scope| {
                let value = self.evaluator.evaluate(part, scope)?;
                self.evaluator.spend(value.nodes(), span).map(|()| value)
            })?;
            let origin = self.origin(span);
            self.out.declarations.extend(members.into_iter().map(|member| (member, origin.clone())));
        }
        Ok(())
    }

    /// Blocks of the same name add to one pass.
    fn pass_named(&mut self, name: &str, span: Span) -> Fallible<usize> {
        if let Some(index) = self.out.passes.iter().position(|pass| pass.name == name) {
            return Ok(index);
        }
        self.count(self.out.passes.len(), limits::PASSES, "passes", span)?;
        self.out.passes.push(Pass { name: name.to_owned(), runs_once: false, rules: Vec::new() });
        Ok(self.out.passes.len() - 1)
    }

    fn add_rules(&mut self, rules: &Value, item: Span, pass: usize) -> Fallible<()> {
        if let ValueKind::List(list) = &rules.kind {
            return list.items.iter().try_for_each(|rules| self.add_rules(rules, item, pass));
        }
        self.count(self.rules, limits::RULES, "rules", item)?;
        self.rules += 1;
        let origin = self.origin(if item.contains(rules.span) { rules.span } else { item });
        self.out.passes[pass].rules.push((rules.clone(), origin));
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
