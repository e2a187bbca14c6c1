//! Two nodes with some of what is below them, as a rule for the prover.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Mutex, PoisonError};

use itertools::Itertools;
use rules_dsl::{Embedded, RuleSet};
use rules_prover::{Prover, Verdict};
use rules_runtime::Flags;
use rules_runtime::internal::{Kind as TypeKind, OpInfo, Primitive, Role, Term};

use super::graph::{Graph, Id, Kind};

/// The most instructions of a window, and the most words of its rule, where shared ones are written out each time.
const INSTRUCTIONS: usize = 48;
const WORDS: usize = 600;
/// More work seldom proves a window of more instructions than this.
const SMALL: usize = 8;
/// How often a window that is too small to show why a rewrite is right gets the instructions below it.
const WIDENINGS: usize = 5;

/// Checks functions over the opcodes of one rule set, which has the standard prelude. Threads may share one.
pub struct Verifier<'a> {
    declarations: RuleSet,
    prover: &'a Prover,
    /// By the text of the rule. Shaders repeat themselves.
    verdicts: Mutex<HashMap<String, Result<Verdict, String>>>,
}

pub enum Proof {
    Found,
    /// It holds only by the liberties of instructions that lack `keep_` flags.
    FoundWithLiberties,
    Open(String),
    /// The solver could not tell.
    GaveUp(String),
    /// With these values of free nodes, the two give these results.
    Fails(Vec<(Id, u64)>, [String; 2]),
}

pub struct Window {
    pub old: Id,
    pub new: Id,
    /// The instructions that are written out. All else is a variable or a literal.
    pub inside: BTreeSet<Id>,
}

impl Window {
    /// From two nodes down to what they share.
    pub fn between(graph: &Graph, old: Id, new: Id) -> Window {
        // For each node, a bit for each of the two that reads it. The latest cannot gain another.
        let (mut frontier, mut inside) = (BTreeMap::from([(old, 1)]), Vec::new());
        *frontier.entry(new).or_default() |= 2;
        let mut needed = 0;
        while let Some((id, sides)) = frontier.pop_last().filter(|_| inside.len() < INSTRUCTIONS) {
            let node = &graph.nodes[id.0];
            if sides == 3 && !matches!(node.kind, Kind::Constant(_)) {
                needed = inside.len();
            } else if graph.info(node).is_some() && (sides == 1 || !graph.loosely_matched.contains(&id)) {
                inside.push(id);
                node.operands.iter().for_each(|&operand| *frontier.entry(operand).or_default() |= sides);
            }
        }
        // Below the last value that both read, only one side goes on.
        let roots = [old, new].into_iter().filter(|root| inside.contains(root));
        Window { old, new, inside: roots.chain(inside[..needed].iter().copied()).collect() }
    }

    /// Adds the instructions that are variables. Returns whether there were any, and room for them.
    fn widen(&mut self, graph: &Graph) -> bool {
        let read = self.inside.iter().flat_map(|id| &graph.nodes[id.0].operands).chain([&self.old, &self.new]);
        let can_open = |id: &Id| graph.info(&graph.nodes[id.0]).is_some() && !graph.loosely_matched.contains(id);
        let more = BTreeSet::from_iter(read.copied().filter(|id| !self.inside.contains(id) && can_open(id)));
        self.inside.extend(&more);
        !more.is_empty() && self.inside.len() <= INSTRUCTIONS
    }
}

struct Writer<'a> {
    graph: &'a Graph,
    window: &'a Window,
    variables: Vec<Id>,
    /// The instructions of the replacement. The search takes no liberty with those, as both sides have their one result.
    built: BTreeSet<Id>,
    has_marks: bool,
    words: usize,
}

impl Writer<'_> {
    fn rule(&mut self) -> Option<String> {
        let replacement = self.term(self.window.new, false)?;
        let (read, bits) = (self.variables.len(), self.graph.nodes[self.window.old.0].bits);
        let mut search = self.term(self.window.old, true)?;
        // A search binds every variable, and starts with an opcode that has no swizzle.
        let unbound = Vec::from_iter((0..read).map(|index| self.variable(index)).filter(|name| !search.contains(name)));
        for name in unbound {
            search = format!("('bcsel', True, {search}, ('u2u{bits}', {name}))");
        }
        if !search.starts_with('(') || search.split(',').next().is_some_and(|head| head.contains('.')) {
            search = format!("('mov', {search})");
        }
        Some(format!("{search}, {replacement}"))
    }

    fn variable(&self, index: usize) -> String {
        format!("'v{index}@{}'", self.graph.nodes[self.variables[index].0].bits)
    }

    fn term(&mut self, id: Id, is_search: bool) -> Option<String> {
        self.words = self.words.checked_sub(1)?;
        let (graph, node) = (self.graph, &self.graph.nodes[id.0]);
        let (&Kind::Op(_, lane, promises), Some(info)) =
            (&node.kind, graph.info(node).filter(|_| self.window.inside.contains(&id)))
        else {
            if let Kind::Constant(value) = node.kind {
                return Some(format!("'{value:#x}@{}'", node.bits));
            }
            self.variables.extend((!self.variables.contains(&id)).then_some(id));
            return Some(self.variable(self.variables.iter().position(|&known| known == id)?));
        };
        self.built.extend((!is_search).then_some(id));
        let has_floats = info.role == Role::Select || info.types().any(|ty| ty.kind == TypeKind::Float);
        let waived =
            if self.has_marks && has_floats && !self.built.contains(&id) { !graph.demands[id.0] } else { Flags::NONE };
        let waivers = [(Flags::KEEP_SZ, "nsz"), (Flags::KEEP_NAN, "nnan"), (Flags::KEEP_INF, "ninf")]
            .map(|(flag, mark)| (waived.contains(flag), mark));
        let promised = [(Flags::NSW, ["nsw", "no_signed_wrap"]), (Flags::NUW, ["nuw", "no_unsigned_wrap"])];
        let promised = promised.map(|(flag, marks)| (promises.contains(flag), marks[usize::from(is_search)]));
        let marks = waivers.into_iter().chain(promised).filter(|&(has, _)| has).map(|(_, mark)| mark).join(",");
        let marks = if marks.is_empty() { marks } else { format!("({marks})") };
        let swizzle =
            if info.result.is_vector() { format!(".{}", rules_runtime::Swizzle::new(&[lane])) } else { String::new() };
        let mut text = format!("('{}@{}{marks}{swizzle}'", info.spelling(), node.bits);
        for lanes in node.each_operand(info) {
            let terms = lanes.iter().map(|&lane| self.term(lane, is_search)).collect::<Option<Vec<_>>>()?.join(", ");
            text += &if lanes.len() == 1 { format!(", {terms}") } else { format!(", ('vec{}', {terms})", lanes.len()) };
        }
        Some(text + ")")
    }
}

