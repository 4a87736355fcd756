// What forwarded loads, read-only statics, frameless leaves, rotated loops and conditional moves could get wrong.
using System.Runtime.CompilerServices;

class Cell { public int Value; public byte Small; public Cell? Next; public static int Shared; }

class Early
{
    public static readonly int SeenByCallee = Peek(), Late = 7, SeenInPlace = After + 1, After = 5;
    public static readonly sbyte Narrow = -3;
    public static readonly object Exact = new Cell();
    static int Peek() => Late;
}

class Twice
{
    public static readonly int Value = 1;
    public static readonly Base Thing = new Base();
    static Twice() { Value = 2; Thing = new Derived(); }
}

class Base { public virtual string Name => "base"; }
class Derived : Base { public override string Name => "derived"; }

static class Program
{
    const MethodImplOptions Whole = MethodImplOptions.NoInlining;

    static void Main()
    {
        Cell cell = new();
        Console.WriteLine($"{Aliased(cell, cell)} {Aliased(cell, new())} {ThroughReference(ref Cell.Shared)} {Published(cell)}");
        Console.WriteLine($"{Narrowed(cell, 0x1ff)} {Overlapped()} {AfterThrow(cell)} {Overwritten(new() { Value = 9 })}");
        Console.WriteLine($"{Early.SeenByCallee} {Early.Late} {Early.SeenInPlace} {Early.Narrow} {Early.Exact is Cell}");
        Console.WriteLine($"{Twice.Value} {Twice.Thing.Name}");

        Try(() => Field(null!));
        Try(() => Element([1], 1));
        Try(() => Cast("text"));
        Try(() => Quotient(1, 0));
        Try(() => Sum(null!));
        Try(() => Store(new Derived[1]));
        Try(() => Store(new Base[1]));
        Console.WriteLine(KeptAcrossThrow(3, 4, 5));

        Cell? chain = null;
        for (int i = 0; i < 3000; i++) chain = Link(chain, i);
        Console.WriteLine($"{Walk(chain)} {Walk(null)} {Sum([])} {Sum([1, 2, 3])}");
        foreach (double x in (double[])[double.NaN, -1, 0, 2]) Console.WriteLine($"{Choose(x, 10)} {Halvings(x)}");
    }

    static void Try(Func<int> leaf)
    {
        try { Console.WriteLine(leaf()); }
        catch (Exception error) { Console.WriteLine(error.GetType().Name); }
    }

    [MethodImpl(Whole)] static int Aliased(Cell a, Cell b) { a.Value = 1; b.Value = 2; return a.Value; }
    [MethodImpl(Whole)] static int ThroughReference(ref int place) { Cell.Shared = 1; place = 2; return Cell.Shared; }
    [MethodImpl(Whole)] static int Narrowed(Cell cell, int wide) { cell.Small = (byte)wide; return cell.Small; }
    [MethodImpl(Whole)] static void Bump(Cell cell) => cell.Next!.Value++;
    [MethodImpl(Whole)] static void SetAndThrow(Cell cell) { cell.Value = 8; throw new InvalidOperationException(); }

    [MethodImpl(Whole)]
    static int Published(Cell holder)
    {
        Cell fresh = new() { Value = 1 };
        holder.Next = fresh;
        Bump(holder);
        return fresh.Value;
    }

    [MethodImpl(Whole)]
    static long Overlapped()
    {
        long whole = 0x0102030405060708;
        Unsafe.Add(ref Unsafe.As<long, byte>(ref whole), 2) = 0xff;
        return whole;
    }

    [MethodImpl(Whole)]
    static int AfterThrow(Cell cell)
    {
        cell.Value = 1;
        try { SetAndThrow(cell); } catch (InvalidOperationException) { }
        return cell.Value;
    }

    [MethodImpl(Whole)]
    static int Overwritten(Cell from)
    {
        Cell fresh = new();
        Unsafe.CopyBlock(ref Unsafe.As<int, byte>(ref fresh.Value), ref Unsafe.As<int, byte>(ref from.Value), 4);
        return fresh.Value;
    }

    [MethodImpl(Whole)] static int Field(Cell cell) => cell.Value;
    [MethodImpl(Whole)] static int Element(int[] array, int index) => array[index];
    [MethodImpl(Whole)] static int Cast(object thing) => ((Cell)thing).Value;
    [MethodImpl(Whole)] static int Quotient(int a, int b) => a / b;
    [MethodImpl(Whole)] static int Store(Base[] array) { array[0] = new Base(); return 0; }
    [MethodImpl(Whole)] static Cell Link(Cell? next, int value) => new() { Next = next, Value = value };

    // The callee changes the preserved registers before it throws.
    [MethodImpl(Whole)]
    static long KeptAcrossThrow(long a, long b, long c)
    {
        for (int i = 0; i < 3; i++)
        {
            try { a += Crowded(i, b, c); } catch (NullReferenceException) { b += a * c; }
        }
        return a * 10000 + b * 100 + c;
    }

    [MethodImpl(Whole)]
    static long Crowded(int turn, long x, long y)
    {
        (long p, long q, long r) = (x * y, x - y, x ^ y);
        return Field(turn == 1 ? null! : new Cell()) + p + q + r + x + y;
    }

    [MethodImpl(Whole)]
    static int Sum(int[] numbers)
    {
        int sum = 0;
        for (int i = 0; i < numbers.Length; i++) sum += numbers[i];
        return sum;
    }

    [MethodImpl(Whole)]
    static int Walk(Cell? cell)
    {
        int sum = 0;
        while (cell != null) (sum, cell) = (cell.Value % 3 == 0 ? sum - 1 : sum + 2, cell.Next);
        return sum;
    }

    [MethodImpl(Whole)] static int Choose(double x, int n) => (x < 0 ? n + 1 : n - 1) * (!(x >= 0) ? 2 : 3) + (x != 0 ? 100 : 0);

    [MethodImpl(Whole)]
    static int Halvings(double x)
    {
        int count = 0;
        for (; !(x <= 0.1) && count < 9; x /= 2) count++;
        return count;
    }
}
