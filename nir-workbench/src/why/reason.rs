//! A failed check, in words.

use itertools::Itertools;
use nir_core::{Flags, Function, Instruction, Ir, Value};
use rules_dsl::internal::model::{NodeId, NodeKind, OptionExpr, Rule, Test};
use rules_dsl::{RuleSet, Span};

use super::probe::{Comparison, Fault, Mismatch};
use crate::listing;

/// One thing that keeps a rule from firing at an instruction.
#[derive(Clone)]
pub struct Reason {
    /// Its kind, in one word.
    pub kind: &'static str,
    /// What is wrong, in words.
    pub message: String,
    /// The part of a rule that it is about.
    pub span: Span,
    /// With the kind and the span, what misses that are alike have in common.
    pub(super) detail: String,
    /// The value at which it failed.
    pub(super) value: Option<Value>,
}

/// Why the options leave a rule out, if they do.
pub fn switched_off(set: &RuleSet, rule: &Rule, options: &[i64], is_exact: bool) -> Option<Reason> {
    fn read(expression: &OptionExpr) -> Vec<usize> {
        match expression {
            OptionExpr::Constant(_) => Vec::new(),
            OptionExpr::Option(index) => vec![*index],
            OptionExpr::Binary(_, sides) => sides.iter().flat_map(read).collect(),
        }
    }
    if is_exact && rule.inexact {
        let message = "`--exact` switches inexact rules off".to_owned();
        return Some(Reason { kind: "option", message, span: rule.origin.span, detail: String::new(), value: None });
    }
    let test = rule.enabled.as_ref().filter(|test| !test.holds(options))?;
    let values = read(&test.expression).into_iter().unique();
    let values = values.map(|index| (&set.options[index], options[index]));
    let values = values.map(|(option, value)| format!("; `{}` is {}", option.name, option.ty.spell(value))).join("");
    let message = format!("`{}` is false{values}", test.text);
    Some(Reason { kind: "option", message, span: test.span, detail: String::new(), value: None })
}

/// A comparison, while the function is still as it was compared.
pub struct Compared<'a> {
    pub set: &'a RuleSet,
    pub rule: &'a Rule,
    pub function: &'a Function,
    pub comparison: &'a Comparison,
}

