// Pinned objects and stackalloc memory last for their whole scope, even when no pointer to them is left in sight.
using System.Runtime.CompilerServices;

unsafe class Cursor
{
    public byte* Position;
}

static unsafe class Program
{
    static byte[] s_litter;

    /// <summary>Collects, and overwrites whatever that freed.</summary>
    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Churn(int size)
    {
        GC.Collect();
        for (int i = 0; i < 4000; i++) Array.Fill(s_litter = new byte[size + i % 32], (byte)0xee);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static byte[] Sevens(int size) => [.. Enumerable.Repeat((byte)7, size)];

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Pinned(Cursor[] cursors, int size)
    {
        fixed (byte* first = Sevens(size), second = Sevens(size).AsSpan(1))
        {
            cursors[0].Position = first;
            cursors[1].Position = second;
            Churn(size);
            return cursors[0].Position[size - 1] + cursors[1].Position[size - 2];
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int OnStack(Cursor[] cursors, int size)
    {
        for (int i = 0; i < cursors.Length; i++)
        {
            byte* block = stackalloc byte[size];
            (cursors[i].Position = block)[size - 1] = (byte)i;
        }
        Churn(size);
        return cursors.Sum(cursor => cursor.Position[size - 1]);
    }

    static void Main()
    {
        Cursor[] cursors = [.. Enumerable.Range(0, 10).Select(_ => new Cursor())];
        foreach (int size in (int[])[40, 100, 200]) Console.WriteLine($"{Pinned(cursors, size)} {OnStack(cursors, size)}");
    }
}
