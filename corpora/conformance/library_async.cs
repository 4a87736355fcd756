// Tasks and async methods that need no second thread.
using System.Collections.Concurrent;
using System.Runtime.ExceptionServices;

var gate = new TaskCompletionSource<int>();
var local = new AsyncLocal<string> { Value = "outer" };
Task<int> pending = AddLater(gate.Task, 2);
Console.WriteLine($"{pending.IsCompleted} {pending.Status} {local.Value}");
gate.SetResult(40);
Console.WriteLine(await pending);
Console.WriteLine(string.Join(",", await Task.WhenAll(Task.FromResult(1), AddLater(Task.FromResult(5), 1))));

try { await Fail(); }
catch (InvalidOperationException e) { Console.WriteLine(e.Message); }
try { Fail().Wait(); }
catch (AggregateException e) { Console.WriteLine(e.Message); }

await foreach (int square in Squares(4))
    Console.Write(square + " ");
Console.WriteLine(await Twice(21));

using var source = new CancellationTokenSource();
source.Token.Register(() => Console.WriteLine("cancelled"));
source.Cancel();
try { source.Token.ThrowIfCancellationRequested(); }
catch (OperationCanceledException e) { Console.WriteLine(e.Message); }

try { ExceptionDispatchInfo.Capture(new FormatException("captured")).Throw(); }
catch (FormatException e) { Console.WriteLine(e.Message); }

var counts = new ConcurrentDictionary<string, int>();
foreach (string word in "a b a c b a".Split(' '))
    counts.AddOrUpdate(word, 1, (_, count) => count + 1);
var queue = new ConcurrentQueue<int>(Enumerable.Range(0, 100));
var bag = new ConcurrentBag<int> { 1, 2 };
var lazy = new Lazy<string>(() => "made once");
var perThread = new ThreadLocal<int>(() => 7);
Console.WriteLine($"{counts["a"]} {counts.Count} {queue.TryDequeue(out _)} {queue.Sum()} {bag.Sum()} {lazy.Value} {perThread.Value}");

using var semaphore = new SemaphoreSlim(1);
await semaphore.WaitAsync();
Console.WriteLine(semaphore.Wait(0) + " " + semaphore.Release());
var readerWriter = new ReaderWriterLockSlim();
readerWriter.EnterReadLock();
Console.WriteLine(readerWriter.IsReadLockHeld + " " + (Thread.CurrentThread.ManagedThreadId == Environment.CurrentManagedThreadId));
Thread.Sleep(1);

async Task<int> AddLater(Task<int> first, int second)
{
    local.Value = "inner";
    try { return await first + second; }
    finally { Console.WriteLine("finally " + local.Value); }
}

static async Task Fail()
{
    await Task.CompletedTask;
    throw new InvalidOperationException("failed");
}

static async ValueTask<int> Twice(int value) => 2 * await new ValueTask<int>(value);

static async IAsyncEnumerable<int> Squares(int count)
{
    for (int i = 0; i < count; i++)
        yield return await Twice(i) * i / 2;
}
