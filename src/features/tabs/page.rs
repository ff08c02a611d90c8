use super::{TabInfo, get_tab, parse_web_url, query_tabs};
use crate::{
    domain::{Error, Millis, Result, address::get_host_and_port, json},
    host::{
        Host,
        browser::{
            BrowserCall,
            page::{self, PageAction},
            scripting::{InjectionResult, InjectionTarget, ScriptOutput},
            tabs::TabFilter,
            user_scripts::{self, ExecutionWorld},
        },
    },
    worker::{Caller, Core},
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use url::Url;

pub(super) const INJECTION_TIMEOUT_MS: Millis = 30_000;

/// A document that scripts are injected into. Every injection fails after its frame has navigated to another origin.
pub struct TabPage {
    pub tab: TabInfo,
    pub url: Url,
    /// Whether the calling script runs in this document.
    pub is_caller_page: bool,
    frame_id: i64,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS), ts(rename = "ExecutionWorld"))]
#[serde(rename_all = "UPPERCASE")]
pub enum ScriptWorld {
    #[default]
    Isolated,
    Main,
}

impl TabPage {
    /// Returns the top-level document of `tab`. For `None`, returns the calling script's document, which may be a
    /// frame, or else the active tab's.
    pub async fn find(core: &Core, caller: &Caller, tab: Option<i64>) -> Result<Self> {
        let sender = &caller.sender;
        let caller_tab_id = sender.tab.as_ref().filter(|_| !caller.is_extension_page).map(|tab| tab.id);
        let frame_id = sender.frame_id.filter(|_| tab.is_none() && caller_tab_id.is_some()).unwrap_or(0);
        let tab = match tab.or(caller_tab_id) {
            Some(id) => get_tab(core, caller, id).await?,
            None => query_tabs(
                core,
                caller,
                TabFilter { active: Some(true), last_focused_window: Some(true), window_id: None },
            )
            .await?
            .pop()
            .ok_or_else(|| Error::not_found("The active tab is not a web page. Specify a tab id."))?,
        };
        let create_scheme_error = |_| Error::denied(format!("Tab {} does not show a web page.", tab.id));
        let url = parse_web_url(if frame_id == 0 { &tab.url } else { &sender.url }).map_err(create_scheme_error)?;
        let is_caller_page = caller_tab_id == Some(tab.id)
            && sender.frame_id == Some(frame_id)
            && parse_web_url(&sender.url).is_ok_and(|caller_url| caller_url.origin() == url.origin());
        Ok(Self { tab, url, is_caller_page, frame_id })
    }

    /// Whether the tab still shows the origin that it showed when this page was found.
    pub async fn has_same_origin(&self, core: &Core, caller: &Caller) -> Result<bool> {
        let current_url = get_tab(core, caller, self.tab.id).await?.url;
        let get_origin = |url: &str| parse_web_url(url).ok().map(|url| url.origin());
        Ok(get_origin(&current_url) == get_origin(&self.tab.url))
    }

    pub fn get_site(&self) -> &str {
        get_host_and_port(&self.url)
    }

    /// Runs one of the actions of `extension/src/background/page-actions.ts`.
    pub async fn run_action<T: DeserializeOwned>(
        &self,
        core: &Core,
        world: ScriptWorld,
        action: PageAction<'_>,
    ) -> Result<T> {
        json::parse_caller_input(
            &wait_for_output(&core.host, self.create_action_call(&core.host, world, &action)).await?,
        )
    }

    pub(super) fn create_action_call(
        &self,
        host: &Host,
        world: ScriptWorld,
        action: &PageAction,
    ) -> BrowserCall<Vec<InjectionResult>> {
        page::run_action(host, &self.get_injection_target(), world == ScriptWorld::Main, &self.get_origin(), action)
    }

    /// Runs `code` as the body of an async function, and returns its result.
    pub async fn execute_script(&self, core: &Core, world: ScriptWorld, code: &str) -> Result<Value> {
        // The origin check is a separate first statement, so that nothing in `code` can run before it.
        let code = format!(
            "if(location.origin!=={})throw 0;(async function(){{{code}\n}})()\
             .then(value=>({{json:JSON.stringify(value)??'null'}})).catch(error=>({{error:String(error)}}))",
            json::to_string(&self.get_origin())
        );
        let world = if world == ScriptWorld::Main { ExecutionWorld::Main } else { ExecutionWorld::UserScript };
        json::parse_value(
            &wait_for_output(
                &core.host,
                user_scripts::execute_code(&core.host, &self.get_injection_target(), world, &code),
            )
            .await?,
        )
    }

    fn get_injection_target(&self) -> InjectionTarget {
        InjectionTarget { tab_id: self.tab.id, frame_ids: [self.frame_id] }
    }

    fn get_origin(&self) -> String {
        self.url.origin().ascii_serialization()
    }
}

/// Returns the JSON text that the injected code evaluates to.
async fn wait_for_output(host: &Host, injection: BrowserCall<Vec<InjectionResult>>) -> Result<String> {
    let result = host.with_timeout(INJECTION_TIMEOUT_MS, injection).await;
    let mut frames = result.unwrap_or_else(|| Err(Error::api("The script in the page timed out after 30 s.")))?;
    match frames.pop().and_then(|frame| frame.result).unwrap_or_default() {
        ScriptOutput { json: Some(json), .. } => Ok(json),
        ScriptOutput { error: Some(error), .. } => Err(Error::invalid(error)),
        _ => Err(Error::api("The code did not run: it has a syntax error, or the page has navigated to another site.")),
    }
}
