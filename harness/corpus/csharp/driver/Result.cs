// It keeps to the rules in Driver.cs.

namespace Pgolab;

using System;

/// <summary>The text of a returned value. Only its start is kept, but all of it is hashed, with FNV-1a.</summary>
static class Result
{
    const ulong EmptyHash = 0xcbf29ce484222325;

    static readonly char[] start = new char[200];
    static long length;
    static ulong hash = EmptyHash;

    public static void Append(string? text)
    {
        foreach (char c in text ?? "null")
        {
            if (length < start.Length)
                start[length] = c < ' ' || char.IsSurrogate(c) ? '?' : c;
            length++;
            hash = (hash ^ c) * 0x100000001b3;
        }
    }

    public static void Send()
    {
        string shown = new(start, 0, (int)Math.Min(length, start.Length));
        Channel.Send("returned " + shown + (length > start.Length ? "..." : "") + " #" + hash.ToString());
        (length, hash) = (0, EmptyHash);
    }
}
