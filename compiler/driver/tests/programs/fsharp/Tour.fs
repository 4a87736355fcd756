// F# on FSharp.Core: collections, structural equality, closures, exceptions, formats and tail calls.
module Tour

open System
open System.Collections.Generic

let say (label: string) (value: obj) = Console.WriteLine("{0}: {1}", label, value)
let join (items: seq<'T>) = items |> Seq.map string |> String.concat " "

type Expr =
    | Number of int
    | Variable of string
    | Add of Expr * Expr
    | Let of name: string * value: Expr * body: Expr

type Suit = Clubs | Hearts | Spades
type Card = { Rank: int; Suit: Suit }
[<Struct>] type Point = { X: float; Y: float }
[<Struct>] type Wide = { A: int64; B: int64; C: int64; D: int64; E: int64; F: int64; G: int64 }
[<Measure>] type metre
exception Unbound of string

let rec evaluate scope = function
    | Number n -> n
    | Variable name -> Map.tryFind name scope |> Option.defaultWith (fun () -> raise (Unbound name))
    | Add(left, right) -> evaluate scope left + evaluate scope right
    | Let(name, value, body) -> evaluate (Map.add name (evaluate scope value) scope) body

let (|Even|Odd|) n = if n % 2 = 0 then Even else Odd

type MaybeBuilder() =
    member _.Bind(value, rest) = Option.bind rest value
    member _.Return value = Some value

let collections () =
    let squares = [ for i in 1..12 -> i * i ]
    say "list" (squares |> List.filter (function Even -> true | Odd -> false) |> List.rev |> join)
    say "fold" (List.foldBack (fun x total -> x - total) squares 0, List.sum squares, List.averageBy float squares)
    say "groups" (squares |> List.groupBy (fun x -> x % 5) |> List.map (fun (key, xs) -> key, xs.Length) |> join)
    say "sorted" (List.sortBy (fun (s: string) -> s.Length, s) [ "pear"; "fig"; "apple"; "date" ] |> join)
    let fibonacci = Seq.unfold (fun (a, b) -> Some(a, (b, a + b))) (0I, 1I)
    say "seq" (fibonacci |> Seq.skip 90 |> Seq.pairwise |> Seq.take 2 |> join)
    let rec walk n = seq {
        if n > 0 then
            yield! walk (n - 1)
            yield n
            yield! walk (n - 2) }
    say "nested" (walk 5 |> Seq.distinct |> Seq.windowed 2 |> Seq.map Array.sum |> join)
    let counts = "the quick brown fox jumps" |> Seq.countBy id |> Map.ofSeq
    say "map" (counts |> Map.filter (fun _ n -> n > 1) |> Map.toList |> join)
    say "set" ((set [ 1..3..30 ] - set [ 2..2..30 ]) + Set.singleton 0 |> join)
    let grid = Array2D.init 3 4 (fun row column -> row * column)
    say "arrays" (join grid[2, *], Array.sortDescending [| 2.5; -1.0; 9.0 |] |> join, join squares[2..4])
    say "dict" ((dict [ 1, "one"; 2, "two" ])[2], string [ 1; 2; 3; 4 ], string (Some 3))

let structure () =
    let hand = [ { Rank = 9; Suit = Spades }; { Rank = 2; Suit = Hearts }; { Rank = 9; Suit = Clubs } ]
    say "records" (List.sort hand |> List.map (fun card -> card.Rank, card.Suit.IsClubs) |> join)
    say "equal" (hand = List.map id hand, { hand.Head with Rank = 1 } < hand.Head, Add(Number 1, Number 2) = Number 3)
    say "compare" (compare (1, "b") (1, "a"), compare [| 1; 2 |] [| 1; 3 |], compare (Some Hearts) None, nan = nan)
    say "hash" (hash hand = hash (List.map id hand), hash (1, 2L), HashSet(hand @ hand, HashIdentity.Structural).Count)
    say "structs" ({ X = 1.0; Y = 2.0 } = { X = 1.0; Y = 2.0 }, {| Name = "n"; Size = 3.0<metre> |}.Size, struct (1, 'c'))

let closures () =
    let counter () =
        let count = ref 0
        fun step -> count.Value <- count.Value + step; count.Value
    say "closures" (List.map (counter () >> (*) 10) [ 1; 2; 3 ] |> join)
    let late = lazy (say "lazy" "forced"; 7)
    say "lazy" (late.Value + late.Value)
    say "builder" (MaybeBuilder() { let! a = Some 4 in let! b = List.tryHead [ 5 ] in return a * b })
    let changed = Event<int>()
    changed.Publish |> Event.filter (fun n -> n > 1) |> Event.add (say "event")
    List.iter changed.Trigger [ 1; 2 ]
    say "text" (String.replicate 2 "ab" |> String.map Char.ToUpper, int "0x1F", float "2.5" ** 2.0, pown 2L 40)

let exceptions () =
    let attempt name action =
        try
            use _guard = { new IDisposable with member _.Dispose() = say name "disposed" }
            say name (action ())
        with
        | Unbound variable -> say name ("unbound " + variable)
        | Failure message -> say name message
        | error -> say name (error.GetType().Name + ": " + error.Message)
    attempt "let" (fun () -> evaluate Map.empty (Let("x", Number 2, Add(Variable "x", Variable "x"))))
    attempt "unbound" (fun () -> evaluate Map.empty (Variable "y"))
    attempt "failwith" (fun () -> failwith "no")
    attempt "head" (fun () -> List.head (List.tail [ 1 ]))
    attempt "key" (fun () -> Map.find 3 (Map [ 1, 2 ]))
    attempt "zip" (fun () -> (List.zip [ 1 ] [ 1; 2 ]).Length)
    attempt "checked" (fun () -> List.reduce Checked.(+) [ Int32.MaxValue; 1 ])

// Each of these goes far deeper than the stack would allow.
let rec isEven n = if n = 0 then true else isOdd (n - 1)
and isOdd n = if n = 0 then false else isEven (n - 1)

let rec few n (total: float) = if n = 0 then total else many (n - 1) 1L 2L 3L 4L 5L 6L 7L 8L { X = total; Y = 0.5 }
and many n a b c d e f g h (point: Point) = few n (point.X + point.Y + float (a + b + c + d + e + f + g + h))

let rec ping n total = if n = 0 then { A = total; B = 2L; C = 3L; D = 4L; E = 5L; F = 6L; G = total } else pong (n - 1) total
and pong n total = ping n (total + int64 n)

let rec sumTo n (next: int64 -> 'T) : 'T = if n = 0L then next 0L else sumTo (n - 1L) (fun total -> next (total + n))

let rec countDown n (next: unit -> unit) = if n = 0 then next () else countDown (n - 1) (fun () -> next ())

[<AbstractClass>]
type Player() =
    abstract Hit: int * Player -> string

let player name = { new Player() with member this.Hit(n, other) = if n = 0 then name else other.Hit(n - 1, this) }

let tailCalls () =
    say "mutual" (isEven 5_000_001)
    say "stack arguments" (few 3_000_000 0.0)
    say "large result" (ping 3_000_000 0L).G
    say "continuations" (sumTo 1_000_000L id, sumTo 1_000_000L string)
    countDown 1_000_000 (fun () -> say "unit" "done")
    say "virtual" ((player "first").Hit(3_000_001, player "second"))
    let steps: (int -> int -> int)[] = Array.zeroCreate 2
    steps[0] <- fun n total -> if n = 0 then total else steps[1] (n - 1) (total + 1)
    steps[1] <- fun n total -> steps[0] n (total ^^^ n)
    say "curried" (steps[0] 2_000_000 0)

let formats () =
    printfn "plain, 100%%"
    printfn "%d %5i|%-5u|%05x %X %o %B %+d" -1 2L 3u 255 255uy 8s 5 7y
    printfn "%f %.2f %8.3e %g %M %c %b %s %O" 1.5 2.345f 1234.5 1e21 1.10m 'c' true "text" (Version(1, 2))
    printfn "%*d|%-*.*f|" 4 1 8 2 Math.PI
    let label = sprintf "%s=%d"
    let sized = label "size"
    let ratio = 2.0 / 3.0
    printf $"{sized 1} {sized 2} %.3f{ratio} {ratio:P1} {ratio,8:F2}\n"
    List.iteri (printfn "%d:%s") [ "a"; "b" ]
    let text = Text.StringBuilder()
    Printf.bprintf text "%t-%03d" (fun text -> text.Append 't' |> ignore) 7
    Printf.ksprintf (fun line -> fun suffix -> say line suffix) "%O" text "after"
    try failwithf "code %d" 42 with Failure message -> say "failwithf" message

let primes = [ 2; 3; 5 ] |> List.map ((+) 0)

[<EntryPoint>]
let main _ =
    say "module value" (join primes)
    collections ()
    structure ()
    closures ()
    exceptions ()
    formats ()
    tailCalls ()
    0
