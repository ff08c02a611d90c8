//! The built-in commands and skills, whose slugs are reserved, and the starter skills.

use serde::Serialize;

use super::SkillDraft;
use crate::domain::json;

/// A command, or a skill that is implemented in code. It is listed, but cannot be edited or deleted.
#[derive(Debug, Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
pub struct BuiltInSkill {
    pub slug: &'static str,
    pub name: &'static str,
    pub description: &'static str,
}

pub const COMMANDS: [BuiltInSkill; 5] = [
    BuiltInSkill { slug: "new", name: "New conversation", description: "Clears this conversation." },
    BuiltInSkill { slug: "clear", name: "Clear", description: "The same as /new." },
    BuiltInSkill { slug: "reset", name: "Reset", description: "The same as /new." },
    BuiltInSkill {
        slug: "model",
        name: "Model",
        description: "Lists the models, or switches to the one that you name.",
    },
    BuiltInSkill { slug: "help", name: "Help", description: "Lists the commands and skills that you can type." },
];

/// Only the model can invoke these. In slash input, their names are plain text.
pub const BUILT_IN_SKILLS: [BuiltInSkill; 7] = [
    BuiltInSkill {
        slug: "rag_search",
        name: "Document search",
        description: "Finds passages in indexed documents and cites them.",
    },
    BuiltInSkill {
        slug: "memory_search",
        name: "Memory search",
        description: "Recalls what was saved in earlier conversations.",
    },
    BuiltInSkill { slug: "web_search", name: "Web search", description: "Searches the web, with your approval." },
    BuiltInSkill {
        slug: "workspace_memory",
        name: "Workspace memory",
        description: "Reads and writes a workspace's notes.",
    },
    BuiltInSkill {
        slug: "document_temp_process",
        name: "Document indexing",
        description: "Makes an uploaded file searchable.",
    },
    BuiltInSkill { slug: "wiki_query", name: "Wiki lookup", description: "Lists, searches and reads wiki pages." },
    BuiltInSkill { slug: "wiki_write", name: "Wiki writing", description: "Creates or updates a wiki page." },
];

impl BuiltInSkill {
    /// Whether the command rejects `rest`, the text after its name. Most commands take no argument, so trailing text
    /// indicates an ordinary sentence, as in "/clear up this sentence".
    pub fn rejects_text(&self, rest: &str) -> bool {
        self.slug != "model" && !rest.trim().is_empty()
    }
}

/// Finds the command whose slug equals `name`, ignoring letter case.
pub fn find_command(name: &str) -> Option<&'static BuiltInSkill> {
    COMMANDS.iter().find(|command| command.slug.eq_ignore_ascii_case(name))
}

pub fn is_reserved(slug: &str) -> bool {
    COMMANDS.iter().chain(&BUILT_IN_SKILLS).any(|built_in| built_in.slug == slug)
}

/// Returns the global skills that the user can add with one click.
pub fn list_starter_skills() -> Vec<SkillDraft> {
    let starters = json::parse_value(include_str!("starters.json")).expect("the starters are valid JSON");
    let starters = starters.as_array().into_iter().flatten();
    starters.map(|starter| SkillDraft::from_json(starter).expect("the starters are valid skills")).collect()
}
