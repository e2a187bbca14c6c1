//! The text form of rules. Checked rules print through it, and so does any tool that writes rule files.

use std::fmt::{self, Display, Formatter};

use rules_runtime::Flags;
use rules_runtime::internal::{ClassOf, TypeClass};

use crate::model::{Constant, Loss, NodeId, NodeKind, Rule, RuleModel, RuleSet};
use crate::resolve::MARKERS;

/// An opcode, variable or literal as it stands between quotes, such as `#b@uint32(is_odd).xy`. Empty parts are left out.
#[derive(Default)]
pub struct DecoratedName {
    /// `~`, `!` or `#`.
    pub mark: Option<char>,
    /// The name, or the digits of a literal.
    pub name: String,
    /// The type after `@`.
    pub kind: String,
    /// The size after `@`.
    pub bits: String,
    /// The conditions and markers in brackets.
    pub conditions: Vec<String>,
    /// The lanes after `.`.
    pub swizzle: String,
}

impl Display for DecoratedName {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", String::from_iter(self.mark), self.name)?;
        if !self.kind.is_empty() || !self.bits.is_empty() {
            write!(f, "@{}{}", self.kind, self.bits)?;
        }
        if !self.conditions.is_empty() {
            write!(f, "({})", self.conditions.join(","))?;
        }
        if !self.swizzle.is_empty() {
            write!(f, ".{}", self.swizzle)?;
        }
        Ok(())
    }
}

/// `('opcode', operand, …)`.
pub fn application(opcode: impl Display, operands: impl Iterator<Item: Display> + Clone) -> impl Display {
    fmt::from_fn(move |f| {
        write!(f, "('{opcode}'")?;
        operands.clone().try_for_each(|operand| write!(f, ", {operand}"))?;
        f.write_str(if operands.clone().next().is_none() { ",)" } else { ")" })
    })
}

/// A rule's tuple, from the text of its parts.
#[derive(Default)]
pub struct RuleText<'a> {
    /// The search.
    pub search: String,
    /// The replacement.
    pub replacement: String,
    /// The option expression, without quotes.
    pub enabled: Option<&'a str>,
    /// The term of each `where`.
    pub guards: Vec<String>,
    /// Whether it is marked `approximate`.
    pub approximate: bool,
    /// What follows `within`.
    pub bound: Option<Loss>,
    /// The code of each `allow`.
    pub allowed: Vec<&'a str>,
}

impl Display for RuleText<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "({}, {}", self.search, self.replacement)?;
        self.enabled.iter().try_for_each(|text| write!(f, ", '{text}'"))?;
        self.guards.iter().try_for_each(|guard| write!(f, ", where {guard}"))?;
        if self.approximate {
            f.write_str(", approximate")?;
        }
        self.bound.iter().try_for_each(|bound| write!(f, ", {}", bound.clause()))?;
        self.allowed.iter().try_for_each(|lint| write!(f, ", allow '{lint}'"))?;
        f.write_str(")")
    }
}

/// Gives the text that stands in the place of a node, if any does.
type Instead<'a> = &'a dyn Fn(NodeId) -> Option<String>;

impl Rule {
    /// The rule as a tuple that reads back as the same rule, with loops and `let`s expanded.
    pub fn display<'a>(&'a self, set: &'a RuleSet) -> impl Display {
        self.text(set, &|_| None)
    }

    /// Its parts, where each node for which `instead` gives a text is written so.
    pub fn text<'a>(&'a self, set: &RuleSet, instead: Instead<'_>) -> RuleText<'a> {
        let text = |node: NodeId| fmt::from_fn(|f| self.write_node(set, node, instead, f)).to_string();
        let mut replacement = text(self.replacement);
        if let Some(selected) = &self.selected {
            if let Some(goal) = selected.written_goal {
                let name = &set.targets[selected.target].class(goal).name;
                let inner = std::mem::take(&mut replacement);
                replacement += &application(name, [&inner].into_iter()).to_string();
            }
            if !selected.effects.is_empty() {
                replacement =
                    format!("[{}{replacement}]", String::from_iter(selected.effects.iter().map(|&it| text(it) + ", ")));
            }
        }
        RuleText {
            search: text(NodeId::ROOT),
            replacement,
            enabled: self.enabled.as_ref().map(|test| &*test.text),
            guards: self.guards.iter().map(|guard| text(guard.root)).collect(),
            approximate: self.approximate,
            bound: self.bound,
            allowed: self.allowed.iter().map(|(lint, _)| &**lint).collect(),
        }
    }
}

