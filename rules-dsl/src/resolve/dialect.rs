//! `ir`, `sizes`, `type`, `attribute` and `flag` declarations, and the types that they let a signature name.

use rules_runtime::internal::{DeclaredNames, Kind, Sizes, Type, TypeClass, Typing};
use rules_runtime::{Flags, MAX_LANES};

use super::{Resolver, fail};
use crate::diagnostic::Diagnostic;
use crate::expand::Value;
use crate::limits;
use crate::model::{ModeDecl, ModeKind, Origin, SetModel};
use crate::source::Span;
use crate::syntax::ast::{Declaration, IrDeclaration, Name, OpcodeDeclaration, OpcodeWord, Results};
use crate::syntax::{Fallible, past_limit};

/// The size of an attribute that is an enum.
pub const ENUM_BITS: u8 = 8;

type Declared = (Declaration<Value>, Origin);

/// The first declaration that the untyped IR of a prelude cannot have, so that the file must be about another.
pub(super) fn other_ir(prelude: &SetModel, declarations: &[Declared]) -> Option<Span> {
    let is_foreign = |declaration: &Declaration<Value>| match declaration {
        Declaration::Ir(IrDeclaration::Trait(word)) => {
            &*word.text == "typed" || &*word.text == "poison" && !prelude.dialect.has_poison
        }
        Declaration::Ir(_) => true,
        _ => needs_types(declaration).is_some(),
    };
    let (_, origin) = declarations.iter().find(|(declaration, _)| is_foreign(declaration))?;
    (prelude.dialect.typing == Typing::Untyped).then_some(origin.span)
}

