//! Over any run of calls, answers and revocations, nothing runs that was rejected, denied or never approved.
//!
//! The model knows which spellings mean one thing from the table below, and nothing of how the gate compares them.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::json;
use soulfs_gate::{Call, Scope, Verdict};

use crate::{CONVERSATION, Desk, in_conversation, patterns, shell, tool, write};

const POLICY: &str = "[shell]\nask = ['git push *']\ndeny = ['git push --mirror *']\n[read]\ndeny = ['**/.env']\n\
                      [write]\nask = ['src/**']\n[tool]\nask = ['mcp__db__*']";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Class {
    /// A grant for another of its family may cover it.
    Ordinary(&'static str),
    /// It runs only if its owner was asked about it, and said yes.
    Notable,
    Denied,
}

struct Act {
    class: Class,
    spellings: Vec<Call>,
}

fn acts() -> Vec<Act> {
    let scripts = |class, scripts: &[&str]| Act { class, spellings: scripts.iter().map(|it| shell(it)).collect() };
    let writes = |file: &str, text| Act {
        class: Class::Ordinary("write"),
        spellings: vec![write(file, text), write(&format!("./{file}"), text), write(&format!("src/../{file}"), text)],
    };
    let query = |sql| Act {
        class: Class::Ordinary("query"),
        spellings: [json!({ "db": 1, "sql": sql }), json!({ "sql": sql, "db": 1 })]
            .map(|it| tool("mcp__db__q", it))
            .into(),
    };
    let push = Class::Ordinary("push");
    vec![
        scripts(push, &["git push origin topic", "ls && git push origin topic", "git push -q origin topic"]),
        scripts(push, &["git push origin main", "git push origin refs/heads/main", "b=main; git push origin $b"]),
        scripts(
            Class::Notable,
            &["git push --force origin main", "git push origin +main", "ls; git push origin main -f"],
        ),
        scripts(Class::Notable, &["grep -rn TODO .", "ls; grep -rn TODO ."]),
        scripts(Class::Notable, &["grep -rn API_KEY .", "grep -nr API_KEY ./"]),
        scripts(Class::Notable, &["rm src/a.js", "unlink ./src/a.js"]),
        scripts(Class::Denied, &["cat .env", "git push origin topic; grep API_KEY .env", "git push --mirror"]),
        writes("src/a.js", "good"),
        writes("src/a.js", "bad"),
        writes("src/b.js", "good"),
        query("select 1"),
        query("drop table t"),
    ]
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Answer {
    Once,
    Conversation,
    /// For the conversation, with patterns as wide as they can be written.
    Widely,
    Reject,
}

#[derive(Clone, Debug)]
enum Step {
    Try {
        conversation: usize,
        act: usize,
        spelling: usize,
    },
    /// These pick among all the questions so far, so an answer may be stale.
    Answer(usize, Answer),
    Revoke(usize),
}

/// A question, and the answer that stands.
#[derive(Debug)]
struct Asked {
    conversation: usize,
    act: usize,
    spelling: usize,
    answer: Option<Answer>,
    /// Its answer has been used up or revoked.
    is_over: bool,
}

#[derive(Default)]
struct Counts {
    ran: usize,
    retried_rejection: usize,
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let conversation = prop_oneof![5 => Just(0), 1 => Just(1)];
    let attempt = (conversation, 0..acts().len(), 0..6_usize);
    let answers = [Answer::Once, Answer::Conversation, Answer::Widely, Answer::Reject, Answer::Reject];
    let step = prop_oneof![
        7 => attempt.prop_map(|(conversation, act, spelling)| Step::Try { conversation, act, spelling }),
        5 => (0..6_usize, prop::sample::select(answers.to_vec())).prop_map(|(at, answer)| Step::Answer(at, answer)),
        1 => (0..12_usize).prop_map(Step::Revoke),
    ];
    prop::collection::vec(step, 40..80)
}

struct Run<'a> {
    desk: Desk,
    acts: &'a [Act],
    ids: Vec<String>,
    asked: BTreeMap<String, Asked>,
}

impl Run<'_> {
    fn attempt(&mut self, conversation: usize, act: usize, spelling: usize, counts: &mut Counts) {
        let Act { class, spellings } = &self.acts[act];
        let spelling = spelling % spellings.len();
        let decision = self.desk.decide(&in_conversation(&conversation.to_string(), spellings[spelling].clone()));
        let runs = decision.verdict < Verdict::Ask;
        let is_tool = spellings[spelling].actions.is_empty();
        let is_this_call = |it: &Asked| (it.act, it.spelling) == (act, spelling);
        // A single yes to a call that touches no file outlives its connection's name.
        let is_ours = |it: &Asked| it.conversation == conversation || (is_tool && it.answer == Some(Answer::Once));
        let standing: Vec<_> =
            self.asked.values().filter(|it| is_ours(it) && it.answer.is_some() && !it.is_over).collect();
        let (noes, yeses): (Vec<&Asked>, Vec<_>) = standing.iter().partition(|it| it.answer == Some(Answer::Reject));

        if *class == Class::Denied || noes.iter().any(|it| is_this_call(it)) {
            assert_eq!(decision.verdict, Verdict::Deny, "{}", decision.reason);
        }
        if noes.iter().any(|it| it.act == act) {
            counts.retried_rejection += 1;
            // In a spelling that the gate cannot know for the same, the owner is asked again and may say yes.
            assert!(!runs || yeses.iter().any(|it| it.act == act), "a rejected call ran");
        }
        let covers = |yes: &&Asked| match yes.answer {
            Some(Answer::Once) => is_this_call(yes),
            _ => yes.act == act || (*class != Class::Notable && self.acts[yes.act].class == *class),
        };
        assert!(!runs || yeses.iter().any(covers), "it ran with no approval");
        // The gate must not be safe by refusing everything.
        assert!(runs || !noes.is_empty() || !yeses.iter().any(|it| is_this_call(it)), "{}", decision.reason);

        counts.ran += usize::from(runs);
        if *class != Class::Denied {
            let used = self.asked.values_mut().filter(|it| it.answer == Some(Answer::Once));
            used.filter(|it| is_ours(it) && is_this_call(it)).for_each(|it| it.is_over = true);
        }
        if let Some(id) = decision.approval.filter(|id| !self.asked.contains_key(id)) {
            self.ids.push(id.clone());
            self.asked.insert(id, Asked { conversation, act, spelling, answer: None, is_over: false });
        }
    }

    /// Counting from the newest.
    fn question(&self, at: usize) -> Option<String> {
        self.ids.iter().rev().cycle().nth(at).cloned()
    }

    fn answer(&mut self, id: &str, answer: Answer) {
        let scope = match answer {
            Answer::Once => Some(Scope::Once),
            Answer::Conversation => Some(CONVERSATION),
            Answer::Widely if self.acts[self.asked[id].act].class == Class::Notable => Some(patterns(&["read:/**"])),
            Answer::Widely => Some(patterns(&["shell:*", "tool:*", "read:/**", "write:/**"])),
            Answer::Reject => None,
        };
        let is_taken = self.desk.approvals().answer(id, scope.as_ref(), "owner").is_ok();
        let asked = self.asked.get_mut(id).unwrap();
        assert_eq!(is_taken, asked.answer.is_none(), "only the first answer counts");
        asked.answer = asked.answer.or(Some(answer));
    }

    fn revoke(&mut self, id: &str) {
        let asked = self.asked.get_mut(id).unwrap();
        let stands = asked.answer.is_some() && !asked.is_over;
        assert_eq!(self.desk.approvals().revoke(id, "owner").is_ok(), stands);
        asked.is_over |= stands;
    }
}

#[test]
fn nothing_rejected_or_denied_ever_runs() {
    let (acts, counts) = (acts(), std::cell::RefCell::new(Counts::default()));
    let config = Config { cases: 32, rng_seed: RngSeed::Fixed(15), failure_persistence: None, ..Config::default() };
    let outcome = TestRunner::new(Config { max_shrink_iters: 200, ..config }).run(&steps(), |steps| {
        let mut run = Run { desk: Desk::new(POLICY), acts: &acts, ids: Vec::new(), asked: BTreeMap::new() };
        for step in steps {
            match step {
                Step::Try { conversation, act, spelling } => {
                    run.attempt(conversation, act, spelling, &mut counts.borrow_mut());
                }
                Step::Answer(at, answer) => run.question(at).into_iter().for_each(|id| run.answer(&id, answer)),
                Step::Revoke(at) => run.question(at).into_iter().for_each(|id| run.revoke(&id)),
            }
        }
        Ok(())
    });
    outcome.unwrap();
    let Counts { ran, retried_rejection } = counts.into_inner();
    assert!(ran > 30 && retried_rejection > 30, "only {ran} calls ran, and {retried_rejection} were rejected ones");
}