impl Compared<'_> {
    /// Faults of structure come first, since the others mean little while those stand.
    pub fn reasons(&self) -> Vec<Reason> {
        let rank = |fault: &&Fault| match fault.mismatch {
            Mismatch::Size => 1,
            Mismatch::Flags => 2,
            Mismatch::Condition(_) => 3,
            Mismatch::Guard => 4,
            _ => 0,
        };
        self.comparison.faults.iter().sorted_by_key(rank).map(|&fault| self.reason(fault)).collect()
    }

    fn reason(&self, Fault { mismatch, node }: Fault) -> Reason {
        let span = self.rule.terms.nodes[node].head;
        let Some(read) = self.comparison.found.get(node.index()).copied().flatten() else { return self.guard(node) };
        let (found, maker) = (self.operand(node), listing::maker(self.function, read.value));
        let (wanted, mut detail) = (self.word(node), String::new());
        let (kind, message) = match mismatch {
            Mismatch::Opcode => {
                detail.clone_from(&maker);
                ("opcode", format!("{found} is `{maker}`, and the rule needs `{wanted}`"))
            }
            Mismatch::Literal if self.is_constant(read.value) => {
                ("literal", format!("the constant is {found}, not {wanted}"))
            }
            Mismatch::Literal => ("literal", format!("{found} is no constant, and the rule needs {wanted}")),
            Mismatch::Same(other) => {
                ("variable", format!("`{wanted}` is {} in one place and {found} in another", self.operand(other)))
            }
            Mismatch::Constant => ("constant", format!("{found} is no constant, and the rule has `#{wanted}`")),
            Mismatch::MadeAs => {
                ("type", format!("{found} is `{maker}`, whose result lacks the type that `{wanted}` has"))
            }
            Mismatch::Lanes => {
                ("lanes", format!("the lanes that are read of {found} are not those that the rule reads"))
            }
            Mismatch::Size => {
                let bits = self.function.shape(read.value).bits;
                detail = bits.to_string();
                ("size", format!("{found} has {}, {}", listing::counted(bits.into(), "bit"), self.size(node, bits)))
            }
            Mismatch::Flags => ("flag", format!("{found} {}", self.flags(node, read.value))),
            Mismatch::Safeguard(objection) => ("safeguard", objection.to_string()),
            Mismatch::Condition(index) => {
                let condition = &self.set.conditions[index];
                detail.clone_from(&condition.name);
                let verdict = match condition.test {
                    _ if condition.needs_constant() && !self.is_constant(read.value) => "needs a constant in place of",
                    Test::Known(_) if !self.is_constant(read.value) => "is not known to hold of",
                    _ => "does not hold of",
                };
                ("condition", format!("`{}` {verdict} {found}", condition.name))
            }
            Mismatch::Guard => return self.guard(node),
        };
        Reason { kind, message, span, detail, value: Some(read.value) }
    }

    fn guard(&self, root: NodeId) -> Reason {
        let terms = &self.rule.terms;
        let variables = terms.preorder(root).filter_map(|id| terms.nodes[id].variable()).unique();
        let variables = variables.map(|index| &terms.variables[index]).collect_vec();
        let is_constant = |node: NodeId| self.comparison.found[node].is_some_and(|read| self.is_constant(read.value));
        let verdict =
            if variables.iter().all(|it| is_constant(it.first)) { "is false" } else { "is not known to hold" };
        let values = variables.iter().map(|it| format!("; `{}` is {}", it.name, self.operand(it.first))).join("");
        let message = format!("`{}` {verdict}{values}", self.rule.display_node(self.set, root));
        Reason { kind: "guard", message, span: terms.nodes[root].span, detail: String::new(), value: None }
    }

    fn size(&self, node: NodeId, bits: u8) -> String {
        let class = &self.rule.terms.classes[self.rule.terms.nodes[node].class];
        if class.matched.contains(bits) {
            "and the replacement or a guard cannot be built at that size".to_owned()
        } else if class.matched.is_empty() {
            "and the search matches no size".to_owned()
        } else {
            format!("and the search matches {}", class.matched)
        }
    }

    fn flags(&self, node: NodeId, value: Value) -> String {
        let apply = self.rule.terms.nodes[node].apply();
        let blocking = self.function.flags(value) & apply.map_or(Flags::NONE, |apply| self.rule.forbidden(apply));
        if blocking == Flags::NONE {
            return "feeds a step such as `ffloor` or a test for NaN, so it is computed as written".to_owned();
        }
        let marks = [(Flags::KEEP_SZ, "nsz"), (Flags::KEEP_NAN, "nnan"), (Flags::KEEP_INF, "ninf")];
        let marks = marks.into_iter().filter(|(flag, _)| blocking.intersects(*flag)).map(|(_, mark)| mark);
        let marks = if self.rule.inexact { "~".to_owned() } else { marks.format(",").to_string() };
        format!("has `{}`, and the rule is marked `{marks}`", blocking.names().format(" "))
    }

    fn is_constant(&self, value: Value) -> bool {
        matches!(self.function.instruction(value), Instruction::Constant(_))
    }

    /// What the rule has at a node, without marks and operands.
    fn word(&self, node: NodeId) -> String {
        match &self.rule.terms.nodes[node].kind {
            NodeKind::Apply(apply) => self.set.signature(apply.operator).name.to_owned(),
            NodeKind::Variable { index, .. } => self.rule.terms.variables[*index].name.clone(),
            NodeKind::BitSize(of) => self.word(*of),
            NodeKind::Constant(constant) => constant.to_string(),
        }
    }

    /// What the function has there.
    fn operand(&self, node: NodeId) -> String {
        let kind = self.set.read_as(&self.rule.terms, node);
        self.comparison.found[node].map_or_else(String::new, |read| listing::operand(self.function, read, kind))
    }
}
