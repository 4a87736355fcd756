using System.Runtime.CompilerServices;

namespace Shapes;

public record Room(int Width, int Depth)
{
    public static string Unit { get; private set; }

    public int Area => Width * Depth;

    [ModuleInitializer]
    internal static void ChooseUnit() => Unit = "square metres";
}
