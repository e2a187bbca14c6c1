//! The SPIR-V instruction for an ALU instruction.

use nir_core::{Flags, Function, Ir, Op, Operand, Shape, Value};
use rspirv::spirv::{GlslStd450Op as Glsl, Op as Core};
use rules_runtime::Def;
use rules_runtime::internal::{AnyOpcode, Folder, Kind, Role, float};

use crate::forms::{self, CLAMPS, Code, Form, Typing, is_shift};
use crate::lift::{Origin, Record};
use crate::numeric::{Class, MAX_LANES};
use crate::reads;

/// The classes that an operand or a result may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    Class(Class),
    Integer,
    Any,
    /// Of an operand: that of the result.
    AsResult,
}

#[derive(Clone, Copy, Debug)]
pub enum Source {
    Read(Operand),
    /// One number in all lanes.
    Number(Shape, u64),
}

pub struct Selected {
    pub code: Code,
    pub result: Need,
    pub inputs: Vec<(Source, Need)>,
    /// Those of an instruction that it stands for, beside its own.
    pub absorbed_demands: Flags,
}

pub struct Selector<'a> {
    pub function: &'a Function,
    pub record: &'a Record,
    /// From SPIR-V 1.4 on, one boolean can choose between vectors.
    pub has_scalar_conditions: bool,
}

const FLOAT: Need = Need::Class(Class::Float);
const BOOL: Need = Need::Class(Class::Bool);
const UNSIGNED: Need = Need::Class(Class::Unsigned);

