//! What a function with traps, memory or poison does, when its instructions run in order by their meanings.
//!
//! It pays no heed to the states of memory that the driver has threaded through them, as the IR itself does not.

use std::collections::BTreeMap;

use rules_runtime::internal::{Access, AnyIr, AnyOpcode, Kind, OpInfo, Role, TypeClass, Word, float};
use rules_runtime::{Def, Operand, Value};

use crate::memory::TestMemory;
use crate::possible::Input;
use crate::simulator::Stop;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lane {
    Bits(u128),
    /// It is undefined, some NaN, or made by an opcode that has no meaning.
    Unknown,
    Poison,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Event {
    /// An effect reads these lanes.
    Reads(Vec<Lane>),
    Traps,
    /// It makes an access that memory does not allow, and which cannot trap.
    Crashes,
    /// What happens now depends on an unknown value.
    Unknown,
}

#[derive(Debug, Default)]
pub struct Behaviour {
    /// Each with the bytes that then differ from those at the start.
    pub events: Vec<(Event, BTreeMap<u64, u8>)>,
    /// The lanes of each value that was reached.
    pub values: Vec<Vec<Lane>>,
}

struct Machine<'a, I> {
    ir: &'a I,
    values: &'a [Vec<Lane>],
    memory: &'a mut TestMemory,
}

impl Lane {
    pub fn bits(self) -> Option<u128> {
        if let Lane::Bits(bits) = self { Some(bits) } else { None }
    }
}

impl From<Stop> for Event {
    fn from(stop: Stop) -> Event {
        match stop {
            Stop::Trap => Event::Traps,
            Stop::Crash => Event::Crashes,
            Stop::NoMeaning => Event::Unknown,
        }
    }
}

impl Behaviour {
    /// Notes that an effect reads these lanes.
    pub fn reads(&mut self, lanes: Vec<Lane>, memory: &TestMemory) {
        self.events.extend((!lanes.is_empty()).then(|| (Event::Reads(lanes), memory.changed_bytes())));
    }

    /// With `has_holes`, memory allows no access at some addresses.
    pub fn of(ir: &impl AnyIr, order: &[Value], input: Input<'_>, has_holes: bool) -> Behaviour {
        let mut behaviour = Behaviour { events: Vec::new(), values: vec![Vec::new(); ir.value_count()] };
        let memory = &mut TestMemory::new(has_holes);
        for &value in order {
            let lanes = 0..ir.value_type(value).lanes();
            let result = match ir.def(value) {
                Def::Op(op) => behaviour.run(ir, value, op.info(), memory),
                Def::Constant => Ok(lanes.map(|lane| Lane::Bits(ir.word(value, lane as u8).into())).collect()),
                Def::Effect | Def::Branch => {
                    let shown =
                        ir.each_operand(value).filter(|read| TypeClass::of(ir.value_type(read.value)).is_value());
                    behaviour
                        .reads(shown.flat_map(|read| &behaviour.values[read.value.index()]).copied().collect(), memory);
                    Ok(lanes.map(|_| Lane::Unknown).collect())
                }
                _ => Ok(lanes.map(|lane| Lane::Bits(input(value, lane))).collect()),
            };
            match result {
                Ok(lanes) => behaviour.values[value.index()] = lanes,
                Err(end) => {
                    behaviour.events.push((end, memory.changed_bytes()));
                    break;
                }
            }
        }
        behaviour
    }

    /// Runs one instruction on the values that its operands have here.
    pub fn run(
        &self,
        ir: &impl AnyIr,
        value: Value,
        info: &OpInfo,
        memory: &mut TestMemory,
    ) -> Result<Vec<Lane>, Event> {
        let mut machine = Machine { ir, values: &self.values, memory };
        (0..ir.value_type(value).lanes()).map(|lane| machine.lane(value, info, lane)).collect()
    }

