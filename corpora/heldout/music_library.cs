// The statistics pages of a music service: some forty different LINQ queries in one assembly, each with its own
// lambdas, over arrays, lists and sequences.
using BenchmarkDotNet.Attributes;

enum Genre { Rock, Jazz, Folk, Classical, Electronic, Soul }

sealed record Artist(int Id, string Name, string Country, int Formed);
sealed record Album(int Id, int ArtistId, int Year, Genre Genre, List<Track> Tracks);
sealed record Track(int Id, int AlbumId, string Title, int Seconds, int Tempo, bool Explicit);
sealed record Listener(int Id, int Age, bool Premium, Genre[] Likes);
sealed record Playlist(int OwnerId, bool Shared, List<Track> Tracks);
readonly record struct Play(int ListenerId, Track Track, int Day, int Hour, int Seconds);

static class Catalogue
{
    public static int RunningTime(IEnumerable<Track> tracks) => tracks.Sum(t => t.Seconds);

    public static IEnumerable<int> Doubles(IEnumerable<Album> albums) =>
        albums.Where(a => RunningTime(a.Tracks) > 2700).Select(a => a.Id);

    public static int FamilyFriendly(List<Album> albums) => albums.Count(a => a.Tracks.All(t => !t.Explicit));

    public static IEnumerable<int> PerDecade(IEnumerable<Album> albums) =>
        albums.GroupBy(a => a.Year / 10).OrderBy(g => g.Key).Select(g => g.Count());

    public static IEnumerable<int> Newest(List<Album> albums) =>
        albums.OrderByDescending(a => a.Year).ThenBy(a => a.Id).Take(8).Select(a => a.ArtistId);

    public static IEnumerable<int> YearsToDebut(Artist[] artists, IEnumerable<Album> albums) =>
        artists.GroupJoin(albums, r => r.Id, a => a.ArtistId,
            (r, own) => own.Select(a => a.Year - r.Formed).DefaultIfEmpty(-1).Min());

    public static int GenresFrom(string country, Artist[] artists, List<Album> albums) =>
        (from artist in artists
         where artist.Country == country
         join album in albums on artist.Id equals album.ArtistId
         select album.Genre).Distinct().Count();

    public static IEnumerable<int> Search(IEnumerable<Track> tracks, string word) =>
        tracks.Where(t => t.Title.Contains(word)).OrderBy(t => t.Title.Length).Select(t => t.Id).Take(10);

    public static double TempoOf(Genre genre, IEnumerable<Album> albums) =>
        albums.Where(a => a.Genre == genre).SelectMany(a => a.Tracks).Average(t => t.Tempo);

    public static IEnumerable<int> Epics(List<Album> albums) => albums.Select(a => a.Tracks.MaxBy(t => t.Seconds)!.Id);

    public static int SharedTitles(Track[] tracks) => tracks.CountBy(t => t.Title).Count(entry => entry.Value > 1);

    public static IEnumerable<int> Index(Artist[] artists) =>
        artists.ToLookup(r => r.Name[0]).Select(letter => letter.Key * letter.Count());

    public static int Eclectic(IEnumerable<Album> albums) =>
        albums.GroupBy(a => a.ArtistId, a => a.Genre).Count(genres => genres.Distinct().Skip(1).Any());

    public static bool HasBrokenTags(Track[] tracks) => tracks.Any(t => t.Seconds <= 0 || t.Title.Length == 0);

    public static string Veterans(IEnumerable<Artist> artists) =>
        string.Join(", ", artists.Where(r => r.Formed < 1975).Select(r => r.Name).Order(StringComparer.Ordinal));
}

static class Listening
{
    public static int Skips(IEnumerable<Play> plays) => plays.Count(p => p.Seconds < 30);

    public static IEnumerable<int> Chart(IEnumerable<Play> plays) =>
        plays.GroupBy(p => p.Track.Id).Select(g => new { Id = g.Key, Plays = g.Count() })
            .OrderByDescending(entry => entry.Plays).Take(10).Select(entry => entry.Id);

    public static int PeakHour(Play[] plays) => plays.CountBy(p => p.Hour).MaxBy(entry => entry.Value).Key;

    public static IEnumerable<int> DailyGrowth(Play[] plays)
    {
        int[] totals = plays.GroupBy(p => p.Day, (_, day) => day.Sum(p => p.Seconds)).ToArray();
        return totals.Zip(totals.Skip(1), (before, after) => after - before);
    }

    public static long Royalties(IEnumerable<Play> plays, List<Listener> listeners) =>
        plays.Where(p => p.Seconds >= 30)
            .Join(listeners, p => p.ListenerId, l => l.Id, (_, l) => l.Premium ? 7L : 2L).Sum();

