//! A failed check, in words.

use itertools::Itertools;
use rules_dsl::internal::model::{Constant, NodeId, NodeKind, OptionExpr, Rule, Test};
use rules_dsl::{RuleSet, Span};
use rules_runtime::internal::{Printer, TypeClass};
use rules_runtime::{Def, Flags, MAX_LANES, Value};

use super::probe::{Comparison, Fault, Mismatch};
use super::requirement::in_rust;
use crate::listing::{self, Listed};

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
    let values = values.map(|index| option_value(set, options, index)).join("");
    let message = format!("`{}` is false{values}", test.text);
    Some(Reason { kind: "option", message, span: test.span, detail: String::new(), value: None })
}

fn option_value(set: &RuleSet, options: &[i64], index: usize) -> String {
    format!("; `{}` is {}", set.options[index].name, set.options[index].ty.spell(options[index]))
}

/// A comparison, while the function is still as it was compared.
pub struct Compared<'a, F> {
    pub set: &'a RuleSet,
    pub rule: &'a Rule,
    pub options: &'a [i64],
    pub function: &'a F,
    pub comparison: &'a Comparison,
}

impl<F: Listed> Compared<'_, F> {
    /// Faults of structure come first, since the others mean little while those stand.
    pub fn reasons(&self) -> Vec<Reason> {
        let rank = |fault: &&Fault| match fault.mismatch {
            Mismatch::Size => 1,
            Mismatch::Flags => 2,
            Mismatch::Condition(_) | Mismatch::Unasked(_) => 3,
            Mismatch::Guard => 4,
            Mismatch::Requirement(_, false) => 5,
            _ => 0,
        };
        self.comparison.faults.iter().sorted_by_key(rank).map(|&fault| self.reason(fault)).collect()
    }

    fn reason(&self, Fault { mismatch, node }: Fault) -> Reason {
        let span = self.rule.terms.nodes[node].head;
        let Some(read) = self.comparison.found.get(node.index()).copied().flatten() else { return self.guard(node) };
        let (found, maker) = (self.operand(node), listing::maker(self.function, read.value));
        let (wanted, mut detail) = (self.word(node), String::new());
        let class = TypeClass::of(self.function.value_type(read.value));
        let (kind, message) = match mismatch {
            Mismatch::Opcode if class == TypeClass::Memory => {
                detail.clone_from(&maker);
                let last = match self.function.def(read.value) {
                    Def::Op(_) => format!("the last write is `{}`", listing::instruction(self.function, read.value)),
                    _ => {
                        "no write follows the last effect, or the start of the function or of a block where paths join"
                            .to_owned()
                    }
                };
                ("memory", format!("{last}, and the rule needs `{wanted}`"))
            }
            Mismatch::Literal if class.is_attribute() => {
                ("attribute", format!("`{}` is {found}, not {wanted}", self.parameter(node)))
            }
            Mismatch::Same(other) if class == TypeClass::Memory => {
                ("memory", format!("`{wanted}` stands for two states of memory: {}, and {found}", self.operand(other)))
            }
            Mismatch::Lanes if self.set.dialect.is_typed() => {
                let counts = (1..=MAX_LANES).filter(|count| self.rule.terms.root_lanes >> count & 1 == 1).join(" or ");
                let lanes = listing::counted(self.function.value_type(read.value).lanes().into(), "lane");
                ("lanes", format!("{found} has {lanes}, and the rule takes {counts}"))
            }
            Mismatch::Unasked(index) => ("condition", in_rust(&self.set.conditions[index].name)),
            Mismatch::Requirement(index, _) => return self.requirement(index, node),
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
        let option = |id: NodeId| match terms.nodes[id].kind {
            NodeKind::Constant(Constant::Option(index)) => Some(usize::from(index)),
            _ => None,
        };
        let options = terms.preorder(root).filter_map(option).unique();
        let values = values + &options.map(|index| option_value(self.set, self.options, index)).join("");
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
        let marks = match self.rule.rounding {
            Some(mark) if blocking.contains(Flags::EXACT) => mark.name().to_owned(),
            None if self.rule.inexact => "~".to_owned(),
            _ => marks.format(",").to_string(),
        };
        format!("has `{}`, and the rule is marked `{marks}`", blocking.names().format(" "))
    }

    fn is_constant(&self, value: Value) -> bool {
        self.function.def(value) == Def::Constant
    }

    /// What the rule has at a node, without marks and operands.
    pub(super) fn word(&self, node: NodeId) -> String {
        match &self.rule.terms.nodes[node].kind {
            NodeKind::Apply(apply) => self.set.signature(apply.operator).name.to_owned(),
            NodeKind::Variable { index, .. } => self.rule.terms.variables[*index].name.clone(),
            NodeKind::BitSize(of) => self.word(*of),
            NodeKind::Constant(constant) => match (self.rule.terms.nodes[node].decorations.class, constant) {
                (Some(TypeClass::Enum(index)), &Constant::Int(member)) => {
                    self.set.names.enums[usize::from(index)].1[member as usize].clone()
                }
                _ => constant.to_string(),
            },
        }
    }

    /// The name of the operand that a node is in its user's declaration.
    fn parameter(&self, node: NodeId) -> &str {
        let user = self.rule.terms.nodes[node].user.and_then(|user| self.rule.terms.nodes[user].apply());
        let name = user.and_then(|it| self.set.declaration(it.operator)?.parameters.get(it.operands.offset_of(node)));
        name.map_or("", String::as_str)
    }

    /// The value that a node stands for, once the comparison has reached all nodes.
    pub(super) fn value(&self, node: NodeId) -> Value {
        self.comparison.found[node].expect("a requirement is checked only where the search has its form").value
    }

    pub(super) fn bits(&self, node: NodeId) -> u8 {
        self.function.shape(self.value(node)).bits
    }

    pub(super) fn type_of(&self, node: NodeId) -> String {
        Printer::new(self.function).type_of(self.value(node)).to_string()
    }

    /// What the function has there.
    pub(super) fn operand(&self, node: NodeId) -> String {
        let kind = self.set.read_as(&self.rule.terms, node);
        self.comparison.found[node].map_or_else(String::new, |read| listing::operand(self.function, read, kind))
    }
}
