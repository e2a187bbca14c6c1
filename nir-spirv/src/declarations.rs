//! What a module declares outside its functions: types, constants, decorations, names and execution modes.

use nir_core::Shape;
use rspirv::spirv::{Capability, Decoration, ExecutionMode, FPFastMathMode, MemoryModel, Op};
use rules_runtime::internal::mask;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::aggregates::Aggregate;
use crate::binary::Binary;
use crate::decorations::{Decorations, lets_memory_change};
use crate::float_controls::FloatControls;
use crate::instruction::{Id, Instruction, string};
use crate::numeric::{Class, Lanes, MAX_LANES, Numeric};
use crate::protected::Protected;

/// Longer names are cut short in the text form.
const NAME_BYTES: usize = 64;

pub struct Declarations<'a> {
    pub binary: &'a Binary,
    /// Whether its functions are shown as a driver's front end leaves them, after inlining.
    pub is_inlined: bool,
    pub floats: FloatControls,
    pub protected: Protected,
    /// The ids that something outside the functions reads or may read. Names and decorations do not count.
    pub mentioned: FxHashSet<Id>,
    /// Whether a member of some structure can change under the shader.
    pub has_changing_members: bool,
    /// The first id of each type that the module can compute with.
    pub type_ids: FxHashMap<Numeric, Id>,
    /// The first id of each constant that is spelt out and has no decoration.
    pub constant_ids: FxHashMap<(Numeric, Lanes), Id>,
    /// An `OpUndef` for each type that has one.
    pub undefined_ids: FxHashMap<Id, Id>,
    capabilities: FxHashSet<Capability>,
    is_kernel: bool,
    types: FxHashMap<Id, Numeric>,
    /// Empty unless it is inlined.
    aggregates: FxHashMap<Id, Aggregate>,
    constants: FxHashMap<Id, Lanes>,
    decorations: FxHashMap<Id, Decorations>,
    names: FxHashMap<Id, &'a [u32]>,
}

impl<'a> Declarations<'a> {
    pub fn new(binary: &'a Binary) -> Self {
        let mut this = Declarations {
            binary,
            is_inlined: false,
            aggregates: FxHashMap::default(),
            floats: FloatControls::default(),
            protected: Protected::default(),
            mentioned: FxHashSet::default(),
            has_changing_members: false,
            type_ids: FxHashMap::default(),
            constant_ids: FxHashMap::default(),
            undefined_ids: FxHashMap::default(),
            capabilities: FxHashSet::default(),
            is_kernel: false,
            types: FxHashMap::default(),
            constants: FxHashMap::default(),
            decorations: FxHashMap::default(),
            names: FxHashMap::default(),
        };
        binary.globals().for_each(|instruction| this.add(instruction));
        // These name types and constants, which come after them.
        binary.globals().filter(|it| it.op == Op::ExecutionModeId).for_each(|it| this.add_default_mode(it.operands()));
        this.floats.finish(binary.globals().filter(|it| it.op == Op::EntryPoint).map(|it| it.operands()[1]));
        this.protected = Protected::new(&this);
        this
    }

    /// Of a module that [`crate::inline`] has made.
    pub fn of_inlined(binary: &'a Binary) -> Self {
        let mut this = Declarations { is_inlined: true, ..Declarations::new(binary) };
        for ty in binary.globals().filter_map(Instruction::result) {
            let aggregate = Aggregate::new(&this, ty);
            this.aggregates.extend(aggregate.map(|aggregate| (ty, aggregate)));
        }
        this
    }

