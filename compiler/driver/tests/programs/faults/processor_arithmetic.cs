// The library's portable code for these gives other results than CoreCLR does on x64.
using System.Numerics;
using System.Runtime.Intrinsics;

var view = Matrix4x4.CreateLookAt(new(1.1f, 2.3f, 3.7f), Vector3.Zero, Vector3.UnitY);
foreach (var matrix in new[] { Matrix4x4.CreateScale(2), view, view * Matrix4x4.CreatePerspective(1.3f, 0.7f, 0.1f, 90), default })
    Console.WriteLine($"{Matrix4x4.Invert(matrix, out var inverse)} {inverse}");

foreach (double number in new[] { -7.9, 2147483647.5, 2147483648, 1e30, -1e30, double.NaN })
{
    Console.Write($"{double.ConvertToIntegerNative<int>(number)} {double.ConvertToIntegerNative<long>(number)} ");
    Console.Write($"{float.ConvertToIntegerNative<int>((float)number)} {double.ConvertToInteger<int>(number)} ");
    Console.WriteLine(Vector128.ConvertToInt32Native(Vector128.Create((float)number)));
}
Console.WriteLine(double.ConvertToIntegerNative<uint>(4e9 + args.Length));
