//! The values of one function, by name.
//!
//! Most names are numbers that count up. A table by number is read in order, where hashing would miss the cache.

use rules_runtime::Value;
use rustc_hash::FxHashMap;

/// The value of each name.
#[derive(Default)]
pub struct Names<'a> {
    by_number: Vec<Option<Value>>,
    /// Names that are no number, or whose number was far ahead when they were defined.
    others: FxHashMap<&'a str, Value>,
}

/// That of a name such as `%12`. `%012` is another name.
fn number(name: &str) -> Option<usize> {
    let digits = name.strip_prefix('%')?;
    digits.parse().ok().filter(|_| digits == "0" || !digits.starts_with(['0', '+']))
}

impl<'a> Names<'a> {
    /// The value of that name, with its `%`.
    pub fn get(&self, name: &str) -> Option<Value> {
        number(name).and_then(|number| *self.by_number.get(number)?).or_else(|| self.others.get(name).copied())
    }

    /// Returns false if the name is taken.
    pub fn define(&mut self, name: &'a str, value: Value) -> bool {
        if self.get(name).is_some() {
            return false;
        }
        match number(name).filter(|&number| number / 8 <= value.index() + 8) {
            Some(number) => {
                self.by_number.resize(self.by_number.len().max(number + 1), None);
                self.by_number[number] = Some(value);
            }
            None => _ = self.others.insert(name, value),
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_is_a_name_of_its_own_and_is_taken_once() {
        let spellings =
            ["%7", "%07", "%+7", "%0", "%00", "%x", "%500", "%18446744073709551615", "%99999999999999999999"];
        let mut names = Names::default();
        for (index, name) in (0..).zip(spellings) {
            assert!(names.define(name, Value(index)), "{name}");
        }
        assert!(names.define("%501", Value(1000)));
        for (index, name) in (0..).zip(spellings) {
            assert!(!names.define(name, Value(1001)), "{name}");
            assert_eq!(names.get(name), Some(Value(index)));
        }
        assert_eq!(names.get("%6"), None);
    }
}
