//! `condition` declarations.

use rules_runtime::Flags;
use rules_runtime::internal::{Kind, Type};

use super::terms::TermBuilder;
use super::{Overload, Resolver, Role, UntypedCondition, fail, parse_type};
use crate::diagnostic::{Diagnostic, has_error};
use crate::expand::Value;
use crate::model::{Extern, NodeId, NodeKind, Origin, Test};
use crate::syntax::Fallible;
use crate::syntax::ast::{ConditionBody, ConditionDeclaration, Name};

impl Resolver<'_> {
    pub(super) fn declare_condition(
        &mut self,
        condition: &ConditionDeclaration<Value>,
        origin: &Origin,
    ) -> Fallible<()> {
        let (name, parameter) = (condition.name.name()?, &condition.parameter.name);
        let ty = condition.parameter.ty.as_ref().map_or(Ok(Type::new(Kind::Uint, None, None)), parse_type)?;
        if ty.lanes.is_some() {
            return fail("signature", parameter.span, "a condition takes one lane at a time");
        }
        let resolve =
            |this: &mut Self, term: &Value, role: Role| this.condition_term(parameter, ty, term, role, origin);
        let test = match &condition.body {
            ConditionBody::Term(word, term) => {
                let test = match word.as_ref().map(|word| &*word.text) {
                    None => Test::EveryLane,
                    Some("any") => Test::AnyLane,
                    Some(_) => Test::Known,
                };
                resolve(self, term, Role::Test).map(test)
            }
            ConditionBody::Flag(flag) => match Flags::named(&flag.text) {
                Some(flag) => Some(Test::Flag(flag)),
                None => return fail("unknown-name", flag.span, format!("there is no flag `{}`", flag.text)),
            },
            ConditionBody::Extern { function, asks_about_uses, options, promises } => {
                let function = function.as_ref().map_or(Ok(name), Value::name)?.to_owned();
                let options =
                    options.iter().map(|option| self.option_named(&option.text, option.span, Some(option.span)));
                let options = options.collect::<Fallible<_>>()?;
                let mut external =
                    Extern { function, asks_about_uses: *asks_about_uses, options, guarantees: None, observes: None };
                for (word, term) in promises {
                    let (promise, role) = match &*word.text {
                        "guarantees" => (&mut external.guarantees, Role::Test),
                        _ => (&mut external.observes, Role::Meaning),
                    };
                    if std::mem::replace(promise, resolve(self, term, role)).is_some() {
                        return fail("syntax", word.span, format!("a condition has one `{}`", word.text));
                    }
                }
                Some(Test::Extern(external))
            }
        };
        let overloads = self.overloads.entry(name.to_owned()).or_default();
        // A condition of the file's own hides all of the prelude's that have its name.
        overloads.retain(|overload| overload.own.is_some());
        if let Some(first) = overloads.iter().find(|overload| overload.kind == ty.kind).and_then(|first| first.own) {
            return Err(Box::new(Diagnostic::duplicate("condition", name, condition.name.span, first)));
        }
        let index = self.set.conditions.len() + self.conditions.len();
        overloads.push(Overload { index, kind: ty.kind, own: Some(origin.span) });
        self.conditions.push(UntypedCondition { name: name.to_owned(), operand: ty, test, origin: origin.clone() });
        Ok(())
    }

    /// The index of the resolved term, unless it has an error. Its search is the parameter alone.
    fn condition_term(
        &mut self,
        parameter: &Name,
        ty: Type,
        term: &Value,
        role: Role,
        origin: &Origin,
    ) -> Option<usize> {
        let mut builder = self.term_builder();
        let index = builder.bind(&parameter.text, NodeId::ROOT);
        let variable = NodeKind::Variable { index, constant: false, made_as: Some(ty.kind) };
        builder.search_node(variable, parameter.span).bits = ty.bits;
        builder.term(term, role);
        let TermBuilder { terms, diagnostics, .. } = builder;
        let is_resolved = !has_error(&diagnostics);
        let site = self.report(diagnostics, origin);
        is_resolved.then(|| {
            self.condition_terms.push((terms, site));
            self.condition_terms.len() - 1
        })
    }
}
