// Main makes one call that is always inlined, one that is worth inlining, and one that is not.
static class Calls
{
    static int a, b, c;

    static int Main(string[] args) => Twice(Scale(args.Length, 3)) + Mix(args.Length) - 2000;

    static int Twice(int x) => x * 2;

    static int Scale(int x, int k) => k == 0 ? 0 : Twice(x) * k + 1000;

    static int Mix(int x) => a * b + c * a - b * x;
}