    /// What is wrong, if `after` does what this cannot.
    pub fn difference(&self, after: &Behaviour) -> Option<String> {
        let allows = |old: &Lane, new: &Lane| old == new || !matches!(old, Lane::Bits(_)) || *new == Lane::Unknown;
        for (index, (old, old_bytes)) in self.events.iter().enumerate() {
            let Some((new, new_bytes)) = after.events.get(index) else {
                return Some(format!("it ends before {old:x?}"));
            };
            let is_allowed = match (old, new) {
                (Event::Crashes | Event::Unknown, _) | (_, Event::Unknown) => return None,
                (Event::Reads(old), Event::Reads(new)) => {
                    old.len() == new.len() && old.iter().zip(new).all(|(old, new)| allows(old, new))
                }
                _ => old == new,
            };
            if !is_allowed {
                return Some(format!("it comes to {new:x?}, not to {old:x?}"));
            }
            if old_bytes != new_bytes {
                return Some(format!("at {new:x?} it has stored {new_bytes:x?}, not {old_bytes:x?}"));
            }
        }
        None
    }
}

impl<I: AnyIr> Machine<'_, I> {
    fn read(&self, Operand { value, swizzle }: Operand, lane: u16) -> Lane {
        let lanes = &self.values[value.index()];
        match self.ir.dialect().is_typed() {
            true if TypeClass::of(self.ir.value_type(value)) == TypeClass::Memory => Lane::Bits(self.memory.state),
            true => lanes.get(usize::from(lane)).or(lanes.last()).copied().unwrap_or(Lane::Unknown),
            false => lanes.get(usize::from(swizzle.lane(lane as u8))).copied().unwrap_or(Lane::Unknown),
        }
    }

    /// One lane of an instruction, unless the run ends there.
    fn lane(&mut self, value: Value, info: &OpInfo, lane: u16) -> Result<Lane, Event> {
        let (ir, has_effect) = (self.ir, info.form.access == Access::Writes || info.may_trap());
        let lanes = |index: usize| {
            let read = info.operands[index].lanes.map_or(lane..lane + 1, |count| 0..count.into());
            read.map(|at| self.read(ir.operand(value, index), at)).collect()
        };
        let operands: Vec<Vec<Lane>> = (0..info.operands.len()).map(lanes).collect();
        let worst = operands.iter().flatten().copied().max().filter(|worst| !matches!(worst, Lane::Bits(_)));
        let bits =
            |index: usize, at: u8| operands[index][usize::from(at).min(operands[index].len() - 1)].bits().unwrap_or(0);
        let size = ir.shape(value).bits;
        let sizes = info.size_variables(size, |index| ir.shape(ir.operand(value, index).value).bits);
        let (own, is_known) =
            (if info.result.lanes.is_some() { lane as u8 } else { 0 }, worst.is_none() && info.has_meaning());
        match info.role {
            Role::Gather => return Ok(operands[usize::from(own)][0]),
            Role::Freeze if worst.is_some() => return Ok(Lane::Unknown),
            Role::Select if matches!(operands[0][0], Lane::Bits(_)) && info.domains.is_empty() => {
                let picks_first =
                    self.memory.folder.fold(info, sizes, 0, |index, _| [bits(0, 0), 1, 0][index]) == Some(1);
                return Ok(operands[if picks_first { 1 } else { 2 }][0]);
            }
            // The arm that is poison may be the one that is not picked.
            Role::Select if operands[0][0] == Lane::Unknown => return Ok(Lane::Unknown),
            _ if !is_known && has_effect => return Err(Event::Unknown),
            _ if !is_known => return Ok(worst.unwrap_or(Lane::Unknown)),
            _ if self.memory.folder.traps(info, sizes, own, bits) => return Err(Event::Traps),
            _ => {}
        }
        let is_defined = self.memory.folder.is_defined(info, ir.flags(value), sizes, own, bits);
        let result = self.memory.fold(info, sizes, own, bits)?;
        let is_any_nan =
            info.role == Role::Compute && info.result.kind == Kind::Float && float::decode(result.low(), size).is_nan();
        Ok(match is_defined {
            false if ir.dialect().has_poison => Lane::Poison,
            true if !is_any_nan => Lane::Bits(result),
            _ => Lane::Unknown,
        })
    }
}
