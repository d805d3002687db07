//! The project's side of the soak: two agents and a person add lines to the same files, and an agent's are taken back.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::json;

use super::AGENTS;
use super::killer::Killer;
use crate::harness::dialects::Event;
use crate::harness::user::User;

const FILES: [&str; 3] = ["a.md", "d/b.md", "d/c.md"];
const PERSON: &str = "person";

pub(super) struct ProjectModel<'a> {
    user: &'a User,
    /// By file, its lines in order. Each starts with the name of whoever wrote it.
    lines: BTreeMap<&'static str, Vec<String>>,
    written: usize,
}

impl<'a> ProjectModel<'a> {
    pub(super) fn begin(user: &'a User) -> Self {
        let first_line = format!("{PERSON} 0");
        for file in FILES {
            user.put(&format!("project/{file}"), format!("{first_line}\n"));
        }
        Self { user, lines: FILES.map(|file| (file, vec![first_line.clone()])).into(), written: 0 }
    }

    pub(super) fn take_turn(&mut self, killer: &Killer, random: &mut Rng) {
        let agent = random.choice(AGENTS).unwrap();
        match random.u8(..10) {
            0..2 => self.undo(agent, killer, random),
            2..4 => {
                let script = self.script_for_a_line(PERSON, random);
                self.user.sh(&script);
            }
            _ => self.agent_runs(agent, killer, random),
        }
        for (file, lines) in &self.lines {
            assert_eq!(self.user.read(&format!("project/{file}")), lines.join("\n") + "\n", "{file}");
        }
    }

    /// Adds a line to the model, and gives the command that adds it to the file.
    fn script_for_a_line(&mut self, writer: &str, random: &mut Rng) -> String {
        self.written += 1;
        let (file, line) = (random.choice(FILES).unwrap(), format!("{writer} {}", self.written));
        self.lines.get_mut(file).unwrap().push(line.clone());
        if random.bool() { format!("echo {line} >> {file}") } else { format!("sed -i '$a {line}' {file}") }
    }

    fn agent_runs(&mut self, agent: &str, killer: &Killer, random: &mut Rng) {
        let (user, script) = (self.user, self.script_for_a_line(agent, random));
        let hook = || user.soulfs_command(&format!("hook {agent} --soul ada"));
        let call = user.shell_call(agent, &script);
        // A harness runs no tool whose hook has died, and the agent tries again.
        assert_eq!(killer.finish(hook, &call.to_string(), random).decision(agent).0, "pass");
        user.sh(&script);
        // The hook after it is not repeated.
        if let Some(ran) = killer.try_once(hook(), &user.after(agent, &call).to_string(), random) {
            ran.ok();
        }
        killer.spare(hook, &user.payload(agent, Event::TurnEnd, json!({})).to_string()).ok();
    }

    fn undo(&mut self, agent: &str, killer: &Killer, random: &mut Rng) {
        let is_the_agents = |line: &String| line.starts_with(agent);
        if !self.lines.values().flatten().any(is_the_agents) {
            return;
        }
        self.lines.values_mut().for_each(|lines| lines.retain(|line| !is_the_agents(line)));
        let undo = || self.user.soulfs_command(&format!("undo . --by {agent} --include-uncertain --actor owner"));
        killer.finish(undo, "", random).ok();
    }
}
