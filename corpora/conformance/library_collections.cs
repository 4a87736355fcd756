// The less common collections and LINQ operators, tuples as keys, and the span algorithms.
using System.Buffers;
using System.Buffers.Binary;
using System.Collections;
using System.Collections.ObjectModel;
using System.Runtime.InteropServices;

static class Program
{
    static void Show(params object[] values) => Console.WriteLine(string.Join(" ", values.Select(Format)));
    static string Format(object value) =>
        value is IEnumerable items and not string ? "[" + string.Join(",", items.Cast<object>().Select(Format)) + "]" : $"{value}";

    static void Refused(Action action)
    {
        try { action(); Console.WriteLine("accepted"); }
        catch (Exception e) { Console.WriteLine($"{e.GetType().Name}: {e.Message}"); }
    }

    static void Ordered()
    {
        var queue = new PriorityQueue<string, (int Urgency, double Age)>();
        for (int i = 0; i < 9; i++) queue.Enqueue("job" + i, (i * 5 % 3, -i));
        Show(queue.Dequeue(), queue.EnqueueDequeue("urgent", (-1, 0)), queue.Dequeue(), queue.Peek(), queue.Count);

        var index = new SortedDictionary<string, List<int>>(StringComparer.OrdinalIgnoreCase);
        foreach (var (position, word) in "the Cat and THE hat and the bat".Split(' ').Index())
            if (!index.TryAdd(word, [position])) index[word].Add(position);
        Show(index.Remove("HAT"), index.Keys, index.Values);

        var set = new SortedSet<int>(Enumerable.Range(0, 30).Select(i => i * i % 31));
        set.SymmetricExceptWith([1, 2, 3]);
        Show(set.GetViewBetween(3, 10), set.Min, set.Max, set.Reverse().Take(3), new SortedList<char, int> { ['z'] = 1, ['a'] = 2 }.IndexOfKey('z'));

        var steps = new OrderedDictionary<string, int> { ["wash"] = 1, ["dry"] = 3 };
        steps.Insert(1, "rinse", 2);
        var chain = new LinkedList<int>([1, 2, 4]);
        chain.AddBefore(chain.Last, 3);
        chain.RemoveFirst();
        Show(steps, chain, new Stack<int>(chain), new Queue<int>(chain).Peek());
    }

    static void Keyed()
    {
        var visits = new Dictionary<(int Row, string Column), int>();
        for (int i = 0; i < 20; i++) CollectionsMarshal.GetValueRefOrAddDefault(visits, (i % 2, "c" + i % 3), out _)++;
        Show(visits.Count, visits[(1, "c1")], visits.GetValueOrDefault((5, "")), (1, "b").CompareTo((1, "a")), (1, 2, 3, 4, 5, 6, 7, 8, 9));
        Show(Tuple.Create(1, "a").Equals(Tuple.Create(1, "a")), new { Name = "n", Size = 2 }, new { A = 1 }.Equals(new { A = 1 }));

        var words = new Dictionary<string, int> { ["alpha"] = 1 };
        Show(words.GetAlternateLookup<ReadOnlySpan<char>>().ContainsKey("alphabet".AsSpan(0, 5)), new HashSet<int> { 1, 2 }.IsProperSubsetOf([1, 2, 3]));
        Refused(() => _ = words["beta"]);
        Refused(() => words.Add("alpha", 2));
        Refused(() => { foreach (string key in words.Keys) words[key + "s"] = 0; });

        var legacy = new ArrayList { 3, 1, 2 };
        legacy.Sort();
        var table = new Hashtable { [1] = "one", ["two"] = 2 };
        var bits = new BitArray(70) { [3] = true, [69] = true };
        Show(legacy, table[1], table["two"], table.ContainsKey(1L), bits.Not().Cast<bool>().Count(bit => bit));

        var observed = new ObservableCollection<char>("ab");
        observed.CollectionChanged += (_, change) => Show(change.Action, change.NewItems, change.OldStartingIndex);
        observed.Add('c');
        observed.Move(0, 2);
        Refused(() => ((IList<char>)new ReadOnlyCollection<char>(observed)).Clear());
    }

    static void Queries()
    {
        string[] fruit = ["fig", "apple", "pear", "plum", "avocado", "peach"];
        Show(fruit.Chunk(4), fruit.DistinctBy(f => f.Length), fruit.CountBy(f => f[0]), fruit.MaxBy(f => f.Length), fruit.ToLookup(f => f.Length)[4]);
        Show(fruit.Zip(fruit.Skip(4)), fruit.TakeLast(2), fruit.Take(1..^3), fruit.ElementAt(^1), fruit.OrderDescending().Prepend("first").Take(3));
        Show("afz".GroupJoin(fruit, c => c, f => f[0], (c, matches) => $"{c}{matches.Count()}"), new object[] { 1, "x", 2.0, 3 }.OfType<int>());
        int[] numbers = [.. Enumerable.Range(1, 100)];
        Show(numbers.Sum(), numbers.Max(), numbers.Average(), numbers.Contains(77), numbers.SequenceEqual(numbers.ToList()), new int?[] { null, 4 }.Min());
        Refused(() => fruit.Single(f => f[0] == 'p'));
        Refused(() => new[] { int.MaxValue, 1 }.Sum());
    }

    static void Spans()
    {
        Span<int> values = [5, 3, 9, 1, 7, 3];
        values[1..].Sort((a, b) => b - a);
        values[..3].CopyTo(values[1..]);
        Show(values.ToArray(), values.IndexOf(7), values.Count(5), values.IndexOfAnyExcept(5), values.StartsWith([5, 5]), values[..2].Overlaps(values[2..]));

        byte[] rented = ArrayPool<byte>.Shared.Rent(100);
        Memory<byte> window = rented.AsMemory(4, 8);
        BinaryPrimitives.WriteInt64BigEndian(window.Span, 0x0102030405060708);
        Show(rented.Length >= 100, MemoryMarshal.Cast<byte, ushort>(window.Span).ToArray(), BitConverter.ToInt32(rented, 8));
        ArrayPool<byte>.Shared.Return(rented);
        Show("strength".AsSpan().IndexOfAny(SearchValues.Create("aeiou")));
    }

    static void Main()
    {
        Ordered();
        Keyed();
        Queries();
        Spans();
    }
}
