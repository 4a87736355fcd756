//! The table of everything that is observed about a candidate, with each row's attribute in the inline XML.
//!
//! A *constant argument* is one whose value at this site is a constant or a local's address.

use std::fmt;

/// How often a site is expected to run. RyuJIT also has `Hot`, for a method that is judged with no site in view.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Frequency {
    /// Only candidates that are weighed get a class.
    #[default]
    Unused = 0,
    Rare = 1,
    Boring = 2,
    Warm = 3,
    Loop = 4,
}

/// The value of an attribute. Those that say nothing are left out of the XML.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Value {
    Flag(bool),
    Integer(i64),
    Real(f64),
}

impl Value {
    pub fn is_worth_writing(self) -> bool {
        match self {
            Self::Flag(flag) => flag,
            Self::Integer(integer) => integer != 0,
            Self::Real(real) => real.abs() > 0.01,
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Flag(flag) => f.write_str(if *flag { "True" } else { "False" }),
            Self::Integer(integer) => integer.fmt(f),
            Self::Real(real) => write!(f, "{real:.2}"),
        }
    }
}

macro_rules! values {
    ($($type:ty => $value:expr,)+) => {
        $(impl From<$type> for Value {
            fn from(observed: $type) -> Self {
                $value(observed)
            }
        })+
    };
}

values! {
    bool => Value::Flag,
    f64 => Value::Real,
    i32 => |size| Value::Integer(i64::from(size)),
    u32 => |count| Value::Integer(i64::from(count)),
    Frequency => |class| Value::Integer(class as i64),
}

