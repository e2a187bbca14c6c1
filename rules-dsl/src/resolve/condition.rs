//! `condition` declarations.

use rules_runtime::Flags;
use rules_runtime::internal::{Kind, Type};

use super::terms::TermBuilder;
use super::{Overload, Resolver, Role, UntypedCondition, fail};
use crate::diagnostic::{Diagnostic, has_error};
use crate::expand::{Value, ValueKind};
use crate::model::{Extern, NodeId, NodeKind, Operator, Origin, Test};
use crate::syntax::Fallible;
use crate::syntax::ast::{
    ConditionBody, ConditionDeclaration, Declaration, Name, OpcodeDeclaration, OpcodeWord, Parameter, Results,
};

/// A condition of several values as the opcode that a guard applies. Its meaning is its term, or what it guarantees.
pub(super) fn as_relation(declaration: &Declaration<Value>) -> Option<OpcodeDeclaration<Value>> {
    let Declaration::Condition(ConditionDeclaration { name, parameters, body }) = declaration else { return None };
    let ty = |text: &str| Value { kind: ValueKind::Text(text.into()), span: name.span };
    let parameter = |own: &Parameter<Value>| Parameter {
        name: own.name.clone(),
        ty: own.ty.clone().or_else(|| Some(ty("uint@_"))),
        is_variadic: false,
    };
    let meaning = match body {
        ConditionBody::Term(_, term) => Some(term),
        ConditionBody::Extern { promises, .. } => promises.first().map(|(_, term)| term),
        ConditionBody::Flag(_) => None,
    };
    (parameters.len() > 1).then(|| OpcodeDeclaration {
        parameters: parameters.iter().map(parameter).collect(),
        results: Results::One(ty("bool1")),
        meaning: meaning.cloned(),
        ..OpcodeDeclaration::new(OpcodeWord::Condition, name.clone())
    })
}

impl Resolver<'_> {
    /// Gives the opcode of [`as_relation`] its Rust function, if it has one.
    pub(super) fn complete_relation(&mut self, declaration: &Declaration<Value>, operator: Operator) -> Fallible<()> {
        let (Declaration::Condition(condition), Operator::Opcode(index)) = (declaration, operator) else {
            return Ok(());
        };
        let misplaced = match &condition.body {
            ConditionBody::Term(word, _) => word.as_ref().filter(|word| &*word.text == "any"),
            ConditionBody::Flag(flag) => Some(flag),
            ConditionBody::Extern { promises, .. } => {
                self.set.opcodes[index].condition = Some(self.rust_function(condition)?);
                let mut words = promises.iter().map(|(word, _)| word).enumerate();
                words.find(|(at, word)| *at > 0 || &*word.text != "guarantees").map(|(_, word)| word)
            }
        };
        let message = "a condition of several values is a term, or `extern` with at most one `guarantees`";
        misplaced.map_or(Ok(()), |word| fail("signature", word.span, message))
    }

    /// That of an `extern` condition, without its promises.
    fn rust_function<F>(&self, condition: &ConditionDeclaration<Value>) -> Fallible<Extern<F>> {
        let ConditionBody::Extern { function, asks_about_uses, options, .. } = &condition.body else {
            unreachable!("the condition is `extern`")
        };
        let function = function.as_ref().unwrap_or(&condition.name).name()?.to_owned();
        let options = options.iter().map(|option| self.option_named(&option.text, option.span, Some(option.span)));
        let (options, asks_about_uses) = (options.collect::<Fallible<_>>()?, *asks_about_uses);
        Ok(Extern { function, asks_about_uses, options, guarantees: None, observes: None })
    }

    /// Lets a search ask for a flag by its name, unless a condition has that name.
    pub(super) fn declare_flag_condition(&mut self, flag: Flags, origin: &Origin) {
        let Some(name) = self.set.names.flag_names(flag).next().map(str::to_owned) else { return };
        let (index, operand) = (self.set.conditions.len() + self.conditions.len(), self.any_integer());
        if !self.overloads.contains_key(&name) {
            self.overloads.insert(name.clone(), vec![Overload { index, kind: Kind::Uint, own: Some(origin.span) }]);
            self.conditions.push(UntypedCondition {
                name,
                operand,
                test: Some(Test::Flag(flag)),
                origin: origin.clone(),
            });
        }
    }

    /// The type of a condition's operand that has none.
    fn any_integer(&self) -> Type {
        Type { legal: self.set.all_sizes(), ..Type::new(Kind::Uint, None, None) }
    }

    pub(super) fn declare_condition(
        &mut self,
        condition: &ConditionDeclaration<Value>,
        origin: &Origin,
    ) -> Fallible<()> {
        let [Parameter { name: parameter, ty, .. }] = &condition.parameters[..] else { return Ok(()) };
        let name = condition.name.name()?;
        let ty = ty.as_ref().map_or(Ok(self.any_integer()), |ty| self.signature_type(ty).map(|(ty, _)| ty))?;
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
            ConditionBody::Flag(flag) => match self.set.names.flag(&flag.text) {
                Some(flag) => Some(Test::Flag(flag)),
                None => return fail("unknown-name", flag.span, format!("there is no flag `{}`", flag.text)),
            },
            ConditionBody::Extern { promises, .. } => {
                let mut external = self.rust_function(condition)?;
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
        let variable =
            NodeKind::Variable { index, constant: false, made_as: (ty.legal == ty.kind.sizes()).then_some(ty.kind) };
        builder.search_node(variable, parameter.span).bits = ty.bits;
        builder.terms.root_sizes = Some(ty.sizes());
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
