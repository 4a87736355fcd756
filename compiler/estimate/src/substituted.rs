//! The estimators that keep the synthesized frequencies, and put other likelihoods in the place of its own.

use std::sync::Arc;

use pgoc_ir::Body;
use pgoc_types::Method;

use crate::estimator::{Estimator, Temperature};
use crate::external::Likelihoods;
use crate::synthesized::Synthesized;
use crate::{Candidate, Context, IndirectSite};

pub(crate) enum Substitute {
    /// The lowest rank gets the likelihood of the highest, and so on.
    Wrong,
    External(Likelihoods),
}

pub(crate) struct Substituted<'a> {
    pub synthesized: Synthesized<'a>,
    pub substitute: Substitute,
}

impl Estimator for Substituted<'_> {
    fn temperature(&self, root: Method, body: &Body) -> Temperature {
        self.synthesized.temperature(root, body)
    }

    fn weigh_branches(&self, context: Context<'_>, body: &mut Body) {
        self.synthesized.weigh_branches(context, body);
    }

    fn frequency(&self, site: IndirectSite<'_>) -> f64 {
        self.synthesized.frequency(site)
    }

    fn targets(&self, site: IndirectSite<'_>) -> Arc<[Candidate]> {
        match &self.substitute {
            Substitute::Wrong => {
                let right = self.synthesized.targets(site);
                right
                    .iter()
                    .zip(right.iter().rev())
                    .map(|(&own, other)| Candidate { likelihood: other.likelihood, ..own })
                    .collect()
            }
            Substitute::External(likelihoods) => likelihoods.at(site.context.path[0]),
        }
    }
}
