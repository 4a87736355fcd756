//! Source lines, from a PDB to the record, the explanation, the listing and the binary's DWARF.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use itertools::Itertools;
use pgoc_contract::record::SiteKind;
use pgoc_layout::without_debug_sections;
use pgoc_sdk::{Compilation, Pdb, Target};

use crate::program::{Binary, Program, SDK, pgoc, scratch, stdout, test_program};

const SOURCE: &str = include_str!("../programs/lines.cs");

static BINARY: LazyLock<Binary> = LazyLock::new(|| Binary::build(&test_program("lines.cs"), ""));

fn line_of(comment: &str) -> u32 {
    SOURCE.lines().position(|line| line.ends_with(&format!("// {comment}"))).unwrap() as u32 + 1
}

fn place(comment: &str) -> String {
    format!("lines.cs:{}", line_of(comment))
}

/// Each distinct stack of frames that addr2line gives for a method's bytes, as `method place < caller place`.
fn stacks(binary: &Path, method: &str) -> Vec<String> {
    let symbols = stdout(Command::new("nm").arg("--print-size").arg(binary));
    let symbol = symbols.lines().find(|line| line.contains(&format!(" T {method}"))).unwrap();
    let (start, size) = symbol.split(' ').take(2).map(|it| u64::from_str_radix(it, 16).unwrap()).next_tuple().unwrap();
    let addresses = (start..start + size).map(|address| format!("{address:x}"));
    let frames = stdout(Command::new("addr2line").args(["-afis", "-e"]).arg(binary).args(addresses));
    let stack = |text: &str| {
        let frames = text.lines().skip(1).tuples();
        frames.map(|(name, place)| format!("{} {place}", name.split('(').next().unwrap())).join(" < ")
    };
    frames.split("0x0").skip(1).map(stack).unique().collect()
}

#[test]
fn sites_and_inlines_have_their_file_and_line() {
    let site = BINARY.sites_in("Program:Sum").into_iter().find(|site| site.kind == SiteKind::Delegate).unwrap();
    assert_eq!((site.file.as_deref(), site.line), (Some("lines.cs"), Some(line_of("delegate call"))));
    let of_library = BINARY.record().sites.into_iter().filter(|site| site.source_method.starts_with("System."));
    assert_eq!(of_library.map(|site| (site.file, site.line)).dedup().collect_vec(), [(None, None)]);
    let xml = BINARY.inline_xml().split_whitespace().join("");
    assert!(xml.contains(&format!("<File>lines.cs</File><Line>{}</Line>", line_of("call of Inner"))));

    let explanation = stdout(pgoc(["explain", "--method", "Program:"]).arg(test_program("lines.cs")));
    for (subject, comment) in [("delegate call at IL", "delegate call"), ("Program:Inner(int):int [", "call of Inner")]
    {
        let line = explanation.lines().find(|line| line.contains(subject)).unwrap();
        assert!(line.contains(&format!(" in {}", place(comment))), "{line}");
    }
}

#[test]
fn a_listing_names_the_line_of_each_instruction() {
    let listing = BINARY.listing("Program:Leaf");
    let line_above = |code| listing[..listing.find(code).unwrap()].lines().rev().find_map(|it| it.strip_prefix("; "));
    assert_eq!(line_above("0x1235"), Some(&*place("product")), "{listing}");
    assert_eq!(line_above("0x4321"), Some(&*place("call of Inner")), "{listing}");
    assert!(BINARY.listing("Program:Sum").contains(&format!("; {}\n", place("library call"))));
}

#[test]
fn addr2line_finds_lines_and_inline_frames() {
    let [product, inner, outer] = ["product", "call of Inner", "call of Outer"].map(place);
    let leaf = stacks(&BINARY.path(), "Program:Leaf");
    assert!(
        leaf.contains(&format!("Program:Inner {product} < Program:Outer {inner} < Program:Leaf {outer}")),
        "{leaf:#?}"
    );

    let (sum, caller) = (stacks(&BINARY.path(), "Program:Sum"), format!(" < Program:Sum {}", place("library call")));
    assert!(sum.iter().any(|it| it.contains(":get_Item ??:") && it.ends_with(&caller)), "{sum:#?}");
}

#[test]
fn a_relinked_binary_has_no_lines() {
    let relinked = BINARY.relinked(1);
    assert_eq!(relinked.output(), BINARY.output());
    let frames = stacks(&relinked.path(), "Program:Leaf");
    assert!(frames.iter().all(|it| it.starts_with("Program:Leaf ") && !it.contains("lines.cs")), "{frames:#?}");
}

#[test]
fn the_folder_of_the_source_changes_no_byte() {
    let folder = scratch();
    fs::write(folder.path().join("lines.cs"), SOURCE).unwrap();
    assert!(Binary::build(&folder.path().join("lines.cs"), "").bytes() == BINARY.bytes());
}

#[test]
fn a_pdb_changes_only_the_debug_sections() {
    let (with, without) = (BINARY.bytes(), Program::named("lines.cs").build("").bytes());
    assert!(with != without && without_debug_sections(&with) == without_debug_sections(&without));
}

#[test]
fn a_pdb_beside_its_assembly_is_read_only_if_it_is_whole() {
    let folder = scratch();
    let (output, pdb) = (folder.path().join("lines.dll"), folder.path().join("lines.pdb"));
    let (sources, target) = (&[test_program("lines.cs")], Target::Program { main_class: None });
    let compilation = Compilation { sources, references: &[], target, output: &output };
    let run_csc = |arguments: &[_]| SDK.run_csc(&[arguments, &["-debug:portable".into()]].concat());
    SDK.compile_through(&SDK.reference_assemblies().unwrap(), compilation, Pdb::None, run_csc).unwrap();

    let first_line = |bytes: &[u8]| {
        fs::write(&pdb, bytes).unwrap();
        let program = pgoc::load_framework(&SDK).unwrap().load_program(&output).unwrap();
        program.entry_point().unwrap().unwrap().source_line(0).map(|it| it.line)
    };
    let whole = fs::read(&pdb).unwrap();
    assert_eq!(first_line(&whole), Some(6));
    assert_eq!(first_line(&whole[..whole.len() / 2]), None);
    assert_eq!(first_line(b""), None);
    for position in [0, whole.len() / 3, whole.len() - 1] {
        let mut damaged = whole.clone();
        damaged[position] ^= 1;
        assert_eq!(first_line(&damaged), None);
    }
}
