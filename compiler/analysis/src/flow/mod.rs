//! Whole-program flow of classes and delegate targets, in the manner of 0-CFA.
//!
//! Each parameter, local, result and field has a set of *objects*: classes, and delegates by their entry point. Array
//! elements and other memory behind a reference have one set for each type. A set that grows large *saturates*, and
//! then says no more than the declared type does.
//!
//! The result only ever chooses guesses, which guards check. So it need not be sound, and ignores what array
//! covariance and `Unsafe` can do.

mod calls;
mod graph;
mod query;
mod reader;

use cranelift_entity::PrimaryMap;
use pgoc_types::{Method, Type};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use self::graph::{Graph, Node, NodeData};
use crate::{CallPoint, Survey};

/// What stands for all the objects of one kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Object {
    class: Type,
    /// For a delegate.
    entry: Option<Method>,
}

/// What a call passes, `this` first. An argument that cannot hold an object has no node.
type Arguments = SmallVec<[Option<Node>; 4]>;

pub(crate) struct Flow {
    nodes: PrimaryMap<Node, NodeData>,
    parameters: FxHashMap<(Method, u32), Node>,
    calls: FxHashMap<CallPoint, RecordedCall>,
}

struct RecordedCall {
    arguments: Arguments,
    /// Then the first argument is a delegate, and not what its target receives.
    is_invoke: bool,
}

impl Flow {
    pub fn solve(survey: &Survey) -> Self {
        let mut graph = Graph::new(&survey.reach);
        for (&method, summary) in &survey.summaries {
            reader::read(&mut graph, method, summary);
        }
        graph.solve()
    }
}
