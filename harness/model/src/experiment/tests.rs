use std::fs;

use itertools::Itertools;

use super::*;

const FILES: &[&str] =
    &["a.cs", "a.dll", "more [new]/b.cs", "more [new]/C.CS", "=1+1.cs", "notes.txt", "../far/d.cs", "jit/libclrjit.so"];

/// Loads an experiment that lies among `FILES`, or gives its error.
fn load(text: impl AsRef<[u8]>) -> Result<Experiment, String> {
    let home = tempfile::tempdir().unwrap();
    let folder = home.path().join("my [lab]");
    for file in FILES.iter().map(|file| folder.join(file)) {
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, "").unwrap();
    }
    fs::write(folder.join("e.toml"), text).unwrap();
    let shorten = |error| format!("{error:#}").replace(folder.to_str().unwrap(), "LAB");
    Experiment::load(&folder.join("e.toml"), None).map_err(shorten)
}

fn cell_names(experiment: &Experiment) -> Vec<&str> {
    experiment.cells.iter().map(|cell| cell.name.as_str()).collect()
}

#[test]
fn a_corpus_alone_compares_the_defaults_with_no_profile() {
    let experiment = load("corpus = 'a.cs'").unwrap();
    assert_eq!(cell_names(&experiment), ["baseline", "defaults"]);
    assert_eq!(experiment.varying_axes(), ["profile"]);
    assert_eq!(experiment.baseline().value("profile"), "none");
}

#[test]
fn the_grid_starts_from_the_defaults_and_not_from_the_baseline() {
    let text = "corpus = 'a.cs'
        baseline = { profile = 'wrong' }
        grid = { matching = ['erased', 'exact'], max_guards = 1, max_candidates = [1, 2] }";
    let experiment = load(text).unwrap();
    let names = cell_names(&experiment);
    assert_eq!(names.len(), 5);
    assert_eq!(names[2], "matching=erased,max_candidates=2");
    assert_eq!(experiment.varying_axes(), ["profile", "max_candidates", "matching", "max_guards"]);
    let knobs = experiment.cells[2].settings.given();
    assert_eq!([&knobs["profile"], &knobs["max_guards"], &knobs["matching"]], ["synthesized", "1", "erased"]);
}

#[test]
fn an_axis_can_be_a_range() {
    let values = |knob: &str, axis: &str| {
        let experiment = load(format!("corpus = 'a.cs'\n[grid]\n{knob} = {axis}")).unwrap();
        experiment.cells[1..].iter().map(|cell| cell.value(knob)).join(" ")
    };
    assert_eq!(values("max_guards", "{ from = 2, to = 4 }"), "2 3 4");
    assert_eq!(values("seed", "[0, { from = 4, to = 40, factor = 2 }]"), "0 4 8 16 32");
    assert_eq!(values("inline_weight_constructor", "{ from = 0, to = 0.3, step = 0.1 }"), "0 0.1 0.2 0.3");
}

#[test]
fn an_exclusion_removes_the_cells_that_have_all_its_values() {
    let text = "corpus = 'a.cs'
        grid = { seed = [1, 2, 3], matching = ['erased', 'exact'] }
        exclude = [{ seed = [1, 2], Matching = 'Exact' }, { seed = 3, matching = 'erased' }]";
    let kept = ["baseline", "seed=1,matching=erased", "seed=2,matching=erased", "seed=3,matching=exact"];
    assert_eq!(cell_names(&load(text).unwrap()), kept);
}

#[test]
fn spelling_and_encoding_make_no_difference() {
    let clean = load("corpus = ['a.cs']\n[grid]\nmax_guards = [1, 2]\nmatching = ['delegate-type']").unwrap();
    let typed = "\u{feff}corpus = ' a.cs'\r\nbackend = 'Native'\r\n\
        [grid]\r\nMax-Guards = ['1', 2.0]\r\nmatching = 'Delegate_Type'";
    let utf16 = typed.encode_utf16().flat_map(u16::to_le_bytes).collect_vec();
    assert_eq!(load(typed).unwrap().cells, clean.cells);
    assert_eq!(load(utf16).unwrap().cells, clean.cells);
}

#[test]
fn settings_of_the_runtime_are_axes_whose_numbers_it_reads_aright() {
    let text = "corpus = 'a.cs'
        backend = 'ryujit'
        grid = { dotnet_JitInlineBudget = [9, 22, '22'] }
        cells = { 'dynamic pgo' = { profile = 'measured', DOTNET_TieredPGO = true } }";
    let experiment = load(text).unwrap();
    assert_eq!(cell_names(&experiment)[3..], ["DOTNET_JitInlineBudget=0x22", "dynamic pgo"]);
    let values = |name: &str| experiment.cells.iter().map(|cell| cell.value(name)).collect_vec();
    assert_eq!(values("DOTNET_JitInlineBudget"), ["", "9", "22", "0x22", ""]);
    let given = ["DOTNET_JitInlineBudget=22".into(), "DOTNET_TieredPGO=true".into()];
    assert_eq!(experiment.parse_cell("", &given).unwrap().settings.given().values().collect_vec(), ["22", "1"]);
    assert_eq!(values("DOTNET_TieredPGO"), ["", "", "", "", "1"]);
}

