# shellcheck shell=bash
prepare() {
  with_ada
  mkdir -p ~/notes/recipes
  echo '# Soup' >~/notes/recipes/soup.md
  echo '# Draft' | soulfs write soul://ada/draft.md
  printf '# Plans\n\n## May\n\n## June\n\n## Ideas\n' | soulfs write soul://ada/plan.md
  echo '# Mistake' | soulfs write soul://ada/mistake.md --request-id 371c880add04e41b320f39fa
  for turn in {1..40}; do echo "$turn" | soulfs append soul://ada/log.md --actor codex; done
} >/dev/null
