using Microsoft.Win32.SafeHandles;
using static Pgoc.Linux;

namespace Pgoc;

/// <summary>The library's native layer for files and folders.</summary>
[Overlay("Interop+Sys")]
static unsafe class FilesOverlay
{
    const int CloseOnExec = 0x80000, DirectoryOnly = 0x10000, ReadWriteNew = 0xc2;

    public static SafeFileHandle Open(string path, OpenFlags flags, int mode)
    {
        // The portable flags after the access mode, in order: CLOEXEC, CREAT, EXCL, TRUNC, SYNC and NOFOLLOW.
        ReadOnlySpan<int> meanings = [CloseOnExec, 0x40, 0x80, 0x200, 0x101000, 0x20000];
        int native = (int)flags & 3;
        for (int bit = 0; bit < meanings.Length; bit++)
            native |= ((int)flags >> (4 + bit) & 1) * meanings[bit];
        var file = new SafeFileHandle(OnPath(Call.Open, path, native, mode), ownsHandle: true);
        if (!file.IsInvalid)
            Finalizers.Register(file, (delegate*<object, void>)&CloseAbandoned);
        return file;
    }

    static void CloseAbandoned(object file) => Unsafe.As<SafeFileHandle>(file).Dispose();

    public static int Close(nint file) => (int)Invoke(Call.Close, file);
    public static int Read(SafeHandle file, byte* buffer, int count) => (int)Invoke(Call.Read, Number(file), (nint)buffer, count);
    public static int Write(SafeHandle file, byte* buffer, int count) => (int)Invoke(Call.Write, Number(file), (nint)buffer, count);
    public static int PRead(SafeHandle file, byte* buffer, int count, long offset) => (int)Invoke(Call.PRead, Number(file), (nint)buffer, count, (nint)offset);
    public static int PWrite(SafeHandle file, byte* buffer, int count, long offset) => (int)Invoke(Call.PWrite, Number(file), (nint)buffer, count, (nint)offset);
    public static long PReadV(SafeHandle file, IOVector* parts, int count, long offset) => Invoke(Call.PReadV, Number(file), (nint)parts, count, (nint)offset);
    public static long PWriteV(SafeHandle file, IOVector* parts, int count, long offset) => Invoke(Call.PWriteV, Number(file), (nint)parts, count, (nint)offset);
    public static long LSeek(SafeFileHandle file, long offset, SeekWhence whence) => Invoke(Call.LSeek, Number(file), (nint)offset, (nint)whence);
    public static int FTruncate(SafeFileHandle file, long length) => (int)Invoke(Call.FTruncate, Number(file), (nint)length);
    public static int FSync(SafeFileHandle file) => (int)Invoke(Call.FSync, Number(file));
    public static int FLock(SafeFileHandle file, LockOperations operation) => FLock(Number(file), operation);
    public static int FLock(nint file, LockOperations operation) => (int)Invoke(Call.FLock, file, (nint)operation);

    public static int FChMod(SafeFileHandle file, int mode) => (int)Invoke(Call.FChMod, Number(file), mode);

    public static int CopyFile(SafeFileHandle from, SafeFileHandle to, long length)
    {
        const int Permissions = 0b111_111_111;
        nint copied;
        do
            copied = Invoke(Call.SendFile, Number(to), Number(from), 0, 1 << 30);
        while (copied > 0);
        return copied < 0 || FStat(from, out FileStatus status) < 0 ? -1 : FChMod(to, status.Mode & Permissions);
    }

    // Hints, which may be ignored.
    public static int PosixFAdvise(SafeFileHandle file, long offset, long length, FileAdvice advice) => 0;
    public static int FAllocate(SafeFileHandle file, long offset, long length) => 0;
    public static uint GetFileSystemType(SafeFileHandle file) => 1;

    // Linux has no hidden flag.
    public static int LChflagsCanSetHiddenFlag() => 0;
    public static int CanGetHiddenFlag() => 0;

    public static int Access(string path, AccessMode mode) => OnPath(Call.Access, path, (nint)mode);
    public static int Unlink(string path) => OnPath(Call.Unlink, path);
    public static int ChMod(string path, int mode) => OnPath(Call.ChMod, path, mode);
    public static int RmDir(string path) => OnPath(Call.RmDir, path);
    public static int ChDir(string path) => OnPath(Call.ChDir, path);
    public static int MkDir(ref byte path, int mode) => (int)Invoke(Call.MkDir, Address(ref path), mode);
    public static int Rename(ref byte from, ref byte to) => (int)Invoke(Call.Rename, Address(ref from), Address(ref to));
    public static int Rename(string from, string to) => Rename(ref Utf8.Terminated(from)[0], ref Utf8.Terminated(to)[0]);
    public static int ReadLink(ref byte path, ref byte buffer, int size) => (int)Invoke(Call.ReadLink, Address(ref path), Address(ref buffer), size);
    public static byte* GetCwd(byte* buffer, int size) => Invoke(Call.GetCwd, (nint)buffer, size) < 0 ? null : buffer;

    public static int Link(string from, string to) => OnPaths(Call.Link, from, to);
    public static int SymLink(string from, string to) => OnPaths(Call.SymLink, from, to);

    static int OnPaths(Call call, string from, string to)
    {
        fixed (byte* second = Utf8.Terminated(to))
            return OnPath(call, from, (nint)second);
    }

    public static int FUTimens(SafeHandle file, TimeSpec* times) => (int)Invoke(Call.SetTimes, Number(file), 0, (nint)times);

