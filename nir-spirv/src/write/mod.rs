//! From a NIR function back to SPIR-V. What survives keeps its id, its block and its place among the others.

mod legalise;
mod operands;
mod plan;
mod pool;
mod select;

use nir_core::{Driver, Flags, Function, Ir, Operand, Value};
use rspirv::spirv::{GlslStd450Op as Glsl, Op};
use rules_runtime::Def;
use rules_runtime::internal::signed;
use rustc_hash::FxHashMap;

pub use pool::Pool;

use crate::body::Body;
use crate::classes::{is_move, takes_any_constant};
use crate::declarations::Declarations;
use crate::decorations::Decorations;
use crate::float_controls::Demands;
use crate::forms::Code;
use crate::instruction::{Id, Instruction, encode};
use crate::lift::{Carried, Incoming, Origin, Record};
use crate::numeric::{Class, MAX_LANES, Numeric};
use crate::reads;
use plan::need_of_type;
use select::{Selected, Selector, Source};

pub struct Written {
    /// From `OpFunction` through `OpFunctionEnd`.
    pub words: Vec<u32>,
    /// The ids whose decorations are not what they were.
    pub decorations: Vec<(Id, Decorations)>,
}

/// Where a value is written.
#[derive(Clone, Copy, Default)]
struct Home {
    id: Id,
    numeric: Option<Numeric>,
    /// The tail that takes its bitcasts and swizzles.
    anchor: usize,
    is_relaxed: bool,
}

struct Writer<'a, 'p> {
    declarations: &'a Declarations<'a>,
    selector: &'a Selector<'a>,
    function: &'a Function,
    pool: &'a mut Pool<'p>,
    homes: Vec<Home>,
    /// For each value, its own words and those that follow them. One more tail starts the function.
    heads: Vec<Vec<u32>>,
    tails: Vec<Vec<u32>>,
    derived: FxHashMap<(Operand, Numeric), Id>,
    decorations: Vec<(Id, Decorations)>,
}

/// The error says what cannot be written.
pub fn write(
    body: &Body<'_>,
    mut function: Function,
    record: &Record,
    pool: &mut Pool<'_>,
    driver: &mut Driver,
) -> Result<Written, String> {
    legalise::legalise(&mut function, record, driver)?;
    let (declarations, function) = (body.declarations, &function);
    let selector = Selector { function, record, has_scalar_conditions: body.binary.minor_version() >= 4 };
    let blocks = || body.order().filter_map(|(block, _)| Some(function.values_in(record.blocks[block]?)));
    let order: Vec<Value> = blocks().flatten().copied().collect();
    if order
        .iter()
        .any(|&value| function.def(value) != Def::Constant && usize::from(function.shape(value).lanes) > MAX_LANES)
    {
        return Err(format!("it has no vectors of more than {MAX_LANES} lanes"));
    }
    let plans = plan::plan(&selector, declarations, &order);
    let count = function.value_count();
    let mut writer = Writer {
        declarations,
        selector: &selector,
        function,
        pool,
        homes: vec![Home::default(); count],
        heads: vec![Vec::new(); count],
        tails: vec![Vec::new(); count + 1],
        derived: FxHashMap::default(),
        decorations: Vec::new(),
    };
    let is_variable = |value: &&Value| matches!(record.origin(**value), Origin::Carried(it) if Instruction::at(&it.words, 0).is_variable());
    let start = blocks().next().and_then(|entry| entry.iter().rfind(is_variable)).map_or(count, |last| last.index());
    for values in blocks() {
        let last_phi = values.iter().take_while(|&&value| function.def(value) == Def::Phi).last();
        for &value in values {
            let plan = &plans[value.index()];
            match (record.origin(value), plan.selected.as_ref().zip(plan.class)) {
                (_, Some((selected, class))) if plan.is_needed => writer.arithmetic(value, selected, class),
                (Origin::Carried(carried), _) => writer.carried(value, carried),
                (&Origin::Phi { id, ty, .. }, _) => {
                    let id = id.unwrap_or_else(|| writer.new_move(ty));
                    writer.settle(value, id, ty, last_phi.unwrap_or(&value).index());
                }
                (&Origin::PhiKeeper { phi, id, ty }, _) => writer.keeper(value, phi, id, ty),
                (&Origin::Outside { id, ty }, _) => writer.settle(value, id, ty, start),
                (&Origin::Undefined { ty }, _) => {
                    // One of a scalar or vector type is declared as it is read.
                    let id = if declarations.numeric(ty).is_some() { 0 } else { writer.pool.undefined(ty) };
                    writer.settle(value, id, ty, start);
                }
                _ => {}
            }
        }
    }
    order.iter().for_each(|&value| writer.phi(value));
    let words = writer.join(body);
    writer.pool.problem.take().map_or(Ok(Written { words, decorations: writer.decorations }), Err)
}

