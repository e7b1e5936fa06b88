//! Requests to one bucket, for callers that block. No error that leaves here holds a secret.

use std::ops::Range;
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::{Duration, Instant};
use std::{io, process, thread};

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt};
use object_store::path::Path as Key;
use object_store::{GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt, PutMode};
use parking_lot::Mutex;
use regex::Regex;
use tokio::runtime::{Builder, Runtime};
use tokio::task::{AbortHandle, JoinHandle};

use super::address::Address;
use super::credentials::{connect, settings};
use crate::common::without_secrets;

/// For a put whose reply was lost. `object_store` repeats the requests that it knows to be harmless.
const PUT_ATTEMPTS: usize = 8;
/// For a store that does not even tell whether the put has arrived.
const PUT_PATIENCE: Duration = Duration::from_secs(60);

pub(super) struct Client {
    root: String,
    settings: Vec<(String, String)>,
    /// A forked process has none of the threads.
    process: u32,
    store: Arc<dyn ObjectStore>,
    /// Not the database's threads, which block while they wait for these.
    runtime: Arc<Runtime>,
    pub heeds_conditions: OnceLock<()>,
}

/// A request that is under way. Dropping it gives it up.
pub(super) struct Call<T> {
    client: Arc<Client>,
    task: JoinHandle<object_store::Result<T>>,
}

impl<T> Call<T> {
    pub fn wait(mut self) -> io::Result<T> {
        let outcome = pollster::block_on(tokio::task::unconstrained(&mut self.task))?;
        outcome.map_err(|cause| self.client.explain(&cause))
    }
}

impl<T> Drop for Call<T> {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Client {
    /// Clients are kept for their connections and tokens.
    pub fn of(address: &Address) -> io::Result<Arc<Self>> {
        static CLIENTS: Mutex<Vec<Arc<Client>>> = Mutex::new(Vec::new());
        let (settings, process) = (settings(), process::id());
        let mut clients = CLIENTS.lock();
        let own = || clients.iter().filter(|client| client.process == process);
        if let Some(known) = own().find(|client| client.root == address.root && client.settings == settings) {
            return Ok(known.clone());
        }
        let store = connect(address, &settings)
            .map_err(|cause| io::Error::other(censor(&cause.to_string(), &settings)))?;
        let runtime = match own().next() {
            Some(other) => other.runtime.clone(),
            None => {
                // They mostly wait, and the more there are, the more they wake each other.
                let threads = thread::available_parallelism().map_or(1, |cores| cores.get().div_ceil(2));
                Arc::new(
                    Builder::new_multi_thread()
                        .worker_threads(threads)
                        .enable_all()
                        .thread_name("tpcdi-bucket")
                        .build()?,
                )
            }
        };
        let root = address.root.clone();
        let client =
            Arc::new(Self { root, settings, process, store, runtime, heeds_conditions: OnceLock::new() });
        clients.push(client.clone());
        Ok(client)
    }

    pub fn start<T: Send + 'static, F>(
        self: &Arc<Self>,
        request: impl FnOnce(Arc<dyn ObjectStore>) -> F,
    ) -> Call<T>
    where
        F: Future<Output = object_store::Result<T>> + Send + 'static,
    {
        Call { client: self.clone(), task: self.runtime.spawn(request(self.store.clone())) }
    }

    pub fn in_background<F>(&self, work: impl FnOnce(Arc<dyn ObjectStore>) -> F) -> AbortHandle
    where
        F: Future<Output = ()> + Send + 'static,
    {
        self.runtime.spawn(work(self.store.clone())).abort_handle()
    }

    pub fn url(&self, key: &Key) -> String {
        format!("{}/{key}", self.root)
    }

    pub fn head(self: &Arc<Self>, key: Key) -> io::Result<ObjectMeta> {
        self.start(|store| async move { store.head(&key).await }).wait()
    }

    pub fn get(self: &Arc<Self>, key: Key) -> io::Result<Bytes> {
        self.start(|store| async move { store.get(&key).await?.bytes().await }).wait()
    }

    /// It fails if the object has been replaced, so that no reader gets a mix of two.
    pub fn get_range(self: &Arc<Self>, object: &ObjectMeta, range: Range<u64>) -> Call<Bytes> {
        let key = object.location.clone();
        let options =
            GetOptions { range: Some(range.into()), if_match: object.e_tag.clone(), ..Default::default() };
        self.start(|store| async move { store.get_opts(&key, options).await?.bytes().await })
    }

    pub fn put(self: &Arc<Self>, key: Key, content: Bytes) -> io::Result<()> {
        self.start(|store| async move { store.put(&key, content.into()).await.map(drop) }).wait()
    }

