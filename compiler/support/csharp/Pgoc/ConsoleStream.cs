namespace Pgoc;

/// <summary>Standard input, output or error.</summary>
sealed unsafe class ConsoleStream(int file) : Stream
{
    const int BrokenPipe = 32;

    public override bool CanRead => file == Linux.StandardInput;
    public override bool CanWrite => !CanRead;
    public override bool CanSeek => false;
    public override long Length => throw CannotSeek();
    public override long Position { get => throw CannotSeek(); set => throw CannotSeek(); }
    public override long Seek(long offset, SeekOrigin origin) => throw CannotSeek();
    public override void SetLength(long value) => throw CannotSeek();
    public override void Flush() { }

    public override int Read(byte[] buffer, int offset, int count) => Read(buffer.AsSpan(offset, count));
    public override void Write(byte[] buffer, int offset, int count) => Write(buffer.AsSpan(offset, count));

    public override int Read(Span<byte> buffer)
    {
        fixed (byte* start = buffer)
            return Linux.Invoke(Linux.Call.Read, file, (nint)start, buffer.Length) is >= 0 and var count ? (int)count : throw Failure();
    }

    // As on CoreCLR, output that nobody is reading any more is dropped.
    public override void Write(ReadOnlySpan<byte> buffer)
    {
        if (!Linux.WriteAll(file, buffer) && Linux.LastError != BrokenPipe)
            throw Failure();
    }

    // These finish at once, so that output is in order even when a program does not wait for it.
    public override Task FlushAsync(CancellationToken cancellation) => Task.CompletedTask;
    public override ValueTask<int> ReadAsync(Memory<byte> buffer, CancellationToken cancellation) => new(Read(buffer.Span));

    public override ValueTask WriteAsync(ReadOnlyMemory<byte> buffer, CancellationToken cancellation)
    {
        Write(buffer.Span);
        return default;
    }

    static Exception CannotSeek() => new NotSupportedException("Stream does not support seeking.");
    static Exception Failure() => new IOException(ErrorCodes.Describe(Linux.LastError), Linux.LastError);
}
