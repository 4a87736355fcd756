// Parses an iCalendar feed with spans, expands its repeating events and prints an agenda. The work is in the class
// library's parsing, dates and formatting, with few indirect calls of the program's own.
using System.Globalization;
using System.Text;
using BenchmarkDotNet.Attributes;

internal enum Frequency { Once, Daily, Weekly, Monthly }

internal sealed class Appointment
{
    public string Summary = string.Empty;
    public DateTime Start;
    public TimeSpan Duration;
    public decimal Fee;
    public Frequency Frequency;
    public int Interval = 1;
    public int Count = 1;
    public HashSet<DateOnly>? Cancelled;
}

internal static class FeedReader
{
    public const string Stamp = "yyyyMMdd'T'HHmmss";

    public static List<Appointment> Read(ReadOnlySpan<char> feed)
    {
        var appointments = new List<Appointment>();
        Appointment? current = null;
        foreach (ReadOnlySpan<char> line in feed.EnumerateLines())
        {
            if (line.IsWhiteSpace())
                continue;
            int colon = line.IndexOf(':');
            if (colon < 0)
                throw new FormatException($"No colon in '{line}'.");

            if (line is "BEGIN:VEVENT")
                appointments.Add(current = new Appointment());
            else if (line is "END:VEVENT")
                current = null;
            else if (current != null)
                ReadProperty(current, line[..colon], line[(colon + 1)..].Trim());
        }
        return appointments;
    }

    private static void ReadProperty(Appointment appointment, ReadOnlySpan<char> name, ReadOnlySpan<char> value)
    {
        CultureInfo culture = CultureInfo.InvariantCulture;
        switch (name)
        {
            case "SUMMARY":
                appointment.Summary = value.ToString().Replace("\\,", ",");
                break;
            case "DTSTART":
                appointment.Start = DateTime.ParseExact(value, Stamp, culture);
                break;
            case "DURATION":
                appointment.Duration = ReadDuration(value);
                break;
            case "X-FEE":
                appointment.Fee = decimal.Parse(value, culture);
                break;
            case "EXDATE":
                appointment.Cancelled ??= new HashSet<DateOnly>();
                appointment.Cancelled.Add(DateOnly.ParseExact(value, "yyyyMMdd", culture));
                break;
            case "RRULE":
                foreach (Range range in value.Split(';'))
                {
                    ReadOnlySpan<char> part = value[range];
                    if (part.StartsWith("FREQ="))
                        appointment.Frequency = Enum.Parse<Frequency>(part[5..], ignoreCase: true);
                    else if (part.StartsWith("COUNT="))
                        appointment.Count = int.Parse(part[6..], culture);
                    else if (part.StartsWith("INTERVAL="))
                        appointment.Interval = int.Parse(part[9..], culture);
                }
                break;
        }
    }

    private static TimeSpan ReadDuration(ReadOnlySpan<char> text)
    {
        if (!text.StartsWith("PT"))
            throw new FormatException($"'{text}' is not a duration.");
        TimeSpan total = TimeSpan.Zero;
        for (text = text[2..]; !text.IsEmpty;)
        {
            int unit = text.IndexOfAny('H', 'M');
            int amount = int.Parse(text[..unit]);
            total += text[unit] == 'H' ? TimeSpan.FromHours(amount) : TimeSpan.FromMinutes(amount);
            text = text[(unit + 1)..];
        }
        return total;
    }
}

internal static class Agenda
{
    public static string Print(List<Appointment> appointments)
    {
        var upcoming = new PriorityQueue<(Appointment Appointment, int Number), DateTime>();
        foreach (Appointment appointment in appointments)
            upcoming.Enqueue((appointment, 1), appointment.Start);

        var page = new StringBuilder();
        DateTime today = default, busyUntil = default;
        decimal fees = 0;
        while (upcoming.TryDequeue(out var entry, out DateTime start))
        {
            Appointment item = entry.Appointment;
            if (entry.Number < item.Count)
                upcoming.Enqueue((item, entry.Number + 1), Next(item, start));
            if (item.Cancelled != null && item.Cancelled.Contains(DateOnly.FromDateTime(start)))
                continue;

            if (start.Date != today)
            {
                today = start.Date;
                page.Append(today.ToString("dddd d MMMM", CultureInfo.InvariantCulture)).Append('\n');
            }
            DateTime end = start + item.Duration;
            page.Append($"  {start:HH:mm}-{end:HH:mm} {item.Summary,-24}");
            if (item.Fee > 0)
                page.Append($"{item.Fee,8:F2}");
            page.Append(start < busyUntil ? " (clash)\n" : "\n");
            fees += item.Fee;
            if (end > busyUntil)
                busyUntil = end;
        }
        return page.AppendFormat(CultureInfo.InvariantCulture, "Fees: {0:N2}\n", fees).ToString();
    }

    private static DateTime Next(Appointment appointment, DateTime last) => appointment.Frequency switch
    {
        Frequency.Daily => last.AddDays(appointment.Interval),
        Frequency.Weekly => last.AddDays(7 * appointment.Interval),
        Frequency.Monthly => last.AddMonths(appointment.Interval),
        _ => throw new InvalidOperationException($"'{appointment.Summary}' does not repeat."),
    };
}

public class CalendarFeed
{
    private string _feed = string.Empty;

    [GlobalSetup]
    public void Setup()
    {
        string[] summaries = { "Dentist", "Stand-up", "Swimming\\, lane 3", "Piano lesson", "Lunch with Sam", "Vet" };
        string[] frequencies = { "DAILY", "WEEKLY", "WEEKLY", "WEEKLY", "MONTHLY" };
        var random = new Random(5545);
        var feed = new StringBuilder("BEGIN:VCALENDAR\r\nVERSION:2.0\r\n");
        for (int uid = 0; uid < 100; uid++)
        {
            DateTime start = new DateTime(2024, 1, 8, 8, 0, 0).AddDays(random.Next(60)).AddHours(random.Next(10));
            feed.Append($"BEGIN:VEVENT\r\nUID:{uid}@calendar.example\r\nDTSTART:{start.ToString(FeedReader.Stamp)}\r\n")
                .Append($"SUMMARY:{summaries[random.Next(summaries.Length)]}\r\n")
                .Append($"DURATION:PT{(random.Next(3) == 0 ? "1H" : "")}{15 * random.Next(1, 4)}M\r\n");
            if (random.Next(4) == 0)
                feed.Append($"X-FEE:{random.Next(500, 9000) / 100m}\r\n");
            if (random.Next(3) == 0)
            {
                feed.Append($"RRULE:FREQ={frequencies[random.Next(frequencies.Length)]};COUNT={random.Next(2, 12)}")
                    .Append(random.Next(4) == 0 ? ";INTERVAL=2\r\n" : "\r\n");
                if (random.Next(3) == 0)
                    feed.Append($"EXDATE:{start.AddDays(14):yyyyMMdd}\r\n");
            }
            feed.Append("END:VEVENT\r\n");
        }
        _feed = feed.Append("END:VCALENDAR\r\n").ToString();
    }

    [Benchmark]
    public uint PrintAgenda()
    {
        uint hash = 2166136261;
        foreach (char c in Agenda.Print(FeedReader.Read(_feed)))
            hash = (hash ^ c) * 16777619;
        return hash;
    }
}
