namespace Company.Text
{
    internal static class Words
    {
        public static int WordCount(this string text) => text.Split(' ').Length;
    }
}
