//! Running the sides of a rule in the evaluator that folds constants, which knows nothing of the prover's terms.

use rules_dsl::internal::Instance;
use rules_dsl::internal::model::{Apply, FloatMode, NodeId, NodeKind};
use rules_runtime::internal::{Access, Folder, Kind, Role};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::bits::{float, mask};
use crate::claim::{
    Claim, Holder, Plane, deciding_operands, gives_any_nan, holder, inner_floats, lanes_computed, passes_on, promised,
};
use crate::instance::{input_index, is_memory, slot_variable, trace_lane};
use crate::modes;

/// What one lane of a node gives.
#[derive(Clone, Copy)]
pub struct Outcome {
    pub bits: u128,
    /// Whether it is poison, or may be any bits instead. Only moves and selections hand the latter on, and any NaN.
    pub is_undefined: bool,
    pub is_any_nan: bool,
}

/// How an instruction ends.
#[derive(Clone, Copy, Default)]
pub struct Ending {
    pub traps: bool,
    /// Whether poison decides, so that it may trap or not.
    pub is_open: bool,
    /// Whether memory does not allow its access, which cannot trap.
    pub is_illegal: bool,
}

/// The addresses at which a state of memory has something.
type Addresses = FxHashMap<Plane, FxHashSet<u64>>;

pub struct Evaluator<'a> {
    instance: &'a Instance<'a>,
    assignment: &'a [u128],
    mode: FloatMode,
    /// For each input of a variable, whether it is poison.
    pub poison: Vec<bool>,
    /// What the counterexample has the replacement's instructions give. That counts only where they can.
    wanted: FxHashMap<(NodeId, u8), u128>,
    /// The instructions that took such a value, and whether that is because they are undefined.
    pub picks: Vec<(NodeId, u128, bool)>,
    /// What is above the narrow values that are read whole.
    pub upper_bits: Vec<(Holder, u128)>,
    pub folder: Folder<u128>,
    /// What each state has beside its bytes, which the folder keeps.
    states: FxHashMap<u128, Addresses>,
    done: FxHashMap<(NodeId, u8), Outcome>,
}

impl Ending {
    fn and(self, Ending { traps, is_open, is_illegal }: Ending) -> Ending {
        Ending { traps: self.traps | traps, is_open: self.is_open | is_open, is_illegal: self.is_illegal | is_illegal }
    }
}

impl Outcome {
    pub fn fixed(bits: u128) -> Outcome {
        Outcome { bits, is_undefined: false, is_any_nan: false }
    }
}

impl<'a> Evaluator<'a> {
    /// `values` are those of the claim's terms, of which it takes only what is free.
    pub fn new(instance: &'a Instance<'a>, claim: &Claim, assignment: &'a [u128], values: &[u128]) -> Self {
        let wanted = claim.chosen.iter().map(|(&place, bits)| (place, values[bits.index()])).collect();
        let poison = claim.poison.iter().map(|test| values[test.index()] == 1).collect();
        let upper_bits = claim.upper_bits.iter().map(|&(holder, input)| (holder, values[input.index()])).collect();
        let (picks, folder, states, done) = Default::default();
        let mut evaluator = Evaluator {
            instance,
            assignment,
            mode: claim.graph.mode,
            poison,
            wanted,
            picks,
            upper_bits,
            folder,
            states,
            done,
        };
        // Of two cells at one place, the first counts.
        for cell in claim.memory.cells.iter().rev() {
            let [state, address, value] = [cell.state, cell.address, cell.input].map(|term| values[term.index()]);
            match cell.plane {
                Plane::Byte => _ = evaluator.folder.memory.initial.insert((state as u64, address as u64), value as u8),
                plane => mark(evaluator.states.entry(state).or_default(), plane, address as u64, value == 1),
            }
        }
        evaluator
    }

    /// Whether a state of memory has something at an address.
    pub fn has(&self, state: u128, plane: Plane, address: u64) -> bool {
        self.addresses(state, plane).any(|found| found == address)
    }

    /// Where it has that.
    pub fn addresses(&self, state: u128, plane: Plane) -> impl Iterator<Item = u64> {
        self.states.get(&state).and_then(|planes| planes.get(&plane)).into_iter().flatten().copied()
    }

