// Loads a library's catalogue with System.Xml.Linq, regroups it by author and writes it out again. XmlReader and
// XmlWriter are deep class hierarchies, of which a run uses few classes.
using System.Xml.Linq;
using BenchmarkDotNet.Attributes;

public class CatalogueTransform
{
    string _catalogue;

    [GlobalSetup]
    public void Setup()
    {
        var random = new Random(29);
        IEnumerable<string> books = Enumerable.Range(0, 120).Select(id => $"""
            <book id="{id}" year="{random.Next(1950, 2025)}">
              <title>Tides &amp; Currents, volume {random.Next(40)}</title>
              <author>Author {random.Next(25)}</author>
              <!-- shelf {id % 7} -->
              <copies lent="{random.Next(3)}">{random.Next(2, 6)}</copies>
            </book>
            """);
        _catalogue = $"<catalogue>{string.Concat(books)}</catalogue>";
    }

    [Benchmark]
    public long Regroup()
    {
        var authors = new XElement("authors",
            from book in XDocument.Parse(_catalogue).Descendants("book")
            let copies = book.Element("copies")
            where (int)copies > (int)copies.Attribute("lent")
            orderby (int)book.Attribute("year")
            group book by (string)book.Element("author") into works
            select new XElement("author", new XAttribute("name", works.Key), works.Elements("title")));

        long checksum = 0;
        foreach (char letter in authors.ToString()) checksum = checksum * 31 + letter;
        return checksum;
    }
}
