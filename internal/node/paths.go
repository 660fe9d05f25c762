// Package node describes one OpenSearch node in its container: the image, what
// the node starts with, and the records that the charm and its helper share.
package node

// The node's ports.
const (
	HTTPPort      = 9200
	TransportPort = 9300
)

// The volumes, mounted where metadata.yaml says whatever the image's layout.
const (
	Volume  = "/var/lib/opensearch"
	DataDir = Volume + "/data"
	LogsDir = "/var/log/opensearch"

	// LedgerFile is the only record that outlives the container.
	LedgerFile = Volume + "/charm/ledger.json"
	// ArchivesDir holds plugin zips to install, named by digest. A new pod needs
	// them even if the resource that it comes with no longer has them.
	ArchivesDir = Volume + "/charm/archives"
	// LargeFilesDir does the same for the large files of manifests.
	LargeFilesDir = Volume + "/charm/files"
)

// The charm's own folder. It is lost with the container, as are the files and
// processes that its records describe.
const (
	Dir = "/opt/opensearch-charm"

	// Helper is the charm's binary, which launches and watches the node.
	Helper = Dir + "/helper"

	// Written by the charm.
	ImageFile     = Dir + "/image.json"
	StagedFile    = Dir + "/staged.json"
	LiveFile      = Dir + "/live.json"
	ServingFile   = Dir + "/serving.json"
	SecretsFile   = Dir + "/secrets.json"
	WrittenFile   = Dir + "/files.json"
	WatchFile     = Dir + "/watch.json"
	MetricsFile   = Dir + "/metrics.json"
	AdminCertFile = Dir + "/admin.crt"
	AdminKeyFile  = Dir + "/admin.key"

	// UnansweredFile is the charm's too, and there only while JVM options are untried.
	UnansweredFile = Dir + "/unanswered.json"

	// Written by the helper.
	RunFile     = Dir + "/run.json"
	FailureFile = Dir + "/failure.json"
	FullFile    = Dir + "/full.json"
)

// The names that Pebble knows.
const (
	Container      = "opensearch"
	Service        = "opensearch"
	WatcherService = "charm-watcher"
	// WakeNotice is the key of the one notice that wakes the charm.
	WakeNotice = "opensearch.charm/wake"
)

// Home is where both image layouts have bin, lib, modules and plugins.
const Home = "/usr/share/opensearch"

// Archive returns the path of a plugin zip.
func Archive(sha256 string) string {
	return ArchivesDir + "/" + sha256 + ".zip"
}
