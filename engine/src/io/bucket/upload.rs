//! Writing an object. Nobody sees it until it is whole.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::mem;
use std::sync::Arc;

use object_store::path::Path as Key;
use object_store::{MultipartUpload, ObjectStoreExt};
use parking_lot::Mutex;

use super::client::{Call, Client};
use crate::io::file_system::{DraftFile, WritableFile};

/// An object has at most 10,000 parts, so every thousand they double.
const FIRST_PART_BYTES: usize = 8 << 20;
const PARTS_AT_ONCE: usize = 3;

/// Clones write the same object.
#[derive(Clone)]
pub(super) struct Upload(Arc<Mutex<State>>);

struct State {
    client: Arc<Client>,
    key: Key,
    waiting: Vec<u8>,
    /// A small object is one request.
    in_parts: Option<Box<dyn MultipartUpload>>,
    parts: usize,
    sending: VecDeque<Call<()>>,
    is_closed: bool,
    /// Nobody else writes this key.
    is_fresh: bool,
}

impl Upload {
    pub fn new(client: Arc<Client>, key: Key) -> Self {
        let (waiting, in_parts, parts, sending, is_closed) = Default::default();
        Self(Arc::new(Mutex::new(State {
            client,
            key,
            waiting,
            in_parts,
            parts,
            sending,
            is_closed,
            is_fresh: false,
        })))
    }

    pub fn with_fresh_key(self) -> Self {
        self.0.lock().is_fresh = true;
        self
    }
}

impl State {
    fn part_bytes(&self) -> usize {
        FIRST_PART_BYTES << (self.parts / 1000)
    }

    fn send_part(&mut self) -> io::Result<()> {
        let key = self.key.clone();
        let begin = || self.client.start(|store| async move { store.put_multipart(&key).await }).wait();
        let upload = self.in_parts.take().map_or_else(begin, Ok)?;
        let part = self.in_parts.insert(upload).put_part(mem::take(&mut self.waiting).into());
        self.sending.push_back(self.client.start(|_| part));
        self.parts += 1;
        let overdue = self.sending.len().saturating_sub(PARTS_AT_ONCE);
        self.sending.drain(..overdue).try_for_each(Call::wait)
    }

    fn close(&mut self) -> io::Result<()> {
        if self.in_parts.is_none() {
            return self.client.put(self.key.clone(), mem::take(&mut self.waiting).into());
        } else if !self.waiting.is_empty() {
            self.send_part()?;
        }
        self.sending.drain(..).try_for_each(Call::wait)?;
        let Some(mut upload) = self.in_parts.take() else { return Ok(()) };
        match self.client.start(|_| async move { upload.complete().await.map(drop) }).wait() {
            // The reply was lost, and the repeated request found the upload gone.
            Err(_) if self.is_fresh && self.client.head(self.key.clone()).is_ok() => Ok(()),
            outcome => outcome,
        }
    }
}

impl Drop for State {
    fn drop(&mut self) {
        self.sending.clear();
        if let Some(mut upload) = self.in_parts.take() {
            // Parts that stay are seen by nobody.
            let _ = self.client.start(|_| async move { upload.abort().await }).wait();
        }
    }
}

impl Write for Upload {
    fn write(&mut self, content: &[u8]) -> io::Result<usize> {
        let mut state = self.0.lock();
        let count = content.len().min(state.part_bytes() - state.waiting.len());
        state.waiting.extend_from_slice(&content[..count]);
        if state.waiting.len() == state.part_bytes() {
            state.send_part()?;
        }
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl WritableFile for Upload {
    fn close(&mut self) -> io::Result<()> {
        let mut state = self.0.lock();
        if mem::replace(&mut state.is_closed, true) { Ok(()) } else { state.close() }
    }

    fn sync(&mut self) -> io::Result<()> {
        self.close()
    }
}

impl DraftFile for Upload {
    fn writer(&self) -> io::Result<Box<dyn Write + Send>> {
        Ok(Box::new(self.clone()))
    }

    fn publish(mut self: Box<Self>) -> io::Result<()> {
        self.close()
    }
}
