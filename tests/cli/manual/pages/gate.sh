# shellcheck shell=bash
# Each use of the first id gets a question of its own that waits. The second is the newest answer.
stand_in() {
  if [ "$1" = b07e55d2 ]; then command soulfs grants --json | query '.grants[-1].id' && return; fi
  if [ "$1" != 3f9a1c27 ]; then printf %s "$1" && return; fi
  printf '{"hook_event_name": "PreToolUse", "session_id": "%s", "cwd": "%s", "tool_name": "Bash",
    "tool_input": {"command": "git push --force"}}' "$(mktemp -u XXXXXXXX)" ~/project | command soulfs hook codex >/dev/null
  command soulfs approvals --json | query '.approvals[-1].id'
}
