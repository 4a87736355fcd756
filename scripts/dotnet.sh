# shellcheck shell=sh
# Sourced by the scripts that need a .NET 10 SDK. The search must agree with compiler/sdk/src/locate.rs.

# A relative XDG_DATA_HOME is invalid by the XDG specification, and pgoc ignores it too.
case ${XDG_DATA_HOME:-} in
    /*) per_user_sdk=$XDG_DATA_HOME/pgolab/dotnet ;;
    *) per_user_sdk=$HOME/.local/share/pgolab/dotnet ;;
esac

# Prints the path of the newest 10.x among the version-named folders in $1. A release outranks its previews, which
# `sort -V` knows when they are marked with a tilde.
newest_ten() (
    version=$(ls "$1" 2>/dev/null | grep -E '^10\.[0-9]+\.[0-9]+([-+].+)?$' | tr - '~' | sort -V | tail -n 1 | tr '~' -)
    [ -n "$version" ] && printf '%s\n' "$1/$version"
)

# Prints the root of the SDK in $1. conda-forge's package keeps it in lib/dotnet of its environment.
sdk_in() (
    [ -n "$1" ] || return 1
    for root in "$1" "$1/lib/dotnet"; do
        for part in sdk shared/Microsoft.NETCore.App packs/Microsoft.NETCore.App.Ref; do
            newest_ten "$root/$part" >/dev/null || continue 2
        done
        readlink -f -- "$root"
        return
    done
    return 1
)

sdk_on_path() (
    dotnet=$(command -v dotnet) && sdk_in "$(dirname "$(readlink -f -- "$dotnet")")"
)

find_sdk() {
    sdk_in "${DOTNET_ROOT:-}" || sdk_on_path || sdk_in "$per_user_sdk"
}

# Usage: run_dotnet SDK_ROOT ARGUMENT...
# Invariant globalization is what compiled programs have, and it lets .NET start on a machine without ICU.
run_dotnet() (
    export DOTNET_ROOT="$1" DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1 DOTNET_NOLOGO=1 DOTNET_CLI_TELEMETRY_OPTOUT=1
    shift
    exec "$DOTNET_ROOT/dotnet" "$@"
)

# Usage: run_roslyn SDK_ROOT ARGUMENT...
run_roslyn() (
    root=$1
    shift
    run_dotnet "$root" exec "$(newest_ten "$root/sdk")/Roslyn/bincore/csc.dll" "$@"
)
