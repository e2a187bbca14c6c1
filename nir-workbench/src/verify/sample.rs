//! The values of nodes on a few random inputs.

use std::hash::BuildHasher;

use itertools::Itertools;
use rules_runtime::Flags;
use rules_runtime::internal::{Folder, Kind as TypeKind, OpInfo, Role, SizeVariables, float, mask};
use rustc_hash::FxBuildHasher;

use super::Difference;
use super::graph::{Graph, Id, Kind, Node, Source, Unknown};
use super::unknowns::{ORDINARY_SEEDS, Unknowns, draw};

const SEEDS: usize = 40;
/// The most zeros of one instruction whose signs are tried in every combination.
const MOST_ZEROS: usize = 4;

/// What else a lane may be than what the folder gives.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Latitude {
    None,
    EitherZero,
    /// It is undefined or some NaN, or depends on what is.
    Any,
}

pub struct Samples([(u64, Latitude); SEEDS]);

fn is_zero(value: u64, bits: u8) -> bool {
    bits >= 16 && value & mask(bits) >> 1 == 0
}

/// What the flags of an instruction let it make of a float that it reads or gives.
fn latitude(value: u64, bits: u8, demands: Flags) -> Latitude {
    match float::decode(value, bits) {
        _ if bits < 16 => Latitude::None,
        0.0 if !demands.contains(Flags::KEEP_SZ) => Latitude::EitherZero,
        number if number.is_nan() && !demands.contains(Flags::KEEP_NAN) => Latitude::Any,
        number if number.is_infinite() && !demands.contains(Flags::KEEP_INF) => Latitude::Any,
        _ => Latitude::None,
    }
}

impl Samples {
    pub fn of(graph: &Graph, node: &Node, demands: Flags) -> Samples {
        let (mut folder, info) = (Folder::default(), graph.info(node).map(|info| (info, graph.sizes(node, info))));
        Samples(std::array::from_fn(|seed| {
            let operands = Vec::from_iter(node.operands.iter().map(|operand| graph.samples[operand.0].0[seed]));
            let (values, most) = (Vec::from_iter(operands.iter().map(|it| it.0)), operands.iter().map(|it| it.1).max());
            let latitude = if most > Some(Latitude::None) { Latitude::Any } else { Latitude::None };
            match (&node.kind, info) {
                (&Kind::Constant(value), _) => (value, Latitude::None),
                (&Kind::Op(_, lane, promises), Some((info, sizes))) => {
                    Instruction { info, sizes, lane, flags: promises | demands }.run(&mut folder, node.bits, &operands)
                }
                (Kind::Unknown(Unknown { source: Source::Computed(_), place, lane }), _) => {
                    (draw((place, lane, &values), seed, node.bits), latitude)
                }
                _ => (
                    Unknowns { seed, ..Unknowns::default() }.lane(&key(node), &values, lane_of(node), node.bits),
                    latitude,
                ),
            }
        }))
    }

    /// The result of arithmetic on constants. Only the first function may be given one of several.
    pub fn folded(&self, graph: &Graph, node: &Node, is_first: bool) -> Option<u64> {
        let is_constant = |operand: &Id| matches!(graph.nodes[operand.0].kind, Kind::Constant(_));
        let folds = graph.info(node)?.has_meaning() && node.operands.iter().all(is_constant);
        (folds && (is_first || self.0[0].1 == Latitude::None)).then_some(self.0[0].0)
    }
}

fn key(node: &Node) -> String {
    match &node.kind {
        Kind::Unknown(Unknown { source: Source::Input(slot), .. }) => slot.to_string(),
        Kind::Unknown(Unknown { source: Source::Named(name), .. }) => name.clone(),
        _ => String::new(),
    }
}

fn lane_of(node: &Node) -> u8 {
    if let Kind::Unknown(unknown) = &node.kind { unknown.lane } else { 0 }
}

struct Instruction<'a> {
    info: &'a OpInfo,
    sizes: SizeVariables,
    lane: u8,
    flags: Flags,
}

impl Instruction<'_> {
    /// The result, and whether it is defined.
    fn fold(&self, folder: &mut Folder, values: &[u64]) -> (u64, bool) {
        let width = |index: usize| usize::from(self.info.operands[index].lanes.unwrap_or(1));
        let operand = |index: usize, lane: u8| {
            values[(0..index).map(width).sum::<usize>() + usize::from(lane).min(width(index) - 1)]
        };
        let result = folder.fold(self.info, self.sizes, self.lane, operand);
        (
            result.unwrap_or(0),
            result.is_some() && folder.is_defined(self.info, self.flags, self.sizes, self.lane, operand),
        )
    }

    fn run(&self, folder: &mut Folder, bits: u8, operands: &[(u64, Latitude)]) -> (u64, Latitude) {
        let mut values = Vec::from_iter(operands.iter().map(|it| it.0));
        let (result, is_defined) = self.fold(folder, &values);
        if self.info.role == Role::Select
            && self.info.operands[0].kind != TypeKind::Float
            && operands[0].1 == Latitude::None
        {
            let picked = operands[if self.fold(folder, &[values[0], 1, 0]).0 == 1 { 1 } else { 2 }];
            return (result, picked.1.max(latitude(result, bits, self.flags)));
        }
        let types = self.info.operands.iter().flat_map(|ty| std::iter::repeat_n(ty, ty.lanes.unwrap_or(1).into()));
        let read = types.zip(operands).map(|(&ty, &(value, own))| match (ty.kind, self.sizes.of(ty)) {
            // An opcode such as `pack_half_2x16` hands on the bits of a NaN that it has made.
            (TypeKind::Float, size) if float::decode(value, size).is_nan() && bits > 1 => (Latitude::Any, size),
            (TypeKind::Float, size) => (own.max(latitude(value, size, self.flags)), size),
            (_, size) => (own, size),
        });
        let open = Vec::from_iter(read.enumerate().filter(|(_, (own, _))| *own != Latitude::None));
        let gives_float = self.info.result.kind == TypeKind::Float;
        let is_nan = gives_float && float::decode(result, bits).is_nan();
        if !is_defined || is_nan || open.len() > MOST_ZEROS || open.iter().any(|(_, (own, _))| *own == Latitude::Any) {
            return (result, Latitude::Any);
        }
        let others = (1..1_u32 << open.len()).map(|step| {
            // In a Gray code one sign changes at each step.
            let (index, (_, size)) = open[step.trailing_zeros() as usize];
            values[index] ^= 1 << (size - 1);
            match self.fold(folder, &values) {
                (other, true) if other == result => Latitude::None,
                (other, true) if is_zero(other, bits) && is_zero(result, bits) => Latitude::EitherZero,
                _ => Latitude::Any,
            }
        });
        (result, others.chain(gives_float.then(|| latitude(result, bits, self.flags))).max().unwrap_or(Latitude::None))
    }
}

