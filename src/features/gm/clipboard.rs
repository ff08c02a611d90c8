//! `GM_setClipboard`.

use crate::{
    domain::{Result, text::get_mime_essence},
    host::browser::offscreen,
    worker::Core,
};
use serde::Deserialize;

#[derive(Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
pub struct ClipboardContent {
    text: String,
    /// The unvalidated type argument of `GM_setClipboard`.
    kind: String,
}

pub async fn set_clipboard(core: &Core, ClipboardContent { text, kind }: ClipboardContent) -> Result<()> {
    // Serializes writes, so that the last call determines the clipboard's content.
    let _guard = core.store.locks.lock("clipboard".into()).await;
    offscreen::write_clipboard(&core.host, &text, &normalize_mime_type(&kind)).await
}

/// Defaults to `text/plain` if `kind` is neither a MIME type nor `html`, because no application could paste such a
/// type.
fn normalize_mime_type(kind: &str) -> String {
    let kind = get_mime_essence(kind);
    let is_token =
        |part: &str| !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "._+-".contains(c));
    match kind.split_once('/') {
        Some((main_type, subtype)) if is_token(main_type) && is_token(subtype) => kind,
        _ if kind == "html" => "text/html".into(),
        _ => "text/plain".into(),
    }
}

#[cfg(test)]
mod tests {
    use super::normalize_mime_type;

    #[test]
    fn unrecognized_type_defaults_to_plain_text() {
        for kind in
            ["text", "Text", "", "text/", "{ type: 'text', mimetype: 'text/plain'}", "text/plain; charset=utf-8"]
        {
            assert_eq!(normalize_mime_type(kind), "text/plain", "{kind}");
        }
        assert_eq!(
            ["HTML", " Text/HTML", "image/svg+xml"].map(normalize_mime_type),
            ["text/html", "text/html", "image/svg+xml"]
        );
    }
}
