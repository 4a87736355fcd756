' Visual Basic, and the parts of its run-time library that its compiler calls.
Option Compare Text

Module Tour
    Structure Account
        Public Name As String
        Public Balance As Decimal
    End Structure

    Class Bell
        Public Event Rang(times As Integer)
        Public Sub Ring()
            Static times As Integer = 10
            times += 1
            RaiseEvent Rang(times)
        End Sub
    End Class

    WithEvents Door As New Bell

    Sub Answer(times As Integer) Handles Door.Rang
        Console.WriteLine("rang " & times)
    End Sub

    Sub OnError(zero As Integer)
        On Error GoTo Failed
        Console.WriteLine(10 \ zero)
        Err.Raise(513, "Tour", "raised")
        On Error Resume Next
        Dim items(1) As Integer
        items(2 + zero) = 1
        Console.WriteLine($"skipped {Err.Number}")
        Exit Sub
Failed:
        Console.WriteLine($"error {Err.Number}: {Err.Description}")
        Resume Next
    End Sub

    Function Classify(value As Integer, word As String) As String
        Select Case value
            Case Is < 0 : Return "negative"
            Case 1 To 9, 20 : Return "small"
        End Select
        Select Case word
            Case "APPLE" : Return "fruit"
            Case "a" To "m" : Return "early"
            Case Else : Return "late"
        End Select
    End Function

    Iterator Function Halves(start As Double) As IEnumerable(Of Double)
        For value = start To 0 Step -0.5
            Yield value
        Next
    End Function

    Sub Conversions(text As String, boxed As Object)
        Console.WriteLine($"{CInt(text)} {CDbl(text) / 4} {CDec(text)} {CBool("true")} {CLng(2.5)} {CStr(1.5F)} {CInt("&HFF")}")
        Console.WriteLine($"{CInt(boxed)} {CStr(boxed)} {boxed + 1} {boxed * 2.5} {boxed & "!"} {boxed > 3} {boxed = "7"}")
        Console.WriteLine($"{CStr(CDate("2024-02-29"))} {DateAdd(DateInterval.Day, 2, #2/28/2024#):yyyy-MM-dd} {Val("12abc")}")
        Console.WriteLine($"{IsNumeric(text)} {IsNothing(boxed)} {TypeName(boxed)} {Hex(255)} {Fix(-2.7)} {2 ^ 10} {7 Mod 3}")
        Try
            Console.WriteLine(CInt(text & "x"))
        Catch e As InvalidCastException When text <> ""
            Console.WriteLine(e.Message)
        End Try
    End Sub

    Sub Main()
        OnError(0)
        Console.WriteLine(Join({Classify(-1, ""), Classify(20, ""), Classify(0, "apple"), Classify(0, "Kiwi"), Classify(0, "z")}))
        Conversions("42.5", 7)
        Dim word = "Hello, World"
        Mid(word, 1, 1) = "J"
        Console.WriteLine($"{word = "JELLO, world"} {word Like "j*w?rld"} {Len(word)} {InStr(word, "WORLD")} {UCase(Left(word, 3))}")
        Console.WriteLine($"{Replace(word, "L", "_")} {Split(word, ", ")(1)} {StrReverse(word)} {Asc(word)} {Chr(Len(word) + 60)} {Format(1234.5, "#,##0.00")}")
        Dim accounts(0) As Account
        ReDim Preserve accounts(2)
        For i = 0 To UBound(accounts)
            With accounts(i)
                .Name = "n" & i
                .Balance = 10.25D * i
            End With
        Next
        Dim rich = From account In accounts Where account.Balance > 0 Order By account.Balance Descending Select account.Name, account.Balance
        Console.WriteLine(String.Join("; ", rich) & " " & Aggregate half In Halves(2) Into Sum(half))
        Door.Ring()
        Door.Ring()
    End Sub
End Module
