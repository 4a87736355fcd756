//! Measures a history: each due point against the anchor, then the points within each step, and then each step afresh.

mod line;
mod run;
mod setup;
#[cfg(test)]
mod tests;

pub use line::commits_to_cover;
pub use setup::Request;
