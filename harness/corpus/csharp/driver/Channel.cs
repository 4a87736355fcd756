// It keeps to the rules in Driver.cs.

namespace Pgolab;

using System;
using System.IO;
using System.Runtime.CompilerServices;
using System.Text;
using Microsoft.Win32.SafeHandles;

/// <summary>
/// The driver's own two pipes to pgolab, which nothing that a benchmark prints or redirects can reach. Every message
/// and request is one line, whose first word says what it is. src/driver.rs has the other end.
/// </summary>
static class Channel
{
    static FileStream? messages, requests;

    public static void OpenMessages(int descriptor) => messages = Open(descriptor, FileAccess.Write);

    public static void OpenRequests(int descriptor) => requests = Open(descriptor, FileAccess.Read);

    // Opening a path would add 150 KB of the class library to every binary.
    static FileStream Open(int descriptor, FileAccess access) =>
        new(new SafeFileHandle((IntPtr)descriptor, ownsHandle: false), access, bufferSize: 0);

    [MethodImpl(Driver.NotMeasured)]
    public static void Send(string message)
    {
        byte[] line = Encoding.UTF8.GetBytes(message + "\n");
        messages!.Write(line, 0, line.Length);
    }

    /// <summary>The next word of a request. It is empty if pgolab has gone.</summary>
    [MethodImpl(Driver.NotMeasured)]
    public static string ReceiveWord()
    {
        const int LongestWord = 20;
        char[] word = new char[LongestWord];
        int length = 0;
        for (int next = requests!.ReadByte(); next > ' '; next = requests.ReadByte())
            word[length++] = (char)next;
        return new string(word, 0, length);
    }

    [MethodImpl(Driver.NotMeasured)]
    public static long ReceiveNumber() => long.Parse(ReceiveWord());
}
