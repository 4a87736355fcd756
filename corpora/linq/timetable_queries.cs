// Checks a school's timetable with LINQ's query syntax and set operators. Range variables make anonymous types, so
// most of its lambdas have a signature of their own, and the work is in the operators' enumerators.
using BenchmarkDotNet.Attributes;

public class TimetableQueries
{
    sealed record Room(int Number, int Seats);
    sealed record Lesson(int Course, int Teacher, Room Room, int Day, int Hour);
    sealed record Pupil(int Id, int[] Courses);

    Room[] _rooms;
    List<Lesson> _lessons;
    List<Pupil> _pupils;

    [GlobalSetup]
    public void Setup()
    {
        var random = new Random(31);
        _rooms = [.. from number in Enumerable.Range(1, 12) select new Room(number, random.Next(8, 20))];
        _lessons =
        [
            .. from course in Enumerable.Range(0, 30)
               from day in random.GetItems([0, 1, 2, 3, 4], 3)
               select new Lesson(course, course % 11, _rooms[random.Next(_rooms.Length)], day, random.Next(8, 16)),
        ];
        _pupils = [.. from id in Enumerable.Range(0, 60) select new Pupil(id, [.. Enumerable.Range(0, 30).Where(_ => random.Next(6) == 0)])];
    }

    [Benchmark]
    public long Check()
    {
        var attendance =
            from pupil in _pupils
            from course in pupil.Courses
            join lesson in _lessons on course equals lesson.Course
            select new { pupil, lesson };
        var clashes =
            from seat in attendance
            group seat.lesson by (seat.pupil.Id, seat.lesson.Day, seat.lesson.Hour) into slot
            where slot.Skip(1).Any()
            select slot.Key.Id;
        var crowded =
            from size in attendance.CountBy(seat => seat.lesson.Course)
            join lesson in _lessons on size.Key equals lesson.Course
            let excess = size.Value - lesson.Room.Seats
            where excess > 0
            orderby excess descending, lesson.Course
            select lesson.Course * excess;
        var idleHours =
            from lesson in _lessons
            group lesson.Hour by (lesson.Teacher, lesson.Day) into hours
            let sorted = hours.Distinct().Order().ToArray()
            select sorted.Zip(sorted.Skip(1), (earlier, later) => later - earlier - 1).Sum();
        var freeAtNoon = _rooms.ExceptBy(from lesson in _lessons where lesson.Hour == 12 select lesson.Room.Number, room => room.Number);

        return clashes.Distinct().Concat(crowded).Concat(idleHours).Append(freeAtNoon.Count()).Aggregate(0L, (sum, value) => sum * 31 + value);
    }
}
