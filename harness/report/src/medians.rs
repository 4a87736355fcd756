//! The columns of `summary.csv` that are medians of samples.
//!
//! Times from different hosts are never combined. A benchmark's *home* is the first host that ran its baseline, and all
//! its times are given as they would be there.

use anyhow::Result;
use polars::prelude::{ChunkCompareEq, DataFrame, DataType, UniqueKeepStrategy};

use crate::table::{TREATMENT, left_join};

const ON_HOST: [&str; 3] = ["benchmark", "binary", "host"];

/// Adds `time_ns`, `first_result_ns`, `methods_promoted` and `bytes_compiled` to rows that have a `benchmark`, a
/// `binary`, a `time_ratio`, and whether they are the `baseline`.
pub(crate) fn add_to(rows: &DataFrame, samples: &DataFrame, long_runs: &DataFrame) -> Result<DataFrame> {
    let on_host = medians(&with_times(samples)?, &ON_HOST, &["time_ns", "first_result_ns"])?;
    let baselines = rows.filter(rows["baseline"].bool()?)?.select(TREATMENT)?;
    let on_first_host = on_host.unique_stable(Some(&TREATMENT.map(String::from)), UniqueKeepStrategy::First, None)?;
    let at_home = left_join(&baselines, &on_first_host, &TREATMENT, "")?;

    // A first result from another host is scaled by the baseline's on that host.
    let baseline_on_host = left_join(&baselines, &on_host, &TREATMENT, "")?;
    let mut scaled = left_join(&on_host, &baseline_on_host, &["benchmark", "host"], "_base")?;
    scaled = left_join(&scaled, &at_home, &["benchmark"], "_home")?;
    let own = &scaled["first_result_ns"];
    let away = (own * &(&scaled["first_result_ns_home"] / &scaled["first_result_ns_base"])?)?;
    scaled.with_column(own.zip_with(&scaled["host"].equal(&scaled["host_home"])?, &away)?)?;

    let mut rows = left_join(rows, &medians(&scaled, &TREATMENT, &["first_result_ns"])?, &TREATMENT, "")?;
    rows = left_join(&rows, &medians(samples, &TREATMENT, &["methods_promoted", "bytes_compiled"])?, &TREATMENT, "")?;

    // Going through the ratio keeps the machine's drift out of any comparison of two cells' times.
    let long_on_host = medians(&with_times(long_runs)?, &ON_HOST, &["time_ns"])?;
    rows = left_join(&rows, &left_join(&at_home, &long_on_host, &ON_HOST, "_long")?, &["benchmark"], "_home")?;
    let baseline_ns = rows["time_ns_long"].zip_with(&rows["time_ns_long"].is_not_null(), &rows["time_ns"])?;
    rows.with_column((&baseline_ns * &rows["time_ratio"])?.with_name("time_ns".into()))?;
    Ok(rows)
}

/// Adds `time_ns`, the time of one operation.
fn with_times(samples: &DataFrame) -> Result<DataFrame> {
    let real = |name: &str| samples[name].cast(&DataType::Float64);
    Ok(samples.hstack(&[(real("elapsed_ns")? / real("operations")?)?.with_name("time_ns".into())])?)
}

/// One row for each group, in the order of their first rows. The columns keep their names.
#[expect(deprecated, reason = "polars points to its lazy engine, which is too slow to compile")]
fn medians(frame: &DataFrame, keys: &[&str], values: &[&str]) -> Result<DataFrame> {
    let mut medians = frame.group_by_stable(keys)?.select(values.iter().copied()).median()?;
    medians.set_column_names(&[keys, values].concat())?;
    Ok(medians)
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;
    use crate::table::frame;

    fn samples(samples: &[(&str, &str, u64)]) -> DataFrame {
        let samples = frame!(for &(host, binary, time) in samples;
            benchmark: "b", binary: binary, host: host, operations: 2u64, elapsed_ns: 2 * time,
            first_result_ns: 10 * time, methods_promoted: 0u64, bytes_compiled: 0u64);
        samples.unwrap()
    }

    #[test]
    fn a_slower_host_changes_no_time() {
        let short = [("quick", "base", 100), ("quick", "here", 50), ("slow", "base", 400), ("slow", "there", 200)];
        let rows = frame!(for &(binary, time_ratio) in [("base", 1.0), ("here", 0.5), ("there", 0.5)];
            benchmark: "b", binary: binary, baseline: binary == "base", time_ratio: time_ratio);
        let rows = add_to(&rows.unwrap(), &samples(&short), &samples(&[("slow", "base", 440)])).unwrap();
        let values = |name: &str| rows[name].f64().unwrap().iter().flatten().collect_vec();
        assert_eq!([values("time_ns"), values("first_result_ns")], [[100.0, 50.0, 50.0], [1000.0, 500.0, 500.0]]);
    }
}