impl Resolver<'_> {
    /// Settles whether the IR has types, which every other declaration needs to know.
    pub(super) fn declare_typing(&mut self, declarations: &[Declared]) {
        for (declaration, origin) in declarations {
            if let Declaration::Ir(IrDeclaration::Trait(word)) = declaration {
                let outcome = self.declare_trait(word);
                self.report_failure(outcome, origin);
            }
        }
        let needs = |(declaration, origin): &Declared| Some((needs_types(declaration)?, origin.clone()));
        let Some((what, origin)) = declarations.iter().find_map(needs) else { return };
        match self.set.dialect.typing {
            Typing::Typed => {}
            Typing::Unstated if self.set.opcodes.is_empty() => self.set.dialect.typing = Typing::Typed,
            _ => {
                let error = Diagnostic::error("needs-types", origin.span, format!("only a typed IR has {what}"));
                let help = match self.set.opcodes.is_empty() {
                    true => "write `ir typed` in the place of `ir untyped`",
                    false => "write `ir typed` in the prelude",
                };
                self.report([error.help(help)], &origin);
            }
        }
    }

    /// An IR has the sizes that its opcodes take and give, whatever `sizes` lists. `any` needs to know them first.
    pub(super) fn note_signature_sizes(&mut self, declarations: &[Declared]) {
        let mut sizes = self.set.value_sizes();
        for (declaration, _) in declarations {
            let Declaration::Opcode(
                opcode @ OpcodeDeclaration { word: OpcodeWord::Opcode | OpcodeWord::Conversion, .. },
            ) = declaration
            else {
                continue;
            };
            let (one, several) = match &opcode.results {
                Results::One(ty) => (Some(ty), &[][..]),
                Results::Several(results) => (None, &results[..]),
                Results::None => (None, &[][..]),
            };
            let types = opcode.parameters.iter().chain(several).flat_map(|parameter| &parameter.ty).chain(one);
            types.flat_map(|ty| self.signature_type(ty)).for_each(|(ty, _)| sizes.0 |= ty.sizes().0);
        }
        self.set.signature_sizes = sizes.iter().collect();
    }

    fn declare_trait(&mut self, word: &Name) -> Fallible<()> {
        let mut dialect = self.set.dialect;
        match &*word.text {
            "poison" => dialect.has_poison = true,
            "typed" => dialect.typing = Typing::Typed,
            "untyped" => dialect.typing = Typing::Untyped,
            _ => return fail("unknown-name", word.span, "an IR is `typed`, `untyped` or has `poison`"),
        }
        if dialect != self.set.dialect {
            self.require_no_prelude(word.span)?;
        }
        if ![dialect.typing, Typing::Unstated].contains(&self.set.dialect.typing) {
            return fail("signature", word.span, "an IR is either `typed` or `untyped`");
        }
        self.set.dialect = dialect;
        Ok(())
    }

    /// The prelude's opcodes are compiled already, and so cannot change.
    fn require_no_prelude(&self, span: Span) -> Fallible<()> {
        if !self.set.opcodes.iter().any(|opcode| opcode.in_prelude) {
            return Ok(());
        }
        let error = Diagnostic::error("foreign-opcode", span, "this would change the IR that the prelude declares");
        Err(Box::new(error.help("declare it in the prelude, or write `standalone` for an IR of your own")))
    }

    pub(super) fn declare_ir(&mut self, declaration: &IrDeclaration<Value>, origin: &Origin) -> Fallible<()> {
        if !matches!(declaration, IrDeclaration::Trait(_)) {
            self.require_no_prelude(origin.span)?;
        }
        match declaration {
            IrDeclaration::Trait(_) => {}
            IrDeclaration::Sizes(kind, list) => self.declare_sizes(kind, list)?,
            IrDeclaration::Type(name, size) => {
                let bits = u8::try_from(size.int()?).ok().filter(|&bits| Sizes::POSSIBLE.contains(bits));
                let entry = (self.new_type_name(name, origin)?, bits.ok_or_else(|| size.is_not(SIZES))?);
                self.set.names.types.push(entry);
            }
            IrDeclaration::Attribute(name, kind, members) => {
                if &*kind.text != "enum" {
                    return fail("syntax", kind.span, "an attribute is declared as `enum(a, …)`; a number needs none");
                }
                if members.len() > 1 << ENUM_BITS {
                    return Err(past_limit(kind.span, format!("an attribute has at most {} members", 1 << ENUM_BITS)));
                }
                super::require_distinct("member", members)?;
                let members = members.iter().map(|member| member.text.to_string()).collect();
                let entry = (self.new_type_name(name, origin)?, members);
                self.set.names.enums.push(entry);
            }
            IrDeclaration::Flag(name, ..) => {
                let (text, flags) = (name.name()?, &mut self.set.model.names.flags);
                if !matches!(text, "nsw" | "nuw") && !flags.iter().any(|known| known == text) {
                    if flags.len() == DeclaredNames::MAX_FLAGS {
                        let message = format!("an IR has at most {} flags of its own", DeclaredNames::MAX_FLAGS);
                        return Err(past_limit(name.span, message));
                    }
                    flags.push(text.to_owned());
                }
            }
        }
        Ok(())
    }

    fn declare_sizes(&mut self, kind: &Name, list: &Value) -> Fallible<()> {
        let (own, possible) = match &*kind.text {
            "int" | "uint" => (&mut self.set.sizes.int, Sizes::POSSIBLE),
            "bool" => (&mut self.set.sizes.bool, Sizes::POSSIBLE),
            "float" => (&mut self.set.sizes.float, Kind::Float.sizes()),
            _ => return fail("unknown-name", kind.span, "sizes are listed for `int`, `float` or `bool`"),
        };
        *own = listed_sizes(list.items()?, possible, list)?;
        Ok(())
    }

    pub(super) fn declare_mode(
        &mut self,
        name: &Value,
        sizes: Option<&Value>,
        test: Option<&Value>,
        origin: &Origin,
    ) -> Fallible<()> {
        let (text, floats) = (name.text()?, Kind::Float.sizes());
        let kind = ModeKind::ALL.into_iter().find(|&(known, _)| known == text).map(|(_, kind)| kind);
        let kind = kind.ok_or_else(|| name.is_not("`flush_to_zero` or `round_to_zero`"))?;
        let sizes = sizes.map_or(Ok(floats), |list| {
            listed_sizes(list.items().unwrap_or(std::slice::from_ref(list)), floats, list)
        })?;
        if let Some(first) = self.set.modes.iter().find(|mode| mode.kind == kind && !(mode.sizes & sizes).is_empty()) {
            return Err(Box::new(Diagnostic::duplicate("mode", text, name.span, first.origin.span)));
        }
        let test = test.map(|test| self.option_test(test)).transpose()?;
        self.set.modes.push(ModeDecl { kind, sizes, test, origin: origin.clone() });
        Ok(())
    }

    fn new_type_name(&mut self, name: &Value, origin: &Origin) -> Fallible<String> {
        let text = name.name()?;
        if let Some(&(_, first)) = self.set.type_origins.iter().find(|(known, _)| known == text) {
            return Err(Box::new(Diagnostic::duplicate("type", text, name.span, first)));
        }
        if self.set.parse_type(text).is_some() || ["memory", "nothing"].contains(&text) {
            return fail("duplicate-name", name.span, format!("`{text}` already names a type"));
        }
        if self.set.type_origins.len() == limits::TYPES {
            return Err(past_limit(name.span, format!("an IR has at most {} types and attributes", limits::TYPES)));
        }
        self.set.type_origins.push((text.to_owned(), origin.span));
        Ok(text.to_owned())
    }

    /// A type of a signature, with the name of its size variable, which is empty if it has none.
    pub(super) fn signature_type<'v>(&self, value: &'v Value) -> Fallible<(Type, &'v str)> {
        let expected = || {
            let error = value.is_not("a type such as `uint`, `float32` or `bool1x4`");
            let declared = self.set.type_origins.iter().map(|(name, _)| &**name);
            Box::new(error.suggest(value.text().unwrap_or_default(), None, declared))
        };
        let text = value.text().map_err(|_| expected())?;
        let (name, variable) = text.split_once('@').unwrap_or((text, ""));
        let has_many_lanes = |(scalar, lanes): (&str, &str)| {
            self.set.parse_type(scalar).is_some() && lanes.parse::<u32>().is_ok_and(|lanes| lanes > MAX_LANES as u32)
        };
        let ty = self.set.parse_type(name).ok_or_else(|| match name.rsplit_once('x').is_some_and(has_many_lanes) {
            true => {
                let error = past_limit(value.span, format!("a signature names at most {MAX_LANES} lanes"));
                Box::new(error.help("without a number of lanes, an opcode works lane by lane on any"))
            }
            false => expected(),
        })?;
        if !variable.is_empty() && ty.bits.is_some() && ty.class != TypeClass::Any {
            return fail("signature", value.span, "a type has a size or a size variable, but not both");
        }
        Ok((ty, variable))
    }
}

