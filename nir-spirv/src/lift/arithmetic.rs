//! The instructions that become ALU instructions.

use nir_core::{Flags, Ir, Op, Opcode, Operand, Shape};
use rspirv::spirv::{FPFastMathMode, GlslStd450Op as Glsl, Op as Core};
use rules_runtime::internal::{AnyOpcode, Kind, Type, float};

use super::values::Key;
use super::{Lifter, Origin, Purpose};
use crate::classes::is_core_arithmetic;
use crate::decorations::Decorations;
use crate::error::Error;
use crate::forms::{self, CLAMPS, Code, Form, Typing, is_shift};
use crate::instruction::{Id, Instruction};
use crate::numeric::{Class, Numeric};
use crate::reads::is_splat;

/// An instruction whose operands are all scalars or vectors.
pub struct Call {
    pub id: Id,
    pub code: Code,
    pub operands: Vec<Operand>,
    pub types: Vec<Numeric>,
    pub result: Numeric,
    pub decorations: Decorations,
}

impl Lifter<'_> {
    pub(super) fn arithmetic(
        &mut self,
        it: Instruction<'_>,
        id: Id,
        result: Numeric,
    ) -> Result<Option<Operand>, Error> {
        let (code, ids) = match self.body.binary.glsl_op(it) {
            Some(op) => (Code::Glsl(op), &it.operands()[2..]),
            None if matches!(it.op, Core::All | Core::Any | Core::IsNan | Core::IsInf) => {
                (Code::Core(it.op), it.operands())
            }
            None if forms::with_code(Code::Core(it.op)).next().is_some() => (Code::Core(it.op), it.operands()),
            None => return Ok(None),
        };
        let Some(numbers) = self.numbers(it, ids)? else { return Ok(None) };
        let (operands, types) = numbers.into_iter().unzip();
        let call = Call { id, code, operands, types, result, decorations: self.declarations.decorations(id) };
        let first_new = self.builder.unfinished().value_count();
        let Some((value, form)) = self.compute(call) else { return Ok(None) };
        if value.value.index() >= first_new && self.lanes_of(value).is_none() {
            self.set_origin(value.value, Origin::Computed { id, numeric: result, form });
        }
        Ok(Some(value))
    }

    fn compute(&mut self, mut call: Call) -> Option<(Operand, Option<&'static Form>)> {
        match (call.code, &call.operands[..]) {
            (Code::Core(Core::All | Core::Any), &[vector]) => return Some((self.reduce(&call, vector)?, None)),
            (Code::Core(Core::IsNan), &[x]) => {
                (call.code, call.operands, call.types) =
                    (Code::Core(Core::FUnordNotEqual), vec![x, x], call.types.repeat(2));
            }
            (Code::Glsl(Glsl::FClamp | Glsl::NClamp | Glsl::SClamp | Glsl::UClamp), &[x, low, high]) => {
                return Some((self.clamp(&call, [x, low, high])?, None));
            }
            _ => {}
        }
        let Some(form) = forms::with_code(call.code).find(|form| fits(form, &call.types, call.result)) else {
            return Some((self.compound(&call)?, None));
        };
        let flags = self.flags(form, &call)?;
        let mut operands = call.operands;
        for (operand, ty) in operands.iter_mut().zip(form.op.info().operands.iter()) {
            *operand = operand.fit(ty.shape(call.result.shape).lanes);
        }
        if form.is_swapped {
            operands.swap(0, 1);
        }
        if is_shift(form.op) {
            operands[1] = self.shift_count(operands[1], call.result.shape.bits);
        }
        let (op, operands) = self.respelt(form.op, &operands, call.result);
        Some((self.op(flags, op, operands), Some(form)))
    }

    /// A function that is shown leaves its module's `DenormPreserve` behind. A target's rules that flush subnormals are
    /// inexact, so `exact` keeps them off.
    pub(super) fn demands(&self, decorations: Decorations, sizes: u8, by_nature: Flags) -> Flags {
        let floats = &self.declarations.floats;
        let loses_mode = self.purpose == Purpose::Show && floats.keeps_subnormals(sizes);
        floats.demands(decorations, sizes, by_nature) | if loses_mode { Flags::EXACT } else { Flags::NONE }
    }

    /// `None` if NIR's opcode and flags cannot say all that the instruction does.
    fn flags(&mut self, form: &Form, call: &Call) -> Option<Flags> {
        let (floats, decorations) = (&self.declarations.floats, call.decorations);
        let sizes = call.types.iter().fold(call.result.float_size(), |sizes, ty| sizes | ty.float_size());
        let is_unmarked = sizes != 0 && !matches!(form.code, Code::Core(op) if is_core_arithmetic(op));
        let by_nature = form.demands_by_nature() | if is_unmarked { self.unmarked_demands } else { Flags::NONE };
        let mut flags = self.demands(decorations, sizes, by_nature);
        let is_exact = flags.intersects(Flags::EXACT);
        let must_match_driver = self.purpose != Purpose::Show && (is_exact || self.unmarked_demands != Flags::NONE);
        if !self.takes_floats(sizes | forms::inner_float_size(form.op)) || must_match_driver && form.is_approximate {
            return None;
        }
        for (is_set, promise) in [(decorations.no_signed_wrap, Flags::NSW), (decorations.no_unsigned_wrap, Flags::NUW)]
        {
            if is_set {
                form.op.info().domains.iter().find(|(flag, _)| *flag == promise)?;
                flags |= promise;
            }
        }
        // A relaxed integer is extended by its signedness, which NIR lacks, so the two kinds must not be merged.
        let class = call.result.class;
        if decorations.relaxed && class.is_integer() && *self.relaxed_classes.entry(form.op).or_insert(class) != class {
            return None;
        }
        if let Some(mode) = floats.mode(decorations, sizes).filter(|_| is_exact && sizes != 0) {
            self.record.exact_liberties &= mode;
        }
        // Compilers leave no mark on an `Fma` that is `precise`.
        if form.op == Op::ffma {
            flags |= Flags::EXACT;
            self.record.exact_liberties -= FPFastMathMode::ALLOW_REASSOC | FPFastMathMode::ALLOW_TRANSFORM;
        }
        if sizes != 0 {
            flags |= self.demands_of_readers(call.id, form.op);
        }
        Some(if decorations.relaxed { flags | Flags::RELAXED } else { flags })
    }

    /// Any flag keeps the inexact rules off, and `keep_inf` is the one that blocks the fewest exact ones.
    fn demands_of_readers(&self, id: Id, op: Op) -> Flags {
        let protected = &self.declarations.protected;
        match (protected.tested.contains(&id), protected.rounded.contains(&id)) {
            // `keep_nan` would turn an `FMin` into an `NMin`.
            (true, _) if matches!(op, Op::fmin | Op::fmax) => Flags::KEEP_INF,
            (true, _) => Flags::KEEP_INF | Flags::KEEP_NAN,
            (_, true) if self.purpose != Purpose::Show => Flags::KEEP_INF,
            _ => Flags::NONE,
        }
    }

    /// Whether arithmetic on floats of `sizes` becomes ALU instructions.
    pub(super) fn takes_floats(&self, sizes: u8) -> bool {
        let floats = &self.declarations.floats;
        if self.purpose == Purpose::Show { floats.is_modelled(sizes) } else { floats.may_rewrite(sizes) }
    }

    fn shift_count(&mut self, count: Operand, bits: u8) -> Operand {
        if self.purpose == Purpose::Show || self.lanes_of(count).is_some() {
            let is_word = self.builder.shape(count.value).bits == 32;
            return if is_word { count } else { self.op(Flags::NONE, Op::u2u32, &[count]) };
        }
        self.once(Key::Count(bits, count), |this| {
            let hidden = this.builder.opaque("shift_count", Shape::vector(32, count.swizzle.count()), &[count]);
            this.set_origin(hidden.value, Origin::Count { bits });
            hidden
        })
    }

    fn reduce(&mut self, call: &Call, vector: Operand) -> Option<Operand> {
        let Numeric { class: Class::Bool, shape } = call.types[0] else { return None };
        let (ops, neutral) = match call.code {
            Code::Core(Core::All) => ([Op::ball_iequal2, Op::ball_iequal3, Op::ball_iequal4], 1),
            _ => ([Op::bany_inequal2, Op::bany_inequal3, Op::bany_inequal4], 0),
        };
        let op = ops[usize::from(shape.lanes).checked_sub(2).filter(|_| call.result.shape == Shape::scalar(1))?];
        let neutral = self.constant(Shape::scalar(1), [neutral, 0, 0, 0]).fit(shape.lanes);
        Some(self.op(Flags::NONE, op, &[vector, neutral]))
    }

    /// A clamp is undefined where its bounds are out of order, and a minimum of a maximum is not. So only a clamp
    /// whose bounds are known to be in order can be put together again.
    fn clamp(&mut self, call: &Call, [x, low, high]: [Operand; 3]) -> Option<Operand> {
        let (_, min, max, at_least) = CLAMPS.into_iter().find(|row| Code::Glsl(row.0) == call.code)?;
        let form =
            |op, bound| forms::with_code(Code::Glsl(op)).find(|form| fits(form, &[call.types[0], bound], call.result));
        let (min, max) = (form(min, call.types[2])?, form(max, call.types[1])?);
        let flags = self.flags(min, call)?;
        if self.purpose != Purpose::Show {
            let (shape, in_order) = self.fold(at_least, &[high, low])?;
            in_order[..shape.lanes.into()].iter().all(|&lane| lane == 1).then_some(())?;
        }
        let is_saturation =
            min.op == Op::fmin && is_splat(self.builder.unfinished(), low, 0) && self.is_one(high, call.result);
        if is_saturation && self.purpose == Purpose::RewriteWithLibrary {
            return Some(self.op(flags, Op::fsat, &[x]));
        }
        let raised = self.op(flags, max.op, &[x, low]);
        Some(self.op(flags, min.op, &[raised, high]))
    }

    fn respelt<'o>(&self, op: Op, operands: &'o [Operand], result: Numeric) -> (Op, &'o [Operand]) {
        match (op, operands) {
            _ if self.purpose != Purpose::RewriteWithLibrary => (op, operands),
            (Op::fdiv, &[one, _]) if self.is_one(one, result) => (Op::frcp, &operands[1..]),
            (Op::bcsel, &[_, one, zero])
                if self.is_one(one, result) && is_splat(self.builder.unfinished(), zero, 0) =>
            {
                let family = if result.class == Class::Float { "b2f" } else { "b2i" };
                Op::from_name(&format!("{family}{}", result.shape.bits))
                    .map_or((op, operands), |op| (op, &operands[..1]))
            }
            _ => (op, operands),
        }
    }

    fn is_one(&self, operand: Operand, ty: Numeric) -> bool {
        let one = if ty.class == Class::Float { float::encode(1.0, ty.shape.bits) } else { 1 };
        ty.class != Class::Bool && is_splat(self.builder.unfinished(), operand, one)
    }
}

