package peer

// Place is where a unit's pod runs, as far as Kubernetes lets the unit see.
type Place struct {
	// Host names the Kubernetes node.
	Host string `json:"host,omitempty"`
	Zone string `json:"zone,omitempty"`
	// Guessed says that Zone is that of the unit's last pod.
	Guessed bool `json:"guessed,omitempty"`
	// Pending says that the node runs with another zone, or with none.
	Pending bool `json:"pending,omitempty"`
}
