#!/bin/sh
# Prints the root of a .NET 10 SDK. If the machine has none, installs one for this user first.
set -eu
. "$(dirname "$0")/dotnet.sh"

INSTALL_SCRIPT_URL=https://dot.net/v1/dotnet-install.sh

fail() {
    echo "pgolab: $1." >&2
    echo "Run make again, or install the .NET 10 SDK (https://dot.net/download) and set DOTNET_ROOT to its folder." >&2
    exit 2
}

install_from_conda_forge() {
    "$1" create --yes --quiet --prefix "$2" --override-channels --channel conda-forge 'dotnet-sdk=10' ||
        fail "$1 could not install dotnet-sdk 10 from conda-forge"
}

download() {
    if command -v curl >/dev/null; then
        curl --fail --silent --show-error --location --retry 2 --output "$2" "$1"
    elif command -v wget >/dev/null; then
        wget --no-verbose --output-document "$2" "$1"
    else
        fail "installing the SDK needs one of micromamba, mamba, conda, curl and wget"
    fi
}

install_from_microsoft() {
    script=$staging/dotnet-install.sh
    download "$INSTALL_SCRIPT_URL" "$script" || fail "cannot download $INSTALL_SCRIPT_URL"
    bash "$script" --channel 10.0 --install-dir "$1" --no-path || fail "Microsoft's install script failed"
}

install_into() {
    for manager in micromamba mamba conda; do
        if command -v "$manager" >/dev/null; then
            install_from_conda_forge "$manager" "$1"
            return
        fi
    done
    install_from_microsoft "$1"
}

# Asking for the version would prove less: Roslyn loads the system's OpenSSL only once it has a file to hash.
can_compile() (
    cd "$staging" && echo 'class Probe;' >probe.cs &&
        run_roslyn "$1" -nologo -noconfig -deterministic -target:library probe.cs \
            "-reference:\"$(newest_ten "$1/packs/Microsoft.NETCore.App.Ref")/ref/net10.0/System.Runtime.dll\""
)

find_sdk && exit

# One installation at a time. Whoever waited may find the work done.
mkdir -p "$(dirname "$per_user_sdk")" || fail "cannot make a folder for $per_user_sdk"
exec 9>"$per_user_sdk.lock"
flock 9
find_sdk && exit

# The SDK gets its real name only once it is whole and runs, so an interrupted installation never looks finished.
staging=$per_user_sdk.partial
trap 'rm -rf "$staging"' EXIT
trap 'exit 130' HUP INT TERM
rm -rf "$staging"
mkdir "$staging"

echo "pgolab: no .NET 10 SDK found; installing one into $per_user_sdk" >&2
install_into "$staging/dotnet" >&2
root=$(sdk_in "$staging/dotnet") || fail "the installer finished but left no .NET 10 SDK"
can_compile "$root" >&2 || fail "the SDK does not run on this machine; it needs glibc, libstdc++ and OpenSSL"

rm -rf "$per_user_sdk"
mv "$staging/dotnet" "$per_user_sdk"
find_sdk
