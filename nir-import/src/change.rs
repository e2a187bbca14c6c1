//! The ways in which a rule is rewritten, or fires elsewhere than in Mesa. Each is counted, and named on its line.

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    EitherZero,
    WideConversion,
    SizeMoved,
    Truncated,
    NoEffect,
    Guard,
    When,
    ConditionMoved,
    AnyBool,
    MadeAsBool,
    LaterMark,
    NanLiteral,
    Reassoc,
    OwnResult,
    Impossible,
    Refused,
}

impl Change {
    /// A few words for the rule's comment, and a sentence for the summary.
    pub fn wording(self) -> (&'static str, &'static str) {
        match self {
            Change::EitherZero => {
                ("either zero", "a zero in the search matches either sign, as in Mesa; see `--zeros`")
            }
            Change::WideConversion => ("not 1 bit", "a conversion of any size leaves out 1 bit, as in Mesa"),
            Change::SizeMoved => ("size moved", "the size of a replacement's variable narrows the search, as in Mesa"),
            Change::Truncated => {
                ("truncated", "an integer in the search is cut to the size of its operand, as in Mesa")
            }
            Change::NoEffect => ("idle mark", "a mark or swizzle that has no effect in Mesa is left out"),
            Change::Guard => ("guard", "the test in `when(…)` is a `where` guard"),
            Change::When => ("when", "the test in `when(…)` is a condition of the root, to be written in Rust"),
            Change::ConditionMoved => {
                ("condition moved", "a condition that looks at its operand's user, or at one lane, is written as that")
            }
            Change::AnyBool => ("wider: any bool", "`@bool` matches any value of 1 bit, where Mesa asks what made it"),
            Change::MadeAsBool => {
                ("narrower: sized bool", "a sized `@bool` does not look through logic opcodes, as Mesa's does")
            }
            Change::LaterMark => (
                "narrower: later mark",
                "a mark on a later occurrence of a variable is enforced, which Mesa 25.2 skips",
            ),
            Change::NanLiteral => ("wider: NaN", "a NaN in the search matches by its bits, and in Mesa never"),
            Change::Reassoc => {
                ("reassoc", "`~` is written `reassoc`, since in this Mesa the preserve flags do not block it")
            }
            Change::Impossible => ("left out: impossible", "no valid shader has its sizes, so the rule is a comment"),
            Change::Refused => ("left out: refused", "`check` refuses the rule, so it is a comment"),
            Change::OwnResult => {
                ("once", "the rule matches its own result, so its pass runs `once`, as all do in Mesa")
            }
        }
    }
}
