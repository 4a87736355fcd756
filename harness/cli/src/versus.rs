//! `pgolab versus`.

use std::fmt::Write;

use anyhow::Result;
use comfy_table::{CellAlignment, Table, presets};
use itertools::Itertools;
use pgoc_sdk::Sdk;
use pgolab_engine::Compiler;
use pgolab_engine::versus::{Bout, HotCode, Results, Rival, Versus};
use pgolab_report::format::{count, plural};
use pgolab_stats::{Ratio, median};

use crate::progress::StderrProgress;
use crate::selection::Selection;
use crate::{Exit, output};

/// Time pgoc's code beside CoreCLR's, or beside Mono's interpreter
#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    selection: Selection,

    /// Set one of pgoc's knobs. The experiment's cells play no part
    #[arg(long = "set", value_name = "KNOB=VALUE")]
    assignments: Vec<String>,

    /// Any of optimized, dynamic-pgo and mono-interpreter
    #[arg(long, value_name = "LIST", value_delimiter = ',', default_value = "optimized,dynamic-pgo")]
    against: Vec<Rival>,
}

pub fn run(options: &Options) -> Result<Exit> {
    let (experiment, sdk) = (&options.selection.load()?, &Sdk::find()?);
    let compiler = &Compiler::find(options.selection.pgoc.as_deref(), sdk)?;
    let rivals = &options.against.iter().copied().unique().collect_vec();
    let versus = Versus { experiment, sdk, compiler, assignments: &options.assignments, rivals };
    output::print(describe(&versus.run(&StderrProgress::new())?, rivals)?)?;
    Ok(Exit::Pass)
}

fn ratio(bout: &Bout, rival: usize) -> Option<Ratio> {
    Ratio::from_pairs(bout.pairs[rival].as_ref().ok()?)
}

fn describe(Results { bouts, hot_code }: &Results, rivals: &[Rival]) -> Result<String> {
    let interval = |Ratio { estimate, low, high }| format!("{estimate:.2} ({low:.2} to {high:.2})");
    let mut table = Table::new();
    table.load_preset(presets::NOTHING);
    table.set_header(
        ["benchmark".into(), "pgoc's ns".into()].into_iter().chain(rivals.iter().map(|it| format!("over {it}"))),
    );
    for bout in bouts {
        let time = median(bout.pairs.iter().flatten().flatten().map(|pair| pair.head));
        let ratios = (0..rivals.len()).map(|rival| ratio(bout, rival).map_or("-".into(), interval));
        table.add_row(
            [bout.benchmark.clone(), time.map_or("-".into(), |it| format!("{it:.1}"))].into_iter().chain(ratios),
        );
    }
    table.column_iter_mut().skip(1).for_each(|column| column.set_cell_alignment(CellAlignment::Right));

    let mut text = format!("{}\n\n", table.trim_fmt());
    for (index, rival) in rivals.iter().enumerate() {
        let ratios = bouts.iter().filter_map(|bout| ratio(bout, index)).collect_vec();
        if let Some(mean) = Ratio::geometric_mean(&ratios) {
            let (over, worst) =
                (plural(ratios.len(), "benchmark"), ratios.iter().map(|it| it.estimate).fold(0.0, f64::max));
            writeln!(
                text,
                "Time over {rival}: {} as a geometric mean of {over}, and {worst:.2} at worst.",
                interval(mean)
            )?;
        }
        for bout in bouts {
            if let Err(failure) = &bout.pairs[index] {
                writeln!(text, "  {rival} cannot run {}: {failure}", bout.benchmark)?;
            }
        }
    }
    if let Some(HotCode { methods, bytes }) = hot_code {
        let ([own, optimized, tiered], methods) = (bytes.map(|it| count(it as u64)), plural(*methods, "hot method"));
        writeln!(text, "Bytes of {methods}: {own} from pgoc, {optimized} from optimized, {tiered} from dynamic-pgo.")?;
    }
    Ok(text)
}
