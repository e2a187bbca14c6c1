//! The checks at the border: types, signatures and dominance. All that comes after them indexes freely.

use rules_runtime::internal::{
    AnyIr, AnyOpcode, Dominators, Keyword, MEMORY_STATE, OpInfo, Printable, SizeVariables, Sizes, Type, TypeClass,
};
use rules_runtime::{Def, Flags, Operand, Value, ValueType};

use super::Function;

/// Why a function is not well formed.
#[derive(Debug)]
pub struct Malformed {
    /// The instruction at fault.
    pub value: Value,
    /// The index of the operand at fault, if one is.
    pub operand: Option<usize>,
    /// What is wrong.
    pub message: String,
}

/// The index of the operand at fault, and what is wrong.
type Check = Result<(), (Option<usize>, String)>;

macro_rules! ensure {
    ($holds:expr, $operand:expr, $($message:tt)*) => {
        if !$holds {
            return Err(($operand, format!($($message)*)));
        }
    };
}

/// A block, and a position in it.
type Place = (usize, usize);

struct Verifier<'f, 'a> {
    function: &'f Function<'a>,
    dominators: &'f Dominators,
    /// For each block, in order.
    predecessors: Vec<Vec<usize>>,
    /// For each block, its position in the driver's order.
    ranks: Vec<usize>,
    places: Vec<Option<Place>>,
}

pub(super) fn verify(function: &Function<'_>, dominators: &Dominators) -> Result<(), Malformed> {
    let count = function.blocks.len();
    let (mut predecessors, mut ranks) = (vec![Vec::new(); count], vec![0; count]);
    (0..count).for_each(|block| function.successors(block).iter().for_each(|&next| predecessors[next].push(block)));
    predecessors.iter_mut().for_each(Vec::dedup);
    dominators.preorder().iter().enumerate().for_each(|(rank, &(block, _))| ranks[block] = rank);
    let placed = || {
        let blocks = function.blocks.iter().enumerate();
        blocks.flat_map(|(block, values)| values.iter().enumerate().map(move |(at, &value)| (value, (block, at))))
    };
    let mut places = vec![None; function.value_count()];
    placed().for_each(|(value, place)| places[value.index()] = Some(place));
    let verifier = Verifier { function, dominators, predecessors, ranks, places };
    placed().try_for_each(|(value, place)| {
        verifier.instruction(value, place).map_err(|(operand, message)| Malformed { value, operand, message })
    })
}

impl Verifier<'_, '_> {
    fn instruction(&self, value: Value, place: Place) -> Check {
        let node = self.function.node(value);
        for (index, &operand) in node.operands.iter().enumerate() {
            let read_at = match node.keyword.as_deref() {
                Some(Keyword::Phi(blocks)) => blocks.get(index).map(|&block| (block, usize::MAX)),
                _ => Some(place),
            };
            self.operand(index, operand, read_at, node.def == Def::Phi)?;
        }
        match (node.def, node.keyword.as_deref()) {
            (Def::Op(op), _) => self.application(op.info(), value),
            (Def::Constant, _) => self.constant(value),
            (_, Some(Keyword::Phi(blocks))) => self.phi(value, blocks, place),
            _ => Ok(()),
        }
    }

    /// A phi that names no blocks reads its operands at no one place.
    fn operand(
        &self,
        index: usize,
        Operand { value, swizzle }: Operand,
        read_at: Option<Place>,
        is_phi: bool,
    ) -> Check {
        let is_available = self.places[value.index()].is_some_and(|(home, defined_at)| match read_at {
            None => true,
            Some((block, _)) if is_phi && !self.dominators.is_reached(block) => true,
            Some((block, position)) if block == home => defined_at < position,
            Some((block, _)) if !self.dominators.is_reached(block) => self.ranks[home] < self.ranks[block],
            Some((block, _)) => self.dominators.dominates(home, block),
        });
        let (at, number, lanes) = (Some(index), index + 1, self.function.shape(value).lanes);
        ensure!(is_available, at, "operand {number} is not defined on every path to here");
        ensure!(swizzle.reach() <= lanes, at, "operand {number} reads `.{swizzle}` of a `:{}`", self.spell_own(value));
        Ok(())
    }

