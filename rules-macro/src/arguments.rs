//! The macro's arguments: `key: value`, parted by commas.

use proc_macro2::TokenStream;
use quote::quote;
use rules_codegen::Target;
use syn::parse::{Parse, ParseStream};
use syn::{Error, Ident, LitInt, LitStr, Token};

pub enum Prelude {
    File(LitStr),
    /// The name and text of each file, the root first. An exported macro passes these.
    Texts(Vec<(LitStr, LitStr)>),
}

pub struct Arguments {
    /// `None` if it was to come from a variable that is not set.
    pub file: Option<LitStr>,
    /// Makes Cargo notice a change of that variable.
    pub file_tracking: TokenStream,
    pub prelude: Option<Prelude>,
    pub target: Target,
    pub passes: Option<usize>,
    pub export: Option<Ident>,
}

const KEYS: &str = "`file`, `ir`, `prelude`, `conditions`, `opcodes`, `runtime`, `passes` or `export`";

impl Parse for Arguments {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let (file, file_tracking, prelude, passes, export) = Default::default();
        let mut arguments =
            Arguments { file, file_tracking, prelude, target: Target::new(syn::parse_quote!(())), passes, export };
        let mut seen: Vec<Ident> = Vec::new();
        while !input.is_empty() {
            let key: Ident = input.parse()?;
            input.parse::<Token![:]>()?;
            if seen.contains(&key) {
                return Err(Error::new(key.span(), format!("`{key}` is given twice")));
            }
            match &*key.to_string() {
                "file" => (arguments.file, arguments.file_tracking) = parse_file(input)?,
                "ir" => arguments.target.ir = input.parse()?,
                "prelude" => arguments.prelude = Some(input.parse()?),
                "conditions" => arguments.target.conditions = Some(input.parse()?),
                "prelude_conditions" => arguments.target.prelude_conditions = Some(input.parse()?),
                "opcodes" => arguments.target.opcodes = Some(input.parse()?),
                "runtime" => arguments.target.runtime = input.parse()?,
                "passes" => arguments.passes = Some(input.parse::<LitInt>()?.base10_parse()?),
                "export" => arguments.export = Some(input.parse()?),
                _ => return Err(Error::new(key.span(), format!("expected {KEYS}"))),
            }
            seen.push(key);
            if !input.is_empty() {
                input.parse::<Token![,]>()?;
            }
        }
        match ["file", "ir"].into_iter().find(|wanted| !seen.iter().any(|key| key == wanted)) {
            Some(missing) => Err(input.error(format!("`{missing}` is missing"))),
            None => Ok(arguments),
        }
    }
}

fn parse_file(input: ParseStream<'_>) -> syn::Result<(Option<LitStr>, TokenStream)> {
    if input.peek(LitStr) {
        return Ok((Some(input.parse()?), TokenStream::new()));
    }
    let call: syn::Macro = input.parse()?;
    if !call.path.is_ident("option_env") {
        return Err(Error::new_spanned(call, "expected a path in quotes, or `option_env!(\"NAME\")`"));
    }
    let variable: LitStr = call.parse_body()?;
    let path = std::env::var(variable.value()).ok().map(|path| LitStr::new(&path, variable.span()));
    Ok((path, quote!(const _: Option<&str> = #call;)))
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
