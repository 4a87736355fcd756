//! The types of knob values, and how each is spelled.

use std::fmt;
use std::path::Path;

use strum::VariantNames;

/// A type that a knob can have. `Display` gives the canonical spelling, which `parse` accepts.
pub trait KnobValue: Sized + fmt::Display {
    fn parse(text: &str) -> Option<Self>;

    /// The accepted values, in words.
    fn accepts() -> String;
}

/// Declares a knob type whose values are a few words.
macro_rules! choice {
    ($(#[$meta:meta])* $name:ident { $($variant:ident),+ }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames)]
        #[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
        pub enum $name { $($variant),+ }

        impl KnobValue for $name {
            fn parse(text: &str) -> Option<Self> {
                text.replace('_', "-").parse().ok()
            }

            fn accepts() -> String {
                Self::VARIANTS.join(", ")
            }
        }
    };
}

choice!(Profile { None, Synthesized, Measured, Wrong, External });
choice!(Matching { Erased, Assignable, Exact, DelegateType, Flow });
choice!(InlinePolicy { None, Default, Extended, Replay, Random });
choice!(Trust { None, Outermost, All });
choice!(Switch { Auto, True, False });
choice!(Mode { Aot, Interp, Tiered });
choice!(RareGcStruct { Off, AsDescribed, AsShipped });

impl KnobValue for bool {
    fn parse(text: &str) -> Option<Self> {
        text.to_ascii_lowercase().parse().ok()
    }

    fn accepts() -> String {
        "true, false".into()
    }
}

/// The name of a file, or nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileName(String);

impl FileName {
    pub fn get(&self) -> Option<&Path> {
        (!self.0.is_empty()).then(|| self.0.as_ref())
    }
}

impl fmt::Display for FileName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl KnobValue for FileName {
    fn parse(text: &str) -> Option<Self> {
        Some(Self(text.into()))
    }

    fn accepts() -> String {
        "a path".into()
    }
}

/// Any one line of text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Text(pub String);

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl KnobValue for Text {
    fn parse(text: &str) -> Option<Self> {
        (!text.contains(char::is_control)).then(|| Self(text.into()))
    }

    fn accepts() -> String {
        "one line of text".into()
    }
}

/// A whole number from `MIN` to `MAX`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounded<const MIN: u32, const MAX: u32>(u32);

impl<const MIN: u32, const MAX: u32> Bounded<MIN, MAX> {
    pub fn get(self) -> u32 {
        self.0
    }
}

impl<const MIN: u32, const MAX: u32> fmt::Display for Bounded<MIN, MAX> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl<const MIN: u32, const MAX: u32> KnobValue for Bounded<MIN, MAX> {
    fn parse(text: &str) -> Option<Self> {
        text.parse().ok().filter(|number| (MIN..=MAX).contains(number)).map(Self)
    }

    fn accepts() -> String {
        if MAX == u32::MAX { format!("{MIN} and up") } else { format!("{MIN} to {MAX}") }
    }
}

/// A real number from `MIN` to `MAX`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Real<const MIN: i32, const MAX: i32>(f64);

impl<const MIN: i32, const MAX: i32> Real<MIN, MAX> {
    pub fn get(self) -> f64 {
        self.0
    }
}

impl<const MIN: i32, const MAX: i32> fmt::Display for Real<MIN, MAX> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl<const MIN: i32, const MAX: i32> KnobValue for Real<MIN, MAX> {
    fn parse(text: &str) -> Option<Self> {
        let number = text.parse().ok().filter(|number| (f64::from(MIN)..=f64::from(MAX)).contains(number))?;
        // Adding zero turns -0 into 0, so that equal values have one spelling.
        Some(Self(number + 0.0))
    }

    fn accepts() -> String {
        format!("a real number from {MIN} to {MAX}")
    }
}

/// A limit on some count.
pub type Limit = Bounded<0, { u32::MAX }>;

/// How often something runs.
pub type Runs = Real<0, 1_000_000_000>;

/// How often something repeats.
pub type Trips = Real<1, 1_000_000>;

/// What an observation adds to an inline candidate's benefit multiplier. A negative one is a penalty.
pub type Weight = Real<-1000, 1000>;

/// What replaces or scales the benefit multiplier.
pub type Factor = Real<0, 1000>;

/// How a site's likelihood is shared among its candidates.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LikelihoodSplit {
    Uniform,
    Ranked,
    Weighted,
    /// Percentages by rank. Candidates past the end of the list get none.
    Shares(Vec<u8>),
}

impl fmt::Display for LikelihoodSplit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Uniform => f.pad("uniform"),
            Self::Ranked => f.pad("ranked"),
            Self::Weighted => f.pad("weighted"),
            Self::Shares(shares) => f.pad(&shares.iter().map(u8::to_string).collect::<Vec<_>>().join("/")),
        }
    }
}

impl KnobValue for LikelihoodSplit {
    fn parse(text: &str) -> Option<Self> {
        match text.to_ascii_lowercase().as_str() {
            "uniform" => Some(Self::Uniform),
            "ranked" => Some(Self::Ranked),
            "weighted" => Some(Self::Weighted),
            shares => {
                let shares: Vec<u8> =
                    shares.split('/').map(|share| share.trim().parse().ok()).collect::<Option<_>>()?;
                let total: u64 = shares.iter().copied().map(u64::from).sum();
                (1..=100).contains(&total).then_some(Self::Shares(shares))
            }
        }
    }

    fn accepts() -> String {
        "uniform, ranked, weighted, or percentages such as 70/20/10 that add up to at most 100".into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_reals_have_one_spelling() {
        let spelled = |text| Weight::parse(text).unwrap().to_string();
        assert_eq!(["3.0", "+1.50", "-0", "25e-2", "-2"].map(spelled), ["3", "1.5", "0", "0.25", "-2"]);
    }

    #[test]
    fn reals_are_finite_and_in_range() {
        assert_eq!(["NaN", "inf", "-0.1", "1000.5", "1,5", ""].map(Factor::parse), [None; 6]);
    }
}
