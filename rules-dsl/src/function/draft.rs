//! Making a function. An instruction is first reserved, so that others can read it before it is defined.

use rules_runtime::internal::{
    Access, AnyIr, AnyOpcode, Dominators, Keyword, MEMORY_STATE, OpInfo, Sight, Threaded, TypeClass, thread_memory,
};
use rules_runtime::{Def, Flags, Operand, Value, ValueType};

use super::verify::{Malformed, verify};
use super::{Function, NO_VALUE, Op, classes};
use crate::model::RuleSet;

/// What an instruction is.
pub enum Definition<'a> {
    /// An opcode. Its operands are its values and then its attributes, without the state of memory.
    Op(Op<'a>, Flags),
    /// A constant with these lanes. A typed one has one, for all.
    Constant(Vec<u128>),
    /// Anything else.
    Other(Keyword<'static>),
}

/// A function in the making. Nothing is checked until [`Draft::finish`].
pub struct Draft<'a> {
    function: Function<'a>,
    /// The constants that stand for attributes.
    attributes: Vec<Value>,
}

impl<'a> Draft<'a> {
    /// Starts a function over the opcodes of `set`, in its entry block.
    pub fn new(set: &'a RuleSet, name: &str) -> Self {
        let (nodes, dominator_order, nothing) = Default::default();
        let function =
            Function { set, name: name.to_owned(), nodes, blocks: vec![Vec::new()], dominator_order, nothing };
        Draft { function, attributes: Vec::new() }
    }

    /// Gives the next id to an instruction of this type, or of [`NO_VALUE`].
    ///
    /// The class [`TypeClass::Any`] is left for the signatures to settle.
    pub fn reserve(&mut self, ty: ValueType) -> Value {
        self.function.add(Def::Opaque, ty, Vec::new())
    }

    /// The type that a value was reserved with.
    pub fn type_of(&self, value: Value) -> ValueType {
        self.function.value_type(value)
    }

    /// A read of all of a value.
    pub fn whole(&self, value: Value) -> Operand {
        Operand::whole(value, self.function.shape(value).lanes)
    }

    /// Makes the operand for an attribute.
    pub fn attribute(&mut self, ty: ValueType, bits: u128) -> Operand {
        let constant = self.function.make_constant(ty, &[bits]);
        self.attributes.push(constant);
        Operand::scalar(constant)
    }

    /// Puts a reserved instruction at the end of the last block.
    pub fn define(&mut self, value: Value, definition: Definition<'a>, operands: Vec<Operand>) {
        let node = &mut self.function.nodes[value.index()];
        node.operands = operands;
        match definition {
            Definition::Op(op, flags) => (node.def, node.flags) = (Def::Op(op), flags),
            Definition::Constant(lanes) => (node.def, node.lanes) = (Def::Constant, lanes.into()),
            Definition::Other(keyword) => {
                node.def = match keyword {
                    Keyword::Input(_) | Keyword::Opaque(_) => Def::Opaque,
                    Keyword::Phi(_) => Def::Phi,
                    Keyword::Branch(_) => Def::Branch,
                    Keyword::Output(_) | Keyword::Effect(_) | Keyword::Jump(_) => Def::Effect,
                };
                node.keyword = Some(Box::new(keyword));
            }
        }
        self.function.blocks.last_mut().expect("there is an entry block").push(value);
    }

    /// Makes a reserved value one of the results of the unknown instruction that was just defined.
    pub fn define_result(&mut self, value: Value, instruction: Value) {
        self.function.nodes[value.index()].operands = vec![Operand::scalar(instruction)];
        self.function.blocks.last_mut().expect("there is an entry block").push(value);
    }

    /// Starts the next block.
    pub fn start_block(&mut self) {
        self.function.blocks.push(Vec::new());
    }

    /// The function, if it is well formed. A value whose class no signature settles gets `class`.
    pub fn finish(self, class: TypeClass) -> Result<Function<'a>, Malformed> {
        let Draft { mut function, attributes } = self;
        function.blocks[0].splice(..0, attributes);
        classes::settle(&mut function, class);
        let successors: Vec<Vec<usize>> =
            (0..function.blocks.len()).map(|it| function.successors(it).to_vec()).collect();
        let dominators = Dominators::new(successors.len(), |block| successors[block].iter().copied());
        verify(&function, &dominators)?;
        function.dominator_order = dominators.preorder().to_vec();
        if function.dialect().is_typed() {
            // With two uses, it is never the sole read of an opcode without operands.
            let nothing = function.make_constant(NO_VALUE, &[0]);
            let keeper = function.add(Def::Effect, NO_VALUE, vec![Operand::scalar(nothing); 2]);
            function.blocks[0].splice(..0, [nothing, keeper]);
            function.nothing = Some(nothing);
        }
        if function.dialect().has_memory {
            let sights: Vec<Sight> = function.nodes.iter().map(|node| sight(node.keyword.as_deref())).collect();
            thread_memory(&mut function, &sights, &dominators, successors.iter().flatten().copied());
        }
        Ok(function)
    }
}

fn sight(keyword: Option<&Keyword<'_>>) -> Sight {
    match keyword {
        Some(Keyword::Effect(_)) => Sight::Clobbers,
        Some(Keyword::Opaque(_) | Keyword::Branch(_) | Keyword::Jump(_)) => Sight::Reads,
        _ => Sight::Nothing,
    }
}

impl Threaded for Function<'_> {
    fn values(&self, block: usize) -> &[Value] {
        &self.blocks[block]
    }

    fn set_values(&mut self, block: usize, values: &[Value]) {
        values.clone_into(&mut self.blocks[block]);
    }

    fn info(&self, value: Value) -> Option<&OpInfo> {
        if let Def::Op(op) = self.def(value) { Some(op.info()) } else { None }
    }

    fn add_effect(&mut self, ty: ValueType, state: Option<Value>) -> Value {
        self.add(Def::Effect, ty, state.map(Operand::scalar).into_iter().collect())
    }

    fn set_state(&mut self, value: Value, state: Value, access: Access) {
        let node = &mut self.nodes[value.index()];
        node.memory = Some(state);
        node.operands.extend((access != Access::None).then_some(Operand::scalar(state)));
        if access == Access::Writes {
            node.ty = MEMORY_STATE;
        }
    }
}
