//! Tuples and strings to nodes.

use rules_runtime::internal::{Family, Kind, Primitive, Type, TypeClass};
use rules_runtime::{Flags, Swizzle};
use rustc_hash::FxHashMap;

use super::dialect::ENUM_BITS;
use super::{Overload, Resolver, Role, UntypedNode, UntypedTerms, UntypedVariable};
use super::{WILDCARD, exact_span, fail, malformed, piece_span};
use crate::diagnostic::Diagnostic;
use crate::expand::{Names, Sequence, Value, ValueKind};
use crate::limits;
use crate::model::{
    Apply, Constant, Decorations, NodeId, NodeKind, NodeRange, Operator, Rounding, RuleSet, TargetDecl,
};
use crate::source::Span;
use crate::syntax::ast::{Clause, Number};
use crate::syntax::word::{self, Piece, Word};
use crate::syntax::{Fallible, parse_number, past_limit};

/// Words that stand among an opcode's conditions but are none, with the flag that each waives.
pub const MARKERS: [(&str, Flags); 7] = [
    ("nsz", Flags::KEEP_SZ),
    ("nnan", Flags::KEEP_NAN),
    ("ninf", Flags::KEEP_INF),
    ("contract", Flags::NONE),
    ("reassoc", Flags::NONE),
    ("ignore_exact", Flags::NONE),
    // Mesa needs this past eight commutative operations.
    ("many-comm-expr", Flags::NONE),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    Search,
    Replacement,
    /// A guard, a meaning or a condition, which is computed and not built.
    Formula,
}

pub(super) struct TermBuilder<'a> {
    pub set: &'a RuleSet,
    names: &'a Names,
    overloads: &'a FxHashMap<String, Vec<Overload>>,
    other_ir: Option<Span>,
    pub variables: FxHashMap<String, usize>,
    /// The matches that `:=` has named.
    pub named: FxHashMap<String, NodeId>,
    /// The first node that has each `@T`.
    pub size_variables: FxHashMap<String, NodeId>,
    pub side: Side,
    /// The target whose opcodes can be named.
    pub target: Option<&'a TargetDecl>,
    /// Whether the search's root is an opcode that is being declared.
    pub defines_opcode: bool,
    /// The root of the guard that is being read.
    guard: Option<NodeId>,
    /// Set where part of the search could not be read, so that the variables in that part are not reported as unbound.
    search_is_partial: bool,
    pub terms: UntypedTerms,
    pub inexact: bool,
    /// The widest of the marks `contract` and `reassoc`.
    pub rounding: Option<Rounding>,
    pub diagnostics: Vec<Diagnostic>,
}

impl Resolver<'_> {
    pub(super) fn term_builder(&self) -> TermBuilder<'_> {
        TermBuilder {
            set: &self.set,
            names: self.names,
            overloads: &self.overloads,
            other_ir: self.other_ir,
            variables: FxHashMap::default(),
            named: FxHashMap::default(),
            size_variables: FxHashMap::default(),
            side: Side::Search,
            target: None,
            defines_opcode: false,
            guard: None,
            search_is_partial: false,
            terms: UntypedTerms::default(),
            inexact: false,
            rounding: None,
            diagnostics: Vec::new(),
        }
    }
}

