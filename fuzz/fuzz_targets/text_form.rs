//! Any text is read or refused. What is read prints as itself again, and is valid after the library's passes.

#![no_main]

use std::sync::LazyLock;

use nir_core::{Driver, Options, Pass, parse};

static PASSES: LazyLock<Vec<Pass>> = LazyLock::new(|| Options::default().passes().expect("the defaults are allowed"));

libfuzzer_sys::fuzz_target!(|text: &str| {
    for mut function in parse(text).unwrap_or_default() {
        let printed = function.to_string();
        assert_eq!(parse(&printed).map(|again| again[0].to_string()), Ok(printed));
        Driver::new().run(&mut function, &PASSES).expect("the library settles");
        function.verify().expect("the result is valid");
    }
});
