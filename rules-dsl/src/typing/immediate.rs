//! The range of an immediate, as a test of a constant of any size.

use rules_runtime::internal::{ClassKind, Extension, Formula, Primitive, Size, Term};

use crate::model::{RuleSet, Test};

/// Gives an immediate its range, from the condition with the same name, which then takes constants of any size.
pub(super) fn define(set: &mut RuleSet, condition: usize, target: usize, class: u8) {
    let set = &mut set.model;
    let (condition, class) =
        (&mut set.conditions[condition], &mut set.targets[target].info.classes.to_mut()[usize::from(class)]);
    let extend = if class.extension == Extension::Sign { Primitive::SignExtend } else { Primitive::ZeroExtend };
    let (own, any) = (Size::Fixed(class.bits), Size::Of(0));
    let mut terms = vec![
        Term::Input(0, None, any),
        Term::Apply(extend, any, own, [0; 3]),
        Term::Apply(extend, own, any, [1; 3]),
        Term::Apply(Primitive::Equal, any, Size::Fixed(1), [0, 2, 0]),
    ];
    // A range that has an error is left out.
    if let Test::EveryLane(range) = &condition.test {
        let mut places: Vec<u16> = Vec::new();
        for &term in range.terms.iter() {
            terms.extend(match term {
                Term::Input(..) => None,
                Term::Apply(primitive, from, to, read) => {
                    Some(Term::Apply(primitive, from, to, read.map(|at| places[usize::from(at)])))
                }
                constant => Some(constant),
            });
            places.push(if let Term::Input(..) = term { 1 } else { terms.len() as u16 - 1 });
        }
        let holds = places[usize::from(range.results[0])];
        terms.push(Term::Apply(Primitive::And, Size::Fixed(1), Size::Fixed(1), [3, holds, 0]));
    }
    let test = Formula { results: vec![terms.len() as u16 - 1].into(), terms: terms.into() };
    (condition.test, condition.sizes) = (Test::EveryLane(test.clone()), class.sizes);
    if let ClassKind::Immediate(range, _) = &mut class.kind {
        *range = test;
    }
}
