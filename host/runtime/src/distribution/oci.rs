//! Plugins in OCI registries, with the credentials that `docker login` or `podman login` saved.

use std::fs::File;
use std::io::{Seek, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use docker_credential::DockerCredential;
use futures::TryStreamExt;
use http::HeaderValue;
use oci_client::client::{ClientConfig, ClientProtocol, Config, ImageLayer};
use oci_client::errors::{OciDistributionError, OciErrorCode};
use oci_client::manifest::{OCI_IMAGE_MEDIA_TYPE, OciImageManifest, OciManifest};
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference, RegistryOperation};
use plugward_formats::location::{Address, Location};
use plugward_formats::permission::is_local;
use plugward_sandbox::grant::{Access, is_protected_path};
use serde::Serialize;
use serde_json::json;
use url::Url;

use super::Signer;
use super::archive::{self, MAX_ARCHIVE_BYTES};
use crate::store::{Staged, Staging, Work};
use crate::{Digest, Runtime, Source};

const CONFIG_TYPE: &str = "application/vnd.plugward.plugin.config.v1+json";
const LAYER_TYPE: &str = "application/vnd.plugward.plugin.layer.v1.tar+gzip";

/// How long a registry may stay silent.
const PATIENCE: Duration = Duration::from_secs(60);

/// How long an upload may take, as the registry says nothing until it has all of it.
const UPLOAD_PATIENCE: Duration = Duration::from_secs(20 * 60);

/// What [`Runtime::push`] did.
#[derive(Debug, Serialize)]
pub struct Pushed {
    /// The plugin's name.
    pub name: String,
    /// The address that installs exactly this package.
    pub address: String,
    /// The package's digest.
    pub digest: Digest,
    /// Who signed it.
    pub signer: Option<Signer>,
}

impl Runtime {
    /// Uploads the plugin in `folder` to `oci://…`, once it has passed every check of an install.
    pub async fn push(&self, folder: &Path, destination: &str) -> Result<Pushed> {
        let (from, to) = (folder.to_owned(), Address::parse(destination, None));
        let Ok(Address { location: Location::Oci { repository }, reference }) = to else {
            bail!("`{destination}` is not in a registry; write oci://HOST/NAME:TAG");
        };
        self.in_background(move |runtime| {
            let path = from.canonicalize().with_context(|| format!("cannot open {}", from.display()))?;
            let work = runtime.0.store.begin_work()?;
            let candidate =
                runtime.examine(work.stage_folder(&path)?, Source::Direct(Location::Folder { path }), &|| ())?;
            ensure_no_secrets(&candidate.staged)?;
            let (name, version) = (candidate.package.name, candidate.version);
            let config = json!({"name": name, "version": version.label, "digest": version.digest});
            let image = Image::with_patience(&repository, reference.as_deref(), UPLOAD_PATIENCE)?
                .push(&config.to_string(), archive::pack(&candidate.staged)?)?;
            Ok(Pushed {
                name,
                address: format!("oci://{repository}@{image}"),
                digest: version.digest,
                signer: version.signer,
            })
        })
        .await
    }
}

/// One tag or digest in a registry. Its methods block.
pub(super) struct Image {
    reference: Reference,
    client: Client,
    credentials: RegistryAuth,
    executor: tokio::runtime::Runtime,
}

impl Image {
    pub fn new(repository: &str, tag_or_digest: Option<&str>) -> Result<Self> {
        Self::with_patience(repository, tag_or_digest, PATIENCE)
    }

    fn with_patience(repository: &str, tag_or_digest: Option<&str>, patience: Duration) -> Result<Self> {
        let version = tag_or_digest.unwrap_or("latest");
        let written = format!("{repository}{}{version}", if version.contains(':') { '@' } else { ':' });
        let reference: Reference = written.parse().map_err(|error| anyhow!("oci://{written} is malformed: {error}"))?;
        let registry = reference.registry();
        // The parser takes a name without a host to mean Docker Hub, which could publish a plugin by a slip.
        ensure!(repository.starts_with(registry), "oci://{repository} names no registry; write oci://HOST/NAME");
        let is_loopback =
            Url::parse(&format!("http://{registry}"))?.host().is_some_and(|host| is_local(&host.to_owned()));
        let client = Client::try_from(ClientConfig {
            protocol: ClientProtocol::HttpsExcept(is_loopback.then(|| registry.to_owned()).into_iter().collect()),
            connect_timeout: Some(PATIENCE),
            read_timeout: Some(patience),
            // Some registries refuse chunks, and others want larger ones than the library sends.
            use_monolithic_push: true,
            // The login would reach a proxy unencrypted. Only naming one that serves no host turns off the user's.
            http_proxy: is_loopback.then(|| format!("http://{registry}")),
            no_proxy: Some("*".into()),
            ..ClientConfig::default()
        })?;
        let executor = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        Ok(Self { credentials: credentials(registry), reference, client, executor })
    }

