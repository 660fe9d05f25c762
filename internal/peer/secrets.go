package peer

// Passwords holds those that the charm keeps for declared users, by name.
type Passwords map[string]string

// FormatVersion implements stored.Format.
func (Passwords) FormatVersion() int { return 1 }

// Contents holds the declared files that are not large, by digest.
type Contents map[string][]byte

// FormatVersion implements stored.Format.
func (Contents) FormatVersion() int { return 1 }
