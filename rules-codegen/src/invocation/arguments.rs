//! The arguments of the macro and of a build script: `key: value`, parted by commas.

use proc_macro2::{Span, TokenStream};
use syn::parse::{Parse, ParseStream};
use syn::{Error, Ident, LitInt, LitStr, Token};

use super::dependency::dependency;
use super::mapping::Mapping;
use crate::rust::Target;

/// Where the rules are.
pub enum Input {
    /// In this file.
    File(LitStr),
    /// In these tokens, which stand in a block at that place.
    Inline(TokenStream, Span),
    /// They were to come from a variable that is not set.
    Nothing,
}

impl Input {
    /// The tokens that say so.
    pub fn span(&self) -> Span {
        match self {
            Input::File(path) => path.span(),
            Input::Inline(_, span) => *span,
            Input::Nothing => Span::call_site(),
        }
    }
}

pub enum Prelude {
    File(LitStr),
    /// The name and text of each file, the root first. An exported macro passes these.
    Texts(Vec<(LitStr, LitStr)>),
}

/// All that an invocation says.
pub struct Arguments {
    /// Where the rules are.
    pub input: Input,
    /// The environment variable that names the file.
    pub(crate) variable: Option<String>,
    /// The environment variable that names the folder from which paths start.
    pub(crate) root: String,
    pub(crate) prelude: Option<Prelude>,
    pub(crate) target: Target,
    pub(crate) opcodes: Option<Mapping>,
    pub(crate) passes: Option<usize>,
    pub(crate) export: Option<Ident>,
}

/// The variable in which Cargo names the folder of the crate that is being built.
pub const CRATE_ROOT: &str = "CARGO_MANIFEST_DIR";

const KEYS: &str = "`ir`, `file`, `rules`, `root`, `conditions`, `opcodes`, `prelude`, `prelude_opcodes`, `passes`, `export` or `runtime`";

impl Parse for Arguments {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let (variable, prelude, opcodes, passes, export) = Default::default();
        let target = Target::new(syn::parse_quote!(()));
        let mut arguments = Arguments {
            input: Input::Nothing,
            root: CRATE_ROOT.to_owned(),
            variable,
            prelude,
            target,
            opcodes,
            passes,
            export,
        };
        let mut seen: Vec<Ident> = Vec::new();
        while !input.is_empty() {
            let key: Ident = input.parse()?;
            input.parse::<Token![:]>()?;
            if seen.contains(&key) {
                return Err(Error::new(key.span(), format!("`{key}` is given twice")));
            }
            arguments.parse_value(&key, input)?;
            seen.push(key);
            if !input.is_empty() {
                input.parse::<Token![,]>()?;
            }
        }
        let find = |wanted: &str| seen.iter().find(|key| *key == wanted);
        for (first, second) in [("file", "rules"), ("root", "rules"), ("prelude_opcodes", "opcodes")] {
            if let Some(key) = find(first).and(find(second)) {
                return Err(Error::new(key.span(), format!("`{first}` and `{second}` exclude each other")));
            }
        }
        find("ir").ok_or_else(|| input.error("`ir` is missing"))?;
        find("file").or(find("rules")).ok_or_else(|| input.error("`file` or `rules` is missing"))?;
        if find("runtime").is_none() {
            arguments.target.runtime = dependency("rules-runtime");
        }
        Ok(arguments)
    }
}

impl Arguments {
    fn parse_value(&mut self, key: &Ident, input: ParseStream<'_>) -> syn::Result<()> {
        match &*key.to_string() {
            "file" => (self.input, self.variable) = parse_file(input)?,
            "rules" => {
                let block;
                let braces = syn::braced!(block in input);
                self.input = Input::Inline(block.parse()?, braces.span.join());
            }
            "root" => self.root = parse_variable(input, "env", "expected `env!(\"NAME\")`")?.value(),
            "ir" => self.target.ir = input.parse()?,
            "prelude" => self.prelude = Some(input.parse()?),
            "conditions" => self.target.conditions = Some(input.parse()?),
            "prelude_conditions" => self.target.prelude_conditions = Some(input.parse()?),
            "opcodes" => self.opcodes = Some(input.parse()?),
            "prelude_opcodes" => self.target.opcodes = Some(input.parse()?),
            "runtime" => self.target.runtime = input.parse()?,
            "passes" => self.passes = Some(input.parse::<LitInt>()?.base10_parse()?),
            "export" => self.export = Some(input.parse()?),
            _ => return Err(Error::new(key.span(), format!("expected {KEYS}"))),
        }
        Ok(())
    }
}

fn parse_file(input: ParseStream<'_>) -> syn::Result<(Input, Option<String>)> {
    if input.peek(LitStr) {
        return Ok((Input::File(input.parse()?), None));
    }
    let variable = parse_variable(input, "option_env", "expected a path in quotes, or `option_env!(\"NAME\")`")?;
    let file = |path: String| Input::File(LitStr::new(&path, variable.span()));
    Ok((std::env::var(variable.value()).map_or(Input::Nothing, file), Some(variable.value())))
}

/// The argument of a call of the macro `name`.
fn parse_variable(input: ParseStream<'_>, name: &str, expected: &str) -> syn::Result<LitStr> {
    let call: syn::Macro = input.parse()?;
    if call.path.is_ident(name) { call.parse_body() } else { Err(Error::new_spanned(call, expected)) }
}

impl Parse for Prelude {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        if input.peek(LitStr) {
            return input.parse().map(Prelude::File);
        }
        let list;
        syn::bracketed!(list in input);
        let mut files = vec![(list.parse()?, list.parse()?)];
        while !list.is_empty() {
            files.push((list.parse()?, list.parse()?));
        }
        Ok(Prelude::Texts(files))
    }
}
