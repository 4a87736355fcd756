#!/bin/sh
# Usage: record-output.sh FILE.cs...
# Runs each program on CoreCLR, compiled as pgoc compiles it, and writes what it prints to FILE.out.
set -eu
scripts=$(dirname "$0")
. "$scripts/dotnet.sh"

fail() {
    echo "record-output: $1" >&2
    exit 2
}

[ $# -gt 0 ] || fail "usage: $0 FILE.cs..."
for source in "$@"; do
    case $source in *.cs) ;; *) fail "$source is not a .cs file" ;; esac
    [ -f "$source" ] || fail "$source does not exist"
done

sdk=$("$scripts/ensure-sdk.sh")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'exit 130' HUP INT TERM

printf 'global using %s;\n' System System.Collections.Generic System.IO System.Linq System.Net.Http \
    System.Threading System.Threading.Tasks >"$scratch/ImplicitUsings.cs"
printf -- '-reference:"%s"\n' "$(newest_ten "$sdk/packs/Microsoft.NETCore.App.Ref")"/ref/net10.0/*.dll \
    >"$scratch/references.rsp"

for source in "$@"; do
    program=$scratch/$(basename -- "$source" .cs)
    # Roslyn splits an unquoted path at commas and semicolons.
    run_roslyn "$sdk" -nologo -noconfig -optimize+ -debug- -unsafe -warn:0 -nullable:annotations \
        "-define:RELEASE;TRACE;NET;NET10_0;NETCOREAPP" "@$scratch/references.rsp" "-out:\"$program.dll\"" \
        "\"$(readlink -f -- "$source")\"" "$scratch/ImplicitUsings.cs" >&2 || fail "$source does not compile"
    echo '{ "runtimeOptions": { "framework": { "name": "Microsoft.NETCore.App", "version": "10.0.0" } } }' \
        >"$program.runtimeconfig.json"
    run_dotnet "$sdk" exec "$program.dll" </dev/null >"$program.out" || fail "$source exited with status $?"
    mv -- "$program.out" "${source%.cs}.out"
done
