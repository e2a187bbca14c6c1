//! Runs C on unknown operands, which gives its result as primitives.
//!
//! Both sides of a branch are run, and their variables joined by selections. A loop is unrolled, so its count must not
//! depend on the operands. Signed overflow wraps, as Mesa's opcodes intend; all else that C leaves undefined is noted.

mod calls;
mod numbers;

use std::mem::replace;

use rules_runtime::internal::Primitive::{And, Or, Select};

use crate::c::{Expression, Kind, Statement};
use crate::grammar::one_line;
use crate::graph::{Graph, Step};
pub use calls::Helpers;
pub use numbers::{BOOL, Type, Value};

/// Expressions that one run may evaluate, and steps that its graph may have.
const MAX_WORK: usize = 16_384;
/// The variable that holds a function's result.
const RESULT: &str = "return";

/// The error says what is out of reach.
pub type Reached<T> = Result<T, String>;

#[derive(Clone)]
struct State {
    /// Inner ones last.
    variables: Vec<(String, Value)>,
    /// Whether something was done that C leaves undefined.
    is_undefined: Step,
}

/// A `break` or a `return`: the tests of the branches around it, and the state there. The first that holds is taken.
type Exit = (Step, State);

pub struct Evaluator<'a> {
    pub graph: &'a mut Graph,
    helpers: Helpers<'a>,
    /// The size of a `float`.
    float_bits: u8,
    state: State,
    /// The tests of the branches around the statement in hand.
    path: Step,
    breaks: Vec<Exit>,
    returns: Vec<Exit>,
    calls: usize,
    work: usize,
}

impl<'a> Evaluator<'a> {
    pub fn new(graph: &'a mut Graph, helpers: Helpers<'a>, float_bits: u8) -> Self {
        let state = State { variables: Vec::new(), is_undefined: graph.constant(0, 1) };
        let (path, breaks, returns) = (graph.constant(1, 1), Vec::new(), Vec::new());
        Evaluator { graph, helpers, float_bits, state, path, breaks, returns, calls: 0, work: 0 }
    }

    pub fn is_undefined(&self) -> Step {
        self.state.is_undefined
    }

    fn undefined_where(&mut self, test: Step) {
        self.state.is_undefined = self.graph.apply(Or, &[self.state.is_undefined, test]);
    }

    /// A member, such as `src0.x`, is a variable of its own.
    pub fn declare(&mut self, name: &str, value: Value) {
        self.state.variables.push((name.to_owned(), value));
    }

    pub fn variable(&mut self, name: &str) -> Reached<&mut Value> {
        let found = self.state.variables.iter_mut().rfind(|(known, _)| known == name);
        found.map(|(_, value)| value).ok_or_else(|| format!("`{name}` is not known"))
    }

    fn assign(&mut self, name: &str, value: Value) -> Reached<Value> {
        let ty = self.variable(name)?.ty;
        let value = self.convert(value, ty);
        *self.variable(name)? = value;
        Ok(value)
    }

    /// Runs the C of an opcode.
    pub fn run_all(&mut self, statement: &Statement<'_>) -> Reached<()> {
        self.run(statement)?;
        let stays = self.breaks.is_empty() && self.returns.is_empty();
        if stays { Ok(()) } else { Err("it jumps out of the opcode".to_owned()) }
    }

    /// Tells whether the next statement can be reached.
    fn run(&mut self, statement: &Statement<'_>) -> Reached<bool> {
        match statement {
            Statement::Block(statements) => {
                let (outer, mut goes_on) = (self.state.variables.len(), true);
                for statement in statements {
                    goes_on = goes_on && self.run(statement)?;
                }
                self.state.variables.truncate(outer);
                return Ok(goes_on);
            }
            Statement::Declare(ty, variables) => {
                for (name, first) in variables {
                    let first = first.as_ref().map(|first| self.value(first)).transpose()?;
                    let first = first.unwrap_or_else(|| self.integer(0, BOOL));
                    let first = self.cast(first, ty)?;
                    self.declare(name, first);
                }
            }
            Statement::Assign(places, value) => {
                let mut value = self.value(value)?;
                for &(place, operator) in places.iter().rev() {
                    if !operator.is_empty() {
                        let old = *self.variable(place)?;
                        value = self.infix(operator, old, value)?;
                    }
                    value = self.assign(place, value)?;
                }
            }
            Statement::If(test, sides) => {
                let test = self.test(test)?;
                return match self.graph.value(test) {
                    Some(known) => self.run(&sides[usize::from(known == 0)]),
                    None => self.branch(test, |this, side| this.run(&sides[side])),
                };
            }
            Statement::While(test, body) => return self.repeat(test, body),
            Statement::Break => {
                self.breaks.push((self.path, self.state.clone()));
                return Ok(false);
            }
            Statement::Return(value) => {
                let value = self.value(value)?;
                self.assign(RESULT, value)?;
                self.returns.push((self.path, self.state.clone()));
                return Ok(false);
            }
            Statement::Array => return Err("it has an array".to_owned()),
        }
        Ok(true)
    }

