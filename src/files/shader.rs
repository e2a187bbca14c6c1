//! Reading a shader file.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use nir_core::ParseError;
use nir_spirv::Module;
use nir_workbench::Opcodes;
use rayon::prelude::*;

use super::{has_extension, shown};
use crate::output::failure::{Failure, Outcome};

/// The largest shader file, which keeps every id within 32 bits.
const SHADER_BYTES: u64 = 1 << 30;

/// A shader is parsed in pieces of about this size, on all cores.
const PIECE_BYTES: usize = 1 << 16;

/// The extensions of the files that count as shaders in a folder.
pub const SHADER_EXTENSIONS: &[&str] = &["nir", "spv"];

/// The extensions by which glslang knows GLSL.
const GLSL_EXTENSIONS: &[&str] = &[
    "glsl", "vert", "tesc", "tese", "geom", "frag", "comp", "task", "mesh", "rgen", "rint", "rahit", "rchit", "rmiss",
    "rcall",
];

/// What a shader file holds.
pub enum Contents<O: Opcodes> {
    Text(Vec<O::Function>),
    Spirv(Module),
}

impl<O: Opcodes> Contents<O> {
    /// A file is SPIR-V by its first word, or else by its extension.
    pub fn read(opcodes: O, path: &Path) -> Outcome<Self> {
        let bytes = read_bounded(path).map_err(|error| Failure::cannot("read", path, &error))?;
        let refuse = |cause: &str| Failure::cannot("read", path, &io::Error::other(cause));
        if Module::has_magic_number(&bytes) || has_extension(path, "spv") {
            return Module::from_bytes(&bytes).map(Contents::Spirv).map_err(|error| {
                let text = str::from_utf8(&bytes).ok().filter(|_| !Module::has_magic_number(&bytes));
                match text.map(|text| (has_function(text), other_contents(path, text))) {
                    Some((true, _)) => refuse("it is in the text form, but its name ends in `.spv`"),
                    Some((_, Some(cause))) => refuse(cause),
                    _ => Failure::Error(spirv_message(path, &error)),
                }
            });
        }
        let text = rules_dsl::decode(bytes).map_err(|error| Failure::cannot("read", path, &error.into()))?;
        let parsed = parse_in_pieces(opcodes, &text);
        if !parsed.as_ref().is_ok_and(|functions| !functions.is_empty())
            && !has_function(&text)
            && let Some(cause) = other_contents(path, &text)
        {
            return Err(refuse(cause));
        }
        parsed.map(Contents::Text).map_err(|error| Failure::Error(format!("{}:{error}", shown(path))))
    }
}

/// Whether a regular file starts as SPIR-V does. A pipe is not looked at, since that would use up its bytes.
pub fn is_module(path: &Path) -> bool {
    let mut word = [0; 4];
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut word)).is_ok()
        && Module::has_magic_number(&word)
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.trim_start_matches('\u{feff}').split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty())
}

fn has_function(text: &str) -> bool {
    lines(text).any(|line| line.strip_prefix("func").is_some_and(|rest| rest.trim_start().starts_with('@')))
}

/// What a text without a function holds instead, if that can be told.
fn other_contents(path: &Path, text: &str) -> Option<&'static str> {
    let has_line = |starts: &[&str]| lines(text).any(|line| starts.iter().any(|start| line.starts_with(start)));
    let is_named = |extensions: &[&str]| extensions.iter().any(|extension| has_extension(path, extension));
    Some(if lines(text).next().is_none() {
        "it is empty"
    } else if has_line(&["; SPIR-V", "OpCapability", "OpMemoryModel"]) || is_named(&["spvasm"]) {
        "it is SPIR-V assembly; assemble it first, as with `spirv-as`"
    } else if is_named(&["hlsl", "slang", "wgsl"]) {
        "it is a shader's source code; compile it to SPIR-V first"
    } else if has_line(&["#version", "void main"]) || is_named(GLSL_EXTENSIONS) {
        "it is GLSL; compile it to SPIR-V first, as with `glslangValidator -V`"
    } else if lines(text).all(|line| line.starts_with('#')) {
        "it is empty but for comments"
    } else {
        return None;
    })
}

pub fn spirv_message(path: &Path, error: &nir_spirv::Error) -> String {
    format!("{}: {error}", shown(path))
}

fn read_bounded(path: &Path) -> io::Result<Vec<u8>> {
    let (file, mut bytes) = (File::open(path)?, Vec::new());
    // A pipe or a device tells no size.
    if file.metadata()?.len() > SHADER_BYTES
        || file.take(SHADER_BYTES + 1).read_to_end(&mut bytes)? as u64 > SHADER_BYTES
    {
        return Err(io::Error::other("it is larger than 1 GiB"));
    }
    Ok(bytes)
}

fn parse_in_pieces<O: Opcodes>(opcodes: O, text: &str) -> Result<Vec<O::Function>, ParseError> {
    let (mut pieces, mut rest) = (Vec::new(), text);
    loop {
        let from = rest.ceil_char_boundary(PIECE_BYTES);
        let Some(offset) = rest[from..].find("\nfunc ") else { break };
        let piece;
        (piece, rest) = rest.split_at(from + offset + 1);
        pieces.push(piece);
    }
    if pieces.is_empty() {
        return opcodes.parse(text);
    }
    pieces.push(rest);
    match pieces.into_par_iter().map(|piece| opcodes.parse(piece)).collect::<Result<Vec<_>, _>>() {
        Ok(functions) => Ok(functions.into_iter().flatten().collect()),
        // Only the whole text tells which error is the first, and on what line.
        Err(_) => opcodes.parse(text),
    }
}
