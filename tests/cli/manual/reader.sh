# shellcheck shell=bash
# Someone who follows a page of the manual. A file in pages/ may replace `prepare`, `stand_in` or a `block_LANGUAGE`.
set -Eeuo pipefail
trap 'echo "failed: $BASH_COMMAND" >&2' ERR
trap 'kill $(jobs -p) 2>/dev/null || true; wait' EXIT
export BROWSER=true USER=you

# What the page assumes before its first block.
prepare() { with_ada; }

with_ada() {
  mkdir ~/project
  echo 'The colour of the tide.' >~/project/a.md
  command soulfs init ada --from examples/ada >/dev/null 2>&1
}

# Where the first guide leaves its reader.
after_setup() {
  mkdir ~/.claude ~/.codex
  command soulfs setup ada --yes >/dev/null
}

# Runs a block as the user of a second machine, who has Claude Code.
on_another_machine() {
  mkdir -p "$SCRATCH/another/.claude"
  # shellcheck source=/dev/null
  HOME=$SCRATCH/another source "$1"
}

# What takes the place of an argument that only a reader could know, such as an id or a host.
stand_in() { printf %s "$1"; }

# Sets `arguments`. No example may reach a server that this test did not start.
with_stand_ins() {
  local word real
  arguments=()
  for word; do
    real=$(stand_in "$word")
    if [[ $real == "$word" && $word =~ ^(https?://|postgres(ql)?://|[0-9.]+\.[0-9]+:[0-9]+$) ]]; then
      echo "$word needs a stand-in" >&2 && return 1
    fi
    arguments+=("$real")
  done
}

# Starts a command that does not end, and waits for its first line, which it leaves in `first_line`.
keep_running() {
  local printed
  printed=$(mktemp "$SCRATCH/printed.XXXXXX")
  "$@" >"$printed" &
  for _ in {1..1200}; do
    if read -r first_line <"$printed"; then echo "$first_line" && return; fi
    kill -0 $!
    sleep 0.05
  done
  return 1
}

soulfs() {
  with_stand_ins "$@"
  case " $* " in
    ' serve '* | ' console '* | *' --follow '*) keep_running "$SCRATCH/bin/soulfs" "${arguments[@]}" ;;
    *) command soulfs "${arguments[@]}" ;;
  esac
}

# query FILTER: the binary's own jq, on standard input.
query() { command soulfs sh --stdin --arg "filter=$1" -c "jq -r \"\$filter\"" ~/project; }

block() {
  echo "the block at line $1" >&2
  if ! declare -F "block_$2" >/dev/null; then
    echo "a \`$2\` block is neither run nor marked <!-- not run: REASON -->" >&2 && return 1
  fi
  "block_$2" "$SCRATCH/blocks/$1"
}

# shellcheck source=/dev/null
block_sh() { source "$1" >"$SCRATCH/printed"; }

# Each line but `...` was printed by the commands before it. Numbers and digests may differ.
block_text() {
  local line printed vague='s/[0-9a-f]{12,}|[0-9]+/N/g'
  printed=$(sed -E "s|$HOME|/home/you|g; $vague" "$SCRATCH/printed")
  while read -r line; do
    [[ $line == ... || $printed == *"$line"* ]] || { echo "it did not print \"$line\" in: $printed" >&2 && return 1; }
  done < <(sed -E "$vague" "$1")
}

block_toml() {
  if grep -q '^generation' "$1"; then
    cp "$1" ~/.soulfs/record.toml
    soulfs store show >/dev/null
  else
    cp "$1" ~/.soulfs/policy.toml
    soulfs check --read a.md >/dev/null
  fi
}

# A client's MCP settings, or else a batch.
block_json() {
  if grep -q mcpServers "$1"; then
    query '.mcpServers[] | .command, .args[]' <"$1" | xargs env
  else
    soulfs batch <"$1" >/dev/null
  fi
}

# An identity note's front matter.
block_yaml() {
  { echo --- && cat "$1" && echo ---; } | soulfs write soul://ada/Ada.md --force >/dev/null
  soulfs probe >/dev/null
}

block_lua() { soulfs run - ~/project <"$1" >/dev/null; }

# shellcheck source=/dev/null
if [ -f "$OWN_SETUP" ]; then source "$OWN_SETUP"; fi
