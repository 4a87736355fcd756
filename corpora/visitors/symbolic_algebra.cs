// Differentiates, simplifies and evaluates formulas. Each pass is a generic visitor, so every node costs two
// indirect calls: one on its own class, and one on the visitor's.
using BenchmarkDotNet.Attributes;

interface IVisitor<T>
{
    T Visit(Constant constant);
    T Visit(Variable variable);
    T Visit(Sum sum);
    T Visit(Product product);
    T Visit(Power power);
}

abstract record Formula
{
    public abstract T Accept<T>(IVisitor<T> visitor);
}

sealed record Constant(long Value) : Formula
{
    public override T Accept<T>(IVisitor<T> visitor) => visitor.Visit(this);
}

sealed record Variable(int Index) : Formula
{
    public override T Accept<T>(IVisitor<T> visitor) => visitor.Visit(this);
}

sealed record Sum(Formula Left, Formula Right) : Formula
{
    public override T Accept<T>(IVisitor<T> visitor) => visitor.Visit(this);
}

sealed record Product(Formula Left, Formula Right) : Formula
{
    public override T Accept<T>(IVisitor<T> visitor) => visitor.Visit(this);
}

sealed record Power(Formula Base, int Exponent) : Formula
{
    public override T Accept<T>(IVisitor<T> visitor) => visitor.Visit(this);
}

/// <summary>Copies a formula. A pass overrides the cases that it changes.</summary>
abstract class Rewriter : IVisitor<Formula>
{
    public virtual Formula Visit(Constant constant) => constant;
    public virtual Formula Visit(Variable variable) => variable;
    public virtual Formula Visit(Sum sum) => new Sum(sum.Left.Accept(this), sum.Right.Accept(this));
    public virtual Formula Visit(Product product) => new Product(product.Left.Accept(this), product.Right.Accept(this));
    public virtual Formula Visit(Power power) => power with { Base = power.Base.Accept(this) };
}

sealed class Substitution(Variable replaced, Formula replacement) : Rewriter
{
    public override Formula Visit(Variable variable) => variable == replaced ? replacement : variable;
}

sealed class Derivative(Variable by) : Rewriter
{
    public override Formula Visit(Constant constant) => new Constant(0);
    public override Formula Visit(Variable variable) => new Constant(variable == by ? 1 : 0);

    public override Formula Visit(Product product) => new Sum(
        new Product(product.Left.Accept(this), product.Right), new Product(product.Left, product.Right.Accept(this)));

    public override Formula Visit(Power power) => new Product(
        new Product(new Constant(power.Exponent), power with { Exponent = power.Exponent - 1 }), power.Base.Accept(this));
}

sealed class Simplifier : Rewriter
{
    public override Formula Visit(Sum sum) => (sum.Left.Accept(this), sum.Right.Accept(this)) switch
    {
        (Constant left, Constant right) => new Constant(left.Value + right.Value),
        (Constant(0), var right) => right,
        (var left, Constant(0)) => left,
        var (left, right) => left == right ? new Product(new Constant(2), left) : new Sum(left, right),
    };

    public override Formula Visit(Product product) => (product.Left.Accept(this), product.Right.Accept(this)) switch
    {
        (Constant left, Constant right) => new Constant(left.Value * right.Value),
        (Constant(0), _) or (_, Constant(0)) => new Constant(0),
        (Constant(1), var right) => right,
        (var left, Constant(1)) => left,
        var (left, right) => left == right ? new Power(left, 2) : new Product(left, right),
    };

    public override Formula Visit(Power power) => power.Exponent == 1 ? power.Base.Accept(this) : base.Visit(power);
}

sealed class Evaluator(long[] values) : IVisitor<long>
{
    public long Visit(Constant constant) => constant.Value;
    public long Visit(Variable variable) => values[variable.Index];
    public long Visit(Sum sum) => sum.Left.Accept(this) + sum.Right.Accept(this);
    public long Visit(Product product) => product.Left.Accept(this) * product.Right.Accept(this);

    public long Visit(Power power)
    {
        long factor = power.Base.Accept(this), result = 1;
        for (int i = 0; i < power.Exponent; i++) result *= factor;
        return result;
    }
}

public class SymbolicAlgebra
{
    static readonly Variable X = new(0), Y = new(1), Z = new(2);

    readonly List<Formula> _formulas = [];

    [GlobalSetup]
    public void Setup()
    {
        var random = new Random(11);
        for (int i = 0; i < 12; i++) _formulas.Add(Invent(depth: 5));

        Formula Invent(int depth) => (depth == 0 ? random.Next(2) : 2 + random.Next(5)) switch
        {
            0 => new Constant(random.Next(5)),
            1 => new Variable(random.Next(3)),
            2 or 3 => new Sum(Invent(depth - 1), Invent(depth - 1)),
            4 or 5 => new Product(Invent(depth - 1), Invent(depth - 1)),
            _ => new Power(Invent(depth - 1), random.Next(2, 4)),
        };
    }

    [Benchmark]
    public long Gradients()
    {
        long checksum = 0;
        foreach (Formula formula in _formulas)
        {
            Formula onPlane = formula.Accept(new Substitution(Z, new Sum(X, Y)));
            foreach (Variable variable in (Variable[])[X, Y])
            {
                Formula slope = onPlane.Accept(new Derivative(variable)).Accept(new Simplifier());
                for (long x = -1; x <= 1; x++) checksum = checksum * 31 + slope.Accept(new Evaluator([x, 3]));
            }
        }
        return checksum;
    }
}
