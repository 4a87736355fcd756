// Categorizes bank transactions and reports on them, timed whole, with pipelines over FSharp.Core's Seq, List, Array
// and Map modules.
module BankStatements

open System

type Category = Housing | Groceries | Travel | Income | Other
type Transaction = { Account: int; Day: int; Payee: string; Cents: int64 }

let payees = [| "City Rentals"; "Corner Market"; "Fresh Market"; "Rail Tickets"; "Air North"; "Payroll"; "Cinema"; "Bookshop" |]

let transactions (random: Random) =
    [ for day in 0..359 do
          for account in 0..79 do
              if random.Next 3 > 0 then
                  let payee = payees[random.Next payees.Length]
                  let cents = int64 (random.Next(200, 9000))
                  { Account = account; Day = day; Payee = payee; Cents = if payee = "Payroll" then 7L * cents else -cents } ]

let mentions (word: string) transaction = transaction.Payee.Contains word
let either first second transaction = first transaction || second transaction

let rules =
    [ (fun transaction -> transaction.Cents > 0L), Income
      mentions "Market", Groceries
      either (mentions "Rail") (mentions "Air"), Travel
      mentions "Rentals", Housing ]

let categorize transaction =
    rules |> List.tryPick (fun (applies, category) -> if applies transaction then Some category else None) |> Option.defaultValue Other

let monthlyTotals history =
    history
    |> Seq.map (fun transaction -> (transaction.Day / 30, categorize transaction), transaction.Cents)
    |> Seq.fold (fun totals (key, cents) -> Map.change key (Option.defaultValue 0L >> (+) cents >> Some) totals) Map.empty

let timesOverdrawn history =
    history
    |> Seq.scan (fun balance transaction -> balance + transaction.Cents) 20_000L
    |> Seq.pairwise
    |> Seq.filter (fun (before, after) -> before >= 0L && after < 0L)
    |> Seq.length

let unusualPayments history =
    history
    |> List.filter (fun transaction -> transaction.Cents < 0L)
    |> List.groupBy _.Payee
    |> List.collect (fun (_, payments) ->
        let amounts = payments |> List.map _.Cents |> Array.ofList |> Array.sortDescending
        payments |> List.filter (fun payment -> payment.Cents < 2L * amounts[amounts.Length / 2]))

let dearestWeek history =
    history |> Seq.map _.Cents |> Seq.windowed 7 |> Seq.map Array.sum |> Seq.min

[<EntryPoint>]
let main _ =
    let figures =
        seq {
            for _, history in transactions (Random 41) |> List.groupBy _.Account do
                yield! monthlyTotals history |> Map.values
                yield int64 (timesOverdrawn history)
                yield! unusualPayments history |> List.sortBy (fun payment -> payment.Cents, payment.Day) |> List.map _.Cents
                yield dearestWeek history
        }
    Console.WriteLine("checksum {0}", Seq.fold (fun checksum figure -> checksum * 31L + figure) 0L figures)
    0
