//! From a function to nodes.

use std::collections::{HashMap, HashSet};

use rules_runtime::internal::{AnyOpcode, Keyword, Kind as TypeKind, Role, Word};
use rules_runtime::{Def, Flags, Layout, Operand, Value};

use super::graph::{Graph, Id, Kind, Node, Source, Unknown};
use crate::listing::Listed;

/// An output, an effect or a branch, with the lanes that it reads.
pub struct Observation {
    pub block: usize,
    pub keyword: Keyword<'static>,
    pub lanes: Vec<Id>,
    sizes: Vec<u8>,
}

/// One whole function.
pub struct Side {
    pub observations: Vec<Observation>,
    /// Each lane of each phi that closes a loop, with the lanes that come round.
    pub back_edges: Vec<(Id, Vec<Id>)>,
}

/// Reads instructions, each after its operands.
pub struct Reader<'a, F> {
    pub function: &'a F,
    pub graph: &'a mut Graph,
    pub lanes: HashMap<Value, Vec<Id>>,
    /// The unknowns that this function has had.
    seen: HashSet<Id>,
}

impl<'a, F: Listed> Reader<'a, F> {
    pub fn new(function: &'a F, graph: &'a mut Graph) -> Self {
        Reader { function, graph, lanes: HashMap::new(), seen: HashSet::new() }
    }

    fn lane(&self, Operand { value, swizzle }: Operand, lane: u8) -> Id {
        self.lanes[&value][usize::from(swizzle.lane(lane))]
    }

    fn all_lanes(&self, value: Value) -> Vec<Id> {
        self.function
            .each_operand(value)
            .flat_map(|read| (0..read.swizzle.count()).map(move |lane| self.lane(read, lane)))
            .collect()
    }

    /// Reads a constant or arithmetic. `is_first` tells that it is of the first function.
    pub fn compute(&mut self, value: Value, is_first: bool) {
        let (function, shape) = (self.function, self.function.shape(value));
        let lanes = (0..shape.lanes).map(|lane| {
            let Def::Op(op) = function.def(value) else {
                let kind = Kind::Constant(function.word(value, lane).low());
                return self.graph.add(Node { kind, bits: shape.bits, operands: Vec::new() }, None);
            };
            let (info, flags) = (op.info(), function.flags(value));
            match info.role {
                Role::Move => return self.lane(function.operand(value, 0), lane),
                Role::Gather => return self.lane(function.operand(value, lane.into()), 0),
                _ => self.graph.opcodes.entry(op.number()).or_insert_with(|| info.clone()),
            };
            let reads = function.each_operand(value).zip(info.operands.iter());
            let operands = reads
                .flat_map(|(read, ty)| ty.lanes_read(lane).map(move |at| (read, at)))
                .map(|(read, at)| self.lane(read, at));
            let promises = info.domains.iter().map(|&(flag, _)| flag & flags).collect();
            let kind = Kind::Op(op.number(), if info.result.lanes.is_some() { lane } else { 0 }, promises);
            let node = Node { kind, bits: shape.bits, operands: operands.collect() };
            let id = self.graph.add(node, is_first.then_some(flags & Flags::STRICT));
            if !is_first && info.types().any(|ty| ty.kind == TypeKind::Float) {
                *self.graph.later_demands.entry(id).or_default() |= flags;
            }
            id
        });
        let lanes = lanes.collect();
        self.lanes.insert(value, lanes);
    }

    /// One lane of an unknown. Only inputs are one value each time that they are read.
    fn unknown(
        &mut self,
        source: &Source,
        (lane, bits): (u8, u8),
        [block, effects]: [usize; 2],
        operands: &[Id],
    ) -> Id {
        let node = |count: usize| {
            let place = if let Source::Input(_) = source { [0; 3] } else { [block, effects, count] };
            Node {
                kind: Kind::Unknown(Unknown { source: source.clone(), lane, place }),
                bits,
                operands: operands.to_vec(),
            }
        };
        let is_taken = |count: &usize| {
            !matches!(source, Source::Input(_))
                && self.graph.has(&node(*count)).is_some_and(|id| self.seen.contains(&id))
        };
        let id = self.graph.add(node((0..).take_while(is_taken).count()), None);
        self.seen.insert(id);
        id
    }

    pub fn leave_unknown(&mut self, value: Value, source: &Source, place: [usize; 2], operands: &[Id]) {
        let shape = self.function.shape(value);
        let lanes = (0..shape.lanes).map(|lane| self.unknown(source, (lane, shape.bits), place, operands)).collect();
        self.lanes.insert(value, lanes);
    }

