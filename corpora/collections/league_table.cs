// Sorts a league table in four orders with List<T>.Sort and a Comparison<T>. The hot sites are in the library's
// introsort, and in the comparisons that chain and reverse other comparisons.
using BenchmarkDotNet.Attributes;

public sealed class Team(int id, string name)
{
    public int Id { get; } = id;
    public string Name { get; } = name;
    public int Points { get; private set; }
    public int Scored { get; private set; }
    public int Conceded { get; private set; }
    public int GoalDifference => Scored - Conceded;

    public void Record(int scored, int conceded)
    {
        Points += scored > conceded ? 3 : scored == conceded ? 1 : 0;
        Scored += scored;
        Conceded += conceded;
    }
}

public static class Ordering
{
    public static Comparison<T> By<T>(Func<T, int> key) => (a, b) => key(a).CompareTo(key(b));

    public static Comparison<T> Descending<T>(this Comparison<T> order) => (a, b) => order(b, a);

    public static Comparison<T> Then<T>(this Comparison<T> first, Comparison<T> tieBreak) =>
        (a, b) => first(a, b) is var order and not 0 ? order : tieBreak(a, b);
}

public class LeagueTable
{
    const int Rounds = 38;

    static readonly string[] Towns = ["Ash", "Brook", "Clay", "Dun", "Elm", "Fern", "Glen", "Holm"];
    static readonly string[] Suffixes = ["ford", "ton", "wick", "bury", "field"];

    readonly List<Team> _teams = [];
    Comparison<Team>[] _views = [];

    // A small table is mostly insertion sort, and a large one mostly partitioning.
    [Params(20, 500)]
    public int Teams { get; set; }

    [GlobalSetup]
    public void Setup()
    {
        var random = new Random(3);
        for (int id = 0; id < Teams; id++)
        {
            string town = Towns[random.Next(Towns.Length)] + Suffixes[random.Next(Suffixes.Length)];
            _teams.Add(new Team(id, $"{town} {id}"));
        }
        for (int round = 0; round < Rounds; round++) PlayRound(random);

        // Names are unique, so every order is total and the result does not depend on the sorting algorithm.
        Comparison<Team> byName = (a, b) => string.CompareOrdinal(a.Name, b.Name);
        Comparison<Team> byAttack = Ordering.By<Team>(team => team.Scored).Descending().Then(byName);
        Comparison<Team> byDefence = Ordering.By<Team>(team => team.Conceded).Then(byName);
        Comparison<Team> standings = Ordering.By<Team>(team => team.Points)
            .Then(Ordering.By<Team>(team => team.GoalDifference))
            .Descending()
            .Then(byAttack);
        _views = [standings, byAttack, byDefence, byName];
    }

    void PlayRound(Random random)
    {
        int offset = random.Next(1, Teams);
        foreach (Team home in _teams)
        {
            int homeGoals = random.Next(5), awayGoals = random.Next(4);
            home.Record(homeGoals, awayGoals);
            _teams[(home.Id + offset) % Teams].Record(awayGoals, homeGoals);
        }
    }

    [Benchmark]
    public long SortEveryView()
    {
        long checksum = 0;
        foreach (Comparison<Team> view in _views)
        {
            var table = new List<Team>(_teams);
            table.Sort(view);
            foreach (Team team in table) checksum = checksum * 31 + team.Id;
        }
        return checksum;
    }
}
