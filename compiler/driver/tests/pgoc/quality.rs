//! What the optimizer and the code generator do for plain code. `il_optimizations` checks that it stays right.

use crate::program::{Binary, Program, stdout, text};

const SOURCE: &str = "using System.Runtime.CompilerServices;
    class Shape { public virtual int Sides() => 0; }
    class Square : Shape { public override int Sides() => 4; }
    static class Program
    {
        static readonly Shape Fixed = new Square();
        static readonly int Scale = 1000;
        [MethodImpl(8)] static int Known() => Fixed.Sides() * Scale;
        [MethodImpl(8)] static int Element(int[] all, int at) => all[at];
        [MethodImpl(8)] static int Choose(int a, int b) => (a < b ? a + 7 : b) * 3;
        [MethodImpl(8)] static void Put(Shape[] all, Shape one) => all[0] = one;
        [MethodImpl(8)] static int Sum(int[] all) { int sum = 0; foreach (int each in all) sum += each; return sum; }
        static void Main()
        {
            Put(new Shape[1], new Shape());
            Console.WriteLine(Known() + Element([1], 0) + Choose(1, 2) + Sum([1, 2]));
        }
    }";

#[test]
fn plain_code_comes_out_lean() {
    let program = Program::from_text(SOURCE);
    let [usual, plain] =
        ["profile=none", "profile=none rotate_loops=false conditional_moves=false"].map(|it| program.build(it));
    assert_eq!(usual.output(), stdout(&mut program.on_coreclr()));
    let has = |binary: &Binary, method: &str, code: &str| binary.listing(&format!("Program:{method}(")).contains(code);

    assert!(has(&usual, "Known", "0xFA0") && !has(&usual, "Known", "call"), "{}", usual.listing("Program:Known"));
    assert!(!has(&usual, "Element", "rbp") && has(&usual, "Element", "jmp     Pgoc.Helpers:ThrowIndexOutOfRange"));
    assert!(!has(&usual, "Put", "CheckArrayStore"));
    assert_eq!([&usual, &plain].map(|binary| has(binary, "Choose", "cmov")), [true, false]);
    let tests = |binary: &Binary| {
        binary.listing("Program:Sum(").lines().filter(|line| line.starts_with("    j") && !line.contains("jmp")).count()
    };
    assert_eq!([&usual, &plain].map(tests), [2, 1]);
}

#[test]
fn a_hardware_intrinsic_that_is_called_regardless_names_itself() {
    let program =
        Program::from_text("Console.WriteLine(System.Runtime.Intrinsics.X86.Popcnt.PopCount((uint)args.Length));");
    let output = program.build("").command().output().unwrap();
    assert!(output.status.code() == Some(2) && text(&output.stderr).contains("hardware intrinsic"), "{output:?}");
}
