//! Any text is parsed, and each of its errors can be shown.

#![no_main]

use rules_dsl::{Findings, Sources, syntax};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (mut sources, mut findings) = (Sources::default(), Findings::default());
    let file = sources.add("fuzz.rules".as_ref(), text);
    syntax::parse(file, &sources.file(file).text, &mut findings);
    for error in findings.finish() {
        error.render(&sources, false);
        sources.location(error.span);
    }
});
