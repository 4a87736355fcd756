// Looks for proteins in sequencer reads. Iterators written with yield parse the reads, trim them, cut them into
// codons on both strands and translate them, one element at a time.
using System.Text;
using BenchmarkDotNet.Attributes;

sealed record Read(string Name, string Bases, string Quality);

static class Sequences
{
    public static IEnumerable<string> Lines(this string text)
    {
        using var reader = new StringReader(text);
        while (reader.ReadLine() is { } line)
            yield return line;
    }

    /// <summary>The runs of items that begin with an opener and end just before a closer.</summary>
    public static IEnumerable<List<T>> Between<T>(this IEnumerable<T> items, Func<T, bool> opens, Func<T, bool> closes)
    {
        List<T>? run = null;
        foreach (T item in items)
        {
            if (run is null)
            {
                if (opens(item)) run = [item];
            }
            else if (closes(item))
            {
                yield return run;
                run = null;
            }
            else
            {
                run.Add(item);
            }
        }
    }

    public static IEnumerable<int> MovingSum(this IEnumerable<int> values, int width)
    {
        var window = new Queue<int>(width);
        int sum = 0;
        foreach (int value in values)
        {
            window.Enqueue(value);
            sum += value;
            if (window.Count < width) continue;
            yield return sum;
            sum -= window.Dequeue();
        }
    }
}

static class Genetics
{
    const string Alphabet = "TCAG";
    const string Code = "FFLLSSSSYY**CC*WLLLLPPPPHHQQRRRRIIIMTTTTNNKKSSRRVVVVAAAADDEEGGGG";

    public static IEnumerable<Read> ParseFastq(this IEnumerable<string> lines)
    {
        using IEnumerator<string> cursor = lines.GetEnumerator();
        string Next() => cursor.MoveNext() ? cursor.Current : throw new InvalidDataException("Truncated record");
        while (cursor.MoveNext())
        {
            string header = cursor.Current, bases = Next(), separator = Next(), quality = Next();
            if (!header.StartsWith('@') || separator != "+" || bases.Length != quality.Length)
                throw new InvalidDataException($"Malformed record {header}");
            yield return new Read(header[1..], bases, quality);
        }
    }

    /// <summary>Cuts each read where its quality first sags, and drops what is then too short.</summary>
    public static IEnumerable<Read> Trim(this IEnumerable<Read> reads, int quality, int shortest)
    {
        const int Width = 5;
        foreach (Read read in reads)
        {
            int good = read.Quality.Select(c => c - '!').MovingSum(Width).TakeWhile(s => s >= quality * Width).Count();
            if (good >= shortest)
                yield return new Read(read.Name, read.Bases[..good], read.Quality[..good]);
        }
    }

    public static IEnumerable<IEnumerable<char>> Frames(Read read)
    {
        for (int offset = 0; offset < 3; offset++)
        {
            yield return read.Bases.Skip(offset);
            yield return ReverseComplement(read.Bases).Skip(offset);
        }
    }

    static IEnumerable<char> ReverseComplement(string bases)
    {
        for (int i = bases.Length - 1; i >= 0; i--)
            yield return bases[i] switch { 'A' => 'T', 'T' => 'A', 'C' => 'G', 'G' => 'C', _ => 'N' };
    }

    /// <summary>Each codon's number, or -1 for one with an unknown base.</summary>
    public static IEnumerable<int> Codons(this IEnumerable<char> bases)
    {
        int codon = 0, length = 0;
        foreach (char letter in bases)
        {
            int digit = Alphabet.IndexOf(letter);
            codon = digit < 0 || codon < 0 ? -1 : codon * 4 + digit;
            if (++length < 3) continue;
            yield return codon;
            codon = length = 0;
        }
    }

    public static IEnumerable<char> Translate(this IEnumerable<int> codons)
    {
        foreach (int codon in codons)
            yield return codon < 0 ? 'X' : Code[codon];
    }
}

public class GeneFinder
{
    string _fastq = "";

    [GlobalSetup]
    public void Sequence()
    {
        var random = new Random(1953);
        var text = new StringBuilder();
        for (int id = 0; id < 16; id++)
        {
            int length = random.Next(150, 300);
            text.Append("@read").Append(id).Append('\n');
            for (int i = 0; i < length; i++)
                text.Append(random.Next(150) == 0 ? 'N' : "ACGT"[random.Next(4)]);
            text.Append("\n+\n");
            for (int i = 0; i < length; i++)
                text.Append((char)('!' + 40 - random.Next(4 + i / 9)));
            text.Append('\n');
        }
        _fastq = text.ToString();
    }

    [Benchmark]
    public long FindProteins()
    {
        IEnumerable<List<char>> proteins = _fastq.Lines()
            .ParseFastq()
            .Trim(quality: 22, shortest: 60)
            .SelectMany(Genetics.Frames)
            .SelectMany(frame => frame.Codons().Translate().Between(acid => acid == 'M', acid => acid == '*'))
            .Where(protein => protein.Count >= 8 && !protein.Contains('X'));

        long checksum = 0;
        foreach (List<char> protein in proteins)
        {
            foreach (char acid in protein)
                checksum = checksum * 23 + acid;
        }
        return checksum;
    }
}