impl RuleModel {
    /// One of the rule's terms.
    pub fn display_node<'a>(&'a self, set: &'a RuleSet, node: NodeId) -> impl Display {
        fmt::from_fn(move |f| self.write_node(set, node, &|_| None, f))
    }

    fn write_node(&self, set: &RuleSet, id: NodeId, instead: Instead<'_>, f: &mut Formatter<'_>) -> fmt::Result {
        if let Some(text) = instead(id) {
            return f.write_str(&text);
        }
        let node = &self.terms.nodes[id];
        let in_class = node.decorations.target_class.zip(self.selected.as_ref());
        let class = in_class.map(|(class, selected)| &*set.targets[selected.target].class(class).name);
        // After `@` there is room for a size or for a class, and only on a name.
        match class.filter(|_| node.variable().is_none() && node.decorations.copy_of.is_none() || node.bits.is_some()) {
            Some(class) => {
                application(class, [&fmt::from_fn(|f| self.write_term(set, id, None, instead, f))].into_iter()).fmt(f)
            }
            None => self.write_term(set, id, class, instead, f),
        }
    }

    fn write_term(
        &self,
        set: &RuleSet,
        id: NodeId,
        class: Option<&str>,
        instead: Instead<'_>,
        f: &mut Formatter<'_>,
    ) -> fmt::Result {
        let node = &self.terms.nodes[id];
        match (&node.decorations.name, node.decorations.copy_of) {
            (Some(name), Some(_)) if let Some(class) = class => return write!(f, "'{name}@{class}'"),
            (Some(name), Some(_)) => return f.write_str(name),
            (Some(name), None) => write!(f, "{name} := ")?,
            (None, _) => {}
        }
        let mut word = DecoratedName {
            kind: node.decorations.size_variable.as_ref().map(|(name, _)| name.clone()).unwrap_or_default(),
            bits: node.bits.map(|bits| bits.to_string()).unwrap_or_default(),
            swizzle: node.swizzle.map(|swizzle| swizzle.to_string()).unwrap_or_default(),
            ..DecoratedName::default()
        };
        match (node.decorations.class, &node.kind) {
            (Some(TypeClass::Nothing), _) => return f.write_str("()"),
            (Some(TypeClass::Enum(index)), &NodeKind::Constant(Constant::Int(member))) => {
                let (name, members) = &set.names.enums[usize::from(index)];
                return write!(f, "'{name}.{}'", members[member as usize]);
            }
            (Some(class), _) => match set.names.of_class(class) {
                Some(name) => (word.kind, word.bits) = (name.to_owned(), String::new()),
                None => word.kind = if class == TypeClass::Float { "float" } else { "int" }.to_owned(),
            },
            (None, _) => {}
        }
        match &node.kind {
            NodeKind::Constant(Constant::Option(index)) => {
                return write!(f, "'options->{}'", set.options[usize::from(*index)].name);
            }
            NodeKind::BitSize(of) => return write!(f, "bit_size({})", self.terms.name_of(*of)),
            NodeKind::Constant(Constant::Float(number)) if number.is_nan() => return f.write_str("float('nan')"),
            NodeKind::Constant(constant) => word.name = constant.to_string(),
            NodeKind::Variable { index, constant, made_as } => {
                let is_attribute = matches!(node.type_class, ClassOf::Fixed(class) if class.is_attribute());
                word.mark = (*constant && !is_attribute).then_some('#');
                word.name = self.terms.variables[*index].name.clone();
                word.kind += made_as.map_or("", |kind| kind.name());
            }
            NodeKind::Apply(apply) => {
                let is_exact = apply.adds.intersects(Flags::EXACT) || node.decorations.is_negated;
                word.mark = is_exact
                    .then_some('!')
                    .or((self.inexact && self.rounding.is_none() && id == NodeId::ROOT).then_some('~'));
                word.conditions.extend(self.rounding.filter(|_| id == NodeId::ROOT).map(|mark| mark.name().to_owned()));
                word.name = set.signature(apply.operator).name.to_owned();
                let waivers = MARKERS.iter().filter(|(_, flag)| apply.waives.intersects(*flag)).map(|&(name, _)| name);
                let markers =
                    waivers.map(|name| name as &str).chain(set.names.flag_names(apply.adds.without(Flags::EXACT)));
                word.conditions.extend(markers.chain(apply.ignores_exact.then_some("ignore_exact")).map(str::to_owned));
            }
        }
        word.kind.extend(class);
        word.conditions.extend(node.conditions.iter().map(|&index| set.conditions[index].name.clone()));
        word.conditions
            .extend(node.decorations.negated.iter().map(|&index| format!("!{}", set.conditions[index].name)));
        match (word.to_string(), node.apply()) {
            (opcode, Some(apply)) => {
                let operand = |it: NodeId| fmt::from_fn(move |f| self.write_node(set, it, instead, f));
                application(opcode, set.written_operands(apply).into_iter().map(operand)).fmt(f)
            }
            (bare, None) if bare == word.name => f.write_str(&bare),
            (decorated, None) => write!(f, "'{decorated}'"),
        }
    }
}

impl Display for Constant {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match *self {
            Constant::Int(value) if (value as i64).unsigned_abs() < 255 => write!(f, "{}", value as i64),
            Constant::Int(value) if (value as i64) < 0 => write!(f, "-{:#x}", value.wrapping_neg()),
            Constant::Int(value) => write!(f, "{value:#x}"),
            Constant::Wide(value) => write!(f, "{value:#x}"),
            Constant::Option(index) => write!(f, "option {index}"),
            // `inf` would be read back as a variable.
            Constant::Float(number) => f.write_str(&format!("{number:?}").replace("inf", "1e999")),
            Constant::Bool(truth) => f.write_str(if truth { "True" } else { "False" }),
        }
    }
}
