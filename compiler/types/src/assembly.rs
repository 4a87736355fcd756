//! A loaded assembly, and finding types in it by name.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{fmt, fs};

use dotnetdll::binary::metadata::index::Implementation;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::handle::{SharedMap, handle, leak};
use crate::image::{Image, Row, row};
use crate::pdb::Pdb;
use crate::{Error, Generics, Method, MethodDef, Result, Token, TypeDef, Universe};

/// Whose code an assembly holds. Unsupported features are refused in the user's, and become traps in the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The assembly that was given to the compiler.
    Program,
    /// Found beside the program.
    Dependency,
    Framework,
    /// The compiler's own replacement bodies.
    Support,
}

handle!(Assembly(AssemblyData));

pub(crate) struct AssemblyData {
    pub universe: Universe,
    pub image: Image,
    name: &'static str,
    path: PathBuf,
    bytes: &'static [u8],
    origin: Origin,
    /// Keyed by enclosing type (or 0), namespace and name.
    types_by_name: FxHashMap<(Row, &'static str, &'static str), Row>,
    pub resolved_type_refs: SharedMap<Row, Result<TypeDef>>,
    pub resolved_method_refs: SharedMap<Row, Result<MethodDef>>,
    pub resource_strings: OnceLock<FxHashMap<String, String>>,
    pdb: OnceLock<Option<Pdb>>,
}

impl Assembly {
    pub(crate) fn read(universe: Universe, path: &Path, origin: Origin) -> Result<Self> {
        let bytes =
            fs::read(path).map_err(|cause| Error::Unreadable { path: path.into(), cause: cause.to_string() })?;
        let malformed = |cause| Error::Malformed { path: path.into(), cause };
        if bytes.is_empty() {
            return Err(malformed("the file is empty".into()));
        }
        let bytes = &*bytes.leak();
        let image = Image::parse(bytes).map_err(malformed)?;
        let manifest = image.tables.assembly.first().ok_or_else(|| malformed("it has no assembly manifest".into()))?;
        let key = |(row, ty): (Row, &dotnetdll::binary::metadata::table::TypeDef)| {
            let outer = image.enclosing.get(&row).copied().unwrap_or(0);
            ((outer, image.string(ty.type_namespace), image.string(ty.type_name)), row)
        };
        Ok(Self(leak(AssemblyData {
            universe,
            name: image.string(manifest.name),
            path: path.into(),
            bytes,
            origin,
            types_by_name: (1..).zip(&image.tables.type_def).map(key).collect(),
            image,
            resolved_type_refs: SharedMap::default(),
            resolved_method_refs: SharedMap::default(),
            resource_strings: OnceLock::new(),
            pdb: OnceLock::new(),
        })))
    }

    pub fn universe(self) -> Universe {
        self.0.universe
    }

