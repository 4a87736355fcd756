//! Lowers a body to Cranelift's IR, and compiles that.

mod arithmetic;
mod calls;
mod counts;
mod frame;
mod memory;
mod objects;
mod output;
mod positions;

use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::{
    self as clif, AbiParam, BlockArg, InstBuilder, JumpTableData, StackSlotData, StackSlotKind, TrapCode, types,
};
use cranelift_codegen::isa::{self, CallConv, OwnedTargetIsa, TargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_entity::{EntitySet, SecondaryMap};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext, Variable};
use indexmap::IndexSet;
use pgoc_ir::{Block, Body, Cfg, Comparison, Edge, Fault, Handler, Kind, Op, Slot, Terminator, Value};
use pgoc_types::Method;
use rustc_hash::FxBuildHasher;

pub use self::objects::delegate_offsets;
pub use self::output::{Compiled, CompiledCall, CompiledCatcher};
use self::positions::{Positions, RETURN};
use crate::Error;
use crate::atom::Target;
use crate::dispatch::Dispatch;

const POINTER: clif::Type = types::I64;
/// It allows tail calls. With at most six arguments and one result it agrees with C's, so the runtime can call in.
const MANAGED: CallConv = CallConv::Tail;
const ARGUMENT_REGISTERS: usize = 6;
const UNREACHABLE: TrapCode = TrapCode::unwrap_user(1);

/// The target is x86-64-v2, NativeAOT's default, whatever the host is.
pub fn isa(verify: bool) -> OwnedTargetIsa {
    let mut flags = settings::builder();
    let shared = [
        ("opt_level", "speed"),
        ("enable_verifier", if verify { "true" } else { "false" }),
        ("preserve_frame_pointers", "true"),
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
    ];
    shared.into_iter().for_each(|(name, value)| flags.set(name, value).expect("Cranelift has the setting"));
    let mut target = isa::lookup_by_name("x86_64-unknown-linux-gnu").expect("Cranelift is built for x64");
    target.enable("x86-64-v2").expect("Cranelift has the preset");
    target.finish(settings::Flags::new(flags)).expect("the settings agree")
}

/// Memory that one thread reuses from method to method.
pub struct Workspace {
    context: cranelift_codegen::Context,
    builder: FunctionBuilderContext,
}

impl Default for Workspace {
    fn default() -> Self {
        Self { context: cranelift_codegen::Context::new(), builder: FunctionBuilderContext::new() }
    }
}

struct Lowering<'a, 'f> {
    method: Method,
    dispatch: &'a Dispatch,
    body: &'a Body,
    builder: FunctionBuilder<'f>,

    values: SecondaryMap<Value, Option<clif::Value>>,
    blocks: SecondaryMap<Block, Option<clif::Block>>,
    slots: SecondaryMap<Slot, Option<clif::StackSlot>>,
    /// Cranelift knows each by its position here.
    targets: IndexSet<Target, FxBuildHasher>,
    /// Likewise, as exception tags.
    handlers: Vec<&'a Handler>,
    /// The `Unwinding`, on the way from the unwinder to `Op::Caught`.
    caught: Variable,
    positions: Positions,

    /// About the block being lowered.
    handler: Option<&'a Handler>,
    is_cold: bool,
    /// The next access through this address doubles as its null check.
    unchecked: Option<Value>,
    /// Outside any `try`, all checks for one fault share a block that throws it.
    throwers: Vec<(Fault, clif::Block)>,
    /// As in [`frame::Shape`].
    needs_frame: bool,
}

fn lowered(kind: Kind) -> clif::Type {
    match kind {
        Kind::I32 => types::I32,
        Kind::I64 => types::I64,
        Kind::F32 => types::F32,
        Kind::F64 => types::F64,
    }
}

fn signature(parameters: impl Iterator<Item = clif::Type>, results: &[Kind], call_conv: CallConv) -> clif::Signature {
    let returns = results.iter().map(|&kind| AbiParam::new(lowered(kind))).collect();
    clif::Signature { params: parameters.map(AbiParam::new).collect(), returns, call_conv }
}

