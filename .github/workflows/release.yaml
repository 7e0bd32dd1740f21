# A tag vX.Y.Z publishes the image and the chart to this repository's container registry, and the package to npm.
# npm must list this workflow as the package's trusted publisher.
name: Release

on:
  push:
    tags: ['v*']

permissions:
  contents: read

concurrency: release

jobs:
  ci:
    uses: ./.github/workflows/ci.yaml

  names:
    runs-on: ubuntu-latest
    outputs:
      version: ${{ steps.names.outputs.version }}
      image: ${{ steps.names.outputs.image }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - id: names
        name: Check that the tag, the package and the chart agree
        run: |
          version=${GITHUB_REF_NAME#v}
          test "$(jq -r .version package.json)" = "$version"
          test "$(yq .version charts/egress-warden/Chart.yaml)" = "$version"
          test "$(yq .appVersion charts/egress-warden/Chart.yaml)" = "$version"
          echo "version=$version" >>"$GITHUB_OUTPUT"
          echo "image=ghcr.io/${GITHUB_REPOSITORY,,}" >>"$GITHUB_OUTPUT"

  image:
    needs: [ci, names]
    runs-on: ubuntu-latest
    permissions:
      contents: read
      packages: write
    steps:
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v4
      - uses: docker/login-action@v4
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - uses: docker/build-push-action@v6
        with:
          platforms: linux/amd64,linux/arm64
          tags: ${{ needs.names.outputs.image }}:${{ needs.names.outputs.version }}
          labels: org.opencontainers.image.source=${{ github.server_url }}/${{ github.repository }}
          provenance: mode=max
          sbom: true
          push: true

  chart:
    needs: [names, image]
    runs-on: ubuntu-latest
    permissions:
      contents: read
      packages: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: docker/login-action@v4
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - name: Publish the chart, pointing at the published image
        env:
          IMAGE: ${{ needs.names.outputs.image }}
        run: |
          yq --inplace '.image.repository = strenv(IMAGE)' charts/egress-warden/values.yaml
          helm package charts/egress-warden
          helm push egress-warden-*.tgz "oci://$IMAGE/charts"

  package:
    # Last, because a version on npm cannot be replaced.
    needs: chart
    runs-on: ubuntu-latest
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 26
          package-manager-cache: false
      - run: |
          npm pkg set repository.type=git "repository.url=git+$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git"
          npm ci --ignore-scripts
          npm publish --provenance --access public
