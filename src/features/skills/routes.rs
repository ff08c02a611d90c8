use super::{
    SkillQuota,
    definition::{
        self, AttachmentKind, BUILT_IN_SKILLS, BuiltInSkill, COMMANDS, Skill, SkillDraft, SkillParameter,
        SkillReference, SkillSchema,
        import::{self, SkillFile, SkillImport},
    },
};
use crate::{
    domain::{Error, Result, json, text},
    features::skills,
    worker::{
        PortCall,
        route::{
            EmptyParams, IdParams,
            RouteAccess::{self, ExtensionPage, Grant},
            UrlParams, routes,
        },
    },
};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::{collections::BTreeMap, rc::Rc};

const SKILLS_GRANT: RouteAccess = Grant("CAT.agent.skills");
/// The maximum length of a parsed value in the chat's preview.
const MAX_PREVIEW_CHARS: usize = 200;

routes! {
    "skills.list": SKILLS_GRANT => list_skills,
    "skills.get": SKILLS_GRANT => get_skill,
    "skills.create": SKILLS_GRANT => create_skill,
    "skills.update": SKILLS_GRANT => update_skill,
    "skills.remove": SKILLS_GRANT => remove_skill,
    "skills.test": SKILLS_GRANT => test_skill,
    "skills.install": SKILLS_GRANT => install_skill,
    "skills.palette": ExtensionPage => get_palette,
    "skills.checkInput": ExtensionPage => check_input,
    "skills.catalogue": ExtensionPage => get_catalogue,
    "skills.preview": ExtensionPage => preview_skill,
    "skills.deleted": ExtensionPage => list_deleted_skills,
    "skills.restore": ExtensionPage => restore_skill,
    "skills.readImport": ExtensionPage => parse_import,
    "skills.fetchImport": ExtensionPage => fetch_import,
    "skills.export": ExtensionPage => export_skills,
    types: definition::PageVariable,
}

