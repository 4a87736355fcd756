// The text handling of an ordinary console program: strings, builders, parsing, encodings, readers and writers.
using System.Globalization;
using System.Text;

static class Program
{
    static void Show(params object[] values) => Console.WriteLine(string.Join("|", values));

    static void Refused(Action action)
    {
        try { action(); Console.WriteLine("accepted"); }
        catch (Exception e) { Console.WriteLine($"{e.GetType().Name}: {e.Message}"); }
    }

    static void Strings()
    {
        const string Line = "  The quick, brown fox;; jumps over the lazy dog.\t";
        Show(Line.Split([',', ';'], StringSplitOptions.TrimEntries | StringSplitOptions.RemoveEmptyEntries));
        Show(Line.Trim().Split(' ', 3));
        Show(Line.IndexOf("the"), Line.IndexOf("THE", StringComparison.OrdinalIgnoreCase), Line.LastIndexOf('o'), Line.IndexOfAny(['x', 'z']));
        Show(Line.Replace("the", "a", StringComparison.OrdinalIgnoreCase).TrimEnd('\t', '.'), "a\r\nb\rc".ReplaceLineEndings("/"));
        Show("abc".PadLeft(5, '*'), "abc".Insert(1, "--").Remove(4), "Éclair".ToUpper(), "ÉCLAIR".ToLowerInvariant(), "abc".EndsWith("bc"));
        Show(Math.Sign(string.Compare("apple", "Banana")), string.CompareOrdinal("a", "d"), string.Equals("é", "É", StringComparison.OrdinalIgnoreCase));
        Show(string.Create(4, 'w', (span, first) => { for (int i = 0; i < span.Length; i++) span[i] = (char)(first + i); }), ReferenceEquals("", string.Empty));
        Show(char.IsLetter('ß'), char.IsPunctuation('¿'), char.GetUnicodeCategory('€'), char.GetNumericValue('7'), "a😀b".EnumerateRunes().Count());
        Refused(() => "abc".Substring(2, 5));

        ReadOnlySpan<char> settings = "width=80; height=24;depth=3";
        foreach (Range part in settings.Split(';'))
        {
            ReadOnlySpan<char> setting = settings[part].Trim();
            int equals = setting.IndexOf('=');
            Show(setting[..equals].ToString(), int.Parse(setting[(equals + 1)..]), setting is "depth=3");
        }
    }

    static void Builders()
    {
        var builder = new StringBuilder(4);
        for (int i = 0; i < 3000; i++) builder.Append(i).Append(',');
        builder.Remove(10, builder.Length - 20).Insert(0, "<<").Replace(",", ", ").Length -= 2;
        builder[0] = '[';
        builder.AppendFormat(" {0,6:F2}|{1,-4}|{{{2:x4}}}", Math.E, true, 255).AppendJoin('+', 1, 2.5, 'c').Append($" {12345.678m:N1}");
        Show(builder.ToString(), builder.Length, builder.ToString(2, 4), builder.Clear().Append('=', 3));
        Refused(() => string.Format("{1}", 0));
    }

    static void Numbers()
    {
        Show(int.Parse(" -42 "), long.Parse("1,234,567", NumberStyles.AllowThousands), uint.Parse("fF", NumberStyles.HexNumber), bool.Parse("TRUE"));
        Show(double.Parse("6.02e23"), double.Parse("4.9e-324"), float.Parse("0.1"), decimal.Parse("1.2500"), double.Parse("-Infinity"));
        Show(int.TryParse("12x", out _), byte.TryParse("256", out _), Convert.ToInt32("1011", 2), Convert.ToString(-1, 16), Convert.ToInt32(2.5));
        Show($"{0.1 + 0.2}", $"{1234.5:E2}", $"{0.256:P1}", $"{-7:D4}", $"{5:B8}", $"{-1234.5:#,##0.00;(#,##0.00)}", $"{1e21}", $"{(Half)0.3}");
        Show(12.5.ToString("F2", new NumberFormatInfo { NumberDecimalSeparator = "," }), Int128.MaxValue, Version.Parse("1.10.3") > new Version(1, 9));
        Refused(() => int.Parse("twelve"));
        Refused(() => short.Parse("40000"));
    }

    static void Encodings()
    {
        const string Text = "añ€😀";
        byte[] utf8 = Encoding.UTF8.GetBytes(Text);
        Show(Convert.ToHexString(utf8), BitConverter.ToString(Encoding.Unicode.GetBytes(Text)), Convert.ToBase64String(utf8));
        Show(Encoding.UTF8.GetString(Convert.FromBase64String("aMOpbGxv")), Encoding.ASCII.GetString(Encoding.ASCII.GetBytes(Text)));
        Show((int)Encoding.UTF8.GetString([0x61, 0xFF])[1], Encoding.Latin1.GetBytes("ñ")[0], Encoding.UTF8.GetByteCount(Text));
    }

    static void Streams()
    {
        using var stream = new MemoryStream();
        using (var writer = new StreamWriter(stream, Encoding.UTF8, leaveOpen: true))
            for (int i = 0; i < 500; i++) writer.WriteLine("línea {0}", i);
        stream.Position = 0;
        using var reader = new StreamReader(stream);
        Show(stream.Length, reader.ReadLine(), (char)reader.Peek(), reader.ReadToEnd().Length, reader.EndOfStream);

        var binary = new MemoryStream();
        var output = new BinaryWriter(binary);
        output.Write(-2);
        output.Write("name");
        output.Write(0.5);
        output.Write7BitEncodedInt(300);
        var input = new BinaryReader(new MemoryStream(binary.ToArray()));
        Show(input.ReadInt32(), input.ReadString(), input.ReadDouble(), input.Read7BitEncodedInt());
        Refused(() => input.ReadByte());

        var copy = new StringWriter { NewLine = "¶" };
        var lines = new StringReader("one\r\ntwo\n\nfour");
        while (lines.ReadLine() is { } line) copy.WriteLine(line);
        Console.Out.WriteLine("{0} {1}", copy, Path.ChangeExtension(Path.Combine("docs", "notes.txt"), "md"));
    }

    static void Main()
    {
        Strings();
        Builders();
        Numbers();
        Encodings();
        Streams();
    }
}
