//! Small functions from a notation that fits on a line: `m = (fmul a b); (fadd m c); (!fadd m.yx d)`.
//!
//! A statement without a name is an output. An unknown name is an input, a number is a constant, `!` marks an
//! instruction `exact` and `?` marks it `relaxed`. Equal expressions are written out twice, and left for the optimiser
//! to merge.

use std::collections::HashMap;
use std::iter::Peekable;
use std::str::SplitWhitespace;

use fastrand::Rng;
use nir_core::{Builder, Ending, Flags, Function, Op, Opcode, Operand, Shape, Swizzle, evaluate};
use rules_runtime::internal::{AnyOpcode, float, mask};

struct Reader<'a> {
    words: Peekable<SplitWhitespace<'a>>,
    builder: Builder,
    names: HashMap<&'a str, Operand>,
    inputs: u32,
    shape: Shape,
    order: Option<Rng>,
}

/// The function, with scalar inputs of 32 bits.
pub fn function(text: &str) -> Function {
    shaped(text, Shape::vector(32, 1), None)
}

/// The function with inputs of that shape. A seed picks the order of commutative operands.
pub fn shaped(text: &str, shape: Shape, seed: Option<u64>) -> Function {
    let spaced = text.replace('(', " ( ").replace(')', " ) ");
    let mut reader = Reader {
        words: "".split_whitespace().peekable(),
        builder: Builder::new("f"),
        names: HashMap::new(),
        inputs: 0,
        shape,
        order: seed.map(Rng::with_seed),
    };
    for (slot, statement) in spaced.split(';').enumerate() {
        let (name, value) = statement.split_once('=').map_or((None, statement), |(name, value)| (Some(name), value));
        reader.words = value.split_whitespace().peekable();
        let operand = reader.expression(shape.bits);
        match name {
            Some(name) => _ = reader.names.insert(name.trim(), operand),
            None => reader.builder.output(2 * slot as u32, operand),
        }
    }
    reader.builder.finish().unwrap()
}

impl Reader<'_> {
    /// `bits` is the size that a constant gets.
    fn expression(&mut self, bits: u8) -> Operand {
        let word = self.words.next().unwrap();
        if word == "(" {
            return self.instruction();
        }
        let integer = word.strip_prefix("0x").map_or(word.parse().ok(), |hex| u64::from_str_radix(hex, 16).ok());
        if let Some(value) = integer.or(word.parse().ok().map(|number| float::encode(number, bits))) {
            return self.builder.constant(bits, &vec![value & mask(bits); self.shape.lanes.into()]);
        }
        let (name, lanes) = word.split_once('.').unwrap_or((word, ""));
        let whole = *self.names.entry(name).or_insert_with(|| {
            self.inputs += 1;
            self.builder.input(2 * self.inputs, self.shape)
        });
        let lanes: Vec<u8> = lanes.chars().map(|lane| "xyzw".find(lane).unwrap() as u8).collect();
        if lanes.is_empty() { whole } else { whole.then(Swizzle::new(&lanes)) }
    }

    fn instruction(&mut self) -> Operand {
        let word = self.words.next().unwrap();
        let flags = match word.as_bytes()[0] {
            b'!' => Flags::EXACT,
            b'?' => Flags::RELAXED,
            _ => Flags::NONE,
        };
        let op = Op::from_name(word.trim_start_matches(['!', '?'])).unwrap();
        let shape = self.shape;
        let mut operands: Vec<Operand> =
            op.info().operands.iter().map(|ty| self.expression(ty.shape(shape).bits)).collect();
        assert_eq!(self.words.next(), Some(")"));
        if op.info().commutative && self.order.as_mut().is_some_and(Rng::bool) {
            operands.swap(0, 1);
        }
        self.builder.op_with(flags, op, &operands)
    }
}

/// How many instructions have that opcode.
pub fn count(function: &Function, op: Op) -> usize {
    function.ops().filter(|&other| other == op).count()
}

/// Panics unless both functions agree on small whole numbers. Nothing rounds there, so even `~` rules must agree.
pub fn assert_same_on_whole_numbers(before: &Function, after: &Function) {
    for seed in 0..20 {
        let outputs = |function: &Function| -> Vec<f64> {
            let mut bits = 32;
            let trace = evaluate(function, 10, |slot, shape, lane| {
                bits = shape.bits;
                let number = Rng::with_seed(seed << 32 | u64::from(slot) << 4 | u64::from(lane)).i8(-5..=5);
                float::encode(number.into(), bits)
            });
            assert_ne!(trace.ending, Ending::UndefinedBranch);
            trace.events.iter().flat_map(|event| &event.lanes).map(|lane| float::decode(lane.unwrap(), bits)).collect()
        };
        assert_eq!(outputs(before), outputs(after), "{before}{after}");
    }
}
