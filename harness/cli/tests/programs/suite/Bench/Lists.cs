namespace Company.Bench;

public class Lists : Container<List<int>>;
