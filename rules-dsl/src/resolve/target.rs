//! `target` blocks: their classes, and the signatures of their opcodes and forms.

use std::borrow::Cow;

use rules_runtime::internal::{
    Access, ClassInfo, ClassKind, Extension, Family, Formula, Kind, MachineOpInfo, Sizes, TargetInfo, Type, TypeClass,
};

use super::signature::{Declaration as Opcode, Member};
use super::{Resolver, UntypedOpcode, fail};
use crate::diagnostic::Diagnostic;
use crate::expand::{ExpandedTarget, Value, ValueKind};
use crate::limits;
use crate::model::{Machine, OpcodeDecl, Operator, Origin, TargetDecl};
use crate::syntax::ast::{
    ClassDeclaration, ConditionBody, ConditionDeclaration, Declaration, Name, OpcodeWord, Parameter, Results,
};
use crate::syntax::{Fallible, past_limit};

/// What an immediate's range calls the constant.
const CONSTANT: &str = "x";

const GENERATED_MODULES: [&str; 8] =
    ["types", "attributes", "flags", "option_types", "Op", "Options", "Pass", "Selection"];

impl Resolver<'_> {
    /// Gives the definitions of the target's opcodes and forms.
    pub(super) fn declare_target(&mut self, expanded: &ExpandedTarget) -> Vec<UntypedOpcode> {
        let (name, origin, (info, classes, opcodes)) =
            (expanded.name.clone(), expanded.origin.clone(), Default::default());
        if GENERATED_MODULES.contains(&&*name) {
            let message = format!("a target becomes a module of its name, and generated code has a module `{name}`");
            self.report_failure::<()>(fail("signature", origin.span, message), &origin);
        }
        self.set.targets.push(TargetDecl { name, origin, info, classes, opcodes });
        for (declaration, origin) in &expanded.declarations {
            if let Declaration::Class(class) = declaration {
                let outcome = self.declare_class(class, origin);
                self.report_failure(outcome, origin);
            }
        }
        close_inclusions(self.target_mut().info.classes.to_mut());
        let mut declared = Vec::new();
        for (declaration, origin) in &expanded.declarations {
            if let Declaration::Opcode(opcode) = declaration {
                let outcome = self.declare_machine_opcode(opcode, origin);
                declared.extend(self.report_failure(outcome, origin).map(|(index, plain)| (index, plain, origin)));
            }
        }
        let define = |(index, plain, origin): (usize, Opcode, &Origin)| {
            self.definition(Operator::Opcode(index), &member(&plain), &[], origin)
        };
        declared.into_iter().map(define).collect()
    }

    fn target(&self) -> &TargetDecl {
        self.set.targets.last().expect("a target is being declared")
    }

    fn target_mut(&mut self) -> &mut TargetDecl {
        self.set.targets.last_mut().expect("a target is being declared")
    }

    fn new_name<'v>(&self, name: &'v Value) -> Fallible<&'v str> {
        let (text, target) = (name.name()?, self.target());
        let class = target.class_named(text).map(|class| &target.classes[usize::from(class)].0);
        match class.or(target.opcodes.get(text).map(|&opcode| &self.set.opcodes[opcode].origin)) {
            Some(first) => Err(Box::new(Diagnostic::duplicate("name", text, name.span, first.span))),
            None => Ok(text),
        }
    }

    fn class_of(&self, name: &str, value: &Value) -> Fallible<u8> {
        let target = self.target();
        target.class_named(name).ok_or_else(|| {
            let message = format!("`{}` has no class `{name}` so far", target.name);
            let error = Diagnostic::error("unknown-name", value.span, message);
            let error = error.suggest(name, None, target.info.classes.iter().map(|class| &*class.name));
            Box::new(if error.help.is_some() {
                error
            } else {
                error.help("declare a `register`, an `operand` or an `immediate`")
            })
        })
    }

    /// A size such as `64`, or a scalar type that has one.
    fn sized_type(&self, value: &Value, text: &str) -> Fallible<Type> {
        let spelt = if text.starts_with(|first: char| first.is_ascii_digit()) {
            format!("uint{text}")
        } else {
            text.to_owned()
        };
        let is_number = |ty: &Type| matches!(ty.class, TypeClass::Int | TypeClass::Float) && ty.lanes.is_none();
        self.set
            .parse_type(&spelt)
            .filter(|ty| ty.bits.is_some() && is_number(ty))
            .ok_or_else(|| value.is_not("a size such as `64`, or a type with one, such as `int64` or `float32`"))
    }

    fn declare_class(&mut self, class: &ClassDeclaration<Value>, origin: &Origin) -> Fallible<()> {
        let (name, word, index) = (self.new_name(&class.name)?, &*class.word.text, self.target().classes.len());
        if index == TargetInfo::MAX_CLASSES {
            return Err(past_limit(class.name.span, format!("a target has at most {index} classes")));
        }
        let allowed: &[&str] = match word {
            "register" => &["holds", "at"],
            "operand" => &["at", "="],
            _ => &["where", "limit"],
        };
        super::require_distinct("clause", &Vec::from_iter(class.clauses.iter().map(|(word, _)| word.clone())))?;
        if let Some((clause, _)) = class.clauses.iter().find(|(clause, _)| !allowed.contains(&&*clause.text)) {
            return fail(
                "signature",
                clause.span,
                format!("`{word}` takes only `{}` and `{}`", allowed[0], allowed[1]),
            );
        }
        let clause =
            |wanted: &str| class.clauses.iter().find(|(word, _)| &*word.text == wanted).map(|(_, value)| value);
        let text = class.ty.text().map_or_else(|_| class.ty.to_string(), str::to_owned);
        let parent = self.target().class_named(&text).filter(|_| word == "register");
        if parent.is_some_and(|parent| self.target().registers_of(parent) != Some(parent) || clause("holds").is_none())
        {
            return fail(
                "signature",
                class.ty.span,
                "a subclass names a whole class of registers, and says what it `holds`",
            );
        }
        let ty = parent
            .map_or_else(|| self.sized_type(&class.ty, &text), |it| Ok(self.target().classes[usize::from(it)].1))?;
        let bits = ty.bits.unwrap_or_default();
        let holds = clause("holds").map(extension).transpose()?;
        let up_to = Sizes::POSSIBLE
            .iter()
            .filter(|&size| size == bits || size < bits && (holds.is_some() || word == "operand"));
        let mut info = ClassInfo {
            name: name.to_owned().into(),
            kind: if word == "operand" {
                ClassKind::Operand
            } else {
                ClassKind::Register(parent.unwrap_or(index as u8))
            },
            bits,
            ty: (self.set.dialect.is_typed() && class.ty.text().is_ok()).then_some(ty.kind),
            sizes: up_to.collect(),
            extension: holds.unwrap_or(Extension::Unknown),
            includes: 0,
        };
        if let Some(parent) = parent.map(|parent| self.target().class(parent)) {
            if parent.extension != Extension::Unknown || info.extension == Extension::Unknown {
                return fail("signature", class.ty.span, "a subclass is extended, where its class `holds low_bits`");
            }
            (info.ty, info.sizes) = (parent.ty, parent.sizes);
        }
        if let Some(list) = clause("at") {
            info.sizes = super::dialect::listed_sizes(list.items()?, info.sizes, list)?;
        }
        for member in clause("=").map_or(Ok(&[][..]), Value::items)? {
            info.includes |= 1 << self.class_of(member.text()?, member)?;
        }
        if word == "immediate" {
            self.complete_immediate(&mut info, ty, class, [clause("where"), clause("limit")], origin)?;
        }
        let target = self.target_mut();
        parent.into_iter().for_each(|parent| target.info.classes.to_mut()[usize::from(parent)].includes |= 1 << index);
        target.info.classes.to_mut().push(info);
        target.classes.push((origin.clone(), ty));
        Ok(())
    }

    /// Also declares the condition of its name. Typing gives both their formula.
    fn complete_immediate(
        &mut self,
        info: &mut ClassInfo,
        ty: Type,
        class: &ClassDeclaration<Value>,
        [range, limit]: [Option<&Value>; 2],
        origin: &Origin,
    ) -> Fallible<()> {
        let count = |limit: &Value| {
            u8::try_from(limit.int()?).ok().filter(|&it| it > 0).ok_or_else(|| limit.is_not("1 to 255"))
        };
        let is_limited = |class: &ClassInfo| matches!(class.kind, ClassKind::Immediate(_, Some(_)));
        if let Some(limit) = limit.filter(|_| self.target().info.classes.iter().any(is_limited)) {
            return fail("signature", limit.span, "only one immediate of a target has a `limit`");
        }
        if info.bits > 64 {
            return Err(class.ty.is_not("at most 64 bits"));
        }
        info.kind = ClassKind::Immediate(Formula::new(&[], &[]), limit.map(count).transpose()?);
        (info.ty, info.sizes) = (Some(ty.kind), if ty.kind == Kind::Float { info.sizes } else { Sizes::POSSIBLE });
        info.extension = if ty.kind == Kind::Int { Extension::Sign } else { Extension::Zero };
        let (span, first) = (class.name.span, self.set.conditions.len() + self.conditions.len());
        let (name, ty) = (Name { text: CONSTANT.into(), span }, Some(text_value(&ty.to_string(), &class.ty)));
        let body = ConditionBody::Term(None, range.cloned().unwrap_or(Value { kind: ValueKind::Bool(true), span }));
        let parameters = vec![Parameter { name, ty, is_variadic: false }];
        self.declare_condition(&ConditionDeclaration { name: class.name.clone(), parameters, body }, origin)?;
        self.immediates.push((first, self.set.targets.len() - 1, self.target().classes.len() as u8));
        Ok(())
    }

    /// `x` or `x@float32`: the class, and the type as which the meaning has it.
    fn machine_type(&self, value: &Value) -> Fallible<(u8, Value)> {
        let (name, view) =
            value.text()?.split_once('@').map_or((value.text()?, None), |(name, view)| (name, Some(view)));
        let (class, target) = (self.class_of(name, value)?, self.target());
        let ty = view.map_or(Ok(target.classes[usize::from(class)].1), |view| self.sized_type(value, view))?;
        if target.registers_of(class).is_some_and(|whole| whole != class) {
            return fail(
                "signature",
                value.span,
                format!("`{name}` is a subclass, which only a rule can ask for or give"),
            );
        }
        if ty.bits > Some(target.class(class).bits) {
            return fail("signature", value.span, format!("`{name}` has only {} bits", target.class(class).bits));
        }
        Ok((class, text_value(&ty.to_string(), value)))
    }

    /// Gives its index, and its declaration with plain types.
    fn declare_machine_opcode(&mut self, opcode: &Opcode, origin: &Origin) -> Fallible<(usize, Opcode)> {
        let (name, span, is_form) = (self.new_name(&opcode.name)?, opcode.name.span, opcode.word == OpcodeWord::Form);
        if let Some(problem) = problem(opcode, self.set.dialect.is_typed()) {
            return fail("signature", span, problem);
        }
        let mut plain = Opcode::new(OpcodeWord::Opcode, opcode.name.clone());
        (plain.access, plain.meaning, plain.domains) =
            (opcode.access.clone(), opcode.meaning.clone(), opcode.domains.clone());
        let mut operands = Vec::new();
        for Parameter { name, ty, .. } in &opcode.parameters {
            let Some(ty) = ty else { return fail("signature", name.span, "an operand needs a class") };
            let (class, ty) = self.machine_type(ty)?;
            operands.push(class);
            plain.parameters.push(Parameter { name: name.clone(), ty: Some(ty), is_variadic: false });
        }
        let mut result = None;
        if let Results::One(written) = &opcode.results {
            let (class, ty) = self.machine_type(written)?;
            match (&self.target().class(class).kind, is_form) {
                (ClassKind::Register(_), false) | (ClassKind::Operand, true) => {}
                _ => return fail("signature", written.span, "an `opcode` gives a register, and a `form` an operand"),
            }
            (result, plain.results) = (Some(class), Results::One(ty));
        }
        let cost = |cost: &Value| {
            u32::try_from(cost.int()?)
                .ok()
                .filter(|&it| it <= limits::COST)
                .ok_or_else(|| cost.is_not(&format!("0 to {}", limits::COST)))
        };
        let cost = opcode.cost.as_ref().map_or(Ok((!is_form).into()), cost)?;
        let (info, syntax) = (self.signature(&member(&plain))?, syntax(opcode, name, result.is_some())?);
        let names = opcode.parameters.iter().map(|parameter| parameter.name.text.to_string());
        let (index, target) = (self.set.opcodes.len(), self.set.targets.len() - 1);
        let machine = Machine { target, index: self.target().opcodes.len() as u16, is_form, cost, operands, result };
        let own =
            MachineOpInfo { name: name.to_owned().into(), syntax, operands: machine.operands.len() as u8, result };
        self.set.opcodes.push(OpcodeDecl {
            parameters: names.chain((info.form.access != Access::None).then(|| "memory".to_owned())).collect(),
            info,
            is_constant: true,
            is_extern: false,
            is_builder: false,
            condition: None,
            machine: Some(machine),
            origin: origin.clone(),
            in_prelude: false,
        });
        self.target_mut().info.opcodes.to_mut().push(own);
        self.target_mut().opcodes.insert(name.to_owned(), index);
        Ok((index, plain))
    }
}

