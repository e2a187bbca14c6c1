//! `nir-rules eval`.

use std::io::{self, Write};
use std::path::PathBuf;

use itertools::Itertools;
use nir_core::{Ending, Function, Instruction};
use nir_workbench::{Nir, Unknowns};
use rules_runtime::internal::{Kind, Printable, float, mask};
use rules_runtime::{Ir, Shape};

use crate::files;
use crate::output::failure::{Failure, Outcome};

#[derive(clap::Args)]
pub struct Arguments {
    /// A shader in SPIR-V or the text form
    #[arg(value_name = "FILE")]
    path: PathBuf,
    /// The lanes of the input in a slot, or of the opaque values of a name: integers, or floats with a point
    #[arg(value_name = "SLOT=LANE,…", value_parser = setting)]
    inputs: Vec<(String, Vec<String>)>,
    /// Run only this function
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// Decides the inputs and opaque values that are not given
    #[arg(long, default_value_t)]
    seed: usize,
    /// Stop after this many blocks
    #[arg(long, value_name = "N", default_value_t = 100_000)]
    max_blocks: usize,
}

fn setting(text: &str) -> Result<(String, Vec<String>), String> {
    let (name, lanes) = text.rsplit_once('=').ok_or("expected `SLOT=LANE,…`")?;
    let lane = |lane: &str| number(lane, 64).map(|_| lane.to_owned()).ok_or(format!("`{lane}` is no number"));
    Ok((name.to_owned(), lanes.split(',').map(lane).try_collect()?))
}

/// The bits of an integer or a float, if it fits.
fn number(text: &str, bits: u8) -> Option<u64> {
    let integer = text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| i128::from_str_radix(digits, 16));
    match integer {
        Ok(value) => (-(1 << (bits - 1))..1 << bits).contains(&value).then_some(value as u64 & mask(bits)),
        Err(_) => {
            text.parse().ok().filter(|_| Kind::Float.sizes().contains(bits)).map(|value| float::encode(value, bits))
        }
    }
}

pub fn run(arguments: &Arguments) -> Outcome {
    let mut functions = files::View::default().read(Nir, &arguments.path)?;
    if let Some(name) = arguments.function.as_deref().map(|name| name.trim_start_matches('@')) {
        functions.retain(|function| function.name() == name);
        if functions.is_empty() {
            return Err(Failure::Error(format!("`{}` has no function @{name}", files::shown(&arguments.path))));
        }
    }
    let mut out = io::stdout().lock();
    for function in &functions {
        let unknowns = unknowns(arguments, function)?;
        let unknown =
            |name: &str, operands: &[u64], shape: Shape, lane| unknowns.lane(name, operands, lane, shape.bits);
        let trace = nir_core::evaluate_with(function, arguments.max_blocks, unknown);
        writeln!(out, "@{}", function.name())?;
        for event in &trace.events {
            let sizes = function
                .each_operand(event.value)
                .flat_map(|it| it.swizzle.lanes().map(move |_| function.shape(it.value).bits));
            let lanes = event
                .lanes
                .iter()
                .zip(sizes)
                .map(|(lane, bits)| lane.map_or("undefined".to_owned(), |lane| shown(lane, bits)));
            match function.instruction(event.value) {
                Instruction::Output(slot) => writeln!(out, "  output {slot}: {}", lanes.format(", "))?,
                Instruction::Effect(name) => writeln!(out, "  effect {name}: {}", lanes.format(", "))?,
                _ => {}
            }
        }
        match trace.ending {
            Ending::Returned => {}
            Ending::UndefinedBranch => writeln!(out, "  stopped at a branch on an undefined value")?,
            _ => writeln!(out, "  stopped after {} blocks", arguments.max_blocks)?,
        }
    }
    Ok(())
}

/// NIR's values have no type, so the bits are shown as a float too, where they are a normal one.
fn shown(lane: u64, bits: u8) -> String {
    let number = Kind::Float.sizes().contains(bits).then(|| float::decode(lane, bits));
    match number.filter(|it| (1e-12..=f64::INFINITY).contains(&it.abs())) {
        Some(number) if bits == 64 => format!("{lane:#x} ({number:?})"),
        Some(number) => format!("{lane:#x} ({:?})", number as f32),
        None => format!("{lane:#x}"),
    }
}

fn unknowns(arguments: &Arguments, function: &Function) -> Outcome<Unknowns> {
    let mut unknowns = Unknowns { seed: arguments.seed, ..Unknowns::default() };
    for (name, lanes) in &arguments.inputs {
        let is_named = |&&value: &&_| match function.instruction(value) {
            Instruction::Input(slot) => slot.to_string() == *name,
            Instruction::Opaque(own) | Instruction::Effect(own) => own == name,
            _ => false,
        };
        // An input that one version of a function does not read may be gone from it.
        let Some(shape) = function.block_values().flatten().find(is_named).map(|&value| function.shape(value)) else {
            writeln!(
                io::stderr(),
                "note: @{} has no input or opaque value `{}`",
                function.name(),
                files::printable(name)
            )?;
            continue;
        };
        let values = lanes.iter().map(|lane| number(lane, shape.bits)).collect::<Option<Vec<u64>>>();
        let misfit = || {
            Failure::Error(format!(
                "`{}` does not fit `{}`, which is a `:{shape}`",
                lanes.join(","),
                files::printable(name)
            ))
        };
        unknowns
            .given
            .insert(name.clone(), values.filter(|lanes| lanes.len() <= shape.lanes.into()).ok_or_else(misfit)?);
    }
    Ok(unknowns)
}
