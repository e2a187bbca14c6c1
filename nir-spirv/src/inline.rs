//! Inlining: a copy of each entry point that holds a copy of the callee in the place of each call.
//!
//! The copies are only lifted, so they keep to what lifting needs and are no valid SPIR-V: a return is a plain branch
//! out of any construct, and new declarations stand after the functions. Each id in a copy is new. A parameter is
//! replaced by its argument, so that a variable which was passed by pointer is only loaded and stored, and becomes a
//! value. So does a `Private` variable, which turns into a local one, and the variable that holds a call's result.

use std::ops::Range;
use std::rc::Rc;

use rspirv::binary::Assemble;
use rspirv::dr;
use rspirv::spirv::{Decoration, Op, StorageClass};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::binary::{BOUND_WORD, Binary, MAX_BOUND};
use crate::body::{Body, switch_cases};
use crate::declarations::{Declarations, annotates};
use crate::error::{Error, invalid};
use crate::instruction::{Id, Instruction, encode, string};

/// By how many words the copies of all entry points may be larger than the module.
const MAX_GROWTH: usize = 1 << 22;

const FUNCTION: u32 = StorageClass::Function as u32;
const PRIVATE: u32 = StorageClass::Private as u32;

/// The module with the copies after its own functions.
pub fn inline(binary: &Binary) -> Result<Binary, Error> {
    let declarations = Declarations::new(binary);
    let mut callees = FxHashMap::default();
    for range in &binary.functions {
        let body = Body::new(&declarations, range.clone())?;
        callees.extend(body.map(|body| (binary.at(range.start).words[2], Rc::new(Callee::new(&body)))));
    }
    let [mut entry_points, mut exports, mut debug_sets]: [FxHashSet<Id>; 3] = Default::default();
    let mut annotations = FxHashMap::<Id, Vec<_>>::default();
    for it in binary.globals() {
        match (it.op, it.operands()) {
            (Op::EntryPoint, &[_, id, ..]) => drop(entry_points.insert(id)),
            (Op::Decorate, &[id, kind, ..]) if kind == Decoration::LinkageAttributes as u32 => drop(exports.insert(id)),
            (Op::ExtInstImport, name)
                if String::from_utf8_lossy(&string(name).collect::<Vec<_>>()).contains("DebugInfo") =>
            {
                debug_sets.extend(it.result())
            }
            (Op::GroupDecorate, [_, ids @ ..]) => {
                ids.iter().for_each(|&id| annotations.entry(id).or_default().push(it))
            }
            (op, &[id, ..]) if annotates(op) => annotations.entry(id).or_default().push(it),
            _ => {}
        }
    }
    // A function that cannot be inlined may read a `Private` variable, and so may whoever calls an exported one.
    let is_closed = callees.len() == binary.functions.len();
    let output = Output { annotations, annotated: 0, bound: binary.bound(), words: binary.words.clone() };
    let mut inliner = Inliner { binary, callees, debug_sets, copied: 0, output, copy: Draft::default() };
    for start in binary.functions.iter().map(|range| binary.at(range.start)) {
        let id = start.words[2];
        if (entry_points.contains(&id) || exports.contains(&id)) && inliner.callees.contains_key(&id) {
            inliner.copy = Draft { owns_privates: is_closed && !exports.contains(&id), ..Draft::default() };
            inliner.copy_root(start, &declarations)?;
        }
    }
    let Output { mut words, bound, .. } = inliner.output;
    words[BOUND_WORD] = bound;
    Binary::new(words)
}

/// What is needed of a function that has a body.
struct Callee {
    parameters: Vec<Id>,
    /// From the first label through the last terminator.
    blocks: Range<usize>,
    /// Whether it returns only at the end of its last block, so that the caller can go on in that block.
    returns_at_end: bool,
}

