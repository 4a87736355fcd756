// Merges servers' logs by time, drops repeats and cuts the rest into sessions. The stages are iterators over
// IEnumerable<T>, steered by IComparer<T> and IEqualityComparer<T> objects.
using BenchmarkDotNet.Attributes;

sealed record Entry(long Time, int User, int Page);
sealed record Session(int User, long Start, long End, int Pages);

sealed class ByTime : IComparer<Entry>
{
    public int Compare(Entry a, Entry b) => a.Time.CompareTo(b.Time);
}

sealed class ByUser : IComparer<Entry>
{
    public int Compare(Entry a, Entry b) => a.User.CompareTo(b.User);
}

sealed class ByPages : IComparer<Session>
{
    public int Compare(Session a, Session b) => (a.Pages, a.Start, a.User).CompareTo((b.Pages, b.Start, b.User));
}

sealed class ThenBy<T>(IComparer<T> first, IComparer<T> second) : IComparer<T>
{
    public int Compare(T a, T b) => first.Compare(a, b) is not 0 and int order ? order : second.Compare(a, b);
}

sealed class SameRequest : IEqualityComparer<Entry>
{
    public bool Equals(Entry a, Entry b) => (a.User, a.Page, a.Time / 64) == (b.User, b.Page, b.Time / 64);
    public int GetHashCode(Entry entry) => (entry.User * 31 + entry.Page) * 31 + (int)(entry.Time / 64);
}

static class Stages
{
    public static IEnumerable<T> Merge<T>(this IEnumerable<IEnumerable<T>> sources, IComparer<T> order)
    {
        var heads = new PriorityQueue<IEnumerator<T>, T>(order);
        foreach (IEnumerable<T> source in sources) Advance(source.GetEnumerator());
        while (heads.TryDequeue(out IEnumerator<T> rest, out T least))
        {
            yield return least;
            Advance(rest);
        }

        void Advance(IEnumerator<T> source)
        {
            if (source.MoveNext()) heads.Enqueue(source, source.Current);
            else source.Dispose();
        }
    }

    public static IEnumerable<Entry> Shifted(this IEnumerable<Entry> entries, long clockError)
    {
        foreach (Entry entry in entries) yield return entry with { Time = entry.Time - clockError };
    }

    public static IEnumerable<Session> Sessions(this IEnumerable<Entry> entries, long timeout)
    {
        var open = new SortedDictionary<int, Session>();
        foreach (Entry entry in entries)
        {
            bool continues = open.TryGetValue(entry.User, out Session last) && entry.Time - last.End <= timeout;
            if (last is not null && !continues) yield return last;
            open[entry.User] = continues
                ? last with { End = entry.Time, Pages = last.Pages + 1 }
                : new Session(entry.User, entry.Time, entry.Time, Pages: 1);
        }
        foreach (Session session in open.Values) yield return session;
    }

    public static IEnumerable<T> Greatest<T>(this IEnumerable<T> items, int count, IComparer<T> order)
    {
        var kept = new SortedSet<T>(order);
        foreach (T item in items)
        {
            if (kept.Add(item) && kept.Count > count) kept.Remove(kept.Min);
        }
        return kept.Reverse();
    }
}

public class LogSessions
{
    readonly List<IEnumerable<Entry>> _logs = [];

    [GlobalSetup]
    public void Setup()
    {
        var random = new Random(21);
        for (int server = 0; server < 6; server++)
        {
            List<Entry> log = [];
            for (long time = 0; log.Count < 250; time += random.Next(1, 40)) log.Add(new Entry(time, random.Next(40), random.Next(6)));
            _logs.Add(server % 3 == 2 ? log.Shifted(clockError: 7 * server) : log);
        }
    }

    [Benchmark]
    public long LongestSessions()
    {
        IEnumerable<Entry> entries = _logs.Merge(new ThenBy<Entry>(new ByTime(), new ByUser())).Distinct(new SameRequest());
        long checksum = 0;
        foreach (Session session in entries.Sessions(timeout: 150).Greatest(20, new ByPages()))
            checksum = checksum * 31 + session.User + session.End - session.Start;
        return checksum;
    }
}
