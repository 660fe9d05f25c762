# The portable end-to-end scripts, on real Juju, Kubernetes and released images.
#
# This workflow has not been run yet: the scripts have only met juju-local.
#
# A script is portable if it keeps juju-local's own commands behind [local], and
# needs nothing on the runner's loopback, which pods cannot reach. Most of those
# that are not in the matrix run a server there.
name: Juju

on:
  workflow_dispatch:
    inputs:
      rock:
        description: Canonical's rock of OpenSearch 3, as an image reference. By default the repository variable OPENSEARCH_ROCK.
        type: string
  schedule:
    - cron: "17 3 * * 1"

permissions:
  contents: read

env:
  JUJU: juju
  # The releases of the test images, whose messages the scripts match.
  IMAGE2: opensearchproject/opensearch:2.19.1
  IMAGE3: opensearchproject/opensearch:3.5.0
  IMAGE_ROCK: ${{ inputs.rock || vars.OPENSEARCH_ROCK }}
  # The first wait of a script includes the download of its images.
  E2E_TIMEOUT: 15m
  # Some releases of 3.6 hide --attach-storage, which the volumes script uses.
  JUJU_DEV_FEATURE_FLAGS: k8s-attach-storage

jobs:
  script:
    name: ${{ matrix.script }} on ${{ matrix.release }}
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        release: ["2.19"]
        script: [node-2.19, clients, cluster, recovery, volumes]
        # The scripts written for 3.5 are not portable, so these get its image as $IMAGE2.
        include:
          - {release: "3.5", script: clients}
          - {release: "3.5", script: cluster}
          - {release: rock, script: rock}
    steps:
      - name: Check that the rock is named
        if: matrix.release == 'rock' && env.IMAGE_ROCK == ''
        run: |
          echo "::error::No image is given for Canonical's rock: set the repository variable OPENSEARCH_ROCK, or the input rock"
          exit 1
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      # Volumes share the runner's disk, and OpenSearch places no replica on one that is 85% full.
      - name: Free disk space
        run: sudo rm -rf /usr/local/lib/android /usr/local/.ghcup /usr/share/dotnet
      - name: Install Kubernetes and Juju
        run: |
          sudo snap install --classic concierge
          sudo concierge prepare --preset microk8s --juju-channel 3.6/stable
      - run: make pack ARCHS=amd64
      - name: Use the image of 3.5
        if: matrix.release == '3.5'
        run: echo "IMAGE2=$IMAGE3" >>"$GITHUB_ENV"
      - name: Run the script
        env:
          SCRIPT: ${{ matrix.script }}
        run: |
          # The script has to exist, or no test would run and the job would pass.
          test -f "tests/e2e/testdata/$SCRIPT.txtar"
          # Juju's snap has a /tmp of its own, and reads no hidden folder at the top of the home.
          export TMPDIR="$HOME/e2e"
          mkdir "$TMPDIR"
          go test -tags integration -count=1 -timeout 100m -v -run "^TestScripts$/^$SCRIPT$" ./tests/e2e
