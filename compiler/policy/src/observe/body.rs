//! What a callee's IL shows whatever the site. It is read once, with its tokens resolved, and then shared.

use pgoc_types::il::{Arithmetic, Comparison, Element, Instruction, MethodIl, Op, Relation};
use pgoc_types::{Method, Repr, Scope, Type};

use super::intrinsics::Intrinsic;
use super::size;
use crate::Observations;

pub(crate) struct Body {
    /// One for each instruction.
    pub(super) steps: Vec<Step>,
    /// Estimated machine code, in tenths of a byte.
    pub(super) size: i32,
    pub(super) has_simd: bool,
    pub(super) returns_array: bool,
    loads_and_stores: u32,
    blocks: u32,
    backward_jumps: u32,
    throws: u32,
    foldable_boxes: u32,
    looks_like_wrapper: bool,
    never_returns: bool,
    has_gc_struct_local: bool,
    has_gc_struct_temporary: bool,
}

/// An instruction, reduced to what the scan tells apart.
#[derive(Clone, Copy, Debug)]
pub(super) enum Step {
    Constant,
    Argument(u16),
    ArgumentAddress(u16),
    ArrayLength,
    Duplicate,
    /// A prefix, or half of a `stloc.N; ldloc.N` pair.
    Transparent,
    Unary,
    Binary,
    Divide,
    Compare,
    Cast,
    Unbox,
    Dereference,
    Field,
    Index,
    NewArray,
    Call(Option<Intrinsic>),
    BranchIf,
    BranchCompare,
    Switch,
    Other,
}

impl Body {
    pub fn read(method: Method, il: &MethodIl) -> Self {
        let (scope, code, signature) = (method.scope(), &il.instructions[..], method.signature());
        let count = |test: fn(&Instruction) -> bool| code.iter().filter(|it| test(it)).count() as u32;
        let is_call = |op: &Op| matches!(op, Op::Call(_) | Op::CallVirtual(_));
        Self {
            steps: (0..code.len()).map(|position| step(code, position, scope)).collect(),
            size: size::of_body(method, il),
            has_simd: signature.parameters.iter().chain(&il.locals).chain([&signature.result]).any(|&ty| is_simd(ty)),
            returns_array: signature.result.is_array(),
            loads_and_stores: count(|it| is_load_or_store(&it.op)),
            blocks: count_blocks(il),
            backward_jumps: count(is_backward_jump),
            throws: count(|it| it.op == Op::Throw),
            foldable_boxes: (0..code.len()).filter(|&position| starts_foldable_box(&code[position..])).count() as u32,
            looks_like_wrapper: code.windows(2).any(|pair| is_call(&pair[0].op) && pair[1].op == Op::Return),
            never_returns: count(|it| it.op == Op::Return) == 0,
            has_gc_struct_local: il.locals.iter().any(|&ty| is_gc_struct(ty)),
            has_gc_struct_temporary: code.iter().any(|it| constructs_gc_struct(&it.op, scope)),
        }
    }

    pub(super) fn note_shape(&self, seen: &mut Observations) {
        let instructions = self.steps.len() as u32;
        let others = instructions - self.loads_and_stores;
        seen.instructions = instructions;
        seen.loads_and_stores = self.loads_and_stores;
        seen.is_mostly_loads_and_stores = others < 4 || others * 10 < instructions;
        seen.blocks = self.blocks;
        seen.backward_jumps = self.backward_jumps;
        seen.throws = self.throws;
        seen.foldable_boxes = self.foldable_boxes;
        seen.looks_like_wrapper = self.looks_like_wrapper;
        seen.never_returns = self.never_returns;
        seen.never_returns_known = true;
        seen.has_gc_struct_local = self.has_gc_struct_local;
        seen.has_gc_struct_temporary = self.has_gc_struct_temporary;
    }
}

