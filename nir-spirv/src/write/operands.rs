//! The id of an operand, with the bitcast and the swizzle that it needs.
//!
//! Each of those is written once, right after the value that it reads, where it dominates every use.

use nir_core::{Ir, Operand, Shape, Swizzle};
use rspirv::spirv::Op;

use super::Writer;
use super::select::{Need, Source};
use crate::decorations::Decorations;
use crate::instruction::{Id, encode};
use crate::lift::Origin;
use crate::numeric::{Class, Lanes, Numeric, padded};
use crate::reads;

impl Writer<'_, '_> {
    /// `preferred` is the class for a constant where `need` leaves a choice, and what `Need::AsResult` stands for.
    pub(super) fn fetch(&mut self, source: Source, need: Need, preferred: Class) -> (Id, Option<Numeric>) {
        let need = if need == Need::AsResult { Need::Class(preferred) } else { need };
        let operand = match source {
            Source::Read(operand) => operand,
            Source::Number(shape, number) => {
                return self.constant(shape, padded((0..shape.lanes).map(|_| number)), need, preferred);
            }
        };
        let shape = Shape { lanes: operand.swizzle.count(), ..self.function.shape(operand.value) };
        if let Some(lanes) = reads::constant(self.function, operand) {
            return self.constant(shape, padded(lanes), need, preferred);
        }
        let home = self.homes[operand.value.index()];
        let Some(own) = home.numeric else { return (home.id, None) };
        let class = match need {
            Need::Class(class) => class,
            Need::Integer if !own.class.is_integer() => self.integer_cast(operand, own),
            _ => own.class,
        };
        let wanted = Numeric { class, shape };
        (self.convert(operand, own, wanted), Some(wanted))
    }

    /// The integer class that a float is cast to: one that the module cast it to, or that is written anyway.
    fn integer_cast(&self, operand: Operand, own: Numeric) -> Class {
        let whole = Operand::whole(operand.value, own.shape.lanes);
        let exists = |class| {
            let key = (whole, Numeric { class, ..own });
            self.selector.record.copies.contains_key(&key) || self.derived.contains_key(&key)
        };
        [Class::Unsigned, Class::Signed].into_iter().find(|&class| exists(class)).unwrap_or(Class::Unsigned)
    }

    fn constant(&mut self, shape: Shape, lanes: Lanes, need: Need, preferred: Class) -> (Id, Option<Numeric>) {
        let class = match need {
            Need::Class(class) => class,
            _ => {
                let first = if preferred.is_integer() { preferred } else { Class::Signed };
                let mut classes = [first, Class::Signed, Class::Unsigned].into_iter();
                classes.find(|&class| self.pool.has_constant(Numeric { class, shape }, lanes)).unwrap_or(first)
            }
        };
        (self.pool.constant(Numeric { class, shape }, lanes), Some(Numeric { class, shape }))
    }

    fn convert(&mut self, operand: Operand, own: Numeric, wanted: Numeric) -> Id {
        if let Origin::Undefined { .. } = self.selector.record.origin(operand.value) {
            let ty = self.pool.type_id(wanted);
            return self.pool.undefined(ty);
        }
        let whole = Operand::whole(operand.value, own.shape.lanes);
        let mut id = self.homes[operand.value.index()].id;
        if wanted.class != own.class {
            id = self.derive(whole, Numeric { class: wanted.class, ..own }, Op::Bitcast, &[id], &[]);
        }
        let lanes: Vec<u32> = operand.swizzle.lanes().map(u32::from).collect();
        match (own.shape.lanes, lanes.len()) {
            _ if operand == whole => id,
            (1, count) => self.derive(operand, wanted, Op::CompositeConstruct, &vec![id; count], &[]),
            (_, 1) => self.derive(operand, wanted, Op::CompositeExtract, &[id], &lanes),
            _ => self.derive(operand, wanted, Op::VectorShuffle, &[id, id], &lanes),
        }
    }

    fn derive(&mut self, operand: Operand, numeric: Numeric, op: Op, ids: &[Id], literals: &[u32]) -> Id {
        if let Some(&id) = self.derived.get(&(operand, numeric)) {
            return id;
        }
        let (home, ty) = (self.homes[operand.value.index()], self.pool.type_id(numeric));
        let id = self.selector.record.copies.get(&(operand, numeric)).copied().unwrap_or_else(|| self.pool.fresh_id());
        // It may have gained users, which lose nothing only if what it copies is relaxed already.
        let former = self.declarations.decorations(id);
        let is_relaxed = home.is_relaxed && home.numeric.is_some_and(|own| own.class == numeric.class);
        let read = home.numeric.filter(|_| op == Op::Bitcast);
        let moving = self.decorations_of_move(former, numeric.float_size() | read.map_or(0, Numeric::float_size));
        self.decorate(id, Decorations { relaxed: former.relaxed && is_relaxed, ..moving });
        encode(&mut self.tails[home.anchor], op, &[&[ty, id], ids, literals]);
        self.derived.insert((operand, numeric), id);
        id
    }

    /// The shortest instruction that makes a vector of these scalars, and its operands.
    pub(super) fn gather(&mut self, scalars: &[Operand], class: Class) -> (Op, Vec<u32>) {
        let function = self.function;
        let width = |scalar: &Operand| function.shape(scalar.value).lanes;
        let is_lane = |scalar: &Operand| width(scalar) > 1 && reads::constant(function, *scalar).is_none();
        let whole = |scalar: &Operand| Operand::whole(scalar.value, width(scalar));
        let mut fetch = |operand| self.fetch(Source::Read(operand), Need::Class(class), class).0;
        let runs: Vec<Operand> =
            scalars.chunk_by(|a, b| a.value == b.value && is_lane(a)).filter_map(reads::join).collect();
        if runs.iter().all(|run| !is_lane(run) || *run == whole(run)) && runs.len() > 1 {
            return (Op::CompositeConstruct, runs.into_iter().map(fetch).collect());
        }
        let first = scalars[0];
        let second = *scalars.iter().find(|scalar| scalar.value != first.value).unwrap_or(&first);
        if scalars.iter().all(|scalar| is_lane(scalar) && [first.value, second.value].contains(&scalar.value)) {
            let lane =
                |scalar: &Operand| scalar.swizzle.lane(0) + if scalar.value == first.value { 0 } else { width(&first) };
            let vectors = [fetch(whole(&first)), fetch(whole(&second))];
            return (Op::VectorShuffle, vectors.into_iter().chain(scalars.iter().map(lane).map(u32::from)).collect());
        }
        for base in [first, second].iter().filter(|base| is_lane(base) && usize::from(width(base)) == scalars.len()) {
            let mut others =
                (0..).zip(scalars).filter(|&(lane, scalar)| *scalar != whole(base).then(Swizzle::new(&[lane])));
            if let (Some((lane, &scalar)), None) = (others.next(), others.next()) {
                return (Op::CompositeInsert, vec![fetch(scalar), fetch(whole(base)), lane.into()]);
            }
        }
        let parts = if runs.len() > 1 { &runs[..] } else { scalars };
        (Op::CompositeConstruct, parts.iter().copied().map(fetch).collect())
    }
}
