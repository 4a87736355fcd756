//! The plot of one figure along a history.

use itertools::Itertools;
use pgolab_model::history::{Point, State};
use pgolab_stats::Ratio;
use serde::Serialize;

use super::report::describe_point;
use crate::format::percent;
use crate::scale::{Scale, Tick};

/// The edges of the plotting area, which templates/history.html surrounds.
const HORIZONTAL: (f64, f64) = (62.0, 486.0);
const VERTICAL: (f64, f64) = (150.0, 10.0);

#[derive(Serialize)]
pub(super) struct Plot {
    title: String,
    ticks: Vec<Tick>,
    marks: Vec<Mark>,
    /// The points that are broken, or at which the benchmark fails.
    gaps: Vec<Mark>,
    /// The names of the first and the last point.
    ends: [String; 2],
}

#[derive(Serialize)]
struct Mark {
    x: f64,
    /// The estimate and its bounds.
    y: [f64; 3],
    title: String,
    step: Option<StepLink>,
}

/// The step that ends at a point.
#[derive(Clone, Copy, Serialize)]
pub(super) struct StepLink {
    /// Its place in the page's list.
    pub number: usize,
    pub is_worse: bool,
}

/// A measured point: its place in the history, and its ratio to the anchor if it has one.
pub(super) struct Value {
    pub point: usize,
    pub ratio: Option<Ratio>,
    pub step: Option<StepLink>,
}

impl Plot {
    pub fn new(title: &str, points: &[Point], values: &[Value]) -> Self {
        // A span of a few percent at least keeps noise from looking like a change.
        let bounds = values.iter().filter_map(|value| value.ratio).flat_map(|ratio| [ratio.low, ratio.high]);
        let scale = Scale::new(bounds.chain([0.98, 1.02]), VERTICAL);
        let mark = |value: &Value| {
            let share = value.point as f64 / (points.len() - 1).max(1) as f64;
            let Ratio { estimate, low, high } = value.ratio.unwrap_or(Ratio::ONE);
            let figure = value.ratio.map_or("no figure".into(), |ratio| percent(ratio.estimate, 1));
            Mark {
                x: (HORIZONTAL.0 + share * (HORIZONTAL.1 - HORIZONTAL.0)).round(),
                y: [estimate, low, high].map(|ratio| scale.place(ratio)),
                title: format!("{figure}: {}", describe_point(&points[value.point])),
                step: value.step,
            }
        };
        let broken = points.iter().positions(|point| matches!(point.state, State::Broken(_)));
        let broken = broken.map(|point| mark(&Value { point, ratio: None, step: None }));
        let (measured, failed): (Vec<_>, Vec<_>) = values.iter().partition(|value| value.ratio.is_some());
        Self {
            title: title.into(),
            ticks: scale.ticks(),
            marks: measured.into_iter().map(mark).collect(),
            gaps: failed.into_iter().map(mark).chain(broken).collect(),
            ends: [&points[0], &points[points.len() - 1]].map(|point| point.name.clone()),
        }
    }
}
