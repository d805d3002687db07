# shellcheck shell=bash
prepare() {
  with_ada
  echo '# Owl' | soulfs write soul://ada/Owl.md
  echo '- See [[Owl]].' | soulfs append soul://ada/MEMORY.md
} >/dev/null