    public static IEnumerable<int> NightOwls(Play[] plays) =>
        plays.Where(p => p.Hour < 4).Select(p => p.ListenerId).Distinct();

    public static IEnumerable<int> MinutesByGenre(Play[] plays, List<Album> albums)
    {
        Dictionary<int, Genre> genres = albums.ToDictionary(a => a.Id, a => a.Genre);
        return plays.AggregateBy(p => genres[p.Track.AlbumId], 0, (sum, p) => sum + p.Seconds)
            .Select(entry => entry.Value / 60);
    }

    public static int NeverPlayed(Track[] tracks, IEnumerable<Play> plays) =>
        tracks.ExceptBy(plays.Select(p => p.Track.Id), t => t.Id).Count();

    public static double Completion(Play[] plays) => plays.Average(p => 100.0 * p.Seconds / p.Track.Seconds);

    public static int InWeek(int week, IEnumerable<Play> plays) =>
        plays.SkipWhile(p => p.Day < week * 7).TakeWhile(p => p.Day < week * 7 + 7).Count();

    public static int LongestRunOfFinishes(Play[] plays) =>
        plays.Aggregate((Run: 0, Best: 0), (state, p) => p.Seconds == p.Track.Seconds
            ? (state.Run + 1, Math.Max(state.Best, state.Run + 1)) : (0, state.Best)).Best;

    public static int LastHeard(int listener, Play[] plays) => plays.LastOrDefault(p => p.ListenerId == listener).Day;

    public static int MinorsHearingExplicit(List<Listener> listeners, Play[] plays) =>
        listeners.Where(l => l.Age < 18).Count(l => plays.Any(p => p.ListenerId == l.Id && p.Track.Explicit));

    public static IEnumerable<int> SubscribersByAge(IEnumerable<Listener> listeners) =>
        from listener in listeners
        group listener by listener.Age / 15 into band
        orderby band.Key
        select band.Count(l => l.Premium);
}

static class Mixes
{
    public static IEnumerable<int> Roughness(List<Playlist> lists) =>
        lists.Select(l => l.Tracks.Zip(l.Tracks.Skip(1), (a, b) => Math.Abs(a.Tempo - b.Tempo)).Max());

    public static int WithRepeats(IEnumerable<Playlist> lists) =>
        lists.Count(l => l.Tracks.DistinctBy(t => t.Id).Count() < l.Tracks.Count);

    public static IEnumerable<int> Workout(Track[] tracks) =>
        tracks.Where(t => t.Tempo is >= 140 and <= 165).OrderBy(t => t.Tempo).ThenByDescending(t => t.Seconds)
            .Select((t, position) => t.Id * position);

    public static IEnumerable<int> Suggestions(IEnumerable<Listener> listeners, List<Album> albums) =>
        listeners.Select(l => albums.FirstOrDefault(a => a.Year > 2000 && l.Likes.Contains(a.Genre))?.Id ?? -1);

    public static IEnumerable<int> Tastes(List<Listener> listeners) =>
        listeners.SelectMany(l => l.Likes, (l, genre) => (l.Age, Genre: genre))
            .GroupBy(like => like.Genre).Select(fans => fans.Max(like => like.Age));

    public static int Overlap(Playlist mine, IEnumerable<Playlist> lists) =>
        lists.Where(l => l.OwnerId != mine.OwnerId)
            .Sum(l => l.Tracks.IntersectBy(mine.Tracks.Select(t => t.AlbumId), t => t.AlbumId).Count());

    public static IEnumerable<int> Blend(Playlist first, Playlist second) =>
        first.Tracks.UnionBy(second.Tracks, t => t.Title).Reverse().Select(t => t.Tempo);

    public static IEnumerable<int> Sides(IEnumerable<Track> tracks) =>
        tracks.Where(t => !t.Explicit).Chunk(6).Select(side => Catalogue.RunningTime(side));

    public static IEnumerable<int> Curators(List<Playlist> lists, List<Listener> listeners) =>
        from list in lists
        join owner in listeners on list.OwnerId equals owner.Id
        let minutes = Catalogue.RunningTime(list.Tracks) / 60
        where list.Shared && minutes > 40
        orderby minutes descending, owner.Age
        select owner.Id;

    public static int AlbumsFeatured(IEnumerable<Playlist> lists) =>
        lists.Where(l => l.Shared).SelectMany(l => l.Tracks).Select(t => t.AlbumId).ToHashSet().Count;

    public static int Calmest(List<Playlist> lists) => lists.MinBy(l => l.Tracks.Average(t => t.Tempo))!.OwnerId;

    public static int WidestTitle(Playlist list) =>
        list.Tracks.Select(t => t.Title.ToUpperInvariant()).Aggregate(0, (best, title) => Math.Max(best, title.Length));
}

