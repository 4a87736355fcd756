namespace Pgoc;

/// <summary>System calls, with failure reported as a C library would.</summary>
static unsafe class Linux
{
    public const int StandardInput = 0, StandardOutput = 1, StandardError = 2;

    public enum Call
    {
        Read = 0, Write = 1, Open = 2, Close = 3, Stat = 4, FStat = 5, LStat = 6, LSeek = 8, MMap = 9, MUnmap = 11,
        IoControl = 16, PRead = 17, PWrite = 18, Access = 21, NanoSleep = 35, GetPid = 39, SendFile = 40, SystemNames = 63,
        FileControl = 72, FLock = 73, FSync = 74, FTruncate = 77, GetCwd = 79, ChDir = 80, Rename = 82, MkDir = 83, RmDir = 84,
        Link = 86, Unlink = 87, SymLink = 88, ReadLink = 89, ChMod = 90, FChMod = 91, GetResourceLimit = 97, GetResourceUsage = 98,
        GetEffectiveUser = 107, GetAffinity = 204, GetDirectoryEntries = 217, ClockGetTime = 228, SetTimes = 280,
        PReadV = 295, PWriteV = 296, GetRandom = 318,
    }

    public enum Clock { Real = 0, Monotonic = 1 }

    const int Interrupted = 4;

    /// <summary>The <c>errno</c> of the last call that failed.</summary>
    public static int LastError;

    /// <summary>Gives -1 on failure.</summary>
    public static nint Invoke(Call call, nint a = 0, nint b = 0, nint c = 0, nint d = 0, nint e = 0)
    {
        nint result;
        do
            result = Runtime.SystemCall((nint)call, a, b, c, d, e);
        while (result == -Interrupted);
        if (result >= 0)
            return result;
        LastError = (int)-result;
        return -1;
    }

    public static int OnPath(Call call, string path, nint b = 0, nint c = 0)
    {
        fixed (byte* name = Utf8.Terminated(path))
            return (int)Invoke(call, (nint)name, b, c);
    }

    public static bool WriteAll(int file, ReadOnlySpan<byte> bytes)
    {
        while (!bytes.IsEmpty)
        {
            nint written;
            fixed (byte* start = bytes)
                written = Invoke(Call.Write, file, (nint)start, bytes.Length);
            if (written < 0)
                return false;
            bytes = bytes[(int)written..];
        }
        return true;
    }

    public static long Nanoseconds(Clock clock)
    {
        long* time = stackalloc long[2];
        Invoke(Call.ClockGetTime, (nint)clock, (nint)time);
        return time[0] * 1_000_000_000 + time[1];
    }

    public static bool IsTerminal(int file)
    {
        const int GetAttributes = 0x5401;
        byte* attributes = stackalloc byte[64];
        return Invoke(Call.IoControl, file, GetAttributes, (nint)attributes) == 0;
    }
}
