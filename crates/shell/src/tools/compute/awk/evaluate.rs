//! Working out expressions.

use std::cmp::Ordering;

use super::array::{Key, SharedArray};
use super::errors::{fatal, refuse};
use super::machine::{Machine, VariableSlot};
use super::statements::Flow;
use super::tree::{Expression, Operator, Place, SUBSEP, Variable};
use super::value::{AwkText, AwkValue};
use crate::stop::Result;

/// A place whose subscripts have been worked out.
pub(super) enum ResolvedPlace {
    Variable(Variable),
    Field(usize),
    Element(SharedArray, Key),
}

impl Machine<'_> {
    pub(super) fn evaluate(&mut self, expression: &Expression) -> Result<AwkValue> {
        self.stack.check()?;
        match expression {
            Expression::Constant(value) => Ok(value.clone()),
            Expression::Place(place) => self.locate(place).and_then(|target| self.load(&target)),
            Expression::Group(inner) => self.evaluate(inner),
            Expression::Assign(place, operator, value) => self.assign(place, *operator, value),
            Expression::Increment { place, by, gives_old } => self.increment(place, *by, *gives_old),
            Expression::Choice(parts) => {
                let chosen = if self.holds(&parts[0])? { 1 } else { 2 };
                self.evaluate(&parts[chosen])
            }
            Expression::Concatenate(parts) => self.join(parts, b"").map(AwkValue::Text),
            Expression::Arithmetic(operator, pair) => {
                let left = self.evaluate(&pair[0])?.number();
                calculate(*operator, left, self.evaluate(&pair[1])?.number())
            }
            Expression::Call(name, arguments) => self.call(name, arguments),
            Expression::Builtin(builtin, arguments) => self.call_builtin(*builtin, arguments),
            Expression::Getline(source, place) => self.getline(source, place.as_ref()),
            Expression::Regex(_)
            | Expression::Or(_)
            | Expression::And(_)
            | Expression::Not(_)
            | Expression::In(..)
            | Expression::Matches(_)
            | Expression::Compare(..) => self.holds(expression).map(AwkValue::truth),
        }
    }

    /// Works out an expression as a condition.
    pub(super) fn holds(&mut self, expression: &Expression) -> Result<bool> {
        self.stack.check()?;
        match expression {
            Expression::Regex(_) => {
                let record = self.field(0)?;
                self.regex(expression)?.is_match(&self.text(&record)?)
            }
            Expression::Or(pair) => Ok(self.holds(&pair[0])? || self.holds(&pair[1])?),
            Expression::And(pair) => Ok(self.holds(&pair[0])? && self.holds(&pair[1])?),
            Expression::Not(inner) => Ok(!self.holds(inner)?),
            Expression::In(subscripts, array) => {
                let key = self.key(subscripts)?;
                Ok(self.array(*array)?.borrow().get(&key).is_some())
            }
            Expression::Matches(pair) => {
                let text = self.evaluate_text(&pair[0])?;
                self.regex(&pair[1])?.is_match(&text)
            }
            Expression::Compare(holds, pair) => {
                let (left, right) = (self.evaluate(&pair[0])?, self.evaluate(&pair[1])?);
                self.compare(*holds, &left, &right)
            }
            _ => self.evaluate(expression)?.is_true(),
        }
    }

    pub(super) fn evaluate_text(&mut self, expression: &Expression) -> Result<AwkText> {
        let value = self.evaluate(expression)?;
        self.text(&value)
    }

    pub(super) fn evaluate_all(&mut self, expressions: &[Expression]) -> Result<Vec<AwkValue>> {
        expressions.iter().map(|expression| self.evaluate(expression)).collect()
    }

    fn join(&mut self, parts: &[Expression], separator: &[u8]) -> Result<AwkText> {
        let texts: Vec<AwkText> = parts.iter().map(|part| self.evaluate_text(part)).collect::<Result<_>>()?;
        Ok(texts.join(separator).into())
    }

    pub(super) fn key(&mut self, subscripts: &[Expression]) -> Result<Key> {
        let [subscript] = subscripts else { return self.join(subscripts, &self.special_text(SUBSEP)?).map(Key::of) };
        match self.evaluate(subscript)? {
            AwkValue::Number(number) if f64::from(number as i32) == number => Ok(Key::Integer(number as i32)),
            value => self.text(&value).map(Key::of),
        }
    }

    pub(super) fn locate(&mut self, place: &Place) -> Result<ResolvedPlace> {
        Ok(match place {
            Place::Variable(variable) => ResolvedPlace::Variable(*variable),
            Place::Field(number) => match self.evaluate(number)?.number() as i64 {
                negative @ ..0 => return Err(fatal(format!("attempt to access field {negative}"))),
                number => ResolvedPlace::Field(number as usize),
            },
            Place::Element(array, subscripts) => ResolvedPlace::Element(self.array(*array)?, self.key(subscripts)?),
        })
    }

    pub(super) fn load(&mut self, target: &ResolvedPlace) -> Result<AwkValue> {
        match target {
            ResolvedPlace::Variable(variable) => self.variable(*variable),
            ResolvedPlace::Field(number) => self.field(*number),
            ResolvedPlace::Element(array, key) => Ok(array.borrow_mut().element(key.clone()).clone()),
        }
    }

    pub(super) fn store(&mut self, target: ResolvedPlace, value: AwkValue) -> Result<()> {
        match target {
            ResolvedPlace::Variable(variable) => self.set_variable(variable, value),
            ResolvedPlace::Field(number) => self.set_field(number, value),
            ResolvedPlace::Element(array, key) => {
                *array.borrow_mut().element(key) = value;
                Ok(())
            }
        }
    }

    /// gawk works out the right side before the left.
    fn assign(&mut self, place: &Place, operator: Option<Operator>, value: &Expression) -> Result<AwkValue> {
        let mut value = self.evaluate(value)?;
        let target = self.locate(place)?;
        if let Some(operator) = operator {
            value = calculate(operator, self.load(&target)?.number(), value.number())?;
        }
        self.store(target, value.clone())?;
        Ok(value)
    }

    fn increment(&mut self, place: &Place, by: f64, gives_old: bool) -> Result<AwkValue> {
        let target = self.locate(place)?;
        let old = self.load(&target)?.number();
        self.store(target, AwkValue::Number(old + by))?;
        Ok(AwkValue::Number(if gives_old { old } else { old + by }))
    }

    fn compare(&self, [if_less, if_equal, if_greater]: [bool; 3], left: &AwkValue, right: &AwkValue) -> Result<bool> {
        let holds = |ordering| match ordering {
            Ordering::Less => if_less,
            Ordering::Equal => if_equal,
            Ordering::Greater => if_greater,
        };
        let (Some(first), Some(second)) = (left.as_numeric(), right.as_numeric()) else {
            return self.compare_texts(left, right).map(holds);
        };
        let as_numbers = holds(first.partial_cmp(&second).ok_or_else(|| refuse("comparing what is not a number"))?);
        let has_key = matches!(left, AwkValue::Key(_)) || matches!(right, AwkValue::Key(_));
        if has_key && holds(self.compare_texts(left, right)?) != as_numbers {
            return Err(refuse("comparing an array's key that may be text or a number (add 0 to it)"));
        }
        Ok(as_numbers)
    }

    fn compare_texts(&self, left: &AwkValue, right: &AwkValue) -> Result<Ordering> {
        Ok(self.folded(self.text(left)?)?.cmp(&self.folded(self.text(right)?)?))
    }

    /// `text`, in small letters if case is being ignored.
    pub(super) fn folded(&self, text: AwkText) -> Result<AwkText> {
        match self.ignores_case {
            false => Ok(text),
            true if text.is_ascii() => Ok(text.to_ascii_lowercase().into()),
            true => Err(refuse("comparing text that is not ASCII under `IGNORECASE`")),
        }
    }

    fn call(&mut self, name: &str, arguments: &[Expression]) -> Result<AwkValue> {
        let function = &self.program.functions[name];
        let mut locals = Vec::new();
        for argument in arguments {
            locals.push(match argument {
                Expression::Place(Place::Variable(it)) if matches!(self.slot(*it), VariableSlot::Array(_)) => {
                    self.slot(*it).clone()
                }
                _ => VariableSlot::Scalar(self.evaluate(argument)?),
            });
        }
        locals.resize_with(function.parameters.len(), VariableSlot::default);
        let outer = std::mem::replace(&mut self.locals, locals);
        let flow = self.run(&function.body);
        self.locals = outer;
        Ok(if let Flow::Return(value) = flow? { value } else { AwkValue::Unset })
    }
}

fn calculate(operator: Operator, left: f64, right: f64) -> Result<AwkValue> {
    Ok(AwkValue::Number(match operator {
        Operator::Add => left + right,
        Operator::Subtract => left - right,
        Operator::Multiply => left * right,
        Operator::Divide if right == 0.0 => return Err(fatal("division by zero attempted")),
        Operator::Divide => left / right,
        Operator::Remainder if right == 0.0 => return Err(fatal("division by zero attempted in `%'")),
        Operator::Remainder => left % right,
        Operator::Power => power(left, right),
    }))
}

/// gawk raises to a whole power by squaring, which rounds otherwise than `pow` does.
fn power(base: f64, exponent: f64) -> f64 {
    if exponent as i64 as f64 != exponent {
        return base.powf(exponent);
    }
    let (mut product, mut square) = (1.0, base);
    let mut bits = (exponent as i64).unsigned_abs();
    while bits > 0 {
        if bits % 2 == 1 {
            product *= square;
        }
        square *= square;
        bits /= 2;
    }
    if exponent < 0.0 { 1.0 / product } else { product }
}
