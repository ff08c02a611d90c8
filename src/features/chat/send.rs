//! One message, from the caller's request to the end of its turn.

use super::{
    ConversationRef, Event,
    active_turn::{self, Live},
    delegated_tools::Lender,
    input,
    script_tool::{ScriptTool, ToolDeclaration, check_schema},
    session::{Session, Shared},
    skill_call::SkillCall,
    slash, system_prompt,
};
use crate::{
    agent::{ChatReply, Role, Shown, SkillChoice, Tool, ToolChoice, Turn},
    domain::{Block, Content, Error, ErrorCode, Model, Result},
    features::{
        builtin_tools,
        masking::{Coverage, Filter, MASKING},
        mcp::SERVERS,
        models::MODELS,
        skills,
        skills::definition::split_slash,
        tools::Scope,
        usage::Account,
    },
    host::IgnoreFailure,
    worker::Call,
};
use futures::future::{Either, select, try_join, try_join3};
use serde::Deserialize;
use serde_json::Value;
use std::{pin::pin, rc::Rc};

#[derive(Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct ChatRequest {
    conversation: ConversationRef,
    /// Made by the caller, so that a request repeated after a restart carries its turn on.
    turn: String,
    input: Input,
    options: ChatOptions,
    /// The names of the script's own commands.
    commands: Vec<String>,
    /// Given when the request is repeated.
    shown: Option<Shown>,
    /// The caller reads no chunks.
    reply_only: Option<bool>,
}

#[derive(Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS), ts(rename = "ChatInput"))]
#[serde(rename_all = "camelCase")]
enum Input {
    Content(Content),
    /// Answers again the question that led to this message, or by default the last one.
    Regenerate(Option<String>),
}

#[derive(Default, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS), ts(rename = "TurnOptions", optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct ChatOptions {
    tools: Vec<ToolDeclaration>,
    /// The text is no command and no skill, whatever it starts with.
    literal: Option<bool>,
    pub(super) skill_call: Option<SkillCall>,
    /// Sent with the content. Unlike blocks in the content, these leave its text able to call a skill, as its input.
    #[serde(default)]
    #[cfg_attr(not(target_arch = "wasm32"), ts(as = "Option<Vec<Block>>", optional))]
    pub(super) attachments: Vec<Block>,
    /// For this turn and the later ones.
    model: Option<String>,
    #[cfg_attr(not(target_arch = "wasm32"), ts(optional, type = "object"))]
    response_schema: Option<Value>,
    max_tool_result_bytes: Option<usize>,
    /// Starts a branch after this message; "" starts one at the very beginning.
    parent_id: Option<String>,
    #[serde(skip)]
    once: Overrides,
}

/// Settings for one turn, which leave the conversation's own as they are.
#[derive(Default)]
pub struct Overrides {
    pub model: Option<String>,
    pub skills: Option<SkillChoice>,
    pub max_iterations: Option<u32>,
}

impl ChatRequest {
    /// A turn that no page asked for, in a stored conversation.
    pub fn unattended(id: String, turn: String, text: String, once: Overrides) -> Self {
        Self {
            conversation: ConversationRef { id, holder: None },
            turn,
            input: Input::Content(Content::Text(text)),
            options: ChatOptions { once, ..ChatOptions::default() },
            commands: Vec::new(),
            shown: None,
            reply_only: Some(true),
        }
    }
}