#[test]
fn the_toolchain_is_an_axis_and_two_jits_get_no_profile_unless_asked() {
    let cells = |rest: &str| {
        let experiment = load(format!("corpus = 'a.cs'\ntoolchains.Mine = {{ runtime = 'jit' }}\n{rest}")).unwrap();
        experiment.cells.iter().map(|cell| format!("{} {}", cell.toolchain, cell.value("profile"))).join(", ")
    };
    assert_eq!(cells("grid.toolchain = ['ryujit', 'mine']"), "ryujit none, ryujit none, Mine none");
    assert_eq!(cells("grid.toolchain = ['native', 'mine']"), "native none, native synthesized, Mine synthesized");
    assert_eq!(cells("baseline.toolchain = 'ryujit'\ncells.a.toolchain = 'mine'"), "ryujit none, Mine none");
    let asked = "grid = { toolchain = ['ryujit', 'mine'], max_guards = 1 }";
    assert_eq!(cells(asked), "ryujit none, ryujit synthesized, Mine synthesized");
    // Another compiler keeps its own defaults.
    assert_eq!(cells("toolchains.old.rev = 'main'\ngrid.toolchain = ['native', 'old']"), "native none, native , old ");
}

#[test]
fn a_replay_file_lies_beside_the_experiment() {
    let cell = load("corpus = 'a.cs'\ngrid = { replay_file = 'notes.txt' }").unwrap().cells.remove(1);
    assert_eq!(cell.name, "replay_file=notes.txt");
    assert!(cell.value("replay_file").ends_with("/my [lab]/notes.txt"));
}

#[test]
fn a_command_beside_the_experiment_is_not_taken_for_one_on_the_path() {
    let grid = "grid = { profile = 'external', profile_command = ['notes.txt', 'cat'] }";
    let commands = |experiment: &Experiment| [1, 2].map(|it| experiment.cells[it].value("profile_command").to_owned());
    let stored = load(format!("corpus = 'a.cs'\n{grid}")).unwrap().with_relative_paths();
    assert_eq!(commands(&stored), ["./notes.txt", "cat"]);
    assert_eq!(commands(&stored.with_absolute_paths("/moved".as_ref())), ["/moved/./notes.txt", "cat"]);
    let missing = load("corpus = 'a.cs'\ngrid.profile_command = 'no such command'").unwrap_err();
    assert!(missing.ends_with("the profile_command LAB/no such command is no file"), "{missing}");
}

#[test]
fn a_search_takes_the_source_of_likelihoods_as_a_whole() {
    let grid = "grid = { profile = 'external', profile_file = ['notes.txt', 'a.cs'], max_guards = [1, 2] }";
    let cells = load(format!("corpus = 'a.cs'\n{grid}")).unwrap().tuning.representative_cells();
    assert_eq!(cells.iter().filter(|cell| cell.settings.likelihood_source().is_some()).count(), 2);
    assert!(cells.iter().all(|cell| cell.ensure_one_source().is_ok()));
}

#[test]
fn programs_are_named_by_their_paths() {
    let experiment = load(r"corpus = ['./*.cs', 'more*\*.cs', '../far/d.cs']").unwrap();
    let names = experiment.corpus.iter().map(|file| &file.program).collect_vec();
    assert_eq!(names, ["./=1+1", "a", "more [new]/C", "more [new]/b", "far/d"]);
    assert_eq!(load("corpus = 'more [new]/b.cs'").unwrap().corpus[0].program, "more [new]/b");
}

#[test]
fn a_range_to_tune_keeps_to_its_knob_and_its_scale() {
    let spread = |line: &str| {
        let backend = if line.starts_with("DOTNET") { "ryujit" } else { "native" };
        let tuning = load(format!("corpus = 'a.cs'\nbackend = '{backend}'\n[tune.knobs]\n{line}")).unwrap().tuning;
        let drawn = [0.0, 0.3, 0.5, 0.9999].map(|coordinate| tuning.knobs[0].at(coordinate));
        assert!(drawn.iter().all(|value| tuning.knobs[0].at(tuning.knobs[0].coordinate_of(value)) == *value));
        drawn.join(" ")
    };
    assert_eq!(spread("max_guards = { from = 1, to = 5 }"), "1 2 3 5");
    assert_eq!(spread("inline_weight_loop = { from = -1, to = 1 }"), "-1 -0.4 0 1");
    assert_eq!(spread("hot_frequency = { from = 0.01, to = 100, log = true }"), "0.01 0.158 1 99.9");
    assert_eq!(spread("inline_max_il = { from = 16, to = 128, factor = 2 }"), "16 32 64 128");
    assert_eq!(spread("matching = ['Exact', 'flow']"), "exact exact flow flow");
    assert_eq!(spread("DOTNET_JitInlineBudget = { from = 2, to = 32 }"), "2 11 17 32");
}

