//! What the trait must show of a function of one block.

use std::collections::HashSet;

use rules_runtime::internal::AnyIr;
use rules_runtime::{Layout, Value};

/// The id and the instructions of the only block.
pub fn only_block(ir: &impl AnyIr) -> Result<(u32, Vec<Value>), String> {
    let mut layout = Layout::default();
    layout.fill(|layout| ir.layout(layout));
    match layout.blocks().collect::<Vec<_>>()[..] {
        [(id, values)] => Ok((id, values.to_vec())),
        ref blocks => Err(format!("the adapter gives {} blocks, where the function should have one", blocks.len())),
    }
}

/// The instructions, unless the function is not in SSA form.
pub fn in_ssa_form(ir: &impl AnyIr) -> Result<Vec<Value>, String> {
    let (values, mut defined) = (only_block(ir)?.1, HashSet::new());
    let (lister, hint) = match ir.dialect().is_typed() {
        true => ("describe", "do `keep` and `append` add at the end, and does `set_operands` change every operand?"),
        false => ("layout", "does it give the order that `set_block` was given?"),
    };
    for &value in &values {
        if value.index() >= ir.value_count() {
            return Err(format!("`{lister}` has {value:?}, but `value_count` is {}", ir.value_count()));
        }
        if let Some(read) = ir.each_operand(value).map(|operand| operand.value).find(|read| !defined.contains(read)) {
            return Err(format!("{value:?} reads {read:?}, which `{lister}` does not have before it; {hint}"));
        }
        if !defined.insert(value) {
            return Err(format!("`{lister}` has {value:?} twice"));
        }
    }
    Ok(values)
}
