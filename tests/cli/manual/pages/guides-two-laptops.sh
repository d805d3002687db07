# shellcheck shell=bash
prepare() {
  after_setup
  git init --quiet --bare "$SCRATCH/soul.git"
}

stand_in() { if [[ $1 == git@* ]]; then echo "$SCRATCH/soul.git"; else printf %s "$1"; fi; }

# shellcheck source=/dev/null
block_sh() {
  if grep -q '^# On the second laptop' "$1"; then on_another_machine "$1"; else source "$1"; fi >"$SCRATCH/printed"
}