#[test]
fn with_nothing_to_search_the_built_in_knobs_of_the_back_end_are() {
    let knobs = |backend| load(format!("corpus = 'a.cs'\nbackend = '{backend}'")).unwrap().tuning.knobs;
    assert!(knobs("native").len() >= 10 && knobs("native").contains_key("inline_max_il"));
    assert!(knobs("ryujit").contains_key("max_guards") && !knobs("ryujit").contains_key("inline_max_il"));
}

#[test]
fn mistakes_in_tuning_are_named() {
    let lines = [
        "objective = 'speed'",
        "objective = 'size'\nmax_code_growth = 2",
        "max_slowdown = 2",
        "budget = 'soon'",
        "budget = 0",
        "sampler = 'cma'",
        "trials = 0",
        "knobs.max_guards = { from = 1, to = 9 }",
        "knobs.max_guards = { from = 1, to = 2.5 }",
        "knobs.max_guards = { from = 2, to = 2 }",
        "knobs.seed = { from = 0, to = 9, log = true }",
        "knobs.seed = { from = 0, to = inf }",
        "knobs.matching = { from = 0, to = 1 }",
        "defaults.seed = [1, 2]",
    ];
    let error = |line| load(format!("corpus = 'a.cs'\n[tune]\n{line}")).unwrap_err();
    insta::assert_snapshot!(lines.map(error).join("\n"));
}

#[test]
fn mistakes_are_named() {
    let seeds = format!("[grid]\nmax_guards = [1, 2]\nseed = {:?}", (0..5001).collect_vec());
    let corpora = ["[]", "3", "'*.fs'", "'***'", "'notes.txt'", "'../far'", "['a.cs', '*.cs']", "['a.cs', 'a.dll']"];
    let rests = [
        "grids = 1",
        "backend = 'llvm'",
        "[grid]\nguards = 1",
        "[grid]\nmax_guards = [1, 9]",
        "[grid]\nmax_guards = []",
        "[grid]\nmax_guards = [[1]]",
        "[grid]\nmatching = ['exact', 'Exact']",
        "[grid]\nmax_guards = 1\nmax-guards = 2",
        "[baseline]\nmax_guards = [1, 2]",
        "[grid]\n\nmax_canidates = 1",
        "[grid]\nmatching = ['exact', 'delegate']",
        "[grid]\nlikelihood_split = 'wieghted'",
        "[grid]\nmax_guards = { from = 3, to = 1 }",
        "[grid]\nmax_guards = { from = 1, to = 3, step = 0 }",
        "[grid]\nmax_guards = { from = 1, until = 3 }",
        "[grid]\nseed = { from = 1, to = inf }",
        "exclude = [{ seed = 1 }]",
        "[grid]\nseed = [1, 2]\n[[exclude]]\nseed = 3",
        "[grid]\nseed = [1, 2]\n[[exclude]]\nseed = [1, 2]",
        "[measurement]\npairs = 7",
        "[measurement]\nrun_timeout_s = nan",
        "[measurement]\nsample_ms = 0",
        "[grid]\nDOTNET_JitNoInline = [0, 1]",
        "backend = 'ryujit'\n[grid]\ninline_budget = 1",
        "backend = 'ryujit'\n[grid]\nDOTNET_JitInlineBudget = 1.5",
        "runtime = '../far'",
        "[grid]\ntoolchain = 'mine'",
        "[grid]\ntoolchain = ['native', 'ryujit']\ninline_budget = 1",
        "[toolchains.native]",
        "[toolchains.mine]\nbackend = 'native'\nruntime = 'jit'",
        "[toolchains.mine]\npgoc = 'a.dll'\nrev = 'main'",
        "[toolchains.mine]\npgoc = 'gone'",
        "[cells.baseline]",
        "[grid]\nreplay_file = 'gone.xml'",
        &seeds,
    ];
    let texts = corpora.map(|corpus| format!("corpus = {corpus}")).into_iter();
    let texts = texts.chain(rests.map(|rest| format!("corpus = 'a.cs'\n{rest}"))).chain([String::new()]);
    insta::assert_snapshot!(texts.map(|text| load(text).unwrap_err().trim_end().to_owned()).join("\n"));
}
