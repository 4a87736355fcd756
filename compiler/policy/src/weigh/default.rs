//! RyuJIT's `DefaultPolicy`, which it uses ahead of time unless asked for speed. A profile reaches it only as the
//! site's frequency class.

use pgoc_contract::Knobs;

use super::{Heuristic, Multiplier};
use crate::Observations;
use crate::observe::Precision;

pub(crate) struct DefaultPolicy<'a>(pub &'a Knobs);

impl Heuristic for DefaultPolicy<'_> {
    const PRECISION: Precision = Precision::Coarse;

    fn max_il_size(&self, _site_has_profile: bool) -> u32 {
        self.0.inline_default_max_il.get()
    }

    fn multiplier(&self, seen: &Observations, _root_locals: u32) -> f64 {
        let knobs = self.0;
        let mut benefit = Multiplier::default();
        benefit.add_if(seen.is_instance_constructor, knobs.inline_weight_constructor);
        benefit.add_if(seen.is_from_promotable_struct, knobs.inline_weight_struct_method);
        benefit.add_if(seen.looks_like_wrapper, knobs.inline_weight_wrapper);
        benefit.add_if(seen.is_mostly_loads_and_stores, knobs.inline_weight_load_store);
        benefit.add_if(seen.argument_feeds_range_check > 0, knobs.inline_default_weight_range_check);
        benefit.add_if(seen.constant_argument_feeds_test > 0, knobs.inline_weight_constant_argument_test);
        benefit.add_if(seen.has_simd, knobs.inline_weight_simd);
        benefit.add_if(seen.argument_feeds_constant_test > 0, knobs.inline_weight_constant_test);
        benefit.apply_frequency(seen.frequency, knobs);
        benefit.0
    }

    fn has_too_many_blocks(&self, seen: &Observations) -> bool {
        seen.blocks > self.0.inline_default_max_blocks.get()
    }

    fn expected_il_size(&self, seen: &Observations) -> u32 {
        seen.code_size
    }
}
