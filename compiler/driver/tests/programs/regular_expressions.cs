// Each of the regular expression engines. `Compiled` falls back to the interpreter, and must match the same text.
using System.Text.RegularExpressions;

const string Text = "Ann <ann@example.org> paid (12.50 (net)) on 2024-02-29; ÉCOLE école, the the end.\nsecond line";
string[] patterns =
[
    @"(?<user>\w+)@(?<host>[\w.]+)", @"\d{4}(-\d\d){2}", @"(?i)école", @"(?m)^\w+", @"\p{Lu}\p{Ll}+?", @"paid|end|line",
    @"[a-z-[aeiou]]{3,}", @"\b(\w+) \1\b", @"(?<=\()\d+(?!\d)", @"\((?>[^()]+|(?<open>\()|(?<-open>\)))*(?(open)(?!))\)", "a{2,1}",
];
foreach (RegexOptions options in (RegexOptions[])[RegexOptions.None, RegexOptions.Compiled, RegexOptions.RightToLeft, RegexOptions.NonBacktracking])
{
    foreach (string pattern in patterns)
    {
        try
        {
            var matches = new Regex(pattern, options, TimeSpan.FromMinutes(1)).Matches(Text);
            Console.WriteLine(string.Join(" | ", matches.Select(match => string.Join(",", match.Groups.Values.Select(group => $"{group.Name}@{group.Index}={group}")))));
        }
        catch (Exception error)
        {
            Console.WriteLine($"{error.GetType().Name}: {error.Message}");
        }
    }
}
Console.WriteLine(Regex.Replace(Text, @"(\d+)-(\d+)-(?<day>\d+)", "${day}/$2/$1"));
Console.WriteLine(Regex.Replace(Text, @"\b\w", match => match.Value.ToUpperInvariant()));
Console.WriteLine($"{string.Join('/', Regex.Split("a1b22c", @"(\d)+"))} {Regex.Escape("1+1 (two)")} {Regex.Count(Text, "e")}");
