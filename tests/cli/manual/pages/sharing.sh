# shellcheck shell=bash
# shellcheck disable=SC2154 # reader.sh sets `arguments` and `first_line`.
prepare() {
  with_ada
  SOULFS_TOKEN=$(soulfs token create reader --write ada --read shared)
  export SOULFS_TOKEN
  keep_running "$SCRATCH/bin/soulfs" serve --listen 127.0.0.1:0 >/dev/null
  plain=$first_line
}

stand_in() {
  case $1 in
    0.0.0.0:7685) echo 127.0.0.1:0 ;;
    http://127.0.0.1:7685/*) echo "$plain/${1#*7685/}" ;;
    /var/lib/soulfs) echo ~/.soulfs ;;
    *) printf %s "${1#/etc/soulfs/}" ;;
  esac
}

# The unit's command.
block_ini() { eval "$(sed -n '/^ExecStart=/,/[^\\]$/p' "$1" | sed 's|^ExecStart=/usr/local/bin/||')"; }

curl() {
  with_stand_ins "$@"
  if [ "$1" = -N ]; then
    keep_running "$(type -P curl)" --fail --silent --show-error "${arguments[@]}"
  else
    command curl --fail --silent --show-error "${arguments[@]}"
  fi
}
