// Arrays of every rank, their casting rules, the methods of System.Array, and the interfaces that arrays implement.
using System.Collections;

enum Level { Low, High }
record struct Entry(string Key, long Weight);

static class Program
{
    static string List(IEnumerable items) => "[" + string.Join(",", items.Cast<object>()) + "]";
    static void Show(params object[] values) => Console.WriteLine(string.Join(" ", values.Select(value => value is Array a ? List(a) : value)));

    static string Attempt(Action action)
    {
        try { action(); return "ok"; }
        catch (Exception e) { return e.GetType().Name; }
    }

    static void Store<T>(T[] array, T value) => array[0] = value;
    static void Clear(ref object slot) => slot = null;
    static string Describe<T>(T[] array) => array[0].ToString();

    static void Ranks()
    {
        int[,] table = { { 1, 2, 3 }, { 4, 5, 6 } };
        table[1, 2] += table[0, 1]++;
        Show(table, table.Rank, table.Length, table.GetLength(1), table.GetUpperBound(0), table.GetValue(1, 0), table.Clone());
        int minusOne = -1;
        Show(Attempt(() => table[0, 3] = 0), Attempt(() => table[1, minusOne] = 0), Attempt(() => _ = new int[2, minusOne]), Attempt(() => _ = new int[minusOne]));

        var cube = new Entry[2, 3, 4];
        for (int i = 0; i < 24; i++) cube[i % 2, i % 3, i % 4] = new Entry("e" + i, i);
        ref Entry corner = ref cube[1, 2, 3];
        corner.Weight *= 2;
        GC.Collect();
        Show(cube[1, 2, 3], cube[0, 1, 2].Key, cube[0, 0, 1], new byte[3, 0].Length, new byte[3, 0].GetLength(0));

        var years = (string[,])Array.CreateInstance(typeof(string), [2, 2], [1999, -1]);
        years[2000, -1] = "leap";
        Show(years, years.GetLowerBound(0), years.GetUpperBound(1), Attempt(() => years[0, 0] = ""));

        Array made = Array.CreateInstance(typeof(long), 3);
        made.SetValue(7, 1);
        Show(made, made is long[], Attempt(() => made.SetValue("7", 0)), Attempt(() => made.GetValue(3)), ((long[])made)[1L]);
    }

    static void Casts()
    {
        object[] strings = new string[] { "a" };
        object[,] grid = new string[1, 1];
        Show(Attempt(() => strings[0] = 1), Attempt(() => Store(strings, new object())), Attempt(() => Store(strings, "b")), Describe(strings));
        Show(Attempt(() => Clear(ref strings[0])), Attempt(() => _ = new Span<object>(strings)), new ReadOnlySpan<object>(strings)[0]);
        Show(Attempt(() => grid[0, 0] = 1), Attempt(() => grid[0, 0] = "c"), Attempt(() => strings[0] = null));

        object ints = new[] { -1, 1 }, jagged = new[] { new[] { "x" } };
        Show(ints is uint[], ints is Level[], ints is float[], ints is long[], ints is object[], ints is int[,], ints is IList<uint>, ((uint[])ints)[0]);
        Show(jagged is object[][], jagged is Array[], jagged is IEnumerable<IComparable[]>, jagged is IList<IList<object>>, jagged is string[], grid is IList<string>);
    }

    static void Copies()
    {
        int[] digits = [0, 1, 2, 3, 4, 5];
        Array.Copy(digits, 0, digits, 2, 4);
        var widened = new long[3];
        var boxed = new object[3];
        var unboxed = new int[3];
        Array.Copy(digits, 3, widened, 0, 3);
        Array.Copy(digits, 3, boxed, 0, 3);
        Array.Copy(boxed, unboxed, 3);
        Show(digits, widened, boxed, unboxed, digits[1..^2]);

        var names = new string[2];
        Show(Attempt(() => Array.Copy(new object[] { "kept", 1 }, names, 2)), names);
        Show(Attempt(() => Array.Copy(widened, digits, 1)), Attempt(() => Array.Copy(digits, unboxed, 4)), Attempt(() => Array.Copy(null, digits, 0)));

        var bytes = new byte[6];
        Buffer.BlockCopy(new short[] { 0x0102, 0x0304 }, 1, bytes, 2, 3);
        Array.Resize(ref digits, 8);
        Array.Fill(digits, 9, 6, 1);
        Array.Clear(digits, 3, 2);
        Array.Reverse(digits);
        Show(bytes, digits, Array.ConvertAll(unboxed, n => (char)('a' + n)), Array.Empty<int>() == Array.Empty<int>());
    }

    static void Searches()
    {
        int[] keys = [.. Enumerable.Range(0, 20).Select(i => i * 7 % 20)];
        char[] letters = "abcdefghijklmnopqrst".ToCharArray();
        Array.Sort(keys, letters);
        Show(new string(letters), Array.BinarySearch(keys, 13), Array.BinarySearch(keys, 99), Array.LastIndexOf(letters, 'd'), Array.FindAll(keys, k => k > 16));

        Array untyped = new[] { "pear", null, "fig", "apple" };
        Array.Sort(untyped);
        Array levels = new[] { Level.High, Level.Low, Level.High };
        Array.Sort(levels);
        Array.Reverse(levels);
        Show(untyped, levels, Array.IndexOf(levels, Level.Low), Array.IndexOf(untyped, "fig"), Attempt(() => Array.Sort(new Entry[2])));
    }

    static void Interfaces()
    {
        int[] numbers = [3, 1, 2];
        IList<int> typed = numbers;
        IList untyped = numbers;
        typed[0] = 30;
        untyped[1] = 10;
        Show(numbers, typed.Count, typed.IndexOf(2), typed.Contains(3), typed.IsReadOnly, untyped.IsReadOnly, untyped.IsFixedSize, untyped.Contains(10));
        Show(Attempt(() => typed.Add(1)), Attempt(() => _ = typed[3]), Attempt(() => _ = untyped[3]), Attempt(() => untyped.RemoveAt(0)));

        IReadOnlyList<object> covariant = new[] { "p", "q" };
        Show(covariant[1], covariant.Count, List(new List<object>(covariant)), Attempt(() => ((IList<object>)covariant)[0] = 1));
        Show(StructuralComparisons.StructuralEqualityComparer.Equals(numbers, new[] { 30, 10, 2 }), numbers.Equals(numbers.Clone()));
    }

    static void Main()
    {
        Ranks();
        Casts();
        Copies();
        Searches();
        Interfaces();
    }
}
