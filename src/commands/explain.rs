//! `nir-rules explain`.

use rules_dsl::internal::nearest_name;
use rules_ide::codes;

use crate::files;
use crate::output::failure::{Failure, Outcome};

#[derive(clap::Args)]
pub struct Arguments {
    /// What stands in brackets after `error` or `warning`, such as `size-pinned`. Without it, all codes are listed
    code: Option<String>,
}

pub fn run(arguments: &Arguments) -> Outcome {
    let Some(code) = &arguments.code else {
        return files::print(|out| {
            codes::all().try_for_each(|code| writeln!(out, "{code:<20} {}", codes::summary(code)))
        });
    };
    let text = codes::explanation(code).ok_or_else(|| {
        let advice = nearest_name(code, codes::all()).map(|code| format!("did you mean `{code}`?"));
        let advice = advice.unwrap_or_else(|| "`nir-rules explain` lists them".to_owned());
        Failure::Error(format!("there is no code `{}`; {advice}", files::printable(code)))
    })?;
    files::print(|out| writeln!(out, "{text}"))
}