    /// Runs side 0 where the test holds, and side 1 elsewhere. Each tells whether it reaches its end.
    fn branch(&mut self, test: Step, mut side: impl FnMut(&mut Self, usize) -> Reached<bool>) -> Reached<bool> {
        let (path, before, fails) = (self.path, self.state.clone(), self.graph.not(test));
        self.path = self.graph.apply(And, &[path, test]);
        let (ends, state) = (side(self, 0)?, replace(&mut self.state, before));
        self.path = self.graph.apply(And, &[path, fails]);
        let goes_on = side(self, 1)?;
        self.path = path;
        Ok(self.join(Vec::from_iter(ends.then_some((test, state))), goes_on))
    }

    /// Takes the state of the first exit that holds, or else keeps this one, if it is reached.
    fn join(&mut self, exits: Vec<Exit>, mut is_reached: bool) -> bool {
        for (test, state) in exits.into_iter().rev() {
            let test = if replace(&mut is_reached, true) { test } else { self.graph.constant(1, 1) };
            let mut pick = |own: &mut Step, other: Step| *own = self.graph.apply(Select, &[test, other, *own]);
            pick(&mut self.state.is_undefined, state.is_undefined);
            for ((_, own), (_, other)) in self.state.variables.iter_mut().zip(state.variables) {
                pick(&mut own.step, other.step);
            }
        }
        is_reached
    }

    fn repeat(&mut self, test: &Expression<'_>, body: &Statement<'_>) -> Reached<bool> {
        let (outer, returns) = (std::mem::take(&mut self.breaks), self.returns.len());
        let ends = loop {
            let again = self.test(test)?;
            match self.graph.value(again) {
                None => return Err("the count of a loop depends on the operands".to_owned()),
                Some(0) => break true,
                Some(_) if !self.run(body)? => break false,
                Some(_) => {}
            }
        };
        let breaks = replace(&mut self.breaks, outer);
        if !breaks.is_empty() && self.returns.len() > returns {
            return Err("a loop has both `break` and `return`".to_owned());
        }
        Ok(self.join(breaks, ends))
    }

    /// Whether an expression is true, as 1 bit.
    pub fn test(&mut self, expression: &Expression<'_>) -> Reached<Step> {
        let value = self.value(expression)?;
        Ok(self.convert(value, BOOL).step)
    }

    fn value(&mut self, expression: &Expression<'_>) -> Reached<Value> {
        self.work += 1;
        if self.work.max(self.graph.terms().len()) > MAX_WORK {
            return Err(format!("it takes more than {MAX_WORK} steps"));
        }
        match &expression.kind {
            Kind::Number => self.literal(expression),
            Kind::Name | Kind::Path => {
                let name: String = expression.text.split_whitespace().collect();
                self.variable(&name).copied().or_else(|_| self.named_constant(&name))
            }
            Kind::Brackets(inner) => self.value(inner),
            Kind::Cast(ty, operand) => self.value(operand).and_then(|value| self.cast(value, ty)),
            Kind::Prefix(operator, operand) => self.value(operand).and_then(|value| self.prefix(operator, value)),
            Kind::Infix(operator @ ("&&" | "||"), sides) => {
                let (left, asks_where) = (self.test(&sides[0])?, usize::from(*operator == "||"));
                let mut right = left;
                self.branch(left, |this, side| {
                    if side == asks_where {
                        right = this.test(&sides[1])?;
                    }
                    Ok(true)
                })?;
                Ok(Value { step: self.graph.apply([And, Or][asks_where], &[left, right]), ty: BOOL })
            }
            Kind::Infix(operator, sides) => {
                let (left, right) = (self.value(&sides[0])?, self.value(&sides[1])?);
                self.infix(operator, left, right)
            }
            Kind::Choice(parts) => {
                // The side that is not taken still has a say in the type.
                let (test, mut sides) = (self.test(&parts[0])?, Vec::new());
                self.branch(test, |this, side| this.value(&parts[side + 1]).map(|it| sides.push(it)).map(|()| true))?;
                let (then, otherwise) = self.balance(sides[0], sides[1]);
                Ok(Value { step: self.graph.apply(Select, &[test, then.step, otherwise.step]), ty: then.ty })
            }
            Kind::Call(name, arguments) => self.call(name, arguments),
            Kind::Opaque => Err(format!("`{}` is not known", one_line(expression.text))),
        }
    }
}
