//! Typed calls to the worker's `page-actions.ts`, `read-page.ts` and `screenshot-tiles.ts`, which operate on a web
//! page.

use super::{
    BrowserCall,
    call::call_for_result,
    scripting::{InjectionResult, InjectionTarget},
};
use crate::{domain::PagePart, host::Host};
use serde::Serialize;
use serde_json::json;

/// `PageAction` of `page-actions.ts`.
#[derive(Serialize)]
#[serde(tag = "name", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum PageAction<'a> {
    Read {
        selector: Option<&'a str>,
        remove_tags: &'a [String],
        max_length: Option<usize>,
    },
    Click {
        selector: &'a str,
        trusted: bool,
    },
    Fill {
        selector: &'a str,
        value: &'a str,
        trusted: bool,
    },
    Scroll {
        direction: &'a str,
        selector: Option<&'a str>,
    },
    Describe {
        selector: &'a str,
    },
    Measure {
        area: CaptureArea<'a>,
    },
    ScrollTo {
        corner: [f64; 2],
    },
    Monitor {
        step: MonitorStep,
        #[serde(rename = "watcher")]
        monitor_id: &'a str,
    },
}

/// The element that matches `selector`, the whole document if `full_page` is set, or otherwise the viewport.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CaptureArea<'a> {
    pub selector: Option<&'a str>,
    pub full_page: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
pub enum MonitorStep {
    Start,
    Peek,
    Stop,
}

/// Screenshots to join into one image. Lengths are in CSS pixels.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TiledScreenshot {
    pub tiles: Vec<ScreenshotTile>,
    pub width: f64,
    pub height: f64,
    pub tile_width: f64,
    /// The JPEG quality, from 0 to 100.
    pub quality: u8,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ScreenshotTile {
    pub x: f64,
    pub y: f64,
    pub data_url: String,
}

/// Runs `action` in the main or the extension's isolated world, unless the frame has navigated away from `origin`.
pub fn run_action(
    host: &Host,
    target: &InjectionTarget,
    is_main_world: bool,
    origin: &str,
    action: &PageAction,
) -> BrowserCall<Vec<InjectionResult>> {
    let world = if is_main_world { "MAIN" } else { "ISOLATED" };
    call_for_result(host, "margay.runInPage", json!([target, world, origin, action]))
}

pub fn read_text(host: &Host, tab_id: i64, part: PagePart) -> BrowserCall<String> {
    call_for_result(host, "margay.readPage", json!([tab_id, part]))
}

/// Returns a JPEG as a data URL.
pub fn stitch_screenshots(host: &Host, screenshot: &TiledScreenshot) -> BrowserCall<String> {
    call_for_result(host, "margay.stitchTiles", json!([screenshot]))
}
