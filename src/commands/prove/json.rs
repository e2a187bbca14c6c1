//! A verdict as one line of JSON.

use rules_dsl::RuleSet;
use rules_dsl::internal::model::{FloatMode, ModeKind, Rule};
use rules_prover::{Deviation, Loss, Refutation, Verdict, rule_id};
use serde_json::{Map, Value, json};

use super::printer::Judged;
use crate::output::diagnostics::place;

pub fn record(
    set: &RuleSet,
    pass: &str,
    rule: &Rule,
    Judged { verdict, deviation, .. }: &Judged,
    passes: bool,
) -> Value {
    let refutation = if let Verdict::Refuted(refutation) = verdict { Some(&**refutation) } else { None };
    let diagnostic = verdict.diagnostic(set, rule);
    let liberty = refutation.and_then(|refutation| refutation.liberty_remedy.as_ref());
    let size = refutation.and_then(|refutation| refutation.size_remedy.as_ref());
    let members = json!({
        "id": rule_id(set, rule),
        "verdict": verdict.name(),
        "passes": passes,
        "counterexample": refutation.map(counterexample),
        "liberties": liberty.map(|remedy| json!({
            "marks": remedy.liberties.iter().map(|liberty| liberty.mark()).collect::<Value>(),
            "everywhere": remedy.everywhere,
            "proved": remedy.is_proved,
        })),
        "sizes": size.map(|remedy| json!({
            "of": remedy.term(set, rule),
            "bits": remedy.sizes,
            "proved": remedy.is_proved,
        })),
        "error": deviation.as_ref().map(error),
        "message": diagnostic.as_ref().map(|diagnostic| &diagnostic.message),
        "help": diagnostic.as_ref().map(|diagnostic| &diagnostic.help),
        "pass": pass,
        "with": rule.origin.loop_values.as_deref(),
        "rule": rule.display(set).to_string(),
    });
    place(rule.origin.span, &set.sources, members)
}

fn error(Deviation { loss, typical, example, .. }: &Deviation) -> Value {
    json!({
        "kind": loss.name(),
        "ulp": if let Loss::Ulps(count) = loss { Some(count) } else { None },
        "measured": true,
        "typical_ulp": typical,
        "example": example.as_ref().map(|it| sides(&it.inputs, &it.search, &it.replacement)),
    })
}

fn sides(
    inputs: &[(String, rules_prover::Value)],
    search: &rules_prover::Value,
    replacement: &rules_prover::Value,
) -> Value {
    let value =
        |value: &rules_prover::Value| json!({ "bits": value.bits, "hex": value.hex(), "number": value.number() });
    let inputs: Map<String, Value> = inputs.iter().map(|(name, input)| (name.clone(), value(input))).collect();
    json!({ "inputs": inputs, "search": value(search), "replacement": value(replacement) })
}

fn counterexample(refutation: &Refutation) -> Value {
    let mut record = sides(&refutation.inputs, &refutation.search, &refutation.replacement);
    record["bits"] = refutation.bits.into();
    if refutation.mode != FloatMode::default() {
        let sizes = |(name, kind): (&str, ModeKind)| (name.to_owned(), refutation.mode.sizes(kind).iter().collect());
        record["mode"] = ModeKind::ALL.into_iter().map(sizes).collect::<Map<String, Value>>().into();
    }
    if !refutation.notes.is_empty() {
        record["notes"] = json!(refutation.notes);
    }
    record
}
