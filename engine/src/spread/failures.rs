//! Errors on their way from a task to the caller.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::common::{Error, ErrorKind};

const MARK: &str = "tpcdi-error:";
/// Starts a notice that is none. No file's name can.
const DEFERRED: char = '\0';

/// A form of the error that survives being quoted within other messages.
pub fn failure_text(error: &Error) -> String {
    format!("{error} [{MARK}{}]", BASE64_STANDARD.encode(serde_json::to_vec(error).unwrap_or_default()))
}

pub(super) fn failure_in(text: &str, cluster: &str) -> Error {
    let encoded = text.rsplit_once(MARK).and_then(|(_, rest)| rest.split_once(']'));
    let json = encoded.and_then(|(encoded, _)| BASE64_STANDARD.decode(encoded).ok());
    match json.and_then(|json| serde_json::from_slice::<Error>(&json).ok()) {
        Some(error) if error.kind() == ErrorKind::Memory => error.context("on an executor"),
        Some(error) if matches!(error.kind(), ErrorKind::Io | ErrorKind::Storage) => error
            .context("on an executor")
            .advice("executors must reach the database and the files by the same paths, with credentials of their own"),
        Some(error) => error,
        None => Error::new(ErrorKind::Io, format!("the cluster at {cluster} failed: {text}")),
    }
}

/// A task of the last stage does not fail on a bad row, but leaves this notice. The error then comes behind the rows of the
/// partitions before it, so it is that of the first bad row and not of the fastest machine.
pub(super) fn deferred(partition: usize, error: &Error) -> String {
    format!("{DEFERRED}{partition} {}", failure_text(error))
}

/// The partition, and the text of its failure.
pub(super) fn as_deferred(notice: &str) -> Option<(usize, &str)> {
    let (partition, text) = notice.strip_prefix(DEFERRED)?.split_once(' ')?;
    Some((partition.parse().ok()?, text))
}