impl TermBuilder<'_> {
    /// Adds the search, which comes before any other term.
    pub fn search(&mut self, value: &Value) {
        self.tree(value, Side::Search);
        self.terms.search_len = self.terms.nodes.len();
        self.terms.root_sizes = self.terms.nodes[NodeId::ROOT].kind.apply().is_none().then(|| self.set.value_sizes());
    }

    /// Adds a guard. One that applies a condition of one value to a variable or a named match goes to that instead.
    pub fn guard(&mut self, value: &Value) {
        if let Ok([head, operand]) = value.items()
            && let (Ok(text), Ok(name)) = (head.text(), operand.text())
            && let plain = text.strip_prefix('!').unwrap_or(text)
            && self.set.operator(plain).is_none()
            && self.overloads.contains_key(plain)
            && let Some(id) =
                self.variables.get(name).map(|&it| self.terms.variables[it].first).or(self.named.get(name).copied())
        {
            let mut users = self.terms.search().iter().filter_map(|node| node.kind.apply());
            let user = users.find(|user| user.operands.contains(id));
            let read_as = user.map(|user| self.set.signature(user.operator).operands[user.operands.offset_of(id)].kind);
            return self.add_condition(id, head, Piece { text, offset: 0 }, read_as.unwrap_or(Kind::Uint));
        }
        self.guard = Some(NodeId::new(self.terms.nodes.len()));
        self.term(value, Role::Test);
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
        let is_built = matches!(role, Role::Replacement | Role::Selected | Role::Effect);
        let root = self.tree(value, if is_built { Side::Replacement } else { Side::Formula });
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
    pub fn reserve(&mut self, count: usize, span: Span) -> NodeRange {
        let kind = NodeKind::Constant(Constant::Int(0));
        let (conditions, decorations) = (Vec::new(), Decorations::default());
        let blank = UntypedNode { kind, span, head: span, bits: None, swizzle: None, conditions, decorations };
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

    /// `read_as` is the type that the node's user declares for it.
    pub fn fill(&mut self, id: NodeId, value: &Value, read_as: Option<Type>) {
        (self.terms.nodes[id].span, self.terms.nodes[id].head) = (value.span, value.span);
        let kind = match &value.kind {
            ValueKind::Number(number) => self.constant(*number, value.span),
            ValueKind::Bool(truth) => Ok(NodeKind::Constant(Constant::Bool(*truth))),
            ValueKind::Text(_) if let Some((class, rest)) = self.in_class(value) => {
                self.leaf(id, &rest, read_as).inspect(|_| self.terms.nodes[id].decorations.target_class = Some(class))
            }
            ValueKind::Text(_) => self.leaf(id, value, read_as),
            ValueKind::Tuple(_)
                if let Some((class, inner)) = self.class_around(value).filter(|_| self.is_selecting()) =>
            {
                self.fill(id, inner, read_as);
                self.terms.nodes[id].decorations.target_class = Some(class);
                return;
            }
            ValueKind::Tuple(tuple) if !tuple.items.is_empty() => self.apply(id, &tuple.items, read_as),
            ValueKind::Tuple(_) if self.side == Side::Replacement && self.set.dialect.is_typed() => {
                Ok(self.typed_literal(id, TypeClass::Nothing, 1, 0))
            }
            ValueKind::Clause(Clause::Named, parts) => self.name_match(id, [&parts.items[0], &parts.items[1]], read_as),
            ValueKind::BitSize(name) if self.side != Side::Search => {
                self.measured(name, value.span).map(NodeKind::BitSize)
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

    fn leaf(&mut self, id: NodeId, value: &Value, read_as: Option<Type>) -> Fallible<NodeKind> {
        if let Some(kind) = self.special_leaf(id, value, read_as)? {
            return Ok(kind);
        }
        let word = self.word(value)?;
        let made_as = self.decorate(id, value, &word)?;
        let name = word.name.text;
        if self.named.contains_key(name) {
            return fail(
                "misplaced-mark",
                value.span,
                format!("`{name}` names a match; put its marks where that is written"),
            );
        }
        if word.is_number || matches!(name, "True" | "False") {
            let extra = word.marks.first().or(word.conditions.first()).or(word.swizzle.as_ref());
            if let Some(&extra) = extra {
                return fail("misplaced-mark", self.at(value, extra), "a literal takes only a size");
            }
            return match name {
                "True" | "False" => Ok(NodeKind::Constant(Constant::Bool(name == "True"))),
                _ => self.constant(parse_number(name, value.span)?, value.span),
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
                self.add_condition(id, value, condition, read_as.map_or(Kind::Uint, |ty| ty.kind));
            }
            let index = if name == WILDCARD { self.wildcard(id) } else { self.bind(name, id) };
            let constant = !word.marks.is_empty() || read_as.is_some_and(|ty| ty.class.is_attribute());
            return Ok(NodeKind::Variable { index, constant, made_as });
        }
        if let Some(&mark) = word.marks.first().or(word.conditions.first()) {
            let message = format!("`{}` asks something of a match, so it belongs in the search", mark.text);
            let error =
                Diagnostic::error("misplaced-mark", self.at(value, mark), message).help(format!("write `{name}` here"));
            let is_written_out = exact_span(&self.set.sources, value, mark).is_some() && word.swizzle.is_none();
            return Err(Box::new(if is_written_out { error.edit(value.span, name) } else { error }));
        }
        let index = self.variable(name, value.span, exact_span(&self.set.sources, value, word.name))?;
        if self.terms.variables.get(index).is_some_and(|variable| variable.first == NodeId::ROOT) && self.defines_opcode
        {
            return fail("unbound-variable", value.span, "a meaning can ask only for the `bit_size` of its own result");
        }
        Ok(NodeKind::Variable { index, constant: false, made_as: None })
    }

    /// A named match, an option, or a member of an enum.
    fn special_leaf(&mut self, id: NodeId, value: &Value, read_as: Option<Type>) -> Fallible<Option<NodeKind>> {
        let (text, set) = (value.text()?, self.set);
        if let Some(&original) = self.named.get(text) {
            return self.reuse(id, text, original).map(Some);
        }
        if let Some(name) = text.strip_prefix("options->") {
            let error = Diagnostic::error("unknown-option", value.span, format!("unknown option `{name}`"));
            return match set.option(name) {
                Some(index) if self.guard.is_some() => Ok(Some(NodeKind::Constant(Constant::Option(index as u16)))),
                Some(_) => fail("misplaced-mark", value.span, "only a guard can read the value of an option"),
                None => Err(Box::new(error.suggest(name, None, set.options.iter().map(|option| &*option.name)))),
            };
        }
        if set.operator(text).is_some_and(|operator| set.signature(operator).operands.is_empty()) {
            let error = Diagnostic::error("wrong-value", value.span, format!("`{text}` is an opcode, and no variable"));
            return Err(Box::new(error.help(format!("a tuple of one ends with a comma: `('{text}',)`"))));
        }
        let named = |(name, member)| Some((set.names.enums.iter().position(|(known, _)| known == name)?, member));
        let (index, member, is_qualified) = match (text.split_once('.').and_then(named), read_as.map(|ty| ty.class)) {
            (Some((index, member)), _) => (index, member, true),
            (None, Some(TypeClass::Enum(index))) if !self.variables.contains_key(text) => (index.into(), text, false),
            (None, _) if self.side != Side::Search && !self.variables.contains_key(text) => {
                let mut owners =
                    (0..set.names.enums.len()).filter(|&it| set.names.enums[it].1.iter().any(|known| known == text));
                let (Some(only), None) = (owners.next(), owners.next()) else { return Ok(None) };
                (only, text, false)
            }
            (None, _) => return Ok(None),
        };
        let (name, members) = &set.names.enums[index];
        match members.iter().position(|known| known == member) {
            Some(at) => Ok(Some(self.typed_literal(id, TypeClass::Enum(index as u8), ENUM_BITS, at as u64))),
            None if is_qualified => {
                let error = Diagnostic::error("unknown-name", value.span, format!("`{name}` has no member `{member}`"));
                Err(Box::new(error.suggest(member, None, members.iter().map(String::as_str))))
            }
            None => Ok(None),
        }
    }

    fn typed_literal(&mut self, id: NodeId, class: TypeClass, bits: u8, value: u64) -> NodeKind {
        (self.terms.nodes[id].decorations.class, self.terms.nodes[id].bits) = (Some(class), Some(bits));
        NodeKind::Constant(Constant::Int(value))
    }

    fn constant(&self, number: Number, span: Span) -> Fallible<NodeKind> {
        let is_wide = self.set.value_sizes().contains(128);
        Ok(NodeKind::Constant(match number {
            Number::Float(number) => Constant::Float(number),
            Number::Int(value) if is_wide && i64::try_from(value).is_err() => Constant::Wide(value as u128),
            Number::Int(value) if (i64::MIN.into()..=u64::MAX.into()).contains(&value) => Constant::Int(value as u64),
            Number::Wide(value) if is_wide => Constant::Wide(value),
            Number::Int(_) | Number::Wide(_) => {
                return fail("literal-range", span, "this integer does not fit in 64 bits");
            }
        }))
    }

    pub fn variable(&self, name: &str, span: Span, exact: Option<Span>) -> Fallible<usize> {
        self.variables.get(name).copied().or(self.search_is_partial.then_some(0)).ok_or_else(|| {
            if name == WILDCARD && self.terms.variables.iter().any(|variable| variable.name == WILDCARD) {
                let error = Diagnostic::error("unbound-variable", span, "each `_` of the search is a value of its own");
                return Box::new(error.help("give a name to the one that is meant"));
            }
            let known =
                self.terms.variables.iter().map(|variable| &*variable.name).chain(self.named.keys().map(|it| &**it));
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
        let (text, sizes) = (&piece.text[1..], self.set.all_sizes());
        let (name, digits) = text.split_at(text.trim_end_matches(|c: char| c.is_ascii_digit()).len());
        let (kind, bits) = (Kind::ALL.into_iter().find(|kind| kind.name() == name), digits.parse().ok());
        let node = &mut self.terms.nodes[id];
        if let Some(Type { class: class @ TypeClass::Named(_), bits, lanes: None, .. }) = self.set.parse_type(text) {
            (node.decorations.class, node.bits) = (Some(class), bits);
            return Ok(None);
        }
        if text.starts_with(|first: char| first.is_ascii_uppercase()) {
            return self.size_variable(id, text, self.at(value, piece)).map(|()| None);
        }
        node.bits = match (kind, bits.filter(|&bits| sizes.contains(bits))) {
            (Some(kind), None) if digits.is_empty() => (kind == Kind::Bool).then_some(1),
            (_, Some(bits)) if kind.is_some() || name.is_empty() => Some(bits),
            _ => {
                let error =
                    Diagnostic::error("size-invalid", self.at(value, piece), format!("`{}` is no size", piece.text));
                let sizes = sizes.to_string().replace(" or", " and");
                let help = format!("sizes are {sizes}; on a variable `int`, `uint`, `float` or `bool` may come first");
                return Err(Box::new(error.help(help)));
            }
        };
        if self.set.dialect.is_typed() {
            node.decorations.class = kind.map(|kind| Type::new(kind, None, None).class);
            return Ok(None);
        }
        Ok(kind)
    }

    /// `('!c', …)` as the negation of `('c', …)`, where that is a term: a condition that is not written in Rust.
    fn negation(&self, head: &Value, operands: &[Value]) -> Option<Fallible<[Value; 3]>> {
        let name = head.text().ok()?.strip_prefix('!').filter(|_| self.side == Side::Formula)?;
        self.set.declaration(self.set.operator(name)?).filter(|it| it.is_constant && it.condition.is_none())?;
        let value = |kind| Value { kind, span: head.span };
        let test = [&[value(ValueKind::Text(name.into()))], operands].concat();
        let test = Sequence::new(test, head.span).map(ValueKind::Tuple);
        Some(test.map(|test| [ValueKind::Text("$xor".into()), test, ValueKind::Bool(true)].map(value)))
    }

    fn apply(&mut self, id: NodeId, tuple: &[Value], read_as: Option<Type>) -> Fallible<NodeKind> {
        let (head, operands) = (&tuple[0], &tuple[1..]);
        if let Some(negation) = self.negation(head, operands) {
            return self.apply(id, &negation?, read_as);
        }
        let ids = self.reserve(operands.len(), head.span);
        self.terms.nodes[id].head = head.span;
        // The operands are read even if the opcode is wrong, so that one run reports their errors too.
        let apply = self.head(id, head, ids.clone(), read_as);
        let types = apply.as_ref().map_or(&[][..], |apply| self.set.signature(apply.operator).operands);
        let places = apply.as_ref().map_or_else(|_| ids.clone().collect(), |apply| self.set.written_operands(apply));
        for (place, operand) in places.into_iter().zip(operands) {
            let count =
                apply.as_ref().ok().filter(|_| ids.offset_of(place) == 1).and_then(|it| self.as_count(it, operand));
            self.fill(place, count.as_ref().unwrap_or(operand), types.get(ids.offset_of(place)).copied());
        }
        apply.map(NodeKind::Apply)
    }

    /// In a meaning, an operand of the opcode as the 32-bit count of a primitive shift, if it has another size. The count
    /// wraps at 128 or less, so nothing is lost.
    fn as_count(&self, shift: &Apply, count: &Value) -> Option<Value> {
        use Primitive::{ShiftLeft, SignedShiftRight, UnsignedShiftRight};
        let is_shift = matches!(shift.operator, Operator::Primitive(ShiftLeft | SignedShiftRight | UnsignedShiftRight));
        let declared = self.terms.nodes[NodeId::ROOT].kind.apply().filter(|_| is_shift && self.defines_opcode)?;
        let operand = self.set.signature(declared.operator).operands.get(*self.variables.get(count.text().ok()?)?)?;
        let value = |kind| Value { kind, span: count.span };
        let extended = Sequence::new(vec![value(ValueKind::Text("$zero_extend".into())), count.clone()], count.span);
        extended.ok().filter(|_| operand.bits != Some(32)).map(ValueKind::Tuple).map(value)
    }

    fn head(&mut self, id: NodeId, head: &Value, operands: NodeRange, read_as: Option<Type>) -> Fallible<Apply> {
        head.text().map_err(|_| head.is_not("an opcode in quotes"))?;
        let mut word = self.word(head)?;
        let operator = self.operator(head, &mut word, operands.len())?;
        let signature = self.set.signature(operator);
        if signature.operands.len() != operands.len() {
            let wanted = signature.operands.len();
            let plural = if wanted == 1 { "" } else { "s" };
            let message = format!("`{}` takes {wanted} operand{plural}, but has {}", signature.name, operands.len());
            let order = self.set.written_operands(&Apply::new(operator, NodeRange::new(0..wanted)));
            let spelt = |ty: Type| self.set.display_type(ty).to_string();
            let types: Vec<String> = order.into_iter().map(|at| spelt(signature.operands[at])).collect();
            let note = format!("its signature is ({}) -> {}", types.join(", "), spelt(signature.result));
            let error = Diagnostic::error("operand-count", self.terms.nodes[id].span, message).note(note);
            let has = |is_class: fn(TypeClass) -> bool| signature.operands.iter().any(|ty| is_class(ty.class));
            return Err(Box::new(match () {
                () if has(|class| class == TypeClass::Memory) => {
                    error.help("attributes come first, and last comes the state of memory: a variable, or a write")
                }
                () if has(TypeClass::is_attribute) => error.help("attributes come first"),
                () => error,
            }));
        }
        if let (Some(_), Some(piece)) = (self.decorate(id, head, &word)?, word.annotation) {
            return fail("misplaced-mark", self.at(head, piece), "an opcode takes a size, but no type");
        }
        let mut apply = Apply::new(operator, operands);
        let is_in_rust = self.set.declaration(operator).is_some_and(|opcode| opcode.condition.is_some());
        for &mark in &word.marks {
            match (mark.text, self.side) {
                ("#", _) => return fail("misplaced-mark", self.at(head, mark), "`#` marks a variable, not an opcode"),
                _ if mark.text != word.marks[0].text => {
                    return fail("misplaced-mark", self.at(head, mark), "an opcode cannot be both exact and inexact");
                }
                ("~", Side::Search) => self.inexact = true,
                ("!", Side::Replacement) => apply.adds |= Flags::EXACT,
                ("!", _) if is_in_rust && self.guard == Some(id) => self.terms.nodes[id].decorations.is_negated = true,
                ("!", Side::Formula) if self.set.declaration(operator).is_some_and(|opcode| opcode.is_constant) => {
                    let message = "this `!` stands only before the bare name of a condition, in a whole guard";
                    return fail("misplaced-mark", self.at(head, mark), message);
                }
                _ => self.warn_of_no_effect(head, mark),
            }
        }
        for &piece in &word.conditions {
            let kept =
                Flags::named(piece.text).filter(|_| piece.text.starts_with("keep_")).or(self.set.promise(piece.text));
            if let Some(flag) = kept.filter(|_| self.side == Side::Replacement) {
                apply.adds |= flag;
                continue;
            }
            // A file may have had a condition of such a name before that was a mark.
            let is_condition =
                Rounding::named(piece.text).is_some() && self.set.conditions.iter().any(|it| it.name == piece.text);
            match MARKERS.iter().find(|(name, _)| *name == piece.text && !is_condition) {
                Some(_) if self.side != Side::Search => self.warn_of_no_effect(head, piece),
                Some(&(name, waived)) => {
                    apply.waives |= waived;
                    self.rounding = self.rounding.max(Rounding::named(name));
                    apply.ignores_exact |= name == "ignore_exact";
                }
                None => {
                    self.add_condition(id, head, piece, read_as.unwrap_or(signature.result).kind);
                    let node = &mut self.terms.nodes[id];
                    if self.side != Side::Search && node.conditions.pop().or(node.decorations.negated.pop()).is_some() {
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

    /// Takes the swizzle from `word` where that names one of several results.
    fn operator(&self, head: &Value, word: &mut Word<'_>, operands: usize) -> Fallible<Operator> {
        let name = word.name;
        // A `select` rule builds the target's opcode of a name, and a meaning or a guard computes the IR's.
        let own = self.target.and_then(|target| target.opcodes.get(name.text)).map(|&index| Operator::Opcode(index));
        if let Some(own) = own.filter(|_| self.is_selecting() || self.set.operator(name.text).is_none()) {
            return Ok(own);
        }
        if let Some(&first) = self.set.families.get(name.text) {
            return self.member(first, head, word, operands);
        }
        let primitives = if self.side == Side::Formula || self.is_selecting() { Primitive::ALL } else { &[] };
        let primitive = || primitives.iter().find(|primitive| primitive.name() == name.text);
        self.set.operator(name.text).or_else(|| primitive().copied().map(Operator::Primitive)).ok_or_else(|| {
            let names =
                self.set.operators.keys().filter(|name| !name.contains(['.', '/'])).chain(self.set.families.keys());
            let names = names.chain(self.target.into_iter().flat_map(|target| target.opcodes.keys()));
            let known = names.map(String::as_str).chain(primitives.iter().map(|known| known.name()));
            let error =
                Diagnostic::error("unknown-opcode", self.at(head, name), format!("unknown opcode `{}`", name.text));
            let error = error.suggest(name.text, exact_span(&self.set.sources, head, name), known);
            Box::new(match self.other_ir {
                Some(span) => {
                    error.label(span, "this is of another IR than the prelude's, so the file sees no prelude")
                }
                None => error,
            })
        })
    }

    /// The opcode that is meant, of a family that starts at `first`.
    fn member(&self, first: usize, head: &Value, word: &mut Word<'_>, operands: usize) -> Fallible<Operator> {
        let (info, name) = (&self.set.opcodes[first].info, word.name.text);
        let (Family::Arities(_, count) | Family::Results(_, count)) = info.form.family else {
            unreachable!("a family has several opcodes")
        };
        if matches!(info.form.family, Family::Arities(..)) {
            let (least, most) = (info.operands.len(), info.operands.len() + usize::from(count) - 1);
            let found = self.set.operator(&format!("{name}/{}", operands.wrapping_sub(info.form.attributes.into())));
            let message = format!("`{name}` takes {least} to {most} operands, but has {operands}");
            return found.map_or_else(|| fail("operand-count", head.span, message), Ok);
        }
        let result = word.swizzle.take().map_or("", |piece| piece.text);
        self.set.operator(&format!("{name}{result}")).ok_or_else(|| {
            let members = self.set.opcodes[first..].iter().take(count.into());
            let names: Vec<String> = members.map(|member| format!("`'{}'`", member.info.name)).collect();
            let error = Diagnostic::error("unknown-opcode", head.span, format!("`{name}` has several results"));
            Box::new(error.help(format!("name one of them: {}", names.join(", "))))
        })
    }

    /// Of a condition's overloads, takes the one that reads the operand as its user does.
    fn add_condition(&mut self, id: NodeId, value: &Value, name: Piece<'_>, read_as: Kind) {
        let distance =
            |&&Overload { kind, .. }: &&Overload| (kind != read_as, !kind.resembles(read_as), kind == Kind::Float);
        let skipped = usize::from(name.text.starts_with('!'));
        let name = Piece { text: &name.text[skipped..], offset: name.offset + skipped };
        if let Some(overload) = self.overloads.get(name.text).and_then(|all| all.iter().min_by_key(distance)) {
            let node = &mut self.terms.nodes[id];
            return if skipped == 0 { &mut node.conditions } else { &mut node.decorations.negated }
                .push(overload.index);
        }
        let markers = || MARKERS.iter().map(|(marker, _)| *marker);
        self.diagnostics.push(if markers().any(|marker| marker == name.text) {
            Diagnostic::error(
                "misplaced-mark",
                self.at(value, name),
                format!("`{}` marks an opcode, not a variable", name.text),
            )
        } else if self.set.operator(name.text).and_then(|it| self.set.declaration(it)).is_some_and(|it| it.is_constant)
        {
            let message = format!("`{}` is no condition of one value", name.text);
            let help = format!("apply it in a guard: `where ('{}', …)`", name.text);
            Diagnostic::error("unknown-condition", self.at(value, name), message).help(help)
        } else {
            let known = self.overloads.keys().map(String::as_str).chain(markers());
            Diagnostic::error("unknown-condition", self.at(value, name), format!("unknown condition `{}`", name.text))
                .suggest(name.text, exact_span(&self.set.sources, value, name), known)
        });
    }
}
