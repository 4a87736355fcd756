using System.Text;

namespace Pgoc;

/// <summary>The console is three streams of UTF-8. Colours and clearing do nothing, as when output is redirected.</summary>
[Overlay("System.ConsolePal", "System.Console")]
static class ConsolePalOverlay
{
    const int ReadBufferSize = 4096;

    public static Stream OpenStandardInput() => new ConsoleStream(Linux.StandardInput);
    public static Stream OpenStandardOutput() => new ConsoleStream(Linux.StandardOutput);
    public static Stream OpenStandardError() => new ConsoleStream(Linux.StandardError);
    public static Encoding GetConsoleEncoding() => Encoding.Default;

    public static TextReader GetOrCreateReader() =>
        new StreamReader(OpenStandardInput(), Console.InputEncoding, detectEncodingFromByteOrderMarks: false, ReadBufferSize, leaveOpen: true);

    public static bool IsInputRedirectedCore() => !Linux.IsTerminal(Linux.StandardInput);
    public static bool IsOutputRedirectedCore() => !Linux.IsTerminal(Linux.StandardOutput);
    public static bool IsErrorRedirectedCore() => !Linux.IsTerminal(Linux.StandardError);

    public static unsafe void GetWindowSize(out int width, out int height)
    {
        const int GetSize = 0x5413;
        ushort* size = stackalloc ushort[] { 24, 80, 0, 0 };
        Linux.Invoke(Linux.Call.IoControl, Linux.StandardOutput, GetSize, (nint)size);
        (height, width) = (size[0], size[1]);
    }

    public static bool KeyAvailable => Keyboard.HasKey;

    public static ConsoleKeyInfo ReadKey(bool intercept)
    {
        if (Console.IsInputRedirected)
            throw new InvalidOperationException(ConsoleMessages.InvalidOperation_ConsoleReadKeyOnFile);
        ConsoleKeyInfo key = Keyboard.Read();
        if (!intercept && key.KeyChar != '\0')
            Console.Write(key.KeyChar);
        return key;
    }

    public static void EnsureConsoleInitialized() { }
    public static void RefreshColors(ref ConsoleColor tracked, ConsoleColor value) => tracked = value;
    public static void WriteResetColorString() { }
    public static void Clear() { }
}

[Overlay("System.IO.TextWriter")]
abstract class TextWriterOverlay
{
    public static TextWriter Synchronized(TextWriter writer)
    {
        ArgumentNullException.ThrowIfNull(writer);
        return writer;
    }
}

[Overlay("System.SR", "System.Console")]
static class ConsoleMessages
{
    public static extern string InvalidOperation_ConsoleReadKeyOnFile { get; }
}
