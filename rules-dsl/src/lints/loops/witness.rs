//! Instructions that make a condition true, found by asking it of one opcode after another.

use rules_runtime::internal::{AnyIr, Kind, OpInfo, Primitive, Role, Term, float};
use rules_runtime::{Flags, Operand, Shape};
use rustc_hash::FxHashMap;

use super::sketch::{Part, Sketch};
use super::stage::Stage;
use crate::instance::demanded_flags;
use crate::model::{Operator, RuleSet};
use crate::typing::sizes::usual_size;

/// The most opcodes that are tried for making a guard hold.
const MASKS: usize = 16;

/// How to make one instruction whose operands are new inputs.
#[derive(Clone, Copy)]
pub struct Recipe {
    opcode: usize,
    /// The size of its unsized types.
    size: u8,
    /// Whether its last operand is the number 1 instead.
    ends_in_one: bool,
    flags: Flags,
}

/// What can stand for a variable that has conditions.
#[derive(Clone, Copy)]
pub enum Producer {
    Input,
    Op(Recipe),
    Constant,
}

/// What can use a value that has conditions on its uses.
#[derive(Clone, Copy)]
pub enum User {
    Output,
    Branch,
    Op(Recipe),
}

/// The producers and users that were found for one pass.
pub struct Witnesses {
    /// Opcodes that work lane by lane. The first are those that fewest rules rewrite.
    opcodes: Vec<usize>,
    /// The opcodes that make a value of which the analyses know something, out of an input and a constant.
    pub masks: Vec<usize>,
    producers: FxHashMap<(u8, Option<Kind>, Vec<usize>), Producer>,
    users: FxHashMap<(u8, Vec<usize>), User>,
}

impl Recipe {
    /// Adds the instruction, with `first` as its first operand if there is one.
    pub fn add(self, set: &RuleSet, sketch: &mut Sketch<'_>, lanes: u8, first: Option<Operand>) -> Operand {
        let last = set.opcodes[self.opcode].info.operands.len() - 1;
        sketch.apply(set, self.opcode, Shape::vector(self.size, lanes), self.flags, |sketch, index, shape, kind| {
            let one = if kind == Kind::Float { float::encode(1.0, shape.bits) } else { 1 };
            let constant = || (self.ends_in_one && index == last).then(|| sketch.add(shape, Part::Literal(one.into())));
            first.filter(|_| index == 0).or_else(constant)
        })
    }
}

impl User {
    pub fn add(self, set: &RuleSet, sketch: &mut Sketch<'_>, used: Operand) {
        match self {
            User::Output => sketch.outputs.push(used.value),
            User::Branch => sketch.branch = Some(used.value),
            User::Op(recipe) => {
                let user = recipe.add(set, sketch, used.swizzle.count(), Some(used));
                sketch.outputs.push(user.value);
            }
        }
    }
}

/// Those of `opcodes` that bound a value or fix some of its bits, and a selection, which can do both at once.
fn masks(set: &RuleSet, opcodes: &[usize]) -> Vec<usize> {
    use Primitive::*;
    let is_binary = |&index: &usize| {
        let info = &set.opcodes[index].info;
        info.commutative && info.operands.len() == 2 && info.result.bits.is_none()
    };
    let bounds = |&index: &usize| {
        matches!(
            set.opcodes[index].info.meaning.as_ref().map(|meaning| &*meaning.terms),
            Some([
                _,
                _,
                Term::Apply(And | Or | UnsignedMin | UnsignedMax | SignedMin | SignedMax | FloatMin | FloatMax, ..)
            ])
        )
    };
    let (bounding, others): (Vec<usize>, Vec<usize>) = opcodes.iter().copied().filter(is_binary).partition(bounds);
    let selection = opcodes.iter().copied().find(|&index| {
        let info = &set.opcodes[index].info;
        info.role == Role::Select && info.operands[0].bits == Some(1) && info.result.bits.is_none()
    });
    if bounding.is_empty() { others } else { bounding }.into_iter().take(MASKS).chain(selection).collect()
}