/// Declares the struct, and for each group of rows a method that lists their attributes in order.
macro_rules! observations {
    (
        $($group:ident { $($(#[$doc:meta])* $field:ident: $type:ty = $attribute:literal;)+ })+
        _ { $($(#[$unlisted_doc:meta])* $unlisted:ident: $unlisted_type:ty;)+ }
    ) => {
        /// What is known about one candidate. Integers count occurrences, unless they say otherwise.
        #[derive(Clone, Debug, Default, PartialEq)]
        pub struct Observations {
            $($($(#[$doc])* pub $field: $type,)+)+
            $($(#[$unlisted_doc])* pub $unlisted: $unlisted_type,)+
        }

        impl Observations {
            $(pub(crate) fn $group(&self) -> impl Iterator<Item = (&'static str, Value)> {
                [$(($attribute, self.$field.into())),+].into_iter()
            })+
        }
    };
}

observations! {
    default_attributes {
        /// How many times the size of the call the callee may be. The one row that the policy fills in.
        multiplier: f64 = "m_Multiplier";
        /// In IL bytes.
        code_size: u32 = "m_CodeSize";
        frequency: Frequency = "m_CallsiteFrequency";
        depth: u32 = "m_CallsiteDepth";
        instructions: u32 = "m_InstructionCount";
        loads_and_stores: u32 = "m_LoadStoreCount";
        argument_feeds_test: u32 = "m_ArgFeedsTest";
        /// An argument is compared with a constant.
        argument_feeds_constant_test: u32 = "m_ArgFeedsConstantTest";
        /// An argument is compared with an array's length, or takes part in indexing.
        argument_feeds_range_check: u32 = "m_ArgFeedsRangeCheck";
        constant_argument_feeds_test: u32 = "m_ConstantArgFeedsConstantTest";
        /// Estimated machine code, in tenths of a byte.
        callee_size: i32 = "m_CalleeNativeSizeEstimate";
        /// Estimated machine code, in tenths of a byte.
        call_size: i32 = "m_CallsiteNativeSizeEstimate";
        /// The callee is marked `AggressiveInlining`.
        is_forced: bool = "m_IsForceInline";
        is_forced_known: bool = "m_IsForceInlineKnown";
        is_instance_constructor: bool = "m_IsInstanceCtor";
        /// The callee belongs to a struct whose fields can live in registers.
        is_from_promotable_struct: bool = "m_IsFromPromotableValueClass";
        /// A parameter, a local or the result is a vector.
        has_simd: bool = "m_HasSimd";
        /// Some call is followed directly by `ret`.
        looks_like_wrapper: bool = "m_LooksLikeWrapperMethod";
        is_mostly_loads_and_stores: bool = "m_MethodIsMostlyLoadStore";
        is_in_try: bool = "m_CallsiteIsInTryRegion";
        is_in_loop: bool = "m_CallsiteIsInLoop";
        /// The callee has no `ret`.
        never_returns: bool = "m_IsNoReturn";
        never_returns_known: bool = "m_IsNoReturnKnown";
        is_in_throw_block: bool = "m_InsideThrowBlock";
    }
    extended_attributes {
        /// Calls for each entry to the root.
        profile_frequency: f64 = "m_ProfileFrequency";
        /// An operator joins a constant to a variable argument, or a branch compares one with a non-argument.
        constant_operands: u32 = "m_BinaryExprWithCns";
        /// Casts of an argument that is neither constant nor of a known class.
        argument_casts: u32 = "m_ArgCasted";
        struct_parameters: u32 = "m_ArgIsStructByValue";
        /// Despite the attribute's name, the argument need not be a struct.
        argument_field_accesses: u32 = "m_FldAccessOverArgStruct";
        /// Boxes that are only tested or unboxed again.
        foldable_boxes: u32 = "m_FoldableBox";
        /// Calls to intrinsics that do not fold.
        intrinsics: u32 = "m_Intrinsic";
        backward_jumps: u32 = "m_BackwardJump";
        throws: u32 = "m_ThrowBlock";
        /// Arguments other than `this` whose class is known exactly.
        exact_arguments: u32 = "m_ArgIsExactCls";
        /// Those of them whose class is not the parameter's.
        more_exact_arguments: u32 = "m_ArgIsExactClsSigIsNot";
        /// Constants passed, other than `this`. The instantiation that .NET would pass to shared code is one.
        constants_passed: u32 = "m_ArgIsConst";
        boxed_arguments: u32 = "m_ArgIsBoxedAtCallsite";
        foldable_intrinsics: u32 = "m_FoldableIntrinsic";
        /// Operators on constants, of which at least one is an argument.
        foldable_binaries: u32 = "m_FoldableExpr";
        /// Conversions and negations of a constant argument, and casts whose outcome is known.
        foldable_unaries: u32 = "m_FoldableExprUn";
        foldable_branches: u32 = "m_FoldableBranch";
        foldable_switches: u32 = "m_FoldableSwitch";
        /// Copies, fills and comparisons whose length is a constant argument.
        unrollable_memops: u32 = "m_UnrollableMemop";
        switches: u32 = "m_Switch";
        /// Divisions and remainders by a constant argument.
        constant_divisors: u32 = "m_DivByCns";
        returns_struct: bool = "m_ReturnsStructByValue";
        is_from_struct: bool = "m_IsFromValueClass";
        /// The callee has type arguments and the root has none, whether or not any code would be shared.
        non_generic_calls_generic: bool = "m_NonGenericCallsGeneric";
        is_in_no_return_region: bool = "m_IsCallsiteInNoReturnRegion";
        has_profile: bool = "m_HasProfileWeights";
        /// The callee returns an array, and makes one of constant length.
        may_return_small_array: bool = "m_MayReturnSmallArray";

        /// .NET would share the callee's code among reference types, but not the root's. Ours, so it comes last.
        unshared_calls_shared: bool = "m_UnsharedCallsShared";
    }
    // RyuJIT's policy elements have no attribute for these.
    _ {
        /// The call got past the first screening, which reads only the callee's header.
        is_candidate: bool;
        blocks: u32;
        /// In IL bytes, if the inliner said.
        imported_size: Option<u32>;
        /// Unboxings of an argument whose class is known exactly.
        exact_argument_unboxings: u32;
        /// Unboxings of any other argument.
        argument_unboxings: u32;
        calls_is_known_constant: bool;
        /// The callee declares a local struct that holds references.
        has_gc_struct_local: bool;
        /// The callee constructs such a struct with `newobj`, which takes a temporary.
        has_gc_struct_temporary: bool;
    }
}
