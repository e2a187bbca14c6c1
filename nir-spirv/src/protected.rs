//! The results that inexact rules must leave alone, for the sake of an instruction that reads them.
//!
//! The driver sees neither carried instructions nor the way of a value through memory and calls, and compilers pass
//! every argument through memory. So this follows ids backwards through the whole module. It ignores the order of loads
//! and stores and which call a parameter belongs to, which can only protect too much.

use rspirv::spirv::{GlslStd450Op as Glsl, Op};
use rules_runtime::internal::float;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::classes::{is_access_chain, is_move};
use crate::declarations::Declarations;
use crate::instruction::{Id, Instruction};
use crate::numeric::Class;

#[derive(Default)]
pub struct Protected {
    /// All that can pass a NaN or an infinity on to a test for one, or to `NMin`, `NMax` or `NClamp`.
    pub tested: FxHashSet<Id>,
    /// All that feeds a rounding or a conversion to an integer, where one ULP can become a whole unit.
    pub rounded: FxHashSet<Id>,
}

/// A variable or parameter, and the first index into it if that is constant.
type Place = (Id, Option<u64>);

/// Something that holds bits: a node of the data-flow graph.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holder {
    Value(Id),
    /// What is stored to exactly this place.
    Stored(Place),
    /// What is stored to any part of a variable.
    Contents(Id),
    Returned(Id),
}

#[derive(Default)]
struct Flow {
    /// Where a node's bits come from. Arithmetic has no entry.
    sources: FxHashMap<Holder, Vec<Holder>>,
    places: FxHashMap<Id, Place>,
}

impl Protected {
    pub fn new(declarations: &Declarations<'_>) -> Self {
        let binary = declarations.binary;
        let (mut tested, mut rounded) = (Vec::new(), Vec::new());
        for it in binary.functions.iter().flat_map(|range| binary.range(range.clone())) {
            match (it.op, binary.glsl_op(it)) {
                (_, Some(Glsl::NMin | Glsl::NMax | Glsl::NClamp)) => tested.extend(&it.operands()[2..]),
                (_, Some(Glsl::Floor | Glsl::Ceil | Glsl::Trunc | Glsl::Round | Glsl::RoundEven))
                | (_, Some(Glsl::Fract | Glsl::Modf | Glsl::ModfStruct)) => rounded.extend(it.operands().get(2)),
                (Op::ConvertFToS | Op::ConvertFToU | Op::FMod | Op::FRem, _) => rounded.extend(it.operands()),
                _ if is_test(declarations, it) => tested.extend(it.operands()),
                _ => {}
            }
        }
        if tested.is_empty() && rounded.is_empty() {
            return Protected::default();
        }
        let flow = Flow::new(declarations);
        Protected { tested: flow.reach(declarations, tested), rounded: flow.reach(declarations, rounded) }
    }
}

/// Whether an instruction looks for a NaN or an infinity, also as `x != x` or by comparing with infinity.
fn is_test(declarations: &Declarations<'_>, it: Instruction<'_>) -> bool {
    let binary = declarations.binary;
    let is_infinite = |id| {
        let constant = declarations.constant(id).zip(declarations.numeric_of(id).filter(|it| it.class == Class::Float));
        constant.is_some_and(|(lanes, ty)| lanes.iter().any(|&lane| float::decode(lane, ty.shape.bits).is_infinite()))
    };
    let source = |id| binary.defined_by(id, Op::Load).map_or(id, |load| load[0]);
    let compares_floats = (Op::FOrdEqual as u32..=Op::FUnordGreaterThanEqual as u32).contains(&(it.op as u32));
    match *it.operands() {
        [a, b] if compares_floats => source(a) == source(b) || is_infinite(a) || is_infinite(b),
        _ => matches!(it.op, Op::IsNan | Op::IsInf),
    }
}

fn may_hold_floats(declarations: &Declarations<'_>, id: Id) -> bool {
    declarations.binary.type_of(id).is_some() && declarations.numeric_of(id).is_none_or(|ty| ty.class == Class::Float)
}

