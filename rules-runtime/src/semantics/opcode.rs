//! What an `opcode` declaration says.

use std::borrow::Cow;
use std::fmt::Debug;

use super::dialect::Dialect;
use super::flags::Flags;
use super::float_role::FloatRole;
use super::formula::Formula;
use super::transfer::Transfer;
use super::types::{Sizes, Type};
use super::value_type::{TypeClass, ValueType};

/// The most operands that an opcode can have.
pub const MAX_OPERANDS: usize = 16;

/// The most size variables in one signature.
pub const MAX_SIZE_VARIABLES: usize = 16;

/// What the driver needs of an opcode. Unlike an [`Opcode`], it may borrow a declaration that was read at run time.
pub trait AnyOpcode: Copy + Eq + Debug + Send + Sync {
    /// The opcode that copies its operand. An IR with vectors needs one, to apply a swizzle.
    const MOVE: Option<Self>;

    /// A small number that no other opcode of the IR has.
    fn number(self) -> usize;

    /// The opcode's declaration.
    fn info<'a>(self) -> &'a OpInfo
    where
        Self: 'a;

    /// Whether its role is to move or to gather.
    fn is_copy(self) -> bool {
        self.info().role.is_copy()
    }
}

/// An IR's opcodes. Only the `Op` that the macro defines implements this.
pub trait Opcode: AnyOpcode + 'static {
    /// Every opcode, in the order of [`Opcode::index`].
    const ALL: &'static [Self];

    /// What the rule file says of the IR as a whole. It may change in any release.
    const __DIALECT: Dialect;

    /// The sizes at which the rule file has values. It may change in any release.
    const __SIZES: Sizes;

    /// How many members each `attribute` has. It may change in any release.
    const __ENUM_LENGTHS: &'static [u16];

    /// The opcode's place in [`Opcode::ALL`].
    #[inline]
    fn index(self) -> usize {
        self.number()
    }

    /// The opcode's name in rule files.
    fn name(self) -> &'static str {
        &self.info().name
    }

    /// The opcode of that name.
    fn from_name(name: &str) -> Option<Self>;

    /// Whether the signature allows operands and a result of these sizes.
    fn takes(self, operands: impl ExactSizeIterator<Item = u8>, result: u8) -> bool {
        let mut bits = [0; MAX_OPERANDS];
        let count = operands.len();
        bits.iter_mut().zip(operands).for_each(|(slot, operand)| *slot = operand);
        count == self.info().operands.len() && self.info().takes_sizes(result, |index| bits[index])
    }
}

/// What the driver must know of an opcode beside its signature.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// Computes something.
    Compute,
    /// Passes on its second or third operand, as its first decides. The other may be undefined.
    Select,
    /// Passes on its operand.
    Move,
    /// Makes a vector whose lanes are its operands.
    Gather,
    /// Passes on its operand, but gives any bits in the place of poison.
    Freeze,
}

/// What an opcode does to memory. If it does anything, its last operand is the state of memory before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    /// Nothing.
    None,
    /// It reads.
    Reads,
    /// It writes, and its result is the state after it.
    Writes,
}

/// The opcodes that come from one declaration, and are one kind of instruction to the IR. They are numbered in a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Family {
    /// It stands alone.
    Single,
    /// It is one result of several, by its index and their number. Each reads all of the instruction's operands.
    Results(u8, u8),
    /// It is a variadic opcode at one number of operands, by its index and that of all. Each has one more than the last.
    Arities(u8, u8),
}

/// A formula of a declaration that is neither its meaning nor a domain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Clause {
    /// `traps where`.
    Traps,
    /// `legal where`, which reads only sizes.
    Legal,
}

/// The parts of a declaration that plain arithmetic lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Form {
    /// How many of the operands are attributes. They follow the values.
    pub attributes: u8,
    /// How many size variables the signature has, at least 1.
    pub size_variables: u8,
    /// What it does to memory.
    pub access: Access,
    /// Whether it traps where memory does not allow its access.
    pub faults: bool,
    /// Whether the driver takes it to trap outside its domain, as a division does in most IRs that do not say.
    pub may_trap_if_undefined: bool,
    /// Its place among the opcodes of its declaration.
    pub family: Family,
}

