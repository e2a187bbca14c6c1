//! Any bytes are refused with the place of the fault, or else optimised to a module that can be read again.

#![no_main]

use nir_spirv::{Error, Module};

fn optimise(bytes: &[u8]) -> Result<Vec<u8>, Error> {
    let mut module = Module::from_bytes(bytes)?;
    assert_eq!(module.to_bytes(), bytes);
    module.functions()?;
    module.optimise()?;
    Ok(module.to_bytes())
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| match optimise(bytes) {
    Ok(written) => drop(Module::from_bytes(&written).and_then(|module| module.functions()).expect("it reads back")),
    Err(Error::Invalid { word, .. }) => assert!(word <= bytes.len() / 4, "word {word} is past the end"),
    Err(error) => panic!("{error}"),
});
