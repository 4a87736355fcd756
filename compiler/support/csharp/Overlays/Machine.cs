namespace Pgoc;

[Overlay("System.Runtime.InteropServices.RuntimeInformation")]
static class RuntimeInformationOverlay
{
    public static string RuntimeIdentifier => "linux-x64";
}

/// <summary>What the library's native layer tells of the computer and the user.</summary>
[Overlay("Interop+Sys")]
static unsafe class MachineOverlay
{
    public static int GetOSArchitecture() => (int)Architecture.X64;
    public static string GetHostName() => SystemName(field: 1);
    public static string GetUnixRelease() => SystemName(field: 2);
    public static string GetUnixVersion() => SystemName(field: 0) + " " + SystemName(field: 2) + " " + SystemName(field: 3);

    public static string GetUserNameFromPasswd(uint user)
    {
        foreach (string account in File.ReadLines("/etc/passwd"))
        {
            if (account.Split(':') is [var name, _, var number, ..] && number == user.ToString())
                return name;
        }
        return "";
    }

    /// <summary>The library reads only the times.</summary>
    public static double GetCpuUtilization(ref CpuTimes times)
    {
        long* usage = stackalloc long[18];
        Linux.Invoke(Linux.Call.GetResourceUsage, 0, (nint)usage);
        times.lastRecordedUserTime = (ulong)(usage[0] * 1_000_000 + usage[1]) * 1000;
        times.lastRecordedKernelTime = (ulong)(usage[2] * 1_000_000 + usage[3]) * 1000;
        return 0;
    }

    static string SystemName(int field)
    {
        const int FieldSize = 65, FieldCount = 6;
        byte* names = stackalloc byte[FieldSize * FieldCount];
        Linux.Invoke(Linux.Call.SystemNames, (nint)names);
        return Utf8.Read(names + FieldSize * field);
    }

    [Overlay("Interop+Sys+ProcessCpuInformation")]
    public struct CpuTimes
    {
        public ulong lastRecordedKernelTime, lastRecordedUserTime;
    }
}
