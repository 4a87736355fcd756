// Compiled into each assembly of benchmarks, which may be in any version of C#.

// A project that can have the package says itself what it uses.
#if !PGOLAB_HAS_USINGS
global using BenchmarkDotNet.Attributes;
#endif

// A signed assembly's friends must be signed too.
#if !PGOLAB_SIGNED
[assembly: System.Runtime.CompilerServices.InternalsVisibleTo("Driver")]
#endif
