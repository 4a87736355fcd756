type Reading = { Place: string; Degrees: float }

let reading = { Place = "Oslo"; Degrees = -3.5 }
printfn "%s: %.1f" reading.Place reading.Degrees
printfn "%+A" reading