public class MusicLibrary
{
    static readonly string[] Words = "Blue Night River Golden Echo Rain Summer Wire Paper Moon Dust Harbour".Split(' ');
    static readonly string[] Countries = ["BR", "GB", "JP", "ML", "US"];

    readonly Artist[] _artists = new Artist[40];
    readonly List<Album> _albums = [];
    readonly Track[] _tracks;
    readonly List<Listener> _listeners = [];
    readonly List<Playlist> _playlists = [];
    readonly Play[] _plays = new Play[1000];

    public MusicLibrary()
    {
        var random = new Random(45);
        string Name() => string.Join(' ', random.GetItems(Words, random.Next(1, 4)));
        for (int id = 0; id < _artists.Length; id++)
            _artists[id] = new Artist(id, Name(), Countries[id % Countries.Length], random.Next(1960, 2010));

        List<Track> tracks = [];
        for (int id = 0; id < 170; id++)
        {
            Artist artist = _artists[random.Next(_artists.Length)];
            var album = new Album(id, artist.Id, artist.Formed + random.Next(15), (Genre)random.Next(6), []);
            for (int left = random.Next(5, 14); left > 0; left--)
            {
                bool isExplicit = random.Next(12) == 0;
                tracks.Add(new Track(tracks.Count, id, Name(), random.Next(90, 420), random.Next(60, 180), isExplicit));
                album.Tracks.Add(tracks[^1]);
            }
            _albums.Add(album);
        }
        _tracks = [.. tracks];

        for (int id = 0; id < 60; id++)
        {
            Genre[] likes = random.GetItems(Enum.GetValues<Genre>(), random.Next(1, 4));
            _listeners.Add(new Listener(id, random.Next(13, 70), random.Next(3) == 0, likes));
            _playlists.Add(new Playlist(id, random.Next(2) == 0, [.. random.GetItems(_tracks, random.Next(4, 24))]));
        }
        for (int i = 0; i < _plays.Length; i++)
        {
            Track track = _tracks[random.Next(random.Next(_tracks.Length) + 1)];
            int seconds = random.Next(3) == 0 ? random.Next(90) : track.Seconds;
            _plays[i] = new Play(random.Next(_listeners.Count), track, i / 36, random.Next(24), seconds);
        }
    }

    static long Hash(IEnumerable<int> values) => values.Aggregate(17L, (hash, value) => hash * 31 + value);

    [Benchmark]
    public long CataloguePage() =>
        Catalogue.RunningTime(_tracks) + Hash(Catalogue.Doubles(_albums)) + Catalogue.FamilyFriendly(_albums)
        + Hash(Catalogue.PerDecade(_albums)) + Hash(Catalogue.Newest(_albums))
        + Hash(Catalogue.YearsToDebut(_artists, _albums))
        + Countries.Sum(country => Catalogue.GenresFrom(country, _artists, _albums))
        + Hash(Catalogue.Search(_tracks, "River")) + (long)Catalogue.TempoOf(Genre.Jazz, _albums)
        + Hash(Catalogue.Epics(_albums)) + Catalogue.SharedTitles(_tracks) + Hash(Catalogue.Index(_artists))
        + Catalogue.Eclectic(_albums) + (Catalogue.HasBrokenTags(_tracks) ? 1 : 0)
        + Catalogue.Veterans(_artists).Length;

    [Benchmark]
    public long ListeningPage() =>
        Listening.Skips(_plays) + Hash(Listening.Chart(_plays)) + Listening.PeakHour(_plays)
        + Hash(Listening.DailyGrowth(_plays)) + Listening.Royalties(_plays, _listeners)
        + Hash(Listening.NightOwls(_plays)) + Hash(Listening.MinutesByGenre(_plays, _albums))
        + Listening.NeverPlayed(_tracks, _plays) + (long)Listening.Completion(_plays) + Listening.InWeek(2, _plays)
        + Listening.LongestRunOfFinishes(_plays) + Listening.LastHeard(7, _plays)
        + Listening.MinorsHearingExplicit(_listeners, _plays) + Hash(Listening.SubscribersByAge(_listeners));

    [Benchmark]
    public long MixesPage() =>
        Hash(Mixes.Roughness(_playlists)) + Mixes.WithRepeats(_playlists) + Hash(Mixes.Workout(_tracks))
        + Hash(Mixes.Suggestions(_listeners, _albums)) + Hash(Mixes.Tastes(_listeners))
        + Mixes.Overlap(_playlists[0], _playlists) + Hash(Mixes.Blend(_playlists[1], _playlists[2]))
        + Hash(Mixes.Sides(_tracks)) + Hash(Mixes.Curators(_playlists, _listeners))
        + Mixes.AlbumsFeatured(_playlists) + Mixes.Calmest(_playlists) + Mixes.WidestTitle(_playlists[3]);
}
