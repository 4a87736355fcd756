#!/bin/bash
# When its batch fails, each cell gets a `build`.
[ "$1" != batch ] || exit 2
[ "$1" = build ] || exec 'PGOC' "$@"
arguments=("$@")
[[ "$*" =~ " seed="([0-9]+) ]] && seed=${BASH_REMATCH[1]}
while [ "$1" != -o ]; do shift; done
output=$2

build() {
    'PGOC' "${arguments[@]}" || exit
}

run_instead() {
    build
    real=$(mktemp "$LAB/real-XXXXXX")
    mv "$output" "$real"
    printf '#!/bin/bash\nreal=%q\n%s\n' "$real" "$1" > "$output"
    chmod +x "$output"
}

