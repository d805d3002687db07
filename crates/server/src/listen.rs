//! Sockets: TLS, the bounds on connections, and stopping without cutting a request short.
//!
//! The server's bounds, which are for all its clients together:
//!
//! | Bound | Past it |
//! |---|---|
//! | 512 connections | The connection is closed |
//! | 64 requests at work, with a wait of 10 s; 128 event streams; 768 MiB at once of bodies over 64 KiB | 429, `busy` |
//! | A body of 384 MiB; headers of 64 KiB | 413, `too_large`; 431 |
//! | 10 s for a handshake, for headers, or without progress; uploads below 32 KiB/s | The connection is closed |

use std::net::{SocketAddr, ToSocketAddrs};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use hyper_util::service::TowerToHyperService;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use soulfs_door::{Door, Error, ErrorCode, Result};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_io_timeout::TimeoutStream;
use tokio_rustls::TlsAcceptor;

use crate::app::{App, McpEndpoint};
use crate::body::PATIENCE;
use crate::console::{self, ConsoleOptions};

const CONNECTIONS: usize = 512;
/// The open files that one connection may need: its socket, and while it writes the store's database, a lock and a note.
const FILES_PER_CONNECTION: u64 = 6;
/// The open files that the server needs without any connection.
const OTHER_FILES: u64 = 64;
/// The most that a request's line and headers may take.
const HEAD_BYTES: usize = 64 << 10;
/// Longer than a write waits for its lock.
const DRAINING: Duration = Duration::from_secs(30);

/// Where and how to serve.
pub struct ServeOptions {
    /// A host and a port.
    pub listen: String,
    /// The PEM files for TLS.
    pub certificate_and_key: Option<(PathBuf, PathBuf)>,
    /// Whether an address other than loopback may go without TLS.
    pub allow_plain_http: bool,
    /// Takes one line for each request.
    pub log: fn(&str),
    /// What speaks MCP, beside the API.
    pub mcp: McpEndpoint,
    /// The console, which is served beside the API or in its place.
    pub console: ConsoleOptions,
}

