//! Seeded random rule files, which are well-sized and settle. They are not sound, and need not be.
//!
//! A rule is drawn at particular sizes, of which it names only some. The checker has the last word on it.

use std::{env, fs};

use fastrand::Rng;
use itertools::Itertools;
use nir_core::Op::{self, *};
use nir_core::Shape;
use rules_dsl::internal::model::NodeId;
use rules_runtime::internal::{AnyOpcode, Kind};

use crate::support;

/// Between them, these make most of the option expressions both true and false.
pub const SETTINGS: [&[&str]; 2] = [&[], &["on", "level=5", "stage=vertex", "wide=mul"]];

const DECLARATIONS: &str = "\
option on: bool
option level: int = 2
option stage: enum(vertex, fragment) = fragment
option wide: flags(add, mul) = [add]
condition has_even(x: uint) = any ('ieq', ('iand', x, 1), 0)
condition has_top_clear(x: uint) = known ('ige', x, 0)
";

/// Each pass takes a few opcodes of one family, so that its searches overlap.
const FAMILIES: [&[Op]; 4] = [
    &[iadd, imul, iand, ior, ixor, umin, isub, ineg, inot, ishl, ushr, ieq, ult, bcsel, b2i32, u2u16, u2u32, imad],
    &[fadd, fmul, fmin, fmax, fsub, fneg, fabs, fsat, ffma, flrp, feq, flt, bcsel, b2f32, f2f16, f2f32, i2f32],
    &[fadd, fmul, fneg, fdot2, fdot3, fsum2, fdot2_replicated, fdph, vec2, vec3, ball_fequal2, bcsel, ffma],
    &[iadd, iand, inot, vec2, pack_32_2x16, unpack_32_2x16, unpack_64_2x32, u2u32, i2i16, bitfield_insert, bfi],
];

const INTEGERS: &[&str] = &["0", "0", "1", "1", "-1", "2", "31", "0xff", "0x100", "0xffff", "0x80000000", "0x3f800000"];
const FLOATS: &[&str] = &["0.0", "0.0", "-0.0", "1.0", "1.0", "-1.0", "0.5", "2.0", "65536.0", "0", "float('inf')"];
const OF_INTEGERS: &[&str] =
    &["is_odd", "is_pos_power_of_two", "has_even", "has_top_clear", "is_not_zero", "is_not_const", "is_used_once"];
const OF_FLOATS: &[&str] =
    &["is_zero_to_one", "is_not_negative", "is_a_number", "is_integral", "is_not_const", "is_not_fmul", "is_used_once"];
const OF_RESULTS: &[&str] =
    &["is_used_once", "is_used_once", "is_not_used_by_if", "is_used_by_non_fsat", "ignore_exact"];
const OF_FLOAT_RESULTS: &[&str] = &["nsz", "nnan", "nsz,ninf", "is_only_used_as_float", "is_not_negative"];
const OF_INTEGER_RESULTS: &[&str] = &["no_signed_wrap", "no_unsigned_wrap", "only_lower_16_bits_used", "has_top_clear"];
const OPTION_TESTS: &[&str] =
    &["options->on", "options->level > 3", "options->stage == fragment", "options->wide & add", "options->level - 2"];

/// What a user reads of a term. No lanes stand for as many as the root has.
#[derive(Clone, Copy, PartialEq)]
struct Read {
    kind: Kind,
    shape: Shape,
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Search,
    Replacement,
}

struct Drawer<'a> {
    rng: &'a mut Rng,
    side: Side,
    ops: &'a [Op],
    variables: Vec<Read>,
}

fn name(variable: usize) -> String {
    format!("v{variable}")
}

