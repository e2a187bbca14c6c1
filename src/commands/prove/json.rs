//! A verdict as one line of JSON.

use rules_dsl::RuleSet;
use rules_dsl::internal::model::Rule;
use rules_prover::{Refutation, Verdict};
use serde_json::{Map, Value, json};

use crate::output::diagnostics::place;

pub fn record(set: &RuleSet, pass: &str, rule: &Rule, verdict: &Verdict, passes: bool) -> Value {
    let refutation = if let Verdict::Refuted(refutation) = verdict { Some(&**refutation) } else { None };
    let diagnostic = verdict.diagnostic(set, rule);
    let liberty = refutation.and_then(|refutation| refutation.liberty_remedy.as_ref());
    let size = refutation.and_then(|refutation| refutation.size_remedy.as_ref());
    let members = json!({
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
        "message": diagnostic.as_ref().map(|diagnostic| &diagnostic.message),
        "help": diagnostic.as_ref().map(|diagnostic| &diagnostic.help),
        "pass": pass,
        "with": rule.origin.loop_values.as_deref(),
        "rule": rule.display(set).to_string(),
    });
    place(rule.origin.span, &set.sources, members)
}

fn counterexample(refutation: &Refutation) -> Value {
    let value =
        |value: &rules_prover::Value| json!({ "bits": value.bits, "hex": value.hex(), "number": value.number() });
    let inputs: Map<String, Value> =
        refutation.inputs.iter().map(|(name, input)| (name.clone(), value(input))).collect();
    let (search, replacement) = (value(&refutation.search), value(&refutation.replacement));
    let mut record = json!({ "bits": refutation.bits, "inputs": inputs, "search": search, "replacement": replacement });
    if !refutation.notes.is_empty() {
        record["notes"] = json!(refutation.notes);
    }
    record
}
