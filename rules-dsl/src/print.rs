//! Checked rules as text again, with loops and `let`s expanded.

use std::fmt::{self, Display, Formatter};

use rules_runtime::Flags;

use crate::model::{Constant, NodeId, NodeKind, OptionTest, Rule, RuleSet};

impl Rule {
    /// The rule as a tuple that reads back as the same rule.
    pub fn display<'a>(&'a self, set: &'a RuleSet) -> impl Display {
        fmt::from_fn(move |f| {
            write!(f, "({}, {}", self.display_node(set, 0), self.display_node(set, self.replacement))?;
            if let Some(OptionTest { text, .. }) = &self.enabled {
                write!(f, ", '{text}'")?;
            }
            self.guards.iter().try_for_each(|guard| write!(f, ", where {}", self.display_node(set, guard.root)))?;
            if self.approximate {
                f.write_str(", approximate")?;
            }
            self.allowed.iter().try_for_each(|(lint, _)| write!(f, ", allow '{lint}'"))?;
            f.write_str(")")
        })
    }

    /// One of the rule's terms.
    #[doc(hidden)]
    pub fn display_node<'a>(&'a self, set: &'a RuleSet, node: NodeId) -> impl Display {
        fmt::from_fn(move |f| self.write_node(set, node, f))
    }

    fn write_node(&self, set: &RuleSet, id: NodeId, f: &mut Formatter<'_>) -> fmt::Result {
        let node = &self.terms.nodes[id];
        let mut conditions: Vec<&str> = Vec::new();
        let (mut word, mut kind) = (String::new(), "");
        match &node.kind {
            NodeKind::BitSize(index) => return write!(f, "bit_size({})", self.terms.variables[*index].name),
            NodeKind::Constant(Constant::Float(number)) if number.is_nan() => return f.write_str("float('nan')"),
            NodeKind::Constant(constant) => word += &constant.to_string(),
            NodeKind::Variable { index, constant, made_as } => {
                word += if *constant { "#" } else { "" };
                word += &self.terms.variables[*index].name;
                kind = made_as.map_or("", |kind| kind.name());
            }
            NodeKind::Apply(apply) => {
                word += if apply.adds.intersects(Flags::EXACT) {
                    "!"
                } else if self.inexact && id == 0 {
                    "~"
                } else {
                    ""
                };
                word += set.signature(apply.operator).name;
                let waivers = [(Flags::KEEP_SZ, "nsz"), (Flags::KEEP_NAN, "nnan"), (Flags::KEEP_INF, "ninf")];
                conditions.extend(
                    waivers.into_iter().filter(|(flag, _)| apply.waives.intersects(*flag)).map(|(_, name)| name),
                );
                conditions.extend(apply.adds.without(Flags::EXACT).names().map(|name| -> &str { name }));
                conditions.extend(apply.ignores_exact.then_some("ignore_exact"));
            }
        }
        let bare = word.len();
        if node.bits.is_some() || !kind.is_empty() {
            word += &format!("@{kind}{}", node.bits.map(|bits| bits.to_string()).unwrap_or_default());
        }
        conditions.extend(node.conditions.iter().map(|&index| &*set.conditions[index].name));
        if !conditions.is_empty() {
            word += &format!("({})", conditions.join(","));
        }
        word.extend(node.swizzle.map(|swizzle| format!(".{swizzle}")));
        if node.apply().is_none() {
            return if word.len() == bare && !word.starts_with('#') {
                f.write_str(&word)
            } else {
                write!(f, "'{word}'")
            };
        }
        write!(f, "('{word}'")?;
        node.operands().try_for_each(|operand| write!(f, ", {}", self.display_node(set, operand)))?;
        f.write_str(")")
    }
}

impl Display for Constant {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match *self {
            Constant::Int(value) if (value as i64).unsigned_abs() < 255 => write!(f, "{}", value as i64),
            Constant::Int(value) if (value as i64) < 0 => write!(f, "-{:#x}", value.wrapping_neg()),
            Constant::Int(value) => write!(f, "{value:#x}"),
            // `inf` would be read back as a variable.
            Constant::Float(number) => f.write_str(&format!("{number:?}").replace("inf", "1e999")),
            Constant::Bool(truth) => f.write_str(if truth { "True" } else { "False" }),
        }
    }
}
