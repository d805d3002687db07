# shellcheck shell=bash
# Each use of the id gets a question of its own that waits.
stand_in() {
  if [ "$1" != 3f9a1c27 ]; then printf %s "$1" && return; fi
  printf '{"hook_event_name": "PreToolUse", "session_id": "%s", "cwd": "%s", "tool_name": "Bash",
    "tool_input": {"command": "git push"}}' "$(mktemp -u XXXXXXXX)" ~/project | command soulfs hook codex >/dev/null
  command soulfs approvals --json | query '.approvals[-1].id'
}