fn fits(form: &Form, types: &[Numeric], result: Numeric) -> bool {
    let info = form.op.info();
    if types.len() != info.operands.len() || !form.sizes.contains(types[0].shape.bits) {
        return false;
    }
    let shared = Shape { bits: info.shared(32, |index| types[index].shape.bits), ..result.shape };
    let has_class = |ty: &Type, found: Numeric| match (form.typing, ty.kind) {
        (Typing::Choice | Typing::Bits, _) => true,
        (Typing::Boolean, _) | (_, Kind::Bool) => found.class == Class::Bool,
        (_, Kind::Float) => found.class == Class::Float,
        (_, Kind::Int | Kind::Uint) => found.class.is_integer(),
    };
    let operand_fits = |(index, (ty, &found)): (usize, (&Type, &Numeric))| {
        let may_be_scalar = form.takes_scalar(index) || form.op == Op::bcsel && index == 0;
        let wanted = ty.shape(shared);
        has_class(ty, found)
            && (found.shape.lanes == wanted.lanes || found.shape.lanes == 1 && may_be_scalar)
            && (found.shape.bits == wanted.bits || is_shift(form.op) && index == 1)
    };
    info.result.shape(shared) == result.shape
        && has_class(&info.result, result)
        && info.operands.iter().zip(types).enumerate().all(operand_fits)
}
