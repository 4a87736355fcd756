//! The text form, for people to read.

use std::fmt::{self, Display, Formatter};

use itertools::Itertools;

use crate::{Body, Callee, Catcher, Cfg, Comparison, Edge, Kind, Op, Place, Relation, Symbol, Terminator, Value};

impl Display for Body {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let typed = |value: Value| format!("{value}: {}", self.kind(value));
        for (slot, data) in &self.slots {
            writeln!(f, "{slot}: {} bytes", data.size)?;
        }
        for block in Cfg::new(self).order {
            let data = &self.blocks[block];
            let parameters = data.parameters.iter().copied().map(typed).join(", ");
            writeln!(f, "{block}({parameters}):{}", if data.is_cold { " cold" } else { "" })?;
            for &value in &data.operations {
                let results = self.results_of(value).map(typed).join(", ");
                write!(f, "    {results}{}", if results.is_empty() { "" } else { " = " })?;
                match (self.op(value), self.result(value)) {
                    (&Op::Constant(bits), Some(Kind::F32)) => writeln!(f, "{:?}", f32::from_bits(bits as u32)),
                    (&Op::Constant(bits), Some(Kind::F64)) => writeln!(f, "{:?}", f64::from_bits(bits as u64)),
                    (op, _) => writeln!(f, "{op}"),
                }?;
            }
            writeln!(f, "    {}", data.end)?;
        }
        Ok(())
    }
}

impl Display for Op {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Op::Parameter => write!(f, "parameter"),
            Op::SecondResult => write!(f, "second_result"),
            Op::Alias(value) => write!(f, "{value}"),
            Op::Constant(number) => write!(f, "{number}"),
            Op::Address(symbol) => write!(f, "&{symbol}"),
            Op::SlotAddress(slot) => write!(f, "&{slot}"),
            Op::Unary(op, value) => write!(f, "{op} {value}"),
            Op::Binary(op, left, right) => write!(f, "{op} {left}, {right}"),
            Op::Compare(comparison, left, right) => write!(f, "{left} {} {right}", operator(*comparison)),
            Op::Fits { op, unsigned, left, right } => {
                write!(f, "fits{} {op} {left}, {right}", if *unsigned { ".u" } else { "" })
            }
            Op::Select { condition, yes, no } => write!(f, "{condition} ? {yes} : {no}"),
            Op::Load(access, place) => write!(f, "load.{access} {place}"),
            Op::Store(access, place, value) => write!(f, "store.{access} {place}, {value}"),
            Op::Copy { to, from, size } => write!(f, "copy {to}, {from}, {size}"),
            Op::Zero { to, size } => write!(f, "zero {to}, {size}"),
            Op::ClearSlot(slot) => write!(f, "clear {slot}"),
            Op::DescriptorOf(object) => write!(f, "descriptor_of {object}"),
            Op::TypeOf(descriptor) => write!(f, "type_of {descriptor}"),
            Op::Length(array) => write!(f, "length {array}"),
            Op::VirtualCode(object, method) => write!(f, "virtual_code {object}, {method}"),
            Op::DelegateCode(delegate) => write!(f, "delegate_code {delegate}"),
            Op::DelegateTarget(delegate) => write!(f, "delegate_target {delegate}"),
            Op::IsInstance(object, ty) => write!(f, "{object} is {ty}"),
            Op::Tested(object, symbol) => write!(f, "{object} with {symbol}"),
            Op::Count(counter) => write!(f, "count {counter}"),
            Op::CountAddress(counter, address) => write!(f, "count {counter}, {address}"),
            Op::New(ty) => write!(f, "new {ty}"),
            Op::NewArray(ty, length) => write!(f, "new {ty}, {length}"),
            Op::NewDelegate { ty, target, code, .. } => write!(f, "new {ty}, {target}, {code}"),
            Op::NullCheck(value) => write!(f, "null_check {value}"),
            Op::Check(fault, condition) => write!(f, "check {condition}, {fault}"),
            Op::CastCheck(object, ty) => write!(f, "cast_check {object}, {ty}"),
            Op::StoreCheck { array, value, .. } => write!(f, "store_check {array}, {value}"),
            Op::Initialize(ty) => write!(f, "initialize {ty}"),
            Op::Call(call) => {
                write!(f, "call {} ({})", call.callee, call.arguments.iter().join(", "))?;
                call.site.weight.map_or(Ok(()), |it| write!(f, " weight {}", rounded(it.get())))
            }
            Op::Caught => write!(f, "caught"),
            Op::Throw(exception) => write!(f, "throw {exception}"),
            Op::Resume(exception) => write!(f, "resume {exception}"),
            Op::Trap(reason) => write!(f, "trap {reason:?}"),
        }
    }
}

/// Keeps three significant digits, so that a seldom taken edge does not read as one that is never taken.
fn rounded(number: f64) -> f64 {
    format!("{number:.2e}").parse().unwrap_or(number)
}

fn operator(Comparison { relation, unsigned }: Comparison) -> String {
    let sign = match relation {
        Relation::Equal => "==",
        Relation::NotEqual => "!=",
        Relation::Less => "<",
        Relation::LessOrEqual => "<=",
        Relation::Greater => ">",
        Relation::GreaterOrEqual => ">=",
    };
    format!("{sign}{}", if unsigned { "u" } else { "" })
}

impl Display for Terminator {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Jump(edge) => write!(f, "jump {edge}"),
            Self::Branch { condition, yes, no } => write!(f, "if {condition}, {yes}, {no}"),
            Self::Switch { index, cases, default } => {
                write!(f, "switch {index}, [{}], {default}", cases.iter().join(", "))
            }
            Self::Try { protected, handler } => {
                write!(f, "try {protected}, unwind {} [{}]", handler.edge, handler.catchers.iter().join(", "))
            }
            Self::Return(values) => write!(f, "return ({})", values.iter().join(", ")),
            Self::Unreachable => write!(f, "unreachable"),
        }
    }
}

impl Display for Catcher {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Type(ty) => ty.fmt(f),
            Self::Filter(code, _) => code.fmt(f),
        }
    }
}

impl Display for Edge {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}({})", self.to, self.arguments.iter().join(", "))?;
        self.probability.map_or(Ok(()), |it| write!(f, " {}%", rounded(100.0 * it.get())))
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "[{}{:+}]", self.base, self.offset)
    }
}

impl Display for Callee {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Direct(method) => write!(f, "{method}"),
            Self::Virtual(method) => write!(f, "virtual {method}"),
            Self::Delegate(method) => write!(f, "delegate {method}"),
            Self::Pointer(code) => write!(f, "{code}"),
            Self::Runtime(name) | Self::Math(name) => write!(f, "{name}"),
        }
    }
}

/// Also the symbol's name in the binary.
impl Display for Symbol {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        const LONGEST_EXCERPT: usize = 40;
        match self {
            Self::Code(method) => write!(f, "{method}"),
            Self::Descriptor(ty) => write!(f, "descriptor({ty})"),
            Self::TypeObject(ty) => write!(f, "typeof({ty})"),
            Self::String(text) => {
                write!(f, "string({:?})", String::from_utf16_lossy(&text[..text.len().min(LONGEST_EXCERPT)]))
            }
            Self::Static(field) => write!(f, "{field}"),
            Self::Resources(program) => write!(f, "resources of {program}"),
        }
    }
}
