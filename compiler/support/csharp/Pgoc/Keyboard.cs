using System.Text;

namespace Pgoc;

/// <summary>Single key presses from a terminal.</summary>
static unsafe class Keyboard
{
    const char Escape = '\e', Delete = '\x7f';

    public static bool HasKey => WithoutLineEditing(&HasBytes);

    public static ConsoleKeyInfo Read() => WithoutLineEditing(&ReadKey);

    static T WithoutLineEditing<T>(delegate*<T> action)
    {
        const int GetAttributes = 0x5401, SetAttributes = 0x5402, LocalFlags = 3, LinesAndEcho = 0x2 | 0x8;
        int* attributes = stackalloc int[16];
        Linux.Invoke(Linux.Call.IoControl, Linux.StandardInput, GetAttributes, (nint)attributes);
        int usual = attributes[LocalFlags];
        attributes[LocalFlags] &= ~LinesAndEcho;
        Linux.Invoke(Linux.Call.IoControl, Linux.StandardInput, SetAttributes, (nint)attributes);
        T result = action();
        attributes[LocalFlags] = usual;
        Linux.Invoke(Linux.Call.IoControl, Linux.StandardInput, SetAttributes, (nint)attributes);
        return result;
    }

    static bool HasBytes()
    {
        const int CountBytes = 0x541b;
        int count = 0;
        Linux.Invoke(Linux.Call.IoControl, Linux.StandardInput, CountBytes, (nint)(&count));
        return count > 0;
    }

    static char ReadCharacter()
    {
        byte* bytes = stackalloc byte[4];
        int length = 0;
        while (Linux.Invoke(Linux.Call.Read, Linux.StandardInput, (nint)(bytes + length), 1) == 1)
        {
            if (Rune.DecodeFromUtf8(new(bytes, ++length), out Rune rune, out _) != System.Buffers.OperationStatus.NeedMoreData)
                return (char)(rune.IsBmp ? rune : Rune.ReplacementChar).Value;
        }
        return '\0';
    }

    static ConsoleKeyInfo ReadKey()
    {
        char first = ReadCharacter();
        if (first != Escape || !HasBytes())
            return Describe(first, alt: false);
        char next = ReadCharacter();
        if (next is not ('[' or 'O') || !HasBytes())
            return Describe(next, alt: true);
        // A control sequence ends at its first letter or tilde.
        do
            next = ReadCharacter();
        while (next < '@' && HasBytes());
        ReadOnlySpan<ConsoleKey> keys =
            [0, ConsoleKey.UpArrow, ConsoleKey.DownArrow, ConsoleKey.RightArrow, ConsoleKey.LeftArrow, ConsoleKey.End, ConsoleKey.Home];
        return new('\0', keys["ABCDFH".IndexOf(next) + 1], shift: false, alt: false, control: false);
    }

    static ConsoleKeyInfo Describe(char typed, bool alt) => typed switch
    {
        '\n' or '\r' => new('\r', ConsoleKey.Enter, shift: false, alt, control: false),
        Delete => new(typed, ConsoleKey.Backspace, shift: false, alt, control: false),
        // The codes of these keys are those of their characters.
        '\t' or ' ' or Escape or (>= '0' and <= '9') => new(typed, (ConsoleKey)typed, shift: false, alt, control: false),
        >= '\x01' and <= '\x1a' => new(typed, ConsoleKey.A + typed - 1, shift: false, alt, control: true),
        _ when char.IsAsciiLetter(typed) => new(typed, (ConsoleKey)(typed & ~0x20), shift: typed <= 'Z', alt, control: false),
        _ => new(typed, ConsoleKey.None, shift: false, alt, control: false),
    };
}