impl Witnesses {
    pub fn new<I: AnyIr>(stage: &Stage<'_, '_, I>) -> Witnesses {
        let set = stage.set;
        let is_plain = |&index: &usize| {
            let info = &set.opcodes[index].info;
            !info.role.is_copy()
                && !info.operands.is_empty()
                && info.operands.iter().chain([&info.result]).all(|ty| ty.lanes.is_none())
                && set.operator(&info.name) == Some(Operator::Opcode(index))
                && stage.opcodes[index].is_some()
        };
        let mut opcodes: Vec<usize> = (0..set.opcodes.len()).filter(is_plain).collect();
        opcodes.sort_by_key(|&index| {
            let rules = stage.opcodes[index].map_or(0, |op| stage.interpreter.rooted_at(op).len());
            (rules, set.opcodes[index].info.operands.len())
        });
        let masks = masks(set, &opcodes);
        opcodes.retain(|&index| set.opcodes[index].info.role == Role::Compute);
        Witnesses { opcodes, masks, producers: FxHashMap::default(), users: FxHashMap::default() }
    }

    /// The instructions in which the type that `pick` takes has `bits` bits.
    fn recipes(&self, set: &RuleSet, bits: u8, pick: fn(&OpInfo) -> Option<u8>) -> impl Iterator<Item = Recipe> {
        self.opcodes.iter().filter_map(move |&opcode| {
            let info = &set.opcodes[opcode].info;
            let size = match pick(info) {
                None => Some(bits).filter(|&bits| info.sizes().contains(bits)),
                Some(fixed) => usual_size(info.sizes()).filter(|_| fixed == bits),
            };
            Some(Recipe { opcode, size: size?, ends_in_one: false, flags: Flags::NONE })
        })
    }

    fn makers(&self, set: &RuleSet, bits: u8) -> impl Iterator<Item = Recipe> {
        self.recipes(set, bits, |info| info.result.bits)
    }

    fn readers(&self, set: &RuleSet, bits: u8) -> impl Iterator<Item = Recipe> {
        self.recipes(set, bits, |info| info.operands[0].bits)
    }

    /// What gives a value of `bits` bits that meets the conditions. If no instruction does, a constant may.
    pub fn producer<I: AnyIr>(
        &mut self,
        stage: &mut Stage<'_, '_, I>,
        bits: u8,
        made_as: Option<Kind>,
        conditions: &[usize],
    ) -> Producer {
        let (set, key) = (stage.set, (bits, made_as, conditions.to_vec()));
        if let Some(&known) = self.producers.get(&key) {
            return known;
        }
        let has_kind =
            |maker: &Recipe| made_as.is_none_or(|kind| set.opcodes[maker.opcode].info.result.kind.resembles(kind));
        let with_one = self.makers(set, bits).filter(|maker| set.opcodes[maker.opcode].info.operands.len() == 2);
        let makers = self.makers(set, bits).chain(with_one.map(|maker| Recipe { ends_in_one: true, ..maker }));
        let makers = makers.map(|maker| Recipe { flags: demanded_flags(set, conditions), ..maker });
        let input = made_as.is_none().then_some(Producer::Input);
        let reader = self.readers(set, bits).next();
        let found = input.into_iter().chain(makers.filter(has_kind).map(Producer::Op)).find(|&producer| {
            let mut sketch = Sketch::default();
            let subject = match producer {
                Producer::Op(maker) => maker.add(set, &mut sketch, 1, None),
                Producer::Input | Producer::Constant => sketch.add(Shape::scalar(bits), Part::Input(Kind::Uint)),
            };
            reader.is_some_and(|reader| {
                User::Op(reader).add(set, &mut sketch, subject);
                stage.ask(&sketch, sketch.outputs[0], 1, conditions)
            })
        });
        *self.producers.entry(key).or_insert(found.unwrap_or(Producer::Constant))
    }

    /// A use of a value of `bits` bits that meets the conditions on its uses. If none does, an output.
    pub fn user<I: AnyIr>(&mut self, stage: &mut Stage<'_, '_, I>, bits: u8, conditions: &[usize]) -> User {
        let (set, key) = (stage.set, (bits, conditions.to_vec()));
        if let Some(&known) = self.users.get(&key) {
            return known;
        }
        let maker = self.makers(set, bits).next();
        let found =
            [User::Output, User::Branch].into_iter().chain(self.readers(set, bits).map(User::Op)).find(|user| {
                maker.is_some_and(|maker| {
                    let mut sketch = Sketch::default();
                    let subject = maker.add(set, &mut sketch, 1, None);
                    user.add(set, &mut sketch, subject);
                    stage.ask(&sketch, subject.value, 0, conditions)
                })
            });
        *self.users.entry(key).or_insert(found.unwrap_or(User::Output))
    }
}
