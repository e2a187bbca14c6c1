//! `condition` declarations.

use rules_runtime::internal::Formula;
use rules_runtime::{Flags, Kind, Type};

use super::rule::has_error;
use super::terms::Side;
use super::{Resolver, fail, parse_type};
use crate::diagnostic::Diagnostic;
use crate::expand::Value;
use crate::lower::Lowering;
use crate::model::{Condition, Extern, NodeKind, Origin, Test};
use crate::sizes::Role;
use crate::syntax::Fallible;
use crate::syntax::ast::{ConditionBody, ConditionDeclaration, Name};

impl Resolver<'_> {
    pub(super) fn declare_condition(
        &mut self,
        condition: &ConditionDeclaration<Value>,
        origin: &Origin,
    ) -> Fallible<()> {
        let (name, parameter) = (condition.name.name()?, &condition.parameter.name);
        let ty = condition.parameter.ty.as_ref().map_or(Ok(Type::new(Kind::Uint, 0, 0)), parse_type)?;
        if ty.lanes != 0 {
            return fail("signature", parameter.span, "a condition takes one lane at a time");
        }
        let formula =
            |this: &mut Self, term: &Value, role: Role| this.condition_formula(parameter, ty, term, role, origin);
        let test = match &condition.body {
            ConditionBody::Term(word, term) => {
                let test = match word.as_ref().map(|word| &*word.text) {
                    None => Test::EveryLane,
                    Some("any") => Test::AnyLane,
                    Some(_) => Test::Known,
                };
                // The error is reported, and no code is made from a file that has one. Rules should not add theirs.
                formula(self, term, Role::Test).map_or(Test::Flag(Flags::NONE), test)
            }
            ConditionBody::Flag(flag) => match Flags::named(&flag.text) {
                Some(flag) => Test::Flag(flag),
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
                    if std::mem::replace(promise, formula(self, term, role)).is_some() {
                        return fail("syntax", word.span, format!("a condition has one `{}`", word.text));
                    }
                }
                Test::Extern(external)
            }
        };
        let sizes = match test.of_size_alone() {
            Some(test) => {
                ty.sizes().iter().filter(|&bits| test.run(&mut Vec::new(), |_| bits, |_, _| 0) == 1).collect()
            }
            None => ty.sizes(),
        };
        let (conditions, overloads) = (&mut self.set.conditions, self.conditions.entry(name.to_owned()).or_default());
        overloads.retain(|&index| !conditions[index].in_prelude);
        if let Some(&first) = overloads.iter().find(|&&index| conditions[index].kind == ty.kind) {
            return Err(Box::new(Diagnostic::duplicate(
                "condition",
                name,
                condition.name.span,
                conditions[first].origin.span,
            )));
        }
        overloads.push(conditions.len());
        let (name, origin) = (name.to_owned(), origin.clone());
        conditions.push(Condition { name, kind: ty.kind, sizes, test, origin, in_prelude: false });
        Ok(())
    }

    fn condition_formula(
        &mut self,
        parameter: &Name,
        ty: Type,
        term: &Value,
        role: Role,
        origin: &Origin,
    ) -> Option<Formula> {
        let mut builder = self.term_builder();
        builder.reserve(1, parameter.span);
        let index = builder.bind(&parameter.text, 0);
        builder.terms.nodes[0].kind = NodeKind::Variable { index, constant: false, made_as: Some(ty.kind) };
        builder.terms.nodes[0].bits = Some(ty.bits).filter(|&bits| bits != 0);
        builder.terms.search_len = 1;
        let root = builder.tree(term, Side::Formula);
        let (mut terms, mut diagnostics) = (builder.terms, builder.diagnostics);
        self.check_formulas(&mut terms, &[(root, role)], &mut diagnostics);
        let failed = has_error(&diagnostics);
        self.report(diagnostics, origin);
        let formula =
            (!failed).then(|| Lowering::of_rule(self.set, &terms).finish(&[(root, None)], &mut self.formula_terms))?;
        self.report_failure(formula, origin)
    }
}
