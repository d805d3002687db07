# shellcheck shell=bash
# Its reader has Claude Code, and nothing of soulfs.
prepare() {
  mkdir ~/.claude
  echo 'Answer briefly.' >~/.claude/CLAUDE.md
}

# At a terminal, the reader answers the question.
soulfs() {
  case "$1" in
    setup) command soulfs "$@" --yes ;;
    *) command soulfs "$@" ;;
  esac
}
