//! Random functions in Cranelift's interpreter, before and after the rules. This is what holds the declared meanings
//! against Cranelift's own.

use std::collections::HashSet;
use std::fmt::Write;

use cranelift_codegen::data_value::DataValue;
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{Function, Type};
use cranelift_interpreter::environment::FunctionStore;
use cranelift_interpreter::interpreter::{Interpreter, InterpreterState};
use cranelift_interpreter::step::ControlFlow;
use cranelift_rules::{Adapter, Optimiser};
use fastrand::Rng;
use rules_runtime::internal::AnyIr;
use rules_runtime::{Def, Typed, Value};

use crate::{optimise, parse};

const TYPES: [&str; 11] = ["i8", "i16", "i32", "i64", "i128", "f32", "f64", "i8x16", "i32x4", "i64x2", "f32x4"];
const SCALARS: &str = "i8 i16 i32 i64 i128";
const NARROW: &str = "i8 i16 i32 i64";
const VECTORS: &str = "i8x16 i32x4 i64x2";
const INTEGERS: &str = "i8 i16 i32 i64 i128 i8x16 i32x4 i64x2";
const FLOATS: &str = "f32 f64";
const STORED: &str = "i8 i16 i32 i64 i128 f32 f64 i32x4";

/// The types that `T` may be, the types of the results, and the instruction. In that, `a|b` is a choice, `.T` is the
/// type, `T` or a type is a value of it, and `#i` is any scalar integer. `address` comes with flags and an offset.
const FORMS: &[(&str, &str, &str)] = &[
    (INTEGERS, "T", "iadd|isub|imul|band|bor|bxor|umin|umax|smin|smax T , T"),
    (INTEGERS, "T", "iadd|isub|band|bor|bxor T , T"),
    (INTEGERS, "T", "ineg|bnot|iabs|popcnt T"),
    (INTEGERS, "T", "ishl|ushr|sshr T , i8|i32|i64"),
    (INTEGERS, "T", "bitselect T , T , T"),
    (SCALARS, "T", "rotl|rotr T , i8|i32|i64"),
    (SCALARS, "T", "clz|ctz|cls|bitrev T"),
    (SCALARS, "T", "bmask .T #i"),
    (SCALARS, "i8", "icmp cc T , T"),
    (SCALARS, "T i8", "uadd_overflow|sadd_overflow|usub_overflow|ssub_overflow T , T"),
    (NARROW, "T i8", "umul_overflow|smul_overflow T , T"),
    (NARROW, "T", "umulhi|smulhi T , T"),
    ("i16 i32 i64 i128", "T", "bswap T"),
    ("i16 i32 i64 i128", "T", "uextend|sextend .T i8"),
    ("i64 i128", "T", "uextend|sextend .T i16|i32"),
    ("i8 i16", "T", "ireduce .T i32|i64"),
    ("i32 i64", "T", "ireduce .T i128"),
    ("i128", "T", "iconcat i64 , i64"),
    ("i64", "T T", "isplit i128"),
    (STORED, "T", "select|select_spectre_guard #i , T , T"),
    (VECTORS, "T", "icmp cc T , T"),
    ("i8x16", "T", "uadd_sat|usub_sat|sadd_sat|ssub_sat T , T"),
    ("i32x4", "T", "splat .T i32"),
    ("i32x4", "T", "fcmp fcc f32x4 , f32x4"),
    ("i32x4", "i32", "extractlane T , 0|3"),
    (FLOATS, "i8", "fcmp fcc T , T"),
    ("f32 f64 f32x4", "T", "fneg|fabs T"),
    (FLOATS, "T", "fcopysign T , T"),
    ("i32 i64", "T", "fcvt_to_sint_sat|fcvt_to_uint_sat .T f32|f64"),
    (FLOATS, "T", "fcvt_from_sint|fcvt_from_uint .T i32|i64"),
    ("i32", "T", "bitcast .T f32"),
    ("f32", "T", "bitcast .T i32"),
    (STORED, "T", "load .T flags address"),
    (STORED, "", "store flags T , address"),
    ("i32 i64", "T", "uload8|sload8|uload16|sload16 .T flags address"),
    ("i32 i64", "", "istore8|istore16 flags T , address"),
    ("i64", "T", "uload32|sload32 .T flags address"),
    ("i64", "", "istore32 flags T , address"),
];
/// These may give any NaN.
const FLOAT_ARITHMETIC: &[(&str, &str, &str)] = &[
    (FLOATS, "T", "fadd|fsub|fmul|fdiv|fmin|fmax T , T"),
    (FLOATS, "T", "sqrt|floor|ceil|trunc|nearest T"),
    (FLOATS, "T", "fma T , T , T"),
    ("f64", "T", "fpromote .T f32"),
    ("f32", "T", "fdemote .T f64"),
];
/// The interpreter traps on `srem` of the least integer by -1, which Cranelift defines as 0.
const TRAPPING: &[(&str, &str, &str)] = &[
    (NARROW, "T", "udiv|urem|sdiv T , T"),
    (NARROW, "T", "srem odd , T"),
    ("i32 i64", "T", "uadd_overflow_trap T , T , user1|user2"),
    ("i8 i32", "", "trapz|trapnz T , user1|user2"),
];

