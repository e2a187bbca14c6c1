//! What becomes of a `select` rule where it matches: it wins, it loses on cost, or its value is part of another cover.

use rules_dsl::RuleSet;
use rules_dsl::internal::model::SelectBlock;
use rules_runtime::internal::Declared;
use rules_runtime::{Cover, Def, Selector, Value};
use rustc_hash::FxHashMap;

use super::reason::Reason;
use crate::backend::absorbed;
use crate::listing::{self, Listed, rule_place};

/// The rules that were built for a function.
pub struct Chosen<'a, F> {
    set: &'a RuleSet,
    block: &'a SelectBlock,
    function: &'a F,
    by_lane: FxHashMap<(Value, u8), Vec<Cover<Declared>>>,
    /// For each value, the first cover of a user that stands for it too.
    absorbers: FxHashMap<Value, Cover<Declared>>,
}

impl<'a, F: Listed> Chosen<'a, F> {
    pub fn new(
        set: &'a RuleSet,
        block: &'a SelectBlock,
        function: &'a F,
        covers: &[Cover<Declared>],
        selector: &Selector<Declared>,
    ) -> Self {
        let mut chosen =
            Chosen { set, block, function, by_lane: FxHashMap::default(), absorbers: FxHashMap::default() };
        for &cover in covers {
            chosen.by_lane.entry((cover.value, cover.lane)).or_default().push(cover);
            for value in absorbed(&block.pass.rules[cover.rule], &cover, selector) {
                chosen.absorbers.entry(value).or_insert(cover);
            }
        }
        chosen
    }

    /// What was built for a lane: by the rule if that is so, or else in its class, or else last. A lane that has no
    /// rule of its own has that of the user that absorbs it.
    pub fn winner(&self, value: Value, lane: u8, rule: usize) -> Option<Cover<Declared>> {
        let goal = self.block.pass.rules[rule].selected.as_ref().map(|selected| selected.data.goal);
        let own = self.by_lane.get(&(value, lane)).into_iter().flatten();
        own.max_by_key(|it| (it.rule == rule, it.class == goal, it.cost)).or(self.absorbers.get(&value)).copied()
    }

    /// Why a rule that matches is not built, unless it is.
    pub fn defeat(&self, own: &Cover<Declared>) -> Option<Reason> {
        let (function, winner) = (self.function, self.winner(own.value, own.lane, own.rule));
        let span = |cover: &Cover<Declared>| self.block.pass.rules[cover.rule].origin.span;
        let class = |class: u8| &self.set.targets[self.block.target].class(class).name;
        let (kind, message) = match (own.cost, winner) {
            (_, Some(winner)) if (winner.value, winner.rule) == (own.value, own.rule) => return None,
            (None, _) if let Some((value, wanted)) = own.unreachable => {
                ("class", format!("no rule brings {} into `{}`", listing::name(function, value), class(wanted)))
            }
            (None, _) => {
                let cause = "it has another use, or an effect or the start of a block stands between";
                ("sink", format!("an instruction that may trap cannot sink into its user: {cause}"))
            }
            (_, None) if function.def(own.value) == Def::Constant => {
                ("absorbed", "its users take the constant as an immediate".to_owned())
            }
            (_, None) => ("class", "nothing needs the value in the class that the rule gives".to_owned()),
            (Some(cost), Some(winner)) => {
                let (place, theirs) = (rule_place(self.set, span(&winner)), winner.cost.unwrap_or(winner.own_cost));
                match (own.class, winner.class) {
                    _ if winner.value != own.value => {
                        let user = listing::name(function, winner.value);
                        (
                            "absorbed",
                            format!("it matches at cost {cost}, but {place} covers the value as part of {user}"),
                        )
                    }
                    _ if cost > theirs => ("cost", format!("it matches and costs {cost}, against {theirs} of {place}")),
                    (Some(ours), Some(needed)) if ours != needed => {
                        let (ours, needed) = (class(ours), class(needed));
                        ("class", format!("it gives `{ours}` at cost {cost}, and the value is built in `{needed}`"))
                    }
                    _ if cost == theirs => {
                        ("tie", format!("it costs {cost} as {place} does, which matches more or comes first"))
                    }
                    _ => {
                        ("cost", format!("it costs {cost} only with operands that were paid for after {place} had won"))
                    }
                }
            }
        };
        let span = span(winner.as_ref().filter(|_| own.cost.is_some()).unwrap_or(own));
        Some(Reason { kind, message, span, detail: String::new(), value: None })
    }
}
