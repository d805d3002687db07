# shellcheck shell=bash
prepare() {
  mkdir -p ~/project ~/souls
  cp -R examples/ada ~/souls
}

# The record that the page shows is that of a new home.
block_toml() {
  soulfs init ada --home ~/new >/dev/null
  cp "$1" ~/new/record.toml
  soulfs doctor --home ~/new >/dev/null
}

stand_in() { if [ "$1" = postgres://soulfs@db.example/souls ]; then echo "$DATABASE"; else printf %s "$1"; fi; }