impl Flow {
    fn new(declarations: &Declarations<'_>) -> Self {
        let (binary, mut flow) = (declarations.binary, Flow::default());
        let parameters: FxHashMap<Id, Vec<Id>> = (binary.functions.iter())
            .map(|range| {
                let head = binary.range(range.clone()).take_while(|it| it.op != Op::Label);
                let ids = head.filter(|it| it.op == Op::FunctionParameter).filter_map(Instruction::result);
                (binary.at(range.start).words[2], ids.collect())
            })
            .collect();
        let mut function = 0;
        for it in binary.functions.iter().flat_map(|range| binary.range(range.clone())) {
            let id = it.result().unwrap_or(0);
            match (it.op, it.operands()) {
                (Op::Function, _) => function = id,
                (op, &[base, ref indices @ ..]) if is_access_chain(op) => {
                    let member = || Some(declarations.constant(*indices.first()?)?[0]);
                    let place = flow.places.get(&base).copied().unwrap_or_else(|| (base, member()));
                    flow.places.insert(id, place);
                }
                (Op::Load, &[pointer, ..]) => flow.read(Holder::Value(id), pointer),
                (Op::Store, &[pointer, value, ..]) => {
                    let stored = flow.stored(pointer);
                    flow.add(stored, Holder::Value(value));
                }
                (Op::CopyMemory, &[target, source, ..]) => flow.copy(target, source),
                (Op::ReturnValue, &[value]) => flow.add(Holder::Returned(function), Holder::Value(value)),
                (Op::FunctionCall, &[callee, ref arguments @ ..]) => {
                    flow.add(Holder::Value(id), Holder::Returned(callee));
                    for (&parameter, &argument) in parameters.get(&callee).into_iter().flatten().zip(arguments) {
                        flow.add(Holder::Value(parameter), Holder::Value(argument));
                        flow.copy(parameter, argument);
                        flow.copy(argument, parameter);
                    }
                }
                (op, _) if is_move(op) => {
                    for index in binary.id_operands(it) {
                        flow.add(Holder::Value(id), Holder::Value(it.words[index]));
                    }
                }
                _ => {}
            }
        }
        flow
    }

    fn add(&mut self, node: Holder, source: Holder) {
        self.sources.entry(node).or_default().push(source);
    }

    fn place(&self, pointer: Id) -> Place {
        self.places.get(&pointer).copied().unwrap_or((pointer, None))
    }

    fn read(&mut self, reader: Holder, pointer: Id) {
        match self.place(pointer) {
            (variable, None) => self.add(reader, Holder::Contents(variable)),
            (variable, member) => {
                [member, None].into_iter().for_each(|it| self.add(reader, Holder::Stored((variable, it))))
            }
        }
    }

    fn stored(&mut self, pointer: Id) -> Holder {
        let place = self.place(pointer);
        self.add(Holder::Contents(place.0), Holder::Stored(place));
        Holder::Stored(place)
    }

    fn copy(&mut self, target: Id, source: Id) {
        let stored = self.stored(target);
        self.read(stored, source);
    }

    /// The ids that `starts` come from. Of arithmetic, only the operands that may hold floats are followed.
    fn reach(&self, declarations: &Declarations<'_>, starts: Vec<Id>) -> FxHashSet<Id> {
        let binary = declarations.binary;
        let operands = |id| {
            let ids = |it| binary.id_operands(it).into_iter().map(move |at| it.words[at]);
            binary.definition(id).into_iter().flat_map(ids).filter(|&id| may_hold_floats(declarations, id))
        };
        let (mut pending, mut seen) = (starts.into_iter().map(Holder::Value).collect::<Vec<_>>(), FxHashSet::default());
        while let Some(node) = pending.pop() {
            match (seen.insert(node), self.sources.get(&node), node) {
                (true, Some(sources), _) => pending.extend(sources),
                (true, None, Holder::Value(id)) => pending.extend(operands(id).map(Holder::Value)),
                _ => {}
            }
        }
        seen.into_iter().filter_map(|node| if let Holder::Value(id) = node { Some(id) } else { None }).collect()
    }
}
