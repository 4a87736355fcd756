// Infers the types of a small functional language, timed whole. F# closures are classes, so its higher-order
// functions, its maps' comparers and its computation expression all make virtual calls.
module TypeInference

type Term =
    | Literal of int
    | Name of string
    | Lambda of string * Term
    | Apply of Term * Term
    | Let of string * Term * Term

type Type =
    | Unknown of int
    | Known of string * Type list

type Scheme = { Quantified: Set<int>; Body: Type }
type State = { Next: int; Solved: Map<int, Type> }
type Inference<'T> = State -> Result<'T * State, string>

type InferenceBuilder() =
    member _.Return value : Inference<'T> = fun state -> Ok(value, state)
    member _.ReturnFrom(step: Inference<'T>) = step

    member _.Bind(step: Inference<'T>, rest: 'T -> Inference<'U>) : Inference<'U> =
        fun state -> step state |> Result.bind (fun (value, next) -> rest value next)

let inference = InferenceBuilder()
let integer = Known("int", [])
let listOf item = Known("list", [ item ])
let (^->) argument result = Known("fun", [ argument; result ])
let fresh: Inference<Type> = fun state -> Ok(Unknown state.Next, { state with Next = state.Next + 1 })

let rec replace lookup = function
    | Unknown id as unknown -> lookup id |> Option.defaultValue unknown
    | Known(name, parts) -> Known(name, List.map (replace lookup) parts)

let rec resolve solved = replace (fun id -> Map.tryFind id solved |> Option.map (resolve solved))

let rec unknowns = function
    | Unknown id -> Set.singleton id
    | Known(_, parts) -> parts |> List.map unknowns |> Set.unionMany

let rec unify left right : Inference<unit> = fun state ->
    match resolve state.Solved left, resolve state.Solved right with
    | a, b when a = b -> Ok((), state)
    | Unknown id, other | other, Unknown id ->
        if (unknowns other).Contains id then Error "infinite type"
        else Ok((), { state with Solved = Map.add id other state.Solved })
    | Known(a, xs), Known(b, ys) when a = b ->
        List.fold2 (fun before x y -> inference { do! before
                                                  return! unify x y }) (inference { return () }) xs ys state
    | _ -> Error "mismatch"

let instantiate scheme : Inference<Type> = fun state ->
    let renamed = scheme.Quantified |> Seq.mapi (fun i id -> id, Unknown(state.Next + i)) |> Map.ofSeq
    Ok(replace renamed.TryFind scheme.Body, { state with Next = state.Next + renamed.Count })

let generalize scope inferred : Inference<Scheme> = fun state ->
    let free scheme = unknowns (resolve state.Solved scheme.Body) - scheme.Quantified
    let body = resolve state.Solved inferred
    Ok({ Quantified = Map.fold (fun own _ scheme -> own - free scheme) (unknowns body) scope; Body = body }, state)

let rec infer (scope: Map<string, Scheme>) term : Inference<Type> =
    inference {
        match term with
        | Literal _ -> return integer
        | Name name -> return! instantiate scope[name]
        | Lambda(name, body) ->
            let! argument = fresh
            let! result = infer (scope.Add(name, { Quantified = Set.empty; Body = argument })) body
            return argument ^-> result
        | Apply(callee, argument) ->
            let! calleeType = infer scope callee
            let! argumentType = infer scope argument
            let! result = fresh
            do! unify calleeType (argumentType ^-> result)
            return result
        | Let(name, value, body) ->
            let! valueType = infer scope value
            let! scheme = generalize scope valueType
            return! infer (scope.Add(name, scheme)) body
    }

let prelude =
    let a, b = Unknown -1, Unknown -2
    Map [ "add", integer ^-> integer ^-> integer
          "nil", listOf a
          "cons", a ^-> listOf a ^-> listOf a
          "map", (a ^-> b) ^-> listOf a ^-> listOf b
          "const", a ^-> b ^-> a ]
    |> Map.map (fun _ body -> { Quantified = unknowns body; Body = body })

let rec invent (random: System.Random) (names: string list) depth =
    let name, inner = "v" + string depth, fun names -> invent random names (depth - 1)
    match if depth = 0 then random.Next 4 else random.Next(3, 9) with
    | 0 -> Literal(random.Next 10)
    | 1 | 2 | 3 -> Name names[random.Next names.Length]
    | 4 | 5 -> Lambda(name, inner (name :: names))
    | 6 -> Let(name, inner names, inner (name :: names))
    | _ -> Apply(inner names, inner names)

let rec size = function
    | Unknown _ -> 1
    | Known(_, parts) -> 1 + List.sumBy size parts

[<EntryPoint>]
let main _ =
    let random = System.Random 37
    List.init 2000 (fun _ -> invent random (List.ofSeq prelude.Keys) 5)
    |> List.map (fun term ->
        match infer prelude term { Next = 0; Solved = Map.empty } with
        | Ok(inferred, state) -> "typed", size (resolve state.Solved inferred)
        | Error reason -> reason, 1)
    |> List.groupBy fst
    |> List.iter (fun (outcome, terms) -> System.Console.WriteLine("{0}: {1}", outcome, List.sumBy snd terms))
    0
