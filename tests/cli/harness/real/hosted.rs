//! A real agent that has nothing of soulfs but a server's URL and a token.

use serde_json::json;

use super::agent::{Agent, isolated};
use super::{IDENTITY, MEMORY, assert_has};
use crate::remote::served::Served;
use crate::support::{Ran, Scratch};

#[test]
#[ignore = "needs the harnesses"]
fn claude_code_saves_a_memory_over_http() {
    isolated(|| {
        let (agent, desk) = (Agent::new("claude-code"), Scratch::with_ada());
        let (token, server) = (desk.token("cloud --write ada"), Served::start(&desk));
        let mut add = agent.command();
        add.args(["mcp", "add", "--transport", "http", "soulfs", &format!("{}/mcp", server.url)]);
        add.args(["--header", &format!("Authorization: Bearer {token}")]);
        Ran::of(add, b"").ok();

        let steps = [
            agent.mcp("load_identity", json!({})),
            agent.mcp("remember", json!({ "text": "Kelp is green." })),
            agent.mcp("read_text_file", json!({ "path": MEMORY })),
        ];
        let conversation = agent.converse(&["--allowedTools", "mcp__soulfs"], &steps);
        assert_has(&conversation.opening, "Call load_identity");
        assert_has(&conversation.results[0], IDENTITY);
        assert_has(&conversation.results[1], "Saved for every project");
        assert_has(&conversation.results[2], "is at revision");
        assert_has(&desk.run(&["read", MEMORY]).ok(), "Kelp is green.");
    });
}