fn member(declaration: &Opcode) -> Member<'_> {
    let result = if let Results::One(result) = &declaration.results { Some(result) } else { None };
    let name = declaration.name.text().unwrap_or_default().to_owned();
    Member { declaration, name, result, meaning: declaration.meaning.as_ref(), family: Family::Single }
}

fn text_value(text: &str, like: &Value) -> Value {
    Value { kind: ValueKind::Text(text.into()), span: like.span }
}

fn extension(word: &Value) -> Fallible<Extension> {
    match word.text()? {
        "low_bits" => Ok(Extension::Unknown),
        "zero_extended" => Ok(Extension::Zero),
        "sign_extended" => Ok(Extension::Sign),
        _ => Err(word.is_not("`low_bits`, `zero_extended` or `sign_extended`")),
    }
}

/// A subclass may be declared after an operand that includes its class.
fn close_inclusions(classes: &mut [ClassInfo]) {
    for via in 0..classes.len() {
        let further = classes[via].includes;
        classes.iter_mut().filter(|class| class.includes >> via & 1 == 1).for_each(|class| class.includes |= further);
    }
}

fn problem(opcode: &Opcode, is_typed: bool) -> Option<&'static str> {
    let has_clause = |clause: &str| opcode.domains.iter().any(|(word, _)| &*word.text == clause);
    Some(match () {
        () if !opcode.attributes.is_empty() => "a target's opcode has immediates in the place of attributes",
        () if opcode.arity.is_some() || matches!(opcode.results, Results::Several(_)) => {
            "a target's opcode has a fixed number of operands, and at most one result"
        }
        () if !opcode.properties.is_empty() || ["nsw", "nuw", "legal"].into_iter().any(has_clause) => {
            "a target's opcode is never matched, so it has no property, flag or `legal where`"
        }
        () if opcode.access.is_some() && !is_typed => "only the target of a typed IR can read or write memory",
        () if opcode.word == OpcodeWord::Form && (opcode.access.is_some() || has_clause("traps")) => {
            "a form has no effect; give that to the opcodes that take it"
        }
        () => return None,
    })
}

