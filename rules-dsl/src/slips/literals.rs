//! Literals that are not the number they look like.
//!
//! Values have no types, so a literal is just its bits: `2` is a subnormal to `fmul`, and `1.0` is 0x3f800000 to `iadd`.

use rules_runtime::internal::{ClassOf, Kind, Role as OpcodeRole, TypeClass, float, mask, signed};

use crate::diagnostic::Diagnostic;
use crate::model::{Constant, NodeId, NodeKind, NodeRange, RuleNode, RuleSet, Terms};
use crate::resolve::Role;
use crate::source::Span;
use crate::syntax::parse_number;
use crate::typing::sizes::{does_arithmetic, usual_size};

/// Checks a rule or a declaration that has its sizes. A fix changes no text outside `item` and its tuples.
pub fn check(set: &RuleSet, terms: &Terms, roots: &[(NodeId, Role)], item: Span, found: &mut Vec<Diagnostic>) {
    let literals = Literals { set, terms, item };
    let mut results: Vec<NodeId> = roots.iter().filter(|(_, role)| *role != Role::Test).map(|&(id, _)| id).collect();
    results.push(NodeId::ROOT);
    // Both sides of a rule are one value, so it is a float if either side makes one.
    let is_float = results.iter().any(|&root| literals.makes_float(root));
    for root in results {
        literals.visit(root, None, is_float, found);
    }
    for &(root, _) in roots.iter().filter(|(_, role)| *role == Role::Test) {
        literals.visit(root, None, false, found);
    }
    found.extend(terms.search().iter().filter_map(|node| literals.truncated(node)));
    found.extend(terms.nodes[terms.search_len..].iter().filter_map(|node| literals.attribute_out_of_range(node)));
}

struct Literals<'a> {
    set: &'a RuleSet,
    terms: &'a Terms,
    item: Span,
}

