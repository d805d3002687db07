//! The protocol's side: from a request to a tool's call under the policy, and to the person where that needs approval.

mod roots;

use std::collections::VecDeque;
use std::time::SystemTime;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, ElicitResult, InputRequest, InputRequiredResult, ListToolsResult,
    PaginatedRequestParams, ServerConfig,
};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde::Deserialize;
use soulfs_door::changes::{Author, Recorder, Seat};
use soulfs_door::gate::{self, Approvals, Question, Scope};
use soulfs_door::vfs::cancel::Cancellation;
use soulfs_door::{Error, ErrorCode, Namespace, Request, Result};
use soulfs_harness::actor_name;
use tokio::sync::Mutex;

use crate::asking::{self, PromptAnswer};
use crate::attempt::{attempt, basis, gate_call};
use crate::client::{Client, is_stateless};
use crate::input::Input;
use crate::reply::{self, Budget};
use crate::tools::{ToolCall, Tools};
use crate::transport::CANCELLED;
use crate::{ServerOptions, catalog};

const APPROVAL: &str = "approval";
/// An answer to an older prompt than this many is not taken, and the question is asked again.
const MAX_PROMPTS: usize = 16;

pub(crate) struct Handler {
    options: ServerOptions,
    /// Stands for the conversation of a client that has none that can be told.
    connection: String,
    started: SystemTime,
    instructions: Option<String>,
    has_vaults: bool,
    /// Whether it was started with vaults and no folder. A client's roots may still add folders.
    began_without_folders: bool,
    input: Input,
    /// Fair, and held while roots are awaited, so that no call runs on folders that are about to be replaced.
    state: Mutex<ClientState>,
}

/// What lasts from call to call.
struct ClientState {
    tools: Tools,
    has_roots: bool,
    roots_asked: u64,
    /// Whether the last list of tools that the client got lacks those for folders.
    has_short_list: bool,
    /// What a client with no conversation is remembered by.
    seat: Option<Seat>,
    /// The questions that the client has been handed, newest first, each with its call's arguments.
    prompts: VecDeque<(Question, String)>,
}

impl ClientState {
    /// Takes out the question with this `id`, if the client was handed it for the very call that it has now `asked` for.
    fn take_prompt(&mut self, id: Option<&str>, asked: &gate::Call) -> Option<Question> {
        let is_it = |(question, input): &(Question, String)| {
            id == Some(question.id.as_str()) && question.tool == asked.tool && *input == asked.input
        };
        let position = self.prompts.iter().position(is_it)?;
        self.prompts.remove(position).map(|(question, _)| question)
    }
}

impl Handler {
    pub(crate) fn new(namespace: Namespace, options: ServerOptions, input: Input) -> Result<Self> {
        let request = Request::new(options.actor.as_deref().unwrap_or("mcp"))?;
        request.validate()?;
        Ok(Self {
            connection: request.id()[..8].to_owned(),
            started: SystemTime::now(),
            instructions: catalog::instructions(&namespace),
            has_vaults: !namespace.vaults().is_empty(),
            began_without_folders: !namespace.vaults().is_empty() && namespace.folders().is_empty(),
            state: Mutex::new(ClientState {
                tools: Tools::new(namespace),
                has_roots: options.ignore_roots,
                roots_asked: 0,
                has_short_list: false,
                seat: None,
                prompts: VecDeque::new(),
            }),
            options,
            input,
        })
    }

    /// A client with no conversation has a new name after each restart, and is remembered by its `seat`.
    fn author_of(&self, client: &Client, seat: &mut Option<Seat>) -> Author {
        let conversation = client.conversation.as_deref();
        let named = || actor_name(&client.name, conversation.or(Some(&self.connection)));
        let actor = self.options.actor.clone().unwrap_or_else(named);
        if conversation.is_none() && self.options.actor.is_none() {
            if seat.is_none() {
                // A history that cannot be written is reported by the call that needs it.
                let recorder = Recorder::of(&self.options.home, None).ok().flatten();
                *seat = recorder.and_then(|recorder| recorder.take_seat(&client.name, &actor, self.started).ok());
            }
            if let Some(seat) = seat {
                return seat.author(actor);
            }
        }
        // A harness may start many conversations on one server, and its hooks tell when.
        let began = Some(self.started).filter(|_| client.harness.is_none() || conversation.is_none());
        Author { began, ..Author::agent(actor) }
    }

