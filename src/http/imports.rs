//! Imports over HTTP: the body is the file, and the import goes on after the reply.
//! Its progress is kept in SQL, so any node can report it.

use std::{sync::Arc, time::Duration};

use axum::{
    Json,
    extract::Request,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use futures_util::StreamExt;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::io::AsyncWriteExt;

use super::{Answer, App, State, extract::Id, problem::Problem};
use crate::{
    catalog::import::{self, File, Options, Phase, Report, price::Mark},
    domain::{Millis, money::Currency, new_id, now, text, to_json},
    store,
};

/// A running import that has not reported for this long has lost its process.
const SILENCE: Millis = 30_000;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Upload {
    shop: Option<String>,
    /// For messages only.
    filename: Option<String>,
    currency: Option<Currency>,
    encoding: Option<String>,
    decimal: Option<Mark>,
    /// `FIELD=COLUMN`; may be repeated.
    #[serde(default)]
    map: Vec<String>,
    replace: Option<bool>,
    force: Option<bool>,
    /// Show the columns and first products, and store nothing.
    preview: Option<bool>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum ImportState {
    Running,
    Done,
    Failed,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub(super) struct Import {
    id: String,
    shop: String,
    state: ImportState,
    phase: Phase,
    done: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    total: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    report: Option<Report>,
}

impl Upload {
    fn read(query: &str) -> Result<Self, Problem> {
        let (maps, others): (Vec<&str>, Vec<&str>) = query.split('&').partition(|pair| pair.starts_with("map="));
        let uri = format!("/?{}", others.join("&")).parse().map_err(Problem::bad_request)?;
        let upload = axum::extract::Query::<Self>::try_from_uri(&uri)
            .map_err(|error| Problem::bad_request(error.body_text()))?
            .0;
        Ok(Self {
            map: url::form_urlencoded::parse(maps.join("&").as_bytes()).map(|(_, pair)| pair.into()).collect(),
            ..upload
        })
    }
}

pub(super) async fn start(server: State, request: Request) -> Result<Response, Problem> {
    let Upload { shop, filename, currency, encoding, decimal, map, replace, force, preview } =
        Upload::read(request.uri().query().unwrap_or(""))?;
    let options =
        Options { shop, currency, encoding, decimal, map, replace: replace == Some(true), force: force == Some(true) };
    let upload = receive(&server, request).await?;
    let file =
        File { path: upload.to_path_buf(), name: text::clip(filename.as_deref().unwrap_or("the upload"), 200).into() };
    if preview == Some(true) {
        return Ok(Json(server.catalog.preview(file, options).await).into_response());
    }
    options.check().map_err(Problem::bad_request)?;
    let shop = options.shop.clone().unwrap_or(import::DEFAULT_SHOP.into());
    let job = Import {
        id: new_id("import"),
        shop,
        state: ImportState::Running,
        phase: Phase::Reading,
        done: 0,
        total: None,
        error: None,
        report: None,
    };
    save(&server, &job).await?;
    let (app, running) = (server.app.clone(), job.clone());
    tokio::spawn(async move {
        run(&app, running, file, options).await;
        drop(upload);
    });
    Ok((StatusCode::ACCEPTED, Json(job)).into_response())
}

async fn receive(app: &App, request: Request) -> Result<tempfile::TempPath, Problem> {
    let disk = |error: std::io::Error| Problem::unavailable("Storage", error);
    let (file, path) =
        tempfile::Builder::new().prefix("upload-").tempfile_in(&app.settings.data_dir).map_err(disk)?.into_parts();
    let (mut file, mut chunks, mut length) =
        (tokio::fs::File::from_std(file), request.into_body().into_data_stream(), 0);
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(|_| Problem::bad_request("The upload was cut off."))?;
        length += chunk.len() as u64;
        if length > app.settings.limits.import_bytes {
            return Err(Problem::too_large(format!(
                "An import may have at most {} bytes.",
                app.settings.limits.import_bytes
            )));
        }
        file.write_all(&chunk).await.map_err(disk)?;
    }
    file.flush().await.map_err(disk).map(|()| path)
}

async fn run(app: &App, mut job: Import, file: File, options: Options) {
    let status = Arc::new(import::Status::default());
    let mut importing = std::pin::pin!(app.catalog.import(vec![file], options, status.clone()));
    while job.state == ImportState::Running {
        match tokio::time::timeout(Duration::from_millis(400), &mut importing).await {
            Ok(Ok(report)) => (job.state, job.report) = (ImportState::Done, Some(report)),
            Ok(Err(error)) => (job.state, job.error) = (ImportState::Failed, Some(format!("{error:#}"))),
            Err(_) => {}
        }
        (job.phase, job.done, job.total) = status.read();
        if let Err(error) = save(app, &job).await {
            tracing::warn!("cannot store an import's progress: {error}");
        }
    }
}

async fn save(app: &App, job: &Import) -> store::Result<()> {
    let mut db = app.store.write().await?;
    db.save_import(&job.id, &to_json(job), now()).await?;
    db.commit().await
}

pub(super) async fn status(server: State, Id(id): Id) -> Answer<Import> {
    let (mut job, updated_at) =
        server.store.read().await?.import::<Import>(&id).await?.ok_or_else(|| Problem::not_found("import"))?;
    if job.state == ImportState::Running && now() - updated_at > SILENCE {
        (job.state, job.error) =
            (ImportState::Failed, Some("The server stopped during this import. Send the file again.".into()));
    }
    Ok(Json(job))
}
