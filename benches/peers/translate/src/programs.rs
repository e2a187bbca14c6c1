//! Seeded programs in the text form, made of random arithmetic and of instances of the rules' searches.

use fastrand::Rng;
use itertools::Itertools;
use rules_dsl::internal::model::{NodeId, NodeKind, Rule};
use rules_runtime::internal::{Folder, OpInfo, Sizes, mask};
use rules_runtime::{Flags, Shape};

use crate::subset::Subset;

const PROGRAMS: u64 = 200;
const PIECES: usize = 80;
/// One piece in this many is an instance of a search. The others are single instructions.
const INSTANCE_ODDS: u8 = 5;

struct Value {
    bits: u8,
    /// What it is on one choice of inputs, on which all the program is defined. An e-graph that holds a division by
    /// zero can prove that 0 is 1.
    sample: u64,
    text: String,
    is_constant: bool,
    operands: Vec<usize>,
}

struct Program<'a> {
    subset: &'a Subset,
    rng: Rng,
    values: Vec<Value>,
}

/// The text of all the programs.
pub fn random_programs(subset: &Subset) -> String {
    let opcodes = subset.opcodes();
    // Opcodes are as frequent as the searches make them.
    let nodes = subset.rules().iter().flat_map(|rule| rule.terms.search().iter().map(|node| (&rule.terms, node)));
    let mut frequent = nodes.filter_map(|(terms, node)| subset.members(terms, node).pop()).collect_vec();
    frequent.extend(opcodes);
    let mut rules = subset.rules().iter().cycle();
    let program = |seed: u64| {
        let mut program = Program { subset, rng: Rng::with_seed(seed), values: Vec::new() };
        for _ in 0..PIECES {
            let length = program.values.len();
            let made = match program.rng.u8(..INSTANCE_ODDS) {
                0 => rules.next().and_then(|rule| program.instance(rule)),
                _ => program.rng.choice(&frequent).and_then(|info| program.instruction(info)),
            };
            if made.is_none() {
                program.values.truncate(length);
            }
        }
        program.text(seed)
    };
    (0..PROGRAMS).map(program).collect()
}

impl Program<'_> {
    fn text(&self, seed: u64) -> String {
        let lines =
            self.values.iter().enumerate().map(|(id, value)| format!("  %{id}:{} = {}\n", value.bits, value.text));
        let unused = (0..self.values.len()).filter(|id| self.values.iter().all(|value| !value.operands.contains(id)));
        let outputs = unused.enumerate().map(|(slot, id)| format!("  output {slot}, %{id}\n"));
        format!("func @seed{seed} {{\n{}}}\n", lines.chain(outputs).collect::<String>())
    }

    /// Most values have 32 bits, as in shaders.
    fn size(&mut self, legal: Sizes) -> u8 {
        let any = self.rng.choice(legal.iter().collect_vec()).expect("some size is legal");
        if legal.contains(32) && self.rng.u8(..4) != 0 { 32 } else { any }
    }

    fn number(&mut self, bits: u8) -> u64 {
        let (small, place) = (self.rng.u64(..34), self.rng.u8(..bits));
        let choices = [small, small, small % 4, 1 << place, mask(place + 1), u64::MAX << place, self.rng.u64(..)];
        choices[self.rng.usize(..choices.len())] & mask(bits)
    }

    fn leaf(&mut self, bits: u8, sample: u64, is_constant: bool) -> usize {
        let text = if is_constant { format!("const {sample:#x}") } else { format!("input {}", self.values.len()) };
        self.values.push(Value { bits, sample, text, is_constant, operands: Vec::new() });
        self.values.len() - 1
    }

    /// A new constant, a new input, or one of the latest values.
    fn operand(&mut self, bits: u8, is_constant: bool) -> usize {
        let known = self.values.iter().positions(|value| value.bits == bits && !value.is_constant);
        let known = self.rng.choice(known.rev().take(12).collect_vec());
        let (sample, is_new) = (self.number(bits), is_constant || self.rng.u8(..4) == 0);
        known.filter(|_| !is_new).unwrap_or_else(|| self.leaf(bits, sample, is_constant))
    }

    fn instruction(&mut self, info: &OpInfo) -> Option<usize> {
        let shared = Shape::scalar(self.size(info.sizes()));
        let operands = info.operands.iter().enumerate().map(|(index, ty)| {
            let is_constant = index > 0 && self.rng.u8(..4) == 0;
            self.operand(ty.shape(shared).bits, is_constant)
        });
        let operands = operands.collect();
        self.apply(info, info.result.shape(shared).bits, operands)
    }

    fn apply(&mut self, info: &OpInfo, bits: u8, mut operands: Vec<usize>) -> Option<usize> {
        operands.swap(0, (info.commutative && self.rng.bool()).into());
        let operand = |index: usize| &self.values[operands[index]];
        let shared = info.shared(bits, |index| operand(index).bits);
        let sample =
            Folder::default().evaluate(info, Flags::NONE, shared, 0, |index, _| Some(operand(index).sample))?;
        let text = format!("{} {}", info.name, operands.iter().map(|id| format!("%{id}")).join(", "));
        self.values.push(Value { bits, sample, text, is_constant: false, operands });
        Some(self.values.len() - 1)
    }

    /// Its constants are random, so a guard may turn it away.
    fn instance(&mut self, rule: &Rule) -> Option<usize> {
        let terms = &rule.terms;
        let sizes = terms.classes.iter().map(|class| self.size(class.sizes)).collect_vec();
        let variables = terms.variables.iter().zip(self.subset.set.constant_variables(terms));
        let variables = variables
            .map(|(variable, is_constant)| self.operand(sizes[terms.nodes[variable.first].class], is_constant))
            .collect_vec();
        self.node(rule, NodeId::ROOT, &sizes, &variables)
    }

    fn node(&mut self, rule: &Rule, id: NodeId, sizes: &[u8], variables: &[usize]) -> Option<usize> {
        let node = &rule.terms.nodes[id];
        let bits = sizes[node.class];
        match node.kind {
            NodeKind::Constant(constant) => Some(self.leaf(bits, constant.at(bits), true)),
            NodeKind::Variable { index, .. } => Some(variables[index]),
            NodeKind::Apply(_) | NodeKind::BitSize(_) => {
                let operands =
                    node.operands().map(|id| self.node(rule, id, sizes, variables)).collect::<Option<_>>()?;
                self.apply(self.subset.member(&rule.terms, node, bits), bits, operands)
            }
        }
    }
}
