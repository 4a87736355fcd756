// The rest of the System namespace that console programs lean on: Math, seeded Random, dates, Guid, Lazy and locks.
using System.Diagnostics;
using System.Globalization;
using System.Numerics;
using System.Runtime.CompilerServices;
using System.Runtime.ExceptionServices;

class Sheep { public string Name; public int[] Marks; public Sheep Clone() => (Sheep)MemberwiseClone(); }

static class Program
{
    [ThreadStatic] static int t_depth;

    static void Show(params object[] values) => Console.WriteLine(string.Join(" ", values));

    static void Refused(Action action)
    {
        try { action(); Console.WriteLine("accepted"); }
        catch (Exception e) { Console.WriteLine($"{e.GetType().Name}: {e.Message}"); }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Mathematics(double x, int n)
    {
        // The last digits of transcendental functions depend on the C library.
        double[] results =
        [
            Math.Sin(x), Math.Cos(x), Math.Tan(x), Math.Asin(1 / x), Math.Acos(1 / x), Math.Atan2(x, -1), Math.Sinh(x), Math.Tanh(x),
            Math.Exp(x), Math.Log(x), Math.Log2(x), Math.Log10(x), Math.Pow(x, 1.5), Math.Cbrt(x), Math.Sqrt(x),
        ];
        Show([.. results.Select(result => result.ToString("F9")), MathF.Sin((float)x).ToString("F4"), MathF.Pow((float)x, 2).ToString("F4")]);
        Show(Math.Round(x), Math.Round(x, MidpointRounding.AwayFromZero), Math.Round(x / 7, 3), Math.Floor(-x), Math.Ceiling(-x), Math.Truncate(-x));
        Show(x % -1, Math.IEEERemainder(x, 1.5), Math.FusedMultiplyAdd(x, x, 1), Math.Max(x, double.NaN), Math.Min(0.0, -0.0), Math.ScaleB(x, n), Math.Sqrt(-x));
        Show(Math.DivRem(-n, 5), Math.BigMul(long.MaxValue, n, out long low), low, Math.Clamp(n, 0, 10), int.Log2(n), byte.CreateSaturating(n * 100));
        Show(BitOperations.PopCount((uint)n), BitOperations.LeadingZeroCount((ulong)n), BitOperations.TrailingZeroCount(n), BitOperations.RotateRight((uint)n, 3));
        Refused(() => Math.Abs(int.MinValue + n - 12));
    }

    static void SeededRandom()
    {
        var random = new Random(2024);
        var bytes = new byte[4];
        random.NextBytes(bytes);
        int[] deck = [1, 2, 3, 4, 5, 6];
        random.Shuffle(deck);
        Show(random.Next(), random.Next(10), random.Next(-5, 5), random.NextDouble(), random.NextInt64(1L << 40), Convert.ToHexString(bytes), string.Concat(deck));
    }

    static void DatesAndIdentifiers()
    {
        var leap = new DateTime(2024, 2, 29, 13, 5, 9, DateTimeKind.Utc);
        Show(leap, leap.AddYears(1).ToString("yyyy-MM-dd ddd"), leap.ToString("O"), leap.ToString("MMMM d, h:mm tt"), leap.DayOfYear, ISOWeek.GetWeekOfYear(leap));
        TimeSpan gap = DateTime.ParseExact("25/12/2024 06:00", "dd/MM/yyyy HH:mm", CultureInfo.InvariantCulture) - leap;
        Show(gap, gap.TotalHours, gap / 4, TimeSpan.Parse("1.02:03:04.5").TotalSeconds, TimeSpan.FromMinutes(90).ToString(@"h\hmm"), DateTime.Parse("2001-09-09").Ticks);
        var offset = new DateTimeOffset(leap).ToOffset(TimeSpan.FromHours(5.5));
        Show(offset, offset.ToUnixTimeSeconds(), DateOnly.FromDateTime(leap).AddDays(1), new TimeOnly(23, 30).AddHours(1));
        Refused(() => _ = new DateTime(2023, 2, 29));

        var id = Guid.Parse("0f8fad5b-d9cb-469f-a165-70867728950e");
        Show(id.ToString("B"), $"{id:N}", new Guid(id.ToByteArray()) == id, id.CompareTo(Guid.Empty), Guid.TryParse("0f8f", out _), Guid.NewGuid() != id);
        Show(DateTime.UtcNow > leap, Stopwatch.StartNew().Elapsed >= TimeSpan.Zero, Environment.TickCount64 >= 0, Environment.NewLine.Length);
    }

    static void LazinessAndLocks()
    {
        int runs = 0;
        var answer = new Lazy<int>(() => 41 + ++runs);
        Show(answer.IsValueCreated, answer.Value, answer.Value, runs);
        var failing = new Lazy<string>(() => throw new TimeoutException("run " + ++runs));
        Refused(() => _ = failing.Value);
        Refused(() => _ = failing.Value);

        object gate = new();
        lock (gate) lock (gate) Show(Monitor.IsEntered(gate), ++t_depth);
        Refused(() => { lock (gate) throw new InvalidOperationException("while locked"); });
        Refused(() => Monitor.Exit(gate));
        var modern = new Lock();
        lock (modern) Show(modern.IsHeldByCurrentThread, Monitor.IsEntered(gate));

        string owner = null;
        Show(Interlocked.Add(ref runs, 5), Interlocked.CompareExchange(ref runs, 0, 7), Volatile.Read(ref runs), Interlocked.Exchange(ref owner, "me") is null, owner);
    }

    static void Objects()
    {
        var dolly = new Sheep { Name = "Dolly", Marks = [1] };
        Sheep clone = dolly.Clone();
        int hash = dolly.GetHashCode();
        var weak = new WeakReference<Sheep>(dolly);
        GC.Collect();
        Show(clone.Name, clone.Marks == dolly.Marks, clone.Equals(dolly), hash == RuntimeHelpers.GetHashCode(dolly), weak.TryGetTarget(out Sheep found) && found == dolly);
        Show(HashCode.Combine(1, "a") == HashCode.Combine(1, "a"), Convert.ChangeType("12", typeof(int)), Convert.ToBoolean(2));

        Refused(() => ArgumentOutOfRangeException.ThrowIfNegative(dolly.Marks[0] - 2));
        Refused(() => ObjectDisposedException.ThrowIf(true, dolly));
        Refused(() => ExceptionDispatchInfo.Capture(new AggregateException(new IOException("disk"), new FormatException())).Throw());
    }

    static void Main()
    {
        Mathematics(2.5, 12);
        SeededRandom();
        DatesAndIdentifiers();
        LazinessAndLocks();
        Objects();
    }
}
