//! The `nativeaot` back end: .NET's own ahead-of-time compiler, `ilc`, fed a profile and IL with guards in it.
//!
//! A build is one run of `ilc` and one link. Their command lines come from one `dotnet publish` of an empty project.

mod backend;
mod home;
mod methods;
mod recipe;
mod response_file;

pub(crate) use backend::NativeAot;
pub(crate) use home::Homes;
