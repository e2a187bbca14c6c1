//! `opcode` and `conversion` declarations. A meaning is checked as a rule from the opcode to its term would be.

use std::borrow::Cow;

use rules_runtime::internal::{FloatRole, Formula, Size, Term};
use rules_runtime::{Flags, OpInfo, Role, Type};
use rustc_hash::FxHashMap;

use super::rule::has_error;
use super::terms::Side;
use super::{Resolver, fail, parse_type};
use crate::diagnostic::Diagnostic;
use crate::expand::{Value, ValueKind};
use crate::lower::{self, Lowering};
use crate::model::{Apply, Conversion, NodeId, NodeKind, OpcodeDecl, Operator, Origin, Terms};
use crate::source::Span;
use crate::syntax::ast::OpcodeDeclaration;
use crate::syntax::{Fallible, past_limit};
use crate::{lanes, limits, sizes, slips};

type Declaration = OpcodeDeclaration<Value>;

/// A meaning that is checked, but not yet reduced to primitives.
struct Definition {
    terms: Terms,
    /// The root and lane of each lane of the result.
    results: Vec<(NodeId, Option<u8>)>,
    domains: Vec<(Flags, NodeId)>,
}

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
            member.info.result.bits = bits;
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

    /// Reduces each meaning to primitives, after those that it uses.
    pub(super) fn define_opcodes(&mut self, opcodes: &[(Operator, &Declaration)]) {
        let mut waiting: FxHashMap<Operator, Definition> = FxHashMap::default();
        let mut families = FxHashMap::default();
        self.unfinished
            .extend(opcodes.iter().filter(|(_, opcode)| opcode.meaning.is_some()).map(|&(operator, _)| operator));
        for &(operator, opcode) in opcodes {
            families.extend(self.set.members(&operator).iter().map(|&member| (Operator::Opcode(member), operator)));
            waiting.extend(self.check_definition(operator, opcode).map(|definition| (operator, definition)));
        }
        for &(operator, _) in opcodes {
            self.define(operator, &mut waiting, &families, &mut Vec::new());
        }
    }

    fn origin_of(&self, operator: Operator) -> Origin {
        self.set.declaration(operator).expect("no primitive is declared").origin.clone()
    }

    fn check_definition(&mut self, operator: Operator, opcode: &Declaration) -> Option<Definition> {
        let origin = self.origin_of(operator);
        let lanes = self.set.signature(operator).result.lanes;
        let mut builder = self.term_builder();
        builder.reserve(1 + opcode.parameters.len(), opcode.name.span);
        let operands = 1..1 + opcode.parameters.len();
        for (id, parameter) in operands.clone().zip(&opcode.parameters) {
            let index = builder.bind(&parameter.name.text, id);
            let node = &mut builder.terms.nodes[id];
            node.kind = NodeKind::Variable { index, constant: false, made_as: None };
            (node.span, node.head) = (parameter.name.span, parameter.name.span);
        }
        builder.terms.search_len = operands.end;
        // Only `bit_size` can use it.
        builder.bind("result", 0);
        let apply = Apply { operator, operands, waives: Flags::NONE, adds: Flags::NONE, ignores_exact: false };
        builder.terms.nodes[0].kind = NodeKind::Apply(apply);

        let (mut roots, mut results) = (Vec::new(), Vec::new());
        match opcode.meaning.as_ref().map(|meaning| (meaning, &meaning.kind)) {
            None => {}
            Some((_, ValueKind::List(list))) if list.items.len() == lanes.into() && lanes > 0 => {
                roots.extend(list.items.iter().map(|lane| (builder.tree(lane, Side::Formula), sizes::Role::Lane)));
                results.extend(roots.iter().map(|&(root, _)| (root, Some(0))));
            }
            Some((meaning, ValueKind::List(_))) => {
                builder.diagnostics.push(*meaning.is_not(&format!("one term, or a list of {}", lanes.max(1))));
            }
            Some((meaning, _)) => {
                let root = builder.tree(meaning, Side::Formula);
                roots.push((root, sizes::Role::Meaning));
                results =
                    if lanes == 0 { vec![(root, None)] } else { (0..lanes).map(|lane| (root, Some(lane))).collect() };
            }
        }
        let mut domains = Vec::new();
        for (word, test) in &opcode.domains {
            let root = builder.tree(test, Side::Formula);
            domains.push((Flags::named(&word.text).unwrap_or(Flags::NONE), root));
            roots.push((root, sizes::Role::Test));
        }
        let (mut terms, mut diagnostics) = (builder.terms, builder.diagnostics);
        self.check_formulas(&mut terms, &roots, &mut diagnostics);
        let failed = has_error(&diagnostics);
        self.report(diagnostics, &origin);
        (!failed).then_some(Definition { terms, results, domains })
    }

    /// A formula, unlike a replacement, must exist at every size of what it defines.
    pub(super) fn check_formulas(
        &self,
        terms: &mut Terms,
        roots: &[(NodeId, sizes::Role)],
        diagnostics: &mut Vec<Diagnostic>,
    ) {
        if has_error(diagnostics) {
            return;
        }
        sizes::check(self.set, terms, roots, diagnostics);
        lanes::check(self.set, terms, roots, diagnostics);
        diagnostics.retain(|found| found.code != "never-fires");
        if !has_error(diagnostics) {
            slips::literals::check(self.set, terms, roots, terms.nodes[0].span, diagnostics);
        }
        let lacking =
            terms.classes.iter().find_map(|class| class.matched.iter().find(|&bits| !class.sizes.contains(bits)));
        let message = match lacking {
            _ if has_error(diagnostics) => return,
            Some(bits) => format!("this declaration uses an opcode or literal that has no {bits}-bit form"),
            None if terms.root_lanes != Terms::ANY_LANES => "this declaration does not work lane by lane".to_owned(),
            None => return,
        };
        let code = if lacking.is_some() { "size-illegal" } else { "lanes-conflict" };
        diagnostics.push(Diagnostic::error(code, terms.nodes[0].span, message));
    }

    /// `path` holds the operators whose meanings wait for this one.
    fn define(
        &mut self,
        operator: Operator,
        waiting: &mut FxHashMap<Operator, Definition>,
        families: &FxHashMap<Operator, Operator>,
        path: &mut Vec<Operator>,
    ) {
        let Some(definition) = waiting.remove(&operator) else { return };
        let origin = self.origin_of(operator);
        path.push(operator);
        for node in &definition.terms.nodes[1..] {
            let Some(used) = node.apply().map(|apply| *families.get(&apply.operator).unwrap_or(&apply.operator)) else {
                continue;
            };
            if let Some(first) = path.iter().position(|&open| open == used) {
                let cycle: Vec<&str> =
                    path[first..].iter().chain([&used]).map(|&step| self.set.signature(step).name).collect();
                let error =
                    Diagnostic::error("opcode-cycle", node.head, format!("`{}` is defined by itself", cycle[0]));
                let error = error.note(cycle.join(" uses "));
                path.pop();
                return self.report([error], &origin);
            }
            self.define(used, waiting, families, path);
        }
        path.pop();
        // What went wrong with a meaning that this one uses has been reported there.
        let mut used = definition.terms.nodes[1..].iter().filter_map(|node| Some(node.apply()?.operator));
        if used.any(|used| self.unfinished.contains(families.get(&used).unwrap_or(&used))) {
            return;
        }
        let outcome = self.store(operator, &definition);
        if self.report_failure(outcome, &origin).is_some() {
            self.unfinished.remove(&operator);
        }
    }

    fn store(&mut self, operator: Operator, definition: &Definition) -> Fallible<()> {
        let Definition { terms, results, domains } = definition;
        let (set, total) = (&*self.set, &mut self.formula_terms);
        let mut formula = |roots: &[(NodeId, Option<u8>)]| Lowering::of_opcode(set, terms).finish(roots, total);
        let meaning = (!results.is_empty()).then(|| formula(results)).transpose()?;
        let domains = domains.iter().map(|&(flag, root)| Ok((flag, formula(&[(root, None)])?)));
        let domains: Vec<(Flags, Formula)> = domains.collect::<Fallible<_>>()?;
        let fill = |info: &mut OpInfo, is_member: bool| {
            let bits = info.result.bits;
            let sized =
                |formula: &Formula| if is_member { lower::with_result_size(formula, bits) } else { formula.clone() };
            info.meaning = meaning.as_ref().map(sized);
            info.domains = domains.iter().map(|(flag, domain)| (*flag, sized(domain))).collect();
            info.role = copy_role(info).unwrap_or(info.role);
            info.float_role = info
                .meaning
                .as_ref()
                .map_or(FloatRole::Other, |meaning| FloatRole::of(meaning, &info.operands, info.result));
        };
        match operator {
            Operator::Conversion(index) => {
                let Conversion { generic, members } = &mut self.set.conversions[index];
                fill(&mut generic.info, false);
                members.iter().for_each(|&member| fill(&mut self.set.opcodes[member].info, true));
            }
            _ => {
                let index = self.set.members(&operator)[0];
                fill(&mut self.set.opcodes[index].info, false);
            }
        }
        Ok(())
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
        _ if result.lanes != 0 && operands.iter().any(|ty| ty.lanes == 0) => {
            Some("where the result has a number of lanes, each operand needs one")
        }
        _ if has("extern") && !opcode.is_constant => Some("only a `constant` can be `extern`"),
        _ if opcode.is_constant && !has("extern") && opcode.meaning.is_none() => {
            Some("a constant needs a meaning, or `extern` for a Rust function, or both")
        }
        _ if opcode.is_constant && operands.iter().chain([&result]).any(|ty| ty.lanes != 0) => {
            Some("a constant is computed lane by lane")
        }
        [Type { bits: 0, lanes: 0, .. }] if opcode.is_conversion && result.bits == 0 => None,
        _ if opcode.is_conversion => Some("a conversion has one operand, and neither that nor its result has a size"),
        _ if has("commutative") && (operands.len() < 2 || operands[0] != operands[1]) => {
            Some("the first two operands of a commutative opcode have one type")
        }
        _ if has("selection") && (operands.len() != 3 || operands.iter().any(|ty| ty.lanes != 0)) => {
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
        role: if has("selection") { Role::Select } else { Role::Compute },
        float_role: FloatRole::Other,
        meaning: None,
        domains: Cow::Borrowed(&[]),
    })
}

/// Tells a move or a vector by its meaning, which is its operands and no more.
fn copy_role(info: &OpInfo) -> Option<Role> {
    let meaning = info.meaning.as_ref().filter(|_| info.domains.is_empty() && info.result.bits == 0)?;
    let lanes = info.result.lanes.min(1);
    let passes_on = |(index, &result): (usize, &u16)| {
        meaning.terms[result as usize] == Term::Input(index as u16, (lanes == 1).then_some(0), Size::Of(0))
            && info.operands[index].lanes == lanes
    };
    let copies = meaning.results.len() == info.operands.len() && meaning.results.iter().enumerate().all(passes_on);
    copies.then_some(if lanes == 0 { Role::Move } else { Role::Gather })
}