/// Serves until SIGINT or SIGTERM, and then finishes the requests under way. `listening` is given the base URL.
pub fn serve(door: Door, options: &ServeOptions, listening: impl FnOnce(&str) -> Result<()>) -> Result<()> {
    let address = address(options)?;
    let tls = options.certificate_and_key.as_ref().map(acceptor).transpose()?;
    if options.console.local.is_none() && door.tokens()?.is_empty() {
        (options.log)("no token exists yet, so every request will be refused; run `soulfs token create NAME --all`");
    }
    let connections = most_connections(options.log);
    let app = App::new(door, options.log, options.mcp);
    let failed = |cause| Error::io("start the server", &cause);
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build().map_err(failed)?;
    let served = runtime.block_on(async {
        let mut terminate = signal(SignalKind::terminate()).map_err(failed)?;
        let mut interrupt = signal(SignalKind::interrupt()).map_err(failed)?;
        let listener = TcpListener::bind(address).await.map_err(|cause| {
            let message = format!("cannot listen on {address}: {cause}");
            let option = if options.console.local.is_some() { "--port" } else { "--listen" };
            Error::new(ErrorCode::IoError, message, format!("choose another with {option}"))
        })?;
        let scheme = if tls.is_some() { "https" } else { "http" };
        listening(&format!("{scheme}://{}", listener.local_addr().map_err(failed)?))?;
        let router = console::router(&app, &options.console, address.ip(), tls.is_some());
        let graceful = GracefulShutdown::new();
        tokio::select! {
            () = accept(listener, tls, router, connections, &graceful) => {}
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
        app.stopping.send_replace(true);
        (options.log)("stopping");
        tokio::select! {
            _ = timeout(DRAINING, graceful.shutdown()) => {}
            _ = interrupt.recv() => {}
        }
        Ok(())
    });
    runtime.shutdown_timeout(Duration::from_secs(1));
    served
}

/// Raises the limit on open files to what the connections need, and gives how many there is room for.
fn most_connections(log: fn(&str)) -> usize {
    let needed = OTHER_FILES + CONNECTIONS as u64 * FILES_PER_CONNECTION;
    let allowed = soulfs_door::allow_open_files(needed);
    if allowed >= needed {
        return CONNECTIONS;
    }
    // Most connections are idle or wait for events, and those need only their socket.
    let connections = CONNECTIONS.min((allowed / 2).max(1) as usize);
    if connections < CONNECTIONS {
        log(&format!(
            "the limit of {allowed} open files allows {connections} connections instead of {CONNECTIONS}; \
             raise it with `ulimit -n {needed}`"
        ));
    }
    connections
}

fn address(options: &ServeOptions) -> Result<SocketAddr> {
    let address = options.listen.to_socket_addrs().ok().and_then(|mut all| all.next()).ok_or_else(|| {
        let message = format!("{:.80?} is not an address with a port", options.listen);
        Error::new(ErrorCode::InvalidConfig, message, "give one such as 127.0.0.1:7685 or [::]:7685")
    })?;
    if !address.ip().is_loopback() && options.certificate_and_key.is_none() && !options.allow_plain_http {
        let message = format!("on {address}, tokens and notes would cross the network unencrypted");
        let hint = "give --tls-cert and --tls-key, or --allow-plain-http behind a VPN or a proxy";
        return Err(Error::new(ErrorCode::InvalidConfig, message, hint));
    }
    Ok(address)
}

fn acceptor((certificate, key): &(PathBuf, PathBuf)) -> Result<TlsAcceptor> {
    let unusable = |file: &Path, why: String| {
        let hint = "give a PEM certificate chain and its own unencrypted PEM key";
        Error::new(ErrorCode::InvalidConfig, format!("{} cannot be used for TLS: {why}", file.display()), hint)
    };
    let read = |file: &Path| std::fs::read(file).map_err(|it| Error::io(format!("read {}", file.display()), &it));
    let chain = CertificateDer::pem_slice_iter(&read(certificate)?)
        .collect::<Result<Vec<_>, _>>()
        .map_err(|cause| unusable(certificate, cause.to_string()))?;
    // The parser's own words could quote a line of the key.
    let secret = PrivateKeyDer::from_pem_slice(&read(key)?).map_err(|_| unusable(key, "it holds no key".to_owned()))?;
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but is a fraction of the size of aws-lc")]
    let config = rustls::ServerConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()))
        .with_safe_default_protocol_versions()
        .and_then(|config| config.with_no_client_auth().with_single_cert(chain, secret));
    Ok(Arc::new(config.map_err(|cause| unusable(certificate, cause.to_string()))?).into())
}

async fn accept(
    listener: TcpListener,
    tls: Option<TlsAcceptor>,
    router: Router,
    most: usize,
    graceful: &GracefulShutdown,
) {
    let room = Arc::new(Semaphore::new(most));
    loop {
        let Ok((socket, peer)) = listener.accept().await else {
            // Most likely no file descriptor is free, until some connection ends.
            sleep(Duration::from_millis(50)).await;
            continue;
        };
        let Ok(place) = room.clone().try_acquire_owned() else { continue };
        let (tls, router, watcher) = (tls.clone(), router.clone(), graceful.watcher());
        tokio::spawn(async move {
            let socket = bounded(socket);
            match tls {
                None => converse(socket, peer, router, watcher).await,
                Some(tls) => {
                    if let Ok(Ok(socket)) = timeout(PATIENCE, tls.accept(socket)).await {
                        converse(socket, peer, router, watcher).await;
                    }
                }
            }
            drop(place);
        });
    }
}

/// A client that stops reading is dropped.
fn bounded(socket: TcpStream) -> impl AsyncRead + AsyncWrite + Unpin + Send {
    let _ = socket.set_nodelay(true);
    let mut socket = TimeoutStream::new(socket);
    socket.set_write_timeout(Some(PATIENCE));
    Box::pin(socket)
}

async fn converse(
    socket: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    peer: SocketAddr,
    router: Router,
    watcher: Watcher,
) {
    let router = TowerToHyperService::new(router);
    let service = service_fn(move |mut request: hyper::Request<_>| {
        request.extensions_mut().insert(peer);
        router.call(request)
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(PATIENCE).max_buf_size(HEAD_BYTES);
    let _ = watcher.watch(http.serve_connection(TokioIo::new(socket), service)).await;
}
