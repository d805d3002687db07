# shellcheck shell=bash
# Its reader has two harnesses and a project, and nothing of soulfs.
prepare() {
  mkdir -p ~/.claude ~/.codex ~/shop/.git
  echo 'Answer briefly.' >~/.claude/CLAUDE.md
  printf '[remote "origin"]\n\turl = git@github.com:you/shop.git\n' >~/shop/.git/config
  cd ~/shop || return
}

# The plan that `setup` shows is on standard error.
soulfs() { command soulfs "$@" 2>&1; }
