//! The guards that are tried, the plainest first.

use rules_dsl::internal::Instance;
use rules_dsl::internal::model::{Constant, NodeKind, Test};
use rules_runtime::internal::Kind;

use super::Binding;

/// Of any value `X`. `N` is the size of the rule's first variable.
const OF_INTEGERS: [&str; 5] = ["ine(X, 0)", "ige(X, 0)", "ilt(0, X)", "ilt(X, 0)", "ult(X, N)"];
/// Of a constant.
const OF_CONSTANTS: [&str; 6] = [
    "ine(X, -1)",
    "ult(1, X)",
    "ieq(iand(X, 1), 0)",
    "ieq(iand(X, iadd(X, -1)), 0)",
    "ieq(iand(X, iadd(X, 1)), 0)",
    "ine(X, isub(0, X))",
];
const OF_TWO_INTEGERS: [&str; 9] = [
    "ieq(iand(X, Y), 0)",
    "ieq(iand(X, Y), X)",
    "ieq(ior(X, Y), -1)",
    "ult(X, Y)",
    "uge(X, Y)",
    "ilt(X, Y)",
    "ige(X, Y)",
    "uge(iadd(X, Y), X)",
    "ieq(umul_high(X, Y), 0)",
];
const OF_TWO_CONSTANTS: [&str; 8] = [
    "ieq(X, Y)",
    "ine(X, Y)",
    "ieq(X, isub(0, Y))",
    "ieq(umod(X, Y), 0)",
    "ieq(iadd(X, Y), N)",
    "ult(iadd(iand(X, iadd(N, -1)), iand(Y, iadd(N, -1))), N)",
    "ieq(Y, ushr(-1, X))",
    "ieq(Y, ishl(-1, X))",
];
const OF_FLOATS: [&str; 6] =
    ["flt(0.0, X)", "fge(X, 0.0)", "flt(X, 0.0)", "fge(0.0, X)", "fneu(X, 0.0)", "fge(1.0, X)"];
const OF_TWO_FLOATS: [&str; 3] = ["flt(X, Y)", "fge(X, Y)", "feq(X, fneg(Y))"];

/// Each opcode above that has a primitive, with whether that is negated.
const PRIMITIVES: [(&str, &str, bool); 16] = [
    ("ieq", "$eq", false),
    ("ine", "$eq", true),
    ("ult", "$ult", false),
    ("uge", "$ult", true),
    ("ilt", "$slt", false),
    ("ige", "$slt", true),
    ("iand", "$and", false),
    ("ior", "$or", false),
    ("iadd", "$add", false),
    ("isub", "$sub", false),
    ("umod", "$urem", false),
    ("ishl", "$shl", false),
    ("ushr", "$ushr", false),
    ("umul_high", "$umul_high", false),
    ("flt", "$flt", false),
    ("fneu", "$feq", true),
];

/// A term that is written as calls, as tuples. `words` stand for `X`, `Y` and `N`.
pub fn spell(template: &str, words: [&str; 3], has_nir_opcodes: bool) -> String {
    let (mut text, mut ends) = (String::new(), Vec::new());
    for piece in template.split_inclusive(['(', ')', ',', ' ']) {
        let word = piece.trim_end_matches(['(', ')', ',', ' ']);
        if piece.ends_with('(') {
            let primitive = PRIMITIVES.iter().find(|(name, ..)| *name == word && !has_nir_opcodes);
            let (name, is_negated) = primitive.map_or((word, false), |&(_, name, is_negated)| (name, is_negated));
            text += &format!("{}('{name}', ", if is_negated { "('$eq', " } else { "" });
            ends.push(if is_negated { "), False)" } else { ")" });
        } else {
            text += ["X", "Y", "N"].iter().position(|it| *it == word).map_or(word, |at| words[at]);
            text += if piece.ends_with(')') { ends.pop().unwrap_or_default() } else { &piece[word.len()..] };
        }
    }
    text
}

/// `is_float` tells of each variable how it is read. With `only`, no other variable gets a guard. Each guard comes with
/// whether it reads only constants.
pub fn guards(instance: &Instance<'_>, is_float: &[bool], only: Option<&[Binding]>) -> Vec<(String, bool)> {
    let (set, terms) = (instance.set, &instance.rule.terms);
    let is_constant = |at: usize| {
        terms
            .search()
            .iter()
            .any(|node| matches!(node.kind, NodeKind::Variable { index, constant: true, .. } if index == at))
    };
    let name = |at: usize| terms.variables[at].name.as_str();
    let is_subject = |&at: &usize| {
        instance.variable_shape(at).bits > 1 && only.is_none_or(|only| only.iter().any(|it| it.0 == name(at)))
    };
    let subjects = Vec::from_iter((0..terms.variables.len()).filter(is_subject));
    let mut found = Vec::new();
    for &at in &subjects {
        let fits = set.conditions.iter().filter(|condition| match condition.test {
            _ if (condition.kind == Kind::Float) != is_float[at] || condition.test.of_size_alone().is_some() => false,
            Test::EveryLane(_) => is_constant(at),
            Test::Known(_) => true,
            _ => false,
        });
        found.extend(fits.map(|condition| (format!("('{}', {})", condition.name, name(at)), is_constant(at))));
    }
    // Mesa's rules can have conditions alone.
    if set.sources.file(instance.rule.origin.span.file).is_converted() {
        return found;
    }
    let size = format!("bit_size({})", terms.variables.first().map_or("", |first| &first.name));
    let literals = terms.nodes.iter().filter_map(|node| {
        if let NodeKind::Constant(it @ Constant::Int(_)) = node.kind { Some(it.to_string()) } else { None }
    });
    let limits = Vec::from_iter(literals.chain(["0x100", "0x10000", "0x1000000"].map(str::to_owned)));
    let mut add = |templates: &[&str], x: usize, y: &str| {
        let reads_constants = is_constant(x) && subjects.iter().all(|&at| name(at) != y || is_constant(at));
        found.extend(templates.iter().map(|it| (spell(it, [name(x), y, &size], set.has_prelude()), reads_constants)))
    };
    for &x in &subjects {
        add(if is_float[x] { &OF_FLOATS } else { &OF_INTEGERS }, x, "");
        add(if is_constant(x) && !is_float[x] { &OF_CONSTANTS } else { &[] }, x, "");
        limits.iter().filter(|_| !is_float[x]).for_each(|limit| add(&["ult(X, Y)", "uge(Y, X)"], x, limit));
    }
    for (&x, &y) in subjects
        .iter()
        .flat_map(|x| subjects.iter().map(move |y| (x, y)))
        .filter(|(x, y)| x != y && is_float[**x] == is_float[**y])
    {
        add(if is_float[x] { &OF_TWO_FLOATS } else { &OF_TWO_INTEGERS }, x, name(y));
        add(if is_constant(x) && is_constant(y) && !is_float[x] { &OF_TWO_CONSTANTS } else { &[] }, x, name(y));
    }
    for &x in subjects.iter().filter(|&&x| is_constant(x) && only.is_none()) {
        let values = if is_float[x] { ["0.0", "1.0", "-1.0"] } else { ["0", "1", "-1"] };
        values.iter().for_each(|value| add(&[if is_float[x] { "feq(X, Y)" } else { "ieq(X, Y)" }], x, value));
    }
    found
}