impl Callee {
    fn new(body: &Body<'_>) -> Self {
        let head = || body.binary.range(body.range.clone()).take_while(|it| it.op != Op::Label);
        let parameters = head().filter(|it| it.op == Op::FunctionParameter).filter_map(Instruction::result).collect();
        let last = &body.blocks[body.blocks.len() - 1];
        let mut exits = body.blocks.iter().map(|block| body.binary.at(block.exit));
        let first_return = exits.find(|exit| matches!(exit.op, Op::Return | Op::ReturnValue));
        let blocks = head().last().map_or(body.range.start, Instruction::end)..last.contents.end;
        Callee { parameters, blocks, returns_at_end: first_return.is_some_and(|exit| exit.offset == last.exit) }
    }
}

/// The module as it grows.
struct Output<'a> {
    /// The names and decorations of each id.
    annotations: FxHashMap<Id, Vec<Instruction<'a>>>,
    /// How many words of those have been copied.
    annotated: usize,
    bound: u32,
    words: Vec<u32>,
}

impl Output<'_> {
    fn new_id(&mut self) -> Id {
        self.bound += 1;
        self.bound - 1
    }

    /// A new id with the name and decorations of `original`.
    fn copy_id(&mut self, original: Id) -> Id {
        let id = self.new_id();
        self.annotate(id, original);
        id
    }

    /// Gives `id` the name and decorations of `original`.
    fn annotate(&mut self, id: Id, original: Id) {
        for it in self.annotations.get(&original).into_iter().flatten() {
            let before = self.words.len();
            match it.op {
                Op::GroupDecorate => encode(&mut self.words, it.op, &[&[it.words[1], id]]),
                op => encode(&mut self.words, op, &[&[id], &it.words[2..]]),
            }
            self.annotated += self.words.len() - before;
        }
    }
}

/// The copy that is being made.
#[derive(Default)]
struct Draft {
    /// Whether nothing else can read the module's `Private` variables.
    owns_privates: bool,
    /// The local variable that stands for each of those.
    privates: FxHashMap<Id, Id>,
    variables: Vec<u32>,
    code: Vec<u32>,
    /// The label of the block in hand.
    label: Id,
    /// For each copied label, that of the block which has its terminator. A call may have split the block.
    ends: FxHashMap<Id, Id>,
    /// Where in `code` a phi names a predecessor.
    predecessors: Vec<usize>,
}

/// A function whose instructions are being copied.
struct Frame {
    function: Id,
    callee: Rc<Callee>,
    /// The offset of the next instruction.
    next: usize,
    /// The new id of each result and parameter.
    ids: FxHashMap<Id, Id>,
    /// The new id of the last label, which stands in no instruction if it is the first.
    label: Id,
    call: Option<CallSite>,
}

struct CallSite {
    /// The block in which the caller goes on, if that needs one of its own.
    continuation: Option<Id>,
    /// The variable that holds the result, and the type and id of its load.
    result: Option<(Id, [Id; 2])>,
}

struct Inliner<'a> {
    binary: &'a Binary,
    callees: FxHashMap<Id, Rc<Callee>>,
    /// The sets of extended instructions that tell a debugger where values are, which would keep those in memory.
    debug_sets: FxHashSet<Id>,
    /// How many words of functions have been copied.
    copied: usize,
    output: Output<'a>,
    copy: Draft,
}

