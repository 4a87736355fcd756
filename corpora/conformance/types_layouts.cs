// Declared layouts and sizes, the default equality that depends on them, and locals that rely on zeroing.

using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

Layouts.Run();
Equality.Run();
Console.WriteLine(Zeroing.Run(args.Length + 2));

// A read-only reference to an element needs no exact array.
object[,] grid = new string[,] { { "cell" } };
ref readonly object cell = ref grid[0, 0];
Console.WriteLine(cell + Corner<object>(new string[,,] { { { "corner" } } }));
try { ref object writable = ref grid[0, 0]; writable = 1; }
catch (ArrayTypeMismatchException) { Console.WriteLine("mismatch"); }
try { grid[0, 1] = 1; }
catch (ArrayTypeMismatchException) { Console.WriteLine("mismatch before range"); }

static string? Corner<T>(T[,,] cube) => cube[0, 0, 0]!.ToString();

static unsafe class Layouts
{
    public static void Run()
    {
        Header header = new();
        Console.WriteLine($"{Offset(header, ref header.Kind)} {Offset(header, ref header.Count)}");
        Longer longer = new();
        Console.WriteLine($"{Offset(longer, ref longer.Flag)} {Offset(longer, ref longer.Total)}");
        Packed packed = new();
        Console.WriteLine(Offset(packed, ref packed.Total));
        WithReference mixed = new();
        Console.WriteLine($"{Offset(mixed, ref mixed.Kind)} {Offset(mixed, ref mixed.Name)}");
        Placed placed = new();
        Console.WriteLine(Offset(placed, ref placed.Last));
        Console.WriteLine($"{Bytes<Header>()} {Bytes<Longer>()} {Bytes<Page>()} {Bytes<AfterPage>()} {Bytes<WithReference>()} {Bytes<Placed>()}");
        Console.WriteLine($"{sizeof(ShortText)} {sizeof(Odd)} {sizeof(Odd?)} {sizeof(SizedWithReference)} {sizeof(Slot)} {sizeof((int, int, int))} {sizeof((byte, byte, byte))}");

        Page[] pages = [new(), new(), new()];
        foreach (Page page in pages)
            MemoryMarshal.CreateSpan(ref page.First, 200).Fill(0xff);
        GC.Collect();
        Console.WriteLine(string.Join(" ", pages.Select(page => page.GetType().Name + Unsafe.Add(ref page.First, 199))));

        // A declared size makes every byte part of the value.
        ShortText text = default;
        Unsafe.Add(ref text.First, 3) = 7;
        ShortText[] copies = [text];
        Console.WriteLine(Unsafe.Add(ref copies[0].First, 3));
        Console.WriteLine($"{Kept<ShortText>()} {Kept<Gapped>()} {Kept<Odd>()} {Kept<Holder>()} {Kept<NoFields>()}");
        Console.WriteLine(((Odd)((Array)new Odd?[] { new Odd { Number = 0x01020304 } }).GetValue(0)!).Number);

        byte[] written = [.. Enumerable.Repeat<byte>(7, 8)];
        MemoryMarshal.Write(written, new Padded { Kind = 1, Count = 2 });
        Console.WriteLine($"{Convert.ToHexString(written)} {Unsafe.BitCast<Padded, long>(new Padded { Kind = 1, Count = 2 }):x}");

        Console.WriteLine($"{Marshal.SizeOf<Flags>()} {Marshal.SizeOf<Mixed>()} {Marshal.SizeOf<WideFlags>()} {Marshal.SizeOf(typeof(Longer))}");
        Console.WriteLine($"{Marshal.SizeOf<bool>()} {Marshal.SizeOf<char>()} {Marshal.SizeOf(new Slot())} {Marshal.SizeOf<Packed>()} {Marshal.SizeOf<Page>()}");
        Console.WriteLine($"{Marshal.SizeOf<Guid>()} {Marshal.SizeOf<decimal>()} {Marshal.SizeOf<Nested>()} {SizeOf(typeof(ShortText))}");
    }

    static nint Offset<T>(object owner, ref T field) => Unsafe.ByteOffset(ref Unsafe.As<StrongBox<byte>>(owner).Value, ref Unsafe.As<T, byte>(ref field));

    static long Bytes<T>() where T : new()
    {
        Pass(new T());
        long before = GC.GetAllocatedBytesForCurrentThread();
        Pass(new T());
        return GC.GetAllocatedBytesForCurrentThread() - before;
    }

    static bool Kept<T>() where T : unmanaged
    {
        T[] values = new T[2];
        Span<byte> bytes = MemoryMarshal.AsBytes(values.AsSpan());
        bytes[..sizeof(T)].Fill(9);
        values[1] = (T)Pass((object)Pass(values[0]));
        return !bytes.ContainsAnyExcept((byte)9);
    }

    [MethodImpl(MethodImplOptions.NoInlining)] static T Pass<T>(T value) => value;
    [MethodImpl(MethodImplOptions.NoInlining)] static int SizeOf(Type type) => Marshal.SizeOf(type);

