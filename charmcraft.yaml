# "make pack" builds the same archive with Go alone; a test in internal/pack keeps the two alike.
# The charm's name, options and actions are in metadata.yaml, config.yaml and actions.yaml.
type: charm
base: ubuntu@24.04
platforms:
  amd64:
    build-on: [amd64, arm64]
    build-for: [amd64]
  arm64:
    build-on: [amd64, arm64]
    build-for: [arm64]

parts:
  dispatch:
    plugin: nil
    source: .
    build-snaps: [go/1.26/stable]
    override-build: |
      CGO_ENABLED=0 GOOS=linux GOARCH="$CRAFT_ARCH_BUILD_FOR" \
        go build -trimpath -buildvcs=false -ldflags='-s -w' -o "$CRAFT_PART_INSTALL/dispatch" ./cmd/dispatch
      sha256sum "$CRAFT_PART_INSTALL/dispatch" | cut -c1-12 >"$CRAFT_PART_INSTALL/version"
      cp metadata.yaml config.yaml actions.yaml workload_version LICENSE "$CRAFT_PART_INSTALL"
      if [ -d plugins.d ]; then cp -r plugins.d "$CRAFT_PART_INSTALL"; fi
