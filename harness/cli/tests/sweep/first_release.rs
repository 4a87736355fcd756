//! What the first release stored still opens. It made every fixture here.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use crate::gate::gate;
use crate::lab::{Lab, parse_csv};

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

/// A sweep on each back end and a search, with the tables that the release derived from them.
fn with_stored_results() -> Lab {
    let (lab, archive) = (Lab::new("", ""), File::open(fixture("results-1.tar.zst")).unwrap());
    tar::Archive::new(zstd::Decoder::new(archive).unwrap()).unpack(lab.path("")).unwrap();
    lab
}

#[test]
fn its_sweeps_and_its_search_give_the_same_tables() {
    let lab = with_stored_results();
    let read = |table: &str| parse_csv(&fs::read_to_string(lab.path(table)).unwrap());
    for (folder, tables) in [
        ("native", ["native/summary.csv", "native/cells.csv"]),
        ("ryujit", ["ryujit/summary.csv", "ryujit/cells.csv"]),
        ("search", ["search/confirmation/summary.csv", "search/trials.csv"]),
    ] {
        let then = tables.map(read);
        lab.run(&["report", folder]).exited_with(0);
        for (then, now) in then.into_iter().zip(tables.map(read)) {
            assert!(!then.is_empty() && then.len() == now.len());
            for (old, new) in then.iter().zip(&now) {
                old.iter().for_each(|(column, value)| assert_eq!(&new[column], value, "{column} in {folder}"));
            }
        }
    }
    assert_eq!(read("ryujit/summary.csv")[0]["toolchain"], "ryujit");
    assert!(lab.run(&["diff", "native", "--method", "Fold:Main"]).exited_with(0).stdout.contains("Listing:"));
    assert!(lab.run(&["diff", "ryujit", "--method", "Fold:Main"]).exited_with(0).stdout.contains("inlined"));
    lab.run(&["directions", "native", "ryujit"]).exited_with(0);
}

#[test]
fn its_baseline_still_gates() {
    let fixture = fixture("baseline-1");
    let source = fs::read_to_string(fixture.join("Till.cs")).unwrap();
    let lab = Lab::new("corpus = 'Till.cs'\n[gate]\ncode_size = 20\ntime = 1000\nmean_time = 1000", "")
        .with_file("Till.cs", &source);
    let against = ["--baseline", fixture.to_str().unwrap()];
    let (unusual, json) = gate(&lab, &against, 0);
    let timed = json["checks"].as_array().unwrap().iter().filter(|check| check["long_pairs"][0].is_array());
    assert!(unusual.is_empty() && timed.count() == 2, "{json}");

    let lab = lab.with_file("Till.cs", &source.replace("return 7", "return 8").replace("[100]", "[110]"));
    assert_eq!(gate(&lab, &against, 4).0, ["Till:Till.Total result failed", "Till:Till.Bag allocation regressed"]);
}
