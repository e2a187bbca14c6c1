//! Judging a rule at all of its instances, and finding what would make a wrong one right.

use std::ops::ControlFlow::{self, Break, Continue};

use rules_dsl::RuleSet;
use rules_dsl::internal::model::{ClassId, FloatMode, NodeId, Rule};
use rules_dsl::internal::{Instance, float_modes};
use rules_runtime::Flags;
use rules_runtime::internal::Kind;

use crate::claim::{Relaxation, has_real_reading};
use crate::instance::instances;
use crate::modes;
use crate::solver::Session;
use crate::trial::{Seen, Trial};
use crate::verdict::{Doubt, Finding, Liberty, LibertyRemedy, SizeRemedy};

/// The most instances of one rule.
const INSTANCES: usize = 4096;
/// How many primitives are evaluated in the tests of all instances before a proof, and of one that has no proof.
const FIRST_TESTS: usize = 200_000;
const LONG_TESTS: usize = 4_000_000;
/// After one instance has no proof, the others are only searched for a counterexample, with this part of the budget.
const SEARCH_SHARE: u64 = 16;
/// The part of the budget that a remedy gets.
const REMEDY_SHARE: u64 = 8;

#[derive(Clone, Copy)]
pub struct Judge<'a> {
    pub set: &'a RuleSet,
    pub rule: &'a Rule,
    pub solver: Option<&'a Session<'a>>,
    /// The solver's resources for each lane of each instance.
    pub budget: u64,
}

#[derive(Clone)]
struct Case<'a> {
    instance: Instance<'a>,
    mode: FloatMode,
}

/// Each instance in each of the modes that it can tell apart, or without any in the default one. The plainest come first.
fn cases<'a>(instances: Vec<Instance<'a>>, modes: &[FloatMode]) -> Vec<Case<'a>> {
    let mut all = Vec::new();
    for instance in instances {
        let (seen, mut own) =
            (modes::that_matter(&instance), Vec::from_iter(modes.is_empty().then(FloatMode::default)));
        for mode in modes {
            let mode =
                FloatMode { flushed: mode.flushed & seen.flushed, toward_zero: mode.toward_zero & seen.toward_zero };
            own.extend((!own.contains(&mode)).then_some(mode));
        }
        all.extend(own.into_iter().map(|mode| Case { instance: instance.clone(), mode }));
    }
    all.sort_by_key(|Case { mode, .. }| mode.flushed.0.count_ones() + mode.toward_zero.0.count_ones());
    all
}

