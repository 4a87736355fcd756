using System;
using System.Collections.Generic;
using System.Linq;
using Polyfills;

namespace Old
{
    public static class Library
    {
#if NETSTANDARD2_0
        public static string Describe() => new[] { 1 }.Select(n => n).MaxBy(n => n) + ", for .NET Standard";
#endif
    }
}

namespace Polyfills
{
    static class Extensions
    {
        public static string MaxBy<T, TKey>(this IEnumerable<T> items, Func<T, TKey> key) => "own MaxBy";
    }
}