    fn constant(&self, value: Value) -> Check {
        let (set, ty) = (self.function.set, self.function.value_type(value));
        let sizes = if set.dialect.is_typed() { Sizes::POSSIBLE } else { Sizes::ALL };
        ensure!(sizes.contains(ty.bits()), None, "a constant has {sizes} bits, not {}", ty.bits());
        Ok(())
    }

    fn phi(&self, value: Value, blocks: &[usize], (block, position): Place) -> Check {
        let function = self.function;
        for (index, operand) in function.each_operand(value).enumerate() {
            ensure!(
                operand == Operand::whole(operand.value, function.shape(value).lanes)
                    && function.value_type(operand.value) == function.value_type(value),
                Some(index),
                "operand {} is a `:{}`, but must be a whole `:{}`, as the phi is",
                index + 1,
                self.spell(self.type_read(operand)),
                self.spell_own(value)
            );
        }
        if !blocks.is_empty() {
            let is_first = position == 0 || function.def(function.blocks[block][position - 1]) == Def::Phi;
            ensure!(is_first, None, "phis come first in their block");
            let mut blocks = blocks.to_vec();
            blocks.sort_unstable();
            ensure!(
                blocks == self.predecessors[block],
                None,
                "a phi has one operand for each predecessor of its block"
            );
        }
        Ok(())
    }

    fn application(&self, info: &OpInfo, value: Value) -> Check {
        let (function, name) = (self.function, info.declared_name());
        let (node, is_typed) = (function.node(value), function.dialect().is_typed());
        // The state of memory is not threaded yet.
        let operand = |index: usize| node.operands.get(index).map_or(MEMORY_STATE, |&operand| self.type_read(operand));
        let sizes = info.size_variables(node.ty.bits(), |index| operand(index).bits());
        let result = function.has_result(value).then_some((None, info.result, node.ty));
        let operands = (0..node.operands.len()).map(|index| (Some(index), info.operands[index], operand(index)));
        let typed = operands.chain(result);
        for (index, declared, found) in typed.clone() {
            let is_tied = |other: Type| (other.class, other.variable) == (declared.class, declared.variable);
            let class = match declared.class {
                _ if !is_typed => TypeClass::Int,
                TypeClass::Any => {
                    typed.clone().find(|it| is_tied(it.1)).map_or(TypeClass::Int, |it| TypeClass::of(it.2))
                }
                class => class,
            };
            let lanes = declared.lanes.map_or(node.ty.lanes(), u16::from);
            let (bits, legal) = (sizes.of(declared), declared.sizes());
            let part = || index.map_or("the result".to_owned(), |index| format!("operand {}", index + 1));
            let wanted = class.sized(bits).vector(lanes);
            ensure!(
                wanted == found && (declared.class != TypeClass::Any || class.is_value()),
                index,
                "{} of `{name}` is a `:{}`, but must be a `:{}`",
                part(),
                self.spell(found),
                self.spell(wanted)
            );
            ensure!(legal.contains(bits), index, "{} of `{name}` must have {legal} bits, not {bits}", part());
            let is_constant = index.is_some_and(|index| function.def(node.operands[index].value) == Def::Constant);
            ensure!(is_constant || !class.is_attribute(), index, "an attribute is a constant");
        }
        self.clauses(info, sizes, node.flags)
    }

    fn clauses(&self, info: &OpInfo, sizes: SizeVariables, flags: Flags) -> Check {
        let (names, name) = (&self.function.set.names, info.declared_name());
        ensure!(info.is_legal(sizes), None, "the `legal where` of `{name}` rules out these sizes");
        let declared = info.domains.iter().fold(Flags::NONE, |all, (flag, _)| all | *flag);
        let is_foreign =
            |flag: &&String| names.flag(flag).is_some_and(|it| flags.contains(it) && !declared.contains(it));
        let foreign = names.flags.iter().find(is_foreign);
        foreign.map_or(Ok(()), |flag| Err((None, format!("the rules declare no flag `{flag}` on `{name}`"))))
    }

    fn type_read(&self, operand: Operand) -> ValueType {
        let ty = self.function.value_type(operand.value);
        if self.function.dialect().is_typed() { ty } else { ty.vector(operand.swizzle.count().into()) }
    }

    fn spell_own(&self, value: Value) -> String {
        self.spell(self.function.value_type(value))
    }

    fn spell(&self, ty: ValueType) -> String {
        let text = self.function.set.names.display(ty).to_string();
        if self.function.dialect().is_typed() { text } else { text.trim_start_matches('i').to_owned() }
    }
}