fn first_work(instances: &[Case<'_>]) -> usize {
    FIRST_TESTS / instances.len().clamp(4, 40)
}

impl Judge<'_> {
    pub fn judge(self, seeks_remedies: bool) -> Finding {
        let (all, is_complete) = instances(self.set, self.rule, INSTANCES);
        let (relaxation, modes) = (Relaxation::of(self.set, self.rule), float_modes(self.set, self.rule));
        let all = cases(all, if relaxation.over_reals { &[] } else { &modes });
        if !is_complete {
            let tested = Judge { solver: None, budget: 0, ..self }.at(&all, relaxation);
            return if matches!(tested, Finding::Fails { .. }) { tested } else { Finding::Open(Doubt::TooLarge) };
        }
        let mut finding = self.at(&all, relaxation);
        if let Finding::Fails { size, liberty, mode, .. } = &mut finding
            && seeks_remedies
        {
            let brief = Judge { budget: self.budget / REMEDY_SHARE, ..self };
            *size = brief.size_remedy(&all, relaxation);
            *liberty = if relaxation.over_reals && self.rule.rounding.is_none() {
                None
            } else {
                brief.liberty_remedy(&all, relaxation, *mode == [0, 0])
            };
        }
        finding
    }

    /// A counterexample, if a few tests find one.
    pub fn test(self) -> Option<Finding> {
        self.first_tests(&cases(instances(self.set, self.rule, INSTANCES).0, &[]), Relaxation::of(self.set, self.rule))
            .break_value()
    }

    /// Tests are quick, so all instances have them before the solver sees any.
    fn first_tests(self, instances: &[Case<'_>], relaxation: Relaxation) -> ControlFlow<Finding, Vec<Seen>> {
        let mut seen = Vec::new();
        for &Case { ref instance, mode } in instances {
            let mut trial = Trial::new(instance, Relaxation { mode, ..relaxation }, self.solver)
                .map_or_else(|doubt| Break(Finding::Open(doubt)), Continue)?;
            trial.test(first_work(instances)).map_or(Continue(()), Break)?;
            seen.push(trial.seen);
        }
        Continue(seen)
    }

    fn at(self, instances: &[Case<'_>], relaxation: Relaxation) -> Finding {
        let seen = match self.first_tests(instances, relaxation) {
            Continue(seen) => seen,
            Break(finding) => return finding,
        };
        // No rule is proved by trying all inputs of one instance, if another has too many.
        let is_narrow = |case: &Case<'_>| {
            self.rule.terms.nodes.iter().all(|node| node.variable().is_none() || case.instance.sizes[node.class] <= 32)
        };
        let is_thorough = self.budget >= crate::BUDGET && instances.iter().all(is_narrow);
        let (mut finding, mut unproved) = (Finding::Vacuous, 0);
        for (&Case { ref instance, mode }, seen) in instances.iter().zip(seen) {
            let mut trial = Trial::new(instance, Relaxation { mode, ..relaxation }, self.solver)
                .expect("it was built for the first tests");
            trial.seen = seen;
            let tested = if trial.has_choices() { trial.test(first_work(instances)) } else { None };
            match tested.unwrap_or_else(|| {
                trial.prove(self.budget / (SEARCH_SHARE * unproved).max(1), is_thorough && unproved == 0)
            }) {
                fails @ Finding::Fails { .. } => return fails,
                Finding::Holds if finding == Finding::Vacuous => finding = Finding::Holds,
                Finding::Holds | Finding::Vacuous => {}
                Finding::Open(doubt) => {
                    unproved += 1;
                    if let Some(fails) = trial.test(LONG_TESTS / unproved as usize) {
                        return fails;
                    }
                    if unproved == 1 || doubt.is_passing() {
                        finding = Finding::Open(doubt);
                    }
                }
            }
        }
        finding
    }

    /// Whether the rule is proved there, if it seems to hold.
    fn seems_right(self, instances: &[Case<'_>], relaxation: Relaxation) -> Option<bool> {
        match self.at(instances, relaxation) {
            Finding::Holds => Some(true),
            Finding::Open(Doubt::TooLarge | Doubt::Rounding | Doubt::Choices | Doubt::GuardRounds)
            | Finding::Vacuous
            | Finding::Fails { .. } => None,
            Finding::Open(_) => Some(false),
        }
    }

    fn size_remedy(self, all: &[Case<'_>], relaxation: Relaxation) -> Option<SizeRemedy> {
        let mut classes =
            ClassId::enumerate(&self.rule.terms.classes).filter(|(_, class)| class.sizes.single().is_none());
        classes.find_map(|(index, class)| {
            let at_size = |bits: u8| {
                let some: Vec<_> = all.iter().filter(|case| case.instance.sizes[index] == bits).cloned().collect();
                Some((bits, self.seems_right(&some, relaxation)?))
            };
            let (sizes, proofs): (Vec<u8>, Vec<bool>) = class.sizes.iter().filter_map(at_size).unzip();
            // Nearly anything is right of single bits, and no author of a rule about numbers means those.
            let is_remedy = sizes.iter().any(|&bits| bits > 1) && sizes.len() < class.sizes.iter().count();
            is_remedy.then(|| SizeRemedy { node: class.first.index(), sizes, is_proved: !proofs.contains(&false) })
        })
    }

    fn liberty_remedy(self, all: &[Case<'_>], own: Relaxation, fails_by_default: bool) -> Option<LibertyRemedy> {
        use Liberty::*;
        let signatures =
            self.rule.terms.nodes.iter().filter_map(|node| Some(self.set.signature(node.apply()?.operator)));
        signatures
            .flat_map(|signature| [signature.operands, &[signature.result]].concat())
            .find(|ty| ty.kind == Kind::Float)?;
        let sets: [&[Liberty]; 7] = [
            &[SignOfZero],
            &[Nan],
            &[Infinity],
            &[SignOfZero, Nan],
            &[SignOfZero, Infinity],
            &[Nan, Infinity],
            &[SignOfZero, Nan, Infinity],
        ];
        let is_nested = self.rule.terms.height(NodeId::ROOT) > 1;
        let placed = sets
            .into_iter()
            .flat_map(|set| [(set, false), (set, true)])
            .filter(|&(_, everywhere)| is_nested || !everywhere);
        // Over the reals no mode matters, but `~` is no remedy for a subnormal that is left unflushed.
        let plain = Vec::from_iter(all.iter().filter(|case| case.mode == FloatMode::default()).cloned());
        let may_round = has_real_reading(self.set, self.rule) && !own.over_reals && fails_by_default;
        placed.chain(may_round.then_some((&[Rounding][..], false))).find_map(|(liberties, everywhere)| {
            let added = liberties.iter().map(|liberty| liberty.row().2).collect::<Flags>();
            let is_proved = self.seems_right(
                if liberties == [Rounding] { &plain } else { all },
                Relaxation { added, everywhere, over_reals: own.over_reals || liberties == [Rounding], ..own },
            )?;
            Some(LibertyRemedy { liberties: liberties.to_vec(), everywhere, is_proved })
        })
    }
}