impl Selector<'_> {
    /// What `operand` reads, behind the instructions that write nothing.
    pub fn resolve(&self, mut operand: Operand) -> Operand {
        while self.is_alias(operand.value) {
            operand = self.function.operand(operand.value, 0).then(operand.swizzle);
        }
        operand
    }

    pub fn is_alias(&self, value: Value) -> bool {
        match self.record.origin(value) {
            Origin::Count { .. } => self.function.shape(self.function.operand(value, 0).value).bits == 32,
            _ => self.function.def(value) == Def::Op(Op::mov),
        }
    }

    /// For a count of another size than 32 bits, where more than a shift reads it.
    pub fn widen_count(&self, count: Value) -> Selected {
        let input = (self.read(self.function.operand(count, 0)), Need::Integer);
        selected(Code::Core(Core::UConvert), UNSIGNED, vec![input])
    }

    /// `None` if no one instruction will do.
    pub fn select(&self, value: Value, op: Op) -> Option<Selected> {
        let (shape, flags, operands) =
            (self.function.shape(value), self.function.flags(value), &*self.function.operands(value));
        let bits = self.function.shape(operands.first()?.value).bits;
        let read = |index: usize| self.read(operands[index]);
        let one = || Source::Number(shape, float::encode(1.0, shape.bits));
        let choose = |one| {
            vec![(self.condition(operands[0]), BOOL), (one, Need::AsResult), (Source::Number(shape, 0), Need::AsResult)]
        };
        let core = |op, result, inputs| Some(selected(Code::Core(op), result, inputs));
        match op {
            // A driver may round these otherwise than their steps do.
            Op::flrp | Op::frsq | Op::fmod | Op::frem if flags.intersects(Flags::EXACT) => None,
            _ if op.info().role == Role::Gather => {
                core(Core::Nop, Need::Any, (0..operands.len()).map(|lane| (read(lane), Need::AsResult)).collect())
            }
            Op::frcp => core(Core::FDiv, FLOAT, vec![(one(), FLOAT), (read(0), FLOAT)]),
            Op::fsat => Some(clamp(Op::fmin, flags, [read(0), Source::Number(shape, 0), one()])),
            Op::b2f16 | Op::b2f32 | Op::b2f64 if bits == 1 => core(Core::Select, Need::Any, choose(one())),
            Op::b2i8 | Op::b2i16 | Op::b2i32 | Op::b2i64 if bits == 1 => {
                core(Core::Select, Need::Any, choose(Source::Number(shape, 1)))
            }
            Op::fneu if operands[0] == operands[1] => core(Core::IsNan, BOOL, vec![(read(0), FLOAT)]),
            Op::ball_iequal2 | Op::ball_iequal3 | Op::ball_iequal4 if bits == 1 => {
                core(Core::All, BOOL, vec![(self.beside(operands, 1)?, BOOL)])
            }
            Op::bany_inequal2 | Op::bany_inequal3 | Op::bany_inequal4 if bits == 1 => {
                core(Core::Any, BOOL, vec![(self.beside(operands, 0)?, BOOL)])
            }
            Op::umul_high | Op::imul_high if bits > 1 => {
                let (op, class) = if op == Op::umul_high {
                    (Core::UMulExtended, Class::Unsigned)
                } else {
                    (Core::SMulExtended, Class::Signed)
                };
                core(op, Need::Class(class), vec![(read(0), Need::AsResult), (read(1), Need::AsResult)])
            }
            Op::fmul => self.scaling(value).or_else(|| self.by_form(value, op)),
            Op::fmin | Op::imin | Op::umin if bits > 1 => {
                self.fused_clamp(value, op).or_else(|| self.by_form(value, op))
            }
            _ => self.by_form(value, op),
        }
    }

    fn read(&self, operand: Operand) -> Source {
        Source::Read(self.resolve(operand))
    }

    /// The one lane that `operand` repeats.
    fn scalar(&self, operand: Operand) -> Option<Source> {
        let is_splat = match reads::constant(self.function, operand) {
            Some(mut lanes) => lanes.next().is_some_and(|first| lanes.all(|lane| lane == first)),
            None => operand.swizzle.lanes().all(|lane| lane == operand.swizzle.lane(0)),
        };
        is_splat.then(|| self.read(operand.fit(1)))
    }

    fn condition(&self, operand: Operand) -> Source {
        self.scalar(operand).filter(|_| self.has_scalar_conditions).unwrap_or_else(|| self.read(operand))
    }

    /// The other of two operands, if one is `number` in all lanes.
    fn beside(&self, operands: &[Operand], number: u64) -> Option<Source> {
        (0..2)
            .find(|&index| reads::is_splat(self.function, operands[1 - index], number))
            .map(|index| self.read(operands[index]))
    }

    fn former_form(&self, value: Value) -> Option<&'static Form> {
        if let Origin::Computed { form, .. } = self.record.origin(value) { *form } else { None }
    }

    fn scaling(&self, product: Value) -> Option<Selected> {
        let operands = self.function.operands(product);
        let was_plain = self.former_form(product).is_some_and(|form| form.code == Code::Core(Core::FMul));
        let factor = |index: usize| {
            let is_worth_it = operands[index].swizzle.count() > 1
                && !(was_plain && reads::constant(self.function, operands[index]).is_some());
            let scalar = self.scalar(operands[index]).filter(|_| is_worth_it)?;
            Some(vec![(self.read(operands[1 - index]), FLOAT), (scalar, FLOAT)])
        };
        Some(selected(Code::Core(Core::VectorTimesScalar), FLOAT, factor(1).or_else(|| factor(0))?))
    }

    /// The minimum of a maximum, with bounds that are known to be in order.
    fn fused_clamp(&self, value: Value, min: Op) -> Option<Selected> {
        let bounded = |value: Value| {
            let operands = self.function.operands(value);
            (0..2)
                .find(|&index| reads::constant(self.function, operands[1 - index]).is_some())
                .map(|index| (operands[index], operands[1 - index]))
        };
        let (inner, high) = bounded(value)?;
        let (.., max, at_least) = clamp_row(min, Flags::NONE);
        (self.function.def(inner.value) == Def::Op(op_of(max))).then_some(())?;
        let (x, low) = bounded(inner.value).map(|(x, low)| (x.then(inner.swizzle), low.then(inner.swizzle)))?;
        let (bits, mut folder) = (self.function.shape(value).bits, Folder::default());
        let is_ordered = |(high, low)| folder.fold(at_least.info(), bits, 0, |index, _| [high, low][index]) == Some(1);
        let flags = self.function.flags(value) | self.function.flags(inner.value);
        let mut bounds = reads::constant(self.function, high)?.zip(reads::constant(self.function, low)?);
        bounds.all(is_ordered).then(|| Selected {
            absorbed_demands: flags & Flags::STRICT,
            ..clamp(min, flags, [x, low, high].map(|operand| self.read(operand)))
        })
    }

    fn by_form(&self, value: Value, op: Op) -> Option<Selected> {
        let operands = self.function.operands(value);
        let keeps_nan = self.function.flags(value).intersects(Flags::KEEP_NAN);
        let suits = |form: &&Form| {
            form.op == op
                && form.sizes.contains(self.function.shape(operands[0].value).bits)
                && form.code != Code::Core(Core::VectorTimesScalar)
                && !(keeps_nan && matches!(form.code, Code::Glsl(Glsl::FMin | Glsl::FMax)))
        };
        let form = self.former_form(value).into_iter().chain(forms::with_op(op)).find(suits)?;
        let result = match form.typing {
            Typing::UnsignedResult => UNSIGNED,
            _ => need(form, op.info().result.kind),
        };
        let mut inputs = Vec::with_capacity(operands.len());
        for (index, (&operand, ty)) in operands.iter().zip(op.info().operands.iter()).enumerate() {
            let source = match (op, index) {
                _ if form.takes_scalar(index) => self.scalar(operand)?,
                (Op::bcsel, 0) => self.condition(operand),
                // A count may have any size.
                (_, 1) if is_shift(op) && matches!(self.record.origin(operand.value), Origin::Count { .. }) => {
                    self.read(self.function.operand(operand.value, 0).then(operand.swizzle))
                }
                _ => self.read(operand),
            };
            inputs.push((source, if form.has_result_type(index) { Need::AsResult } else { need(form, ty.kind) }));
        }
        if form.is_swapped {
            inputs.swap(0, 1);
        }
        (usize::from(self.function.shape(value).lanes) <= MAX_LANES).then(|| selected(form.code, result, inputs))
    }
}

