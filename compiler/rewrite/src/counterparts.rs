//! Finds the types and methods that were analysed in the class library that will really be used.

use pgoc_types::{Method, MethodDef, Origin, Type, TypeDef, TypeKind, Universe};

/// It may be the universe that was analysed. What is pgoc's own has no counterpart even there.
#[derive(Clone, Copy)]
pub(crate) struct Counterparts(pub Universe);

impl Counterparts {
    pub fn ty(self, ty: Type) -> Option<Type> {
        let counterpart = match ty.kind() {
            TypeKind::Named(definition, arguments) => {
                self.type_definition(definition)?.instantiate(&self.all(arguments)?)
            }
            TypeKind::Array(element) => self.ty(element)?.array(),
            TypeKind::MultiArray(element, rank) => self.ty(element)?.multi_array(rank),
            TypeKind::Pointer(element) => self.ty(element)?.pointer(),
            TypeKind::FunctionPointer(parts) => {
                self.0.intern(TypeKind::FunctionPointer(self.0.type_list(&self.all(parts)?)))
            }
            _ => return None,
        };
        counterpart.checked().ok()
    }

    pub fn method(self, method: Method) -> Option<Method> {
        let definition = self.method_definition(method.definition()?)?;
        Some(definition.instantiate(self.ty(method.owner())?, &self.all(method.arguments())?))
    }

    pub fn method_definition(self, method: MethodDef) -> Option<MethodDef> {
        if method.assembly().origin() == Origin::Support {
            return None;
        }
        let owner = self.type_definition(method.owner())?;
        // Overloads can differ in custom modifiers alone, which names leave out.
        let name = |it: MethodDef| it.on(it.owner().typical()).full_name();
        let is_namesake = |it: &MethodDef| name(*it) == name(method);
        let position = method.owner().methods_named(method.name()).filter(is_namesake).position(|it| it == method)?;
        owner.methods_named(method.name()).filter(is_namesake).nth(position)
    }

    fn type_definition(self, definition: TypeDef) -> Option<TypeDef> {
        match definition.assembly() {
            home if home.origin() == Origin::Support => None,
            home if home.universe() == self.0 => Some(definition),
            home => definition.namesake_in(self.0.assembly(home.name()).ok()?).ok(),
        }
    }

    fn all(self, types: &[Type]) -> Option<Vec<Type>> {
        types.iter().map(|&ty| self.ty(ty)).collect()
    }
}
