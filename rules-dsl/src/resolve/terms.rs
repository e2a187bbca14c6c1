//! Tuples and strings to nodes.

use rules_runtime::internal::{Kind, Primitive};
use rules_runtime::{Flags, Swizzle};
use rustc_hash::FxHashMap;

use super::{Overload, Resolver, Role, UntypedNode, UntypedTerms, UntypedVariable};
use super::{exact_span, fail, malformed, parse_bits, piece_span, split_kind};
use crate::diagnostic::Diagnostic;
use crate::expand::{Names, Value, ValueKind};
use crate::limits;
use crate::model::{Apply, Constant, NodeId, NodeKind, NodeRange, Operator, RuleSet};
use crate::source::Span;
use crate::syntax::ast::Number;
use crate::syntax::word::{self, Piece, Word};
use crate::syntax::{Fallible, parse_number, past_limit};

/// Words that stand among an opcode's conditions but are none, with the flag that each waives.
pub const MARKERS: [(&str, Flags); 5] = [
    ("nsz", Flags::KEEP_SZ),
    ("nnan", Flags::KEEP_NAN),
    ("ninf", Flags::KEEP_INF),
    ("ignore_exact", Flags::NONE),
    // Mesa needs this past eight commutative operations.
    ("many-comm-expr", Flags::NONE),
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Search,
    Replacement,
    /// A guard, a meaning or a condition, which is computed and not built.
    Formula,
}

pub(super) struct TermBuilder<'a> {
    set: &'a RuleSet,
    names: &'a Names,
    overloads: &'a FxHashMap<String, Vec<Overload>>,
    variables: FxHashMap<String, usize>,
    side: Side,
    /// Set where part of the search could not be read, so that the variables in that part are not reported as unbound.
    search_is_partial: bool,
    pub terms: UntypedTerms,
    pub inexact: bool,
    pub diagnostics: Vec<Diagnostic>,
}

impl Resolver<'_> {
    pub(super) fn term_builder(&self) -> TermBuilder<'_> {
        TermBuilder {
            set: &self.set,
            names: self.names,
            overloads: &self.overloads,
            variables: FxHashMap::default(),
            side: Side::Search,
            search_is_partial: false,
            terms: UntypedTerms::default(),
            inexact: false,
            diagnostics: Vec::new(),
        }
    }
}

