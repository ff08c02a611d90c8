//! The `load_skill` and `read_reference` tools, for the skills in a conversation's `skills` option.

use super::definition::{self, Skill};
use crate::{
    agent::{SkillSelection, Tool, ToolOptions, ToolOutput},
    domain::{Error, Result, ToolSpec, json, limits, text},
    features::{
        skills,
        tools::{ToolContext, parse_arguments},
    },
    host::on_demand,
};
use async_trait::async_trait;
use serde::Deserialize;
use serde_json::{Value, json};
use std::{cmp::Reverse, rc::Rc};

/// The maximum size of the skill list in each request.
const MAX_LIST_BYTES: usize = 12_000;
/// A longer template is loaded in pages, since a tool result is truncated. The margin is for the parameter and
/// reference lists.
const PAGE_BYTES: usize = limits::MAX_TOOL_RESULT_BYTES * 3 / 4;
const MAX_SUGGESTIONS: usize = 20;

/// A snapshot, from the start of the turn, of the skills that the model may use.
struct SkillCollection {
    scope: Rc<ToolContext>,
    skills: Vec<Rc<Skill>>,
}

struct SkillTool {
    spec: ToolSpec,
    collection: Rc<SkillCollection>,
}

#[derive(Deserialize)]
struct SkillToolArguments {
    skill_name: String,
    reference_name: Option<String>,
    page: Option<usize>,
}

on_demand!(
    agent,
    /// The skill list is placed in a tool description, so that script-authored text never enters the system prompt.
    pub async fn add_skill_tools<'a>(
        tools: &'a mut Vec<Rc<dyn Tool>>,
        scope: &'a Rc<ToolContext>,
        choice: &'a SkillSelection,
    ) -> Result<()> {
        let mut skills = skills::list_callable_skills(&scope.core, &scope.caller).await?;
        if let SkillSelection::Named(names) = choice {
            skills.retain(|skill| names.iter().any(|name| skill.draft.is_named(name)));
        }
        if skills.is_empty() {
            return Ok(());
        }
        let load_description = format!(
            "Gives a skill's instructions. When a skill fits the request, load it first.\n{}",
            format_skill_list(&skills)
        );
        let load_description = (scope.mask)(&mut scope.transcript.borrow_mut(), &load_description);
        let mut specs = vec![create_spec("load_skill", load_description, &["skill_name"])];
        if skills.iter().any(|skill| skill.draft.template.len() > PAGE_BYTES) {
            specs[0].parameters["properties"]["page"] = json!({ "type": "integer", "minimum": 1 });
        }
        if skills.iter().any(|skill| !skill.reference_names.is_empty()) {
            let read_description = "Gives one of the reference documents that load_skill listed.";
            specs.push(create_spec("read_reference", read_description.into(), &["skill_name", "reference_name"]));
        }
        specs.retain(|spec| tools.iter().all(|existing_tool| existing_tool.get_name() != spec.name));
        let collection = Rc::new(SkillCollection { scope: scope.clone(), skills });
        tools.extend(
            specs.into_iter().map(|spec| Rc::new(SkillTool { spec, collection: collection.clone() }) as Rc<dyn Tool>),
        );
        Ok(())
    }
);

fn create_spec(name: &str, description: String, required: &[&str]) -> ToolSpec {
    let properties: Value = required.iter().map(|&key| (key, json!({ "type": "string" }))).collect();
    let parameters = json!({ "type": "object", "properties": properties, "required": required });
    ToolSpec { name: name.into(), description, parameters }
}

