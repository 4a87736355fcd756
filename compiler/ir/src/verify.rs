//! Checks that a body is well-formed SSA.

use cranelift_entity::EntitySet;

use crate::{Block, Body, Callee, Cfg, Edge, Kind, Op, Terminator, Unary, Value};

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{block}: {problem}")]
pub struct VerifyError {
    block: Block,
    problem: String,
}

impl Body {
    pub fn verify(&self) -> Result<(), VerifyError> {
        let cfg = Cfg::new(self);
        let mut verifier = Verifier {
            body: self,
            cfg: &cfg,
            defined: EntitySet::new(),
            in_scope: EntitySet::new(),
            scope: Vec::new(),
        };
        let mut scope_starts = Vec::new();
        for (block, depth) in cfg.dominator_preorder() {
            if let Some(start) = scope_starts.drain(depth..).next() {
                verifier.scope.drain(start..).for_each(|value| _ = verifier.in_scope.remove(value));
            }
            scope_starts.push(verifier.scope.len());
            verifier.block(block).map_err(|problem| VerifyError { block, problem })?;
        }
        Ok(())
    }
}

struct Verifier<'a> {
    body: &'a Body,
    cfg: &'a Cfg,
    defined: EntitySet<Value>,
    /// The values whose definitions dominate the current point, as a set and in order.
    in_scope: EntitySet<Value>,
    scope: Vec<Value>,
}

fn require(holds: bool, problem: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(problem()) }
}

impl Verifier<'_> {
    fn block(&mut self, block: Block) -> Result<(), String> {
        let body = self.body;
        let data = &body.blocks[block];
        for &parameter in &data.parameters {
            require(*body.op(parameter) == Op::Parameter, || format!("{parameter} is no parameter"))?;
            self.define(parameter)?;
        }
        for &value in &data.operations {
            let mut operands = Vec::new();
            body.op(value).for_each_operand(|operand| operands.push(operand));
            operands.into_iter().try_for_each(|operand| self.uses(operand))?;
            require(self.is_well_typed(value), || format!("{value} is out of place, or its kinds do not fit"))?;
            body.results_of(value).try_for_each(|result| self.define(result))?;
        }
        if self.cfg.handler(body, block).is_some() {
            require(self.cfg.predecessors[block].len() == 1, || "a protected block has one way in".into())?;
            let effects = data.operations.iter().filter(|&&value| body.op(value).has_effect());
            require(effects.count() <= 1, || "a protected block has one effect".into())?;
        }
        data.end.operands().try_for_each(|operand| self.uses(operand))?;
        data.end.edges().try_for_each(|edge| self.edge(edge))?;
        let expected: &[Kind] = match data.end {
            Terminator::Return(_) => &body.results,
            Terminator::Branch { .. } | Terminator::Switch { .. } => &[Kind::I32],
            _ => &[],
        };
        require(self.kinds(data.end.own_operands()) == expected, || format!("its terminator needs {expected:?}"))
    }

    fn define(&mut self, value: Value) -> Result<(), String> {
        self.scope.push(value);
        self.in_scope.insert(value);
        require(self.defined.insert(value), || format!("{value} is defined twice"))
    }

    fn uses(&self, value: Value) -> Result<(), String> {
        require(self.in_scope.contains(value), || format!("{value} is used where its definition does not dominate"))
    }

    fn kinds(&self, values: &[Value]) -> Vec<Kind> {
        values.iter().map(|&value| self.body.kind(value)).collect()
    }

    fn edge(&self, edge: &Edge) -> Result<(), String> {
        require(edge.to != Body::ENTRY, || "an edge leads to the entry".into())?;
        let fits = self.kinds(&edge.arguments) == self.kinds(&self.body.blocks[edge.to].parameters);
        require(fits, || format!("its arguments do not fit {}", edge.to))
    }

    fn is_well_typed(&self, value: Value) -> bool {
        use Kind::{I32, I64};
        let result = self.body.result(value);
        let kind = |value| self.body.kind(value);
        let addresses = |values: &[Value]| values.iter().all(|&value| kind(value) == I64);
        match *self.body.op(value) {
            Op::Parameter | Op::SecondResult | Op::Alias(_) => false,
            Op::Constant(number) => result.is_some() && (result != Some(I32) || i32::try_from(number).is_ok()),
            Op::Address(_) | Op::SlotAddress(_) | Op::New(_) | Op::Caught => result == Some(I64),
            Op::Unary(op, a) => result.is_some_and(|result| converts(op, kind(a), result)),
            Op::Binary(op, a, b) => result == Some(kind(a)) && kind(b) == if op.is_shift() { I32 } else { kind(a) },
            Op::Compare(_, left, right) | Op::Fits { left, right, .. } => {
                result == Some(I32) && kind(left) == kind(right)
            }
            Op::Select { condition, yes, no } => {
                kind(condition) == I32 && result == Some(kind(yes)) && kind(yes) == kind(no)
            }
            Op::Load(access, from) => addresses(&[from.base]) && result == Some(access.kind()),
            Op::Store(access, to, stored) => addresses(&[to.base]) && kind(stored) == access.kind(),
            Op::Copy { to, from, .. } => addresses(&[to.base, from.base]),
            Op::Zero { to, .. } => addresses(&[to.base]),
            Op::Length(a) | Op::IsInstance(a, _) => addresses(&[a]) && result == Some(I32),
            Op::DescriptorOf(a)
            | Op::TypeOf(a)
            | Op::VirtualCode(a, _)
            | Op::DelegateCode(a)
            | Op::DelegateTarget(a)
            | Op::Tested(a, _)
            | Op::NewArray(_, a) => addresses(&[a]) && result == Some(I64),
            Op::NewDelegate { target, code, .. } => addresses(&[target, code]) && result == Some(I64),
            Op::CountAddress(_, a) | Op::NullCheck(a) | Op::CastCheck(a, _) | Op::Throw(a) | Op::Resume(a) => {
                addresses(&[a])
            }
            Op::Check(_, condition) => kind(condition) == I32,
            Op::StoreCheck { array, value, .. } => addresses(&[array, value]),
            Op::Count(_) | Op::ClearSlot(_) | Op::Initialize(_) | Op::Trap(_) => result.is_none(),
            Op::Call(ref call) => match call.callee {
                Callee::Virtual(_) | Callee::Delegate(_) => {
                    call.arguments.first().is_some_and(|&this| kind(this) == I64)
                }
                Callee::Pointer(code) => addresses(&[code]),
                Callee::Direct(_) | Callee::Runtime(_) | Callee::Math(_) => true,
            },
        }
    }
}

