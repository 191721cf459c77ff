#!/bin/sh
# tree.sh install PREFIX BUILD | uninstall PREFIX: what an installed ccm consists of.
set -eu
umask 022
case $2 in
  \~/*) prefix=$HOME/${2#*/} ;; # sh and zsh leave the tilde of PREFIX=~/.local as it is
  *) prefix=$2 ;;
esac

# Puts a file in place by renaming it, so that a ccm that is running keeps the one that it has.
put() {
  mkdir -p "$(dirname "$prefix/$3")"
  install -m "$1" "$2" "$prefix/$3.new"
  mv -f "$prefix/$3.new" "$prefix/$3"
}

put_lua() {
  (cd "$1" && find . -name '*.lua') | while read -r file; do put 644 "$1/$file" "$2/$file"; done
}

if [ "$1" = uninstall ]; then
  rm -rf "${prefix:?}/bin/ccm" "${prefix:?}/lib/ccm" "$prefix/share/ccm"
  echo "Removed ccm from $prefix; your monitors, settings and saved state are untouched"
  exit
fi

build=$3
for module in "$build"/lib/ccm/native/*.so; do
  put 644 "$module" "lib/ccm/native/${module##*/}"
done
put 755 "$build/bin/ccm" bin/ccm
rm -rf "$prefix/share/ccm"
put_lua monitors-lua share/ccm/monitors
put_lua runtime/lua share/ccm/lua
echo "Installed $prefix/bin/ccm"