impl Form {
    /// That of plain arithmetic.
    pub const PLAIN: Form = Form {
        attributes: 0,
        size_variables: 1,
        access: Access::None,
        faults: false,
        may_trap_if_undefined: false,
        family: Family::Single,
    };
}

/// The value of each size variable of a signature, at one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SizeVariables(pub [u8; MAX_SIZE_VARIABLES]);

impl SizeVariables {
    /// The size that a formula's `Size::Of(variable)` stands for.
    #[inline]
    pub fn bits(&self, variable: u16) -> u8 {
        self.0[usize::from(variable) % MAX_SIZE_VARIABLES]
    }

    /// The size of an operand or result.
    #[inline]
    pub fn of(&self, ty: Type) -> u8 {
        ty.bits.unwrap_or(self.bits(ty.variable.into()))
    }
}

/// One size for all variables.
impl From<u8> for SizeVariables {
    #[inline]
    fn from(bits: u8) -> SizeVariables {
        SizeVariables([bits; MAX_SIZE_VARIABLES])
    }
}

impl Role {
    /// Whether it only rearranges lanes.
    pub fn is_copy(self) -> bool {
        matches!(self, Role::Move | Role::Gather)
    }
}

/// An opcode's declaration.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct OpInfo {
    /// The name in rule files and in the text form.
    pub name: Cow<'static, str>,
    /// The types of the operands.
    pub operands: Cow<'static, [Type]>,
    /// The type of the result.
    pub result: Type,
    /// Whether the first two operands can change places.
    pub commutative: bool,
    /// Whether it is declared associative. For floats that holds only over the reals.
    pub associative: bool,
    /// Whether it only passes operands on.
    pub role: Role,
    /// What it is to the safeguards on inexact rules.
    pub float_role: FloatRole,
    /// How the analyses can shorten their way through its meaning.
    pub transfer: Transfer,
    /// What it computes, unless it has a signature alone.
    pub meaning: Option<Formula>,
    /// What must hold for the result to be defined: always (no flag), or where the instruction has that flag.
    pub domains: Cow<'static, [(Flags, Formula)]>,
    /// Where it traps, and at which sizes it exists.
    pub clauses: Cow<'static, [(Clause, Formula)]>,
    /// Its attributes, effects and family.
    pub form: Form,
}

impl OpInfo {
    /// The sizes that the first size variable can have. Most opcodes have no other.
    pub fn sizes(&self) -> Sizes {
        self.sizes_of(0)
    }

    /// The sizes that a size variable can have.
    pub fn sizes_of(&self, variable: u8) -> Sizes {
        let types = self.types().filter(|ty| ty.bits.is_none() && ty.variable == variable);
        types.map(Type::sizes).reduce(|all, sizes| all & sizes).unwrap_or(Sizes::ALL)
    }

    /// The types of the operands, and then that of the result.
    pub fn types(&self) -> impl Iterator<Item = Type> + Clone {
        self.operands.iter().copied().chain([self.result])
    }

    /// The size variables of an instruction whose result and operands have these sizes.
    #[inline]
    pub fn size_variables(&self, result: u8, operand: impl Fn(usize) -> u8) -> SizeVariables {
        let mut sizes = SizeVariables::from(self.shared(result, &operand));
        if self.form.size_variables > 1 {
            sizes = result.into();
            for (index, ty) in self.operands.iter().enumerate().rev().filter(|(_, ty)| ty.bits.is_none()) {
                sizes.0[usize::from(ty.variable)] = operand(index);
            }
        }
        sizes
    }

    /// Whether the signature and any `legal where` allow a result and operands of these sizes.
    pub fn takes_sizes(&self, result: u8, operand: impl Fn(usize) -> u8) -> bool {
        let sizes = self.size_variables(result, &operand);
        let given = (0..self.operands.len()).map(operand).chain([result]);
        self.types().zip(given).all(|(ty, bits)| ty.sizes().contains(bits) && sizes.of(ty) == bits)
            && self.is_legal(sizes)
    }

