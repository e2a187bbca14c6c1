//! The type of the IR. One with lifetimes or type parameters gets generic searches, so that one pass serves them all.

use proc_macro2::{Group, Ident, Spacing, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::{Parse, ParseStream};

/// `Program`, `View<'_>` or `for<T: Target> View<'_, T>`.
#[derive(Clone)]
pub struct IrType {
    /// What follows `for`.
    pub generics: syn::Generics,
    /// The type that implements one of the traits.
    pub ty: syn::Type,
}

impl Parse for IrType {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let generics =
            if input.parse::<Option<syn::Token![for]>>()?.is_some() { input.parse()? } else { Default::default() };
        Ok(IrType { generics, ty: input.parse()? })
    }
}

impl IrType {
    /// Whether it stands for many types.
    pub fn is_generic(&self) -> bool {
        self.has_type_parameters() || self.with_static_lifetimes().to_string() != self.ty.to_token_stream().to_string()
    }

    /// Whether it has parameters that are no lifetimes.
    pub fn has_type_parameters(&self) -> bool {
        self.generics.params.len() > self.generics.lifetimes().count()
    }

    /// The type, with `'static` for every lifetime.
    pub fn with_static_lifetimes(&self) -> TokenStream {
        make_static(self.ty.to_token_stream())
    }

    /// The parameters that [`IrType::with_static_lifetimes`] leaves, without their brackets.
    pub fn type_parameters(&self) -> TokenStream {
        let others = self.generics.params.iter().filter(|it| !matches!(it, syn::GenericParam::Lifetime(_)));
        make_static(quote!(#(#others),*))
    }
}

fn make_static(tokens: TokenStream) -> TokenStream {
    let (mut tokens, mut out) = (tokens.into_iter().peekable(), TokenStream::new());
    let is_quote = |token: &TokenTree| matches!(token, TokenTree::Punct(it) if it.as_char() == '\'' && it.spacing() == Spacing::Joint);
    while let Some(token) = tokens.next() {
        out.extend(match &token {
            TokenTree::Group(group) => Group::new(group.delimiter(), make_static(group.stream())).into_token_stream(),
            TokenTree::Punct(it) if it.as_char() == '&' && !tokens.peek().is_some_and(is_quote) => quote!(&'static),
            _ if is_quote(&token) => {
                let span = tokens.next().map_or(token.span(), |name| name.span());
                [token, Ident::new("static", span).into()].into_iter().collect()
            }
            _ => token.into(),
        });
    }
    out
}