    fn add(&mut self, instruction: Instruction<'a>) {
        let (operands, result) = (instruction.operands(), instruction.result().unwrap_or(0));
        match instruction.op {
            Op::Capability => self.capabilities.extend(Capability::from_u32(operands[0])),
            Op::MemoryModel => self.is_kernel = operands[1] == MemoryModel::OpenCL as u32,
            Op::EntryPoint => drop(self.names.insert(operands[1], &operands[2..])),
            Op::Name => drop(self.names.entry(operands[0]).or_insert(&operands[1..])),
            Op::ExecutionMode => {
                if let (Some(mode), &[width]) = (ExecutionMode::from_u32(operands[1]), &operands[2..]) {
                    self.floats.add_mode(operands[0], mode, width);
                }
            }
            Op::Decorate | Op::DecorateId | Op::DecorateString => {
                let decorations = self.decorations.entry(operands[0]).or_default();
                decorations.add(&operands[1..]);
                self.floats.uses_fast_math |= decorations.fast_math.is_some();
                self.floats.is_invariant |= operands[1] == Decoration::Invariant as u32;
            }
            Op::GroupDecorate => {
                let group = self.decorations(operands[0]);
                for &target in &operands[1..] {
                    let decorations = self.decorations.entry(target).or_default();
                    decorations.has_others = true;
                    decorations.may_change |= group.may_change;
                    decorations.no_contraction |= group.no_contraction;
                }
            }
            Op::MemberDecorate => {
                self.has_changing_members |= lets_memory_change(&operands[2..]);
                self.floats.is_invariant |= operands[2] == Decoration::Invariant as u32;
            }
            Op::GroupMemberDecorate => self.has_changing_members |= self.decorations(operands[0]).may_change,
            Op::Undef => drop(self.undefined_ids.entry(instruction.words[1]).or_insert(result)),
            Op::TypeBool | Op::TypeInt | Op::TypeFloat | Op::TypeVector => {
                if let Some(numeric) = self.parse_type(instruction).filter(|it| !self.type_ids.contains_key(it)) {
                    self.types.insert(result, numeric);
                    self.type_ids.insert(numeric, result);
                }
            }
            op if op.is_constant() => {
                if let Some((numeric, lanes)) = self.parse_constant(instruction) {
                    self.constants.insert(result, lanes);
                    // An index into a structure must be an `OpConstant`.
                    if op != Op::ConstantNull && !self.decorations.contains_key(&result) {
                        self.constant_ids.entry((numeric, lanes)).or_insert(result);
                    }
                }
            }
            _ => {}
        }
        let first_read = if annotates(instruction.op) { 2 } else { 1 };
        self.binary.mentions(instruction, |index, _| {
            if index >= first_read {
                self.mentioned.insert(instruction.words[index]);
            }
        });
    }

    fn add_default_mode(&mut self, operands: &[u32]) {
        if let &[entry, mode, target, flags] = operands
            && mode == ExecutionMode::FPFastMathDefault as u32
        {
            let size = self.numeric(target).map_or(0, Numeric::float_size);
            let flags = self.constant(flags).map_or(0, |lanes| lanes[0] as u32);
            self.floats.add_default(entry, size, FPFastMathMode::from_bits_retain(flags));
        }
    }

    fn parse_type(&self, instruction: Instruction<'_>) -> Option<Numeric> {
        let scalar = |class, width: u32| {
            let bits = u8::try_from(width).ok().filter(|bits| matches!(bits, 8 | 16 | 32 | 64))?;
            // Without its capability, a narrow type is for storage alone, and can have no constants.
            (bits == 64 || self.missing_capability(class, bits).is_none())
                .then_some(Numeric { class, shape: Shape::scalar(bits) })
        };
        match (instruction.op, instruction.operands()) {
            // Kernels have other rules for floats, and no `GLSL.std.450`.
            _ if self.is_kernel => None,
            (Op::TypeBool, []) => Some(Numeric { class: Class::Bool, shape: Shape::scalar(1) }),
            (Op::TypeInt, &[width, 0]) => scalar(Class::Unsigned, width),
            (Op::TypeInt, &[width, 1]) => scalar(Class::Signed, width),
            (Op::TypeFloat, &[width @ (16 | 32 | 64)]) => scalar(Class::Float, width),
            (Op::TypeVector, &[lane, count]) if (2..=MAX_LANES as u32).contains(&count) => {
                Some(self.numeric(lane).filter(|lane| lane.shape.lanes == 1)?.with_lanes(count as u8))
            }
            _ => None,
        }
    }