    /// Stages its files. Returns the digest of its manifest, which pins them.
    pub fn pull(&self, work: &Work<'_>, staging: &mut Staging) -> Result<String> {
        let (manifest, digest) = self.wait(self.client.pull_manifest(&self.reference, &self.credentials))?;
        let layer = match manifest {
            OciManifest::Image(image) => image.layers.into_iter().find(|layer| layer.media_type == LAYER_TYPE),
            OciManifest::ImageIndex(_) => None,
        };
        let layer = layer
            .with_context(|| format!("oci://{} is not a plugin; `plugward plugin push` makes one", self.reference))?;
        let scratch = work.scratch()?;
        let mut download = tempfile::tempfile_in(scratch.path())?;
        self.download(&layer.digest, &mut download)?;
        download.rewind()?;
        archive::unpack(download, staging)?;
        Ok(digest)
    }

    /// A layer is asked for by its digest alone, since its descriptor could name any URL. The stream checks that digest.
    fn download(&self, digest: &str, to: &mut File) -> Result<()> {
        let (mut chunks, mut length) = (self.wait(self.client.pull_blob_stream(&self.reference, digest))?, 0);
        let failed = || format!("cannot download oci://{}", self.reference);
        while let Some(chunk) = self.executor.block_on(chunks.try_next()).with_context(failed)? {
            length += chunk.len() as u64;
            ensure!(length <= MAX_ARCHIVE_BYTES, "oci://{} is too large for a plugin", self.reference);
            to.write_all(&chunk).with_context(failed)?;
        }
        Ok(())
    }

    /// Returns the digest of the manifest.
    fn push(&self, config: &str, archive: Vec<u8>) -> Result<Digest> {
        let layers = [ImageLayer::new(archive, LAYER_TYPE.to_owned(), None)];
        let config = Config::new(config.to_owned(), CONFIG_TYPE.to_owned(), None);
        let mut manifest = OciImageManifest::build(&layers, &config, None);
        manifest.media_type = Some(OCI_IMAGE_MEDIA_TYPE.to_owned());
        // Written here, so that its digest is known and not taken from the registry's word.
        let written = serde_json::to_vec(&manifest)?;
        let (Self { client, reference, .. }, digest) = (self, Digest::of(&written));
        self.wait(async {
            client.auth(reference, &self.credentials, RegistryOperation::Push).await?;
            client.push_blob(reference, layers[0].data.clone(), &manifest.layers[0].digest).await?;
            client.push_blob(reference, config.data, &manifest.config.digest).await?;
            client.push_manifest_raw(reference, written, HeaderValue::from_static(OCI_IMAGE_MEDIA_TYPE)).await
        })?;
        Ok(digest)
    }

    fn wait<T>(&self, request: impl Future<Output = Result<T, OciDistributionError>>) -> Result<T> {
        self.executor.block_on(request).map_err(|error| match error {
            error if wants_login(&error) => {
                let registry = self.reference.registry();
                anyhow!("{registry} refuses access to {}; run `docker login {registry}`", self.reference.repository())
            }
            error => anyhow!(error).context(format!("oci://{}", self.reference)),
        })
    }
}

fn wants_login(error: &OciDistributionError) -> bool {
    match error {
        OciDistributionError::RegistryError { envelope, .. } => {
            envelope.errors.iter().any(|error| matches!(error.code, OciErrorCode::Denied | OciErrorCode::Unauthorized))
        }
        OciDistributionError::ServerError { code, .. } => matches!(code, 401 | 403),
        OciDistributionError::UnauthorizedError { .. } | OciDistributionError::AuthenticationFailure(_) => true,
        _ => false,
    }
}

/// A helper fails even when it merely knows nothing of a registry. One that wants a login says so itself.
fn credentials(registry: &str) -> RegistryAuth {
    // Docker's helpers keep the login to Docker Hub under its first address.
    let key = if registry == "docker.io" { "https://index.docker.io/v1/" } else { registry };
    match docker_credential::get_credential(key).or_else(|_| docker_credential::get_podman_credential(registry)) {
        Ok(DockerCredential::UsernamePassword(name, password)) => RegistryAuth::Basic(name, password),
        // Registries that issue such tokens take them as the password of this user.
        Ok(DockerCredential::IdentityToken(token)) => RegistryAuth::Basic(uuid::Uuid::nil().to_string(), token),
        Err(_) => RegistryAuth::Anonymous,
    }
}

/// A working folder often holds what was never meant to leave it.
fn ensure_no_secrets(staged: &Staged) -> Result<()> {
    match staged.listing.0.iter().find(|file| is_protected_path(&file.path, Access::Read)) {
        Some(file) => {
            bail!("{} may hold a secret, and would be published; move it out", staged.shown.join(&file.path).display())
        }
        None => Ok(()),
    }
}
