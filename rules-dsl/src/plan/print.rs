//! The plan as text, for people.

use std::fmt::{self, Display, Formatter};

use rules_runtime::internal::{Literal, MachineStep, Size, Step, TypeOf};

use super::{Check, CheckKind, OperandSet, Place, Plan, RulePlan};
use crate::model::{Constant, Requirement, Rule, RuleSet, Selected};
use crate::render::printable;

impl Plan<'_> {
    /// Each rule with its checks in order, and the steps of its replacement. `$n` is slot `n`.
    pub fn display<'a>(&'a self, set: &'a RuleSet) -> impl Display {
        fmt::from_fn(move |f| {
            for (index, pass) in self.passes.iter().enumerate() {
                let (gap, states) = (if index == 0 { "" } else { "\n" }, &pass.automaton.states);
                writeln!(f, "{gap}{}: {} states", set.heading(index), states.len())?;
                let mut candidacies = vec![0; pass.rules.len()];
                states.iter().flat_map(|(_, rules)| rules).for_each(|&rule| candidacies[rule as usize] += 1);
                for (rule, states) in pass.rules.iter().zip(candidacies) {
                    writeln!(f, "\n  {}:{}: {}", printable(&self.files[rule.file]), rule.line, rule.rule.display(set))?;
                    match rule.rule.selected.as_ref().and_then(|selected| selected.data.chain) {
                        Some(chain) => writeln!(f, "    chain rule, at {} bits", chain.sizes)?,
                        None => {
                            writeln!(f, "    candidate in {states} of the states, at {} bits", rule.root_sizes)?;
                            self.write_search(f, set, rule)?;
                        }
                    }
                    match &rule.rule.selected {
                        Some(selected) => write_selected(f, set, selected)?,
                        None => {
                            let steps = rule.steps.iter().map(|&step| describe_step(set, self.steps[step]));
                            writeln!(f, "    build: {}", steps.collect::<Vec<_>>().join(", "))?;
                        }
                    }
                }
            }
            Ok(())
        })
    }

    fn write_search(&self, f: &mut Formatter<'_>, set: &RuleSet, rule: &RulePlan<'_>) -> fmt::Result {
        if let Some(index) = rule.precheck {
            let [first, second] = self.prechecks[index].0;
            writeln!(f, "    precheck: {first} is {second}")?;
        }
        writeln!(f, "    search {}:", rule.search)?;
        for (choices, segment) in self.searches[rule.search].segments.iter().enumerate() {
            let indent = " ".repeat(6 + 2 * choices.min(MOST_INDENTED_CHOICES));
            segment.checks.iter().try_for_each(|check| writeln!(f, "{indent}{}", describe(set, rule.rule, check)))?;
            segment
                .choice
                .iter()
                .try_for_each(|slot| writeln!(f, "{indent}either order of ${slot} and ${}:", slot.next()))?;
        }
        Ok(())
    }
}

fn write_selected(f: &mut Formatter<'_>, set: &RuleSet, selected: &Selected) -> fmt::Result {
    let (target, data) = (&set.targets[selected.target], &selected.data);
    let name = |op: u16| &target.info.opcodes[usize::from(op)].name;
    let steps = data.steps.iter().filter_map(|step| match *step {
        MachineStep::Open => None,
        MachineStep::Close(op) => Some(name(op).to_string()),
        MachineStep::Form(form) => Some(format!("form {}", name(form))),
        MachineStep::Leaf(slot, class) => Some(format!("${slot}@{}", target.class(class).name)),
        MachineStep::Constant(_, class) => Some(format!("compute {}", target.class(class).name)),
        MachineStep::Earlier(number) => Some(format!("instruction {} again", number + 1)),
    });
    let steps = steps.collect::<Vec<_>>().join(", ");
    writeln!(f, "    build: {}", if steps.is_empty() { "nothing" } else { &steps })?;
    writeln!(f, "    {}", set.price(selected))
}

/// Past this, the text of a long search would grow as the square of its length.
const MOST_INDENTED_CHOICES: usize = 16;

