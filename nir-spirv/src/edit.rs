//! Putting written functions into their module.

use std::ops::Range;

use rspirv::binary::Assemble;
use rspirv::dr;
use rspirv::grammar::reflect::is_location_debug;
use rspirv::spirv::Op;
use rustc_hash::FxHashSet;

use crate::binary::{BOUND_WORD, Binary, GLSL_SET, HEADER_WORDS};
use crate::declarations::annotates;
use crate::instruction::{Id, Instruction, instructions};
use crate::write::{Pool, Written};

/// The module with each range of words replaced by its function. The ranges are in order.
pub fn apply(binary: &Binary, pool: &Pool<'_>, functions: &[(Range<usize>, Written)]) -> Vec<u32> {
    let (mut gone, mut redecorated) = (FxHashSet::<Id>::default(), FxHashSet::<Id>::default());
    let mut decorations = Vec::new();
    for (range, written) in functions {
        gone.extend(binary.range(range.clone()).filter_map(Instruction::result));
        instructions(&written.words, 0).filter_map(Instruction::result).for_each(|id| _ = gone.remove(&id));
        for &(id, now) in &written.decorations {
            redecorated.insert(id);
            now.encode(id, &mut decorations);
        }
    }
    let header = || binary.range(HEADER_WORDS..binary.functions[0].start);
    // Every function has a type, and the annotations end at the first of those.
    let annotations_end = header().find(|it| it.op.is_type() || is_location_debug(it.op)).map(|it| it.offset);
    let annotations_end = header().filter(|it| it.op.is_annotation()).last().map(Instruction::end).or(annotations_end);
    let declarations_end =
        header().filter(|it| !is_location_debug(it.op)).last().map_or(HEADER_WORDS, Instruction::end);

    let mut words = binary.words[..HEADER_WORDS].to_vec();
    words[BOUND_WORD] = pool.bound;
    let (mut functions, mut import) = (functions.iter().peekable(), pool.added_glsl_set());
    for it in binary.all() {
        if it.offset == annotations_end.unwrap_or(declarations_end) {
            words.extend_from_slice(&decorations);
        }
        if it.offset == declarations_end {
            words.extend_from_slice(&pool.words);
        }
        if let Some(id) = import.take_if(|_| it.op == Op::MemoryModel) {
            dr::Instruction::new(Op::ExtInstImport, None, Some(id), vec![GLSL_SET.into()]).assemble_into(&mut words);
        }
        functions.next_if(|(range, _)| range.end <= it.offset);
        match functions.peek() {
            Some((range, written)) if range.start == it.offset => words.extend_from_slice(&written.words),
            Some((range, _)) if range.contains(&it.offset) => {}
            _ if annotates(it.op) && gone.contains(&it.words[1]) => {}
            _ if it.op == Op::Decorate && redecorated.contains(&it.words[1]) => {}
            _ => words.extend_from_slice(it.words),
        }
    }
    words
}
