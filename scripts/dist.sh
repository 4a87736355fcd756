#!/bin/sh
# Usage: dist.sh BUILT_FOLDER OUTPUT_FOLDER
# Packs the two executables with their completions, the manual and the licences, and prints the archive's path.
set -eu

built=$1 output=$2 checkout=$(dirname "$0")/..
name=$("$built/pgolab" --version | tr ' ' -)-x86_64-linux
staging=$(mktemp -d)
trap 'rm -rf "$staging"' EXIT
root=$staging/$name

mkdir -p "$root/bin" "$root/share/bash-completion/completions" "$root/share/zsh/site-functions" \
    "$root/share/fish/vendor_completions.d" "$output"
for program in pgolab pgoc; do
    cp "$built/$program" "$root/bin"
    "$built/$program" completions bash >"$root/share/bash-completion/completions/$program"
    "$built/$program" completions zsh >"$root/share/zsh/site-functions/_$program"
    "$built/$program" completions fish >"$root/share/fish/vendor_completions.d/$program.fish"
done
# With what the manual links to.
(cd "$checkout" && cp -R --parents README.md ARCHITECTURE.md CHANGELOG.md LICENSE LICENSE-MIT docs corpora/README.md notebooks \
    results/measured results/reference "$root")

tar --create --gzip --sort=name --owner=0 --group=0 --exclude=__pycache__ --exclude=.ipynb_checkpoints \
    --directory "$staging" --file "$staging/archive" "$name"
mv "$staging/archive" "$output/$name.tar.gz"
echo "$output/$name.tar.gz"
