//! `pgolab inlines` and `pgolab agreement`.

use std::fs::{self, File};

use polars_io::prelude::{ParquetReader, SerReader};

use crate::lab::{Lab, column, parse_csv};

/// As on stderr: with no closing tags, and cut off when the process died.
const CURRENT: &str = r#"<?xml version="1.0"?>
<InlineForest>
<Policy>ExtendedDefaultPolicy</Policy>
<Methods>
the program says 1 < 2 & more
<Method>
  <Token>06000001</Token>
  <Hash>12345678</Hash>
  <Name>Demo:Run(int):int</Name>
  <Inlines>
    <FailedInline>
      <Token>06000002</Token>
      <Hash>00000010</Hash>
      <Offset>4294967295</Offset>
      <Reason>size < limit & more</Reason>
      <Name>Demo:Größe(int#)</Name>
      <ExtendedDefaultPolicy m_InsideThrowBlock="True" m_ProfileFrequency="1.00" m_InsideThrowBlock="True" />
      <Inlines />
    </FailedInline>
  </Inlines>
</Method>
<Method>
  <Token>06000003</Token>
  <Hash>0000000a</Hash>
  <Name>Demo:Tier0()</Name>
  <Inlines/>
</Method>
<Method>
  <Token>06000004</Token>
  <Hash>0000
"#;

/// As .NET Core 3.1 wrote it.
const DECIMAL: &str = r#"<?xml version="1.0"?>
<InlineForest>
<DataSchema>Method,Version</DataSchema>
<Methods>
<Method>
  <Token>100663297</Token>
  <Hash>12345678</Hash>
  <Name>Run</Name>
  <Inlines>
    <Inline>
      <Token>100663298</Token>
      <Hash>4000000000</Hash>
      <Offset>2</Offset>
      <Reason>profitable inline</Reason>
      <Data>20,2</Data>
      <Inlines>
        <Inline>
          <Token>100663299</Token>
          <Hash>10000000</Hash>
          <Offset>6</Offset>
          <Reason>below ALWAYS_INLINE size</Reason>
          <Inlines />
        </Inline>
      </Inlines>
    </Inline>
  </Inlines>
</Method>
</Methods>
</InlineForest>
"#;

#[test]
fn a_checked_jits_dumps_give_the_inlines_table() {
    let lab = Lab::new("", "");
    let mut dump = format!("\u{feff}{CURRENT}{DECIMAL}").replace('\n', "\r\n").into_bytes();
    // A name that was cut inside a character.
    dump.remove(dump.iter().position(|&byte| byte == "ß".as_bytes()[1]).unwrap());
    fs::write(lab.path("my dump.xml"), dump).unwrap();

    let outcome = lab.run(&["inlines", "my dump.xml"]).exited_with(0);
    assert!(outcome.stderr.contains("break off: 1"), "{}", outcome.stderr);
    let rows = parse_csv(&outcome.stdout);
    assert_eq!(column(&rows, "method"), ["Demo:Run(int):int", "Run", "Run"]);
    assert_eq!(column(&rows, "callee"), ["Demo:Grö\u{fffd}e(int#)", "", ""]);
    assert_eq!(column(&rows, "callee_hash"), ["00000010", "ee6b2800", "00989680"]);
    assert_eq!(column(&rows, "inline_path"), ["", "", "2:ee6b2800"]);
    assert_eq!(column(&rows, "il_offset"), ["4294967295", "2", "6"]);
    assert_eq!(column(&rows, "m_InsideThrowBlock"), ["true", "", ""]);

    lab.run(&["inlines", "my dump.xml", "--out", "new/t.parquet"]).exited_with(0);
    let frame = ParquetReader::new(File::open(lab.path("new/t.parquet")).unwrap()).finish().unwrap();
    assert_eq!(frame.shape(), (3, rows[0].len()));
}

#[test]
fn what_is_no_dump_is_refused() {
    let lab = Lab::new("", "").with_file("bad.xml", &DECIMAL.replace("<Offset>2", "<Offset>two"));
    let refusal = |arguments: &[&str]| lab.run(&[&["inlines"], arguments].concat()).exited_with(2).stderr;
    assert!(refusal(&["experiment.toml"]).contains("holds no inline XML"));
    assert!(refusal(&["bad.xml"]).contains("cannot read the inline XML of Run"));
    assert!(refusal(&["bad.xml", "-o", "./bad.xml"]).contains("is the input"));
}

#[test]
fn agreement_falls_when_the_policy_departs_from_ryujit() {
    let lab = Lab::new("corpus = 'Calls.cs'", "").with_file("Calls.cs", include_str!("../programs/Calls.cs"));
    let verdicts = |arguments: &[&str]| {
        let printed = lab.run(&[&["agreement", "-o", "d.csv"], arguments].concat()).exited_with(0).stdout;
        let rows = parse_csv(&fs::read_to_string(lab.path("d.csv")).unwrap());
        let verdict = |row: &crate::lab::Row| format!("{} {} {}", row["callee"], row["inlined"], row["ryujit_inlined"]);
        (rows.iter().map(verdict).collect::<Vec<_>>(), printed)
    };

    let (rows, printed) = verdicts(&[]);
    let scale = "Calls:Scale(int,int):int";
    assert_eq!(rows, [format!("{scale} true true"), "Calls:Mix(int):int false false".into()]);
    assert!(printed.contains("100.0%"), "{printed}");

    let (rows, printed) = verdicts(&["--set", "inline_max_il=16"]);
    assert_eq!(rows[0], format!("{scale} false true"));
    assert!(printed.contains("50.0%") && printed.contains("too many il bytes"), "{printed}");
}
