# shellcheck shell=bash
# shellcheck disable=SC2154 # reader.sh sets `arguments` and `first_line`.
prepare() {
  mkdir ~/project
  soulfs init ada >/dev/null
}

soulfs() {
  if [ "$1" = serve ]; then keep_running "$SCRATCH/bin/soulfs" "$@" --listen 127.0.0.1:0; else command soulfs "$@"; fi
}

stand_in() { if [[ $1 == http://127.0.0.1:7685/* ]]; then echo "$first_line/${1#*7685/}"; else printf %s "$1"; fi; }

curl() {
  with_stand_ins "$@"
  command curl --fail --silent --show-error "${arguments[@]}"
}

# It is the example of `soulfs-door`, which rustdoc compiles and runs, without the lines that rustdoc hides.
# shellcheck disable=SC2016 # The backticks are Markdown's.
block_rust() {
  sed -n '/^\/\/! ```/,/^\/\/! ```/p' "$REPOSITORY/crates/door/src/lib.rs" | cut -c 5- | grep -vE '^(```|# )' | diff - "$1"
}
