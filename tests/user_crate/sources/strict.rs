//! The same rules by each way in.

#![forbid(unsafe_code)]
#![deny(warnings, missing_docs, rust_2018_idioms, unused_qualifications)]

mod program;

use program::Program;
use run_time::{Matcher, Opcode};

/// Public, so that it needs docs.
pub mod expanded {
    compiler::rules! {
        ir: crate::program::Program<Op>,
        conditions: crate::functions,
        file: "a \"quote\" */ \\ {0}\n\u{202e}.rules",
    }
}

/// Rustc holds back many lints from a macro's output, and none from this.
pub mod built {
    include!(concat!(env!("OUT_DIR"), "/rules.rs"));
}

mod unread {
    include!(concat!(env!("OUT_DIR"), "/rules.rs"));
}

/// The user's own items may have the names of the standard ones.
mod inline {
    pub struct Option;
    pub struct Result;
    pub struct Vec;

    compiler::rules! {
        ir: crate::program::Program<Op>,
        rules: {
            /// A doc comment with "quotes" and */.
            opcode while(a: int) -> int = ("$sub", 0, a) // A comment.
            option move: enum(static, const)
            let twice(x) = ("while", ("while", x))
            pass unsafe { (twice(type), type, "options->move == static"), }
        }
    }
}

mod nothing {
    compiler::rules! { ir: crate::program::Program<Op>, rules: {} }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Call,
    Match,
    Self_,
    None,
    Größe,
    Other,
}

mod functions {
    use run_time::{Ir, Operand, Search};

    pub fn r#impl<I: Ir>(search: &mut Search<'_, I>, x: Operand, least_bits: i64) -> bool {
        i64::from(search.ir().shape(x.value).bits) >= least_bits
    }

    pub fn r#loop<I: Ir>(search: &mut Search<'_, I>, x: Operand) -> bool {
        search.use_count(x.value) == Some(1)
    }

    pub fn r#try(x: i64, _bits: u8) -> i64 {
        x.wrapping_neg()
    }

    pub fn u8(x: u8, y: i8) -> i8 {
        x.cast_signed().wrapping_sub(y)
    }

    pub fn f32(x: f32) -> f32 {
        -x
    }

    pub fn function(x: f64, _bits: u8) -> f64 {
        -x
    }

    pub fn operands(x: bool) -> bool {
        !x
    }
}

fn blank<Op: Opcode>() -> Program<Op> {
    Program::blank(&[8, 8, 16, 32, 32, 64])
}

fn main() {
    tests::compare(&expanded::RULES, blank);
    tests::compare(&built::RULES, blank);
    tests::compare(&inline::RULES, blank);
    tests::compare(&nothing::RULES, blank);
    let _ = (inline::Option, inline::Result, inline::Vec);

    use built::{Op, Options, option_types};
    assert_eq!([Op::r#fn, Op::self_, Op::self__].map(Opcode::name), ["fn", "self", "self_"]);
    assert_eq!([Op::r#fn, Op::r#match, Op::größe].map(Op::to_ir), [Kind::Call, Kind::Match, Kind::Größe]);
    assert_eq!([32, 8].map(|bits| Op::from_ir(Kind::None, bits)), [Some(Op::None), None]);
    // Two opcodes have the first, and none the second.
    assert_eq!([Kind::Self_, Kind::Other].map(|kind| Op::from_ir(kind, 32)), [None, None]);

    let mut options = Options::default();
    assert_eq!((options.r#type, options.self_, options.bool.crate_), (option_types::r#type::self__, 3, true));
    options.set("type=Self").unwrap();
    assert_eq!(options.r#type, option_types::r#type::Self_);
    println!("{:?}", options.passes().unwrap().iter().map(Matcher::name).collect::<Vec<_>>());
}
