//! Translates a method's IL to IR.
//!
//! Only blocks that can be reached are read, and operations fold as they are built. Locals start as stack slots, which
//! the passes promote. An instruction that cannot be compiled becomes a trap, so the rest of its method still works.

mod arithmetic;
mod arrays;
mod calls;
mod emit;
mod finalizers;
mod flow;
mod handlers;
mod instructions;
mod intrinsics;
mod lifetimes;
mod objects;
mod operand;
mod refusals;
mod stubs;
mod synchronized;
mod typed_references;
mod variables;

use pgoc_analysis::Feature;
use pgoc_ir::{Block, Body, Handler, Imported, Op, Place, Position, Site};
use pgoc_types::il::MethodIl;
use pgoc_types::{Method, MethodKind, Scope, Stub, Type, Universe};

use self::flow::Flow;
use self::lifetimes::Anchors;
use self::operand::Operand;
use self::variables::Variable;
use crate::bodies::Bodies;
use crate::convention;

#[derive(Debug, thiserror::Error)]
enum ImportError {
    #[error(transparent)]
    Load(#[from] pgoc_types::Error),
    #[error("its IL is not valid: {0}")]
    Invalid(&'static str),
    #[error("{method} needs {feature}, which pgoc does not support")]
    Unsupported { method: Method, feature: Feature },
    #[error("{0}, which pgoc does not support")]
    Unimplemented(String),
}

type Result<T, E = ImportError> = std::result::Result<T, E>;

struct Importer<'a> {
    bodies: &'a Bodies,
    /// How many more levels of calls may be evaluated to see if they are constants.
    evaluation_depth: u32,
    universe: Universe,
    /// The method whose IL is read. For a filter, the one that it belongs to.
    method: Method,
    scope: Scope,
    il: Option<&'static MethodIl>,

    body: Body,
    /// Where operations are being added.
    block: Block,
    /// Where their exceptions go.
    handler: Option<Handler>,
    /// What calls made now should say about themselves.
    site: Site,

    stack: Vec<Operand>,
    arguments: Vec<Variable>,
    locals: Vec<Variable>,
    anchors: Anchors,
    /// Where the result goes, if it is too large for registers.
    result_place: Option<Place>,
    /// The type of a `constrained.` prefix that awaits its instruction.
    constraint: Option<Type>,
    /// The instruction has a `readonly.` prefix.
    is_read_only: bool,
    flow: Flow,
}

pub fn import(bodies: &Bodies, method: Method, evaluation_depth: u32) -> Imported {
    let signature = convention::lowered(method);
    let (parameters, results) = signature.clone().unwrap_or_default();
    let has_object = match method.kind() {
        MethodKind::Defined { owner, .. } => !method.is_static() && !owner.is_value_type(),
        kind => matches!(kind, MethodKind::Stub(Stub::Unboxing(_) | Stub::Specialized(..))),
    };
    let empty = || Body::new(&parameters, &results, has_object);
    let subject = match method.kind() {
        MethodKind::Stub(Stub::Filter(subject, _) | Stub::Specialized(subject, _)) => subject,
        _ => method,
    };
    let mut importer = Importer {
        bodies,
        evaluation_depth,
        universe: method.universe(),
        method: subject,
        scope: subject.scope(),
        il: None,
        body: empty(),
        block: Body::ENTRY,
        handler: None,
        site: Site::default(),
        stack: Vec::new(),
        arguments: Vec::new(),
        locals: Vec::new(),
        anchors: Anchors::default(),
        result_place: None,
        constraint: None,
        is_read_only: false,
        flow: Flow::default(),
    };
    importer.body.current_position = Some(Position::default());
    if let Err(error) = signature.map_err(ImportError::from).and_then(|_| importer.whole(method)) {
        (importer.body, importer.block, importer.handler) = (empty(), Body::ENTRY, None);
        importer.trap(&error);
    }
    importer.body.current_position = None;
    Imported { body: importer.body, il_bytes: importer.flow.il_bytes, is_reached: importer.flow.is_reached.into() }
}

fn without_il(method: Method) -> ImportError {
    let Some((library, _)) = method.implementation().and_then(|it| it.import()) else {
        return ImportError::Unimplemented("it is CoreCLR's own code".into());
    };
    ImportError::Unimplemented(match method.universe().deployment().package_of_native_library(library) {
        Some(package) => format!("it is native code in {library}, a native library of the package {package}"),
        None => "it is native code".into(),
    })
}

impl Importer<'_> {
    fn whole(&mut self, method: Method) -> Result<()> {
        if let MethodKind::Stub(Stub::Filter(_, clause)) = method.kind() {
            self.il = self.method.il()?;
            return self.filter(clause as usize);
        }
        let mut arguments = self.incoming_arguments()?;
        match method.kind() {
            MethodKind::Stub(Stub::Specialized(_, ty)) => arguments[1] = self.type_object(ty),
            MethodKind::Stub(stub) => return self.stub(stub, arguments),
            _ => {}
        }
        let method = self.method;
        if let Some(result) = self.built_in(method, &arguments)? {
            return self.finish(result);
        }
        self.il = Some(method.il()?.ok_or_else(|| without_il(method))?);
        self.declare_variables(arguments)?;
        self.declare_anchors();
        self.initialize_on_entry();
        if self.is_synchronized() { self.synchronized_body() } else { self.blocks_from(0) }
    }

    fn trap(&mut self, error: &ImportError) {
        self.emit(Op::Trap(error.to_string().into()), None);
        self.end(pgoc_ir::Terminator::Unreachable);
    }

    fn il(&self) -> &'static MethodIl {
        self.il.expect("only methods with IL have instructions")
    }
}