pub fn compile(
    isa: &dyn TargetIsa,
    workspace: &mut Workspace,
    dispatch: &Dispatch,
    method: Method,
    body: &Body,
) -> Result<Compiled, Error> {
    if let Some(stub) = frame::bare_unboxing_stub(method, body) {
        return Ok(stub);
    }
    let context = &mut workspace.context;
    context.clear();
    let parameters = body.parameters().iter().map(|&parameter| lowered(body.kind(parameter)));
    context.func.signature = signature(parameters, &body.results, MANAGED);

    let mut builder = FunctionBuilder::new(&mut context.func, &mut workspace.builder);
    let (values, blocks, slots, targets, handlers, throwers) = Default::default();
    let mut lowering = Lowering {
        method,
        dispatch,
        body,
        caught: builder.declare_var(POINTER),
        builder,
        values,
        blocks,
        slots,
        targets,
        handlers,
        positions: Positions::default(),
        handler: None,
        is_cold: false,
        unchecked: None,
        throwers,
        needs_frame: body.parameters().len() > ARGUMENT_REGISTERS
            || body.slots.values().any(|it| it.in_caller.is_some()),
    };
    if let Err(error) = lowering.whole() {
        workspace.builder = FunctionBuilderContext::new();
        return Err(error.into());
    }
    let Lowering { builder, targets, handlers, slots, positions, needs_frame, .. } = lowering;
    builder.finalize(isa.frontend_config());

    let compiled = workspace.context.compile(isa, &mut ControlPlane::default());
    compiled.map_err(|error| Error::Lowering { method, cause: format!("{:?}", error.inner) })?;
    let mut compiled = output::collect(&workspace.context, method, body, &targets, &handlers, &slots, &positions);
    let buffer = &workspace.context.compiled_code().expect("it has been compiled").buffer;
    let returns = positions.returns(buffer.get_srclocs_sorted());
    frame::trim(&mut compiled, &frame::Shape { returns, needs_frame, has_vectors: buffer.alignment > 8 });
    Ok(compiled)
}

