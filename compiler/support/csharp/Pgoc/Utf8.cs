using System.Text;

namespace Pgoc;

/// <summary>Text as the kernel and the image hold it: UTF-8, ended by a zero.</summary>
static unsafe class Utf8
{
    public static string Read(byte* text) => Encoding.UTF8.GetString(MemoryMarshal.CreateReadOnlySpanFromNullTerminated(text));

    public static byte[] Terminated(string text) => Encoding.UTF8.GetBytes(text + "\0");
}
