//! The flame graph: a box for each path of calls, as wide as the head's time under it, with callees below callers.

use anyhow::Result;
use itertools::Itertools;
use minijinja::context;
use pgolab_model::Stack;
use serde::Serialize;

use super::cells::{Hotspots, Time, source_method};
use crate::format::percent;
use crate::templates::render;

/// In pixels, as templates/flame-graph.svg has them.
const WIDTH: f64 = 1180.0;
const CHARACTER_WIDTH: f64 = 6.7;
const NARROWEST: f64 = 1.5;

/// Deeper frames are left out, which bounds the graph of a deep recursion.
const MOST_LEVELS: usize = 64;

/// A change of this share of the base's time, or more, gets the strongest colour.
const STRONGEST_CHANGE: f64 = 0.1;

#[derive(Serialize)]
struct Bar {
    level: usize,
    x: f64,
    width: f64,
    label: String,
    title: String,
    colour: String,
}

impl Hotspots<'_> {
    pub fn flame_graph(&self) -> Result<String> {
        let times = self.times(paths);
        let inlined = self.times(|stack| {
            paths(stack).into_iter().zip(stack).filter(|(_, frame)| frame.is_inlined).map(|(path, _)| path).collect()
        });
        // Paths are in order, so each follows its caller. This holds where the next box of each level starts.
        let (mut starts, mut bars) = (vec![0.0], Vec::new());
        for (path, &time) in &times {
            let (level, width) = (path.len() - 1, WIDTH * time.head / self.head().time.estimate);
            let x = starts[level];
            starts.truncate(level);
            starts.extend([x + width, x]);
            if width >= NARROWEST {
                let is_inlined = inlined.get(path).is_some_and(|own| own.head > time.head / 2.0);
                let (title, colour) = self.appearance(path[level], time, is_inlined);
                let [x, width] = [x, width].map(|pixels: f64| (pixels * 10.0).round() / 10.0);
                bars.push(Bar { level, x, width, label: label(path[level], width), title, colour });
            }
        }
        let legend = match self.is_difference() {
            true => {
                "Widths are the head's. Red takes longer than in the base, and blue less. Point at a box for its figures."
            }
            false => "Orange is a compiled method, and green an inlined one. Point at a box for its figures.",
        };
        let title = format!("{}: {}", self.benchmark, self.cells.iter().rev().map(|cell| cell.name).join(" against "));
        let levels = bars.iter().map(|bar| bar.level + 1).max().unwrap_or(0);
        render("flame-graph.svg", context! { title, legend, levels, bars })
    }

    /// The text and the colour of a box.
    fn appearance(&self, method: &str, time: Time, is_inlined: bool) -> (String, String) {
        let name = format!("{method}{}", if is_inlined { " (inlined)" } else { "" });
        if !self.is_difference() {
            return (
                format!("{name}: {:.1}%", time.head * 100.0),
                if is_inlined { "#a8dcc8" } else { "#f6c877" }.into(),
            );
        }
        let title = format!("{name}: {} of the base's time", percent(1.0 + time.change(), 1));
        let strength = (time.change().abs() / STRONGEST_CHANGE).min(1.0);
        let colour = match time.change().abs() > time.margin {
            true => format!("hsl({},75%,{:.0}%)", if time.change() > 0.0 { 8 } else { 208 }, 90.0 - 25.0 * strength),
            false => "#e4e4e4".into(),
        };
        (title, colour)
    }
}

/// The path to each of a stack's frames.
fn paths(stack: &Stack) -> Vec<Vec<&str>> {
    let names = stack.iter().take(MOST_LEVELS).map(|frame| source_method(&frame.method)).collect_vec();
    (1..=names.len()).map(|length| names[..length].into()).collect()
}

/// The type and the method, without their namespace, type arguments and signature, cut to fit.
fn label(method: &str, width: f64) -> String {
    let mut depth = 0;
    let is_outside_brackets = |&character: &char| {
        depth += i32::from(character == '[');
        let is_outside = depth == 0;
        depth -= i32::from(character == ']');
        is_outside
    };
    let plain: String = method.chars().filter(is_outside_brackets).take_while(|&it| it != '(').collect();
    let namespace = plain.split(':').next().and_then(|owner| owner.rfind('.')).map_or(0, |dot| dot + 1);
    let short = if plain.is_empty() { method } else { &plain[namespace..] };
    let room = ((width - 4.0) / CHARACTER_WIDTH) as usize;
    match short.chars().count() {
        length if length <= room => short.into(),
        _ if room < 3 => String::new(),
        _ => short.chars().take(room - 1).chain(['…']).collect(),
    }
}
