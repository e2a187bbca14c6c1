//! Rules as Rust for egg: a `define_language!`, and a `rewrite!` for each.
//!
//! The first child of each node is its size, as in `(iadd i32 x y)`. A constant is `(const i32 -1)`, sign-extended. A
//! rule whose text depends on the size becomes several. Commutation is a rewrite, as in egg's own examples.

use itertools::Itertools;
use rules_dsl::internal::model::{ClassId, NodeId, NodeKind, Rule, Terms};
use rules_runtime::internal::Sizes;
use rules_runtime::internal::{Primitive, Size, signed};

use crate::subset::{Notation, Subset};

struct Writer<'a> {
    subset: &'a Subset,
    terms: &'a Terms,
    is_constant: Vec<bool>,
}

/// Translates the subset.
pub fn to_egg(subset: &Subset) -> String {
    let opcodes = subset.opcodes();
    let (mut variants, mut to_op, mut from_op, mut rewrites) = <(String, String, String, String)>::default();
    for info in opcodes {
        let (name, children) = (&info.name, info.operands.len() + 1);
        variants += &format!("\"{name}\" = {name}([Id; {children}]),\n");
        to_op += &format!("Nir::{name}(_) => Some(Op::{name}),\n");
        from_op += &format!("Op::{name} => Nir::{name}(LanguageChildren::from_vec(children)),\n");
        if info.commutative {
            let rest = (3..children).map(|index| format!(" ?x{index}")).join("");
            let [left, right] = ["?a ?b", "?b ?a"].map(|order| format!("({name} ?size {order}{rest})"));
            rewrites += &format!("rewrite!(\"commute-{name}\"; {left:?} => {right:?}),\n");
        }
    }
    for (number, rule) in subset.rules().iter().enumerate() {
        let writer = Writer { subset, terms: &rule.terms, is_constant: subset.set.constant_variables(&rule.terms) };
        rewrites += &writer.rewrites(number, rule);
    }
    format!(
        "define_language! {{ pub enum Nir {{\n{variants}\
         \"const\" = Const([Id; 2]),\n\"input\" = Input([Id; 2]),\n\
         Size(Size),\nNumber(i64),\nOther(usize, Box<[Id]>),\n}} }}\n\n\
         pub fn opcode(node: &Nir) -> Option<Op> {{ match node {{\n{to_op}\
         Nir::Other(index, _) => Some(Op::ALL[*index]),\n_ => None,\n}} }}\n\n\
         pub fn node(op: Op, children: Vec<Id>) -> Nir {{ match op {{\n{from_op}\
         _ => Nir::Other(op.index(), children.into()),\n}} }}\n\n\
         pub fn rewrites() -> Vec<Rewrite<Nir, Constants>> {{ vec![\n{rewrites}] }}\n"
    )
}

impl Writer<'_> {
    fn rewrites(&self, number: usize, rule: &Rule) -> String {
        // Every way to size the classes, grouped by the text that it gives.
        let mut groups: Vec<([String; 2], Vec<Vec<u8>>)> = Vec::new();
        for sizes in self.terms.classes.iter().map(|class| class.sizes.iter()).multi_cartesian_product() {
            let sides = [NodeId::ROOT, rule.replacement].map(|root| self.pattern(root, &sizes));
            match groups.iter_mut().find(|(known, _)| *known == sides) {
                Some((_, all)) => all.push(sizes),
                None => groups.push((sides, vec![sizes])),
            }
        }
        let predicates = self.subset.predicates(rule).iter().map(|predicate| predicate.write(self)).collect_vec();
        let rewrite = |(part, ([left, right], all)): (usize, &([String; 2], Vec<Vec<u8>>))| {
            let tests = self.size_tests(all).chain(predicates.iter().map(|predicate| format!("{predicate} == 1")));
            let tests = tests.collect_vec().join(" && ");
            let condition = if tests.is_empty() { tests } else { format!(" if holds(|m| {tests})") };
            format!("rewrite!(\"rule-{number}-{part}\"; {left:?} => {right:?}{condition}),\n")
        };
        groups.iter().enumerate().map(rewrite).collect()
    }

    /// The text of each class depends on its size alone, so a group is a product of sets of sizes.
    fn size_tests(&self, group: &[Vec<u8>]) -> impl Iterator<Item = String> {
        ClassId::enumerate(&self.terms.classes).filter_map(move |(index, class)| {
            let sizes: Sizes = group.iter().map(|sizes| sizes[index]).collect();
            let witness = self.witness(index).filter(|_| sizes != class.implied)?;
            Some(format!("m.size({witness:?}) & {} != 0", sizes.0))
        })
    }

    /// A variable of the search that tells the size of a class, unless the search spells that size out.
    fn witness(&self, class: ClassId) -> Option<String> {
        let mut nodes = self.terms.search().iter().filter(|node| node.class == class);
        let first = nodes.clone().next()?;
        if nodes.any(|node| node.variable().is_none_or(|index| self.is_constant[index])) {
            self.terms.classes[class].sizes.single().is_none().then(|| format!("?size{class}"))
        } else {
            first.variable().map(|index| format!("?v{index}"))
        }
    }

    fn pattern(&self, id: NodeId, sizes: &[u8]) -> String {
        let node = &self.terms.nodes[id];
        let bits = sizes[node.class];
        let size = self.witness(node.class).filter(|name| name.starts_with("?size")).unwrap_or(format!("i{bits}"));
        match &node.kind {
            NodeKind::Apply(_) => {
                let operands = node.operands().map(|operand| self.pattern(operand, sizes)).join(" ");
                format!("({} {size} {operands})", self.subset.member(self.terms, node, bits).name)
            }
            NodeKind::Constant(constant) => format!("(const {size} {})", signed(constant.at(bits), bits)),
            NodeKind::Variable { index, .. } if self.is_constant[*index] => format!("(const {size} ?v{index})"),
            NodeKind::Variable { index, .. } => format!("?v{index}"),
            NodeKind::BitSize(of) => {
                let of = sizes[self.terms.nodes[*of].class];
                format!("(const {size} {})", signed(of.into(), bits))
            }
        }
    }
}

impl Notation for Writer<'_> {
    fn size(&self, class: ClassId) -> String {
        match (self.terms.classes[class].sizes.single(), self.terms.classes[class].size) {
            (Some(bits), _) | (_, Size::Fixed(bits)) => bits.to_string(),
            _ => format!("m.size({:?})", self.witness(class).expect("the search tells each size that is not fixed")),
        }
    }

    fn constant(&self, variable: usize) -> String {
        let size = self.size(self.terms.nodes[self.terms.variables[variable].first].class);
        format!("(m.number(\"?v{variable}\") & mask({size}))")
    }

    fn truncated(&self, size: &str, number: &str) -> String {
        format!("({number} as u64 & mask({size}))")
    }

    fn apply(&self, primitive: Primitive, [from, to]: [&str; 2], operands: &[String]) -> String {
        let operands = operands.iter().map(String::as_str).pad_using(3, |_| "0").join(", ");
        format!("Primitive::{primitive:?}.apply({from}, {to}, [{operands}])")
    }
}
