# shellcheck shell=bash
prepare() {
  after_setup
  mkdir -p ~/Obsidian/work
  printf '# Plan\n\nShip the quarterly report in May. See [[Budget]].\n' >~/Obsidian/work/Plan.md
  echo '# Budget' >~/Obsidian/work/Budget.md
}
