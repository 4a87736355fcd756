// An assembler and an emulator for a small register machine, timed whole. What runs depends on the embedded assembly
// text: a switch decodes each instruction, and the devices on the ports are behind an interface.
using System.Text;

const string Firmware = """
    ; Reads samples, sorts them by insertion, and reports the order and the greatest common divisors.
            set r7 160
            set r0 0
    read:   in r1 0
            store r1 r0
            addi r0 1
            blt r0 r7 read
            set r0 1
            set r6 0
    outer:  load r1 r0
            move r2 r0
    inner:  beq r2 r6 place
            move r3 r2
            addi r3 -1
            load r4 r3
            blt r4 r1 place
            store r4 r2
            move r2 r3
            jump inner
    place:  store r1 r2
            addi r0 1
            blt r0 r7 outer
            set r0 0
            set r5 0
    report: load r1 r0
            out r1 1
            set r2 5040
            call gcd
            add r5 r1
            addi r0 1
            blt r0 r7 report
            out r5 2
            halt
    gcd:    beq r2 r6 done
            rem r1 r2
            xor r1 r2
            xor r2 r1
            xor r1 r2
            jump gcd
    done:   ret
    """;

Instruction[] code = Assembler.Assemble(Firmware);
var crc = new CrcUnit();
var printer = new Printer();
var machine = new Machine([new Sampler(new Random(77)), crc, printer]);
long steps = 0;
for (int run = 0; run < 110; run++) steps += machine.Run(code);
Console.WriteLine($"{steps} steps, {printer.Read()} characters, checksum {crc.Read():x8}");

enum Op : byte { Set, Move, Add, Addi, Sub, Mul, Rem, Xor, Load, Store, Jump, Beq, Blt, Call, Ret, In, Out, Halt }

readonly record struct Instruction(Op Op, int A, int B, int C);

static class Assembler
{
    public static Instruction[] Assemble(string source)
    {
        var labels = new Dictionary<string, int>();
        var statements = new List<string[]>();
        foreach (string line in source.Split('\n'))
        {
            string[] words = line.Split(';')[0].Split(' ', StringSplitOptions.RemoveEmptyEntries);
            if (words.Length > 0 && words[0].EndsWith(':'))
            {
                labels.Add(words[0].TrimEnd(':'), statements.Count);
                words = words[1..];
            }
            if (words.Length > 0) statements.Add(words);
        }

        int Operand(string[] words, int index)
        {
            if (index >= words.Length) return 0;
            string word = words[index];
            if (labels.TryGetValue(word, out int address)) return address;
            if (int.TryParse(word.AsSpan(word[0] == 'r' ? 1 : 0), out int number)) return number;
            throw new FormatException($"Unknown operand '{word}' of {words[0]}");
        }

        return [.. statements.Select(words => new Instruction(
            Enum.Parse<Op>(words[0], ignoreCase: true), Operand(words, 1), Operand(words, 2), Operand(words, 3)))];
    }
}

interface IDevice
{
    int Read();
    void Write(int value);
}

sealed class Sampler(Random noise) : IDevice
{
    int _range = 30_000;
    public int Read() => noise.Next(1, _range);
    public void Write(int value) => _range = value;
}

sealed class CrcUnit : IDevice
{
    uint _state = uint.MaxValue;
    public int Read() => (int)~_state;

    public void Write(int value)
    {
        _state ^= (uint)value;
        for (int bit = 0; bit < 32; bit++) _state = (_state & 1) != 0 ? (_state >> 1) ^ 0xEDB88320 : _state >> 1;
    }
}

sealed class Printer : IDevice
{
    readonly StringBuilder _paper = new();
    public int Read() => _paper.Length;
    public void Write(int value) => _paper.Append(value).Append('\n');
}

sealed class Machine(IDevice[] ports)
{
    const int StepLimit = 1_000_000;
    readonly int[] _registers = new int[8], _memory = new int[1024];
    readonly Stack<int> _returns = new();

    public int Run(Instruction[] code)
    {
        int[] r = _registers;
        int pc = 0;
        for (int step = 1; step <= StepLimit; step++)
        {
            var (op, a, b, c) = code[pc++];
            switch (op)
            {
                case Op.Set: r[a] = b; break;
                case Op.Move: r[a] = r[b]; break;
                case Op.Add: r[a] += r[b]; break;
                case Op.Addi: r[a] += b; break;
                case Op.Sub: r[a] -= r[b]; break;
                case Op.Mul: r[a] *= r[b]; break;
                case Op.Rem: r[a] %= r[b]; break;
                case Op.Xor: r[a] ^= r[b]; break;
                case Op.Load: r[a] = Cell(r[b]); break;
                case Op.Store: Cell(r[b]) = r[a]; break;
                case Op.Jump: pc = a; break;
                case Op.Beq: if (r[a] == r[b]) pc = c; break;
                case Op.Blt: if (r[a] < r[b]) pc = c; break;
                case Op.Call: _returns.Push(pc); pc = a; break;
                case Op.Ret: pc = _returns.Pop(); break;
                case Op.In: r[a] = ports[b].Read(); break;
                case Op.Out: ports[b].Write(r[a]); break;
                case Op.Halt: return step;
                default: throw new InvalidOperationException($"Bad instruction at {pc - 1}");
            }
        }
        throw new TimeoutException("The firmware did not halt");
    }

    ref int Cell(int address)
    {
        if ((uint)address >= _memory.Length) throw new InvalidOperationException($"Bus error at {address}");
        return ref _memory[address];
    }
}
