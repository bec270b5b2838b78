#!/usr/bin/env bash
# make-prometheus.sh FOLDER: unpacks Debian's Prometheus in FOLDER, unless it is there. Installing
# the package would start a server.
set -euo pipefail

[ ! -x "$1/usr/bin/promtool" ] || exit 0
mkdir -p "$1"
cd "$1"
packages=(prometheus)
# Later releases have the tool in a package of its own.
[ -z "$(apt-cache show promtool 2>/dev/null)" ] || packages+=(promtool)
apt-get download -qq "${packages[@]}"
for package in *.deb; do
  dpkg-deb --extract "$package" .
  rm "$package"
done
