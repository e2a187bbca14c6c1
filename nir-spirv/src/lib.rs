//! A peephole optimiser for SPIR-V shaders, whose rules are proved.
//!
//! ```
//! let shader = std::fs::read("tile.spv")?;
//! let optimised = nir_spirv::optimise(&shader)?;
//! assert_ne!(optimised, shader);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Arithmetic and local variables become functions of [`nir_core`], and all else is carried through. [`Module`] gives
//! those functions, and runs other rules than the library's.

#![forbid(unsafe_code)]

mod aggregates;
mod binary;
mod body;
mod classes;
mod declarations;
mod decorations;
mod edit;
mod error;
mod float_controls;
mod forms;
mod guard;
mod inline;
mod instruction;
mod lift;
mod numeric;
mod optimise;
mod poison;
mod protected;
mod reads;
mod variables;
mod write;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use nir_core::{Driver, Function, Options, Pass};
use rspirv::spirv::MAGIC_NUMBER;
use rules_runtime::{Matcher, Observer};

use binary::Binary;
use body::Body;
use declarations::Declarations;
pub use error::Error;
use lift::Purpose;
use optimise::Optimiser;

/// A module's bytes after [`Module::optimise`].
pub fn optimise(bytes: &[u8]) -> Result<Vec<u8>, Error> {
    let mut module = Module::from_bytes(bytes)?;
    module.optimise()?;
    Ok(module.to_bytes())
}

/// Whether rules may leave a function with more arithmetic instructions than it had.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Growth {
    /// For optimisation. `1 / x`, a clamp to 0 and 1, and a choice of 1 or 0 then reach the rules as `frcp`, `fsat`,
    /// and `b2f` or `b2i`, as the library spells them.
    Refused,
    /// For lowerings.
    Allowed,
}

/// A module of SPIR-V 1.0 to 1.6.
#[derive(Clone, Debug)]
pub struct Module {
    binary: Binary,
    is_big_endian: bool,
    is_exact: bool,
}

impl Module {
    /// Whether `bytes` begin as a module does, in either byte order.
    pub fn has_magic_number(bytes: &[u8]) -> bool {
        [MAGIC_NUMBER.to_le_bytes(), MAGIC_NUMBER.to_be_bytes()].iter().any(|magic| bytes.starts_with(magic))
    }

    /// Reads a module in either byte order. It checks what it relies on, and is no validator.
    pub fn from_bytes(bytes: &[u8]) -> Result<Module, Error> {
        let is_big_endian = bytes.starts_with(&MAGIC_NUMBER.to_be_bytes());
        let (words, rest) = bytes.as_chunks();
        let words: Vec<u32> =
            words.iter().copied().map(if is_big_endian { u32::from_be_bytes } else { u32::from_le_bytes }).collect();
        if !rest.is_empty() && words.first().is_none_or(|&magic| magic == MAGIC_NUMBER) {
            return Err(error::invalid(words.len(), "the module is cut off inside a word"));
        }
        Ok(Module { binary: Binary::new(words)?, is_big_endian, is_exact: false })
    }

    /// Reads a module from its words.
    pub fn from_words(words: &[u32]) -> Result<Module, Error> {
        Module::from_bytes(&words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<u8>>())
    }

    /// With `true`, no inexact (`~`) rule fires when the module is optimised. See [`Driver::exact`].
    pub fn set_exact(&mut self, exact: bool) {
        self.is_exact = exact;
    }

    /// The module's words, as Vulkan takes them.
    pub fn words(&self) -> &[u32] {
        &self.binary.words
    }

    /// The module's bytes, in the order in which they were read.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.words()
            .iter()
            .copied()
            .flat_map(if self.is_big_endian { u32::to_be_bytes } else { u32::to_le_bytes })
            .collect()
    }

    /// Each function that has a body, as NIR. These are for reading: changing them does not change the module.
    pub fn functions(&self) -> Result<Vec<Function>, Error> {
        show(&Declarations::new(&self.binary), &self.binary.functions)
    }

    /// Each entry point and exported function as a driver's front end leaves it: with its calls inlined, and with values
    /// in the place of `Private` variables, structures and small arrays. These too are for reading.
    ///
    /// It fails on recursion, and where the module would grow by more than 4,194,304 words.
    pub fn inlined_functions(&self) -> Result<Vec<Function>, Error> {
        let inlined = inline::inline(&self.binary).and_then(|binary| {
            let copies = &binary.functions[self.binary.functions.len()..];
            show(&Declarations::of_inlined(&binary), copies)
        });
        // A fault in a copy is one of its original, whose place means more to the user.
        inlined.map_err(|error| self.functions().err().unwrap_or(error))
    }

    /// How many instructions are of `GLSL.std.450`, or of the core's classes of arithmetic, bit, relational and logical,
    /// and conversion instructions.
    pub fn arithmetic_count(&self) -> usize {
        self.binary.all().filter(|&instruction| classes::counts_as_arithmetic(&self.binary, instruction)).count()
    }

    /// Runs the rule library. The result has no more arithmetic, and needs no new capability.
    pub fn optimise(&mut self) -> Result<(), Error> {
        static LIBRARY: LazyLock<Vec<Pass>> =
            LazyLock::new(|| Options::default().passes().expect("the default options do not conflict"));
        self.optimise_with(&LIBRARY, Growth::Refused, None)
    }

    /// Runs any passes, on one function after another. After an error the module is as it was.
    pub fn optimise_with<M: Matcher<Function>>(
        &mut self,
        passes: &[M],
        growth: Growth,
        observer: Option<&mut dyn Observer<Function>>,
    ) -> Result<(), Error> {
        let (is_exact, driver) = (self.is_exact, Driver::new().exact(self.is_exact));
        if let Cow::Owned(binary) = (Optimiser { passes, growth, is_exact, observer, driver }).run(&self.binary)? {
            self.binary = binary;
        }
        Ok(())
    }
}

fn show(declarations: &Declarations<'_>, functions: &[Range<usize>]) -> Result<Vec<Function>, Error> {
    let bodies = functions.iter().filter_map(|range| Body::new(declarations, range.clone()).transpose());
    bodies.map(|body| Ok(lift::lift(&body?, Purpose::Show)?.0)).collect()
}
