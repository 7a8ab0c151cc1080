name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  release:
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version: stable
      - name: Test
        # Under CI=true a test whose rig is missing would fail, and this runner has few of them.
        run: CI=false go test -timeout 60m ./...
      - name: Build
        env:
          VERSION: ${{ github.ref_name }}
          # The repository variable DOWNLOAD_BASE names a mirror that has a folder for each tag.
          DOWNLOAD_URL: ${{ vars.DOWNLOAD_BASE || format('{0}/{1}/releases/download', github.server_url, github.repository) }}/${{ github.ref_name }}
        run: sh deploy/dist.sh
      - name: Try the installer
        run: sh dist/install.sh --from dist --prefix "$RUNNER_TEMP/peon"
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
          PRERELEASE: ${{ contains(github.ref_name, '-') }}
        run: gh release create "$GITHUB_REF_NAME" dist/* --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes --prerelease="$PRERELEASE"
