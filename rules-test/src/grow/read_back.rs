//! Whether a typed IR describes what it was given. It may add instructions of its own, as to spell a constant.

use std::hash::{DefaultHasher, Hash, Hasher};

use rules_runtime::internal::{AnyIr, AnyOpcode, DeclaredNames, Family, Folder, Outline, TypeClass};
use rules_runtime::{Def, Flags, Operand, Typed, TypedIr, Value};

/// What each instruction is, by its opcode, its type and all that it reads.
pub struct Fingerprints {
    /// In order, each with its value and the method that made it.
    instructions: Vec<(u64, Value, &'static str)>,
    text: String,
}

impl Fingerprints {
    /// Leaves out what is `doubtful`, and all that reads it.
    pub fn of<T: TypedIr>(ir: &Typed<T>, order: &[Value], doubtful: &[Value], names: &DeclaredNames) -> Fingerprints {
        let (mut prints, mut constants) = (vec![None; ir.value_count()], vec![None; ir.value_count()]);
        let mut instructions = Vec::new();
        for value in (0..ir.value_count() as u32).map(Value).filter(|&value| ir.def(value) == Def::Constant) {
            constants[value.index()] = Some(ir.word(value, 0));
            prints[value.index()] = Some(digest((ir.value_type(value), ir.word(value, 0))));
        }
        for &value in order.iter().filter(|value| !doubtful.contains(value)) {
            let (ty, is_visible) =
                (ir.value_type(value), |value: Value| TypeClass::of(ir.value_type(value)) != TypeClass::Memory);
            let operands = Vec::from_iter(ir.each_operand(value).map(|it| it.value).filter(|&it| is_visible(it)));
            let Some(read) = operands.iter().map(|operand| prints[operand.index()]).collect::<Option<Vec<u64>>>()
            else {
                continue;
            };
            let (print, method) = match ir.def(value) {
                Def::Constant => continue,
                Def::Op(op) if ty.lanes() == 1 || op.info().result.lanes.is_none() => {
                    let (info, operand) = (op.info(), |index: usize| ir.operand(value, index).value);
                    let sizes = info.size_variables(ty.bits(), |index| ir.shape(operand(index)).bits);
                    let folded =
                        Folder::default().evaluate(info, Flags::NONE, sizes, 0, |at, _| constants[operand(at).index()]);
                    constants[value.index()] = folded.filter(|_| operands.len() == info.operands.len());
                    let whole = digest((op.number(), ty, ir.flags(value), read));
                    (constants[value.index()].map_or(whole, |bits| digest((ty, bits))), "`append` or `append_constant`")
                }
                Def::Op(op) => (digest((op.number(), ty, ir.flags(value), read)), "`append` or `append_constant`"),
                _ if operands.iter().any(|&operand| TypeClass::of(ir.value_type(operand)).is_value()) => {
                    match operands.iter().any(|operand| constants[operand.index()].is_some()) {
                        true => (digest(read), "`keep` or `set_operands`, after `append` or `append_constant`,"),
                        false => (digest(read), "`keep` or `set_operands`"),
                    }
                }
                _ => {
                    prints[value.index()] = ir.original_value(Operand::scalar(value)).map(digest);
                    continue;
                }
            };
            prints[value.index()] = Some(print);
            // Only their users can vouch for what the IR may describe as a constant, and for the results of one
            // instruction, which are written once and together.
            let is_one_of_several =
                matches!(ir.def(value), Def::Op(op) if matches!(op.info().form.family, Family::Results(..)));
            if constants[value.index()].is_none() && !is_one_of_several {
                instructions.push((print, value, method));
            }
        }
        Fingerprints { instructions, text: format!("{:#}", Outline::new(ir, "f", names)) }
    }

    /// Fails unless `described` has all of these, in their order.
    pub fn expect_in(&self, described: &Fingerprints) -> Result<(), String> {
        let mut rest = described.instructions.iter();
        match self.instructions.iter().find(|given| !rest.any(|found| found.0 == given.0)) {
            Some((_, Value(number), method)) => Err(format!(
                "{method} was given instruction {number} of\n{}but `describe` now has\n{}",
                self.text, described.text
            )),
            None => Ok(()),
        }
    }
}

fn digest(parts: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    parts.hash(&mut hasher);
    hasher.finish()
}
