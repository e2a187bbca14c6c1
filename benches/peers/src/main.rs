//! Runs the same integer rules through nir-rules, ISLE and egg. `docs/peers.md` has the method.
//!
//! The programs are seeded random ones, and also those of `CORPUS=FILE.nir` if that is set. `--quick` leaves out egg and
//! the builds.

mod build_cost;
mod check;
mod matchers;
mod scalars;
mod speed;

use anyhow::{Context, Result, anyhow, bail};
use nir_core::Function;

fn main() -> Result<()> {
    let is_quick = match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        [] => false,
        [flag] if flag == "--quick" => true,
        _ => bail!("the only option is `--quick`"),
    };
    let mut sets = vec![("random programs".to_owned(), include_str!(concat!(env!("OUT_DIR"), "/random.nir")).into())];
    if let Ok(path) = std::env::var("CORPUS") {
        let text = std::fs::read_to_string(&path).with_context(|| format!("cannot read `{path}`"))?;
        sets.push((path, text));
    }
    let (pass, egg) = (with_macro::pass(), with_egg::Egg::load());
    let (isle_rules, egg_rules) = (with_isle::VARIANTS.len(), egg.rewrite_count());
    println!("{} rules, which are {isle_rules} for ISLE and {egg_rules} for egg", env!("RULE_COUNT"));
    for (name, text) in sets {
        let parsed = nir_core::parse(&text).map_err(|error| anyhow!("{name}:{error}"))?;
        let functions: Vec<Function> = parsed.iter().filter_map(scalars::split).collect();
        println!("\n{name}: {} of {} functions can be split into scalars", functions.len(), parsed.len());
        speed::compare_matchers(&pass, &functions)?;
        if !is_quick {
            speed::time_egg(&egg, &functions)?;
        }
    }
    if is_quick { Ok(()) } else { build_cost::report() }
}
