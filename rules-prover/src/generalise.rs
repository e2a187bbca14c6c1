//! From a rule with particular constants and sizes to the most general one that can be proved.

use rules_dsl::RuleSet;
use rules_dsl::internal::model::{NodeId, NodeKind, Rule, Test};
use rules_runtime::Flags;

use crate::guard::{Binding, Filter, bound, guarded, spell};
use crate::instance::instances;
use crate::variants::variants;
use crate::{Prover, Verdict};

/// The most literals of a search that become constants at once, and the most ways to compute the replacement's from them.
const MOST_LITERALS: usize = 3;
const WAYS: usize = 12;
/// A larger rule is left as it is.
const MOST_NODES: usize = 64;

/// How a literal of the replacement may follow from a constant `X`, or from two. `N` is the size of the first variable.
const OF_ONE: [&str; 20] = [
    "X",
    "find_lsb(X)",
    "ineg(X)",
    "inot(X)",
    "iadd(X, -1)",
    "iadd(X, 1)",
    "isub(N, X)",
    "ishl(1, X)",
    "ushr(-1, X)",
    "ishl(-1, X)",
    "iadd(ishl(1, X), -1)",
    "ufind_msb(X)",
    "bit_count(X)",
    "find_lsb(iadd(X, -1))",
    "iabs(X)",
    "udiv(X, 8)",
    "fneg(X)",
    "fabs(X)",
    "frcp(X)",
    "fmul(X, X)",
];
const OF_TWO: [&str; 19] = [
    "iadd(X, Y)",
    "isub(X, Y)",
    "imul(X, Y)",
    "iand(X, Y)",
    "ior(X, Y)",
    "ixor(X, Y)",
    "ishl(X, Y)",
    "ushr(X, Y)",
    "udiv(X, Y)",
    "umin(X, Y)",
    "umax(X, Y)",
    "imin(X, Y)",
    "imax(X, Y)",
    "fadd(X, Y)",
    "fsub(X, Y)",
    "fmul(X, Y)",
    "fdiv(X, Y)",
    "fmin(X, Y)",
    "fmax(X, Y)",
];

/// A set of one rule.
struct Draft(RuleSet);

impl Draft {
    fn rule(&self) -> &Rule {
        &self.0.passes[0].rules[0]
    }

    fn word(&self, node: NodeId) -> String {
        self.rule().display_node(&self.0, node).to_string()
    }

    /// Names that the rule does not have.
    fn fresh_names(&self) -> impl Iterator<Item = String> {
        let terms = &self.rule().terms;
        let is_taken = |name: &String| NodeId::enumerate(&terms.nodes).any(|(id, _)| terms.name_of(id) == name);
        ('b'..='z').chain('A'..='Z').map(String::from).filter(move |name| !is_taken(name))
    }

    /// Its text, where some nodes are written otherwise.
    fn with(&self, words: &[(NodeId, String)]) -> String {
        self.rule()
            .text(&self.0, &|node| words.iter().find(|(own, _)| *own == node).map(|(_, word)| word.clone()))
            .to_string()
    }

    fn edited(&self, edit: impl FnOnce(&mut Rule)) -> String {
        let mut rule = self.rule().clone();
        edit(&mut rule);
        rule.display(&self.0).to_string()
    }

    fn without_sizes(&self) -> String {
        self.edited(|rule| rule.terms.nodes.iter_mut().for_each(|node| node.bits = None))
    }

