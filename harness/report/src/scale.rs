//! Places ratios along an axis of a plot.

use serde::Serialize;

use crate::format::percent;

pub(crate) struct Scale {
    ratios: (f64, f64),
    pixels: (f64, f64),
}

#[derive(Serialize)]
pub(crate) struct Tick {
    at: f64,
    label: String,
}

impl Scale {
    /// Spans `ratios` and 1, with some room at each end.
    pub fn new(ratios: impl IntoIterator<Item = f64>, pixels: (f64, f64)) -> Self {
        let (least, most) = ratios.into_iter().fold((1f64, 1f64), |(least, most), it| (least.min(it), most.max(it)));
        let room = ((most - least) * 0.06).max(0.0001);
        Self { ratios: (least - room, most + room), pixels }
    }

    /// To a tenth of a pixel, which keeps the page small.
    pub fn place(&self, ratio: f64) -> f64 {
        let share = (ratio - self.ratios.0) / (self.ratios.1 - self.ratios.0);
        ((self.pixels.0 + share * (self.pixels.1 - self.pixels.0)) * 10.0).round() / 10.0
    }

    /// At round changes, one of which is none.
    pub fn ticks(&self) -> Vec<Tick> {
        let least_step = (self.ratios.1 - self.ratios.0) / 7.0;
        let power = 10f64.powf(least_step.log10().floor());
        let step =
            [1.0, 2.0, 5.0].map(|it| it * power).into_iter().find(|&it| it >= least_step).unwrap_or(10.0 * power);
        let decimals = (-(step * 100.0).log10() - 1e-9).ceil().max(0.0) as usize;
        let steps = ((self.ratios.0 - 1.0) / step).ceil() as i64..=((self.ratios.1 - 1.0) / step).floor() as i64;
        let tick = |steps| {
            let ratio = 1.0 + steps as f64 * step;
            Tick { at: self.place(ratio), label: if steps == 0 { "0".into() } else { percent(ratio, decimals) } }
        };
        steps.map(tick).collect()
    }
}

/// For ratios that differ many times over.
pub(crate) struct LogScale(Scale);

impl LogScale {
    pub fn new(ratios: impl IntoIterator<Item = f64>, pixels: (f64, f64)) -> Self {
        Self(Scale::new(ratios.into_iter().map(|ratio| 1.0 + ratio.log10()), pixels))
    }

    pub fn place(&self, ratio: f64) -> f64 {
        self.0.place(1.0 + ratio.log10())
    }

    /// At 1, 2 and 5 times each power of ten.
    pub fn ticks(&self) -> Vec<Tick> {
        let span = self.0.ratios.0 - 1.0..=self.0.ratios.1 - 1.0;
        let powers = span.start().floor() as i32..=span.end().floor() as i32;
        let round = powers.flat_map(|power| [1, 2, 5].map(|digit| (f64::from(digit) * 10f64.powi(power), power)));
        let tick = |(ratio, power): (f64, i32)| {
            let decimals = (-power).max(0) as usize;
            Tick { at: self.place(ratio), label: format!("{ratio:.decimals$}×") }
        };
        round.filter(|(ratio, _)| span.contains(&ratio.log10())).map(tick).collect()
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn ticks_are_round_and_include_no_change() {
        let labels =
            |ratios: &[f64]| Scale::new(ratios.to_vec(), (0.0, 1.0)).ticks().iter().map(|it| &it.label).join(" ");
        assert_eq!(labels(&[0.8, 1.03]), "-20% -15% -10% -5% 0");
        assert_eq!(labels(&[1.009]), "0 +0.2% +0.4% +0.6% +0.8%");
        assert!(labels(&[]).contains("-0.005% 0 +0.005%"));
        let logarithmic = LogScale::new([0.45, 30.0], (0.0, 1.0)).ticks();
        assert_eq!(logarithmic.iter().map(|it| &it.label).join(" "), "0.5× 1× 2× 5× 10× 20×");
    }
}