impl Literals<'_> {
    /// The operands whose bits a selection, a move or a vector passes on.
    fn passed_on(&self, node: &RuleNode) -> NodeRange {
        let opcode = node.apply().and_then(|apply| self.set.declaration(apply.operator));
        match opcode.map_or(OpcodeRole::Compute, |opcode| opcode.info.role) {
            OpcodeRole::Compute => NodeRange::default(),
            OpcodeRole::Select => node.operands().without_first(),
            OpcodeRole::Move | OpcodeRole::Gather | OpcodeRole::Freeze => node.operands(),
        }
    }

    fn makes_float(&self, id: NodeId) -> bool {
        let node = &self.terms.nodes[id];
        match &node.kind {
            NodeKind::Apply(apply) => {
                self.set.signature(apply.operator).result.kind == Kind::Float
                    || self.passed_on(node).any(|operand| self.makes_float(operand))
            }
            NodeKind::Variable { made_as, .. } => {
                *made_as == Some(Kind::Float) || node.decorations.class == Some(TypeClass::Float)
            }
            NodeKind::Constant(constant) => matches!(constant, Constant::Float(_)),
            NodeKind::BitSize(_) => false,
        }
    }

    fn visit(&self, id: NodeId, user: Option<&RuleNode>, is_float: bool, found: &mut Vec<Diagnostic>) {
        let node = &self.terms.nodes[id];
        match &node.kind {
            NodeKind::Apply(apply) => {
                let (passed_on, types) = (self.passed_on(node), self.set.signature(apply.operator).operands);
                let passes_floats = !passed_on.is_empty() && (is_float || self.makes_float(id));
                for (operand, ty) in node.operands().zip(types) {
                    let is_float = ty.kind == Kind::Float || passes_floats && passed_on.contains(operand);
                    self.visit(operand, Some(node), is_float, found);
                }
            }
            NodeKind::Constant(Constant::Int(value)) if is_float => {
                found.extend(self.integer_as_float(node, user, *value));
            }
            NodeKind::BitSize(_) if is_float => {
                let message = "`bit_size` gives an integer, whose bits are read as a float here";
                let warning = Diagnostic::warning("integer-as-float", node.head, message);
                found.push(warning.help("convert it, or repeat the rule for each size in a `for` loop"));
            }
            NodeKind::Constant(Constant::Float(number)) if !is_float => {
                found.extend(user.and_then(|user| self.float_as_integer(node, user, *number)));
            }
            _ => {}
        }
    }

    fn size(&self, node: &RuleNode) -> Option<u8> {
        usual_size(self.terms.classes[node.class].sizes & Kind::Float.sizes())
    }

    /// The text of a literal, without its quotes and `@`.
    fn digits(&self, node: &RuleNode) -> &str {
        let written = self.set.sources.text(node.head).trim_matches(['\'', '"']);
        written.split_once('@').map_or(written, |(digits, _)| digits)
    }

    fn integer_as_float(&self, node: &RuleNode, user: Option<&RuleNode>, value: u64) -> Option<Diagnostic> {
        let bits = self.size(node).filter(|_| value != 0)?;
        let (pattern, hex_digits) = (value & mask(bits), usize::from(bits / 4));
        // Hexadecimal asks for bits. `0xff` is the exception: no float is written so, but a scale of 255 often is.
        let digits = self.digits(node).to_ascii_lowercase().replace('_', "");
        if let Some(hex) = digits.strip_prefix("0x") {
            let has_exponent = pattern >= 1 << mantissa_bits(bits);
            if has_exponent || hex.chars().take_while(char::is_ascii_hexdigit).count() >= hex_digits {
                return None;
            }
        }
        let (integer, meant) = (value as i64, format!("{}.0", value as i64));
        let read = match float::decode(pattern, bits) {
            number if bits == 64 => format!("{number:?}"),
            number => format!("{:?}", number as f32),
        };
        let message = format!("the integer {integer} gives the bits of a float here, which is not {meant}");
        let warning = Diagnostic::warning("integer-as-float", node.head, message)
            .label(node.head, format!("at {bits} bits, this is the float {read}"))
            .note(format!("if the bits are meant, write them in full: `0x{pattern:0hex_digits$x}`"));
        // A `let` or a loop may give the same number to an integer operand too.
        let is_in_place = user.map_or(self.item, |user| user.span).contains(node.head);
        // The span of an expression may leave out a bracket at either end.
        let written = self.set.sources.text(node.head);
        let converted = || (!written.contains(['(', ')', '\'', '"'])).then(|| format!("float({written})"));
        Some(match self.respelt(node, &meant).or_else(converted).filter(|_| is_in_place) {
            Some(text) => warning.help(format!("write `{text}`")).edit(node.head, text),
            None => warning.help("put `float(…)` around it where it is used as a float"),
        })
    }

    fn float_as_integer(&self, node: &RuleNode, user: &RuleNode, number: f64) -> Option<Diagnostic> {
        let operator = user.apply()?.operator;
        let bits = self.size(node).filter(|_| number.to_bits() != 0 && does_arithmetic(self.set, operator))?;
        let (name, pattern) = (self.set.signature(operator).name, float::encode(number, bits));
        let message = format!("`{name}` reads the bits of the float {} as an integer", Constant::Float(number));
        let warning = Diagnostic::warning("float-as-integer", node.head, message)
            .label(node.head, format!("at {bits} bits, this is the integer {pattern}"))
            .note(format!("if the bits are meant, write `{pattern:#x}`"));
        let integer = (number == number as i64 as f64).then(|| (number as i64).to_string());
        let text = integer.and_then(|integer| self.respelt(node, &integer)).filter(|_| user.span.contains(node.head));
        Some(match text {
            Some(text) => warning.help(format!("write `{text}`")).edit(node.head, text),
            None => warning.help("write an integer, or use an opcode for floats"),
        })
    }

    /// The literal with other digits, if it is written out as a number.
    fn respelt(&self, node: &RuleNode, new: &str) -> Option<String> {
        let digits = self.digits(node);
        parse_number(digits, node.head).ok()?;
        Some(self.set.sources.text(node.head).replacen(digits, new, 1))
    }

    /// The literal and the greatest size that it can have, if it is an integer that does not fit even that.
    fn too_wide(&self, node: &RuleNode) -> Option<(Constant, u8)> {
        let NodeKind::Constant(constant) = node.kind else { return None };
        let bits = self.terms.classes[node.class].sizes.iter().next_back()?;
        let fits = match constant {
            Constant::Int(value) => value & mask(bits) == value || signed(value, bits) as u64 == value,
            Constant::Wide(value) => {
                value.unbounded_shr(bits.into()) == 0 || (!value).unbounded_shr(u32::from(bits) - 1) == 0 || bits == 128
            }
            _ => true,
        };
        (!fits).then_some((constant, bits))
    }

    fn attribute_out_of_range(&self, node: &RuleNode) -> Option<Diagnostic> {
        let (constant, bits) =
            self.too_wide(node).filter(|_| node.type_class == ClassOf::Fixed(TypeClass::Immediate))?;
        Some(Diagnostic::error(
            "literal-range",
            node.head,
            format!("`{constant}` does not fit this attribute of {bits} bits"),
        ))
    }

    /// A float that is exact at no size is found by the size checker, since that keeps the rule from matching at all.
    fn truncated(&self, node: &RuleNode) -> Option<Diagnostic> {
        self.too_wide(node).map(|(constant, bits)| {
            let kept = constant.at(bits);
            let unit = if bits == 1 { "bit" } else { "bits" };
            let message = format!("no size can match `{constant}`: its operand has at most {bits} {unit}");
            Diagnostic::warning("unmatchable-literal", node.head, message)
                .label(node.head, format!("truncated, this matches {kept:#x} instead"))
        })
    }
}

fn mantissa_bits(bits: u8) -> u32 {
    float::encode(1.0, bits).trailing_zeros()
}