/// Mostly a number at the edge of something.
fn integer(rng: &mut Rng, bits: u32) -> u128 {
    let power = 1 << rng.u32(..bits);
    let edges = [0, 0, 1, 2, u128::MAX, power, power - 1, 1 << (bits - 1), rng.u128(..8), rng.u128(..), !power];
    edges[rng.usize(..edges.len())] & u128::MAX >> (128 - bits)
}

fn float(rng: &mut Rng) -> f64 {
    let edges = [0.0, 1.0, 2.0, 0.5, 2.5, 1e-40, 3e9, 1e30, f64::INFINITY, f64::NAN, rng.f64() * 100.0];
    edges[rng.usize(..edges.len())] * if rng.bool() { 1.0 } else { -1.0 }
}

pub fn draw(rng: &mut Rng, ty: Type) -> DataValue {
    let lane = |rng: &mut Rng| match (ty.lane_type().is_float(), ty.lane_bits()) {
        (true, bits) if rng.u8(..12) == 0 => integer(rng, bits) | 0x7ff << (bits - 12),
        (true, 32) => (float(rng) as f32).to_bits().into(),
        (true, _) => float(rng).to_bits().into(),
        (false, bits) => integer(rng, bits),
    };
    let (first, is_uniform) = (lane(rng), rng.bool());
    let lanes =
        (0..ty.lane_count()).map(|index| if is_uniform { first } else { lane(rng) } << (index * ty.lane_bits()));
    DataValue::read_from_slice_le(&lanes.sum::<u128>().to_le_bytes()[..ty.bytes() as usize], ty)
}

struct Generator<'a> {
    rng: Rng,
    text: String,
    count: usize,
    /// The values that dominate the end of the text, with their types.
    values: Vec<(String, &'static str)>,
    /// Of a hundred operands, how many are new constants. With many, the folder is tested; with few, the rules.
    constants: u8,
    /// The types of the function's parameters, by their names and as Cranelift has them. It uses no others.
    names: &'a [&'static str],
    types: Vec<Type>,
}