    /// Keeps what the person said in the client's prompt with the owner's other answers, where it can be listed and
    /// revoked. Gives whether it is kept there. A yes that is not holds only for the next attempt.
    fn keep_answer(&self, tools: &Tools, asked: &gate::Call, question: &Question, scope: Option<&Scope>) -> bool {
        // A script's approval must be checked against what it stages the next time.
        let is_worth_keeping = scope != Some(&Scope::Once) || asked.script.is_some();
        let record = || Approvals::of(&self.options.home).record(asked, question, scope, "the client's prompt");
        let is_kept = is_worth_keeping
            && record()
                .inspect_err(|error| self.options.warnings.warn(&format!("an answer was not kept: {error}")))
                .is_ok();
        if !is_kept {
            tools.namespace.policy().log_answer(asked, question, scope.and(Some(&Scope::Once)));
        }
        is_kept
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let may_gain_folders = self.began_without_folders && !self.options.ignore_roots;
        catalog::server_info(self.instructions.clone(), may_gain_folders)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let mut tools = catalog::tools(self.has_vaults);
        if self.began_without_folders {
            let mut state = self.state.lock().await;
            // A client without a greeting names its roots only in a call, and cannot be told of a new list after that.
            let awaits_roots = !state.has_roots && roots::are_offered_in_calls(&context);
            state.has_short_list = state.tools.namespace.folders().is_empty() && !awaits_roots;
            if state.has_short_list {
                tools.retain(catalog::serves_notes);
            }
        }
        catalog::tool_list(tools)
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let cancellation = context.extensions.get::<Cancellation>().cloned().unwrap_or_default();
        let cancelled = || ErrorData::new(CANCELLED, "the call was cancelled", None);
        let mut state = self.state.lock().await;
        if self.needs_roots(&mut state, &request, &context) {
            return Ok(CallToolResponse::InputRequired(roots::request()));
        }
        let client = Client::of(&context, &self.options.home);
        let author = self.author_of(&client, &mut state.seat);
        let conversation = client.conversation.unwrap_or_else(|| self.connection.clone());
        let budget = Budget::new(client.harness, self.options.max_reply_bytes);
        let mut arguments = request.arguments.unwrap_or_default();
        let mut asked = gate_call(request.name.into_owned(), &mut arguments, client.name, conversation);
        let response = request.input_responses.as_ref().and_then(|responses| responses.get(APPROVAL));
        let answer = asking::answer(response.and_then(|it| ElicitResult::deserialize(it).ok()));
        let mut prompted =
            state.take_prompt(request.request_state.as_deref(), &asked).map(|question| (question, answer));
        // The first attempt takes them, and any later one parses them again.
        let mut arguments = Some(arguments);
        // Each round acts on the last answer, tries the call, and asks the question that it raises.
        let outcome = loop {
            // Also after a prompt, so that no question about a cancelled call is left for the owner.
            if cancellation.is_cancelled() {
                return Err(cancelled());
            }
            let approved = match prompted.take() {
                None => None,
                Some((question, PromptAnswer::Yes(scope))) => {
                    let is_kept = self.keep_answer(&state.tools, &asked, &question, Some(&scope));
                    (!is_kept).then_some(question)
                }
                Some((question, PromptAnswer::No)) => {
                    self.keep_answer(&state.tools, &asked, &question, None);
                    let message = format!("the user declined: {}", question.reason);
                    break Err(Error::new(ErrorCode::Denied, message, "do without it, or ask the user").into());
                }
                Some((question, PromptAnswer::None)) => {
                    break Err(state.tools.namespace.policy().queue(&asked, question).into());
                }
            };
            let arguments = arguments.take().or_else(|| serde_json::from_str(&asked.input).ok()).unwrap_or_default();
            let basis = basis(&self.options.home, &state.tools, &asked, approved.is_some());
            let approved = approved.filter(|question| basis.as_ref().is_none_or(|basis| question.rests_on(basis)));
            asked.staged = basis.unwrap_or_default();
            let is_hooked = self.options.is_hooked;
            let call = ToolCall { author: author.clone(), budget, staged: asked.staged.clone(), is_hooked };
            let attempt = || attempt(&mut state.tools, &call, &asked, arguments, approved.as_ref());
            let question = match self.input.run_call(&cancellation, attempt).ok_or_else(cancelled)? {
                Ok(outcome) => break outcome,
                Err(question) => *question,
            };
            prompted = Some(match asking::can_prompt(&context).then(|| asking::prompt(&question)).flatten() {
                None => (question, PromptAnswer::None),
                Some(prompt) if is_stateless(&context) => {
                    let wanted = [(APPROVAL.to_owned(), InputRequest::Elicitation(prompt))].into();
                    let required = InputRequiredResult::new(Some(wanted), Some(question.id.clone()));
                    state.prompts.truncate(MAX_PROMPTS - 1);
                    state.prompts.push_front((question, asked.input));
                    return Ok(CallToolResponse::InputRequired(required));
                }
                Some(prompt) => (question, asking::ask(&context.peer, prompt).await),
            });
        };
        Ok(CallToolResponse::Complete(reply::result(outcome, budget)))
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        self.ask_for_roots(&context.peer).await;
    }

    async fn on_roots_list_changed(&self, context: NotificationContext<RoleServer>) {
        self.ask_for_roots(&context.peer).await;
    }
}