    pub fn name(self) -> &'static str {
        self.0.name
    }

    pub fn origin(self) -> Origin {
        self.0.origin
    }

    pub fn path(self) -> &'static Path {
        &self.0.path
    }

    /// Its path from the program's folder, unless it is one of the class library's own files.
    pub fn path_in_program(self) -> Option<&'static Path> {
        let deployment = self.universe().deployment();
        let is_shared = self.origin() == Origin::Framework && deployment.is_in_framework(self.path());
        self.path().strip_prefix(deployment.program_folder()?).ok().filter(|_| !is_shared)
    }

    /// The whole file.
    pub fn bytes(self) -> &'static [u8] {
        self.0.bytes
    }

    pub fn version(self) -> [u16; 4] {
        let manifest = &self.image().tables.assembly[0];
        [manifest.major_version, manifest.minor_version, manifest.build_number, manifest.revision_number]
    }

    /// Empty unless it has a strong name.
    pub fn public_key(self) -> &'static [u8] {
        self.image().blob(self.image().tables.assembly[0].public_key)
    }

    pub(crate) fn image(self) -> &'static Image {
        &self.0.image
    }

    pub(crate) fn pdb(self) -> Option<&'static Pdb> {
        let read = || Pdb::read(self.bytes(), self.path(), self.universe().deployment().source_folder.as_deref());
        self.0.pdb.get_or_init(read).as_ref()
    }

    /// The name with version, culture and public key token, as assembly-qualified type names give it.
    pub fn display_name(self) -> String {
        let token = match self.public_key() {
            [] => "null".into(),
            key => {
                sha1_smol::Sha1::from(key).digest().bytes().iter().rev().take(8).map(|b| format!("{b:02x}")).join("")
            }
        };
        format!("{self}, Version={}, Culture=neutral, PublicKeyToken={token}", self.version().iter().join("."))
    }

    /// Whether it is the program or one of its dependencies, and so no part of the framework.
    pub fn is_application(self) -> bool {
        matches!(self.origin(), Origin::Program | Origin::Dependency)
    }

    /// Itself, and the assemblies outside the framework that it refers to, however indirectly.
    pub(crate) fn with_dependencies(self) -> Vec<Assembly> {
        let mut found = vec![self];
        let mut next = 0;
        while let Some(&assembly) = found.get(next) {
            for reference in
                (1..=assembly.image().tables.assembly_ref.len()).filter_map(|row| assembly.reference(row).ok())
            {
                if reference.origin() == Origin::Dependency && !found.contains(&reference) {
                    found.push(reference);
                }
            }
            next += 1;
        }
        found
    }

    /// The major version of the framework that it was built against, if it names one.
    pub fn framework_version(self) -> Option<u16> {
        let image = self.image();
        let runtime = image.tables.assembly_ref.iter().find(|row| image.string(row.name) == "System.Runtime");
        runtime.map(|row| row.major_version)
    }

    pub fn entry_point(self) -> Result<Option<Method>> {
        match self.image().dll.cli.entry_point_token {
            0 => Ok(None),
            token => self.scope(Generics::NONE).method(Token(token)).map(Some),
        }
    }

    /// The static constructor of `<Module>`, which runs before anything else in the assembly.
    pub fn module_initializer(self) -> Option<Method> {
        TypeDef { assembly: self, row: 1 }.typical().static_constructor()
    }

    /// Finds a type by a name such as `Ns.Outer+Inner`, following type forwarders.
    pub fn find_type(self, full_name: &str) -> Result<TypeDef> {
        let mut parts = full_name.split('+');
        let outermost = parts.next().unwrap_or_default();
        let (namespace, name) = outermost.rsplit_once('.').unwrap_or(("", outermost));
        parts.try_fold(self.top_level_type(namespace, name)?, |outer, name| outer.assembly.nested_type(outer, "", name))
    }

    pub(crate) fn top_level_type(self, namespace: &str, name: &str) -> Result<TypeDef> {
        const MAX_FORWARDS: usize = 8;
        let mut assembly = self;
        for _ in 0..MAX_FORWARDS {
            if let Some(row) = assembly.type_row(0, namespace, name) {
                return Ok(TypeDef { assembly, row });
            }
            let Some(next) = assembly.forwarded_to(namespace, name) else { break };
            assembly = assembly.reference(next)?;
        }
        Err(self.missing(format!("type {namespace}.{name}")))
    }

    pub(crate) fn nested_type(self, outer: TypeDef, namespace: &str, name: &str) -> Result<TypeDef> {
        let row = self.type_row(outer.row, namespace, name);
        row.map(|row| TypeDef { assembly: self, row }).ok_or_else(|| self.missing(format!("type {outer}+{name}")))
    }

    fn type_row(self, outer: Row, namespace: &str, name: &str) -> Option<Row> {
        let types: &FxHashMap<(Row, &str, &str), Row> = &self.0.types_by_name;
        types.get(&(outer, namespace, name)).copied()
    }

    fn forwarded_to(self, namespace: &str, name: &str) -> Option<usize> {
        let image = self.image();
        image.tables.exported_type.iter().find_map(|export| match export.implementation {
            Implementation::AssemblyRef(reference)
                if image.string(export.type_name) == name && image.string(export.type_namespace) == namespace =>
            {
                Some(reference)
            }
            _ => None,
        })
    }

    pub(crate) fn reference(self, reference: usize) -> Result<Assembly> {
        let image = self.image();
        let reference = row(&image.tables.assembly_ref, reference).ok_or_else(|| self.malformed("a bad reference"))?;
        self.universe().assembly(image.string(reference.name))
    }

    pub fn malformed(self, cause: impl fmt::Display) -> Error {
        Error::Malformed { path: self.0.path.clone(), cause: format!("it has {cause}") }
    }

    pub(crate) fn missing(self, member: String) -> Error {
        Error::MissingMember { assembly: self.name().into(), member }
    }
}

impl fmt::Display for Assembly {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
