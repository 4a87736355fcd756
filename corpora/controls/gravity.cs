// A control with no indirect calls: floating-point structs and small methods, in a leapfrog simulation of gravity.
using BenchmarkDotNet.Attributes;

public class Gravity
{
    const int Bodies = 24, Steps = 40;
    const double TimeStep = 0.01, Softening = 0.05;

    readonly record struct Vector(double X, double Y, double Z)
    {
        public double LengthSquared => X * X + Y * Y + Z * Z;

        public static Vector operator +(Vector a, Vector b) => new(a.X + b.X, a.Y + b.Y, a.Z + b.Z);
        public static Vector operator -(Vector a, Vector b) => new(a.X - b.X, a.Y - b.Y, a.Z - b.Z);
        public static Vector operator *(Vector a, double scale) => new(a.X * scale, a.Y * scale, a.Z * scale);
    }

    record struct Body(Vector Position, Vector Velocity, double Mass);

    readonly Body[] _bodies = new Body[Bodies];

    [Benchmark]
    public long Simulate()
    {
        for (int i = 0; i < Bodies; i++) _bodies[i] = new Body(new(i % 3, i / 3 % 4, i / 12), default, 1 + i % 5);
        for (int step = 0; step < Steps; step++)
        {
            for (int i = 0; i < Bodies; i++)
                for (int j = 0; j < i; j++) Attract(ref _bodies[i], ref _bodies[j]);
            foreach (ref Body body in _bodies.AsSpan()) body.Position += body.Velocity * TimeStep;
        }

        double energy = 0;
        foreach (Body body in _bodies) energy += body.Mass * body.Velocity.LengthSquared / 2;
        return (long)(energy * 1e6);
    }

    static void Attract(ref Body first, ref Body second)
    {
        Vector apart = second.Position - first.Position;
        double squared = apart.LengthSquared + Softening;
        Vector pull = apart * (TimeStep / (squared * Math.Sqrt(squared)));
        first.Velocity += pull * second.Mass;
        second.Velocity -= pull * first.Mass;
    }
}
