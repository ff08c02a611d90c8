//! Assigns the files and pages attached to a message to the parameters of a skill invocation.

use serde::Deserialize;

use super::{PageVariable, SkillInvocation};
use crate::domain::PagePart;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum AttachmentKind {
    Page(PagePart),
    File,
}

impl AttachmentKind {
    fn get_variable(self) -> Option<PageVariable> {
        match self {
            Self::Page(PagePart::Selection) => Some(PageVariable::Selection),
            Self::Page(PagePart::Text) => Some(PageVariable::Text),
            Self::Page(PagePart::Outline) | Self::File => None,
        }
    }
}

impl<'a> SkillInvocation<'a> {
    /// Returns each parameter that receives attachments, with their indexes in `kinds`.
    ///
    /// A parameter that defaults to a page variable receives the attached page or selection instead. The input
    /// parameter receives all other attachments. Provided values take precedence, so only unset parameters receive any.
    pub fn assign_attachments(&self, kinds: &[AttachmentKind]) -> Vec<(&'a str, Vec<usize>)> {
        let mut is_assigned = vec![false; kinds.len()];
        let mut assignments = Vec::new();
        for key in self.list_unset_keys() {
            let sources = self.skill.get_page_sources(key);
            let is_source =
                |&index: &usize| kinds[index].get_variable().is_some_and(|variable| sources.contains(&variable));
            let indexes: Vec<_> = (0..kinds.len()).filter(is_source).collect();
            indexes.iter().for_each(|&index| is_assigned[index] = true);
            assignments.push((key, indexes));
        }
        let input_key = self.find_input_key();
        if let Some((_, indexes)) = assignments.iter_mut().find(|(key, _)| Some(*key) == input_key) {
            indexes.extend((0..kinds.len()).filter(|&index| !is_assigned[index]));
        }
        assignments.retain(|(_, indexes)| !indexes.is_empty());
        assignments
    }

    /// Returns the unset parameter that defaults to the page's text or selection. Otherwise returns the first that
    /// accepts any text and has no default, preferring a required parameter.
    fn find_input_key(&self) -> Option<&'a str> {
        let schema = &self.skill.input_schema;
        let get_rank = |key: &str| match self.skill.get_page_sources(key) {
            [PageVariable::Selection | PageVariable::Text, ..] => Some(0),
            [] if schema.accepts_any_text(key) && !self.skill.default_params.contains_key(key) => {
                Some(if schema.is_required(key) { 1 } else { 2 })
            }
            _ => None,
        };
        let ranked_keys = self.list_unset_keys().filter_map(|key| Some((get_rank(key)?, key)));
        ranked_keys.min_by_key(|(rank, _)| *rank).map(|(_, key)| key)
    }
}
