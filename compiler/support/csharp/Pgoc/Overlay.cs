global using System.Runtime.CompilerServices;
global using System.Runtime.InteropServices;
global using Pgoc;

[module: SkipLocalsInit]

namespace Pgoc;

/// <summary>
/// The marked type stands for a type of the class library. Its fields and <c>extern</c> methods are the real type's.
/// Its public methods replace the real bodies, whatever their real access. Its other methods are helpers.
/// </summary>
[AttributeUsage(AttributeTargets.Class | AttributeTargets.Struct | AttributeTargets.Enum | AttributeTargets.Interface)]
sealed class OverlayAttribute(string type, string assembly = "System.Private.CoreLib") : Attribute;
