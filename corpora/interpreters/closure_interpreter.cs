// Compiles a small Lisp to a tree of closures and runs it. Every expression has the same delegate type, so each site
// has fourteen candidates, though any one script sends it only a few of them.
using BenchmarkDotNet.Attributes;

/// <summary>An atom, or a parenthesized list whose first atom is <paramref name="Head"/>.</summary>
public sealed record Syntax(string Head, Syntax[]? Operands = null)
{
    public static Syntax Parse(string source)
    {
        string spaced = source.Replace("(", " ( ").Replace(")", " ) ");
        return Read(new Queue<string>(spaced.Split([' ', '\r', '\n'], StringSplitOptions.RemoveEmptyEntries)));
    }

    static Syntax Read(Queue<string> tokens)
    {
        string token = tokens.Dequeue();
        if (token != "(") return new Syntax(token);

        string head = tokens.Dequeue();
        List<Syntax> operands = [];
        while (tokens.Peek() != ")") operands.Add(Read(tokens));
        tokens.Dequeue();
        return new Syntax(head, [.. operands]);
    }
}

public delegate long Code(long[] locals);

/// <summary>Compiles a function of one argument, <c>n</c>, which may call itself as <c>self</c>.</summary>
public sealed class Function
{
    readonly List<string> _variables = ["n"];
    readonly Code _body;

    public Function(string source) => _body = Compile(Syntax.Parse(source));

    public long Call(long argument)
    {
        var locals = new long[_variables.Count];
        locals[0] = argument;
        return _body(locals);
    }

    Code Compile(Syntax syntax) => syntax switch
    {
        (var atom, null) => char.IsAsciiDigit(atom[0]) ? Constant(long.Parse(atom)) : Load(SlotOf(atom)),
        ("set", [var variable, var value]) => Store(SlotOf(variable.Head), Compile(value)),
        ("if", [var test, var then, var otherwise]) => If(Compile(test), Compile(then), Compile(otherwise)),
        ("while", [var test, .. var body]) => While(Compile(test), Sequence(Array.ConvertAll(body, Compile))),
        ("do", var steps) => Sequence(Array.ConvertAll(steps, Compile)),
        ("self", [var argument]) => Recurse(Compile(argument)),
        (var symbol, [var left, var right]) => Binary(symbol, Compile(left), Compile(right)),
        _ => throw new FormatException($"wrong number of operands for {syntax.Head}"),
    };

    int SlotOf(string variable)
    {
        if (!_variables.Contains(variable)) _variables.Add(variable);
        return _variables.IndexOf(variable);
    }

    static Code Constant(long value) => _ => value;
    static Code Load(int slot) => locals => locals[slot];
    static Code Store(int slot, Code value) => locals => locals[slot] = value(locals);
    Code Recurse(Code argument) => locals => Call(argument(locals));

    static Code If(Code test, Code then, Code otherwise) => locals =>
        test(locals) != 0 ? then(locals) : otherwise(locals);

    static Code While(Code test, Code body) => locals =>
    {
        while (test(locals) != 0) body(locals);
        return 0;
    };

    static Code Sequence(Code[] steps) => locals =>
    {
        long last = 0;
        foreach (Code step in steps) last = step(locals);
        return last;
    };

    static Code Binary(string symbol, Code left, Code right) => symbol switch
    {
        "+" => locals => left(locals) + right(locals),
        "-" => locals => left(locals) - right(locals),
        "*" => locals => left(locals) * right(locals),
        "&" => locals => left(locals) & right(locals),
        ">>" => locals => left(locals) >> (int)right(locals),
        "<" => locals => left(locals) < right(locals) ? 1 : 0,
        "=" => locals => left(locals) == right(locals) ? 1 : 0,
        _ => throw new FormatException($"unknown operator {symbol}"),
    };
}

public class ClosureInterpreter
{
    readonly Function _fibonacci = new("(if (< n 2) n (+ (self (- n 1)) (self (- n 2))))");

    // The total length of the Collatz sequences that start at 1 to n.
    readonly Function _collatz = new("""
        (do (while (< 0 n)
              (set x n)
              (while (< 1 x)
                (set x (if (= (& x 1) 0) (>> x 1) (+ (* 3 x) 1)))
                (set steps (+ steps 1)))
              (set n (- n 1)))
            steps)
        """);

    [Benchmark]
    [Arguments(18)]
    public long Fibonacci(int n) => _fibonacci.Call(n);

    [Benchmark]
    [Arguments(150)]
    public long Collatz(int n) => _collatz.Call(n);
}