    /// Fails with `AlreadyExists` if the key is taken. No other writer may have the same `content`: a put whose reply was
    /// lost finds the key taken when it is repeated, and only the content tells by whom.
    pub fn put_new(self: &Arc<Self>, key: &Key, content: &Bytes) -> io::Result<()> {
        let start = Instant::now();
        let mut attempts = 0;
        loop {
            let (at, payload) = (key.clone(), content.clone().into());
            let put =
                self.start(|store| async move { store.put_opts(&at, payload, PutMode::Create.into()).await });
            let Err(failure) = put.wait() else { return Ok(()) };
            let is_refused =
                [io::ErrorKind::PermissionDenied, io::ErrorKind::InvalidInput].contains(&failure.kind());
            attempts += 1;
            if attempts == 1 && is_refused {
                return Err(failure);
            }
            match self.get(key.clone()) {
                Ok(stored) if stored == content => return Ok(()),
                Ok(_) => return Err(io::ErrorKind::AlreadyExists.into()),
                // It may have arrived, or may yet, so the race must not count as lost.
                Err(cause)
                    if start.elapsed() > PUT_PATIENCE
                        || cause.kind() == io::ErrorKind::NotFound && attempts >= PUT_ATTEMPTS =>
                {
                    return Err(io::Error::other(failure.to_string()));
                }
                Err(_) => thread::sleep(start.elapsed() / 4),
            }
        }
    }

    pub fn delete(self: &Arc<Self>, key: Key) -> io::Result<()> {
        let attempt = || {
            let key = key.clone();
            self.start(|store| async move { store.delete(&key).await }).wait()
        };
        // Amazon's is a POST, which `object_store` does not repeat when its reply is lost.
        attempt()
            .or_else(|failure| if failure.kind() == io::ErrorKind::Other { attempt() } else { Err(failure) })
    }

    /// The objects and folders right below a key.
    pub fn children(self: &Arc<Self>, key: &Key) -> io::Result<Vec<Key>> {
        let folder = key.clone();
        let found =
            self.start(|store| async move { store.list_with_delimiter(Some(&folder)).await }).wait()?;
        let all = found.objects.into_iter().map(|object| object.location).chain(found.common_prefixes);
        // Consoles mark a folder with an empty object.
        Ok(all.filter(|child| child != key).collect())
    }

    /// The first so many objects below a key, at any depth.
    pub fn descendants(self: &Arc<Self>, key: &Key, most: usize) -> io::Result<Vec<ObjectMeta>> {
        let folder = key.clone();
        self.start(|store| async move { store.list(Some(&folder)).take(most).try_collect().await }).wait()
    }

    fn explain(&self, cause: &object_store::Error) -> io::Error {
        use object_store::Error as E;
        let text = censor(&cause.to_string(), &self.settings);
        match cause {
            _ if text.contains("NoSuchBucket") || text.contains("ContainerNotFound") => {
                io::Error::new(io::ErrorKind::InvalidInput, format!("there is no bucket {}", self.root))
            }
            E::NotFound { .. } => io::Error::new(io::ErrorKind::NotFound, "there is no such object"),
            E::Precondition { .. } => io::Error::other("it was replaced while it was being read"),
            // A listing does not tell a refusal from other failures.
            _ if matches!(cause, E::PermissionDenied { .. } | E::Unauthenticated { .. })
                || text.contains("403 Forbidden") =>
            {
                io::Error::new(io::ErrorKind::PermissionDenied, text)
            }
            _ => {
                let root =
                    std::iter::successors(Some(cause as &dyn std::error::Error), |it| it.source()).last();
                let root =
                    root.map(|it| censor(&it.to_string(), &self.settings)).filter(|it| !text.contains(it));
                io::Error::other(root.map_or(text.clone(), |root| format!("{text}: {root}")))
            }
        }
    }
}

/// A store's refusal may quote the whole request, so only its code and message stay.
fn censor(message: &str, settings: &[(String, String)]) -> String {
    static TOLD: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new("<(?:Code|Message)>([^<\n]*)").ok());
    let mut text = message.to_owned();
    if let (Some(body), Some(told)) = (message.find('<'), TOLD.as_ref()) {
        let parts: Vec<_> = told.captures_iter(message).map(|found| found.extract::<1>().1[0]).collect();
        text.replace_range(body.., &parts.join(": "));
    }
    let is_secret =
        |name: &str| ["KEY", "SECRET", "TOKEN", "PASSWORD"].iter().any(|word| name.contains(word));
    let is_path = |name: &str| name.ends_with("_FILE");
    for (_, secret) in
        settings.iter().filter(|(name, value)| is_secret(name) && !is_path(name) && value.len() > 3)
    {
        text = text.replace(secret, "***");
    }
    without_secrets(text.trim()).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_keeps_its_reason_and_loses_its_secrets() {
        let settings = [("AWS_ACCESS_KEY_ID".into(), "AKIA1234".into())];
        let refusal = "GET http://me:pass/word@host/b/k - 403: <Error><Code>Bad</Code><Message>No AKIA1234</Message>\
                       <CanonicalRequest>x-amz-security-token:hush</CanonicalRequest></Error>";
        assert_eq!(censor(refusal, &settings), "GET http://***@host/b/k - 403: Bad: No ***");
        assert_eq!(
            censor("GET https://host/b/k?sv=1&sig=hush failed", &[]),
            "GET https://host/b/k?*** failed"
        );
    }
}
