//! The opcodes of the tree at hand. Where one is not the standard one, it is declared with the meaning of its C.

mod compare;
mod folder;

use std::collections::BTreeMap;
use std::fmt::Write;

use rules_dsl::RuleSet;
use rules_dsl::internal::model::Operator;
use rules_runtime::internal::Primitive::{And, Or};
use rules_runtime::internal::{Kind, OpInfo, Type};

use crate::evaluate::{Helpers, Reached};
use crate::graph::{Graph, Step, Writer};
use crate::python::Opcode;

/// One opcode, or all sizes of a conversion such as `i2b`.
pub struct Family<'a> {
    pub name: &'a str,
    members: Vec<(&'a str, &'a Opcode)>,
}

/// What became of a family.
#[derive(Default)]
pub struct Definition {
    /// Its declaration up to the meaning, unless the standard one serves.
    pub signature: Option<String>,
    /// The rest of its declaration.
    pub meaning: Option<String>,
    /// How it differs from the standard opcode of the same signature.
    pub difference: Option<String>,
    /// Why its C could not be run, at some size.
    pub obstacle: Option<String>,
    /// Whether the standard declaration has a meaning, and no difference from it was found.
    is_standard: bool,
}

impl Definition {
    pub fn lacks_meaning(&self) -> bool {
        !self.is_standard && self.meaning.is_none()
    }
}

/// The terms of a member at one size.
struct Case {
    /// Holds at that size.
    test: String,
    lanes: Vec<String>,
    /// The word before each `where`, and its term.
    domains: Vec<(String, String)>,
}

impl<'a> Family<'a> {
    /// That of the opcode or conversion with this name.
    pub fn of(name: &str, opcodes: &'a BTreeMap<String, Opcode>) -> Option<Self> {
        let entry = |name: &str| opcodes.get_key_value(name).map(|(name, opcode)| (&**name, opcode));
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let conversion = || {
            let [b'b' | b'i' | b'u' | b'f', b'2', _] = stem.as_bytes() else { return None };
            let (first, opcode) = entry(&format!("{stem}32")).filter(|(_, opcode)| opcode.operands.len() == 1)?;
            let members = opcode.result.0.kind.sizes().iter().map(|bits| entry(&format!("{stem}{bits}")));
            let members: Vec<_> = members.collect::<Option<_>>()?;
            let is_alike = members.iter().all(|(_, member)| member.operand_types().eq(opcode.operand_types()));
            is_alike.then_some(Family { name: &first[..stem.len()], members })
        };
        conversion().or_else(|| entry(name).map(|(name, opcode)| Family { name, members: vec![(name, opcode)] }))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.members.iter().map(|(name, _)| *name)
    }

    fn is_conversion(&self) -> bool {
        self.members.len() > 1
    }

    pub fn define(&self, prelude: &RuleSet, helpers: Helpers<'_>) -> Definition {
        let (mut definition, mut cases, mut differing) = (Definition::default(), Vec::new(), Vec::new());
        let standard = Vec::from_iter(self.members.iter().map(|&(name, opcode)| standard_like(prelude, name, opcode)));
        for (&(name, opcode), &standard) in self.members.iter().zip(&standard) {
            for shared in opcode.sizes() {
                let mut notes = Notes::default();
                cases.push(self.case(opcode, standard, shared, helpers, &mut notes));
                differing.extend(notes.example.map(|example| (shared, format!("{name}{example}"))));
                definition.obstacle = definition.obstacle.or(notes.obstacle);
            }
        }
        definition.difference = self.describe(differing);
        let has_meaning = standard.iter().all(|info| info.is_some_and(OpInfo::has_meaning));
        if has_meaning && definition.difference.is_none() {
            return Definition { is_standard: true, ..definition };
        }
        match cases.into_iter().collect::<Reached<Vec<Case>>>() {
            Ok(cases) => definition.meaning = Some(self.meaning(&cases)),
            Err(obstacle) => definition.obstacle = Some(obstacle),
        }
        let is_unchanged = !has_meaning && definition.meaning.is_none() && standard.iter().all(Option::is_some);
        Definition { signature: (!is_unchanged).then(|| self.signature()), ..definition }
    }

    /// One example, at 32 bits if there is one.
    fn describe(&self, differing: Vec<(u8, String)>) -> Option<String> {
        let (shown, example) = differing.iter().min_by_key(|(bits, _)| bits.abs_diff(32))?;
        let mut others = Vec::from_iter(differing.iter().map(|(bits, _)| *bits).filter(|bits| bits != shown));
        others.sort_unstable();
        others.dedup();
        let others = Vec::from_iter(others.iter().map(u8::to_string)).join(", ");
        Some(match self.members[0].1.types().any(|ty| ty.bits.is_none()) {
            false => example.clone(),
            true if others.is_empty() => format!("{example}; only at size {shown}"),
            true => format!("{example}; at size {shown}, and also at {others}"),
        })
    }

    fn signature(&self) -> String {
        let opcode = self.members[0].1;
        let operands = opcode.operand_types().enumerate().map(|(index, ty)| format!("src{index}: {ty}"));
        let (word, result) = match self.is_conversion() {
            true => ("conversion", Type::new(opcode.result.0.kind, None, None)),
            false => ("opcode", opcode.result.0),
        };
        let property = if opcode.commutative { " commutative" } else { "" };
        format!("{word} {}({}) -> {result}{property}", self.name, Vec::from_iter(operands).join(", "))
    }

