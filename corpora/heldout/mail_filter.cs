// Sorts incoming mail by a user's rules. The rules are parsed from embedded text into tests and actions, so the text
// and the mail decide which of them run.
using BenchmarkDotNet.Attributes;

namespace Postroom;

public sealed record Mail(string From, string To, string Subject, int Kilobytes, int Attachments);

public sealed class Verdict
{
    public string Folder = "inbox";
    public int Score;
    public bool Stopped;
    public List<string>? Tags;
}

public abstract class Test
{
    public abstract bool Matches(Mail mail, Verdict verdict);
}

sealed class TextTest(Func<Mail, string> field, Func<string, string, bool> compare, string text) : Test
{
    public override bool Matches(Mail mail, Verdict verdict) => compare(field(mail), text);
}

sealed class OverTest(Func<Mail, Verdict, int> quantity, int limit) : Test
{
    public override bool Matches(Mail mail, Verdict verdict) => quantity(mail, verdict) > limit;
}

sealed class NotTest(Test inner) : Test
{
    public override bool Matches(Mail mail, Verdict verdict) => !inner.Matches(mail, verdict);
}

sealed class AndTest(Test left, Test right) : Test
{
    public override bool Matches(Mail mail, Verdict verdict) =>
        left.Matches(mail, verdict) && right.Matches(mail, verdict);
}

sealed class OrTest(Test left, Test right) : Test
{
    public override bool Matches(Mail mail, Verdict verdict) =>
        left.Matches(mail, verdict) || right.Matches(mail, verdict);
}

public sealed record Rule(Test Test, Action<Verdict> Action);

sealed class RuleParser(string line)
{
    readonly Queue<string> _words = new(line.Split(' ', StringSplitOptions.RemoveEmptyEntries));

    public Rule ParseRule()
    {
        Test test = ParseOr();
        if (!Accept("then")) throw Error("'then'");
        Action<Verdict> action = ParseAction();
        while (Accept("and")) action += ParseAction();
        return new Rule(test, action);
    }

    Test ParseOr()
    {
        Test test = ParseAnd();
        while (Accept("or")) test = new OrTest(test, ParseAnd());
        return test;
    }

    Test ParseAnd()
    {
        Test test = ParseSimple();
        while (Accept("and")) test = new AndTest(test, ParseSimple());
        return test;
    }

    Test ParseSimple() => _words.Dequeue() switch
    {
        "not" => new NotTest(ParseSimple()),
        "from" => ParseText(mail => mail.From),
        "to" => ParseText(mail => mail.To),
        "subject" => ParseText(mail => mail.Subject),
        "size" => ParseOver((mail, _) => mail.Kilobytes),
        "attachments" => ParseOver((mail, _) => mail.Attachments),
        "score" => ParseOver((_, verdict) => verdict.Score),
        _ => throw Error("a field"),
    };

    Test ParseText(Func<Mail, string> field)
    {
        Func<string, string, bool> compare = _words.Dequeue() switch
        {
            "is" => (value, text) => value == text,
            "has" => (value, text) => value.Contains(text, StringComparison.Ordinal),
            "like" => (value, text) => value.Contains(text, StringComparison.OrdinalIgnoreCase),
            "starts" => (value, text) => value.StartsWith(text, StringComparison.Ordinal),
            "ends" => (value, text) => value.EndsWith(text, StringComparison.Ordinal),
            _ => throw Error("a comparison"),
        };
        return new TextTest(field, compare, _words.Dequeue());
    }

    Test ParseOver(Func<Mail, Verdict, int> quantity) =>
        Accept("over") ? new OverTest(quantity, int.Parse(_words.Dequeue())) : throw Error("'over'");

    Action<Verdict> ParseAction()
    {
        if (Accept("stop")) return verdict => verdict.Stopped = true;
        string verb = _words.Dequeue(), argument = _words.Dequeue();
        return verb switch
        {
            "move" => verdict => verdict.Folder = argument,
            "tag" => verdict => (verdict.Tags ??= []).Add(argument),
            "add" when int.TryParse(argument, out int points) => verdict => verdict.Score += points,
            _ => throw Error("an action"),
        };
    }

    bool Accept(string word) => _words.TryPeek(out string? next) && next == word && _words.TryDequeue(out _);

    FormatException Error(string expected) => new($"Expected {expected} in: {line}");
}

public class MailFilter
{
    const string Rules = """
        from starts builds@ and not subject has failed then move robots and stop
        to is choir@lists.example or to is chess@lists.example then move lists and tag club
        not from ends work.example then add 1
        subject like prize or subject has urgent then add 3
        attachments over 2 and not from ends home.example then add 2
        score over 3 then move junk and stop
        subject has invoice and attachments over 0 then move accounts and tag unpaid
        from is ada@work.example and to is me@work.example then tag boss and add -2
        subject starts Re: then tag reply
        size over 900 then tag large
        """;

    Rule[] _rules = [];
    readonly List<Mail> _mail = [];

    [GlobalSetup]
    public void Setup()
    {
        _rules = Array.ConvertAll(Rules.Split('\n'), line => new RuleParser(line).ParseRule());
        string[] users = ["ada", "builds", "builds", "carmen", "dev", "offers", "noor"];
        string[] hosts = ["work.example", "work.example", "work.example", "home.example", "deals.example"];
        string[] boxes = ["me@work.example", "me@work.example", "team@work.example", "choir@lists.example"];
        string[] words = "meeting notes invoice failed passed urgent lunch Prize draft plan for the review".Split(' ');
        var random = new Random(25);
        string Pick(string[] choices) => choices[random.Next(choices.Length)];
        for (int i = 0; i < 900; i++)
        {
            string subject = (random.Next(4) == 0 ? "Re: " : "") + string.Join(' ', random.GetItems(words, 3));
            int attachments = Math.Max(0, random.Next(-8, 5));
            int kilobytes = 4 + attachments * random.Next(500);
            _mail.Add(new Mail($"{Pick(users)}@{Pick(hosts)}", Pick(boxes), subject, kilobytes, attachments));
        }
    }

    Verdict Judge(Mail mail)
    {
        var verdict = new Verdict();
        foreach (Rule rule in _rules)
        {
            if (rule.Test.Matches(mail, verdict)) rule.Action(verdict);
            if (verdict.Stopped) break;
        }
        return verdict;
    }

    [Benchmark]
    public long Deliver()
    {
        long checksum = 0;
        foreach (Mail mail in _mail)
        {
            Verdict verdict = Judge(mail);
            checksum = checksum * 33 + verdict.Folder[0] + verdict.Score * 7 + (verdict.Tags?.Count ?? 0);
        }
        return checksum;
    }
}
