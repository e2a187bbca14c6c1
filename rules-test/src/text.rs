//! A user's function in the text form, for the command line.

use rules_runtime::internal::{AnyIr, DeclaredNames, Outline};
use rules_runtime::{Ir, Rules, Typed, TypedIr};

/// A function that [`text`] can print: a reference to an [`Ir`] or a [`ScalarIr`](rules_runtime::ScalarIr), or a
/// [`TypedIr`]. The second parameter only tells the two apart.
pub trait Adapter<Op, const IS_TYPED: bool> {
    #[doc(hidden)]
    fn __text(self, names: &DeclaredNames) -> String;
}

impl<I: Ir> Adapter<I::Op, false> for &I {
    fn __text(self, names: &DeclaredNames) -> String {
        Ir::__text(self).unwrap_or_else(|| Outline::new(self, "f", names).to_string())
    }
}

impl<T: TypedIr> Adapter<T::Op, true> for T {
    fn __text(self, names: &DeclaredNames) -> String {
        Outline::new(&Typed::read(self), "f", names).to_string()
    }
}

/// A function as `func @f { … }`, which `nir-rules opt --rules FILE` and the other commands read.
///
/// It shows what the adapter shows the driver, so it also serves to check one. An instruction that the rule file does
/// not declare is called `unknown`. The texts of several functions can share one file.
///
/// ```
/// # mod rules { nir_core::rules! { rules: { (("ineg", ("ineg", a)), a), } } }
/// # fn main() {
/// let text = "func @f {\n  %0:32 = input 0\n  %1:32 = ineg %0\n  output 0, %1\n}\n";
/// let function = nir_core::parse(text).unwrap().remove(0);
/// assert_eq!(rules_test::text(&rules::RULES, &function), text);
/// # }
/// ```
pub fn text<I: AnyIr, const IS_TYPED: bool>(rules: &Rules<I>, ir: impl Adapter<I::Op, IS_TYPED>) -> String {
    ir.__text(&crate::check(rules).set.names)
}
