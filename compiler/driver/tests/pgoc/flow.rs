//! Guesses that follow values, callers and frequencies.

use std::fs;
use std::sync::LazyLock;

use itertools::Itertools;
use pgoc_contract::record::{SiteOutcome, SiteRecord};
use pgoc_sdk::{Compilation, Target};

use crate::program::{Binary, Program, SDK, pgoc, scratch, stdout};

static PROGRAM: LazyLock<(Program, String)> = LazyLock::new(|| {
    let program = Program::named("flow.cs");
    let expected = stdout(&mut program.on_coreclr());
    (program, expected)
});

fn build(settings: &str) -> Binary {
    let binary = PROGRAM.0.build(settings);
    assert_eq!(binary.output(), PROGRAM.1, "{settings}");
    binary
}

fn guesses(site: &SiteRecord) -> String {
    site.guesses.iter().filter(|it| it.guarded).map(|it| it.target.split([':', '(']).nth(1).unwrap()).join(" ")
}

#[test]
fn each_site_gets_only_what_flows_to_it() {
    let binary = build("matching=flow");
    for way in ["Field", "Element", "Result", "Argument"] {
        let site = binary.only_site(&format!("Program:Via{way}"));
        assert_eq!((guesses(&site), site.candidates), (format!("To{way}"), 1));
    }
    assert_eq!(build("matching=delegate-type").only_site("Program:ViaField").candidates, 8);
}

#[test]
fn an_inlined_helper_gets_its_callers_targets() {
    let sites = build("matching=flow").sites_in("Program:Small(");
    let found = sites.iter().map(|site| (site.method.as_str(), guesses(site))).collect_vec();
    assert_eq!(found, [("Program:SmallLeft():int", "Left".into()), ("Program:SmallRight():int", "Right".into())]);
}

#[test]
fn a_large_helper_is_cloned_for_each_caller_within_the_budget() {
    let copies = |budget| {
        let binary = build(&format!("matching=flow likelihood_split=uniform clone_budget={budget}"));
        binary.sites_in("Program:Large").iter().map(guesses).sorted().collect_vec()
    };
    assert_eq!(copies(1000), ["Left", "Right"]);
    assert_eq!(copies(0), ["Left Right"]);
}

#[test]
fn frequency_is_propagated_through_calls() {
    let binary = build("matching=flow likelihood_split=weighted min_likelihood=20 clone_budget=0");
    assert!(guesses(&binary.only_site("Program:Either")).starts_with("<CallsOften>"));
    assert!(!guesses(&binary.only_site("Program:Either")).contains("Seldom"));
    assert_eq!(binary.only_site("Program:OnlyOnFailure").outcome, SiteOutcome::RarelyRun);
}

#[test]
fn the_least_frequency_spares_only_the_applications_sites() {
    let guarded = |least| {
        let sites =
            build(&format!("min_guard_hits=0 cold_frequency=0 min_site_frequency={least}")).record().sites.into_iter();
        let guarded = sites.filter(|site| site.outcome == SiteOutcome::Guarded).collect_vec();
        (guarded.iter().filter(|site| site.method.starts_with("Program")).count(), guarded.len())
    };
    let ((own, all), (own_left, left)) = (guarded(0), guarded(1_000_000_000));
    assert!(own > 0 && own_left == own && left < all, "{own} {all} {own_left} {left}");
}

#[test]
fn hot_calls_and_trusted_guesses_are_judged_with_a_profile() {
    let has_profile = |settings: &str, callee: &str| {
        let xml = build(settings).inline_xml();
        let mut attempts =
            xml.split("<Name>").filter(|it| it.starts_with(callee)).filter_map(|it| it.split("<Inlines").next());
        attempts.any(|it| it.contains("m_Multiplier") && it.contains("m_HasProfileWeights"))
    };
    // Every callee is weighed, however small.
    let weighed =
        |settings: &str, callee| has_profile(&format!("inline_always_il=0 trust_guesses=none {settings}"), callee);
    assert_eq!(
        ["none", "outermost"].map(|trust| weighed(&format!("trust_guesses={trust}"), "Program:ToField")),
        [false, true]
    );
    assert_eq!([0, 1].map(|hot| weighed(&format!("hot_frequency={hot}"), "Program:Often(")), [false, true]);
}

