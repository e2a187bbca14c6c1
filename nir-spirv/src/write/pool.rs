//! Ids, and the types and constants that writing adds to a module.

use rspirv::spirv::Op;
use rules_runtime::internal::signed;
use rustc_hash::FxHashMap;

use crate::declarations::Declarations;
use crate::instruction::{Id, encode};
use crate::numeric::{Class, Lanes, Numeric};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key {
    Type(Numeric),
    /// A structure of two members of one type.
    Pair(Id),
    Constant(Numeric, Lanes),
    Undefined(Id),
    GlslSet,
}

pub struct Pool<'a> {
    declarations: &'a Declarations<'a>,
    pub bound: Id,
    /// The new declarations.
    pub words: Vec<u32>,
    /// What a type was asked for that the module has no capability for.
    pub problem: Option<String>,
    added: FxHashMap<Key, Id>,
    keys: Vec<Key>,
}

impl<'a> Pool<'a> {
    pub fn new(declarations: &'a Declarations<'a>) -> Self {
        let bound = declarations.binary.bound();
        Pool { declarations, bound, words: Vec::new(), problem: None, added: FxHashMap::default(), keys: Vec::new() }
    }

    /// The bound and the number of words.
    pub fn checkpoint(&self) -> (Id, usize) {
        (self.bound, self.words.len())
    }

    pub fn roll_back(&mut self, (bound, words): (Id, usize)) {
        self.bound = bound;
        self.words.truncate(words);
        while let Some(key) = self.keys.pop_if(|key| self.added[key] >= bound) {
            self.added.remove(&key);
        }
    }

    pub fn fresh_id(&mut self) -> Id {
        self.bound += 1;
        self.bound - 1
    }

    fn find(&self, key: Key) -> Option<Id> {
        let declared = match key {
            Key::Type(numeric) => self.declarations.type_ids.get(&numeric).copied(),
            Key::Constant(numeric, lanes) => self.declarations.constant_ids.get(&(numeric, lanes)).copied(),
            Key::Undefined(ty) => self.declarations.undefined_ids.get(&ty).copied(),
            Key::GlslSet => self.declarations.binary.glsl_set,
            Key::Pair(_) => None,
        };
        declared.or_else(|| self.added.get(&key).copied())
    }

    fn add(&mut self, key: Key) -> Id {
        let id = self.fresh_id();
        self.added.insert(key, id);
        self.keys.push(key);
        id
    }

    fn declare(&mut self, key: Key, op: Op, ty: Option<Id>, operands: &[u32]) -> Id {
        let id = self.add(key);
        encode(&mut self.words, op, &[ty.as_slice(), &[id], operands]);
        id
    }

    pub fn glsl_set(&mut self) -> Id {
        self.find(Key::GlslSet).unwrap_or_else(|| self.add(Key::GlslSet))
    }

    /// The id that an import of `GLSL.std.450` must be added for.
    pub fn added_glsl_set(&self) -> Option<Id> {
        self.added.get(&Key::GlslSet).copied()
    }

    pub fn type_id(&mut self, numeric: Numeric) -> Id {
        let (key, bits) = (Key::Type(numeric), numeric.shape.bits);
        self.find(key).unwrap_or_else(|| {
            if numeric.shape.lanes > 1 {
                let lane = self.type_id(numeric.with_lanes(1));
                return self.declare(key, Op::TypeVector, None, &[lane, numeric.shape.lanes.into()]);
            }
            if let Some(capability) = self.declarations.missing_capability(numeric.class, bits) {
                self.problem = Some(format!("it needs the capability {capability:?}, which the module lacks"));
            }
            match numeric.class {
                Class::Bool => self.declare(key, Op::TypeBool, None, &[]),
                Class::Float => self.declare(key, Op::TypeFloat, None, &[bits.into()]),
                class => self.declare(key, Op::TypeInt, None, &[bits.into(), (class == Class::Signed).into()]),
            }
        })
    }

    pub fn pair(&mut self, member: Id) -> Id {
        let key = Key::Pair(member);
        self.find(key).unwrap_or_else(|| self.declare(key, Op::TypeStruct, None, &[member, member]))
    }

    pub fn undefined(&mut self, ty: Id) -> Id {
        let key = Key::Undefined(ty);
        self.find(key).unwrap_or_else(|| self.declare(key, Op::Undef, Some(ty), &[]))
    }

    pub fn has_constant(&self, numeric: Numeric, lanes: Lanes) -> bool {
        self.find(Key::Constant(numeric, lanes)).is_some()
    }

    pub fn constant(&mut self, numeric: Numeric, lanes: Lanes) -> Id {
        let key = Key::Constant(numeric, lanes);
        self.find(key).unwrap_or_else(|| {
            let (ty, bits, number) = (Some(self.type_id(numeric)), numeric.shape.bits, lanes[0]);
            if numeric.shape.lanes > 1 {
                let part = |&lane: &u64| self.constant(numeric.with_lanes(1), [lane, 0, 0, 0]);
                let parts: Vec<Id> = lanes[..numeric.shape.lanes.into()].iter().map(part).collect();
                return self.declare(key, Op::ConstantComposite, ty, &parts);
            }
            match (numeric.class, bits) {
                (Class::Bool, _) => {
                    self.declare(key, if number == 0 { Op::ConstantFalse } else { Op::ConstantTrue }, ty, &[])
                }
                (_, 64) => self.declare(key, Op::Constant, ty, &[number as u32, (number >> 32) as u32]),
                // A narrow signed literal is extended by its sign.
                (Class::Signed, _) => self.declare(key, Op::Constant, ty, &[signed(number, bits) as u32]),
                _ => self.declare(key, Op::Constant, ty, &[number as u32]),
            }
        })
    }
}
