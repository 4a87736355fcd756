//! Judges calls to real C#, in `Callees.cs`. One executable holds all the tests, so that Roslyn runs once.

mod decisions;
mod fixture;
mod knobs;
mod observations;
mod xml;
