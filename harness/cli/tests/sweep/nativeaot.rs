//! The `nativeaot` back end on the real ilc. `make test-nativeaot` runs these, and they fail where ilc cannot be had.

use std::fs;

use crate::gate::gate;
use crate::lab::{Lab, PLAIN, column, number};

/// With its lambda inlined, it allocates nothing.
pub const LONE_LAMBDA: &str =
    "public class D { Func<object> make = () => new object(); [Benchmark] public void Drop() => make(); }";

const QUERIES: &str = "public class Q {
    int[] numbers = [.. Enumerable.Range(0, 500)];
    string[] words = [.. Enumerable.Range(0, 500).Select(i => (i * 7919 % 1009).ToString())];
    [Benchmark] public int Ints() => numbers.Where(n => n % 3 == 0).Select(n => n * n).Sum();
    [Benchmark] public string Words() => words.Where(w => w.Length > 2).OrderBy(w => w[^1]).Select(w => w + w).Last();
    [Benchmark] public int Threaded() => Task.Run(() => 1).Result; }";

fn lab(experiment: &str) -> Lab {
    Lab::new(&format!("corpus = '*.cs'\nbackend = 'nativeaot'\n{experiment}"), "build_timeout_s = 600")
}

#[test]
#[ignore = "needs ilc"]
fn a_guard_in_il_makes_ilc_inline_a_lone_lambda() {
    let lab = lab("grid.guards_in_il = [false, true]").with_file("D.cs", LONE_LAMBDA);
    lab.sweep(&["--csv"]).exited_with(0);
    let summary = lab.csv("summary");
    assert_eq!(column(&summary, "alloc_bytes"), ["24.000000", "24.000000", "0.000000"]);
    assert_eq!(column(&summary, "guesses_applied")[..2], ["0", "0"]);

    let methods = lab.csv("methods");
    let own = methods.iter().filter(|method| method["build"] == summary[2]["build"]);
    assert_eq!(own.clone().map(|method| number(method, "code_bytes")).sum::<f64>(), number(&summary[2], "code_bytes"));
    assert!(own.clone().any(|method| method["assembly"] == "Program" && method["method"].starts_with("D:")));
    // Nearly every method of the map must have found its listing, whose names have a colon.
    assert!(own.clone().filter(|method| method["method"].contains(':')).count() * 10 > own.count() * 8);
    let diff = lab.run(&["diff", "results/experiment", "--head", "guards_in_il=true", "--method", "*", "--top", "50"]);
    assert!(diff.exited_with(0).stdout.contains("Listing:"));
}

#[test]
#[ignore = "needs ilc"]
fn rewritten_linq_and_plain_programs_give_coreclrs_results() {
    let speed = "--Ot --instruction-set:native --feature:System.Linq.Enumerable.IsSizeOptimized=false";
    let lab = lab(&format!("grid.profile = ['synthesized', 'wrong']\ncells.speed.ilc_args = '{speed}'"));
    let lab = lab.with_file("Q.cs", QUERIES).with_file("Plain.cs", PLAIN);
    lab.sweep(&[]).exited_with(0);
    assert!(lab.csv("summary").iter().any(|row| row["program"] == "Q" && number(row, "guards") > 0.0));
}

#[test]
#[ignore = "needs ilc"]
fn a_gate_counts_instructions_against_a_stored_baseline() {
    let lab = lab("").with_file("D.cs", LONE_LAMBDA);
    gate(&lab, &["--save-baseline", "kept"], 0);
    let worse = ["--baseline", "kept", "--head-set", "profile=none", "--metrics", "result,allocation,instructions"];
    let mut findings = gate(&lab, &worse, 1).0;
    findings.sort();
    assert_eq!(findings, ["D:D.Drop allocation regressed", "D:D.Drop instructions regressed"]);
}

#[test]
#[ignore = "needs ilc"]
fn a_method_that_will_always_throw_fails_the_build() {
    let library = "<Project Sdk='Microsoft.NET.Sdk'><PropertyGroup><TargetFramework>net10.0</TargetFramework></PropertyGroup></Project>";
    let application = library.replace(
        "</PropertyGroup>",
        "<OutputType>Exe</OutputType></PropertyGroup>
        <ItemGroup><ProjectReference Include='../Gone/Gone.csproj' Private='false' /></ItemGroup>",
    );
    let lab = lab("")
        .with_file("Gone/Gone.csproj", library)
        .with_file("Gone/G.cs", "public class G { public static int F() => 1; }");
    let source = "if (args.Length > 0) Use(); [System.Runtime.CompilerServices.MethodImpl(System.Runtime.CompilerServices.MethodImplOptions.NoInlining)] static void Use() => G.F();";
    let lab = lab.with_file("App/App.csproj", &application).with_file("App/P.cs", source);
    fs::write(lab.path("experiment.toml"), "corpus = 'App/App.csproj'\nbackend = 'nativeaot'\ngrid.profile = 'none'")
        .unwrap();
    lab.sweep(&[]).exited_with(4);
    assert!(lab.csv("summary")[0]["detail"].contains("will always throw"));
}