#[test]
fn a_proved_target_needs_no_guard_but_still_a_null_check() {
    let binary = build("prove_targets=true");
    assert_eq!(binary.only_site("Program:ViaLonely").outcome, SiteOutcome::Direct);
    assert!(!binary.listing("Program:ViaLonely").contains("cmp"));
    assert_eq!(build("prove_targets=false").only_site("Program:ViaLonely").outcome, SiteOutcome::Guarded);
}

#[test]
fn nothing_is_proved_that_multicast_variance_or_a_virtual_target_can_break() {
    let cases = [
        "D d = A.M; Call(d); Call(d + d); delegate void D(string s);",
        "Action<object> wide = o => Console.Write(2); Call(A.M); Call(wide);",
        "foreach (A a in new A[] { new A(), new B() }) Call(a.V); delegate void D(string s);",
    ];
    for case in cases {
        let (statements, declarations) =
            case.split_once("delegate ").map_or((case, String::new()), |(a, b)| (a, format!("delegate {b}")));
        let delegate = if declarations.is_empty() { "Action<string>" } else { "D" };
        let program = Program::from_text(&format!(
            "{statements}
            [System.Runtime.CompilerServices.MethodImpl(8)] static void Call({delegate} d) => d(null);
            {declarations}
            class A {{ public static void M(string s) => Console.Write(1); public virtual void V(string s) => Console.Write(3); }}
            class B : A {{ public override void V(string s) => Console.Write(4); }}"
        ));
        assert_eq!(program.build("prove_targets=true").output(), stdout(&mut program.on_coreclr()), "{case}");
    }
}

#[test]
fn signing_a_dependency_changes_nothing() {
    /// The public key that the standard defines.
    const KEY: [u8; 16] = [0, 0, 0, 0, 0, 0, 0, 0, 4, 0, 0, 0, 0, 0, 0, 0];
    const LIBRARY: &str = "public static class Library {
        static int Apply(Func<int, int> step) { int value = 1; while (value < 1000) value = step(value); return value; }
        public static int Run() => Apply(value => value * 3 + 1);
    }";
    let folder = scratch();
    let [key, source, main, library] =
        ["key.snk", "Library.cs", "Main.cs", "Library.dll"].map(|it| folder.path().join(it));
    fs::write(&key, KEY).unwrap();
    fs::write(&main, "Console.Write(Library.Run());").unwrap();
    let signing =
        format!("[assembly: System.Reflection.AssemblyKeyFile({key:?}), System.Reflection.AssemblyDelaySign(true)]");
    let [unsigned, signed] = ["", &signing].map(|attributes| {
        fs::write(&source, format!("{attributes}{LIBRARY}")).unwrap();
        let sources = std::slice::from_ref(&source);
        SDK.compile(Compilation { sources, references: &[], target: Target::Library, output: &library }).unwrap();
        let has_key = fs::read(&library).unwrap().windows(KEY.len() + 1).any(|it| it[0] == 16 && it[1..] == KEY);
        assert_eq!(has_key, !attributes.is_empty());
        Program::with_references(std::slice::from_ref(&main), std::slice::from_ref(&library)).build("")
    });
    assert_eq!(signed.only_site("Library:Apply").outcome, SiteOutcome::Guarded);
    assert_eq!(signed.record().sites, unsigned.record().sites);
    assert_eq!(signed.record().code_bytes, unsigned.record().code_bytes);
}

#[test]
fn an_application_that_would_be_too_hot_gets_shorter_loops() {
    let entries = |budget: u32| {
        let mut command = pgoc(["build", "-o", "/dev/null", "--ir", "Program:Nested", "--set"]);
        let trace = stdout(command.arg(format!("hot_application_bytes={budget}")).arg(&PROGRAM.0.assembly));
        let (_, rest) = trace.split_once("warm: entered ").unwrap();
        rest.split_once(' ').unwrap().0.parse::<f64>().unwrap()
    };
    // Three loops, whose tests run 32 times or 4. A warm method has at least 100 entries.
    assert_eq!([40_000, 0].map(entries), [31.0 * 31.0 * 31.0, 100.0]);
}
