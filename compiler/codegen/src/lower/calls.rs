//! Calls, and the ways in which exceptions leave and enter a method.

use std::sync::Arc;

use cranelift_codegen::ir::{
    self as clif, BlockArg, ExceptionTableData, ExceptionTableItem, ExceptionTag, ExtFuncData, ExternalName,
    GlobalValueData, InstBuilder, UserExternalName,
};
use cranelift_codegen::isa::CallConv;
use pgoc_ir::{Call, Callee, Catcher, Fault, Handler, Helper, Kind, Place, Symbol, Value};

use super::{ARGUMENT_REGISTERS, Lowering, MANAGED, POINTER, UNREACHABLE, lowered, signature};
use crate::atom::{Stub, Target};

enum Code {
    Known(Target),
    Computed(clif::Value),
}

impl<'a> Lowering<'a, '_> {
    fn name(&mut self, target: Target) -> ExternalName {
        let index = self.targets.insert_full(target).0 as u32;
        ExternalName::user(self.builder.func.declare_imported_user_function(UserExternalName::new(0, index)))
    }

    pub fn address(&mut self, target: impl Into<Target>) -> clif::Value {
        let name = self.name(target.into());
        let symbol = self.builder.create_global_value(GlobalValueData::Symbol {
            name,
            offset: 0.into(),
            colocated: true,
            tls: false,
        });
        self.builder.ins().symbol_value(POINTER, symbol)
    }

    fn code_and_arguments(&mut self, call: &Call) -> pgoc_types::Result<(Code, Vec<clif::Value>)> {
        let mut arguments: Vec<_> = call.arguments.iter().map(|&argument| self.value(argument)).collect();
        let code = match call.callee {
            Callee::Direct(method) => Code::Known(Symbol::Code(method).into()),
            Callee::Virtual(selector) => Code::Computed(self.virtual_code(call.arguments[0], selector)),
            Callee::Delegate(_) => {
                arguments[0] = self.delegate_target(call.arguments[0])?;
                Code::Computed(self.delegate_code(call.arguments[0])?)
            }
            Callee::Pointer(code) => Code::Computed(self.value(code)),
            Callee::Runtime(name) => Code::Known(Target::Runtime(name)),
            Callee::Math(name) => Code::Known(Target::Stub(Stub::Math(name))),
        };
        Ok((code, arguments))
    }

    pub fn tail_call(&mut self, call: &Call) -> pgoc_types::Result<()> {
        let (code, arguments) = self.code_and_arguments(call)?;
        self.needs_frame = true;
        let signature = self.import_signature(&arguments, &self.body.results, MANAGED);
        match code {
            Code::Known(target) => {
                let function = self.function(target, signature);
                self.builder.ins().return_call(function, &arguments)
            }
            Code::Computed(address) => self.builder.ins().return_call_indirect(signature, address, &arguments),
        };
        Ok(())
    }

    fn import_signature(&mut self, arguments: &[clif::Value], results: &[Kind], convention: CallConv) -> clif::SigRef {
        let parameters = arguments.iter().map(|&argument| self.builder.func.dfg.value_type(argument));
        self.builder.import_signature(signature(parameters, results, convention))
    }

    fn function(&mut self, target: Target, signature: clif::SigRef) -> clif::FuncRef {
        let name = self.name(target);
        self.builder.import_function(ExtFuncData { name, signature, colocated: true, patchable: false })
    }

    pub fn managed_call(&mut self, value: Value, call: &Call) -> pgoc_types::Result<Option<clif::Value>> {
        if call.callee == Callee::Runtime("memmove")
            && self.body.result(value).is_none()
            && let Some(size) = self.body.integer(call.arguments[2]).and_then(|size| size.try_into().ok())
        {
            self.copy(Place::at(call.arguments[0]), Place::at(call.arguments[1]), size);
            return Ok(None);
        }
        let (code, arguments) = self.code_and_arguments(call)?;
        let can_throw = self.body.op(value).can_throw();
        let kinds: Vec<_> = self.body.results_of(value).map(|result| self.body.kind(result)).collect();
        let results = self.call(
            code,
            &arguments,
            &kinds,
            if can_throw { MANAGED } else { CallConv::SystemV },
            self.handler.filter(|_| can_throw),
        );
        if let Some(second) = call.second {
            self.values[second] = Some(results[1]);
        }
        Ok(results.first().copied())
    }

    /// Calls code that cannot throw.
    pub fn call_leaf(&mut self, target: Target, arguments: &[clif::Value], results: &[Kind]) -> Vec<clif::Value> {
        let convention = if target == Target::Stub(Stub::Refill) { CallConv::PreserveAll } else { CallConv::SystemV };
        self.call(Code::Known(target), arguments, results, convention, None)
    }

    pub fn call_throwing(&mut self, target: Target, arguments: &[clif::Value], results: &[Kind]) -> Vec<clif::Value> {
        self.call(Code::Known(target), arguments, results, MANAGED, self.handler)
    }

    pub fn call_helper(&mut self, helper: Helper, arguments: &[clif::Value]) {
        self.call_throwing(Symbol::Code(helper.method(self.method.universe())).into(), arguments, &[]);
    }

    fn call(
        &mut self,
        code: Code,
        arguments: &[clif::Value],
        results: &[Kind],
        convention: CallConv,
        handler: Option<&'a Handler>,
    ) -> Vec<clif::Value> {
        self.needs_frame |= matches!(code, Code::Computed(_));
        // Where the two conventions agree, C's is better in a `try`: Cranelift then trusts the unwinder to restore the
        // preserved registers, as ours does, and does not spill everything.
        let is_like_c = handler.is_some() && arguments.len() <= ARGUMENT_REGISTERS && results.len() <= 1;
        let signature =
            self.import_signature(arguments, results, if is_like_c { CallConv::SystemV } else { convention });
        let Some(handler) = handler else {
            let call = match code {
                Code::Known(target) => {
                    let function = self.function(target, signature);
                    self.builder.ins().call(function, arguments)
                }
                Code::Computed(address) => self.builder.ins().call_indirect(signature, address, arguments),
            };
            return self.builder.inst_results(call).to_vec();
        };

        let is_cold = self.builder.current_block().is_some_and(|block| self.builder.func.layout.is_cold(block));
        let (next, landing) = (self.new_block(is_cold), self.new_block(true));
        let returned: Vec<_> = (0..results.len() as u32).map(BlockArg::TryCallRet).collect();
        let dfg = &mut self.builder.func.dfg;
        let (normal, unwinding) =
            (dfg.block_call(next, &returned), dfg.block_call(landing, &[BlockArg::TryCallExn(0)]));
        let tag = ExceptionTag::from_u32(self.handlers.len() as u32);
        let table = dfg.exception_tables.push(ExceptionTableData::new(
            signature,
            normal,
            [ExceptionTableItem::Tag(tag, unwinding)],
        ));
        self.handlers.push(handler);
        let results = results.iter().map(|&kind| self.builder.append_block_param(next, lowered(kind))).collect();
        let exception = self.builder.append_block_param(landing, POINTER);
        match code {
            Code::Known(target) => {
                let function = self.function(target, signature);
                self.builder.ins().try_call(function, arguments, table)
            }
            Code::Computed(address) => self.builder.ins().try_call_indirect(address, arguments, table),
        };

        self.builder.switch_to_block(landing);
        self.builder.def_var(self.caught, exception);
        // The unwinder needs these slots in the frame, even if no code here uses them.
        for catcher in handler.catchers.iter() {
            if let Catcher::Filter(_, shared) = *catcher {
                self.slot_address(shared);
            }
        }
        self.jump(&handler.edge);
        self.builder.switch_to_block(next);
        results
    }

    pub fn check(&mut self, fault: Fault, condition: clif::Value) {
        let shared =
            self.throwers.iter().find(|&&(known, _)| known == fault && self.handler.is_none()).map(|&(_, block)| block);
        let (next, thrower) = (self.new_block(self.is_cold), shared.unwrap_or_else(|| self.new_block(true)));
        self.builder.ins().brif(condition, next, &[], thrower, &[]);
        if self.handler.is_some() {
            self.throw_fault(thrower, fault);
        } else if shared.is_none() {
            self.throwers.push((fault, thrower));
        }
        self.builder.switch_to_block(next);
    }

    pub fn throw_fault(&mut self, block: clif::Block, fault: Fault) {
        self.builder.switch_to_block(block);
        self.call_helper(Helper::Throw(fault), &[]);
        self.builder.ins().trap(UNREACHABLE);
    }

    pub fn unwind(&mut self, stub: Stub, exception: Value) {
        self.call_throwing(Target::Stub(stub), &[self.value(exception)], &[]);
    }

    pub fn trap(&mut self, reason: &Arc<str>) {
        let reason = self.address(Target::trap_text(self.method, reason));
        self.call_leaf(Target::Runtime("pgo_trap"), &[reason], &[]);
    }
}
