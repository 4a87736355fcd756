//! Where the bytes went between two builds of a program.

use std::collections::BTreeMap;

use itertools::Itertools;
use pgoc_contract::record::BuildRecord;
use serde::Serialize;

/// A method whose code is not the same size on both sides. A side where it has no code of its own is `None`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct MethodChange {
    pub program: String,
    pub method: String,
    pub base: Option<u64>,
    pub head: Option<u64>,
    pub change: i64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bytes {
    pub base: u64,
    pub head: u64,
}

impl Bytes {
    pub fn change(self) -> i64 {
        self.head as i64 - self.base as i64
    }
}

impl std::ops::AddAssign for Bytes {
    fn add_assign(&mut self, other: Self) {
        self.base += other.base;
        self.head += other.head;
    }
}

/// The changes of the methods add up to that of the total, as do those of the assemblies.
#[derive(Clone, Debug, Default)]
pub struct SizeDiff {
    pub total: Bytes,
    pub programs: BTreeMap<String, Bytes>,
    pub assemblies: BTreeMap<String, Bytes>,
    pub methods: Vec<MethodChange>,
    pub unchanged_methods: usize,
}

impl SizeDiff {
    pub fn of(program: &str, base: &BuildRecord, head: &BuildRecord) -> Self {
        let mut diff = Self::default();
        diff.add(program, base, head);
        diff
    }

    pub fn add(&mut self, program: &str, base: &BuildRecord, head: &BuildRecord) {
        // Overloads that differ only in modifiers share a name, and count as one method.
        let mut sizes = BTreeMap::<_, [Option<u64>; 2]>::new();
        for (side, record) in [base, head].into_iter().enumerate() {
            for method in &record.methods {
                let size = &mut sizes.entry((method.method.as_str(), method.assembly.as_str())).or_default()[side];
                *size.get_or_insert(0) += u64::from(method.code_bytes);
            }
        }
        let mut whole = Bytes::default();
        for ((method, assembly), [base, head]) in sizes {
            let bytes = Bytes { base: base.unwrap_or(0), head: head.unwrap_or(0) };
            whole += bytes;
            *self.assemblies.entry(assembly.into()).or_default() += bytes;
            if base == head {
                self.unchanged_methods += 1;
            } else {
                let (program, method) = (program.into(), method.into());
                self.methods.push(MethodChange { program, method, base, head, change: bytes.change() });
            }
        }
        self.total += whole;
        self.programs.insert(program.into(), whole);
    }

    /// Those that grew most, greatest first.
    pub fn regressions(&self, most: usize) -> Vec<MethodChange> {
        largest(self.methods.iter().filter(|method| method.change > 0), most)
    }

    pub fn improvements(&self, most: usize) -> Vec<MethodChange> {
        largest(self.methods.iter().filter(|method| method.change < 0), most)
    }
}

pub(crate) fn largest<'a>(methods: impl IntoIterator<Item = &'a MethodChange>, most: usize) -> Vec<MethodChange> {
    methods.into_iter().sorted_by_key(|method| -method.change.abs()).take(most).cloned().collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn record(methods: &[(&str, u32)]) -> BuildRecord {
        let method = |&(name, bytes): &(&str, u32)| {
            let assembly = &name[..1];
            json!({ "method": name, "assembly": assembly, "il_bytes": 1, "code_bytes": bytes, "guards": 0, "inlines": 0 })
        };
        let methods = serde_json::from_value(methods.iter().map(method).collect()).unwrap();
        BuildRecord { methods, ..BuildRecord::default() }
    }

    #[test]
    fn methods_on_one_side_only_are_reconciled() {
        let base = record(&[("A:same", 5), ("A:grown", 10), ("B:gone", 7), ("B:twice", 1), ("B:twice", 2)]);
        let head = record(&[("A:same", 5), ("A:grown", 30), ("A:new", 4), ("B:twice", 2)]);
        let diff = SizeDiff::of("p", &base, &head);
        let names =
            |changes: Vec<MethodChange>| changes.iter().map(|it| format!("{} {}", it.method, it.change)).join(", ");
        assert_eq!(names(diff.regressions(9)), "A:grown 20, A:new 4");
        assert_eq!(names(diff.improvements(9)), "B:gone -7, B:twice -1");
        assert_eq!(diff.total, Bytes { base: 25, head: 41 });
        assert_eq!([diff.assemblies["A"].change(), diff.assemblies["B"].change()], [24, -8]);
        assert_eq!(diff.unchanged_methods, 1);
    }
}
