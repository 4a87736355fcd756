// Game characters run behaviour trees, timed whole. Sequences, selectors and decorators are virtual nodes, and the
// leaves hold lambdas.
enum Status { Failed, Running, Done }

sealed class Guard(int post)
{
    public int Post => post;
    public int Position = post, Stamina = 50, Arrests, Heading = 1;
    public Thief Suspect;
}

sealed class Thief
{
    public int Position;
}

abstract class Behaviour
{
    public abstract Status Tick(Guard guard);
}

sealed class Check(Predicate<Guard> holds) : Behaviour
{
    public override Status Tick(Guard guard) => holds(guard) ? Status.Done : Status.Failed;
}

sealed class Do(Action<Guard> act, Status result = Status.Done) : Behaviour
{
    public override Status Tick(Guard guard)
    {
        act(guard);
        return result;
    }
}

sealed class Optional(Behaviour inner) : Behaviour
{
    public override Status Tick(Guard guard) => inner.Tick(guard) == Status.Running ? Status.Running : Status.Done;
}

abstract class Composite(Behaviour[] children) : Behaviour
{
    /// <summary>The result of a child after which the next one runs.</summary>
    protected abstract Status GoesOn { get; }

    public override Status Tick(Guard guard)
    {
        foreach (Behaviour child in children)
        {
            Status status = child.Tick(guard);
            if (status != GoesOn) return status;
        }
        return GoesOn;
    }
}

sealed class Sequence(params Behaviour[] steps) : Composite(steps)
{
    protected override Status GoesOn => Status.Done;
}

sealed class FirstOf(params Behaviour[] choices) : Composite(choices)
{
    protected override Status GoesOn => Status.Failed;
}

static class GuardPatrol
{
    const int WallLength = 2000, Sight = 12, Beat = 25, Frames = 5000;

    static void Main()
    {
        var random = new Random(9);
        List<Thief> thieves = [.. Enumerable.Range(0, 6).Select(_ => new Thief { Position = random.Next(WallLength) })];
        List<Guard> guards = [.. Enumerable.Range(0, 50).Select(i => new Guard(i * WallLength / 50))];

        var rest = new Sequence(
            new Check(guard => guard.Stamina <= 0),
            new Do(guard => (guard.Stamina, guard.Suspect) = (random.Next(60), null), Status.Running));
        var arrest = new Sequence(
            new Check(guard => Math.Abs(guard.Suspect.Position - guard.Position) <= 1),
            new Do(guard => (guard.Suspect.Position, guard.Suspect, guard.Arrests) = (random.Next(WallLength), null, guard.Arrests + 1)));
        var chase = new Do(guard => (guard.Position, guard.Stamina) =
            (guard.Position + Math.Sign(guard.Suspect.Position - guard.Position), guard.Stamina - 4), Status.Running);
        var patrol = new Sequence(
            new Optional(new Sequence(
                new Check(guard => Math.Abs(guard.Position - guard.Post) > Beat),
                new Do(guard => guard.Heading = Math.Sign(guard.Post - guard.Position)))),
            new Do(guard => guard.Position += guard.Heading),
            new Do(guard => guard.Suspect = thieves.Find(thief => Math.Abs(thief.Position - guard.Position) < Sight)));
        var mind = new FirstOf(rest, new Sequence(new Check(guard => guard.Suspect is not null), new FirstOf(arrest, chase)), patrol);

        int busy = 0;
        for (int frame = 0; frame < Frames; frame++)
        {
            thieves.ForEach(thief => thief.Position += random.Next(-2, 3));
            busy += guards.Count(guard => mind.Tick(guard) == Status.Running);
        }
        Console.WriteLine($"{guards.Sum(guard => guard.Arrests)} arrests, {busy} busy frames");
    }
}
