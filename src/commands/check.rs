//! `check`: what the gate would say.

use std::io::{self, BufRead, Read};

use serde_json::json;
use soulfs_door::gate::{Decision, Gate, Query, Verdict};
use soulfs_door::json::FailureFields;
use soulfs_door::{Error, ErrorCode, Result, absolute, open_gate, working_folder};
use soulfs_exec::Holding;
use soulfs_harness::Harness;
use soulfs_hook::Kernel;

use crate::args::gate::CheckArgs;
use crate::context::Context;
use crate::output::{self, one_line};

/// Room for the longest command, with every byte escaped.
const LINE_BYTES: u64 = 7 << 20;

pub(super) fn run(context: &Context, args: CheckArgs) -> Result<()> {
    let gate = open_gate(&context.home_or_none(), &working_folder(args.cwd)?, &context.gate_options(args.soul)?)?;
    let check = |query: Query| gate.check(&query.into_call(args.via.clone(), args.harness.clone()));
    let asked = [
        args.read.map(Query::Read),
        args.write.map(Query::Write),
        args.shell.map(Query::Shell),
        args.tool.map(Query::Tool),
    ];
    if let Some(query) = asked.into_iter().flatten().next() {
        let decision = check(query)?;
        let holdings = holdings_of(context, &gate, &decision, args.harness.as_deref())?;
        let mut fields = decision.to_json();
        fields["kernel"] = json!(holdings);
        context.out.result(|| fields, || as_text(&decision))?;
        holdings
            .iter()
            .filter(|_| !context.out.json)
            .for_each(|holding| output::tell(&one_line(&describe_holding(holding))));
        return Ok(());
    }
    // A bad line is answered in its place, and as `deny`, so that answers stay beside their questions.
    let mut input = io::stdin().lock();
    while let Some(line) = next_line(&mut input).map_err(|cause| Error::io("read standard input", &cause))? {
        match line.and_then(&check) {
            Ok(decision) => context.out.result(|| decision.to_json(), || as_text(&decision))?,
            Err(error) => context.out.result(
                || json!({ "verdict": "deny", "reason": error.message(), "rule": null, "error": FailureFields::from(&error) }),
                || format!("deny: error[{}]: {}", error.code(), one_line(error.message())),
            )?,
        }
    }
    Ok(())
}

/// How the rule behind a denial fares in the harness that is `named`, or else in each that is connected.
fn holdings_of(context: &Context, gate: &Gate, decision: &Decision, named: Option<&str>) -> Result<Vec<Holding>> {
    let Some(rule) = decision.rule.as_ref().filter(|_| decision.verdict == Verdict::Deny) else {
        return Ok(Vec::new());
    };
    let is_concerned = |harness: &&Harness| match named {
        Some(name) => harness.name == name,
        None => harness.connection().is_ok_and(|connection| connection.is_some()),
    };
    let home = absolute(&context.home_or_none())?;
    let kernel = Kernel::new(&home, gate);
    let all = Harness::ALL.into_iter().filter(is_concerned).flat_map(|harness| kernel.holdings(harness));
    // A verdict may give only the start of a long name.
    Ok(all.filter(|holding| holding.rule.starts_with(rule.trim_end_matches(" [...]"))).collect())
}

pub(super) fn describe_holding(Holding { rule, harness, held, why }: &Holding) -> String {
    match held {
        true => format!("{harness}: the kernel holds {rule} {why}"),
        false => format!("{harness}: the kernel does not hold {rule}: {why}"),
    }
}

/// The next line that is not blank.
fn next_line(input: &mut impl BufRead) -> io::Result<Option<Result<Query>>> {
    loop {
        let mut line = Vec::new();
        if input.take(LINE_BYTES).read_until(b'\n', &mut line)? == 0 {
            return Ok(None);
        }
        if line.len() as u64 == LINE_BYTES && !line.ends_with(b"\n") {
            input.skip_until(b'\n')?;
            return Ok(Some(Err(Error::new(ErrorCode::TooLarge, "the line is longer than 7 MiB", "shorten it"))));
        }
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
        if !line.is_empty() {
            let hint = "give each line one of read, write, shell and tool, as in {\"shell\": \"ls\"}";
            let invalid =
                |cause| Error::new(ErrorCode::InvalidBatch, format!("the line is not a query: {cause}"), hint);
            return Ok(Some(serde_json::from_slice(line).map_err(invalid)));
        }
    }
}

fn as_text(decision: &Decision) -> String {
    format!("{}: {}", decision.verdict.as_str(), one_line(&decision.reason))
}
