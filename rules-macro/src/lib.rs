//! The macro that compiles rewrite rules at build time, for any IR.
//!
//! ```
//! use rules_runtime::{Driver, Layout, Node, ScalarIr, Value};
//!
//! rules_macro::rules! {
//!     ir: Program,
//!     rules: {
//!         opcode neg(a: int) -> int = ("$sub", 0, a)
//!         (("neg", ("neg", a)), a),
//!     }
//! }
//!
//! /// Instructions of 32 bits, and their order.
//! pub struct Program(Vec<(Node<Op>, Vec<Value>)>, Vec<Value>);
//!
//! impl ScalarIr for Program {
//!     type Op = Op;
//!     fn value_count(&self) -> usize { self.0.len() }
//!     fn layout(&self, layout: &mut Layout) { layout.block(0, 0, self.1.iter().copied()) }
//!     fn set_block(&mut self, _: u32, values: &[Value]) { self.1 = values.to_vec() }
//!     fn node(&self, value: Value) -> Node<Op> { self.0[value.index()].0 }
//!     fn bits(&self, _: Value) -> u8 { 32 }
//!     fn operand(&self, value: Value, index: usize) -> Option<Value> { self.0[value.index()].1.get(index).copied() }
//!     fn set_operand(&mut self, value: Value, index: usize, to: Value) { self.0[value.index()].1[index] = to }
//!     fn add_op(&mut self, op: Op, _: u8, operands: &[Value]) -> Value { self.add(Node::Op(op), operands) }
//!     fn add_constant(&mut self, _: u8, value: u64) -> Value { self.add(Node::Constant(value), &[]) }
//! }
//!
//! impl Program {
//!     fn add(&mut self, node: Node<Op>, operands: &[Value]) -> Value {
//!         self.0.push((node, operands.to_vec()));
//!         Value(self.0.len() as u32 - 1)
//!     }
//! }
//!
//! fn main() -> Result<(), Box<dyn std::error::Error>> {
//!     let mut program = Program(Vec::new(), Vec::new());
//!     let x = program.add(Node::Opaque, &[]);
//!     let once = program.add(Node::Op(Op::neg), &[x]);
//!     let twice = program.add(Node::Op(Op::neg), &[once]);
//!     let result = program.add(Node::Effect, &[twice]);
//!     program.1 = vec![x, once, twice, result];
//!
//!     Driver::new().run(&mut program, &Options::default().passes()?)?;
//!     assert_eq!(program.1, [x, result]);
//!     Ok(())
//! }
//! ```

mod inline;

use inline::Inline;
use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use rules_codegen::internal::{Arguments, Input, Invocation, crate_root};
use rules_dsl::{Diagnostic, Sources};

/// Checks rules and turns them into passes. Invoke it once in a module; it defines there:
///
/// - `Op`, the enum of opcodes;
/// - `Options`, with a field for each option, `set` to fill one from text, and `passes`;
/// - `option_types`, if some option is an enum or a flag set;
/// - `RULES`, for the crate `rules-test`.
///
/// | argument | meaning |
/// |---|---|
/// | `ir: Type` | The type that implements `rules_runtime::ScalarIr` or `Ir` |
/// | `file: "rules/x.rules"` | The rule file, from the crate's root. With `option_env!("NAME")`, the file that this variable names, or else no rules |
/// | `rules: { … }` | The rules themselves, in place of `file`. Strings have double quotes, and comments are Rust's |
/// | `root: env!("NAME")` | The folder from which `file` and `prelude` start, in place of the crate's root: `OUT_DIR` for rules that a build script writes |
/// | `conditions: path` | The module with a function for each `extern` condition and constant |
/// | `opcodes: Enum { name => Variant, … }` | Also defines `Op::from_ir` and `Op::to_ir`, between `Op` and this enum. An opcode that is not listed, such as `add_sat`, is the variant `AddSat` |
/// | `prelude: "rules/y.rules"` | A file whose declarations the rules see |
/// | `prelude_opcodes: path` | The `Op` that another invocation made of this prelude. No second one is defined |
/// | `passes: N` | Compile only the first `N` passes |
/// | `export: name` | Also export a macro with which other crates compile their own rules over this prelude |
/// | `runtime: path` | The `rules_runtime` crate, where that is no dependency of yours |
///
/// A slip of the pen in the rules, such as `true` for `True`, is a warning at the invocation. rustc words it as the use of
/// a deprecated function.
///
/// If the variable `NIR_RULES_DUMP` names a directory, the generated code is also written there, formatted: that of
/// `x.rules` as `x.rs`, and that of rules at line 7 of `lib.rs` as `lib.7.rs`.
#[proc_macro]
pub fn rules(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    syn::parse(input).and_then(expand).unwrap_or_else(syn::Error::into_compile_error).into()
}

