//! The opcode enum, with each opcode's signature and meaning.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use rules_dsl::RuleSet;
use rules_dsl::internal::model::{OpcodeDecl, Operator};
use rules_runtime::internal::{Dialect, Family, Form, OpInfo, Role, Transfer};

use super::{data, ident, number};

/// The opcodes of a generated enum: those that are neither hidden by a later one nor computed constants.
pub fn of_enum(set: &RuleSet) -> impl Iterator<Item = (usize, &OpcodeDecl)> {
    set.opcodes.iter().enumerate().filter(|&(index, _)| is_in_enum(set, index))
}

fn is_in_enum(set: &RuleSet, index: usize) -> bool {
    let opcode = &set.opcodes[index];
    !opcode.is_constant && set.operator(&opcode.info.name) == Some(Operator::Opcode(index))
}

/// For each opcode, the variant that stands for it, if the IR has one.
///
/// An existing enum has the prelude's opcodes, or with no prelude all of them.
pub fn variant_names(set: &RuleSet, enum_exists: bool) -> Vec<Option<Ident>> {
    let has_prelude = set.has_prelude();
    let is_variant = |index: usize, opcode: &OpcodeDecl| match enum_exists && has_prelude {
        true => opcode.in_prelude && !opcode.is_constant,
        false => is_in_enum(set, index),
    };
    let variants = || set.opcodes.iter().enumerate().filter(|&(index, opcode)| is_variant(index, opcode));
    let name = |(index, opcode): (usize, &OpcodeDecl)| {
        let repeats = |(_, variant): (usize, &OpcodeDecl)| {
            variant.info.name == opcode.info.name && variant.info.has_signature_of(&opcode.info)
        };
        (is_variant(index, opcode) || !opcode.is_constant && variants().any(repeats))
            .then(|| variant_name(&opcode.info))
    };
    set.opcodes.iter().enumerate().map(name).collect()
}

/// Whether an adapter names it. It names only the first opcode of a family.
pub fn is_named(info: &OpInfo) -> bool {
    !matches!(info.form.family, Family::Results(1.., _) | Family::Arities(1.., _))
}

pub fn variant_name(info: &OpInfo) -> Ident {
    if is_named(info) {
        ident(info.declared_name())
    } else {
        format_ident!("__{}", info.name.replace(['.', '/'], "__"))
    }
}

