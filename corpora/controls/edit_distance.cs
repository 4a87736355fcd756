// A control with no indirect calls: nested loops over strings and arrays, finding the nearest word to each typo.
using BenchmarkDotNet.Attributes;

public class EditDistance
{
    const int LongestWord = 12;

    readonly string[] _words = new string[200], _typos = new string[8];
    readonly int[] _row = new int[LongestWord + 1];

    [GlobalSetup]
    public void Setup()
    {
        var random = new Random(5);
        for (int i = 0; i < _words.Length; i++) _words[i] = random.GetString("etaoinshrdlu", random.Next(4, LongestWord + 1));
        for (int i = 0; i < _typos.Length; i++) _typos[i] = _words[random.Next(_words.Length)].Replace('e', 'a')[1..];
    }

    [Benchmark]
    public long Correct()
    {
        long checksum = 0;
        foreach (string typo in _typos)
        {
            int nearest = 0, least = int.MaxValue;
            for (int i = 0; i < _words.Length; i++)
            {
                int distance = Distance(typo, _words[i]);
                if (distance < least) (nearest, least) = (i, distance);
            }
            checksum = checksum * 211 + nearest + least;
        }
        return checksum;
    }

    int Distance(string from, string to)
    {
        for (int j = 0; j <= to.Length; j++) _row[j] = j;
        foreach (char letter in from)
        {
            int diagonal = _row[0]++;
            for (int j = 1; j <= to.Length; j++)
            {
                int replaced = diagonal + (letter == to[j - 1] ? 0 : 1);
                diagonal = _row[j];
                _row[j] = Math.Min(replaced, Math.Min(_row[j], _row[j - 1]) + 1);
            }
        }
        return _row[to.Length];
    }
}
