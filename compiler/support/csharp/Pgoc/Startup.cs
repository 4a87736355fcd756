namespace Pgoc;

/// <summary>The way into a program, and the ways out.</summary>
static unsafe class Startup
{
    /// <summary>What the kernel left: the argument count, the arguments, a null, the environment and a null.</summary>
    static nint* processStack;

    public static int ExitCode;

    /// <summary>Null unless the program has subscribed to the event.</summary>
    public static delegate*<void> RaiseExit;
    public static delegate*<object, void> RaiseUnhandled;

    public static int Run(nint* stack)
    {
        processStack = stack;
        try
        {
            Intrinsics.CallMain(Intrinsics.MainTakesArguments() ? CommandLine(skip: 1) : null, ref ExitCode);
            Finish(ExitCode);
        }
        // A filter runs before any `finally` does, and CoreCLR runs none for an unhandled exception.
        catch (Exception exception) when (Unhandled(exception))
        {
        }
        return ExitCode;
    }

    /// <summary>Gives the exit code, which a handler of the event may change.</summary>
    public static int Finish(int exitCode)
    {
        var raise = RaiseExit;
        RaiseExit = null;
        ExitCode = exitCode;
        if (raise != null)
            raise();
        return ExitCode;
    }

    public static string[] CommandLine(int skip)
    {
        var arguments = new string[processStack[0] - skip];
        for (int i = 0; i < arguments.Length; i++)
            arguments[i] = Utf8.Read((byte*)processStack[1 + skip + i]);
        return arguments;
    }

    /// <summary><c>NAME=VALUE</c> entries, ended by a null.</summary>
    public static byte** Environment => (byte**)(processStack + processStack[0] + 2);

    /// <summary>How much of the stack is in use.</summary>
    public static nint StackDepth
    {
        get
        {
            nint here = 0;
            return (nint)processStack - (nint)(&here);
        }
    }

    // Calling ToString would bring that method of every class into every program.
    public static string Describe(Exception exception) =>
        TypeNames.Display(Intrinsics.DescriptorOf(exception)) + ": " + exception.Message
        + (exception.InnerException is Exception inner ? "\n ---> " + Describe(inner) : "");

    public static bool Unhandled(Exception exception)
    {
        if (RaiseUnhandled != null)
            RaiseUnhandled(exception);
        return Abort("Unhandled exception. " + Describe(exception));
    }

    public static bool Abort(string message)
    {
        byte[] text = Utf8.Terminated(message + "\n");
        Linux.WriteAll(Linux.StandardError, text.AsSpan(..^1));
        Runtime.Abort();
        return false;
    }
}
