//! Whether a `select` block has a rule that always applies, for every instruction whose values have registers.
//!
//! Such a rule matches one instruction, asks nothing of its operands but their types, and needs them only in classes
//! that every value can be brought into. Rules that cover a case only together, as two with opposite guards do, do not count.

use std::collections::BTreeSet;

use rules_runtime::ValueType;
use rules_runtime::internal::{Kind, OpInfo, OptionType, SizeVariables, Type, TypeClass, TypeTable};

use crate::diagnostic::Diagnostic;
use crate::limits;
use crate::model::{Constant, NodeId, NodeKind, OptionExpr, Requirement, Rule, RuleSet, SelectBlock, Selected};

/// The most instructions that the error shows.
const SHOWN: usize = 12;

/// One instruction: its opcode, or none for a constant; the type of its result and then of each operand; and the member
/// of each operand that is of an enum.
struct Case {
    opcode: Option<usize>,
    types: Vec<ValueType>,
    members: Vec<Option<u64>>,
}

pub(super) fn check(set: &RuleSet, block: &SelectBlock) -> Option<Diagnostic> {
    let is_visible = |&(index, opcode): &(usize, &crate::model::OpcodeDecl)| {
        !opcode.is_constant && set.operator(&opcode.info.name).is_some_and(|it| set.members(&it) == [index])
    };
    let opcodes = set.opcodes.iter().enumerate().filter(is_visible).filter(|(_, opcode)| !opcode.info.role.is_copy());
    let any = Type {
        class: if set.dialect.is_typed() { TypeClass::Any } else { TypeClass::Int },
        legal: set.value_sizes(),
        ..Type::new(Kind::Uint, None, None)
    };
    let constants = value_types(set, block, any).map(|ty| Case { opcode: None, types: vec![ty], members: Vec::new() });
    let mut missing: Vec<(String, String)> = Vec::new();
    let of_opcodes =
        opcodes.map(|(index, opcode)| cases(set, block, index, &opcode.info).ok_or(opcode.info.spelling()));
    for cases in [Ok(constants.collect())].into_iter().chain(of_opcodes) {
        let too_many =
            |name: &str| (format!("`{name}`"), format!("`{name}` for sure, since it has too many types and members"));
        let Ok(cases) = cases.map_err(|name| missing.push(too_many(name))) else { continue };
        let mut failures = cases.iter().filter_map(|case| Some((case, options_without_rule(set, block, case)?)));
        let Some((case, options)) = failures.next() else { continue };
        let others = match failures.count() {
            0 => String::new(),
            count => format!(", and {count} more of its kind"),
        };
        let name =
            case.opcode.map_or("a constant".to_owned(), |opcode| format!("`{}`", set.opcodes[opcode].info.spelling()));
        missing.push((name, format!("`{}`{options}{others}", display(set, case))));
    }
    // Each number of operands of a variadic opcode is an opcode of its own.
    missing.dedup_by(|a, b| a.0 == b.0);
    let what = match &missing[..] {
        [] => return None,
        [(only, _)] => only.clone(),
        all => format!("{} kinds of instruction", all.len()),
    };
    let message = format!("`{}` has no rule that always applies to {what}", block.pass.name);
    let mut error = Diagnostic::error("incomplete", block.origin.span, message);
    error.notes.extend(missing.iter().take(SHOWN).map(|(_, case)| format!("none selects {case}")));
    let rest = Vec::from_iter(missing.iter().skip(SHOWN).map(|(name, _)| &**name)).join(", ");
    error.notes.extend((!rest.is_empty()).then(|| format!("nor {rest}")));
    Some(error.help("add a rule without conditions, guards or marks; or `omit` an opcode that never gets this far"))
}

/// The types that a value of a declared type can have, and that some register holds.
fn value_types<'a>(set: &'a RuleSet, block: &SelectBlock, declared: Type) -> impl Iterator<Item = ValueType> + use<'a> {
    let (target, is_typed) = (&set.targets[block.target].info, set.dialect.is_typed());
    let floats =
        set.sizes.float.iter().filter(|_| {
            set.opcodes.iter().any(|it| !it.is_constant && it.info.types().any(|ty| ty.kind == Kind::Float))
        });
    let named = (0..).zip(&set.names.types).map(|(index, &(_, bits))| TypeClass::Named(index).sized(bits));
    let integers = set.value_sizes().iter().filter(move |&bits| {
        !is_typed || declared.class != TypeClass::Any || bits == 1 || set.sizes.int.contains(bits)
    });
    let all = integers.map(ValueType::int).chain(floats.map(ValueType::float)).chain(named);
    all.filter(move |&ty| {
        let class = if is_typed { declared.class } else { TypeClass::Int };
        declared.sizes().contains(ty.bits())
            && [TypeClass::of(ty), TypeClass::Any].contains(&class)
            && target.default_class(ty).is_some()
    })
}

