//! A module for each target, and the data of each `select` block.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use rules_dsl::RuleSet;
use rules_dsl::internal::model::{SelectBlock, TargetDecl};
use rules_runtime::internal::{Chain, ClassInfo, ClassKind, MachineOpInfo, MachineStep, SelectRule};

use super::{data, formula, ident, number};

/// The items for the user's module, and those for the hidden one. `code` gives the searches.
pub fn generate(set: &RuleSet, code: &TokenStream) -> (TokenStream, TokenStream) {
    if set.selects.is_empty() {
        return (
            TokenStream::new(),
            quote!(
                fn selections<S, T>(_: &[i64], _: S) -> Vec<T> {
                    Vec::new()
                }
            ),
        );
    }
    let targets = set.targets.iter().enumerate().filter(|&(index, _)| set.selects.iter().any(|it| it.target == index));
    let modules = targets.clone().map(|(_, target)| module(target));
    let infos = targets.map(|(index, target)| info(index, target));
    let methods = set.selects.iter().enumerate().map(|(index, block)| method(set, block, index, code));
    let (first, blocks) = (
        number(set.passes.len()),
        set.selects.iter().map(|block| {
            let (info, rules) =
                (format_ident!("TARGET_{}", block.target), Vec::from_iter(block.data().iter().map(rule)));
            quote!((&#info, &[#(#rules),*]))
        }),
    );
    let outer = quote! {
        #(#modules)*
        /// A `select` block for the target `T`, with its options resolved.
        #[allow(dead_code)]
        pub type Selection<T> = __rules_runtime::Selection<T, __rules::Pass>;
    };
    let inner = quote! {
        use rt::internal::{Chain, ClassInfo, ClassKind, Extension, MachineOpInfo, MachineStep, SelectRule, Sizes, TargetInfo};
        use ::std::borrow::Cow::Borrowed;
        #(#infos)*
        static SELECTS: &[(&TargetInfo, &[SelectRule])] = &[#(#blocks),*];
        impl super::Options { #(#methods)* }
        fn selection<T, S>(index: usize, options: &[i64], code: S) -> rt::Selection<T, rt::CompiledPass<Op, S>> {
            rt::Selection::__new(PASSES[#first + index].with_options(options, code), SELECTS[index].0.clone(), Borrowed(SELECTS[index].1))
        }
        fn selections<T, S: Copy>(options: &[i64], code: S) -> Vec<rt::Selection<T, rt::CompiledPass<Op, S>>> {
            (0..SELECTS.len()).map(|index| selection(index, options, code)).collect()
        }
    };
    (outer, inner)
}

fn module(target: &TargetDecl) -> TokenStream {
    let (name, doc) = (ident(&target.name), format!(" The target `{}`.", target.name));
    let opcodes: Vec<Ident> = target.info.opcodes.iter().map(|opcode| ident(&opcode.name)).collect();
    let classes: Vec<Ident> = target.info.classes.iter().map(|class| ident(&class.name)).collect();
    // An enum without variants cannot be cast.
    let index = |variants: &[Ident]| if variants.is_empty() { quote!(match it {}) } else { quote!(it as _) };
    let (op_index, class_index, fits) = (index(&opcodes), index(&classes), fits(target));
    let registers = target.info.classes.iter().rfold(0_u32, |set, class| set << 1 | u32::from(class.is_register()));
    quote! {
        #[doc = #doc]
        #[allow(missing_docs, non_camel_case_types, non_snake_case, unused, clippy::all, clippy::pedantic)]
        pub mod #name {
            use ::core::primitive::{bool, u8, u16, u32, u64, usize};

            /// Its opcodes and operand forms.
            #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
            pub enum Op { #(#opcodes),* }

            /// Its classes of registers, operands and immediates.
            #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
            pub enum Class { #(#classes),* }

            /// Names it in the types of a selector.
            #[derive(Clone, Copy, Debug, PartialEq, Eq)]
            pub struct Target;

            impl Op {
                /// All of them, in the order of their declarations.
                pub const ALL: &'static [Op] = &[#(Op::#opcodes),*];
            }

            const CLASSES: &[Class] = &[#(Class::#classes),*];

            impl super::__rules_runtime::Target for Target {
                type Op = Op;
                type Class = Class;
                const __CLASSES: ::core::option::Option<(usize, u32)> = ::core::option::Option::Some((CLASSES.len(), #registers));

                #[inline]
                fn __op(index: u16) -> Op { Op::ALL[index as usize] }
                #[inline]
                fn __op_index(it: Op) -> u16 { #op_index }
                #[inline]
                fn __class(index: u8) -> Class { CLASSES[index as usize] }
                #[inline]
                fn __class_index(it: Class) -> u8 { #class_index }
                #fits
            }
        }
    }
}

/// The ranges of the immediates as code, for each size that they hold. Every constant of a function is tested against them.
fn fits(target: &TargetDecl) -> TokenStream {
    let arms = (0_u8..).zip(target.info.classes.iter()).flat_map(|(index, class)| {
        class.sizes.iter().filter(|&size| size <= 64).filter_map(move |size| {
            let ClassKind::Immediate(range, _) = &class.kind else { return None };
            let value = formula::straight_line(range, |_| quote!(#size), |_| quote!(constant))?;
            Some(quote!((#index, #size) => Some(0 != #value),))
        })
    });
    quote! {
        #[inline]
        fn __fits(class: u8, constant: u64, size: u8) -> ::core::option::Option<bool> {
            use ::core::option::Option::{None, Some};
            use super::__rules_runtime::internal::{Literal, Primitive};
            match (class, size) { #(#arms)* _ => None }
        }
    }
}

fn optional(value: Option<impl quote::ToTokens>) -> TokenStream {
    value.map_or(quote!(None), |value| quote!(Some(#value)))
}

fn info(index: usize, target: &TargetDecl) -> TokenStream {
    let classes = target.info.classes.iter().map(|ClassInfo { name, kind, bits, ty, sizes, extension, includes }| {
        let kind = match kind {
            ClassKind::Register(whole) => quote!(Register(#whole)),
            ClassKind::Operand => quote!(Operand),
            ClassKind::Immediate(range, limit) => {
                let (range, limit) = (data::formula(range), optional(*limit));
                quote!(Immediate(#range, #limit))
            }
        };
        let (ty, sizes, extension) = (optional(ty.map(data::kind)), sizes.0, format_ident!("{extension:?}"));
        quote!(ClassInfo {
            name: Borrowed(#name),
            kind: ClassKind::#kind,
            bits: #bits,
            ty: #ty,
            sizes: Sizes(#sizes),
            extension: Extension::#extension,
            includes: #includes,
        })
    });
    let opcodes = target.info.opcodes.iter().map(|MachineOpInfo { name, syntax, operands, result }| {
        let result = optional(*result);
        quote!(MachineOpInfo { name: Borrowed(#name), syntax: Borrowed(#syntax), operands: #operands, result: #result })
    });
    let name = format_ident!("TARGET_{index}");
    quote!(static #name: TargetInfo = TargetInfo { classes: Borrowed(&[#(#classes),*]), opcodes: Borrowed(&[#(#opcodes),*]) };)
}

fn method(set: &RuleSet, block: &SelectBlock, index: usize, code: &TokenStream) -> TokenStream {
    let (name, target) = (format_ident!("select_{}", block.pass.name), ident(&set.targets[block.target].name));
    let doc =
        format!(" The block `select {}` under these options. Fails if they contradict each other.", block.pass.name);
    let index = number(index);
    quote! {
        #[doc = #doc]
        pub fn #name(&self) -> Result<super::Selection<super::#target::Target>, rt::OptionError> {
            let options = values(self);
            check(&options).map(|()| selection(#index, &options, #code))
        }
    }
}

fn rule(SelectRule { goal, cost, size, leaves, sunk, steps, chain, is_inexact }: &SelectRule) -> TokenStream {
    let leaves = leaves.iter().map(|(slot, class)| quote!((#slot, #class)));
    let steps = steps.iter().map(|step| match step {
        MachineStep::Open => quote!(Open),
        MachineStep::Close(op) => quote!(Close(#op)),
        MachineStep::Form(op) => quote!(Form(#op)),
        MachineStep::Leaf(slot, class) => quote!(Leaf(#slot, #class)),
        MachineStep::Earlier(number) => quote!(Earlier(#number)),
        MachineStep::Constant(formula, class) => {
            let formula = data::formula(formula);
            quote!(Constant(#formula, #class))
        }
    });
    let chain = optional(chain.map(|Chain { sizes, is_float }| {
        let (sizes, is_float) = (sizes.0, optional(is_float));
        quote!(Chain { sizes: Sizes(#sizes), is_float: #is_float })
    }));
    quote!(SelectRule {
        goal: #goal,
        cost: #cost,
        size: #size,
        leaves: Borrowed(&[#(#leaves),*]),
        sunk: Borrowed(&[#(#sunk),*]),
        steps: Borrowed(&[#(MachineStep::#steps),*]),
        chain: #chain,
        is_inexact: #is_inexact,
    })
}
