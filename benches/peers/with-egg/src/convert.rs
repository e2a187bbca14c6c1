//! A function into an e-graph, and the cheapest one out of it. Flags are dropped.

use egg::{CostFunction, Extractor, Id, Language};
use nir_core::{Builder, Function, Instruction, Ir, Operand, Shape};
use rustc_hash::FxHashMap;

use crate::analysis::{Constants, EGraph, Size, add_constant};
use crate::generated::{Nir, node, opcode};

/// Returns the slot and the class of each output.
pub fn add(egraph: &mut EGraph, function: &Function) -> Vec<(u32, Id)> {
    let (mut classes, mut outputs) = (vec![Id::default(); function.value_count()], Vec::new());
    for value in function.values() {
        let size = function.shape(value).bits;
        let operands = function.each_operand(value).map(|operand| classes[operand.value.index()]);
        classes[value.index()] = match function.instruction(value) {
            Instruction::Op(op) => {
                let children = [egraph.add(Nir::Size(Size(size)))].into_iter().chain(operands).collect();
                egraph.add(node(op, children))
            }
            Instruction::Constant(lanes) => add_constant(egraph, size, lanes[0]),
            Instruction::Input(slot) => {
                let children = [Nir::Size(Size(size)), Nir::Number(slot.into())].map(|leaf| egraph.add(leaf));
                egraph.add(Nir::Input(children))
            }
            Instruction::Output(slot) => {
                outputs.extend(operands.map(|class| (slot, class)));
                continue;
            }
            other => unreachable!("the programs have no {other:?}"),
        };
    }
    outputs
}

/// Counts arithmetic, as a tree: `Extractor` knows nothing of sharing.
struct Instructions;

impl CostFunction<Nir> for Instructions {
    type Cost = u128;

    fn cost<C: FnMut(Id) -> u128>(&mut self, node: &Nir, mut cost: C) -> u128 {
        node.fold(opcode(node).is_some().into(), |sum, child| sum.saturating_add(cost(child)))
    }
}

struct Extraction<'a> {
    egraph: &'a EGraph,
    extractor: Extractor<'a, Instructions, Nir, Constants>,
    builder: Builder,
    built: FxHashMap<Id, Operand>,
}

pub fn extract(egraph: &EGraph, name: &str, outputs: &[(u32, Id)]) -> Function {
    let (extractor, builder) = (Extractor::new(egraph, Instructions), Builder::new(name));
    let mut extraction = Extraction { egraph, extractor, builder, built: FxHashMap::default() };
    for &(slot, class) in outputs {
        let operand = extraction.build(class);
        extraction.builder.output(slot, operand);
    }
    extraction.builder.finish().expect("rewrites keep sizes")
}

impl Extraction<'_> {
    fn build(&mut self, class: Id) -> Operand {
        let class = self.egraph.find(class);
        if let Some(&built) = self.built.get(&class) {
            return built;
        }
        let (best, data) = (self.extractor.find_best_node(class).clone(), self.egraph[class].data);
        let built = match (opcode(&best), data.bits) {
            (_, Some(bits)) => self.builder.constant(data.size, &[bits]),
            (Some(op), None) => {
                let operands: Vec<Operand> = best.children()[1..].iter().map(|&child| self.build(child)).collect();
                self.builder.op(op, &operands)
            }
            (None, None) => {
                let slot = self.egraph[best.children()[1]].data.bits.expect("an input has a slot");
                self.builder.input(slot as u32, Shape::scalar(data.size))
            }
        };
        self.built.insert(class, built);
        built
    }
}
