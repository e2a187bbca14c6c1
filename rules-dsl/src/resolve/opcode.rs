//! `opcode`, `conversion`, `constant` and `builder` declarations.

use rules_runtime::Flags;
use rules_runtime::internal::{Access, Clause, Family, Role as OpcodeRole, Type, TypeClass};

use super::signature::{Declaration, Member};
use super::terms::TermBuilder;
use super::{Resolver, Role, UntypedOpcode, fail};
use crate::diagnostic::{Diagnostic, has_error};
use crate::expand::{Value, ValueKind};
use crate::limits;
use crate::model::{Apply, Conversion, NodeId, NodeKind, NodeRange, OpcodeDecl, Operator, Origin};
use crate::source::Span;
use crate::syntax::ast::{Number, OpcodeWord, Results};
use crate::syntax::{Fallible, past_limit};

/// The opcodes of a declaration: one for each result.
pub(super) fn members(declaration: &Declaration) -> Fallible<Vec<Member<'_>>> {
    let (name, meaning) = (declaration.name.name()?, declaration.meaning.as_ref());
    let only = |result| match declaration.arity {
        None => Member { declaration, name: name.to_owned(), result, meaning, family: Family::Single },
        Some((index, count)) => {
            let name = format!("{name}/{}", declaration.parameters.len());
            Member { declaration, name, result, meaning, family: Family::Arities(index, count) }
        }
    };
    let results = match &declaration.results {
        Results::None => return Ok(vec![only(None)]),
        Results::One(result) => return Ok(vec![only(Some(result))]),
        Results::Several(results) => results,
    };
    if results.len() > limits::OPERANDS {
        return Err(past_limit(declaration.name.span, format!("an opcode has at most {} results", limits::OPERANDS)));
    }
    if results.len() < 2 || declaration.arity.is_some() {
        return fail(
            "signature",
            declaration.name.span,
            "results have names only if there are several, and the operands are fixed",
        );
    }
    super::require_distinct("result", &Vec::from_iter(results.iter().map(|result| result.name.clone())))?;
    let meanings = meaning.map(|meaning| match &meaning.kind {
        ValueKind::List(list) | ValueKind::Tuple(list) if list.items.len() == results.len() => Ok(&list.items),
        _ => Err(meaning.is_not(&format!("a list with a term for each of the {} results", results.len()))),
    });
    let meanings = meanings.transpose()?;
    let member = |index: usize| {
        let (own, family) = (&results[index], Family::Results(index as u8, results.len() as u8));
        let Some(result) = &own.ty else { return fail("signature", own.name.span, "a result needs a type") };
        let (name, meaning) = (format!("{name}.{}", own.name.text), meanings.map(|all| &all[index]));
        Ok(Member { declaration, name, result: Some(result), meaning, family })
    };
    (0..results.len()).map(member).collect()
}

