#!/bin/sh
# install-packages.sh GROUP...: installs whichever of those groups' packages are missing, and says
# so first. The groups are in packages.txt.
set -eu

is_present() {
    { [ -n "$2" ] && command -v "$2" >/dev/null; } ||
        dpkg-query --show --showformat '${db:Status-Status}\n' "$1" 2>/dev/null | grep -qx installed
}

missing=
while read -r group package command; do
    case " $* " in *" $group "*) ;; *) continue ;; esac
    case "$missing " in *" $package "*) continue ;; esac
    is_present "$package" "$command" || missing="$missing $package"
done <"$(dirname "$0")/packages.txt"
[ -n "$missing" ] || exit 0

if ! command -v apt-get >/dev/null; then
    echo "There is no apt-get here. Going on, but this needs what Debian calls:$missing" >&2
    exit 0
fi
as_root=
if [ "$(id -u)" -ne 0 ]; then
    as_root=sudo
    if ! command -v sudo >/dev/null; then
        echo "Run this as root, then try again: apt-get install$missing" >&2
        exit 1
    fi
fi
echo "Installing with apt-get:$missing"
$as_root apt-get --quiet update
# shellcheck disable=SC2086 # one word for each package
$as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get --quiet --yes --no-install-recommends install $missing