/// Lists the skills with descriptions if that fits `MAX_LIST_BYTES`. Otherwise lists as many slugs as fit.
fn format_skill_list(skills: &[Rc<Skill>]) -> String {
    let mut listing = String::from("The skills:");
    for skill in skills {
        listing += &format!("\n- {}", skill.draft.format_summary());
        if listing.len() > MAX_LIST_BYTES {
            let names = skills.iter().map(|skill| skill.draft.slug.as_str()).collect::<Vec<_>>().join(" ");
            let truncated_names = text::truncate_to_bytes(&names, MAX_LIST_BYTES);
            let names = truncated_names
                .rsplit_once(' ')
                .filter(|_| names.len() > MAX_LIST_BYTES)
                .map_or(truncated_names, |(complete_names, _)| complete_names);
            return format!(
                "Give keywords as skill_name to search all {} skills, which include: {names}",
                skills.len()
            );
        }
    }
    listing
}

impl SkillCollection {
    fn find_skill(&self, name: &str) -> Result<&Skill> {
        let slug = name.trim().trim_start_matches('/');
        if let Some(skill) = self.skills.iter().find(|skill| skill.draft.is_named(slug)) {
            return Ok(skill);
        }
        let query = text::truncate_with_ellipsis(slug, 200).to_lowercase();
        let score_summary = |summary: &str| {
            let summary = summary.to_lowercase();
            query.split([' ', '-', '_', ',']).filter(|word| summary.contains(word)).count()
        };
        let mut summaries: Vec<_> = self.skills.iter().map(|skill| skill.draft.format_summary()).collect();
        summaries.sort_by_cached_key(|summary| Reverse(score_summary(summary)));
        summaries.truncate(MAX_SUGGESTIONS);
        Err(Error::not_found(format!("Skill \"{query}\" not found. The closest are:\n- {}", summaries.join("\n- "))))
    }

    /// Page variables are not substituted, since that would give the model read access to the page.
    fn load_skill(&self, skill: &Skill, page_number: usize) -> Result<String> {
        let pages = definition::render_unfilled(&skill.draft, &skills::generate_nonce(&self.scope.core), PAGE_BYTES)?;
        let page_count = pages.len();
        let page_number = page_number.clamp(1, page_count);
        let mut instructions = pages[page_number - 1].clone();
        if page_count > 1 {
            instructions += &format!("\nThis is page {page_number} of {page_count}. Give `page` to load another.");
        }
        let parameters = skill.draft.list_parameters();
        if !parameters.is_empty() {
            let parameters = definition::escape_markers(&json::to_string(&parameters));
            instructions +=
                &format!("\nTake each {{{{parameter}}}} from the conversation, or use its default: {parameters}");
        }
        if !skill.reference_names.is_empty() {
            instructions += &format!(
                "\nFor read_reference: {}",
                definition::escape_markers(&json::to_string(&skill.reference_names))
            );
        }
        Ok(instructions)
    }

    async fn read_reference(&self, skill: &Skill, name: &str) -> Result<String> {
        let mut references = skills::load_references(&self.scope.core, skill).await?.draft.references;
        let candidate_names = [name, name.trim_start_matches("./").trim_start_matches("references/")];
        let index =
            candidate_names.iter().find_map(|name| references.iter().position(|reference| reference.name == *name));
        let create_not_found_error = || {
            let names = skill.reference_names.join(", ");
            Error::not_found(format!(
                "Reference \"{}\" not found. Available: [{names}].",
                text::truncate_with_ellipsis(name, 200)
            ))
        };
        Ok(definition::escape_markers(&references.swap_remove(index.ok_or_else(create_not_found_error)?).content))
    }
}

#[async_trait(?Send)]
impl Tool for SkillTool {
    fn get_spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn get_options(&self) -> ToolOptions {
        ToolOptions { is_parallel: true, is_idempotent: true, ..ToolOptions::default() }
    }

    async fn run(&self, request: Value, _run_id: &str) -> Result<ToolOutput> {
        let SkillToolArguments { skill_name, reference_name, page } = parse_arguments(request)?;
        let skill = self.collection.find_skill(&skill_name)?;
        match reference_name {
            Some(name) => self.collection.read_reference(skill, &name).await.map(ToolOutput::from),
            None => self.collection.load_skill(skill, page.unwrap_or(1)).map(ToolOutput::from),
        }
    }
}
