//! Which opcodes a replacement may bring in, as far as the rules tell what the back end has.

use itertools::Itertools;
use rules_dsl::RuleSet;
use rules_dsl::internal::model::{NodeId, NodeKind, OptionExpr, Rule, RuleNode};

use super::opcode::{Op, Table};
use crate::listing::Listed;

/// What every shading language has.
const COMMON: &[nir_core::Op] = {
    use nir_core::Op::*;
    &[
        fadd, fsub, fmul, fdiv, ffma, flrp, frcp, fsqrt, frsq, fmin, fmax, fsat, fsign, ffloor, fceil, ftrunc, ffract,
        fexp2, flog2, fpow, flt, fge, feq, fneu, iadd, isub, imul, ineg, iabs, imin, imax, umin, umax, iand, ior, ixor,
        inot, ishl, ishr, ushr, ilt, ige, ult, uge, ieq, ine, bcsel, b2f16, b2f32, b2f64, b2i32,
    ]
};

pub struct Vocabulary<'a> {
    pub set: &'a RuleSet,
    pub table: &'a Table<'a>,
    /// The index of the pass that gets the new rules.
    pub pass: usize,
    pub options: &'a [i64],
}

impl<'a> Vocabulary<'a> {
    /// The common opcodes, those of the corpus and the file's own, less those that the options lower or leave unfused.
    pub fn ops(&self, corpus: &[impl Listed]) -> Vec<Op<'a>> {
        let is_usable = |&op: &Op<'a>| {
            let (fused, not_fused): (Vec<&Rule>, Vec<&Rule>) = self.fusions(op).partition(|rule| self.is_enabled(rule));
            !self.lowerings(op).any(|rule| self.is_enabled(rule)) && (not_fused.is_empty() || !fused.is_empty())
        };
        let common = COMMON.iter().filter_map(|&op| self.table.find(op));
        let used = corpus.iter().flat_map(|function| self.table.ops_in(function));
        common.chain(used).chain(self.table.all.iter().filter(|op| op.is_own)).unique().filter(is_usable).collect()
    }

    /// An option expression that is false wherever one of the opcodes is lowered; empty if none ever is.
    pub fn unless_lowered(&self, ops: impl Iterator<Item = Op<'a>>) -> String {
        let tests = ops.flat_map(|op| self.lowerings(op)).filter_map(|rule| rule.enabled.as_ref());
        let negations = tests.map(|test| match test.expression {
            OptionExpr::Option(_) => format!("!{}", test.text),
            _ => format!("!({})", test.text),
        });
        negations.unique().join(" && ")
    }

    fn is_enabled(&self, rule: &Rule) -> bool {
        rule.enabled.as_ref().is_none_or(|test| test.holds(self.options))
    }

    /// The rules that rewrite every instruction with the opcode. Those of later passes still get their turn.
    fn lowerings(&self, op: Op<'a>) -> impl Iterator<Item = &Rule> {
        self.set.passes[..=self.pass].iter().flat_map(|pass| &pass.rules).filter(move |rule| {
            let is_any_value = |node: &RuleNode| {
                node.conditions.is_empty() && matches!(node.kind, NodeKind::Variable { constant: false, .. })
            };
            let operands = &rule.terms.search()[1..];
            let takes_all = operands.iter().all(is_any_value) && operands.len() == rule.terms.variables.len();
            takes_all && rule.guards.is_empty() && self.applies(rule, NodeId::ROOT, op)
        })
    }

    /// The rules that make one instruction with the opcode out of several with others.
    fn fusions(&self, op: Op<'a>) -> impl Iterator<Item = &Rule> {
        self.set.rules().filter(move |rule| {
            let (terms, root) = (&rule.terms, rule.replacement);
            let is_fusion = terms.height(NodeId::ROOT) > 1 && terms.height(root) == 1;
            is_fusion && self.applies(rule, root, op) && !terms.search_ids().any(|node| self.applies(rule, node, op))
        })
    }

    fn applies(&self, rule: &Rule, node: NodeId, op: Op<'a>) -> bool {
        let members = rule.terms.nodes[node].apply().map_or(&[][..], |apply| self.set.members(&apply.operator));
        let infos = members.iter().map(|&index| &self.set.opcodes[index].info);
        infos.filter(|info| info.name == op.info.name).any(|info| info.has_signature_of(op.info))
    }
}
