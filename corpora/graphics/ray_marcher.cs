// Renders a scene composed of distance functions, timed whole. The targets are a few instructions of floating-point
// arithmetic on a struct, which each call must copy and an inlined body can keep in registers.

readonly record struct Vec(double X, double Y, double Z)
{
    public static Vec operator +(Vec a, Vec b) => new(a.X + b.X, a.Y + b.Y, a.Z + b.Z);
    public static Vec operator -(Vec a, Vec b) => new(a.X - b.X, a.Y - b.Y, a.Z - b.Z);
    public static Vec operator *(Vec v, double scale) => new(v.X * scale, v.Y * scale, v.Z * scale);

    public double Dot(Vec other) => X * other.X + Y * other.Y + Z * other.Z;
    public double Length => Math.Sqrt(Dot(this));
    public Vec Unit => this * (1 / Length);
}

/// <summary>The distance from a point to a surface; negative inside it.</summary>
delegate double Solid(Vec point);

/// <summary>How much light a surface reflects at a point, from 0 to 1. It has the signature of a Solid.</summary>
delegate double Texture(Vec point);

static class Solids
{
    public static Solid Floor() => p => p.Y;

    public static Solid Sphere(double radius) => p => p.Length - radius;

    public static Solid Ring(double radius, double thickness) =>
        p => new Vec(Math.Sqrt(p.X * p.X + p.Z * p.Z) - radius, p.Y, 0).Length - thickness;

    public static Solid At(this Solid solid, Vec centre) => p => solid(p - centre);

    public static Solid Without(this Solid solid, Solid hole) => p => Math.Max(solid(p), -hole(p));

    public static Solid Union(params Solid[] parts) => p =>
    {
        double nearest = double.MaxValue;
        foreach (Solid part in parts) nearest = Math.Min(nearest, part(p));
        return nearest;
    };
}

sealed class Renderer(Solid scene, Texture texture)
{
    const double Touching = 0.002, Horizon = 20, Ambient = 0.15;
    const int MaxSteps = 64;

    static readonly Vec Eye = new(0, 2, -5);
    static readonly Vec Sun = new Vec(-1, 2, -1).Unit;

    public void Render(int width, int height, Action<byte> emit)
    {
        for (int row = 0; row < height; row++)
        {
            for (int column = 0; column < width; column++)
            {
                var direction = new Vec((column - width / 2.0) / height, 0.25 - (double)row / height, 1);
                emit((byte)(255 * Brightness(direction.Unit)));
            }
        }
    }

    double Brightness(Vec direction)
    {
        if (March(Eye, direction) is not { } hit) return 1;
        Vec normal = NormalAt(hit);
        bool isShaded = March(hit + normal * (10 * Touching), Sun) is not null;
        double sunlight = isShaded ? 0 : Math.Max(normal.Dot(Sun), 0);
        return texture(hit) * (Ambient + (1 - Ambient) * sunlight);
    }

    // A step as long as the distance to the nearest surface cannot pass through anything.
    Vec? March(Vec origin, Vec direction)
    {
        double travelled = 0;
        for (int step = 0; step < MaxSteps && travelled < Horizon; step++)
        {
            Vec point = origin + direction * travelled;
            double clearance = scene(point);
            if (clearance < Touching) return point;
            travelled += clearance;
        }
        return null;
    }

    Vec NormalAt(Vec point)
    {
        return new Vec(Slope(new(Touching, 0, 0)), Slope(new(0, Touching, 0)), Slope(new(0, 0, Touching))).Unit;

        double Slope(Vec nudge) => scene(point + nudge) - scene(point - nudge);
    }
}

static class RayMarcher
{
    const int Width = 128, Height = 96;

    static void Main()
    {
        Solid scene = Solids.Union(
            Solids.Floor(),
            Solids.Sphere(1).Without(Solids.Sphere(0.7).At(new(0.4, 0.4, -0.6))).At(new(-1.2, 1, 0)),
            Solids.Ring(0.8, 0.25).At(new(1.4, 0.25, -0.5)),
            Solids.Sphere(0.4).At(new(1.4, 0.9, -0.5)));
        Texture chequeredFloor = p => p.Y > 0.01 ? 0.9 : ((int)(p.X + 100) + (int)(p.Z + 100)) % 2 == 0 ? 0.8 : 0.3;

        long checksum = 0;
        new Renderer(scene, chequeredFloor).Render(Width, Height, pixel => checksum = checksum * 31 + pixel);
        Console.WriteLine($"{Width}x{Height}, checksum {checksum}");
    }
}
