//! What a declaration claims of its opcode, as rules. A matcher swaps the operands of a `commutative` opcode and looks
//! through a `selection`, so a false claim makes right rules miscompile.

use std::io;

use rules_dsl::internal::model::{OpcodeDecl, Rule};
use rules_dsl::{Diagnostic, RuleSet};
use rules_runtime::internal::{Kind, Role};

use crate::verdict::Verdict;

/// `commutative`, `associative` or `selection`, of one opcode.
#[derive(Clone, Debug)]
pub struct Property<'a> {
    opcode: &'a OpcodeDecl,
    word: &'static str,
    /// The two terms that must be equal.
    sides: [String; 2],
    guard: String,
    /// Its place among the rules of [`Properties::set`], unless it is ill-sized.
    rule: Option<usize>,
}

/// The properties of the opcodes that a file declares with a meaning.
pub struct Properties<'a> {
    /// The file's declarations, with one rule for each property.
    pub set: RuleSet,
    all: Vec<Property<'a>>,
}

fn properties_of(opcode: &OpcodeDecl) -> Vec<Property<'_>> {
    let info = &opcode.info;
    let names: Vec<String> = ('a'..='z').take(info.operands.len() + 1).map(|letter| format!("'{letter}'")).collect();
    let [a, b, spare] = [0, 1, info.operands.len()].map(|index| names[index.min(names.len() - 1)].as_str());
    // Operands past the given ones stay as they are.
    let call = |mark: &str, given: &[&str]| {
        let operands = info.written_order().map(|index| given.get(index).copied().unwrap_or(&names[index]));
        format!("('{mark}{}', {})", info.spelling(), operands.collect::<Vec<_>>().join(", "))
    };
    let property = |word, sides, guard| Property { opcode, word, sides, guard, rule: None };
    let mut all = Vec::new();
    if info.commutative {
        all.push(property("commutative", [call("", &[a, b]), call("", &[b, a])], String::new()));
    }
    if info.associative {
        let mark = if info.result.kind == Kind::Float { "~" } else { "" };
        let sides = [call(mark, &[&call("", &[a, b]), spare]), call("", &[a, &call("", &[b, spare])])];
        all.push(property("associative", sides, String::new()));
    }
    if info.role == Role::Select {
        // What it gives for 1 and 0 tells which operand it picks.
        let zero = format!("('$sub', {b}, {b})");
        let probe = call("", &[a, &format!("('$add', {zero}, 1)"), &zero]);
        for (picked, is_first) in [(&names[1], "True"), (&names[2], "False")] {
            let guard = format!(", where ('$eq', ('$eq', {probe}, 1), {is_first})");
            all.push(property("selection", [call("", &[]), picked.clone()], guard));
        }
    }
    all
}

impl<'a> Properties<'a> {
    /// Those of a checked file. It fails only if no thread can be started.
    pub fn of(set: &'a RuleSet) -> io::Result<Properties<'a>> {
        let is_own = |opcode: &&OpcodeDecl| !opcode.in_prelude && !opcode.is_constant && opcode.info.has_meaning();
        let mut all: Vec<Property<'a>> = set.opcodes.iter().filter(is_own).flat_map(properties_of).collect();
        if all.is_empty() {
            return Ok(Properties { set: RuleSet::default(), all });
        }
        let texts = all
            .iter()
            .map(|Property { sides: [search, replacement], guard, .. }| format!("({search}, {replacement}{guard})"));
        let (set, places) = crate::variants::variants(set, texts)?;
        places.into_iter().enumerate().for_each(|(index, place)| all[place].rule = Some(index));
        Ok(Properties { set, all })
    }

    /// Each, in the order of the declarations.
    pub fn all(&self) -> &[Property<'a>] {
        &self.all
    }

    /// The rule of `set` that stands for a property, unless the signature rules that out.
    pub fn rule(&self, property: &Property<'_>) -> Option<&Rule> {
        Some(&self.set.passes[0].rules[property.rule?])
    }
}

impl Property<'_> {
    /// An error at the declaration, unless the property holds. Without a verdict, its signature rules it out.
    pub(crate) fn diagnostic(&self, verdict: Option<&Verdict>) -> Option<Diagnostic> {
        let (name, word, origin) = (&self.opcode.info.name, self.word, &self.opcode.origin);
        let article = if word == "selection" { "a " } else { "" };
        let is_false = || {
            let message = format!("`{name}` is not {article}{word}");
            Diagnostic::error("false-property", origin.span, message)
                .help(format!("remove `{word}`, or correct the meaning"))
        };
        let diagnostic = match verdict {
            None => is_false().note(format!("`{}` and `{}` do not have the same types", self.sides[0], self.sides[1])),
            Some(Verdict::Refuted(refutation)) => {
                let sides = self.sides.iter().zip([&refutation.search, &refutation.replacement]);
                let results = sides.map(|(side, value)| format!("`{side}` is {value}"));
                let inputs = refutation.inputs.iter().map(|(name, value)| format!("{name}@{} = {value}", value.bits));
                results.chain(inputs).fold(is_false(), Diagnostic::note)
            }
            Some(Verdict::Tested(doubt)) => {
                let message = format!("that `{name}` is {article}{word} is tested, not proved: {doubt}");
                let help = doubt.remedy().map_or(String::new(), |remedy| format!("{remedy}, or "));
                Diagnostic::error("tested", origin.span, message).help(format!("{help}allow `tested` for the run"))
            }
            Some(_) => return None,
        };
        Some(origin.loop_values.iter().fold(diagnostic, |diagnostic, turn| diagnostic.note(format!("with {turn}"))))
    }
}
