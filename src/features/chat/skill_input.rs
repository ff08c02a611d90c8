//! Reads the files and pages that are attached to slash input as text, and binds them to skill parameters.

use crate::{
    document::FileContents,
    domain::{ContentBlock, PageContext, PagePart, Result},
    features::skills::definition::{self, AttachmentKind, PageValues, PageVariable},
    store::{FileInfo, FileStore},
};

pub struct SkillInput {
    block: ContentBlock,
    source: InputSource,
}

enum InputSource {
    Page(PageContext),
    /// `text` is `None` for a scanned PDF, an image or other binary data, which the turn sends.
    File {
        name: String,
        text: Option<String>,
    },
    /// A text block that a script supplied.
    Text(String),
}

pub async fn read_inputs(file_store: &FileStore, blocks: &[ContentBlock]) -> Result<Vec<SkillInput>> {
    let mut inputs = Vec::new();
    for block in blocks {
        let source = match block {
            ContentBlock::Text { text } => {
                PageContext::from_block_text(text).map_or_else(|| InputSource::Text(text.clone()), InputSource::Page)
            }
            ContentBlock::Image(attachment) | ContentBlock::File(attachment) | ContentBlock::Audio(attachment) => {
                let name = attachment.name.as_ref().unwrap_or(&attachment.attachment_id).clone();
                let mut file = super::input::require_attachment(file_store, attachment).await?;
                file.mime_type.clone_from(&attachment.mime_type);
                InputSource::File { text: read_text(file_store, &file, &name).await?, name }
            }
        };
        inputs.push(SkillInput { block: block.clone(), source });
    }
    Ok(inputs)
}

/// A PDF is extracted to text too, since only text can be masked. Returns `None` for a file without text, which the
/// turn sends as is.
async fn read_text(file_store: &FileStore, file: &FileInfo, name: &str) -> Result<Option<String>> {
    let (contents, _) = match file_store.read_contents(file, name, false).await {
        Ok(contents) => contents,
        Err(_) => file_store.read_contents(file, name, true).await?,
    };
    Ok(match contents {
        FileContents::Text(text) | FileContents::Extracted(text) => Some(text),
        FileContents::Binary { .. } => None,
    })
}

impl SkillInput {
    fn get_kind(&self) -> AttachmentKind {
        match &self.source {
            InputSource::Page(page) => AttachmentKind::Page(page.part),
            InputSource::File { .. } | InputSource::Text(_) => AttachmentKind::File,
        }
    }

    fn get_name(&self) -> &str {
        match &self.source {
            InputSource::Page(page) => &page.title,
            InputSource::File { name, .. } => name,
            InputSource::Text(_) => "",
        }
    }

    fn get_text(&self) -> Option<&str> {
        match &self.source {
            InputSource::Page(PageContext { text, .. }) | InputSource::Text(text) => Some(text),
            InputSource::File { text, .. } => text.as_deref(),
        }
    }

    /// A file without text stays attached to the message, so the template only refers to it.
    fn format_value(&self, is_one_of_many: bool) -> String {
        match (self.get_text(), self.get_name()) {
            (None, name) => format!("(the attached file {name:?})"),
            (Some(text), name) if is_one_of_many && !name.is_empty() => format!("From {name:?}:\n{text}"),
            (Some(text), _) => text.into(),
        }
    }

    /// Returns the name and text of a file, which are not in its block.
    pub fn list_file_texts(&self) -> impl Iterator<Item = &str> {
        let texts = self.block.as_attachment().map(|_| [Some(self.get_name()), self.get_text()]);
        texts.into_iter().flatten().flatten()
    }

    pub fn get_block(&self) -> &ContentBlock {
        &self.block
    }
}

/// Binds `inputs` to the parameters of `call`, and removes each input whose text was bound.
pub fn bind_inputs(call: &mut definition::SkillInvocation, inputs: &mut Vec<SkillInput>) {
    let kinds: Vec<_> = inputs.iter().map(SkillInput::get_kind).collect();
    let mut is_bound = vec![false; inputs.len()];
    for (key, indexes) in call.assign_attachments(&kinds) {
        let values: Vec<_> = indexes.iter().map(|&index| inputs[index].format_value(indexes.len() > 1)).collect();
        call.set_value(key, values.join("\n\n"));
        indexes.iter().for_each(|&index| is_bound[index] = inputs[index].get_text().is_some());
    }
    let mut is_bound = is_bound.into_iter();
    inputs.retain(|_| is_bound.next() == Some(false));
}

/// The title and URL of the first attached page, which take precedence over those of the open page.
pub fn get_attached_page_values(inputs: &[SkillInput]) -> PageValues {
    let mut values = PageValues::new();
    if let Some(page) =
        inputs.iter().find_map(|input| if let InputSource::Page(page) = &input.source { Some(page) } else { None })
    {
        values.insert(PageVariable::Title, page.title.clone());
        values.insert(PageVariable::Url, page.url.clone());
    }
    values
}

/// Returns the selection and text that `call` read from the open page, as page contexts that can be attached again.
pub fn list_page_inputs(call: &definition::SkillInvocation, page: &PageValues) -> Vec<PageContext> {
    let get_value = |variable| page.get(&variable).cloned().unwrap_or_default();
    let used_variables = call.list_used_variables(page);
    let parts = [(PageVariable::Selection, PagePart::Selection), (PageVariable::Text, PagePart::Text)];
    let to_context = |(variable, part)| PageContext {
        part,
        title: get_value(PageVariable::Title),
        url: get_value(PageVariable::Url),
        text: get_value(variable),
    };
    parts.into_iter().filter(|(variable, _)| used_variables.contains(variable)).map(to_context).collect()
}
