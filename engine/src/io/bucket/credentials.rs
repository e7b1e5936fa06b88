//! Builds the client of a bucket from the cloud's usual environment variables.
//!
//! Without credentials, each of `object_store`'s builders would ask the machine's metadata address for some. That must be
//! asked for by name, so a client is built only when it is certain to take another way.

use std::sync::Arc;
use std::time::Duration;
use std::{env, io};

use http::Uri;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey, AwsCredential};
use object_store::azure::{AzureConfigKey, AzureCredential, MicrosoftAzureBuilder};
use object_store::gcp::{GcpCredential, GoogleCloudStorageBuilder, GoogleConfigKey};
use object_store::{BackoffConfig, ClientConfigKey, ObjectStore, RetryConfig, StaticCredentialProvider};
use url::Url;

use super::address::{Address, Cloud};

const FROM_INSTANCE: &str = "TPCDI_INSTANCE_CREDENTIALS";
const ADDRESSES: [&str; 6] = [
    "AWS_ENDPOINT",
    "AWS_ENDPOINT_URL",
    "AWS_ENDPOINT_URL_S3",
    "AZURE_ENDPOINT",
    "AZURE_STORAGE_ENDPOINT",
    "GOOGLE_BASE_URL",
];

/// All the variables that a client may depend on.
pub(super) fn settings() -> Vec<(String, String)> {
    let is_setting =
        |name: &str| ["AWS_", "GOOGLE_", "AZURE_", FROM_INSTANCE].iter().any(|it| name.starts_with(it));
    let texts =
        env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    // Compose and CI systems set a variable that has no value to the empty text.
    let trimmed = texts.map(|(name, value)| (name, value.trim().to_owned()));
    trimmed.filter(|(name, value)| is_setting(name) && !value.is_empty()).collect()
}

/// `object_store` panics on what cannot stand in a URL or a header.
fn check((name, value): &(String, String)) -> io::Result<()> {
    let is_address = ADDRESSES.contains(&&**name);
    let is_sent = ["_REGION", "_KEY_ID", "_TOKEN", "_ACCOUNT_NAME"].iter().any(|end| name.ends_with(end));
    let is_plain = |byte: u8| byte.is_ascii_graphic() && !b"\"'<>".contains(&byte);
    let has_host = |uri: Uri| matches!(uri.scheme_str(), Some("http" | "https")) && Url::parse(value).is_ok();
    if is_address && !value.parse().is_ok_and(has_host) {
        Err(io::Error::other(format!("{name} must be a URL, such as https://host:8333")))
    } else if is_sent && !value.bytes().all(is_plain) {
        Err(io::Error::other(format!("{name} holds a space or another character that it cannot have")))
    } else {
        Ok(())
    }
}

pub(super) fn connect(address: &Address, settings: &[(String, String)]) -> io::Result<Arc<dyn ObjectStore>> {
    let from_instance =
        settings.iter().any(|(name, value)| name == FROM_INSTANCE && is_on(Some(value.clone())));
    let prefix = ["AWS_", "GOOGLE_", "AZURE_"][address.cloud as usize];
    settings.iter().filter(|(name, _)| name.starts_with(prefix)).try_for_each(check)?;
    let (store, usual) = match address.cloud {
        Cloud::Amazon => {
            (amazon(&address.root, settings, from_instance), "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
        }
        Cloud::Google => (google(&address.root, settings, from_instance), "GOOGLE_APPLICATION_CREDENTIALS"),
        Cloud::Azure => (
            azure(&address.root, settings, from_instance),
            "AZURE_STORAGE_ACCOUNT_NAME and AZURE_STORAGE_ACCOUNT_KEY",
        ),
    };
    store.map_err(io::Error::other)?.ok_or_else(|| {
        io::Error::other(format!(
            "there are no credentials; set {usual}, or {FROM_INSTANCE}=true for this machine's own"
        ))
    })
}

/// `None` if there are no credentials.
type Built = object_store::Result<Option<Arc<dyn ObjectStore>>>;

fn amazon(root: &str, settings: &[(String, String)], from_instance: bool) -> Built {
    use AmazonS3ConfigKey as K;
    let mut builder = AmazonS3Builder::new().with_url(root).with_retry(retries());
    for (key, value) in keyed(settings, "AWS_") {
        builder = builder.with_config(key, value);
    }
    if is_plain_http(settings, "AWS_ENDPOINT") {
        builder = builder.with_allow_http(true);
    }
    let has = |keys: &[K]| keys.iter().all(|key| builder.get_config_value(key).is_some());
    let ways: [&[K]; 4] = [
        &[K::AccessKeyId, K::SecretAccessKey],
        &[K::WebIdentityTokenFile, K::RoleArn],
        &[K::ContainerCredentialsRelativeUri],
        &[K::ContainerCredentialsFullUri, K::ContainerAuthorizationTokenFile],
    ];
    if is_on(builder.get_config_value(&K::SkipSignature)) {
        let nobody = AwsCredential { key_id: String::new(), secret_key: String::new(), token: None };
        builder = builder.with_credentials(Arc::new(StaticCredentialProvider::new(nobody)));
    } else if !from_instance && !ways.into_iter().any(has) {
        return Ok(None);
    }
    Ok(Some(Arc::new(builder.build()?)))
}

fn google(root: &str, settings: &[(String, String)], from_instance: bool) -> Built {
    use GoogleConfigKey as K;
    let mut builder = GoogleCloudStorageBuilder::new().with_url(root).with_retry(retries());
    let after_login =
        env::home_dir().map(|home| home.join(".config/gcloud/application_default_credentials.json"));
    if let Some(file) = after_login.filter(|file| file.is_file()) {
        builder = builder.with_application_credentials(file.to_string_lossy());
    }
    for (key, value) in keyed(settings, "GOOGLE_") {
        builder = builder.with_config(key, value);
    }
    if is_plain_http(settings, "GOOGLE_BASE_URL") {
        builder = builder.with_config(K::Client(ClientConfigKey::AllowHttp), "true");
    }
    let ways = [K::ServiceAccount, K::ServiceAccountKey, K::ApplicationCredentials];
    if is_on(builder.get_config_value(&K::SkipSignature)) {
        // Writes would look for credentials all the same.
        let nobody = GcpCredential { bearer: String::new() };
        builder = builder.with_credentials(Arc::new(StaticCredentialProvider::new(nobody)));
    } else if !from_instance && ways.iter().all(|key| builder.get_config_value(key).is_none()) {
        return Ok(None);
    }
    Ok(Some(Arc::new(builder.build()?)))
}

fn azure(root: &str, settings: &[(String, String)], from_instance: bool) -> Built {
    use AzureConfigKey as K;
    let mut builder = MicrosoftAzureBuilder::new().with_url(root).with_retry(retries());
    for (key, value) in keyed(settings, "AZURE_") {
        builder = builder.with_config(key, value);
    }
    if is_plain_http(settings, "AZURE_STORAGE_ENDPOINT") {
        builder = builder.with_allow_http(true);
    }
    let has = |keys: &[K]| keys.iter().all(|key| builder.get_config_value(key).is_some());
    let ways: [&[K]; 5] = [
        &[K::AccessKey],
        &[K::SasKey],
        &[K::Token],
        &[K::ClientId, K::AuthorityId, K::ClientSecret],
        &[K::ClientId, K::AuthorityId, K::FederatedTokenFile],
    ];
    let is_chosen = |key| is_on(builder.get_config_value(&key));
    if is_chosen(K::SkipSignature) {
        let nobody = AzureCredential::BearerToken(String::new());
        builder = builder.with_credentials(Arc::new(StaticCredentialProvider::new(nobody)));
    } else if !(from_instance
        || ways.into_iter().any(has)
        || is_chosen(K::UseEmulator)
        || is_chosen(K::UseAzureCli))
    {
        return Ok(None);
    }
    Ok(Some(Arc::new(builder.build()?)))
}

fn keyed<'a, K: std::str::FromStr>(
    settings: &'a [(String, String)],
    prefix: &'a str,
) -> impl Iterator<Item = (K, &'a String)> {
    let own = settings.iter().filter(move |(name, _)| name.starts_with(prefix));
    own.filter_map(|(name, value)| Some((name.to_ascii_lowercase().parse().ok()?, value)))
}

