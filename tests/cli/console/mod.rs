//! The console: its guards and endpoints over HTTP, and its page in Chromium.

mod browser;
mod endpoints;
mod guards;

use serde_json::{Value, json};

use crate::remote::served::Served;
use crate::support::Scratch;

/// A running `soulfs console`, or `soulfs serve`, with a secret that is signed in.
struct Console {
    server: Served,
    url: String,
    secret: String,
}

impl Console {
    fn start(home: &Scratch) -> Self {
        let server = Served::running(home, home.command(&["console", "--no-open", "--actor", "kim"]));
        let (url, pass) = server.url.split_once("/#pass=").map(|it| (it.0.to_owned(), it.1.to_owned())).unwrap();
        let mut console = Self { server, url, secret: pass };
        console.secret = console.ok("sign-in", json!({}))["key"].as_str().unwrap().to_owned();
        console
    }

    fn served(home: &Scratch, options: &[&str]) -> Self {
        let (secret, server) = (home.token("owner --all"), Served::with(home, options));
        Self { url: server.url.clone(), server, secret }
    }

    fn send(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &str) -> ureq::http::Response<String> {
        let agent: ureq::Agent = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().into();
        let request = ureq::http::Request::builder().method(method).uri(format!("{}{path}", self.url));
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        agent.run(request.body(body).unwrap()).unwrap().map(|mut body| body.read_to_string().unwrap())
    }

    fn post(&self, secret: &str, headers: &[(&str, &str)], name: &str, fields: &Value) -> (u16, Value) {
        let bearer = format!("Bearer {secret}");
        let headers = [headers, &[("authorization", &bearer)]].concat();
        let response = self.send("POST", &format!("/console/api/{name}"), &headers, &fields.to_string());
        (response.status().as_u16(), serde_json::from_str(response.body()).unwrap())
    }

    #[track_caller]
    fn ok(&self, name: &str, fields: Value) -> Value {
        let (status, answer) = self.post(&self.secret, &[], name, &fields);
        assert_eq!(status, 200, "{name}: {answer}");
        answer
    }

    #[track_caller]
    fn fails(&self, name: &str, fields: Value, code: &str) {
        let answer = self.post(&self.secret, &[], name, &fields).1;
        assert_eq!(answer["error"]["code"], code, "{name}: {answer}");
    }
}