    /// The rules that each ask one thing less.
    fn widenings(&self) -> Vec<String> {
        let (rule, name) = (self.rule(), self.fresh_names().next().unwrap_or_default());
        let (terms, mut found) = (&rule.terms, vec![self.without_sizes()]);
        for (id, node) in terms.search_nodes() {
            let word = self.word(id);
            let equals = NodeId::enumerate(&terms.nodes).filter(|(other, _)| self.word(*other) == word);
            match node.kind {
                NodeKind::Apply(_) if id != NodeId::ROOT => {
                    found.push(self.with(&Vec::from_iter(equals.map(|(other, _)| (other, name.clone())))))
                }
                NodeKind::Variable { index, .. } if terms.variables[index].first != id => {
                    found.push(self.with(&[(id, name.clone())]))
                }
                _ => {}
            }
            if let NodeKind::Variable { index, constant: true, made_as } = node.kind
                && !self.is_folded(index)
            {
                found.push(
                    self.edited(|rule| {
                        rule.terms.nodes[id].kind = NodeKind::Variable { index, constant: false, made_as }
                    }),
                );
            }
            found.push(self.edited(|rule| rule.terms.nodes[id].bits = None));
            // One that is written in Rust may be there to steer the rule.
            let conditions = node
                .conditions
                .iter()
                .enumerate()
                .filter(|(_, at)| !matches!(self.0.conditions[**at].test, Test::Extern(_)));
            found.extend(
                conditions.map(|(place, _)| self.edited(|rule| _ = rule.terms.nodes[id].conditions.remove(place))),
            );
            for flag in [Flags::KEEP_SZ, Flags::KEEP_NAN, Flags::KEEP_INF] {
                found.push(self.edited(|rule| {
                    if let NodeKind::Apply(apply) = &mut rule.terms.nodes[id].kind {
                        apply.waives = apply.waives.without(flag)
                    }
                }));
            }
        }
        // An inexact rule holds without the guards that keep its error small.
        found.extend(
            (0..rule.guards.len())
                .filter(|_| !rule.inexact)
                .map(|place| self.edited(|rule| _ = rule.guards.remove(place))),
        );
        found.push(self.edited(|rule| (rule.inexact, rule.rounding) = (false, None)));
        let own = self.edited(|_| ());
        found.retain(|text| *text != own);
        found
    }

    /// Whether a guard reads a constant, or the replacement computes on it what would otherwise be an instruction.
    fn is_folded(&self, variable: usize) -> bool {
        let terms = &self.rule().terms;
        let is_constant = |index: usize| {
            matches!(terms.nodes[terms.variables[index].first].kind, NodeKind::Variable { constant: true, .. })
        };
        let folds =
            |user: NodeId| terms.preorder(user).filter_map(|node| terms.nodes[node].variable()).all(is_constant);
        let built = Vec::from_iter(terms.preorder(self.rule().replacement));
        let mut uses = NodeId::enumerate(&terms.nodes)
            .filter(|(id, node)| node.variable() == Some(variable) && !terms.is_searched(*id));
        uses.any(|(id, node)| !built.contains(&id) || node.user.is_some_and(folds))
    }
}

struct Search<'a> {
    prover: &'a Prover,
    declarations: RuleSet,
}

impl Prover {
    /// The text of the most general rule that is found and proved, of which `rule` is a special case.
    ///
    /// The error is the verdict of a rule that is itself neither `proved` nor `inexact`.
    pub fn generalise(&self, set: &RuleSet, rule: &Rule) -> Result<String, Verdict> {
        let verdict = self.prove(set, rule);
        if !matches!(verdict, Verdict::Proved | Verdict::Inexact) {
            return Err(verdict);
        }
        let (search, text) = (Search { prover: self, declarations: set.declarations() }, rule.display(set).to_string());
        let Some(draft) = search.draft(text.clone()).filter(|_| rule.terms.nodes.len() <= MOST_NODES) else {
            return Ok(text);
        };
        let draft = search.widened(draft);
        Ok(search.with_constants(&draft).map_or(draft, |general| search.widened(general)).edited(|_| ()))
    }
}

