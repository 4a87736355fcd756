// Searches and comparisons of spans, at every length and position around the width of a vector.
using System.Numerics;

Report<byte>(0x80);
Report<char>('\ue080');
Report<short>(-2);
Report<int>(0x01000100);
Report<uint>(uint.MaxValue);
Report<long>(1L << 40);
Console.WriteLine("the quick brown fox jumps over the lazy dog".Split(' ', 'o').Length);
Console.WriteLine(string.CompareOrdinal("abcdefghijklmnopq\uffff", "abcdefghijklmnopq\u0001") > 0);
Console.WriteLine(new double[] { 1, 2, 0.0, double.NaN, 3 }.AsSpan().IndexOfAny(-0.0, double.NaN));

// Overlapping moves, in both directions.
long moved = 0;
for (int length = 0; length < 140; length++)
{
    foreach (int shift in (int[])[-33, -17, -1, 1, 16, 31, 33])
    {
        byte[] bytes = [.. Enumerable.Range(0, 220).Select(i => (byte)i)];
        bytes.AsSpan(40, length).CopyTo(bytes.AsSpan(40 + shift));
        bytes.AsSpan(3, length % 20).Fill(7);
        foreach (byte b in bytes) moved = moved * 31 + b;
    }
}
Console.WriteLine(moved);

static void Report<T>(T wanted) where T : IBinaryInteger<T>
{
    (T two, long searches, long comparisons) = (T.One + T.One, 0, 0);
    for (int length = 0; length <= 50; length++)
    {
        // The needle also lies just outside the span, at each end.
        for (int at = 0; at <= length + 1; at++)
        {
            T[] all = new T[length + 2];
            all[at] = wanted;
            ReadOnlySpan<T> span = all.AsSpan(1, length), zeros = new T[length];
            int[] found =
            [
                span.IndexOf(wanted), span.Contains(wanted) ? 1 : 0, span.IndexOfAny(T.One, wanted),
                span.IndexOfAny(two, T.One, wanted), span.IndexOfAny(wanted, T.One, two), span.IndexOfAnyExcept(T.Zero),
                span.IndexOfAnyExcept(T.One, T.Zero), span.IndexOfAnyExcept(T.Zero, two, wanted),
            ];
            int[] compared =
            [
                span.SequenceEqual(zeros) ? 1 : 0, span.CommonPrefixLength(zeros), span.SequenceCompareTo(zeros),
                zeros[..(length / 2)].SequenceCompareTo(span), span.StartsWith(zeros[..(length / 2)]) ? 1 : 0,
            ];
            foreach (int number in found) searches = searches * 31 + number;
            foreach (int number in compared) comparisons = comparisons * 31 + number;
        }
    }
    Console.WriteLine($"{typeof(T).Name} {searches} {comparisons}");
}
