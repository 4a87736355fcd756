// A search engine in miniature, timed whole: it tokenizes a library, builds an inverted index and ranks queries.
// Its LINQ runs over strings and records, where signatures that differ only in reference types abound.
using System.Text;

sealed record Document(int Id, string Text);
sealed record Posting(Document Document, int Count);
sealed record Hit(Document Document, long Score);

/// <summary>Turns text into terms: each word goes through every filter, and then every rewrite.</summary>
sealed class Analyzer(Func<string, bool>[] filters, Func<string, string>[] rewrites)
{
    static readonly HashSet<string> StopWords = ["the", "of", "and", "with"];

    public static Analyzer English { get; } = new(
        filters: [word => word.Length > 1, word => !StopWords.Contains(word), word => !word.All(char.IsAsciiDigit)],
        rewrites: [word => word.TrimEnd('.', ','), word => word.ToLowerInvariant(), Stem]);

    public IEnumerable<string> Terms(string text) =>
        text.Split(' ', StringSplitOptions.RemoveEmptyEntries)
            .Where(word => filters.All(keep => keep(word)))
            .Select(word => rewrites.Aggregate(word, (term, rewrite) => rewrite(term)));

    static string Stem(string word) =>
        word.EndsWith("ing", StringComparison.Ordinal) ? word[..^3] : word.EndsWith('s') ? word[..^1] : word;
}

sealed class SearchIndex(IReadOnlyList<Document> documents, Analyzer analyzer)
{
    readonly ILookup<string, Posting> _postings = documents
        .SelectMany(document => analyzer.Terms(document.Text)
            .GroupBy(term => term)
            .Select(uses => (Term: uses.Key, Posting: new Posting(document, uses.Count()))))
        .ToLookup(entry => entry.Term, entry => entry.Posting);

    public int TermCount => _postings.Count;

    public IEnumerable<Hit> Search(string query, int limit) =>
        analyzer.Terms(query)
            .Distinct()
            .SelectMany(HitsFor)
            .GroupBy(hit => hit.Document.Id)
            .Select(hits => hits.First() with { Score = hits.Sum(hit => hit.Score) })
            .OrderByDescending(hit => hit.Score)
            .ThenBy(hit => hit.Document.Id)
            .Take(limit);

    // The fewer documents hold a term, the more it says about each.
    IEnumerable<Hit> HitsFor(string term)
    {
        IEnumerable<Posting> postings = _postings[term];
        long rarity = 100L * documents.Count / (1 + postings.Count());
        return postings.Select(posting => new Hit(posting.Document, posting.Count * rarity));
    }
}

/// <summary>Invents prose in which, as in real text, a few words are far more common than the rest.</summary>
sealed class Author(int seed)
{
    static readonly string[] Syllables = ["ka", "lo", "mi", "ren", "tu", "vor", "pel", "da", "qui", "zan", "bro", "fe"];
    static readonly string[] Endings = ["", "", "", "s", "ing", ",", "."];
    static readonly string[] Fillers = ["the", "of", "and", "with", "a", "1984"];

    readonly Random _random = new(seed);

    public string Write(int words)
    {
        var text = new StringBuilder();
        for (int i = 0; i < words; i++) text.Append(_random.Next(4) == 0 ? Pick(Fillers) : NextWord()).Append(' ');
        return text.ToString();
    }

    string NextWord()
    {
        string word = Pick(Syllables) + Pick(Syllables) + (_random.Next(3) == 0 ? Pick(Syllables) : "") + Pick(Endings);
        return _random.Next(10) == 0 ? char.ToUpperInvariant(word[0]) + word[1..] : word;
    }

    string Pick(string[] choices) => choices[_random.Next(_random.Next(choices.Length) + 1)];
}

static class TextSearch
{
    const int Documents = 240, WordsPerDocument = 120, Queries = 200;

    static void Main()
    {
        var author = new Author(seed: 2);
        List<Document> library =
            [.. Enumerable.Range(0, Documents).Select(id => new Document(id, author.Write(WordsPerDocument)))];
        var index = new SearchIndex(library, Analyzer.English);

        long checksum = 0;
        for (int i = 0; i < Queries; i++)
        {
            foreach (Hit hit in index.Search(author.Write(words: 3), limit: 10))
                checksum = checksum * 31 + hit.Document.Id + hit.Score;
        }
        Console.WriteLine($"{index.TermCount} terms, checksum {checksum}");
    }
}
