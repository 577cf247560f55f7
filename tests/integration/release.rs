//! Downloading Firecracker, from a server on loopback.

use crate::server::Server;
use crate::support::Workspace;
use crackmebench::internals::{Cache, Kind, Release};
use sha2::{Digest, Sha256};
use std::process::Command;

/// Laid out as the official archives are.
fn archive() -> Vec<u8> {
    let mut archive =
        tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), Default::default()));
    for name in ["firecracker-v9-x86_64.debug", "firecracker-v9-x86_64", "jailer-v9-x86_64"] {
        let (script, mut header) = (format!("#!/bin/sh\necho {name}\n"), tar::Header::new_gnu());
        header.set_size(script.len() as u64);
        archive
            .append_data(&mut header, format!("release-v9-x86_64/{name}"), script.as_bytes())
            .unwrap();
    }
    archive.into_inner().unwrap().finish().unwrap()
}

#[tokio::test]
async fn only_an_archive_with_the_pinned_digest_is_installed() {
    let (home, server) = (tempfile::tempdir().unwrap(), Server::start());
    let cache = Cache::at(home.path()).unwrap();
    let sha256 = hex::encode(Sha256::digest(archive()));
    let release =
        Release { version: "v9".into(), url: format!("{}/release.tgz", server.url), sha256 };
    let serving = std::thread::spawn(move || {
        server.next().respond("200 OK", [archive(), vec![0]].concat());
        server.next().respond("302 Found\r\nlocation: /elsewhere", "");
        server.next().respond("200 OK", archive());
    });

    let error = format!("{:#}", release.fetch(&cache).await.unwrap_err());
    assert!(error.contains("not the expected") && error.contains("put it on the PATH"), "{error}");
    assert!(cache.find(Kind::Vmms, &release.sha256).is_none());

    let program = release.fetch(&cache).await.unwrap();
    assert_eq!(
        Command::new("sh").arg(&program).output().unwrap().stdout,
        b"firecracker-v9-x86_64\n"
    );
    serving.join().unwrap();
    assert_eq!(release.fetch(&cache).await.unwrap(), program);
}

#[tokio::test]
async fn an_outdated_firecracker_gives_way_to_the_pinned_one_if_that_can_be_had() {
    let workspace = Workspace::new();
    let cache = Cache::at(&workspace.path("cache")).unwrap();
    let server = Server::start();
    let sha256 = hex::encode(Sha256::digest(archive()));
    let release = Release { version: "v9".into(), url: server.url.clone(), sha256 };
    let serving = std::thread::spawn(move || {
        server.next().respond("503 Service Unavailable", "");
        server.next().respond("200 OK", archive());
    });
    let installed = workspace.path("bin/firecracker");
    for (version, is_kept) in
        [("1.17.0", true), ("1.16.0", true), ("1.16.0", false), ("1.19.2", true)]
    {
        workspace.write_program("firecracker", format!("#!/bin/sh\necho Firecracker v{version}\n"));
        let chosen = release.replace_if_outdated(&cache, installed.clone()).await;
        assert_eq!(chosen == installed, is_kept, "{version}");
        assert!(chosen.is_file());
    }
    serving.join().unwrap();
}
