//! What an opcode computes at one size: in the tree's constant folder, and here.

use rules_runtime::Flags;
use rules_runtime::internal::Primitive::{And, FloatToFloat, Or, SignExtend, ZeroExtend};
use rules_runtime::internal::{Formula, Kind, OpInfo, Type};

use crate::c::{self, Statement};
use crate::evaluate::{BOOL, Evaluator, Helpers, Reached, Value};
use crate::graph::{Graph, Step};
use crate::python::Opcode;

pub const LANES: &str = "xyzwefghijklmnop";

/// The C of an opcode, as the folder runs it.
pub struct Folded {
    pub lanes: Vec<Step>,
    /// Where the C sets `poison`.
    pub is_poison: Step,
    /// Where C itself does not say what happens.
    pub is_undefined: Step,
}

/// A standard opcode.
pub struct Standard {
    pub lanes: Vec<Step>,
    pub is_defined: Step,
    /// What each flag, such as `nsw`, promises.
    pub promises: Vec<(Flags, Step)>,
}

fn c_name(ty: Type, shared: u8) -> String {
    format!("{}{}_t", ty.kind.name(), ty.bits.unwrap_or(shared))
}

/// The C as statements that leave the result in `dst`.
fn source(opcode: &Opcode, shared: u8) -> String {
    let text = opcode.expression.replace("{dest_type}", &c_name(opcode.result.0, shared));
    let places: String = members("dst", opcode.result.0).map(|name| name + " = ").collect();
    if text.contains("dst") { text } else { places + &text }
}

/// The variable itself, or each member if it is a vector.
fn members(name: &str, ty: Type) -> impl Iterator<Item = String> {
    let lanes = LANES.chars().take(ty.lanes.map_or(0, usize::from)).map(move |lane| format!("{name}.{lane}"));
    lanes.chain(ty.lanes.is_none().then(|| name.to_owned()))
}

/// Runs the opcode's C with its unsized types at `shared` bits. A `float` has `float_bits`, which in C is 32.
pub fn fold(graph: &mut Graph, opcode: &Opcode, shared: u8, float_bits: u8, helpers: Helpers<'_>) -> Reached<Folded> {
    if opcode.expression.trim().is_empty() {
        return Err("it has no C".to_owned());
    }
    let source = source(opcode, shared);
    let statements: Statement<'_> = c::parse_statements(&source).map_err(|_| "it is not plain C")?;
    let mut evaluator = Evaluator::new(graph, helpers, float_bits);
    let c_type = |evaluator: &Evaluator<'_>, ty: Type| evaluator.type_named(&c_name(ty, shared)).expect("it is C's");
    for (index, ty) in opcode.operand_types().enumerate() {
        let (bits, held_as) = (ty.bits.unwrap_or(shared), c_type(&evaluator, ty));
        let stored_as = match ty.kind {
            Kind::Float => crate::evaluate::Type::Float(bits),
            kind => crate::evaluate::Type::integer(bits, kind == Kind::Int),
        };
        // The members past a vector's end are zero.
        let all_lanes = Type { lanes: ty.lanes.map(|_| LANES.len() as u8), ..ty };
        for (lane, name) in (0..).zip(members(&format!("src{index}"), all_lanes)) {
            let step = match ty.lanes {
                Some(count) if lane >= count => evaluator.graph.constant(0, bits),
                lanes => evaluator.graph.input(index, lanes.map(|_| lane), bits),
            };
            let value = evaluator.convert(Value { step, ty: stored_as }, held_as);
            evaluator.declare(&name, value);
        }
    }
    let (result, unsigned) = (opcode.result.0, crate::evaluate::Type::integer(32, false));
    let others = [("bit_size", shared, unsigned), ("execution_mode", 0, unsigned), ("poison_mask", 0, unsigned)];
    let others = others.into_iter().chain([("poison", 0, BOOL)]).map(|(name, value, ty)| (name.to_owned(), value, ty));
    let held_as = c_type(&evaluator, result);
    for (name, value, ty) in others.chain(members("dst", result).map(|name| (name, 0, held_as))) {
        let value = evaluator.integer(value.into(), ty);
        evaluator.declare(&name, value);
    }
    evaluator.run_all(&statements)?;

    let store = match result.kind {
        Kind::Float => FloatToFloat,
        Kind::Bool => SignExtend,
        Kind::Int | Kind::Uint => ZeroExtend,
    };
    let mut lanes = Vec::new();
    for name in members("dst", result) {
        let step = evaluator.variable(&name)?.step;
        lanes.push(evaluator.graph.build(store, result.bits.unwrap_or(shared), &[step]));
    }
    let (poison, mask) = (evaluator.variable("poison")?.step, *evaluator.variable("poison_mask")?);
    let mask = evaluator.convert(mask, BOOL).step;
    Ok(Folded { lanes, is_undefined: evaluator.is_undefined(), is_poison: graph.apply(Or, &[poison, mask]) })
}

/// `None` if the opcode has a signature alone.
pub fn standard(graph: &mut Graph, info: &OpInfo, shared: u8) -> Option<Standard> {
    let inline = |graph: &mut Graph, formula: &Formula| {
        graph.inline(formula, shared, |graph, index, lane| {
            let ty = info.operands[index];
            graph.input(index, ty.lanes.map(|_| lane.unwrap_or(0)), ty.bits.unwrap_or(shared))
        })
    };
    let lanes = inline(graph, info.meaning.as_ref()?);
    let mut standard = Standard { lanes, is_defined: graph.constant(1, 1), promises: Vec::new() };
    for (flag, domain) in info.domains.iter() {
        let holds = inline(graph, domain)[0];
        if *flag == Flags::NONE {
            standard.is_defined = graph.apply(And, &[standard.is_defined, holds]);
        } else {
            standard.promises.push((*flag, holds));
        }
    }
    Some(standard)
}
