namespace Pgoc;

/// <summary>The values of <c>errno</c> that file operations give, and the class library's portable codes for them.</summary>
static class ErrorCodes
{
    const int Nonstandard = 0x1ffff;

    static ReadOnlySpan<int> Pairs =>
    [
        0, 0, 1, 0x10042, 2, 0x1002d, 4, 0x1001b, 5, 0x1001d, 6, 0x1003f, 9, 0x10008, 11, 0x10006, 13, 0x10002,
        17, 0x10014, 18, 0x1004f, 20, 0x10039, 21, 0x1001f, 22, 0x1001c, 24, 0x10021, 27, 0x10016, 28, 0x10034,
        29, 0x10049, 30, 0x10048, 32, 0x10043, 34, 0x10047, 36, 0x10025, 39, 0x1003a, 40, 0x10020, 95, 0x1003d,
    ];

    public static int ToPortable(int errno) => Translate(errno, column: 0, otherwise: Nonstandard);
    public static int FromPortable(int code) => Translate(code, column: 1, otherwise: -1);

    static int Translate(int value, int column, int otherwise)
    {
        for (int i = column; i < Pairs.Length; i += 2)
        {
            if (Pairs[i] == value)
                return Pairs[i ^ 1];
        }
        return otherwise;
    }

    public static string Describe(int errno) => errno switch
    {
        1 => "Operation not permitted",
        2 => "No such file or directory",
        5 => "Input/output error",
        9 => "Bad file descriptor",
        13 => "Permission denied",
        17 => "File exists",
        20 => "Not a directory",
        21 => "Is a directory",
        22 => "Invalid argument",
        24 => "Too many open files",
        28 => "No space left on device",
        30 => "Read-only file system",
        39 => "Directory not empty",
        _ => "Unknown error " + errno.ToString(),
    };
}
