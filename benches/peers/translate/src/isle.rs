//! Rules as ISLE, over the terms of `with-isle/src/prelude.isle`.
//!
//! ISLE knows nothing of commutation, so each order of operands is a rule of its own. Priorities keep the order of the
//! file. They restrict how ISLE can share tests, so each rule has the highest that the rules before it allow.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use itertools::Itertools;
use rules_dsl::internal::model::{ClassId, Constant, NodeId, NodeKind, Operator, Rule, Terms};
use rules_runtime::internal::OpInfo;
use rules_runtime::internal::{Primitive, Size, signed};

use crate::subset::{Notation, Subset};

/// The translation.
pub struct Isle {
    /// A term for each opcode, and the rules of `simplify`.
    pub source: String,
    /// A Rust slice with the `Variant` of each of those rules.
    pub variants: String,
}

/// For each application in a search, in preorder: its opcode, and whether its first two operands change places.
type Choices<'a> = Vec<(NodeId, &'a OpInfo, bool)>;

/// One ISLE rule in the making.
struct Writer<'a> {
    subset: &'a Subset,
    terms: &'a Terms,
    choices: &'a Choices<'a>,
    is_constant: Vec<bool>,
    /// The variables and classes of sizes that are bound so far. Their places here name them, so that orders which
    /// come to the same have the same text.
    variables: Vec<usize>,
    classes: Vec<ClassId>,
    tests: Vec<String>,
    /// What the pattern fixes, by the operands that lead there and the field. ISLE's check for overlap sees the same.
    fixed: BTreeMap<(Vec<usize>, &'static str), String>,
}

/// Translates the subset.
pub fn to_isle(subset: &Subset) -> Isle {
    let mut source = declarations(subset);
    let (mut variants, mut seen) = (Vec::new(), HashSet::new());
    let mut earlier: Vec<(BTreeMap<_, _>, i32)> = Vec::new();
    for (number, rule) in subset.rules().iter().enumerate() {
        source += &format!("\n;; {}\n", rule.display(&subset.set));
        for choices in all_choices(subset, &rule.terms) {
            let mut writer = Writer::new(subset, &rule.terms, &choices);
            let left = writer.left_side(rule);
            if !seen.insert(left.clone()) {
                continue;
            }
            let may_overlap = |other: &BTreeMap<_, _>| {
                writer.fixed.iter().all(|(place, value)| other.get(place).is_none_or(|other| other == value))
            };
            let before = earlier.iter().filter(|(other, _)| may_overlap(other));
            let priority = before.map(|(_, priority)| priority - 1).min().unwrap_or(0);
            let right = writer.expression(rule.replacement);
            source += &format!("(rule {priority} {left}\n  (rewrite {} {right}))\n", variants.len());
            variants.push(variant(number, &rule.terms, &choices));
            earlier.push((writer.fixed, priority));
        }
    }
    Isle { source, variants: format!("&[\n{}]\n", variants.concat()) }
}

fn declarations(subset: &Subset) -> String {
    let opcodes = subset.opcodes();
    let mut text = format!("(type Op extern (enum {}))\n", opcodes.iter().map(|info| &info.name).join(" "));
    for info in opcodes {
        let (name, count) = (&info.name, info.operands.len());
        let (types, names) = (" Value".repeat(count), (0..count).map(|index| format!("x{index}")).join(" "));
        let operands = (0..count).map(|index| format!("(operand{index} x{index})")).join(" ");
        text += &format!(
            "\n(decl {name} (u64{types}) Value)\n\
             (extractor ({name} ty {names}) (and (value_type ty) (inst (Inst.Op (Op.{name}) (and {operands})))))\n\
             (rule ({name} ty {names}) (make{count} (Op.{name}) ty {names}))\n"
        );
    }
    let nodes = subset.rules().iter().flat_map(|rule| &rule.terms.nodes);
    let operators: BTreeSet<_> = nodes.filter_map(|node| Some(node.apply()?.operator)).collect();
    for family in operators.into_iter().filter(|operator| matches!(operator, Operator::Conversion(_))) {
        let name = subset.set.signature(family).name;
        text += &format!("\n(decl {name} (u64 Value) Value)\n");
        for (index, &member) in subset.set.members(&family).iter().enumerate() {
            let member = &subset.set.opcodes[member].info;
            // The first is the default, which makes the term total.
            let (priority, size) = if index == 0 {
                (0, "_".to_owned())
            } else {
                (1, member.result.bits.expect("a conversion has its size").to_string())
            };
            text += &format!("(rule {priority} ({name} ty @ {size} x) ({} ty x))\n", member.name);
        }
    }
    text
}

/// In the order in which our matcher tries them.
fn all_choices<'a>(subset: &'a Subset, terms: &Terms) -> impl Iterator<Item = Choices<'a>> {
    let of_node = |id: NodeId| {
        let members = subset.members(terms, &terms.nodes[id]).into_iter();
        let both = members.cartesian_product([false, true]).filter(|(info, swapped)| info.commutative || !swapped);
        both.map(|(info, swapped)| (id, info, swapped)).collect_vec()
    };
    terms.preorder(NodeId::ROOT).filter(|&id| terms.nodes[id].apply().is_some()).map(of_node).multi_cartesian_product()
}

fn variant(rule: usize, terms: &Terms, choices: &Choices<'_>) -> String {
    let mut steps = choices.iter().map(|(id, info, swapped)| {
        format!("({id}, Op::{}, {}, {swapped})", info.name, terms.nodes[*id].operands().at(0))
    });
    format!("Variant {{ rule: {rule}, matched: &[{}] }},\n", steps.join(", "))
}

