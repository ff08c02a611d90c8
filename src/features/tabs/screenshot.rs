//! Screenshots without the debugger API. An area larger than the viewport is captured by scrolling and stitching.

use super::{ScriptWorld, TabPage, activate_tab, get_tab, page::INJECTION_TIMEOUT_MS, parse_web_url, query_tabs};
use crate::{
    domain::{Error, Millis, Result},
    host::{
        Host, IgnoreFailure,
        browser::{
            BrowserCall,
            page::{self, CaptureArea, PageAction, ScreenshotTile, TiledScreenshot},
            tabs::{self, TabFilter},
        },
    },
    worker::{Caller, Core, bind_state},
};
use serde::Deserialize;
use std::cell::Cell;

/// Chromium allows two captures per second.
const MIN_CAPTURE_INTERVAL_MS: Millis = 550;
const MAX_VIEWPORT_COUNT: f64 = 20.0;

/// In CSS pixels, relative to the document's top left corner.
#[derive(Deserialize)]
struct PageLayout {
    area: [f64; 4],
    #[serde(rename = "scroll")]
    scroll_offset: [f64; 2],
    viewport: [f64; 2],
}

#[derive(Default)]
struct LastCaptureTime(Cell<Millis>);

bind_state!(LastCaptureTime => last_screenshot);

/// A browser call that restores the user's state. It is also made if the screenshot fails or is cancelled.
struct RestoreGuard<T>(Option<BrowserCall<T>>);

impl<T> RestoreGuard<T> {
    async fn restore(mut self, host: &Host) {
        if let Some(call) = self.0.take()
            && let Some(result) = host.with_timeout(INJECTION_TIMEOUT_MS, call).await
        {
            result.ignore_failure("The tab may have closed, and the screenshot is still valid.");
        }
    }
}

impl<T> Drop for RestoreGuard<T> {
    fn drop(&mut self) {
        if let Some(call) = self.0.take() {
            call.spawn_ignoring_failure("The tab may have closed.");
        }
    }
}

impl TabPage {
    /// Returns a JPEG data URL of `area`.
    pub async fn take_screenshot(
        &self,
        core: &Core,
        caller: &Caller,
        area: CaptureArea<'_>,
        quality: u8,
    ) -> Result<String> {
        let _lock = core.store.locks.lock("screenshot".into()).await;
        let filter = TabFilter { active: Some(true), window_id: Some(self.tab.window_id), ..TabFilter::default() };
        let previous_tab = query_tabs(core, caller, filter).await?.pop().filter(|tab| tab.id != self.tab.id);
        let active_tab_guard = RestoreGuard(previous_tab.map(|tab| tabs::activate_tab(&core.host, tab.id)));
        activate_tab(core, self.tab.id).await?;
        let data_url = self.capture_area(core, caller, area, quality).await;
        active_tab_guard.restore(&core.host).await;
        data_url
    }

    async fn capture_area(&self, core: &Core, caller: &Caller, area: CaptureArea<'_>, quality: u8) -> Result<String> {
        let measure_action = PageAction::Measure { area };
        let PageLayout { area: [left, top, width, height], scroll_offset, viewport } =
            self.run_action(core, ScriptWorld::Isolated, measure_action).await?;
        if width < 1.0 || height < 1.0 || viewport[1] < 1.0 {
            return Err(Error::invalid("Screenshot failed: the target region is empty."));
        }
        let height = height.min(MAX_VIEWPORT_COUNT * viewport[1]);
        let restore_scroll_action = PageAction::ScrollTo { corner: scroll_offset };
        let scroll_guard =
            RestoreGuard(Some(self.create_action_call(&core.host, ScriptWorld::Isolated, &restore_scroll_action)));
        let mut tiles = Vec::new();
        for tile_index in 0..(height / viewport[1]).ceil() as u32 {
            let corner = [left, top + f64::from(tile_index) * viewport[1]];
            let actual_offset: [f64; 2] =
                self.run_action(core, ScriptWorld::Isolated, PageAction::ScrollTo { corner }).await?;
            tiles.push(ScreenshotTile {
                x: actual_offset[0] - left,
                y: actual_offset[1] - top,
                data_url: self.capture_viewport(core, caller).await?,
            });
        }
        scroll_guard.restore(&core.host).await;
        page::stitch_screenshots(
            &core.host,
            &TiledScreenshot { tiles, width, height, tile_width: viewport[0], quality },
        )
        .await
    }

    async fn capture_viewport(&self, core: &Core, caller: &Caller) -> Result<String> {
        let last_capture = core.get_state::<LastCaptureTime>();
        // The minimum delay of 100 ms lets the page paint.
        core.host
            .runtime
            .sleep((last_capture.0.get() + MIN_CAPTURE_INTERVAL_MS).saturating_sub(core.host.now()).max(100))
            .await;
        last_capture.0.set(core.host.now());
        // The browser captures the window's active tab, so that must be this page both before and after the capture.
        self.check_is_active_tab(core, caller).await?;
        let data_url = tabs::capture_visible_tab(&core.host, self.tab.window_id).await?;
        self.check_is_active_tab(core, caller).await.map(|()| data_url)
    }

    async fn check_is_active_tab(&self, core: &Core, caller: &Caller) -> Result<()> {
        let tab = get_tab(core, caller, self.tab.id).await?;
        if tab.active && tab.window_id == self.tab.window_id && parse_web_url(&tab.url)?.origin() == self.url.origin() {
            return Ok(());
        }
        Err(Error::api("The active tab or its page changed during the screenshot. Try again."))
    }
}