    /// Whether the declaration allows a result and operands of these types.
    pub fn takes_types(&self, result: ValueType, operand: impl Fn(usize) -> ValueType) -> bool {
        let given = || self.types().zip((0..self.operands.len()).map(&operand).chain([result]));
        let fits = |(ty, own): (Type, ValueType)| {
            let is_open = |(other, _): &(Type, ValueType)| other.class == ty.class && other.variable == ty.variable;
            ty.lanes.map_or(result.lanes(), u16::from) == own.lanes()
                && match ty.class {
                    TypeClass::Any => {
                        own.class().is_value()
                            && given().find(is_open).is_some_and(|(_, first)| first.class() == own.class())
                    }
                    class => class == own.class(),
                }
        };
        given().all(fits) && self.takes_sizes(result.bits(), |index| operand(index).bits())
    }

    /// Whether every `legal where` holds.
    pub fn is_legal(&self, sizes: SizeVariables) -> bool {
        let holds = |test: &Formula| test.run(&mut Vec::new(), |variable| sizes.bits(variable), |_, _| 0_u128) != 0;
        self.clause(Clause::Legal).all(holds)
    }

    /// The formulas of one kind of clause.
    pub fn clause(&self, wanted: Clause) -> impl Iterator<Item = &Formula> + Clone {
        self.clauses.iter().filter(move |(clause, _)| *clause == wanted).map(|(_, formula)| formula)
    }

    /// What must hold for the result of an instruction with `flags` to be defined.
    #[inline]
    pub fn domains_under(&self, flags: Flags) -> impl Iterator<Item = &Formula> + Clone {
        self.domains.iter().filter(move |(flag, _)| flags.contains(*flag)).map(|(_, domain)| domain)
    }

    /// Whether it traps on some operands, so that the driver may not drop it.
    #[inline]
    pub fn may_trap(&self) -> bool {
        self.form.faults || self.form.may_trap_if_undefined || self.clause(Clause::Traps).next().is_some()
    }

    /// How many of its operands are values of the IR. Its attributes follow them, and then the state of memory.
    #[inline]
    pub fn value_count(&self) -> usize {
        self.operands.len() - usize::from(self.form.attributes) - usize::from(self.form.access != Access::None)
    }

    /// The indices of its operands, in the order in which a rule writes them: attributes first.
    pub fn written_order(&self) -> impl Iterator<Item = usize> + Clone + use<> {
        let (values, end) = (self.value_count(), self.value_count() + usize::from(self.form.attributes));
        (values..end).chain(0..values).chain(end..self.operands.len())
    }

    /// Its name in a rule. That of a variadic opcode lacks the number of operands that tells its family apart.
    pub fn spelling(&self) -> &str {
        self.name.split_once('/').map_or(&self.name, |(name, _)| name)
    }

    /// The name of its declaration, which all opcodes of a [`Family`] share.
    #[inline]
    pub fn declared_name(&self) -> &str {
        match self.form.family {
            Family::Single => &self.name,
            _ => self.name.split(['.', '/']).next().unwrap_or_default(),
        }
    }

    /// Of an instruction's operands and result, the first that is unsized: an operand, as `operand` gives it, or else the
    /// result. With one size variable, that has its size.
    #[inline]
    pub fn shared<T>(&self, result: T, operand: impl FnOnce(usize) -> T) -> T {
        self.operands.iter().position(|ty| ty.bits.is_none()).map_or(result, operand)
    }

    /// Whether both take and give the same types, and agree on whether operands commute.
    pub fn has_signature_of(&self, other: &OpInfo) -> bool {
        self.types().eq(other.types()) && self.commutative == other.commutative
    }

    /// Whether the opcode can be folded.
    pub fn has_meaning(&self) -> bool {
        self.meaning.is_some()
    }
}
