// A* over a road map with a PriorityQueue. The search is written once, and each way of travelling supplies its own
// rules as delegates, so its inner loop has sites with two, three and four targets.
using BenchmarkDotNet.Attributes;

public enum RoadKind { Footpath, Street, Motorway }

public sealed record Road(Junction To, RoadKind Kind, int Metres, int Climb);

public sealed class Junction(int id, int x, int y)
{
    public int Id { get; } = id;
    public int X { get; } = x;
    public int Y { get; } = y;
    public List<Road> Roads { get; } = [];

    public int MetresTo(Junction other) => Math.Abs(X - other.X) + Math.Abs(Y - other.Y);
}

/// <summary>A way of travelling. <paramref name="Estimate"/> must never exceed the true cost.</summary>
public sealed record Traveller(Predicate<Road> MayUse, Func<Road, int> Cost, Func<Junction, Junction, int> Estimate)
{
    static readonly Predicate<Road> OffMotorways = road => road.Kind != RoadKind.Motorway;
    static readonly Predicate<Road> OffFootpaths = road => road.Kind != RoadKind.Footpath;
    static readonly Func<Junction, Junction, int> Distance = (from, to) => from.MetresTo(to);

    public static Traveller Walker { get; } = new(OffMotorways, road => road.Metres, Distance);

    public static Traveller Cyclist { get; } =
        new(OffMotorways, road => road.Metres + 20 * Math.Max(road.Climb, 0), Distance);

    public static Traveller Driver { get; } = new(
        OffFootpaths,
        road => road.Kind == RoadKind.Motorway ? road.Metres / 4 : road.Metres,
        (from, to) => from.MetresTo(to) / 4);

    public static Traveller Lorry(int steepestClimb) => new(
        road => road.Kind != RoadKind.Footpath && Math.Abs(road.Climb) <= steepestClimb,
        road => road.Metres + (road.Kind == RoadKind.Street ? 50 : 0),
        Distance);
}

public class RoutePlanner
{
    const int Side = 24, BlockMetres = 100, NoRoute = -1;

    readonly Junction[] _junctions = new Junction[Side * Side];
    readonly Traveller[] _travellers =
        [Traveller.Walker, Traveller.Cyclist, Traveller.Driver, Traveller.Lorry(steepestClimb: 8)];

    [GlobalSetup]
    public void Setup()
    {
        var random = new Random(4);
        for (int id = 0; id < _junctions.Length; id++)
        {
            int column = id % Side, row = id / Side;
            _junctions[id] = new Junction(id, column * BlockMetres, row * BlockMetres);
            if (column > 0) Connect(_junctions[id], _junctions[id - 1], isRingRoad: row % 8 == 4);
            if (row > 0) Connect(_junctions[id], _junctions[id - Side], isRingRoad: column % 8 == 4);
        }

        void Connect(Junction a, Junction b, bool isRingRoad)
        {
            RoadKind kind = isRingRoad ? RoadKind.Motorway : random.Next(8) == 0 ? RoadKind.Footpath : RoadKind.Street;
            int metres = BlockMetres + random.Next(60), climb = random.Next(-9, 10);
            a.Roads.Add(new Road(b, kind, metres, climb));
            b.Roads.Add(new Road(a, kind, metres, -climb));
        }
    }

    [Benchmark]
    public long AcrossTown()
    {
        long checksum = 0;
        foreach (Traveller traveller in _travellers)
        {
            checksum = checksum * 31 + Cheapest(traveller, _junctions[Side + 1], _junctions[^(Side + 2)]);
            checksum = checksum * 31 + Cheapest(traveller, _junctions[2 * Side - 2], _junctions[^(2 * Side - 1)]);
        }
        return checksum;
    }

    int Cheapest(Traveller traveller, Junction start, Junction goal)
    {
        var best = new int[_junctions.Length];
        Array.Fill(best, int.MaxValue);
        best[start.Id] = 0;
        var frontier = new PriorityQueue<(Junction Junction, int Cost), int>();
        frontier.Enqueue((start, 0), 0);

        while (frontier.TryDequeue(out var here, out _))
        {
            if (here.Junction == goal) return here.Cost;
            if (here.Cost > best[here.Junction.Id]) continue;

            foreach (Road road in here.Junction.Roads)
            {
                if (!traveller.MayUse(road)) continue;
                int cost = here.Cost + traveller.Cost(road);
                if (cost >= best[road.To.Id]) continue;
                best[road.To.Id] = cost;
                frontier.Enqueue((road.To, cost), cost + traveller.Estimate(road.To, goal));
            }
        }
        return NoRoute;
    }
}
