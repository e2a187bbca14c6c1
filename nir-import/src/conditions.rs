//! The conditions of `nir_search_helpers.h` that mean something else than the standard ones of their names.

use rules_dsl::RuleSet;
use rules_dsl::internal::print::DecoratedName;
use rules_runtime::internal::Kind;

use crate::change::Change;
use crate::rule::Rule;
use crate::term::{Term, take_conditions};

/// What a version of that header does that 25.2's does not.
#[derive(Clone, Copy, Default)]
pub struct Header {
    /// The ranges of floats are asked of any value, and say nothing of NaN.
    classifies_floats: bool,
    /// So are multiples.
    counts_low_zeros: bool,
    /// A float is taken to be a finite number, unless the instruction that reads it must preserve those that are not.
    trusts_users: bool,
}

impl Header {
    /// `has` tells whether the header has a word.
    pub fn new(has: impl Fn(&str) -> bool) -> Header {
        let (classifies_floats, counts_low_zeros) = (has("nir_analyze_fp_class"), has("nir_def_num_lsb_zero"));
        Header { classifies_floats, counts_low_zeros, trusts_users: has("nir_alu_instr_is_nan_preserve") }
    }

    /// The declaration of a condition, after its name, unless the standard one serves.
    pub fn declaration(self, name: &str) -> Option<String> {
        let multiple = name.strip_prefix("is_unsigned_multiple_of_").and_then(|number| number.parse::<u32>().ok());
        let (kind, test) = match (name, multiple) {
            ("is_zero_to_one", _) if self.classifies_floats => {
                ("float", "('iand', ('fgeu', x, 0.0), ('fgeu', 1.0, x))".to_owned())
            }
            ("is_gt_0_and_lt_1", _) if self.classifies_floats => {
                ("float", "('iand', ('fltu', 0.0, x), ('fltu', x, 1.0))".to_owned())
            }
            (_, Some(number)) if self.counts_low_zeros && number.is_power_of_two() => {
                ("uint", format!("('ieq', ('iand', x, {}), 0)", number - 1))
            }
            _ => return None,
        };
        Some(format!("(x: {kind}) = known {test}"))
    }

    /// Rewrites the conditions that look at more than their operand's lanes: at its user, or at one lane.
    pub fn adapt(self, rule: &mut Rule, prelude: &RuleSet) {
        let (mut index, mut is_adapted) = (0, false);
        rule.search.walk(&mut |term| {
            let Term::Apply(user, operands) = term else { return };
            let types = prelude.operator(&user.name).map_or(&[][..], |operator| prelude.signature(operator).operands);
            for (at, operand) in operands.iter_mut().enumerate() {
                let Term::Variable(word) = operand else { continue };
                if take_conditions(word, |condition| condition == "has_multiple_uses") {
                    user.conditions.push("has_multiple_uses".to_owned());
                    is_adapted = true;
                }
                // Of a constant these two say the same, and the prover knows what the second means.
                if word.mark == Some('#') && take_conditions(word, |condition| condition == "is_not_const_zero") {
                    word.conditions.push("is_not_zero".to_owned());
                }
                for lane in ["x", "y", "z", "w"] {
                    if take_conditions(word, |condition| condition.strip_suffix("_is_zero") == Some(lane)) {
                        rule.guards.push(format!("('feq', '{}.{lane}', 0.0)", word.name));
                        is_adapted = true;
                    }
                }
                let is_float_lane = types.get(at).is_some_and(|ty| ty.kind == Kind::Float && ty.lanes.is_none());
                for relation in if self.trusts_users && is_float_lane { take_trusted(word) } else { Vec::new() } {
                    let name = rule.names.entry(index).or_insert_with(|| format!("user_{index}"));
                    rule.guards.push(format!("('{relation}', '{}', {name})", word.name));
                    is_adapted = true;
                }
            }
            index += 1;
        });
        rule.changes.extend(is_adapted.then_some(Change::ConditionMoved));
    }
}

/// Takes what a variable's conditions say of NaN and infinity, as conditions of it and its user.
fn take_trusted(word: &mut DecoratedName) -> Vec<&'static str> {
    let mut relations = Vec::new();
    word.conditions.retain_mut(|condition| {
        let mut stems = ["is_a_number", "is_finite"].into_iter().zip(["is_a_number_for", "is_finite_for"]);
        let found = stems.find_map(|(stem, relation)| Some((condition.strip_prefix(stem)?, relation)));
        let Some((rest, relation)) = found else { return true };
        relations.push(relation);
        *condition = format!("is{rest}");
        condition != "is"
    });
    relations
}