const SIZES: &str = "1, 8, 16, 32, 64 or 128";

impl SetModel {
    /// Reads a type such as `uint`, `float32x4` or `ptr`.
    pub fn parse_type(&self, text: &str) -> Option<Type> {
        let is_count = |lanes: &u8| (1..=MAX_LANES as u8).contains(lanes);
        self.scalar_type(text).or_else(|| {
            let (scalar, lanes) = text.rsplit_once('x')?;
            Some(Type { lanes: Some(lanes.parse().ok().filter(is_count)?), ..self.scalar_type(scalar)? })
        })
    }

    fn scalar_type(&self, text: &str) -> Option<Type> {
        let sized = |bits: u8, class| Type { class, ..Type::new(Kind::Uint, Some(bits), None) };
        if let Some(index) = self.names.types.iter().position(|(name, _)| name == text) {
            return Some(sized(self.names.types[index].1, TypeClass::Named(index as u8)));
        }
        if let Some(index) = self.names.enums.iter().position(|(name, _)| name == text) {
            return Some(sized(ENUM_BITS, TypeClass::Enum(index as u8)));
        }
        let (name, digits) = text.split_at(text.trim_end_matches(|c: char| c.is_ascii_digit()).len());
        let ty = match Kind::ALL.into_iter().find(|kind| kind.name() == name) {
            Some(kind) => Type { legal: self.sizes.of(kind), ..Type::new(kind, None, None) },
            None if name == "any" => Type::new(Kind::Uint, None, None).with(TypeClass::Any, 0, self.value_sizes()),
            None => return None,
        };
        // A fixed size need not be one of the IR's: it may be an attribute's.
        let allowed = Sizes(ty.kind.sizes().0 | ty.legal.0);
        match digits {
            "" => Some(ty),
            _ => Some(Type { bits: Some(digits.parse().ok().filter(|&bits| allowed.contains(bits))?), ..ty }),
        }
    }

    /// The flag of that name, if it is a promise that a replacement can make.
    pub(super) fn promise(&self, name: &str) -> Option<Flags> {
        self.names.flag(name).filter(|flag| !flag.intersects(Flags::STRICT | Flags::RELAXED))
    }
}

/// What a declaration has that only a typed IR can.
fn needs_types(declaration: &Declaration<Value>) -> Option<&'static str> {
    let is_128 = |size: &Value| size.int().is_ok_and(|bits| bits == 128);
    match declaration {
        Declaration::Ir(IrDeclaration::Type(..)) => Some("types of its own"),
        Declaration::Ir(IrDeclaration::Attribute(..)) => Some("attributes"),
        Declaration::Ir(IrDeclaration::Sizes(_, list)) => list.items().ok()?.iter().any(is_128).then_some("128 bits"),
        Declaration::Opcode(opcode) => opcode_needs_types(opcode),
        _ => None,
    }
}

fn opcode_needs_types(opcode: &OpcodeDeclaration<Value>) -> Option<&'static str> {
    let traps = opcode.domains.iter().any(|(word, _)| &*word.text == "traps");
    let is_any = |ty: &Value| ty.text().is_ok_and(|name| name.starts_with("any"));
    match &opcode.results {
        _ if !opcode.attributes.is_empty() => Some("attributes"),
        _ if opcode.access.is_some() => Some("opcodes that read or write memory"),
        _ if opcode.arity.is_some() => Some("variadic opcodes"),
        _ if opcode.parameters.is_empty() && opcode.word == OpcodeWord::Opcode => Some("opcodes without operands"),
        _ if opcode.parameters.iter().flat_map(|parameter| &parameter.ty).any(is_any) => Some("the type `any`"),
        Results::One(ty) if is_any(ty) => Some("the type `any`"),
        Results::Several(_) => Some("opcodes with several results"),
        Results::None if traps => Some("opcodes without a result"),
        Results::None | Results::One(_) => None,
    }
}

/// The `items` of a list of sizes, of which there must be one.
pub(super) fn listed_sizes(items: &[Value], possible: Sizes, list: &Value) -> Fallible<Sizes> {
    let size = |size: &Value| {
        let bits = u8::try_from(size.int()?).ok().filter(|&bits| possible.contains(bits));
        bits.ok_or_else(|| size.is_not(&possible.to_string()))
    };
    let listed: Sizes = items.iter().map(size).collect::<Fallible<_>>()?;
    Some(listed).filter(|listed| !listed.is_empty()).ok_or_else(|| list.is_not("at least one size"))
}