    /// `None` for an opcode without a meaning.
    pub fn lane(&mut self, id: NodeId, lane: u8) -> Option<Outcome> {
        if let Some(&result) = self.done.get(&(id, lane)) {
            return Some(result);
        }
        let (instance, terms) = (self.instance, &self.instance.rule.terms);
        if let Some(formula) = instance.rule.immediate(id) {
            let input = |slot, _| self.assignment[input_index(instance, slot_variable(instance, slot), 0)];
            return Some(Outcome::fixed(formula.run(
                &mut Vec::new(),
                |slot| instance.bits(NodeId::new(slot.into())),
                input,
            )));
        }
        let read = trace_lane(instance, id, lane);
        let mut result = match &terms.nodes[id].kind {
            NodeKind::Apply(apply) => self.instruction(id, apply, read.own, read.operands)?.0,
            NodeKind::Variable { index, .. } if is_memory(instance, id) => Outcome::fixed(*index as u128),
            NodeKind::Variable { index, .. } => {
                let place = input_index(instance, *index, read.own);
                Outcome { is_undefined: self.poison[place], ..Outcome::fixed(self.assignment[place]) }
            }
            NodeKind::Constant(constant) => Outcome::fixed(constant.word_at(instance.bits(id))),
            NodeKind::BitSize(of) => Outcome::fixed(u128::from(instance.bits(*of)) & mask(instance.bits(id))),
        };
        if let Some(info) = terms.nodes[id].apply().map(|apply| instance.opcode(id, apply).0) {
            let is_poison = result.is_undefined && instance.set.dialect.has_poison && info.role != Role::Freeze;
            if let Some(&wanted) = self.wanted.get(&(id, lane)).filter(|_| !is_poison) {
                // The folder has one NaN for the inside of a meaning, so there the claim is taken at its word.
                let has_inner_nan = wanted != result.bits && !inner_floats(info).is_empty();
                let is_other_nan = result.is_any_nan && float::decode(wanted, instance.bits(id)).is_nan();
                if result.is_undefined || is_other_nan || has_inner_nan {
                    self.picks.push((id, wanted, result.is_undefined));
                    result = Outcome::fixed(wanted);
                }
            }
            result.is_undefined &= info.role != Role::Freeze;
        }
        self.done.insert((id, lane), result);
        Some(result)
    }

    /// The same, for a user that reads so many bits.
    pub fn read(&mut self, id: NodeId, lane: u8, bits: Option<u8>) -> Option<Outcome> {
        let (mut outcome, own) = (self.lane(id, lane)?, self.instance.bits(id));
        let Some(holder) = holder(self.instance, id) else { return Some(outcome) };
        outcome.is_undefined &= self.instance.rule.terms.nodes[id].variable().is_none();
        let Some(bits) = bits.filter(|&bits| bits != own) else { return Some(outcome) };
        let upper =
            self.upper_bits.iter().find(|(other, _)| *other == holder).map_or(0, |&(_, upper)| upper & !mask(own));
        Some(Outcome {
            bits: (holder.extension.apply(outcome.bits, own) | upper) & mask(bits),
            is_any_nan: false,
            ..outcome
        })
    }

    /// How some nodes end together.
    pub fn endings(&mut self, nodes: &[NodeId]) -> Option<Ending> {
        nodes.iter().try_fold(Ending::default(), |all, &id| Some(all.and(self.ending(id)?)))
    }

    /// How a node ends, in all its lanes.
    pub fn ending(&mut self, id: NodeId) -> Option<Ending> {
        let Some(apply) = self.instance.rule.terms.nodes[id].apply() else { return Some(Ending::default()) };
        let lanes = lanes_computed(self.instance, id);
        lanes
            .into_iter()
            .try_fold(Ending::default(), |all, lane| Some(all.and(self.instruction(id, apply, 0, lane)?.1)))
    }

