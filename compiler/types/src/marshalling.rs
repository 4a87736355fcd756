//! The size that `Marshal.SizeOf` gives, for the types that are marshalled by the default rules.

use crate::placement::required_alignment;
use crate::{Core, Primitive, Repr, Scalar, Type};

/// A class with a declared layout is marshalled in place, so one can hold itself.
const MAX_NESTING: u32 = 32;

#[derive(Clone, Copy)]
struct Native {
    size: u32,
    alignment: u32,
}

impl Native {
    fn scalar(size: u32) -> Self {
        Self { size, alignment: size }
    }
}

impl Type {
    /// `None` if it cannot be marshalled, or needs more than the default rules: `MarshalAs`, arrays, dates and the like.
    pub fn marshalled_size(self) -> Option<u32> {
        Some(self.as_native(0)?.size.max(1))
    }

    fn as_native(self, depth: u32) -> Option<Native> {
        let definition = self.definition().filter(|_| depth < MAX_NESTING && self.layout().is_ok())?;
        if let Some(primitive) = self.primitive() {
            return Some(native_primitive(primitive, false));
        }
        if !definition.has_sequential_layout() && !definition.has_explicit_layout() {
            return None;
        }
        let inherited = match self.base().filter(|base| !self.is_value_type() && !base.is(Core::Object)) {
            Some(base) => base.as_native(depth + 1)?,
            None => Native { size: 0, alignment: 1 },
        };
        let (packing, declared_size) = definition.packing_and_size();
        let packed = |alignment: u32| if packing == 0 { alignment } else { alignment.min(packing) };

        let (mut size, mut alignment) = (inherited.size, packed(inherited.alignment));
        for field in self.instance_fields() {
            let part = match field.ty().repr() {
                _ if field.definition().has_marshal_as() => return None,
                Repr::Scalar(Scalar::Primitive(primitive)) => native_primitive(primitive, definition.is_unicode()),
                _ if field.ty().is(Core::String) || field.ty().is_delegate() => Native::scalar(8),
                _ => field.ty().as_native(depth + 1)?,
            };
            let offset = match field.definition().explicit_offset() {
                Some(offset) => inherited.size.checked_add(offset)?,
                None => size.checked_next_multiple_of(packed(part.alignment))?,
            };
            let bytes = part.size.max(1).checked_mul(definition.inline_array_length().unwrap_or(1))?;
            size = size.max(offset.checked_add(bytes)?);
            alignment = alignment.max(packed(part.alignment));
        }
        size = match declared_size {
            0 => size.checked_next_multiple_of(alignment)?,
            _ => size.max(inherited.size.checked_add(declared_size)?),
        };
        Some(Native { size, alignment: alignment.max(required_alignment(definition)) })
    }
}

fn native_primitive(primitive: Primitive, is_unicode: bool) -> Native {
    Native::scalar(match primitive {
        Primitive::Boolean => 4,
        Primitive::Char if !is_unicode => 1,
        other => other.size(),
    })
}
