//! How a sweep tells whoever is waiting what it is doing.

pub trait Progress: Sync {
    /// Starts a phase, and ends the one before. Its steps take about as long as each other.
    fn begin(&self, phase: &str, steps: usize);

    fn step(&self);

    /// Tells of a failure that the sweep goes on from.
    fn warn(&self, message: &str);

    /// Tells of something that is worth a line, and is no failure.
    fn tell(&self, _news: &str) {}

    /// Says what is going on within a phase whose steps are long, in place of what was said before.
    fn describe(&self, _activity: &str) {}
}

/// A progress that shows nothing, for work that is itself one step of something longer.
pub struct Silent;

impl Progress for Silent {
    fn begin(&self, _: &str, _: usize) {}

    fn step(&self) {}

    fn warn(&self, _: &str) {}
}