    [StructLayout(LayoutKind.Sequential)] class Header { public byte Kind; public int Count; public byte Tail; }
    [StructLayout(LayoutKind.Sequential)] class Longer : Header { public bool Flag; public long Total; }
    [StructLayout(LayoutKind.Sequential, Pack = 1)] class Packed { public byte Kind; public long Total; }
    [StructLayout(LayoutKind.Sequential, Size = 64)] class WithReference { public byte Kind; public string? Name; }
    [StructLayout(LayoutKind.Sequential, Size = 200)] class Page { public byte First; }
    class AfterPage : Page { public int Next; }
    [StructLayout(LayoutKind.Explicit, Size = 64)] class Placed { [FieldOffset(21)] public byte Last; }
    [StructLayout(LayoutKind.Sequential)] class Mixed { public int X; public long Y; public byte Z; }

    [StructLayout(LayoutKind.Sequential, Size = 16)] struct ShortText { public long Length; public byte First; }
    [StructLayout(LayoutKind.Sequential, Size = 16)] struct Gapped { public byte First; public long Length; }
    [StructLayout(LayoutKind.Sequential, Size = 5)] struct Odd { public int Number; }
    [StructLayout(LayoutKind.Sequential, Size = 3)] struct NoFields;
    [StructLayout(LayoutKind.Sequential, Size = 28)] struct SizedWithReference { public object Tag; }
    struct Padded { public byte Kind; public int Count; }
    struct Holder { public ShortText Text; public long More; }
    struct Flags { public bool A, B; public char C; }
    [StructLayout(LayoutKind.Sequential, CharSet = CharSet.Unicode)] struct WideFlags { public char A, B, C; }
    struct Nested { public byte Kind; public Flags Flags; public DayOfWeek Day; public string Name; public fixed short Codes[5]; }
}

static unsafe class Equality
{
    public static void Run()
    {
        Compare("one reference", new Slot { Name = new('x', 2) }, new Slot { Name = new('x', 2) });
        Compare("one double", new Sized { Number = 0.0 }, new Sized { Number = -0.0 });
        Sized spare = default;
        ((byte*)&spare)[12] = 1;
        Compare("spare bytes", spare, default);
        Buffer first = default, second = default;
        (first.Items[0], second.Items[2]) = (1, 1);
        Compare("fixed buffer, first item", first, default);
        Compare("fixed buffer, later item", second, default);
        Compare("bits", new Point { X = 1, Y = 2 }, new Point { X = 1, Y = 3 });
        Compare("padded", new Padded { Kind = 1, Count = 2 }, new Padded { Kind = 1, Count = 3 });
        Compare("after a null", new Names { Second = "a" }, new Names { Second = "b" });
        Compare("first name", new Names { First = "a", Second = "a" }, new Names { First = "a", Second = "b" });
        Compare("own Equals", new HoldsLoose { Loose = new() { Value = 1 } }, new HoldsLoose { Loose = new() { Value = 2 } });
        Compare("base", new Defers { X = 1, Y = 2 }, new Defers { X = 1, Y = 3 });
        Compare("inline array", new Pair(), new Pair());
        Compare("inline array in a field", new HoldsPair(), new HoldsPair());
        Compare("inline array after a difference", new HoldsPair { Kind = 1 }, new HoldsPair());
        Compare("inline array first", new StartsWithPair(), new StartsWithPair());
        Console.WriteLine($"{new Pair().Equals(null)} {new Pair().Equals(1)}");
        Point[] points = [new() { X = 1, Y = 2 }, new() { X = 1 }];
        Console.WriteLine($"{Array.IndexOf(points, new Point { X = 1 })} {points.AsSpan().SequenceEqual(new Point[2])} {Array.IndexOf([new Loose { Value = 1 }], new Loose())}");
    }

    static void Compare<T>(string label, T a, T b) where T : struct =>
        Console.WriteLine($"{label}: {Try(() => a.Equals(b))} {Try(() => a.GetHashCode() == b.GetHashCode())}");

    static string Try(Func<bool> test)
    {
        try { return test().ToString(); }
        catch (NotSupportedException e) { return e.Message; }
    }

    [StructLayout(LayoutKind.Sequential, Size = 16)] struct Sized { public double Number; }
    struct Buffer { public fixed int Items[4]; }
    struct Point { public int X, Y; }
    struct Padded { public byte Kind; public int Count; }
    struct Names { public string? First, Second; }
    struct Loose { public int Value; public override bool Equals(object? other) => true; public override int GetHashCode() => 0; }
    struct HoldsLoose { public Loose Loose; }
    struct Defers { public int X, Y; public override bool Equals(object? other) => base.Equals(other); public override int GetHashCode() => base.GetHashCode(); }
    [InlineArray(2)] struct Pair { int item; }
    struct HoldsPair { public int Kind; public Pair Pair; }
    struct StartsWithPair { public Pair Pair; }
}

[StructLayout(LayoutKind.Explicit)]
struct Slot { [FieldOffset(8)] public string Name; }

static class Zeroing
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int Run(int turns)
    {
        int digits = 0;
        for (int i = 0; ; i++)
            if (IsLast(i < turns ? new Go() : new Stop(), ref digits))
                return digits;
    }

    // Jump threading copies this method's start out of the loop. The local has only the zeroing that the header asks for.
    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    static bool IsLast(Step step, ref int digits)
    {
        Unsafe.SkipInit(out Tally tally);
        if (step.GetType() == typeof(Stop)) { digits = digits * 10 + Bump(ref tally); return true; }
        digits = digits * 10 + Bump(ref tally);
        return false;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Bump(ref Tally tally) => ++tally.Count;

    struct Tally { public object Tag; public int Count; }
    class Step;
    class Go : Step;
    class Stop : Step;
}
