//! `pgolab directions`.

use std::cmp::Ordering::{self, Equal, Greater, Less};
use std::path::PathBuf;

use anyhow::Result;
use comfy_table::{Table, presets};
use itertools::Itertools;
use pgolab_model::ResultsFolder;
use pgolab_report::directions::{Directions, Effect};

use crate::exit::Exit;
use crate::output;

/// Count how often two toolchains agree on the direction of an effect
#[derive(clap::Args)]
pub struct Options {
    /// A results folder. If it comes alone, its first two toolchains are compared
    first: PathBuf,
    /// Another, with benchmarks and cells of the same names
    second: Option<PathBuf>,
}

pub fn run(options: &Options) -> Result<Exit> {
    let Directions { toolchains, effects } = match &options.second {
        Some(second) => Directions::of_two_sweeps(&options.first, second)?,
        None => Directions::of_one_sweep(&ResultsFolder::open(&options.first)?)?,
    };
    let of_all = |direction: fn(&Effect) -> [Ordering; 2]| effects.iter().map(direction).collect_vec();
    let (time, size) = (of_all(|it| it.time), of_all(|it| it.size));
    let opposed = effects.iter().filter(|it| it.time[0] != Equal && it.time[0] == it.time[1].reverse());
    let opposed = opposed.map(|it| {
        format!("\n  {} in {}: faster only on {}", it.benchmark, it.cell, toolchains[usize::from(it.time[1] == Less)])
    });
    let paragraphs = [
        format!("Time, where both 95% intervals exclude 1: {}{}", agreement(&time), opposed.format("")),
        table(&time, &toolchains, ["faster", "unclear", "slower"]),
        format!("Time, by the estimates alone: {}", agreement(&of_all(|it| it.estimated_time))),
        format!("Code size, where both change: {}", agreement(&size)),
        table(&size, &toolchains, ["smaller", "equal", "larger"]),
    ];
    output::print(paragraphs.join("\n\n") + "\n")?;
    Ok(Exit::Pass)
}

fn agreement(pairs: &[[Ordering; 2]]) -> String {
    let decided = pairs.iter().filter(|pair| !pair.contains(&Equal));
    match (decided.clone().filter(|[first, second]| first == second).count(), decided.count()) {
        (_, 0) => "there is no such effect".into(),
        (same, all) => format!("{same} of {all} effects agree ({:.0}%)", 100.0 * same as f64 / all as f64),
    }
}

fn table(pairs: &[[Ordering; 2]], [first, second]: &[String; 2], words: [&str; 3]) -> String {
    let (directions, counts) = ([Less, Equal, Greater], pairs.iter().counts());
    let mut table = Table::new();
    table
        .load_preset(presets::NOTHING)
        .set_header([String::new()].into_iter().chain(words.map(|it| format!("{second} {it}"))));
    for (down, word) in directions.into_iter().zip(words) {
        let row = directions.map(|across| counts.get(&[down, across]).unwrap_or(&0).to_string());
        table.add_row([format!("{first} {word}")].into_iter().chain(row));
    }
    table.trim_fmt()
}