fn selected(code: Code, result: Need, inputs: Vec<(Source, Need)>) -> Selected {
    Selected { code, result, inputs, absorbed_demands: Flags::NONE }
}

fn need(form: &Form, kind: Kind) -> Need {
    match (form.typing, kind) {
        (Typing::Boolean, _) | (_, Kind::Bool) => BOOL,
        (_, Kind::Float) => FLOAT,
        (Typing::Unsigned, _) => UNSIGNED,
        (Typing::Choice | Typing::Bits, _) => Need::Any,
        (Typing::Free | Typing::UnsignedResult | Typing::Alike, _) => Need::Integer,
    }
}

fn op_of(op: Glsl) -> Op {
    forms::with_code(Code::Glsl(op)).next().expect("each minimum and maximum has a form").op
}

fn clamp_row(min: Op, flags: Flags) -> (Glsl, Glsl, Glsl, Op) {
    let suits = |row: &(Glsl, Glsl, Glsl, Op)| {
        op_of(row.1) == min && !(row.0 == Glsl::FClamp && flags.intersects(Flags::KEEP_NAN))
    };
    CLAMPS.into_iter().find(suits).expect("each minimum has a clamp")
}

fn clamp(min: Op, flags: Flags, sources: [Source; 3]) -> Selected {
    let (clamp, ..) = clamp_row(min, flags);
    let need = if min == Op::fmin { FLOAT } else { Need::Integer };
    selected(Code::Glsl(clamp), need, sources.map(|source| (source, need)).to_vec())
}