impl Generator<'_> {
    fn name(&mut self) -> String {
        self.count += 1;
        format!("v{}", self.count)
    }

    fn line(&mut self, line: impl std::fmt::Display) {
        writeln!(self.text, "{line}").unwrap();
    }

    fn define(&mut self, instruction: String) -> String {
        let name = self.name();
        self.line(format!("{name} = {instruction}"));
        name
    }

    fn constant(&mut self, name: &'static str) -> String {
        let ty = self.types[self.names.iter().position(|&known| known == name).unwrap()];
        let instruction = match draw(&mut self.rng, ty) {
            DataValue::I128(bits) => {
                let [low, high] = [bits, bits >> 64].map(|half| self.define(format!("iconst.i64 {}", half as i64)));
                format!("iconcat {low}, {high}")
            }
            value if ty.is_vector() => format!("vconst.{ty} {value}"),
            value if ty.is_float() => format!("{ty}const {value}"),
            value => format!("iconst.{ty} {value}"),
        };
        self.define(instruction)
    }

    /// Mostly a recent value, so that operands repeat and patterns form.
    fn operand(&mut self, ty: &'static str) -> String {
        if self.rng.u8(..100) < self.constants {
            return self.constant(ty);
        }
        let recent = Vec::from_iter(self.values.iter().rev().filter(|(_, own)| *own == ty).take(3));
        self.rng.choice(recent).unwrap().0.clone()
    }

    fn choose(&mut self, choices: &'static str, separator: char) -> &'static str {
        let allowed = Vec::from_iter(choices.split(separator).filter(|word| self.allows(word)));
        self.rng.choice(allowed).unwrap()
    }

    /// A function that lacks some types is for a back end, which lacks big-endian accesses too.
    fn allows(&self, word: &str) -> bool {
        self.names == TYPES || self.names.contains(&word) || !TYPES.contains(&word) && !word.ends_with("big")
    }

    fn can_build(&self, (types, _, words): (&str, &str, &str)) -> bool {
        let has_choice = |choices: &str, separator| choices.split(separator).any(|word| self.allows(word));
        has_choice(types, ' ') && words.split(' ').all(|word| has_choice(word, '|'))
    }

    fn word(&mut self, word: &'static str, ty: &'static str) -> String {
        match self.choose(word, '|') {
            ".T" => format!(".{ty}"),
            "T" => format!(" {}", self.operand(ty)),
            "odd" => {
                let (any, one) = (self.operand(ty), self.define(format!("iconst.{ty} 1")));
                format!(" {}", self.define(format!("bor {any}, {one}")))
            }
            "#i" => self.word("i8|i8|i32|i64", ty),
            "cc" => format!(" {}", self.rng.choice(IntCC::all()).unwrap()),
            "fcc" => format!(" {}", self.rng.choice(FloatCC::all()).unwrap()),
            "flags" => format!(" {}", self.choose("little|little|big||notrap|notrap|notrap big", '|')),
            "address" => {
                let distance = self.choose("0 0 0 4", ' ');
                let distance = self.define(format!("iconst.i64 {distance}"));
                format!(" {}+{}", self.define(format!("iadd v0, {distance}")), self.choose("0 0 0 1 4 8", ' '))
            }
            word if TYPES.contains(&word) => format!(" {}", self.operand(word)),
            word => format!(" {word}"),
        }
    }

    fn instruction(&mut self, forms: &[(&'static str, &'static str, &'static str)]) {
        let &(types, results, words) = self.rng.choice(forms).unwrap();
        let ty = self.choose(types, ' ');
        let instruction = String::from_iter(words.split(' ').map(|word| self.word(word, ty)));
        let types = results.split_whitespace().map(|result| if result == "T" { ty } else { result });
        let results = Vec::from_iter(types.map(|ty| (self.name(), ty)));
        let names = Vec::from_iter(results.iter().map(|(name, _)| name.as_str())).join(", ");
        self.line(format!("{names}{}{instruction}", if names.is_empty() { "" } else { " =" }));
        self.values.extend(results);
    }

    /// Some instructions, and then a value of each type.
    fn straight_line(&mut self, forms: &[(&'static str, &'static str, &'static str)]) -> String {
        for _ in 0..self.rng.usize(5..30) {
            match self.rng.u8(..100) {
                0 => self.instruction(TRAPPING),
                1..10 if self.allows("f32") => {
                    self.instruction(FLOAT_ARITHMETIC);
                    let (result, ty) = self.values.pop().unwrap();
                    let (is_nan, other) = (self.define(format!("fcmp uno {result}, {result}")), self.operand(ty));
                    let number = self.define(format!("select {is_nan}, {other}, {result}"));
                    self.values.push((number, ty));
                }
                _ => self.instruction(forms),
            }
        }
        // A type that comes again takes the value before.
        let last = |(index, &ty): (usize, &&str)| {
            let earlier = self.names[..index].iter().filter(|&&own| own == ty).count();
            self.values.iter().rev().filter(|(_, own)| *own == ty).nth(earlier).unwrap().0.clone()
        };
        Vec::from_iter(self.names.iter().enumerate().map(last)).join(", ")
    }

    /// Starts a block that has a parameter of each type, and then `more`.
    fn block(&mut self, number: u32, more: &str) {
        let parameters = Vec::from_iter(self.names.iter().map(|&ty| (self.name(), ty)));
        let list = Vec::from_iter(parameters.iter().map(|(name, ty)| format!("{name}: {ty}"))).join(", ");
        self.line(format!("block{number}({list}{more}):"));
        self.values.extend(parameters);
    }
}

/// A diamond, whose last block is followed by a loop of three turns.
pub fn random_function(seed: u64, names: &[&'static str]) -> Function {
    let signature = format!("function %f({0}) -> {0}", names.join(", "));
    let empty = cranelift_reader::parse_functions(&format!("{signature} {{}}")).unwrap().remove(0);
    let types = empty.signature.params.iter().map(|parameter| parameter.value_type).collect();
    let (text, constants) = (format!("{signature} {{\nss0 = explicit_slot 32\n"), [15, 30, 85][seed as usize % 3]);
    let mut it = Generator { rng: Rng::with_seed(seed), text, count: 9, values: Vec::new(), constants, names, types };
    // With few forms in a function, they meet each other often.
    let possible = Vec::from_iter(FORMS.iter().copied().filter(|&form| it.can_build(form)));
    let forms = Vec::from_iter((0..it.rng.usize(3..12)).map(|_| *it.rng.choice(&possible).unwrap()));
    it.block(0, "");
    it.line("v0 = stack_addr.i64 ss0\nv6 = iconst.i64 0x0123_4567_89ab_cdef");
    (0..4).for_each(|word| it.line(format!("store v6, v0+{}", 8 * word)));
    let (arguments, test) = (it.straight_line(&forms), it.word("#i", ""));
    let (index, [one, other]) = (it.operand("i32"), [1, 2].map(|side| format!("block{side}({arguments})")));
    it.line(match seed % 4 {
        0 => format!("br_table {index}, {one}, [{other}, {one}, {other}]"),
        _ => format!("brif {test}, {one}, {other}"),
    });
    let dominating = it.values.len();
    for side in [1, 2] {
        it.block(side, "");
        let arguments = it.straight_line(&forms);
        it.line(format!("v{side} = iconst.i32 3\njump block3({arguments}, v{side})"));
        it.values.truncate(dominating);
    }
    it.block(3, ", v3: i32");
    let arguments = it.straight_line(&forms);
    it.line(format!("v4 = iconst.i32 1\nv5 = isub v3, v4\nbrif v5, block3({arguments}, v5), block4\nblock4:"));
    let results = it.straight_line(&forms);
    parse(&format!("{}return {results}\n}}", it.text))
}

/// The bytes of the results, or the trap.
pub fn interpret(function: &Function, arguments: &[DataValue]) -> Result<Vec<[u8; 16]>, String> {
    let mut store = FunctionStore::default();
    store.add("%f".to_owned(), function);
    let bytes = |value: &DataValue| {
        let mut bytes = [0; 16];
        value.write_to_slice_le(&mut bytes);
        bytes
    };
    match Interpreter::new(InterpreterState::default().with_function_store(store)).call_by_name("%f", arguments) {
        Ok(ControlFlow::Return(values)) => Ok(values.iter().map(bytes).collect()),
        Ok(ControlFlow::Trap(trap)) => Err(trap.to_string()),
        other => panic!("{other:?} from\n{function}"),
    }
}

/// As many as the variable `SEEDS` says.
pub fn seeds(by_default: u64) -> std::ops::Range<u64> {
    0..std::env::var("SEEDS").map_or(by_default, |count| count.parse().expect("`SEEDS` is a number"))
}

#[test]
fn cranelift_accepts_the_results_and_computes_the_same() {
    let (mut optimiser, mut returns, mut traps) = (Optimiser::default(), 0, 0);
    for seed in seeds(400) {
        let (before, mut rng) = (random_function(seed, &TYPES), Rng::with_seed(seed));
        let after = optimise(&mut optimiser, &before);
        for _ in 0..4 {
            let arguments = Vec::from_iter(before.signature.params.iter().map(|it| draw(&mut rng, it.value_type)));
            let expected = interpret(&before, &arguments);
            assert_eq!(interpret(&after, &arguments), expected, "seed {seed}: {arguments:?}\n{before}\n{after}");
            *(if expected.is_ok() { &mut returns } else { &mut traps }) += 1;
        }
    }
    assert!(returns > traps && traps > 0, "{returns} runs return, and {traps} trap");
}

/// An instruction that the adapter does not know is still right afterwards, so no other test would notice.
#[test]
fn the_rules_see_the_opcode_of_every_form() {
    let mut seen = HashSet::new();
    for seed in 0..200 {
        let typed = Typed::read(Adapter::new(random_function(seed, &TYPES)));
        for value in (0..typed.value_count() as u32).map(Value) {
            if let Def::Op(op) = typed.def(value) {
                seen.insert(op.to_ir().to_string());
            }
        }
    }
    let forms = FORMS.iter().chain(FLOAT_ARITHMETIC).chain(TRAPPING);
    let opcodes = forms.flat_map(|(_, _, words)| words.split(' ').next().unwrap().split('|'));
    let undeclared = ["extractlane"];
    assert_eq!(Vec::from_iter(opcodes.filter(|&opcode| !seen.contains(opcode))), undeclared);
}
