// A JSON parser built from combinators. Parsers of one result type share a signature and call each other, so the
// candidate sets range from one target to many, and guessed bodies hold further guessable sites.
using System.Text;
using BenchmarkDotNet.Attributes;

public readonly record struct Parsed<T>(T Value, int End)
{
    public static Parsed<T> Failure => new(default!, -1);
    public bool Succeeded => End >= 0;
}

public delegate Parsed<T> Parser<T>(string text, int start);

public static class Parse
{
    public static Parser<char> Symbol(char symbol) =>
        Token<char>((text, at) => at < text.Length && text[at] == symbol ? new(symbol, at + 1) : Parsed<char>.Failure);

    public static Parser<T> Keyword<T>(string word, T value) =>
        Token<T>((text, at) => text.AsSpan(at).StartsWith(word) ? new(value, at + word.Length) : Parsed<T>.Failure);

    public static Parser<string> While(Func<char, bool> accept, int atLeast = 0) => (text, start) =>
    {
        int end = start;
        while (end < text.Length && accept(text[end])) end++;
        return end - start >= atLeast ? new(text[start..end], end) : Parsed<string>.Failure;
    };

    public static Parser<T> Token<T>(this Parser<T> parser) => (text, at) =>
    {
        while (at < text.Length && char.IsWhiteSpace(text[at])) at++;
        return parser(text, at);
    };

    public static Parser<TResult> Select<T, TResult>(this Parser<T> parser, Func<T, TResult> map) => (text, at) =>
        parser(text, at) is { Succeeded: true } parsed ? new(map(parsed.Value), parsed.End) : Parsed<TResult>.Failure;

    public static Parser<TResult> Then<T1, T2, TResult>(
        this Parser<T1> first, Parser<T2> second, Func<T1, T2, TResult> join) => (text, at) =>
        first(text, at) is { Succeeded: true } a && second(text, a.End) is { Succeeded: true } b
            ? new(join(a.Value, b.Value), b.End)
            : Parsed<TResult>.Failure;

    public static Parser<T> Or<T>(this Parser<T> first, Parser<T> second) => (text, at) =>
        first(text, at) is { Succeeded: true } parsed ? parsed : second(text, at);

    public static Parser<T> Between<T>(this Parser<T> parser, char open, char close) =>
        Symbol(open).Then(parser, (_, value) => value).Then(Symbol(close), (value, _) => value);

    public static Parser<List<T>> SeparatedBy<T>(this Parser<T> item, char separator)
    {
        Parser<T> another = Symbol(separator).Then(item, (_, value) => value);
        return (text, at) =>
        {
            List<T> items = [];
            for (Parsed<T> next = item(text, at); next.Succeeded; next = another(text, at))
            {
                items.Add(next.Value);
                at = next.End;
            }
            return new(items, at);
        };
    }
}

public abstract class Json
{
    public abstract long Checksum { get; }

    /// <summary>JSON without escapes, signs or fractions.</summary>
    public static Parser<Json> Grammar()
    {
        Parser<Json> value = null!;
        Parser<Json> nested = (text, at) => value(text, at);

        Parser<string> quoted = Parse.While(c => c != '"').Between('"', '"');
        Parser<string> number = Parse.While(char.IsAsciiDigit, atLeast: 1).Token();
        Parser<(string, Json)> member =
            quoted.Then(Parse.Symbol(':'), (name, _) => name).Then(nested, (name, json) => (name, json));

        value = quoted.Select(Json (text) => new Text(text))
            .Or(number.Select(Json (digits) => new Number(long.Parse(digits))))
            .Or(member.SeparatedBy(',').Between('{', '}').Select(Json (members) => new Map(members)))
            .Or(nested.SeparatedBy(',').Between('[', ']').Select(Json (items) => new Sequence(items)))
            .Or(Parse.Keyword<Json>("true", new Literal(true)))
            .Or(Parse.Keyword<Json>("false", new Literal(false)))
            .Or(Parse.Keyword<Json>("null", new Literal(null)));
        return value;
    }

    sealed class Literal(bool? value) : Json
    {
        public override long Checksum => value switch { true => 1, false => 2, null => 3 };
    }

    sealed class Number(long value) : Json
    {
        public override long Checksum => value;
    }

    sealed class Text(string value) : Json
    {
        public override long Checksum => value.Length;
    }

    sealed class Sequence(List<Json> items) : Json
    {
        public override long Checksum => items.Aggregate(0L, (sum, item) => sum * 31 + item.Checksum);
    }

    sealed class Map(List<(string Name, Json Value)> members) : Json
    {
        public override long Checksum =>
            members.Aggregate(0L, (sum, member) => sum * 37 + member.Name.Length + member.Value.Checksum);
    }
}

public class JsonCombinators
{
    readonly Parser<Json> _grammar = Json.Grammar();
    string _catalogue = "";

    [GlobalSetup]
    public void Setup()
    {
        var random = new Random(7);
        var text = new StringBuilder("[");
        for (int id = 0; id < 60; id++)
        {
            text.Append(id == 0 ? "" : ",").Append($$"""
                { "id": {{id}}, "title": "Volume {{random.Next(1000)}}",
                  "inPrint": {{(random.Next(2) == 0 ? "true" : "false")}},
                  "publisher": { "name": "Harbour Press", "parent": null }, "tags": ["history", "maps"],
                  "sales": [{{random.Next(100)}}, {{random.Next(10_000)}}, {{random.Next(1_000_000)}}] }
                """);
        }
        _catalogue = text.Append(']').ToString();
    }

    [Benchmark]
    public long ParseCatalogue() => _grammar(_catalogue, 0).Value.Checksum;
}
