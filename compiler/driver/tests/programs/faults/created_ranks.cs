// No `new` here makes an array of any of these types.
var grid = (int[,,,])Array.CreateInstance(typeof(int), [1, 2, 1, 2], [1000, 0, -2, 0]);
grid[1000, 1, -2, 1] = 7;
Console.WriteLine($"{grid} {grid.Cast<int>().Sum()}");

Array years = Array.CreateInstance(typeof(string), [2], [1999]);
years.SetValue("leap", 2000);
Console.WriteLine($"{years} {years is string[]} {years.GetValue(2000)} {Array.CreateInstance(typeof(string), [2], [0])}");

foreach (int rank in new[] { 1, 5, 32 })
    Console.WriteLine(Array.CreateInstance(typeof(short), Enumerable.Repeat(1, rank).ToArray()));
Console.WriteLine($"{Array.CreateInstance(typeof(Guid), 1L, 2, 3, 4, 5).Length} {Array.CreateInstance(typeof(char), 1, 2, 3)}");
