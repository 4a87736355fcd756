// Seeded edits to each immutable and frozen collection. Old versions must stay as they were.
using System.Collections.Frozen;
using System.Collections.Immutable;

var random = new Random(7);
var (list, array, queue, stack) = (ImmutableList<int>.Empty, ImmutableArray<long>.Empty, ImmutableQueue<string>.Empty, ImmutableStack<int>.Empty);
var (set, sortedSet) = (ImmutableHashSet<int>.Empty, ImmutableSortedSet.Create<string>(StringComparer.OrdinalIgnoreCase));
var (map, sortedMap) = (ImmutableDictionary<long, decimal>.Empty, ImmutableSortedDictionary<(int, char), int>.Empty);
List<Func<string>> versions = [];
for (int step = 1; step <= 600; step++)
{
    int key = random.Next(40);
    bool removes = step > 20 && random.Next(5) < 2 && !list.IsEmpty;
    list = removes ? list.RemoveAt(key % list.Count) : list.Insert(random.Next(list.Count + 1), key);
    array = removes ? array.RemoveAll(item => item % 7 == key % 7) : array.Add(key).Sort();
    (queue, stack) = removes ? (queue.Dequeue(), stack.Pop()) : (queue.Enqueue($"q{key}"), stack.Push(key));
    (set, sortedSet) = (set.SymmetricExcept([key, key + 1]), removes ? sortedSet.Remove($"K{key}") : sortedSet.Add($"k{key}"));
    (map, sortedMap) = removes ? (map.Remove(key), sortedMap.Remove((key % 5, 'a'))) : (map.SetItem(key, step / 8m), sortedMap.SetItem((key % 5, (char)('a' + key % 3)), step));
    var version = (list, array, queue, stack, set, sortedSet, map, sortedMap);
    if (step % 200 == 0)
        versions.Add(() => string.Join('\n', Show(version.list), Show(version.array), Show(version.queue), Show(version.stack), Show(version.set), Show(version.sortedSet), Show(version.map), Show(version.sortedMap)));
}
versions.ForEach(describe => Console.WriteLine(describe()));

var builder = list.ToBuilder();
builder.Sort();
builder.Reverse(0, 10);
Console.WriteLine($"{Show(builder.ToImmutable().GetRange(0, 15))} {builder.BinarySearch(30)} {ImmutableInterlocked.GetOrAdd(ref map, 99, key => key * 2)}");
var words = sortedSet.ToFrozenDictionary(word => word, word => word.Length, StringComparer.OrdinalIgnoreCase);
Console.WriteLine($"{words[sortedSet.Max.ToUpper()]} {words.ContainsKey("none")} {set.ToFrozenSet().Overlaps(list)} {Enum.GetValues<DayOfWeek>().ToFrozenSet().Count}");
try { map.Add(99, 0); }
catch (ArgumentException error) { Console.WriteLine(error.Message); }

static string Show<T>(IEnumerable<T> items) => string.Join(' ', items);
