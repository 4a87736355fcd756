// Callees for the policy tests. They are compiled and read, but never run.

using System.Numerics;
using System.Runtime.CompilerServices;
using static System.Runtime.CompilerServices.MethodImplOptions;

public static class Demo
{
    public static int Run(int x)
    {
        int scaled = Scale(x, 3);
        Log(scaled);
        return scaled;
    }

    public static int Scale(int x, int k)
    {
        if (k == 0) return 0;
        return Twice(x) * k + 1000;
    }

    public static int Twice(int x) => x * 2;

    [MethodImpl(NoInlining)]
    public static void Log(int x) { }
}

public static class Roots
{
    public static void Plain() { }
    public static void Generic<T>() { }
    public static void ByRef(ref int x) { }
}

// Each is too big to be inlined unweighed, and shows one or two observations.
public class Shapes
{
    static int a, b, c;
    int first, second, third;

    public Shapes(int x) { first = x; second = x; third = x; }

    public static int Plain(int x) => a * b + c * a - b * x;
    public static int Wrapper(int x) => Demo.Twice(a * b + c * a - b * x);
    public int Fields() => first * second + third * first - second * third;
    public static int TakesStruct(Point point) => a * b + c * a - b;
    public static Point ReturnsStruct() => new Point(a * b, c * a);
    public static Vector2 Simd(Vector2 v) => v * a * b;
    public static int Indexes(int[] items, int i) => i < items.Length ? items[i] : a * b + c;
    public static int IndexesSpan(Span<int> items, int i) => items[i] + a * b + c;
    public static int TestsConstant(int x) => x > 10 ? a * b : c * a;
    public static int TestsArgument(int x) => x > a ? a * b : c * a;
    public static int Offsets(int x) => (x + 5) * a * b + c;
    public static long Widens(int x) => (long)x * a * b + c;
    public static int Divides(int x) => (a * b + c) / x;
    public static int Casts(object value) => ((string)value).Length + a * b;
    public static int Unboxes(object value) => (int)value + a * b + c;
    public static int Reboxes<T>(T value) => (int)(object)value + a * b;
    public static int TestsBox<T>(T value) => value is IDisposable ? a : b;
    public static int TestsType<T>() => typeof(T) == typeof(int) ? a : b;
    public static double Root(double x) => Math.Sqrt(x) + a * b + c;
    public static double Sine(double x) => Math.Sin(x) + a * b + c;
    public static int[] SmallArray() => new[] { a, b };

    public static int Loops(int x)
    {
        while (a < b) a += c;
        return a;
    }

    public static int Throws(int x)
    {
        if (a < b) throw new InvalidOperationException();
        return a;
    }

    public static int Switches(int x) => x switch { 0 => a, 1 => b, 2 => c, 3 => 7, 4 => 9, 5 => 4, _ => 0 };

    public static int Branches(int x)
    {
        if (x == 1) return 5;
        if (x == 2) return 3;
        if (x == 3) return 5;
        if (x == 4) return 3;
        return 0;
    }
}

public struct Point(int x, int y)
{
    public int X = x, Y = y;

    public int Mix() => X * X + Y * Y - X * Y;
}

public abstract class Limits
{
    static int a, b, c;

    public abstract void Abstract();

    [MethodImpl(Synchronized)]
    public static void Locks() { }

    public static void Catches() { try { a++; } catch { } }
    public static void Finally() { try { Roots.Plain(); } finally { Roots.Plain(); } }
    public static unsafe int Allocates(int n) { int* items = stackalloc int[n]; return *items; }
    public static void Fails() => throw new InvalidOperationException();

    [MethodImpl(AggressiveInlining)]
    public static void ForcedFails() => throw new InvalidOperationException();

    public static int Thirteen() => a + Demo.Twice(1);

    public static int Large(int x) =>
        a * b + c * a - b * c + a * x + b * x + c * x + a * b * c + (a ^ b ^ c) + (a | b | c) + (a & b & c);

    [MethodImpl(AggressiveInlining)]
    public static int ForcedLarge(int x) =>
        a * b + c * a - b * c + a * x + b * x + c * x + a * b * c + (a ^ b ^ c) + (a | b | c) + (a & b & c);
}

public class Holder<T>
{
    static int a, b, c;

    public int Ignores(int x) => a * b + c * a - b * x;
    public static int Uses(T[] items) => Array.IndexOf(items, default(T)) * a * b;
}

public static class Generics
{
    static int a, b, c;

    public static int Method<T>(int x) => a * b + c * a - b * x;
}

public static class GcStructs
{
    public struct Named(string name) { public string Name = name; }

    static int a, b;

    static void Take(Named named) { }
    static void Take(Point point) { }
    static void Fill(out Named named) => named = default;

    public static void SmallTemporary(string name) => Take(new Named(name));
    public static void SmallLocal() => Fill(out _);
    public static void SmallParameter(Named named) => Take(named);
    public static void SmallWithoutReferences() => Take(new Point(1, 2));
    public static void WeighedTemporary(string name) { a = b; Take(new Named(name)); }
    public static void WeighedLocal() { a = b; Fill(out _); }

    [MethodImpl(AggressiveInlining)]
    public static void ForcedTemporary(string name) => Take(new Named(name));
}
