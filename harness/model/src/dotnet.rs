//! How the .NET runtime reads its `DOTNET_` settings, and what they may change.

pub const PREFIX: &str = "DOTNET_";

/// The settings that the runtime reads as decimal. It reads every other number as hexadecimal.
const DECIMAL: [&str; 4] = ["MaxVectorTBitWidth", "PreferredVectorBitWidth", "PROCESSOR_COUNT", "SYSTEM_"];

/// The settings that choose how code is compiled, which must never change a result.
const OF_THE_COMPILER: [&str; 8] =
    ["Jit", "TC_", "Tiered", "OSR_", "ReadyToRun", "ReadPGOData", "WritePGOData", "PGODataPath"];

fn starts_with_any(name: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| name.trim_start_matches(PREFIX).starts_with(start))
}

pub(crate) fn is_decimal(name: &str) -> bool {
    starts_with_any(name, &DECIMAL)
}

/// Whether a correct program may give another result under it, as under another width of vectors.
pub fn is_visible_to_programs(name: &str) -> bool {
    !starts_with_any(name, &OF_THE_COMPILER)
}

/// The number in a cell's value, which is decimal, or hexadecimal after `0x`.
pub fn number_in(value: &str) -> Option<u64> {
    value.strip_prefix("0x").map_or_else(|| value.parse().ok(), |digits| u64::from_str_radix(digits, 16).ok())
}

/// Spells a cell's value so that the runtime reads the same number.
pub fn spelt_for_runtime(name: &str, value: &str) -> String {
    match number_in(value) {
        Some(number @ 10..) if !is_decimal(name) => format!("{number:#x}"),
        Some(number) => number.to_string(),
        None => value.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_reaches_the_runtime_in_the_base_that_it_reads() {
        let spelt = |name| ["7", "128", "0x80", "C0", "Main"].map(|value| spelt_for_runtime(name, value));
        assert_eq!(spelt("DOTNET_JitInlineBudget"), ["7", "0x80", "0x80", "C0", "Main"]);
        assert_eq!(spelt("DOTNET_MaxVectorTBitWidth"), ["7", "128", "128", "C0", "Main"]);
    }
}
