//! A variadic opcode becomes one opcode for each number of operands. In its meaning, `*xs` makes `xs` their list.

use super::evaluate::Scope;
use super::value::{Sequence, Value, ValueKind};
use crate::diagnostic::Diagnostic;
use crate::limits;
use crate::syntax::Fallible;
use crate::syntax::ast::{Declaration, Expression, Name, OpcodeDeclaration, Parameter};

/// The declarations that one stands for. `evaluate` gives the value of one of its parts.
pub(super) fn expand(
    declaration: &Declaration<Expression>,
    scope: &Scope<'_>,
    mut evaluate: impl FnMut(&Expression, &Scope<'_>) -> Fallible<Value>,
) -> Fallible<Vec<Declaration<Value>>> {
    let Some((opcode, rest)) = variadic_parameter(declaration)? else {
        return Ok(vec![declaration.try_map(&mut |part| evaluate(part, scope))?]);
    };
    // A meaning such as `reduce('iadd', xs)` needs an operand.
    let counts = usize::from(opcode.meaning.is_some())..=limits::VARIADIC_OPERANDS;
    let with_count = |count: usize| {
        let names = (0..count).map(|at| Name { text: format!("{}{at}", rest.text).into(), span: rest.span });
        let variables = names.clone().map(|name| Value { kind: ValueKind::Text(name.text), span: name.span });
        let list = Value { kind: ValueKind::List(Sequence::new(variables.collect(), rest.span)?), span: rest.span };
        let bound = [(rest.text.clone(), list)];
        let mut member = declaration.try_map(&mut |part| evaluate(part, &scope.with_values(&bound)))?;
        if let Declaration::Opcode(member) = &mut member
            && let Some(Parameter { ty, .. }) = member.parameters.pop()
        {
            member.parameters.extend(names.map(|name| Parameter { name, ty: ty.clone(), is_variadic: false }));
            member.arity = Some(((count - counts.start()) as u8, counts.clone().count() as u8));
        }
        Ok(member)
    };
    counts.clone().map(with_count).collect()
}

fn variadic_parameter(
    declaration: &Declaration<Expression>,
) -> Fallible<Option<(&OpcodeDeclaration<Expression>, &Name)>> {
    let (opcode, all) = match declaration {
        Declaration::Opcode(opcode) => {
            (Some(opcode), Vec::from_iter(opcode.attributes.iter().chain(&opcode.parameters)))
        }
        Declaration::Condition(condition) => (None, condition.parameters.iter().collect()),
        _ => return Ok(None),
    };
    let Some(first) = all.into_iter().find(|parameter| parameter.is_variadic) else { return Ok(None) };
    match opcode.filter(|opcode| opcode.parameters.last().is_some_and(|last| std::ptr::eq(last, first))) {
        Some(opcode) => Ok(Some((opcode, &first.name))),
        None => Err(Box::new(Diagnostic::error(
            "signature",
            first.name.span,
            "only an opcode's last operand can be variadic",
        ))),
    }
}
