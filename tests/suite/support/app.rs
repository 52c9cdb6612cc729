//! `TestApp`: the real router, database and index, on a real socket.
//! The same settings can also start the real binary, for commands and crashes.

use std::{collections::HashMap, path::PathBuf};

use cartwright::{cli::settings::Sources, http::App};
use sqlx::Connection;
use tokio_util::task::AbortOnDropHandle;

use super::*;

pub const ADMIN_KEY: &str = "an-admin-key-for-tests";

pub const KITCHEN: &str = "\
id,item_group_id,title,brand,category,price,quantity,rating,rating_count,color,size,material,description,link
steel,,Steel kettle,Brewly,Kettles,39.00 USD,5,4.6,900,,,steel,Holds 1.7 L.,https://shop.example/steel
glass,,Glass kettle,Vitra,Kettles,59.00 USD,1,4.4,300,,,glass,Glows blue.,https://shop.example/glass
plastic,,Plastic kettle,Budgo,Kettles,24.50 USD,,4.0,50,,,plastic,Light.,
filter,,Kettle filter,Brewly,Filters,5.00 USD,9,4.9,2000,,,,Stops limescale.,
mug,,Café 東京 mug,Claywork,Mugs,12.00 USD,5000,4.2,10,,,clay,,
plate,,Dinner plate,Claywork,Plates,8.00 USD,5000,,,,,clay,,
tee-s,tee,Cotton shirt,Wearly,Shirts,15.00 USD,3,,,Black,S,cotton,,
tee-m,tee,Cotton shirt,Wearly,Shirts,18.00 USD,3,,,Black,M,cotton,,
tee-l,tee,Cotton shirt,Wearly,Shirts,18.00 USD,0,,,White,L,cotton,,
tent1,,Ridge tent,Camply,Tents,220.00 USD,2,4.9,500,,,,,
tent2,,Dome tent,Camply,Tents,120.00 USD,2,4.1,500,,,,,
bag,,Down sleeping bag,Camply,Sleeping bags,110.00 USD,2,4.5,80,,,,,
stove,,Gas stove,Camply,Stoves,45.00 USD,2,4.5,80,,,,,
";

#[derive(Clone, Copy, PartialEq)]
pub enum Database {
    Sqlite,
    Postgres,
}

pub struct Builder {
    database: Database,
    catalog: String,
    script: Vec<Step>,
    environment: HashMap<String, String>,
}

/// Data and settings, with no server yet.
pub struct Site {
    pub folder: tempfile::TempDir,
    pub environment: HashMap<String, String>,
    model: Option<ScriptedModel>,
}

pub struct TestApp {
    pub site: Site,
    pub url: String,
    pub parts: App,
    _server: AbortOnDropHandle<anyhow::Result<()>>,
}

impl std::ops::Deref for TestApp {
    type Target = Site;

    fn deref(&self) -> &Site {
        &self.site
    }
}

impl Builder {
    pub fn catalog(self, csv: &str) -> Self {
        Self { catalog: csv.into(), ..self }
    }

    pub fn model(self, script: impl Into<Vec<Step>>) -> Self {
        Self { script: script.into(), ..self }
    }

    pub fn set(mut self, name: &str, value: impl ToString) -> Self {
        self.environment.insert(format!("CARTWRIGHT_{name}"), value.to_string());
        self
    }

    pub async fn site(mut self) -> Site {
        let folder = tempfile::tempdir().unwrap();
        self = self.set("DATA_DIR", folder.path().join("data").display());
        if self.database == Database::Postgres {
            let (server, name) = (required("CARTWRIGHT_TEST_POSTGRES"), cartwright::domain::new_id("test"));
            let mut connection = sqlx::PgConnection::connect(&server).await.unwrap();
            sqlx::query(sqlx::AssertSqlSafe(format!("CREATE DATABASE {name}"))).execute(&mut connection).await.unwrap();
            self = self.set("DATABASE_URL", format!("{}/{name}", server.rsplit_once('/').unwrap().0));
        }
        let model = if self.script.is_empty() { None } else { Some(ScriptedModel::start(self.script.clone()).await) };
        if let Some(model) = &model {
            self = self.set("MODEL__NAME", "scripted").set("MODEL__BASE_URL", &model.url);
        }
        let site = Site { folder, environment: self.environment, model };
        if !self.catalog.is_empty() {
            site.import(&self.catalog, Default::default()).await.unwrap();
        }
        site
    }

