//! The new assembly, which holds every helper in one class.

use anyhow::{Context, Result};
use dotnetdll::binary::metadata::index::{CustomAttributeType, HasCustomAttribute, TypeDefOrRef, TypeOrMethodDef};
use dotnetdll::binary::metadata::table;
use pgoc_types::{Core, Universe};

use crate::body::{constructor_body, helper_body};
use crate::delegates::DelegateLayout;
use crate::edit::{Module, References, compressed};
use crate::helper::Helper;

pub(crate) const NAME: &str = "Pgoc.Guards";
const NAMESPACE: &str = "Pgoc";
const CLASS: &str = "Guards";

/// Adds a reference to the class of helpers.
pub(crate) fn refer_to_class(references: &mut References) -> TypeDefOrRef {
    let assembly = references.assembly(NAME, [0; 4], &[]);
    references.add_type(assembly, NAMESPACE, CLASS)
}

pub(crate) fn write(helpers: &[Helper<'_>], layout: &DelegateLayout, universe: Universe) -> Result<Vec<u8>> {
    const PUBLIC_STATIC_CLASS: u32 = 0x181;
    let mut module = Module::empty(NAME)?;
    let object = module.references.ty(universe.core(Core::Object))?;
    add_class(&mut module, PUBLIC_STATIC_CLASS, NAMESPACE, CLASS, object);
    for helper in helpers {
        add_helper(&mut module, helper, layout)?;
    }
    ignore_access_checks(&mut module, universe)?;
    module.into_bytes()
}

/// The methods that are added next belong to it.
fn add_class(module: &mut Module, flags: u32, namespace: &str, name: &str, extends: TypeDefOrRef) {
    let metadata = &mut module.references.metadata;
    let (type_namespace, type_name) = (metadata.add_string(namespace), metadata.add_string(name));
    let (field_list, method_list) = (1.into(), (metadata.tables.method_def.len() + 1).into());
    metadata.tables.type_def.push(table::TypeDef {
        flags,
        type_name,
        type_namespace,
        extends,
        field_list,
        method_list,
    });
}

/// Gives its row.
fn add_method(
    module: &mut Module,
    (flags, impl_flags): (u16, u16),
    name: &str,
    signature: &[u8],
    body: &[u8],
) -> usize {
    let rva = module.add_body(body);
    let metadata = &mut module.references.metadata;
    let (name, signature) = (metadata.add_string(name), metadata.add_blob(signature));
    metadata.tables.method_def.push(table::MethodDef { rva, impl_flags, flags, name, signature, param_list: 1.into() });
    metadata.tables.method_def.len()
}

fn add_helper(module: &mut Module, helper: &Helper<'_>, layout: &DelegateLayout) -> Result<()> {
    const PUBLIC_STATIC: u16 = 0x96;
    // This also keeps it out of the text of a stack trace.
    const AGGRESSIVE_INLINING: u16 = 0x100;
    let signature = helper.signature(&mut module.references)?;
    let body = helper_body(helper, layout, &mut module.references)?;
    let method = add_method(module, (PUBLIC_STATIC, AGGRESSIVE_INLINING), &helper.name, &signature, &body);

    let references = &mut module.references;
    for (number, parameter) in (0..).zip(&helper.parameters) {
        let (name, owner) = (references.metadata.add_string(&format!("T{number}")), TypeOrMethodDef::MethodDef(method));
        references.metadata.tables.generic_param.push(table::GenericParam {
            number,
            flags: parameter.attributes,
            owner,
            name,
        });
        let owner = references.metadata.tables.generic_param.len().into();
        for &constraint in &parameter.constraints {
            let row = table::GenericParamConstraint { owner, constraint: references.ty(constraint)? };
            references.metadata.tables.generic_param_constraint.push(row);
        }
    }
    Ok(())
}

/// Lets the helpers use what is private to other assemblies. CoreCLR knows the attribute by name, and no library has it.
fn ignore_access_checks(module: &mut Module, universe: Universe) -> Result<()> {
    const SEALED_CLASS: u32 = 0x100;
    const PUBLIC_CONSTRUCTOR: u16 = 0x1886;
    const TAKES_A_STRING: [u8; 4] = [0x20, 1, 0x01, 0x0e];
    const PROLOG: [u8; 2] = [1, 0];
    const NO_NAMED_ARGUMENTS: [u8; 2] = [0, 0];
    let attribute = universe.core_library().find_type("System.Attribute")?.typical();
    let base = module.references.ty(attribute)?;
    add_class(module, SEALED_CLASS, "System.Runtime.CompilerServices", "IgnoresAccessChecksToAttribute", base);
    let base_constructor = attribute.default_constructor().context("System.Attribute has no constructor")?;
    let body = constructor_body(base_constructor, &mut module.references)?;
    let constructor = add_method(module, (PUBLIC_CONSTRUCTOR, 0), ".ctor", &TAKES_A_STRING, &body);

    for name in module.references.added_assemblies() {
        let metadata = &mut module.references.metadata;
        let value =
            metadata.add_blob(&[&PROLOG, &compressed(name.len())[..], name.as_bytes(), &NO_NAMED_ARGUMENTS].concat());
        let (parent, attr_type) = (HasCustomAttribute::Assembly(1), CustomAttributeType::MethodDef(constructor));
        metadata.tables.custom_attribute.push(table::CustomAttribute { parent, attr_type, value });
    }
    Ok(())
}
