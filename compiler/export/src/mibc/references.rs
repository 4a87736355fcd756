//! The rows by which a `.mibc` file refers to types and methods in other assemblies.

use std::collections::HashMap;

use dotnetdll::binary::signature::encoded::ArrayShape;
use dotnetdll::prelude as dll;
use dotnetdll::prelude::{BaseType, MethodType, ParameterType};
use pgoc_types::{Core, Method, Primitive, Signature, Type, TypeDef, TypeKind};

/// No such assembly exists. Readers know that it means their own type for shared code.
const HOME_OF_CANON: &str = "System.Private.Canon";

pub(super) struct References {
    pub file: dll::Resolution<'static>,
    assemblies: HashMap<&'static str, dll::AssemblyRefIndex>,
    types: HashMap<TypeDef, dll::TypeRefIndex>,
    methods: HashMap<Method, dll::MethodRefIndex>,
}

pub(super) fn is_canon(ty: Type) -> bool {
    ty.definition().is_some_and(|definition| definition.is_core("System", "__Canon"))
}

/// As metadata declares it, over its own and its owner's type parameters.
fn declared_signature(method: Method) -> &'static Signature {
    method.definition().map_or(method, |definition| definition.on(definition.owner().typical())).signature()
}

impl References {
    pub fn new(name: &str) -> Self {
        let mut file = dll::Resolution::new(dll::Module::new(name.to_owned()));
        file.assembly = Some(dll::Assembly::new(name.to_owned()));
        let (assemblies, types, methods) = Default::default();
        Self { file, assemblies, types, methods }
    }

    /// The type system keeps too little of a function pointer to write one.
    pub fn can_express(method: Method) -> bool {
        fn is_plain(ty: &Type) -> bool {
            !matches!(ty.kind(), TypeKind::FunctionPointer(_) | TypeKind::Broken(_))
                && ty.element().iter().chain(ty.arguments()).all(is_plain)
        }
        let signature = declared_signature(method);
        signature.parameters.iter().chain([&signature.result]).all(is_plain)
    }

    pub fn method(&mut self, method: Method) -> dll::MethodSource {
        let generic = method.definition().map_or(method, |definition| definition.on(method.owner()));
        let row = self.methods.get(&generic).copied().unwrap_or_else(|| self.add_method(generic));
        if method.arguments().is_empty() {
            return row.into();
        }
        dll::MethodSource::Generic(dll::GenericMethodInstantiation::new(row, self.all_in_signature(method.arguments())))
    }

    fn add_method(&mut self, method: Method) -> dll::MethodRefIndex {
        let declared = declared_signature(method);
        let result = (!declared.result.is(Core::Void)).then(|| self.parameter(declared.result));
        let parameters = declared.parameters.iter().map(|&ty| dll::Parameter::new(self.parameter(ty))).collect();
        let mut signature =
            dll::MethodSignature::new(declared.has_this, dll::ReturnType(Vec::new(), result), parameters);
        if !method.arguments().is_empty() {
            signature.calling_convention = dll::CallingConvention::Generic(method.arguments().len());
        }
        let owner = dll::MethodReferenceParent::Type(self.token(method.owner()));
        let row = self.file.push_method_reference(dll::ExternalMethodReference::new(owner, method.name(), signature));
        self.methods.insert(method, row);
        row
    }

    /// A type as an instruction names it, which is by reference even if signatures have a code for it.
    pub fn token(&mut self, ty: Type) -> MethodType {
        let TypeKind::Named(definition, arguments) = ty.kind() else { return self.in_signature(ty) };
        let base = dll::UserType::Reference(self.definition(definition));
        let source = match self.all_in_signature(arguments) {
            parameters if parameters.is_empty() => dll::TypeSource::User(base),
            parameters => dll::TypeSource::Generic { base, parameters },
        };
        let value_kind = Some(if ty.is_value_type() { dll::ValueKind::ValueType } else { dll::ValueKind::Class });
        MethodType::Base(Box::new(BaseType::Type { value_kind, source }))
    }

    fn parameter(&mut self, ty: Type) -> ParameterType<MethodType> {
        match ty.kind() {
            TypeKind::ByRef(referent) => ParameterType::Ref(self.in_signature(referent)),
            _ if ty.is(Core::TypedReference) => ParameterType::TypedReference,
            _ => ParameterType::Value(self.in_signature(ty)),
        }
    }

    fn all_in_signature(&mut self, types: &[Type]) -> Vec<MethodType> {
        types.iter().map(|&ty| self.in_signature(ty)).collect()
    }

    fn in_signature(&mut self, ty: Type) -> MethodType {
        MethodType::Base(Box::new(match (ty.kind(), ty.primitive()) {
            (_, Some(primitive)) => code_of(primitive),
            _ if ty.is(Core::Object) => BaseType::Object,
            _ if ty.is(Core::String) => BaseType::String,
            (TypeKind::Named(..), _) => return self.token(ty),
            (TypeKind::TypeParameter(index), _) => return MethodType::TypeGeneric(index as usize),
            (TypeKind::MethodParameter(index), _) => return MethodType::MethodGeneric(index as usize),
            (TypeKind::Array(element), _) => BaseType::Vector(Vec::new(), self.in_signature(element)),
            (TypeKind::MultiArray(element, rank), _) => {
                let shape = ArrayShape { rank: rank as usize, sizes: Vec::new(), lower_bounds: vec![0; rank as usize] };
                BaseType::Array(self.in_signature(element), shape)
            }
            _ => {
                let pointee = ty.element().filter(|it| !it.is(Core::Void));
                BaseType::ValuePointer(Vec::new(), pointee.map(|it| self.in_signature(it)))
            }
        }))
    }

    fn definition(&mut self, definition: TypeDef) -> dll::TypeRefIndex {
        if let Some(&row) = self.types.get(&definition) {
            return row;
        }
        let (scope, namespace) = match definition.enclosing() {
            Some(outer) => (dll::ResolutionScope::Nested(self.definition(outer)), ""),
            None => {
                let home = if is_canon(definition.typical()) { HOME_OF_CANON } else { definition.assembly().name() };
                let add = || self.file.push_assembly_reference(dll::ExternalAssemblyReference::new(home));
                (
                    dll::ResolutionScope::Assembly(*self.assemblies.entry(home).or_insert_with(add)),
                    definition.namespace(),
                )
            }
        };
        let namespace = (!namespace.is_empty()).then_some(namespace.into());
        let row = self.file.push_type_reference(dll::ExternalTypeReference::new(namespace, definition.name(), scope));
        self.types.insert(definition, row);
        row
    }
}

fn code_of(primitive: Primitive) -> BaseType<MethodType> {
    match primitive {
        Primitive::Boolean => BaseType::Boolean,
        Primitive::Char => BaseType::Char,
        Primitive::SByte => BaseType::Int8,
        Primitive::Byte => BaseType::UInt8,
        Primitive::Int16 => BaseType::Int16,
        Primitive::UInt16 => BaseType::UInt16,
        Primitive::Int32 => BaseType::Int32,
        Primitive::UInt32 => BaseType::UInt32,
        Primitive::Int64 => BaseType::Int64,
        Primitive::UInt64 => BaseType::UInt64,
        Primitive::IntPtr => BaseType::IntPtr,
        Primitive::UIntPtr => BaseType::UIntPtr,
        Primitive::Single => BaseType::Float32,
        Primitive::Double => BaseType::Float64,
    }
}
