//! A rule file that says neither `ir typed` nor `ir untyped`, where the difference can corrupt a program.

use rules_dsl::internal::model::OpcodeDecl;
use rules_dsl::{Diagnostic, RuleSet};
use rules_runtime::internal::Primitive::{SignedDiv, SignedRem, UnsignedDiv, UnsignedRem};
use rules_runtime::internal::{Kind, Sizes, Term, Typing};

const CODE: &str = "needs-types";

/// Fails with the remedy, if the driver may give the IR a constant of the wrong type, or lose a trap.
pub fn check(set: &RuleSet) -> Result<(), String> {
    let opcodes = || set.opcodes.iter().filter(|opcode| set.dialect.typing == Typing::Unstated && !opcode.is_constant);
    let sizes = |opcode: &OpcodeDecl, is_float: bool| {
        let types = opcode.info.types().filter(|ty| (ty.kind == Kind::Float) == is_float);
        types.flat_map(|ty| ty.sizes().iter()).collect::<Sizes>()
    };
    let is_also_integer =
        |float: &&OpcodeDecl| opcodes().any(|other| !(sizes(float, true) & sizes(other, false)).is_empty());
    let error = if let Some(OpcodeDecl { info, origin, .. }) = opcodes().find(is_also_integer) {
        let message =
            format!("`{}` has floats, but the adapter cannot tell them from integers of their size", info.name);
        Diagnostic::error(CODE, origin.span, message)
            .note("`add_constant` is not told a type, so a folded float may become an integer")
            .help("if the IR has types, write `ir typed` and implement `TypedIr`; if its values are only bits, write `ir untyped`")
    } else if let Some(OpcodeDecl { info, origin, .. }) = opcodes().find(|opcode| divides_by_anything(opcode)) {
        Diagnostic::error(CODE, origin.span, format!("`{}` divides, and says nothing of a divisor of 0", info.name))
            .note("the driver folds such a division, and drops one that is not used")
            .help("add `traps where` or `defined where`; or if the IR really gives that result, write `ir untyped`")
    } else {
        return Ok(());
    };
    Err(error.render(&set.sources, false))
}

/// Whether its meaning is a bare quotient or remainder by an operand, with neither a domain nor a trap.
fn divides_by_anything(OpcodeDecl { info, .. }: &OpcodeDecl) -> bool {
    !info.may_trap()
        && info.meaning.as_ref().is_some_and(|meaning| match meaning.terms[usize::from(meaning.results[0])] {
            Term::Apply(SignedDiv | SignedRem | UnsignedDiv | UnsignedRem, _, _, [_, divisor, _]) => {
                matches!(meaning.terms[usize::from(divisor)], Term::Input(..))
            }
            _ => false,
        })
}
