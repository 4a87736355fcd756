int total = 0;
for (int i = 0; i < 1000; i++)
    total += Apply(x => x * 2, i);
Console.WriteLine(total);
return 3;

static int Apply(Func<int, int> f, int x) => f(x);
