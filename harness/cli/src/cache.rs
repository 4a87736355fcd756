//! `pgolab cache`.

use anyhow::Result;
use indicatif::DecimalBytes;
use pgolab_host::Cache;

use crate::exit::Exit;
use crate::output;

/// Show or prune the cache of builds that sweeps and gates share
#[derive(clap::Args)]
#[command(after_help = "Set PGOLAB_CACHE to keep the cache in another folder.")]
pub struct Options {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Remove what was used longest ago
    Prune {
        /// How much to keep, such as 500MB or 2GB
        #[arg(long, value_name = "SIZE", default_value = "0", value_parser = parse_size)]
        max_size: u64,
    },
}

pub fn run(options: &Options) -> Result<Exit> {
    let cache = Cache::find()?;
    if let Some(Action::Prune { max_size }) = options.action {
        output::print(format!("Removed {}.\n", DecimalBytes(cache.prune(max_size)?.bytes)))?;
    }
    let usage = cache.usage();
    output::print(format!(
        "{} holds {} entries, {}.\n",
        cache.root().display(),
        usage.entries,
        DecimalBytes(usage.bytes)
    ))?;
    Ok(Exit::Pass)
}

/// For the end of a command that builds, whose outcome must not depend on this.
pub fn keep_within_limit() {
    Cache::find().map(|cache| cache.prune(Cache::USUAL_LIMIT)).ok();
}

fn parse_size(text: &str) -> Result<u64, &'static str> {
    let text = text.trim().to_lowercase();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit = unit.strip_suffix('b').unwrap_or(unit);
    let (prefix, base) = unit.strip_suffix('i').map_or((unit, 1000f64), |prefix| (prefix, 1024.0));
    let power = ["", "k", "m", "g", "t"].iter().position(|&known| known == prefix);
    let size = number.trim().parse::<f64>().ok().filter(|number| *number >= 0.0).zip(power);
    size.map(|(number, power)| (number * base.powi(power as i32)) as u64).ok_or("write a size such as 500MB or 2GB")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_read_as_people_write_them() {
        let sizes = ["0", "1.5 GB", "2m", "1KiB", "lots", "-1"].map(|text| parse_size(text).ok());
        assert_eq!(sizes, [Some(0), Some(1_500_000_000), Some(2_000_000), Some(1024), None, None]);
    }
}
