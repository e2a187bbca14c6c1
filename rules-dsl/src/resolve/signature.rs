//! The signature of one opcode, and what is wrong with it.

use std::borrow::Cow;

use rules_runtime::internal::{
    Access, Family, FloatRole, Form, Kind, MAX_SIZE_VARIABLES, OpInfo, Role, Sizes, Transfer, Type, TypeClass,
};

use super::{Resolver, fail};
use crate::expand::Value;
use crate::limits;
use crate::syntax::ast::{OpcodeDeclaration, OpcodeWord, Parameter};
use crate::syntax::{Fallible, past_limit};

pub(super) type Declaration = OpcodeDeclaration<Value>;

/// One of the opcodes that a declaration makes.
pub(super) struct Member<'a> {
    pub declaration: &'a Declaration,
    pub name: String,
    pub result: Option<&'a Value>,
    pub meaning: Option<&'a Value>,
    pub family: Family,
}

const MEMORY: Type = Type { class: TypeClass::Memory, ..Type::new(Kind::Uint, Some(64), Some(1)) };
const NOTHING: Type = Type { class: TypeClass::Nothing, ..Type::new(Kind::Uint, Some(1), Some(1)) };

impl Declaration {
    pub(super) fn has(&self, property: &str) -> bool {
        self.properties.iter().any(|word| &*word.text == property)
    }

    /// The written operands in the order of [`OpInfo::operands`]: values, then attributes.
    pub(super) fn operands(&self) -> impl Iterator<Item = &Parameter<Value>> + Clone {
        self.parameters.iter().chain(&self.attributes)
    }

    fn access(&self) -> Access {
        match self.access.as_ref().map(|(word, _)| &*word.text) {
            None => Access::None,
            Some("reads") => Access::Reads,
            Some(_) => Access::Writes,
        }
    }
}

/// Numbers size variables in the order of their first use. Each `_` is a new one.
#[derive(Default)]
struct Variables<'a>(Vec<&'a str>);

impl<'a> Variables<'a> {
    fn number(&mut self, (ty, name): (Type, &'a str)) -> Type {
        if ty.bits.is_some() && ty.class != TypeClass::Any {
            return ty;
        }
        let variable = self.0.iter().position(|&known| known == name && name != "_").unwrap_or_else(|| {
            self.0.push(name);
            self.0.len() - 1
        });
        Type { variable: variable as u8, ..ty }
    }
}

impl Resolver<'_> {
    pub(super) fn signature(&self, member: &Member<'_>) -> Fallible<OpInfo> {
        let (opcode, access) = (member.declaration, member.declaration.access());
        let span = opcode.name.span;
        if opcode.operands().count() + usize::from(access != Access::None) > limits::OPERANDS {
            return Err(past_limit(span, format!("an opcode has at most {} operands", limits::OPERANDS)));
        }
        super::require_distinct("operand", &Vec::from_iter(opcode.operands().map(|parameter| parameter.name.clone())))?;
        let (mut operands, mut variables) = (Vec::new(), Variables::default());
        for Parameter { name, ty, .. } in opcode.operands() {
            let Some(ty) = ty else { return fail("signature", name.span, "an operand needs a type") };
            if access != Access::None && &*name.text == "memory" {
                return fail(
                    "signature",
                    name.span,
                    "`memory` names the state of memory, which is no operand of yours",
                );
            }
            operands.push(variables.number(self.signature_type(ty)?));
        }
        let result = match (member.result, access) {
            (None, Access::Writes) => MEMORY,
            (None, _) => NOTHING,
            (Some(result), _) => {
                let (ty, variable) = self.signature_type(result)?;
                variables.number((ty, if opcode.word == OpcodeWord::Conversion { "_" } else { variable }))
            }
        };
        if variables.0.len() > MAX_SIZE_VARIABLES {
            return Err(past_limit(span, format!("an opcode has at most {MAX_SIZE_VARIABLES} size variables")));
        }
        let (values, attributes) = operands.split_at(opcode.parameters.len());
        if let Some(problem) = problem(member, values, attributes, result) {
            return fail("signature", span, problem);
        }
        for attribute in &mut operands[opcode.parameters.len()..] {
            // An attribute is a `u64` to the IR, so the opcode has no 128-bit form.
            (attribute.lanes, attribute.legal) = (Some(1), attribute.legal & Sizes::ALL);
            attribute.class = if attribute.class.is_attribute() { attribute.class } else { TypeClass::Immediate };
        }
        operands.extend((access != Access::None).then_some(MEMORY));
        // A proof about one lane says nothing of where the others lie in memory.
        let is_scalar = access != Access::None || member.result.is_none();
        let fix_lanes = |ty: Type| Type { lanes: ty.lanes.or(is_scalar.then_some(1)), ..ty };
        Ok(OpInfo {
            name: member.name.clone().into(),
            operands: operands.into_iter().map(fix_lanes).collect(),
            result: fix_lanes(result),
            commutative: opcode.has("commutative"),
            associative: opcode.has("associative"),
            role: match () {
                () if opcode.has("selection") => Role::Select,
                () if opcode.has("freeze") => Role::Freeze,
                () => Role::Compute,
            },
            float_role: FloatRole::Other,
            transfer: Transfer::NONE,
            meaning: None,
            domains: Cow::Borrowed(&[]),
            clauses: Cow::Borrowed(&[]),
            form: Form {
                attributes: opcode.attributes.len() as u8,
                size_variables: variables.0.len().max(1) as u8,
                access,
                faults: opcode.access.as_ref().is_some_and(|&(_, faults)| faults),
                family: member.family,
                ..Form::PLAIN
            },
        })
    }
}

