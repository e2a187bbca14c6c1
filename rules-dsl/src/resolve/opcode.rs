//! `opcode` and `conversion` declarations.

use std::borrow::Cow;

use rules_runtime::Flags;
use rules_runtime::internal::{FloatRole, OpInfo, Role as OpcodeRole, Type};

use super::terms::TermBuilder;
use super::{Resolver, Role, UntypedOpcode, fail, parse_type};
use crate::diagnostic::{Diagnostic, has_error};
use crate::expand::{Value, ValueKind};
use crate::limits;
use crate::model::{Apply, Conversion, NodeId, NodeKind, NodeRange, OpcodeDecl, Operator, Origin};
use crate::source::Span;
use crate::syntax::ast::OpcodeDeclaration;
use crate::syntax::{Fallible, past_limit};

type Declaration = OpcodeDeclaration<Value>;

impl Resolver<'_> {
    /// Declares the signature, so that any meaning can use it.
    pub(super) fn declare_opcode(&mut self, opcode: &Declaration, origin: &Origin) -> Fallible<Operator> {
        let declared = OpcodeDecl {
            info: signature(opcode)?,
            is_constant: opcode.is_constant,
            is_extern: opcode.properties.iter().any(|word| &*word.text == "extern"),
            parameters: opcode.parameters.iter().map(|parameter| parameter.name.text.to_string()).collect(),
            origin: origin.clone(),
            in_prelude: false,
        };
        if !opcode.is_conversion {
            return self.add_opcode(declared, opcode.name.span).map(Operator::Opcode);
        }
        let mut members = Vec::new();
        for bits in declared.info.result.sizes().iter() {
            let mut member = declared.clone();
            member.info.name = format!("{}{bits}", declared.info.name).into();
            member.info.result.bits = Some(bits);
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
        let earlier = self.set.operator(name).and_then(|earlier| self.set.declaration(earlier));
        if let Some(earlier) = earlier.filter(|earlier| !earlier.in_prelude) {
            return Err(Box::new(Diagnostic::duplicate("opcode", name, span, earlier.origin.span)));
        }
        self.set.operators.insert(name.to_owned(), operator);
        Ok(())
    }

    /// A meaning is read as a rule would be whose search is the opcode applied to its parameters.
    pub(super) fn definition(&mut self, operator: Operator, opcode: &Declaration, origin: &Origin) -> UntypedOpcode {
        let lanes = self.set.signature(operator).result.lanes;
        let mut builder = self.term_builder();
        let operands = NodeRange::new(1..1 + opcode.parameters.len());
        let apply = Apply {
            operator,
            operands: operands.clone(),
            waives: Flags::NONE,
            adds: Flags::NONE,
            ignores_exact: false,
        };
        builder.search_node(NodeKind::Apply(apply), opcode.name.span);
        for (id, parameter) in operands.zip(&opcode.parameters) {
            let index = builder.bind(&parameter.name.text, id);
            builder.search_node(NodeKind::Variable { index, constant: false, made_as: None }, parameter.name.span);
        }
        // For `bit_size(result)`; any other use of it is refused.
        builder.bind("result", NodeId::ROOT);

        let results = match opcode.meaning.as_ref().map(|meaning| (meaning, &meaning.kind)) {
            None => Vec::new(),
            Some((_, ValueKind::List(list))) if Some(list.items.len()) == lanes.map(usize::from) => {
                list.items.iter().map(|lane| (builder.term(lane, Role::Lane), Some(0))).collect()
            }
            Some((meaning, ValueKind::List(_))) => {
                builder.diagnostics.push(*meaning.is_not(&format!("one term, or a list of {}", lanes.unwrap_or(1))));
                Vec::new()
            }
            Some((meaning, _)) => {
                let root = builder.term(meaning, Role::Meaning);
                lanes.map_or(vec![(root, None)], |lanes| (0..lanes).map(|lane| (root, Some(lane))).collect())
            }
        };
        let flag = |word: &str| Flags::named(word).unwrap_or(Flags::NONE);
        let domains = opcode.domains.iter().map(|(word, test)| (flag(&word.text), builder.term(test, Role::Test)));
        let domains = domains.collect();
        let TermBuilder { terms, diagnostics, .. } = builder;
        let terms = (!has_error(&diagnostics)).then_some(terms);
        let site = self.report(diagnostics, origin);
        UntypedOpcode { operator, site, has_meaning: opcode.meaning.is_some(), terms, results, domains }
    }
}

fn signature(opcode: &Declaration) -> Fallible<OpInfo> {
    let span = opcode.name.span;
    if opcode.parameters.len() > limits::OPERANDS {
        return Err(past_limit(span, format!("an opcode has at most {} operands", limits::OPERANDS)));
    }
    let mut operands: Vec<Type> = Vec::new();
    for (index, parameter) in opcode.parameters.iter().enumerate() {
        let name = &parameter.name;
        if let Some(first) = opcode.parameters[..index].iter().find(|earlier| earlier.name.text == name.text) {
            return Err(Box::new(Diagnostic::duplicate("operand", &name.text, name.span, first.name.span)));
        }
        let Some(ty) = &parameter.ty else { return fail("signature", name.span, "an operand needs a type") };
        operands.push(parse_type(ty)?);
    }
    let result = parse_type(&opcode.result)?;
    let has = |property: &str| opcode.properties.iter().any(|word| &*word.text == property);
    let problem = match operands[..] {
        _ if result.lanes.is_some() && operands.iter().any(|ty| ty.lanes.is_none()) => {
            Some("where the result has a number of lanes, each operand needs one")
        }
        _ if has("extern") && !opcode.is_constant => Some("only a `constant` can be `extern`"),
        _ if opcode.is_constant && !has("extern") && opcode.meaning.is_none() => {
            Some("a constant needs a meaning, or `extern` for a Rust function, or both")
        }
        _ if opcode.is_constant && operands.iter().chain([&result]).any(|ty| ty.lanes.is_some()) => {
            Some("a constant is computed lane by lane")
        }
        [Type { bits: None, lanes: None, .. }] if opcode.is_conversion && result.bits.is_none() => None,
        _ if opcode.is_conversion => Some("a conversion has one operand, and neither that nor its result has a size"),
        _ if has("commutative") && (operands.len() < 2 || operands[0] != operands[1]) => {
            Some("the first two operands of a commutative opcode have one type")
        }
        _ if has("selection") && (operands.len() != 3 || operands.iter().any(|ty| ty.lanes.is_some())) => {
            Some("a selection has three operands, and works lane by lane")
        }
        _ => None,
    };
    if let Some(problem) = problem {
        return fail("signature", span, problem);
    }
    Ok(OpInfo {
        name: opcode.name.name()?.to_owned().into(),
        operands: operands.into(),
        result,
        commutative: has("commutative"),
        associative: has("associative"),
        role: if has("selection") { OpcodeRole::Select } else { OpcodeRole::Compute },
        float_role: FloatRole::Other,
        meaning: None,
        domains: Cow::Borrowed(&[]),
    })
}
