# shellcheck shell=bash
prepare() {
  with_ada
  sed -i.old 's/"adopt"/"hold"/' ~/.soulfs/record.toml
}

# Each command that names the note finds a new edit of it held.
stand_in() {
  case $1 in
    soul://ada/MEMORY.md) echo "- By hand, $RANDOM." >>~/.soulfs/store/notes/ada/MEMORY.md && echo "$1" ;;
    5d41402abc4b) command soulfs held list --past --json | query '.held[0].revision' ;;
    *) printf %s "$1" ;;
  esac
}
