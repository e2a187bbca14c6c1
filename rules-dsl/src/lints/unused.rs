//! Options, conditions and `let`s that nothing uses.

use rustc_hash::FxHashSet;

use crate::diagnostic::{Diagnostic, Findings};
use crate::model::{Constant, NodeKind, Origin, RuleSet, Test};
use crate::option_solver::for_each_option;
use crate::source::FileId;

pub fn lint(set: &RuleSet, root: FileId, findings: &mut Findings) {
    // A file without rules is there for others to include, and each of those uses only some of it.
    let mut files: FxHashSet<FileId> = set.rules().map(|rule| rule.origin.span.file).collect();
    if !files.is_empty() {
        files.insert(root);
    }
    let mut report = |code: &'static str, what: &str, name: &str, origin: &Origin| {
        if files.contains(&origin.span.file) {
            let warning = Diagnostic::warning(code, origin.span, format!("nothing uses the {what} `{name}`"));
            findings.push_in(warning, origin.span, origin.loop_values.as_deref());
        }
    };

    let mut is_used = vec![false; set.options.len()];
    for test in set
        .rules()
        .filter_map(|rule| rule.enabled.as_ref())
        .chain(&set.conflicts)
        .chain(set.modes.iter().flat_map(|it| &it.test))
    {
        for_each_option(&test.expression, &mut |index| is_used[index] = true);
    }
    let nodes = || set.rules().flat_map(|rule| &rule.terms.nodes);
    for node in nodes() {
        if let NodeKind::Constant(Constant::Option(index)) = node.kind {
            is_used[usize::from(index)] = true;
        }
    }
    let in_rust =
        set.conditions.iter().filter_map(|it| if let Test::Extern(test) = &it.test { Some(test) } else { None });
    for function in in_rust.chain(set.opcodes.iter().flat_map(|opcode| &opcode.condition)) {
        function.options.iter().for_each(|&index| is_used[index] = true);
    }
    for (option, _) in set.options.iter().zip(is_used).filter(|(option, is_used)| !option.in_prelude && !is_used) {
        report("unused-option", "option", &option.name, &option.origin);
    }

    // One use counts for all types of a condition, and one warning does too.
    let conditions = nodes().flat_map(|node| node.conditions.iter().chain(&node.decorations.negated));
    let mut settled: FxHashSet<&str> = conditions.map(|&index| &*set.conditions[index].name).collect();
    // A flag or an immediate comes with a condition of its name. Like an opcode, it describes an IR or a machine, used or not.
    let immediates =
        set.targets.iter().flat_map(|it| (0..it.classes.len() as u8).filter_map(|at| set.range_of(it, at)));
    settled.extend(immediates.map(|index| &*set.conditions[index].name));
    for condition in set.conditions.iter().filter(|it| !it.in_prelude && set.names.flag(&it.name).is_none()) {
        if settled.insert(&condition.name) {
            report("unused-condition", "condition", &condition.name, &condition.origin);
        }
    }
    // Of the conditions of several values, one that is a term may be used by a declaration.
    settled.extend(nodes().filter_map(|node| Some(set.signature(node.apply()?.operator).name)));
    for opcode in set.opcodes.iter().filter(|opcode| opcode.condition.is_some() && !opcode.in_prelude) {
        if settled.insert(&opcode.info.name) {
            report("unused-condition", "condition", &opcode.info.name, &opcode.origin);
        }
    }

    for (name, span) in &set.unused_lets {
        report("unused-let", "`let`", name, &Origin { span: *span, loop_values: None });
    }
}
