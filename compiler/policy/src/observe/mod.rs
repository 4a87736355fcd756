//! Fills in the observations. Nothing here reads a knob, or decides anything.
//!
//! There are three rounds, each dearer than the last, and a call that is refused in one is spared the rest:
//! [`header`] for every legal call, [`body`] for every candidate, and [`call`] for those that must be weighed.

mod body;
mod intrinsics;
mod scan;
mod signature;
mod size;

pub(crate) use body::Body;
use pgoc_types::il::MethodIl;
pub(crate) use scan::Precision;

use crate::{CallSite, Frequency, Observations};

pub(crate) fn header(site: &CallSite, il: &MethodIl, is_forced: bool, seen: &mut Observations) {
    seen.code_size = il.size;
    seen.depth = site.depth;
    seen.is_forced = is_forced;
    seen.is_forced_known = true;
    seen.is_in_throw_block = site.is_in_throw_block;
}

pub(crate) fn body(body: &Body, site: &CallSite, precision: Precision, seen: &mut Observations) {
    body.note_shape(seen);
    scan::run(body, &site.arguments, precision, seen);
    // RyuJIT presets these, and corrects them only for a candidate that it weighs. The preset shows in its dumps, and
    // frees small callees from the extended policy's block limit.
    seen.has_profile = true;
    seen.profile_frequency = 1.0;
}

pub(crate) fn call(body: &Body, site: &CallSite, seen: &mut Observations) {
    signature::note_callee(site.callee, seen);
    signature::note_arguments(site, seen);
    signature::note_generics(site, seen);
    seen.has_simd = body.has_simd;
    seen.callee_size = body.size;
    seen.call_size = size::of_call(site.callee);

    seen.frequency = frequency(site);
    seen.is_in_try = site.is_in_try;
    seen.is_in_loop = site.is_in_loop;
    seen.is_in_no_return_region = site.is_in_throw_block;
    seen.has_profile = site.profile_frequency.is_some();
    seen.profile_frequency = site.profile_frequency.unwrap_or(0.0);
}

fn frequency(site: &CallSite) -> Frequency {
    if site.is_in_loop && site.callee != site.caller {
        Frequency::Loop
    } else if let Some(frequency) = site.profile_frequency {
        if frequency > 0.0 { Frequency::Warm } else { Frequency::Rare }
    } else if site.is_rarely_run || site.callee.name() == ".cctor" {
        Frequency::Rare
    } else {
        Frequency::Boring
    }
}
