// Answers questions about a river's gauge readings with generic containers: a segment tree, a ring buffer and a
// binary search, each used with both struct and class type arguments.
using System.Numerics;
using BenchmarkDotNet.Attributes;

interface IMonoid<T>
{
    T Identity { get; }
    T Combine(T left, T right);
}

readonly struct Total<T> : IMonoid<T> where T : INumber<T>
{
    public T Identity => T.Zero;
    public T Combine(T left, T right) => left + right;
}

readonly struct Highest<T> : IMonoid<T> where T : INumber<T>, IMinMaxValue<T>
{
    public T Identity => T.MinValue;
    public T Combine(T left, T right) => T.Max(left, right);
}

/// <summary>The longest run of hours in flood, with the runs at each end so that spells can be joined.</summary>
readonly record struct Spell(int Length, int Prefix, int Suffix, int Longest)
{
    public static Spell Of(bool flooded) => flooded ? new(1, 1, 1, 1) : new(1, 0, 0, 0);
}

sealed class JoinSpells : IMonoid<Spell>
{
    public Spell Identity => default;

    public Spell Combine(Spell left, Spell right) => new(
        left.Length + right.Length,
        left.Prefix == left.Length ? left.Length + right.Prefix : left.Prefix,
        right.Suffix == right.Length ? right.Length + left.Suffix : right.Suffix,
        Math.Max(left.Suffix + right.Prefix, Math.Max(left.Longest, right.Longest)));
}

sealed class Least<T>(IComparer<T> order) : IMonoid<T?> where T : class
{
    public T? Identity => null;

    public T? Combine(T? left, T? right) =>
        left is null ? right : right is null || order.Compare(left, right) <= 0 ? left : right;
}

sealed class SegmentTree<T, TMonoid> where TMonoid : IMonoid<T>
{
    readonly T[] _nodes;
    readonly int _count;
    readonly TMonoid _monoid;

    public SegmentTree(IReadOnlyList<T> items, TMonoid monoid)
    {
        (_count, _monoid, _nodes) = (items.Count, monoid, new T[2 * items.Count]);
        for (int i = 0; i < _count; i++) _nodes[_count + i] = items[i];
        for (int i = _count - 1; i > 0; i--) Refresh(i);
    }

    public void Set(int index, T value)
    {
        ArgumentOutOfRangeException.ThrowIfGreaterThanOrEqual(index, _count);
        _nodes[index += _count] = value;
        while ((index /= 2) > 0) Refresh(index);
    }

    public T Fold(int from, int to)
    {
        T left = _monoid.Identity, right = _monoid.Identity;
        for (from += _count, to += _count; from < to; from /= 2, to /= 2)
        {
            if (from % 2 == 1) left = _monoid.Combine(left, _nodes[from++]);
            if (to % 2 == 1) right = _monoid.Combine(_nodes[--to], right);
        }
        return _monoid.Combine(left, right);
    }

    void Refresh(int node) => _nodes[node] = _monoid.Combine(_nodes[2 * node], _nodes[2 * node + 1]);
}

sealed class Ring<T>(int capacity)
{
    readonly T[] _items = new T[capacity];
    int _written;

    public void Push(T item) => _items[_written++ % _items.Length] = item;

    public bool Holds(T item)
    {
        for (int i = Math.Min(_written, _items.Length) - 1; i >= 0; i--)
        {
            if (EqualityComparer<T>.Default.Equals(_items[i], item)) return true;
        }
        return false;
    }
}

static class Sorted
{
    public static int LowerBound<T, TKey>(IReadOnlyList<T> items, TKey key, Func<T, TKey> keyOf)
        where TKey : IComparable<TKey>
    {
        int low = 0, high = items.Count;
        while (low < high)
        {
            int middle = (low + high) / 2;
            if (keyOf(items[middle]).CompareTo(key) < 0) low = middle + 1;
            else high = middle;
        }
        return low;
    }
}

sealed record Reading(DateTime Time, int Level, double Rain, int Oxygen);
sealed record Request(string Client, DateTime From, int Hours, bool Recheck);

public class RiverGauges
{
    const int FloodLevel = 320;
    static readonly DateTime Start = new(2021, 10, 1);

    readonly List<Reading> _readings = [];
    readonly List<Request> _requests = [];
    readonly (string Name, int Rate)[] _clients =
        [("anglers", 1), ("council", 4), ("farm", 2), ("insurer", 9), ("rowing club", 1), ("waterworks", 5)];

    public RiverGauges()
    {
        var random = new Random(1607);
        int level = 250;
        for (int hour = 0; hour < 1000; hour++)
        {
            double rain = random.Next(6) == 0 ? random.Next(40) / 4.0 : 0;
            level += (int)(rain * 7) - (level - 150) / 28;
            _readings.Add(new Reading(Start.AddHours(hour), level, rain, random.Next(600, 1200)));
        }
        for (int i = 0; i < 450; i++)
        {
            string client = _clients[random.Next(_clients.Length)].Name;
            DateTime from = Start.AddMinutes(random.Next(50_000));
            _requests.Add(new Request(client, from, random.Next(2, 160), Recheck: random.Next(10) == 0));
        }
    }

    [Benchmark]
    public long Answer()
    {
        var rain = new SegmentTree<double, Total<double>>(_readings.ConvertAll(r => r.Rain), default);
        var crest = new SegmentTree<int, Highest<int>>(_readings.ConvertAll(r => r.Level), default);
        var floods = new SegmentTree<Spell, JoinSpells>(
            _readings.ConvertAll(r => Spell.Of(r.Level > FloodLevel)), new JoinSpells());
        var stalest = new SegmentTree<Reading?, IMonoid<Reading?>>(
            _readings, new Least<Reading>(Comparer<Reading>.Create((a, b) => a.Oxygen.CompareTo(b.Oxygen))));
        var recentClients = new Ring<string>(3);
        var recentCrests = new Ring<int>(8);

        long checksum = 0;
        foreach (Request request in _requests)
        {
            int from = Sorted.LowerBound(_readings, request.From, r => r.Time), to = from + request.Hours;
            if (request.Recheck)
            {
                int corrected = _readings[from].Level + 15;
                crest.Set(from, corrected);
                floods.Set(from, Spell.Of(corrected > FloodLevel));
            }
            int peak = crest.Fold(from, to);
            checksum = checksum * 31 + peak + (long)rain.Fold(from, to) + stalest.Fold(from, to)!.Oxygen;
            if (peak > FloodLevel && !recentCrests.Holds(peak)) checksum += floods.Fold(from, to).Longest;
            if (!recentClients.Holds(request.Client))
                checksum += _clients[Sorted.LowerBound(_clients, request.Client, c => c.Name)].Rate;
            recentClients.Push(request.Client);
            recentCrests.Push(peak);
        }
        return checksum;
    }
}