fn converts(op: Unary, from: Kind, to: Kind) -> bool {
    use Unary::*;
    match op {
        Negate => from == to,
        Not | SwapBytes | LeadingZeros | TrailingZeros | PopulationCount => from == to && !from.is_float(),
        SquareRoot | Absolute | Floor | Ceiling | RoundToZero | RoundToEven => from == to && from.is_float(),
        Narrow(access) => access.is_narrow() && (from, to) == (Kind::I32, Kind::I32),
        SignExtend | ZeroExtend => (from, to) == (Kind::I32, Kind::I64),
        Truncate => (from, to) == (Kind::I64, Kind::I32),
        SignedToFloat | UnsignedToFloat => !from.is_float() && to.is_float(),
        FloatToSigned | FloatToUnsigned => from.is_float() && !to.is_float(),
        ResizeFloat => from.is_float() && to.is_float() && from != to,
        Bitcast => from.bits() == to.bits() && from != to,
    }
}

#[cfg(test)]
mod tests {
    use smallvec::smallvec;

    use super::*;
    use crate::{Binary, Handler};

    /// `entry(x)` goes to `left` or `right`, and both go on to `join`, which returns `x`.
    fn diamond() -> (Body, [Block; 3]) {
        let mut body = Body::new(&[Kind::I32], &[Kind::I32], false);
        let blocks @ [left, right, join] = [(); 3].map(|()| body.add_block());
        let x = body.parameters()[0];
        body.blocks[Body::ENTRY].end = Terminator::Branch { condition: x, yes: left.into(), no: right.into() };
        body.blocks[left].end = Terminator::Jump(join.into());
        body.blocks[right].end = Terminator::Jump(join.into());
        body.blocks[join].end = Terminator::Return(smallvec![x]);
        assert_eq!(body.verify(), Ok(()));
        (body, blocks)
    }

    fn problem(body: &Body) -> String {
        body.verify().unwrap_err().to_string()
    }

    #[test]
    fn a_use_needs_a_dominating_definition() {
        let (mut body, [left, _, join]) = diamond();
        let one = body.append(left, Op::Constant(1), Some(Kind::I32));
        body.blocks[join].end = Terminator::Return(smallvec![one]);
        assert_eq!(problem(&body), "block3: v1 is used where its definition does not dominate");
    }

    #[test]
    fn a_handler_cannot_use_what_the_protected_block_defines() {
        let (mut body, [protected, landing, _]) = diamond();
        let handler = Handler { edge: landing.into(), catchers: [].into() };
        body.blocks[Body::ENTRY].end = Terminator::Try { protected: protected.into(), handler };
        let one = body.append(protected, Op::Constant(1), Some(Kind::I32));
        body.blocks[landing].end = Terminator::Return(smallvec![one]);
        assert_eq!(problem(&body), "block2: v1 is used where its definition does not dominate");
    }

    #[test]
    fn edges_must_fit_parameters() {
        let (mut body, [_, _, join]) = diamond();
        body.add_parameter(join, Kind::I64);
        assert_eq!(problem(&body), "block1: its arguments do not fit block3");
    }

    #[test]
    fn operands_must_agree_in_kind() {
        let (mut body, [left, ..]) = diamond();
        let wide = body.append(left, Op::Constant(1), Some(Kind::I64));
        body.append(left, Op::Binary(Binary::Add, wide, body.parameters()[0]), Some(Kind::I64));
        assert_eq!(problem(&body), "block1: v2 is out of place, or its kinds do not fit");
    }
}
