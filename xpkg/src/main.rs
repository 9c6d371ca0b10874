//! What `cargo xtask package`, `cargo xtask push` and `cargo xtask dist` run, in the repository's
//! root.

use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use xpkg::{OUTPUT, PACKAGES, Release, binary, dist};

fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let outcome = match args
        .iter()
        .map(String::as_str)
        .collect::<Vec<_>>()
        .as_slice()
    {
        ["package"] => package(&Release::example()),
        ["compile", binaries @ ..] => binary::compile_these(binaries).map(drop),
        ["dist"] => dist::build().map(|archive| println!("{}", archive.display())),
        ["push", crane, registry, version] => push(Path::new(crane), registry, version),
        _ => {
            eprintln!(
                "Run `cargo xtask package`, `cargo xtask push REGISTRY VERSION` or `cargo xtask dist`."
            );
            return ExitCode::from(2);
        }
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn package(release: &Release) -> Result<()> {
    let binaries = binary::compile()?;
    for package in PACKAGES {
        let binary = package
            .has_binary
            .then(|| binary::read_static(&binaries.join(package.name)))
            .transpose()?;
        let (image, layout) = (
            package.image(release, binary.as_deref())?,
            Path::new(OUTPUT).join(package.name),
        );
        image.write(&layout)?;
        println!(
            "{:<43} {:>9} bytes  {}",
            layout.display(),
            image.size(),
            image.digest()
        );
    }
    Ok(())
}

/// Builds first, so that what is pushed is never older than the checkout.
fn push(crane: &Path, registry: &str, version: &str) -> Result<()> {
    let release = Release::new(registry, version)?;
    package(&release)?;
    xpkg::push_all(crane, Path::new(OUTPUT), Path::new(OUTPUT), &release)?;
    PACKAGES
        .iter()
        .for_each(|package| println!("Pushed {}", release.reference(package.name)));
    Ok(())
}
