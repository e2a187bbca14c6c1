//! The rules that all three can express.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use itertools::Itertools;
use rules_dsl::internal::model::{ClassId, Constant, Decorations, NodeId, NodeKind, Rule, RuleNode, Terms, Test};
use rules_dsl::{Disk, Embedded, Files, RuleSet};
use rules_runtime::Flags;
use rules_runtime::internal::{Formula, Kind, Literal, OpInfo, Primitive, Size, Term};

/// The file that declares the standard opcodes.
pub const PRELUDE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../rules/standard.rules");
const LIBRARY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../rules/library.rules");

/// The rules of the main pass on scalar integers that are on by default, and ask nothing of uses or of the analyses.
pub struct Subset {
    /// As a rule file.
    pub text: String,
    pub(crate) set: RuleSet,
}

/// A condition or guard, as a function of constants.
pub(crate) struct Predicate<'a> {
    formula: &'a Formula,
    terms: &'a Terms,
    /// The node that a condition stands on. A guard names its own.
    subject: Option<NodeId>,
}

/// How a language writes the parts of a [`Predicate`].
pub(crate) trait Notation {
    fn size(&self, class: ClassId) -> String;
    fn constant(&self, variable: usize) -> String;
    fn truncated(&self, size: &str, number: &str) -> String;
    fn apply(&self, primitive: Primitive, sizes: [&str; 2], operands: &[String]) -> String;
}

impl Subset {
    /// Reads the library, and has Cargo watch its files.
    pub fn load() -> Result<Subset> {
        let disk = Disk(Default::default());
        let prelude = check(&disk, PRELUDE, None)?;
        let library = check(&disk, LIBRARY, Some(&prelude))?;
        library.sources.files().for_each(|file| println!("cargo::rerun-if-changed={}", file.path.display()));

        let defaults = library.option_values([])?;
        let main = library.passes.iter().filter(|pass| pass.name == "main").flat_map(|pass| &pass.rules);
        let chosen = main
            .filter(|rule| rule.enabled.as_ref().is_none_or(|test| test.holds(&defaults)) && is_plain(&library, rule));
        let text: String = chosen.map(|rule| format!("{},\n", rule.always_enabled().display(&library))).collect();
        let set = check(&Embedded(&[("subset.rules", &text)]), "subset.rules", Some(&prelude))?;
        ensure!(set.rules().count() >= 200, "only {} rules can be translated", set.rules().count());
        Ok(Subset { text, set })
    }

    /// The rules, in order.
    pub fn rules(&self) -> &[Rule] {
        &self.set.passes[0].rules
    }

    /// The opcodes that the rules match or build.
    pub(crate) fn opcodes(&self) -> Vec<&OpInfo> {
        let applications = self.rules().iter().flat_map(|rule| &rule.terms.nodes).filter_map(RuleNode::apply);
        let used: BTreeSet<&usize> = applications.flat_map(|apply| self.set.members(&apply.operator)).collect();
        used.into_iter().map(|&index| &self.set.opcodes[index].info).collect()
    }

    /// The opcodes that a node stands for, at the sizes that it can have.
    pub(crate) fn members(&self, terms: &Terms, node: &RuleNode) -> Vec<&OpInfo> {
        let members = node.apply().into_iter().flat_map(|apply| self.set.members(&apply.operator));
        let fits = |info: &&OpInfo| !(info.result.sizes() & terms.classes[node.class].sizes).is_empty();
        members.map(|&index| &self.set.opcodes[index].info).filter(fits).collect()
    }

    /// The opcode that a node stands for at one size.
    pub(crate) fn member(&self, terms: &Terms, node: &RuleNode, bits: u8) -> &OpInfo {
        let fits = |info: &&OpInfo| info.result.sizes().contains(bits);
        self.members(terms, node).into_iter().find(fits).expect("the size is one of the node's")
    }

    /// All that a rule asks of its constants.
    pub(crate) fn predicates<'a>(&'a self, rule: &'a Rule) -> Vec<Predicate<'a>> {
        let terms = &rule.terms;
        let conditions = terms.search_nodes().flat_map(|(id, node)| {
            node.conditions.iter().filter_map(move |&index| match &self.set.conditions[index].test {
                Test::EveryLane(formula) => Some(Predicate { formula, terms, subject: Some(id) }),
                _ => None,
            })
        });
        let guards = rule.guards.iter().map(|guard| Predicate { formula: &guard.formula, terms, subject: None });
        conditions.chain(guards).collect()
    }
}

impl Predicate<'_> {
    /// An expression that is 1 where it holds.
    pub fn write(&self, notation: &impl Notation) -> String {
        let node = |slot: u16| &self.terms.nodes[self.subject.unwrap_or(NodeId::new(slot.into()))];
        let size = |size: Size| match size {
            Size::Fixed(bits) => bits.to_string(),
            Size::Of(slot) => notation.size(node(slot).class),
        };
        let mut steps: Vec<String> = Vec::new();
        for &term in self.formula.terms.iter() {
            steps.push(match term {
                Term::Input(slot, ..) => notation.constant(node(slot).variable().expect("an input is a variable")),
                Term::Constant(Literal::BitSize(of), own) => notation.truncated(&size(own), &size(of)),
                Term::Constant(literal, own) => {
                    notation.truncated(&size(own), &literal.at::<u64>(64, |_| 64).to_string())
                }
                Term::Apply(primitive, from, to, operands) => {
                    let operands = operands.iter().take(primitive.operands().len());
                    let operands = operands.map(|&step| steps[usize::from(step)].clone()).collect_vec();
                    notation.apply(primitive, [&size(from), &size(to)], &operands)
                }
            });
        }
        steps.swap_remove(self.formula.results[0].into())
    }
}

fn check(files: &dyn Files, path: &str, prelude: Option<&RuleSet>) -> Result<RuleSet> {
    rules_dsl::check(files, Path::new(path), prelude)?.into_result().map_err(|errors| anyhow!(errors))
}

fn is_plain(set: &RuleSet, rule: &Rule) -> bool {
    let (terms, is_constant) = (&rule.terms, set.constant_variables(&rule.terms));
    let is_scalar_integer = |&member: &usize| {
        let opcode = &set.opcodes[member];
        let mut types = opcode.info.operands.iter().chain([&opcode.info.result]);
        !opcode.is_constant && types.all(|ty| ty.kind != Kind::Float && ty.lanes.is_none())
    };
    let is_plain_node = |node: &RuleNode| {
        let is_on_constants = |&index: &usize| matches!(set.conditions[index].test, Test::EveryLane(_));
        let kind_is_plain = match &node.kind {
            NodeKind::Apply(apply) => {
                set.members(&apply.operator).iter().all(is_scalar_integer)
                    && rule.forbidden(apply) | apply.adds == Flags::NONE
            }
            NodeKind::Variable { made_as, .. } => made_as.is_none(),
            NodeKind::Constant(constant) => matches!(constant, Constant::Int(_) | Constant::Bool(_)),
            NodeKind::BitSize(_) => true,
        };
        kind_is_plain
            && node.decorations == Decorations::default()
            && node.swizzle.is_none()
            && node.conditions.iter().all(is_on_constants)
    };
    let guarded = rule.guards.iter().flat_map(|guard| terms.preorder(guard.root));
    rule.can_fire()
        && rule.requirements.is_empty()
        && terms.nodes.iter().all(is_plain_node)
        && guarded.filter_map(|id| terms.nodes[id].variable()).all(|variable| is_constant[variable])
}
