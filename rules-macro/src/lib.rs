//! The macro that compiles a `.rules` file at build time.

mod arguments;
mod export;

use std::path::{Path, PathBuf};

use arguments::{Arguments, Prelude};
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use rules_dsl::{Checked, Diagnostic, Disk, Embedded, Files, RuleSet, Sources};
use syn::LitStr;

/// Checks a rule file and turns it into passes. Invoke it once in a module; it defines there:
///
/// - `Options`, with a field for each option, `set` to fill one from text, and `passes`;
/// - `Op`, the enum of opcodes, unless `opcodes` names one;
/// - `option_types`, if some option is an enum or a flag set.
///
/// | argument | meaning |
/// |---|---|
/// | `file: "rules/x.rules"` | The rule file, from the crate's root. With `option_env!("NAME")`, the file that this variable names, or else no rules |
/// | `ir: Type` | The type that implements `rules_runtime::Ir` |
/// | `prelude: "rules/y.rules"` | A file whose declarations `file` sees |
/// | `conditions: path` | The module with a function for each `extern` condition |
/// | `opcodes: path` | An existing enum of opcodes |
/// | `runtime: path` | The `rules_runtime` crate, if it has another name |
/// | `passes: N` | Compile only the first `N` passes |
/// | `export: name` | Also export a macro with which other crates compile their own files over this prelude |
///
/// If the variable `NIR_RULES_DUMP` names a directory, the generated code is also written there, formatted.
#[proc_macro]
pub fn rules(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    syn::parse(input).and_then(expand).unwrap_or_else(syn::Error::into_compile_error).into()
}

fn expand(arguments: Arguments) -> syn::Result<TokenStream> {
    let disk = Disk(std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default().into());
    let mut out = arguments.file_tracking.clone();
    let prelude = match &arguments.prelude {
        None => None,
        Some(Prelude::File(path)) => Some(load(&disk, path, None, &mut out)?),
        Some(Prelude::Texts(files)) => {
            let texts: Vec<(String, String)> = files.iter().map(|(name, text)| (name.value(), text.value())).collect();
            let texts: Vec<(&str, &str)> = texts.iter().map(|(name, text)| (&**name, &**text)).collect();
            Some(load(&Embedded(&texts), &files[0].0, None, &mut out)?)
        }
    };
    let nothing = LitStr::new("no.rules", proc_macro2::Span::call_site());
    let file = arguments.file.as_ref().unwrap_or(&nothing);
    let files: &dyn Files = if arguments.file.is_some() { &disk } else { &Embedded(&[("no.rules", "")]) };
    let mut set = load(files, file, prelude.as_ref(), &mut out)?;
    set.passes.truncate(arguments.passes.unwrap_or(usize::MAX));

    let prelude_files = prelude.as_ref().map_or(0, |prelude| prelude.sources.files().len());
    let embedded = if matches!(arguments.prelude, Some(Prelude::Texts(_))) { prelude_files } else { 0 };
    let on_disk = if arguments.file.is_some() { usize::MAX } else { prelude_files };
    out.extend(set.sources.files().take(on_disk).skip(embedded).map(|file| track(&file.path)));

    // The sound rules are compiled even beside an error, so that rustc does not also miss all that they define.
    let generated = rules_codegen::generate(&set, &arguments.target);
    out.extend(generated.errors.iter().map(|error| compile_error(error, &set.sources, file)));
    if let Some(directory) = std::env::var_os("NIR_RULES_DUMP") {
        let name = PathBuf::from(file.value()).with_extension("rs");
        let path = Path::new(&directory).join(name.file_name().unwrap_or_default());
        std::fs::write(&path, generated.pretty())
            .map_err(|error| syn::Error::new(file.span(), format!("cannot write `{}`: {error}", path.display())))?;
    }
    out.extend([
        generated.tokens,
        quote!(
            const _: Option<&str> = option_env!("NIR_RULES_DUMP");
        ),
    ]);
    if let Some(name) = &arguments.export {
        out.extend(export::export(name, prelude.as_ref().unwrap_or(&set), &arguments.target));
    }
    Ok(out)
}

/// Checks a file, and adds its errors to `out`.
fn load(files: &dyn Files, path: &LitStr, prelude: Option<&RuleSet>, out: &mut TokenStream) -> syn::Result<RuleSet> {
    let checked: Checked = rules_dsl::check(files, path.value().as_ref(), prelude)
        .map_err(|error| syn::Error::new(path.span(), format!("cannot read `{}`: {error}", path.value())))?;
    out.extend(checked.errors().map(|error| compile_error(error, &checked.set.sources, path)));
    Ok(checked.set)
}

/// On stable Rust a span cannot point into another file, so the message carries the source lines.
fn compile_error(error: &Diagnostic, sources: &Sources, file: &LitStr) -> TokenStream {
    let rendered = error.render(sources, false);
    let message = format!("{}\n", rendered.trim_start_matches("error").replacen("]: ", "] ", 1));
    quote_spanned!(file.span()=> ::core::compile_error!(#message);)
}

/// Makes Cargo rebuild the crate when the file changes.
fn track(path: &Path) -> TokenStream {
    let text = path.to_string_lossy();
    let path = if path.is_absolute() { quote!(#text) } else { quote!(concat!(env!("CARGO_MANIFEST_DIR"), "/", #text)) };
    quote!(
        const _: &[u8] = include_bytes!(#path);
    )
}