    /// Gives the operands that come round a loop.
    fn phi(&mut self, phi: Value, block: usize) -> Vec<Operand> {
        let others = self.function.each_operand(phi).filter(|read| read.value != phi);
        let (earlier, later): (Vec<Operand>, Vec<Operand>) =
            others.partition(|read| self.lanes.contains_key(&read.value));
        // Phis with the same operands are the same only if those come from the same blocks.
        let from = self
            .function
            .each_operand(phi)
            .map(|read| u32::from(read.value == phi) + 2 * u32::from(later.contains(&read)));
        let blocks = if let Keyword::Phi(blocks) = self.function.keyword(phi) { blocks } else { Vec::new() };
        let source = Source::Computed(
            from.chain(blocks.iter().map(|&it| it as u32)).fold(0, |all: u32, it| all.wrapping_mul(0x0100_0193) ^ it),
        );
        let shape = self.function.shape(phi);
        let lanes = (0..shape.lanes).map(|lane| {
            let operands = Vec::from_iter(earlier.iter().map(|&read| self.lane(read, lane)));
            match operands.first().filter(|&first| later.is_empty() && operands.iter().all(|it| it == first)) {
                Some(&only) => only,
                None if later.is_empty() => {
                    let kind = Kind::Unknown(Unknown { source: source.clone(), lane: 0, place: [block, 0, 0] });
                    self.graph.add(Node { kind, bits: shape.bits, operands }, None)
                }
                None => self.unknown(&source, (lane, shape.bits), [block, 0], &operands),
            }
        });
        let lanes = lanes.collect();
        self.lanes.insert(phi, lanes);
        later
    }
}

impl Side {
    pub fn read(function: &impl Listed, graph: &mut Graph, is_first: bool) -> Side {
        let mut layout = Layout::default();
        layout.fill(|layout| function.layout(layout));
        let is_seen = |value: &Value| matches!(function.def(*value), Def::Effect | Def::Branch);
        let (mut live, mut pending) =
            (HashSet::new(), Vec::from_iter(layout.blocks().flat_map(|(_, values)| values).copied().filter(is_seen)));
        while let Some(value) = pending.pop() {
            pending.extend(
                live.insert(value).then(|| function.each_operand(value).map(|read| read.value)).into_iter().flatten(),
            );
        }
        let (mut reader, mut observations, mut loops) = (Reader::new(function, graph), Vec::new(), Vec::new());
        for (block, values) in layout.blocks() {
            let (block, first) = (block as usize, observations.len());
            for &value in values.iter().filter(|value| live.contains(value)) {
                match function.def(value) {
                    Def::Op(_) | Def::Constant => reader.compute(value, is_first),
                    Def::Phi => loops.push((value, reader.phi(value, block))),
                    _ => {
                        let (keyword, lanes) = (owned(function.keyword(value)), reader.all_lanes(value));
                        let effects = observations[first..]
                            .iter()
                            .rposition(|it: &Observation| matches!(it.keyword, Keyword::Effect(_)));
                        let place = [block, effects.map_or(0, |last| last + 1)];
                        match &keyword {
                            Keyword::Input(slot) => reader.leave_unknown(value, &Source::Input(*slot), place, &[]),
                            Keyword::Opaque(name) | Keyword::Effect(name) if function.has_result(value) => {
                                reader.leave_unknown(value, &Source::Named(name.to_string()), place, &lanes)
                            }
                            _ => {}
                        }
                        let sizes = lanes.iter().map(|lane| reader.graph.nodes[lane.0].bits).collect();
                        observations.extend(is_seen(&value).then_some(Observation { block, keyword, lanes, sizes }));
                    }
                }
            }
        }
        // Outputs to different slots may come in any order.
        let slot =
            |it: &Observation| if let Keyword::Output(slot) = it.keyword { Some((it.block, slot)) } else { None };
        let are_outputs = |a: &Observation, b: &Observation| slot(a).zip(slot(b)).is_some() && a.block == b.block;
        observations.chunk_by_mut(are_outputs).for_each(|run| run.sort_by_key(slot));
        let lanes = loops.iter().filter(|(_, later)| !later.is_empty()).flat_map(|(phi, later)| {
            let reader = &reader;
            (0..)
                .zip(&reader.lanes[phi])
                .map(move |(lane, &id)| (id, later.iter().map(|&read| reader.lane(read, lane)).collect()))
        });
        Side { back_edges: lanes.collect(), observations }
    }

    /// Where the two first differ in more than values.
    pub fn differs_in_effects(&self, other: &Side) -> Option<String> {
        let count = self.observations.len().max(other.observations.len());
        let [old, new] =
            (0..count).map(|index| [self, other].map(|side| side.observations.get(index))).find(|pair| {
                let [old, new] = pair.map(|it| it.map(|it| (it.block, &it.keyword, &it.sizes)));
                old != new
            })?;
        Some(format!("the blocks or effects differ, first at {}", old.or(new)?.describe(0)))
    }
}

fn owned(keyword: Keyword<'_>) -> Keyword<'static> {
    match keyword {
        Keyword::Input(slot) => Keyword::Input(slot),
        Keyword::Output(slot) => Keyword::Output(slot),
        Keyword::Phi(blocks) => Keyword::Phi(blocks),
        Keyword::Opaque(name) => Keyword::Opaque(name.into_owned().into()),
        Keyword::Effect(name) => Keyword::Effect(name.into_owned().into()),
        Keyword::Jump(targets) => Keyword::Jump(targets),
        Keyword::Branch(targets) => Keyword::Branch(targets),
    }
}