    public static int UTimensat(string path, TimeSpec* times)
    {
        const int CurrentFolder = -100, OfTheLinkItself = 0x100;
        fixed (byte* name = Utf8.Terminated(path))
            return (int)Invoke(Call.SetTimes, CurrentFolder, (nint)name, (nint)times, OfTheLinkItself);
    }

    public static int LockFileRegion(SafeHandle file, long offset, long length, LockType type)
    {
        const int SetLock = 6;
        long* region = stackalloc long[] { (long)type, offset, length, 0 };
        return (int)Invoke(Call.FileControl, Number(file), SetLock, (nint)region);
    }

    public static nint MksTemps(byte* template, int suffixLength) => MakeUnique(template, suffixLength, Call.Open, ReadWriteNew | CloseOnExec, 0b110_000_000);
    public static byte* MkdTemp(byte* template) => MakeUnique(template, 0, Call.MkDir, 0b111_000_000, 0) < 0 ? null : template;

    /// <summary>Replaces the six characters before the suffix, until the call finds the name new.</summary>
    static nint MakeUnique(byte* template, int suffixLength, Call call, int b, int c)
    {
        const int Exists = 17;
        Span<byte> varying = new(template + MemoryMarshal.CreateReadOnlySpanFromNullTerminated(template).Length - suffixLength - 6, 6);
        nint file;
        do
        {
            Random.Shared.GetItems("abcdefghijklmnopqrstuvwxyz0123456789"u8, varying);
            file = Invoke(call, (nint)template, b, c);
        }
        while (file < 0 && LastError == Exists);
        return file;
    }

    public static int FStat(SafeHandle file, out FileStatus status) => Status(Call.FStat, Number(file), out status);
    public static int Stat(ref byte path, out FileStatus status) => Status(Call.Stat, Address(ref path), out status);
    public static int LStat(ref byte path, out FileStatus status) => Status(Call.LStat, Address(ref path), out status);
    public static int Stat(string path, out FileStatus status) => Stat(ref Utf8.Terminated(path)[0], out status);
    public static int LStat(string path, out FileStatus status) => LStat(ref Utf8.Terminated(path)[0], out status);

    static int Status(Call call, nint subject, out FileStatus status)
    {
        long* stat = stackalloc long[18];
        status = default;
        if (Invoke(call, subject, (nint)stat) < 0)
            return -1;
        (status.Dev, status.Ino, status.RDev, status.Size) = (stat[0], stat[1], stat[5], stat[6]);
        (status.Mode, status.Uid, status.Gid) = (((int*)stat)[6], ((uint*)stat)[7], ((uint*)stat)[8]);
        (status.ATime, status.ATimeNsec, status.MTime, status.MTimeNsec) = (stat[9], stat[10], stat[11], stat[12]);
        (status.CTime, status.CTimeNsec) = (stat[13], stat[14]);
        return 0;
    }

    public static nint OpenDir(string path)
    {
        int file = OnPath(Call.Open, path, DirectoryOnly | CloseOnExec);
        if (file < 0)
            return 0;
        var folder = (OpenFolder*)NativeMemory.AllocZeroed((nuint)sizeof(OpenFolder));
        folder->File = file;
        return (nint)folder;
    }

    public static int CloseDir(nint folder)
    {
        int file = ((OpenFolder*)folder)->File;
        NativeMemory.Free((void*)folder);
        return Close(file);
    }

    /// <summary>Gives 0 for an entry, -1 at the end, or else an error number.</summary>
    public static int ReadDir(nint handle, DirectoryEntry* entry)
    {
        const int LengthOffset = 16, TypeOffset = 18, NameOffset = 19;
        var folder = (OpenFolder*)handle;
        if (folder->Position == folder->End)
        {
            nint size = Invoke(Call.GetDirectoryEntries, folder->File, (nint)folder->Entries, OpenFolder.Capacity);
            if (size <= 0)
                return size == 0 ? -1 : LastError;
            (folder->Position, folder->End) = (0, (int)size);
        }
        byte* record = folder->Entries + folder->Position;
        folder->Position += *(ushort*)(record + LengthOffset);
        *entry = new() { Name = record + NameOffset, NameLength = -1, InodeType = record[TypeOffset] };
        return 0;
    }

    static nint Address(ref byte text) => (nint)Unsafe.AsPointer(ref text);

    static nint Number(SafeHandle file)
    {
        ObjectDisposedException.ThrowIf(file.IsClosed, file);
        return file.DangerousGetHandle();
    }

    [Overlay("Interop+Sys+OpenFlags")] public enum OpenFlags;
    [Overlay("Interop+Sys+SeekWhence")] public enum SeekWhence;
    [Overlay("Interop+Sys+LockOperations")] public enum LockOperations;
    [Overlay("Interop+Sys+FileAdvice")] public enum FileAdvice;
    [Overlay("Interop+Sys+AccessMode")] public enum AccessMode;
    [Overlay("Interop+Sys+LockType")] public enum LockType : short;
    [Overlay("Interop+Sys+IOVector")] public struct IOVector;
    [Overlay("Interop+Sys+TimeSpec")] public struct TimeSpec;

    [Overlay("Interop+Sys+FileStatus")]
    public struct FileStatus
    {
        public int Mode;
        public uint Uid, Gid;
        public long Size, ATime, ATimeNsec, MTime, MTimeNsec, CTime, CTimeNsec, Dev, RDev, Ino;
    }

    [Overlay("Interop+Sys+DirectoryEntry")]
    public struct DirectoryEntry
    {
        public byte* Name;
        public int NameLength, InodeType;
    }
}

unsafe struct OpenFolder
{
    public const int Capacity = 4096;

    public fixed byte Entries[Capacity];
    public int File, Position, End;
}