/// Any of a draft's fields. The user may also set `scriptId`.
#[derive(Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
struct SkillFields(#[cfg_attr(not(target_arch = "wasm32"), ts(type = "object"))] Value);

#[derive(Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
struct SkillUpdate {
    id: String,
    changes: SkillFields,
}

#[derive(Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
struct SkillTest {
    id: String,
    #[cfg_attr(not(target_arch = "wasm32"), ts(type = "Record<string, unknown>"))]
    params: Map<String, Value>,
}

#[derive(Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
struct SkillTestResult {
    compiled: String,
    /// `compiled` with the tool line and the wrapper markers.
    compiled_prompt: String,
}

#[derive(Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
struct SkillPackage {
    skill_md: String,
    script_names: Vec<String>,
    references: Vec<SkillReference>,
}

#[derive(Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
struct InstalledSkill {
    skill: Skill,
    #[serde(rename = "notKept")]
    warnings: Vec<String>,
}

#[derive(Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
struct SlashPalette {
    commands: Vec<PaletteEntry>,
    skills: Vec<PaletteEntry>,
}

#[derive(Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
struct PaletteEntry {
    slug: String,
    name: String,
    description: String,
    parameters: Vec<SkillParameter>,
}

#[derive(Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
struct InputCheckRequest {
    text: String,
    #[serde(default)]
    #[cfg_attr(not(target_arch = "wasm32"), ts(as = "Option<Vec<AttachmentKind>>", optional))]
    attachments: Vec<AttachmentKind>,
}

#[derive(Default, Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
struct InputCheckResult {
    /// The slug of the skill that the text invokes, if any.
    slug: Option<String>,
    command: Option<ParsedCommand>,
    /// Each value provided in the text, truncated to `MAX_PREVIEW_CHARS`.
    #[serde(rename = "typedValues")]
    provided_values: BTreeMap<String, String>,
    /// For each parameter that attachments fill, their indexes.
    attachment_indexes: BTreeMap<String, Vec<usize>>,
    /// Required keys that neither the text, an attachment, a default nor the page can fill.
    #[serde(rename = "missing")]
    missing_keys: Vec<String>,
}

#[derive(Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
struct ParsedCommand {
    slug: &'static str,
    /// The text after the command name.
    rest: String,
}

#[derive(Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
struct SkillCatalogue {
    #[serde(rename = "builtIns")]
    built_in_skills: &'static [BuiltInSkill],
    #[serde(rename = "starters")]
    starter_skills: Vec<SkillDraft>,
    #[serde(rename = "quota")]
    quota: SkillQuota,
}

#[derive(Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
struct SkillPreviewRequest {
    draft: SkillFields,
    #[cfg_attr(not(target_arch = "wasm32"), ts(type = "Record<string, string>"))]
    params: Map<String, Value>,
}

#[derive(Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
struct SkillPreview {
    input_schema: SkillSchema,
    parameters: Vec<SkillParameter>,
    /// Placeholders without a value remain unchanged.
    compiled: String,
}

#[derive(Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
struct SkillFiles {
    files: Vec<SkillFile>,
}

#[derive(Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
struct SkillIds {
    ids: Vec<String>,
}

async fn list_skills(call: PortCall, _: EmptyParams) -> Result<Vec<Rc<Skill>>> {
    skills::list_readable_skills(&call.core, &call.caller).await
}

async fn get_skill(call: PortCall, IdParams { id }: IdParams) -> Result<Option<Skill>> {
    match skills::find_skill(&call.core, &call.caller, &id).await? {
        Some(skill) => skills::load_references(&call.core, &skill).await.map(Some),
        None => Ok(None),
    }
}

async fn create_skill(call: PortCall, SkillFields(fields): SkillFields) -> Result<Skill> {
    json::check_depth(&fields)?;
    skills::create_skill(&call.core, &call.caller, &fields).await
}

async fn update_skill(call: PortCall, SkillUpdate { id, changes }: SkillUpdate) -> Result<Skill> {
    json::check_depth(&changes.0)?;
    skills::update_skill(&call.core, &call.caller, &id, &changes.0).await
}

async fn remove_skill(call: PortCall, IdParams { id }: IdParams) -> Result<bool> {
    skills::remove_skill(&call.core, &call.caller, &id).await
}

async fn test_skill(call: PortCall, SkillTest { id, params }: SkillTest) -> Result<SkillTestResult> {
    let skill = skills::require_skill(&call.core, &call.caller, &id).await?;
    let invocation = definition::SkillInvocation::from_params(&skill.draft, &params);
    let page = skills::read_page_values(&call, invocation.list_page_variables()).await?;
    let compiled_prompt = invocation.render(&page, &skills::generate_nonce(&call.core), &mut str::to_owned)?;
    Ok(SkillTestResult { compiled: invocation.compile(&page)?, compiled_prompt })
}

async fn install_skill(call: PortCall, package: SkillPackage) -> Result<InstalledSkill> {
    let imported = import::parse_package(package.skill_md, package.script_names, package.references)?;
    let skill = skills::install_skill(&call.core, &call.caller, imported.draft).await?;
    Ok(InstalledSkill { skill, warnings: imported.warnings })
}

async fn get_palette(call: PortCall, _: EmptyParams) -> Result<SlashPalette> {
    let create_entry = |slug: &str, name: &str, description: &str, parameters| PaletteEntry {
        slug: slug.into(),
        name: name.into(),
        description: description.into(),
        parameters,
    };
    let skills = skills::list_callable_skills(&call.core, &call.caller).await?;
    let drafts = skills.iter().map(|skill| &skill.draft);
    Ok(SlashPalette {
        commands: COMMANDS
            .iter()
            .map(|command| create_entry(command.slug, command.name, command.description, vec![]))
            .collect(),
        skills: drafts
            .map(|draft| create_entry(&draft.slug, &draft.name, &draft.description, draft.list_parameters()))
            .collect(),
    })
}

async fn check_input(
    call: PortCall,
    InputCheckRequest { text, attachments }: InputCheckRequest,
) -> Result<InputCheckResult> {
    let Some(slash) = definition::split_slash(&text) else { return Ok(InputCheckResult::default()) };
    let Some(skill) = skills::resolve_skill(&call.core, &call.caller, slash.name).await? else {
        let command = definition::find_command(slash.name)
            .map(|command| ParsedCommand { slug: command.slug, rest: slash.rest.trim_start().into() });
        return Ok(InputCheckResult { command, ..InputCheckResult::default() });
    };
    let invocation = definition::SkillInvocation::from_arguments_text(&skill.draft, slash.rest);
    let mut result = InputCheckResult { slug: Some(skill.draft.slug.clone()), ..InputCheckResult::default() };
    for key in skill.draft.input_schema.properties.keys() {
        result.provided_values.extend(
            invocation
                .get_value(key)
                .map(|value| (key.clone(), text::truncate_with_ellipsis(value, MAX_PREVIEW_CHARS))),
        );
    }
    for (key, indexes) in invocation.assign_attachments(&attachments) {
        result.attachment_indexes.insert(key.into(), indexes);
    }
    let missing_keys =
        invocation.list_missing_keys().into_iter().filter(|key| !result.attachment_indexes.contains_key(*key));
    result.missing_keys = missing_keys.map(String::from).collect();
    Ok(result)
}

async fn get_catalogue(call: PortCall, _: EmptyParams) -> Result<SkillCatalogue> {
    let quota = skills::get_quota(&call.core).await;
    Ok(SkillCatalogue { built_in_skills: &BUILT_IN_SKILLS, starter_skills: definition::list_starter_skills(), quota })
}

async fn preview_skill(
    _: PortCall,
    SkillPreviewRequest { draft, params }: SkillPreviewRequest,
) -> Result<SkillPreview> {
    let draft = SkillDraft::from_json(&draft.0)?;
    Ok(SkillPreview {
        compiled: definition::SkillInvocation::from_params(&draft, &params).compile_partial()?,
        parameters: draft.list_parameters(),
        input_schema: draft.input_schema,
    })
}

async fn list_deleted_skills(call: PortCall, _: EmptyParams) -> Result<Vec<Skill>> {
    skills::list_deleted_skills(&call.core).await
}

async fn restore_skill(call: PortCall, IdParams { id }: IdParams) -> Result<Skill> {
    skills::restore_skill(&call.core, &call.caller, &id).await
}

async fn parse_import(_: PortCall, SkillFiles { files }: SkillFiles) -> Result<SkillImport> {
    import::parse_files(&files)
}

async fn fetch_import(call: PortCall, UrlParams { url }: UrlParams) -> Result<SkillImport> {
    let result = call.abort_signal.run_until_aborted(skills::fetch_skills(&call, &url)).await?;
    result.map_err(|error| Error::invalid_field("url", error.message))
}

async fn export_skills(call: PortCall, SkillIds { ids }: SkillIds) -> Result<String> {
    if ids.is_empty() {
        return Err(Error::invalid_field("ids", "There are no skills to export. Create one first."));
    }
    let mut drafts = Vec::new();
    for id in ids {
        let skill = skills::require_skill(&call.core, &call.caller, &id).await?;
        drafts.push(skills::load_references(&call.core, &skill).await?.draft);
    }
    Ok(import::export_skills(&drafts))
}
