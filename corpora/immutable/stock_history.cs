// A warehouse's stock as a series of immutable snapshots, with undo. Nearly all of the time goes to
// System.Collections.Immutable: its trees, comparers and enumerators.
using System.Collections.Immutable;
using BenchmarkDotNet.Attributes;

sealed record Movement(string Part, int Change);

sealed record Stock(ImmutableSortedDictionary<string, int> Counts, ImmutableHashSet<int> BusyDays, ImmutableList<Movement> Journal)
{
    public static Stock Empty { get; } = new(ImmutableSortedDictionary.Create<string, int>(StringComparer.Ordinal), [], []);

    public Stock Apply(Movement movement, int day)
    {
        int count = Counts.GetValueOrDefault(movement.Part) + movement.Change;
        return count < 0 ? this : new Stock(
            count == 0 ? Counts.Remove(movement.Part) : Counts.SetItem(movement.Part, count),
            Math.Abs(movement.Change) > 5 ? BusyDays.Add(day) : BusyDays,
            Journal.Add(movement));
    }
}

public class StockHistory
{
    Movement[] _movements;

    [GlobalSetup]
    public void Setup()
    {
        var random = new Random(13);
        _movements = [.. Enumerable.Range(0, 400).Select(_ => new Movement($"P{random.Next(90):D3}", random.Next(-6, 10)))];
    }

    [Benchmark]
    public long Replay()
    {
        ImmutableStack<Stock> history = [Stock.Empty];
        long checksum = 0;
        for (int i = 1; i <= _movements.Length; i++)
        {
            history = history.Push(history.Peek().Apply(_movements[i - 1], day: i / 3));
            if (i % 17 == 0) history = history.Pop().Pop();
            if (i % 50 == 0) checksum = checksum * 31 + Audit(history.Peek());
        }
        return checksum;
    }

    static long Audit(Stock stock)
    {
        ImmutableList<Movement> issues = stock.Journal.FindAll(movement => movement.Change < 0).Sort((a, b) => a.Change - b.Change);
        ImmutableArray<string> scarce = [.. stock.Counts.Where(entry => entry.Value < 3).Select(entry => entry.Key)];
        return issues.Take(10).Sum(movement => movement.Change) + scarce.Length * 100 + stock.BusyDays.Except([1, 2, 3]).Count;
    }
}