fn expand(arguments: Arguments) -> syn::Result<TokenStream> {
    let inline = match &arguments.input {
        Input::Inline(tokens, span) => Some(Inline::new(tokens.clone(), *span, &crate_root())),
        Input::File(_) | Input::Nothing => None,
    };
    let invocation = Invocation::new(&arguments, inline.as_ref().map(|inline| (&*inline.path, &*inline.text)))?;
    let place = |error: &Diagnostic| place(error, &invocation.sources, inline.as_ref(), arguments.input.span());
    // The sound rules are compiled even beside an error, so that rustc does not also miss all that they define.
    let errors = invocation.errors.iter().map(|error| {
        let (first, last, message) = place(error);
        let call = quote_spanned!(last=> { #message });
        quote_spanned!(first=> ::core::compile_error! #call)
    });
    let warnings = invocation.warnings.iter().map(|warning| {
        let (first, _, message) = place(warning);
        // A macro has no warnings of its own on stable Rust, so this uses a deprecated item. The lint levels keep it a
        // warning, whether the crate allows `deprecated` or denies `warnings`.
        let name = proc_macro2::Ident::new("slip_in_rules", first);
        quote! {
            #[warn(warnings, deprecated)]
            const _: () = {
                #[deprecated(note = #message)]
                const fn slip_in_rules() {}
                #name()
            };
        }
    });
    let needs = invocation.needs.iter().map(|need| {
        let (first, last, message) = place(&need.error);
        need.assertion(&message, first, last)
    });
    if let Some(directory) = std::env::var_os("NIR_RULES_DUMP") {
        let path = std::path::Path::new(&directory).join(invocation.root.file_name().unwrap_or_default());
        let path = match inline {
            Some(_) => path.with_extension(format!("{}.rs", arguments.input.span().unwrap().line())),
            None => path.with_extension("rs"),
        };
        let failure =
            |error| syn::Error::new(arguments.input.span(), format!("cannot write `{}`: {error}", path.display()));
        std::fs::write(&path, rules_codegen::internal::pretty(invocation.tokens.clone())).map_err(failure)?;
    }
    let mut out = quote!(const _: ::core::option::Option<&str> = ::core::option_env!("NIR_RULES_DUMP"); #(#errors)* #(#warnings)* #(#needs)*);
    out.extend([invocation.tokens]);
    Ok(out)
}

/// The first and last token to underline, and the message.
fn place(error: &Diagnostic, sources: &Sources, inline: Option<&Inline>, file: Span) -> (Span, Span, String) {
    let more = format!("For more about this {}, try `nir-rules explain {}`.", error.severity.name(), error.code);
    let inline = inline.filter(|inline| inline.path == sources.file(error.span.file).path);
    let Some((first, last)) = inline.and_then(|inline| inline.tokens_in(error.span.range())) else {
        // On stable Rust a span cannot point into another file, so the message carries the source lines.
        let rendered = error.render(sources, false);
        return (
            file,
            file,
            format!("{}\n{more}\n", rendered.trim_start_matches(error.severity.name()).replacen("]: ", "] ", 1)),
        );
    };
    let labels = error.labels.iter().map(|(span, label)| format!("\n`{}`: {label}", sources.text(*span)));
    let notes = error.notes.iter().map(|note| format!("\nnote: {note}"));
    let help = error.help.iter().map(|help| format!("\nhelp: {help}"));
    (
        first,
        last,
        format!("[{}] {}{}\n{more}", error.code, error.message, labels.chain(notes).chain(help).collect::<String>()),
    )
}