impl TermBuilder<'_> {
    /// Adds the search, which comes before any other term.
    pub fn search(&mut self, value: &Value) {
        self.tree(value, Side::Search);
        self.terms.search_len = self.terms.nodes.len();
    }

    /// Adds a node to a search that is not written out: that of an opcode's or a condition's declaration.
    pub fn search_node(&mut self, kind: NodeKind, span: Span) -> &mut UntypedNode {
        let id = self.reserve(1, span).at(0);
        self.terms.search_len = self.terms.nodes.len();
        self.terms.nodes[id].kind = kind;
        &mut self.terms.nodes[id]
    }

    /// Adds a term over the search's variables, and returns its root.
    pub fn term(&mut self, value: &Value, role: Role) -> NodeId {
        let root = self.tree(value, if role == Role::Replacement { Side::Replacement } else { Side::Formula });
        self.terms.roots.push((root, role));
        root
    }

    fn tree(&mut self, value: &Value, side: Side) -> NodeId {
        let root = self.reserve(1, value.span).at(0);
        self.side = side;
        if root.index() + value.nodes() > 2 * limits::RULE_NODES {
            self.search_is_partial = true;
            self.diagnostics.push(*past_limit(value.span, format!("this has more than {} nodes", limits::RULE_NODES)));
        } else {
            self.fill(root, value, None);
        }
        root
    }

    /// Makes room for nodes that must be consecutive.
    fn reserve(&mut self, count: usize, span: Span) -> NodeRange {
        let kind = NodeKind::Constant(Constant::Int(0));
        let blank = UntypedNode { kind, span, head: span, bits: None, swizzle: None, conditions: Vec::new() };
        self.terms.nodes.extend(std::iter::repeat_n(blank, count));
        NodeRange::new(self.terms.nodes.len() - count..self.terms.nodes.len())
    }

    /// The index of a variable of the search, which `node` introduces if it is new.
    pub fn bind(&mut self, name: &str, node: NodeId) -> usize {
        if let Some(&index) = self.variables.get(name) {
            return index;
        }
        self.variables.insert(name.to_owned(), self.terms.variables.len());
        self.terms.variables.push(UntypedVariable { name: name.to_owned(), first: node });
        self.terms.variables.len() - 1
    }

    /// `read_as` is the kind with which the node's user reads it.
    fn fill(&mut self, id: NodeId, value: &Value, read_as: Option<Kind>) {
        (self.terms.nodes[id].span, self.terms.nodes[id].head) = (value.span, value.span);
        let kind = match &value.kind {
            ValueKind::Number(number) => constant(*number, value.span),
            ValueKind::Bool(truth) => Ok(NodeKind::Constant(Constant::Bool(*truth))),
            ValueKind::Text(_) => self.leaf(id, value, read_as),
            ValueKind::Tuple(tuple) if !tuple.items.is_empty() => self.apply(id, &tuple.items, read_as),
            ValueKind::BitSize(name) if self.side != Side::Search => {
                self.variable(name, value.span, None).map(NodeKind::BitSize)
            }
            _ => Err(value.is_not("a variable, a literal or `('opcode', operand, …)`")),
        };
        match kind {
            Ok(kind) => self.terms.nodes[id].kind = kind,
            Err(error) => {
                self.search_is_partial |= self.side == Side::Search;
                self.diagnostics.push(*error);
            }
        }
    }

    fn word<'v>(&self, value: &'v Value) -> Fallible<Word<'v>> {
        let expected = "a name or number, then any of `@SIZE`, `(condition, …)` and `.xy`, in that order";
        word::parse(value.text()?).map_err(|offset| malformed(&self.set.sources, value, offset, expected))
    }

    fn at(&self, value: &Value, piece: Piece<'_>) -> Span {
        piece_span(&self.set.sources, value, piece)
    }

    fn leaf(&mut self, id: NodeId, value: &Value, read_as: Option<Kind>) -> Fallible<NodeKind> {
        let word = self.word(value)?;
        let made_as = self.decorate(id, value, &word)?;
        let name = word.name.text;
        if word.is_number || matches!(name, "True" | "False") {
            let extra = word.marks.first().or(word.conditions.first()).or(word.swizzle.as_ref());
            if let Some(&extra) = extra {
                return fail("misplaced-mark", self.at(value, extra), "a literal takes only a size");
            }
            return match name {
                "True" | "False" => Ok(NodeKind::Constant(Constant::Bool(name == "True"))),
                _ => constant(parse_number(name, value.span)?, value.span),
            };
        }
        if let Some(&mark) = word.marks.iter().find(|mark| mark.text != "#") {
            return fail(
                "misplaced-mark",
                self.at(value, mark),
                format!("`{}` marks an opcode, not a variable", mark.text),
            );
        }
        if name.starts_with('$') {
            return Err(value.is_not("a variable"));
        }
        if self.side == Side::Search {
            for &condition in &word.conditions {
                self.add_condition(id, value, condition, read_as.unwrap_or(Kind::Uint));
            }
            return Ok(NodeKind::Variable { index: self.bind(name, id), constant: !word.marks.is_empty(), made_as });
        }
        if let Some(&mark) = word.marks.first().or(word.conditions.first()) {
            let message = format!("`{}` asks something of a match, so it belongs in the search", mark.text);
            let error =
                Diagnostic::error("misplaced-mark", self.at(value, mark), message).help(format!("write `{name}` here"));
            let is_written_out = exact_span(&self.set.sources, value, mark).is_some() && word.swizzle.is_none();
            return Err(Box::new(if is_written_out { error.edit(value.span, name) } else { error }));
        }
        let index = self.variable(name, value.span, exact_span(&self.set.sources, value, word.name))?;
        if self.terms.variables.get(index).is_some_and(|variable| variable.first == NodeId::ROOT)
            && self.terms.search_len > 1
        {
            return fail("unbound-variable", value.span, "a meaning can ask only for the `bit_size` of its own result");
        }
        Ok(NodeKind::Variable { index, constant: false, made_as: None })
    }

    fn variable(&self, name: &str, span: Span, exact: Option<Span>) -> Fallible<usize> {
        self.variables.get(name).copied().or(self.search_is_partial.then_some(0)).ok_or_else(|| {
            let known = self.terms.variables.iter().map(|variable| &*variable.name);
            let error = Diagnostic::error("unbound-variable", span, format!("there is no variable `{name}`"));
            let error =
                error.label(self.terms.nodes[NodeId::ROOT].span, "this does not bind it").suggest(name, exact, known);
            Box::new(if error.help.is_some() { error } else { self.names.suggest(error) })
        })
    }

    /// Takes the size and swizzle of a word, and returns the kind that its `@` names.
    fn decorate(&mut self, id: NodeId, value: &Value, word: &Word<'_>) -> Fallible<Option<Kind>> {
        if let Some(piece) = word.swizzle {
            let Some(swizzle) = Swizzle::parse(&piece.text[1..]) else {
                return fail(
                    "lanes-invalid",
                    self.at(value, piece),
                    "a swizzle is 1 to 16 of the letters `xyzwefghijklmnop`",
                );
            };
            self.terms.nodes[id].swizzle = Some(swizzle);
        }
        let Some(piece) = word.annotation else { return Ok(None) };
        let (kind, digits) = split_kind(&piece.text[1..]);
        self.terms.nodes[id].bits = match (kind, parse_bits(digits)) {
            (Some(kind), None) if digits.is_empty() => (kind == Kind::Bool).then_some(1),
            (_, Some(bits)) => Some(bits),
            (_, None) => {
                let error =
                    Diagnostic::error("size-invalid", self.at(value, piece), format!("`{}` is no size", piece.text));
                let help =
                    "sizes are 1, 8, 16, 32 and 64; on a variable `int`, `uint`, `float` or `bool` may come first";
                return Err(Box::new(error.help(help)));
            }
        };
        Ok(kind)
    }

    fn apply(&mut self, id: NodeId, tuple: &[Value], read_as: Option<Kind>) -> Fallible<NodeKind> {
        let (head, operands) = (&tuple[0], &tuple[1..]);
        let ids = self.reserve(operands.len(), head.span);
        self.terms.nodes[id].head = head.span;
        // The operands are read even if the opcode is wrong, so that one run reports their errors too.
        let apply = self.head(id, head, ids.clone(), read_as);
        let types = apply.as_ref().map_or(&[][..], |apply| self.set.signature(apply.operator).operands);
        for (index, operand) in operands.iter().enumerate() {
            self.fill(ids.at(index), operand, types.get(index).map(|ty| ty.kind));
        }
        apply.map(NodeKind::Apply)
    }

    fn head(&mut self, id: NodeId, head: &Value, operands: NodeRange, read_as: Option<Kind>) -> Fallible<Apply> {
        head.text().map_err(|_| head.is_not("an opcode in quotes"))?;
        let word = self.word(head)?;
        let operator = self.operator(head, word.name)?;
        let signature = self.set.signature(operator);
        if signature.operands.len() != operands.len() {
            let wanted = signature.operands.len();
            let plural = if wanted == 1 { "" } else { "s" };
            let message = format!("`{}` takes {wanted} operand{plural}, but has {}", signature.name, operands.len());
            let types: Vec<String> = signature.operands.iter().map(ToString::to_string).collect();
            let note = format!("its signature is ({}) -> {}", types.join(", "), signature.result);
            return Err(Box::new(Diagnostic::error("operand-count", self.terms.nodes[id].span, message).note(note)));
        }
        if let (Some(_), Some(piece)) = (self.decorate(id, head, &word)?, word.annotation) {
            return fail("misplaced-mark", self.at(head, piece), "an opcode takes a size, but no type");
        }
        let mut apply = Apply { operator, operands, waives: Flags::NONE, adds: Flags::NONE, ignores_exact: false };
        for &mark in &word.marks {
            match (mark.text, self.side) {
                ("#", _) => return fail("misplaced-mark", self.at(head, mark), "`#` marks a variable, not an opcode"),
                _ if mark.text != word.marks[0].text => {
                    return fail("misplaced-mark", self.at(head, mark), "an opcode cannot be both exact and inexact");
                }
                ("~", Side::Search) => self.inexact = true,
                ("!", Side::Replacement) => apply.adds |= Flags::EXACT,
                _ => self.warn_of_no_effect(head, mark),
            }
        }
        for &piece in &word.conditions {
            let kept = Flags::named(piece.text).filter(|_| piece.text.starts_with("keep_"));
            if let Some(flag) = kept.filter(|_| self.side == Side::Replacement) {
                apply.adds |= flag;
                continue;
            }
            match MARKERS.iter().find(|(name, _)| *name == piece.text) {
                Some(_) if self.side != Side::Search => self.warn_of_no_effect(head, piece),
                Some(&(name, waived)) => {
                    apply.waives |= waived;
                    apply.ignores_exact |= name == "ignore_exact";
                }
                None => {
                    self.add_condition(id, head, piece, read_as.unwrap_or(signature.result.kind));
                    if self.side != Side::Search && self.terms.nodes[id].conditions.pop().is_some() {
                        self.warn_of_no_effect(head, piece);
                    }
                }
            }
        }
        Ok(apply)
    }

    fn warn_of_no_effect(&mut self, value: &Value, piece: Piece<'_>) {
        let place = if piece.text == "!" { "a replacement" } else { "a search" };
        let message = format!("`{}` has an effect only in {place}", piece.text);
        self.diagnostics.push(Diagnostic::warning("no-effect", self.at(value, piece), message));
    }

    fn operator(&self, head: &Value, name: Piece<'_>) -> Fallible<Operator> {
        let primitives = if self.side == Side::Formula { Primitive::ALL } else { &[] };
        let primitive = || primitives.iter().find(|primitive| primitive.name() == name.text);
        self.set.operator(name.text).or_else(|| primitive().copied().map(Operator::Primitive)).ok_or_else(|| {
            let known =
                self.set.operators.keys().map(String::as_str).chain(primitives.iter().map(|known| known.name()));
            let error =
                Diagnostic::error("unknown-opcode", self.at(head, name), format!("unknown opcode `{}`", name.text));
            Box::new(error.suggest(name.text, exact_span(&self.set.sources, head, name), known))
        })
    }

    /// Of a condition's overloads, takes the one that reads the operand as its user does.
    fn add_condition(&mut self, id: NodeId, value: &Value, name: Piece<'_>, read_as: Kind) {
        let distance =
            |&&Overload { kind, .. }: &&Overload| (kind != read_as, !kind.resembles(read_as), kind == Kind::Float);
        if let Some(overload) = self.overloads.get(name.text).and_then(|all| all.iter().min_by_key(distance)) {
            return self.terms.nodes[id].conditions.push(overload.index);
        }
        let markers = || MARKERS.iter().map(|(marker, _)| *marker);
        self.diagnostics.push(if markers().any(|marker| marker == name.text) {
            Diagnostic::error(
                "misplaced-mark",
                self.at(value, name),
                format!("`{}` marks an opcode, not a variable", name.text),
            )
        } else {
            let known = self.overloads.keys().map(String::as_str).chain(markers());
            Diagnostic::error("unknown-condition", self.at(value, name), format!("unknown condition `{}`", name.text))
                .suggest(name.text, exact_span(&self.set.sources, value, name), known)
        });
    }
}

fn constant(number: Number, span: Span) -> Fallible<NodeKind> {
    Ok(NodeKind::Constant(match number {
        Number::Float(number) => Constant::Float(number),
        Number::Int(value) if (i64::MIN.into()..=u64::MAX.into()).contains(&value) => Constant::Int(value as u64),
        Number::Int(_) => return fail("literal-range", span, "this integer does not fit in 64 bits"),
    }))
}
