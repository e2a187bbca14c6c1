//! Expressions to values. A `let` is visible in its whole block, and may not use itself, so all evaluation ends.

use std::cell::OnceCell;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::comparisons::{Comparisons, Context};
use super::names::Names;
use super::operators;
use super::value::{Sequence, Value, ValueKind};
use crate::diagnostic::Diagnostic;
use crate::limits;
use crate::source::Span;
use crate::syntax::ast::{Clause, Expression, ExpressionKind, Generator, Let, Name, Number, Target};
use crate::syntax::{Fallible, instead_of_function, past_limit, too_deep};

/// The functions that need no `let`.
pub const BUILT_INS: [&str; 7] = ["range", "len", "zip", "reduce", "switch", "float", "bit_size"];

/// The `let`s of one block. One without parameters keeps its value, so that `table[i]` does not build the table again.
pub type Lets<'a> = FxHashMap<&'a str, (&'a Let, OnceCell<Value>)>;

/// The names in force at some place.
#[derive(Default)]
pub struct Scope<'a> {
    pub outer: Option<&'a Scope<'a>>,
    pub values: &'a [(Rc<str>, Value)],
    pub lets: Option<&'a Lets<'a>>,
}

enum Found<'a> {
    Value(&'a Value),
    /// With its value if that is known, and the scope that its body sees.
    Let(&'a Let, &'a OnceCell<Value>, &'a Scope<'a>),
}

