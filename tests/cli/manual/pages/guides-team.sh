# shellcheck shell=bash
# shellcheck disable=SC2154 # reader.sh sets `first_line`.
prepare() { :; }

stand_in() {
  case $1 in
    0.0.0.0:7685) echo 127.0.0.1:0 ;;
    https://desk.example:7685) echo "$first_line" ;;
    postgres://soulfs@db.example/souls) echo "$DATABASE" ;;
    *) printf %s "$1" ;;
  esac
}

# The laptop must be told of the test's authority.
# shellcheck source=/dev/null
block_sh() {
  sed 's/desk.example:7685/& --ca ca.pem/' "$1" >"$1.with-ca"
  if grep -q '^# On a laptop' "$1"; then on_another_machine "$1.with-ca"; else source "$1"; fi >"$SCRATCH/printed"
}