pub async fn chat(call: Call, request: ChatRequest) -> Result<ChatReply> {
    let ChatRequest { conversation, turn, mut input, options, commands, shown, reply_only } = request;
    if let Input::Content(content) = &mut input {
        input::check(content, &options)?;
    }
    let slash_text = match &input {
        Input::Content(content) if options.skill_call.is_none() => options.live_text(content),
        _ => None,
    };
    // Outside the queue, because the handler may use the conversation.
    if let Some(command) = slash_text.and_then(|text| slash::find_script_command(text, &commands)) {
        return Ok(ChatReply::of_command(call.cancelled.guard(call.ask("command", &command)).await??));
    }
    options.check(&call)?;
    let session = Session::new(&call, conversation);
    active_turn::refuse_if_waiting_on_caller(&session)?;
    let _place = session.wait_turn().await?;
    let slash_text = slash_text.filter(|text| split_slash(text).is_some()).map(str::to_owned);
    Live::host(&session, reply_only == Some(true), async |live| {
        let (models, transcript) = try_join(call.core.store.setting(MODELS), session.open()).await?;
        let is_new = shown.is_none() || !transcript.borrow().has_begun(&turn);
        // A branch must leave the other branches as they are, which `/new` would not.
        if is_new
            && options.parent_id.is_none()
            && let Some(text) = &slash_text
            && let Some(reply) = slash::run_built_in(&session, &transcript, text, &commands).await?
        {
            call.emit(&Event::Info { info: session.info(&transcript) });
            return Ok(reply);
        }
        let named = options.model.as_ref().or(options.once.model.as_ref());
        let model = models.choose(Some(named.unwrap_or(&transcript.borrow().header.model_id)))?;
        if is_new {
            if call.cancelled.has_fired() && !outlives_page(&session, &transcript) {
                return Err(Error::cancelled());
            }
            begin(&session, &transcript, &turn, input, &options).await?;
            if options.model.is_some() {
                transcript.borrow_mut().header.model_id.clone_from(&model.id);
            }
        }
        if let Some(shown) = shown.as_ref().filter(|_| reply_only != Some(true)) {
            shown.missed(&transcript.borrow(), &turn).iter().for_each(|chunk| call.emit(chunk));
        }
        run(&session, &transcript, live, &turn, model, &options, shown).await
    })
    .await
}

/// Runs on a background turn whose own caller has gone, and its script's tools with it.
pub async fn carry_on(session: &Session, turn: String, shown: Shown) -> Result<ChatReply> {
    let _place = session.wait_turn().await?;
    Live::host(session, false, async |live| {
        let (models, transcript) = try_join(session.call.core.store.setting(MODELS), session.open()).await?;
        let model = models.choose(Some(&transcript.borrow().header.model_id))?;
        run(session, &transcript, live, &turn, model, &ChatOptions::default(), Some(shown)).await
    })
    .await
}

/// Whether the call ended only because its page closed, which a background turn does not mind.
fn outlives_page(session: &Session, transcript: &Shared) -> bool {
    transcript.borrow().settings().background && !session.held && session.call.peer.closed.has_fired()
}

/// Reads side by side what a fresh worker's first turn would read one by one. That turn reports any failure.
pub(super) async fn prefetch(Call { core, caller, .. }: &Call) {
    let account = Account::new(core, caller);
    let result = try_join3(core.store.setting(MASKING), core.store.setting(SERVERS), account.load_budget()).await;
    result.ignore_failure("The turn repeats the reads, and reports a failure.");
}

impl ChatOptions {
    /// The text, if it may carry a command or a skill.
    pub(super) fn live_text<'a>(&self, content: &'a Content) -> Option<&'a str> {
        match content {
            Content::Text(text) if self.literal != Some(true) => Some(text),
            _ => None,
        }
    }

    fn check(&self, call: &Call) -> Result<()> {
        self.tools.iter().try_for_each(|tool| tool.check(call))?;
        match &self.response_schema {
            Some(schema) if !schema.is_object() => {
                Err(Error::invalid_field("responseSchema", "responseSchema must be a JSON Schema object."))
            }
            Some(schema) => check_schema(call, schema, "The contents of responseSchema"),
            None => Ok(()),
        }
    }
}

