//! Running calls as RISC-V code, under QEMU.

use std::collections::BTreeMap;
use std::io;
use std::num::NonZero;

use cranelift_codegen::data_value::DataValue;
use cranelift_codegen::ir::{AbiParam, Function, TrapCode};
use cranelift_reader::Invocation;
use cranelift_rules::riscv::qemu::{self, Call, Ending};
use cranelift_rules::riscv::{Assembly, Compiler, symbol};
use cranelift_rules::rules::Options;

use super::test::{Outcome, Runner, name_in_calls};
use super::{catch, verify};

/// What an argument has above its own bits, which a function must not read.
const UPPER_BITS: u64 = 0x5a5a_5a5a_5a5a_5a5a;

pub struct Emulator {
    options: Options,
    compiler: Compiler,
}

impl Emulator {
    /// Fails if the tools do not work.
    pub fn new(options: &Options) -> io::Result<Emulator> {
        let compiler = Compiler::new(options);
        qemu::run(&(compiler.preamble() + "empty: ret\n"), &[("empty".to_owned(), Vec::new())], 0)?;
        Ok(Emulator { options: options.clone(), compiler })
    }

    /// Each function by its symbol, or else what comes of calling it.
    fn compile(&mut self, functions: &[Function]) -> BTreeMap<String, Result<Assembly, Outcome>> {
        let (mut all, unsupported) = (BTreeMap::new(), |reason: &str| Outcome::Unsupported(reason.to_owned()));
        for function in functions {
            let compiled = match verify(function).map(|()| catch(|| self.compiler.compile(&mut function.clone()))) {
                _ if all.contains_key(&symbol(&function.name)) => Err(unsupported("two functions have its name")),
                Ok(Ok(compiled)) => compiled.map_err(|error| unsupported(&error.to_string())),
                Ok(Err(panic)) => {
                    self.compiler = Compiler::new(&self.options);
                    Err(Outcome::Dies(format!("makes the back end panic ({panic})")))
                }
                Err(_) => Err(unsupported("the verifier rejects the function")),
            };
            all.insert(symbol(&function.name), compiled);
        }
        // What needs a function that is not there goes too.
        while let Some((caller, outcome)) = all.iter().find_map(|(caller, compiled)| {
            let lacks = |callee: &String| match all.get(callee) {
                Some(compiled) => compiled.as_ref().err().cloned(),
                None => Some(unsupported("it calls a function that the file lacks")),
            };
            Some((caller.clone(), compiled.as_ref().ok()?.references.iter().find_map(lacks)?))
        }) {
            all.insert(caller, Err(outcome));
        }
        all
    }
}

impl Runner for Emulator {
    fn run(&mut self, functions: &[Function], calls: &[&Invocation]) -> Vec<Outcome> {
        let compiled = self.compile(if calls.is_empty() { &[] } else { functions });
        let prepare = |Invocation { func, args }: &Invocation| -> Result<(Call, &[AbiParam]), Outcome> {
            let callee = functions.iter().find(|it| name_in_calls(it) == *func);
            let Function { name, stencil, .. } = callee.ok_or(Outcome::Dies("calls no function".to_owned()))?;
            compiled[&symbol(name)].as_ref().map_err(Outcome::clone)?;
            if !args.iter().map(DataValue::ty).eq(stencil.signature.params.iter().map(|it| it.value_type)) {
                return Err(Outcome::Dies("is given arguments of other types".to_owned()));
            }
            Ok(((symbol(name), args.iter().map(in_register).collect()), &stencil.signature.returns))
        };
        let prepared = Vec::from_iter(calls.iter().map(|call| prepare(call)));
        let (made, returns): (Vec<Call>, Vec<&[AbiParam]>) = prepared.iter().flatten().cloned().unzip();
        let text = compiled.values().flatten().fold(self.compiler.preamble(), |all, it| all + &it.text);
        let endings = match returns.iter().map(|it| it.len()).max().map(|results| qemu::run(&text, &made, results)) {
            Some(Ok(endings)) => endings,
            Some(Err(error)) => vec![Ending::Dies(format!("is not run: {error}")); made.len()],
            None => Vec::new(),
        };
        let mut outcomes = endings.into_iter().zip(returns).map(|(ending, returns)| outcome(ending, returns));
        prepared.into_iter().map(|it| it.err().or_else(|| outcomes.next()).expect("each call has an ending")).collect()
    }
}

fn in_register(value: &DataValue) -> u64 {
    let mut bytes = UPPER_BITS.to_le_bytes();
    value.write_to_slice_le(&mut bytes);
    u64::from_le_bytes(bytes)
}

fn outcome(ending: Ending, returns: &[AbiParam]) -> Outcome {
    let value = |(it, bits): (&AbiParam, u64)| DataValue::read_from_slice_le(&bits.to_le_bytes(), it.value_type);
    match ending {
        Ending::Returns(registers) => Outcome::Returns(returns.iter().zip(registers).map(value).collect()),
        Ending::Traps(code) => {
            Outcome::Traps(NonZero::new(code).map_or("?".into(), |it| TrapCode::from_raw(it).to_string()))
        }
        Ending::Dies(how) => Outcome::Dies(how),
    }
}
