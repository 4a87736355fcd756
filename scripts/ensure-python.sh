#!/bin/sh
# Prints the folder of a Python virtual environment that has notebooks/requirements.txt installed, making it first if
# need be. It lies outside the clone, and is named by what it holds.
set -eu

requirements=$(dirname "$0")/../notebooks/requirements.txt
python=${PYTHON:-python3}

fail() {
    echo "pgolab: $1." >&2
    exit 2
}

"$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null ||
    fail "the notebooks need Python 3.11 or later; install it, or set PYTHON to one"

case ${XDG_CACHE_HOME:-} in
    /*) home=$XDG_CACHE_HOME/pgolab ;;
    *) home=$HOME/.cache/pgolab ;;
esac
venv=$home/python-$({ "$python" -VV && cat "$requirements"; } | sha256sum | cut -c 1-12)

mkdir -p "$home"
exec 9>"$home/python.lock"
flock 9

# A virtual environment cannot be moved into place, so a mark says that it is whole.
if [ ! -e "$venv/ready" ] || [ ! -x "$venv/bin/python" ]; then
    echo "pgolab: installing the Python packages into $venv" >&2
    "$python" -m venv --clear "$venv" >&2 || fail "cannot make a virtual environment; on Debian, install python3-venv"
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check -r "$requirements" >&2 ||
        fail "pip could not install notebooks/requirements.txt"
    touch "$venv/ready"
fi
printf '%s\n' "$venv"