impl Inliner<'_> {
    fn copy_root(&mut self, start: Instruction<'_>, declarations: &Declarations<'_>) -> Result<(), Error> {
        let (root, entry, mut head) = (start.words[2], self.output.new_id(), Vec::new());
        let id = self.output.new_id();
        let mut name = Vec::new();
        dr::Operand::from(declarations.name(root)).assemble_into(&mut name);
        encode(&mut self.output.words, Op::Name, &[&[id], &name]);
        encode(&mut head, Op::Function, &[&[start.words[1], id], &start.words[3..]]);
        let mut arguments = Vec::new();
        for &parameter in &self.callees[&root].parameters {
            let id = self.output.copy_id(parameter);
            encode(&mut head, Op::FunctionParameter, &[&[self.binary.type_of(parameter).unwrap_or(0), id]]);
            arguments.push(id);
        }
        encode(&mut head, Op::Label, &[&[entry]]);
        self.copy.label = entry;

        let (mut stack, mut active) = (vec![self.enter(root, &arguments, None)], FxHashSet::from_iter([root]));
        while let Some(frame) = stack.last_mut() {
            let size = self.copied + self.output.annotated;
            if size > self.binary.words.len() + MAX_GROWTH || self.output.bound > MAX_BOUND {
                let (name, limit) = (declarations.name(root), format!("{MAX_GROWTH} words, or past {MAX_BOUND} ids"));
                return Err(invalid(
                    start.offset,
                    format!("inlining @{name} would grow the module by more than {limit}"),
                ));
            }
            if frame.next == frame.callee.blocks.end {
                active.remove(&frame.function);
                stack.pop().and_then(|frame| frame.call).into_iter().for_each(|call| self.resume(&call));
                continue;
            }
            let it = self.binary.at(frame.next);
            frame.next = it.end();
            self.copied += it.words.len();
            match (it.op, it.operands()) {
                (Op::FunctionCall, [function, arguments @ ..]) if let Some(callee) = self.callees.get(function) => {
                    let name = || declarations.name(*function);
                    if arguments.len() != callee.parameters.len() {
                        let (given, wanted) = (arguments.len(), callee.parameters.len());
                        return Err(invalid(it.offset, format!("@{} takes {wanted} arguments, not {given}", name())));
                    }
                    if !active.insert(*function) {
                        return Err(invalid(it.offset, format!("@{} is recursive, so it cannot be inlined", name())));
                    }
                    let callee = self.call(frame, it);
                    stack.push(callee);
                }
                _ => self.copy_instruction(frame, it)?,
            }
        }

        let Draft { variables, code, ends, predecessors, .. } = &mut self.copy;
        predecessors.iter().for_each(|&at| code[at] = ends.get(&code[at]).copied().unwrap_or(code[at]));
        self.output.words.extend(head.iter().chain(&*variables).chain(&*code));
        encode(&mut self.output.words, Op::FunctionEnd, &[]);
        Ok(())
    }

    fn enter(&mut self, function: Id, arguments: &[Id], call: Option<CallSite>) -> Frame {
        let callee = Rc::clone(&self.callees[&function]);
        let mut ids: FxHashMap<Id, Id> = callee.parameters.iter().copied().zip(arguments.iter().copied()).collect();
        let results = self.binary.range(callee.blocks.clone()).filter_map(Instruction::result);
        ids.extend(results.map(|id| (id, self.output.new_id())));
        // Nothing branches to the first block, so it goes on in the block of the call.
        let first = self.binary.at(callee.blocks.start);
        Frame { function, next: first.end(), label: ids[&first.words[1]], callee, ids, call }
    }

    fn call(&mut self, caller: &Frame, it: Instruction<'_>) -> Frame {
        let (ty, function) = (it.words[1], it.words[3]);
        let arguments: Vec<Id> = it.words[4..].iter().map(|&id| self.renamed(caller, id)).collect();
        let result = self.binary.defined_by(ty, Op::TypeVoid).is_none().then(|| {
            let variable = self.output.new_id();
            self.declare(variable, ty, &[]);
            (variable, [ty, caller.ids[&it.words[2]]])
        });
        let continuation = (!self.callees[&function].returns_at_end).then(|| self.output.new_id());
        self.enter(function, &arguments, Some(CallSite { continuation, result }))
    }

    fn resume(&mut self, call: &CallSite) {
        if let Some(label) = call.continuation {
            self.start_block(label);
        }
        if let Some((variable, load)) = call.result {
            encode(&mut self.copy.code, Op::Load, &[&load, &[variable]]);
        }
    }

    fn start_block(&mut self, label: Id) {
        encode(&mut self.copy.code, Op::Label, &[&[label]]);
        self.copy.label = label;
    }

    /// Adds a local variable that holds a `ty`.
    fn declare(&mut self, id: Id, ty: Id, initialiser: &[Id]) {
        let pointer = self.output.new_id();
        encode(&mut self.output.words, Op::TypePointer, &[&[pointer, FUNCTION, ty]]);
        encode(&mut self.copy.variables, Op::Variable, &[&[pointer, id, FUNCTION], initialiser]);
    }

    /// The type of what a pointer points at.
    fn pointee(&self, pointer: Id) -> Option<Id> {
        Some(self.binary.defined_by(self.binary.type_of(pointer)?, Op::TypePointer)?[1])
    }

    fn renamed(&mut self, frame: &Frame, id: Id) -> Id {
        if let Some(&known) = frame.ids.get(&id).or_else(|| self.copy.privates.get(&id)) {
            return known;
        }
        match (self.binary.defined_by(id, Op::Variable), self.pointee(id)) {
            (Some([PRIVATE, initialiser @ ..]), Some(ty)) if self.copy.owns_privates => {
                let local = self.output.copy_id(id);
                self.declare(local, ty, initialiser);
                self.copy.privates.insert(id, local);
                local
            }
            _ => id,
        }
    }

    fn copy_instruction(&mut self, frame: &mut Frame, it: Instruction<'_>) -> Result<(), Error> {
        let is_for_debugger = it.op == Op::ExtInst && self.debug_sets.contains(&it.words[3]);
        if matches!(it.op, Op::Line | Op::NoLine | Op::SelectionMerge | Op::LoopMerge) || is_for_debugger {
            return Ok(());
        }
        let mut indices = Vec::from_iter(it.result_index());
        self.binary.mentions(it, |index, _| indices.push(index));
        if it.op == Op::Switch {
            indices.extend(switch_cases(self.binary, it)?.map(|(_, target)| target));
        }
        let mut words = it.words.to_vec();
        indices.into_iter().for_each(|index| words[index] = self.renamed(frame, it.words[index]));
        it.result_index().into_iter().for_each(|index| self.output.annotate(words[index], it.words[index]));
        if matches!(it.op, Op::Branch | Op::BranchConditional | Op::Switch) {
            self.copy.ends.insert(frame.label, self.copy.label);
        }

        let code = &mut self.copy.code;
        match (it.op, &words[1..], &frame.call) {
            (Op::Label, &[label, ..], _) => {
                frame.label = label;
                self.start_block(label);
            }
            (Op::Variable, &[pointer, id, storage, ref initialiser @ ..], _) => {
                encode(&mut self.copy.variables, Op::Variable, &[&[pointer, id, storage]]);
                // In a loop, each call starts from the initialiser again.
                initialiser.iter().for_each(|&value| encode(code, Op::Store, &[&[id, value]]));
            }
            (Op::Return | Op::ReturnValue, returned, Some(call)) => {
                if let Some(((variable, _), &value)) = call.result.zip(returned.first()) {
                    encode(code, Op::Store, &[&[variable, value]]);
                }
                call.continuation.into_iter().for_each(|label| encode(code, Op::Branch, &[&[label]]));
            }
            (Op::CopyMemory, &[target, source], _) if let Some(ty) = self.pointee(it.words[2]) => {
                let value = self.output.new_id();
                encode(&mut self.copy.code, Op::Load, &[&[ty, value, source]]);
                encode(&mut self.copy.code, Op::Store, &[&[target, value]]);
            }
            _ => {
                if it.op == Op::Phi {
                    let start = self.copy.code.len();
                    self.copy.predecessors.extend((start + 4..start + words.len()).step_by(2));
                }
                self.copy.code.extend(words);
            }
        }
        Ok(())
    }
}