impl<'a> Verifier<'a> {
    /// For functions over the opcodes of `set`.
    pub fn new(set: &RuleSet, prover: &'a Prover) -> Verifier<'a> {
        let mut declarations = set.declarations();
        // A function's floats are IEEE 754's, whatever modes the rules must also hold in.
        declarations.modes.clear();
        Verifier { declarations, prover, verdicts: Mutex::default() }
    }

    /// The opcode that negates a float, if the set has one.
    pub(super) fn negation(&self) -> Option<&OpInfo> {
        let opcodes = self.declarations.opcodes.iter().filter(|it| !it.is_constant).map(|it| &it.info);
        opcodes.filter(|info| info.result.bits.is_none() && info.domains.is_empty()).find(|info| {
            let terms = info.meaning.as_ref().map(|meaning| &*meaning.terms);
            matches!(terms, Some([Term::Input(..), Term::Apply(Primitive::FloatNeg, ..)]))
        })
    }

    /// `is_final` tells that no larger window will be tried if this fails, so that it is worth the solver's full effort.
    pub(super) fn prove(&self, graph: &Graph, mut window: Window, is_final: bool) -> Proof {
        let mut outcome = if window.old == window.new {
            return Proof::Found;
        } else {
            Proof::Open("the change is too large".to_owned())
        };
        for _ in 0..=WIDENINGS {
            let mut tried = String::new();
            for has_marks in [false, true] {
                let mut writer = Writer {
                    graph,
                    window: &window,
                    variables: Vec::new(),
                    built: BTreeSet::new(),
                    has_marks,
                    words: WORDS,
                };
                let Some(rule) = writer.rule() else { return outcome };
                if std::mem::replace(&mut tried, rule.clone()) == rule {
                    break;
                }
                let effort = if is_final && window.inside.len() <= SMALL { "" } else { ", allow 'tested'" };
                outcome = match self.verdict(format!("({rule}{effort}),")) {
                    Ok(Verdict::Proved) => return if has_marks { Proof::FoundWithLiberties } else { Proof::Found },
                    Ok(Verdict::Refuted(refutation))
                        if writer.variables.iter().all(|id| graph.nodes[id.0].is_free()) =>
                    {
                        let input = |(name, value): &(String, rules_prover::Value)| {
                            Some((writer.variables[name[1..].parse::<usize>().ok()?], value.lanes[0]? as u64))
                        };
                        Proof::Fails(
                            refutation.inputs.iter().filter_map(input).collect(),
                            [refutation.search.hex(), refutation.replacement.hex()],
                        )
                    }
                    Ok(Verdict::Refuted(_)) => {
                        Proof::Open("it would differ on some values of what it reads, which may never occur".to_owned())
                    }
                    Ok(Verdict::Tested(doubt)) if has_marks || !rule.contains("'f") => {
                        return Proof::GaveUp(doubt.to_string());
                    }
                    Ok(Verdict::Tested(doubt)) => Proof::GaveUp(doubt.to_string()),
                    Ok(Verdict::Unknown(name)) => return Proof::Open(format!("`{name}` has no meaning")),
                    Ok(other) => return Proof::Open(format!("the prover finds it {}", other.name())),
                    Err(error) => return Proof::Open(error),
                };
            }
            if !window.widen(graph) {
                break;
            }
        }
        outcome
    }

    fn verdict(&self, rule: String) -> Result<Verdict, String> {
        let verdicts = || self.verdicts.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = verdicts().get(&rule) {
            return known.clone();
        }
        let checked =
            rules_dsl::check(&Embedded(&[("window.rules", &rule)]), "window.rules".as_ref(), Some(&self.declarations));
        let verdict = checked.map_err(|error| error.to_string()).and_then(|checked| match checked.set.rules().next() {
            Some(own) => Ok(self.prover.decide(&checked.set, own)),
            None => Err(format!(
                "it cannot be written as a rule: {}",
                checked.errors().map(|error| &error.message).join("; ")
            )),
        });
        verdicts().insert(rule, verdict.clone());
        verdict
    }
}