/// Whoever names such an endpoint has chosen to go without TLS.
fn is_plain_http(settings: &[(String, String)], prefix: &str) -> bool {
    settings.iter().any(|(name, value)| name.starts_with(prefix) && value.starts_with("http://"))
}

fn is_on(value: Option<String>) -> bool {
    value.is_some_and(|value| value == "1" || value.eq_ignore_ascii_case("true"))
}

/// A store that is down shows within about ten seconds.
fn retries() -> RetryConfig {
    let backoff = BackoffConfig {
        init_backoff: Duration::from_millis(50),
        max_backoff: Duration::from_secs(2),
        base: 2.5,
    };
    RetryConfig { backoff, max_retries: 12, retry_timeout: Duration::from_secs(60) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(url: &str, settings: &[(&str, &str)]) -> Option<String> {
        let settings: Vec<_> = settings.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        connect(&Address::of(url.as_ref()).unwrap(), &settings).err().map(|error| error.to_string())
    }

    #[test]
    fn a_setting_that_cannot_be_sent_is_named() {
        for (name, value) in [
            ("AWS_ENDPOINT_URL", "127.0.0.1:1"),
            ("AWS_ENDPOINT_URL", "http://127.0.0.1:port"),
            ("AWS_REGION", "eu west"),
            ("AWS_ACCESS_KEY_ID", "\"id\""),
        ] {
            assert!(refusal("s3://b", &[(name, value)]).unwrap().starts_with(name), "{value}");
        }
    }

    /// Building a client sends no request.
    #[test]
    fn half_of_a_way_to_sign_is_refused() {
        let account = ("AZURE_STORAGE_ACCOUNT_NAME", "shop");
        for (url, settings) in [
            ("s3://b", &[][..]),
            ("s3://b", &[("AWS_ROLE_ARN", "role"), ("AWS_SKIP_SIGNATURE", "false"), (FROM_INSTANCE, "0")]),
            ("s3://b", &[("AWS_CONTAINER_CREDENTIALS_FULL_URI", "http://127.0.0.1:1")]),
            ("az://b", &[account, ("AZURE_CLIENT_ID", "client"), ("AZURE_USE_AZURE_CLI", "false")]),
        ] {
            assert!(refusal(url, settings).unwrap().contains("no credentials"), "{url} {settings:?}");
        }
        assert_eq!(refusal("s3://b", &[("AWS_ACCESS_KEY_ID", "id"), ("AWS_SECRET_ACCESS_KEY", "key")]), None);
        assert_eq!(refusal("az://b", &[account, ("AZURE_STORAGE_ACCOUNT_KEY", "a2V5")]), None);
        assert_eq!(refusal("gs://b", &[("GOOGLE_SKIP_SIGNATURE", "true")]), None);
    }
}
