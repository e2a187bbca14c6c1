//! Options by name, as a command line sets them. Whatever its type, an option's value is an `i64`.

use std::borrow::Cow;
use std::fmt;

/// The names of an enum's or flag set's members.
pub type Members = Cow<'static, [Cow<'static, str>]>;

/// The type of an option.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum OptionType {
    /// 0 or 1.
    Bool,
    /// Any value.
    Int,
    /// The index of a member.
    Enum(Members),
    /// One bit for each member.
    Flags(Members),
}

impl OptionType {
    /// Parts `NAME=VALUE`, or a bare `NAME`.
    pub fn split_setting(setting: &str) -> (&str, Option<&str>) {
        setting.split_once('=').map_or((setting, None), |(name, text)| (name, Some(text)))
    }

    /// The value that `text` spells for the option `name`. A boolean with no text is true.
    pub fn parse(&self, name: &str, text: Option<&str>) -> Result<i64, OptionError> {
        let index = |members: &Members, text: &str| members.iter().position(|member| member == text.trim());
        let value = match (self, text) {
            (OptionType::Bool, None | Some("true" | "True" | "1")) => Some(1),
            (OptionType::Bool, Some("false" | "False" | "0")) => Some(0),
            (OptionType::Bool, _) | (_, None) => None,
            (OptionType::Int, Some(text)) => text.parse().ok(),
            (OptionType::Enum(members), Some(text)) => index(members, text).map(|index| index as i64),
            (OptionType::Flags(_), Some("" | "0")) => Some(0),
            (OptionType::Flags(members), Some(text)) => {
                text.split(['|', ',']).try_fold(0, |set, member| Some(set | 1 << index(members, member)?))
            }
        };
        value.ok_or_else(|| OptionError::BadValue { name: name.to_owned(), expected: self.to_string() })
    }

    /// The text that [`OptionType::parse`] reads as `value`.
    pub fn spell(&self, value: i64) -> String {
        match self {
            OptionType::Bool => (value != 0).to_string(),
            OptionType::Enum(members) => members[value as usize].to_string(),
            OptionType::Flags(members) if value != 0 => {
                let set = (0..).zip(members.iter()).filter(|(bit, _)| value >> bit & 1 != 0);
                set.map(|(_, member)| &**member).collect::<Vec<_>>().join("|")
            }
            OptionType::Int | OptionType::Flags(_) => value.to_string(),
        }
    }
}

/// Says what values the type has.
impl fmt::Display for OptionType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            OptionType::Bool => f.write_str("true or false"),
            OptionType::Int => f.write_str("an integer"),
            OptionType::Enum(members) => write!(f, "one of {}", members.join(", ")),
            OptionType::Flags(members) => write!(f, "any of {}", members.join("|")),
        }
    }
}

/// Why options were refused.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OptionError {
    /// No option has this name.
    Unknown(String),
    /// The text is no value of the option's type.
    #[non_exhaustive]
    BadValue {
        /// The option.
        name: String,
        /// What it takes.
        expected: String,
    },
    /// The options that this expression names contradict each other.
    Conflict(String),
}

impl fmt::Display for OptionError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            OptionError::Unknown(name) => write!(f, "unknown option `{name}`"),
            OptionError::BadValue { name, expected } => write!(f, "option `{name}` takes {expected}"),
            OptionError::Conflict(expression) => write!(f, "these options contradict each other: {expression}"),
        }
    }
}

impl std::error::Error for OptionError {}