impl Resolver<'_> {
    /// Declares the signatures, all or none, so that any meaning can use them.
    pub(super) fn declare_opcodes(&mut self, members: &[Member<'_>], origin: &Origin) -> Fallible<Vec<Operator>> {
        let declare = |member: &Member<'_>| {
            let (info, opcode) = (self.signature(member)?, member.declaration);
            let names = opcode.operands().map(|parameter| parameter.name.text.to_string());
            Ok(OpcodeDecl {
                parameters: names.chain((info.form.access != Access::None).then(|| "memory".to_owned())).collect(),
                info,
                is_constant: !matches!(opcode.word, OpcodeWord::Opcode | OpcodeWord::Conversion),
                is_extern: opcode.has("extern") || opcode.word == OpcodeWord::Builder,
                is_builder: opcode.word == OpcodeWord::Builder,
                condition: None,
                machine: None,
                origin: origin.clone(),
                in_prelude: false,
            })
        };
        let declared: Vec<OpcodeDecl> = members.iter().map(declare).collect::<Fallible<_>>()?;
        members
            .iter()
            .zip(declared)
            .map(|(member, declared)| self.declare_opcode(member.declaration, declared))
            .collect()
    }

    fn declare_opcode(&mut self, opcode: &Declaration, declared: OpcodeDecl) -> Fallible<Operator> {
        if opcode.word != OpcodeWord::Conversion {
            return self.add_opcode(declared, opcode.name.span).map(Operator::Opcode);
        }
        let mut members = Vec::new();
        for bits in declared.info.result.sizes().iter() {
            let mut member = declared.clone();
            member.info.name = format!("{}{bits}", declared.info.name).into();
            let variable = if declared.info.result.class == TypeClass::Any { 1 } else { 0 };
            member.info.result = Type { bits: Some(bits), variable, ..declared.info.result };
            member.info.form.size_variables = 1;
            members.push(self.add_opcode(member, opcode.name.span)?);
        }
        let operator = Operator::Conversion(self.set.conversions.len());
        self.name_operator(&declared.info.name, operator, opcode.name.span)?;
        self.set.conversions.push(Conversion { generic: declared, members });
        Ok(operator)
    }

    fn add_opcode(&mut self, opcode: OpcodeDecl, span: Span) -> Fallible<usize> {
        self.name_operator(&opcode.info.name, Operator::Opcode(self.set.opcodes.len()), span)?;
        self.set.opcodes.push(opcode);
        Ok(self.set.opcodes.len() - 1)
    }

    fn name_operator(&mut self, name: &str, operator: Operator, span: Span) -> Fallible<()> {
        let base = name.split(['.', '/']).next().unwrap_or(name);
        let is_another = |earlier: &&OpcodeDecl| !earlier.in_prelude && !earlier.origin.span.contains(span);
        let namesake = self.set.families.get(base).map(|&first| &self.set.opcodes[first]).filter(is_another);
        let plain = |name: &str| self.set.operator(name).and_then(|earlier| self.set.declaration(earlier));
        if let Some(earlier) = plain(name).or(plain(base)).filter(|earlier| !earlier.in_prelude).or(namesake) {
            return Err(Box::new(Diagnostic::duplicate("opcode", base, span, earlier.origin.span)));
        }
        if let (true, Operator::Opcode(index)) = (base != name, operator) {
            self.set.families.entry(base.to_owned()).or_insert(index);
        }
        self.set.operators.insert(name.to_owned(), operator);
        Ok(())
    }

    /// A meaning is read as a rule would be whose search is the opcode applied to its parameters.
    ///
    /// `promises` are the opcode's `flag` declarations.
    pub(super) fn definition(
        &mut self,
        operator: Operator,
        member: &Member<'_>,
        promises: &[(Flags, &Value)],
        origin: &Origin,
    ) -> UntypedOpcode {
        let (opcode, span) = (member.declaration, member.declaration.name.span);
        let declared = self.set.declaration(operator).expect("it was declared");
        let (result, mut builder) = (declared.info.result, self.term_builder());
        builder.target = declared.machine.as_ref().map(|machine| &self.set.targets[machine.target]);
        let operands = NodeRange::new(1..1 + declared.parameters.len());
        builder.search_node(NodeKind::Apply(Apply::new(operator, operands.clone())), span);
        let spans = opcode.operands().map(|parameter| parameter.name.span).chain([span]);
        for ((id, name), span) in operands.zip(&declared.parameters).zip(spans) {
            let index = builder.bind(name, id);
            builder.search_node(NodeKind::Variable { index, constant: false, made_as: None }, span);
        }
        // For `bit_size(result)`; any other use of it is refused.
        builder.bind("result", NodeId::ROOT);
        builder.defines_opcode = true;
        let types = [member.result].into_iter().chain(opcode.operands().map(|parameter| parameter.ty.as_ref()));
        let size_variable =
            |(at, ty): (usize, Option<&Value>)| Some((ty?.text().ok()?.split_once('@')?.1.to_owned(), NodeId::new(at)));
        builder.size_variables.extend(types.enumerate().filter_map(size_variable));

        let implied = match declared.info.role {
            OpcodeRole::Freeze => Some(ValueKind::Text(declared.parameters[0].as_str().into())),
            _ => (result.class == TypeClass::Nothing).then_some(ValueKind::Number(Number::Int(0))),
        };
        let implied = implied.map(|kind| Value { kind, span });
        let meaning = member.meaning.or(implied.as_ref());
        let results = match meaning.map(|meaning| (meaning, &meaning.kind)) {
            None => Vec::new(),
            Some((_, ValueKind::List(list))) if Some(list.items.len()) == result.lanes.map(usize::from) => {
                list.items.iter().map(|lane| (builder.term(lane, Role::Lane), Some(0))).collect()
            }
            Some((meaning, ValueKind::List(_))) => {
                let expected = format!("one term, or a list of {}", result.lanes.unwrap_or(1));
                builder.diagnostics.push(*meaning.is_not(&expected));
                Vec::new()
            }
            Some((meaning, _)) => {
                let root = builder.term(meaning, Role::Meaning);
                result.lanes.map_or(vec![(root, None)], |lanes| (0..lanes).map(|lane| (root, Some(lane))).collect())
            }
        };
        let (mut domains, mut clauses) = (Vec::new(), Vec::new());
        for (word, test) in &opcode.domains {
            let root = builder.term(test, Role::Test);
            match &*word.text {
                "traps" => clauses.push((Clause::Traps, root)),
                "legal" => clauses.push((Clause::Legal, root)),
                word => domains.push((Flags::named(word).unwrap_or(Flags::NONE), root)),
            }
        }
        domains.extend(promises.iter().map(|&(flag, test)| (flag, builder.term(test, Role::Test))));
        let TermBuilder { terms, diagnostics, .. } = builder;
        let terms = (!has_error(&diagnostics)).then_some(terms);
        let site = self.report(diagnostics, origin);
        UntypedOpcode { operator, site, has_meaning: meaning.is_some(), terms, results, domains, clauses }
    }
}
