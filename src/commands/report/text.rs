//! A report as text for a commit message. No line starts with `#`, which Git would drop.

use std::fmt::{self, Display, Formatter};

use itertools::Itertools;
use nir_workbench::{Change, NamedChange, OneSided, ProgramGroup, RuleChange, Statistics, Summary};

use super::arguments::Sweep;
use super::configuration::Heading;
use crate::files::printable;

pub fn render(heading: &Heading, summaries: &[Summary]) -> impl Display {
    fmt::from_fn(move |f| {
        writeln!(f, "base: {}\nnew:  {}", printable(&heading.base), printable(&heading.new))?;
        writeln!(f, "{}\n", printable(&heading.measure()))?;
        match &heading.sweep {
            None => comparison(f, &summaries[0])?,
            Some(sweep) => table(f, sweep, summaries)?,
        }
        match summaries[0].unread_files {
            0 => Ok(()),
            count => writeln!(f, "\nfiles that could not be read: {count}"),
        }
    })
}

fn comparison(f: &mut Formatter<'_>, summary: &Summary) -> fmt::Result {
    let Summary { affected, helped, hurt, .. } = summary;
    writeln!(f, "total instructions in shared programs: {}", costs(summary.total))?;
    writeln!(f, "instructions in affected programs: {}", costs(affected.total))?;
    for (label, group) in [("helped", helped), ("HURT", hurt)] {
        match group.programs {
            0 => writeln!(f, "{label}: 0")?,
            count => writeln!(f, "{label}: {count} ({} by more than 10%)", group.over_10_percent)?,
        }
    }
    writeln!(f, "unchanged: {}", summary.programs - affected.programs)?;
    if affected.programs > 0 {
        writeln!(f)?;
        spread(f, summary)?;
    }
    ranking(f, "largest winners", &summary.winners)?;
    ranking(f, "largest losers", &summary.losers)?;
    if !summary.covers.is_empty() {
        writeln!(f, "\nrules whose covers change most:")?;
    }
    for RuleChange { rule, count, cost } in &summary.covers {
        writeln!(f, "  {}\n    wins {} -> {}, cost {}", printable(rule), count.before, count.after, costs(*cost))?;
    }
    one_sided(f, "LOST (only in the base)", &summary.lost)?;
    one_sided(f, "GAINED (only on the new side)", &summary.gained)
}

fn spread(f: &mut Formatter<'_>, summary: &Summary) -> fmt::Result {
    let mut rows = vec![["change", "mean", "median", "min", "max"].map(String::from).to_vec()];
    let groups = [("affected", &summary.affected), ("helped", &summary.helped), ("HURT", &summary.hurt)];
    // With changes in one direction only, that group is all the affected programs.
    let shown = if summary.helped.programs > 0 && summary.hurt.programs > 0 { 3 } else { 1 };
    for (label, group) in &groups[..shown] {
        for (unit, statistics, show) in measures(group) {
            let Some(Statistics { min, max, mean, median, .. }) = *statistics else { continue };
            rows.push([format!("{label} ({unit})")].into_iter().chain([mean, median, min, max].map(show)).collect());
        }
    }
    columns(f, &rows)?;
    for (unit, statistics, show) in measures(&summary.affected) {
        if let Some(Statistics { interval: Some([low, high]), .. }) = *statistics {
            writeln!(f, "95% confidence interval of the mean ({unit}): {} to {}", show(low), show(high))?;
        }
    }
    Ok(())
}

type Measure<'a> = (&'static str, &'a Option<Statistics>, fn(f64) -> String);

fn measures(group: &ProgramGroup) -> [Measure<'_>; 2] {
    [("abs", &group.change, number), ("rel", &group.percent, percent)]
}

fn ranking(f: &mut Formatter<'_>, title: &str, programs: &[NamedChange]) -> fmt::Result {
    if !programs.is_empty() {
        writeln!(f, "\n{title}:")?;
    }
    programs.iter().try_for_each(|NamedChange { program, change }| writeln!(f, "  {program}: {}", costs(*change)))
}

fn one_sided(f: &mut Formatter<'_>, title: &str, list: &OneSided) -> fmt::Result {
    if list.programs > 0 {
        writeln!(f, "\n{title}: {}", list.programs)?;
    }
    list.first.iter().try_for_each(|program| writeln!(f, "  {program}"))?;
    match list.programs - list.first.len() as u64 {
        more @ 1.. if !list.first.is_empty() => writeln!(f, "  and {more} more"),
        _ => Ok(()),
    }
}

fn table(f: &mut Formatter<'_>, sweep: &Sweep, summaries: &[Summary]) -> fmt::Result {
    let titles = [&*sweep.option, "before", "after", "change", "helped", ">10%", "HURT", ">10%", "LOST", "GAINED"];
    let has_one_sided = summaries.iter().any(|summary| summary.lost.programs + summary.gained.programs > 0);
    let mut rows = vec![titles.map(String::from).to_vec()];
    for (value, Summary { total, helped, hurt, lost, gained, .. }) in sweep.values.iter().zip(summaries) {
        let change = total.percent().map_or("-".to_owned(), percent);
        let counts = [
            helped.programs,
            helped.over_10_percent,
            hurt.programs,
            hurt.over_10_percent,
            lost.programs,
            gained.programs,
        ];
        let row = [value.clone(), total.before.to_string(), total.after.to_string(), change];
        rows.push(row.into_iter().chain(counts.map(|count| count.to_string())).collect());
    }
    if !has_one_sided {
        rows.iter_mut().for_each(|row| row.truncate(titles.len() - 2));
    }
    columns(f, &rows)?;
    if summaries.len() > 1 && summaries.iter().map(|it| (it.total, it.affected.total, it.lost.programs)).all_equal() {
        writeln!(f, "\nEvery value gives the same totals. Does {} need another option set?", sweep.option)?;
    }
    Ok(())
}

/// The first column is set to the left, and the others to the right.
fn columns(f: &mut Formatter<'_>, rows: &[Vec<String>]) -> fmt::Result {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    for row in rows {
        write!(f, "{:1$}", row[0], width(0))?;
        (1..row.len()).try_for_each(|column| write!(f, "  {:>1$}", row[column], width(column)))?;
        writeln!(f)?;
    }
    Ok(())
}

fn costs(change: Change) -> String {
    let share = change.percent().filter(|_| change.before > 0).map(|share| format!(" ({})", percent(share)));
    format!("{} -> {}{}", change.before, change.after, share.unwrap_or_default())
}

fn number(value: f64) -> String {
    match value {
        0.0 => "0".to_owned(),
        _ if value.fract() == 0.0 => format!("{value:+}"),
        _ => format!("{value:+.2}"),
    }
}

/// A change too small for two decimals gets as many as show it.
fn percent(value: f64) -> String {
    if value == 0.0 {
        return "0.00%".to_owned();
    }
    let decimals = (-value.abs().log10().floor()).clamp(2.0, 8.0) as usize;
    format!("{value:+.decimals$}%")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_is_never_shown_as_none() {
        let show = |before, after| costs(Change { before, after });
        assert_eq!(show(0, 0), "0 -> 0");
        assert_eq!(show(0, 3), "0 -> 3");
        assert_eq!(show(3, 0), "3 -> 0 (-100.00%)");
        assert_eq!(show(3, 3), "3 -> 3 (0.00%)");
        assert_eq!(show(47000, 46999), "47000 -> 46999 (-0.002%)");
        assert_eq!(show(8, 9), "8 -> 9 (+12.50%)");
    }
}
