# shellcheck shell=bash
prepare() {
  with_ada
  git init --quiet --bare ~/soul.git
  mkdir -p ~/Obsidian/work
  echo '# The quarterly plan' >~/Obsidian/work/plan.md
}

stand_in() {
  case "$1" in
    git@*) printf %s ~/soul.git ;;
    *) printf %s "$1" ;;
  esac
}