    /// The standard meaning stays wherever no difference is found, and so does all that it leaves undefined.
    fn case(
        &self,
        opcode: &Opcode,
        standard: Option<&OpInfo>,
        shared: u8,
        helpers: Helpers<'_>,
        notes: &mut Notes,
    ) -> Reached<Case> {
        let mut graph = Graph::default();
        let ours = standard.and_then(|info| folder::standard(&mut graph, info, shared));
        let theirs = folder::fold(&mut graph, opcode, shared, 32, helpers);
        let Some(mut ours) = ours else {
            let theirs = theirs?;
            if !opcode.expression.contains("src") {
                // A derivative is 0 in the folder, which sees only constants.
                return Err("it is no function of its operands".to_owned());
            }
            let is_defined = defined(&mut graph, &theirs);
            return self.write(&graph, opcode, shared, &theirs.lanes, &[("defined".to_owned(), is_defined)]);
        };
        match theirs {
            Err(obstacle) => notes.obstacle = Some(obstacle),
            Ok(theirs) => {
                let has_halves = opcode.types().any(|ty| ty.kind == Kind::Float && ty.bits.unwrap_or(shared) == 16);
                let in_halves =
                    has_halves.then(|| folder::fold(&mut graph, opcode, shared, 16, helpers).ok()).flatten();
                if let Some(found) = compare::difference(&graph, opcode, shared, &ours, &theirs, in_halves.as_ref()) {
                    let is_defined = defined(&mut graph, &theirs);
                    ours.is_defined = graph.apply(And, &[ours.is_defined, is_defined]);
                    notes.example = Some(found.example);
                    if found.is_of_value {
                        ours.lanes = theirs.lanes;
                    }
                }
            }
        }
        let promises = ours.promises.iter().map(|&(flag, step)| (flag.names().collect(), step));
        let domains = Vec::from_iter([("defined".to_owned(), ours.is_defined)].into_iter().chain(promises));
        self.write(&graph, opcode, shared, &ours.lanes, &domains)
    }

    fn write(
        &self,
        graph: &Graph,
        opcode: &Opcode,
        shared: u8,
        lanes: &[Step],
        domains: &[(String, Step)],
    ) -> Reached<Case> {
        let input = |index: usize, lane: Option<u8>| match lane {
            Some(lane) => format!("'src{index}.{}'", &folder::LANES[lane.into()..=lane.into()]),
            None => format!("src{index}"),
        };
        let writer = Writer::new(graph, &input, |index| opcode.operands[index].0.bits.is_none());
        let result = opcode.result.0;
        let lane = |&step: &Step| match result.bits.is_none() || self.is_conversion() {
            true => writer.any_size(step, result.kind, !self.is_conversion()),
            false => writer.sized(step, result.kind),
        };
        let domain = |(word, step): &(String, Step)| Ok((word.clone(), writer.sized(*step, Kind::Bool)?));
        let has_size = |name: &str, bits: u8| format!("('$eq', bit_size({name}), '{bits}@32')");
        let unsized_operand = opcode.operand_types().position(|ty| ty.bits.is_none());
        let mut test = has_size(&unsized_operand.map_or("result".to_owned(), |index| input(index, None)), shared);
        if let Some(bits) = result.bits.filter(|_| self.is_conversion()) {
            test = format!("('$and', {test}, {})", has_size("result", bits));
        }
        let (lanes, domains) = (lanes.iter().map(lane), domains.iter().map(domain));
        Ok(Case { test, lanes: lanes.collect::<Reached<_>>()?, domains: domains.collect::<Reached<_>>()? })
    }

    fn meaning(&self, cases: &[Case]) -> String {
        let lanes = Vec::from_iter((0..cases[0].lanes.len()).map(|lane| by_size(cases, |case| &case.lanes[lane])));
        let mut text =
            if let [only] = &lanes[..] { format!(" = {only}") } else { format!(" = [{}]", lanes.join(", ")) };
        for (index, (word, _)) in cases[0].domains.iter().enumerate() {
            let test = by_size(cases, |case| &case.domains[index].1);
            if test != "True" {
                write!(text, " {word} where {test}").expect("a string takes any text");
            }
        }
        text
    }
}

/// What a case has to report.
#[derive(Default)]
struct Notes {
    example: Option<String>,
    obstacle: Option<String>,
}

fn defined(graph: &mut Graph, folded: &folder::Folded) -> Step {
    let is_not = graph.apply(Or, &[folded.is_poison, folded.is_undefined]);
    graph.not(is_not)
}

/// The standard opcode with this name and signature.
fn standard_like<'a>(prelude: &'a RuleSet, name: &str, opcode: &Opcode) -> Option<&'a OpInfo> {
    let Operator::Opcode(index) = prelude.operator(name)? else { return None };
    let (info, shape) = (&prelude.opcodes[index].info, |ty: Type| (ty.kind, ty.bits, ty.lanes));
    (info.types().map(shape).eq(opcode.types().map(shape)) && info.commutative == opcode.commutative).then_some(info)
}

/// A term that is each case's at its size. The commonest needs no test.
fn by_size(cases: &[Case], term: impl Fn(&Case) -> &String) -> String {
    let mut groups: Vec<(&String, Vec<&str>)> = Vec::new();
    for case in cases {
        match groups.iter_mut().find(|(known, _)| *known == term(case)) {
            Some((_, tests)) => tests.push(&case.test),
            None => groups.push((term(case), vec![&case.test])),
        }
    }
    groups.sort_by_key(|(_, tests)| std::cmp::Reverse(tests.len()));
    groups[1..].iter().fold(groups[0].0.clone(), |otherwise, (term, tests)| {
        let test = tests[1..].iter().fold(tests[0].to_owned(), |any, test| format!("('$or', {any}, {test})"));
        format!("('$select', {test}, {term}, {otherwise})")
    })
}
