#!/bin/sh
# Prints the path of a Chromium for the report's tests, and makes sure of Valgrind for the gate's. What is missing comes
# from apt if we are root. Anyone else gets Playwright's build of the browser, and is told to install Valgrind.
set -eu
. "$(dirname "$0")/apt.sh"

fail() {
    echo "pgolab: $1." >&2
    exit 2
}

find_browser() {
    for name in ${PGOLAB_BROWSER:+"$PGOLAB_BROWSER"} chromium chromium-browser google-chrome google-chrome-stable; do
        command -v "$name" && return
    done
    return 1
}

install_with_playwright() {
    python=$("$(dirname "$0")/ensure-python.sh")/bin/python
    "$python" -m playwright install --no-shell chromium >&2 &&
        "$python" -c 'from playwright.sync_api import sync_playwright
with sync_playwright() as playwright: print(playwright.chromium.executable_path)'
}

command -v valgrind >/dev/null || install_with_apt valgrind || fail "the tests need valgrind; install it"

find_browser || { install_with_apt chromium fonts-dejavu-core && find_browser; } || install_with_playwright ||
    fail "the tests need Chromium or Chrome; install one, or set PGOLAB_BROWSER to it"
