//! The URL of an object.

use std::io;
use std::path::Path;

use object_store::path::Path as Key;

use crate::common::without_secrets;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Cloud {
    Amazon,
    Google,
    Azure,
}

pub(super) struct Address {
    pub cloud: Cloud,
    /// The scheme and the bucket.
    pub root: String,
    pub key: Key,
}

/// Whether a path starts with a scheme, such as `s3://`.
pub fn is_url(path: impl AsRef<Path>) -> bool {
    // One letter would be a drive.
    let is_scheme = |text: &str| text.len() > 1 && text.bytes().all(|byte| byte.is_ascii_alphanumeric());
    path.as_ref().to_string_lossy().split_once("://").is_some_and(|(scheme, _)| is_scheme(scheme))
}

impl Address {
    pub fn of(path: &Path) -> io::Result<Self> {
        let invalid = |why: &str| io::Error::new(io::ErrorKind::InvalidInput, why);
        let url =
            path.to_str().ok_or_else(|| invalid("it is not UTF-8"))?.replace(std::path::MAIN_SEPARATOR, "/");
        let (scheme, rest) = url.split_once("://").ok_or_else(|| invalid("it is no URL"))?;
        let scheme = scheme.to_ascii_lowercase();
        let cloud = match &*scheme {
            "s3" | "s3a" => Cloud::Amazon,
            "gs" => Cloud::Google,
            "az" | "azure" | "abfs" | "abfss" => Cloud::Azure,
            _ => return Err(invalid("a URL must start with s3://, gs:// or az://")),
        };
        if without_secrets(&url) != url {
            return Err(invalid("a URL must hold no secret; the environment gives the credentials"));
        }
        let (bucket, key) = rest.split_once('/').unwrap_or((rest, ""));
        if bucket.is_empty() || !bucket.bytes().all(|it| it.is_ascii_alphanumeric() || b"-._@".contains(&it))
        {
            return Err(invalid("the name of a bucket must follow the scheme"));
        }
        let key = Key::parse(key).map_err(|_| invalid("no part of a URL may be empty, . or .."))?;
        Ok(Self { cloud, root: format!("{scheme}://{bucket}"), key })
    }
}
