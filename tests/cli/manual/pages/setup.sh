# shellcheck shell=bash
prepare() {
  mkdir -p ~/.claude ~/.codex ~/notes/recipes
  echo 'Answer briefly.' >~/.claude/CLAUDE.md
  echo '# Soup' >~/notes/recipes/soup.md
  soulfs import ~/notes/recipes recipes
} >/dev/null