/// `None` if they are too many to look at, and the block does not omit the opcode.
fn cases(set: &RuleSet, block: &SelectBlock, opcode: usize, info: &OpInfo) -> Option<Vec<Case>> {
    let declared: Vec<Type> = [info.result].into_iter().chain(info.operands.iter().copied()).collect();
    let mut all = vec![Case { opcode: Some(opcode), types: Vec::new(), members: Vec::new() }];
    for (at, &ty) in declared.iter().enumerate() {
        let choices: Vec<(ValueType, Option<u64>)> = match ty.class {
            _ if ty.is_vector() => Vec::new(),
            TypeClass::Enum(index) => (0..set.names.enums[usize::from(index)].1.len() as u64)
                .map(|it| (ty.class.sized(ty.bits.unwrap_or(8)), Some(it)))
                .collect(),
            class if !class.is_value() => ty.sizes().iter().map(|bits| (class.sized(bits), None)).collect(),
            _ => value_types(set, block, ty).map(|ty| (ty, None)).collect(),
        };
        let agrees = |case: &Case, own: ValueType| {
            declared[..at].iter().zip(&case.types).filter(|(other, _)| other.variable == ty.variable).all(
                |(other, &theirs)| {
                    (ty.bits.is_some() || other.bits.is_some() || own.bits() == theirs.bits())
                        && ([ty.class, other.class] != [TypeClass::Any; 2]
                            || TypeClass::of(own) == TypeClass::of(theirs))
                },
            )
        };
        let extend = |case: &Case, &(ty, member): &(ValueType, Option<u64>)| Case {
            opcode: case.opcode,
            types: [&case.types[..], &[ty]].concat(),
            members: [&case.members[..], &[member]].concat(),
        };
        let longer =
            all.iter().flat_map(|case| choices.iter().filter(|it| agrees(case, it.0)).map(|it| extend(case, it)));
        all = longer.take(limits::SELECT_CASES + 1).collect();
        if all.len() > limits::SELECT_CASES {
            let is_omitted = block
                .omitted
                .iter()
                .any(|&(omitted, sizes)| omitted == opcode && set.value_sizes().iter().all(|it| sizes.contains(it)));
            return is_omitted.then(Vec::new);
        }
    }
    all.retain(|case| {
        let sizes: SizeVariables = info.size_variables(case.types[0].bits(), |index| case.types[index + 1].bits());
        let values = || case.types.iter().filter(|&&ty| TypeClass::of(ty).is_value());
        let is_omitted = |&(omitted, sizes): &(usize, rules_runtime::internal::Sizes)| {
            omitted == opcode && (values().next().is_none() || values().any(|ty| sizes.contains(ty.bits())))
        };
        info.is_legal(sizes) && !block.omitted.iter().any(is_omitted)
    });
    Some(all)
}

/// Whether a rule matches every instruction of a case.
fn always_matches(set: &RuleSet, rule: &Rule, case: &Case) -> bool {
    let (terms, root) = (&rule.terms, &rule.terms.nodes[NodeId::ROOT]);
    let is_root = match (root.apply(), case.opcode) {
        (Some(apply), Some(opcode)) => {
            set.members(&apply.operator).contains(&opcode) && rule.forbidden(apply).is_empty()
        }
        (None, None) => matches!(root.kind, NodeKind::Variable { constant: true, .. }),
        _ => false,
    };
    if !is_root || terms.search_len != case.types.len() || !rule.guards.is_empty() || !rule.can_fire() {
        return false;
    }
    let fits = |(id, node): (NodeId, &crate::model::RuleNode)| {
        let ty = case.types[id.index()];
        let takes_any = match node.kind {
            _ if id == NodeId::ROOT => true,
            NodeKind::Variable { index, constant, made_as } => {
                terms.variables[index].first == id
                    && made_as.is_none()
                    && (!constant || TypeClass::of(ty).is_attribute())
            }
            NodeKind::Constant(Constant::Int(member)) => case.members[id.index()] == Some(member),
            _ => false,
        };
        takes_any
            && terms.classes[node.class].sizes.contains(ty.bits())
            && node.conditions.iter().all(|&index| set.conditions[index].test.of_size_alone().is_some())
    };
    let (bits, class) =
        (|id: NodeId| case.types[id.index()].bits(), |id: NodeId| TypeClass::of(case.types[id.index()]));
    let is_met = |requirement: &Requirement| match *requirement {
        Requirement::SameSize(a, b) => bits(a) == bits(b),
        Requirement::SameClass(a, b) => class(a) == class(b),
        Requirement::Class(id, wanted) => [class(id), TypeClass::Any].contains(&wanted),
        Requirement::CurrentMemory(_) => true,
        _ => false,
    };
    terms.search_nodes().all(fits) && rule.requirements.iter().all(is_met)
}

