//! Where a `constant` may stand, and what it or an attribute may be computed from.

use rules_runtime::internal::{ClassOf, Computation};

use crate::diagnostic::Diagnostic;
use crate::model::{NodeId, RuleNode, RuleSet, Terms};

/// An error for each computed constant of a rule that could not be worked out as the rule fires. A `select` rule
/// has its replacement checked elsewhere.
pub(super) fn check(set: &RuleSet, terms: &Terms, replacement: Option<NodeId>) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    let declaration = |node: &RuleNode| set.declaration(node.apply()?.operator);
    let error = |node: &RuleNode, message: String| Diagnostic::error("computed-constant", node.head, message);
    for (node, opcode) in terms.search().iter().filter_map(|node| Some((node, declaration(node)?))) {
        let name = opcode.info.spelling();
        if opcode.is_constant {
            let word = if opcode.is_builder { "builder" } else { "constant" };
            let message = format!("`{name}` is a `{word}`, so no instruction can match it");
            found.push(error(node, message).help("match a `'#variable'`, and test it with `where`"));
        }
    }
    let mut is_constant = None;
    let mut stack: Vec<(NodeId, Option<String>)> = Vec::from_iter(replacement.map(|root| (root, None)));
    while let Some((id, inside)) = stack.pop() {
        let node = &terms.nodes[id];
        let is_attribute = matches!(node.type_class, ClassOf::Fixed(class) if class.is_attribute());
        let inside = inside.or(is_attribute.then(|| "an attribute".to_owned()));
        let opcode = declaration(node).filter(|_| node.decorations.copy_of.is_none());
        let own = opcode.filter(|it| it.is_constant && !it.is_builder).map(|it| format!("`{}`", it.info.name));
        let below = inside.clone().or(own.clone());
        stack.extend(node.operands().filter(|_| opcode.is_some()).map(|operand| (operand, below.clone())));
        if let Some(opcode) = opcode.filter(|opcode| opcode.condition.is_some()) {
            found.push(error(node, format!("`{}` is a condition, so it belongs after `where`", opcode.info.name)));
        }
        if opcode.is_some_and(|it| {
            below.is_some() && usize::from(it.info.form.size_variables) > Computation::MAX_SIZE_VARIABLES
        }) {
            let most = Computation::MAX_SIZE_VARIABLES;
            found.push(error(node, format!("what is computed as a rule fires has at most {most} size variables")));
        }
        let variable = node.variable().map(|index| (index, &terms.variables[index]));
        let Some(name) = inside else {
            if let Some((_, variable)) = variable.filter(|(_, variable)| variable.first == NodeId::ROOT) {
                let message =
                    format!("`{}` is what the rule replaces, so no new instruction can read it", variable.name);
                found.push(error(node, message).help("compute the new constants from it with a `constant`"));
            }
            continue;
        };
        let computes = format!("{name} is computed as the rule fires");
        if let Some((index, variable)) = variable
            && !is_constant.get_or_insert_with(|| set.constant_variables(terms))[index]
        {
            let error = error(node, format!("{computes}, but `{}` need not be a constant", variable.name));
            let error = error.label(terms.nodes[variable.first].span, "this matches any value");
            found.push(error.help(format!("write `'#{}'` in the search", variable.name)));
        }
        let Some(opcode) = declaration(node) else { continue };
        let is_fixed = |lanes: Option<u8>| lanes > set.dialect.is_typed().then_some(1);
        let lacks = match &opcode.info {
            _ if node.decorations.copy_of.is_some() || opcode.is_builder => "is no constant",
            info if info.types().any(|ty| is_fixed(ty.lanes)) => "does not work lane by lane",
            info if !opcode.is_extern && !info.has_meaning() => "has no meaning",
            _ => continue,
        };
        found.push(error(node, format!("{computes}, but `{}` {lacks}", opcode.info.spelling())));
    }
    found
}
