// Writes sensor readings through a stack of Stream decorators, a few bytes at a time: BinaryWriter, delta coding,
// run-length coding, a checksum and a buffer. Every layer calls the next through the same virtual methods.
using BenchmarkDotNet.Attributes;

abstract class Filter(Stream next) : Stream
{
    protected Stream Next => next;

    public override bool CanRead => false;
    public override bool CanSeek => false;
    public override bool CanWrite => true;
    public override long Length => throw new NotSupportedException();
    public override long Position { get => throw new NotSupportedException(); set => throw new NotSupportedException(); }
    public override int Read(byte[] buffer, int offset, int count) => throw new NotSupportedException();
    public override long Seek(long offset, SeekOrigin origin) => throw new NotSupportedException();
    public override void SetLength(long value) => throw new NotSupportedException();

    public override void Flush() => next.Flush();
    public override void Write(byte[] buffer, int offset, int count) => Write(buffer.AsSpan(offset, count));
    public abstract override void WriteByte(byte value);

    public override void Write(ReadOnlySpan<byte> buffer)
    {
        foreach (byte value in buffer) WriteByte(value);
    }
}

/// <summary>Subtracts the byte at the same place in the previous record.</summary>
sealed class DeltaFilter(Stream next, int recordSize) : Filter(next)
{
    readonly byte[] _previous = new byte[recordSize];
    int _place;

    public override void WriteByte(byte value)
    {
        Next.WriteByte((byte)(value - _previous[_place]));
        _previous[_place] = value;
        if (++_place == _previous.Length) _place = 0;
    }
}

/// <summary>Turns a run of zeros into a zero and a count.</summary>
sealed class ZeroRunFilter(Stream next) : Filter(next)
{
    byte _zeros;

    public override void WriteByte(byte value)
    {
        if (value != 0 || _zeros == byte.MaxValue) EndRun();
        if (value == 0) _zeros++;
        else Next.WriteByte(value);
    }

    public override void Flush()
    {
        EndRun();
        base.Flush();
    }

    void EndRun()
    {
        if (_zeros > 0) Next.Write([0, _zeros]);
        _zeros = 0;
    }
}

sealed class ChecksumFilter(Stream next) : Filter(next)
{
    public uint Checksum { get; private set; } = 2166136261;

    public override void WriteByte(byte value)
    {
        Checksum = (Checksum ^ value) * 16777619;
        Next.WriteByte(value);
    }
}

public class StreamCodecs
{
    const int RecordSize = sizeof(long) + sizeof(int) + sizeof(short) + sizeof(bool);

    readonly (long Time, int Pressure, short Temperature, bool IsOpen)[] _readings = new (long, int, short, bool)[1500];

    [GlobalSetup]
    public void Setup()
    {
        var random = new Random(6);
        for (int i = 0, pressure = 101_325; i < _readings.Length; i++, pressure += random.Next(-3, 4))
            _readings[i] = (1_700_000_000_000 + 250L * i, pressure, (short)(200 + i / 90), random.Next(20) == 0);
    }

    [Benchmark]
    public long Archive()
    {
        var file = new MemoryStream();
        var checksum = new ChecksumFilter(new BufferedStream(file, 512));
        using var writer = new BinaryWriter(new DeltaFilter(new ZeroRunFilter(checksum), RecordSize));
        foreach (var (time, pressure, temperature, isOpen) in _readings)
        {
            writer.Write(time);
            writer.Write(pressure);
            writer.Write(temperature);
            writer.Write(isOpen);
        }
        writer.Flush();
        return file.Length << 32 | checksum.Checksum;
    }
}