/// Some options under which the case has no rule, as the end of a message.
fn options_without_rule(set: &RuleSet, block: &SelectBlock, case: &Case) -> Option<String> {
    let selected = || block.pass.rules.iter().filter_map(|rule| Some((rule, &**rule.selected.as_ref()?)));
    let candidates: Vec<(&Rule, &Selected)> = selected().filter(|(rule, _)| always_matches(set, rule, case)).collect();
    let chains: Vec<(&Rule, &Selected)> = selected().filter(|(_, it)| it.data.chain.is_some()).collect();
    let is_covered = |is_enabled: &dyn Fn(&Rule) -> bool| {
        let table = |ty: ValueType| {
            let enabled = chains.iter().filter(|(rule, _)| is_enabled(rule)).map(|(_, it)| (it.number, &it.data));
            TypeTable::new(&set.targets[block.target].info, enabled, ty)
        };
        let leads = |ty: ValueType, from: Option<u8>, to: Option<u8>| {
            let table = table(ty);
            from.or(table.default)
                .zip(to.or(table.default))
                .is_some_and(|(from, to)| table.reachable(from) >> to & 1 == 1)
        };
        candidates.iter().filter(|(rule, _)| is_enabled(rule)).any(|(_, Selected { data, .. })| {
            (!TypeClass::of(case.types[0]).is_value() || leads(case.types[0], Some(data.goal), None))
                && data.leaves.iter().all(|&(slot, class)| leads(case.types[usize::from(slot)], None, Some(class)))
        })
    };
    if is_covered(&|rule| rule.enabled.is_none()) {
        return None;
    }
    if !is_covered(&|_| true) {
        return Some(String::new());
    }
    let tests = candidates.iter().chain(&chains).filter_map(|(rule, _)| Some(&rule.enabled.as_ref()?.expression));
    let (mut options, mut numbers) = (BTreeSet::new(), BTreeSet::from([0]));
    tests.for_each(|test| gather(test, &mut options, &mut numbers));
    // A conflict rules settings out only if it speaks of these options alone.
    let is_relevant = |test: &OptionExpr| {
        let mut own = BTreeSet::new();
        gather(test, &mut own, &mut BTreeSet::new());
        own.is_subset(&options)
    };
    let conflicts = Vec::from_iter(set.conflicts.iter().filter(|conflict| is_relevant(&conflict.expression)));
    let mut settings = vec![Vec::from_iter(set.options.iter().map(|option| option.default))];
    for &index in &options {
        let values: Vec<i64> = match &set.options[index].ty {
            OptionType::Bool => vec![0, 1],
            OptionType::Enum(members) => (0..members.len() as i64).collect(),
            OptionType::Flags(members) => (0..1 << members.len().min(20)).collect(),
            OptionType::Int => {
                numbers.iter().flat_map(|it: &i64| [it.wrapping_sub(1), *it, it.wrapping_add(1)]).collect()
            }
        };
        if settings.len() * values.len() > limits::SELECT_CASES {
            return Some(" for sure, since too many options decide".to_owned());
        }
        let with = |setting: &Vec<i64>, value: i64| [&setting[..index], &[value], &setting[index + 1..]].concat();
        settings = settings.iter().flat_map(|setting| values.iter().map(|&value| with(setting, value))).collect();
    }
    let mut allowed = settings.iter().filter(|setting| !conflicts.iter().any(|conflict| conflict.holds(setting)));
    let setting =
        allowed.find(|setting| !is_covered(&|rule| rule.enabled.as_ref().is_none_or(|test| test.holds(setting))))?;
    let shown = options
        .iter()
        .map(|&index| format!("{}={}", set.options[index].name, set.options[index].ty.spell(setting[index])));
    Some(format!(" with {}", shown.collect::<Vec<_>>().join(", ")))
}

fn gather(test: &OptionExpr, options: &mut BTreeSet<usize>, numbers: &mut BTreeSet<i64>) {
    match test {
        OptionExpr::Constant(number) => _ = numbers.insert(*number),
        OptionExpr::Option(index) => _ = options.insert(*index),
        OptionExpr::Binary(_, sides) => sides.iter().for_each(|side| gather(side, options, numbers)),
    }
}

/// The instruction in the text form, with the types of its operands.
fn display(set: &RuleSet, case: &Case) -> String {
    let spelt =
        |ty: ValueType| if set.dialect.is_typed() { set.names.display(ty).to_string() } else { ty.bits().to_string() };
    let operands = || case.types.iter().copied().zip(&case.members).skip(1);
    let values = operands()
        .filter(|&(ty, _)| TypeClass::of(ty).is_value())
        .zip(0..)
        .map(|((ty, _), at)| format!("%{at}:{}", spelt(ty)));
    let attributes = operands().filter(|&(ty, _)| TypeClass::of(ty).is_attribute()).map(|(ty, member)| {
        match (TypeClass::of(ty), member) {
            (TypeClass::Enum(index), &Some(member)) => &set.names.enums[usize::from(index)].1[member as usize],
            _ => "…",
        }
    });
    let (values, attributes) = (Vec::from_iter(values), Vec::from_iter(attributes).join(", "));
    let name = case.opcode.map_or("const …", |opcode| set.opcodes[opcode].info.spelling());
    let result =
        TypeClass::of(case.types[0]).is_value().then(|| format!("%{}:{} = ", values.len(), spelt(case.types[0])));
    let attributes = if attributes.is_empty() { attributes } else { format!("[{attributes}]") };
    format!("{}{name}{attributes} {}", result.unwrap_or_default(), values.join(", ")).trim_end().to_owned()
}