impl Drawer<'_> {
    fn one_in(&mut self, count: u8) -> bool {
        self.rng.u8(..count) == 0
    }

    fn pick(&mut self, words: &[&'static str]) -> &'static str {
        words[self.rng.usize(..words.len())]
    }

    /// Nothing, but for one time in `rarity`.
    fn seldom(&mut self, rarity: u8, text: impl FnOnce(&mut Self) -> String) -> String {
        if self.one_in(rarity) { text(self) } else { String::new() }
    }

    fn size(&mut self, op: Op) -> u8 {
        let sizes = op.info().sizes();
        if sizes.contains(32) && !self.one_in(3) { 32 } else { self.rng.choice(sizes.iter().collect_vec()).unwrap() }
    }

    fn swizzle(&mut self, has: u8, wanted: u8) -> String {
        let count = if wanted > 1 && !self.one_in(4) { wanted } else { 1 };
        format!(".{}", (0..count).map(|_| ['x', 'y', 'z', 'w'][self.rng.usize(..usize::from(has))]).join(""))
    }

    fn term(&mut self, read: Read, depth: u8) -> String {
        let is_like = |op: &&Op| {
            let result = op.info().result;
            let kinds_agree = (result.kind == Kind::Float) == (read.kind == Kind::Float);
            result.sizes().contains(read.shape.bits) && (kinds_agree || [bcsel, vec2, vec3].contains(op))
        };
        match self.rng.choice(self.ops.iter().filter(is_like).collect_vec()) {
            Some(&op) if depth > 0 && !self.one_in(3) => self.application(op, read.shape, depth - 1, false),
            _ if self.one_in(4) => self.literal(read),
            _ => self.variable(read),
        }
    }

    fn application(&mut self, op: Op, shape: Shape, depth: u8, is_root: bool) -> String {
        let info = op.info();
        let is_swizzled = !is_root
            && (self.one_in(16)
                || info.result.is_vector() && info.result.lanes != Some(shape.lanes) && !self.one_in(4));
        let bits = if info.result.bits.is_none() { shape.bits } else { self.size(op) };
        let shared = Shape { bits, lanes: if is_swizzled { shape.lanes.max(1) } else { shape.lanes } };
        let read = |ty: &rules_runtime::internal::Type| Read { kind: ty.kind, shape: ty.shape(shared) };
        let operands = info.operands.iter().map(|ty| self.term(read(ty), depth)).join(", ");

        let is_generic = info.name.as_bytes()[1] == b'2' && self.rng.bool();
        let name = if is_generic { &info.name[..3] } else { &info.name };
        let size = self.seldom(10, |_| format!("@{}", shape.bits));
        let (before, marks) = match self.side {
            Side::Search => {
                let typed = if info.result.kind == Kind::Float { OF_FLOAT_RESULTS } else { OF_INTEGER_RESULTS };
                let marks = if self.rng.bool() { OF_RESULTS } else { typed };
                (self.seldom(12, |_| "~".into()), self.seldom(8, |it| format!("({})", it.pick(marks))))
            }
            Side::Replacement => (self.seldom(8, |_| "!".into()), self.seldom(12, |_| "(keep_sz,keep_nan)".into())),
        };
        let swizzle =
            if is_swizzled { self.swizzle(info.result.lanes.unwrap_or(0).max(2), shape.lanes) } else { String::new() };
        format!("('{before}{name}{size}{marks}{swizzle}', {operands})")
    }

    fn literal(&mut self, read: Read) -> String {
        match (read.kind, read.shape.bits) {
            (_, 1) => self.pick(&["True", "False"]).into(),
            (Kind::Float, bits) if self.one_in(8) => format!("'0.1@{bits}'"),
            (Kind::Float, _) => self.pick(FLOATS).into(),
            _ if self.side == Side::Replacement && self.one_in(6) => "bit_size(v0)".into(),
            _ => self.pick(INTEGERS).into(),
        }
    }

    fn variable(&mut self, read: Read) -> String {
        let known = self.variables.iter().positions(|other| other.shape.bits == read.shape.bits).collect_vec();
        let index = match (self.rng.choice(known), self.side) {
            (Some(index), Side::Replacement) => index,
            (None, Side::Replacement) => return self.literal(read),
            (Some(index), _) if self.one_in(3) => index,
            _ => {
                let lanes = if self.one_in(12) { 4 } else { read.shape.lanes };
                self.variables.push(Read { shape: Shape { lanes, ..read.shape }, ..read });
                self.variables.len() - 1
            }
        };
        let has = self.variables[index].shape.lanes;
        let is_swizzled = has > 1 && (has != read.shape.lanes || self.one_in(4));
        let swizzle = if is_swizzled { self.swizzle(has, read.shape.lanes) } else { String::new() };
        let marks = if self.side == Side::Search { self.marks(read) } else { Default::default() };
        match format!("{}{}{}{swizzle}", marks[0], name(index), marks[1]) {
            bare if bare == name(index) => bare,
            marked => format!("'{marked}'"),
        }
    }

    /// What stands before the name of a variable, and after it.
    fn marks(&mut self, Read { kind, shape }: Read) -> [String; 2] {
        let (kind, conditions) = match kind {
            Kind::Float => ("float", OF_FLOATS),
            _ if shape.bits == 1 => ("bool", OF_INTEGERS),
            _ => ("int", OF_INTEGERS),
        };
        let size = self.seldom(8, |it| if it.one_in(3) { format!("@{kind}") } else { format!("@{}", shape.bits) });
        [self.seldom(8, |_| "#".into()), size + &self.seldom(10, |it| format!("({})", it.pick(conditions)))]
    }

    fn guard(&mut self) -> String {
        let count = self.variables.len().max(1);
        let [a, b] = [(); 2].map(|()| name(self.rng.usize(..count)));
        match self.rng.u8(..4) {
            0 => format!(", where ('uge', {a}, {b})"),
            1 => format!(", where ('ieq', ('iand', {a}, {b}), 0)"),
            2 => format!(", where ('ine', {a}, bit_size({b}))"),
            _ => format!(", where ('fgeu', {a}, 0.0)"),
        }
    }

    fn option_test(&mut self) -> String {
        let mut test = || format!("{}({})", self.pick(&["", "!"]), self.pick(OPTION_TESTS));
        let (first, second) = (test(), test());
        format!(", '{first}{}'", self.seldom(2, |it| format!(" {} {second}", it.pick(&["&&", "||"]))))
    }
}

/// Unless the pass runs once, a rule builds only opcodes that come before its root. So the pass settles.
fn rule(rng: &mut Rng, ops: &[Op], runs_once: bool) -> String {
    let (root, depth) = (rng.usize(..ops.len()), [1, 1, 2, 2, 2, 3, 4][rng.usize(..7)]);
    let mut drawer = Drawer { rng, side: Side::Search, ops, variables: Vec::new() };
    let result = ops[root].info().result;
    let read = Read { kind: result.kind, shape: result.shape(Shape { bits: drawer.size(ops[root]), lanes: 0 }) };
    let search = drawer.application(ops[root], read.shape, depth, true);
    // A conversion of any size could turn into a later one.
    let built = ops[..root].iter().copied().filter(|op| op.info().name.as_bytes()[1] != b'2').collect_vec();
    let mut drawer = Drawer { side: Side::Replacement, ops: if runs_once { ops } else { &built }, ..drawer };
    let replacement = drawer.term(read, 2);
    format!("({search}, {replacement}{}{}),", drawer.seldom(4, Drawer::option_test), drawer.seldom(6, Drawer::guard))
}

/// The rule, if it can fire. Literals are drawn whatever their type, so it may have to allow what is said of them.
fn usable(rule: &str) -> Option<String> {
    let checked = support::check(&format!("{DECLARATIONS}{rule}"));
    // A search of one opcode and its operands would leave the others little to match.
    let is_narrow = |rule: &rules_dsl::internal::model::Rule| {
        rule.terms.search_len > rule.terms.variables.len() + 1 && rule.terms.search_len <= 32
    };
    // Clean-up would fold or dissolve such a part before the rule could see it.
    let survives = |rule: &rules_dsl::internal::model::Rule| {
        let (nodes, is_constant) = (rule.terms.search(), checked.set.constant_variables(&rule.terms));
        let varies =
            |id: NodeId| nodes[id].apply().is_some() || nodes[id].variable().is_some_and(|at| !is_constant[at]);
        nodes.iter().all(|node| {
            let Some(apply) = node.apply() else { return true };
            let is_copy = checked.set.signature(apply.operator).name.starts_with("vec");
            node.operands().any(varies) && !(is_copy && node.swizzle.is_some())
        })
    };
    let codes: Vec<&str> = checked.diagnostics.iter().map(|found| found.code).sorted().dedup().collect();
    let is_usable =
        codes.iter().all(|code| ["float-as-integer", "integer-as-float", "unmatchable-literal"].contains(code))
            && checked.set.rules().all(|rule| rule.can_fire() && is_narrow(rule) && survives(rule));
    let allowed: String = codes.iter().map(|code| format!(", allow '{code}'")).collect();
    is_usable.then(|| format!("{}{allowed}),", rule.strip_suffix("),").unwrap()))
}

fn file(seed: u64, passes: usize) -> String {
    let mut rng = Rng::with_seed(seed);
    let mut text = format!("# Written by `random_rules.rs` from seed {seed}.\n\n{DECLARATIONS}");
    for (index, family) in FAMILIES.iter().cycle().take(passes).enumerate() {
        let mut ops = family.to_vec();
        rng.shuffle(&mut ops);
        ops.truncate(rng.usize(4..12));
        let runs_once = index % 5 == 4;
        let rules = std::iter::repeat_with(|| rule(&mut rng, &ops, runs_once)).filter_map(|rule| usable(&rule));
        text += &format!("\npass p{index}{} {{\n  ", if runs_once { " once" } else { "" });
        text += &(rules.take(30).join("\n  ") + "\n}\n");
    }
    text
}

/// With `SEED`, this writes the file that `RANDOM_RULES` names instead.
#[test]
fn the_random_rules_come_from_their_seed() {
    if let (Ok(seed), Some(path)) = (env::var("SEED"), option_env!("RANDOM_RULES")) {
        return fs::write(path, file(seed.parse().unwrap(), 40)).unwrap();
    }
    let (text, new) = (file(0, 5), concat!(env!("CARGO_TARGET_TMPDIR"), "/random.rules"));
    fs::write(new, &text).unwrap();
    assert!(text.lines().eq(include_str!("random.rules").lines()), "copy {new} to tests/compiler");
}
