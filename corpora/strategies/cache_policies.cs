// Replays request traces against a cache, timed whole. The eviction policy and the trace are interfaces; each run
// keeps to one class of each, and the runs differ.
interface IEvictionPolicy<TKey>
{
    void Added(TKey key);
    void Used(TKey key);
    TKey Evict();
}

sealed class FirstInFirstOut<TKey> : IEvictionPolicy<TKey>
{
    readonly Queue<TKey> _order = [];

    public void Added(TKey key) => _order.Enqueue(key);
    public void Used(TKey key) { }
    public TKey Evict() => _order.Dequeue();
}

sealed class LeastRecentlyUsed<TKey> : IEvictionPolicy<TKey>
{
    readonly LinkedList<TKey> _order = [];
    readonly Dictionary<TKey, LinkedListNode<TKey>> _nodes = [];

    public void Added(TKey key) => _nodes[key] = _order.AddLast(key);

    public void Used(TKey key)
    {
        LinkedListNode<TKey> node = _nodes[key];
        _order.Remove(node);
        _order.AddLast(node);
    }

    public TKey Evict()
    {
        TKey oldest = _order.First.Value;
        _order.RemoveFirst();
        _nodes.Remove(oldest);
        return oldest;
    }
}

sealed class SecondChance<TKey> : IEvictionPolicy<TKey>
{
    readonly Queue<TKey> _ring = [];
    readonly HashSet<TKey> _used = [];

    public void Added(TKey key) => _ring.Enqueue(key);
    public void Used(TKey key) => _used.Add(key);

    public TKey Evict()
    {
        while (_used.Remove(_ring.Peek())) _ring.Enqueue(_ring.Dequeue());
        return _ring.Dequeue();
    }
}

sealed class Cache<TKey, TValue>(int capacity, IEvictionPolicy<TKey> policy, Func<TKey, TValue> load)
{
    readonly Dictionary<TKey, TValue> _values = [];

    public int Misses { get; private set; }

    public TValue Get(TKey key)
    {
        if (_values.TryGetValue(key, out TValue value))
        {
            policy.Used(key);
            return value;
        }
        Misses++;
        if (_values.Count == capacity) _values.Remove(policy.Evict());
        policy.Added(key);
        return _values[key] = load(key);
    }
}

sealed record Page(int File, int Number);

interface ITrace { Page Next(); }

sealed class Popular(Random random) : ITrace
{
    public Page Next() => new(random.Next(random.Next(8) + 1), random.Next(random.Next(150) + 1));
}

sealed class Scan(int pages) : ITrace
{
    int _position;

    public Page Next() => new(File: 99, _position++ % pages);
}

sealed class Mixed(Random random, ITrace usual, ITrace occasional) : ITrace
{
    public Page Next() => (random.Next(5) == 0 ? occasional : usual).Next();
}

static class CachePolicies
{
    const int Capacity = 256, Requests = 30_000;

    static void Main()
    {
        var random = new Random(4);
        foreach (ITrace trace in (ITrace[])[new Popular(random), new Mixed(random, new Popular(random), new Scan(2000))])
        {
            IEvictionPolicy<Page>[] policies = [new FirstInFirstOut<Page>(), new LeastRecentlyUsed<Page>(), new SecondChance<Page>()];
            foreach (IEvictionPolicy<Page> policy in policies)
            {
                var cache = new Cache<Page, long>(Capacity, policy, page => page.File * 1000L + page.Number);
                long checksum = 0;
                for (int i = 0; i < Requests; i++) checksum += cache.Get(trace.Next());
                Console.WriteLine($"{cache.Misses} misses, checksum {checksum}");
            }
        }
    }
}
