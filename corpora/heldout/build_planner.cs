// Plans the incremental builds of a large repository, timed whole. For each commit it finds the stale targets and
// schedules them on a few workers, with Dictionary, HashSet, SortedSet and PriorityQueue and few indirect calls.
using System.Text;

class Target
{
    public required string Name;
    public int Id, Seconds;
    public List<Target> Needs = [], NeededBy = [];
}

class BuildGraph
{
    readonly Dictionary<string, Target> byName = new(StringComparer.Ordinal);

    public Target this[string name] =>
        byName.TryGetValue(name, out var target) ? target : throw new KeyNotFoundException($"no target {name}");

    // One target a line, after those that it needs: "name seconds: need need ..."
    public static BuildGraph Parse(string manifest)
    {
        var graph = new BuildGraph();
        foreach (var line in manifest.Split('\n', StringSplitOptions.RemoveEmptyEntries))
        {
            var halves = line.Split(':');
            var head = halves[0].Split(' ');
            var target = new Target { Name = head[0], Id = graph.byName.Count, Seconds = int.Parse(head[1]) };
            foreach (var name in halves[1].Split(' ', StringSplitOptions.RemoveEmptyEntries))
            {
                var need = graph[name];
                if (target.Needs.Contains(need)) continue;
                target.Needs.Add(need);
                need.NeededBy.Add(target);
            }
            if (!graph.byName.TryAdd(target.Name, target)) throw new FormatException($"{target.Name} comes twice");
        }
        return graph;
    }

    public List<Target> Stale(string[] edited)
    {
        var seen = new HashSet<Target>();
        var stale = new List<Target>();
        var todo = new Stack<Target>();
        foreach (var name in edited) todo.Push(this[name]);
        while (todo.TryPop(out var target))
        {
            if (!seen.Add(target)) continue;
            stale.Add(target);
            foreach (var user in target.NeededBy) todo.Push(user);
        }
        return stale;
    }
}

class Planner(List<Target> stale, int workers)
{
    readonly Dictionary<Target, int> tails = [];

    // The longest chain of work that starts with this target.
    int Tail(Target target)
    {
        if (tails.TryGetValue(target, out int known)) return known;
        int longest = 0;
        foreach (var user in target.NeededBy) longest = Math.Max(longest, Tail(user));
        return tails[target] = longest + target.Seconds;
    }

    public int Schedule(StringBuilder log)
    {
        var blockers = new Dictionary<Target, int>();
        foreach (var target in stale)
        {
            blockers.TryAdd(target, 0);
            foreach (var user in target.NeededBy) blockers[user] = blockers.GetValueOrDefault(user) + 1;
        }

        var ready = new PriorityQueue<Target, (int, int)>();
        foreach (var target in stale)
            if (blockers[target] == 0) ready.Enqueue(target, (-Tail(target), target.Id));

        var idle = new SortedSet<int>(Enumerable.Range(1, workers));
        var running = new PriorityQueue<(Target Target, int Worker), int>();
        int now = 0;
        while (ready.Count + running.Count > 0)
        {
            while (idle.Count > 0 && ready.Count > 0)
            {
                var next = ready.Dequeue();
                int worker = idle.Min;
                idle.Remove(worker);
                running.Enqueue((next, worker), now + next.Seconds);
                log.Append($"[{now / 60:D2}:{now % 60:D2}] #{worker} {next.Name}\n");
            }

            running.TryDequeue(out var done, out now);
            idle.Add(done.Worker);
            foreach (var user in done.Target.NeededBy)
                if (--blockers[user] == 0) ready.Enqueue(user, (-Tail(user), user.Id));
        }
        return now;
    }
}

static class Program
{
    const int Targets = 1200, Commits = 135, Workers = 8;
    static readonly string[] Areas = ["core", "net", "storage", "ui", "tools", "billing"];

    static string NameOf(int id) => $"//{Areas[id % Areas.Length]}/lib{id}";

    static string WriteManifest(Random random)
    {
        var text = new StringBuilder();
        for (int id = 0; id < Targets; id++)
        {
            text.Append(NameOf(id)).Append(' ').Append(random.Next(2, 90)).Append(':');
            for (int needs = id == 0 ? 0 : random.Next(1, 5); needs > 0; needs--)
                text.Append(' ').Append(NameOf(random.Next(Math.Max(0, id - 300), id)));
            text.Append('\n');
        }
        return text.ToString();
    }

    static void Main()
    {
        var random = new Random(1976);
        var graph = BuildGraph.Parse(WriteManifest(random));
        var slowest = new SortedSet<(int Seconds, int Commit)>();
        var log = new StringBuilder();
        long checksum = 0, built = 0;

        for (int commit = 0; commit < Commits; commit++)
        {
            var edited = new string[random.Next(1, 5)];
            for (int i = 0; i < edited.Length; i++) edited[i] = NameOf(random.Next(Targets));

            var stale = graph.Stale(edited);
            int seconds = new Planner(stale, Workers).Schedule(log.Clear());
            slowest.Add((seconds, commit));
            if (slowest.Count > 3) slowest.Remove(slowest.Min);
            built += stale.Count;
            checksum = checksum * 31 + seconds + log.Length;
        }

        foreach (var (seconds, commit) in slowest.Reverse())
            Console.WriteLine($"commit {commit} took {TimeSpan.FromSeconds(seconds)}");
        Console.WriteLine($"{built} targets built, checksum {checksum}");
    }
}