    /// Lane `own` of an instruction, which reads lane `read` of the operands without a fixed width.
    fn instruction(&mut self, id: NodeId, apply: &Apply, own: u8, read: u8) -> Option<(Outcome, Ending)> {
        let (info, sizes) = self.instance.opcode(id, apply);
        let (own, has_poison) = (own.min(info.result.lanes.unwrap_or(1) - 1), self.instance.set.dialect.has_poison);
        let mut operands: Vec<Vec<Outcome>> = Vec::new();
        for (operand, ty) in apply.operands.clone().zip(info.operands.iter()) {
            operands.push(ty.lanes_read(read).map(|lane| self.read(operand, lane, ty.bits)).collect::<Option<_>>()?);
            for lane in operands.last_mut().into_iter().flatten().filter(|_| ty.kind == Kind::Float) {
                lane.bits = modes::flush(self.mode, lane.bits, sizes.of(*ty));
            }
        }
        let operand = |index: usize, lane: u8| operands[index][usize::from(lane).min(operands[index].len() - 1)].bits;
        let is_poison = |index: usize| has_poison && operands[index].iter().any(|lane| lane.is_undefined);
        self.folder.memory.accesses.clear();
        let mut bits = self.folder.fold(info, sizes, own, operand)?;
        if self.mode != FloatMode::default() && info.form.access == Access::None {
            bits = modes::fold(self.mode, info.meaning.as_ref()?, sizes, own, operand);
            bits = if info.result.kind == Kind::Float {
                modes::flush(self.mode, bits, sizes.of(info.result))
            } else {
                bits
            };
        }
        let (mut reads_poison, mut is_refused) = ((0..operands.len()).any(is_poison), false);
        if info.form.access != Access::None {
            is_refused = self.access(operand(operands.len() - 1, 0), bits, &mut reads_poison);
        }
        let passed = match info.role {
            Role::Move | Role::Gather => operands[usize::from(own)][0],
            Role::Select if passes_on(info, 1) => {
                let picks_first = self.folder.fold(info, sizes, 0, |index, _| [operand(0, 0), 1, 0][index])? == 1;
                let picked = operands[if picks_first { 1 } else { 2 }][0];
                Outcome { is_undefined: picked.is_undefined || is_poison(0), ..picked }
            }
            _ => Outcome {
                bits,
                is_undefined: reads_poison && info.form.access != Access::Writes
                    || !self.folder.is_defined(info, promised(self.instance, id), sizes, own, operand),
                is_any_nan: gives_any_nan(info) && float::decode(bits, self.instance.bits(id)).is_nan(),
            },
        };
        let (traps, deciding) = (self.folder.traps(info, sizes, own, operand), deciding_operands(info));
        let is_open = (0..operands.len()).any(|index| deciding >> index & 1 == 1 && is_poison(index));
        let ending = match info.form.access != Access::None && !info.form.faults {
            true => Ending { traps, is_open: false, is_illegal: is_open || is_refused },
            false => Ending { traps: traps || is_refused, is_open, is_illegal: false },
        };
        Some((Outcome { bits, ..passed }, ending))
    }

    /// Follows the accesses that the folder has just made in the state `before`. Tells whether memory refuses one.
    fn access(&mut self, before: u128, result: u128, reads_poison: &mut bool) -> bool {
        let (mut after, mut is_refused) = (None, false);
        for (first, count, is_store) in std::mem::take(&mut self.folder.memory.accesses) {
            for address in (0..count).map(|offset| first.wrapping_add(offset.into())) {
                let has = |plane| self.has(before, plane, address);
                is_refused |= has(Plane::Unmapped) || is_store && has(Plane::ReadOnly);
                *reads_poison |= !is_store && has(Plane::Poison);
                if is_store {
                    let after = after.get_or_insert_with(|| self.states.get(&before).cloned().unwrap_or_default());
                    mark(after, Plane::Written, address, true);
                    mark(after, Plane::Poison, address, *reads_poison);
                }
            }
        }
        self.states.extend(after.filter(|_| result != before).map(|after| (result, after)));
        is_refused
    }
}

fn mark(planes: &mut Addresses, plane: Plane, address: u64, has: bool) {
    let addresses = planes.entry(plane).or_default();
    _ = if has { addresses.insert(address) } else { addresses.remove(&address) };
}
