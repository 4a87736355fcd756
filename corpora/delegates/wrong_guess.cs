// The price of a confident miss. Ranking by the loop depth at which an address is taken puts this site's three
// targets in exactly the wrong order: the one bound outside any loop gets 96% of the calls.
using System.Runtime.CompilerServices;
using BenchmarkDotNet.Attributes;

public class WrongGuess
{
    const int Rows = 10, Columns = 100;

    readonly Func<long, int, long>[] _cells = new Func<long, int, long>[Rows * Columns];

    static long Common(long total, int cell) => total + cell;
    static long Occasional(long total, int cell) => total ^ cell;
    static long Rare(long total, int cell) => total * 3 - cell;

    [GlobalSetup]
    public void Setup()
    {
        Func<long, int, long> common = Common;
        for (int i = 0; i < _cells.Length; i++) _cells[i] = common;

        for (int i = 0; i < 30; i++) _cells[i * Columns / 3 + 1] = Occasional;

        for (int row = 0; row < Rows; row++)
            for (int column = 0; column < Columns; column++)
                if (row == column) _cells[row * Columns + Columns - 1 - column] = Rare;
    }

    [Benchmark]
    public long Fold() => FoldCells(_cells);

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long FoldCells(Func<long, int, long>[] cells)
    {
        long total = 0;
        for (int i = 0; i < cells.Length; i++) total = cells[i](total, i);
        return total;
    }
}