impl Search<'_> {
    fn draft(&self, text: String) -> Option<Draft> {
        variants(&self.declarations, [text]).ok().filter(|(_, places)| !places.is_empty()).map(|(set, _)| Draft(set))
    }

    fn holds(&self, draft: &Draft) -> bool {
        matches!(self.prover.glance(&draft.0, draft.rule()), Verdict::Proved | Verdict::Inexact)
    }

    fn widened(&self, mut draft: Draft) -> Draft {
        while let Some(wider) =
            draft.widenings().into_iter().filter_map(|text| self.draft(text)).find(|it| self.holds(it))
        {
            draft = wider;
        }
        draft
    }

    /// The rule with `#` variables for as many of the search's literals as can be.
    fn with_constants(&self, draft: &Draft) -> Option<Draft> {
        let (terms, instance) = (&draft.rule().terms, instances(&draft.0, draft.rule(), 256).0.into_iter().next()?);
        let literal = |id: NodeId| {
            let (NodeKind::Constant(constant), bits) = (&terms.nodes[id].kind, instance.sizes[terms.nodes[id].class])
            else {
                return None;
            };
            (bits > 1).then(|| (bits, constant.word_at::<u128>(bits)))
        };
        let mut values = Vec::new();
        terms
            .preorder(NodeId::ROOT)
            .filter_map(literal)
            .for_each(|value| values.extend((!values.contains(&value)).then_some(value)));
        let all = Vec::from_iter(
            draft.fresh_names().zip(values).take(MOST_LITERALS).map(|(name, (bits, value))| (name, bits, value)),
        );
        let mut subsets = Vec::from_iter(1..1_u32 << all.len());
        subsets.sort_by_key(|subset| subset.count_zeros());
        subsets
            .into_iter()
            .find_map(|subset| {
                let bindings = Vec::from_iter(
                    all.iter().enumerate().filter(|(at, _)| subset >> at & 1 == 1).map(|(_, it)| it.clone()),
                );
                let named = terms.search_ids().filter_map(|id| {
                    let (name, ..) = bindings.iter().find(|&&(_, bits, value)| literal(id) == Some((bits, value)))?;
                    Some((
                        id,
                        format!("'#{name}{}'", terms.nodes[id].bits.map(|bits| format!("@{bits}")).unwrap_or_default()),
                    ))
                });
                let mut ways = vec![Vec::from_iter(named)];
                let open = self.draft(draft.with(&ways[0]))?;
                for (id, value) in terms.preorder(draft.rule().replacement).filter_map(|id| Some((id, literal(id)?))) {
                    let words = self.terms_for(&open, &bindings, value).into_iter().chain([draft.word(id)]);
                    ways = words
                        .flat_map(|word| ways.iter().map(move |way| [&way[..], &[(id, word.clone())]].concat()))
                        .collect();
                    ways.truncate(4 * WAYS);
                }
                let drafts = Vec::from_iter(ways.iter().filter_map(|way| self.draft(draft.with(way))).take(WAYS));
                let for_all_sizes = Vec::from_iter(drafts.iter().filter_map(|it| self.draft(it.without_sizes())));
                [for_all_sizes, drafts].into_iter().find_map(|drafts| {
                    drafts
                        .into_iter()
                        .rev()
                        .filter_map(|it| self.with_guards(it, &bindings))
                        .max_by_key(|(admitted, _)| *admitted)
                })
            })
            .map(|(_, draft)| draft)
    }

    /// The terms over the bound constants that have this size and value.
    fn terms_for(&self, open: &Draft, bindings: &[Binding], (bits, value): (u8, u128)) -> Vec<String> {
        let Some((instance, assignment)) = bound(&open.0, open.rule(), bindings) else { return Vec::new() };
        let size = format!("bit_size({})", open.rule().terms.variables[0].name);
        let pairs = bindings.iter().flat_map(|x| bindings.iter().map(move |y| (&x.0, &y.0)));
        let terms = Vec::from_iter(pairs.flat_map(|(x, y)| {
            let size = &size;
            (if x == y { &OF_ONE[..] } else { &OF_TWO[..] })
                .iter()
                .map(move |template| spell(template, [x, y, size], true))
        }));
        let resized = |term: &String| format!("('u2u', {term})");
        // A term that takes its size from its place cannot be converted, and any other must be, to meet a sized literal.
        let both = terms.iter().flat_map(|term| [term.clone(), resized(term)]);
        let tests = Vec::from_iter(both.map(|term| format!("('$eq', {term}, '{value:#x}@{bits}')")));
        let passed = Filter::each(&self.declarations, &instance, &tests)
            .into_iter()
            .filter(|(_, filter)| filter.admits(&assignment));
        let mut found =
            Vec::from_iter(passed.filter_map(|(test, _)| Some(&terms[tests.iter().position(|it| *it == test)? / 2])));
        found.dedup();
        found.iter().map(|&term| term.clone()).chain(found.iter().copied().map(resized)).collect()
    }

    /// The rule with the guards that it needs, and how many samples those let through.
    fn with_guards(&self, draft: Draft, bindings: &[Binding]) -> Option<(usize, Draft)> {
        let (instance, assignment) = bound(&draft.0, draft.rule(), bindings)?;
        if self.holds(&draft) {
            return Some((usize::MAX, draft));
        }
        let remedy = self
            .prover
            .find_guard(&self.declarations, &instance, Some((bindings, &assignment)))
            .filter(|it| it.is_proved)?;
        let general = self.draft(guarded(&draft.0, draft.rule(), &remedy.guards))?;
        bindings.iter().all(|binding| self.admits_others(&general, binding)).then_some((remedy.admitted, general))
    }

    /// Whether a constant may have another value than in the example. Guards that only spell that value are no gain.
    fn admits_others(&self, draft: &Draft, (name, bits, value): &Binding) -> bool {
        let differs = format!("('ine', ('i2i64', {name}), {})", crate::bits::signed(*value, *bits));
        self.draft(guarded(&draft.0, draft.rule(), &[differs])).is_none_or(|others| self.holds(&others))
    }
}
