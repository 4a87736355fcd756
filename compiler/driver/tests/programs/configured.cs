// Prints what a program learns from its runtimeconfig.json, its folder and its machine.

using System.Runtime;

foreach (string name in new[] { "Shop.On", "Shop.Off", "Shop.Text", "Shop.Number", "Shop.Absent" })
    Console.WriteLine($"{name}: {AppContext.TryGetSwitch(name, out bool isOn)} {isOn} [{AppContext.GetData(name)}]");

AppContext.SetSwitch("Shop.On", false);
AppContext.SetData("Shop.Text", null);
Console.WriteLine($"{AppContext.TryGetSwitch("Shop.On", out bool now)} {now} [{AppDomain.CurrentDomain.GetData("Shop.Text")}]");

// The class library reads these switches itself.
Console.WriteLine($"{GCSettings.LatencyMode} {System.Text.Encoding.GetEncoding("utf-7").WebName}");

Console.WriteLine(File.ReadAllText(AppContext.BaseDirectory + "prices.txt"));
Console.WriteLine(Environment.ProcessorCount);
