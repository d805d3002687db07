# shellcheck shell=bash
prepare() {
  with_ada
  mkdir -p ~/notes/recipes
  echo '# Soup' >~/notes/recipes/soup.md
  soulfs import ~/notes/recipes recipes
  echo '- hunter2-is-the-password' | soulfs append soul://ada/MEMORY.md
  echo '# A note that was never meant for the vault' | soulfs write soul://ada/mistake.md
} >/dev/null