fn describe(set: &RuleSet, rule: &Rule, Check { slot, kind, .. }: &Check) -> String {
    let claim = match kind {
        CheckKind::Opcode(opcodes, swizzle, first) => {
            let swizzle = swizzle.map(|swizzle| format!(" read as .{swizzle}")).unwrap_or_default();
            format!("is {}{swizzle}, with its operands from ${first}", names(set, opcodes.iter().copied()))
        }
        CheckKind::Lacks(flags) => format!("lacks {}", flags.to_string().trim_end()),
        CheckKind::Int(value) => format!("is {}", Constant::Int(*value)),
        CheckKind::Wide(value) => format!("is {}", Constant::Wide(*value)),
        CheckKind::Requirement(requirement) => match requirement {
            Requirement::Same(_, original) => format!("is ${original}"),
            Requirement::SameSize(_, first) => format!("has the size of ${first}"),
            Requirement::SameClass(_, first) => format!("has the kind of type of ${first}"),
            Requirement::Class(_, class) => {
                format!(
                    "has the type {}",
                    set.names.of_class(*class).map_or(format!("{class:?}").to_lowercase(), Into::into)
                )
            }
            Requirement::Not(_, index) => format!("does not meet {}", set.conditions[*index].name),
            Requirement::Call { condition, slots, is_negated } => {
                let slots: Vec<String> = slots.iter().map(|slot| format!("${slot}")).collect();
                return format!(
                    "{}{}({})",
                    if *is_negated { "not " } else { "" },
                    names(set, [*condition]),
                    slots.join(", ")
                );
            }
            Requirement::Legal(_) => return "the replacement is legal at these sizes".to_owned(),
            Requirement::CurrentMemory(_) => "is the state of memory at the root".to_owned(),
            Requirement::Unobserved(_) => "is a write that nothing else sees".to_owned(),
        },
        CheckKind::Float([.., double]) => format!("is {}", Constant::Float(f64::from_bits(*double))),
        CheckKind::Constant => "is a constant".to_owned(),
        CheckKind::MadeAs(kind) => format!("is made as {}", kind.name()),
        CheckKind::Same(other) => format!("is ${other}"),
        CheckKind::Sizes(sizes) => format!("has {sizes} bits"),
        CheckKind::RootLanes(counts) => {
            let counts = (0..u32::BITS).filter(|count| counts >> count & 1 != 0).map(|count| count.to_string());
            format!("has {} lanes", counts.collect::<Vec<_>>().join(" or "))
        }
        CheckKind::BindWhole(lanes, home) => format!("reads a value of {lanes} lanes, which becomes ${home}"),
        CheckKind::SameSwizzled(swizzle, home) => format!("is ${home}.{swizzle}"),
        CheckKind::Condition { index, .. } => format!("meets {}", set.conditions[*index].name),
        CheckKind::Guard(index, _) => return format!("where {}", rule.display_node(set, rule.guards[*index].root)),
        CheckKind::Offer(..) => return "offer this match".to_owned(),
        CheckKind::AwaitUses => return "wait until uses are final".to_owned(),
    };
    format!("${slot} {claim}")
}

fn describe_step(set: &RuleSet, step: Step<usize>) -> String {
    let size = |size: Size| match size {
        Size::Fixed(bits) => bits.to_string(),
        Size::Of(slot) => format!("bits(${slot})"),
    };
    let (word, bits) = match step {
        Step::Slot(slot) => return format!("${slot}"),
        Step::Flag(flags) => return format!("set {}", set.names.flag_names(flags).collect::<Vec<_>>().join(" ")),
        Step::Swizzle(swizzle) => return format!(".{swizzle}"),
        Step::Constant(literal, TypeOf { size: bits, .. }) | Step::Number(literal, bits) => match literal {
            Literal::Bits(value) => (Constant::Int(value).to_string(), bits),
            Literal::Wide(value) => (Constant::Wide(value.0).to_string(), bits),
            Literal::Option(index) => (Constant::Option(index).to_string(), bits),
            Literal::Float(value) => (Constant::Float(f64::from_bits(value)).to_string(), bits),
            Literal::BitSize(of) => (size(of), bits),
        },
        Step::Build(opcode, ty) => (names(set, [opcode]), ty.size),
        Step::Convert(opcodes, ty) => (names(set, opcodes.into_iter().flatten()), ty.size),
        Step::Compute(computation, ty) => {
            (format!("compute {}", set.function(computation.function).info.name), ty.size)
        }
        Step::Call(builder, _, ty) => (format!("call {}", set.function(builder).info.name), ty.size),
        Step::Retype(ty) => ("retype".to_owned(), ty.size),
    };
    format!("{word}@{}", size(bits))
}

fn names(set: &RuleSet, opcodes: impl IntoIterator<Item = usize>) -> String {
    opcodes.into_iter().map(|opcode| &*set.opcodes[opcode].info.name).collect::<Vec<_>>().join("|")
}

impl Display for Place {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let words =
            |set: OperandSet| set.iter_names().map(|(name, _)| name.to_lowercase()).collect::<Vec<_>>().join(" or ");
        for &set in self.inner[..self.depth()].iter().rev() {
            write!(f, "the {} operand of ", words(set))?;
        }
        write!(f, "the {} operand", words(self.outer))
    }
}
