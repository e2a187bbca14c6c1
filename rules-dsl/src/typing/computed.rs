//! Where a `constant` may stand, and what it may be computed from.

use crate::diagnostic::Diagnostic;
use crate::model::{NodeId, RuleNode, RuleSet, Terms};

/// An error for each computed constant of a rule that could not be worked out as the rule fires.
pub(super) fn check(set: &RuleSet, terms: &Terms, replacement: NodeId) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    let declaration = |node: &RuleNode| set.declaration(node.apply()?.operator);
    let constant = |node: &RuleNode| declaration(node).filter(|opcode| opcode.is_constant);
    let error = |node: &RuleNode, message: String| Diagnostic::error("computed-constant", node.head, message);
    for (node, opcode) in terms.search().iter().filter_map(|node| Some((node, constant(node)?))) {
        let message = format!("`{}` is a `constant`, so no instruction can match it", opcode.info.name);
        found.push(error(node, message).help("match a `'#variable'`, and test it with `where`"));
    }
    let mut is_constant = None;
    let mut stack = vec![(replacement, None)];
    while let Some((id, inside)) = stack.pop() {
        let node = &terms.nodes[id];
        stack.extend(node.operands().map(|operand| (operand, inside.or(constant(node)))));
        let Some(name) = inside.map(|outer| &outer.info.name) else { continue };
        if let Some(index) = node.variable()
            && !is_constant.get_or_insert_with(|| set.constant_variables(terms))[index]
        {
            let variable = &terms.variables[index];
            let message =
                format!("`{name}` is computed as the rule fires, but `{}` need not be a constant", variable.name);
            let error = error(node, message).label(terms.nodes[variable.first].span, "this matches any value");
            found.push(error.help(format!("write `'#{}'` in the search", variable.name)));
        }
        let Some(opcode) = declaration(node) else { continue };
        let has_lanes = opcode.info.operands.iter().chain([&opcode.info.result]).any(|ty| ty.lanes.is_some());
        if has_lanes || !opcode.is_extern && !opcode.info.has_meaning() {
            let lacks = if has_lanes { "does not work lane by lane" } else { "has no meaning" };
            found.push(error(
                node,
                format!("`{name}` is computed as the rule fires, but `{}` {lacks}", opcode.info.name),
            ));
        }
    }
    found
}
