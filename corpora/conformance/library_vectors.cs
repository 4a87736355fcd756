// Vector types, whose operations pgoc runs in software.
using System.Numerics;
using System.Runtime.Intrinsics;

var a = new Vector3(1, 2, 3);
var b = new Vector3(-4, 0.5f, 8);
Console.WriteLine($"{a + b} {Vector3.Dot(a, b)} {Vector3.Cross(a, b)} {Vector3.Normalize(new(3, 0, 4))} {Vector3.Min(a, b)}");
Console.WriteLine($"{new Vector2(3, 4).Length()} {Vector4.One * 2.5f} {Vector2.Lerp(Vector2.Zero, new(8, 4), 0.25f)} {a == b}");
Matrix4x4 transform = Matrix4x4.CreateScale(2) * Matrix4x4.CreateTranslation(1, 2, 3);
Console.WriteLine($"{Vector3.Transform(a, transform)} {transform.GetDeterminant()} {Matrix4x4.Invert(transform, out var inverse)} {inverse.M11} {inverse.M43}");
Console.WriteLine($"{Quaternion.Identity * new Quaternion(0, 1, 0, 0)} {Matrix3x2.CreateScale(3).M22} {new Complex(1, 2) * new Complex(3, -1)}");

Vector128<int> lanes = Vector128.Create(1, -2, 3, -4);
Console.WriteLine($"{Vector128.Abs(lanes) * lanes} {Vector128.Sum(lanes)} {lanes.ExtractMostSignificantBits()} {lanes << 4} {lanes.AsByte()[4]}");
Console.WriteLine($"{Vector128.Shuffle(lanes, Vector128.Create(3, 2, 1, 0))} {Vector128.ConvertToSingle(lanes) / 4} {Vector128.Widen(lanes).Upper}");
Console.WriteLine($"{Vector128.ConditionalSelect(Vector128.GreaterThan(lanes, Vector128<int>.Zero), lanes, Vector128<int>.AllBitsSet)} {Vector128<short>.Indices}");
Vector256<double> wide = Vector256.Create(1.0, 4, 9, 16);
Console.WriteLine($"{Vector256.Sqrt(wide)} {wide.GetUpper()} {Vector256.Dot(wide, wide)} {Vector512.Create(2L).GetElement(7)} {Vector64.Create((byte)3) + Vector64<byte>.One}");

// The width of Vector<T> depends on the machine, and the sum does not.
int[] numbers = [.. Enumerable.Range(1, 103)];
Vector<int> partial = Vector<int>.Zero;
int next = 0;
for (; next + Vector<int>.Count <= numbers.Length; next += Vector<int>.Count)
    partial += new Vector<int>(numbers, next) * new Vector<int>(3);
Console.WriteLine(Vector.Sum(partial) + 3 * numbers[next..].Sum());
Console.WriteLine($"{(Half)1.5 * (Half)3} {Int128.MaxValue / 7} {UInt128.Parse("18446744073709551616") >> 3} {BitOperations.Crc32C(0, 12345u)}");