impl Graph {
    /// It is the same for nodes that are equal on ordinary inputs.
    pub fn signature(&self, id: Id) -> u64 {
        let bits = self.nodes[id.0].bits;
        let is_special = |value: u64| is_zero(value, bits) || bits >= 16 && float::decode(value, bits).is_nan();
        let values =
            self.samples[id.0].0[..ORDINARY_SEEDS].iter().map(|&(value, _)| if is_special(value) { 0 } else { value });
        FxBuildHasher.hash_one((bits, Vec::from_iter(values)))
    }

    /// The constant that a node is on all ordinary inputs, but for the sign of a zero.
    pub fn usual_constant(&mut self, id: Id) -> Option<Id> {
        let bits = self.nodes[id.0].bits;
        let values = self.samples[id.0].0[..ORDINARY_SEEDS].iter().map(|it| if is_zero(it.0, bits) { 0 } else { it.0 });
        let kind = Kind::Constant({ values }.all_equal_value().ok()?);
        Some(self.add(Node { kind, bits, operands: Vec::new() }, None))
    }

    /// The first seed with which `new` has a value that `old` cannot.
    fn telling_seed(&self, old: Id, new: Id) -> Option<usize> {
        self.samples[old.0].0.iter().zip(&self.samples[new.0].0).position(|(&(allowed, latitude), &(value, _))| {
            match latitude {
                Latitude::None => value != allowed,
                Latitude::EitherZero => !is_zero(value, self.nodes[new.0].bits),
                Latitude::Any => false,
            }
        })
    }

    pub fn may_refine(&self, old: Id, new: Id) -> bool {
        self.nodes[old.0].bits == self.nodes[new.0].bits && self.telling_seed(old, new).is_none()
    }

    /// A sample on which two nodes differ, if it is one that the inputs can give.
    pub fn difference(&self, place: String, old: Id, new: Id) -> Option<Difference> {
        let seed = self.telling_seed(old, new)?;
        let (cone, value) = (self.cone(&[old, new]), |id: Id| self.samples[id.0].0[seed].0);
        let sources = cone.iter().filter_map(|&id| {
            if let Kind::Unknown(it) = &self.nodes[id.0].kind { Some((id, &it.source)) } else { None }
        });
        sources.clone().all(|(_, source)| !matches!(source, Source::Computed(_))).then_some(())?;
        let inputs =
            sources.clone().filter(|(_, source)| matches!(source, Source::Input(_))).map(|(id, _)| (id, value(id)));
        let shown = sources.clone().map(|(id, _)| (self.name_of(id, seed), value(id))).collect();
        Some(Difference {
            place,
            unknowns: self.unknowns(inputs, seed),
            shown,
            results: [old, new].map(|id| format!("{:#x}", value(id))),
        })
    }

    /// What a message calls an unknown.
    pub fn name_of(&self, id: Id, seed: usize) -> String {
        let node = &self.nodes[id.0];
        let is_input = matches!(node.kind, Kind::Unknown(Unknown { source: Source::Input(_), .. }));
        let operands =
            String::from_iter(node.operands.iter().map(|it| format!(" {:#x}", self.samples[it.0].0[seed].0)));
        let lane = if lane_of(node) == 0 { String::new() } else { format!("lane {} of ", lane_of(node)) };
        format!("{lane}{}{}{operands}", if is_input { "input " } else { "" }, key(node))
    }

    /// These lanes as given, and all else by the seed.
    pub fn unknowns(&self, lanes: impl IntoIterator<Item = (Id, u64)>, seed: usize) -> Unknowns {
        let mut unknowns = Unknowns { seed, ..Unknowns::default() };
        for (node, value) in lanes.into_iter().map(|(id, value)| (&self.nodes[id.0], value)) {
            let (name, lane) = (key(node), lane_of(node));
            let mut lanes = Vec::from_iter((0..=lane).map(|lane| unknowns.lane(&name, &[], lane, node.bits)));
            lanes[usize::from(lane)] = value;
            let own = unknowns.given.entry(name).or_default();
            own.splice(..own.len().min(lanes.len()), lanes);
        }
        unknowns
    }
}