    pub async fn start(self) -> TestApp {
        self.site().await.start().await
    }
}

impl Site {
    pub fn model(&self) -> &ScriptedModel {
        self.model.as_ref().expect("this app has no model")
    }

    pub fn data_dir(&self) -> PathBuf {
        self.folder.path().join("data")
    }

    pub fn file(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        std::fs::write(self.folder.path().join(name), content).unwrap();
        self.folder.path().join(name).display().to_string()
    }

    pub async fn open(&self) -> App {
        let file = Some(self.folder.path().join("cartwright.toml"))
            .filter(|file| file.exists())
            .unwrap_or_else(|| self.file("empty.toml", "").into());
        cartwright::cli::open(Sources { file: Some(file), environment: self.environment.clone() }.load().unwrap())
            .await
            .unwrap()
    }

    /// Imports beside any running server, as the command does. An error comes back as its message.
    pub async fn import(
        &self,
        content: impl AsRef<[u8]>,
        options: cartwright::catalog::import::Options,
    ) -> Result<cartwright::catalog::import::Report, String> {
        let file =
            cartwright::catalog::import::File { path: self.file("catalog", content).into(), name: "catalog".into() };
        self.open()
            .await
            .catalog
            .import(vec![file], options, Default::default())
            .await
            .map_err(|error| format!("{error:#}"))
    }

    pub async fn export(&self) -> String {
        let mut lines = Vec::new();
        cartwright::catalog::export(&self.open().await.store, &mut lines).await.unwrap();
        String::from_utf8(lines).unwrap()
    }

    /// Every product, by its id in the file.
    pub async fn products(&self) -> std::collections::BTreeMap<String, Value> {
        let products =
            self.export().await.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect::<Vec<_>>();
        products.into_iter().map(|product| (text(&product["source_id"]).to_owned(), product)).collect()
    }

    pub async fn start(self) -> TestApp {
        let parts = self.open().await;
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let server = tokio::spawn(cartwright::http::serve(parts.clone(), listener, std::future::pending()));
        TestApp { site: self, url, parts, _server: AbortOnDropHandle::new(server) }
    }
}

impl TestApp {
    pub fn builder() -> Builder {
        Self::on(Database::Sqlite)
    }

    pub fn on(database: Database) -> Builder {
        let builder = Builder { database, catalog: KITCHEN.into(), script: Vec::new(), environment: HashMap::new() };
        let settings = [
            ("EMBEDDING__MODEL", "off"),
            ("LISTEN", "127.0.0.1:0"),
            ("ADMIN_KEY", ADMIN_KEY),
            ("SHOPS__DEFAULT__TAKES_ORDERS", "true"),
            ("TURN__BACKOFF_SECS", "0.01"),
            ("LIMITS__TURNS_PER_MINUTE", "0"),
            ("LIMITS__GUESTS_PER_MINUTE", "0"),
            ("LIMITS__REQUESTS_PER_MINUTE", "0"),
        ];
        settings.into_iter().fold(builder, |builder, (name, value)| builder.set(name, value))
    }

    pub async fn shopper(&self) -> Shopper {
        Shopper::guest(&self.url).await
    }

    pub fn admin(&self) -> Shopper {
        Shopper::with_token(&self.url, ADMIN_KEY)
    }

    pub fn nobody(&self) -> Shopper {
        Shopper::with_token(&self.url, "")
    }

    pub async fn product_path(&self, source_id: &str) -> String {
        format!("/v1/admin/products/{}", text(&self.products().await[source_id]["id"]))
    }
}