/// The opcode's `syntax`, or the usual one, as [`MachineOpInfo::syntax`] has it.
fn syntax(opcode: &Opcode, name: &str, has_result: bool) -> Fallible<Cow<'static, str>> {
    let Some(written) = &opcode.syntax else {
        let is_form = opcode.word == OpcodeWord::Form;
        let operands = (0..opcode.parameters.len()).map(|index| format!("${index:x}"));
        let list = (has_result && !is_form)
            .then(|| "$r".to_owned())
            .into_iter()
            .chain(operands)
            .collect::<Vec<_>>()
            .join(", ");
        return Ok(
            if is_form { format!("{name}({list})") } else { format!("{name} {list}").trim_end().to_owned() }.into()
        );
    };
    let (mut rest, mut text) = (written.text()?, String::new());
    while let Some((before, after)) = rest.split_once('$') {
        let length = after.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(after.len());
        let (word, after) = after.split_at(if after.starts_with('$') { 1 } else { length });
        text += &match opcode.parameters.iter().position(|parameter| &*parameter.name.text == word) {
            Some(index) => format!("{before}${index:x}"),
            None if word == "$" => format!("{before}$$"),
            None if word == "result" && has_result && opcode.word != OpcodeWord::Form => format!("{before}$r"),
            None => {
                let error =
                    Diagnostic::error("unknown-name", written.span, format!("`{name}` has no operand `{word}`"));
                return Err(Box::new(error.help("`$result` is the result of an opcode, and `$$` a dollar sign")));
            }
        };
        rest = after;
    }
    Ok((text + rest).into())
}