/// Puts the question to be answered at the end of the current branch.
async fn begin(session: &Session, transcript: &Shared, turn: &str, input: Input, options: &ChatOptions) -> Result<()> {
    let index_of = |id: &str| transcript.borrow().find(id).map(|message| message.index);
    match input {
        Input::Content(typed) => {
            let parent = options.parent_id.as_deref().map(|id| (!id.is_empty()).then(|| index_of(id)).transpose());
            let parent = parent.transpose()?;
            let message = input::prepare(session, transcript, typed, options).await?;
            let mut transcript = transcript.borrow_mut();
            if let Some(parent) = parent {
                transcript.move_head(parent);
            }
            transcript.append(&session.call.core.host, turn, message);
        }
        Input::Regenerate(id) => {
            let from = id.as_deref().map(index_of).transpose()?;
            let mut transcript = transcript.borrow_mut();
            let path = transcript.path_to(from.or(transcript.header.head));
            let nothing = || Error::invalid("There is no message to answer again. Send one first.");
            let question = path.iter().rfind(|message| message.role == Role::User).ok_or_else(nothing)?;
            transcript.move_head(Some(question.index));
        }
    }
    transcript.borrow_mut().header.open_turn = Some(turn.into());
    Ok(())
}

async fn run(
    session: &Session,
    transcript: &Shared,
    live: &Rc<Live>,
    id: &str,
    model: &Model,
    options: &ChatOptions,
    resumed: Option<Shown>,
) -> Result<ChatReply> {
    let (call, core) = (&session.call, &session.call.core);
    let settings = transcript.borrow().settings().clone();
    // The question is already in memory, and must not stay there unstored.
    let forget = |_: &Error| session.forget();
    let filter = Filter::of(core, &call.caller, Coverage::AllInput).await.inspect_err(forget)?;
    let scope = Rc::new(Scope {
        core: core.clone(),
        caller: call.caller.clone(),
        transcript: transcript.clone(),
        model: model.clone(),
        account: Account::new(core, &call.caller),
        mask: Rc::new(move |transcript, text| filter.apply(&mut transcript.vault, text)),
        choice: if settings.ephemeral { ToolChoice::All(false) } else { settings.builtin_tools.clone() },
        admits: |_| true,
    });
    let script_tool = |declared| Rc::new(ScriptTool::new(declared, call, live)) as Rc<dyn Tool>;
    let mut tools: Vec<_> = options.tools.iter().map(script_tool).collect();
    if let Some(lender) = Lender::find(session).await {
        tools.extend(ScriptTool::lent_by(&lender, call, live));
    }
    if let Some(choice) = options.once.skills.as_ref().or(settings.skills.as_ref()) {
        skills::tools::add_skill_tools(&mut tools, &scope, choice).await.inspect_err(forget)?;
    }
    let tools_optional = tools.is_empty() && scope.choice == ToolChoice::All(true);
    builtin_tools::add_built_in(&mut tools, &scope).await.inspect_err(forget)?;
    let system = system_prompt::prompt(&(scope.mask)(&mut transcript.borrow_mut(), &settings.system));
    call.emit(&Event::Info { info: session.info(transcript) });
    if settings.background && !session.held {
        call.emit(&Event::Background);
    }
    let turn = Turn {
        id,
        transcript,
        root_transcript: transcript,
        archive: session,
        folder: &core.folder(&call.caller),
        client: &core.client,
        meter: &scope.account,
        model,
        system: &system,
        tools: &tools,
        tools_optional,
        max_iterations: options.once.max_iterations,
        response_schema: options.response_schema.as_ref(),
        tool_result_bytes: options.max_tool_result_bytes,
        mask: &*scope.mask,
        stop: &live.stop,
        emit: &|chunk| live.emit(chunk),
    };
    let outcome = match select(pin!(turn.run(resumed)), pin!(call.cancelled.fired())).await {
        Either::Left((outcome, _)) => outcome,
        Either::Right(((), running)) => {
            if !outlives_page(session, transcript) {
                live.stop.fire();
            }
            running.await
        }
    };
    if outcome.as_ref().is_err_and(|error| error.code == ErrorCode::StorageError) {
        session.forget();
    }
    session.announce();
    outcome
}
