// Pointers, function pointers, fixed buffers, inline arrays, explicit layout, stackalloc and ref fields.
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

unsafe struct Packet { public byte Kind; public fixed ushort Words[5]; public int Tail; }
[InlineArray(4)] struct Four<T> { T _first; }
[StructLayout(LayoutKind.Sequential, Pack = 1)] struct Packed { public byte A; public long B; public short C; }
[StructLayout(LayoutKind.Sequential, Size = 40)] struct Padded { public int Value; }
struct Empty;

[StructLayout(LayoutKind.Explicit)]
struct Overlay
{
    [FieldOffset(0)] public double Real;
    [FieldOffset(0)] public ulong Bits;
    [FieldOffset(4)] public int High;
    [FieldOffset(7)] public sbyte Top;
}

[StructLayout(LayoutKind.Explicit)]
struct Tagged
{
    [FieldOffset(0)] public int Tag;
    [FieldOffset(8)] public string Text;
    [FieldOffset(8)] public object Anything;
}

ref struct Cursor(ref int start)
{
    public ref int Current = ref start;
    public void Advance() => Current = ref Unsafe.Add(ref Current, 1);
}

class Holder { public Four<string> Names; public Packet Packet; public volatile int Flag; }

static unsafe class Program
{
    static ReadOnlySpan<int> Primes => [2, 3, 5, 7, 11, 13];
    static ReadOnlySpan<byte> Greeting => "héllo"u8;

    static int Add(int a, int b) => a + b;
    static int Subtract(int a, int b) => a - b;
    static ref int Larger(ref int a, ref int b) => ref a > b ? ref a : ref b;
    static Packed Widen(Packed p) => new() { A = (byte)(p.A + 1), B = p.B << 20, C = (short)-p.C };
    static int Count(params ReadOnlySpan<object> items) => items.Length;

    static void Pointers()
    {
        long[] values = [10, 20, 30, 40];
        fixed (long* first = values, last = &values[3])
        {
            for (long* p = first; p < last; p++) p[1] += *p;
            long* cursor = first;
            long** indirect = &cursor;
            *indirect += 2;
            Console.WriteLine($"{last - first} {(byte*)last - (byte*)first} {**indirect} {*last}");
        }
        fixed (char* text = "pinned") Console.WriteLine($"{text[2]} {(int)text[6]} {new string(text, 1, 3)}");
        fixed (int* none = new int[0]) Console.WriteLine(none == null);
    }

    static void FunctionPointers()
    {
        delegate*<int, int, int>[] table = [&Add, &Subtract, &Math.Max];
        foreach (var operation in table) Console.Write($"{operation(7, 9)} ");
        void* erased = (delegate*<Packed, Packed>)&Widen;
        Packed wide = ((delegate*<Packed, Packed>)erased)(new Packed { A = 255, B = 1 << 20, C = 3 });
        delegate*<ref int, ref int, ref int> larger = &Larger;
        int x = 1, y = 2;
        larger(ref x, ref y) = 50;
        Console.WriteLine($"{wide.A} {wide.B} {wide.C} {x} {y}");
    }

    static void Layouts()
    {
        Console.WriteLine($"{sizeof(Packet)} {sizeof(Packed)} {sizeof(Padded)} {sizeof(Empty)} {sizeof(Overlay)} {sizeof(Four<short>)}");
        var overlay = new Overlay { Real = 1.5 };
        overlay.Top |= sbyte.MinValue;
        Console.WriteLine($"{overlay.Real == -1.5} {overlay.Bits} {overlay.High} {overlay.Top}");

        var holder = new Holder { Flag = 3 };
        Tagged[] tagged = [new() { Tag = 1, Text = "tag" + holder.Flag++ }];
        for (int i = 0; i < 4; i++) holder.Names[i] = "name" + i;
        for (int i = 0; i < 5; i++) holder.Packet.Words[i] = (ushort)(i * 20_000);
        Packet packet = holder.Packet;
        packet.Words[4]++;
        GC.Collect();
        for (int i = 0; i < 5000; i++) holder.Names[0] = "junk" + i;
        Four<string> names = holder.Names;
        names[^1] += "!";
        foreach (string name in names[1..]) Console.Write(name + " ");
        Console.WriteLine($"{holder.Names[3]} {tagged[0].Anything} {holder.Flag} {holder.Packet.Words[4]} {packet.Words[4]} {packet.Tail}");
    }

    // Each pass gets fresh, zeroed memory, which lasts until the method returns.
    static int StackList(int length)
    {
        nint* head = null;
        for (int i = 1; i <= length; i++)
        {
            nint* node = stackalloc nint[2 + i % 3];
            node[0] = (nint)head;
            node[1] += Add(i, i);
            head = node;
        }
        int digits = 0;
        for (; head != null; head = (nint*)head[0]) digits = digits * 10 + (int)head[1];
        return digits;
    }

    // Likewise where the size is a constant, so that the frame could hold one pass's memory.
    static int EvenStackList(int length)
    {
        nint* head = null;
        for (int i = 1; i <= length; i++)
        {
            nint* node = stackalloc nint[2];
            node[0] = (nint)head;
            node[1] += i;
            head = node;
        }
        int digits = 0;
        for (; head != null; head = (nint*)head[0]) digits = digits * 10 + (int)head[1];
        return digits;
    }

    static int Scratch(int size)
    {
        Span<byte> scratch = stackalloc byte[size];
        int before = scratch[size - 1];
        scratch.Fill(0xFF);
        return before + 1;
    }

    static void Main()
    {
        Pointers();
        FunctionPointers();
        Layouts();

        // Were Scratch's memory to outlive its call, this loop would overflow the stack.
        int calls = 0;
        for (int i = 0; i < 5000; i++) calls += Scratch(20_000);
        Console.WriteLine($"{StackList(4)} {EvenStackList(4)} {EvenStackList(1)} {calls}");

        Span<int> cells = stackalloc int[] { 1, 2, 3, 4 };
        var cursor = new Cursor(ref cells[0]);
        for (int i = 0; i < 3; i++) { cursor.Current *= Primes[i + 3]; cursor.Advance(); }
        Console.WriteLine($"{cells[0]} {cells[1]} {cells[2]} {cursor.Current} {Greeting.Length} {Greeting[1]} {Count(1, "two", '3')}");

        byte* bytes = stackalloc byte[] { 1, 2, 3, 4, 5, 6, 7, 8 };
        Unsafe.CopyBlockUnaligned(bytes + 5, bytes, 2);
        Unsafe.InitBlock(bytes, 9, 2);
        Console.WriteLine($"{Unsafe.ReadUnaligned<int>(bytes + 1)} {*(ushort*)(bytes + 5)} {Unsafe.IsNullRef(ref Unsafe.NullRef<int>())}");
    }
}
