# shellcheck shell=bash
prepare() {
  mkdir ~/project ~/notes
  cp -R examples/ada ~/notes
}

# The one setting goes into the record, above its tables.
block_toml() {
  { cat "$1" && grep -v '^legacy_roots' ~/.soulfs/record.toml; } >record.toml
  mv record.toml ~/.soulfs
  echo "See $HOME/notes/ada/core/x.md" | soulfs append soul://ada/MEMORY.md
  soulfs bundle --soul ada | grep -F 'See soul://ada/core/x.md'
}
