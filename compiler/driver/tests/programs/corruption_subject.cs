// A library with a little of every kind of metadata and IL, for tests to corrupt. It uses little of the class library,
// so that it compiles quickly.
public interface IShape<out T> { T Size { get; } static virtual int Sides => 0; int Scaled<U>(U by) => 1; }
public enum Colour : byte { Red, Green = 7 }
public delegate long Change(ref long value);
public struct Pair<T> { public T First; public double Second; public object Third; }

[System.Runtime.InteropServices.StructLayout(System.Runtime.InteropServices.LayoutKind.Explicit, Size = 64)]
public struct Union
{
    [System.Runtime.InteropServices.FieldOffset(0)] public long Whole;
    [System.Runtime.InteropServices.FieldOffset(4)] public float High;
}

[System.Runtime.CompilerServices.InlineArray(3)]
public struct Triple { int _element; }

public abstract class Base<T> : IShape<T>
{
    protected static int Made = 1;
    T IShape<T>.Size => default;
    public virtual long Area(int scale, double factor) => (long)(scale * factor);
}

public sealed class Subject : Base<string>
{
    sealed class Nested { public int[,] Grid = { { 1, 2 }, { 3, 4 } }; }

    static ReadOnlySpan<short> Table => [3, 1, 4, 1, 5];

    public override long Area(int scale, double factor) => checked(base.Area(scale, factor) + Made++);

    static int SidesOf<T>() where T : IShape<string> => T.Sides;
    static Pair<T> Swap<T>(Pair<T> pair, T first) => pair with { First = first, Second = -pair.Second, Third = pair.First };
    static Union Split(Union union, float high) => union with { High = high % 3 };
    static int? Half(object boxed) => boxed is int whole ? whole / 2 : (int?)boxed;
    static ulong Mix(ulong a, uint b, sbyte c) => (a << c) ^ (a >>> 3) | b * (ulong)c % (a + 1) & ~(ulong)(float)b;
    static int Choose(Colour colour, int n) => n switch { 0 => 5, 1 => (int)colour, 2 => Table[n], 3 => "text"[n], _ => n > 9 ? 1 : -n };

    static unsafe int Raw(int[] values, int count)
    {
        int* copy = stackalloc int[count];
        delegate*<Colour, int, int> choose = &Choose;
        fixed (int* first = values)
            for (int i = 0; i < count; i++) copy[i] = first[i] + choose(Colour.Green, i);
        return *copy + sizeof(Union);
    }

    static long Guarded(Change change, long value)
    {
        for (int attempt = 0; ; attempt++)
        {
            try
            {
                try { return change(ref value); }
                catch (OverflowException) when (attempt < value) { value--; }
                catch (NullReferenceException) { throw; }
            }
            finally { Made += attempt; }
        }
    }

    static IEnumerable<int> Count(int end)
    {
        for (int i = 0; i < end; i++) yield return i;
    }

    public static int Run(int n)
    {
        Base<string> shape = new Subject();
        Triple triple = default;
        foreach (int i in Count(3)) triple[i] = new Nested().Grid[i & 1, n];
        long total = shape.Area(n, 1.5) + ((IShape<object>)shape).Scaled(n) + SidesOf<Subject>() + triple[n];
        total += Swap(new Pair<long>(), total).First + Split(default, n).Whole + (Half(n) ?? 0) + (long)Mix(9, (uint)n, 2);
        return (int)Guarded((ref value) => value += Raw([n, 2], 2) + (typeof(Nested) == shape.GetType() ? 1 : 0), total);
    }
}