impl Writer<'_, '_> {
    fn settle(&mut self, value: Value, id: Id, ty: Id, anchor: usize) {
        let (numeric, is_relaxed) = (self.declarations.numeric(ty), self.declarations.decorations(id).relaxed);
        self.homes[value.index()] = Home { id, numeric, anchor, is_relaxed };
    }

    fn decorate(&mut self, id: Id, decorations: Decorations) {
        if decorations != self.declarations.decorations(id) {
            self.decorations.push((id, decorations));
        }
    }

    /// For an instruction that had `former`, and now moves floats of `sizes`, or none.
    fn decorations_of_move(&self, former: Decorations, sizes: u8) -> Decorations {
        let mode =
            self.declarations.floats.decoration_of_move(former.fast_math, sizes, self.selector.record.common_mode);
        Decorations { fast_math: mode.filter(|_| sizes != 0), ..former }
    }

    /// The id for an instruction that stands for the loads and stores of a variable.
    fn new_move(&mut self, ty: Id) -> Id {
        let column = self.declarations.binary.defined_by(ty, Op::TypeMatrix).map_or(ty, |matrix| matrix[0]);
        let (id, sizes) = (self.pool.fresh_id(), self.declarations.numeric(column).map_or(0, Numeric::float_size));
        self.decorate(id, self.decorations_of_move(Decorations::default(), sizes));
        id
    }

    fn fetch_as(&mut self, operand: Operand, ty: Id) -> Id {
        let source = Source::Read(self.selector.resolve(operand));
        self.fetch(source, need_of_type(self.declarations, ty), Class::Unsigned).0
    }

    /// Whether `operand` is an integer constant, of type `ty`, that the validator might refuse in `user`.
    fn is_suspect_constant(&self, user: Instruction<'_>, operand: Operand, ty: Id) -> bool {
        let (binary, operand) = (self.declarations.binary, self.selector.resolve(operand));
        let Some(ty) = self.declarations.numeric(ty).filter(|ty| ty.class.is_integer()) else { return false };
        let may_be_negative =
            match (reads::constant(self.function, operand), self.selector.record.origin(operand.value)) {
                (Some(mut lanes), _) => lanes.any(|number| signed(number, ty.shape.bits) < 0),
                (_, &Origin::Outside { id, .. }) if binary.definition(id).is_some_and(|it| it.op.is_constant()) => true,
                _ => return false,
            };
        !takes_any_constant(binary, user, may_be_negative && ty.class == Class::Signed)
    }

    fn carried(&mut self, value: Value, carried: &Carried) {
        let mut words = carried.words.clone();
        let original = Instruction::at(&carried.words, 0);
        for (&(index, ty), operand) in carried.reads.iter().zip(self.function.each_operand(value)) {
            words[index] = self.fetch_as(operand, ty);
            // To the validator a copy is no constant, and to a driver it is.
            if self.is_suspect_constant(original, operand, ty) {
                let copy = self.pool.fresh_id();
                encode(&mut self.heads[value.index()], Op::CopyObject, &[&[ty, copy, words[index]]]);
                words[index] = copy;
            }
        }
        if let Some(index) = original.result_index() {
            let ty = original.result_type().unwrap_or(0);
            if words[index] == 0 {
                words[index] = self.new_move(ty);
            }
            self.settle(value, words[index], ty, value.index());
        }
        self.heads[value.index()].extend(words);
    }

    fn keeper(&mut self, value: Value, phi: Value, id: Id, ty: Id) {
        let operand = self.function.operand(value, 0);
        if operand.value != phi {
            let source = self.fetch_as(operand, ty);
            encode(&mut self.heads[value.index()], Op::CopyObject, &[&[ty, id, source]]);
        }
        self.settle(value, id, ty, value.index());
    }

    fn phi(&mut self, value: Value) {
        let Origin::Phi { ty, parents, .. } = self.selector.record.origin(value) else { return };
        let mut operands = self.function.each_operand(value);
        let mut words = vec![*ty, self.homes[value.index()].id];
        for &(label, incoming) in parents {
            let id = match incoming {
                Incoming::Operand => self.fetch_as(operands.next().expect("a phi keeps its operands"), *ty),
                Incoming::Id(id) => id,
                Incoming::Undefined => self.pool.undefined(*ty),
            };
            words.extend([id, label]);
        }
        encode(&mut self.heads[value.index()], Op::Phi, &[&words]);
    }

