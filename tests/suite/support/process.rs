//! Runs the real binary on a site's data.
//! A server is killed when its handle is dropped.

use std::process::Stdio;

use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
};

use super::app::Site;

pub struct Server {
    pub url: String,
    pub child: Child,
}

impl Site {
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cartwright"));
        command
            .args(arguments)
            .env_clear()
            .envs(&self.environment)
            .current_dir(self.folder.path())
            .stdin(Stdio::null())
            .kill_on_drop(true);
        command
    }

    /// Stdout on success, stderr on failure.
    pub async fn run(&self, arguments: &[&str]) -> Result<String, String> {
        let output = self.command(arguments).output().await.unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
    }

    /// Its log goes to `server.log` in the site's folder.
    pub async fn spawn(&self, mut command: Command) -> Server {
        let log =
            std::fs::File::options().create(true).append(true).open(self.folder.path().join("server.log")).unwrap();
        let mut child = command.stdout(Stdio::piped()).stderr(log).spawn().unwrap();
        let line = BufReader::new(child.stdout.take().unwrap()).lines().next_line().await.unwrap();
        Server { url: line.unwrap_or_else(|| panic!("{}", self.log())).rsplit(' ').next().unwrap().into(), child }
    }

    pub async fn serve(&self) -> Server {
        self.spawn(self.command(&["serve"])).await
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(self.folder.path().join("server.log")).unwrap()
    }
}
