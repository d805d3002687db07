# shellcheck shell=bash
prepare() {
  after_setup
  mkdir -p ~/shop/.git ~/shop/infra
  cd ~/shop || return
}

# Codex has made the call that the guide answers. Its question goes by the guide's id.
soulfs() {
  case $1 in
    approvals)
      printf '{"hook_event_name": "PreToolUse", "session_id": "abc", "cwd": "%s", "tool_name": "Bash",
        "tool_input": {"command": "terraform apply"}}' "$PWD" | command soulfs hook codex >/dev/null
      question=$(command soulfs approvals --json | grep -oE '"id":"[^"]+' | cut -d '"' -f 4)
      command soulfs "$@" | sed "s/$question/95c4aef3/"
      ;;
    *) command soulfs "${@/95c4aef3/${question:-}}" ;;
  esac
}