    fn arithmetic(&mut self, value: Value, selected: &Selected, class: Class) {
        let numeric = Numeric { class, shape: self.function.shape(value) };
        let ty = self.pool.type_id(numeric);
        let (mut sizes, mut preferred) = (numeric.float_size(), class);
        let (op, operands) = if selected.code == Code::Core(Op::Nop) {
            let scalars: Vec<Operand> =
                self.function.each_operand(value).map(|lane| self.selector.resolve(lane)).collect();
            self.gather(&scalars, class)
        } else {
            let (op, mut operands) = match selected.code {
                Code::Core(op) => (op, Vec::new()),
                Code::Glsl(op) => (Op::ExtInst, vec![self.pool.glsl_set(), op as u32]),
            };
            for &(source, need) in &selected.inputs {
                let (id, found) = self.fetch(source, need, preferred);
                sizes |= found.map_or(0, Numeric::float_size);
                // The operands of a comparison follow each other.
                preferred = found.filter(|_| class == Class::Bool && op != Op::Select).map_or(preferred, |it| it.class);
                operands.push(id);
            }
            (op, operands)
        };
        let id = match self.selector.record.origin(value) {
            Origin::Computed { id, .. } => *id,
            _ => self.pool.fresh_id(),
        };
        if matches!(op, Op::UMulExtended | Op::SMulExtended) {
            let (pair, both) = (self.pool.pair(ty), self.pool.fresh_id());
            encode(&mut self.heads[value.index()], op, &[&[pair, both], &operands]);
            encode(&mut self.heads[value.index()], Op::CompositeExtract, &[&[ty, id, both, 1]]);
        } else {
            encode(&mut self.heads[value.index()], op, &[&[ty, id], &operands]);
        }
        let decorations = self.decorations_for(value, id, selected, class, sizes);
        self.decorate(id, decorations);
        self.homes[value.index()] =
            Home { id, numeric: Some(numeric), anchor: value.index(), is_relaxed: decorations.relaxed };
    }

    fn decorations_for(&self, value: Value, id: Id, selected: &Selected, class: Class, sizes: u8) -> Decorations {
        let (floats, former) = (&self.declarations.floats, self.declarations.decorations(id));
        let flags = self.function.flags(value) | selected.absorbed_demands;
        let promises = Decorations {
            relaxed: flags.intersects(Flags::RELAXED),
            no_signed_wrap: flags.intersects(Flags::NSW),
            no_unsigned_wrap: flags.intersects(Flags::NUW),
            ..former
        };
        let is_move = matches!(selected.code, Code::Core(op) if op == Op::Nop || is_move(op));
        if selected.code == Code::Core(Op::Nop) || sizes == 0 {
            self.decorations_of_move(promises, sizes)
        } else if floats.uses_fast_math {
            let demands = Demands { flags, sizes, obeys_preserve_mode: selected.code.obeys_preserve_mode() };
            let fast_math = floats.decoration(demands, former.fast_math, self.selector.record.exact_liberties);
            let decorations = Decorations { fast_math, no_contraction: false, ..promises };
            if is_move { self.decorations_of_move(decorations, sizes) } else { decorations }
        } else {
            // An `Fma` is `exact` whenever it is read, so it needs no mark.
            let needs_mark = class == Class::Float && !is_move && selected.code != Code::Glsl(Glsl::Fma);
            let no_contraction = former.no_contraction || needs_mark && flags.intersects(Flags::EXACT);
            Decorations { no_contraction, ..promises }
        }
    }

    /// The function's words. What stands between its blocks is copied, and so are the blocks that are never reached.
    fn join(&self, body: &Body<'_>) -> Vec<u32> {
        let (mut words, mut copied) = (Vec::with_capacity(body.range.len()), body.range.start);
        for (block, lifted) in body.blocks.iter().zip(&self.selector.record.blocks) {
            let Some(lifted) = *lifted else { continue };
            words.extend_from_slice(&body.binary.words[copied..block.contents.start]);
            if lifted.index() == 0 {
                words.extend_from_slice(&self.tails[self.heads.len()]);
            }
            for value in self.function.values_in(lifted) {
                words.extend_from_slice(&self.heads[value.index()]);
                words.extend_from_slice(&self.tails[value.index()]);
            }
            copied = block.contents.end;
        }
        words.extend_from_slice(&body.binary.words[copied..body.range.end]);
        words
    }
}