    fn parse_constant(&self, instruction: Instruction<'_>) -> Option<(Numeric, Lanes)> {
        let numeric = self.numeric(instruction.result_type()?)?;
        let Shape { bits, lanes: count } = numeric.shape;
        let mut lanes = Lanes::default();
        match (instruction.op, instruction.operands(), bits, count) {
            (Op::ConstantNull, ..) | (Op::ConstantFalse, _, 1, 1) => {}
            (Op::ConstantTrue, _, 1, 1) => lanes[0] = 1,
            (Op::Constant, &[word], 8..=32, 1) => lanes[0] = u64::from(word) & mask(bits),
            (Op::Constant, &[low, high], 64, 1) => lanes[0] = u64::from(high) << 32 | u64::from(low),
            (Op::ConstantComposite, parts, _, 2..) if parts.len() == usize::from(count) => {
                for (lane, &part) in lanes.iter_mut().zip(parts) {
                    *lane = self.constant(part).filter(|_| self.numeric_of(part) == Some(numeric.with_lanes(1)))?[0];
                }
            }
            _ => return None,
        }
        Some((numeric, lanes))
    }

    /// The capability that arithmetic on such numbers needs, if the module does not declare it.
    pub fn missing_capability(&self, class: Class, bits: u8) -> Option<Capability> {
        let needed = match (class, bits) {
            (Class::Float, 16) => Capability::Float16,
            (Class::Float, 64) => Capability::Float64,
            (_, 8) => Capability::Int8,
            (_, 16) => Capability::Int16,
            (_, 64) => Capability::Int64,
            _ => return None,
        };
        let is_implied = needed == Capability::Int64 && self.capabilities.contains(&Capability::Int64Atomics);
        (!is_implied && !self.capabilities.contains(&needed)).then_some(needed)
    }

    pub fn numeric(&self, type_id: Id) -> Option<Numeric> {
        self.types.get(&type_id).copied()
    }

    pub fn aggregate(&self, type_id: Id) -> Option<&Aggregate> {
        self.aggregates.get(&type_id)
    }

    /// The types of the scalars and vectors that a type comes apart into, if it does.
    pub fn leaves<'s>(&'s self, type_id: &'s Id) -> Option<&'s [Id]> {
        let own = || self.numeric(*type_id).map(|_| std::slice::from_ref(type_id));
        self.aggregate(*type_id).map(|aggregate| &aggregate.leaves[..]).or_else(own)
    }

    /// The type of a value.
    pub fn numeric_of(&self, id: Id) -> Option<Numeric> {
        self.numeric(self.binary.type_of(id)?)
    }

    /// The lanes of a constant that cannot be specialised.
    pub fn constant(&self, id: Id) -> Option<Lanes> {
        self.constants.get(&id).copied()
    }

    pub fn decorations(&self, id: Id) -> Decorations {
        self.decorations.get(&id).copied().unwrap_or_default()
    }

    /// A word for `id` in the text form: its name without a mangled signature, or else its number.
    pub fn name(&self, id: Id) -> String {
        let bytes =
            string(self.names.get(&id).copied().unwrap_or_default()).take(NAME_BYTES).take_while(|&byte| byte != b'(');
        let name: String = bytes.map(|byte| if byte.is_ascii_alphanumeric() { byte.into() } else { '_' }).collect();
        if name.is_empty() { id.to_string() } else { name }
    }
}

/// Whether an instruction only says something of its first operand, and goes when that does.
pub fn annotates(op: Op) -> bool {
    matches!(op, Op::Name | Op::Decorate | Op::DecorateId | Op::DecorateString)
}