impl<'a> Writer<'a> {
    fn new(subset: &'a Subset, terms: &'a Terms, choices: &'a Choices<'a>) -> Self {
        let (variables, classes, tests, fixed) = Default::default();
        let is_constant = subset.set.constant_variables(terms);
        Writer { subset, terms, choices, is_constant, variables, classes, tests, fixed }
    }

    fn left_side(&mut self, rule: &Rule) -> String {
        let pattern = self.pattern(NodeId::ROOT, Vec::new());
        let predicates = self.subset.predicates(rule).into_iter().map(|predicate| predicate.write(self));
        let tests = self.tests.iter().cloned().chain(predicates).map(|test| format!("\n  (if-let 1 {test})"));
        format!("(simplify {pattern}){}", tests.collect::<String>())
    }

    fn pattern(&mut self, id: NodeId, path: Vec<usize>) -> String {
        let node = &self.terms.nodes[id];
        let size = self.size_pattern(node.class, &path);
        match node.kind {
            NodeKind::Apply(_) => {
                let &(_, info, swapped) = self.choices.iter().find(|choice| choice.0 == id).expect("it was chosen");
                self.fixed.insert((path.clone(), "inst"), info.name.to_string());
                let mut operands = node.operands().collect_vec();
                operands.swap(0, swapped.into());
                let below = |(index, operand)| self.pattern(operand, [&path[..], &[index]].concat());
                format!("({} {size} {})", info.name, operands.into_iter().enumerate().map(below).join(" "))
            }
            NodeKind::Constant(constant) => self.literal_pattern(id, constant, &size, path),
            NodeKind::Variable { index, .. } if self.variables.contains(&index) => self.variable(index),
            NodeKind::Variable { index, .. } => {
                self.variables.push(index);
                if self.is_constant[index] {
                    self.fixed.insert((path, "inst"), "const".to_owned());
                    format!("{} @ (iconst {size} {})", self.variable(index), self.constant(index))
                } else {
                    format!("{} @ (value_type {size})", self.variable(index))
                }
            }
            NodeKind::BitSize(_) => unreachable!("no search has a `bit_size`"),
        }
    }

    /// The first node of a class binds its size, and tests it unless the opcodes vouch for it.
    fn size_pattern(&mut self, class: ClassId, path: &[usize]) -> String {
        if self.classes.contains(&class) {
            return "_".to_owned();
        }
        self.classes.push(class);
        let sizes = self.terms.classes[class].sizes;
        let needs_test = sizes != self.terms.classes[class].implied;
        match sizes.single() {
            Some(bits) if needs_test => {
                self.fixed.insert((path.to_vec(), "size"), bits.to_string());
                return bits.to_string();
            }
            Some(_) => return "_".to_owned(),
            None if needs_test => self.tests.push(format!("(size_in {} {})", self.size(class), sizes.0)),
            None => {}
        }
        self.size(class)
    }

    /// A literal is a plain pattern if it is the same number at every size, be it as unsigned or as signed.
    fn literal_pattern(&mut self, id: NodeId, constant: Constant, size: &str, path: Vec<usize>) -> String {
        let class = self.terms.nodes[id].class;
        let sizes = self.terms.classes[class].sizes.iter();
        self.fixed.insert((path.clone(), "inst"), "const".to_owned());
        if let Ok(bits) = sizes.clone().map(|bits| constant.at(bits)).all_equal_value() {
            self.fixed.insert((path, "bits"), bits.to_string());
            format!("(iconst {size} {bits})")
        } else if let Ok(number) = sizes.map(|bits| signed(constant.at(bits), bits)).all_equal_value() {
            self.fixed.insert((path, "signed"), number.to_string());
            format!("(iconst_signed {size} {number})")
        } else {
            let wanted = self.truncated(&self.size(class), &constant.at(64).to_string());
            self.tests.push(format!("(prim_eq 64 literal{id} {wanted})"));
            format!("(iconst {size} literal{id})")
        }
    }

    fn expression(&self, id: NodeId) -> String {
        let node = &self.terms.nodes[id];
        let size = self.size(node.class);
        match &node.kind {
            NodeKind::Apply(apply) => {
                let operands = node.operands().map(|operand| self.expression(operand)).join(" ");
                format!("({} {size} {operands})", self.subset.set.signature(apply.operator).name)
            }
            NodeKind::Constant(constant) => format!("(iconst {size} {})", constant.at(64)),
            NodeKind::Variable { index, .. } => self.variable(*index),
            NodeKind::BitSize(of) => {
                format!("(iconst {size} {})", self.size(self.terms.nodes[*of].class))
            }
        }
    }

    fn variable(&self, index: usize) -> String {
        format!("v{}", self.variables.iter().position(|&bound| bound == index).expect("the search binds it"))
    }
}

impl Notation for Writer<'_> {
    fn size(&self, class: ClassId) -> String {
        match (self.terms.classes[class].sizes.single(), self.terms.classes[class].size) {
            (Some(bits), _) | (_, Size::Fixed(bits)) => bits.to_string(),
            (_, Size::Of(slot)) => {
                let class = self.terms.nodes[usize::from(slot)].class;
                format!("ty{}", self.classes.iter().position(|&bound| bound == class).expect("the search binds it"))
            }
        }
    }

    fn constant(&self, variable: usize) -> String {
        self.variable(variable) + "_bits"
    }

    fn truncated(&self, size: &str, number: &str) -> String {
        format!("(truncate {size} {number})")
    }

    fn apply(&self, primitive: Primitive, [from, _]: [&str; 2], operands: &[String]) -> String {
        format!("(prim_{} {from} {})", primitive.name().trim_start_matches('$'), operands.join(" "))
    }
}
