//! Skills: Markdown files that a shop adds without code, and the model reads with `load_skill`.
//! A file's name is the skill's name, and its first line says when to use it.

use std::{collections::BTreeMap, path::Path};

use anyhow::Context;

use crate::domain::text;

#[derive(rust_embed::Embed)]
#[folder = "config/skills"]
struct BuiltIn;

pub struct Skills(BTreeMap<String, String>);

impl Skills {
    /// The built-in skills, joined or replaced by those in `folder`. An empty file removes one.
    pub fn load(folder: &Path) -> anyhow::Result<Self> {
        let built_in = BuiltIn::iter().filter_map(|file| {
            Some((
                file.strip_suffix(".md")?.to_owned(),
                String::from_utf8_lossy(&BuiltIn::get(&file)?.data).into_owned(),
            ))
        });
        let mut skills: BTreeMap<String, String> = built_in.collect();
        for path in std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()) {
            if let Some(name) = path
                .file_stem()
                .filter(|_| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md")))
            {
                let body = std::fs::read_to_string(&path)
                    .with_context(|| format!("cannot read the skill {} as UTF-8", path.display()))?;
                skills.insert(
                    name.to_string_lossy().into(),
                    body.trim_start_matches('\u{feff}').trim().replace("\r\n", "\n"),
                );
            }
        }
        skills.retain(|_, body| !body.is_empty());
        Ok(Self(skills))
    }

    /// Each skill's name and first line.
    pub fn list(&self) -> Vec<(&str, &str)> {
        let first_line =
            |body| str::lines(body).map(|line| line.trim_matches(['#', '-', ' '])).find(|line| !line.is_empty());
        self.0
            .iter()
            .map(|(name, body)| (name.as_str(), text::clip_words(first_line(body).unwrap_or(""), 160)))
            .collect()
    }

    /// By name, or else by the first word of a name.
    pub(super) fn find(&self, wanted: &str) -> Option<&str> {
        let terms = text::terms(wanted);
        let shared = |name: &str| text::terms(name).first().is_some_and(|subject| terms.contains(subject));
        self.0
            .get(wanted)
            .or_else(|| self.0.iter().find(|(name, _)| shared(name)).map(|(_, body)| body))
            .map(String::as_str)
    }
}
