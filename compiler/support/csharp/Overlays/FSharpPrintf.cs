// F#'s `printf` family. FSharp.Core builds the curried function for a format by reflection. Here the function collects
// its arguments, and hands them to the code that FSharp.Core has for interpolated strings.

namespace Pgoc.FSharp;

[Overlay(Names.Core + "PrintfModule", Names.Assembly)]
static class PrintfModuleOverlay
{
    public static T gprintf<TEnvironment, TState, TResidue, TResult, T>(
        Function<int, TEnvironment> makeEnvironment, Format<T, TState, TResidue, TResult> format)
    {
        var printer = new Printer<TEnvironment, TState, TResidue, TResult>(makeEnvironment, format.Value, format.CaptureTypes);
        return Currying.Continue<T, TResult>(printer, format.Captures ?? []);
    }

    public static T PrintFormatToStringThen<T>(Format<T, Unit, string, string> format) => gprintf(new StringEnvironments(), format);
}

static class Currying
{
    /// <summary>The result if <typeparamref name="T"/> is its type, or else a function that takes the next argument.</summary>
    public static T Continue<T, TResult>(Function<object?[], TResult> finish, object?[] arguments)
    {
        if (typeof(T) == typeof(TResult))
            return (T)(object)finish.Invoke(arguments)!;
        object collector = Intrinsics.AllocateOver<Collector<object, object, TResult>, T>();
        ((ICollector<TResult>)collector).Hold(finish, arguments);
        return (T)collector;
    }
}

interface ICollector<TResult>
{
    void Hold(Function<object?[], TResult> finish, object?[] arguments);
}

sealed class Collector<TArgument, TRest, TResult> : Function<TArgument, TRest>, ICollector<TResult>
{
    Function<object?[], TResult> finish;
    object?[] arguments;

    public void Hold(Function<object?[], TResult> finish, object?[] arguments) => (this.finish, this.arguments) = (finish, arguments);

    public override TRest Invoke(TArgument argument) => Currying.Continue<TRest, TResult>(finish, [.. arguments, argument]);
}

sealed class Printer<TEnvironment, TState, TResidue, TResult>(Function<int, TEnvironment> makeEnvironment, string format, Type[]? types)
    : Function<object?[], TResult>
{
    public override TResult Invoke(object?[] arguments)
    {
        var parser = ParsedFormats.Get(format);
        Step[] steps = parser.GetStepsForCapturedFormat();
        var environment = (Environment<TState, TResidue, TResult>)(object)makeEnvironment.Invoke(parser.BlockCount)!;
        return environment.RunSteps(arguments, types ?? new Type[arguments.Length], steps);
    }
}

sealed class StringEnvironments : Function<int, Environment<Unit, string, string>>
{
    public override Environment<Unit, string, string> Invoke(int blockCount) => PrintfImplOverlay.StringPrintfEnv(blockCount);
}

static class ParsedFormats
{
    static readonly Dictionary<string, Parser<Unit, Unit, Unit, Unit>> known = [];

    public static Parser<Unit, Unit, Unit, Unit> Get(string format) =>
        known.TryGetValue(format, out var parser) ? parser : known[format] = new(format);
}

[Overlay(Names.Core + "PrintfImpl", Names.Assembly)]
static class PrintfImplOverlay
{
    public static extern Environment<Unit, string, string> StringPrintfEnv(int blockCount);

    public static System.Reflection.MethodInfo mi_GenericToString
    {
        get
        {
            Runtime.Trap("F#'s `%A`, which is also the ToString of records and unions, needs reflection");
            return null!;
        }
    }
}

// It only looks up the method for `%A`.
[Overlay("<StartupCode$FSharp-Core>.$Printf", Names.Assembly)]
static class PrintfStartupOverlay
{
    static PrintfStartupOverlay() { }
}

[Overlay(Names.Core + "Unit", Names.Assembly)]
abstract class Unit;

[Overlay(Names.Core + "FSharpFunc`2", Names.Assembly)]
abstract class Function<T, TResult>
{
    public extern Function();
    public abstract TResult Invoke(T argument);
}

[Overlay(Names.Core + "PrintfFormat`4", Names.Assembly)]
abstract class Format<T, TState, TResidue, TResult>
{
    public extern string Value { get; }
    public extern object?[]? Captures { get; }
    public extern Type[]? CaptureTypes { get; }
}

[Overlay(Names.Core + "PrintfImpl+FormatParser`4", Names.Assembly)]
sealed class Parser<T, TState, TResidue, TResult>
{
    public extern Parser(string format);
    public extern int BlockCount { get; }
    public extern Step[] GetStepsForCapturedFormat();
}

[Overlay(Names.Core + "PrintfImpl+PrintfEnv`3", Names.Assembly)]
abstract class Environment<TState, TResidue, TResult>
{
    public extern TResult RunSteps(object?[] arguments, Type[] types, Step[] steps);
}

[Overlay(Names.Core + "PrintfImpl+Step", Names.Assembly)]
abstract class Step;

static class Names
{
    public const string Assembly = "FSharp.Core", Core = "Microsoft.FSharp.Core.";
}
