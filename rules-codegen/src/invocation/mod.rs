//! From the arguments of the macro or of a build script to generated items.

mod arguments;
mod build_script;
mod dependency;
mod export;
mod mapping;

use std::io;
use std::path::{Path, PathBuf};

use proc_macro2::{Span, TokenStream};
use quote::quote;
use rules_dsl::{Diagnostic, Disk, Embedded, Files, RuleSet, SourceFile, Sources};

use crate::rust::{Need, driver_type, generate};
pub use arguments::{Arguments, Input};
use arguments::{CRATE_ROOT, Prelude};
pub use build_script::{BuildError, build};

/// The root of the crate that is being built.
pub fn crate_root() -> PathBuf {
    std::env::var_os(CRATE_ROOT).unwrap_or_default().into()
}

/// What one invocation comes to.
pub struct Invocation {
    /// The items.
    pub tokens: TokenStream,
    /// What is wrong with the rules. Those that are sound are among the items.
    pub errors: Vec<Diagnostic>,
    /// The slips of the pen in files that the crate itself holds.
    pub warnings: Vec<Diagnostic>,
    /// What rustc has yet to check of the IR.
    pub needs: Vec<Need>,
    /// The files that diagnostics point into.
    pub sources: Sources,
    /// The file that has the rules.
    pub root: PathBuf,
    /// The rule files that were read from disk.
    pub read: Vec<PathBuf>,
}

/// The disk, with one file's text in memory.
struct Overlay<'a>(&'a Disk, Option<(&'a Path, &'a str)>);

impl Files for Overlay<'_> {
    fn read(&self, path: &Path) -> io::Result<String> {
        self.1.filter(|(own, _)| *own == path).map_or_else(|| self.0.read(path), |(_, text)| Ok(text.to_owned()))
    }

    fn identity(&self, path: &Path) -> PathBuf {
        self.0.identity(path)
    }
}

impl Invocation {
    /// Checks and compiles. `inline` is the path and text that stand for [`Input::Inline`].
    pub fn new(arguments: &Arguments, inline: Option<(&Path, &str)>) -> syn::Result<Invocation> {
        let folder = match std::env::var_os(&arguments.root) {
            Some(folder) => PathBuf::from(folder),
            None if arguments.root == CRATE_ROOT => PathBuf::new(),
            None => {
                let message = format!("`root` names the variable `{}`, which is not set", arguments.root);
                return Err(syn::Error::new(arguments.input.span(), message));
            }
        };
        let (disk, mut errors, mut warnings) = (Disk(folder), Vec::new(), Vec::new());
        let prelude = match &arguments.prelude {
            None => None,
            Some(Prelude::File(path)) => {
                Some(load(&disk, path.value().as_ref(), path.span(), None, &mut errors, &mut warnings)?)
            }
            Some(Prelude::Texts(files)) => {
                let texts: Vec<(String, String)> =
                    files.iter().map(|(name, text)| (name.value(), text.value())).collect();
                let texts: Vec<(&str, &str)> = texts.iter().map(|(name, text)| (&**name, &**text)).collect();
                // The crate that exported these has shown their warnings.
                Some(load(
                    &Embedded(&texts),
                    texts[0].0.as_ref(),
                    files[0].0.span(),
                    None,
                    &mut errors,
                    &mut Vec::new(),
                )?)
            }
        };
        let (root, in_memory) = match (&arguments.input, inline) {
            (Input::File(path), _) => (PathBuf::from(path.value()), None),
            (Input::Inline(..), Some((path, text))) => (path.to_owned(), Some(text)),
            (Input::Inline(_, span), None) => {
                return Err(syn::Error::new(*span, "only the macro takes `rules`; use `file`"));
            }
            (Input::Nothing, _) => (PathBuf::from("no.rules"), Some("")),
        };
        let files = Overlay(&disk, in_memory.map(|text| (&*root, text)));
        let mut set = load(&files, &root, arguments.input.span(), prelude.as_ref(), &mut errors, &mut warnings)?;
        set.passes.truncate(arguments.passes.unwrap_or(usize::MAX));

        let prelude_files = prelude.as_ref().map_or(0, |prelude| prelude.sources.files().len());
        let is_on_disk = |index: usize| match index.checked_sub(prelude_files) {
            None => matches!(arguments.prelude, Some(Prelude::File(_))),
            Some(own) => own > 0 || in_memory.is_none(),
        };
        let files = || set.sources.files().enumerate();
        let watched = |path: &Path| if arguments.root == CRATE_ROOT { path.to_owned() } else { disk.0.join(path) };
        let read = files().filter(|&(index, _)| is_on_disk(index)).map(|(_, file)| watched(&file.path)).collect();
        let texts: Vec<TokenStream> =
            files().map(|(index, file)| path_and_text(file, is_on_disk(index), &arguments.root)).collect();
        let (prelude_texts, own_texts) = texts.split_at(prelude_files);

        let generated = generate(&set, &arguments.target);
        errors.extend(generated.errors);
        let mut tokens = generated.tokens;
        let (ir, description) =
            (&arguments.target.ir, quote!(__rules::describe(&[#(#own_texts),*], &[#(#prelude_texts),*])));
        let (parameters, ty) = (ir.type_parameters(), driver_type(&set, ir.with_static_lifetimes()));
        let item = match ir.has_type_parameters() {
            true => {
                quote!(pub const fn rules<#parameters>() -> __rules_runtime::Rules<#ty> where #ty: 'static { #description })
            }
            false => quote!(pub const RULES: __rules_runtime::Rules<__RulesIr> = #description;),
        };
        tokens.extend(quote! {
            /// The rules, for the crate `rules-test`.
            #[allow(dead_code, private_interfaces)]
            #item
        });
        // This makes Cargo notice a change of the variable.
        let variable = arguments.variable.iter();
        tokens.extend(quote!(#(const _: ::core::option::Option<&str> = ::core::option_env!(#variable);)*));
        if let Some(mapping) = &arguments.opcodes {
            tokens.extend([mapping::generate(&set, mapping)?]);
        }
        if let Some(name) = &arguments.export {
            if ir.is_generic() {
                return Err(syn::Error::new(
                    name.span(),
                    "only an IR without lifetimes and type parameters can be exported",
                ));
            }
            tokens.extend([export::export(name, prelude.as_ref().unwrap_or(&set), &arguments.target)]);
        }
        Ok(Invocation { tokens, errors, warnings, needs: generated.needs, sources: set.sources, root, read })
    }
}

fn load(
    files: &dyn Files,
    path: &Path,
    span: Span,
    prelude: Option<&RuleSet>,
    errors: &mut Vec<Diagnostic>,
    warnings: &mut Vec<Diagnostic>,
) -> syn::Result<RuleSet> {
    let checked = rules_dsl::check(files, path, prelude)
        .map_err(|error| syn::Error::new(span, format!("cannot read `{}`: {error}", path.display())))?;
    errors.extend(checked.errors().cloned());
    warnings.extend(checked.slips().cloned());
    Ok(checked.set)
}

/// Including a file from disk also makes Cargo rebuild the crate when it changes.
fn path_and_text(file: &SourceFile, is_on_disk: bool, root: &str) -> TokenStream {
    let (path, text) = (file.path.to_string_lossy(), &file.text);
    match (is_on_disk, file.path.is_absolute()) {
        (false, _) => quote!((#path, #text)),
        (true, true) => quote!((#path, ::core::include_str!(#path))),
        (true, false) => {
            quote!((#path, ::core::include_str!(::core::concat!(::core::env!(#root), "/", #path))))
        }
    }
}