impl<'a> Scope<'a> {
    pub fn with_values(&'a self, values: &'a [(Rc<str>, Value)]) -> Scope<'a> {
        Scope { outer: Some(self), values, lets: None }
    }

    fn chain(&'a self) -> impl Iterator<Item = &'a Scope<'a>> {
        std::iter::successors(Some(self), |scope| scope.outer)
    }

    /// Whether the name stands for a value here, as against a function or itself.
    pub fn has_value(&'a self, name: &str) -> bool {
        self.find(name).is_some_and(|found| !matches!(found, Found::Let(Let { parameters: Some(_), .. }, ..)))
    }

    /// The names of loops and parameters, the innermost first.
    pub fn loop_names(&'a self) -> impl Iterator<Item = &'a Rc<str>> {
        self.chain().flat_map(|scope| scope.values).map(|(name, _)| name)
    }

    fn find(&'a self, name: &str) -> Option<Found<'a>> {
        self.chain().find_map(|scope| match scope.values.iter().rfind(|(known, _)| &**known == name) {
            Some((_, value)) => Some(Found::Value(value)),
            None => scope.lets?.get(name).map(|(binding, value)| Found::Let(binding, value, scope)),
        })
    }
}

#[derive(Default)]
pub struct Evaluator {
    steps: usize,
    depth: usize,
    /// The `let`s that are being evaluated.
    active: Vec<Name>,
    /// The names of the `let`s that were used.
    pub used: FxHashSet<Span>,
    /// How many names have been looked up. If evaluating a list does not change this, the list is a constant.
    lookups: usize,
    /// The lists that have no name in them, and so the same value in every call and every iteration of a loop.
    constant_lists: FxHashMap<Span, Value>,
    context: Context,
    pub names: Names,
    pub comparisons: Comparisons,
}

/// A computed string, unless it is past the limit on length.
pub fn text(text: String, span: Span) -> Fallible<ValueKind> {
    if text.len() > limits::WORD_BYTES {
        return Err(past_limit(span, format!("this string is longer than {} bytes", limits::WORD_BYTES)));
    }
    Ok(ValueKind::Text(text.into()))
}

impl Evaluator {
    pub fn is_exhausted(&self) -> bool {
        self.steps > limits::EXPANSION_STEPS
    }

    pub fn spend(&mut self, steps: usize, span: Span) -> Fallible<()> {
        self.steps = self.steps.saturating_add(steps);
        if self.is_exhausted() {
            return Err(past_limit(span, format!("expansion takes more than {} steps", limits::EXPANSION_STEPS)));
        }
        Ok(())
    }

    /// Gives the names of `target` their parts of `value`.
    pub fn bind(&mut self, target: &Target, value: &Value, bound: &mut Vec<(Rc<str>, Value)>) -> Fallible<()> {
        match target {
            Target::Name(name) => {
                self.names.add_bound(name);
                self.names.add_value(name, value);
                bound.push((name.text.clone(), value.clone()));
            }
            Target::Tuple(targets, span) => {
                let items = value.items().ok().filter(|items| items.len() == targets.len());
                let wrong = || value.is_not(&format!("{} values", targets.len())).label(*span, "for these names");
                for (target, item) in targets.iter().zip(items.ok_or_else(wrong)?) {
                    self.bind(target, item, bound)?;
                }
            }
        }
        Ok(())
    }

    fn within<T>(&mut self, context: Context, inner: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.context, context);
        let result = inner(self);
        self.context = outer;
        result
    }

    pub fn evaluate(&mut self, expression: &Expression, scope: &Scope<'_>) -> Fallible<Value> {
        self.nested(expression.span, |this| this.value(expression, scope))
    }

    /// Brackets, operators and `let`s are each limited; this bounds them together.
    fn nested<T>(&mut self, span: Span, inner: impl FnOnce(&mut Self) -> Fallible<T>) -> Fallible<T> {
        self.spend(1, span)?;
        if self.depth > 8 * limits::NESTING {
            return Err(too_deep(span));
        }
        self.depth += 1;
        let result = inner(self);
        self.depth -= 1;
        result
    }

    fn value(&mut self, expression: &Expression, scope: &Scope<'_>) -> Fallible<Value> {
        let span = expression.span;
        let kind = match &expression.kind {
            ExpressionKind::Number(number) => ValueKind::Number(*number),
            ExpressionKind::Text(text) => ValueKind::Text(text.clone()),
            ExpressionKind::Name(name) => return self.name(name, scope, span),
            ExpressionKind::Interpolated(parts) => self.interpolate(parts, scope, span)?,
            ExpressionKind::Tuple(elements) => ValueKind::Tuple(Sequence::new(self.elements(elements, scope)?, span)?),
            ExpressionKind::List(elements) => return self.list(elements, scope, span),
            ExpressionKind::Comprehension(element, generators) => {
                let mut items = Vec::new();
                self.generate(element, generators, scope, &mut items)?;
                ValueKind::List(Sequence::new(items, span)?)
            }
            // The grammar allows a splice only as an element, and `Self::elements` spreads the value.
            ExpressionKind::Splice(inner) => return self.evaluate(inner, scope),
            ExpressionKind::Clause(clause, inner) => {
                let context = Context { in_guard: *clause == Clause::Where, ..self.context };
                let inner = self.within(context, |this| this.evaluate(inner, scope))?;
                ValueKind::Clause(*clause, Sequence::new(vec![inner], span)?)
            }
            ExpressionKind::Named(name, term) => {
                let name = Value { kind: ValueKind::Text(name.text.clone()), span: name.span };
                ValueKind::Clause(Clause::Named, Sequence::new(vec![name, self.evaluate(term, scope)?], span)?)
            }
            ExpressionKind::Call(name, arguments) => {
                let arguments = self.elements(arguments, scope)?;
                self.lookups += 1;
                match scope.find(&name.text) {
                    Some(Found::Let(binding, _, home)) => return self.expand_let(binding, home, Some(arguments), span),
                    _ => self.built_in(name, &arguments, scope, span)?,
                }
            }
            ExpressionKind::Prefix(operator, operand) => {
                operators::prefix(&operator.text, &self.evaluate(operand, scope)?, span)?
            }
            ExpressionKind::Infix(operator, sides) => return self.infix(&operator.text, sides, scope, span),
            ExpressionKind::Choice(parts) => {
                let chosen = if self.evaluate(&parts[0], scope)?.truth()? { &parts[1] } else { &parts[2] };
                return self.evaluate(chosen, scope);
            }
        };
        Ok(Value { kind, span })
    }

    fn name(&mut self, name: &Rc<str>, scope: &Scope<'_>, span: Span) -> Fallible<Value> {
        self.lookups += 1;
        let kind = match (scope.find(name), &**name) {
            (Some(Found::Value(value)), _) => return Ok(value.clone()),
            (Some(Found::Let(binding, known, home)), _) => {
                if let Some(value) = known.get() {
                    self.used.insert(binding.name.span);
                    return Ok(value.clone());
                }
                let context = Context { in_cycle_check: false, ..self.context };
                let value = self.within(context, |this| this.expand_let(binding, home, None, span))?;
                self.names.add_value(&binding.name, &value);
                return Ok(known.get_or_init(|| value).clone());
            }
            (None, "True" | "False") => ValueKind::Bool(&**name == "True"),
            (None, _) => {
                self.names.add_unbound(name, span, scope);
                ValueKind::Text(name.clone())
            }
        };
        Ok(Value { kind, span })
    }

    fn list(&mut self, elements: &[Expression], scope: &Scope<'_>, span: Span) -> Fallible<Value> {
        if let Some(list) = self.constant_lists.get(&span) {
            return Ok(list.clone());
        }
        let lookups = self.lookups;
        let list = Value { kind: ValueKind::List(Sequence::new(self.elements(elements, scope)?, span)?), span };
        if self.lookups == lookups {
            self.constant_lists.insert(span, list.clone());
        }
        Ok(list)
    }

    fn infix(&mut self, operator: &str, sides: &[Expression; 2], scope: &Scope<'_>, span: Span) -> Fallible<Value> {
        let left = self.evaluate(&sides[0], scope)?;
        if matches!(operator, "and" | "or") {
            let settled = left.truth()? == (operator == "or");
            return if settled { Ok(left) } else { self.evaluate(&sides[1], scope) };
        }
        let right = self.evaluate(&sides[1], scope)?;
        if operator == "[]" {
            return operators::index(&left, &right);
        }
        self.spend(operators::steps(operator, &left, &right), span)?;
        if matches!(operator, "==" | "!=" | "in") {
            self.comparisons.record(&self.names, operator, [(&sides[0], &left), (&sides[1], &right)], self.context);
        }
        Ok(Value { kind: operators::infix(operator, &left, &right, span)?, span })
    }

    fn interpolate(&mut self, parts: &[Expression], scope: &Scope<'_>, span: Span) -> Fallible<ValueKind> {
        let mut whole = String::new();
        for part in parts {
            if let ExpressionKind::Name(name) = &part.kind
                && scope.find(name).is_none()
            {
                return Err(unknown_name(name, part.span, scope, &[]));
            }
            let value = self.evaluate(part, scope)?;
            match &value.kind {
                ValueKind::Text(text) => whole.push_str(text),
                ValueKind::Number(_) | ValueKind::Bool(_) => whole.push_str(&value.to_string()),
                _ => return Err(value.is_not("a string or a number")),
            }
        }
        self.spend(whole.len() / 16, span)?;
        text(whole, span)
    }

    fn elements(&mut self, elements: &[Expression], scope: &Scope<'_>) -> Fallible<Vec<Value>> {
        let mut values = Vec::with_capacity(elements.len());
        for element in elements {
            let value = self.evaluate(element, scope)?;
            if matches!(element.kind, ExpressionKind::Splice(_)) {
                self.spend(value.items()?.len(), element.span)?;
                values.extend_from_slice(value.items()?);
            } else {
                values.push(value);
            }
        }
        Ok(values)
    }

    fn generate(
        &mut self,
        element: &Expression,
        rest: &[Generator],
        scope: &Scope<'_>,
        out: &mut Vec<Value>,
    ) -> Fallible<()> {
        let Some((Generator { target, values, filter }, rest)) = rest.split_first() else {
            out.append(&mut self.elements(std::slice::from_ref(element), scope)?);
            return Ok(());
        };
        for item in self.evaluate(values, scope)?.items()? {
            let mut bound = Vec::new();
            self.bind(target, item, &mut bound)?;
            let scope = scope.with_values(&bound);
            if filter.as_ref().map_or(Ok(true), |filter| self.evaluate(filter, &scope)?.truth())? {
                self.nested(values.span, |this| this.generate(element, rest, &scope, out))?;
            }
        }
        Ok(())
    }

    /// Tries a `let` where it stands, with its parameters as variables, so that a cycle shows even if nothing uses it.
    pub fn refuse_cycle(&mut self, binding: &Let, scope: &Scope<'_>) -> Fallible<()> {
        let variable = |name: &Name| Value { kind: ValueKind::Text(name.text.clone()), span: name.span };
        let arguments = binding.parameters.as_ref().map(|parameters| parameters.iter().map(variable).collect());
        let was_used = self.used.contains(&binding.name.span);
        let outcome = match arguments {
            None => self.name(&binding.name.text, scope, binding.name.span),
            Some(_) => self.within(Context { in_cycle_check: true, ..self.context }, |this| {
                this.expand_let(binding, scope, arguments, binding.name.span)
            }),
        };
        if !was_used {
            self.used.remove(&binding.name.span);
        }
        match outcome {
            Err(error) if binding.parameters.is_none() || error.code == "let-cycle" || self.is_exhausted() => {
                Err(error)
            }
            _ => Ok(()),
        }
    }

    fn expand_let(
        &mut self,
        binding: &Let,
        home: &Scope<'_>,
        arguments: Option<Vec<Value>>,
        span: Span,
    ) -> Fallible<Value> {
        let name = &binding.name;
        self.used.insert(name.span);
        if let Some(first) = self.active.iter().position(|active| active.span == name.span) {
            let cycle: Vec<&str> = self.active[first..].iter().chain([name]).map(|name| &*name.text).collect();
            let error = Diagnostic::error("let-cycle", span, format!("`{}` is defined by itself", name.text));
            return Err(Box::new(error.label(name.span, "defined here").note(cycle.join(" uses "))));
        }
        let (wanted, given) = (binding.parameters.as_ref().map(Vec::len), arguments.as_ref().map(Vec::len));
        if wanted != given {
            let message = match wanted {
                None => format!("`{}` is a value, not a function", name.text),
                Some(1) => format!("`{}` takes 1 argument, but has {}", name.text, given.unwrap_or(0)),
                Some(wanted) => format!("`{}` takes {wanted} arguments, but has {}", name.text, given.unwrap_or(0)),
            };
            return Err(Box::new(Diagnostic::error("argument-count", span, message).label(name.span, "defined here")));
        }
        binding.parameters.iter().flatten().for_each(|parameter| self.names.add_bound(parameter));
        let names = binding.parameters.iter().flatten().map(|parameter| parameter.text.clone());
        let bound: Vec<(Rc<str>, Value)> = names.zip(arguments.into_iter().flatten()).collect();
        self.active.push(name.clone());
        let value = self.evaluate(&binding.body, &home.with_values(&bound));
        self.active.pop();
        value
    }

    fn built_in(&mut self, name: &Name, arguments: &[Value], scope: &Scope<'_>, span: Span) -> Fallible<ValueKind> {
        let int = |value: i128| ValueKind::Number(Number::Int(value));
        let tuple = |items: Vec<Value>| Ok(Value { kind: ValueKind::Tuple(Sequence::new(items, span)?), span });
        Ok(match (&*name.text, arguments) {
            ("range", [_] | [_, _] | [_, _, _]) => {
                let bounds: Vec<i128> = arguments.iter().map(Value::int).collect::<Fallible<_>>()?;
                let (start, end) = if bounds.len() == 1 { (0, bounds[0]) } else { (bounds[0], bounds[1]) };
                let step = bounds.get(2).copied().unwrap_or(1);
                if step == 0 {
                    return Err(arguments[2].is_not("a step other than 0"));
                }
                let count =
                    if (end > start) == (step > 0) { end.abs_diff(start).div_ceil(step.unsigned_abs()) } else { 0 };
                self.spend(count.try_into().unwrap_or(usize::MAX), span)?;
                let values = (0..count as i128).map(|index| start.wrapping_add(index.wrapping_mul(step)));
                ValueKind::List(Sequence::new(values.map(|value| Value { kind: int(value), span }).collect(), span)?)
            }
            ("len", [sequence]) => int(sequence.items()?.len() as i128),
            ("zip", [first, second]) => {
                self.spend(first.items()?.len().min(second.items()?.len()), span)?;
                let pairs = first.items()?.iter().zip(second.items()?).map(|(a, b)| tuple(vec![a.clone(), b.clone()]));
                ValueKind::List(Sequence::new(pairs.collect::<Fallible<_>>()?, span)?)
            }
            ("reduce", [opcode, terms]) => {
                let (first, rest) = terms.items()?.split_first().ok_or_else(|| terms.is_not("at least one term"))?;
                self.spend(rest.len(), span)?;
                rest.iter()
                    .try_fold(first.clone(), |left, right| tuple(vec![opcode.clone(), left, right.clone()]))?
                    .kind
            }
            ("switch", [selector, cases]) => {
                let primitive = |name: &str| Value { kind: ValueKind::Text(name.into()), span };
                self.spend(cases.items()?.len(), span)?;
                let mut term = None;
                for case in cases.items()?.iter().rev() {
                    let [label, chosen] = case.items()? else {
                        return Err(case.is_not("a pair of a value and a term"));
                    };
                    let test = tuple(vec![primitive("$eq"), selector.clone(), label.clone()])?;
                    let choice = |other| tuple(vec![primitive("$select"), test, chosen.clone(), other]);
                    term = Some(term.map_or_else(|| Ok(chosen.clone()), choice)?);
                }
                term.ok_or_else(|| cases.is_not("at least one case"))?.kind
            }
            ("float", [value]) => ValueKind::Number(Number::Float(match &value.kind {
                ValueKind::Number(number) => number.as_float(),
                _ => value.text()?.parse().map_err(|_| value.is_not("a number, `'inf'` or `'nan'`"))?,
            })),
            ("bit_size", [variable]) => ValueKind::BitSize(variable.text()?.into()),
            (known, _) if BUILT_INS.contains(&known) => {
                let message = format!("`{known}` does not take {} arguments", arguments.len());
                return Err(Box::new(Diagnostic::error("argument-count", span, message)));
            }
            _ => return Err(unknown_name(&name.text, name.span, scope, &BUILT_INS)),
        })
    }
}

fn unknown_name(name: &str, span: Span, scope: &Scope<'_>, built_ins: &[&str]) -> Box<Diagnostic> {
    let lets = scope.chain().filter_map(|scope| scope.lets).flat_map(|lets| lets.keys().copied());
    let values = scope.loop_names().map(|name| &**name);
    let known = lets.chain(values).chain(built_ins.iter().copied()).filter(|known| *known != name);
    let message = if built_ins.is_empty() { "no `let` or loop binds" } else { "there is no function" };
    let error = Diagnostic::error("unknown-name", span, format!("{message} `{name}`"));
    Box::new(match instead_of_function(name).filter(|_| !built_ins.is_empty()) {
        Some(help) => {
            error.note("`nir-rules import FILE.py` converts a rule file that is written in Python").help(help)
        }
        None => error.suggest(name, Some(span), known),
    })
}
