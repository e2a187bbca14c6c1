//! The names that a user's manifest gives our crates.

use crate::rust::ident;

/// The path of one of our crates, under the name that the manifest of the crate being built gives it.
pub fn dependency(package: &str) -> syn::Path {
    let name = match proc_macro_crate::crate_name(package) {
        Ok(proc_macro_crate::FoundCrate::Name(name)) => name,
        // If it is no dependency, rustc says so.
        _ => package.replace('-', "_"),
    };
    let name = ident(&name);
    syn::parse_quote!(::#name)
}