/// The path of a variant.
pub fn path(variant: &Option<Ident>) -> TokenStream {
    quote!(Op::#variant)
}

/// The enum, and what implements `Opcode` for it.
pub fn generate(set: &RuleSet, names: &[Option<Ident>]) -> (TokenStream, TokenStream) {
    let opcodes: Vec<(usize, &OpcodeDecl)> = of_enum(set).collect();
    let variants: Vec<&Ident> = opcodes.iter().filter_map(|&(index, _)| names[index].as_ref()).collect();
    let docs = opcodes.iter().map(|(_, OpcodeDecl { info, parameters, .. })| {
        let operand = |at: usize| format!("{}: {}", parameters[at], set.display_type(info.operands[at]));
        let operands: Vec<String> = info.written_order().map(operand).collect();
        format!(" `{}({}) -> {}`", info.name, operands.join(", "), set.display_type(info.result))
    });
    let declaration = quote! {
        /// The opcodes, named as in the rule files.
        #[allow(non_camel_case_types, dead_code, clippy::all)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Op { #(#[doc = #docs] #variants,)* }
        use self::Op as __RulesOp;
    };

    let texts = opcodes.iter().map(|(_, opcode)| &*opcode.info.name);
    let infos = opcodes.iter().map(|(_, opcode)| info(opcode));
    let count = number(opcodes.len());
    let moves = opcodes.iter().zip(&variants).find(|((_, opcode), _)| opcode.info.role == Role::Move);
    let moves = moves.map_or(quote!(None), |(_, variant)| quote!(Some(Op::#variant)));
    let copies = opcodes.iter().zip(&variants).filter(|((_, opcode), _)| opcode.info.role.is_copy());
    let copies = copies.map(|(_, variant)| variant);
    let Dialect { typing, has_poison, has_traps, has_memory } = set.dialect;
    let (typing, sizes) = (format_ident!("{typing:?}"), set.value_sizes().0);
    let enum_lengths = set.names.enums.iter().map(|(_, members)| number(members.len()));
    let implementation = quote! {
        static OPCODES: [rt::internal::OpInfo; #count] = [#(#infos),*];

        impl rt::internal::AnyOpcode for Op {
            const MOVE: Option<Op> = #moves;

            #[inline]
            fn number(self) -> usize {
                self as usize
            }

            #[inline]
            fn info<'a>(self) -> &'a rt::internal::OpInfo where Self: 'a {
                &OPCODES[self as usize]
            }

            #[inline]
            fn is_copy(self) -> bool {
                false #(|| self == Op::#copies)*
            }
        }

        impl rt::Opcode for Op {
            const ALL: &'static [Op] = &[#(Op::#variants),*];
            const __DIALECT: rt::internal::Dialect = rt::internal::Dialect {
                typing: rt::internal::Typing::#typing,
                has_poison: #has_poison,
                has_traps: #has_traps,
                has_memory: #has_memory,
            };
            const __SIZES: rt::internal::Sizes = rt::internal::Sizes(#sizes);
            const __ENUM_LENGTHS: &'static [u16] = &[#(#enum_lengths),*];

            fn from_name(name: &str) -> Option<Op> {
                match name {
                    #(#texts => Some(Op::#variants),)*
                    _ => None,
                }
            }
        }
    };
    (declaration, implementation)
}

fn info(OpcodeDecl { info, .. }: &OpcodeDecl) -> TokenStream {
    let (name, commutative, associative) = (&*info.name, info.commutative, info.associative);
    let (operands, result) = (info.operands.iter().copied().map(data::ty), data::ty(info.result));
    let role = format_ident!("{}", format!("{:?}", info.role));
    let float_role = format_ident!("{}", format!("{:?}", info.float_role));
    let Transfer { is_on_ranges, absorbing, absorbing_if_repeated } = info.transfer;
    let meaning = info.meaning.as_ref().map(data::formula).map_or(quote!(None), |meaning| quote!(Some(#meaning)));
    let flags = info.domains.iter().map(|(flag, _)| data::flags(*flag));
    let domains = info.domains.iter().map(|(_, domain)| data::formula(domain));
    let kinds = info.clauses.iter().map(|(clause, _)| format_ident!("{clause:?}"));
    let (clauses, form) = (info.clauses.iter().map(|(_, test)| data::formula(test)), form(info.form));
    quote! {
        rt::internal::OpInfo {
            name: ::std::borrow::Cow::Borrowed(#name),
            operands: ::std::borrow::Cow::Borrowed(&[#(#operands),*]),
            result: #result,
            commutative: #commutative,
            associative: #associative,
            role: rt::internal::Role::#role,
            float_role: rt::internal::FloatRole::#float_role,
            transfer: rt::internal::Transfer {
                is_on_ranges: #is_on_ranges,
                absorbing: #absorbing,
                absorbing_if_repeated: #absorbing_if_repeated,
            },
            meaning: #meaning,
            domains: ::std::borrow::Cow::Borrowed(&[#((#flags, #domains)),*]),
            clauses: ::std::borrow::Cow::Borrowed(&[#((rt::internal::Clause::#kinds, #clauses)),*]),
            form: #form,
        }
    }
}

fn form(form: Form) -> TokenStream {
    if form == Form::PLAIN {
        return quote!(rt::internal::Form::PLAIN);
    }
    let Form { attributes, size_variables, access, faults, may_trap_if_undefined, family } = form;
    let (access, family) = (format_ident!("{access:?}"), format!("{family:?}").parse::<TokenStream>().ok());
    quote!(rt::internal::Form {
        attributes: #attributes,
        size_variables: #size_variables,
        access: rt::internal::Access::#access,
        faults: #faults,
        may_trap_if_undefined: #may_trap_if_undefined,
        family: rt::internal::Family::#family,
    })
}