fn problem(member: &Member<'_>, values: &[Type], attributes: &[Type], result: Type) -> Option<&'static str> {
    let (opcode, access) = (member.declaration, member.declaration.access());
    let has_clause = |clause: &str| opcode.domains.iter().any(|(word, _)| &*word.text == clause);
    let is_instruction = matches!(opcode.word, OpcodeWord::Opcode | OpcodeWord::Conversion);
    let is_open = |ty: Type| ty.bits.is_none() || ty.class == TypeClass::Any;
    let is_given = |ty: Type| !is_open(ty) || values.iter().any(|&it| is_open(it) && it.variable == ty.variable);
    let has_effect = access != Access::None || has_clause("traps");
    let types = || values.iter().chain([&result]);
    Some(match values {
        _ if member.result.is_none() && (access == Access::Reads || !has_effect) => {
            "this needs a result, as in `-> int`; only an opcode that writes memory or traps can do without"
        }
        _ if member.result.is_none() && access == Access::None && member.meaning.is_some() => {
            "an opcode without a result has no meaning beside its trap"
        }
        _ if access == Access::Writes && member.result.is_some() => {
            "an opcode that writes memory has no result; show an instruction that has both as an unknown effect"
        }
        _ if !is_instruction && (has_effect || has_clause("legal") || !attributes.is_empty()) => {
            "only an instruction has attributes, effects or `legal where`"
        }
        _ if member.family != Family::Single && (opcode.word != OpcodeWord::Opcode || access != Access::None) => {
            "only an `opcode` that leaves memory alone can be variadic or have several results"
        }
        _ if matches!(member.family, Family::Results(..)) && !is_given(result) => {
            "each of several results has a size, or the size variable of an operand"
        }
        _ if is_instruction && types().any(|ty| ty.class.is_attribute()) => {
            "an attribute stands in square brackets before the operands, as in `icmp[test: cc](a: int, b: int)`"
        }
        _ if attributes.iter().any(|&ty| {
            let is_number = matches!(ty.class, TypeClass::Int | TypeClass::Float | TypeClass::Enum(_));
            !is_number || ty.lanes.is_some() || ty.bits == Some(128) || !is_given(ty) && ty.variable != result.variable
        }) =>
        {
            "an attribute is an enum, or one number of at most 64 bits whose size is given or is that of a value"
        }
        _ if result.lanes.is_some()
            && member.result.is_some()
            && access == Access::None
            && values.iter().any(|ty| ty.lanes.is_none()) =>
        {
            "where the result has a number of lanes, each operand needs one"
        }
        _ if opcode.has("extern") && opcode.word != OpcodeWord::Constant => "only a `constant` can be `extern`",
        _ if opcode.word == OpcodeWord::Constant && !opcode.has("extern") && member.meaning.is_none() => {
            "a constant needs a meaning, or `extern` for a Rust function, or both"
        }
        _ if opcode.word == OpcodeWord::Constant && types().any(|ty| ty.lanes.is_some()) => {
            "a constant is computed lane by lane"
        }
        _ if opcode.word == OpcodeWord::Builder && types().any(|ty| ty.lanes != result.lanes || ty.is_vector()) => {
            "a builder works lane by lane, or on scalars alone"
        }
        [Type { bits: None, lanes: None, .. }]
            if opcode.word == OpcodeWord::Conversion && result.bits.is_none() && attributes.is_empty() =>
        {
            return None;
        }
        _ if opcode.word == OpcodeWord::Conversion => {
            "a conversion has one operand, and neither that nor its result has a size"
        }
        _ if opcode.has("commutative") && (values.len() < 2 || values[0] != values[1]) => {
            "the first two operands of a commutative opcode have one type"
        }
        _ if opcode.has("selection")
            && (values.len() != 3
                || !attributes.is_empty()
                || has_effect
                || values.iter().any(|ty| ty.lanes != result.lanes || ty.is_vector())) =>
        {
            "a selection has three operands, and works lane by lane"
        }
        _ if opcode.has("freeze") && (values != [result] || member.meaning.is_some() || has_effect) => {
            "a `freeze` has one operand of its result's type, and no other meaning"
        }
        _ => return None,
    })
}
