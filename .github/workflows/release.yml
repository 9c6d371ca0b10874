# A tag such as v1.2.3 pushes the Crossplane packages to this repository's container registry, and publishes a GitHub
# release with the command's archive. The tag must be the version in Cargo.toml.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]

# Each job asks for the permissions that it needs.
permissions: {}

jobs:
  ci:
    name: CI
    permissions:
      contents: read
    uses: ./.github/workflows/ci.yml

  archive:
    name: Build the command's archive
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Install the pinned toolchain
        run: rustup toolchain install
      - name: Check that the tag is the version in Cargo.toml
        run: |
          version="$(cargo metadata --no-deps --format-version 1 | jq -r '.packages[] | select(.name == "slipway").version')"
          if [[ "$GITHUB_REF_NAME" != "v$version" ]]; then
            echo "::error::The tag is $GITHUB_REF_NAME, but the version in Cargo.toml is $version."
            exit 1
          fi
      - run: cargo xtask dist
      - name: Render a claim with the archive's binary, outside the checkout
        working-directory: ${{ runner.temp }}
        run: |
          tar -xzf "$GITHUB_WORKSPACE"/target/dist/slipway-*.tar.gz --strip-components 1
          cp "$GITHUB_WORKSPACE/examples/rosa.yaml" .
          ./slipway render rosa.yaml
      - uses: actions/upload-artifact@v4
        with:
          name: archive
          path: target/dist/
          if-no-files-found: error

  packages:
    name: Push the Crossplane packages
    needs: [ci, archive]
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: read
      packages: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Install the pinned toolchain
        run: rustup toolchain install
      # Building before the login means that the dependencies' build scripts run while no token is on the disk.
      - run: cargo xtask package
      - name: Log in to the registry
        env:
          TOKEN: ${{ github.token }}
        run: docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
      # The name of an image must be in lower case.
      - run: cargo xtask push "ghcr.io/${GITHUB_REPOSITORY,,}" "$GITHUB_REF_NAME"

  # This job can write to the repository, so it runs none of the repository's code.
  release:
    name: Publish the GitHub release
    needs: [archive, packages]
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: archive
          path: dist
      - name: Create the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          IS_PRERELEASE: ${{ contains(github.ref_name, '-') }}
        run: |
          cat >notes.md <<EOF
          Read the [changelog]($GITHUB_SERVER_URL/$GITHUB_REPOSITORY/blob/$GITHUB_REF_NAME/CHANGELOG.md) before you upgrade.

          The Crossplane packages are under \`ghcr.io/${GITHUB_REPOSITORY,,}\`, with the tag \`$GITHUB_REF_NAME\`.
          The archive has the \`slipway\` command for x86-64 Linux.
          EOF
          gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --title "$GITHUB_REF_NAME" \
            --notes-file notes.md --prerelease="$IS_PRERELEASE"