fn step(code: &[Instruction], position: usize, scope: Scope) -> Step {
    use Arithmetic::{Divide, DivideUnsigned, Remainder, RemainderUnsigned};
    let reloads_at = |store: usize| match code.get(store..store + 2) {
        Some([Instruction { op: Op::StoreLocal(stored @ 0..=3), .. }, next]) => next.op == Op::LoadLocal(*stored),
        _ => false,
    };
    match code[position].op {
        Op::Null | Op::Int32(_) | Op::Int64(_) | Op::Float32(_) | Op::Float64(_) => Step::Constant,
        Op::String(_) | Op::LoadToken(_) | Op::SizeOf(_) => Step::Constant,
        Op::LoadArgument(index) => Step::Argument(index),
        Op::ArgumentAddress(index) => Step::ArgumentAddress(index),
        Op::LoadLength => Step::ArrayLength,
        Op::Duplicate => Step::Duplicate,
        Op::Constrained(_) | Op::Readonly | Op::Volatile => Step::Transparent,
        Op::StoreLocal(_) if reloads_at(position) => Step::Transparent,
        Op::LoadLocal(_) if position > 0 && reloads_at(position - 1) => Step::Transparent,
        Op::Convert(_) | Op::ConvertChecked { .. } | Op::UnsignedToFloat | Op::Negate | Op::Not => Step::Unary,
        Op::Arithmetic(Divide | DivideUnsigned | Remainder | RemainderUnsigned) => Step::Divide,
        Op::Arithmetic(_) | Op::Checked { .. } => Step::Binary,
        Op::Compare(_) => Step::Compare,
        Op::Cast(_) | Op::IsInstance(_) => Step::Cast,
        Op::Unbox(_) | Op::UnboxAny(_) => Step::Unbox,
        Op::LoadIndirect(_) => Step::Dereference,
        Op::LoadField(_) | Op::FieldAddress(_) | Op::StoreField(_) => Step::Field,
        Op::LoadElement(_) | Op::ElementAddress(_) | Op::StoreElement(_) => Step::Index,
        Op::NewArray(_) => Step::NewArray,
        // A token that does not resolve is the importer's to report, and only if it can run.
        Op::Call(token) | Op::CallVirtual(token) => Step::Call(scope.method(token).ok().and_then(Intrinsic::of)),
        Op::BranchIf(..) => Step::BranchIf,
        Op::BranchCompare(..) => Step::BranchCompare,
        Op::Switch(_) => Step::Switch,
        _ => Step::Other,
    }
}

fn is_load_or_store(op: &Op) -> bool {
    use Op::*;
    match op {
        LoadArgument(_) | ArgumentAddress(_) | StoreArgument(_) | LoadLocal(_) | LocalAddress(_) | StoreLocal(_) => {
            true
        }
        Null | Int32(_) | Int64(_) | Float32(_) | Float64(_) | Pop => true,
        LoadField(_) | FieldAddress(_) | StoreField(_) | LoadStatic(_) | StaticAddress(_) | StoreStatic(_) => true,
        LoadElement(_) | ElementAddress(_) | StoreElement(_) | StoreIndirect(_) => true,
        // RyuJIT counts `stobj`, but not `ldobj`.
        LoadIndirect(element) => !matches!(element, Element::Typed(_)),
        _ => false,
    }
}

fn is_backward_jump(instruction: &Instruction) -> bool {
    !matches!(instruction.op, Op::Switch(_)) && instruction.op.targets().iter().any(|&to| to <= instruction.offset)
}

fn count_blocks(il: &MethodIl) -> u32 {
    let code = &il.instructions;
    let targets = code.iter().flat_map(|instruction| instruction.op.targets()).copied();
    let followers = code.windows(2).filter(|pair| pair[0].op.ends_block()).map(|pair| pair[1].offset);
    let regions = il.clauses.iter().flat_map(|clause| [clause.protected.start, clause.handler.start]);
    let mut starts: Vec<_> = targets.chain(followers).chain(regions).chain([0]).collect();
    starts.sort_unstable();
    starts.dedup();
    starts.len() as u32
}

/// Whether the code starts with a box that need not be allocated, as in `(int)(object)x` or `x is IDisposable`.
fn starts_foldable_box(code: &[Instruction]) -> bool {
    const IS_NOT_NULL: Op = Op::Compare(Comparison { relation: Relation::Greater, unsigned: true });
    let op = |position: usize| code.get(position).map(|instruction| &instruction.op);
    let consumes = |position| matches!(op(position), Some(Op::UnboxAny(_) | Op::BranchIf(..)));
    let is_type_test = matches!(op(1), Some(Op::IsInstance(_)));
    matches!(op(0), Some(Op::Box(_)))
        && (consumes(1) || is_type_test && (consumes(2) || op(2) == Some(&Op::Null) && op(3) == Some(&IS_NOT_NULL)))
}

fn constructs_gc_struct(op: &Op, scope: Scope) -> bool {
    let Op::NewObject(token) = *op else { return false };
    scope.method(token).is_ok_and(|constructor| is_gc_struct(constructor.owner()))
}

fn is_gc_struct(ty: Type) -> bool {
    ty.repr() == Repr::Struct && ty.layout().is_ok_and(|layout| layout.has_gc_pointers())
}

fn is_simd(ty: Type) -> bool {
    const NUMERICS: [&str; 6] = ["Vector2", "Vector3", "Vector4", "Vector`1", "Quaternion", "Plane"];
    const HARDWARE: [&str; 4] = ["Vector64`1", "Vector128`1", "Vector256`1", "Vector512`1"];
    ty.definition().is_some_and(|definition| {
        let name = definition.name();
        (NUMERICS.contains(&name) && definition.is_core("System.Numerics", name))
            || (HARDWARE.contains(&name) && definition.is_core("System.Runtime.Intrinsics", name))
    })
}