impl<'a> Lowering<'a, '_> {
    fn whole(&mut self) -> pgoc_types::Result<()> {
        let (body, cfg) = (self.body, Cfg::new(self.body));
        // In a method that always throws, nothing is colder than anything else.
        let cold = Some(cfg.cold_blocks(body)).filter(|cold| !cold.contains(Body::ENTRY)).unwrap_or_default();
        for &block in &cfg.order {
            let lowered_block = self.new_block(cold.contains(block));
            self.blocks[block] = Some(lowered_block);
            for &parameter in &body.blocks[block].parameters {
                self.values[parameter] =
                    Some(self.builder.append_block_param(lowered_block, lowered(body.kind(parameter))));
            }
        }
        let tested_by_branch = branch_only_type_tests(body, &cfg);
        for &block in &cfg.order {
            (self.handler, self.is_cold) = (cfg.handler(body, block), cold.contains(block));
            self.builder.switch_to_block(self.block(block));
            let tail_call = body.tail_call(block).filter(|_| self.handler.is_none());
            let operations = &body.blocks[block].operations;
            let operations = &operations[..operations.len() - usize::from(tail_call.is_some())];
            for (position, &value) in operations.iter().enumerate().filter(|&(_, &it)| !tested_by_branch.contains(it)) {
                self.builder.set_srcloc(self.positions.number_of_first(body, &operations[position..]));
                self.values[value] = self.operation(value, &operations[position + 1..])?;
            }
            self.builder.set_srcloc(self.positions.first_known(body, body.blocks[block].operations.iter().rev()));
            match tail_call {
                Some(call) => self.tail_call(call)?,
                None => self.terminator(&body.blocks[block].end),
            }
        }
        self.handler = None;
        self.builder.set_srcloc(self.positions.number(None));
        for (fault, block) in std::mem::take(&mut self.throwers) {
            self.throw_fault(block, fault);
        }
        self.builder.seal_all_blocks();
        Ok(())
    }

    fn operation(&mut self, value: Value, following: &[Value]) -> pgoc_types::Result<Option<clif::Value>> {
        let (op, kind) = (self.body.op(value), self.body.result(value));
        let result = || lowered(kind.expect("it has a result"));
        Ok(Some(match *op {
            Op::Parameter | Op::SecondResult | Op::Alias(_) => unreachable!("no block lists {op}"),
            Op::Constant(bits) => self.constant(bits, result()),
            Op::Address(ref symbol) => self.address(symbol.clone()),
            Op::SlotAddress(slot) => self.slot_address(slot),
            Op::Unary(op, operand) => self.unary(op, self.value(operand), result()),
            Op::Binary(op, left, right) => self.binary(op, self.value(left), self.value(right)),
            Op::Compare(comparison, left, right) => self.compare(comparison, self.value(left), self.value(right)),
            Op::Fits { op, unsigned, left, right } => self.fits(op, unsigned, self.value(left), self.value(right)),
            Op::Select { condition, yes, no } => {
                let [condition, yes, no] = [condition, yes, no].map(|it| self.value(it));
                self.builder.ins().select(condition, yes, no)
            }
            Op::Load(access, from) => self.load(access, from),
            Op::DescriptorOf(object) => self.descriptor_of(object),
            Op::TypeOf(descriptor) => self.type_of(descriptor),
            Op::Length(array) => self.length(array),
            Op::VirtualCode(object, selector) => self.virtual_code(object, selector),
            Op::DelegateCode(delegate) => self.delegate_code(delegate)?,
            Op::DelegateTarget(delegate) => self.delegate_target(delegate)?,
            Op::IsInstance(object, ty) => self.is_instance(object, ty),
            Op::Tested(object, _) => self.value(object),
            Op::New(class) => self.allocate(class)?,
            Op::NewArray(ty, length) => self.new_array(ty, length),
            Op::NewDelegate { ty, target, code, .. } => self.new_delegate(ty, target, code)?,
            Op::Caught => self.builder.use_var(self.caught),
            Op::Call(ref call) => return self.managed_call(value, call),
            _ => {
                self.effect(op, following);
                return Ok(None);
            }
        }))
    }

    fn effect(&mut self, op: &Op, following: &[Value]) {
        match *op {
            Op::Store(access, to, value) => self.store(access, to, self.value(value)),
            Op::Copy { to, from, size } => self.copy(to, from, size),
            Op::Zero { to, size } => self.zero(self.value(to.base), to.offset, size),
            Op::ClearSlot(slot) => {
                let address = self.slot_address(slot);
                self.zero(address, 0, self.body.slots[slot].size.next_multiple_of(8));
            }
            Op::NullCheck(address) => self.null_check(address, following),
            Op::Check(fault, condition) => self.check(fault, self.value(condition)),
            Op::CastCheck(object, ty) => self.cast_check(object, ty),
            Op::StoreCheck { array, value, safe_in } => self.store_check(array, value, safe_in),
            Op::Initialize(ty) => self.initialize(ty),
            Op::Throw(exception) => self.unwind(crate::atom::Stub::Throw, exception),
            Op::Resume(exception) => self.unwind(crate::atom::Stub::Resume, exception),
            Op::Count(counter) => self.count(counter),
            Op::CountAddress(counter, address) => self.count_address(counter, address),
            Op::Trap(ref reason) => self.trap(reason),
            _ => unreachable!("{op} has a result"),
        }
    }

    fn terminator(&mut self, end: &Terminator) {
        match end {
            Terminator::Jump(edge) | Terminator::Try { protected: edge, .. } => self.jump(edge),
            Terminator::Branch { condition, yes, no } => {
                // Cranelift takes no probabilities, but lays out a branch's `else` block next.
                let expects_yes = yes.probability.is_some_and(|it| it.get() > 0.5);
                let (yes, no) = (self.edge(yes), self.edge(no));
                match (self.values[*condition], self.body.op(*condition)) {
                    (Some(_), &Op::Compare(Comparison { relation, unsigned }, left, right)) if expects_yes => {
                        // For floats, `unsigned` is the outcome if they are unordered.
                        let unsigned = unsigned != self.body.kind(left).is_float();
                        let opposite = Comparison { relation: relation.negated(), unsigned };
                        let fails = self.compare(opposite, self.value(left), self.value(right));
                        self.builder.ins().brif(fails, no.0, &no.1, yes.0, &yes.1);
                    }
                    (Some(condition), _) if expects_yes => self.branch(condition, &yes, &no),
                    (Some(condition), _) => _ = self.builder.ins().brif(condition, yes.0, &yes.1, no.0, &no.1),
                    (None, &Op::IsInstance(object, ty)) => self.branch_on_type(object, ty, &no, &yes, &no),
                    (None, op) => unreachable!("{op} is lowered before its use"),
                }
            }
            Terminator::Switch { index, cases, default } => {
                let mut call = |edge| {
                    let (block, arguments) = self.edge(edge);
                    self.builder.func.dfg.block_call(block, &arguments)
                };
                let table = JumpTableData::new(call(default), &cases.iter().map(call).collect::<Vec<_>>());
                let (index, table) = (self.value(*index), self.builder.create_jump_table(table));
                self.builder.ins().br_table(index, table);
            }
            Terminator::Return(results) => {
                let results: Vec<_> = results.iter().map(|&result| self.value(result)).collect();
                // Returns are found in the code by their position.
                self.builder.set_srcloc(self.positions.number(Some(RETURN)));
                self.builder.ins().return_(&results);
            }
            Terminator::Unreachable => _ = self.builder.ins().trap(UNREACHABLE),
        }
    }

    fn jump(&mut self, edge: &Edge) {
        let (block, arguments) = self.edge(edge);
        self.builder.ins().jump(block, &arguments);
    }

    fn value(&self, value: Value) -> clif::Value {
        self.values[value].expect("a definition is lowered before its uses")
    }

    fn block(&self, block: Block) -> clif::Block {
        self.blocks[block].expect("every reachable block has been made")
    }

    fn edge(&self, edge: &Edge) -> (clif::Block, Vec<BlockArg>) {
        (self.block(edge.to), edge.arguments.iter().map(|&argument| self.value(argument).into()).collect())
    }

    fn new_block(&mut self, is_cold: bool) -> clif::Block {
        let block = self.builder.create_block();
        if is_cold {
            self.builder.set_cold_block(block);
        }
        block
    }

    fn slot_address(&mut self, slot: Slot) -> clif::Value {
        if let Some(above) = self.body.slots[slot].in_caller {
            let frame = self.builder.ins().get_frame_pointer(POINTER);
            return self.offset_by(frame, above.into());
        }
        let data = StackSlotData::new(StackSlotKind::ExplicitSlot, self.body.slots[slot].size.next_multiple_of(8), 3);
        let lowered_slot = *self.slots[slot].get_or_insert_with(|| self.builder.create_sized_stack_slot(data));
        self.builder.ins().stack_addr(POINTER, lowered_slot, 0)
    }
}

/// The type tests that only one branch uses. They become control flow, and never a value.
fn branch_only_type_tests(body: &Body, cfg: &Cfg) -> EntitySet<Value> {
    let mut uses = SecondaryMap::<Value, u32>::new();
    body.operations(&cfg.order).for_each(|(_, op)| op.for_each_operand(|operand| uses[operand] += 1));
    let ends = || cfg.order.iter().map(|&block| &body.blocks[block].end);
    ends().flat_map(Terminator::operands).for_each(|operand| uses[operand] += 1);
    let conditions =
        ends().filter_map(|end| if let Terminator::Branch { condition, .. } = *end { Some(condition) } else { None });
    let mut tests = EntitySet::new();
    tests.extend(
        conditions.filter(|&condition| uses[condition] == 1 && matches!(body.op(condition), Op::IsInstance(..))),
    );
    tests
}
