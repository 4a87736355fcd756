//! The assemblies of one compilation, and the interners that give each type and method one identity.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use rustc_hash::FxHashMap;
use strum::EnumCount;

use crate::handle::{SharedMap, handle, leak, memo};
use crate::overlay::Overlays;
use crate::{Assembly, Deployment, Error, Method, MethodKind, Origin, Primitive, Result, Type, TypeDef, TypeKind};

handle!(Universe(UniverseData));

pub(crate) struct UniverseData {
    /// Never empty. The first that has an assembly supplies it.
    class_library: Vec<PathBuf>,
    /// Before a program is loaded, and after.
    deployments: (Deployment, OnceLock<Deployment>),
    /// Keyed by lower-case name.
    assemblies: Mutex<FxHashMap<String, Result<Assembly>>>,
    core_library: OnceLock<Assembly>,
    core_types: [OnceLock<Type>; Core::COUNT],
    primitives: [OnceLock<Type>; Primitive::COUNT],
    pub overlays: OnceLock<Overlays>,
    pub types: SharedMap<TypeKind, Type>,
    pub methods: SharedMap<MethodKind, Method>,
    type_lists: dashmap::DashSet<&'static [Type], rustc_hash::FxBuildHasher>,
}

/// The types of the core library that the compiler itself knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumCount, strum::IntoStaticStr)]
pub enum Core {
    Array,
    Delegate,
    Enum,
    Exception,
    MulticastDelegate,
    #[strum(serialize = "Nullable`1")]
    Nullable,
    Object,
    RuntimeFieldHandle,
    RuntimeType,
    RuntimeTypeHandle,
    #[strum(serialize = "SZArrayHelper")]
    ArrayInterfaces,
    String,
    Type,
    TypedReference,
    ValueType,
    Void,
    #[strum(serialize = "Collections.Generic.IList`1")]
    GenericList,
    #[strum(serialize = "Collections.Generic.IReadOnlyList`1")]
    GenericReadOnlyList,
}

impl Universe {
    /// Loads the core library from `framework_folder`, and the compiler's replacement bodies from `support`.
    pub fn new(framework_folder: &Path, support: &Path) -> Result<Self> {
        Self::load(vec![framework_folder.into()], support)
    }

    /// A new universe with no program, whose class library is in these folders. There must be at least one.
    pub fn with_class_library(self, folders: &[PathBuf]) -> Result<Self> {
        Self::load(folders.into(), self.overlays().assembly.path())
    }

    fn load(class_library: Vec<PathBuf>, support: &Path) -> Result<Self> {
        let universe = Self(leak(UniverseData {
            deployments: (Deployment::of_framework(&class_library), OnceLock::new()),
            class_library,
            assemblies: Mutex::default(),
            core_library: OnceLock::new(),
            core_types: Default::default(),
            primitives: Default::default(),
            overlays: OnceLock::new(),
            types: SharedMap::default(),
            methods: SharedMap::default(),
            type_lists: Default::default(),
        }));
        let core_library = universe.assembly("System.Private.CoreLib")?;
        universe.0.core_library.get_or_init(|| core_library);
        let overlays = Overlays::read(Assembly::read(universe, support, Origin::Support)?);
        universe.0.overlays.get_or_init(|| overlays);
        Ok(universe)
    }

    /// Loads the program. Its dependencies are looked for where `dotnet` would look.
    pub fn load_program(self, path: &Path) -> Result<Assembly> {
        self.load_configured_program(path, |_| {})
    }

    /// Likewise, and lets `configure` change the program's runtime settings.
    pub fn load_configured_program(self, path: &Path, configure: impl FnOnce(&mut Deployment)) -> Result<Assembly> {
        let program = Assembly::read(self, path, Origin::Program)?;
        let mut deployment = Deployment::read(&self.0.class_library, path)?;
        configure(&mut deployment);
        self.0.deployments.1.get_or_init(|| deployment);
        if !self.0.class_library.iter().any(|folder| folder.join(format!("{program}.dll")).is_file()) {
            self.assemblies().insert(program.name().to_lowercase(), Ok(program));
        }
        Ok(program)
    }

    pub fn deployment(self) -> &'static Deployment {
        let (framework_alone, with_program) = &self.0.deployments;
        with_program.get().unwrap_or(framework_alone)
    }

    pub fn assembly(self, name: &str) -> Result<Assembly> {
        let read = || {
            let (path, origin) = self.deployment().locate(name)?;
            Assembly::read(self, &path, origin)
        };
        self.assemblies().entry(name.to_lowercase()).or_insert_with(read).clone()
    }

    /// Why each assembly that was asked for and is not there could not be loaded.
    pub fn load_failures(self) -> Vec<Error> {
        self.assemblies().values().filter_map(|loaded| loaded.clone().err()).collect()
    }

    fn assemblies(self) -> std::sync::MutexGuard<'static, FxHashMap<String, Result<Assembly>>> {
        self.0.assemblies.lock().expect("loading does not panic")
    }

    pub fn core_library(self) -> Assembly {
        *self.0.core_library.get().expect("`new` loads it")
    }

    /// A method of the support library, which is built from the compiler's own source and so is known to have it.
    pub fn support_method(self, class: &str, name: &str) -> Method {
        let class = self.overlays().assembly.find_type(class);
        class.and_then(|class| class.typical().method(name)).unwrap_or_else(|error| panic!("{error}"))
    }

    pub(crate) fn overlays(self) -> &'static Overlays {
        self.0.overlays.get().expect("`new` loads them")
    }

    /// A generic one comes as its own definition: see [`TypeDef::typical`].
    pub fn core(self, which: Core) -> Type {
        *memo(&self.0.core_types[which as usize], || self.system_type(which.into()))
    }

    pub fn primitive(self, which: Primitive) -> Type {
        *memo(&self.0.primitives[which as usize], || self.system_type(which.into()))
    }

    fn system_type(self, name: &str) -> Type {
        self.type_or_broken(self.core_library().find_type(&format!("System.{name}")).map(TypeDef::typical))
    }

    pub(crate) fn type_or_broken(self, ty: Result<Type>) -> Type {
        ty.unwrap_or_else(|error| self.intern(TypeKind::Broken(leak(error))))
    }

    pub fn type_list(self, types: &[Type]) -> &'static [Type] {
        if types.is_empty() {
            return &[];
        }
        if let Some(known) = self.0.type_lists.get(types) {
            return *known;
        }
        let list = &*types.to_vec().leak();
        self.0.type_lists.insert(list);
        list
    }
}

impl fmt::Display for Universe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.class_library[0].display().fmt(f)
    }
}
